"""Text as arrays of glyphs: what a reader sees as one character, white space left out."""

import unicodedata
import zlib
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


class Kind(IntEnum):
    """The class of a character. Saved models depend on these numbers."""

    LOWER = 1
    UPPER = 2
    CASELESS = 3
    DIGIT = 4
    STOP = 5
    OPENING = 6
    CLOSING = 7
    QUOTE = 8
    DASH = 9
    PUNCTUATION = 10
    SYMBOL = 11
    EMOJI = 12
    LINK = 13
    MARK = 14
    SPACE = 15


_KINDS = {
    **dict.fromkeys(["Lm", "Lo"], Kind.CASELESS),
    **dict.fromkeys(["Lu", "Lt"], Kind.UPPER),
    **dict.fromkeys(["Mn", "Mc", "Me", "Cf"], Kind.MARK),
    **dict.fromkeys(["Nd", "Nl", "No"], Kind.DIGIT),
    **dict.fromkeys(["Po", "Pc"], Kind.PUNCTUATION),
    "Ll": Kind.LOWER,
    "Ps": Kind.OPENING,
    "Pe": Kind.CLOSING,
    "Pd": Kind.DASH,
}
_PLAIN = str.maketrans(
    dict.fromkeys("‘’‚‛‹›`´ʼ′", "'") | dict.fromkeys("“”„‟«»″", '"') | dict.fromkeys("‐‑", "-")
)
_STAND_INS = {"Nd": "0", "Nl": "0", "No": "0", "Sc": "$"}
_LONGEST_GLYPH = 200
_JOINER = 0x200D
_FLAG_LETTERS = range(0x1F1E6, 0x1F200)
_SKIN_TONES = range(0x1F3FB, 0x1F400)
_HANGUL_TAILS = range(0x1160, 0x1200)
_EMOJI = range(0x1F000, 0x1FB00)
_PICTURES = range(0x2190, 0x2C00)
_BOX_DRAWING = range(0x2500, 0x25A0)

# For each code point: its value << 32 | script << 8 | kind, or 0 until it is first met. Threads
# that race write the same number, and pages that are never touched take no memory.
_DESCRIPTIONS = np.zeros(0x110000, np.uint64)


def fold(text: str) -> str:
    """Lower case and straight quotes, with every character kept in its place."""
    return text.replace("İ", "i").lower().translate(_PLAIN)


def script_of(character: str) -> int:
    """A 16-bit number for the first word of a letter's name: LATIN, THAI, CJK."""
    return zlib.crc32(unicodedata.name(character, "").partition(" ")[0].encode()) & 0xFFFF


def _kind_of(character: str) -> Kind:
    code, category = ord(character), unicodedata.category(character)
    if character.isspace():
        return Kind.SPACE
    if code in _SKIN_TONES or code in _HANGUL_TAILS:
        return Kind.MARK
    if code in _EMOJI or (category == "So" and code in _PICTURES and code not in _BOX_DRAWING):
        return Kind.EMOJI
    if character in ".?!…。？！।؟۔።։":
        return Kind.STOP
    if fold(character) in "'\"":
        return Kind.QUOTE
    return _KINDS.get(category, Kind.SYMBOL)


def _describe(character: str) -> int:
    kind = _kind_of(character)
    # A sum over the decomposition gives a composed letter the value of its base plus its marks.
    stand_in = _STAND_INS.get(unicodedata.category(character), fold(character))
    parts = unicodedata.normalize("NFD", "—" if character in "‒–―" else stand_in)
    value = sum(
        zlib.crc32(ord(part).to_bytes(4)) for part in parts if unicodedata.category(part) != "Cf"
    )
    return (value & 0xFFFFFFFF) << 32 | script_of(character) << 8 | kind


class Glyphs(NamedTuple):
    """One entry for each glyph, in order."""

    starts: Array
    ends: Array
    kinds: Array
    scripts: Array
    values: Array
    """A hash blind to case, Unicode form, and the sort of quote, long dash, digit or currency."""


def find_glyphs(text: str) -> Glyphs:
    codes = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")
    described = _DESCRIPTIONS.take(codes)
    if not described.all():
        for code in np.unique(codes[described == 0]).tolist():
            _DESCRIPTIONS[code] = _describe(chr(code))
        described = _DESCRIPTIONS.take(codes)
    starts = np.flatnonzero(described.astype(np.uint8) != Kind.SPACE.value)
    described, ends = described.take(starts), starts + 1
    kinds, values = described.astype(np.uint8), described >> 32
    if kinds.max(initial=0) >= Kind.EMOJI.value:
        first = np.flatnonzero(~_continues_glyph(codes[starts], kinds, starts))
        last = np.append(first[1:], len(starts)) - 1
        values = np.add.reduceat(values, first) & 0xFFFFFFFF
        starts, ends, kinds, described = starts[first], ends[last], kinds[first], described[first]
    return Glyphs(starts, ends, kinds, (described >> 8).astype(np.uint16), values)


def _continues_glyph(codes: Array, kinds: Array, starts: Array) -> Array:
    """Marks, the later parts of a joined emoji, and the second letter of each flag."""
    touches = np.diff(starts, prepend=-2) == 1
    continues = kinds == Kind.MARK.value
    continues[1:] |= (codes[:-1] == _JOINER) & (kinds[1:] >= Kind.SYMBOL.value)
    flags = np.flatnonzero((codes >= _FLAG_LETTERS.start) & (codes < _FLAG_LETTERS.stop))
    opens_run = np.diff(starts[flags], prepend=-2) != 1
    run_starts = np.maximum.accumulate(np.where(opens_run, flags, 0))
    continues[flags] |= (flags - run_starts) % 2 == 1
    continues &= touches
    places = np.arange(len(codes))
    depths = places - np.maximum.accumulate(np.where(continues, 0, places))
    return depths % _LONGEST_GLYPH != 0
