"""What a corpus holds and what is wrong with it: the report of `arcbraid check`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from arcbraid.annotation import Layer, Sentence
from arcbraid.errors import InputError, Origin
from arcbraid.formats.corpus import read_corpus
from arcbraid.formats.names import ENHANCED
from arcbraid.formats.shapes import describe, has_cycle, is_connected, tree_cycle


@dataclass(slots=True)
class LayerSurvey:
    name: str
    kind: str
    sentences: int
    labels: dict[str, int]
    """How often each label occurs, commonest first."""
    unknown: int
    """Words that are unannotated in sentences that have the layer."""
    cycles: list[str]
    """The place of each sentence that has a cycle."""


@dataclass(slots=True)
class Survey:
    sentences: int
    words: int
    longest: int
    multiwords: int
    empty_nodes: int
    layers: list[LayerSurvey]
    warnings: list[str]
    faults: list[str]
    """What training would refuse."""


def survey(
    sources: Sequence[str | Path], format: str | None = None, several_roots: bool = False
) -> Survey:
    """Read a corpus to its end. A sentence that cannot be read is a fault and is not counted."""
    faults: list[InputError] = []
    corpus = read_corpus(
        sources, format=format, several_roots=several_roots, on_fault=faults.append
    )
    faults.sort(
        key=lambda fault: (fault.origin.file, fault.origin.line or 0) if fault.origin else ()
    )
    sentences = corpus.sentences
    return Survey(
        sentences=len(sentences),
        words=sum(map(len, sentences)),
        longest=max(map(len, sentences), default=0),
        multiwords=sum(len(sentence.multiwords) for sentence in sentences),
        empty_nodes=sum(len(sentence.empty_nodes) for sentence in sentences),
        layers=[_survey_layer(layer, sentences) for layer in corpus.layers],
        warnings=[f"{where}: {what}" for where, what in _warnings(sentences)],
        faults=list(map(str, faults)),
    )


def _survey_layer(layer: Layer, sentences: list[Sentence]) -> LayerSurvey:
    labels: Counter[str | None] = Counter()
    count = unknown = 0
    cycles = []
    for sentence in sentences:
        if (tags := sentence.tags.get(layer.name)) is not None:
            labels.update(tags)
            unknown += tags.count(None)
            is_cyclic = False
        elif tree := sentence.trees.get(layer.name):
            labels.update(tree.labels)
            unknown += tree.heads.count(None)
            is_cyclic = bool(tree_cycle(tree))
        elif graph := sentence.graphs.get(layer.name):
            labels.update([*graph.labels, *(arc.label for arc in graph.empty_arcs)])
            unknown += len(graph.unknown)
            is_cyclic = has_cycle(graph)
        else:
            continue
        count += 1
        if is_cyclic:
            cycles.append(str(sentence.origin))
    known = {label: number for label, number in labels.most_common() if label}
    return LayerSurvey(layer.name, layer.kind, count, known, unknown, cycles)


def _warnings(sentences: list[Sentence]) -> Iterator[tuple[Origin | None, str]]:
    first_lines: dict[tuple[str, str], int | None] = {}
    for sentence in sentences:
        origin, name = sentence.origin, describe(sentence)
        if sentence.id and origin:
            first = first_lines.setdefault((origin.file, sentence.id), origin.line)
            if first != origin.line:
                yield origin, f"{name} has the same id as the one on line {first}"
        graph = sentence.graphs.get(ENHANCED)
        if graph and not is_connected(graph, len(sentence)):
            yield origin, f"the enhanced graph of {name} does not reach every word"
        if sentence.text:
            written = "".join(form for form, _ in sentence.tokens())
            if "".join(sentence.text.split()) != "".join(written.split()):
                yield origin, f"the words of {name} do not spell its text"
