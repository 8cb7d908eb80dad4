"""The arcs that the pruner of Peng et al. (2017) leaves to be scored, and their scores.

Here the A graph layers are also called tasks, and the arcs of one task number N.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic

import numpy as np

from arcbraid.annotation import Layer
from arcbraid.decoding.arrays import IMPOSSIBLE, Floats, Ints, Runs
from arcbraid.decoding.episode import Network
from arcbraid.decoding.state import Grid, Known, State
from arcbraid.decoding.view import Array
from arcbraid.settings import PengSettings


@dataclass(frozen=True)
class TaskScores(Generic[Array]):
    """The first-order scores of one task, and its factors of rank R for the cross-task scores."""

    predicates: Array  # [W]
    arcs: Array  # [N]
    labels: Array  # [N, K]
    factors: Sequence[Array]
    """Empty in a first-order model; otherwise (U φ)(V ψ) of the unlabelled arcs [N, R], and U φ
    [N, R] and V ψ [K, R] of the labelled ones."""

    def map(self, convert: Callable[[Array], Floats]) -> "TaskScores[Floats]":
        first_order = convert(self.predicates), convert(self.arcs), convert(self.labels)
        return TaskScores(*first_order, [convert(table) for table in self.factors])


def prune(grid: Grid, prior: Floats, settings: PengSettings) -> Ints:
    """The keys of each head's likeliest arcs, from their log odds [W, T]."""
    least = math.log(settings.pruner_odds) if settings.pruner_odds else IMPOSSIBLE / 2
    keys = np.flatnonzero((prior > least) & grid.is_word[:, None])
    heads = grid.pairs(keys)[1]
    order = np.lexsort((-prior.ravel()[keys], heads))
    by_head = Runs(heads[order])
    ranks = np.arange(len(keys)) - by_head.starts[by_head.index]
    return keys[order[ranks < settings.arcs_per_head]]


class Candidates(Generic[Array]):
    """A batch, encoded and pruned. The arcs of `known` are candidates whatever the pruner says."""

    def __init__(
        self,
        network: Network[Array],
        inputs: Mapping[str, Any],
        grid: Grid,
        layers: Sequence[Layer],
        settings: PengSettings,
        known: Known | None = None,
        to_numpy: Callable[[Array], Floats] = np.asarray,
    ) -> None:
        self.network = network
        tags = known.tags if known else np.zeros((grid.size, len(settings.tags)), np.int64)
        outputs = network("encoder", {**inputs, "tags": tags})
        self.memories, self.priors = outputs[: len(layers)], outputs[len(layers) :]
        priors = [to_numpy(prior) for prior in self.priors]
        survivors = [prune(grid, prior, settings) for prior in priors]
        keys = np.unique(np.concatenate([*survivors, known.keys] if known else survivors))
        self.state = State(grid, layers, priors, keys)
        self.survived = np.zeros((len(keys), len(layers)), bool)  # [P, A]
        for task, own in enumerate(survivors):
            self.survived[np.searchsorted(keys, own), task] = True
        self.known = known.on_pairs(keys) if known else np.zeros(self.survived.shape, np.int64)

    def score(self, task: int, pairs: Ints) -> TaskScores[Array]:
        heads = self.state.heads[pairs]
        inputs = {
            "memory": self.memories[task],
            "heads": heads,
            "dependents": self.state.dependents[pairs],
            "from_root": (self.state.grid.positions[heads] == 0).astype(np.int64),
            "odds": self.state.priors[task].ravel()[self.state.keys[pairs]],
        }
        predicates, arcs, labels, *factors = self.network(f"task{task}", inputs)
        return TaskScores(predicates, arcs, labels, factors)
