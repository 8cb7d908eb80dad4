import copy
from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pytest
from scipy.optimize import linprog

from arcbraid.decoding.ad3 import (
    CrossParts,
    InfeasibleError,
    LabelledArcs,
    Problem,
    round_solution,
    solve,
)

EXACT = {"tolerance": 1e-7, "max_iterations": 100_000}


def random_problem(seed, words=3, pairs=9, labels=4, tasks=None, required=0.0):
    """Varied on purpose: strong and weak parts, ties, arcs without labels, shuffled lists."""
    rng = np.random.default_rng(seed)
    tasks = tasks or int(rng.integers(1, 5))
    coupling, bias, ties = rng.choice([0.05, 0.3, 1.5]), rng.normal(0, 0.7), rng.random() < 0.2

    def draw(*shape):
        scores = rng.normal(size=shape)
        return scores.round() if ties else scores

    def parts(candidates):
        rows = [(*row, -1)[:3] for row in candidates if rng.random() < 0.6]
        return CrossParts(np.array(rows, int).reshape(-1, 3), coupling * draw(len(rows)))

    dense = LabelledArcs.from_dense(
        [draw(pairs, labels) + bias for _ in range(tasks)],
        [rng.random((pairs, labels)) < 0.7 for _ in range(tasks)],
    )
    order = rng.permutation(len(dense.pairs))
    listed = LabelledArcs(*(column[order] for column in vars(dense).values()))
    allowed = rng.random((pairs, tasks)) < 0.85
    subsets = [
        (pair, subset)
        for pair in range(pairs)
        for size in (2, 3)
        for subset in combinations(range(tasks), size)
    ]

    def options(pair, task):
        return np.flatnonzero((listed.pairs == pair) & (listed.tasks == task))

    return Problem(
        heads=rng.integers(words, size=pairs),
        predicate_scores=draw(words, tasks) * rng.choice([0.3, 3]),
        arc_scores=draw(pairs, tasks),
        labelled=listed,
        deterministic=[rng.random(labels) < rng.choice([0.5, 1]) for _ in range(tasks)],
        allowed=allowed,
        cross_arcs=parts([pair * tasks + task for task in subset] for pair, subset in subsets),
        cross_labelled=parts(
            row
            for pair, subset in subsets
            for row in product(*(options(pair, task) for task in subset))
            if rng.random() < 0.3
        ),
        required_arcs=(rng.random((pairs, tasks)) < required) & allowed if required else None,
        required_labelled=rng.random(len(order)) < required / 4 if required else None,
    )


class Program:
    """The relaxation, written out one constraint at a time."""

    def __init__(self, problem):
        listed, crosses = problem.labelled, (problem.cross_arcs, problem.cross_labelled)
        blocks = [problem.predicate_scores, problem.arc_scores, listed.scores]
        blocks += [parts.scores for parts in crosses]
        self.scores = np.concatenate([block.ravel() for block in blocks])
        numbers = np.split(np.arange(len(self.scores)), np.cumsum([b.size for b in blocks]))
        predicate, arc, label, *cross = map(np.reshape, numbers, [b.shape for b in blocks])
        self.rows, self.limits = [], []
        for (word, task), node in np.ndenumerate(predicate):
            self.at_most([node], arc[problem.heads == word, task])
            own = (problem.heads[listed.pairs] == word) & (listed.tasks == task)
            for role in np.flatnonzero(problem.deterministic[task]):
                self.at_most(label[own & (listed.labels == role)], [node])
        for (pair, task), node in np.ndenumerate(arc):
            own = label[(listed.pairs == pair) & (listed.tasks == task)]
            self.at_most([node], [predicate[problem.heads[pair], task]])
            self.at_most([node], own)
            self.at_most(own, [node])
        self.at_most(arc[~problem.allowed], [])
        for parts, nodes, source in zip(crosses, cross, (arc.ravel(), label), strict=True):
            for row, node in zip(parts.members, nodes, strict=True):
                members = source[row[row >= 0]]
                self.at_most(members, [node], len(members) - 1)
                for member in members:
                    self.at_most([node], [member])
        if problem.required_arcs is not None:
            for node in [*arc[problem.required_arcs], *label[problem.required_labelled]]:
                self.at_most([], [node], -1)
        self.rows = np.array(self.rows)

    def at_most(self, left, right, slack=0):
        row = np.zeros(len(self.scores))
        row[left], row[right] = 1, -1
        self.rows.append(row)
        self.limits.append(slack)

    def optimum(self):
        result = linprog(-self.scores, self.rows, self.limits, bounds=(0, 1))
        return -result.fun if result.success else None

    def violation(self, values):
        return (self.rows @ values - self.limits).max()


