"""Our own JSON Lines: a document on each line, with every layer in columns."""

from collections.abc import Iterable, Iterator
from itertools import chain
from types import NoneType
from typing import Any

from arcbraid.annotation import (
    Decisions,
    Document,
    EmptyArc,
    EmptyNode,
    Graph,
    Multiword,
    Node,
    Sentence,
    Tree,
)
from arcbraid.errors import InputError, Origin
from arcbraid.formats.cells import parse_empty_node
from arcbraid.formats.conllu import without_layer_list
from arcbraid.formats.records import Fields, align, json_line, numbered_lines, parse_json
from arcbraid.formats.rows import Reading, one_line, parse_head, spacing

_ARC_KEYS = ("heads", "dependents", "labels")


def write_documents(documents: Iterable[Document]) -> Iterator[str]:
    return map(json_line, map(to_json, documents))


def to_json(document: Document) -> dict[str, Any]:
    """A document as a line of JSON Lines has it. The lists are shared, not copied."""
    sentences = list(map(_sentence_to_json, document.sentences))
    return {"id": document.id, "text": document.text, "sentences": sentences}


def _sentence_to_json(sentence: Sentence) -> dict[str, Any]:
    record: dict[str, Any] = {
        "id": sentence.id,
        "text": sentence.text,
        "words": sentence.forms,
        "starts": sentence.starts,
        "ends": sentence.ends,
        "tags": sentence.tags,
        "trees": {
            name: {"heads": tree.heads, "labels": tree.labels}
            for name, tree in sentence.trees.items()
        },
        "graphs": {name: _graph_to_json(graph) for name, graph in sentence.graphs.items()},
        "misc": sentence.misc,
        "comments": sentence.comments,
    }
    if sentence.multiwords:
        record["multiwords"] = [token._asdict() for token in sentence.multiwords]
    if sentence.empty_nodes:
        record["empty_nodes"] = [n._asdict() | {"id": str(n.id)} for n in sentence.empty_nodes]
    if sentence.decisions:
        record["decisions"] = {
            name: {"confidence": made.confidence, "steps": made.steps}
            for name, made in sentence.decisions.items()
        }
    return {key: value for key, value in record.items() if value}


def _graph_to_json(graph: Graph) -> dict[str, Any]:
    record: dict[str, Any] = {
        "heads": graph.heads,
        "dependents": graph.dependents,
        "labels": graph.labels,
    }
    if graph.unknown:
        record["unknown"] = sorted(graph.unknown)
    if graph.empty_arcs:
        record["empty_arcs"] = [
            {"head": str(head), "dependent": str(dependent), "label": label}
            for head, dependent, label in graph.empty_arcs
        ]
    return record


def read(lines: Iterable[str], reading: Reading) -> Iterator[Sentence]:
    return chain.from_iterable(read_segmented(lines, reading))


def read_segmented(lines: Iterable[str], reading: Reading) -> Iterator[Document]:
    return reading.each(_values(lines, reading), _parse_segmented)


def read_documents(lines: Iterable[str], reading: Reading) -> Iterator[Document]:
    return reading.each(_values(lines, reading), _parse)


def _values(lines: Iterable[str], reading: Reading) -> Iterator[tuple[int | None, Any]]:
    """Each JSON value with its line. A `.json` file may instead be one list, or one object."""
    if reading.file.lower().removesuffix(".gz").endswith(".json"):
        lines = list(lines)
        text = "".join(lines)
        if text.lstrip().startswith(("[", "{\n")):
            whole = parse_json(text, 1, reading)
            return ((None, value) for value in (whole if isinstance(whole, list) else [whole]))
    return reading.each(numbered_lines(lines), lambda x, _: (x[0], parse_json(x[1], x[0], reading)))


def _parse_segmented(item: tuple[int | None, Any], reading: Reading) -> Document:
    document = _parse(item, reading)
    if not document.sentences and (document.text or "").strip():
        raise reading.fault("the document has text but no words; use `arcbraid parse`", item[0])
    return document


def _parse(item: tuple[int | None, Any], reading: Reading) -> Document:
    document = from_json(item[1], Origin(reading.file, item[0]), words_only=reading.words_only)
    for sentence in document.sentences:
        reading.name_graph(sentence)
    return document


def from_json(value: Any, origin: Origin | None = None, *, words_only: bool = False) -> Document:
    """A document from a text, or from an object with `text`, `tokens` or `sentences`."""
    if isinstance(value, str):
        return Document([], value)
    if not isinstance(value, dict):
        raise InputError('a document is an object, such as {"text": "She left."}', origin)
    fields = Fields(value, origin)
    document = Document([], fields.get("text", str), fields.get("id", str, int))
    key = next((k for k in ("sentences", "tokens", "words") if value.get(k) is not None), None)
    if key is None:
        if document.text is None:
            raise fields.missing('"text", "tokens" or "sentences"')
        return document

    items = fields.need(key, list)
    if key != "sentences" and items and not isinstance(items[0], list):
        items = [fields.column(key, str)]
    else:
        fields.column(key, dict, list)
    for item in items:
        record = Fields({"words": item} if isinstance(item, list) else item, origin)
        sentence = _parse_words(record)
        if words_only:
            sentence.comments = without_layer_list(sentence.comments)
        else:
            _add_layers(sentence, record)
        document.sentences.append(sentence)
    if document.text and not any(s.starts or s.text or s.misc for s in document.sentences):
        _locate(document.sentences, document.text)
    return document


