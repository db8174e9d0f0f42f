// Builds NAME.js into NAME.wasm. The name is the first argument, or `policy`.

import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { componentize } from "@bytecodealliance/componentize-js";

// componentize-js 0.23 fails to read a folder of WIT, so the interface goes in as a nested package.
const read = (path) => readFileSync(path, "utf8");
const folder = "wit/deps/codegrep";
const wit = readdirSync(folder).map((name) => read(`${folder}/${name}`)).join("\n");
const [header, name] = wit.match(/^(?:\/\/\/.*\n)*package (.+);$/m);

const source = process.argv[2] ?? "policy";
const { component } = await componentize({
  sourcePath: `${source}.js`,
  witWorld: `${read("wit/world.wit")}\npackage ${name} {\n${wit.replace(header, "")}}`,
  // The host has no `wasi:http`, and refuses a component that imports it.
  disableFeatures: ["http", "fetch-event"],
});
writeFileSync(`${source}.wasm`, component);
