"""Words, their arcs and their phrases: views that read a sentence's columns on demand."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from arcbraid.annotation.layers import Graph, Tree
from arcbraid.errors import InputError

if TYPE_CHECKING:
    from arcbraid.annotation.sentence import Sentence


class Link(NamedTuple):
    """An arc between two words. A root or a top has no `head`."""

    head: "Word | None"
    dependent: "Word"
    label: str | None
    confidence: float | None = None
    step: int | None = None


@dataclass(frozen=True, slots=True, eq=False)
class Word:
    """One word of a sentence. Each tag layer is an attribute too, as in `word.upos`.

    Properties follow the sentence's first tree. Methods take the name of any tree or graph.
    """

    sentence: "Sentence"
    id: int
    """The word's number, from 1."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Word) and self.sentence is other.sentence and self.id == other.id

    def __hash__(self) -> int:
        return hash((id(self.sentence), self.id))

    def __repr__(self) -> str:
        return f"<Word {self.id} {self.form!r}>"

    def __str__(self) -> str:
        return self.form

    def __getattr__(self, name: str) -> str | None:
        # Copying probes a word whose slots are still empty.
        if name.startswith("_") or name in self.__slots__:
            raise AttributeError(name)
        if name not in self.sentence.tags:
            known = ", ".join(self.sentence.tags) or "none"
            raise AttributeError(f"a word has no {name!r}; its tag layers are: {known}")
        return self.sentence.tags[name][self.id - 1]

    @property
    def form(self) -> str:
        return self.sentence.forms[self.id - 1]

    @property
    def tags(self) -> dict[str, str | None]:
        return {name: column[self.id - 1] for name, column in self.sentence.tags.items()}

    @property
    def span(self) -> tuple[int, int] | None:
        """Offsets in the document's text. Words that do not spell their token all have its span."""
        sentence = self.sentence
        if sentence.starts is None or sentence.ends is None:
            return None
        start = sentence.starts[self.id - 1]
        for first, last, token, *_ in sentence.multiwords:
            if first <= self.id <= last and "".join(sentence.forms[first - 1 : last]) == token:
                before = sum(map(len, sentence.forms[first - 1 : self.id - 1]))
                start = sentence.starts[first - 1] + before
                return start, start + len(self.form)
        return start, sentence.ends[self.id - 1]

    @property
    def head(self) -> "Word | None":
        """The word's head, unless it is the root or its head is unknown."""
        head = main_tree(self.sentence).heads[self.id - 1]
        return Word(self.sentence, head) if head else None

    @property
    def label(self) -> str | None:
        return main_tree(self.sentence).labels[self.id - 1]

    @property
    def children(self) -> list["Word"]:
        return [link.dependent for link in self.outgoing()]

    @property
    def ancestors(self) -> list["Word"]:
        """The head, its head, and so on up to the root."""
        found = {self: None}
        word = self.head
        while word and word not in found:  # Another tool's tree may have a cycle.
            found[word] = None
            word = word.head
        return list(found)[1:]

    @property
    def phrase(self) -> "Phrase":
        """The word and all that depends on it."""
        return Phrase.of(self.sentence, subtree(children_of(main_tree(self.sentence)), self.id))

    def incoming(self, layer: str | None = None) -> list[Link]:
        """The arcs that end at this word, by default in the tree."""
        name, arcs = structure(self.sentence, layer)
        if isinstance(arcs, Tree):
            return links(self.sentence, name, [self.id - 1])
        places = range(
            bisect_left(arcs.dependents, self.id), bisect_right(arcs.dependents, self.id)
        )
        return links(self.sentence, name, places)

    def outgoing(self, layer: str | None = None) -> list[Link]:
        """The arcs that start at this word, by default in the tree."""
        name, arcs = structure(self.sentence, layer)
        own = self.id
        return links(self.sentence, name, [at for at, head in enumerate(arcs.heads) if head == own])


@dataclass(frozen=True, slots=True)
class Phrase:
    """Some words of a sentence, in order."""

    words: tuple[Word, ...]

    @classmethod
    def of(cls, sentence: "Sentence", ids: Iterable[int]) -> "Phrase":
        return cls(tuple(Word(sentence, id) for id in sorted(ids)))

    def __iter__(self) -> Iterator[Word]:
        return iter(self.words)

    def __len__(self) -> int:
        return len(self.words)

    def __repr__(self) -> str:
        return f"<Phrase {self.text!r}>"

    def __str__(self) -> str:
        return self.text

    @property
    def text(self) -> str:
        """The words, spaced as they were written."""
        return self.words[0].sentence.text_of([word.id for word in self.words])

    @property
    def span(self) -> tuple[int, int] | None:
        """Offsets in the document's text, from the first word to the last."""
        first, last = self.words[0].span, self.words[-1].span
        return (first[0], last[1]) if first and last else None


def main_tree(sentence: "Sentence") -> Tree:
    return sentence.trees[structure(sentence, None)[0]]


def structure(sentence: "Sentence", layer: str | None) -> tuple[str, Tree | Graph]:
    """A tree or graph with its name; by default the first tree."""
    name = next(iter(sentence.trees), "") if layer is None else layer
    if found := sentence.trees.get(name) or sentence.graphs.get(name):
        return name, found
    lack = "tree" if layer is None else f"tree or graph called {layer!r}"
    names = ", ".join([*sentence.trees, *sentence.graphs])
    remedy = f"name one of {names}" if names else "parse it first"
    raise InputError(f"the sentence has no {lack}; {remedy}", sentence.origin)


def links(sentence: "Sentence", layer: str | None, places: Iterable[int] | None) -> list[Link]:
    """The known arcs at these places in a layer's columns, or all of them."""
    name, arcs = structure(sentence, layer)
    dependents = arcs.dependents if isinstance(arcs, Graph) else range(1, len(sentence) + 1)
    return [
        Link(
            Word(sentence, head) if head else None,
            Word(sentence, dependents[at]),
            arcs.labels[at],
            *sentence.decision(name, at),
        )
        for at in (range(len(dependents)) if places is None else places)
        if (head := arcs.heads[at]) is not None
    ]


def children_of(tree: Tree) -> defaultdict[int, list[int]]:
    children = defaultdict(list)
    for head, dependent, _ in tree:
        children[head].append(dependent)
    return children


def subtree(children: defaultdict[int, list[int]], top: int, cut: Container[int] = ()) -> list[int]:
    """A word and its descendants, without the branches that start at the words in `cut`."""
    found = [top]
    for word in found:
        found += [child for child in children[word] if child != top and child not in cut]
    return found
