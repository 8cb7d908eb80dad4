"""Sentences and their layers: the data that every other part passes around."""

from arcbraid.annotation.layers import (
    NO_TAG,
    TOP,
    Arc,
    Decisions,
    EmptyArc,
    Graph,
    Layer,
    Node,
    Tags,
    Tree,
)
from arcbraid.annotation.predicates import Argument, Predicate
from arcbraid.annotation.sentence import NO_SPACE, Document, EmptyNode, Multiword, Sentence
from arcbraid.annotation.words import Link, Phrase, Word

__all__ = [
    "NO_SPACE",
    "NO_TAG",
    "TOP",
    "Arc",
    "Argument",
    "Decisions",
    "Document",
    "EmptyArc",
    "EmptyNode",
    "Graph",
    "Layer",
    "Link",
    "Multiword",
    "Node",
    "Phrase",
    "Predicate",
    "Sentence",
    "Tags",
    "Tree",
    "Word",
]
