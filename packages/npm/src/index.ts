// Finds the few places in a repository that an issue is about.

import { type Answer, CodegrepError, type Policy, type SymbolLines } from "./answers.js";
import { Process } from "./process.js";

export type { Answer, Evidence, Location, Policy, Span, SymbolLine, SymbolLines, Usage } from "./answers.js";
export { CodegrepError };

export interface Message {
  role: "system" | "user" | "assistant";
  content: string;
}

/** The signal is aborted once the search has no more use for the reply. */
export type Model = (messages: Message[], signal: AbortSignal) => string | Promise<string>;

export interface EngineOptions {
  policy?: string;
  model?: Model | string;
  deny?: string[];
  limits?: Record<string, number>;
  cache?: boolean;
}

export interface Scope {
  /** A folder or a Git URL. The working directory unless given. */
  repo?: string;
  rev?: string;
  paths?: string[];
  globs?: string[];
  /** In seconds. The best answer so far then stands. */
  timeout?: number;
  /** Stops the policy, its scans and its model. */
  signal?: AbortSignal;
}

export interface Options extends Scope {
  settings?: Record<string, string | number | boolean>;
  without?: string[];
  codeBytes?: number;
  seed?: number;
  trace?: string;
}

const leftovers = new FinalizationRegistry<() => void>((release) => release());

/** Serves any number of searches at once. Assign to `policy` to swap it. */
export class Engine {
  policy!: Policy;
  readonly #process: Process;
  readonly #model: Model | undefined;
  readonly #ids = new WeakMap<Policy, number>();
  #lastId = 0;

  private constructor({ policy, model, deny = [], limits = {}, cache = true }: EngineOptions) {
    const flags = deny.map((glob) => `--deny=${glob}`);
    for (const [name, value] of Object.entries(limits)) flags.push(`--limit=${name}=${value}`);
    if (!cache) flags.push("--no-cache");
    if (policy) flags.push(`--policy=${policy}`);
    if (model) flags.push(typeof model === "string" ? `--model=${model}` : "--callers-model");
    this.#model = typeof model === "string" ? undefined : model;
    this.#process = new Process(flags);
    leftovers.register(this, this.#process.close.bind(this.#process));
  }

  static async start(options: EngineOptions = {}): Promise<Engine> {
    const engine = new Engine(options);
    engine.policy = engine.#keep(0, await engine.#wait(0));
    return engine;
  }

  /** Compiles a component's file, or gives the built-in policy of this name. */
  async load(source: string, { signal }: Pick<Scope, "signal"> = {}): Promise<Policy> {
    const id = ++this.#lastId;
    return this.#keep(id, await this.#call(id, { call: "load", source }, signal));
  }

  async find(query: string, options: Options & { policy?: Policy } = {}): Promise<Answer> {
    const { signal, codeBytes, policy = this.policy, settings = {}, ...rest } = options;
    if (!this.#ids.has(policy)) throw new CodegrepError("input", "give a policy from this engine's `load`");
    const texts = Object.fromEntries(Object.entries(settings).map(([name, it]) => [name, String(it)]));
    const line = { ...rest, query, settings: texts, code_bytes: codeBytes, policy: this.#ids.get(policy) };
    return this.#call(++this.#lastId, { ...line, call: "find" }, signal);
  }

  async symbol(name: string, { signal, ...scope }: Scope = {}): Promise<SymbolLines> {
    return this.#call(++this.#lastId, { ...scope, call: "symbol", query: name }, signal);
  }

  /** Stops all its work. So does the end of the program. */
  close(): void {
    this.#process.close();
  }

  /** @internal */
  get hasEnded(): boolean {
    return this.#process.ending !== undefined;
  }

  #keep(id: number, policy: Policy): Policy {
    this.#ids.set(policy, id);
    leftovers.register(policy, this.#process.send.bind(this.#process, { call: "forget", id }));
    return policy;
  }

  #call<T>(id: number, line: object, signal?: AbortSignal): Promise<T> {
    signal?.throwIfAborted();
    this.#process.send({ ...line, id, cwd: process.cwd() });
    return this.#wait(id, signal);
  }

  async #wait<T>(id: number, signal?: AbortSignal): Promise<T> {
    const ended = new AbortController();
    let failure: unknown;
    const ask = async (messages: Message[]): Promise<void> => {
      try {
        const text = await this.#model?.(messages, ended.signal);
        if (typeof text !== "string") throw new TypeError(`it gave ${typeof text}, not a string`);
        this.#process.send({ call: "reply", id, text });
      } catch (error) {
        failure = error;
        this.#process.send({ call: "reply", id, error: `the model function failed: ${error}` });
      }
    };
    try {
      return await new Promise<T>((resolve, reject) => {
        const cancel = (): void => {
          this.#process.send({ call: "forget", id });
          reject(signal?.reason);
        };
        signal?.addEventListener("abort", cancel, { signal: ended.signal });
        this.#process.listen(id, ({ ok, error, messages }) => {
          if (messages) void ask(messages as Message[]);
          else if (error) reject(new CodegrepError(error.kind, error.message, failure));
          else resolve(ok as T);
        });
      });
    } finally {
      ended.abort();
      this.#process.unlisten(id);
    }
  }
}

let shared: Promise<Engine> | undefined;

/** Searches with an engine that starts at the first call. */
export async function find(query: string, options: Options = {}): Promise<Answer> {
  const fresh = (): Promise<Engine> => Engine.start();
  shared = shared?.then((engine) => (engine.hasEnded ? fresh() : engine), fresh) ?? fresh();
  return (await shared).find(query, options);
}
