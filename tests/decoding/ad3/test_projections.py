"""Each closed form against a general solver, run over the convex hull of the factor's vertices."""

from itertools import product

import numpy as np
import pytest
from scipy.optimize import minimize

from arcbraid.decoding.ad3 import projections


def best_mixture(point, vertices, rewards):
    def loss(weights):
        error = weights @ vertices - point
        return error @ error / 2 - weights @ rewards, vertices @ error - rewards

    result = minimize(
        loss,
        np.full(len(vertices), 1 / len(vertices)),
        jac=True,
        method="SLSQP",
        bounds=[(0, 1)] * len(vertices),
        constraints={"type": "eq", "fun": lambda weights: weights.sum() - 1},
        options={"ftol": 1e-14, "maxiter": 500},
    )
    return result.x @ vertices, result.x @ rewards


def corners(size):
    return np.array(list(product([0.0, 1.0], repeat=size)))


def project_any(point, start, stop):
    if not projections.project_any(point, start, stop):
        projections.project_sum(point, start, stop, True)


@pytest.mark.parametrize(
    ("project", "holds"),
    [
        (lambda *span: projections.project_sum(*span, True), lambda used, output: used == output),
        (lambda *span: projections.project_sum(*span, False), lambda used, output: used <= output),
        (project_any, lambda used, output: (used > 0) == output),
    ],
    ids=["one label", "one use", "some arc"],
)
@pytest.mark.parametrize("pinned", [False, True])
def test_logic_factors(project, holds, pinned):
    rng = np.random.default_rng(0)
    for _ in range(40):
        size = rng.integers(2, 6)
        vertices = corners(size)
        vertices = vertices[holds(vertices[:, :-1].sum(axis=1), vertices[:, -1])]
        vertices = vertices[vertices[:, -1] >= pinned]
        point = rng.normal(0.4, rng.choice([0.3, 2]), size).round(1)
        expected, _ = best_mixture(point, vertices, np.zeros(len(vertices)))
        padded = np.array([7, *point[:-1], 1e30 if pinned else point[-1], 7])
        project(padded, 1, size + 1)
        assert padded == pytest.approx([7, *expected, 7], abs=1e-5)


@pytest.mark.parametrize(
    ("project", "size"), [(projections.project_pair, 2), (projections.project_triple, 3)]
)
def test_cross_task_parts(project, size):
    rng = np.random.default_rng(0)
    for _ in range(150):
        point, gain = rng.normal(0.7, rng.choice([0.3, 1.5]), size), rng.normal()
        expected, reward = best_mixture(point, corners(size), gain * corners(size).prod(axis=1))
        result = project(*point, gain)
        assert result == pytest.approx(expected, abs=1e-5)
        value = projections.conjunction(*(*result, 1)[:3], gain)
        assert gain * value == pytest.approx(reward, abs=1e-5)
