"""The segmenter: raw text in, sentences with offsets out."""

import json
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import safetensors.numpy
from safetensors import SafetensorError

from arcbraid.annotation import Sentence
from arcbraid.errors import ModelError
from arcbraid.garbage import collection_put_off
from arcbraid.text.assembly import Conventions, assemble
from arcbraid.text.atoms import find_atoms
from arcbraid.text.boundaries import BoundaryNetwork
from arcbraid.text.multiwords import Expander, Rule

SETTINGS_FILE = "segmenter.json"
WEIGHTS_FILE = "segmenter.safetensors"
_FORMAT = 1

WINDOW = 24_000
"""The characters that are read at once. It leaves room for the longest sentence."""
_MARGIN = 2500
"""A sentence that ends this near the end of a window is read again with what follows it."""

_NOT_SPACE = re.compile(r"\S")
_LINE_BREAK = r"(?:\r\n?+|[\n\x85\u2028])"
_BLANK_LINE = re.compile(
    rf"[\r\n\x85\u2028\u2029](?:(?<=\u2029)|(?:(?<=\r)\n)?+[^\S\r\n\x85\u2028]*+{_LINE_BREAK})"
)


class _Passage(NamedTuple):
    """A paragraph, or a window on a long one."""

    text: str
    offset: int
    owner: int


@dataclass(frozen=True)
class Segmenter:
    """Cuts text into sentences, tokens and words. It may be shared between threads.

    Paragraphs are independent of each other, and a long one is read in windows that depend only
    on where it starts. So a text gives the same result alone, in a batch and in pieces.
    """

    network: BoundaryNetwork
    expander: Expander
    conventions: Conventions

    @collection_put_off()
    def split(self, texts: Sequence[str]) -> list[list[Sentence]]:
        """The sentences of each text."""
        results: list[list[Sentence]] = [[] for _ in texts]
        reader = _Reader(self)
        for owner, text in enumerate(texts):
            reader.read(text, 0, owner, final=True)
        for owner, sentences in reader.take():
            results[owner] += sentences
        return results

    def stream(self, pieces: Iterable[str]) -> Iterator[list[Sentence]]:
        """The sentences of one text that arrives in pieces, a few at a time as they are settled."""
        reader, offset = _Reader(self), 0
        held: list[str] = []
        size, tail = 0, ""
        for piece in pieces:
            for start in range(0, len(piece), WINDOW):
                held.append(piece[start : start + WINDOW])
                size, tail = size + len(held[-1]), tail[-16:] + held[-1]
                if size >= WINDOW or _BLANK_LINE.search(tail):
                    text = "".join(held)
                    used = reader.read(text, offset, 0, final=False)
                    tail = text[used:]
                    held, size, offset = [tail], len(tail), offset + used
                    if sentences := reader.take_sentences():
                        yield sentences
        reader.read("".join(held), offset, 0, final=True)
        if sentences := reader.take_sentences():
            yield sentences

    def _segment(self, passages: Sequence[_Passage]) -> list[list[Sentence]]:
        atoms = find_atoms(
            [passage.text for passage in passages], self.conventions.unspaced_scripts
        )
        offsets = [passage.offset for passage in passages]
        return assemble(atoms, self.network(atoms), offsets, self.expander, self.conventions)

    def save(self, folder: Path) -> None:
        weights = safetensors.numpy.save(self.network.tensors)
        settings = {
            "format": _FORMAT,
            "weights_crc32": zlib.crc32(weights),
            "conventions": self.conventions._asdict(),
            "multiwords": self.expander.lexicon,
            "multiword_rules": self.expander.rules,
        }
        (folder / WEIGHTS_FILE).write_bytes(weights)
        (folder / SETTINGS_FILE).write_text(json.dumps(settings, ensure_ascii=False), "utf-8")

    @classmethod
    def load(cls, folder: Path) -> "Segmenter":
        try:
            settings = json.loads((folder / SETTINGS_FILE).read_bytes())
            if settings["format"] != _FORMAT:
                raise ValueError(f"it has format {settings['format']}, and not {_FORMAT}")
            weights = (folder / WEIGHTS_FILE).read_bytes()
            if zlib.crc32(weights) != settings["weights_crc32"]:
                raise ValueError(f"{WEIGHTS_FILE} has changed since it was saved")
            rules = [Rule(*rule) for rule in settings["multiword_rules"]]
            conventions = Conventions(**settings["conventions"])
            return cls(
                BoundaryNetwork(safetensors.numpy.load(weights)),
                Expander(dict(settings["multiwords"]), rules),
                conventions._replace(unspaced_scripts=[*map(int, conventions.unspaced_scripts)]),
            )
        except (OSError, ValueError, TypeError, KeyError, SafetensorError) as error:
            problem = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise ModelError(
                f"Cannot load the segmenter in {folder}: {problem}. Copy or train the model again."
            ) from error


class _Reader:
    """Cuts texts into passages, and segments them in batches that fit the processor's cache."""

    def __init__(self, segmenter: Segmenter) -> None:
        self._segment = segmenter._segment
        self._waiting: list[_Passage] = []
        self._size = 0
        self._done: list[tuple[int, list[Sentence]]] = []

    def read(self, text: str, offset: int, owner: int, *, final: bool) -> int:
        """Take in as much of the text as is settled, and return how much that is."""
        start = 0
        while match := _NOT_SPACE.search(text, start):
            start = match.start()
            if blank := _BLANK_LINE.search(text, start, start + WINDOW):
                end = blank.start()
            elif len(text) - start >= WINDOW:
                start += self._read_window(
                    _Passage(text[start : start + WINDOW], offset + start, owner)
                )
                continue
            elif final:
                end = len(text)
            else:
                return start
            if self._size + end - start > WINDOW:
                self._flush()
            self._waiting.append(_Passage(text[start:end], offset + start, owner))
            self._size += end - start
            start = end
        return len(text)

    def _read_window(self, window: _Passage) -> int:
        self._flush()
        (sentences,) = self._segment([window])
        ends = [sentence.ends[-1] - window.offset for sentence in sentences if sentence.ends]
        settled = max(1, sum(end <= WINDOW - _MARGIN for end in ends))
        self._done.append((window.owner, sentences[:settled]))
        return ends[settled - 1]

    def _flush(self) -> None:
        if self._waiting:
            owners = [passage.owner for passage in self._waiting]
            self._done += zip(owners, self._segment(self._waiting), strict=True)
            self._waiting, self._size = [], 0

    def take(self) -> list[tuple[int, list[Sentence]]]:
        """The sentences read since the last call, in groups, each with the number of its text."""
        self._flush()
        done, self._done = self._done, []
        return done

    def take_sentences(self) -> list[Sentence]:
        return [sentence for _, sentences in self.take() for sentence in sentences]
