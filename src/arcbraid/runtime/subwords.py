"""Cutting words into the pieces that frozen vectors have rows for."""

from collections.abc import Iterable
from typing import Any

from tokenizers import Tokenizer


class Subwords:
    def __init__(self, definition: str) -> None:
        """From the text of a `tokenizer.json`, which is stored as it came."""
        self.definition = definition
        tokenizer: Any = Tokenizer.from_str(definition)
        # Version 1 must compile. Version 0 cannot, and `transformers` still holds users to it.
        self._encode = (tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer).encode

    def frame(self) -> tuple[list[int], list[int]]:
        """The special pieces that open and close a text."""
        [inner], whole = self.ids(["a"]), self._encode("a", add_special_tokens=True).ids
        start = next(at for at in range(len(whole)) if whole[at : at + len(inner)] == inner)
        return whole[:start], whole[start + len(inner) :]

    def ids(self, words: Iterable[str]) -> list[list[int]]:
        """A word at a time, since a batch would start threads of its own."""
        return [self._encode(word, add_special_tokens=False).ids for word in words]
