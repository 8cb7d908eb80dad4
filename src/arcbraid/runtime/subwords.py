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

    def ids(self, words: Iterable[str]) -> list[list[int]]:
        """A word at a time, since a batch would start threads of its own."""
        return [self._encode(word, add_special_tokens=False).ids for word in words]
