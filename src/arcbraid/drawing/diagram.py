"""What a picture of a sentence holds, whatever it is drawn with."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from arcbraid.annotation import Node, Sentence
from arcbraid.annotation.layers import holds_features
from arcbraid.drawing.lettering import caption
from arcbraid.errors import InputError

Verdict = Literal["", "wrong", "missed"]
"""Whether the gold lacks something that the system has, or the other way round."""

_ROOT = Node(0)
_SIGNS = {"": "", "wrong": "×", "missed": "+"}


@dataclass(frozen=True, slots=True)
class Mark:
    """A tag, or the label of an arc."""

    value: str | None
    confidence: float | None = None
    step: int | None = None
    verdict: Verdict = ""
    gold: str | None = None
    """What the gold has in the place of a wrong value."""

    @property
    def sign(self) -> str:
        """It lets a difference show without colour."""
        return _SIGNS[self.verdict] if self.gold is None else ""

    @property
    def text(self) -> str:
        value = caption(self.value or "")
        return value if self.gold is None else f"{value or '∅'} ≠ {caption(self.gold) or '∅'}"


@dataclass(frozen=True, slots=True)
class Arrow:
    """An arc between two columns. A root or a top has no head."""

    head: int | None
    dependent: int
    mark: Mark

    @property
    def text(self) -> str:
        loop = "↻" if self.head == self.dependent else ""
        return " ".join(filter(None, [self.mark.sign, loop, self.mark.text]))


@dataclass(frozen=True, slots=True)
class Band:
    """The arcs of one layer. A tree goes on one side of the words, and graphs on the other."""

    name: str
    is_tree: bool
    arrows: list[Arrow]


@dataclass(frozen=True, slots=True)
class Diagram:
    sentence: Sentence
    columns: list[Node]
    """The words, and the empty nodes that some arc reaches."""
    forms: list[str]
    tags: dict[str, list[Mark]]
    bands: list[Band]
    compared: bool

    def layer_names(self) -> list[str]:
        return [*self.tags, *(band.name for band in self.bands)]

    def marks(self) -> Iterator[Mark]:
        for row in self.tags.values():
            yield from row
        for band in self.bands:
            yield from (arrow.mark for arrow in band.arrows)

    def differs(self) -> bool:
        return any(mark.verdict for mark in self.marks())


_Arcs = defaultdict[tuple[Node, Node], list[Mark]]


def outline(
    sentence: Sentence, gold: Sentence | None = None, layers: Sequence[str] | None = None
) -> Diagram:
    """Collect these layers, or all but bundles of features, which would crowd out the arcs."""
    if layers is None:
        bundles = [name for name, tags in sentence.tags.items() if holds_features(tags)]
        layers = [name for name in sentence.layer_names() if name not in bundles]
    arcs = {
        name: _compare_arcs(_arcs(sentence, name), gold, name)
        for name in layers
        if name in sentence.trees or name in sentence.graphs
    }
    forms = {Node(id): form for id, form in enumerate(sentence.forms, 1)}
    elided = [*(gold.empty_nodes if gold else ()), *sentence.empty_nodes]
    forms |= {node.id: node.form for node in elided}
    ends = {node for layer in arcs.values() for pair in layer for node in pair}
    columns = sorted({node for node in forms if not node.empty} | ends - {_ROOT})
    places = {node: place for place, node in enumerate(columns)}
    bands = [
        Band(
            name,
            name in sentence.trees,
            [
                Arrow(places.get(head), places[dependent], mark)
                for (head, dependent), marks in layer.items()
                for mark in marks
            ],
        )
        for name, layer in arcs.items()
    ]
    tags = {
        name: [_tag(sentence, gold, name, node) for node in columns]
        for name in layers
        if name in sentence.tags
    }
    tags = {name: row for name, row in tags.items() if any(mark.text for mark in row)}
    words = [forms.get(node, "_") for node in columns]
    return Diagram(sentence, columns, words, tags, bands, gold is not None)


def _tag(sentence: Sentence, gold: Sentence | None, layer: str, node: Node) -> Mark:
    if node.empty:
        return Mark(None)
    at = node.word - 1
    mark = Mark(sentence.tags[layer][at], *sentence.decision(layer, at))
    wanted = gold.tags[layer][at] if gold and layer in gold.tags else None
    if wanted is None or wanted == (mark.value or ""):
        return mark
    return replace(mark, verdict="wrong", gold=wanted)


def _arcs(sentence: Sentence, layer: str) -> _Arcs:
    arcs: _Arcs = defaultdict(list)
    for head, dependent, label, confidence, step in sentence.links(layer):
        pair = Node(head.id) if head else _ROOT, Node(dependent.id)
        arcs[pair].append(Mark(label, confidence, step))
    if layer in sentence.graphs:
        for source, target, label in sentence.graphs[layer].empty_arcs:
            arcs[source, target].append(Mark(label))
    return arcs


def _compare_arcs(arcs: _Arcs, gold: Sentence | None, layer: str) -> _Arcs:
    """What the gold leaves unknown is no difference."""
    if gold is None or (layer not in gold.trees and layer not in gold.graphs):
        return arcs
    if layer in gold.trees:
        unknown = {id for id, head in enumerate(gold.trees[layer].heads, 1) if head is None}
    else:
        unknown = set(gold.graphs[layer].unknown)
    truth = _arcs(gold, layer)
    for pair in [*{**arcs, **truth}]:
        wanted = [mark.value for mark in truth[pair]]
        found = [mark.value for mark in arcs[pair]]
        if (None in wanted and found) or (not wanted and pair[1].word in unknown):
            continue
        missed = [label for label in wanted if label not in found]
        for at, mark in enumerate(arcs[pair]):
            if mark.value not in wanted:
                instead = missed.pop(0) if missed else None
                arcs[pair][at] = replace(mark, verdict="wrong", gold=instead)
        arcs[pair] += [Mark(label, verdict="missed") for label in missed]
    return arcs


def outline_all(
    sentences: Iterable[Sentence],
    gold: Iterable[Sentence] | None = None,
    layers: Sequence[str] | None = None,
) -> Iterator[Diagram]:
    """Each sentence is compared with a gold one that has its words, and if possible its id."""
    if gold is None:
        yield from (outline(sentence, None, layers) for sentence in sentences)
        return
    by_words = defaultdict(list)
    for sentence in gold:
        by_words[tuple(sentence.forms)].append(sentence)
    for sentence in sentences:
        candidates = by_words[tuple(sentence.forms)]
        if not candidates:
            problem = (
                f"no gold sentence has the words of {caption(sentence.surface())!r}; "
                "parse the gold file itself, so that both sides have the same words"
            )
            raise InputError(problem, sentence.origin)
        at = next((at for at, each in enumerate(candidates) if each.id == sentence.id), 0)
        # Repeated sentences without ids pair up in order.
        partner = candidates.pop(at) if len(candidates) > 1 else candidates[0]
        yield outline(sentence, partner, layers)


def check_layers(layers: Sequence[str] | None, known: Collection[str]) -> None:
    """Refuse a layer that no sentence has."""
    for name in layers or ():
        if name not in known:
            choice = ", ".join(map(caption, known)) or "none"
            raise InputError(f"there is no layer {name!r} to draw; the layers are: {choice}")
