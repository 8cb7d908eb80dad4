"""Making trees and graphs meet their layer's conditions, in the sentences that need it."""

from collections import defaultdict

import numpy as np

from arcbraid.decoding.arrays import IMPOSSIBLE, Bools, Floats, Ints, Runs
from arcbraid.decoding.state import State
from arcbraid.decoding.trees import best_tree, faulty_sentences

_LEAST_CHANCE = 1e-6
_OFF_THE_SHORTLIST = np.log(_LEAST_CHANCE)
# In a graph that extends a tree, an arc of that tree is the natural way to reach a word.
_TREE_ARC_BONUS = 0.3


def repair(state: State) -> list[Ints]:
    """Withdraw offending arcs, and return for each layer the pairs that now need a label."""
    state.step += 1
    additions = [np.zeros(0, np.int64)] * len(state.arc_layers)
    in_tree = np.zeros(0, np.int64)
    for index, layer in enumerate(state.arc_layers):
        if layer.kind == "tree":
            additions[index] = _repair_tree(state, index)
            in_tree = np.concatenate([state.built(index), additions[index]])
    for index, layer in enumerate(state.arc_layers):
        if layer.kind == "graph" and layer.acyclic:
            _break_cycles(state, index)
        if layer.kind == "graph" and layer.connected:
            additions[index] = _connect(state, index, in_tree)
    return additions


def _repair_tree(state: State, layer: int) -> Ints:
    grid = state.grid
    several_roots = state.arc_layers[layer].several_roots
    faulty = faulty_sentences(grid, state.parents(layer)[0], several_roots)
    if not len(faulty):
        return faulty

    is_faulty = np.zeros(len(grid.lengths), bool)
    is_faulty[faulty] = True
    pairs = np.flatnonzero(is_faulty[grid.sentences[state.dependents]])
    ranks = np.cumsum(is_faulty) - 1
    tables = state.priors[layer].reshape(-1, grid.width, grid.width)[faulty]  # [faulty, T, T]
    tables += _OFF_THE_SHORTLIST
    dependents, heads = state.dependents[pairs], state.heads[pairs]
    cells = ranks[grid.sentences[dependents]], grid.positions[dependents], grid.positions[heads]
    tables[cells] = np.log(state.chances[pairs, layer] + _LEAST_CHANCE)
    tables[cells] -= 10 * IMPOSSIBLE * state.required[pairs, layer]

    keys = []
    for sentence, table in zip(faulty.tolist(), tables, strict=True):
        size = grid.lengths[sentence] + 1
        scores = table[:size, :size]
        if not several_roots:
            # The root is the word that would lose most by taking another head.
            root = 1 + (scores[1:, 0] - scores[1:, 1:].max(1)).argmax()
            scores[:, 0] = 100 * IMPOSSIBLE
            scores[root, 0] = -100 * IMPOSSIBLE
        keys.append((sentence * grid.width + np.arange(1, size)) * grid.width + best_tree(scores))
    chosen = state.find(np.concatenate(keys))
    state.arcs.set(np.setdiff1d(pairs, chosen, assume_unique=True), layer, 0, state.step)
    return chosen[state.arcs.labels[chosen, layer] == 0]


def _break_cycles(state: State, layer: int) -> None:
    """Keep arcs in order of confidence, unless they close a cycle."""
    pairs = state.built(layer)
    while True:  # An arc on a cycle has an arc before it and an arc after it.
        is_head, is_dependent = np.zeros((2, state.grid.size), bool)
        is_head[state.heads[pairs]] = is_dependent[state.dependents[pairs]] = True
        suspect = is_dependent[state.heads[pairs]] & is_head[state.dependents[pairs]]
        if suspect.all():
            break
        pairs = pairs[suspect]
    priority = state.arcs.confidence[pairs, layer] + 2 * state.required[pairs, layer]
    children: dict[int, list[int]] = defaultdict(list)
    for pair in pairs[np.argsort(-priority, kind="stable")]:
        head, dependent = int(state.heads[pair]), int(state.dependents[pair])
        below, frontier = {dependent}, [dependent]
        while frontier:
            found = set(children[frontier.pop()]) - below
            below |= found
            frontier.extend(found)
        if head in below and not state.required[pair, layer]:
            state.arcs.set(np.array([pair]), layer, 0, state.step)
        else:
            children[head].append(dependent)


def _connect(state: State, layer: int, in_tree: Ints) -> Ints:
    """Add the likeliest arc from a reachable word to an unreachable one, until none is left."""
    grid = state.grid
    arcs = built = state.built(layer)
    reached = ~grid.is_word
    while True:
        reached = _descend(state, arcs, reached)
        may_depend = ~reached & ~state.complete[:, layer]
        if not may_depend.any():
            return arcs[len(built) :]
        may_head = reached
        if state.arc_layers[layer].acyclic:
            may_head = ~_descend(state, arcs, ~reached)
        pairs = np.flatnonzero(may_head[state.heads] & may_depend[state.dependents])
        pairs = pairs[np.argsort(state.keys[pairs], kind="stable")]
        weights: Floats = state.chances[:, layer].copy()
        weights[in_tree] += _TREE_ARC_BONUS
        sentences = grid.sentences[state.dependents[pairs]]
        chosen = pairs[Runs(sentences).argmax(weights[pairs])]
        stranded = np.setdiff1d(grid.sentences[may_depend], sentences)
        keys = [_best_key(state, layer, sentence, may_depend, may_head) for sentence in stranded]
        arcs = np.concatenate([arcs, chosen, state.find(np.array(keys)) if keys else chosen[:0]])


def _best_key(state: State, layer: int, sentence: int, may_depend: Bools, may_head: Bools) -> int:
    """The encoder's best pair, for a sentence with no suitable candidate."""
    start = state.grid.roots[sentence]
    span = slice(start, start + state.grid.lengths[sentence] + 1)
    dependents, heads = start + np.flatnonzero(may_depend[span]), np.flatnonzero(may_head[span])
    row, column = divmod(state.priors[layer][np.ix_(dependents, heads)].argmax(), len(heads))
    return dependents[row] * state.grid.width + heads[column]


def _descend(state: State, arcs: Ints, sources: Bools) -> Bools:
    """The positions [W] that these arcs lead to from the sources, the sources included."""
    reached = sources.copy()
    heads, dependents = state.heads[arcs], state.dependents[arcs]
    while (step := reached[heads] & ~reached[dependents]).any():
        reached[dependents[step]] = True
    return reached
