"""Layers for which CoNLL-U has no column, as items in MISC.

A comment lists the sentence's keys, so that a layer with no item is still known to be there:

    # layers = Tag[propbank.frame] Arcs[propbank]
    1   She    …   Arcs[propbank]=2:ARG0,4:ARG0
    2   wants  …   Tag[propbank.frame]=want.01
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import compress, count
from urllib.parse import quote, unquote

from arcbraid.annotation import NO_TAG, Decisions, Graph, Sentence, Tree
from arcbraid.errors import InputError
from arcbraid.formats.cells import UNKNOWN, graph_cells, parse_graph
from arcbraid.formats.names import COLUMN_TAGS, TREE
from arcbraid.formats.rows import parse_heads

KEY = re.compile(r"(DEPS|Tag|Head|Arcs|Conf|Step)\[([^\s\[\]]+)\]")
_RESERVED = re.compile(r"[%|,=?\[\]\s\x00-\x1f]|^_$")

Keys = list[tuple[str, str]]
"""The kind of item and the layer, for each key in a `# layers` comment."""


@lru_cache(maxsize=1 << 14)
def escape(label: str) -> str:
    return _RESERVED.sub(lambda match: quote(match[0], safe="").replace("_", "%5F"), label)


@lru_cache(maxsize=256)
def key(kind: str, layer: str) -> str:
    return f"{kind}[{escape(layer)}]"


def parse_keys(listing: str) -> Keys:
    """The keys in a `# layers` comment; none if another tool wrote that comment."""
    matches = [KEY.fullmatch(item) for item in listing.split()]
    return [(match[1], unquote(match[2])) for match in matches if match] if all(matches) else []


def add_items(sentence: Sentence, in_deps: str | None, misc: list[str]) -> list[str]:
    """Add to `misc`, the cells of the words and then the empty nodes. Return the keys used."""
    keys = []

    def add(kind: str, layer: str, values: Sequence[str | None]) -> None:
        keys.append(name := key(kind, layer))
        for row in compress(count(), values):
            cell, value = misc[row], values[row]
            misc[row] = f"{name}={value}" if cell == "_" else f"{cell}|{name}={value}"

    for layer, tags in sentence.tags.items():
        if layer not in COLUMN_TAGS:
            add("Tag", layer, [escape(t) if t else UNKNOWN if t is None else t for t in tags])
    for layer, tree in sentence.trees.items():
        if layer != TREE:
            pairs = zip(tree.heads, tree.labels, strict=True)
            add("Head", layer, [f"{'_' if h is None else h}:{escape(x or '')}" for h, x in pairs])
    for layer, graph in sentence.graphs.items():
        if layer != in_deps:
            cells = graph_cells(graph, sentence, ",", escape)
            for word in graph.unknown:
                cells[word - 1] += f",{UNKNOWN}" if cells[word - 1] else UNKNOWN
            add("Arcs", layer, cells)
    for layer, decisions in (sentence.decisions or {}).items():
        shown = [f"{confidence:.4g}" for confidence in decisions.confidence]
        for kind, values in (("Conf", shown), ("Step", list(map(str, decisions.steps)))):
            if layer in sentence.graphs:
                values = _by_dependent(values, sentence.graphs[layer], len(sentence))
            add(kind, layer, values)
    return keys


def _by_dependent(values: list[str], graph: Graph, words: int) -> list[str]:
    """Group a value for each arc into cells, in the order in which the arcs are written."""
    groups: list[list[str]] = [[] for _ in range(words)]
    arcs = zip(graph.dependents, graph.heads, graph.labels, values, strict=True)
    for word, _, _, value in sorted(arcs):
        groups[word - 1].append(value)
    return list(map(",".join, groups))


def take_items(keys: Keys, misc: list[str]) -> dict[tuple[str, str], list[str]]:
    """Move the listed items out of the MISC cells, into a column for each key."""
    columns = {pair: ["_"] * len(misc) for pair in keys if pair[0] != "DEPS"}
    by_name = {key(*pair): column for pair, column in columns.items()}
    for row, cell in enumerate(misc):
        if "]=" in cell:
            others = []
            for item in cell.split("|"):
                name, _, value = item.partition("=")
                if name in by_name:
                    by_name[name][row] = value
                else:
                    others.append(item)
            misc[row] = "|".join(others) or "_"
    return columns


def add_layers(sentence: Sentence, columns: dict[tuple[str, str], list[str]]) -> None:
    """Give a sentence the layers that `take_items` found."""
    words = len(sentence)
    for (kind, layer), cells in columns.items():
        if kind == "Tag":
            sentence.tags[layer] = [
                NO_TAG if cell == "_" else None if cell == UNKNOWN else unquote(cell)
                for cell in cells[:words]
            ]
        elif kind == "Head":
            parts = [cell.partition(":") for cell in cells[:words]]
            heads = parse_heads([head or "_" for head, _, _ in parts], sentence)
            sentence.trees[layer] = Tree(heads, [unquote(label) or None for _, _, label in parts])
        elif kind == "Arcs":
            sentence.graphs[layer] = parse_graph(cells, sentence, ",", unquote)
    for (kind, layer), cells in columns.items():
        if kind == "Conf":
            decisions = _parse_decisions(layer, cells, columns.get(("Step", layer), []), sentence)
            sentence.decisions = {**(sentence.decisions or {}), layer: decisions}


def _parse_decisions(
    layer: str, confidence: list[str], steps: list[str], sentence: Sentence
) -> Decisions:
    def values(cells: list[str]) -> list[str]:
        return [value for cell in cells if cell != "_" for value in cell.split(",")]

    graph = sentence.graphs.get(layer)
    due = len(sentence if graph is None else graph.heads)
    try:
        found = Decisions(list(map(float, values(confidence))), list(map(int, values(steps))))
        if len(found.confidence) == len(found.steps) == due:
            return found
    except ValueError:
        pass
    problem = (
        f"Conf[{layer}] and Step[{layer}] need {due} numbers each; "
        "mend them, or take the two keys out of the '# layers' comment"
    )
    raise InputError(problem, sentence.origin)
