"""Array types, and reductions over runs of equal keys."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.floating[Any]]
Bools = NDArray[np.bool_]

IMPOSSIBLE = -1e4
"""The score of what cannot be. It is finite, so that sums and gradients stay numbers."""


class Runs:
    """The runs of equal values in sorted keys, such as the pairs of each dependent."""

    def __init__(self, keys: Ints) -> None:
        is_start = np.ones(len(keys), bool)
        is_start[1:] = keys[1:] != keys[:-1]
        self.starts = np.flatnonzero(is_start)
        self.index = np.cumsum(is_start) - 1  # the run of each item

    def max(self, values: Floats) -> Floats:
        return np.maximum.reduceat(values, self.starts)

    def argmax(self, values: Floats) -> Ints:
        """The first best item of each run."""
        items = np.where(values == self.max(values)[self.index], np.arange(len(values)), 1 << 62)
        return np.minimum.reduceat(items, self.starts)

    def softmax(self, values: Floats) -> Floats:
        weights = np.exp(values - self.max(values)[self.index])
        return weights / np.add.reduceat(weights, self.starts)[self.index]


def sigmoid(logits: Floats) -> Floats:
    return 1 / (1 + np.exp(-np.maximum(logits, -60)))


def best_labels(log_probabilities: Floats) -> tuple[Ints, Floats]:
    """The id and the probability of each row's best label."""
    best = log_probabilities.argmax(1)
    return best + 1, np.exp(log_probabilities[np.arange(len(best)), best])
