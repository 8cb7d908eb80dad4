"""Web and e-mail addresses, which are one token in every language."""

import re
from collections.abc import Iterator

# Letters of scripts without spaces end an address, unless they make up a part of its path.
_LETTER = r"a-zA-Z0-9\u00c0-\u058f\u1e00-\u1fff"
_URL_BODY = rf"(?:[{_LETTER}!#-/:;=?@\[\]_|~]|(?<=[/=])\w{{1,200}}){{1,1980}}+"
_HOST = rf"[{_LETTER}][{_LETTER}-]{{0,62}}+"

# Each pattern starts with a literal, which `re` finds quickly. The second one of a pair is
# matched backwards from there, so no part of the text is searched twice.
_PATTERNS = [
    (re.compile(rf"://{_URL_BODY}"), re.compile(r"[a-zA-Z]{2,12}")),
    (re.compile(rf"www\.(?=\w){_URL_BODY}"), re.compile(rf"(?![{_LETTER}])")),
    (
        re.compile(rf"@{_HOST}(?:\.{_HOST}){{1,8}}"),
        re.compile(rf"(?:[{_LETTER}_%+-]|[.'](?=[{_LETTER}]))+"),
    ),
]
_LONGEST_LEAD = 64
_BRACKETS = {")": "(", "]": "["}


def find_links(text: str) -> list[tuple[int, int]]:
    """The spans of the addresses, in order and without overlap."""
    links: list[tuple[int, int]] = []
    for start, end in sorted(_candidates(text)):
        if links and start < links[-1][1]:
            links[-1] = links[-1][0], max(end, links[-1][1])
        else:
            links.append((start, end))
    return links


def _candidates(text: str) -> Iterator[tuple[int, int]]:
    for body, lead in _PATTERNS:
        for match in body.finditer(text):
            start = match.start()
            if before := lead.match(text[max(start - _LONGEST_LEAD, 0) : start][::-1]):
                yield start - before.end(), start + len(_trim(match.group()))


def _trim(link: str) -> str:
    """Leave out the punctuation of the sentence around the address."""
    link = link.rstrip(".,;:!?'*([")
    for closing, opening in _BRACKETS.items():
        while link.endswith(closing) and link.count(closing) > link.count(opening):
            link = link[:-1].rstrip(".,;:!?'*")
    return link
