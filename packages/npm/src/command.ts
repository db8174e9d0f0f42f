#!/usr/bin/env node
// Runs the native command, with this process's streams, signals and exit status.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { constants } from "node:os";

import { binary } from "./binary.js";

try {
  const child = spawn(binary(), process.argv.slice(2), { stdio: "inherit" });
  for (const signal of ["SIGTERM", "SIGHUP"] as const) process.on(signal, () => child.kill(signal));
  // A terminal sends Ctrl-C to the child too, and a second one would cut a server's stop short.
  process.on("SIGINT", () => process.stdin.isTTY || child.kill("SIGINT"));
  const [status, signal] = (await once(child, "exit")) as [number | null, NodeJS.Signals];
  process.exitCode = status ?? 128 + constants.signals[signal];
} catch (error) {
  console.error(`codegrep: ${(error as Error).message}`);
  process.exitCode = 2;
}
