"""Frames as a lemma's first, second or later sense.

That suits rolesets such as `come.03`, which belong to one lemma. Frames that many lemmas share,
such as DM's `v:e-i`, are predicted as they are.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache
from itertools import compress, count

from arcbraid.annotation import Layer, Sentence
from arcbraid.runtime.codecs.edits import apply_rule, edit_rule
from arcbraid.runtime.codecs.plain import Codec, Lexicon

_LONGEST_ENDING = 4
_CACHED = 1 << 14


class FrameCodec(Codec):
    def __init__(self, layer: Layer, lexicon: Lexicon) -> None:
        super().__init__(layer, lexicon)
        self._cached_frame = lru_cache(_CACHED)(self._frame)

    def learn(self, sentences: Sequence[Sentence]) -> None:
        counts = Counter(
            (lemma, frame)
            for sentence in sentences
            for lemma, frame in zip(
                self._lemmas(sentence), sentence.tags[self.layer.name], strict=True
            )
            if frame
        )
        if not self.lexicon:
            named_after_lemma = sum(frame.startswith(lemma[:3]) for lemma, frame in counts)
            lemmas = Counter(frame for _, frame in counts)
            unshared = sum(lemmas[frame] == 1 for _, frame in counts)
            lexical = max(named_after_lemma, unshared) > len(counts) / 2
            self.lexicon.update({"senses": {}, "endings": {}} if lexical else {"shared": {}})
        if "senses" not in self.lexicon:
            return

        self._cached_frame.cache_clear()
        senses = self.lexicon["senses"]  # a lemma's frames, commonest first, joined by tabs
        for (lemma, frame), _ in counts.most_common():
            known = senses[lemma].split("\t") if lemma in senses else []
            senses[lemma] = "\t".join(dict.fromkeys([*known, frame]))

        # An unseen lemma follows those that end like it: "rotation" gets "rotate.01".
        rules: dict[str, Counter[str]] = defaultdict(Counter)
        for lemma, frames in senses.items():
            for ending in _endings(lemma):
                rules[ending][edit_rule(lemma, frames.partition("\t")[0])] += 1
        best = {ending: counter.most_common(1)[0] for ending, counter in rules.items()}
        self.lexicon["endings"] = {
            ending: rule for ending, (rule, seen) in best.items() if seen > 2 or not ending
        }

    def encode(self, sentence: Sentence, written: list[str | None]) -> list[str | None]:
        if "senses" not in self.lexicon:
            return written
        pairs = zip(self._lemmas(sentence), written, strict=True)
        return [frame and self._rank(lemma, frame) for lemma, frame in pairs]

    def decode(self, sentence: Sentence, predicted: list[str]) -> list[str]:
        if "senses" in self.lexicon:
            lemmas = sentence.tags.get(self.layer.base or "") or sentence.forms
            for index in compress(count(), predicted):
                lemma = lemmas[index] or sentence.forms[index]
                predicted[index] = self._cached_frame(lemma, predicted[index])
        return predicted

    def _frame(self, lemma: str, rank: str) -> str:
        senses = self._senses(lemma.lower())
        return senses[int(rank) if int(rank) < len(senses) else 0]

    def _lemmas(self, sentence: Sentence) -> list[str]:
        lemmas = sentence.tags.get(self.layer.base or "") or sentence.forms
        return [(lemma or form).lower() for lemma, form in zip(lemmas, sentence.forms, strict=True)]

    def _senses(self, lemma: str) -> list[str]:
        if senses := self.lexicon["senses"].get(lemma):
            return senses.split("\t")
        rules = self.lexicon["endings"]
        guesses = (apply_rule(lemma, rules[end]) for end in _endings(lemma) if end in rules)
        return [next(filter(None, guesses), lemma)]

    def _rank(self, lemma: str, frame: str) -> str | None:
        senses = self._senses(lemma)
        return str(senses.index(frame)) if frame in senses else None


def _endings(lemma: str) -> list[str]:
    """Longest first, down to the empty one."""
    return [lemma[start:] for start in range(max(0, len(lemma) - _LONGEST_ENDING), len(lemma) + 1)]
