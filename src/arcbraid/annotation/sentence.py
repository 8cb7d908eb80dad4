"""A sentence with its annotation, and a document of sentences."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, overload

from arcbraid.annotation.layers import Decisions, Graph, Node, Tags, Tree
from arcbraid.errors import Origin


class Multiword(NamedTuple):
    """One written token that stands for the words `first` to `last`, as `au` for `à le`."""

    first: int
    last: int
    form: str
    feats: str = "_"
    misc: str = "_"


class EmptyNode(NamedTuple):
    """An elided word. Its arcs are the `empty_arcs` of a graph."""

    id: Node
    form: str = "_"
    lemma: str = "_"
    upos: str = "_"
    xpos: str = "_"
    feats: str = "_"
    misc: str = "_"


@dataclass(slots=True)
class Sentence:
    """Words and any number of layers, held in columns. A layer that is absent is unknown."""

    forms: list[str]
    tags: dict[str, Tags] = field(default_factory=dict)
    trees: dict[str, Tree] = field(default_factory=dict)
    graphs: dict[str, Graph] = field(default_factory=dict)
    id: str | None = None
    text: str | None = None
    """The sentence as it was written, on one line."""
    comments: Sequence[str] = ()
    """Comment lines as they were read, `#` included."""
    misc: list[str] | None = None
    """Each word's MISC cell, or `_`. It holds `SpaceAfter=No`."""
    multiwords: Sequence[Multiword] = ()
    empty_nodes: Sequence[EmptyNode] = ()
    starts: list[int] | None = None
    """Code-point offsets of each word's token in the document's text; `ends` are exclusive."""
    ends: list[int] | None = None
    decisions: dict[str, Decisions] | None = None
    origin: Origin | None = field(default=None, compare=False)
    """The file and the first line of the sentence."""

    def __len__(self) -> int:
        return len(self.forms)


@dataclass(slots=True)
class Document(Sequence[Sentence]):
    """The sentences of one text."""

    sentences: list[Sentence]
    text: str | None = None
    id: str | int | None = None

    @overload
    def __getitem__(self, index: int) -> Sentence: ...
    @overload
    def __getitem__(self, index: slice) -> list[Sentence]: ...
    def __getitem__(self, index: int | slice) -> Sentence | list[Sentence]:
        return self.sentences[index]

    def __iter__(self) -> Iterator[Sentence]:
        return iter(self.sentences)

    def __len__(self) -> int:
        return len(self.sentences)
