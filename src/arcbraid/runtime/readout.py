"""The step from a finished state back to sentences. It works on whole columns of a batch."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from arcbraid.annotation import Decisions, Graph, Sentence, Tree
from arcbraid.decoding.arrays import Floats, Ints, sigmoid
from arcbraid.decoding.state import Cells, State
from arcbraid.runtime.codecs import CODECS
from arcbraid.runtime.inventory import BOTH, Inventory, Labels
from arcbraid.runtime.keeping import restore


def log_odds(confidence: Floats) -> Floats:
    confidence = np.clip(confidence.astype(np.float64), 1e-6, 1 - 1e-6)
    return np.log(confidence / (1 - confidence))


class Readout:
    def __init__(self, inventory: Inventory) -> None:
        order = list(CODECS)
        self._names = {
            labels.layer.name: np.array([None, *labels.names], object)
            for labels in inventory.labels
        }
        self._layers = sorted(
            [*enumerate(inventory.tags), *enumerate(inventory.arcs)],
            key=lambda item: order.index(item[1].layer.codec),
        )

    def fill(
        self,
        sentences: Sequence[Sentence],
        state: State,
        given: Sequence[Sentence] | None,
        confidence: bool,
    ) -> None:
        """Give each sentence its layers. Cells of `given` are written as the user wrote them."""
        edges = np.append(state.grid.roots, state.grid.size)
        word_spans = _spans(state.grid.words, edges)
        for index, labels in self._layers:
            layer = labels.layer
            if layer.kind == "tag":
                cells, rows, spans = state.tags, state.grid.words, word_spans
            else:
                cells, rows = state.arcs, state.built(index)
                rows = rows[np.argsort(state.keys[rows], kind="stable")]
                owners = state.dependents[rows]
                spans = _spans(owners, edges)
            names = self._names[layer.name][cells.labels[rows, index]].tolist()
            if confidence:
                _add_decisions(sentences, spans, labels, cells, rows, index)
            if layer.kind == "tag":
                _fill_tags(sentences, spans, labels, names)
            else:
                heads = state.grid.positions[state.heads[rows]].tolist()
                dependents = state.grid.positions[owners].tolist()
                fill = _fill_trees if layer.kind == "tree" else _fill_graphs
                fill(sentences, spans, labels, heads, dependents, names)
            for sentence, source in zip(sentences, given or (), strict=False):
                restore(sentence, source, layer)


def _spans(positions: Ints, edges: Ints) -> list[slice]:
    """Each sentence's stretch of some sorted positions."""
    return [slice(start, end) for start, end in pairwise(positions.searchsorted(edges).tolist())]


def _add_decisions(
    sentences: Sequence[Sentence],
    spans: list[slice],
    labels: Labels,
    cells: Cells,
    rows: Ints,
    index: int,
) -> None:
    slope, intercept = labels.calibration
    calibrated = sigmoid(slope * log_odds(cells.confidence[rows, index]) + intercept)
    confidence, steps = calibrated.tolist(), cells.steps[rows, index].tolist()
    for sentence, span in zip(sentences, spans, strict=True):
        sentence.decisions = sentence.decisions or {}
        sentence.decisions[labels.layer.name] = Decisions(confidence[span], steps[span])


def _fill_tags(
    sentences: Sequence[Sentence], spans: list[slice], labels: Labels, names: list[Any]
) -> None:
    name, decode = labels.layer.name, labels.codec.decode
    for sentence, span in zip(sentences, spans, strict=True):
        sentence.tags[name] = decode(sentence, names[span])  # type: ignore[assignment]


def _fill_trees(
    sentences: Sequence[Sentence],
    spans: list[slice],
    labels: Labels,
    heads: list[Any],
    dependents: list[int],
    names: list[Any],
) -> None:
    name = labels.layer.name
    for sentence, span in zip(sentences, spans, strict=True):
        tree = sentence.trees[name] = Tree(heads[span], names[span])
        if len(tree.heads) < len(sentence.forms):  # Without repair, a word may have no head.
            decisions = sentence.decisions and sentence.decisions[name]
            columns: list[tuple[list[Any], Any]] = [(tree.heads, None), (tree.labels, None)]
            if decisions:
                columns += [(decisions.confidence, 0.0), (decisions.steps, 0)]
            for word in sorted(set(range(1, len(sentence) + 1)).difference(dependents[span])):
                for values, blank in columns:
                    values.insert(word - 1, blank)


def _fill_graphs(
    sentences: Sequence[Sentence],
    spans: list[slice],
    labels: Labels,
    heads: list[int],
    dependents: list[int],
    names: list[str],
) -> None:
    name, decode = labels.layer.name, labels.codec.decode
    has_doubles = any(BOTH in each for each in set(names))
    for sentence, span in zip(sentences, spans, strict=True):
        graph = sentence.graphs[name] = Graph(heads[span], dependents[span], names[span])
        if has_doubles:
            graph.labels = [part for label in graph.labels for part in label.split(BOTH)]
            arcs = [at for at, label in enumerate(names[span]) for _ in label.split(BOTH)]
            _select(sentence, name, arcs)
        graph.labels = decode(sentence, graph.labels)
        if has_doubles:  # Written labels may sort otherwise than predicted ones, or coincide.
            unique = {(arc.dependent, arc.head, arc.label): at for at, arc in enumerate(graph)}
            arcs = [unique[arc] for arc in sorted(unique)]
            graph.labels = [graph.labels[at] for at in arcs]
            _select(sentence, name, arcs)


def _select(sentence: Sentence, name: str, arcs: list[int]) -> None:
    """Rearrange the columns that run beside a graph's labels."""
    graph = sentence.graphs[name]
    columns: list[list[Any]] = [graph.heads, graph.dependents]
    if sentence.decisions:
        columns += [sentence.decisions[name].confidence, sentence.decisions[name].steps]
    for values in columns:
        values[:] = [values[at] for at in arcs]
