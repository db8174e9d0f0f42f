"""Fits the powers whose product says how well a word of an issue tells where to look."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import records
from learn import MAX_STEPS, Contest
from model import Model
from records import Floats, Group, Task
from scipy import sparse
from scipy.optimize import minimize

# The scale of a focus is free, and the other models are fitted to this one.
BIAS = float(np.log(2))


def is_of_words(signal: str) -> bool:
    """Whether it weighs the same words, and so would leave the powers nothing to explain."""
    return "focus" in signal or signal.startswith(("text.", "path.name", "path.whole"))


def fit(tasks: Sequence[Task]) -> Model:
    """The powers under which the words in a file's text and name add most to its other signals."""

    def surveyed(task: Task) -> Group:
        return task.survey.rows(slice(task.words_in_text.shape[0]))

    tasks = [task for task in records.narrow(tasks) if surveyed(task).labels.any()]
    groups = records.weighted(tasks, lambda task: [surveyed(task)])
    contest = Contest([replace(group, weight=group.weight / len(groups)) for group in groups])
    names = sorted({name for task in tasks for name in task.terms.columns})
    others = sorted({name for it in groups for name in it.columns if not is_of_words(name)})
    factors = np.vstack([task.terms.matrix(names) for task in tasks]).astype(float)
    rest = np.vstack([group.matrix(others) for group in groups]).astype(float)
    in_text = sparse.block_diag([task.words_in_text for task in tasks], "csr")
    in_name = sparse.block_diag([task.words_in_name for task in tasks], "csr")
    is_held = (in_text + in_name).sum(axis=0) > 0
    owners = np.repeat(range(len(tasks)), [len(task.terms.labels) for task in tasks])

    def loss(parameters: Floats) -> tuple[float, Floats]:
        powers, (of_text, of_name), of_rest = np.split(parameters, [len(names), len(names) + 2])
        focus = np.exp(factors @ powers) * is_held
        # A long issue has more words, and is no surer for that.
        focus /= np.sqrt(np.bincount(owners, focus**2) + 1e-12)[owners]
        text, name = in_text @ focus, in_name @ focus
        value, slopes = contest.loss(of_text * text + of_name * name + rest @ of_rest)
        by_log = focus * (of_text * (slopes @ in_text) + of_name * (slopes @ in_name))
        by_log -= focus**2 * np.bincount(owners, by_log)[owners]
        slope = np.hstack([by_log @ factors, slopes @ text, slopes @ name, slopes @ rest])
        return value, slope

    start = np.hstack([np.zeros(len(names)), 1, 1, np.zeros(len(others))])
    return Model.of(
        names,
        minimize(loss, start, jac=True, options={"maxiter": 2 * MAX_STEPS}).x[: len(names)],
        BIAS,
    )
