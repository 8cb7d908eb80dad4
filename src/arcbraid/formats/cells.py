"""A graph as one cell a word, as in DEPS: `2:nsubj|5.1:obj`."""

import re
from collections.abc import Callable, Sequence
from sys import intern

from arcbraid.annotation import EmptyArc, Graph, Node, Sentence
from arcbraid.errors import InputError
from arcbraid.formats.rows import NUMERAL, parse_head

UNKNOWN = "?"
_EMPTY_NODE = re.compile(r"(\d{1,9})\.([1-9]\d{0,8})")


def parse_empty_node(cell: str) -> Node | None:
    match = _EMPTY_NODE.fullmatch(cell)
    return Node(int(match[1]), int(match[2])) if match else None


def parse_graph(
    cells: Sequence[str],
    sentence: Sentence,
    separator: str = "|",
    decode: Callable[[str], str] = intern,
) -> Graph:
    """Read one cell for each word, followed by one for each empty node."""
    words = len(sentence)
    empty_nodes = [node.id for node in sentence.empty_nodes]
    arcs, empty_arcs, unknown = [], set(), []
    for row, cell in enumerate(cells, 1):
        if cell == "_":
            continue
        for item in cell.split(separator):
            head, _, label = item.partition(":")
            if label and row <= words and head.isdecimal() and len(head) < 10:
                number = int(head)
                if number <= words:
                    arcs.append((number, row, decode(label)))
                    continue
            if item == UNKNOWN and row <= words:
                unknown.append(row)
                continue
            dependent = Node(row) if row <= words else empty_nodes[row - words - 1]
            origin = sentence.origin_of(max(dependent.word, 1))
            if not label:
                raise InputError(f"arc {item[:40]!r} of {dependent} is not HEAD:LABEL", origin)
            source = parse_empty_node(head)
            if source is None or source not in empty_nodes:
                source = Node(parse_head(head, words, origin))
            empty_arcs.add(EmptyArc(source, dependent, decode(label)))
    graph = Graph.from_arcs(arcs)
    graph.unknown = frozenset(unknown)
    graph.empty_arcs = tuple(sorted(empty_arcs, key=lambda arc: (arc.dependent, arc)))
    return graph


def graph_cells(
    graph: Graph,
    sentence: Sentence,
    separator: str = "|",
    encode: Callable[[str], str] | None = None,
) -> list[str]:
    """One cell for each word and then each empty node, empty where no arc comes in."""
    words = len(sentence.forms)
    cells = [""] * (words + len(sentence.empty_nodes))
    arcs: list[tuple[int, int, str]] | list[tuple[int, Node, str]]
    if graph.empty_arcs:
        rows = {Node(word): word for word in range(1, words + 1)}
        rows |= {node.id: row for row, node in enumerate(sentence.empty_nodes, words + 1)}
        arcs = sorted(
            [(word, Node(head), label or "") for head, word, label in graph]
            + [(rows[arc.dependent], arc.head, arc.label) for arc in graph.empty_arcs]
        )
    else:
        arcs = sorted(zip(graph.dependents, graph.heads, graph.labels, strict=True))
    previous = 0
    for row, head, label in arcs:
        if encode:
            label = encode(label)
        if row == previous:
            cells[row - 1] += f"{separator}{NUMERAL[head]}:{label}"
        else:
            cells[row - 1] = f"{NUMERAL[head]}:{label}"
            previous = row
    return cells
