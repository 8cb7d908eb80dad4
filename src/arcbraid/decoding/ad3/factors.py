"""The factor graph of what is still open at one head."""

from typing import NamedTuple

import numpy as np

from arcbraid.decoding.ad3.compiling import Floats, Integers, inner
from arcbraid.decoding.ad3.forest import ON, OPEN, Forest, Parts, children, grandchildren

ONE_LABEL, ONE_USE, SOME_ARC = 0, 1, 2


class FactorGraph(NamedTuple):
    """A link joins a factor to a variable. Variable 0 stands for any output that is settled on."""

    nodes: Integers  # [variables]
    scores: Floats  # [variables]
    links: Integers  # [links] variables: the logic factors', the pairs', then the triples'
    kinds: Integers  # [logic factors]
    bounds: Integers  # [logic factors + 1]: where their links start
    pair_scores: Floats  # [pairs]
    triple_scores: Floats  # [triples]


@inner
def build_graph(
    forest: Forest, parts: Parts, variable: Integers, head: int, tasks: int, end: int
) -> FactorGraph:
    """Number the head's open nodes in `variable`, which is zero elsewhere, and link them."""
    first, score, _, state = forest
    start, stop = head * tasks, (head + 1) * tasks
    size = 1 + tasks + first[stop] - first[start] + first[first[stop]] - first[first[start]]
    nodes, scores, count = np.empty(size, np.int64), np.empty(size, np.float64), 1
    nodes[0], scores[0] = len(state) - 1, 0.0
    for level in range(3):
        for node in range(start, stop):
            if state[node] == OPEN:
                variable[node], nodes[count], scores[count] = count, node, score[node]
                count += 1
        if level < 2:
            start, stop = first[start], first[stop]

    live = end - parts.first[head]
    links = np.empty(3 * (size + live), np.uint32)
    kinds, bounds = np.empty(size, np.int64), np.empty(size + 1, np.int64)
    factors = bounds[0] = 0
    for predicate in range(head * tasks, (head + 1) * tasks):
        factors = _add_logic(forest, variable, predicate, links, kinds, bounds, factors)

    # A member that is on leaves its part, so that a triple may become a pair, or a plain score.
    gains, used, placed, pairs = np.empty(live, np.float64), bounds[factors], 0, 0
    for order in range(1, 4):
        for place in range(parts.first[head], end):
            part, found = parts.by_head[place], 0
            for column in range(3):
                member = variable[parts.members[part, column]]
                if member:
                    links[used + found] = member
                    found += 1
            if found == order == 1:
                scores[links[used]] += parts.score[part]
            elif found == order:
                gains[placed] = parts.score[part]
                used, placed, pairs = used + order, placed + 1, pairs + (order == 2)
    return FactorGraph(
        nodes[:count],
        scores[:count],
        links[:used],
        kinds[:factors],
        bounds[: factors + 1],
        gains[:pairs],
        gains[pairs:placed],
    )


@inner
def _add_logic(
    forest: Forest,
    variable: Integers,
    predicate: int,
    links: Integers,
    kinds: Integers,
    bounds: Integers,
    factors: int,
) -> int:
    """Append the constraints under one predicate that can still bind. Return the new count."""
    first, _, role, state = forest
    satisfied = False
    for arc in children(first, predicate):
        satisfied |= state[arc] == ON
    # An arc has one label; a predicate has some arc, which is no constraint once one is on.
    for index in range(first[predicate] - (not satisfied), first[predicate + 1]):
        is_arc = index >= first[predicate]
        parent, used = index if is_arc else predicate, bounds[factors]
        for child in children(first, parent):
            if variable[child]:
                links[used] = variable[child]
                used += 1
        if used > bounds[factors]:
            links[used] = variable[parent]
            kinds[factors], bounds[factors + 1] = ONE_LABEL if is_arc else SOME_ARC, used + 1
            factors += 1
    # The uses of a deterministic label sum to no more than the predicate.
    for label in grandchildren(first, predicate):
        shared, used = role[label], bounds[factors]
        if shared and variable[label]:
            for rival in range(label, first[first[predicate + 1]]):
                if role[rival] == shared and variable[rival]:
                    links[used], role[rival] = variable[rival], 0  # so as to link it only once
                    used += 1
            if used > bounds[factors] + 1:
                links[used] = variable[predicate]
                kinds[factors], bounds[factors + 1] = ONE_USE, used + 1
                factors += 1
    return factors
