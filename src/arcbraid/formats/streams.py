"""Reading and writing files of any format, one sentence or document at a time."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from arcbraid.annotation import Document, Sentence
from arcbraid.errors import InputError, Origin
from arcbraid.files import STANDARD_STREAM, atomic_text, display_name, open_text
from arcbraid.formats.names import check_graph_name
from arcbraid.formats.rows import Reading, one_line
from arcbraid.formats.table import FORMATS, INPUT_FORMATS, detect, output_format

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
    if layer is not None:
        check_graph_name(layer)

    def sentences() -> Iterator[Sentence]:
        with open_text(path) as lines:
            yield from reader(lines, Reading(display_name(path), layer, words_only, on_fault))

    return sentences()


def render(documents: Iterable[Document], format: str, layer: str | None = None) -> Iterator[str]:
    """The text of a file, a sentence or a document at a time."""
    writer = FORMATS[output_format(STANDARD_STREAM, format)].write
    assert writer
    return writer(_sentences(documents), layer)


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
