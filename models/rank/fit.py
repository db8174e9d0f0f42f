"""Fits the weights of the `rank` policy on the features that it emitted under `codegrep eval`."""

import argparse
import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import learn
import network
import numpy as np
import records
from model import Model
from records import Group, Task
from scipy.special import softmax

WEIGHTS_VERSION = 2
BUILT_IN = Path(__file__).resolve().parents[2] / "guest/libraries/ranker/weights.json"
MIN_TASKS = 30
# With fewer groups, a network is no better than a linear model.
MIN_FOR_NETWORK = 2000
FOLDS = 4
RIDGE = 2.0
# There are fewer questions than issues to fit on.
RIDGE_OF_QUESTIONS = 3.0
# How many queries are about the repository, for each that is not.
ODDS_OF_TOPIC = 4
# Only the shares differ from file to file, so that calibration keeps their order.
CALIBRATION = [
    "rank.share",
    "rank.rest",
    "rank.best",
    "rank.entropy",
    "past.narrow",
    "scope.failure",
    "scope.wish",
]
# The first file is also judged by its share before the shortlist was parsed.
CONFIDENCE = [*(name for name in CALIBRATION if name != "rank.best"), "rank.surveyed"]
# These are the same for every file, so only a network can rank by them.
CONSTANT = ("topic.", "scope.", "past.narrow")
OF_HISTORY = ("past.", "near.together", "among.together")
# The policy computes these for questions alone.
OF_QUESTIONS = ("question.", "prior.question_")
# These come from the ranking itself, or cost more time than they are worth.
LEFT_OUT = ("rank.", "tests.", "past.with_tests", "signature.", "likeliest.signature.")


def names_in(groups: Sequence[Group], without: tuple[str, ...]) -> list[str]:
    names = {name for group in groups for name in group.columns}
    return sorted(name for name in names if not name.startswith(without + LEFT_OUT))


def fit_files(tasks: Sequence[Task], without: tuple[str, ...]) -> Model:
    groups = records.weighted(tasks, lambda task: [task.shortlist])
    ridge = RIDGE_OF_QUESTIONS if all(task.is_question for task in tasks) else RIDGE
    linear = learn.ranker(groups, names_in(groups, without + CONSTANT), ridge=ridge)
    if len(groups) < MIN_FOR_NETWORK:
        return linear
    return network.blend(
        linear,
        groups,
        names_in(groups, without),
        is_relative=lambda name: not name.startswith(CONSTANT),
        units=12,
        dropout=0.3,
    )


def ranked(task: Task, model: Model) -> Task:
    """The task with the columns that the policy adds once it has ranked the shortlist."""
    shares = softmax(model.score(task.shortlist))
    logs = np.log(np.maximum(shares, 1e-6))
    columns = task.shortlist.columns | {
        "rank.share": logs,
        "rank.rest": np.log(np.maximum(1 - shares, 1e-6)),
        "rank.best": np.full(len(shares), logs.max()),
        "rank.entropy": np.full(len(shares), -logs @ shares),
    }
    return replace(task, shortlist=replace(task.shortlist, columns=columns))


def ranked_out_of_fold(
    tasks: Sequence[Task], without: tuple[str, ...], also: Sequence[Task] = ()
) -> list[Task]:
    """Ranks each task with a model that never saw its repository, as a user's will be."""
    every = [*tasks, *also]
    repositories = sorted({task.survey.repository for task in every})
    folds = [repositories.index(task.survey.repository) % FOLDS for task in every]
    if len(repositories) < FOLDS:
        folds = [at % FOLDS for at in range(len(every))]
    models = [
        fit_files([task for task, own in zip(every, folds, strict=True) if own != fold], without)
        for fold in range(FOLDS)
    ]
    return [ranked(task, models[fold]) for task, fold in zip(tasks, folds, strict=False)]


