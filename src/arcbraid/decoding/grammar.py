"""What the training graphs permit: which labels a head may repeat, and which go together."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from arcbraid.decoding.arrays import Bools, Ints


@dataclass
class Grammar:
    order: int
    """The most tasks that one part joins."""
    label_counts: list[int]
    repeatable: list[list[int]]
    """For each task, the ids of the labels that some head has twice."""
    together: list[list[int]]
    """The label id, or 0, in each task, of every pair of words that several tasks join."""

    @classmethod
    def learn(
        cls,
        order: int,
        label_counts: list[int],
        graphs: Sequence[Ints],
        inherited: "Grammar | None" = None,
    ) -> "Grammar":
        """From each sentence's arcs [N, 4]: task, dependent, head, label id."""
        sentences = np.repeat(np.arange(len(graphs)), [len(arcs) for arcs in graphs])
        tasks, dependents, heads, labels = np.concatenate(graphs).T
        width = 1 + max(heads.max(), dependents.max())
        heads = sentences * width + heads

        shape = heads.max() + 1, len(label_counts), max(label_counts) + 1
        uses = np.ravel_multi_index((heads, tasks, labels), shape)
        _, firsts, counts = np.unique(uses, return_index=True, return_counts=True)
        twice = firsts[counts > 1]
        repeatable = [set(labels[twice][tasks[twice] == task].tolist()) for task in range(shape[1])]

        pairs = np.unique(heads * width + dependents, return_inverse=True)[1]
        rows = np.zeros((pairs.max() + 1, shape[1]), np.int64)
        rows[pairs, tasks] = labels
        together = set(map(tuple, rows[((rows > 0).sum(1) > 1) & (order > 1)].tolist()))
        if inherited:  # It may have fewer tasks.
            for own, old in zip(repeatable, inherited.repeatable, strict=False):
                own.update(old)
            together |= {(*row, *[0] * (shape[1] - len(row))) for row in inherited.together}
        return cls(order, label_counts, list(map(sorted, repeatable)), sorted(map(list, together)))

    @cached_property
    def deterministic(self) -> list[Bools]:
        """For each task, [K]: whether a head may use the label only once."""
        return [
            ~np.isin(np.arange(1, count + 1), ids)
            for count, ids in zip(self.label_counts, self.repeatable, strict=True)
        ]

    @cached_property
    def tuples(self) -> dict[tuple[int, ...], Ints]:
        """For each set of tasks that parts join, the codes of the labels seen together."""
        rows = np.array(self.together, np.int64).reshape(-1, len(self.label_counts))
        return {
            tasks: np.unique(self.code(rows[:, tasks][rows[:, tasks].all(1)]))
            for size in range(2, self.order + 1)
            for tasks in combinations(range(rows.shape[1]), size)
        }

    def code(self, ids: Ints) -> Ints:
        """One number for each tuple of label ids along the last axis."""
        return ids @ (1 + max(self.label_counts)) ** np.arange(ids.shape[-1])
