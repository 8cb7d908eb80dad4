"""Raw text: cutting it into sentences, tokens and words, and putting it together again."""

from arcbraid.text.raw import raw_text

__all__ = ["raw_text"]
