"""A sentence with its annotation, and a document of sentences."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, overload

from arcbraid.annotation.export import to_networkx
from arcbraid.annotation.layers import Decisions, Graph, Node, Tags, Tree
from arcbraid.annotation.predicates import Predicate, find_predicates
from arcbraid.annotation.words import Link, Word, links
from arcbraid.errors import Origin

NO_SPACE = "SpaceAfter=No"
"""A whole item of a MISC cell. `CorrectSpaceAfter=No` ends in the same way."""

_REPR_LENGTH = 60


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
    lines: Sequence[int] | None = field(default=None, compare=False, repr=False)
    """The line of each word, in formats that give a word a line."""
    read_as: str | None = field(default=None, compare=False, repr=False)
    """The format that the annotation came in. Writing it again adds no id, text or header."""
    in_deps: str | None = field(default=None, compare=False, repr=False)
    """The graph that came from CoNLL-U's DEPS column, and so goes back there; `""` for none."""

    def __len__(self) -> int:
        return len(self.forms)

    def __iter__(self) -> Iterator[Word]:
        return (Word(self, id) for id in range(1, len(self.forms) + 1))

    def __repr__(self) -> str:
        layers = ", ".join(self.layer_names()) or "no layers"
        return f"<Sentence {_abridge(self.surface())!r} with {layers}>"

    def _repr_html_(self) -> str:
        return Document([self])._repr_html_()

    def word(self, id: int) -> Word:
        """The word with this number, from 1."""
        if not 1 <= id <= len(self):
            raise IndexError(f"there is no word {id}; words are numbered from 1 to {len(self)}")
        return Word(self, id)

    @property
    def root(self) -> Word | None:
        """The first word that the first tree attaches to 0."""
        return next((link.dependent for link in self.links() if link.head is None), None)

    def links(self, layer: str | None = None) -> list[Link]:
        """The arcs between words in a tree or graph, by default in the first tree."""
        return links(self, layer, None)

    def predicates(self, layer: str | None = None) -> list[Predicate]:
        """Each word that has arguments, by default in the graph that has frames."""
        return find_predicates(self, layer)

    def decision(self, layer: str, index: int) -> tuple[float | None, int | None]:
        """The confidence and the step of one entry in a layer's columns, if they were recorded."""
        made = self.decisions.get(layer) if self.decisions else None
        return (made.confidence[index], made.steps[index]) if made else (None, None)

    def to_networkx(self, *layers: str) -> Any:
        """A `MultiDiGraph` of these trees and graphs, or of all. Nodes are word numbers."""
        return to_networkx(self, layers)

    def origin_of(self, word: int) -> Origin | None:
        """The place of a word, numbered from 1, in its file."""
        if self.origin and self.lines:
            return Origin(self.origin.file, self.lines[word - 1])
        return self.origin

    def layer_names(self) -> list[str]:
        return [*self.tags, *self.trees, *self.graphs]

    def without(self, layers: Container[str]) -> "Sentence":
        """A copy that lacks these layers and its empty nodes. It shares the other columns."""
        decisions = self.decisions or {}
        return Sentence(
            self.forms,
            {name: tags for name, tags in self.tags.items() if name not in layers},
            {name: tree for name, tree in self.trees.items() if name not in layers},
            {name: graph for name, graph in self.graphs.items() if name not in layers},
            self.id,
            self.text,
            self.comments,
            self.misc,
            self.multiwords,
            starts=self.starts,
            ends=self.ends,
            decisions={name: decisions[name] for name in decisions if name not in layers} or None,
            origin=self.origin,
            lines=self.lines,
        )

    def tokens(self) -> list[tuple[str, bool]]:
        """Each token as it is written, and whether a space follows it."""
        cells = list(zip(self.forms, self.misc or ["_"] * len(self), strict=True))
        for token in reversed(self.multiwords):
            cells[token.first - 1 : token.last] = [(token.form, token.misc)]
        return [(form, misc == "_" or NO_SPACE not in misc.split("|")) for form, misc in cells]

    def surface(self) -> str:
        """The text, rebuilt from the tokens if the sentence has none."""
        if self.text is not None:
            return self.text
        if self.misc is None and not self.multiwords:
            return " ".join(self.forms)
        return "".join([form + " " * space for form, space in self.tokens()]).removesuffix(" ")

    def text_of(self, words: Sequence[int]) -> str:
        """Some words, given in rising order, spaced as they were written."""
        chosen = set(words)
        cells = {id: (self.forms[id - 1], self.misc[id - 1] if self.misc else "_") for id in words}
        for first, last, form, _, misc in self.multiwords:
            if chosen.issuperset(range(first, last + 1)):
                cells |= dict.fromkeys(range(first, last), ("", NO_SPACE)) | {last: (form, misc)}
            elif last in chosen:
                cells[last] = self.forms[last - 1], misc
        return "".join(
            form + " " * (NO_SPACE not in misc.split("|") or id + 1 not in chosen)
            for id, (form, misc) in cells.items()
        ).removesuffix(" ")

    def to_conllu(self) -> str:
        """The sentence with all its layers, and the blank line that ends it."""
        return Document([self]).to_conllu()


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

    def __repr__(self) -> str:
        text = self.text or " ".join(sentence.surface() for sentence in self[:_REPR_LENGTH])
        return f"<Document {_abridge(text)!r} with {len(self):,} sentence{'s' * (len(self) != 1)}>"

    def _repr_html_(self) -> str:
        """What Jupyter shows."""
        from arcbraid.drawing import to_notebook  # Late, since drawing builds on this module.

        return to_notebook(self.sentences)

    def to_conllu(self) -> str:
        from arcbraid.formats import render  # Late, since the formats build on this module.

        return "".join(render([self], "conllu"))


def _abridge(text: str) -> str:
    return text if len(text) <= _REPR_LENGTH else text[: _REPR_LENGTH - 1] + "…"
