"""Fits small networks that rank the rows of a group, on top of a linear model.

Alone, a network makes too little of rare evidence, and is erratic on repositories unlike those it
has seen, such as very small ones.
"""

from collections.abc import Callable, Sequence

import numpy as np
from model import Model, Network, pack
from records import Floats, Group
from scipy.special import softmax

# Each member is fitted by itself, and their scores are averaged.
MEMBERS = 4
EPOCHS = 12
BATCH = 64
RATE = 3e-3
DECAY = 0.3
ABSENT = -1e4


def blend(
    linear: Model,
    groups: Sequence[Group],
    names: Sequence[str],
    *,
    is_relative: Callable[[str], bool],
    units: int,
    dropout: float,
) -> Model:
    """`units` is for each member, and `dropout` the share of the features that a step hides."""
    groups = [group for group in groups if group.labels.any()]
    relative = np.array([is_relative(name) for name in names])
    shape = (len(groups), max(len(group.labels) for group in groups))
    inputs = np.zeros((*shape, len(names)), np.float32)
    # A row that is not there has no chance.
    targets, starts = np.zeros(shape, np.float32), np.full(shape, ABSENT, np.float32)
    for at, group in enumerate(groups):
        matrix, rows = group.matrix(names), len(group.labels)
        inputs[at, :rows] = matrix - relative * matrix.mean(axis=0)
        targets[at, :rows] = group.labels / group.labels.sum()
        starts[at, :rows] = linear.score(group)
    is_row = starts > ABSENT
    means, scales = inputs[is_row].mean(axis=0), inputs[is_row].std(axis=0) + 0.03
    weights = np.array([group.weight for group in groups], np.float32)
    hidden, biases, outputs, direct = _descend(
        (inputs - means) / scales, targets, starts, weights, units, dropout
    )

    share = 1 / MEMBERS
    hidden = hidden / scales[:, None]
    packed = {name: pack(row) for name, row in zip(names, hidden, strict=True)}
    kept = np.array([linear.linear.get(name, 0) for name in names])
    blended = Model.of(names, kept + share * direct.sum(axis=1) / scales)
    blended.network = Network(
        biases=[round(float(bias), 4) for bias in biases - means @ hidden],
        outputs=[round(float(output), 4) for output in share * outputs],
        absolute={name: row for name, row in packed.items() if not is_relative(name)},
        relative={name: row for name, row in packed.items() if is_relative(name)},
    )
    return blended


def _descend(
    inputs: Floats, targets: Floats, starts: Floats, weights: Floats, units: int, dropout: float
) -> list[Floats]:
    """AdamW on each member's cross-entropy."""
    chance = np.random.default_rng(0)
    (_, rows, features), width = inputs.shape, MEMBERS * units
    parameters = [
        chance.normal(0, 0.3 / features**0.5, (features, width)).astype(np.float32),
        np.zeros(width, np.float32),
        chance.normal(0, 0.1, width).astype(np.float32),
        np.zeros((features, MEMBERS), np.float32),
    ]
    hidden, biases, outputs, direct = parameters
    moments = [np.zeros((2, *it.shape), np.float32) for it in parameters]
    epochs = (chance.permutation(len(inputs)) for _ in range(EPOCHS))
    batches = [it for order in epochs for it in np.array_split(order, len(order) // BATCH)]
    for step, batch in enumerate(batches, 1):
        shown = (chance.random((len(batch), 1, features)) > dropout) / np.float32(1 - dropout)
        flat = (inputs[batch] * shown).reshape(-1, features)
        active = np.maximum(flat @ hidden + biases, 0)
        scores = (active * outputs).reshape(-1, MEMBERS, units).sum(axis=2) + flat @ direct
        scores = scores.reshape(-1, rows, MEMBERS) + starts[batch, :, None]
        errors = softmax(scores, axis=1) - targets[batch, :, None]
        errors = (errors * weights[batch, None, None] / weights[batch].sum()).reshape(-1, MEMBERS)
        by_unit = errors.repeat(units, axis=1)
        inner = by_unit * outputs * (active > 0)
        slopes = [
            flat.T @ inner,
            inner.sum(axis=0),
            (by_unit * active).sum(axis=0),
            flat.T @ errors,
        ]

        progress = step / len(batches)
        rate = RATE * min(progress / 0.15, (1 - progress) / 0.85)
        for parameter, (mean, square), slope in zip(parameters, moments, slopes, strict=True):
            mean += 0.1 * (slope - mean)
            square += 0.001 * (slope**2 - square)
            change = mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.999**step)) + 1e-8)
            parameter -= rate * (change + DECAY * parameter)
    return parameters
