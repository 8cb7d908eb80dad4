"""From Docs to sentences and back, in arrays that span a batch. No Token object is made.

A *token* is spaCy's, and may be white space. The others are the *words* that the parser sees.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, compress, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from spacy.parts_of_speech import IDS as PARTS_OF_SPEECH
from spacy.tokens import Doc

from arcbraid.annotation import Graph, Sentence, Tree
from arcbraid.errors import InputError, ModelError
from arcbraid.integrations.spacy_layers import KEY, NO_HEAD
from arcbraid.parser import MAX_WORDS, Parser, too_long
from arcbraid.text import Segmenter

Array = NDArray[Any]

_ATTRIBUTES = {"upos": "POS", "xpos": "TAG", "feats": "MORPH", "lemma": "LEMMA"}
_OF_WHITE_SPACE = {"POS": "SPACE", "TAG": "_SP", "MORPH": "", "DEP": "dep"}
_FEATURES = re.compile(r"_?|[^=|]+=[^=|]+(\|[^=|]+=[^=|]+)*")
_FITS: dict[str, Callable[[str], object]] = {
    "upos": PARTS_OF_SPEECH.__contains__,
    "feats": _FEATURES.fullmatch,
}


class _Batch:
    """The tokens of Docs that share a vocabulary, laid end to end and cut into sentences."""

    def __init__(self, docs: Sequence[Doc], segmenter: Segmenter | None) -> None:
        self.vocab = docs[0].vocab
        self.edges = np.cumsum([0, *map(len, docs)])  # [docs + 1]
        wanted: list[int | str] = ["ORTH", "IS_SPACE", "SPACY", "IDX", "SENT_START"]
        table = np.concatenate([doc.to_array(wanted) for doc in docs])
        # [tokens] each
        self.orths = table[:, 0]
        is_space, self._spaced, self.offsets, marks = table[:, 1:].view(np.int64).T
        self.forms: list[Any] = list(map(self.vocab.strings.__getitem__, self.orths.tolist()))
        self.is_word = is_space == 0
        self._words_before = np.append(0, self.is_word.cumsum())  # [tokens + 1]
        self.words = np.flatnonzero(self.is_word)  # [words] the token of each
        self.doc_words = self._words_before[self.edges]  # [docs + 1] the first word of each

        marks[self.edges[:-1][np.diff(self.edges) > 0]] = 1
        self.opens = marks == 1
        self._add_boundaries(self.is_word & (marks == 0), segmenter)
        # [sentences + 1] the first word of each, leaving out those of white space alone
        self.firsts = np.unique(self._words_before[np.append(self.opens, True)])

    def _add_boundaries(self, undecided: Array, segmenter: Segmenter | None) -> None:
        # A word that follows a boundary, with only white space between, cannot be another.
        undecided &= ~np.isin(self._words_before[:-1], self._words_before[:-1][self.opens])
        spans = [slice(*span) for span in pairwise(self.edges.tolist())]
        spans = [span for span in spans if undecided[span].any()]
        if segmenter is None:
            if any(undecided[span].sum() == self.is_word[span].sum() - 1 for span in spans):
                raise ModelError(
                    "the model was trained without raw text, so it needs sentence boundaries: "
                    'call nlp.add_pipe("sentencizer", before="arcbraid"), or set is_sent_start'
                )
            return
        spaced = self._spaced.tolist()
        texts = [
            "".join([f + " " if s else f for f, s in zip(self.forms[x], spaced[x], strict=True)])
            for x in spans
        ]
        for span, sentences in zip(spans, segmenter.split(texts), strict=True):
            if starts := [each.starts[0] for each in sentences[1:] if each.starts]:
                self.opens[span] |= undecided[span] & np.isin(self.offsets[span], starts)

    def sentences(self) -> list[Sentence]:
        forms = list(compress(self.forms, self.is_word.tolist()))
        return [Sentence(forms[first:end]) for first, end in pairwise(self.firsts.tolist())]

    def column(self, attribute: str, labels: Iterable[str | None]) -> Array:
        """[tokens] spaCy's numbers for the words' labels, and for white space."""
        add = self.vocab.morphology.add if attribute == "MORPH" else self.vocab.strings.add
        labels = list(labels)
        numbers = {label: add(label or "") for label in set(labels)}
        column = self.orths.copy()  # White space is its own lemma.
        if attribute in _OF_WHITE_SPACE:
            column[:] = add(_OF_WHITE_SPACE[attribute])
        column[self.words] = np.fromiter(map(numbers.__getitem__, labels), np.uint64, len(labels))
        return column

    def tree_columns(self, trees: Sequence[Tree]) -> dict[str, Array]:
        """[tokens] heads, as distances, and labels. Each sentence has one root."""
        tokens = np.arange(len(self.opens))
        sentence = self.opens.cumsum()
        # White space hangs from the word before it, else from the one after it, within its
        # sentence. With neither, it hangs from the sentence's first token.
        heads = np.flatnonzero(self.opens)[sentence - 1]
        if len(self.words):
            for shift in (0, -1):
                near = self.words.take(self._words_before[:-1] + shift, mode="clip")
                heads = np.where(sentence[near] == sentence, near, heads)

        given = _joined(tree.heads for tree in trees)  # [words]
        owner = np.repeat(np.arange(len(trees)), np.diff(self.firsts))
        tops = np.flatnonzero(given == 0)
        roots = tops[np.unique(owner[tops], return_index=True)[1]]
        # spaCy would end the sentence at a second root, so that hangs from the first.
        heads[self.words] = self.words[
            np.where(given == 0, roots[owner], self.firsts[owner] + given - 1)
        ]
        labels = self.column("DEP", chain.from_iterable(tree.labels for tree in trees))
        labels[heads == tokens] = self.vocab.strings.add("ROOT")
        return {"HEAD": (heads - tokens).view(np.uint64), "DEP": labels}

    def graph_lists(self, graphs: Sequence[Graph]) -> list[dict[str, list[Any]]]:
        """Each Doc's arcs, between character offsets."""
        before = np.repeat(self.firsts[:-1] - 1, _joined([[len(each.heads) for each in graphs]]))
        heads = _joined(graph.heads for graph in graphs)  # [arcs]
        dependents = before + _joined(graph.dependents for graph in graphs)
        offsets = self.offsets[self.words]
        columns = {
            "heads": np.where(heads == 0, NO_HEAD, offsets[before + heads]).tolist(),
            "dependents": offsets[dependents].tolist(),
            "labels": list(chain.from_iterable(graph.labels for graph in graphs)),
        }
        spans = pairwise(dependents.searchsorted(self.doc_words).tolist())
        return [{key: column[a:b] for key, column in columns.items()} for a, b in spans]


