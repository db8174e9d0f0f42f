// codegrep as a tool of an AI SDK agent. Usage: node with-ai-sdk.mts MODEL TASK

import { openai } from "@ai-sdk/openai";
import { generateText, stepCountIs, tool } from "ai";
import { find } from "codegrep";
import { z } from "zod";

const find_code = tool({
  description: "Finds the places in the repository that an issue is about. Give it the whole issue.",
  inputSchema: z.object({ query: z.string() }),
  execute: async ({ query }, { abortSignal }): Promise<string> =>
    (await find(query, { repo: ".", signal: abortSignal })).text,
});

const [model, prompt] = process.argv.slice(2);
const tools = { find_code };
const { text } = await generateText({ model: openai.chat(model), prompt, tools, stopWhen: stepCountIs(5) });
console.log(text);