def fit_file_models(
    tasks: Sequence[Task], also: Sequence[Task], without: tuple[str, ...]
) -> dict[str, Model]:
    surveys = records.weighted([*tasks, *also], lambda task: [task.survey])
    unseen = ranked_out_of_fold(tasks, without, also)
    chances = records.weighted(unseen, lambda task: [task.shortlist], per_file=0)
    firsts = [group.row(int(group.columns["rank.share"].argmax())) for group in chances]

    def classifier(groups: Sequence[Group], names: Sequence[str]) -> Model:
        kept = [name for name in names if not name.startswith(without)]
        return learn.classifier(groups, kept, ridge=0.5)

    return {
        "shortlist": learn.ranker(surveys, names_in(surveys, without + CONSTANT), ridge=RIDGE),
        "files": fit_files([*tasks, *also], without),
        "calibration": classifier(chances, CALIBRATION),
        "confidence": classifier(firsts, CONFIDENCE),
    }


def fit_topic(
    tasks: Sequence[Task], misplaced: Sequence[Task], files: Model, without: tuple[str, ...]
) -> Model:
    """Tells queries about this repository from others, by the row of the best file."""

    def best_row(task: Task, on_topic: bool) -> Group:
        row = task.shortlist.row(int(files.score(task.shortlist).argmax()))
        weight = ODDS_OF_TOPIC * len(misplaced) / len(tasks) if on_topic else 1
        return replace(row, labels=np.array([float(on_topic)]), weight=weight)

    groups = [best_row(task, True) for task in tasks] + [
        best_row(task, False) for task in misplaced
    ]
    names = [
        name
        for name in names_in(groups, without + OF_HISTORY)
        if name.startswith(("topic.", "question.")) or name.endswith(".log")
    ]
    return learn.classifier(groups, names, ridge=0.3)


def fit_kind(
    tasks: Sequence[Task],
    also: Sequence[Task],
    placed: Sequence[Task],
    misplaced: Sequence[Task],
    without: tuple[str, ...],
) -> dict[str, object]:
    """The models of one kind of query. `also` is only for ranking, and `placed` for the topic."""
    if len(tasks) < MIN_TASKS:
        raise SystemExit(f"{len(tasks)} tasks are too few to fit on; give {MIN_TASKS} or more")
    with_history = fit_file_models(tasks, also, without)
    models: dict[str, object] = {
        "with_history": with_history,
        "without_history": fit_file_models(tasks, also, without + OF_HISTORY),
    }
    if misplaced:
        models["topic"] = fit_topic([*tasks, *placed], misplaced, with_history["files"], without)
    return models


def for_questions(
    tasks: Sequence[Task], placed: Sequence[Task], misplaced: Sequence[Task]
) -> dict[str, object]:
    return fit_kind(tasks, [], placed, misplaced, without=())


def for_issues(
    tasks: Sequence[Task], also: Sequence[Task], placed: Sequence[Task], misplaced: Sequence[Task]
) -> dict[str, object]:
    models = fit_kind(tasks, also, placed, misplaced, without=OF_QUESTIONS)
    units = records.weighted([*tasks, *also], lambda task: task.units)
    units = [group for group in units if group.labels.any()]
    if len(units) < MIN_TASKS:
        print("too few tasks have gold lines; the built-in models of definitions are kept")
        return models
    names = names_in(units, ())
    linear, spans = learn.ranker(units, names, ridge=RIDGE / 2), None
    if len(units) >= MIN_FOR_NETWORK:
        spans = network.blend(
            linear, units, names, is_relative=lambda _: False, units=8, dropout=0.1
        )
    return models | {"definitions": linear, "spans": spans}


def questions_among(tasks: Sequence[Task]) -> list[Task]:
    return [task for task in tasks if task.is_question]


def built_in() -> dict[str, Any]:
    weights: dict[str, Any] = json.loads(BUILT_IN.read_text(encoding="utf-8"))
    return weights | {"version": WEIGHTS_VERSION}


def write(weights: dict[str, Any], path: Path) -> None:
    def stored(model: Model) -> dict[str, Any]:
        return {name: value for name, value in asdict(model).items() if value is not None}

    path.write_text(json.dumps(weights, default=stored, indent=1) + "\n", encoding="utf-8")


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
    tasks, placed, misplaced = (records.read(paths) for paths in given)
    weights = built_in()
    if arguments.questions:
        weights["questions"] |= for_questions(*map(questions_among, (tasks, placed, misplaced)))
    else:
        weights |= for_issues(tasks, [], placed, misplaced)
    write(weights, arguments.out)


if __name__ == "__main__":
    main()
