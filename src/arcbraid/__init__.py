"""Tags, a syntactic tree and semantic dependency graphs, parsed as one task."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from arcbraid.annotation import Arc, Document, Graph, Layer, Predicate, Sentence, Tree, Word
from arcbraid.errors import ArcbraidError, InputError, ModelError, SettingsError
from arcbraid.formats import read, read_corpus, read_documents, write, write_documents

if TYPE_CHECKING:
    from arcbraid.parser import Parser, load
    from arcbraid.training.run import train

# These bring in ONNX Runtime or torch, so they are imported when they are first used.
_LATE = {"Parser": "parser", "load": "parser", "train": "training.run"}


def __getattr__(name: str) -> Any:
    if name not in _LATE:
        raise AttributeError(f"module 'arcbraid' has no attribute {name!r}")
    return getattr(import_module(f"arcbraid.{_LATE[name]}"), name)


__all__ = [
    "Arc",
    "ArcbraidError",
    "Document",
    "Graph",
    "InputError",
    "Layer",
    "ModelError",
    "Parser",
    "Predicate",
    "Sentence",
    "SettingsError",
    "Tree",
    "Word",
    "load",
    "read",
    "read_corpus",
    "read_documents",
    "train",
    "write",
    "write_documents",
]
