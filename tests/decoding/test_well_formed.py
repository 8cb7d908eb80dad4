"""Whatever a network says, an episode ends, and its layers meet their conditions."""

import networkx as nx
import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from toys import LABELS, arcs_of, random_network

from arcbraid import Layer
from arcbraid.decoding.episode import decode
from arcbraid.decoding.state import Grid, Known
from arcbraid.decoding.trees import best_tree, faulty_sentences
from arcbraid.decoding.view import crosses
from arcbraid.settings import DecodingSettings

seeds = st.integers(0, 2**32)
lengths = st.lists(st.integers(1, 9), min_size=1, max_size=4)
decodings = st.builds(
    DecodingSettings,
    order=st.sampled_from(["free", "sequential"]),
    steps=st.sampled_from(["wide", "single"]),
    thresholds=st.sampled_from([(), (0.9, 0.5)]),
    shortlist=st.sampled_from([0, 0.3]),
    step_limit=st.just(6),
)
LAYERS = [
    Layer("pos", "tag"),
    Layer("tree", "tree"),
    Layer("acyclic", "graph", acyclic=True),
    Layer("connected", "graph", connected=True),
    Layer("both", "graph", acyclic=True, connected=True),
    Layer("forest", "tree", several_roots=True),
]


def assert_well_formed(state):
    assert state.tags.labels[state.grid.words].all()
    for index, layer in enumerate(state.arc_layers):
        arcs = arcs_of(state, index)
        for root, length in zip(state.grid.roots, state.grid.lengths, strict=True):
            graph = nx.DiGraph([arc for arc in arcs if root < arc[1] <= root + length])
            graph.add_nodes_from(range(root, root + length + 1))
            assert len(graph) == length + 1
            assert nx.number_of_selfloops(graph) == 0
            if layer.kind == "tree":
                assert nx.is_arborescence(graph)
                assert layer.several_roots or graph.out_degree(root) == 1
            assert not layer.acyclic or nx.is_directed_acyclic_graph(graph)
            assert not layer.connected or len(nx.descendants(graph, root)) == length


@given(seeds, lengths, decodings, st.booleans())
def test_every_layer_meets_its_conditions(seed, lengths, settings, with_trees):
    grid = Grid(lengths)
    layers = [layer for layer in LAYERS if with_trees or layer.kind != "tree"]
    network = random_network(np.random.default_rng(seed), grid, layers)
    state = decode(network, {}, grid, layers, settings)
    assert_well_formed(state)
    assert state.step <= settings.step_limit + 1  # and repair


@given(seeds, lengths, decodings)
def test_given_cells_survive_steps_and_repair(seed, lengths, settings):
    random, grid = np.random.default_rng(seed), Grid(lengths)
    source = decode(random_network(random, grid, LAYERS), {}, grid, LAYERS, settings)
    pairs, layers = np.nonzero(source.arcs.labels * (random.random(source.arcs.labels.shape) < 0.5))
    # Some arcs are given without their label.
    labels = np.where(random.random(len(pairs)) < 0.8, source.arcs.labels[pairs, layers], -1)
    complete = np.zeros_like(source.complete)
    is_tree = np.isin(layers, [0, 4])
    complete[source.dependents[pairs[is_tree]], layers[is_tree]] = True
    tags = random.integers(0, LABELS + 1, source.tags.labels.shape) * grid.is_word[:, None]
    known = Known(tags, source.keys[pairs], layers, labels, complete)

    state = decode(random_network(random, grid, LAYERS), {}, grid, LAYERS, settings, known)
    assert_well_formed(state)
    assert (state.tags.labels == tags)[tags > 0].all()
    found = state.arcs.labels[state.find(source.keys)[pairs], layers]
    assert np.where(labels > 0, found == labels, found > 0).all()


@given(seeds, st.integers(2, 12))
def test_best_tree_equals_networkx(seed, size):
    scores = np.random.default_rng(seed).normal(size=(size, size))
    graph = nx.DiGraph()
    graph.add_weighted_edges_from(
        (head, word, 10 + scores[word, head])
        for word in range(1, size)
        for head in range(size)
        if head != word
    )
    expected = set(nx.maximum_spanning_arborescence(graph).edges)
    assert set(zip(best_tree(scores), range(1, size), strict=True)) == expected


@given(seeds, st.integers(1, 6))
def test_faults_are_found_exactly_where_heads_are_no_tree(seed, length):
    heads = np.random.default_rng(seed).integers(0, length + 1, length).tolist()
    graph = nx.DiGraph(list(zip(heads, range(1, length + 1), strict=True)))
    is_tree = heads.count(0) == 1 and nx.is_arborescence(graph)
    parents = np.array([length + 1, *heads, length + 1])
    assert len(faulty_sentences(Grid([length]), parents, several_roots=False)) == (not is_tree)


@given(seeds, st.integers(2, 9))
def test_crossing_matches_its_definition(seed, size):
    parents = np.array([size, *np.random.default_rng(seed).integers(0, size + 1, size - 1), size])
    dependents, heads = np.nonzero(~np.eye(size, dtype=bool))
    arcs = [(word, parents[word]) for word in range(size) if parents[word] < size]
    ends = arcs + [arc[::-1] for arc in arcs]
    expected = [
        any(
            min(pair) < inner < max(pair) and not min(pair) <= outer <= max(pair)
            for inner, outer in ends
        )
        for pair in zip(dependents, heads, strict=True)
    ]
    assert crosses(parents, dependents, heads).tolist() == expected
