"""Several files as one corpus, and the layers that they hold."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from arcbraid.annotation import Document, Layer, Sentence
from arcbraid.annotation.layers import FRAME_SUFFIX, Kind
from arcbraid.errors import InputError, Origin
from arcbraid.files import display_name
from arcbraid.formats import sdp
from arcbraid.formats.joining import add_companion, join
from arcbraid.formats.names import COLUMN_TAGS, ENHANCED, LEMMA, TREE, split_source
from arcbraid.formats.rows import Reading
from arcbraid.formats.shapes import has_cycle, is_connected, tree_faults
from arcbraid.formats.streams import read, read_documents, stream
from arcbraid.formats.table import FORMATS, by_suffix, detect

log = logging.getLogger(__name__)

ACYCLIC_EVIDENCE = 50
"""With fewer graphs than this, the lack of a cycle may well be chance."""


@dataclass(slots=True)
class Corpus:
    sentences: list[Sentence]
    layers: list[Layer]


def _raise(fault: InputError) -> None:
    raise fault


def read_corpus(
    sources: Sequence[str | Path],
    *,
    several_roots: bool = False,
    check_trees: bool = True,
    format: str | None = None,
    on_fault: Callable[[InputError], None] = _raise,
) -> Corpus:
    """Read files given as `[NAME=]FILE`, check them, and join them by sentence id.

    Without `check_trees`, a tree may have cycles and any number of roots, as another parser's
    output may. `on_fault` takes each faulty sentence's error in place of its being raised.
    """
    files: list[tuple[str, list[Sentence]]] = []
    companions = []
    for source in [sources] if isinstance(sources, str | Path) else sources:
        name, path = split_source(source)
        kind = "cpn" if by_suffix(path) == "cpn" else format or detect(path)
        origin = Origin(display_name(path))
        if kind == "cpn":
            sentences = list(stream(path, sdp.read_companion, Reading(path, on_fault=on_fault)))
            companions.append((path, sentences))
        else:
            sentences = list(read(path, kind, name, on_fault=on_fault))
            files.append((kind, sentences))
        if not sentences:
            on_fault(InputError("holds no sentence that can be read", origin))
        elif name and not any(_has_graph(sentence, name) for sentence in sentences):
            on_fault(_no_graph(name, origin))
        _drop_empty_tags(sentences)
        _warn_of_likely_misreading(sentences, origin.file)
        for sentence in sentences if check_trees else ():
            for fault in tree_faults(sentence, several_roots):
                on_fault(fault)

    with_sdp = [sentences for kind, sentences in files if FORMATS[kind].read is sdp.read]
    for path, sentences in companions:
        add_companion(sentences, with_sdp, path)
    # CoNLL-U goes first, because its tags win and it has the text.
    files.sort(key=lambda file: file[0] != "conllu")
    joined = join([sentences for _, sentences in files], on_fault)
    return Corpus(joined, infer_layers(joined, several_roots))


def read_sources(sources: Sequence[str | Path], format: str | None = None) -> Iterator[Document]:
    """Files given as `[NAME=]FILE`, as they are. One is streamed; several are joined in memory."""
    if len(sources) != 1:
        corpus = read_corpus(sources, format=format, check_trees=False)
        yield from (Document([sentence]) for sentence in corpus.sentences)
        return
    name, path = split_source(sources[0])
    if (format or detect(path)) == "jsonl":
        documents = read_documents(path, name, need_words=True)
    else:
        documents = (Document([sentence]) for sentence in read(path, format, name))
    for document in documents:
        if name and any(_has_graph(sentence, name) for sentence in document):
            name = None
        yield document
    if name:
        raise _no_graph(name, Origin(display_name(path)))


def _has_graph(sentence: Sentence, name: str) -> bool:
    """In CoNLL-U, a blank DEPS is no sign of a graph, unless a comment says that it is."""
    return name in sentence.graphs and (
        sentence.in_deps != name
        or bool(sentence.graphs[name].heads)
        or any("DEPS[" in comment for comment in sentence.comments)
    )


def _no_graph(name: str, origin: Origin) -> InputError:
    problem = f"has no graph to call {name!r}; leave out '{name}=', or give a file with one"
    return InputError(problem, origin)


def _drop_empty_tags(sentences: list[Sentence]) -> None:
    for name in _names(sentence.tags for sentence in sentences):
        if not any(any(sentence.tags.get(name, ())) for sentence in sentences):
            for sentence in sentences:
                sentence.tags.pop(name, None)


def _warn_of_likely_misreading(sentences: list[Sentence], file: str) -> None:
    if quoted := next((sentence for sentence in sentences if '""""' in sentence.forms), None):
        log.warning(
            f'{quoted.origin}: the word """" is how a spreadsheet saves one quotation mark; '
            "if that is what happened, save the file without quoting"
        )
    graphs = [sentence.graphs[ENHANCED] for sentence in sentences if ENHANCED in sentence.graphs]
    if 2 * sum(bool(graph.unknown) for graph in graphs) > len(graphs):
        log.warning(
            f"{file}: DEPS is read as a partly annotated enhanced graph; if it holds a semantic "
            f"graph, in which a word may have no head, name it, as in dm={file}"
        )


def _names(layers: Iterable[Iterable[str]]) -> list[str]:
    return list(dict.fromkeys(name for names in layers for name in names))


def infer_layers(sentences: Sequence[Sentence], several_roots: bool = False) -> list[Layer]:
    """The layers of some sentences, with the properties that their names and shapes imply."""
    found = _names(sentence.tags for sentence in sentences)
    tags = _names([[name for name in COLUMN_TAGS if name in found], found])
    trees = _names(sentence.trees for sentence in sentences)
    graphs = _names(sentence.graphs for sentence in sentences)
    layers = [_tag_layer(name, tags) for name in tags]
    layers += [Layer(name, "tree", several_roots=several_roots) for name in trees]
    layers += [_graph_layer(name, sentences, trees) for name in graphs]
    kinds: dict[str, Kind] = {}
    for layer in layers:
        if kinds.setdefault(layer.name, layer.kind) != layer.kind:
            problem = f"{layer.name!r} names both a {kinds[layer.name]} and a {layer.kind} layer"
            raise InputError(f"{problem}; rename one")
    return layers


def _tag_layer(name: str, tags: list[str]) -> Layer:
    if name.endswith(FRAME_SUFFIX):
        return Layer(name, "tag", "frame", base=LEMMA if LEMMA in tags else None)
    return Layer(name, "tag", "edit" if name == LEMMA else "plain")


def _graph_layer(name: str, sentences: Sequence[Sentence], trees: list[str]) -> Layer:
    graphs = [(s.graphs[name], len(s)) for s in sentences if name in s.graphs]
    if name != ENHANCED:
        acyclic = len(graphs) >= ACYCLIC_EVIDENCE and not any(has_cycle(g) for g, _ in graphs)
        return Layer(name, "graph", acyclic=acyclic)
    if TREE not in trees:
        return Layer(name, "graph")
    connected = all(is_connected(graph, words) for graph, words in graphs)
    return Layer(name, "graph", "marker", connected=connected, base=TREE)
