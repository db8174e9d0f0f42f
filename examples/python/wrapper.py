"""A codegrep policy: `rank`, but nothing under `legacy/` counts."""

from wit_world.imports.run import Answer, Request, Status


class WitWorld:
    def find(self, request: Request) -> Answer:
        ranked = request.run_built_in("rank")
        kept = [file for file in ranked.candidates() if not file.path.startswith("legacy/")]
        if not kept or ranked.status() == Status.NONE:
            return Answer(Status.NONE, 0.0)
        best = kept[0]
        answer = Answer(Status.FOUND if best.score >= 0.7 else Status.UNCERTAIN, best.score)
        for file in kept:
            add = answer.add_file if file.chosen or file is best else answer.add_alternative
            add(file.path, file.score)
        answer.take_details(ranked)
        return answer
