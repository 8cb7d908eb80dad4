"""A problem laid out for compiled code: a forest of predicates, their arcs, and their labels.

Nodes are numbered level by level, so that the children of a node, and all the nodes of one level
that share a head, are a range. The last node is always on, and pads second-order parts.
"""

from typing import NamedTuple

import numpy as np

from arcbraid.decoding.ad3.compiling import Floats, Integers, compiled, inner
from arcbraid.decoding.ad3.problem import Problem
from arcbraid.decoding.ad3.required import label_every_arc, usable_and_required

OFF, ON, OPEN = 0, 1, 2


class Forest(NamedTuple):
    """The variables."""

    first: Integers  # [predicates + arcs + 1]: node v has the children first[v]:first[v + 1]
    score: Floats  # [nodes]
    role: Integers  # [nodes]: the number of a deterministic label, otherwise 0
    state: Integers  # [nodes]: OFF, ON or OPEN


class Parts(NamedTuple):
    """The cross-task parts, unlabelled and then labelled."""

    members: Integers  # [C, 3] nodes
    score: Floats  # [C]
    by_head: Integers  # [C]: head h has the parts by_head[first[h]:first[h + 1]]
    first: Integers  # [W + 1]


class Layout(NamedTuple):
    forest: Forest
    parts: Parts
    arc_nodes: Integers  # [P * T]
    label_nodes: Integers  # [N]


def lay_out(problem: Problem) -> Layout:
    """Arrange a problem, with its pruned arcs off and its required arcs on."""
    predicates, arcs = problem.predicate_scores.size, problem.arc_scores.size
    arc_nodes, first_arc = _sort(problem.arc_predicates, predicates)
    label_nodes, first_label = _sort(arc_nodes[problem.labelled_arcs], arcs)
    arc_nodes += predicates
    label_nodes += predicates + arcs
    first = np.concatenate([first_arc[:-1] + predicates, first_label + predicates + arcs])

    size = predicates + arcs + len(label_nodes) + 1
    score, role = np.zeros(size), np.zeros(size, np.uint32)
    score[:predicates] = problem.predicate_scores.ravel()
    score[arc_nodes] = problem.arc_scores.ravel()
    score[label_nodes] = problem.labelled.scores
    role[label_nodes] = problem.roles

    state = np.full(size, OPEN, np.uint8)
    state[-1] = ON
    usable, required = usable_and_required(problem)
    state[label_nodes[~usable]] = OFF
    if required.any():
        label_every_arc(problem, np.flatnonzero(usable & required[problem.labelled_arcs]))
        state[arc_nodes[required]] = state[problem.arc_predicates[required]] = ON
    if problem.required_labelled is not None:
        seats = problem.seats(np.arange(len(label_nodes)))
        state[label_nodes[np.isin(seats, seats[problem.required_labelled])]] = OFF
        state[label_nodes[problem.required_labelled]] = ON

    forest = Forest(first, score, role, state)
    parts = _lay_out_parts(problem, arc_nodes, label_nodes, size - 1)
    return Layout(forest, parts, arc_nodes, label_nodes)


def _lay_out_parts(
    problem: Problem, arc_nodes: Integers, label_nodes: Integers, padding: int
) -> Parts:
    unlabelled, labelled = problem.cross_arcs, problem.cross_labelled
    score = np.concatenate([unlabelled.scores, labelled.scores], dtype=np.float64)
    members, heads = np.empty((len(score), 3), np.uint32), np.empty(len(score), np.int64)
    arc_heads = np.repeat(problem.heads.astype(np.int64), problem.tasks)
    split = len(unlabelled.scores)
    for name, parts, nodes, owners, rows in (
        ("cross_arcs", unlabelled, arc_nodes, arc_heads, slice(split)),
        (
            "cross_labelled",
            labelled,
            label_nodes,
            arc_heads[problem.labelled_arcs],
            slice(split, None),
        ),
    ):
        given = np.ascontiguousarray(parts.members, np.int64)
        # The member -1 picks the appended node.
        fault = _place(given, np.append(nodes, padding), owners, members[rows], heads[rows])
        if fault >= 0:
            raise ValueError(
                f"{name} part {fault} must have two or three different members with one head"
            )
    places, first = _sort(heads, len(problem.predicate_scores))
    by_head = np.empty_like(places)
    by_head[places] = np.arange(len(places))
    return Parts(members, score, by_head, first)


@compiled
def _place(
    given: Integers, nodes: Integers, owners: Integers, members: Integers, heads: Integers
) -> int:
    """Fill in the nodes and head of each part. Return the first ill-formed part, or -1."""
    for part in range(len(given)):
        a, b, c = given[part, 0], given[part, 1], given[part, 2]
        if a < 0 or b < 0 or a == b or c in (a, b):
            return part
        heads[part] = owners[a]
        if owners[b] != owners[a] or (c >= 0 and owners[c] != owners[a]):
            return part
        members[part, 0], members[part, 1], members[part, 2] = nodes[a], nodes[b], nodes[c]
    return -1


def _sort(keys: Integers, limit: int) -> tuple[Integers, Integers]:
    """A stable counting sort: the place of each item, and the first place of each key."""
    places, first = np.empty_like(keys), np.zeros(limit + 2, np.int64)
    _count(keys, places, first)
    return places, first[:-1]


@compiled
def _count(keys: Integers, places: Integers, first: Integers) -> None:
    for item in range(len(keys)):
        first[keys[item] + 2] += 1
    for key in range(2, len(first)):
        first[key] += first[key - 1]
    for item in range(len(keys)):
        places[item] = first[keys[item] + 1]
        first[keys[item] + 1] += 1


@inner
def children(first: Integers, node: int) -> range:
    return range(first[node], first[node + 1])


@inner
def grandchildren(first: Integers, node: int) -> range:
    return range(first[first[node]], first[first[node + 1]])
