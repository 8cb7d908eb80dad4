"""The codec that changes nothing, and the base of the others."""

from collections.abc import Sequence
from typing import Any

from arcbraid.annotation import Layer, Sentence

Lexicon = dict[str, dict[str, str]]
"""What a codec has learnt, as named tables that are stored with the model."""


def column(sentence: Sentence, layer: Layer) -> list[Any] | None:
    """A layer's labels, one a word or one an arc, or None if the sentence lacks the layer."""
    if layer.kind == "tag":
        return sentence.tags.get(layer.name)
    structure = (sentence.trees if layer.kind == "tree" else sentence.graphs).get(layer.name)
    return None if structure is None else structure.labels


class Codec:
    def __init__(self, layer: Layer, lexicon: Lexicon) -> None:
        self.layer = layer
        self.lexicon = lexicon

    def learn(self, sentences: Sequence[Sentence]) -> None:
        """Extend the lexicon from sentences that have the layer. Old labels keep their meaning."""

    def encode(self, sentence: Sentence, written: list[str | None]) -> list[str | None]:
        """The labels to predict for the layer's column in this sentence."""
        return written

    def decode(self, sentence: Sentence, predicted: list[str]) -> list[str]:
        return predicted
