"""The pruner, the parts and the joint decoder, against slow and obvious versions."""

import math
from collections import Counter
from itertools import combinations, product

import numpy as np
import pytest
from toys import arcs_of, random_priors

from arcbraid import Layer
from arcbraid.decoding.ad3 import round_solution
from arcbraid.decoding.candidates import Candidates, prune
from arcbraid.decoding.grammar import Grammar
from arcbraid.decoding.joint import JointDecoder, margins
from arcbraid.decoding.state import UNLABELLED, Grid, Known
from arcbraid.settings import DecodingSettings, PengSettings

LAYERS = [Layer(name, "graph") for name in "abc"]
LABELS, RANK = 2, 3
GRAMMAR = Grammar(3, [LABELS] * 3, [[2], [], [1, 2]], [[1, 1, 0], [2, 1, 2], [0, 2, 1]])
SETTINGS = PengSettings(kind="peng2017", pruner_odds=0, tolerance=1e-6, iterations=5000)


class RandomNetwork:
    """Scores drawn for every pair beforehand, so that any graph can be scored from its arcs."""

    def __init__(self, seed, lengths):
        random, grid = np.random.default_rng(seed), Grid(lengths)
        self.grid, self.priors = grid, random_priors(random, grid, LAYERS)
        pairs = 3, grid.size, grid.size
        self.predicates = random.normal(size=pairs[:2])
        self.arcs, self.labels = random.normal(size=pairs), random.normal(size=(*pairs, LABELS))
        self.unlabelled, self.labelled = 0.6 * random.normal(size=(2, *pairs, RANK))
        self.vectors = random.normal(size=(3, LABELS, RANK))

    def __call__(self, stage, inputs):
        if stage == "encoder":
            return [None] * 3 + self.priors
        task = int(stage.removeprefix("task"))
        at = task, inputs["heads"], inputs["dependents"]
        tables = self.arcs, self.labels, self.unlabelled, self.labelled
        return [self.predicates[task], *(table[at] for table in tables), self.vectors[task]]

    def score(self, graphs):
        """The slides' S(x, y), for a {(head, dependent): label id} in each task."""
        total = 0
        for task, graph in enumerate(graphs):
            total += sum(self.predicates[task, head] for head in {head for head, _ in graph})
            for pair, label in graph.items():
                total += self.arcs[task][pair] + self.labels[task][pair][label - 1]
        for tasks in [*combinations(range(3), 2), (0, 1, 2)]:
            for pair in set.intersection(*(set(graphs[task]) for task in tasks)):
                total += math.prod(self.unlabelled[task][pair] for task in tasks).sum()
                ids = {task: graphs[task][pair] for task in tasks}
                if any(all(row[task] == ids[task] for task in tasks) for row in GRAMMAR.together):
                    sides = (self.labelled[t][pair] * self.vectors[t, ids[t] - 1] for t in tasks)
                    total += math.prod(sides).sum()
        return total

    def decode(self, given=None, layers=LAYERS):
        state = JointDecoder(SETTINGS, GRAMMAR)(
            self, {}, self.grid, layers, DecodingSettings(), given
        )
        return [arcs_of(state, task) for task in range(3)]

    def solve(self):
        decoder = JointDecoder(SETTINGS, GRAMMAR)
        candidates = Candidates(self, {}, self.grid, LAYERS, SETTINGS)
        problem = decoder.problem(candidates)
        return candidates.state, problem, decoder.solve(problem)


def is_deterministic(graphs):
    return all(
        count == 1 or label in GRAMMAR.repeatable[task]
        for task, graph in enumerate(graphs)
        for (_, label), count in Counter((h, label) for (h, _), label in graph.items()).items()
    )


def best_score(network, words):
    """Parts never span two heads, so each head's arcs are enumerated by themselves."""
    total = 0
    for head in range(words + 1):
        pairs = [(head, word) for word in range(1, words + 1) if word != head]
        rows = product(range(LABELS + 1), repeat=len(pairs))
        graphs = [{pair: id for pair, id in zip(pairs, row, strict=True) if id} for row in rows]
        total += max(map(network.score, filter(is_deterministic, product(graphs, repeat=3))))
    return total


