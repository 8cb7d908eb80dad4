"""How alike in structure the trees and graphs of one corpus are (Oepen et al. 2015)."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from arcbraid.annotation import Layer, Sentence
from arcbraid.scoring.alignment import align
from arcbraid.scoring.arcs import Arcs, compare
from arcbraid.scoring.counts import Mask, percent
from arcbraid.scoring.structures import punctuation_by_tag


class Similarity(NamedTuple):
    """The unlabelled F1 of one layer against another, in percent, tops left out."""

    first: str
    second: str
    sentences: int
    """How many sentences have both layers. The others are left out."""
    directed: float
    undirected: float
    directed_without_punctuation: float
    undirected_without_punctuation: float


def similarities(sentences: Sequence[Sentence], layers: Sequence[Layer]) -> list[Similarity]:
    """Compare every two tree or graph layers that share a sentence."""
    alignment = align(sentences, sentences)
    structures = [layer for layer in layers if layer.kind != "tag"]
    arcs = {layer: compare(alignment, layer).gold for layer in structures}
    punctuation = punctuation_by_tag(sentences, layers)
    results = []
    for first, second in combinations(structures, 2):
        parallel = [_has(sentence, first) and _has(sentence, second) for sentence in sentences]
        if not any(parallel):
            continue
        # The root is never among the words kept, which drops the tops.
        words = np.repeat([False, *parallel], [1, *map(len, sentences)])
        scores = (
            _overlap(arcs[first], arcs[second], kept, directed=directed)
            for kept in (words, words & ~punctuation)
            for directed in (True, False)
        )
        results.append(Similarity(first.name, second.name, sum(parallel), *scores))
    return results


def _has(sentence: Sentence, layer: Layer) -> bool:
    return layer.name in (sentence.trees if layer.kind == "tree" else sentence.graphs)


def _overlap(first: Arcs, second: Arcs, words: Mask, *, directed: bool) -> float:
    """F1 over the pairs of `words` that the two sets of arcs join."""
    pairs = []
    for arcs in first, second:
        ends = np.stack([arcs.heads, arcs.dependents])[
            :, words[arcs.heads] & words[arcs.dependents]
        ]
        if not directed:
            ends.sort(axis=0)
        pairs.append(np.unique(ends[0] * len(words) + ends[1]))
    return percent(2 * len(np.intersect1d(pairs[0], pairs[1])), sum(map(len, pairs)))
