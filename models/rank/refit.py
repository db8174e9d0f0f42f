"""Refits all the built-in weights of `rank` from task files."""

import argparse
import hashlib
import json
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import fit
import focus
import records
import vary
from records import Task
from vary import Row

QUESTIONS = Path(__file__).resolve().parent / "questions"
# The first round only settles the focus and the choice of candidates, on every so many tasks.
FIRST_ROUND_STEP = 3


@dataclass
class Policy:
    """Runs `rank` on tasks. What it has run with the same weights is not run again."""

    command: list[str]
    folder: Path

    def features(self, rows: Sequence[Row], weights: Path) -> list[Task]:
        text = "".join(json.dumps(row) + "\n" for row in rows)
        name = hashlib.sha256(text.encode() + weights.read_bytes()).hexdigest()[:16]
        tasks, results = self.folder / f"{name}.jsonl", self.folder / f"{name}-features.jsonl"
        tasks.write_text(text, encoding="utf-8")
        settings = ["--set=features=true", f"--set=weights=@{weights}", f"--results={results}"]
        subprocess.run(
            [*self.command, str(tasks), *settings], check=True, stdout=subprocess.DEVNULL
        )
        print(f"{results}: {len(rows)} tasks", flush=True)
        return records.read([results])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other flags go to codegrep eval.")
    parser.add_argument("issues", nargs="+", type=Path, help="tasks with real issues")
    parser.add_argument(
        "--also",
        nargs="+",
        type=Path,
        default=[],
        metavar="TASKS",
        help="tasks whose texts knew the fix: for ranking, never for calibration",
    )
    parser.add_argument("--keep", type=Path, required=True, help="a folder for the features")
    parser.add_argument("--codegrep", default="codegrep", help="the command")
    parser.add_argument("--out", type=Path, default=fit.BUILT_IN, help="the weights file to write")
    arguments, flags = parser.parse_known_args()
    arguments.keep.mkdir(parents=True, exist_ok=True)
    policy = Policy([arguments.codegrep, "eval", *flags], arguments.keep)
    issues, also = vary.read(arguments.issues), vary.read(arguments.also)
    questions = vary.read(sorted(QUESTIONS.glob("*.jsonl")))

    first = policy.features(issues[::FIRST_ROUND_STEP], fit.BUILT_IN)
    asked = fit.questions_among(policy.features(questions, fit.BUILT_IN))
    weights: Row = fit.built_in() | fit.for_issues(first, [], [], [])
    weights["focus"] = focus.fit(first)
    weights["questions"] |= fit.for_questions(asked, [], [])
    interim = arguments.keep / "interim.json"
    fit.write(weights, interim)

    def run(rows: Sequence[Row]) -> list[Task]:
        return policy.features(rows, interim)

    titles = run(vary.varied(issues, titles=True, each=3))
    misplaced = vary.varied(issues, wrong_repository=True, each=6)
    misplaced += vary.varied(issues, wrong_repository=True, titles=True, each=2)
    weights |= fit.for_issues(run(issues), run(also) if also else [], titles, run(misplaced))
    strays = run(vary.varied(questions, wrong_repository=True, each=10))
    weights["questions"] |= fit.for_questions(
        *(fit.questions_among(tasks) for tasks in (run(questions), titles, strays))
    )
    fit.write(weights, arguments.out)


if __name__ == "__main__":
    main()
