"""Finding the sentences whose heads are no tree, and the best tree for each."""

import numpy as np

from arcbraid.decoding.arrays import Floats, Ints
from arcbraid.decoding.state import Grid


def faulty_sentences(grid: Grid, parents: Ints, several_roots: bool) -> Ints:
    """The sentences with a headless word, a cycle or too many roots. `parents` is [W + 1]."""
    ancestors = parents.copy()
    ancestors[grid.roots] = grid.roots
    for _ in range(grid.width.bit_length()):
        ancestors = ancestors[ancestors]
    own_root = grid.roots[grid.sentences]
    faulty = (grid.is_word & (ancestors[:-1] != own_root)).reshape(-1, grid.width).any(1)
    if not several_roots:
        faulty |= (parents[:-1] == own_root).reshape(-1, grid.width).sum(1) > 1
    return np.flatnonzero(faulty)


def best_tree(scores: Floats) -> Ints:
    """The heads of the best spanning tree (Chu, Liu and Edmonds), in quadratic time.

    `scores[dependent, head]` has the root at 0, and is overwritten. Cycles are contracted in
    place: a group of words lives on in the row of one member, and columns stay single words.
    """
    size = len(scores)
    np.fill_diagonal(scores, -np.inf)
    group = np.arange(size)  # the row that stands for each word
    best = scores.argmax(1)  # the best head outside each group
    rooted = [True] + [False] * (size - 1)
    contractions = []
    for start in range(1, size):
        path: dict[int, None] = {}  # an ordered set
        row = int(group[start])
        while not rooted[row]:
            if row in path:
                cycle = [path.popitem()[0]]
                while cycle[-1] != row:
                    cycle.append(path.popitem()[0])
                members = np.array(cycle)
                # What it costs each member to give up its arc in the cycle for another head.
                regrets = scores[members] - scores[members, best[members]][:, None]
                contractions.append((row, members, best[members], regrets.argmax(0)))
                absorbed = np.zeros(size, bool)
                absorbed[members] = True
                inside = absorbed[group]
                group[inside] = row
                scores[row] = np.where(inside, -np.inf, regrets.max(0))
                best[row] = scores[row].argmax()
            path[row] = None
            row = int(group[best[row]])
        for row in path:
            rooted[row] = True
    for row, members, heads_in_cycle, entrances in reversed(contractions):
        head = best[row]
        best[members] = heads_in_cycle
        best[members[entrances[head]]] = head
    return best[1:]
