"""Joining files that annotate the same sentences, and keeping apart those that only share ids."""

from collections import Counter
from collections.abc import Callable, Iterable

from arcbraid.annotation import Sentence
from arcbraid.errors import InputError, Origin
from arcbraid.formats.shapes import describe

Key = tuple[str | None, int]
Pair = tuple[Sentence, Sentence]


def _by_key(sentences: Iterable[Sentence]) -> dict[Key, Sentence]:
    """Index by id and occurrence. Repeated ids, and sentences with none, thus pair up in order."""
    seen: Counter[str | None] = Counter()
    index = {}
    for sentence in sentences:
        index[sentence.id, seen[sentence.id]] = sentence
        seen[sentence.id] += 1
    return index


def join(files: Iterable[list[Sentence]], on_fault: Callable[[InputError], None]) -> list[Sentence]:
    """Merge each file into the earlier ones, which win where both have a layer."""
    groups: list[dict[Key, Sentence]] = []
    for sentences in files:
        rest = _by_key(sentences)
        clash: Pair | None = None
        for group in groups:
            pairs = {key: (group[key], new) for key, new in rest.items() if key in group}
            differing = [(old, new) for old, new in pairs.values() if old.forms != new.forms]
            named = [pair for pair in differing if pair[0].id is not None]
            if not any(_adds_a_layer(*pair) for pair in pairs.values()):
                continue
            # Two treebanks that are both numbered from 1 share ids, but hardly any sentences.
            if 2 * len(differing) > len(pairs):
                if named and not any(_share_arcs(*pair) for pair in differing):
                    clash = clash or named[0]
                continue
            for pair in named:
                on_fault(_disagreement(*pair))
            for key, (old, new) in pairs.items():
                if old.forms == new.forms:
                    _merge(old, rest.pop(key))
        if clash and len(rest) == len(sentences):
            on_fault(_disagreement(*clash))
        groups.append(rest)
    return [sentence for group in groups for sentence in group.values()]


def _adds_a_layer(old: Sentence, new: Sentence) -> bool:
    return not set(new.layer_names()) <= set(old.layer_names())


def _share_arcs(old: Sentence, new: Sentence) -> bool:
    return bool(old.trees.keys() & new.trees.keys() or old.graphs.keys() & new.graphs.keys())


def _merge(old: Sentence, new: Sentence) -> None:
    added = set(new.layer_names()) - set(old.layer_names())
    old.tags |= {name: tags for name, tags in new.tags.items() if name in added}
    old.trees |= {name: tree for name, tree in new.trees.items() if name in added}
    old.graphs |= {name: graph for name, graph in new.graphs.items() if name in added}
    if decisions := {name: made for name, made in (new.decisions or {}).items() if name in added}:
        old.decisions = (old.decisions or {}) | decisions
    if old.text is None and new.text is not None:
        old.text = new.text
        old.misc = old.misc or new.misc
        old.multiwords = old.multiwords or new.multiwords
    known = {node.id for node in old.empty_nodes}
    if nodes := [node for node in new.empty_nodes if node.id not in known]:
        old.empty_nodes = sorted([*old.empty_nodes, *nodes])


def _disagreement(old: Sentence, new: Sentence) -> InputError:
    pairs = enumerate(zip(old.forms, new.forms, strict=False), 1)
    if word := next((word for word, (one, other) in pairs if one != other), None):
        here, there = f"{new.forms[word - 1]!r} as word {word}", repr(old.forms[word - 1])
        origins = new.origin_of(word), old.origin_of(word)
    else:
        here, there, origins = f"{len(new)} words", str(len(old)), (new.origin, old.origin)
    problem = (
        f"{describe(new)} has {here}, but {there} in {origins[1]}; files are joined by "
        "sentence id, so make the words agree, or give different sentences different ids"
    )
    return InputError(problem, origins[0])


def add_companion(companion: list[Sentence], files: list[list[Sentence]], name: str) -> None:
    """Give a companion file's trees to the SDP file that it fits best."""
    index = _by_key(companion)

    def pair_up(sentences: list[Sentence]) -> list[Pair]:
        if all(sentence.id is None for sentence in companion):
            fits = len(sentences) == len(companion)
            return list(zip(sentences, companion, strict=True)) if fits else []
        return [(old, index[key]) for key, old in _by_key(sentences).items() if key in index]

    candidates = [pair_up(file) for file in files if not any(old.trees for old in file)]
    pairs = max(candidates, key=lambda found: sum(len(a) == len(b) for a, b in found), default=[])
    if not pairs:
        problem = "fits no SDP file that lacks trees; give the one with the same sentences too"
        raise InputError(problem, Origin(name))
    for old, new in pairs:
        if len(old) != len(new):
            problem = f"{describe(old)} has {len(new)} rows here, but {len(old)} in {old.origin}"
            raise InputError(problem, new.origin)
        _merge(old, new)
