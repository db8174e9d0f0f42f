"""A model as the weights file stores it, scored as the policy scores it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from records import Floats, Group


@dataclass
class Network:
    """One layer of rectified units. A feature's weights for all units are one `pack`ed string."""

    biases: list[float]
    outputs: list[float]
    absolute: dict[str, str]
    # These features count by how far they are above their mean over the group.
    relative: dict[str, str]

    def score(self, group: Group) -> Floats:
        relative = group.matrix(list(self.relative))
        inputs = np.hstack([group.matrix(list(self.absolute)), relative - relative.mean(axis=0)])
        weights = unpack("".join([*self.absolute.values(), *self.relative.values()]))
        sums = inputs @ weights.reshape(-1, len(self.biases)) + self.biases
        return np.asarray(np.maximum(sums, 0) @ self.outputs)


@dataclass
class Model:
    bias: float
    linear: dict[str, float]
    network: Network | None = None

    @staticmethod
    def of(names: Sequence[str], weights: Floats, bias: float = 0) -> "Model":
        rounded = {name: round(float(it), 3) for name, it in zip(names, weights, strict=True)}
        return Model(round(float(bias), 3), {name: it for name, it in rounded.items() if it})

    @staticmethod
    def read(stored: dict[str, Any]) -> "Model":
        network = stored.get("network")
        return Model(stored["bias"], stored["linear"], network and Network(**network))

    def score(self, group: Group) -> Floats:
        weights = np.array(list(self.linear.values()))
        linear = group.matrix(list(self.linear)) @ weights + self.bias
        return np.asarray(linear + (self.network.score(group) if self.network else 0))


def pack(weights: Floats) -> str:
    """The upper half of each 32-bit float, rounded, in hexadecimal, which is quick to read."""
    halves = (weights.astype(np.float32).view(np.uint32) + 0x8000) >> 16
    return halves.astype(">u2").tobytes().hex()


def unpack(text: str) -> Floats:
    return (np.frombuffer(bytes.fromhex(text), ">u2").astype(np.uint32) << 16).view(np.float32)