def _joined(columns: Iterable[Iterable[Any]]) -> Array:
    return np.fromiter(chain.from_iterable(columns), np.int64)


class Annotator:
    """Parses Docs that share a vocabulary, in place."""

    def __init__(self, parser: Parser) -> None:
        self._parser = parser
        self._attributes: dict[str, str] = {}
        self._further_tags: list[str] = []
        for labels in parser.folder.inventory.labels:
            name, fits = labels.layer.name, _FITS.get(labels.layer.name)
            if labels.layer.kind != "tag":
                continue
            if name in _ATTRIBUTES and (fits is None or all(map(fits, labels.names))):
                self._attributes[name] = _ATTRIBUTES[name]
            else:
                self._further_tags.append(name)
        trees = [layer.name for layer in parser.layers if layer.kind == "tree"]
        self._tree = "tree" if "tree" in trees else next(iter(trees), None)
        self._graphs = [
            layer.name
            for layer in parser.layers
            if layer.kind != "tag" and layer.name != self._tree
        ]

    def __call__(self, docs: Sequence[Doc]) -> None:
        batch = _Batch(docs, self._parser.folder.segmenter)
        sentences = batch.sentences()
        for sentence in sentences:
            if len(sentence.forms) > MAX_WORDS:
                raise InputError(f"{too_long(sentence)}; set more sentence boundaries in the Doc")
        sentences = list(self._parser.parse_sentences(sentences))
        self._set_attributes(docs, batch, sentences)
        self._store_the_rest(docs, batch, sentences)

    def _set_attributes(self, docs: Sequence[Doc], batch: _Batch, parsed: list[Sentence]) -> None:
        columns = {
            attribute: batch.column(attribute, _tags(parsed, layer))
            for layer, attribute in self._attributes.items()
        }
        if self._tree:
            columns |= batch.tree_columns([sentence.trees[self._tree] for sentence in parsed])
        marks = np.where(batch.opens, np.int64(1), np.int64(-1)).view(np.uint64)
        table: Any = np.column_stack([*columns.values(), marks])
        for doc, (start, end) in zip(docs, pairwise(batch.edges.tolist()), strict=True):
            if start < end:
                doc.from_array([*columns, "SENT_START"], table[start:end])

    def _store_the_rest(self, docs: Sequence[Doc], batch: _Batch, parsed: list[Sentence]) -> None:
        offsets = batch.offsets[batch.words].tolist()
        tags = {layer: _tags(parsed, layer) for layer in self._further_tags}
        graphs = {
            layer: batch.graph_lists([_graph(sentence, layer) for sentence in parsed])
            for layer in self._graphs
        }
        lasts = (batch.edges[1:] - 1).tolist()
        for index, (first, end) in enumerate(pairwise(batch.doc_words.tolist())):
            doc, last = docs[index], lasts[index]
            doc.user_data[KEY] = {
                "length": int(batch.offsets[last]) + len(batch.forms[last]) if len(doc) else 0,
                "offsets": offsets[first:end],
                "tags": {layer: column[first:end] for layer, column in tags.items()},
                "graphs": {layer: each[index] for layer, each in graphs.items()},
            }


def _tags(sentences: Iterable[Sentence], layer: str) -> list[str | None]:
    return list(chain.from_iterable(sentence.tags[layer] for sentence in sentences))


def _graph(sentence: Sentence, layer: str) -> Graph:
    if layer in sentence.graphs:
        return sentence.graphs[layer]
    return Graph.from_arcs((head, word, label or "") for head, word, label in sentence.trees[layer])
