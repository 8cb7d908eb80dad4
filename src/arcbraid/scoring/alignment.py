"""Pairing the words of a system's output with the gold words.

Words are numbered through the whole corpus from 1, and 0 is the root of every sentence. Output
with other tokens or sentence breaks is aligned by the rules of the CoNLL 2018 shared task.
"""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from os.path import commonprefix
from typing import NamedTuple

import numpy as np

from arcbraid.annotation import Sentence
from arcbraid.errors import InputError
from arcbraid.scoring.counts import Integers, Scores, f_score, set_score

Span = tuple[int, int]


@dataclass(frozen=True, slots=True)
class Alignment:
    gold: Sequence[Sentence]
    system: Sequence[Sentence]
    partner: Integers
    """[1 + system words] The same word in gold or, failing that, a number past the gold words."""
    place: Integers
    """[1 + all words] For a number in `partner`, a gold word at that place in the text."""
    segmentation: dict[str, Scores]
    """The scores of tokens, sentences and words; empty if the system was given the gold ones."""


class _Word(NamedTuple):
    start: int
    end: int
    """Offsets of the word's token in the text without its spaces."""
    form: str
    in_multiword: bool


class _Text:
    """A corpus as one run of characters, and the spans that its units cover."""

    def __init__(self, sentences: Sequence[Sentence]) -> None:
        self.sentences = sentences
        self.sentence_spans: list[Span] = []
        self.token_spans: list[Span] = []
        self.words: list[_Word] = []
        pieces = []
        end = 0
        for sentence in sentences:
            sentence_start = end
            for token, forms in _tokens(sentence):
                pieces.append("".join(token.split()))
                start, end = end, end + len(pieces[-1])
                self.token_spans.append((start, end))
                self.words += [
                    _Word(start, end, form.lower(), bool(forms)) for form in forms or pieces[-1:]
                ]
            self.sentence_spans.append((sentence_start, end))
        self.characters = "".join(pieces)

    def sentence_at(self, offset: int) -> Sentence | None:
        index = bisect_right(self.sentence_spans, offset, key=lambda span: span[1])
        return self.sentences[index] if index < len(self.sentences) else None


def _tokens(sentence: Sentence) -> Iterator[tuple[str, list[str]]]:
    """Each written token, with its words if it is a multiword token."""
    multiwords = {multiword.first: multiword for multiword in sentence.multiwords}
    last = 0
    for word, form in enumerate(sentence.forms, 1):
        if multiword := multiwords.get(word):
            last = multiword.last
            yield multiword.form, sentence.forms[word - 1 : last]
        elif word > last:
            yield form, []


def align(gold: Sequence[Sentence], system: Sequence[Sentence], *, raw: bool = False) -> Alignment:
    """Pair the words. With `raw`, segmentation is scored even if the words are all the same."""
    if not _same_words(gold, system):
        by_id = {sentence.id: sentence for sentence in system}
        reordered = [by_id.pop(sentence.id) for sentence in gold if sentence.id in by_id]
        if len(reordered) == len(system) and _same_words(gold, reordered):
            system = reordered
    if _same_words(gold, system) and not raw:
        identity = np.arange(1 + sum(map(len, gold)))
        return Alignment(gold, system, identity, identity, {})

    gold_text, system_text = _Text(gold), _Text(system)
    _require_same_characters(gold_text, system_text)
    n_gold, n_system = len(gold_text.words), len(system_text.words)
    pairs = np.array(list(_pair_words(gold_text.words, system_text.words)), np.int64).reshape(-1, 2)
    partner = np.concatenate([[0], np.arange(1, n_system + 1) + n_gold])
    partner[pairs[:, 1] + 1] = pairs[:, 0] + 1
    covering = np.searchsorted(
        [word.start for word in gold_text.words],
        [word.start for word in system_text.words],
        side="right",
    )
    segmentation = {
        "Tokens": set_score(set(gold_text.token_spans), set(system_text.token_spans)),
        "Sentences": set_score(set(gold_text.sentence_spans), set(system_text.sentence_spans)),
        "Words": f_score(n_gold, n_system, len(pairs)),
    }
    place = np.concatenate([np.arange(n_gold + 1), covering])
    return Alignment(gold, system, partner, place, segmentation)


def _same_words(gold: Sequence[Sentence], system: Sequence[Sentence]) -> bool:
    return [sentence.forms for sentence in gold] == [sentence.forms for sentence in system]


def _require_same_characters(gold: _Text, system: _Text) -> None:
    if gold.characters == system.characters:
        return
    offset = len(commonprefix([gold.characters, system.characters]))  # noqa: RUF071

    def describe(text: _Text) -> str:
        sentence = text.sentence_at(offset)
        if sentence is None:
            return "has ended"
        where = f" ({sentence.origin})" if sentence.origin else ""
        return f"has {text.characters[offset : offset + 20]!r}{where}"

    raise InputError(
        f"the two sides do not hold the same text: spaces aside, the gold {describe(gold)} where "
        f"the other {describe(system)}. Give files with the same sentences in the same order."
    )


def _pair_words(gold: list[_Word], system: list[_Word]) -> Iterator[tuple[int, int]]:
    """Words pair up if they cover the same characters or, around multiword tokens, by form."""
    g = s = 0
    while g < len(gold) and s < len(system):
        ours, theirs = gold[g], system[s]
        if ours.in_multiword or theirs.in_multiword:
            # A plain word that began before the multiword token has no part in it.
            if not theirs.in_multiword and theirs.start < ours.start:
                s += 1
            elif not ours.in_multiword and ours.start < theirs.start:
                g += 1
            end = ours.end if ours.in_multiword else theirs.end
            g_stop, s_stop = _stretch_end(gold, system, g, s, end)
            for i, j in _common_subsequence(gold[g:g_stop], system[s:s_stop]):
                yield g + i, s + j
            g, s = g_stop, s_stop
        elif (ours.start, ours.end) == (theirs.start, theirs.end):
            yield g, s
            g, s = g + 1, s + 1
        elif ours.start <= theirs.start:
            g += 1
        else:
            s += 1


def _stretch_end(gold: list[_Word], system: list[_Word], g: int, s: int, end: int) -> Span:
    """The first word on each side after a stretch of multiword tokens that overlap one another."""

    def inside(words: list[_Word], index: int) -> bool:
        if index >= len(words):
            return False
        word = words[index]
        return word.end <= end or (word.in_multiword and word.start < end)

    while inside(gold, g) or inside(system, s):
        if s >= len(system) or (g < len(gold) and gold[g].start <= system[s].start):
            word, g = gold[g], g + 1
        else:
            word, s = system[s], s + 1
        if word.in_multiword:
            end = max(end, word.end)
    return g, s


def _common_subsequence(gold: list[_Word], system: list[_Word]) -> Iterator[tuple[int, int]]:
    # longest[g][s] is the length of the longest common subsequence of gold[g:] and system[s:].
    longest = [[0] * (len(system) + 1) for _ in range(len(gold) + 1)]
    for g in reversed(range(len(gold))):
        for s in reversed(range(len(system))):
            if gold[g].form == system[s].form:
                longest[g][s] = longest[g + 1][s + 1] + 1
            else:
                longest[g][s] = max(longest[g + 1][s], longest[g][s + 1])
    g = s = 0
    while g < len(gold) and s < len(system):
        if gold[g].form == system[s].form:
            yield g, s
            g, s = g + 1, s + 1
        elif longest[g][s] == longest[g + 1][s]:
            g += 1
        else:
            s += 1
