"""Lemmas as rules that edit the form, so that they carry over to unseen words."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from difflib import SequenceMatcher
from functools import cached_property, lru_cache

from arcbraid.annotation import Layer, Sentence
from arcbraid.runtime.codecs.plain import Codec, Lexicon

_CASINGS: dict[str, Callable[[str], str]] = {
    "lower": str.lower,
    "same": str,
    "title": str.capitalize,
    "upper": str.upper,
}
_LEAST_WORDS = 3  # A rarer rule gets no label, and the lexicon takes care of its few words.
_PLAIN_RULE = "lower\t\t\t\t"
_CACHED = 1 << 15


@lru_cache(maxsize=_CACHED)
def edit_rule(source: str, target: str) -> str:
    """Five fields: the casing, a prefix and its replacement, a suffix and its replacement."""
    rules = []
    for name, casing in _CASINGS.items():
        cased = casing(source)
        start, offset, size = SequenceMatcher(None, cased, target, False).find_longest_match()
        ends = cased[:start], target[:offset], cased[start + size :], target[offset + size :]
        rules.append((size, "\t".join([name, *ends])))
        if size == len(target):
            break
    return max(rules, key=lambda rule: rule[0])[1]


def apply_rule(source: str, rule: str) -> str | None:
    """None if the word lacks the rule's prefix or suffix."""
    casing, old_prefix, prefix, old_suffix, suffix = rule.split("\t")
    cased = _CASINGS[casing](source)
    end = len(cased) - len(old_suffix)
    if end < len(old_prefix) or not (cased.startswith(old_prefix) and cased.endswith(old_suffix)):
        return None
    return (prefix + cased[len(old_prefix) : end] + suffix).strip() or None


class EditCodec(Codec):
    """The network picks a rule, and the lemmas seen in training correct a near miss."""

    def __init__(self, layer: Layer, lexicon: Lexicon) -> None:
        super().__init__(layer, lexicon)
        self._cached_lemma = lru_cache(_CACHED)(self._lemma)

    def learn(self, sentences: Sequence[Sentence]) -> None:
        pairs = Counter(
            pair
            for sentence in sentences
            for pair in zip(sentence.forms, sentence.tags[self.layer.name], strict=True)
        )
        seen = self.lexicon.setdefault("lemmas", {})  # by lower-case form, commonest first
        lemmas: dict[str, list[str]] = defaultdict(list)
        rules: Counter[str] = Counter()
        for (form, lemma), count in pairs.most_common():
            if lemma:
                lemmas[form.lower()].append(lemma)
                rules[edit_rule(form, lemma)] += count
        seen.update({form: "\t".join(dict.fromkeys(each)) for form, each in lemmas.items()})
        common = self.lexicon.setdefault("rules", {_PLAIN_RULE: ""})
        common.update({rule: "" for rule, count in rules.most_common() if count >= _LEAST_WORDS})

    def encode(self, sentence: Sentence, written: list[str | None]) -> list[str | None]:
        rules = (
            edit_rule(form, lemma) if lemma else None
            for form, lemma in zip(sentence.forms, written, strict=True)
        )
        return [rule if rule in self.lexicon["rules"] else None for rule in rules]

    def decode(self, sentence: Sentence, predicted: list[str]) -> list[str]:
        return list(map(self._cached_lemma, sentence.forms, predicted))

    def _lemma(self, form: str, rule: str) -> str:
        lemma, lower = apply_rule(form, rule), form.lower()
        is_edited = lemma is None or lemma.lower() != lower
        if seen := self.lexicon["lemmas"].get(lower):
            choices = seen.split("\t")
            if lemma and (lemma in choices or (not is_edited and lemma != lower)):
                return lemma  # A name may be spelt like any other word.
            if lemma and lemma.lower() in seen.lower().split("\t"):
                return (
                    lemma
                    if form != lower
                    else next(c for c in choices if c.lower() == lemma.lower())
                )
            return next(
                (each for each in choices if (each.lower() != lower) == is_edited), choices[0]
            )
        if is_edited and lemma not in self._known and rule.startswith("lower"):
            for other in self._rules_by_last_letter.get(lower[-1:], ()):
                if (near := apply_rule(form, other)) and near in self._known:
                    return near
        return lemma or _CASINGS[rule.partition("\t")[0]](form)

    @cached_property
    def _known(self) -> frozenset[str]:
        return frozenset("\t".join(self.lexicon["lemmas"].values()).split("\t"))

    @cached_property
    def _rules_by_last_letter(self) -> dict[str, list[str]]:
        rules = defaultdict(list)
        for rule in self.lexicon["rules"]:
            rules[rule.split("\t")[3][-1:]].append(rule)
        return rules
