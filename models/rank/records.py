"""Reads the features that `rank` emitted into the results of `codegrep eval`."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

FEATURES_VERSION = 1
MAX_GOLD_FILES = 12
# A repository with more tasks than this weighs no more than one with this many.
TASKS_PER_REPOSITORY = 30


@dataclass(frozen=True)
class Group:
    """The rows that compete in one ranking, and which of them are right."""

    repository: str
    columns: dict[str, Floats]
    labels: Floats
    weight: float = 1.0

    def matrix(self, names: Sequence[str]) -> Floats:
        zeros = np.zeros(len(self.labels))
        columns = [self.columns.get(name, zeros) for name in names]
        return np.array(columns).reshape(len(names), len(zeros)).T

    def row(self, at: int) -> "Group":
        columns = {name: values[at : at + 1] for name, values in self.columns.items()}
        return replace(self, columns=columns, labels=self.labels[at : at + 1])


@dataclass(frozen=True)
class Task:
    gold_files: int
    is_question: bool
    survey: Group
    shortlist: Group
    # The definitions of each shortlisted gold file.
    units: list[Group]


def read(paths: Iterable[Path]) -> list[Task]:
    tasks = []
    for path in paths:
        rows = {}
        with path.open(encoding="utf-8") as lines:
            for number, line in enumerate(lines, 1):
                try:
                    row = json.loads(line)
                except json.JSONDecodeError as error:
                    raise SystemExit(f"{path}:{number}: {error}") from error
                for record in row.get("records", []):
                    if record["name"] == "features":
                        rows[row["instance_id"]] = _task(row, record["value"])
        if not rows:
            raise SystemExit(f"{path} has no features: run eval with --set features=true")
        tasks += [rows[key] for key in sorted(rows)]
    return tasks


def _task(row: dict[str, Any], features: dict[str, Any]) -> Task:
    if features["version"] != FEATURES_VERSION:
        raise SystemExit(f"features of version {features['version']}, not {FEATURES_VERSION}")
    gold = row["gold"]
    # Fixes change a changelog as a matter of routine; nobody needs to be told.
    routine = {
        path
        for table in (features["survey"], features["shortlist"])
        for path, flag in zip(
            table["paths"], table["columns"].get("prior.changelog", []), strict=False
        )
        if flag
    }
    wanted = set(gold["files"]) - routine or set(gold["files"])

    def group(table: dict[str, Any], labels: Iterable[bool]) -> Group:
        columns = {name: np.array(values, float) for name, values in table["columns"].items()}
        return Group(row["repo"], columns, np.array(list(labels), float))

    def files(table: dict[str, Any]) -> Group:
        return group(table, (path in wanted for path in table["paths"]))

    def units(table: dict[str, Any]) -> Group:
        hunks = gold["hunks"].get(table["path"], [])
        spans = table["spans"]
        return group(
            table, (any(a <= end and start <= b for a, b in hunks) for start, end in spans)
        )

    return Task(
        gold_files=max(1, len(gold["files"])),
        is_question=features["question"],
        survey=files(features["survey"]),
        shortlist=files(features["shortlist"]),
        units=[units(table) for table in features["units"] if table["path"] in wanted],
    )


def weighted(tasks: Sequence[Task], groups: Callable[[Task], Iterable[Group]]) -> list[Group]:
    """Groups to fit on. Sweeping fixes, and repositories with many tasks, count for less."""
    kept = [task for task in tasks if task.gold_files <= MAX_GOLD_FILES]
    sizes = Counter(task.survey.repository for task in kept)
    return [
        replace(
            group,
            weight=min(1, TASKS_PER_REPOSITORY / sizes[group.repository]) / task.gold_files,
        )
        for task in kept
        for group in groups(task)
    ]
