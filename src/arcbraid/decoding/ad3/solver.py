"""Solve the relaxation of a problem, head by head."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from arcbraid.decoding.ad3.compiling import Flags, Floats, Integers, compiled
from arcbraid.decoding.ad3.factors import build_graph
from arcbraid.decoding.ad3.forest import ON, Forest, Parts, lay_out
from arcbraid.decoding.ad3.iteration import iterate
from arcbraid.decoding.ad3.presolve import Scratch, presolve
from arcbraid.decoding.ad3.problem import Problem
from arcbraid.decoding.ad3.projections import conjunction

HEADS_PER_JOB = 32  # few enough to share out the hard heads, enough to hide the cost of a call


@dataclass(frozen=True)
class Solution:
    """The value of every part, from 0 to 1, in the order and shape of its scores."""

    predicates: Floats  # [W, T]
    arcs: Floats  # [P, T]
    labelled: Floats  # [N]
    cross_arcs: Floats
    cross_labelled: Floats
    objective: float
    """The sum of all scores times their values."""
    iterations: Integers
    """[W]: 0 for a head whose answer was plain."""
    converged: Flags
    """[W]: false for a head that ran out of iterations."""


def solve(
    problem: Problem, *, tolerance: float = 1e-3, max_iterations: int = 500, threads: int = 1
) -> Solution:
    """Maximise the score over the linear relaxation of the constraints.

    Each head stops when both of its root-mean-square residuals are under `tolerance`. Its answer
    depends neither on the rest of the batch nor on `threads`.
    """
    if not tolerance > 0 or max_iterations < 1 or threads < 1:
        raise ValueError("tolerance, max_iterations and threads must be positive")
    forest, parts, arc_nodes, label_nodes = lay_out(problem)
    size, words = len(forest.score), len(problem.predicate_scores)
    roles = 1 + sum(map(len, problem.deterministic))
    shared = np.empty(size), np.empty(size), np.empty(size, np.int64), np.empty(size, bool)
    variable, values = np.zeros(size, np.uint32), np.zeros(size)
    iterations, converged = np.zeros(words, np.int64), np.ones(words, bool)
    settings = float(tolerance), int(max_iterations)

    def solve_heads(start: int, count: int = HEADS_PER_JOB) -> None:
        scratch = Scratch(*shared, np.empty(roles, np.int64), np.zeros(roles, bool))
        heads = start, min(start + count, words), problem.tasks
        arguments = forest, parts, scratch, variable, *heads, *settings
        _solve_heads(*arguments, values, iterations, converged)

    if threads == 1:
        solve_heads(0, words)
    else:
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(solve_heads, range(0, words, HEADS_PER_JOB)))
    values += forest.state == ON
    cross = np.empty(len(parts.score))
    _value_parts(parts.members, parts.score, values, cross)
    split = len(problem.cross_arcs.scores)
    return Solution(
        predicates=values[: problem.predicate_scores.size].reshape(words, problem.tasks),
        arcs=values[arc_nodes].reshape(problem.arc_scores.shape),
        labelled=values[label_nodes],
        cross_arcs=cross[:split],
        cross_labelled=cross[split:],
        # Not a dot product, which would wake the threads of BLAS.
        objective=float((values * forest.score).sum() + (cross * parts.score).sum()),
        iterations=iterations,
        converged=converged,
    )


@compiled
def _solve_heads(
    forest: Forest,
    parts: Parts,
    scratch: Scratch,
    variable: Integers,
    start: int,
    stop: int,
    tasks: int,
    tolerance: float,
    limit: int,
    values: Floats,
    iterations: Integers,
    converged: Flags,
) -> None:
    for head in range(start, stop):
        is_open, end = presolve(forest, parts, scratch, head, tasks)
        if is_open:
            graph = build_graph(forest, parts, variable, head, tasks, end)
            iterations[head], converged[head] = iterate(graph, values, tolerance, limit)


@compiled
def _value_parts(members: Integers, scores: Floats, values: Floats, result: Floats) -> None:
    for part in range(len(scores)):
        a, b, c = members[part, 0], members[part, 1], members[part, 2]
        result[part] = conjunction(values[a], values[b], values[c], scores[part])
