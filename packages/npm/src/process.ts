// The `codegrep embedded` process, and the lines to and from it.

import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import type { Socket } from "node:net";

import { binary } from "./binary.js";

export interface Line {
  ok?: unknown;
  error?: { kind: string; message: string };
  messages?: unknown;
}

export class Process {
  /** Why it has ended, if it has. */
  ending: Line | undefined;
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #listeners = new Map<number, (line: Line) => void>();

  constructor(flags: string[]) {
    // Detached, it outlives a Ctrl-C that the program handles. It ends with its input.
    const detached = process.platform !== "win32";
    this.#child = spawn(binary(), ["embedded", ...flags], { detached, windowsHide: true });
    let [unfinished, said] = ["", ""];
    this.#child.stdout.setEncoding("utf8").on("data", (chunk: string) => {
      const texts = chunk.split("\n");
      texts[0] = unfinished + texts[0];
      unfinished = texts.pop() ?? "";
      for (const text of texts) {
        const line = JSON.parse(text) as Line & { id: number };
        this.#listeners.get(line.id)?.(line);
      }
    });
    this.#child.stderr.setEncoding("utf8").on("data", (chunk: string) => (said += chunk));
    // `close` follows, and tells every listener.
    this.#child.stdin.on("error", () => {});
    this.#child.on("error", (error) => this.#end("io", `cannot start the engine: ${error.message}`));
    this.#child.on("close", (status, signal) => {
      if (status === 2) this.#end("input", said.split("\n\n")[0].replace(/^error: /, ""));
      else this.#end("io", `the engine has ended (${status ?? signal}) ${said}`.trim());
    });
  }

  listen(id: number, listener: (line: Line) => void): void {
    this.#listeners.set(id, listener);
    this.#holdProgram();
    if (this.ending) listener(this.ending);
  }

  unlisten(id: number): void {
    this.#listeners.delete(id);
    this.#holdProgram();
  }

  send(line: object): void {
    const whole = (_: string, it: unknown): unknown => (typeof it === "string" ? it.toWellFormed() : it);
    this.#child.stdin.write(`${JSON.stringify(line, whole)}\n`);
  }

  close(): void {
    this.#child.kill();
    this.#end("io", "the engine is closed");
  }

  /** An idle engine does not keep the program from ending. */
  #holdProgram(): void {
    const pipes = this.#child.stdio.slice(0, 3) as Socket[];
    for (const handle of [this.#child, ...pipes]) handle[this.#listeners.size ? "ref" : "unref"]();
  }

  #end(kind: string, message: string): void {
    this.ending ??= { error: { kind, message } };
    for (const listener of this.#listeners.values()) listener(this.ending);
  }
}
