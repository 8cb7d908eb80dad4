"""Files in and out: CoNLL-U, SDP, SemEval-2016, MRP, tokens and JSON Lines."""

from arcbraid.formats.corpus import Corpus, infer_layers, read_corpus
from arcbraid.formats.names import split_source
from arcbraid.formats.streams import read, render, write, write_documents
from arcbraid.formats.table import FORMATS, INPUT_FORMATS, OUTPUT_FORMATS, detect, output_format

__all__ = [
    "FORMATS",
    "INPUT_FORMATS",
    "OUTPUT_FORMATS",
    "Corpus",
    "detect",
    "infer_layers",
    "output_format",
    "read",
    "read_corpus",
    "render",
    "split_source",
    "write",
    "write_documents",
]
