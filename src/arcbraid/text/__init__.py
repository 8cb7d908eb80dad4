"""Raw text: cutting it into sentences, tokens and words, and putting it together again."""

from arcbraid.text.raw import raw_text
from arcbraid.text.segmenter import Segmenter

__all__ = ["Segmenter", "raw_text"]
