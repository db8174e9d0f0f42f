// A codegrep policy: the files that use the query's names most, in one turn.

import { Grep } from "codegrep:policy/files@1.1.0";
import { Answer, Batch } from "codegrep:policy/run@1.1.0";

// `find` fails by throwing a string.
export function find(request) {
  const limit = request.setting("files") ?? "2";
  if (!/^\d+$/.test(limit)) throw `setting \`files=${limit}\`: expected a whole number`;
  try {
    return search(request, Number(limit));
  } catch (error) {
    // A call's error carries a case of the WIT's `error`.
    throw error.payload?.val ?? String(error);
  }
}

/** The distinct words in snake_case or camelCase. */
function namesIn(query) {
  const words = new Set(query.match(/\b\w{3,80}\b/g));
  return [...words].filter((word) => /[a-zA-Z]_|[a-z][A-Z]/.test(word));
}

function search(request, limit) {
  const names = namesIn(request.query()).slice(0, request.callsPerTurn());
  console.log("names:", ...names);

  const batch = new Batch();
  const greps = names.map((name) => new Grep(batch, name));
  for (const grep of greps) {
    grep.wholeWord();
    grep.setMaxPerFile(1);
  }
  batch.run();

  // Each name has an equal vote, which its files share by how often they use it.
  const scores = new Map();
  const lines = new Map();
  for (const grep of greps) {
    const files = grep.outcome();
    const total = files.reduce((sum, file) => sum + file.count, 0);
    for (const file of files) {
      scores.set(file.path, (scores.get(file.path) ?? 0) + file.count / total);
      if (file.lines.length > 0 && !lines.has(file.path)) lines.set(file.path, file.lines[0].number);
    }
  }

  const best = [...scores].sort((a, b) => b[1] - a[1]).slice(0, limit);
  const answer = new Answer("uncertain", best.length > 0 ? best[0][1] / names.length : 0);
  for (const [path, score] of best) {
    answer.addFile(path, score / names.length);
    if (lines.has(path)) answer.addSpan({ start: lines.get(path), end: lines.get(path) });
  }
  return answer;
}
