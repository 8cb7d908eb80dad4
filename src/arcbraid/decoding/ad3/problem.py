"""What the solver is given.

Shapes: W words (roots included), T tasks, P candidate pairs, N labelled arcs, C cross-task parts.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from arcbraid.decoding.ad3.compiling import Flags, Floats, Integers


@dataclass(frozen=True)
class LabelledArcs:
    """The labelled arcs that survived pruning, each listed once, in any order."""

    pairs: Integers  # [N]
    tasks: Integers  # [N]
    labels: Integers  # [N], numbered within the task
    scores: Floats  # [N]

    @classmethod
    def from_dense(cls, scores: Sequence[Floats], allowed: Sequence[Flags] | None = None) -> Self:
        """List each task's `scores[P, labels]` where `allowed`, by task, then pair, then label."""
        if allowed is None:
            allowed = [np.ones(table.shape, bool) for table in scores]
        pairs, labels = zip(*(np.nonzero(mask) for mask in allowed), strict=True)
        return cls(
            pairs=np.concatenate(pairs),
            tasks=np.repeat(np.arange(len(scores)), [len(kept) for kept in pairs]),
            labels=np.concatenate(labels),
            scores=np.concatenate([t[mask] for t, mask in zip(scores, allowed, strict=True)]),
        )


@dataclass(frozen=True)
class CrossParts:
    """Parts that score when all of their two or three members, which share a head, are on."""

    members: Integers = field(default_factory=lambda: np.empty((0, 3), np.int64))
    """[C, 3]; the last is -1 in a second-order part."""
    scores: Floats = field(default_factory=lambda: np.empty(0))  # [C]


@dataclass(frozen=True, kw_only=True)
class Problem:
    """A batch of sentences, scored. No constraint involves dependents, so they are not given."""

    heads: Integers  # [P] word numbers over the whole batch, in any order
    predicate_scores: Floats  # [W, T]
    arc_scores: Floats  # [P, T]
    labelled: LabelledArcs
    deterministic: Sequence[Flags]
    """For each task, [labels]: whether a head may use the label only once."""
    allowed: Flags | None = None
    """[P, T]: false for an arc that is pruned or forced off. By default all are allowed."""
    cross_arcs: CrossParts = field(default_factory=CrossParts)
    """Its members are unlabelled arcs, numbered `pair * T + task`."""
    cross_labelled: CrossParts = field(default_factory=CrossParts)
    """Its members are positions in `labelled`."""
    required_arcs: Flags | None = None
    """[P, T]: arcs forced on, whatever their label."""
    required_labelled: Flags | None = None
    """[N]: labelled arcs forced on."""

    def __post_init__(self) -> None:
        # Compiled code checks no bounds, so nothing unchecked may reach it.
        if self.predicate_scores.ndim != 2 or self.predicate_scores.shape[1] != self.tasks:
            raise ValueError(f"predicate_scores must be [words, {self.tasks} tasks]")
        pairs, listed = self.heads.size, self.labelled.pairs.size
        _check_scores("predicate_scores", self.predicate_scores, self.predicate_scores.shape)
        _check_numbers("heads", self.heads, (pairs,), len(self.predicate_scores))
        _check_scores("arc_scores", self.arc_scores, (pairs, self.tasks))
        _check_numbers("labelled.pairs", self.labelled.pairs, (listed,), pairs)
        _check_numbers("labelled.tasks", self.labelled.tasks, (listed,), self.tasks)
        sizes = np.array([flags.size for flags in self.deterministic], np.int64)
        limits = sizes[self.labelled.tasks]
        _check_numbers("labelled.labels", self.labelled.labels, (listed,), limits)
        _check_scores("labelled.scores", self.labelled.scores, (listed,))
        for flags in self.deterministic:
            _check_flags("deterministic", flags, (flags.size,))
        _check_flags("allowed", self.allowed, (pairs, self.tasks))
        _check_flags("required_arcs", self.required_arcs, (pairs, self.tasks))
        _check_flags("required_labelled", self.required_labelled, (listed,))
        for name, parts, limit in (
            ("cross_arcs", self.cross_arcs, pairs * self.tasks),
            ("cross_labelled", self.cross_labelled, listed),
        ):
            _check_scores(f"{name}.scores", parts.scores, (parts.scores.size,))
            _check_numbers(f"{name}.members", parts.members, (parts.scores.size, 3), limit, -1)

    @property
    def tasks(self) -> int:
        return len(self.deterministic)

    @cached_property
    def arc_predicates(self) -> Integers:
        """[P * T]: each arc's predicate, numbered `word * T + task`."""
        return (self.heads.astype(np.int64)[:, None] * self.tasks + np.arange(self.tasks)).ravel()

    @cached_property
    def labelled_arcs(self) -> Integers:
        """[N]: each labelled arc's unlabelled arc, numbered `pair * T + task`."""
        return np.ravel_multi_index(
            (self.labelled.pairs, self.labelled.tasks), self.arc_scores.shape
        )

    @cached_property
    def roles(self) -> Integers:
        """[N]: deterministic labels, numbered from 1 across the tasks, and 0 for the others."""
        flags = np.concatenate(self.deterministic)
        offsets = np.cumsum([0, *map(len, self.deterministic)])
        numbers = np.cumsum(flags) * flags
        return numbers[offsets[self.labelled.tasks] + self.labelled.labels]

    def seats(self, listed: Integers) -> Integers:
        """Numbers for some labelled arcs, equal for two only if determinism forbids having both."""
        roles, words = self.roles[listed], len(self.predicate_scores)
        return np.where(roles, roles * words + self.heads[self.labelled.pairs[listed]], -1 - listed)


def _check_shape(name: str, array: NDArray[Any], shape: tuple[int, ...]) -> None:
    if array.shape != shape:
        raise ValueError(f"{name} has shape {array.shape}, but should have {shape}")


def _check_scores(name: str, scores: Floats, shape: tuple[int, ...]) -> None:
    _check_shape(name, scores, shape)
    if not np.isfinite(scores).all():
        raise ValueError(f"{name} must be finite; to forbid an arc, use `allowed` or leave it out")


def _check_numbers(
    name: str, numbers: Integers, shape: tuple[int, ...], limit: int | Integers, least: int = 0
) -> None:
    _check_shape(name, numbers, shape)
    if numbers.dtype.kind != "i":
        raise ValueError(f"{name} must hold signed integers, not {numbers.dtype}")
    if (outside := (numbers < least) | (numbers >= limit)).any():
        raise ValueError(f"{name} holds {numbers[outside][0]}, which is out of range")


def _check_flags(name: str, flags: Flags | None, shape: tuple[int, ...]) -> None:
    if flags is not None:
        _check_shape(name, flags, shape)
        if flags.dtype != bool:
            raise ValueError(f"{name} must hold booleans, not {flags.dtype}")
