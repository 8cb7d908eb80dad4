"""Scores as tables for the terminal."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from rich import box
from rich.console import Console
from rich.table import Column, Table

from arcbraid.annotation import Layer
from arcbraid.scoring.counts import Scores
from arcbraid.scoring.similarity import Similarity

# The rows that each sort of layer shows, if it has them: a measure's name, and its keys.
_Rows = Mapping[str, tuple[str, ...]]
_TAG: _Rows = {"tags": (), "universal features (UFeats)": ("universal",)}
_TREE: _Rows = {
    "LAS": (),
    "LAS with subtypes": ("subtypes",),
    "UAS": ("unlabelled",),
    "LAS without punctuation": ("without_punctuation",),
}
_ENHANCED_GRAPH: _Rows = {
    "ELAS": (),
    "EULAS": ("universal",),
    "unlabelled": ("unlabelled",),
    "ELAS without empty nodes": ("without_empty_nodes",),
}
_GRAPH: _Rows = {
    "labelled": (),
    "unlabelled": ("unlabelled",),
    "labelled without tops": ("without_tops",),
    "unlabelled without tops": ("without_tops", "unlabelled"),
    "complete predications": ("predications",),
    "semantic frames": ("frames",),
}
_RATES = "precision", "recall", "f1"


def show(tables: Iterable[Table]) -> None:
    # Labels come from users' files, so nothing in them may be read as markup.
    console = Console(markup=False, emoji=False, highlight=False)
    for table in tables:
        console.print(table)


def score_tables(
    scores: Mapping[str, Scores],
    layers: Sequence[Layer],
    *,
    by_label: bool = False,
    by_length: bool = False,
) -> Iterator[Table]:
    """A summary of a detailed evaluation, and then the breakdowns asked for."""
    measures = {layer.name: _measures(layer) for layer in layers}
    summary = _table(["Layer", "Measure"], ["Precision", "Recall", "F1", "Exact"])
    for name, layer_scores in scores.items():
        for measure, keys in measures.get(name, {"segmentation": ()}).items():
            found = layer_scores
            for key in keys:
                found = found.get(key, {})
            if found:
                figures = _figures(found[key] for key in (*_RATES, "exact_match") if key in found)
                summary.add_row("" if keys else printable(name), measure, *figures)
    yield summary
    for name, layer_scores in scores.items():
        for asked, heading in (by_label, "label"), (by_length, "length"):
            if asked and (groups := layer_scores.get(f"by_{heading}")):
                yield _breakdown(f"{printable(name)} by {heading}", groups)


def similarity_table(pairs: Iterable[Similarity]) -> Table:
    directions = ["Directed", "Undirected"]
    table = _table(["Layers"], ["Sentences", *directions, *(f"{d}\nno punct." for d in directions)])
    for first, second, sentences, *overlaps in pairs:
        table.add_row(printable(f"{first}, {second}"), f"{sentences:,}", *_figures(overlaps))
    return table


def _measures(layer: Layer) -> _Rows:
    if layer.kind == "graph":
        return _ENHANCED_GRAPH if layer.codec == "marker" else _GRAPH
    return _TREE if layer.kind == "tree" else _TAG


def _breakdown(heading: str, groups: Mapping[str, Scores]) -> Table:
    table = _table([heading], ["Gold", "System", "Precision", "Recall", "F1"])
    for name, found in groups.items():
        counts = f"{found['gold']:,}", f"{found['system']:,}"
        table.add_row(printable(name), *counts, *_figures(found[key] for key in _RATES))
    return table


def _table(words: Sequence[str], numbers: Sequence[str]) -> Table:
    return Table(
        *(Column(heading, overflow="fold") for heading in words),
        *(Column(heading, justify="right", no_wrap=True) for heading in numbers),
        box=box.SIMPLE_HEAD,
        collapse_padding=True,
    )


def _figures(values: Iterable[float]) -> list[str]:
    return [f"{value:.2f}" for value in values]


def printable(label: str) -> str:
    """A control character must not reach the terminal."""
    return label if label.isprintable() else repr(label)
