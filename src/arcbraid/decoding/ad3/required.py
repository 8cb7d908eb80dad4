"""Arcs that the caller forces on: whether they can all be had, and with which labels."""

from collections import defaultdict, deque

import numpy as np

from arcbraid.decoding.ad3.compiling import Flags, Integers
from arcbraid.decoding.ad3.problem import Problem
from arcbraid.errors import InputError


class InfeasibleError(InputError):
    """The arc of `pair` in `task` is required, but no graph can have it."""

    def __init__(self, pair: int, task: int, reason: str) -> None:
        super().__init__(f"the arc of pair {pair} in task {task} is required, but {reason}")
        self.args = (pair, task, reason)
        self.pair, self.task, self.reason = pair, task, reason


def usable_and_required(problem: Problem) -> tuple[Flags, Flags]:
    """The labelled arcs [N] that may be on, and the unlabelled arcs [P * T] that must be."""
    arcs = problem.labelled_arcs
    usable = np.ones(len(arcs), bool) if problem.allowed is None else problem.allowed.ravel()[arcs]
    required = np.zeros(problem.arc_scores.size, bool)
    if problem.required_labelled is not None:
        given = np.bincount(arcs[problem.required_labelled], minlength=len(required))
        _refuse(problem, given > 1, "with two different labels")
        required |= given > 0
        usable &= problem.required_labelled | ~required[arcs]
    if problem.required_arcs is not None:
        required |= problem.required_arcs.ravel()
    if required.any():
        choices = np.bincount(arcs[usable], minlength=len(required))
        _refuse(problem, required & (choices == 0), "it is not allowed, or has no label")
    return usable, required


def label_every_arc(problem: Problem, candidates: Integers) -> Integers:
    """Choose one of the labelled arcs `candidates`, the earlier the better, for each of their arcs.

    This is a bipartite matching of arcs to seats, found by shortest augmenting paths.
    """
    arcs, seats = problem.labelled_arcs[candidates].tolist(), problem.seats(candidates).tolist()
    options = defaultdict(list)
    for option, arc in enumerate(arcs):
        options[arc].append(option)
    taken: dict[int, int] = {}  # seat -> option
    for arc in options:
        paths, seen = deque([option] for option in options[arc]), set()
        while paths and (seat := seats[paths[0][-1]]) in taken:
            path = paths.popleft()
            if seat not in seen:
                seen.add(seat)
                paths.extend([*path, option] for option in options[arcs[taken[seat]]])
        if not paths:
            reason = "other required arcs of its head use up the deterministic labels it can take"
            raise InfeasibleError(arc // problem.tasks, arc % problem.tasks, reason)
        taken.update((seats[option], option) for option in paths[0])
    return candidates[list(taken.values())]


def _refuse(problem: Problem, arcs: Flags, reason: str) -> None:
    if arcs.any():
        raise InfeasibleError(*divmod(int(arcs.argmax()), problem.tasks), reason)