def test_whole_solutions_are_the_best_graphs_by_the_slides_score():
    whole = 0
    for seed in range(12):
        network = RandomNetwork(seed, [2])
        solution, graphs, best = network.solve()[2], network.decode(), best_score(network, 2)
        assert is_deterministic(graphs)
        assert solution.objective >= best - 1e-3
        if np.isin(solution.labelled, [0, 1]).all():
            whole += 1
            assert network.score(graphs) == pytest.approx(best)
            assert solution.objective == pytest.approx(best)
    assert whole >= 4


def test_a_margin_is_what_the_best_change_to_one_arc_would_lose():
    network = RandomNetwork(0, [4, 3])
    state, problem, solution = network.solve()
    rounded, graphs, listed = round_solution(problem, solution), network.decode(), problem.labelled
    expected = []
    for pair, task in zip(
        *(x[rounded.labelled] for x in (listed.pairs, listed.tasks)), strict=True
    ):
        ends = state.heads[pair], state.dependents[pair]
        without = {key: label for key, label in graphs[task].items() if key != ends}
        changes = [without, without | {ends: 3 - graphs[task][ends]}]
        rivals = [network.score([*graphs[:task], each, *graphs[task + 1 :]]) for each in changes]
        expected.append(network.score(graphs) - max(rivals))
    assert len(expected) > 10
    assert margins(problem, rounded) == pytest.approx(expected)


def test_given_arcs_are_kept_even_against_determinism():
    network = RandomNetwork(1, [4])
    grid, complete = network.grid, np.zeros((5, 3), bool)
    complete[2:, 1] = True
    keys = grid.keys(np.array([2, 3, 4, 3]), np.array([1, 1, 1, 2]))
    labels = np.array([1, 1, UNLABELLED, 1])
    graphs = network.decode(
        Known(np.zeros((5, 0), int), keys, np.array([1, 1, 1, 0]), labels, complete)
    )
    assert {pair for pair in graphs[1] if pair[1] > 1} == {(1, 2), (1, 3), (1, 4)}
    assert graphs[1][1, 2] == graphs[1][1, 3] == graphs[0][2, 3] == 1
    assert graphs[0][2, 3] not in [id for (h, d), id in graphs[0].items() if h == 2 and d != 3]


@pytest.mark.parametrize("seed", range(5))
def test_repair_meets_the_layers_conditions(seed):
    import networkx

    network = RandomNetwork(seed, [6])
    network.arcs[1] -= 4
    layers = [Layer("a", "graph", acyclic=True), Layer("b", "graph", connected=True), LAYERS[2]]
    first, second, _ = (networkx.DiGraph(list(graph)) for graph in network.decode(layers=layers))
    assert networkx.is_directed_acyclic_graph(first)
    assert networkx.descendants(second, 0) == set(range(1, 7))


def test_each_head_keeps_its_likeliest_arcs():
    grid = Grid([9, 4])
    prior = random_priors(np.random.default_rng(0), grid, LAYERS)[0]
    settings = PengSettings(kind="peng2017", pruner_odds=0.02, arcs_per_head=3)
    expected = []
    for root, length in zip(grid.roots, grid.lengths, strict=True):
        for head in range(length + 1):
            words = sorted(range(root + 1, root + length + 1), key=lambda w: -prior[w, head])
            expected += [
                w * grid.width + head for w in words[:3] if prior[w, head] > math.log(0.02)
            ]
    assert sorted(prune(grid, prior, settings)) == sorted(expected)


def test_the_grammar_records_repeated_labels_and_those_seen_together():
    first = np.array([[0, 1, 2, 1], [0, 3, 2, 1], [0, 4, 2, 2], [1, 1, 2, 3], [1, 2, 3, 1]])
    second = np.array([[0, 1, 2, 2], [1, 2, 1, 3], [1, 3, 2, 3]])  # One pair runs the other way.
    grammar = Grammar.learn(3, [2, 3], [first, second])
    assert (grammar.repeatable, grammar.together) == ([[1], []], [[1, 3]])

    third = np.array([[1, 1, 2, 2], [1, 3, 2, 2], [2, 1, 2, 1]])
    wider = Grammar.learn(3, [2, 3, 1], [third], grammar)
    assert (wider.repeatable, wider.together) == ([[1], [2], []], [[0, 2, 1], [1, 3, 0]])
    assert not Grammar.learn(1, [2, 3], [first]).tuples
