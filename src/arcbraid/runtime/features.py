"""From forms to the encoder's inputs. The work is done once for each word type."""

import threading
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain, groupby

import numpy as np

from arcbraid.decoding.arrays import Ints
from arcbraid.decoding.state import Grid
from arcbraid.runtime.piece_windows import piece_windows
from arcbraid.runtime.subwords import Subwords
from arcbraid.settings import WordSettings

PIECES = 4
"""Subword pieces kept of a word: the first three and the last. Id 0 is no piece."""
PREFIXES = 3
SUFFIXES = 5
FEATURES = 2 + PREFIXES + SUFFIXES
"""Hashed features of a word: form, shape, prefixes and suffixes. Id 0 is no feature."""

_PADDING, _ROOT = 0, 1  # rows of the cache
_CACHED_TYPES = 50_000
_LETTERS = 24  # a longer word is known by its two ends
_MIXERS = np.cumprod(np.full(_LETTERS, 0x9E3779B97F4A7C15, np.uint64))
# Typographic variants that few treebanks have, and that mean the same as their plain twins.
_PLAIN = str.maketrans({"’": "'", "‘": "'", "“": '"', "”": '"', "…": "...", "—": "--", "\0": "?"})


class Featurizer:
    def __init__(self, tokenizer: Subwords | None, settings: WordSettings) -> None:
        self.tokenizer = tokenizer
        self.buckets, self.window = settings.buckets, settings.window
        self._frame = None
        if tokenizer and settings.encoder:
            opening, closing = (1 + np.array(ids, np.int64) for ids in tokenizer.frame())
            self._frame = opening, closing
        self._lock = threading.Lock()
        self._rows: dict[str, int] = {}
        self._table = np.zeros((_CACHED_TYPES, PIECES + FEATURES), np.int32)
        self._table[_ROOT, PIECES:] = 1

    @property
    def counts_pieces(self) -> bool:
        return self._frame is not None

    def sizes(self, sentences: Sequence[Sequence[str]]) -> Ints:
        """What to batch sentences by: their words, or for a transformer their pieces."""
        if not self.counts_pieces:
            return np.fromiter(map(len, sentences), np.int64, len(sentences))
        sizes = np.ones(len(sentences), np.int64)
        with self._lock:
            for index, forms in enumerate(sentences):
                self._learn(forms)
                pieces = self._table[[self._rows[form] for form in forms], :PIECES]
                sizes[index] += max(len(forms), np.count_nonzero(pieces))
        return sizes

    def inputs(self, sentences: Sequence[Sequence[str]], grid: Grid) -> dict[str, Ints]:
        forms = list(chain.from_iterable(sentences))
        rows = np.full(grid.size, _PADDING)
        rows[grid.roots] = _ROOT
        with self._lock:
            self._learn(forms)
            rows[grid.words] = np.fromiter(map(self._rows.__getitem__, forms), np.int64, len(forms))
            # Types go in order of appearance, so that training does not depend on the cache.
            places, first = np.arange(grid.size), np.empty(len(self._table), np.int64)
            first[rows[::-1]] = places[::-1]
            is_first = first[rows] == places
            table = self._table[rows[is_first]].astype(np.int64)
        types = (np.cumsum(is_first) - 1)[first[rows]]
        pieces, features = table[:, :PIECES], table[:, PIECES:]
        if self._frame:  # A transformer reads words in context, so each is a type of its own.
            in_order = pieces[types].reshape(-1, grid.width, PIECES)
            pieces, ends = piece_windows(in_order, self._frame, self.window)
            features, types = np.hstack([features[types], ends]), places
        return {
            "pieces": pieces,  # [U, PIECES] for the U types of the batch, or windows [N, L]
            "features": features,  # [U, FEATURES], and then two places in the windows
            "types": types.reshape(-1, grid.width),  # [B, T]
            "lengths": grid.lengths,  # [B]
        }

    def _learn(self, forms: Sequence[str]) -> None:
        new = set(forms).difference(self._rows)
        if _ROOT + len(self._rows) + len(new) >= len(self._table):
            self._rows.clear()  # Common types come back at once, so eviction need not be clever.
            new = set(forms)
        if new:
            start = _ROOT + 1 + len(self._rows)
            words = [
                form if form.isascii() and form.isprintable() else _plain(form) for form in new
            ]
            words = [w if len(w) <= _LETTERS else w[: _LETTERS - 8] + w[-8:] for w in words]
            self._table[start : start + len(new)] = np.hstack(
                [self._pieces(words), self._hashes(words)]
            )
            self._rows.update(zip(new, range(start, start + len(new)), strict=True))

    def _pieces(self, words: list[str]) -> Ints:
        pieces = np.zeros((len(words), PIECES), np.int64)
        if self.tokenizer:
            blank = [-1] * PIECES
            found = self.tokenizer.ids(words)
            pieces += [
                [*ids[: PIECES - 1], *ids[PIECES - 1 :][-1:], *blank][:PIECES] for ids in found
            ]
            pieces += 1
        return pieces

    def _hashes(self, words: list[str]) -> Ints:
        lowered = [word.lower()[:_LETTERS] for word in words]  # İ grows when it is lowered.
        backwards = [word[::-1] for word in lowered]
        shapes = [_without_runs(word.translate(_CLASSES)) for word in words]
        spellings = np.array([words, lowered, backwards, shapes], f"U{_LETTERS}")
        codes = spellings.view(np.uint32).reshape(4, -1, _LETTERS)  # padded with 0
        written, lower, ending, shape = (codes * _MIXERS).cumsum(2)  # a hash of each beginning
        hashes = np.concatenate(
            [lower[:, -1:], shape[:, -1:], written[:, :PREFIXES], ending[:, :SUFFIXES]], 1
        )
        hashes += _MIXERS[-FEATURES:]  # A prefix must not share its row with the same suffix.
        hashes = (hashes ^ (hashes >> np.uint64(29))) * _MIXERS[0] >> np.uint64(32)
        return 2 + hashes.astype(np.int64) % (self.buckets - 2)


def _plain(form: str) -> str:
    composed = unicodedata.normalize("NFC", form).translate(_PLAIN)
    return composed.encode(errors="replace").decode()  # The tokenizer refuses lone surrogates.


class _Classes(dict[int, str]):
    """The class of each character that has been met, for `str.translate`."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        if character.isalpha():
            return self.setdefault(code, "X" if character.isupper() else "x")
        return self.setdefault(code, "0" if character.isdigit() else character)


_CLASSES = _Classes()


@lru_cache(maxsize=4096)
def _without_runs(classes: str) -> str:
    """A word's shape: that of "McDonald's" is XxXx'x."""
    return "".join(each for each, _ in groupby(classes))
