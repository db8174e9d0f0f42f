import { createRequire } from "node:module";

import { CodegrepError } from "./answers.js";

/** The command of this very release, and never one from PATH, whose version may differ. */
export function binary(): string {
  const holder = `codegrep-${process.platform}-${process.arch}`;
  const file = process.platform === "win32" ? "codegrep.exe" : "codegrep";
  try {
    return process.env.CODEGREP_BINARY || createRequire(import.meta.url).resolve(`${holder}/${file}`);
  } catch (cause) {
    const message = `the optional package ${holder}, which holds the command, is not installed`;
    throw new CodegrepError("io", message, cause);
  }
}
