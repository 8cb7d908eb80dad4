"""PropBank's argument spans, turned into arcs between the words of a UD treebank.

PropBank's skeleton files hide their words. An early release of the treebank still has the same
tokens and sentence breaks, and character offsets carry each of its tokens to today's words.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from arcbraid.annotation import NO_TAG, Graph, Sentence, Tags
from arcbraid.errors import InputError, Origin
from arcbraid.formats.names import TREE, frame_of

GRAPH = "propbank"

_ROLESET_COLUMN = 7
_FUNCTION_RELATIONS = frozenset({"aux", "case", "cc", "cop", "det", "mark"})
_SOFT_HYPHEN = "\u00ad"


class Proposition(NamedTuple):
    token: int
    """The predicate. Tokens count from 0."""
    roleset: str
    spans: list[tuple[str, range]]


class Skeleton(NamedTuple):
    """PropBank's annotation of one sentence."""

    size: int
    propositions: list[Proposition]


class _Word(NamedTuple):
    sentence: int
    number: int


def read_skeletons(path: Path) -> list[Skeleton]:
    """Read a `gold_skel` file: a row for each token, and a column of brackets for each roleset."""
    skeletons = []
    lines = enumerate(map(str.split, path.read_text(encoding="utf-8").split("\n")), 1)
    for filled, block in groupby(lines, key=lambda line: bool(line[1])):
        if not filled:
            continue
        numbers, rows = zip(*block, strict=True)
        try:
            rolesets, *columns = list(zip(*rows, strict=False))[_ROLESET_COLUMN:]
            predicates = [(token, name) for token, name in enumerate(rolesets) if name != "-"]
            propositions = [
                Proposition(token, name, list(_spans(columns[index])))
                for index, (token, name) in enumerate(predicates)
            ]
        except (ValueError, IndexError):
            problem = "this sentence lacks a column of a PropBank skeleton"
            raise InputError(problem, Origin(str(path), numbers[0])) from None
        skeletons.append(Skeleton(len(rows), propositions))
    return skeletons


def _spans(brackets: Sequence[str]) -> Iterator[tuple[str, range]]:
    """Read cells such as `(ARG0*`, `*` and `*)`."""
    label, first = "", 0
    for token, cell in enumerate(brackets):
        opening, _, closing = cell.partition("*")
        if opening:
            label, first = opening.lstrip("("), token
        if closing:
            yield label, range(first, token + 1)


class _Roles:
    """The frames and arcs found so far in one sentence."""

    def __init__(self, sentence: Sentence) -> None:
        tree = sentence.trees[TREE]
        self.sentence = sentence
        self.parents = {arc.dependent: arc.head for arc in tree}
        self.relations = {arc.dependent: (arc.label or "").partition(":")[0] for arc in tree}
        self.frames: Tags = [NO_TAG] * len(sentence)
        self.labels: dict[tuple[int, int], str] = {}  # by head and dependent

    def add(self, words: set[int], roleset: str, arguments: list[tuple[str, set[int]]]) -> None:
        """Where today's tokens have merged two predicates or two arguments, the first stays."""
        predicate = self._head(words)
        if self.frames[predicate - 1] != NO_TAG:
            return
        self.frames[predicate - 1] = roleset
        for label, span in arguments:
            span = span - {predicate}
            if label == "V":
                # The particle of "pick up the box" gets the arc that it has in "pick the box up".
                label, span = "C-V", {word for word in span if self.relations[word] != "punct"}
            if span:
                self.labels.setdefault((predicate, self._head(span)), label.removesuffix("-DSP"))

    def _ancestors(self, word: int) -> Iterator[int]:
        for _ in self.parents:  # bounded, so that a cycle cannot hang it
            if not (word := self.parents[word]):
                return
            yield word

    def _head(self, span: set[int]) -> int:
        """The word that stands for a span, among those whose parent is outside it."""
        descendants = Counter(above for word in span for above in self._ancestors(word))
        return max(
            (word for word in span if self.parents[word] not in span),
            key=lambda word: (
                self.relations[word] != "punct",
                self.relations[word] not in _FUNCTION_RELATIONS,
                -len(list(self._ancestors(word))),
                self.relations[word] == "xcomp",  # "go" in "want [him to go]"
                descendants[word],
                -word,
            ),
        )

    def annotated(self) -> Sentence:
        graph = Graph.from_arcs((*pair, label) for pair, label in self.labels.items())
        tags = self.sentence.tags | {frame_of(GRAPH): self.frames}
        return replace(self.sentence, tags=tags, graphs={GRAPH: graph})


def annotate(
    document: Sequence[Sentence], original: Sequence[Sentence], skeletons: Sequence[Skeleton]
) -> list[Sentence]:
    """Give a document its PropBank graphs. `original` is the same text in PropBank's tokens.

    A sentence is left out if its skeleton has another number of tokens. A document that PropBank
    does not cover, with no `original` and no `skeletons`, gets empty graphs.
    """
    if len(original) != len(skeletons):
        raise InputError(
            f"PropBank has {len(skeletons)} sentences for this document, not {len(original)}",
            document[0].origin,
        )
    roles = [_Roles(sentence) for sentence in document]
    unmatched = set()
    for sentence, tokens, skeleton in zip(
        original, _carry_over(original, document), skeletons, strict=True
    ):
        if not all(tokens):  # the treebank has since dropped the end of this document
            continue
        if len(tokens) != skeleton.size:  # PropBank splits words at soft hyphens
            tokens = [
                words
                for form, words in zip(sentence.forms, tokens, strict=True)
                for _ in range(1 + form.count(_SOFT_HYPHEN))
            ]
        if len(tokens) != skeleton.size:
            unmatched |= {word.sentence for words in tokens for word in words}
            continue
        for token, roleset, spans in skeleton.propositions:
            home = tokens[token][0].sentence
            arguments = [(label, _within(home, tokens[s.start : s.stop])) for label, s in spans]
            roles[home].add(_within(home, [tokens[token]]), roleset, arguments)
    return [found.annotated() for index, found in enumerate(roles) if index not in unmatched]


def _within(sentence: int, tokens: Sequence[list[_Word]]) -> set[int]:
    return {word.number for words in tokens for word in words if word.sentence == sentence}


def _carry_over(
    original: Sequence[Sentence], document: Sequence[Sentence]
) -> Iterator[list[list[_Word]]]:
    """For each original sentence and each of its tokens, the words that share its characters."""
    text, owners = "", []
    for index, sentence in enumerate(document):
        for number, form in enumerate(map(_without_spaces, sentence.forms), 1):
            text += form
            owners += [_Word(index, number)] * len(form)
    end = 0
    for sentence in original:
        tokens = []
        for form in map(_without_spaces, sentence.forms):
            start, end = end, end + len(form)
            if not form.startswith(text[start:end]):
                problem = f"the treebank's two releases differ in their text, at {form!r}"
                raise InputError(problem, sentence.origin)
            tokens.append(sorted(set(owners[start:end])))
        yield tokens


def _without_spaces(form: str) -> str:
    return "".join(form.split())
