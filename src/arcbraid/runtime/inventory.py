"""A model's layers and labels, and the step from sentences to arrays of label ids."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby

import numpy as np

from arcbraid.annotation import Arc, Layer, Sentence
from arcbraid.decoding.arrays import Bools, Ints
from arcbraid.decoding.grammar import Grammar
from arcbraid.decoding.state import UNLABELLED, Grid, Known
from arcbraid.runtime.codecs import CODECS, Codec, Lexicon, column

BOTH = "\n"
"""Joins the labels of a pair of words that has several arcs in one graph."""


@dataclass
class Labels:
    """The labels that the network predicts for one layer. `names[0]` has id 1."""

    layer: Layer
    names: list[str] = field(default_factory=list)
    from_root: list[str] = field(default_factory=list)
    """The labels seen on arcs from 0, and below those seen on other arcs."""
    from_words: list[str] = field(default_factory=list)
    lexicon: Lexicon = field(default_factory=dict)
    calibration: tuple[float, float] = (1.0, 0.0)
    """Slope and intercept from the log odds of the network's confidence to the true ones."""

    @cached_property
    def codec(self) -> Codec:
        return CODECS[self.layer.codec](self.layer, self.lexicon)

    @cached_property
    def ids(self) -> dict[str | None, int]:
        return {name: index for index, name in enumerate(self.names, 1)}

    def learn(self, sentences: Sequence[Sentence]) -> None:
        """Append the labels of a corpus, commonest first."""
        sentences = [each for each in sentences if column(each, self.layer) is not None]
        self.codec.learn(sentences)
        counts: Counter[str | None] = Counter()
        for sentence in sentences:
            if self.layer.kind == "tag":
                counts.update(self.tags(sentence))
                continue
            for head, _, label in self.arcs(sentence):
                counts[label] += 1
                seen = self.from_words if head else self.from_root
                if label is not None and label not in seen:
                    seen.append(label)
        self.names += [n for n, _ in counts.most_common() if n is not None and n not in self.ids]
        vars(self).pop("ids", None)

    def tags(self, sentence: Sentence) -> list[str | None]:
        return self.codec.encode(sentence, sentence.tags[self.layer.name])

    def arcs(self, sentence: Sentence) -> Iterator[Arc]:
        """The arcs as the network predicts them: encoded, and one to a pair."""
        if self.layer.kind == "tree":
            yield from sentence.trees[self.layer.name]
            return
        graph = sentence.graphs[self.layer.name]
        labels = self.codec.encode(sentence, list(graph.labels))
        arcs = sorted(zip(graph.dependents, graph.heads, labels, strict=True))
        for (dependent, head), same in groupby(arcs, lambda arc: arc[:2]):
            if head != dependent:
                yield Arc(head, dependent, BOTH.join(str(label) for _, _, label in same))


@dataclass(frozen=True)
class Encoded:
    """The known annotation of one sentence."""

    tags: Ints  # [words, G]
    arcs: Ints  # [N, 4]: layer, dependent, head, label
    complete: Bools  # [words, A]


class Inventory:
    def __init__(
        self,
        labels: Sequence[Labels],
        inputs: Sequence[Labels] = (),
        grammar: Grammar | None = None,
    ) -> None:
        """A `peng2017` model has a grammar, and may read `inputs`, tags that it never predicts."""
        self.inputs, self.grammar = list(inputs), grammar
        self.labels = list(labels)
        self.layers = [each.layer for each in labels]
        self.tags = [each for each in labels if each.layer.kind == "tag"]
        self.arcs = [each for each in labels if each.layer.kind != "tag"]

    def encode(self, sentence: Sentence) -> Encoded:
        tags = np.zeros((len(sentence), len(self.tags + self.inputs)), np.int64)
        for index, labels in enumerate(self.tags + self.inputs):
            if labels.layer.name in sentence.tags:
                tags[:, index] = [labels.ids.get(tag, 0) for tag in labels.tags(sentence)]

        arcs = []
        complete = np.zeros((len(sentence), len(self.arcs)), bool)
        for index, labels in enumerate(self.arcs):
            if column(sentence, labels.layer) is None:
                continue
            arcs += [
                (index, dependent, head, labels.ids.get(label, UNLABELLED))
                for head, dependent, label in labels.arcs(sentence)
            ]
            if labels.layer.kind == "tree":
                heads = sentence.trees[labels.layer.name].heads
                complete[:, index] = [head is not None for head in heads]
            else:
                graph = sentence.graphs[labels.layer.name]
                # No empty node is predicted, so what its dependents should get is unknown.
                complete[:, index] = True
                complete[[word - 1 for word in graph.unknown | graph.orphans()], index] = False
        return Encoded(tags, np.array(arcs, np.int64).reshape(-1, 4), complete)


def collate(sentences: Sequence[Encoded], grid: Grid) -> Known:
    tags = np.zeros((grid.size, sentences[0].tags.shape[1]), np.int64)
    tags[grid.words] = np.concatenate([sentence.tags for sentence in sentences])
    complete = np.zeros((grid.size, sentences[0].complete.shape[1]), bool)
    complete[grid.words] = np.concatenate([sentence.complete for sentence in sentences])
    layers, dependents, heads, labels = np.concatenate([each.arcs for each in sentences]).T
    roots = np.repeat(grid.roots, [len(sentence.arcs) for sentence in sentences])
    return Known(tags, grid.keys(roots + dependents, roots + heads), layers, labels, complete)
