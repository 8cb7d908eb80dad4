"""From the scores of atoms to sentences."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from arcbraid.annotation import NO_SPACE, Multiword, Sentence
from arcbraid.text.atoms import Atoms
from arcbraid.text.boundaries import MULTIWORD, SENTENCE, TOKEN
from arcbraid.text.glyphs import Array
from arcbraid.text.multiwords import Expander

MOST_TOKENS = 500
MOST_CHARACTERS = 10_000
"""A longer sentence is split at its likeliest end."""

_MISC = np.array([NO_SPACE, "_"], object)


class Conventions(NamedTuple):
    """What the training corpus shows about its way of writing and of cutting tokens."""

    unspaced_scripts: list[int]
    """Those in which a token may end between two letters."""
    spaces_in_tokens: bool
    symmetric_hyphens: bool
    """A hyphen inside a word is cut on both sides or on neither, unlike French `dit -il`."""


def _choose_ends(atoms: Atoms, scores: Array, conventions: Conventions) -> tuple[Array, Array]:
    """[atoms] twice: where a token ends, and where a sentence does."""
    odds = scores[:, TOKEN]
    token_ends = odds > 0
    if conventions.symmetric_hyphens:
        before, after = atoms.hyphens - 1, atoms.hyphens
        token_ends[before] = token_ends[after] = odds[before] + odds[after] > 0
    token_ends |= atoms.closed
    if not conventions.spaces_in_tokens:
        token_ends |= atoms.space_after
    sentence_ends = token_ends & (scores[:, SENTENCE] > 0)
    last = atoms.bounds[1:] - 1
    token_ends[last] = sentence_ends[last] = True
    if len(atoms.text) > MOST_TOKENS:
        _split_long_sentences(atoms, scores[:, SENTENCE], token_ends, sentence_ends)
    return token_ends, sentence_ends


def _split_long_sentences(
    atoms: Atoms, scores: Array, token_ends: Array, sentence_ends: Array
) -> None:
    lasts = np.flatnonzero(sentence_ends)
    firsts = np.append(0, lasts[:-1] + 1)
    tokens_before = np.append(0, token_ends.cumsum())

    def reach(first: Array) -> Array:
        """The furthest atom at which a sentence may end, given its first."""
        by_tokens = tokens_before.searchsorted(tokens_before[first] + MOST_TOKENS) - 1
        by_length = atoms.ends.searchsorted(atoms.starts[first] + MOST_CHARACTERS, "right") - 1
        return np.maximum(first, np.minimum(by_tokens, by_length))

    for sentence in np.flatnonzero(reach(firsts) < lasts):
        first = firsts[sentence]
        while (furthest := int(reach(first))) < lasts[sentence]:
            # Leaving out the nearest places keeps the pieces long and the work linear.
            places = np.arange(furthest, first + (furthest - first) // 4 - 1, -1)
            merit = scores[places] + 1000 * token_ends[places] + 10 * atoms.space_after[places]
            best = places[merit.argmax()]
            token_ends[best] = sentence_ends[best] = True
            first = best + 1


def assemble(
    atoms: Atoms, scores: Array, offsets: list[int], expand: Expander, conventions: Conventions
) -> list[list[Sentence]]:
    """The sentences of each paragraph. `offsets` place the paragraphs in their own texts."""
    token_ends, sentence_ends = _choose_ends(atoms, scores, conventions)
    text, lasts = atoms.text, np.flatnonzero(token_ends)
    # [tokens]
    starts, ends = atoms.starts.take(np.append(0, lasts[:-1] + 1)), atoms.ends.take(lasts)
    misc = _MISC.take(atoms.space_after.take(lasts))
    forms = [text[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]
    if conventions.spaces_in_tokens:
        for token in lasts.searchsorted(np.flatnonzero(atoms.space_after & ~token_ends)).tolist():
            forms[token] = " ".join(forms[token].split())

    # [sentences + 1] the first token of each
    edges = np.append(0, np.flatnonzero(sentence_ends.take(lasts)) + 1)
    spans = zip(starts[edges[:-1]].tolist(), ends[edges[1:] - 1].tolist(), strict=True)
    lines = [" ".join(text[start:end].split()) for start, end in spans]
    paragraph_edges = lasts.searchsorted(atoms.bounds)
    shifts = (offsets - atoms.paragraph_starts).repeat(paragraph_edges[1:] - paragraph_edges[:-1])
    all_starts, all_ends = (starts + shifts).tolist(), (ends + shifts).tolist()
    all_misc = misc.tolist()
    sentences = [
        Sentence(
            forms[a:b], text=line, misc=all_misc[a:b], starts=all_starts[a:b], ends=all_ends[a:b]
        )
        for (a, b), line in zip(pairwise(edges.tolist()), lines, strict=True)
    ]

    multiwords = np.flatnonzero(scores[:, MULTIWORD].take(lasts) > 0)
    owners = edges.searchsorted(multiwords, "right") - 1
    for owner, from_end in zip(
        owners.tolist(), (multiwords - edges[owners + 1]).tolist(), strict=True
    ):
        _expand_token(sentences[owner], len(sentences[owner].forms) + from_end, expand)
    return [sentences[a:b] for a, b in pairwise(edges.searchsorted(paragraph_edges).tolist())]


def _expand_token(sentence: Sentence, index: int, expand: Expander) -> None:
    form, misc, starts, ends = sentence.forms[index], sentence.misc, sentence.starts, sentence.ends
    words = expand(form)
    if (count := len(words)) > 1 and misc and starts and ends:
        multiword = Multiword(index + 1, index + count, form, "_", misc[index])
        sentence.multiwords = (*sentence.multiwords, multiword)
        place = slice(index, index + 1)
        sentence.forms[place] = words
        misc[place] = ["_"] * count
        starts[place] *= count
        ends[place] *= count
