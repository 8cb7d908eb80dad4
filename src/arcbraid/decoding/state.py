"""The annotation of a batch while it is being built. Training and parsing share it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from arcbraid.annotation import Layer
from arcbraid.decoding.arrays import Bools, Floats, Ints

UNLABELLED = -1
"""The label of a known arc, or a known tag, whose label is not one of the model's."""


class Grid:
    """Where the words of a batch lie among its flat positions."""

    def __init__(self, lengths: Sequence[int] | Ints) -> None:
        self.lengths = np.asarray(lengths, np.int64)
        self.width = int(self.lengths.max()) + 1
        self.size = len(self.lengths) * self.width
        self.sentences, self.positions = np.divmod(np.arange(self.size), self.width)  # [W]
        self.is_word = (self.positions > 0) & (self.positions <= self.lengths[self.sentences])
        self.words = np.flatnonzero(self.is_word)
        self.roots = np.arange(0, self.size, self.width)  # [B]

    def keys(self, dependents: Ints, heads: Ints) -> Ints:
        """Where pairs lie in a flattened [W, T] table of dependents by heads."""
        return dependents * self.width + self.positions[heads]

    def pairs(self, keys: Ints) -> tuple[Ints, Ints]:
        dependents, head_positions = np.divmod(keys, self.width)
        return dependents, dependents - self.positions[dependents] + head_positions


@dataclass(frozen=True)
class Known:
    """Annotation from outside: the gold standard in training, or what a user keeps."""

    tags: Ints  # [W, G], 0 where unknown
    keys: Ints  # [N], the pair of each arc
    layers: Ints  # [N]
    labels: Ints  # [N]
    complete: Bools  # [W, A], whether all of a word's incoming arcs are listed

    def on_pairs(self, keys: Ints) -> Ints:
        """The labels [P, A] of the pairs with these sorted keys, which include every arc's."""
        labels = np.zeros((len(keys), self.complete.shape[1]), np.int64)
        labels[np.searchsorted(keys, self.keys), self.layers] = self.labels
        return labels


@dataclass
class Cells:
    """A table of decisions: [W, G] for tags, [P, A] for arcs."""

    labels: Ints
    confidence: Floats
    """How likely the best label was at the last look, whether or not it was committed."""
    steps: Ints
    fixed: Bools

    @classmethod
    def empty(cls, rows: int, layers: int) -> "Cells":
        return cls(*(np.zeros((rows, layers), kind) for kind in (np.int64, "f4", np.int64, bool)))

    def set(self, rows: Ints, layer: int | slice | Ints, labels: Ints | int, step: int) -> None:
        """Write labels, or withdraw them with 0. Fixed cells stay as they are."""
        old = self.labels[rows, layer]
        new = np.where(self.fixed[rows, layer], old, labels)
        self.labels[rows, layer] = new
        self.steps[rows, layer] = np.where(new == old, self.steps[rows, layer], step)

    def grow(self, rows: int) -> None:
        for name, table in vars(self).items():
            setattr(
                self,
                name,
                np.concatenate([table, np.zeros_like(table, shape=(rows, table.shape[1]))]),
            )


class State:
    """A tag for each word and tag layer, and a label for each candidate pair and arc layer.

    Pairs are sorted by dependent and then head, until repair appends to them.
    """

    def __init__(
        self, grid: Grid, layers: Sequence[Layer], priors: Sequence[Floats], keys: Ints
    ) -> None:
        self.grid = grid
        self.tag_layers = [layer for layer in layers if layer.kind == "tag"]
        self.arc_layers = [layer for layer in layers if layer.kind != "tag"]
        self.priors = priors  # A tables [W, T]: the encoder's score for every pair
        self.keys = keys
        self.dependents, self.heads = grid.pairs(keys)
        self.tags = Cells.empty(grid.size, len(self.tag_layers))
        self.arcs = Cells.empty(len(keys), len(self.arc_layers))
        self.chances = np.zeros(self.arcs.labels.shape, np.float32)  # of an arc with any label
        self.required = np.zeros(self.arcs.labels.shape, bool)  # arcs that were given
        self.complete = np.zeros((grid.size, len(self.arc_layers)), bool)
        self.step = 0

    def keep(self, given: Known) -> None:
        """Start from given annotation, which no later action changes."""
        labels = given.on_pairs(self.keys)
        self.required = labels != 0
        self.complete = given.complete
        self.tags.labels = np.maximum(given.tags, 0)
        self.tags.fixed = given.tags > 0
        self.arcs.labels = np.maximum(labels, 0)
        excluded = self.complete[self.dependents]
        for index, layer in enumerate(self.arc_layers):
            if layer.kind == "tree" and not layer.several_roots:
                tops = self.heads[self.required[:, index] & (self.grid.positions[self.heads] == 0)]
                excluded[:, index] |= np.isin(self.heads, tops)
        self.arcs.fixed = (labels > 0) | (excluded & ~self.required)

    def built(self, layer: int) -> Ints:
        """The pairs that hold an arc in a layer."""
        return np.flatnonzero(self.arcs.labels[:, layer])

    def parents(self, layer: int, pairs: Bools | None = None) -> tuple[Ints, Ints]:
        """The head and the label [W + 1] of each word in a tree. Position W stands for none.

        The tree is made of `pairs` [P], by default those that hold an arc.
        """
        built = self.built(layer) if pairs is None else pairs
        parents = np.full(self.grid.size + 1, self.grid.size)
        labels = np.zeros_like(parents)
        parents[self.dependents[built]] = self.heads[built]
        labels[self.dependents[built]] = self.arcs.labels[built, layer]
        return parents, labels

    def find(self, keys: Ints) -> Ints:
        """The pairs with these distinct keys, appending those that are not candidates yet."""
        new = np.setdiff1d(keys, self.keys, assume_unique=True)
        if len(new):
            self.keys = np.concatenate([self.keys, new])
            self.dependents, self.heads = self.grid.pairs(self.keys)
            self.arcs.grow(len(new))
            self.chances = np.pad(self.chances, ((0, len(new)), (0, 0)))
            self.required = np.pad(self.required, ((0, len(new)), (0, 0)))
        order = np.argsort(self.keys, kind="stable")
        return order[np.searchsorted(self.keys, keys, sorter=order)]
