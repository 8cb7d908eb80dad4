"""What the segmenter learns from: running text, and what ends at each of its atoms."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from arcbraid.annotation import Sentence
from arcbraid.text.assembly import Conventions
from arcbraid.text.atoms import Atoms, find_atoms
from arcbraid.text.boundaries import MULTIWORD, SENTENCE, TOKEN
from arcbraid.text.glyphs import Array, Kind, find_glyphs
from arcbraid.text.raw import starts_paragraph, written_tokens

NO_TAG = -1
MOST_TAGS = 64
_MOST_SENTENCES = 30
"""In a paragraph. Many treebanks mark none, and the model must see how a text starts and ends."""


class Gold(NamedTuple):
    """A token and what follows it."""

    form: str
    space: str = " "
    words: Sequence[str] = ()
    """Those of a multiword token."""
    tag: int = NO_TAG


Line = list[Gold]
Paragraph = list[Line]


class Examples(NamedTuple):
    atoms: Atoms
    targets: Array
    """[atoms, 3] what ends at each atom."""
    tags: Array
    """[atoms] the tag of each atom's token."""


def gold_paragraphs(sentences: Sequence[Sentence]) -> list[Paragraph]:
    layer, tags = _word_classes(sentences)
    paragraphs: list[Paragraph] = []
    for sentence in sentences:
        if line := list(_gold_tokens(sentence, sentence.tags.get(layer), tags)):
            if (
                not paragraphs
                or starts_paragraph(sentence)
                or len(paragraphs[-1]) == _MOST_SENTENCES
            ):
                paragraphs.append([])
            paragraphs[-1].append(line)
    return paragraphs


def _word_classes(sentences: Sequence[Sentence]) -> tuple[str, dict[str | None, int]]:
    """The finest tag layer that is still small. Predicting it too teaches the model some syntax."""
    labels: dict[str, set[str | None]] = defaultdict(set)
    for sentence in sentences:
        for name, column in sentence.tags.items():
            labels[name].update(column)
    small = [name for name in labels if len(labels[name]) <= MOST_TAGS]
    layer = max(small, key=lambda name: len(labels[name]), default="")
    return layer, {tag: number for number, tag in enumerate(sorted(filter(None, labels[layer])))}


def _gold_tokens(
    sentence: Sentence, column: Sequence[str | None] | None, tags: dict[str | None, int]
) -> Iterator[Gold]:
    text, place = sentence.text or "", 0
    for form, first, last, space_after in written_tokens(sentence):
        # Some files have the text and no SpaceAfter, so the text decides while it matches.
        if text.startswith(form, place) and (place := place + len(form)) < len(text):
            space_after = text[place].isspace()
            while text[place : place + 1].isspace():
                place += 1
        if form := form.strip():
            words = sentence.forms[first - 1 : last] if last > first else ()
            tag = tags.get(column[first - 1], NO_TAG) if column else NO_TAG
            yield Gold(form, " " if space_after else "", words, tag)


def tokens_of(paragraphs: Sequence[Paragraph]) -> list[Gold]:
    return list(chain.from_iterable(chain.from_iterable(paragraphs)))


def _token_ends(tokens: Sequence[Gold]) -> Array:
    """How many characters, white space aside, there are up to the end of each token."""
    return np.cumsum([len("".join(token.form.split())) for token in tokens])


def find_unspaced_scripts(tokens: Sequence[Gold]) -> list[int]:
    """The scripts in which a token often ends between two letters."""
    glyphs = find_glyphs("".join([token.form + token.space for token in tokens]))
    letter = glyphs.kinds <= Kind.CASELESS
    inside = letter[:-1] & letter[1:] & (glyphs.ends[:-1] == glyphs.starts[1:])
    ends = np.isin((glyphs.ends - glyphs.starts).cumsum()[:-1], _token_ends(tokens))
    scripts = glyphs.scripts[:-1]
    pairs, cuts = (
        np.bincount(scripts[mask], minlength=1 << 16) for mask in (inside, inside & ends)
    )
    return np.flatnonzero(cuts > 0.02 * pairs).tolist()


def make_examples(paragraphs: Sequence[Paragraph], unspaced_scripts: Sequence[int]) -> Examples:
    texts = [
        "".join([token.form + token.space for line in paragraph for token in line])
        for paragraph in paragraphs
    ]
    atoms, tokens = find_atoms(texts, unspaced_scripts), tokens_of(paragraphs)
    token_ends, atom_ends = _token_ends(tokens), (atoms.ends - atoms.starts).cumsum()
    owners = token_ends.searchsorted(atom_ends)
    last_tokens = np.cumsum([len(line) for paragraph in paragraphs for line in paragraph]) - 1
    targets = np.empty((len(owners), 3), bool)
    targets[:, TOKEN] = token_ends[owners] == atom_ends
    targets[:, SENTENCE] = np.isin(owners, last_tokens)
    targets[:, MULTIWORD] = np.array([bool(token.words) for token in tokens])[owners]
    targets &= targets[:, [TOKEN]]
    return Examples(atoms, targets, np.array([token.tag for token in tokens])[owners])


def find_conventions(examples: Examples, unspaced_scripts: list[int]) -> Conventions:
    atoms, ends = examples.atoms, examples.targets[:, TOKEN]
    one_sided = np.count_nonzero(ends[atoms.hyphens - 1] != ends[atoms.hyphens])
    return Conventions(
        unspaced_scripts,
        spaces_in_tokens=bool((atoms.space_after & ~ends).any()),
        symmetric_hyphens=bool(one_sided <= 0.02 * len(atoms.hyphens)),
    )
