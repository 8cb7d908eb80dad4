"""Reading and writing files of any format, one sentence or document at a time."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from arcbraid.annotation import Document, Sentence
from arcbraid.errors import InputError, Origin
from arcbraid.files import STANDARD_STREAM, atomic_text, display_name, open_text
from arcbraid.formats import jsonl
from arcbraid.formats.names import check_graph_name
from arcbraid.formats.rows import Reading, Result, one_line
from arcbraid.formats.table import FORMATS, INPUT_FORMATS, detect, output_format

_HELD_BACK = 5000
_UNREADABLE = {
    "text": "raw text has no words yet; use `arcbraid parse`, or name another format with --from",
    "cpn": "a companion file has no words; give it together with its SDP file",
}


def read(
    path: str | Path,
    format: str | None = None,
    layer: str | None = None,
    *,
    words_only: bool = False,
    on_fault: Callable[[InputError], None] | None = None,
) -> Iterator[Sentence]:
    """Read sentences lazily from a file, a `.gz` file or `-`.

    `format` defaults to that of the suffix, and `layer` names the file's graph. `words_only`
    leaves out the annotation and ignores its faults. `on_fault` takes the error of a malformed
    sentence, which is then skipped.
    """
    format = format or detect(path)
    if format not in FORMATS:
        raise InputError(f"cannot read {format!r}; choose from {', '.join(INPUT_FORMATS)}")
    reader = FORMATS[format].read
    if reader is None:
        raise InputError(_UNREADABLE[format], Origin(display_name(path)))
    return stream(path, reader, Reading(display_name(path), layer, words_only, on_fault))


def read_documents(
    path: str | Path,
    layer: str | None = None,
    *,
    words_only: bool = False,
    need_words: bool = False,
) -> Iterator[Document]:
    """Read JSON Lines lazily.

    A line that has only text gives a document with no sentences, or with `need_words` an error.
    """
    reader = jsonl.read_segmented if need_words else jsonl.read_documents
    return stream(path, reader, Reading(display_name(path), layer, words_only))


def stream(
    path: str | Path, reader: Callable[[Iterable[str], Reading], Iterator[Result]], reading: Reading
) -> Iterator[Result]:
    if reading.layer is not None:
        check_graph_name(reading.layer)
    with open_text(path) as lines:
        yield from reader(lines, reading)


def render(documents: Iterable[Document], format: str, layer: str | None = None) -> Iterator[str]:
    """The text of a file, a sentence or a document at a time."""
    target = FORMATS[output_format(STANDARD_STREAM, format)]
    if target.write is None:
        return jsonl.write_documents(documents)
    sentences = _sentences(documents)
    if layer and (target.one_graph or format == "conllu"):
        sentences = _demanding(layer, sentences, tree_will_do=target.one_graph)
    return target.write(sentences, layer)


def _demanding(layer: str, sentences: Iterator[Sentence], tree_will_do: bool) -> Iterator[Sentence]:
    """Refuse a layer that no sentence has; in a short file, before anything is written."""
    seen: dict[str, None] = {}
    held: list[Sentence] = []
    for sentence in sentences:
        seen |= dict.fromkeys([*sentence.graphs, *(sentence.trees if tree_will_do else ())])
        held.append(sentence)
        if layer in seen or len(held) == _HELD_BACK:
            yield from held
            held.clear()
    if layer not in seen and (seen or held):
        choice = f"choose among {', '.join(seen)}" if seen else "leave out --layer"
        raise InputError(f"no sentence has a graph called {layer!r}; {choice}")


def _sentences(documents: Iterable[Document]) -> Iterator[Sentence]:
    for document in documents:
        sentences = document.sentences
        if document.id is not None and sentences:
            first = sentences[0]
            if not any(line.lstrip("# ").startswith("newdoc") for line in first.comments):
                comments = [f"# newdoc id = {one_line(str(document.id))}", *first.comments]
                sentences = [replace(first, comments=comments), *sentences[1:]]
        yield from sentences


def write_documents(
    documents: Iterable[Document],
    path: str | Path,
    format: str | None = None,
    layer: str | None = None,
) -> None:
    """Like `write`, but CoNLL-U marks each document that has an id, and JSONL gives each a line."""
    chunks = render(documents, output_format(path, format), layer)
    with atomic_text(path) as output:
        output.writelines(chunks)


def write(
    sentences: Iterable[Sentence],
    path: str | Path,
    format: str | None = None,
    layer: str | None = None,
) -> None:
    """Write sentences as they come. The file appears once it is whole; `-` is standard output.

    `format` defaults to that of the suffix, else CoNLL-U. `layer` chooses the graph for a format
    that holds one, or for CoNLL-U's DEPS.
    """
    if isinstance(sentences, Document):
        write_documents([sentences], path, format, layer)
    else:
        write_documents((Document([sentence]) for sentence in sentences), path, format, layer)
