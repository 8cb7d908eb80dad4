"""The three kinds of layer, and the columns that hold one sentence's annotation in each.

Words are numbered from 1, as in CoNLL-U, and head 0 is the root. Columns are plain lists, so
word `i` is at index `i - 1`. `None` is an unknown cell: it adds no loss and is not scored.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Kind = Literal["tag", "tree", "graph"]
Codec = Literal["plain", "edit", "frame", "marker"]

NO_TAG = ""
"""The tag of a word that is known to have none, such as the frame of a comma."""

TOP = "root"
"""The label of an arc from 0 in formats that only mark a word as a top."""

FRAME_SUFFIX = ".frame"
"""After a graph's name, it names the tag layer with the frames of that graph's predicates."""


@dataclass(frozen=True, slots=True)
class Layer:
    """What a model needs to know about one layer of annotation."""

    name: str
    kind: Kind
    codec: Codec = "plain"
    """How a written label maps to the one that the network predicts."""
    acyclic: bool = False
    """A graph may have no cycle."""
    connected: bool = False
    """Every word of a graph must be reachable from 0."""
    several_roots: bool = False
    """A tree may attach more than one word to 0."""
    base: str | None = None
    """The layer that the codec reads: the lemmas of a frame, the tree of a lexical label."""


class Arc(NamedTuple):
    head: int
    dependent: int
    label: str | None


class Node(NamedTuple):
    """A word `(5, 0)` or an empty node `(5, 1)`, which CoNLL-U writes as `5.1`."""

    word: int
    empty: int = 0

    def __str__(self) -> str:
        return f"{self.word}.{self.empty}" if self.empty else str(self.word)


class EmptyArc(NamedTuple):
    """An arc with an empty node at one end or both."""

    head: Node
    dependent: Node
    label: str


Tags = list[str | None]


def holds_features(tags: Iterable[str | None]) -> bool:
    """Whether the tags are bundles such as `Case=Nom|Number=Sing`."""
    written = [tag for tag in set(tags) if tag]
    return bool(written) and all("=" in tag[1:] for tag in written)


@dataclass(slots=True)
class Tree:
    """One head and one label for each word."""

    heads: list[int | None]
    labels: list[str | None]

    def __iter__(self) -> Iterator[Arc]:
        """The arcs whose head is known."""
        for dependent, (head, label) in enumerate(zip(self.heads, self.labels, strict=True), 1):
            if head is not None:
                yield Arc(head, dependent, label)


@dataclass(slots=True)
class Graph:
    """Arcs between words, sorted by dependent and then head. A top is an arc from 0."""

    heads: list[int] = field(default_factory=list)
    dependents: list[int] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    unknown: frozenset[int] = frozenset()
    """Words that may have incoming arcs besides those listed."""
    empty_arcs: tuple[EmptyArc, ...] = ()

    def __iter__(self) -> Iterator[Arc]:
        return map(Arc, self.heads, self.dependents, self.labels)

    def orphans(self) -> set[int]:
        """The words that depend on an empty node."""
        return {arc.dependent.word for arc in self.empty_arcs if not arc.dependent.empty}

    @classmethod
    def from_arcs(cls, arcs: Iterable[tuple[int, int, str]]) -> "Graph":
        """A graph of `(head, dependent, label)` in any order. A repeated arc counts once."""
        ordered = sorted({(dependent, head, label) for head, dependent, label in arcs})
        if not ordered:
            return cls()
        dependents, heads, labels = zip(*ordered, strict=True)
        return cls(list(heads), list(dependents), list(labels))


@dataclass(slots=True)
class Decisions:
    """How a parser came to a layer: one entry for each word, or for each arc of a graph."""

    confidence: list[float]
    """The probability that the tag or the labelled arc is right; 1 where it was given."""
    steps: list[int]
    """The step that decided it, from 1; 0 where it was given."""
