"""Writing sentences in another format, and finding out what that loses."""

import io
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from arcbraid.annotation import Document, Graph, Sentence
from arcbraid.formats import sdp
from arcbraid.formats.conllu import other_comments
from arcbraid.formats.names import UPOS, XPOS, as_graph, choose_graph
from arcbraid.formats.rows import Reading
from arcbraid.formats.streams import write_documents
from arcbraid.formats.table import FORMATS, output_format


def convert(
    documents: Iterable[Document],
    path: str | Path,
    format: str | None = None,
    layer: str | None = None,
) -> Counter[str]:
    """Write the documents, and count the sentences that suffer each kind of loss."""
    target = output_format(path, format)
    losses: Counter[str] = Counter()

    def watched() -> Iterator[Document]:
        chosen = layer
        for document in documents:
            for sentence in document.sentences:
                if FORMATS[target].one_graph:
                    chosen = chosen or choose_graph(sentence)
                losses.update(find_losses(sentence, target, chosen))
            if document.id is not None and target not in ("conllu", "jsonl"):
                losses["document ids"] += len(document)
            yield document

    write_documents(documents if target == "jsonl" else watched(), path, target, layer)
    return +losses


def find_losses(sentence: Sentence, format: str, layer: str | None) -> Iterator[str]:
    """Write a sentence and read it back, so that the answer cannot drift from the writers."""
    target = FORMATS[format]
    assert target.write
    lines = io.StringIO("".join(target.write([sentence], layer)))
    reading = Reading(f"the {format} output", layer if target.one_graph else None)
    back = next((target.read or sdp.read_companion)(lines, reading), Sentence([]))

    if len(back) != len(sentence):
        yield "the boundaries of words without arcs"
    elif back.forms != sentence.forms:
        yield "the words" if format == "cpn" else "white space inside words"
    yield from _lost_layers(sentence, back)
    if target.one_graph and layer not in sentence.graphs and layer not in sentence.trees:
        yield "the difference between no graph and an empty one"
    lost = {
        "sentence ids": sentence.id and sentence.id != back.id,
        "the text": sentence.text and sentence.text != back.surface(),
        "comments": other_comments(sentence.comments) and not back.comments,
        "MISC": sentence.misc and set(sentence.misc) != {"_"} and sentence.misc != back.misc,
        "multiword tokens": sentence.multiwords and not back.multiwords,
        "empty nodes and their arcs": sentence.empty_nodes and not back.empty_nodes,
        "offsets": sentence.starts and not back.starts,
        "confidence": sentence.decisions and not back.decisions,
    }
    yield from (what for what, is_lost in lost.items() if is_lost)


def _lost_layers(sentence: Sentence, back: Sentence) -> Iterator[str]:
    for name, tags in sentence.tags.items():
        moved = name == UPOS and XPOS not in sentence.tags and name not in back.tags
        kept = back.tags.get(XPOS if moved else name)
        if kept is None and any(tags):
            yield f"the layer {name}"
        elif kept and Counter(filter(None, tags)) - Counter(filter(None, kept)):
            yield f"some tags of {name}"
    for name in [*sentence.trees, *sentence.graphs]:
        if name not in back.trees and name not in back.graphs:
            yield f"the layer {name}"
        elif len(back) == len(sentence):
            yield from _lost_arcs(name, as_graph(sentence, name), as_graph(back, name))


def _lost_arcs(name: str, graph: Graph, kept: Graph) -> Iterator[str]:
    missing = set(graph) - set(kept)
    if any(arc.head == 0 for arc in missing):
        yield f"the labels of tops in {name}"
    if any(arc.head and arc.label == "_" for arc in missing):
        yield f"arcs labelled _ in {name}"
    if any(arc.head and arc.label != "_" for arc in missing):
        yield f"a second label on one pair of words in {name}"
    if graph.unknown - kept.unknown:
        yield f"which words of {name} are unannotated"
