"""Fits the weights of the `rank` policy on the features that it emitted under `codegrep eval`."""

import argparse
import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

import learn
import numpy as np
import records
from learn import Model
from records import Group, Task
from scipy.special import softmax

WEIGHTS_VERSION = 1
BUILT_IN = Path(__file__).resolve().parents[2] / "guest/libraries/ranker/weights.json"
MIN_TASKS = 30
FOLDS = 5
RIDGE = 2.5
CALIBRATION = [
    "rank.share",
    "rank.rest",
    "rank.best",
    "past.together",
    "prior.sought",
    "scope.failure",
    "scope.wish",
]
# These are the same for every file, so they cannot rank.
CONSTANT = ("topic.", "scope.")
# The policy computes these for questions alone.
OF_QUESTIONS = ("question.", "prior.question_")


def names_in(groups: Sequence[Group], without: tuple[str, ...]) -> list[str]:
    names = {name for group in groups for name in group.columns}
    return sorted(name for name in names if not name.startswith(without))


def fit_files(tasks: Sequence[Task], without: tuple[str, ...]) -> Model:
    groups = records.weighted(tasks, lambda task: [task.shortlist])
    names = names_in(groups, without + CONSTANT)
    return learn.ranker(groups, names, ridge=RIDGE)


def ranked(task: Task, model: Model) -> Task:
    """The task with the columns that the policy adds once it has ranked the shortlist."""
    shares = softmax(model.score(task.shortlist))
    columns = task.shortlist.columns | {
        "rank.share": np.log(np.maximum(shares, 1e-6)),
        "rank.rest": np.log(np.maximum(1 - shares, 1e-6)),
        "rank.best": np.full(len(shares), np.log(shares.max())),
    }
    return replace(task, shortlist=replace(task.shortlist, columns=columns))


def ranked_out_of_fold(tasks: Sequence[Task], without: tuple[str, ...]) -> list[Task]:
    """Ranks each task with a model that never saw its repository, as a user's will be."""
    repositories = sorted({task.survey.repository for task in tasks})
    folds = [repositories.index(task.survey.repository) % FOLDS for task in tasks]
    if len(repositories) < FOLDS:
        folds = [at % FOLDS for at in range(len(tasks))]
    models = [
        fit_files([task for task, own in zip(tasks, folds, strict=True) if own != fold], without)
        for fold in range(FOLDS)
    ]
    return [ranked(task, models[fold]) for task, fold in zip(tasks, folds, strict=True)]


def fit_file_models(tasks: Sequence[Task], without: tuple[str, ...]) -> dict[str, Model]:
    surveys = records.weighted(tasks, lambda task: [task.survey])
    unseen = records.weighted(ranked_out_of_fold(tasks, without), lambda task: [task.shortlist])
    calibration = [name for name in CALIBRATION if not name.startswith(without)]
    return {
        "shortlist": learn.ranker(surveys, names_in(surveys, without), ridge=RIDGE),
        "files": fit_files(tasks, without),
        "calibration": learn.classifier(unseen, calibration, ridge=0.5),
    }


def fit_topic(
    tasks: Sequence[Task], misplaced: Sequence[Task], files: Model, without: tuple[str, ...]
) -> Model:
    """Tells queries about this repository from others, by the row of the best file."""

    def best_row(task: Task, on_topic: bool) -> Group:
        row = task.shortlist.row(int(files.score(task.shortlist).argmax()))
        return replace(row, labels=np.array([float(on_topic)]))

    groups = [best_row(task, True) for task in tasks] + [
        best_row(task, False) for task in misplaced
    ]
    names = [
        name
        for name in names_in(groups, (*without, "past."))
        if name.startswith(("topic.", "question.")) or name.endswith(".log")
    ]
    return learn.classifier(groups, names, ridge=0.3)


def fit_kind(
    tasks: Sequence[Task],
    also_placed: Sequence[Task],
    misplaced: Sequence[Task],
    without: tuple[str, ...],
) -> dict[str, object]:
    """The models of one kind of query: issues, or questions."""
    if len(tasks) < MIN_TASKS:
        raise SystemExit(f"{len(tasks)} tasks are too few to fit on; give {MIN_TASKS} or more")
    with_history = fit_file_models(tasks, without)
    models: dict[str, object] = {
        "with_history": with_history,
        "without_history": fit_file_models(tasks, (*without, "past.")),
    }
    if misplaced:
        placed = [*tasks, *also_placed]
        models["topic"] = fit_topic(placed, misplaced, with_history["files"], without)
    return models


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", nargs="+", type=Path, help="results of eval, with features")
    parser.add_argument("--out", type=Path, required=True, help="the weights file to write")
    parser.add_argument(
        "--wrong-repository",
        nargs="+",
        type=Path,
        default=[],
        metavar="RESULTS",
        help="results for issues asked of the wrong repository; without them, the built-in model "
        "of whether an issue fits its repository is kept",
    )
    parser.add_argument(
        "--right-repository",
        nargs="+",
        type=Path,
        default=[],
        metavar="RESULTS",
        help="more results to set against those, such as short queries; not used for ranking",
    )
    parser.add_argument(
        "--questions",
        action="store_true",
        help="fit the models of questions, on the tasks that are questions, and keep all others",
    )
    arguments = parser.parse_args()

    given = [arguments.results, arguments.right_repository, arguments.wrong_repository]
    tasks, also_placed, misplaced = (
        [task for task in records.read(paths) if task.is_question or not arguments.questions]
        for paths in given
    )
    weights = json.loads(BUILT_IN.read_text(encoding="utf-8")) | {"version": WEIGHTS_VERSION}
    if arguments.questions:
        weights["questions"] |= fit_kind(tasks, also_placed, misplaced, without=())
    else:
        weights |= fit_kind(tasks, also_placed, misplaced, without=OF_QUESTIONS)
        units = records.weighted(tasks, lambda task: task.units)
        if sum(group.labels.any() for group in units) >= MIN_TASKS:
            weights["definitions"] = learn.ranker(units, names_in(units, ()), ridge=RIDGE)
        else:
            print("too few tasks have gold lines; the built-in model of definitions is kept")
    text = json.dumps(weights, default=asdict, indent=1)
    arguments.out.write_text(text + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
