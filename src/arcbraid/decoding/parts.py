"""The parts of a batch's graphs in the sense of Peng et al. (2017), listed and scored for AD3.

A labelled arc's label counts from 0 here, as it does in the solver.
"""

from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from arcbraid.decoding.ad3 import CrossParts, LabelledArcs, Problem
from arcbraid.decoding.arrays import IMPOSSIBLE, Bools, Floats, Ints
from arcbraid.decoding.candidates import TaskScores
from arcbraid.decoding.grammar import Grammar
from arcbraid.decoding.view import Array


class Group(NamedTuple):
    """The unlabelled or the labelled cross-task parts of two or three tasks."""

    tasks: tuple[int, ...]
    labelled: bool
    members: Ints  # [C, tasks], numbered as in `Problem`

    def take(self, parts: Ints) -> "Group":
        return self._replace(members=self.members[parts])


class Parts:
    def __init__(
        self,
        grammar: Grammar,
        allowed: Bools,
        scores: Sequence[TaskScores[Floats]],
        known: Ints,
        alone: bool,
        labels_per_arc: int,
    ) -> None:
        """`scores` covers each task's `allowed` [P, A] arcs, and each keeps its best few labels.

        An arc's `known` [P, A] label is among them, or, with `alone`, is the only one.
        """
        self.grammar, self.allowed, self.scores = grammar, allowed, scores
        self.rows = allowed.cumsum(0) - 1  # [P, A]: an arc's row in its task's scores
        ids = np.zeros((*allowed.shape, labels_per_arc), np.int64)
        values = np.zeros(ids.shape)
        for task, own in enumerate(scores):
            arcs = allowed[:, task]
            ids[arcs, task], values[arcs, task] = _best_few(
                own.labels, known[arcs, task], labels_per_arc
            )
        if alone:
            ids[known != 0, 1:] = 0
        pairs, tasks, slots = np.nonzero(ids)
        self.labelled = LabelledArcs(pairs, tasks, ids[pairs, tasks, slots] - 1, values[ids > 0])
        self.groups = self._join(ids)

    def _join(self, ids: Ints) -> list[Group]:
        """Join arcs with the same two ends, and those of their labels that were seen together."""
        positions = np.cumsum(ids > 0).reshape(ids.shape) - 1
        groups = []
        for tasks, seen in self.grammar.tuples.items():
            pairs = np.flatnonzero(self.allowed[:, tasks].all(1))[:, None]
            slots = np.array(list(product(range(ids.shape[2]), repeat=len(tasks))))
            codes = self.grammar.code(ids[pairs[:, None], tasks, slots])  # [pairs, slots]
            found, choices = np.nonzero(np.isin(codes, seen))
            groups += [
                Group(tasks, False, pairs * ids.shape[1] + tasks),
                Group(tasks, True, positions[pairs[found], tasks, slots[choices]]),
            ]
        return groups

    def cross_scores(self, group: Group, scores: Sequence[TaskScores[Array]]) -> Array:
        """The low-rank tensor's score [C] of each part, from NumPy's or torch's factors."""
        total: Any = 1
        for task, members in zip(group.tasks, group.members.T, strict=True):
            factors: Sequence[Any] = scores[task].factors
            of_unlabelled, of_labelled, of_labels = factors
            if group.labelled:
                rows = self.rows[self.labelled.pairs[members], task]
                total = total * of_labelled[rows] * of_labels[self.labelled.labels[members]]
            else:
                total = total * of_unlabelled[self.rows.ravel()[members]]
        return total.sum(1)

    def problem(self, heads: Ints) -> Problem:
        """The problem of finding the best graphs, given each pair's head [P]."""
        arc_scores = np.zeros(self.allowed.shape)
        arc_scores.T[self.allowed.T] = np.concatenate([own.arcs for own in self.scores])
        return Problem(
            heads=heads,
            predicate_scores=np.column_stack([own.predicates for own in self.scores]),
            arc_scores=arc_scores,
            labelled=self.labelled,
            deterministic=self.grammar.deterministic,
            allowed=self.allowed,
            cross_arcs=self._cross_parts(labelled=False),
            cross_labelled=self._cross_parts(labelled=True),
        )

    def _cross_parts(self, labelled: bool) -> CrossParts:
        groups = [group for group in self.groups if group.labelled == labelled]
        if not groups:
            return CrossParts()
        padded = [np.column_stack([g.members, np.full(len(g.members), -1)])[:, :3] for g in groups]
        scores = [self.cross_scores(group, self.scores) for group in groups]
        return CrossParts(np.concatenate(padded), np.concatenate(scores))


def _best_few(scores: Floats, known: Ints, count: int) -> tuple[Ints, Floats]:
    """The ids and scores [N, count] of each row's known label and then its best. 0 pads."""
    left, rows = scores.copy(), np.arange(len(scores))
    left[rows[known > 0], known[known > 0] - 1] = np.inf
    ids = np.zeros((len(scores), count), np.int64)
    for slot in range(count):  # A few maxima cost less than one sort.
        best = left.argmax(1)
        ids[:, slot] = (best + 1) * (left[rows, best] > IMPOSSIBLE / 2)
        left[rows, best] = IMPOSSIBLE
    return ids, scores[rows[:, None], ids - 1]
