"""One sentence a line, with blanks between its tokens."""

from collections.abc import Iterable, Iterator

from arcbraid.annotation import Sentence
from arcbraid.errors import Origin
from arcbraid.formats.rows import Reading


def read(lines: Iterable[str], reading: Reading) -> Iterator[Sentence]:
    for number, line in enumerate(lines, 1):
        if forms := line.removeprefix("\ufeff").split():
            yield Sentence(forms, origin=Origin(reading.file, number))


def write(sentences: Iterable[Sentence], layer: str | None) -> Iterator[str]:
    """A blank inside a word becomes `_`, so that the words keep their number."""
    for sentence in sentences:
        yield " ".join(["_".join(form.split()) or "_" for form in sentence.forms]) + "\n"
