"""Settle the variables whose value is plain. Every rule keeps an optimum of the relaxation.

Whatever else happens, raising a node by d changes the objective by between d * low and d * high:
its own score, plus that of its negative or of its positive cross-task parts. Each rule is a way to
move any solution to the settled values that, by those bounds, loses nothing.
"""

from typing import NamedTuple

from arcbraid.decoding.ad3.compiling import Flags, Floats, Integers, inner
from arcbraid.decoding.ad3.forest import OFF, ON, OPEN, Forest, Parts, children, grandchildren

NEVER = -1e300  # fast arithmetic has no infinity


class Scratch(NamedTuple):
    """Working space. Threads share the arrays over nodes, as heads have no node in common."""

    low: Floats  # [nodes]
    high: Floats  # [nodes]
    favourite: Integers  # [nodes]: an arc's uncontested label with the best `low`, or -1
    doomed: Flags  # [nodes]
    claimant: Integers  # [roles]: a label that may need the role, or -1
    contested: Flags  # [roles]: whether several may; never so for role 0


@inner
def presolve(
    forest: Forest, parts: Parts, scratch: Scratch, head: int, tasks: int
) -> tuple[bool, int]:
    """Apply the rules until none bites. Return if anything is open, and the live parts' end."""
    first, score, _, state = forest
    start, stop = head * tasks, (head + 1) * tasks
    end = parts.first[head + 1]
    before, remaining = -1, -2
    while remaining != before and remaining != 0:
        for node in range(first[start], first[stop]):
            scratch.low[node] = scratch.high[node] = score[node]
        for node in range(first[first[start]], first[first[stop]]):
            scratch.low[node] = scratch.high[node] = score[node]
        end = _widen_bounds(state, parts, scratch.low, scratch.high, parts.first[head], end)
        before, remaining = remaining, 0
        for predicate in range(start, stop):
            if state[predicate] != OFF:
                _drop_labels(forest, scratch, predicate)
                _settle_predicate(forest, scratch, predicate)
                remaining += _settle_arcs(forest, scratch, predicate)
    return remaining > 0, end


@inner
def _widen_bounds(
    state: Integers, parts: Parts, low: Floats, high: Floats, start: int, stop: int
) -> int:
    """Add the parts to their members' bounds, and strike out those with a member that is off."""
    members, score, by_head, _ = parts
    end = start
    for place in range(start, stop):
        part = by_head[place]
        # OFF is 0, ON is 1 and OPEN is 2: so this is 0, or 2 to the number of open members.
        outcomes = state[members[part, 0]] * state[members[part, 1]] * state[members[part, 2]]
        if outcomes < 2:
            continue
        by_head[end] = part
        end += 1
        least = score[part] if outcomes == 2 else min(score[part], 0.0)
        most = score[part] if outcomes == 2 else max(score[part], 0.0)
        for column in range(3):
            member = members[part, column]
            if state[member] == OPEN:
                low[member] += least
                high[member] += most
    return end


@inner
def _drop_labels(forest: Forest, scratch: Scratch, predicate: int) -> None:
    """Switch off the labels that are no better than their arc's favourite, or than no arc.

    A favourite must be able to take over its arc, so no other survivor may share its role. Assume
    that no role is contested, and retract that role by role until the survivors bear it out.
    """
    first, _, role, state = forest
    low, high, favourite, doomed, claimant, contested = scratch
    for label in grandchildren(first, predicate):
        contested[role[label]] = False
    consistent = False
    while not consistent:
        # The predicate needs an arc. If dropping arcs leaves it none, it is switched off or takes
        # the reserve, so only what is worth less than that may go.
        floor, reserve = -forest.score[predicate] if state[predicate] == OPEN else NEVER, -1
        for arc in children(first, predicate):
            best = -1
            if state[arc] != OFF:
                for label in children(first, arc):
                    claimant[role[label]] = -1
                    usable = state[label] != OFF and not contested[role[label]]
                    if usable and (best < 0 or low[label] > low[best]):
                        best = label
            favourite[arc] = best
            if state[arc] == ON:
                floor = max(floor, 0.0)
            elif best >= 0 and low[arc] + low[best] > floor:
                floor, reserve = low[arc] + low[best], best
        consistent = True
        for arc in children(first, predicate):
            if state[arc] == OFF:
                continue
            best = favourite[arc]
            rival = low[best] if best >= 0 else NEVER
            absence = min(floor, 0.0) - high[arc] if state[arc] == OPEN else NEVER
            for label in children(first, arc):
                beaten = high[label] <= (absence if label == best else max(absence, rival))
                doomed[label] = state[label] == OFF or (beaten and label != reserve)
                if role[label] and not doomed[label]:
                    if claimant[role[label]] >= 0 and not contested[role[label]]:
                        contested[role[label]], consistent = True, False
                    claimant[role[label]] = label
    for arc in children(first, predicate):
        if state[arc] != OFF:
            for label in children(first, arc):
                if doomed[label]:
                    state[label] = OFF


@inner
def _settle_predicate(forest: Forest, scratch: Scratch, predicate: int) -> None:
    """Switch a predicate off if its best case cannot pay, and on if its worst case does."""
    first, score, _, state = forest
    low, high, favourite, _, _, _ = scratch
    if state[predicate] != OPEN:
        return
    best_case = worst_case = NEVER
    for arc in children(first, predicate):
        if state[arc] == OFF:
            continue
        most = NEVER
        for label in children(first, arc):
            if state[label] != OFF:
                most = max(most, high[arc] + high[label])
        best_case = _best_selection(best_case, most)
        if favourite[arc] >= 0 and state[favourite[arc]] != OFF:
            worst_case = _best_selection(worst_case, low[arc] + low[favourite[arc]])
    if score[predicate] + best_case <= 0:
        state[predicate] = OFF
        for label in grandchildren(first, predicate):
            state[label] = OFF
    elif score[predicate] + worst_case >= 0:
        state[predicate] = ON


@inner
def _best_selection(so_far: float, another: float) -> float:
    """The best sum of one or more values, given that of the earlier ones."""
    return max(max(so_far, another), so_far + another)


@inner
def _settle_arcs(forest: Forest, scratch: Scratch, predicate: int) -> int:
    """Switch on the arcs and labels that surely pay or have no alternative. Count what is open."""
    first, _, _, state = forest
    low, favourite = scratch.low, scratch.favourite
    live_arcs, remaining = 0, int(state[predicate] == OPEN)
    for arc in children(first, predicate):
        if state[arc] != OFF:
            live = False
            for label in children(first, arc):
                live |= state[label] != OFF
            live_arcs += live
            if not live:
                state[arc] = OFF
    for arc in children(first, predicate):
        if state[arc] == OFF:
            continue
        best = favourite[arc]
        available = best >= 0 and state[best] != OFF
        pays = available and low[arc] + low[best] >= 0
        if state[predicate] == ON and (pays or live_arcs == 1):
            state[arc] = ON
        labels = 0
        for label in children(first, arc):
            labels += state[label] == OPEN
        if state[arc] == ON and available and labels == 1:
            state[best], labels = ON, 0
        remaining += labels + (state[arc] == OPEN)
    return remaining
