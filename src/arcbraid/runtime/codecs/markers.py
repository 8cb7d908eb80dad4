"""Enhanced UD labels without their lexical part: `obl:from` is predicted as `obl:<case>`.

The part in angle brackets names the relation by which the tree attaches the marker, so a
preposition that training never saw is still copied into its label.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from unicodedata import category

from arcbraid.annotation import Sentence, Tree
from arcbraid.runtime.codecs.plain import Codec

_RELATIONS = ("case", "mark", "cc")
_SLOT = re.compile(rf"(.*):<(first )?({'|'.join(_RELATIONS)})>(.*)")


class _Markers:
    """Finds the function words that mark the words of one sentence."""

    def __init__(self, tree: Tree) -> None:
        self.heads, self.labels = tree.heads, tree.labels
        self.arcs = list(zip(tree.heads, tree.labels, strict=True))
        self.last_children = dict(zip(self.arcs, range(1, len(self.arcs) + 1), strict=True))

    @cached_property
    def first_children(self) -> dict[tuple[int | None, str | None], int]:
        return dict(zip(reversed(self.arcs), range(len(self.arcs), 0, -1), strict=True))

    def find(self, word: int, relation: str, first: bool, spellings: Sequence[str | None]) -> str:
        """The marker's words, joined as in `because_of`. It is empty if there is none."""
        children = self.first_children if first else self.last_children
        marker = children.get((word, relation))
        if not marker:
            # In "in A, B and C", B shares the conjunction of C and the preposition of A.
            sharer = (
                self.last_children[self.arcs[word - 1]]
                if relation == "cc"
                else self.heads[word - 1]
            )
            marker = children.get((sharer, relation))
        if not marker:
            return ""
        end = marker
        while end < len(self.arcs) and self.arcs[end] == (marker, "fixed"):
            end += 1
        return "_".join(filter(None, spellings[marker - 1 : end])).lower()


class MarkerCodec(Codec):
    def learn(self, sentences: Sequence[Sentence]) -> None:
        """Learn the markers that are written as their lemma, as `&` is written `and`."""
        spellings: dict[str, Counter[str]] = defaultdict(Counter)
        for sentence in sentences:
            lemmas = sentence.tags.get("lemma", sentence.forms)
            for markers, word, parts, relation, first in self._slots(sentence):
                form = markers.find(word, relation, first, sentence.forms)
                for spelling in (form, markers.find(word, relation, first, lemmas)):
                    if spelling in parts[1:]:
                        spellings[form][spelling] += 1
                        break
        table = self.lexicon.setdefault("spellings", {})
        for form, counts in spellings.items():
            if (spelling := counts.most_common(1)[0][0]) != form:
                table[form] = spelling

    def encode(self, sentence: Sentence, written: list[str | None]) -> list[str | None]:
        templates: dict[tuple[int, str], str] = {}
        for markers, word, parts, relation, first in self._slots(sentence):
            marker = self._spell(markers.find(word, relation, first, sentence.forms))
            if marker and marker in parts[1:]:
                at = parts.index(marker, 1)
                slot = f"<first {relation}>" if first else f"<{relation}>"
                template = ":".join([*parts[:at], slot, *parts[at + 1 :]])
                templates.setdefault((word, ":".join(parts)), template)
        arcs = zip(sentence.graphs[self.layer.name].dependents, written, strict=True)
        return [label and templates.get((word, label), label) for word, label in arcs]

    def decode(self, sentence: Sentence, predicted: list[str]) -> list[str]:
        if places := [index for index, label in enumerate(predicted) if "<" in label]:
            markers = _Markers(sentence.trees[self.layer.base or ""])
            words, forms = sentence.graphs[self.layer.name].dependents, sentence.forms
            for index in places:
                if slot := _parse(predicted[index]):
                    before, first, relation, after = slot
                    marker = self._spell(markers.find(words[index], relation, bool(first), forms))
                    predicted[index] = f"{before}:{marker}{after}" if marker else before + after
        return predicted

    def _spell(self, marker: str) -> str:
        """UD allows only small letters and underscores between them."""
        marker = self.lexicon["spellings"].get(marker, marker)
        return marker if _is_spelling(marker) else ""

    def _slots(self, sentence: Sentence) -> Iterator[tuple[_Markers, int, list[str], str, bool]]:
        """Each way in which each label with several parts could hold a marker."""
        if tree := sentence.trees.get(self.layer.base or ""):
            markers = _Markers(tree)
            for _, word, label in sentence.graphs[self.layer.name]:
                if label and ":" in label:
                    for first in (False, True):
                        for relation in _RELATIONS:
                            yield markers, word, label.split(":"), relation, first


@lru_cache(maxsize=4096)
def _parse(label: str) -> tuple[str, ...] | None:
    match = _SLOT.fullmatch(label)
    return match.groups() if match else None


@lru_cache(maxsize=4096)
def _is_spelling(marker: str) -> bool:
    return all(
        word and all(category(letter) in ("Ll", "Lm", "Lo", "Mn", "Mc") for letter in word)
        for word in marker.split("_")
    )