def _locate(sentences: list[Sentence], text: str) -> None:
    """Give offsets and spacing to tokens that came with their text, if they spell it."""
    spans = align([form for sentence in sentences for form in sentence.forms], text)
    if spans is None:
        return
    first = 0
    for sentence in sentences:
        own = spans[first : first + len(sentence)]
        sentence.starts, sentence.ends = map(list, zip(*own, strict=True))
        sentence.text = one_line(text[own[0][0] : own[-1][1]])
        sentence.misc = spacing(own)
        first += len(sentence)


def _parse_words(record: Fields) -> Sentence:
    forms = record.column("words", str) or record.column("tokens", str)
    if not forms or not all(map(str.strip, forms)):
        raise InputError('a sentence needs "words", none of them blank', record.origin)

    def optional(key: str, kind: type) -> list[Any] | None:
        return record.column(key, kind, length=len(forms)) if record.values.get(key) else None

    id = record.get("id", str, int)
    sentence = Sentence(
        forms,
        id=None if id is None else str(id),
        text=record.get("text", str),
        starts=optional("starts", int),
        ends=optional("ends", int),
        misc=optional("misc", str),
        comments=record.column("comments", str) or (),
        multiwords=[
            Multiword(
                token.need("first", int),
                token.need("last", int),
                *[token.get(key, str) or "_" for key in Multiword._fields[2:]],
            )
            for token in record.objects("multiwords")
        ]
        or (),
        origin=record.origin,
    )
    if any(line[:1] != "#" or "\n" in line or "\r" in line for line in sentence.comments):
        raise InputError("each comment must be one line that begins with #", record.origin)
    covered = 0
    for first, last, *_ in sentence.multiwords:
        if not covered < first <= last <= len(forms):
            problem = f"multiword {first}-{last} overlaps another or is not among the words"
            raise InputError(problem, record.origin)
        covered = last
    return sentence


def _add_layers(sentence: Sentence, record: Fields) -> None:
    words = len(sentence)
    for node in record.objects("empty_nodes"):
        id = parse_empty_node(node.need("id", str))
        if id is None or id.word > words:
            raise InputError("the id of an empty node is WORD.NUMBER, as in 5.1", record.origin)
        cells = [node.get(key, str) or "_" for key in EmptyNode._fields[1:]]
        sentence.empty_nodes = [*sentence.empty_nodes, EmptyNode(id, *cells)]

    tags, trees, graphs, decisions = map(record.child, ("tags", "trees", "graphs", "decisions"))
    for name in tags.values:
        sentence.tags[name] = tags.column(name, str, NoneType, length=words)
    for name in trees.values:
        tree = trees.child(name)
        heads = tree.column("heads", int, NoneType, length=words)
        _check_range("heads", heads, 0, sentence)
        sentence.trees[name] = Tree(heads, tree.column("labels", str, NoneType, length=words))
    for name in graphs.values:
        sentence.graphs[name] = _parse_graph(graphs.child(name), sentence)
    for name in decisions.values:
        made, graph = decisions.child(name), graphs.child(name)
        count = len(graph.column("heads", int)) if name in sentence.graphs else words
        confidence = list(map(float, made.column("confidence", float, int, length=count)))
        steps = made.column("steps", int, length=count)
        if name in sentence.graphs:  # Follow the arcs, which have been sorted.
            arcs = zip(*[graph.values.get(key) or () for key in _ARC_KEYS], strict=True)
            places = {arc: place for place, arc in enumerate(arcs)}
            order = [places[arc] for arc in sentence.graphs[name]]
            confidence, steps = [confidence[i] for i in order], [steps[i] for i in order]
        sentence.decisions = {**(sentence.decisions or {}), name: Decisions(confidence, steps)}


def _parse_graph(record: Fields, sentence: Sentence) -> Graph:
    heads = record.column("heads", int)
    dependents = record.column("dependents", int, length=len(heads))
    labels = record.column("labels", str, length=len(heads))
    unknown = record.column("unknown", int)
    _check_range("heads", heads, 0, sentence)
    _check_range("dependents", dependents, 1, sentence)
    _check_range("unknown", unknown, 1, sentence)
    if not all(labels):
        raise InputError("an arc has an empty label; give it one", record.origin)

    nodes = {str(node.id): node.id for node in sentence.empty_nodes}

    def end(arc: Fields, key: str) -> Node:
        id = arc.need(key, str)
        node = nodes.get(id) or Node(parse_head(id, len(sentence), record.origin))
        _check_range(key, [node.word], int(key == "dependent" and not node.empty), sentence)
        return node

    graph = Graph.from_arcs(zip(heads, dependents, labels, strict=True))
    graph.unknown = frozenset(unknown)
    graph.empty_arcs = tuple(
        EmptyArc(end(arc, "head"), end(arc, "dependent"), arc.need("label", str))
        for arc in record.objects("empty_arcs")
    )
    return graph


def _check_range(key: str, numbers: list[Any], least: int, sentence: Sentence) -> None:
    for number in numbers:
        if number is not None and not least <= number <= len(sentence):
            problem = f'"{key}" holds {number}, which is no word; use {least} to {len(sentence)}'
            raise InputError(problem, sentence.origin)
