"""Scores of tag layers."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arcbraid.annotation import NO_TAG, Layer, Sentence, Tags
from arcbraid.annotation.layers import holds_features
from arcbraid.scoring.alignment import Alignment
from arcbraid.scoring.counts import Scores, f_score

Column = NDArray[Any]
"""[1 + words] The tags of a whole corpus, as strings or None. Entry 0 is the root's."""

# The features that the CoNLL 2018 shared task scores as UFeats.
_UNIVERSAL_FEATURES = frozenset({
    "Abbr", "Animacy", "Aspect", "Case", "Definite", "Degree", "Evident", "Foreign", "Gender",
    "Mood", "Number", "NumType", "Person", "Polarity", "Polite", "Poss", "PronType", "Reflex",
    "Tense", "VerbForm", "Voice",
})  # fmt: skip


def column(sentences: Sequence[Sentence], name: str) -> Column:
    tags: Tags = [None]
    for sentence in sentences:
        tags += sentence.tags.get(name) or [None] * len(sentence.forms)
    return np.array(tags, dtype=object)


def score_tags(alignment: Alignment, layer: Layer, *, detailed: bool) -> Scores:
    gold, system = column(alignment.gold, layer.name), column(alignment.system, layer.name)
    # Most words have no frame, and agreeing on that would swamp the score.
    sparse = layer.codec == "frame"
    scores = _compare(alignment, gold, system, sparse=sparse)
    if holds_features(gold):
        cut = [_rewrite(tags, _universal_features) for tags in (gold, system)]
        scores["universal"] = _compare(alignment, *cut, sparse=sparse)
    if detailed and layer.codec == "plain":
        scores["by_label"] = _by_label(alignment, gold, system)
    if detailed and layer.codec == "edit":
        scores["with_blanks"] = _with_blanks(alignment, gold, system)
    return scores


def _with_blanks(alignment: Alignment, gold: Column, system: Column) -> Scores:
    """Lemmas as udeval counts them: over all words, with any answer right where gold has `_`."""
    place = alignment.place[alignment.partner]
    blank = ~_known(gold) | (gold == "_")
    correct = (place == alignment.partner) & (blank[place] | (system == gold[place]))
    return f_score(len(gold) - 1, len(system) - 1, correct[1:].sum())


def _known(tags: Column) -> NDArray[np.bool_]:
    return np.not_equal(tags, np.array(None))


def _outcomes(
    alignment: Alignment, gold: Column, system: Column, *, sparse: bool
) -> tuple[Column, Column, Column]:
    """The gold tags, the system tags and the correct tags that count."""
    place = alignment.place[alignment.partner]
    wanted = _known(gold)
    given = _known(system) & wanted[place]
    if sparse:
        wanted &= gold != NO_TAG
        given &= system != NO_TAG
    correct = given & (place == alignment.partner) & (system == gold[place])
    return gold[wanted], system[given], system[correct]


def _compare(alignment: Alignment, gold: Column, system: Column, *, sparse: bool) -> Scores:
    return f_score(*map(len, _outcomes(alignment, gold, system, sparse=sparse)))


def _by_label(alignment: Alignment, gold: Column, system: Column) -> dict[str, Scores]:
    wanted, given, correct = map(Counter, _outcomes(alignment, gold, system, sparse=True))
    return {tag: f_score(wanted[tag], given[tag], correct[tag]) for tag in sorted(wanted | given)}


def _rewrite(tags: Column, rule: Callable[[str], str]) -> Column:
    rewritten = {tag: tag and rule(tag) for tag in set(tags)}
    return np.array([rewritten[tag] for tag in tags], dtype=object)


def _universal_features(bundle: str) -> str:
    features = bundle.split("|")
    return "|".join(sorted(f for f in features if f.partition("=")[0] in _UNIVERSAL_FEATURES))
