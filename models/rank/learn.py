"""Fits linear models: one that ranks the rows of a group, and one that judges a row alone."""

from collections.abc import Sequence

import numpy as np
from model import Model
from records import Floats, Group
from scipy.optimize import minimize
from scipy.special import expit

# These may count against a row. All others are evidence, which may only count for it; that is what
# lets weights fitted on some repositories hold on others.
SIGNED = (
    "prior.",
    "unit.",
    "topic.",
    "scope.",
    "rank.",
    "among.",
    "near.",
    "past.narrow",
    "past.alone",
)
# What an issue names outright is too rare to stand up to the full ridge.
OUTRIGHT = ("named.", "trace.", "frame.")
OUTRIGHT_SCALE = 0.25
MAX_STEPS = 100


class Contest:
    """Groups in each of which a softmax of the rows' scores should pick the right ones."""

    def __init__(self, groups: Sequence[Group]) -> None:
        self.groups = [group for group in groups if group.labels.any()]
        if not self.groups:
            raise SystemExit("no task has a right answer among its candidates")
        self.sizes = [len(group.labels) for group in self.groups]
        self.starts = np.cumsum([0, *self.sizes[:-1]])
        self.targets = np.concatenate([it.labels / it.labels.sum() for it in self.groups])
        self.row_weights = np.repeat([group.weight for group in self.groups], self.sizes)

    def loss(self, scores: Floats) -> tuple[float, Floats]:
        """The cross-entropy, and its slope for each score."""
        log_shares = scores - np.repeat(np.logaddexp.reduceat(scores, self.starts), self.sizes)
        value = -(self.row_weights * self.targets) @ log_shares
        return float(value), self.row_weights * (np.exp(log_shares) - self.targets)


def ranker(groups: Sequence[Group], names: Sequence[str], *, ridge: float) -> Model:
    """A model whose scores, through a softmax, say which row of a group is right."""
    contest = Contest(groups)
    matrices = (group.matrix(names) for group in contest.groups)
    features = np.vstack([matrix - matrix.mean(axis=0) for matrix in matrices])
    # A feature that varies little within a group needs a larger weight for the same effect.
    scales = 4 * features.std(axis=0) + 0.05
    scales *= [OUTRIGHT_SCALE if name.startswith(OUTRIGHT) else 1 for name in names]
    features /= scales

    def loss(weights: Floats) -> tuple[float, Floats]:
        value, slopes = contest.loss((features @ weights.astype(np.float32)).astype(float))
        slope = features.T @ slopes.astype(np.float32)
        return value + ridge * float(weights @ weights), slope + 2 * ridge * weights

    start, options = np.zeros(len(names)), {"maxiter": MAX_STEPS}
    fitted = minimize(loss, start, jac=True, bounds=_bounds(names), options=options).x
    return Model.of(names, fitted / scales)


def classifier(groups: Sequence[Group], names: Sequence[str], *, ridge: float) -> Model:
    """A model whose scores are the log-odds that a row is right."""
    features = np.vstack([group.matrix(names) for group in groups]).astype(float)
    labels = np.concatenate([group.labels for group in groups])
    row_weights = np.concatenate([np.full(len(group.labels), group.weight) for group in groups])

    def loss(parameters: Floats) -> tuple[float, Floats]:
        weights, bias = parameters[:-1], parameters[-1]
        scores = features @ weights + bias
        value = row_weights @ (np.logaddexp(0, scores) - labels * scores)
        errors = row_weights * (expit(scores) - labels)
        slope = np.append(features.T @ errors + 2 * ridge * weights, errors.sum())
        return float(value + ridge * weights @ weights), slope

    bounds = [*_bounds(names), (None, None)]
    fitted = minimize(loss, np.zeros(len(names) + 1), jac=True, bounds=bounds).x
    return Model.of(names, fitted[:-1], bias=fitted[-1])


def _bounds(names: Sequence[str]) -> list[tuple[float | None, None]]:
    return [(None if name.startswith(SIGNED) else 0, None) for name in names]
