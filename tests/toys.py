"""Small models, corpora and states for tests."""

import random

import numpy as np

from arcbraid import Graph, Layer, Sentence, Tree
from arcbraid.decoding.arrays import IMPOSSIBLE
from arcbraid.decoding.shortlist import shortlist
from arcbraid.decoding.state import Grid, State
from arcbraid.decoding.view import Scores
from arcbraid.training.config import merge

LAYERS = [Layer("pos", "tag"), Layer("tree", "tree"), Layer("roles", "graph")]
LABELS = 3

NETWORKS = {
    "fast": {
        "feature_width": 16,
        "input_width": 32,
        "lstm_width": 24,
        "lstm_layers": 1,
        "arc_rank": 16,
        "state_width": 16,
        "pair_width": 16,
        "dropout": 0,
        "feature_dropout": 0,
        "word_dropout": 0,
    },
    "bernard2021": {
        "affix_width": 16,
        "tag_width": 8,
        "label_width": 8,
        "lstm_width": 16,
        "mlp_width": 32,
    },
}


def tiny_config(epochs=1, kind="fast", **changes):
    config = {
        "words": {"vectors": "none", "buckets": 512},
        "network": {"kind": kind, **NETWORKS[kind]},
        "training": {
            "phases": [{"epochs": epochs, "evaluations": 1}],
            "batch_words": 60,
            "segmenter": False,
            "precision": "float32",
        },
    }
    return merge(config, changes)


def toy_corpus(count, seed=0):
    """Sentences such as "the cats see a dog", with tags, a tree and a graph."""
    draw = random.Random(seed).choice
    sentences = []
    for number in range(count):
        nouns = ["cats", "dogs", "birds", "people"]
        forms = [draw(["the", "some"]), draw(nouns), draw(["see", "chase", "like"])]
        tags, heads, labels = ["DET", "NOUN", "VERB"], [2, 3, 0], ["det", "nsubj", "root"]
        arcs = [(3, 2, "agent"), (0, 3, "root")]
        if draw([True, False]):
            forms, tags = [*forms, draw(nouns)], [*tags, "NOUN"]
            heads, labels, arcs = [*heads, 3], [*labels, "obj"], [*arcs, (3, 4, "theme")]
        trees, graphs = {"tree": Tree(heads, labels)}, {"roles": Graph.from_arcs(arcs)}
        sentences.append(Sentence(forms, {"upos": tags}, trees, graphs, id=f"s{number}"))
    return sentences


def random_priors(random, grid, layers):
    heads = np.arange(grid.width)
    impossible = (heads > grid.lengths[grid.sentences, None]) | (heads == grid.positions[:, None])
    priors = []
    for layer in layers:
        if layer.kind != "tag":
            prior = np.float32(3 * random.normal(size=impossible.shape) + IMPOSSIBLE * impossible)
            priors.append(prior - (prior.max(1, keepdims=True) if layer.kind == "tree" else 3))
    return priors


def empty_state(random, lengths, layers=LAYERS):
    """A state in which every pair is a candidate."""
    grid = Grid(lengths)
    priors = random_priors(random, grid, layers)
    return State(grid, layers, priors, shortlist(grid, priors, 0))


def random_outputs(random, words, pairs, layers):
    def table(rows):
        logits = 3 * random.normal(size=(rows, LABELS))
        return np.float32(logits - np.log(np.exp(logits).sum(1, keepdims=True)))

    tags = sum(layer.kind == "tag" for layer in layers)
    arcs = len(layers) - tags
    gates = [random.normal(size=shape) * 2 for shape in ((words, 2 + tags), (pairs, arcs, 2))]
    return [*map(np.float32, gates), *(table(n) for n in [words] * tags + [pairs] * arcs)]


def random_scores(random, state, question):
    layers = state.tag_layers + state.arc_layers
    return Scores.of(random_outputs(random, *map(len, question), layers), state)


def random_network(random, grid, layers):
    def network(stage, inputs):
        if stage == "encoder":
            return [None, *random_priors(random, grid, layers)]
        return random_outputs(random, len(inputs["asked"]), len(inputs["heads"]), layers)

    return network


def arcs_of(state, layer):
    """{(head, dependent): label}, by flat position."""
    built = state.built(layer)
    pairs = zip(state.heads[built].tolist(), state.dependents[built].tolist(), strict=True)
    return dict(zip(pairs, state.arcs.labels[built, layer].tolist(), strict=True))
