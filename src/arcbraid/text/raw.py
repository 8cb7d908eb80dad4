"""From annotated sentences back to the text that they were cut from."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from arcbraid.annotation import NO_SPACE, Sentence

_NEW_PARAGRAPH = re.compile(r"#\s*new(par|doc)\b")


class Token(NamedTuple):
    """What is written for the words `first` to `last`."""

    form: str
    first: int
    last: int
    space_after: bool


def written_tokens(sentence: Sentence) -> Iterator[Token]:
    """The sentence's multiword tokens, and the words outside them."""
    multiwords = {multiword.first: multiword for multiword in sentence.multiwords}
    last = 0
    while (first := last + 1) <= len(sentence):
        if first in multiwords:
            _, last, form, _, misc = multiwords[first]
            last = max(first, last)
        else:
            last, form = first, sentence.forms[first - 1]
            misc = sentence.misc[first - 1] if sentence.misc else "_"
        yield Token(form, first, last, NO_SPACE not in misc.split("|"))


def starts_paragraph(sentence: Sentence) -> bool:
    return any(map(_NEW_PARAGRAPH.match, sentence.comments))


def raw_text(sentences: Iterable[Sentence]) -> str:
    """The running text, with a blank line at each `# newpar` or `# newdoc`."""
    parts: list[str] = []
    for sentence in sentences:
        if parts and starts_paragraph(sentence):
            parts[-1] = "\n\n"
        for token in written_tokens(sentence):
            parts += token.form, " " if token.space_after else ""
    return "".join(parts[:-1])
