"""Prints what each group of signals adds, by refitting the file ranking without it."""

import argparse
from collections.abc import Sequence
from pathlib import Path

import fit
import numpy as np
import records
from records import Task


def accuracy(ranked: Sequence[Task]) -> str:
    """How often the first file is right, and the mean share of belief on the right files."""
    pairs = [
        (np.exp(task.shortlist.columns["rank.share"]), task.shortlist.labels) for task in ranked
    ]
    first = np.mean([labels[shares.argmax()] for shares, labels in pairs])
    belief = np.mean([shares @ labels for shares, labels in pairs])
    return f"{first:.3f} | {belief:.3f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", type=Path, help="results of eval, with features, to fit on")
    parser.add_argument("dev", type=Path, help="the same for other repositories, to score on")
    arguments = parser.parse_args()
    train, dev = records.read([arguments.train]), records.read([arguments.dev])

    names = fit.names_in([task.shortlist for task in train], fit.OF_QUESTIONS)
    groups = sorted({name.split(".")[0] for name in names})
    print(
        "| Without | Train, held out: hit@1 | belief | Dev: hit@1 | belief |\n|---|---|---|---|---|"
    )
    for group in ["nothing", *groups]:
        without = (f"{group}.", *fit.OF_QUESTIONS)
        model = fit.fit_files(train, without)
        held_out = accuracy(fit.ranked_out_of_fold(train, without))
        print(f"| {group} | {held_out} | {accuracy([fit.ranked(task, model) for task in dev])} |")


if __name__ == "__main__":
    main()
