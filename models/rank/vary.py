"""Prints a varied copy of a task file: titles alone, or issues asked of the wrong repository."""

import argparse
import json
import random
from collections.abc import Iterable
from pathlib import Path
from typing import Any

Row = dict[str, Any]


def language(task: Row) -> str:
    return str(task.get("language", "")).strip().lower()


def misplace(task: Row, tasks: list[Row], chance: random.Random) -> Row:
    """The task with another repository's issue, in the same language if there is one."""
    others = [other for other in tasks if other["repo"] != task["repo"]]
    if not others:
        raise SystemExit("--wrong-repository needs tasks from two repositories or more")
    alike = [other for other in others if language(other) == language(task)]
    return task | {"problem_statement": chance.choice(alike or others)["problem_statement"]}


def read(paths: Iterable[Path]) -> list[Row]:
    lines = (line for path in paths for line in path.read_text(encoding="utf-8-sig").split("\n"))
    return [json.loads(line) for line in lines if line.strip()]


def varied(
    tasks: list[Row], *, titles: bool = False, wrong_repository: bool = False, each: int = 0
) -> list[Row]:
    suffix = "-wrong" * wrong_repository + "-title" * titles
    chance, rows = random.Random(suffix), []
    for repository in sorted({task["repo"] for task in tasks}):
        own = [task for task in tasks if task["repo"] == repository]
        for task in chance.sample(own, min(len(own), each or len(own))):
            row = misplace(task, tasks, chance) if wrong_repository else dict(task)
            if titles:
                row["problem_statement"] = row["problem_statement"].strip().split("\n")[0]
            rows.append(row | {"instance_id": task["instance_id"] + suffix})
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", type=Path, help="tasks as JSON Lines")
    parser.add_argument("--titles", action="store_true", help="keep each issue's first line")
    parser.add_argument("--wrong-repository", action="store_true", help="swap the issues")
    parser.add_argument("--each", type=int, metavar="N", help="keep N tasks of each repository")
    arguments = vars(parser.parse_args())
    for row in varied(read([arguments.pop("tasks")]), **arguments):
        print(json.dumps(row))


if __name__ == "__main__":
    main()
