"""A teacher labels plain text for a student. The labels are kept, so no work is done twice."""

import hashlib
import logging
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, takewhile
from pathlib import Path

from arcbraid import formats
from arcbraid.annotation import Sentence
from arcbraid.errors import InputError, Origin
from arcbraid.files import display_name, open_text
from arcbraid.parser import Parser
from arcbraid.runtime.folder import ModelFolder
from arcbraid.runtime.inventory import Inventory
from arcbraid.runtime.windows import allowed_cores, in_order
from arcbraid.training.replicas import Replicas
from arcbraid.training.report import Report

log = logging.getLogger(__name__)

Forms = tuple[str, ...]

LONGEST_SENTENCE = 200
"""Anything longer is a table or a list, and costs more than it teaches."""
_PART_SENTENCES = 1000
_NOTABLE_LOSS = 0.2


@dataclass
class Teacher:
    folder: ModelFolder
    texts: Sequence[str | Path]
    cache: Path
    threads: int | None
    replicas: Replicas
    report: Report
    deadline: float | None
    """The time by `time.monotonic` after which no more is labelled."""
    used: list[str] | None = None
    """The files of labels that the run learns from. A resumed run is held to those that it had."""
    planned: list[str] = field(default_factory=list)
    """Those that it would have with time enough."""

    def inventory(self) -> Inventory:
        """The teacher's layers and labels, as a copy for the student to add to."""
        labels = ModelFolder(self.folder.path).inventory.labels
        return Inventory([replace(each, calibration=(1.0, 0.0)) for each in labels])

    def label(self, more: Iterable[Forms], excluded: Collection[Forms]) -> Iterator[Sentence]:
        """Each distinct sentence of the texts and of `more`, unless excluded, with its layers."""
        runs = [
            sentences[start : start + _PART_SENTENCES]
            for sentences in [
                *(self._sentences(text, excluded) for text in self.texts),
                _usable(more),
            ]
            for start in range(0, len(sentences), _PART_SENTENCES)
        ]
        parts = {self._name_for(part): part for part in runs}
        # By hash, so that labelling that is cut short has drawn on all of the texts.
        self.planned = sorted(parts)
        files = [self.cache / n for n in self.planned if self.used is None or n in self.used]
        self._write_missing({file: parts[file.name] for file in files if not file.exists()})
        files = [file for file in files if file.exists()]
        self.used = [file.name for file in files]
        seen = set(excluded)
        for sentence in chain.from_iterable(map(formats.read, files)):
            if (forms := tuple(sentence.forms)) not in seen:
                seen.add(forms)
                yield sentence

    def _write_missing(self, parts: dict[Path, list[Forms]]) -> None:
        self.replicas.wait()  # All have seen what is missing before any of it is written.
        own = list(parts)[self.replicas.rank :: self.replicas.count]
        if own:
            words = sum(len(forms) for part in parts.values() for forms in part)
            self.report.say(f"Labelling {words:,} words of text and variations")
            self._write({file: parts[file] for file in own})
        self.replicas.wait()

    def _write(self, parts: dict[Path, list[Forms]]) -> None:
        self.cache.mkdir(parents=True, exist_ok=True)
        parser = Parser(self.folder, threads=1, device=str(self.replicas.device))

        def write(file: Path) -> None:
            formats.write(parser.parse_tokens(parts[file]), file)

        began, done = time.monotonic(), 0
        due = takewhile(lambda _: self.deadline is None or time.monotonic() < self.deadline, parts)
        with self.report.bar:
            for done, _ in enumerate(in_order(write, due, self.threads or allowed_cores()), 1):
                self.report.advance("labelling", done / len(parts), time.monotonic() - began)
        if done < len(parts):
            self.report.say(f"There was time to label {done / len(parts):.0%} of them")

    def _sentences(self, text: str | Path, excluded: Collection[Forms]) -> list[Forms]:
        distinct = dict.fromkeys(tuple(sentence.forms) for sentence in self._read(text))
        if not (usable := _usable(distinct)):
            problem = f"has no sentence of 1 to {LONGEST_SENTENCE} words to label"
            raise InputError(problem, Origin(display_name(text)))
        new = sum(len(forms) for forms in usable if forms not in excluded)
        if (lost := 1 - new / sum(map(len, distinct))) > _NOTABLE_LOSS:
            log.warning(
                f"{display_name(text)}: {lost:.0%} of it is left out, as sentences of over "
                f"{LONGEST_SENTENCE} words or from the training or dev files"
            )
        return usable

    def _read(self, text: str | Path) -> Iterator[Sentence]:
        format = formats.detect(text)
        if format == "text":
            with open_text(text) as lines:
                yield from chain.from_iterable(self.folder.need_segmenter().stream(lines))
        elif format == "jsonl":
            for document in formats.read_documents(text, words_only=True):
                if document.text and not document.sentences:
                    yield from self.folder.need_segmenter().split([document.text])[0]
                yield from document.sentences
        else:
            yield from formats.read(text, format, words_only=True)

    def _name_for(self, part: list[Forms]) -> str:
        """A hash of all that its content depends on."""
        manifest = self.folder.manifest
        key = ascii((manifest.checksums, manifest.decoding, part)).encode()
        return f"{hashlib.sha256(key).hexdigest()[:32]}.jsonl"


def _usable(sentences: Iterable[Forms]) -> list[Forms]:
    return [forms for forms in dict.fromkeys(sentences) if 0 < len(forms) <= LONGEST_SENTENCE]
