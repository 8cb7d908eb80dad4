"""Atoms, the pieces that tokens are made of, and the features that describe them.

An atom is a run of letters, a run of digits, an address or any other single glyph. In a script
that is written without spaces, each letter is an atom.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from arcbraid.text.abbreviations import abbreviation_group
from arcbraid.text.glyphs import Array, Glyphs, Kind, find_glyphs
from arcbraid.text.links import find_links

LONGEST_ATOM = 2000
"""In code points. A longer run is cut."""

FEATURES = 8
ABSENT = 0
"""The key of a feature that an atom lacks."""

_BASE = 0x9E3779B97F4A7C15
_INVERSE = pow(_BASE, -1, 2**64)
_TEMPLATES = np.arange(1, FEATURES + 1, dtype=np.uint64)[:, None] << 56


class Atoms(NamedTuple):
    """The atoms of some paragraphs, one entry each unless stated."""

    text: str
    """The paragraphs, with U+2029 between each two."""
    starts: Array
    ends: Array
    space_after: Array
    closed: Array
    """A token ends here, whatever the model says."""
    hyphens: Array
    """The numbers of the atoms that are a dash inside a run of letters and digits."""
    bounds: Array
    """[paragraphs + 1] the first atom of each paragraph, and then the number of atoms."""
    paragraph_starts: Array
    """[paragraphs] offsets into `text`."""
    keys: Array
    """[FEATURES, atoms] hashes. The first two rows are the spacing and the shape."""


def find_atoms(paragraphs: Sequence[str], unspaced_scripts: Sequence[int]) -> Atoms:
    """Each paragraph must hold something other than white space."""
    text = "\u2029".join(paragraphs)
    glyphs = find_glyphs(text)
    kinds = glyphs.kinds
    # [glyphs + 1] what lies before each glyph, and after the last one
    spaced = np.ones(len(kinds) + 1, bool)
    spaced[1:-1] = glyphs.starts[1:] != glyphs.ends[:-1]
    letter, digit = kinds <= Kind.CASELESS.value, kinds == Kind.DIGIT.value
    for script in unspaced_scripts:
        letter &= glyphs.scripts != script
    edge = spaced.copy()
    edge[1:-1] |= ~(letter[1:] & letter[:-1] | digit[1:] & digit[:-1])
    forced = np.zeros_like(spaced)
    emoji = kinds == Kind.EMOJI.value
    forced[:-1] = emoji
    forced[1:] |= emoji
    for link in find_links(text):
        first, after = glyphs.starts.searchsorted(link)
        edge[first:after] = False
        forced[first] = forced[after] = True
        kinds[first:after] = Kind.LINK
    edges = np.flatnonzero(edge | forced)
    if len(text) > LONGEST_ATOM:
        cuts = _cuts_in_long_atoms(glyphs, edges)
        forced[cuts] = True
        edges = np.insert(edges, edges.searchsorted(cuts), cuts)

    starts, ends = glyphs.starts.take(edges[:-1]), glyphs.ends.take(edges[1:] - 1)
    spaced = spaced.take(edges)
    offsets = np.cumsum([0, *(len(paragraph) + 1 for paragraph in paragraphs)])
    keys = np.empty((FEATURES, len(starts)), np.uint64)
    keys[:2] = _shapes(text, glyphs, edges, spaced)
    keys[2:] = _spellings(glyphs, edges, spaced)
    keys = np.where(keys == ABSENT, keys, (keys + _TEMPLATES) * np.uint64(_BASE))
    closed, bounds = forced.take(edges[1:]), starts.searchsorted(offsets)
    hyphens = _inner_hyphens(glyphs, edges, spaced)
    return Atoms(text, starts, ends, spaced[1:], closed, hyphens, bounds, offsets[:-1], keys)


def _inner_hyphens(glyphs: Glyphs, edges: Array, spaced: Array) -> Array:
    kinds = glyphs.kinds.take(edges[:-1])
    word = kinds <= Kind.DIGIT.value
    inside = word[:-2] & word[2:] & ~(spaced[1:-2] | spaced[2:-1])
    return np.flatnonzero(inside & (kinds[1:-1] == Kind.DASH.value)) + 1


def _cuts_in_long_atoms(glyphs: Glyphs, edges: Array) -> Array:
    lengths = glyphs.ends.take(edges[1:] - 1) - glyphs.starts.take(edges[:-1])
    cuts = [edges[:0]]
    for atom in np.flatnonzero(lengths > LONGEST_ATOM):
        starts = glyphs.starts[edges[atom] : edges[atom + 1]]
        cuts.append(edges[atom] + 1 + np.flatnonzero(np.diff((starts - starts[0]) // LONGEST_ATOM)))
    return np.concatenate(cuts)


def _shapes(text: str, glyphs: Glyphs, edges: Array, spaced: Array) -> tuple[Array, Array]:
    """The spacing, which any corpus shows in all its forms, and the finer shape."""
    first, last, lengths = edges[:-1], edges[1:] - 1, edges[1:] - edges[:-1]
    opening, closing = glyphs.kinds.take(first), glyphs.kinds.take(last)
    opening[opening == Kind.EMOJI.value] = closing[closing == Kind.EMOJI.value] = Kind.SYMBOL
    spacing = 1 + spaced[:-1] + 2 * spaced[1:] + 4 * (opening <= Kind.DIGIT.value)
    shape = ((np.minimum(lengths, 6) * 16 + opening) * 16 + closing) * 16 + spacing
    before_stop = np.flatnonzero((opening[1:] == Kind.STOP.value) & (lengths[:-1] <= 6))
    starts, ends = glyphs.starts[first[before_stop]], glyphs.ends[last[before_stop]]
    for atom, start, end in zip(before_stop.tolist(), starts.tolist(), ends.tolist(), strict=True):
        if group := abbreviation_group(text, start, end):
            shape[atom] = group
    return spacing, shape


def _spellings(glyphs: Glyphs, edges: Array, spaced: Array) -> Array:
    """[6, atoms] hashes of the atom, its endings, and the atom with those that touch it."""
    first, after = edges[:-1], edges[1:]
    chunk_edges, chunk = edges[spaced], spaced[:-1].cumsum()
    padded = np.concatenate([np.zeros(3, edges.dtype), edges, edges[-1:]])
    count = len(first)
    starts = np.stack(
        [first, after - 2, after - 3, padded[2 : count + 2], padded[2 : count + 2], padded[:count]]
    )
    np.maximum(starts, chunk_edges.take(chunk - 1), out=starts)
    ends = np.tile(after, (6, 1))
    ends[4] = np.minimum(padded[5:], chunk_edges.take(chunk))

    # With running sums of value * BASE ** place, any span's hash is a difference and a product.
    powers = np.full((2, len(glyphs.values)), [[_BASE], [_INVERSE]], np.uint64).cumprod(axis=1)
    sums = np.zeros(len(glyphs.values) + 1, np.uint64)
    np.cumsum(glyphs.values * powers[0], out=sums[1:])
    hashes = (sums.take(ends) - sums.take(starts)) * powers[1].take(starts)
    hashes[3:] *= (starts[3:] != first) | (ends[3:] != after)
    hashes[0] *= glyphs.kinds.take(first) != Kind.LINK.value
    return hashes
