"""Users' text, made fit to be drawn."""

import html
import re
import unicodedata

from rich.cells import cell_len, set_cell_size

LONGEST = 40
"""The most terminal cells that a word or a label takes. Tooltips hold the rest."""

# Joiners shape letters and emoji, and tag characters spell flags. Other format characters
# are invisible, or turn the direction of the text around them.
_SHAPING = re.compile("[\u200c\u200d\U000e0020-\U000e007f]")
_UNPRINTABLE = {"Cc", "Cf", "Cs", "Zl", "Zp"}


def printable(text: str) -> str:
    """Spell out, as in `\\x1b`, what a terminal would obey or XML would refuse."""
    return text if text.isprintable() else "".join(map(_spell, text))


def _spell(character: str) -> str:
    unfit = unicodedata.category(character) in _UNPRINTABLE or character in "\ufffe\uffff"
    return ascii(character)[1:-1] if unfit and not _SHAPING.match(character) else character


def caption(text: str) -> str:
    """Printable text of a bounded width."""
    text = printable(text)
    return text if cell_len(text) <= LONGEST else set_cell_size(text, LONGEST - 1) + "…"


def escape(text: str) -> str:
    """Text for an element or a quoted attribute, in HTML or SVG."""
    return html.escape(printable(text))
