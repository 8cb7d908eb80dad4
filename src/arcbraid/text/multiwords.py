"""The words that a multiword token stands for: from a lexicon, or else by its affixes."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from typing import NamedTuple

from arcbraid.text.glyphs import fold

_LONGEST_AFFIX = 8
_MOST_RULES = 2000
_MOST_ENTRIES = 15_000
_LONGEST_TOKEN = 100


class Rule(NamedTuple):
    """Keeps the middle of a token and rewrites its ends. A tab separates words."""

    prefix: str
    suffix: str
    new_prefix: str
    new_suffix: str

    def apply(self, token: str) -> str:
        middle = token[len(self.prefix) : len(token) - len(self.suffix)]
        return self.new_prefix + middle + self.new_suffix


class Expander:
    """`lexicon` maps folded tokens to their words; `rules` come most reliable first."""

    def __init__(self, lexicon: dict[str, str], rules: list[Rule]) -> None:
        self.lexicon = lexicon
        self.rules = rules
        self._ranks = {rule[:2]: rank for rank, rule in reversed(list(enumerate(rules)))}
        self._lengths = {(len(rule.prefix), len(rule.suffix)) for rule in rules}
        self._cached = lru_cache(maxsize=10_000)(self._expand)

    def __call__(self, token: str) -> Sequence[str]:
        """The token's words, or the token alone if nothing fits it."""
        return self._cached(token) if len(token) <= _LONGEST_TOKEN else (token,)

    def _expand(self, token: str) -> tuple[str, ...]:
        folded = fold(token)
        expansion = self.lexicon.get(folded) or self._guess(folded)
        words = expansion.split("\t")
        # UD allows no space in a multiword token.
        if len(words) < 2 or not all(words) or " " in token:
            return (token,)
        if "".join(words) == folded:
            letters = iter(token)
            return tuple("".join(next(letters) for _ in word) for word in words)
        if token.isupper() and len(token) > 1:
            return tuple(word.upper() for word in words)
        if token[0].isupper():
            words[0] = words[0].capitalize()
        return tuple(words)

    def _guess(self, token: str) -> str:
        ranks = [self._ranks[key] for key in _affixes(token, self._lengths) if key in self._ranks]
        return self.rules[min(ranks)].apply(token) if ranks else token

    @classmethod
    def learn(cls, examples: Iterable[tuple[str, Sequence[str]]]) -> "Expander":
        """Learn from multiword tokens, each with its words."""
        counts = Counter((fold(token), fold("\t".join(words))) for token, words in examples)
        lexicon: dict[str, str] = {}
        for (token, expansion), _ in counts.most_common(_MOST_ENTRIES):
            lexicon.setdefault(token, expansion)
        right = Counter(rule for entry in lexicon.items() for rule in _rules_for(*entry))
        lengths = {(len(rule.prefix), len(rule.suffix)) for rule in right}
        tried = Counter(key for token in lexicon for key in _affixes(token, lengths))
        rules = [rule for rule, _ in right.most_common(_MOST_RULES)]
        # The smoothing ranks a rule that one token supports below one that many do.
        rules.sort(key=lambda rule: -right[rule] / (tried[rule[:2]] + 5))
        return cls(lexicon, rules)


def _affixes(token: str, lengths: Iterable[tuple[int, int]]) -> Iterator[tuple[str, str]]:
    for prefix, suffix in lengths:
        if prefix + suffix < len(token):
            yield token[:prefix], token[len(token) - suffix :]


def _rules_for(token: str, expansion: str) -> Iterator[Rule]:
    """One rule for each word that could be the host of the others."""
    offset = 0
    for word in expansion.split("\t"):
        start, at, size = SequenceMatcher(None, token, word).find_longest_match()
        prefix, suffix, at = token[:start], token[start + size :], offset + at
        if size > 1 and 0 < max(len(prefix), len(suffix)) <= _LONGEST_AFFIX:
            yield Rule(prefix, suffix, expansion[:at], expansion[at + size :])
        offset += len(word) + 1
