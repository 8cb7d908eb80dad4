"""Tags, a syntactic tree and semantic dependency graphs, parsed as one task."""

from arcbraid.annotation import Arc, Document, Graph, Layer, Sentence, Tree
from arcbraid.errors import ArcbraidError, InputError, ModelError, SettingsError
from arcbraid.formats import read, read_corpus, read_documents, write, write_documents

__all__ = [
    "Arc",
    "ArcbraidError",
    "Document",
    "Graph",
    "InputError",
    "Layer",
    "ModelError",
    "Sentence",
    "SettingsError",
    "Tree",
    "read",
    "read_corpus",
    "read_documents",
    "write",
    "write_documents",
]
