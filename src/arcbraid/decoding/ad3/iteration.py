"""The AD3 iteration: each factor solves its own subproblem, and multipliers make them agree."""

import numpy as np

from arcbraid.decoding.ad3.compiling import Floats, inner
from arcbraid.decoding.ad3.factors import ONE_USE, SOME_ARC, FactorGraph
from arcbraid.decoding.ad3.projections import (
    clip,
    project_any,
    project_pair,
    project_sum,
    project_triple,
)

OVERSHOOT = 1.5  # over-relaxation: 1 is plain ADMM, and anything below 2 converges
ADAPT_EVERY, ADAPT_UNTIL = 10, 500  # convergence is assured only once the penalty is constant
PINNED = 1e30  # a multiplier that holds variable 0 at one


@inner
def iterate(graph: FactorGraph, values: Floats, tolerance: float, limit: int) -> tuple[int, bool]:
    """Put the solution in `values[graph.nodes]`. Return the iterations, and if they sufficed."""
    scores, links = graph.scores, graph.links
    size = len(scores)
    mean, degree, total = np.empty(size), np.empty(size), np.empty(size)
    local, multipliers = np.empty(len(links)), np.empty(len(links))

    penalty = _first_penalty(graph)
    for variable in range(size):
        mean[variable], degree[variable], total[variable] = 0.5, 0.0, 0.0
    for link in range(len(links)):
        degree[links[link]] += 1
    mean[0] = 1.0
    for link in range(len(links)):
        # Multipliers are kept divided by the penalty, and include the link's share of the score.
        variable = links[link]
        multipliers[link] = scores[variable] / degree[variable] / penalty if variable else PINNED
        local[link] = mean[variable] + multipliers[link]

    iterations, converged = 0, False
    while iterations < limit and not converged:
        _project_logic(graph, local)
        _project_parts(graph, local, 1 / penalty)
        for link in range(len(links)):
            total[links[link]] += local[link]
        moved = disagreement = 0.0
        for variable in range(1, size):
            total[variable] /= degree[variable]
            change = total[variable] - mean[variable]
            moved += degree[variable] * change * change
            mean[variable] += OVERSHOOT * change
        total[0] = 1.0
        for link in range(len(links)):
            error = local[link] - total[links[link]]
            disagreement += error * error
            multipliers[link] -= OVERSHOOT * error
            local[link] = mean[links[link]] + multipliers[link]
        for variable in range(size):
            total[variable] = 0.0

        iterations += 1
        converged = max(moved, disagreement) < tolerance * tolerance * len(links)
        if iterations % ADAPT_EVERY == 0 and iterations <= ADAPT_UNTIL:
            factor = _rebalance(disagreement, moved)
            penalty *= factor
            for link in range(len(links)):
                multipliers[link] /= factor
                local[link] = mean[links[link]] + multipliers[link]

    integral = _near_vertex(graph, mean, local, min(np.sqrt(tolerance), 0.1))
    for variable in range(1, size):
        value = mean[variable]
        values[graph.nodes[variable]] = np.rint(value) if integral else clip(value)
    return iterations, converged


@inner
def _first_penalty(graph: FactorGraph) -> float:
    """A penalty in proportion to the scores, so that their scale does not matter."""
    total = 1e-12
    for scores in (graph.scores, graph.pair_scores, graph.triple_scores):
        for index in range(len(scores)):
            total += abs(scores[index])
    return total / len(graph.links)


@inner
def _rebalance(disagreement: float, moved: float) -> float:
    """What to multiply the penalty by, given the squares of the primal and dual residuals."""
    if disagreement > 100**2 * moved:
        return 2.0
    return 0.5 if moved > 10**2 * disagreement else 1.0


@inner
def _project_logic(graph: FactorGraph, local: Floats) -> None:
    kinds, bounds = graph.kinds, graph.bounds
    for factor in range(len(kinds)):
        start, stop = bounds[factor], bounds[factor + 1]
        if kinds[factor] != SOME_ARC or not project_any(local, start, stop):
            project_sum(local, start, stop, kinds[factor] != ONE_USE)


@inner
def _project_parts(graph: FactorGraph, local: Floats, scale: float) -> None:
    gains, point = graph.pair_scores, local[graph.bounds[-1] :]
    for part in range(len(gains)):
        a, b = 2 * part, 2 * part + 1
        point[a], point[b] = project_pair(point[a], point[b], gains[part] * scale)
    gains, point = graph.triple_scores, point[2 * len(gains) :]
    for part in range(len(gains)):
        a, b, c = 3 * part, 3 * part + 1, 3 * part + 2
        point[a], point[b], point[c] = project_triple(
            point[a], point[b], point[c], gains[part] * scale
        )


@inner
def _near_vertex(graph: FactorGraph, mean: Floats, local: Floats, distance: float) -> bool:
    """Whether `mean` is all but a whole solution, one that no constraint's projection moves."""
    links = graph.links
    for link in range(graph.bounds[-1]):
        local[link] = mean[links[link]] > 0.5
        if abs(local[link] - mean[links[link]]) > distance:
            return False
    _project_logic(graph, local)
    moved = 0.0
    for link in range(graph.bounds[-1]):
        moved += abs(local[link] - (mean[links[link]] > 0.5))
    return moved < 1e-9
