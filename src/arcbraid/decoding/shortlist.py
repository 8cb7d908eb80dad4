"""Choosing the few pairs of words that the steps will consider."""

import math
from collections.abc import Sequence

import numpy as np

from arcbraid.decoding.arrays import IMPOSSIBLE, Floats, Ints
from arcbraid.decoding.state import Grid

# A network that has learnt nothing yet likes every pair. These bound the work that it causes.
_MOST_DOUBTFUL_HEADS = 3
_MOST_HEADS = 64


def shortlist(
    grid: Grid,
    priors: Sequence[Floats],
    odds: float,
    required: Ints | None = None,
) -> Ints:
    """The sorted keys of the pairs that have at least these odds in some layer.

    A graph's priors [W, T] are log odds against no arc, and a tree's against the best head.
    """
    wanted = np.zeros((grid.size, grid.width), bool)
    for prior in priors:
        likely = prior > (math.log(odds) if odds else IMPOSSIBLE / 2)
        if odds:
            crowded = np.flatnonzero((likely.sum(1) > _MOST_DOUBTFUL_HEADS) & grid.is_word)
            best = np.argsort(-prior[crowded], axis=1, kind="stable")[:, :_MOST_HEADS]
            kept = prior[crowded[:, None], best] > 0
            kept[:, :_MOST_DOUBTFUL_HEADS] = True
            likely[crowded] = False
            likely[crowded[:, None], best] = kept
        wanted |= likely
    wanted[~grid.is_word] = False
    if required is not None:
        wanted.ravel()[required] = True
    return np.flatnonzero(wanted)
