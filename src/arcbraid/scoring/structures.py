"""Scores of tree and graph layers."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from arcbraid.annotation import Layer, Sentence
from arcbraid.annotation.layers import holds_features
from arcbraid.scoring.alignment import Alignment
from arcbraid.scoring.arcs import Arcs, Comparison, compare
from arcbraid.scoring.counts import Mask, Scores, percent, set_score
from arcbraid.scoring.tags import Column, column

_PENN_PUNCTUATION = frozenset({",", ".", ":", "``", "''"})
_ENJU_CORE_LABELS = frozenset({
    "adj_ARG1", "adj_ARG2", "adj_MOD", "coord_ARG1", "coord_ARG2", "prep_ARG1", "prep_ARG2",
    "prep_ARG3", "prep_MOD", "verb_ARG1", "verb_ARG2", "verb_ARG3", "verb_ARG4", "verb_MOD",
})  # fmt: skip


def score_tree(
    alignment: Alignment, layer: Layer, layers: Sequence[Layer], *, detailed: bool
) -> Scores:
    full = compare(alignment, layer)
    arcs = full.without_subtypes()
    scores = arcs.labelled().score() | {"subtypes": full.labelled().score()}
    if not detailed:
        return scores
    annotated = np.array([layer.name in sentence.trees for sentence in alignment.gold], bool)
    punctuation = punctuation_by_tag(alignment.gold, layers)[alignment.place]
    words = full.where(lambda arcs: ~punctuation[arcs.dependents])
    attached = sum(1 for sentence in alignment.system for _ in sentence.trees.get(layer.name, ()))
    return scores | {
        **_overview(arcs, annotated),
        "without_punctuation": _overview(words.without_subtypes(), annotated)
        | {"subtypes": words.labelled().score()},
        "parsing_rate": percent(attached, len(alignment.partner) - 1),
        **_breakdown(arcs),
    }


def score_graph(
    alignment: Alignment, layer: Layer, layers: Sequence[Layer], *, detailed: bool
) -> Scores:
    arcs = compare(alignment, layer)
    if not detailed:
        return arcs.score()
    annotated = np.array([layer.name in sentence.graphs for sentence in alignment.gold], bool)
    scores = _overview(arcs, annotated)
    if layer.codec == "marker" or any(":" in name for name in arcs.names if name):
        scores["universal"] = arcs.without_subtypes().score()
    both = *alignment.gold, *alignment.system
    if any(s.graphs[layer.name].empty_arcs for s in both if layer.name in s.graphs):
        plain = compare(alignment, layer, collapse=False)
        universal = plain.without_subtypes().score()
        scores["without_empty_nodes"] = plain.score() | {"universal": universal}

    inner = arcs.where(lambda arcs: arcs.heads > 0)
    scores["without_tops"] = _overview(inner, annotated) | _breakdown(inner)

    # SemEval-2016 Task 9 skips punctuation. Its non-local arcs enter words with several heads.
    punctuation = _punctuation_by_form(alignment.gold)[alignment.place]
    words = arcs.where(lambda arcs: ~punctuation[arcs.dependents])
    scores["without_punctuation"] = _overview(words, annotated)
    shared = np.zeros(len(alignment.place), bool)
    for side in arcs.gold, arcs.system:
        shared |= np.bincount(side.dependents, minlength=len(shared)) > 1
    non_local = words.where(lambda arcs: shared[arcs.dependents])
    scores["non_local"] = non_local.score() | {"unlabelled": non_local.unlabelled().score()}

    if layer.base is None:  # a graph built on a tree is syntax, and has no predications
        scores |= _predications(inner, layer, layers)
    return scores | _breakdown(arcs)


def _overview(arcs: Comparison, annotated: Mask) -> Scores:
    labelled, unlabelled = (
        view.score() | {"exact_match": view.exact_match(annotated)}
        for view in (arcs.labelled(), arcs.unlabelled())
    )
    return labelled | {"unlabelled": unlabelled}


def _breakdown(arcs: Comparison) -> Scores:
    labelled = arcs.labelled()
    return {"by_label": labelled.by_label(), "by_length": labelled.by_length()}


def _part_of_speech(gold: Sequence[Sentence], layers: Sequence[Layer]) -> str | None:
    """The tag layer with the finest parts of speech: the treebank's own tags, if it has any."""
    sizes = {}
    for layer in layers:
        if layer.kind == "tag" and layer.codec == "plain":
            tags = set(column(gold, layer.name)) - {None}
            if tags and not holds_features(tags):
                sizes[layer.name] = len(tags)
    return max(sizes, key=sizes.__getitem__, default=None)


def _punctuation_by_form(sentences: Sequence[Sentence]) -> Mask:
    forms = [form for sentence in sentences for form in sentence.forms]
    marks = {f for f in set(forms) if all(unicodedata.category(c)[0] == "P" for c in f)}
    return np.array([False, *(form in marks for form in forms)])


def punctuation_by_tag(gold: Sequence[Sentence], layers: Sequence[Layer]) -> Mask:
    """Chen and Manning's five Penn Treebank tags or, with other tag sets, words made of marks."""
    name = _part_of_speech(gold, layers)
    tagged = np.array([tag in _PENN_PUNCTUATION for tag in column(gold, name)] if name else [])
    return tagged if tagged.any() else _punctuation_by_form(gold)


def _core_labels(arcs: Comparison) -> set[int]:
    """The labels of arguments. Their spelling tells PSD and PAS from the rest, where all count."""
    names = {number: name for number, name in enumerate(arcs.names) if name}
    in_gold = set(arcs.gold.labels.tolist())
    prague = {number for number, name in names.items() if name.endswith("-arg")}
    enju = {number for number, name in names.items() if name in _ENJU_CORE_LABELS}
    return next((core for core in (prague, enju) if core & in_gold), set(names))


def _predications(arcs: Comparison, layer: Layer, layers: Sequence[Layer]) -> Scores:
    """SemEval 2015's complete predications and semantic frames: verbs with all their arguments."""
    alignment = arcs.alignment
    part_of_speech = _part_of_speech(alignment.gold, layers)
    if part_of_speech is None or not any(part_of_speech in s.tags for s in alignment.system):
        return {}
    core = _core_labels(arcs)

    def columns(name: str) -> tuple[Column, Column]:
        """Each side is judged by its own tags."""
        system = np.full(len(alignment.place), None)
        system[alignment.partner] = column(alignment.system, name)
        return column(alignment.gold, name), system

    def verbs(side: Arcs, tags: Column) -> set[tuple[int, frozenset[tuple[int, int]]]]:
        arguments: defaultdict[int, set[tuple[int, int]]] = defaultdict(set)
        rows = np.column_stack([side.heads, side.dependents, side.labels]).tolist()
        for head, dependent, label in rows:
            if (tags[head] or "").startswith("V"):
                arguments[head] |= {(dependent, label)} if label in core else set()
        return {(head, frozenset(found)) for head, found in arguments.items()}

    gold, system = map(verbs, (arcs.gold, arcs.system), columns(part_of_speech))
    # A graph without frames has the same blank frame everywhere.
    scores = {"predications": set_score(gold, system), "frames": set_score(gold, system)}
    for other in layers:
        if other.codec == "frame" and other.name.rpartition(".")[0] == layer.name:
            framed = (
                {(verb, frames[verb[0]] or None) for verb in side}
                for side, frames in zip((gold, system), columns(other.name), strict=True)
            )
            scores["frames"] = set_score(*framed)
    return scores
