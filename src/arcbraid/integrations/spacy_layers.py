"""`._.arcbraid` on a Doc, Span or Token: the layers for which spaCy has no attribute.

They lie in `doc.user_data` as plain lists, which `DocBin` can store. A word is known there by its
character offset, which stays true when a later component merges or splits tokens.
"""

from bisect import bisect_left
from collections.abc import Iterator
from typing import Any, NamedTuple, cast

from spacy.tokens import Doc, Span, Token

from arcbraid.errors import InputError

KEY = "arcbraid"
NO_HEAD = -1


class TokenArc(NamedTuple):
    head: Token | None
    """None if the dependent is a top."""
    dependent: Token
    label: str


class Layers:
    """The further layers of a run of tokens."""

    def __init__(self, span: Span) -> None:
        self._span = span
        self._stored: Any = span.doc.user_data.get(KEY)
        last = span.doc[-1] if len(span.doc) else None
        length = 0 if last is None else last.idx + len(last)
        if self._stored is None or self._stored["length"] != length:
            raise InputError(
                "this Doc has no arcbraid layers of its own; run the component on it, "
                "and keep it in a DocBin with store_user_data=True"
            )

    @property
    def names(self) -> list[str]:
        return [*self._stored["tags"], *self._stored["graphs"]]

    def tags(self, layer: str) -> list[str]:
        """A tag for each token, or `""`. A merged token has that of its first word."""
        tags, offsets = self._layer("tags", layer), self._stored["offsets"]
        places = (_within(offsets, each.idx, each.idx + len(each)) for each in self._span)
        return [tags[place[0]] or "" if place else "" for place in places]

    def arcs(self, layer: str) -> list[TokenArc]:
        """The arcs that come into these tokens."""
        return list(self._arcs_into(self._span, layer))

    def arcs_out(self, layer: str) -> list[TokenArc]:
        """The arcs that leave these tokens."""
        span = self._span
        if not len(span):
            return []
        sentences = span.doc[span[0].sent.start : span[-1].sent.end]
        arcs = self._arcs_into(sentences, layer)
        return [arc for arc in arcs if arc.head is not None and span.start <= arc.head.i < span.end]

    def _arcs_into(self, span: Span, layer: str) -> Iterator[TokenArc]:
        graph = self._layer("graphs", layer)
        for arc in _within(graph["dependents"], span.start_char, span.end_char):
            head = graph["heads"][arc]
            yield TokenArc(
                None if head == NO_HEAD else self._token_at(head),
                self._token_at(graph["dependents"][arc]),
                graph["labels"][arc],
            )

    def _token_at(self, offset: int) -> Token:
        span = self._span.doc.char_span(offset, offset + 1, alignment_mode="expand")
        return cast(Span, span)[0]

    def _layer(self, kind: str, name: str) -> Any:
        if name not in self._stored[kind]:
            present = ", ".join(self._stored[kind]) or "none"
            raise InputError(f"there is no layer {name!r} among the {kind}; the Doc has {present}")
        return self._stored[kind][name]


class TokenLayers(Layers):
    def __init__(self, token: Token) -> None:
        super().__init__(token.doc[token.i : token.i + 1])

    def tag(self, layer: str) -> str:
        return self.tags(layer)[0]


def _within(offsets: list[int], start: int, end: int) -> range:
    return range(bisect_left(offsets, start), bisect_left(offsets, end))


def _of_doc(doc: Doc) -> Layers:
    return Layers(doc[:])


def add_extensions() -> None:
    Doc.set_extension(KEY, getter=_of_doc, force=True)
    Span.set_extension(KEY, getter=Layers, force=True)
    Token.set_extension(KEY, getter=TokenLayers, force=True)
