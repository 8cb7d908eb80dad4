"""Keeping a user's own annotation: choosing it, checking it, and writing it back as it came."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Literal

from arcbraid.annotation import Decisions, Layer, Sentence
from arcbraid.errors import InputError, SettingsError
from arcbraid.formats.shapes import has_cycle, tree_faults
from arcbraid.runtime.codecs import column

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
    given = replace(sentence, tags={}, trees={}, graphs={})
    for layer in kept:
        name, labels = layer.name, column(sentence, layer)
        if labels is None:
            if name in sentence.layer_names():
                problem = f"{name!r} is a {layer.kind} layer in the model, and another kind here"
                raise InputError(f"{problem}; rename it", sentence.origin)
            continue
        _check_shape(sentence, layer, labels)
        if layer.kind == "tag":
            # In a file, features that nobody has filled in look like words that have none.
            if any(labels) or layer.codec == "frame":
                given.tags[name] = labels
        elif layer.kind == "tree":
            given.trees[name] = tree = sentence.trees[name]
            for fault in tree_faults(replace(given, trees={name: tree}), layer.several_roots):
                raise fault
        else:
            given.graphs[name] = sentence.graphs[name]
            if layer.acyclic and has_cycle(given.graphs[name]):
                problem = f"the given {name} arcs form a cycle, which this layer may not have"
                raise InputError(f"{problem}; remove one of them", sentence.origin)
    return given


def _check_shape(sentence: Sentence, layer: Layer, labels: Sequence[str | None]) -> None:
    """Readers see to this, but a sentence may have been built by hand."""
    words = range(1, len(sentence) + 1)
    dependents: Sequence[int] = words
    heads: Sequence[int | None] = [None] * len(labels)
    if layer.kind == "tree":
        heads = sentence.trees[layer.name].heads
    elif layer.kind == "graph":
        heads, dependents = (
            sentence.graphs[layer.name].heads,
            sentence.graphs[layer.name].dependents,
        )
    if not len(labels) == len(heads) == len(dependents) or not all(
        word in words for word in [*dependents, *filter(None, heads)]
    ):
        problem = f"the given {layer.name} does not fit the sentence's {len(words)} words"
        raise InputError(f"{problem}; check its lengths and word numbers", sentence.origin)


def restore(sentence: Sentence, given: Sentence, layer: Layer) -> None:
    """Put given labels in place of their codes, or of the guesses for labels that have none."""
    name = layer.name
    decisions = sentence.decisions and sentence.decisions[name]
    if layer.kind == "graph":
        if name in given.graphs:
            _restore_graph(sentence, given, name, decisions or None)
        return
    labels, tree = column(sentence, layer) or [], given.trees.get(name)
    for index, label in enumerate(column(given, layer) or ()):
        if label is not None:
            labels[index] = label
            if decisions and not (tree and tree.heads[index] is None):
                decisions.confidence[index], decisions.steps[index] = 1.0, 0


def _restore_graph(
    sentence: Sentence, given: Sentence, name: str, decisions: Decisions | None
) -> None:
    graph, source = sentence.graphs[name], given.graphs[name]
    pairs = set(zip(source.dependents, source.heads, strict=True))
    orphans = source.orphans()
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