def relaxed_values(solution):
    blocks = ("predicates", "arcs", "labelled", "cross_arcs", "cross_labelled")
    return np.concatenate([getattr(solution, name).ravel() for name in blocks])


def whole_values(problem, chosen):
    """The value of every part, given the chosen labelled arcs."""
    pairs, tasks = problem.labelled.pairs[chosen], problem.labelled.tasks[chosen]
    predicates, arcs = np.zeros(problem.predicate_scores.shape), np.zeros(problem.arc_scores.shape)
    predicates[problem.heads[pairs], tasks] = arcs[pairs, tasks] = 1
    cross_arcs = np.append(arcs, 1)[problem.cross_arcs.members].all(axis=1)
    cross_labelled = np.append(chosen, 1)[problem.cross_labelled.members].all(axis=1)
    return np.concatenate([predicates.ravel(), arcs.ravel(), chosen, cross_arcs, cross_labelled])


def is_whole(values):
    return np.isin(values, (0, 1)).all()


def test_the_relaxed_objective_is_that_of_linprog():
    fractional = plain = iterated = 0
    for seed in range(120):
        problem = random_problem(seed)
        program, solution = Program(problem), solve(problem, **EXACT)
        values = relaxed_values(solution)
        assert solution.converged.all(), seed
        assert solution.objective == pytest.approx(program.optimum(), abs=1e-3), seed
        assert solution.objective == pytest.approx(program.scores @ values)
        assert program.violation(values) < 1e-4, seed
        assert solve(problem).objective == pytest.approx(solution.objective, rel=0.02, abs=0.02)
        fractional += not is_whole(values)
        plain += (solution.iterations == 0).sum()
        iterated += (solution.iterations > 0).sum()
    assert min(fractional, plain, iterated) >= 20


def test_parts_may_join_any_arcs_of_one_head():
    for seed in range(60):
        problem, rng = random_problem(seed, words=1, pairs=5), np.random.default_rng(seed)

        def parts(limit, rng=rng):
            members = np.array([rng.choice(limit, 3, replace=False) for _ in range(6)])
            members[:3, 2] = -1
            return CrossParts(members, rng.normal(size=6))

        problem = replace(
            problem,
            cross_arcs=parts(problem.arc_scores.size),
            cross_labelled=parts(len(problem.labelled.pairs)),
        )
        optimum = Program(problem).optimum()
        assert solve(problem, **EXACT).objective == pytest.approx(optimum, abs=1e-3), seed


def test_required_arcs_are_kept_or_refused_exactly_when_linprog_finds_no_solution():
    refused = 0
    for seed in range(120):
        problem = random_problem(seed, words=2, pairs=7, labels=3, tasks=2, required=0.25)
        program = Program(problem)
        if (optimum := program.optimum()) is None:
            refused += 1
            with pytest.raises(InfeasibleError, match="is required, but"):
                solve(problem)
            continue
        assert solve(problem, **EXACT).objective == pytest.approx(optimum, abs=1e-3), seed
        graphs = round_solution(problem, solve(problem, max_iterations=1))
        assert program.violation(whole_values(problem, graphs.labelled)) <= 0, seed
    assert 20 < refused < 100


def test_a_whole_answer_is_the_best_by_enumeration():
    whole = 0
    for seed in range(60):
        tasks, pairs = [(1, 5), (2, 3), (3, 2)][seed % 3]
        problem = random_problem(seed, words=1, pairs=pairs, labels=2, tasks=tasks)
        program, arcs = Program(problem), problem.labelled_arcs
        best = -np.inf
        for choice in product(*([-1, *np.flatnonzero(arcs == arc)] for arc in set(arcs))):
            values = whole_values(problem, np.isin(np.arange(len(arcs)), choice))
            if program.violation(values) <= 0:
                best = max(best, program.scores @ values)
        solution = solve(problem, **EXACT)
        assert solution.objective >= best - 1e-4
        if is_whole(relaxed_values(solution)):
            whole += 1
            assert solution.objective == pytest.approx(best)
            assert (round_solution(problem, solution).labelled == solution.labelled).all()
    assert whole >= 40


