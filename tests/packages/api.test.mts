import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { setTimeout } from "node:timers/promises";

import { Engine, find } from "codegrep";

const issue = "retry_delay grows without end";
// This policy takes its query as a script.
const misbehave = join(process.env.CHECKOUT, "tests/fixtures/misbehave.wasm");
const repo = mkdtempSync(join(tmpdir(), "repo-"));
writeFileSync(join(repo, "retry.py"), "def retry_delay(attempt):\n    return 2 ** attempt\n");
writeFileSync(join(repo, "colour.py"), "def paint(wall):\n    wall.colour = 1\n");
after(() => rmSync(repo, { recursive: true }));

const read = (path) => readFileSync(path, "utf8").trim().split(" ");

async function anEngineIsBusy() {
  const engines = read(`/proc/self/task/${process.pid}/children`);
  const ticks = () => engines.reduce((sum, pid) => sum + Number(read(`/proc/${pid}/stat`)[13]), 0);
  const before = ticks();
  await setTimeout(300);
  return ticks() > before + 1;
}

test("the command and the API give the same answer", async () => {
  const command = join(import.meta.dirname, "node_modules/codegrep/dist/command.js");
  const run = (...flags) => spawnSync("node", [command, "find", "--json", ...flags], { input: issue });
  const { files } = await find(`${issue} \ud800`, { repo });
  assert.equal(files[0].path, "retry.py");
  assert.deepEqual(JSON.parse(run("--issue=-", "--repo", repo).stdout).files[0].spans, files[0].spans);
  assert.equal(run("--nope").status, 2);
});

test("errors come by kind, and leave the engine well", async () => {
  const engine = await Engine.start({ policy: misbehave });
  for (const [query, options, kind] of [
    [" ", {}, "input"],
    ["x", { path: "a" }, "input"],
    ["x", { repo: join(repo, "gone") }, "repository"],
    ["panic no", {}, "panic"],
    ["loop", { timeout: 0.1 }, "deadline"],
  ]) {
    await assert.rejects(engine.find(query, { repo, ...options }), { name: "CodegrepError", kind });
  }
  engine.policy = await engine.load("rank");
  assert.equal((await engine.find(issue, { repo, codeBytes: 0 })).files[0].spans[0].text, "");
  assert.equal((await engine.symbol("paint", { repo })).definitions[0].path, "colour.py");
  engine.close();
  await assert.rejects(engine.find(issue, { repo }), { kind: "io" });
  await assert.rejects(Engine.start({ limits: { turn: 1 } }), { kind: "input", message: /`turn`/ });
  await assert.rejects(Engine.start({ policy: "gone.wasm" }), { kind: "policy" });
});

test("a signal stops the work", { timeout: 300_000 }, async () => {
  const [engine, control] = [await Engine.start({ policy: misbehave }), new AbortController()];
  const search = engine.find("loop", { repo, timeout: 600, signal: control.signal });
  while (!(await anEngineIsBusy()));
  control.abort();
  await assert.rejects(search, { name: "AbortError" });
  while (await anEngineIsBusy());
  await assert.rejects(engine.find("x", { signal: control.signal }), { name: "AbortError" });
  assert.equal((await engine.find("file colour.py", { repo })).files[0].path, "colour.py");
});

test("a function is the model", async () => {
  const search = async (model, timeout) =>
    (await Engine.start({ policy: "codegrep", model })).find(issue, { repo, timeout });
  const answer = await search(async () => '<answer>{"files": ["colour.py"]}</answer>');
  assert.deepEqual([answer.files[0].path, answer.usage.model_calls], ["colour.py", 1]);

  const cause = new Error("no");
  await assert.rejects(search(() => Promise.reject(cause)), { kind: "model", cause });
  let told;
  await assert.rejects(search((_, signal) => once((told = signal), "abort"), 2), { kind: "deadline" });
  assert.ok(told.aborted);
});
