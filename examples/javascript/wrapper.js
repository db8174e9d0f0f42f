// A codegrep policy: `rank`, but nothing under `legacy/` counts.

import { Answer } from "codegrep:policy/run@1.1.0";

export function find(request) {
  const ranked = request.runBuiltIn("rank");
  const kept = ranked.candidates().filter((file) => !file.path.startsWith("legacy/"));
  const [best] = kept;
  if (!best || ranked.status() === "none") return new Answer("none", 0);
  const answer = new Answer(best.score >= 0.7 ? "found" : "uncertain", best.score);
  for (const file of kept) {
    if (file.chosen || file === best) answer.addFile(file.path, file.score);
    else answer.addAlternative(file.path, file.score);
  }
  answer.takeDetails(ranked);
  return answer;
}