@pytest.mark.parametrize("max_iterations", [1, 4, 500])
def test_rounding_meets_the_constraints(max_iterations):
    for seed in range(30):
        problem = random_problem(seed, words=2)
        graphs = round_solution(problem, solve(problem, max_iterations=max_iterations))
        values = whole_values(problem, graphs.labelled)
        assert Program(problem).violation(values) <= 0
        assert (graphs.predicates.ravel() == values[: graphs.predicates.size]).all()
        listed = problem.labelled
        assert (graphs.labels >= 0).sum() == graphs.labelled.sum()
        assert (
            (graphs.labels[listed.pairs, listed.tasks] == listed.labels) == graphs.labelled
        ).all()


def test_one_task_without_deterministic_labels_needs_no_iteration():
    for seed in range(30):
        problem = replace(random_problem(seed, tasks=1), deterministic=[np.zeros(4, bool)])
        assert not solve(problem).iterations.any()


def test_a_head_is_unaffected_by_threads_by_other_heads_and_by_the_scale_of_scores():
    problem = random_problem(3, words=100, pairs=300, tasks=3)
    solution = solve(problem)
    assert solution.iterations.any()
    assert (relaxed_values(solve(problem, threads=3)) == relaxed_values(solution)).all()
    kept = problem.heads < 50
    alone = solve(replace(problem, allowed=problem.allowed & kept[:, None]))
    assert (alone.arcs[kept] == solution.arcs[kept]).all()
    scaled = replace(
        problem,
        predicate_scores=problem.predicate_scores / 1024,
        arc_scores=problem.arc_scores / 1024,
        **{
            name: replace(parts, scores=parts.scores / 1024)
            for name in ("labelled", "cross_arcs", "cross_labelled")
            for parts in [getattr(problem, name)]
        },
    )
    assert relaxed_values(solve(scaled)) == pytest.approx(relaxed_values(solution), abs=1e-3)


def test_running_out_of_iterations_is_reported():
    solution = solve(random_problem(3, words=10, pairs=40, tasks=3), max_iterations=2)
    assert solution.iterations.max() == 2
    assert not solution.converged.all()


@pytest.mark.parametrize("words", [0, 2])
def test_a_problem_without_pairs(words):
    problem = Problem(
        heads=np.empty(0, np.int32),
        predicate_scores=np.ones((words, 1), np.float32),
        arc_scores=np.empty((0, 1), np.float32),
        labelled=LabelledArcs.from_dense([np.empty((0, 3), np.float32)]),
        deterministic=[np.ones(3, bool)],
    )
    solution = solve(problem)
    assert solution.objective == 0
    assert not round_solution(problem, solution).predicates.any()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"heads": np.full(9, 3)}, "heads holds 3"),
        ({"heads": np.zeros(9)}, "integers"),
        ({"arc_scores": np.full((9, 2), -np.inf)}, "must be finite"),
        ({"arc_scores": np.zeros((9, 3))}, "shape"),
        ({"allowed": np.ones((9, 2))}, "booleans"),
        ({"deterministic": [np.ones(4, bool)]}, "1 tasks"),
        ({"deterministic": [np.ones(1, bool)] * 2}, "labelled.labels"),
        ({"cross_arcs": CrossParts(np.array([[0, 18, -1]]), np.ones(1))}, "out of range"),
        ({"cross_arcs": CrossParts(np.array([[0, -1, -1]]), np.ones(1))}, "two or three"),
        ({"cross_arcs": CrossParts(np.array([[0, 2, -1]]), np.ones(1))}, "one head"),
    ],
)
def test_a_malformed_problem_is_refused(change, message):
    problem = replace(random_problem(0, tasks=2), heads=np.arange(9) % 3)
    with pytest.raises(ValueError, match=message):
        solve(replace(problem, **change))


def test_a_refusal_names_the_arc_and_survives_copying():
    problem = random_problem(0, tasks=2)
    required = np.zeros((9, 2), bool)
    required[4, 1] = True
    with pytest.raises(InfeasibleError) as caught:
        solve(replace(problem, allowed=~required, required_arcs=required))
    error = copy.copy(caught.value)
    assert (error.pair, error.task) == (4, 1)
