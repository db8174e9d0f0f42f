"""Reads the features that `rank` emitted into the results of `codegrep eval`."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Floats = NDArray[Any]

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
    # As the policy scored the rows. Older results do not say.
    scores: Floats
    weight: float = 1.0

    def matrix(self, names: Sequence[str]) -> Floats:
        zeros = np.zeros(len(self.labels), np.float32)
        columns = [self.columns.get(name, zeros) for name in names]
        return np.array(columns).reshape(len(names), len(zeros)).T

    def rows(self, kept: slice) -> "Group":
        columns = {name: values[kept] for name, values in self.columns.items()}
        return replace(self, columns=columns, labels=self.labels[kept], scores=self.scores[kept])

    def row(self, at: int) -> "Group":
        return self.rows(slice(at, at + 1))


@dataclass(frozen=True)
class Task:
    gold_files: int
    is_question: bool
    has_history: bool
    confidence: float
    survey: Group
    shortlist: Group
    # The definitions of each shortlisted gold file.
    units: list[Group]
    # The factors of each term's focus, and how strongly the first surveyed files hold each term.
    terms: Group
    words_in_text: Any
    words_in_name: Any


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
    right = {*gold["files"], *gold.get("secondary_files", [])}
    wanted = right - routine or right

    def group(table: dict[str, Any], labels: Iterable[bool]) -> Group:
        columns = {name: np.array(values, np.float32) for name, values in table["columns"].items()}
        scores = np.array(table.get("scores", []))
        return Group(row["repo"], columns, np.array(list(labels), float), scores)

    def files(table: dict[str, Any]) -> Group:
        return group(table, (path in wanted for path in table["paths"]))

    def units(table: dict[str, Any]) -> Group:
        hunks = gold["hunks"].get(table["path"], [])
        spans = table["spans"]
        return group(
            table, (any(a <= end and start <= b for a, b in hunks) for start, end in spans)
        )

    terms = features.get("terms", {"columns": {}, "scores": []})
    words = features.get("words", [])
    in_text, in_name = np.zeros((2, len(words), len(terms["scores"])), np.float32)
    for at, file in enumerate(words):
        in_text[at, file["in_text"]], in_name[at, file["in_name"]] = file["strengths"], 1
    return Task(
        gold_files=max(1, len(gold["files"])),
        is_question=features["question"],
        has_history=features["history"],
        confidence=(row["answer"] or {}).get("confidence", 0),
        survey=files(features["survey"]),
        shortlist=files(features["shortlist"]),
        units=[units(it) for it in features["units"] if it["path"] in wanted and it["spans"]],
        terms=group(terms, (False for _ in terms["scores"])),
        words_in_text=sparse.csr_array(in_text),
        words_in_name=sparse.csr_array(in_name),
    )


def narrow(tasks: Sequence[Task]) -> list[Task]:
    """Those whose fixes are not so sweeping that no issue could point to them."""
    return [task for task in tasks if task.gold_files <= MAX_GOLD_FILES]


def weighted(
    tasks: Sequence[Task], groups: Callable[[Task], Iterable[Group]], *, per_file: float = 0.5
) -> list[Group]:
    """Groups to fit on. Repositories with many tasks count for less, and so does a fix of many
    files: by their number to the power `per_file`."""
    kept = narrow(tasks)
    sizes = Counter(task.survey.repository for task in kept)
    shares = {name: min(1, TASKS_PER_REPOSITORY / size) for name, size in sizes.items()}
    return [
        replace(group, weight=shares[group.repository] / task.gold_files**per_file)
        for task in kept
        for group in groups(task)
    ]
