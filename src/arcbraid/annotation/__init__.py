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
from arcbraid.annotation.sentence import NO_SPACE, Document, EmptyNode, Multiword, Sentence

__all__ = [
    "NO_SPACE",
    "NO_TAG",
    "TOP",
    "Arc",
    "Decisions",
    "Document",
    "EmptyArc",
    "EmptyNode",
    "Graph",
    "Layer",
    "Multiword",
    "Node",
    "Sentence",
    "Tags",
    "Tree",
]
