"""Keeping a user's own annotation: choosing it, checking it, and writing it back as it came."""

from collections.abc import Collection, Sequence
from typing import Literal

from arcbraid.annotation import Decisions, Layer, Sentence
from arcbraid.errors import InputError, SettingsError
from arcbraid.formats.shapes import has_cycle, tree_faults

Keep = Literal["all"] | Collection[str]


def kept_layers(keep: Keep, layers: Sequence[Layer]) -> list[Layer]:
    if keep == "all":
        return list(layers)
    wanted = {keep} if isinstance(keep, str) else set(keep)
    names = [layer.name for layer in layers]
    if unknown := sorted(wanted.difference(names)):
        raise SettingsError(
            f"cannot keep {unknown[0]!r}: the model's layers are {', '.join(names)}"
        )
    return [layer for layer in layers if layer.name in wanted]


def given_part(sentence: Sentence, kept: Sequence[Layer]) -> Sentence:
    """The sentence with its kept layers alone, which must not contradict themselves."""
    given = Sentence(sentence.forms, id=sentence.id, origin=sentence.origin)
    for layer in kept:
        name = layer.name
        if layer.kind == "tag" and name in sentence.tags:
            given.tags[name] = sentence.tags[name]
        elif layer.kind == "tree" and name in sentence.trees:
            given.trees[name] = sentence.trees[name]
            for fault in tree_faults(sentence, layer.several_roots):
                raise fault
        elif layer.kind == "graph" and name in sentence.graphs:
            given.graphs[name] = sentence.graphs[name]
            if layer.acyclic and has_cycle(given.graphs[name]):
                problem = f"the given {name} arcs form a cycle, which this layer may not have"
                raise InputError(f"{problem}; remove one of them", sentence.origin)
    return given


def restore(sentence: Sentence, given: Sentence, layer: Layer) -> None:
    """Put given labels in place of their codes, or of the guesses for labels that have none."""
    name = layer.name
    decisions = sentence.decisions and sentence.decisions[name]
    if layer.kind == "graph":
        if name in given.graphs:
            _restore_graph(sentence, given, name, decisions or None)
        return
    if layer.kind == "tag":
        written, labels = given.tags.get(name, ()), sentence.tags[name]
    else:
        written = given.trees[name].labels if name in given.trees else ()
        labels = sentence.trees[name].labels
    for index, label in enumerate(written):
        if label is not None:
            labels[index] = label
            if decisions:
                decisions.confidence[index], decisions.steps[index] = 1.0, 0


def _restore_graph(
    sentence: Sentence, given: Sentence, name: str, decisions: Decisions | None
) -> None:
    graph, source = sentence.graphs[name], given.graphs[name]
    pairs = set(zip(source.dependents, source.heads, strict=True))
    orphans = {arc.dependent.word for arc in source.empty_arcs if not arc.dependent.empty}
    rows = [(dependent, head, label or "", 1.0, 0) for head, dependent, label in source]
    for at, (head, dependent, label) in enumerate(graph):
        if (dependent, head) not in pairs and dependent not in orphans:
            how = (decisions.confidence[at], decisions.steps[at]) if decisions else (0.0, 0)
            rows.append((dependent, head, label or "", *how))
    rows.sort()
    graph.dependents, graph.heads, graph.labels, confidence, steps = (
        [list(values) for values in zip(*rows, strict=True)] if rows else ([], [], [], [], [])
    )
    graph.empty_arcs = source.empty_arcs
    if decisions:
        decisions.confidence, decisions.steps = confidence, steps
