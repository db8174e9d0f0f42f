"""Checks that the policy and the fitting code get the same scores from the same features."""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import fit
import numpy as np
import records
from model import Model
from records import Floats, Task
from scipy.special import expit

# The features are recorded to four decimals.
TOLERANCE = 0.01


def pairs(task: Task, weights: dict[str, Any]) -> Iterator[tuple[str, Floats, Floats]]:
    """The name of each model, with its scores here and in the policy."""
    kind = weights["questions"] if task.is_question else weights
    files = kind["with_history" if task.has_history else "without_history"]
    for name, stored, groups in [
        ("focus", weights["focus"], [task.terms]),
        ("shortlist", files["shortlist"], [task.survey]),
        ("files", files["files"], [task.shortlist]),
        ("spans", weights["spans"] or weights["definitions"], task.units),
    ]:
        yield from ((name, Model.read(stored).score(group), group.scores) for group in groups)
    ranked = fit.ranked(task, Model.read(files["files"])).shortlist
    first = ranked.row(int(Model.read(files["calibration"]).score(ranked).argmax()))
    chance = expit(Model.read(files.get("confidence") or files["calibration"]).score(first))
    on_topic = expit(Model.read(kind["topic"]).score(first))
    # The policy has reasons of its own to say less.
    yield (
        "confidence",
        np.minimum(chance * on_topic, task.confidence),
        np.array(task.confidence),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", nargs="+", type=Path, help="results of eval, with features")
    parser.add_argument("--weights", type=Path, default=fit.BUILT_IN, help="those that eval used")
    arguments = parser.parse_args()

    weights = json.loads(arguments.weights.read_text(encoding="utf-8"))
    gaps: dict[str, float] = {}
    for task in records.read(arguments.results):
        for name, here, there in pairs(task, weights):
            gaps[name] = max(gaps.get(name, 0), float(np.abs(here - there).max()))
    print(json.dumps(gaps))
    if max(gaps.values()) > TOLERANCE:
        raise SystemExit(f"some scores differ by more than {TOLERANCE}")


if __name__ == "__main__":
    main()
