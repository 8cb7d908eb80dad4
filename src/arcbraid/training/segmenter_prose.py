"""Made-up prose for the segmenter to learn from.

A treebank shows each sentence beside the same two others, and may hold little dialogue and few
abbreviations. So its full sentences are shuffled, and given the marks of edited text.
"""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain, pairwise
from random import Random

from arcbraid.text.abbreviations import BEFORE_NAME, BEFORE_NUMBER
from arcbraid.text.glyphs import fold
from arcbraid.training.segmenter_data import Gold, Line, Paragraph, tokens_of

_STOPS = (".", "?", "!", "。", "？", "！")
_INITIALISM = re.compile(r"(?:[^\W\d]\.){2,}")
_PAIRS = [('"', '"')] * 3 + [("'", "'")] * 2 + [("(", ")")]


def invent_prose(paragraphs: Sequence[Paragraph], rng: Random) -> list[Paragraph]:
    lines = [line for line in chain.from_iterable(paragraphs) if _is_full(line)]
    if not lines:
        return []
    writer = _Writer(lines, tokens_of(paragraphs), rng)
    rng.shuffle(lines)
    return [writer.paragraph(lines[start : start + 6]) for start in range(0, len(lines), 6)]


def _is_full(line: Line) -> bool:
    opening = line[0].form[0]
    return line[-1].form in _STOPS and len(line) > 2 and opening.isalpha() and not opening.islower()


def _respace(line: Line, space: str) -> Line:
    return [*line[:-1], line[-1]._replace(space=space)]


class _Writer:
    def __init__(self, lines: Sequence[Line], tokens: Sequence[Gold], rng: Random) -> None:
        self.lines, self.rng = lines, rng
        self.space = Counter(line[-1].space for line in lines).most_common(1)[0][0]
        self.names = [
            token._replace(space=self.space)
            for line in lines
            for token in line[1:]
            if token.form.istitle() and token.form.isalpha() and len(token.form) > 2
        ]
        titles = set(BEFORE_NAME)
        whole = sum(token.form[-1] == "." and token.form[:-1] in titles for token in tokens)
        cut = sum(a.form in titles and b.form == "." for a, b in pairwise(tokens))
        self.abbreviates = whole > cut
        """Whether an abbreviation keeps its full stop."""
        self.initialisms = [token.form for token in tokens if _INITIALISM.fullmatch(token.form)]

    def paragraph(self, lines: Sequence[Line]) -> Paragraph:
        waiting = [self._vary(_respace(line, self.space)) for line in lines]
        paragraph: Paragraph = []
        while waiting:
            size = self.rng.choice((1, 1, 2))
            group, waiting = waiting[:size], waiting[size:]
            enclosed = any(fold(token.form) in '"()' for token in chain(*group))
            paragraph += (
                self._enclose(group) if self.rng.random() < 0.35 and not enclosed else group
            )
        return paragraph

    def _vary(self, line: Line) -> Line:
        rng, space = self.rng, self.space
        chance, place = rng.random(), rng.randrange(1, len(line) - 1)
        before, after = line[:place], line[place:]
        if chance < 0.02:
            return [*_respace(line, ""), Gold("[", ""), self._number(""), Gold("]", space)]
        if chance < 0.03:
            return [*line, Gold("🙂", space)]
        if chance < 0.05 and self.abbreviates and self.initialisms:
            return [*_respace(line[:-1], space), Gold(rng.choice(self.initialisms), space)]
        if chance < 0.15:
            phrase = _respace(self._phrase(), line[-2].space)
            return [*_respace(line[:-1], space), *phrase, line[-1]]
        if before[-1].space != space or not after[0].form.isalnum():
            return line
        if chance < 0.22:
            return [*_respace(before, ""), Gold(rng.choice(("—", "--")), ""), *after]
        if chance < 0.3:
            return [*_respace(before, ""), Gold(",", space), *self._phrase(), *after]
        return [*before, *self._phrase(), *after] if chance < 0.5 else line

    def _phrase(self) -> Line:
        """A name, a number or an abbreviation, with a space after it."""
        rng, space, chance = self.rng, self.space, self.rng.random()
        if chance < 0.05 or not self.names:
            return [self._number(""), Gold("–", ""), self._number(space)]
        name = rng.choices(self.names, k=rng.randint(1, 2))
        if chance < 0.15:
            return [Gold(name[0].form.upper()[: rng.randint(2, 4)], space)]
        if chance < 0.5 or not self.abbreviates:
            return name
        if chance < 0.67:
            return [Gold(rng.choice(BEFORE_NUMBER) + "."), self._number(space)]
        if chance < 0.84:
            return [Gold(rng.choice(BEFORE_NAME) + "."), *name]
        initials = [Gold(other.form[0] + ".") for other in rng.choices(self.names, k=2)]
        return [*name[1:], *initials[rng.randrange(2) :], name[0]]

    def _number(self, space: str) -> Gold:
        return Gold(str(self.rng.randrange(10 ** self.rng.randint(1, 4))), space)

    def _enclose(self, group: Paragraph) -> Paragraph:
        """Put sentences in quotes or brackets, and perhaps say who speaks."""
        rng, space = self.rng, self.space
        opening, closing = rng.choice(_PAIRS)
        chance = 1 if opening == "(" else rng.random()
        other = _respace(rng.choice(self.lines), space)
        group[0] = [Gold(opening, ""), *group[0]]
        if chance < 0.3 and other[0].form[0].isupper():  # "Who is it?" she asked.
            speaker = [other[0]._replace(form=other[0].form.lower())]
            if self.names and rng.random() < 0.3:
                speaker.insert(0, rng.choice(self.names))
            stop = Gold(rng.choice("?!,"), "")
            group[-1] = [*group[-1][:-1], stop, Gold(closing, space), *speaker, *other[1:]]
            return group
        if chance < 0.45:  # She said: "Go."
            group[0] = [*other[:-1], Gold(rng.choice(":,"), space), *group[0]]
        if group[-1][-1].form == "." and rng.random() < 0.2:
            group[-1][-1] = group[-1][-1]._replace(form=rng.choice("?!"))
        group[-1] = [*_respace(group[-1], ""), Gold(closing, space)]
        return group
