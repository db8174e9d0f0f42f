// The JSON of `codegrep find` and `codegrep symbol`.

/** Lines `start` to `end` inclusive, counted from 1. */
export interface Span {
  start: number;
  end: number;
  symbol: string | null;
  text: string;
  cut?: boolean;
}

/** A line that makes its file a candidate. */
export interface Evidence {
  line: number;
  reason: string;
  text: string;
}

export interface Location {
  path: string;
  score: number;
  spans: Span[];
  evidence?: Evidence[];
}

/** Names a policy. One from `Engine.load` can be run by that engine. */
export interface Policy {
  readonly name: string;
  readonly digest: string;
}

export interface Usage {
  turns: number;
  calls: number;
  model_calls: number;
  prompt_tokens: number;
  completion_tokens: number;
  elapsed_ms: number;
}

export interface Searched {
  root: string;
  commit?: string;
  head?: string;
  warnings?: string[];
  /** All of it for a model to read, with the repository's words fenced as data. */
  text: string;
}

export interface Answer extends Searched {
  status: "found" | "uncertain" | "none";
  confidence: number;
  stopped: string | null;
  files: Location[];
  alternatives: Location[];
  tests?: string[];
  policy: Policy;
  usage: Usage;
}

export interface SymbolLine {
  path: string;
  line: number;
  symbol: string | null;
  test: boolean;
  text: string;
}

export interface SymbolLines extends Searched {
  definitions: SymbolLine[];
  references: SymbolLine[];
  mentions: SymbolLine[];
}

/** A search failed. `kind` is the library's, such as `input`, `repository` or `deadline`. */
export class CodegrepError extends Error {
  override name = "CodegrepError";

  constructor(
    readonly kind: string,
    message: string,
    cause?: unknown,
  ) {
    super(message, cause === undefined ? {} : { cause });
  }
}
