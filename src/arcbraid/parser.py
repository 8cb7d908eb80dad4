"""The front door: text to words, words to batches, batches to annotated sentences."""

import logging
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, repeat
from pathlib import Path

from arcbraid.annotation import Document, Layer, Sentence
from arcbraid.errors import InputError, SettingsError, require
from arcbraid.formats.shapes import describe
from arcbraid.runtime.folder import ModelFolder
from arcbraid.runtime.keeping import Keep, given_part, kept_layers
from arcbraid.runtime.model import Job, Model
from arcbraid.runtime.windows import WINDOW_WORDS, allowed_cores, first_window, in_order, windows
from arcbraid.runtime.workers import Workers
from arcbraid.text import Segmenter

log = logging.getLogger(__name__)

MAX_WORDS = 4000
"""The longest sentence that is parsed. Time and memory grow with the square of the length."""

_CHARACTERS_A_WORD = 5


def load(
    path: str | Path | None = None,
    *,
    threads: int | None = None,
    processes: bool = False,
    device: str = "cpu",
) -> "Parser":
    """Open a model folder, by default the bundled English one, to run on all allowed cores.

    With `processes`, long jobs go to worker processes, which scale better than threads. The main
    script then needs an `if __name__ == "__main__"` guard. `device="cuda"` parses with torch.
    """
    return Parser(ModelFolder(path), threads, processes, device)


def too_long(sentence: Sentence) -> str:
    return (
        f"{describe(sentence)} that begins {' '.join(sentence.forms[:5])[:60]!r} has "
        f"{len(sentence):,} words, and the limit is {MAX_WORDS:,}"
    )


