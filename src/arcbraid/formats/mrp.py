"""The JSON Lines of the MRP shared tasks, for flavour 0: graphs whose nodes are words."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from datetime import date
from typing import Any

from arcbraid.annotation import NO_TAG, TOP, Graph, Sentence
from arcbraid.errors import Origin
from arcbraid.formats.names import LEMMA, SDP, UPOS, XPOS, as_graph, frame_of, with_graph
from arcbraid.formats.records import Fields, align, json_line, numbered_lines, parse_json
from arcbraid.formats.rows import Reading, one_line, pos_tags, spacing

Span = tuple[int, int]

_SPLITTERS = (re.compile(r"\S+"), re.compile(r"\w+|\S"))


def read(lines: Iterable[str], reading: Reading) -> Iterator[Sentence]:
    return reading.each(numbered_lines(lines), _parse)


def _parse(numbered: tuple[int, str], reading: Reading) -> Sentence:
    line = numbered[0]
    value = parse_json(numbered[1], line, reading)
    if not isinstance(value, dict):
        raise reading.fault("each line of an MRP file is one object", line)
    record = Fields(value, Origin(reading.file, line))
    if flavor := record.get("flavor", int):
        raise reading.fault(f"flavor {flavor} has nodes that are not words; only 0 is read", line)
    text = record.need("input", str)
    nodes = sorted(record.objects("nodes"), key=_anchor)

    spans: list[Span] = []
    words: dict[int, int] = {}
    for node in nodes:
        id, (start, end) = node.need("id", int), _anchor(node)
        previous = spans[-1][1] if spans else 0
        if id in words or not (previous <= start < end <= len(text) and text[start:end].strip()):
            problem = f"node {id} needs an id and a stretch of the input that no other node has"
            raise reading.fault(problem, line)
        spans += _omitted_words(text, previous, start, id - next(reversed(words), -1) - 1)
        spans.append((start, end))
        words[id] = len(spans)
    spans += _omitted_words(text, spans[-1][1] if spans else 0, len(text), None)
    if _anchors_fit_only_if_composed(text, nodes):
        problem = "the anchors count composed letters, but the input is decomposed; save it as NFC"
        raise reading.fault(problem, line)
    if not spans:
        raise reading.fault('"input" is blank; give the text of the sentence', line)

    id = record.get("id", str, int)
    sentence = Sentence(
        [one_line(text[start:end]) for start, end in spans],
        id=None if id is None else str(id),
        text=one_line(text),
        misc=spacing(spans),
        origin=record.origin,
    )
    if reading.words_only:
        return sentence

    def word(id: int) -> int:
        if id not in words:
            raise reading.fault(f"a top or an edge names node {id}, which is not there", line)
        return words[id]

    name = reading.layer or record.get("framework", str) or SDP
    arcs = [(0, word(id), TOP) for id in record.column("tops", int)]
    for edge in record.objects("edges"):
        if not edge.get("label", str):
            raise edge.missing('a "label"')
        source, target = edge.need("source", int), edge.need("target", int)
        arcs.append((word(source), word(target), edge.values["label"]))
    _add_tags(sentence, name, dict(zip(words.values(), nodes, strict=True)))
    sentence.graphs[name] = Graph.from_arcs(arcs)
    return sentence


def _anchor(node: Fields) -> Span:
    anchors = node.objects("anchors")
    if not anchors:
        raise node.missing('"anchors"')
    return min(a.need("from", int) for a in anchors), max(a.need("to", int) for a in anchors)


def _anchors_fit_only_if_composed(text: str, nodes: list[Fields]) -> bool:
    composed = unicodedata.normalize("NFC", text)

    def cuts_a_letter(text: str) -> bool:
        after = (text[end : end + 1] for _, end in map(_anchor, nodes))
        return any(map(unicodedata.combining, filter(None, after)))

    return composed != text and cuts_a_letter(text) and not cuts_a_letter(composed)


def _omitted_words(text: str, start: int, end: int, count: int | None) -> list[Span]:
    """Words without arcs have no node. The gap in the node ids tells how many to look for."""
    splits = [[m.span() for m in splitter.finditer(text, start, end)] for splitter in _SPLITTERS]
    return next((spans for spans in splits if len(spans) == count), splits[0])


def _add_tags(sentence: Sentence, name: str, nodes: dict[int, Fields]) -> None:
    frames = frame_of(name)
    layers = {"lemma": LEMMA, "pos": XPOS, "xpos": XPOS, "upos": UPOS, "frame": frames}
    sentence.tags[frames] = [NO_TAG] * len(sentence)
    for word, node in nodes.items():
        keys = [key.strip().lower() for key in node.column("properties", str)]
        values = node.column("values", str, int, float, length=len(keys))
        for key, value in [("lemma", node.get("label", str)), *zip(keys, values, strict=True)]:
            if key in layers and value:
                tags = sentence.tags.setdefault(layers[key], [None] * len(sentence))
                tags[word - 1] = str(value)


def write(sentences: Iterable[Sentence], layer: str | None) -> Iterator[str]:
    today = date.today().isoformat()
    for number, (sentence, name) in enumerate(with_graph(sentences, layer), 1):
        graph = as_graph(sentence, name)
        text = sentence.surface()
        spans = align(sentence.forms, text)
        if spans is None:  # As when `au` stands for `à le`: every node needs its own anchor.
            text = " ".join(sentence.forms)
            spans = align(list(map(str.strip, sentence.forms)), text) or []
        used = sorted({*graph.heads, *graph.dependents} - {0})
        record = {
            "id": sentence.id or str(number),
            "flavor": 0,
            "framework": name or SDP,
            "version": 1.1,
            "time": today,
            "input": text,
            "tops": sorted({word - 1 for head, word, _ in graph if head == 0}),
            "nodes": [_node(sentence, name or SDP, word - 1, spans[word - 1]) for word in used],
            "edges": [
                {"source": head - 1, "target": word - 1, "label": label}
                for head, word, label in graph
                if head
            ],
        }
        yield json_line(record)


def _node(sentence: Sentence, name: str, index: int, span: Span) -> dict[str, Any]:
    columns = {"pos": pos_tags(sentence), "frame": sentence.tags.get(frame_of(name))}
    properties = {key: tags[index] for key, tags in columns.items() if tags and tags[index]}
    lemmas = sentence.tags.get(LEMMA)
    return {
        "id": index,
        "label": (lemmas and lemmas[index]) or sentence.forms[index],
        "properties": list(properties),
        "values": list(properties.values()),
        "anchors": [{"from": span[0], "to": span[1]}],
    }
