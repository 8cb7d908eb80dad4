"""Pitman's permutation test: do two sets of runs differ by more than their seeds would explain?"""

from collections.abc import Iterator, Sequence
from itertools import combinations, islice
from math import comb
from typing import Literal, NamedTuple

import numpy as np

from arcbraid.scoring.counts import Integers

_CHUNK = 10_000


class Significance(NamedTuple):
    difference: float
    """The mean of the first scores less the mean of the second."""
    p_value: float
    exact: bool
    """Every split of the runs was tried, not a sample of them."""


def permutation_test(
    first: Sequence[float],
    second: Sequence[float],
    *,
    alternative: Literal["two-sided", "greater", "less"] = "two-sided",
    max_splits: int = 200_000,
    seed: int = 0,
) -> Significance:
    """The share of the ways to split the pooled scores whose means are at least as far apart.

    Up to ten runs against ten, the default `max_splits` tries them all. Beyond it, that many are
    drawn at random, and the observed split counts as one more, so that p is never 0.
    """
    pooled = np.array([*first, *second], float)
    size = len(first)
    if not 0 < size < len(pooled) or not np.isfinite(pooled).all():
        raise ValueError("a permutation test needs finite scores, at least one on each side")
    # Sums that are equal on paper may differ in their last bits, and must still count as ties.
    tolerance = 1e-12 * np.abs(pooled).sum()
    # Once centred, the sum of one group is proportional to the difference of the means.
    centred = pooled - pooled.mean()
    extremity = {"two-sided": np.abs, "greater": np.positive, "less": np.negative}[alternative]
    observed = extremity(centred[:size].sum())

    n_splits = comb(len(pooled), size)
    exact = n_splits <= max_splits
    groups = _all(len(pooled), size) if exact else _drawn(len(pooled), size, max_splits, seed)
    hits = sum(
        int((extremity(centred[chunk].sum(axis=1)) >= observed - tolerance).sum())
        for chunk in groups
    )
    p_value = hits / n_splits if exact else (hits + 1) / (max_splits + 1)
    return Significance(float(pooled[:size].mean() - pooled[size:].mean()), p_value, exact)


def _all(total: int, size: int) -> Iterator[Integers]:
    groups = combinations(range(total), size)
    while chunk := list(islice(groups, _CHUNK)):
        yield np.array(chunk)


def _drawn(total: int, size: int, n_splits: int, seed: int) -> Iterator[Integers]:
    random = np.random.default_rng(seed)
    for done in range(0, n_splits, _CHUNK):
        yield random.random((min(_CHUNK, n_splits - done), total)).argsort(axis=1)[:, :size]
