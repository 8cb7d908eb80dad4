"""From relaxed values to graphs that meet every constraint."""

from typing import NamedTuple

import numpy as np

from arcbraid.decoding.ad3.compiling import Flags, Integers
from arcbraid.decoding.ad3.problem import Problem
from arcbraid.decoding.ad3.required import label_every_arc, usable_and_required
from arcbraid.decoding.ad3.solver import Solution

HALF = 0.51  # values of exactly a half are common, and the last digits should not decide them


class Graphs(NamedTuple):
    """One graph for each sentence and task."""

    predicates: Flags  # [W, T]: whether the word has an outgoing arc
    labels: Integers  # [P, T]: the label of the arc, or -1 for no arc
    labelled: Flags  # [N]: the same arcs, as positions in `Problem.labelled`


def round_solution(problem: Problem, solution: Solution) -> Graphs:
    """Keep the arcs valued above a half, each with its highest-valued label that is still free.

    A whole solution is kept as it is. The result is well formed even if the solver stopped early.
    """
    arcs, listed = problem.labelled_arcs, problem.labelled
    usable, required = usable_and_required(problem)
    likely = (solution.arcs.ravel() > HALF)[arcs] & (solution.labelled > 0)
    waiting = np.flatnonzero(usable & (likely | required[arcs]))
    waiting = waiting[np.lexsort((-listed.scores[waiting], -solution.labelled[waiting]))]

    chosen = np.zeros(len(arcs), bool)
    accepted = label_every_arc(problem, waiting[required[arcs[waiting]]])
    seats = problem.seats(waiting)
    while len(waiting):
        chosen[accepted] = True
        free = ~np.isin(arcs[waiting], arcs[accepted]) & ~np.isin(seats, problem.seats(accepted))
        waiting, seats = waiting[free], seats[free]
        # Greedy choice, many at a time: accept all that nothing earlier competes with.
        accepted = waiting[_is_first(arcs[waiting]) & _is_first(seats)]

    labels = np.full(problem.arc_scores.shape, -1)
    labels.flat[arcs[chosen]] = listed.labels[chosen]
    predicates = np.zeros(problem.predicate_scores.shape, bool)
    predicates.flat[problem.arc_predicates[arcs[chosen]]] = True
    return Graphs(predicates, labels, chosen)


def _is_first(keys: Integers) -> Flags:
    first = np.zeros(len(keys), bool)
    first[np.unique(keys, return_index=True)[1]] = True
    return first
