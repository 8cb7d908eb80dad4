"""Who did what to whom: a graph's predicates, with a phrase from the tree for each argument."""

from collections import defaultdict
from dataclasses import dataclass
from typing import TYPE_CHECKING

from arcbraid.annotation.layers import FRAME_SUFFIX
from arcbraid.annotation.words import Link, Phrase, Word, children_of, subtree
from arcbraid.errors import InputError

if TYPE_CHECKING:
    from arcbraid.annotation.sentence import Sentence

# Universal Dependencies relations. A tree with other labels only gets longer phrases.
_CLAUSE = {"advcl", "aux", "cop", "csubj", "discourse", "expl", "mark", "nsubj", "parataxis"}
_OUTSIDE_A_NOUN = _CLAUSE | {"case", "conj"}
_SEPARATORS = ".,;:!?-–—…。、，；：！？"


@dataclass(frozen=True, slots=True)
class Argument:
    role: str | None
    word: Word
    """The word at which the arc ends."""
    phrase: Phrase
    confidence: float | None = None

    def __repr__(self) -> str:
        return f"{self.role}={self.text!r}"

    @property
    def text(self) -> str:
        return self.phrase.text

    @property
    def span(self) -> tuple[int, int] | None:
        return self.phrase.span


@dataclass(frozen=True, slots=True)
class Predicate:
    word: Word
    frame: str | None
    arguments: tuple[Argument, ...]

    def __repr__(self) -> str:
        return f"{self.frame or self.word.form}({', '.join(map(repr, self.arguments))})"

    def get(self, role: str) -> Argument | None:
        """The first argument with this role."""
        return next((argument for argument in self.arguments if argument.role == role), None)


def find_predicates(sentence: "Sentence", layer: str | None) -> list[Predicate]:
    name = _graph_with_frames(sentence) if layer is None else layer
    outgoing: defaultdict[int, list[Link]] = defaultdict(list)
    for link in sentence.links(name):
        if link.head:
            outgoing[link.head.id].append(link)
    frames = sentence.tags.get(name + FRAME_SUFFIX) or [None] * len(sentence)
    phrases = _Phrases(sentence)
    predicates = []
    for id, links in sorted(outgoing.items()):
        word = Word(sentence, id)
        taken = {id, *(link.dependent.id for link in links)}
        arguments = tuple(
            Argument(role, head, phrases.around(head, word, taken), confidence)
            for _, head, role, confidence, _ in links
        )
        predicates.append(Predicate(word, frames[id - 1] or None, arguments))
    return predicates


def _graph_with_frames(sentence: "Sentence") -> str:
    graphs = list(sentence.graphs)
    names = [name for name in graphs if name + FRAME_SUFFIX in sentence.tags] or graphs
    if len(names) == 1:
        return names[0]
    if names:
        raise InputError(f"name the graph with the predicates: {', '.join(names)}", sentence.origin)
    raise InputError("the sentence has no graph; parse it first", sentence.origin)


class _Phrases:
    """Grows the head word of an argument into the phrase that it stands for."""

    def __init__(self, sentence: "Sentence") -> None:
        self.sentence = sentence
        tree = next(iter(sentence.trees.values()), None)
        self.children = children_of(tree) if tree else defaultdict(list)
        labels = tree.labels if tree else ()
        self.relations = ["", *((label or "").partition(":")[0] for label in labels)]

    def around(self, head: Word, predicate: Word, taken: set[int]) -> Phrase:
        """An unbroken part of the subtree, without the predicate and its other arguments."""
        own = self.children[head.id]
        outside = {"cc"}
        cut = set(taken)
        if own and head in (path := [predicate, *predicate.ancestors])[1:]:
            # The argument stands above its predicate, as in `is happy` or `the man who left`,
            # so its subtree also holds the words that tie it to the rest of the sentence.
            branch = path[path.index(head) - 1].id
            outside |= _CLAUSE if self.relations[branch] in ("aux", "cop") else _OUTSIDE_A_NOUN
            cut.add(branch)
        cut.update(child for child in own if self.relations[child] in outside)
        inside = set(subtree(self.children, head.id, cut))
        first, last = (self._edge(head.id, way, inside) for way in (-1, 1))
        return Phrase.of(self.sentence, range(first, last + 1))

    def _edge(self, start: int, way: int, inside: set[int]) -> int:
        edge = word = start
        while (word := word + way) in inside:
            if self.sentence.forms[word - 1].strip(_SEPARATORS):
                edge = word
        return edge
