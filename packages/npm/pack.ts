// Usage: node pack.ts OUT PLATFORM=BINARY...
//
// Packs `codegrep`, and for each platform, such as `linux-x64`, the package that holds its command.
// Only those become optional dependencies, so that npm never looks for a name that is not ours.

import { execSync } from "node:child_process";
import { chmodSync, cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";

const [out, ...builds] = process.argv.slice(2);
if (!builds.length) throw new Error("usage: node pack.ts OUT PLATFORM=BINARY...");
const here = import.meta.dirname;
const root = join(here, "../..");
const manifest = JSON.parse(readFileSync(join(here, "package.json"), "utf8")) as Record<string, unknown>;
const version = /^version = "(.+)"/m.exec(readFileSync(join(root, "Cargo.toml"), "utf8"))?.[1];

function pack(fields: object, files: string[]): void {
  const folder = mkdtempSync(join(tmpdir(), "codegrep-"));
  for (const file of [...files, join(root, "LICENSE")]) {
    cpSync(file, join(folder, basename(file)), { recursive: true });
  }
  // A download of a workflow's artefact has lost the mode.
  if (existsSync(join(folder, "codegrep"))) chmodSync(join(folder, "codegrep"), 0o755);
  writeFileSync(join(folder, "package.json"), JSON.stringify({ ...fields, version }, null, 2));
  const packed = execSync("npm pack --silent", { cwd: folder, encoding: "utf8" }).trim();
  cpSync(join(folder, packed), join(out, packed));
  rmSync(folder, { recursive: true });
}

mkdirSync(out, { recursive: true });
const optionalDependencies: Record<string, unknown> = {};
for (const build of builds) {
  const [platform, binary] = build.split(/=(.*)/);
  const [os, cpu] = platform.split("-");
  const name = `codegrep-${platform}`;
  const fits = { os: [os], cpu: [cpu], libc: os === "linux" ? ["glibc"] : undefined };
  const notices = [join(root, "NOTICES.txt")].filter(existsSync);
  pack({ name, license: manifest.license, ...fits, preferUnplugged: true }, [binary, ...notices]);
  optionalDependencies[name] = version;
}
execSync("npx --no tsc", { cwd: here, stdio: "inherit" });
pack({ ...manifest, devDependencies: undefined, optionalDependencies }, [join(here, "dist"), join(root, "README.md")]);