class Parser:
    """Gives sentences all of a model's layers. It may be shared between threads.

    Methods that take many items are lazy and keep their order. A sentence's analysis does not
    depend on what else is parsed with it. They share these options:

    - `confidence` fills each sentence's `decisions`.
    - `keep` is `"all"` or the names of the layers whose given cells are kept and built upon.
    - `skip_long` passes a sentence of over `MAX_WORDS` on unparsed, instead of refusing it.
    """

    def __init__(
        self,
        folder: ModelFolder,
        threads: int | None = None,
        processes: bool = False,
        device: str = "cpu",
    ) -> None:
        if threads is not None and threads < 1:
            raise SettingsError(f"threads is {threads}; give 1 or more")
        self.folder = folder
        self.threads = threads or allowed_cores()
        self._model = Model.open(folder) if device == "cpu" else _on_device(folder, device)
        in_processes = processes and self.threads > 1 and device == "cpu"
        self._workers = Workers(folder.path, self.threads) if in_processes else None
        self._names = {layer.name for layer in self.layers}

    @property
    def layers(self) -> list[Layer]:
        return self._model.inventory.layers

    @property
    def input_layers(self) -> list[Layer]:
        """The tags that the model reads from the sentences that have them. Most read none."""
        return [labels.layer for labels in self._model.inventory.inputs]

    @property
    def segmenter(self) -> Segmenter:
        return self.folder.need_segmenter()

    def __call__(self, text: str, *, confidence: bool = False) -> Document:
        [document] = self.pipe([text], confidence=confidence)
        return document

    def pipe(
        self,
        texts: Iterable[str | Document],
        *,
        confidence: bool = False,
        keep: Keep = (),
        skip_long: bool = False,
    ) -> Iterator[Document]:
        """A document for each text. A `Document` keeps its id, and its words if it has any."""
        if isinstance(texts, str):
            raise InputError("pipe takes many texts; for one, call parser(text)")
        kept = self._kept(keep)
        return self._pipe(texts, confidence, kept, skip_long)

    def parse_tokens(
        self,
        sentences: Iterable[Sequence[str]],
        *,
        confidence: bool = False,
        skip_long: bool = False,
    ) -> Iterator[Sentence]:
        """A sentence for each list of words."""
        jobs = (_job(_from_tokens(tokens), (), skip_long) for tokens in sentences)
        return self._run(jobs, first_window(sentences), confidence)

    def parse_sentences(
        self,
        sentences: Iterable[Sentence],
        *,
        confidence: bool = False,
        keep: Keep = (),
        skip_long: bool = False,
    ) -> Iterator[Sentence]:
        """Copies of the sentences, in which the model's layers replace those of the same name."""
        kept = self._kept(keep)
        jobs = (self._copy(sentence, kept, skip_long) for sentence in sentences)
        return self._run(jobs, first_window(sentences), confidence)

    def parse_stream(
        self, pieces: Iterable[str], *, confidence: bool = False
    ) -> Iterator[Sentence]:
        """The sentences of one text of any size, which arrives in pieces such as a file's lines."""
        sentences = chain.from_iterable(self.segmenter.stream(pieces))
        return self._run(map(Job, sentences), first_window(pieces), confidence)

    def reparse(self, gold: Sequence[Sentence], *, confidence: bool = False) -> list[Sentence]:
        """Sentences for scoring, which hold nothing but the gold words and the model's layers."""
        jobs = (
            _job(Sentence(s.forms, id=s.id, origin=s.origin), self.input_layers, False, s)
            for s in gold
        )
        return list(self._run(jobs, WINDOW_WORDS, confidence))

    def _kept(self, keep: Keep) -> list[Layer]:
        return kept_layers(keep, self.layers + self.input_layers) + self.input_layers

    def _run(self, jobs: Iterable[Job], first: int, confidence: bool) -> Iterator[Sentence]:
        def annotate(window: list[Job]) -> list[Sentence]:
            # A short job is done here sooner than a worker could start.
            if self._workers and sum(map(_words, window)) >= WINDOW_WORDS:
                return self._workers.annotate(window, confidence)
            return self._model.annotate(window, confidence)

        # With one window in reserve, a worker need not wait for this process between two.
        threads = self.threads + bool(self._workers)
        return chain.from_iterable(in_order(annotate, windows(jobs, _words, first), threads))

    def _pipe(
        self, texts: Iterable[str | Document], confidence: bool, kept: list[Layer], skip_long: bool
    ) -> Iterator[Document]:
        waiting: deque[tuple[Document, Sentence]] = deque()  # each with its last job's sentence

        def jobs() -> Iterator[Job]:
            for window in windows(map(_as_document, texts), _estimate_words, first_window(texts)):
                raw = [each.text or "" for each in window if not each.sentences]
                segmented = iter(self.segmenter.split(raw) if any(raw) else [[] for _ in raw])
                for source in window:
                    own = [self._copy(sentence, kept, skip_long) for sentence in source.sentences]
                    own = own or list(map(Job, next(segmented)))
                    document = Document([job.sentence for job in own], source.text, source.id)
                    own = own or [Job(Sentence([]))]  # It holds an empty document's place.
                    waiting.append((document, own[-1].sentence))
                    yield from own

        for sentence in self._run(jobs(), first_window(texts), confidence):
            if waiting[0][1] is sentence:
                yield waiting.popleft()[0]

    def _copy(self, source: Sentence, kept: Sequence[Layer], skip_long: bool) -> Job:
        if not isinstance(source, Sentence):
            raise InputError("parse_sentences takes Sentences; see parse_tokens and pipe")
        job = _job(source.without(self._names), kept, skip_long, source)
        if job.skip:
            job.sentence = source.without(self._names.difference(layer.name for layer in kept))
        if source.empty_nodes:  # They stay as long as some arc attaches them.
            graphs = [*job.sentence.graphs.values(), *(job.given or job.sentence).graphs.values()]
            if any(graph.empty_arcs for graph in graphs):
                job.sentence.empty_nodes = source.empty_nodes
        return job


def _job(
    sentence: Sentence, kept: Sequence[Layer], skip_long: bool, source: Sentence | None = None
) -> Job:
    if len(sentence.forms) <= MAX_WORDS:
        return Job(sentence, given_part(source, kept) if source and kept else None)
    if not skip_long:
        remedy = "split it, or go on without it (--skip-long, or skip_long=True)"
        raise InputError(f"{too_long(sentence)}; {remedy}", sentence.origin)
    log.warning(InputError(f"{too_long(sentence)}; it is left unparsed", sentence.origin))
    return Job(sentence, skip=True)


def _words(job: Job) -> int:
    return len(job.sentence.forms)


def _on_device(folder: ModelFolder, device: str) -> Model:
    require("train", "torch")
    from arcbraid.network.stored import open_on_device

    return open_on_device(folder, device)


def _from_tokens(tokens: Sequence[str]) -> Sentence:
    forms = list(tokens)
    if isinstance(tokens, str) or not all(map(isinstance, forms, repeat(str))):
        raise InputError(f"each sentence is a list of words as strings, unlike {tokens!r:.40}")
    return Sentence(forms)


def _as_document(text: str | Document) -> Document:
    if isinstance(text, str):
        return Document([], text)
    if not isinstance(text, Document):
        raise InputError(f"a text must be a string, and this is {type(text).__name__}")
    return text


def _estimate_words(document: Document) -> int:
    return sum(map(len, document.sentences)) or len(document.text or "") // _CHARACTERS_A_WORD
