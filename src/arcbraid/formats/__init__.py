"""Files in and out: CoNLL-U, SDP, SemEval-2016, MRP, tokens and JSON Lines."""

from arcbraid.formats.conversion import convert
from arcbraid.formats.corpus import Corpus, infer_layers, read_corpus, read_sources
from arcbraid.formats.jsonl import from_json, to_json
from arcbraid.formats.names import split_source
from arcbraid.formats.streams import read, read_documents, render, write, write_documents
from arcbraid.formats.table import FORMATS, INPUT_FORMATS, OUTPUT_FORMATS, detect, output_format

__all__ = [
    "FORMATS",
    "INPUT_FORMATS",
    "OUTPUT_FORMATS",
    "Corpus",
    "convert",
    "detect",
    "from_json",
    "infer_layers",
    "output_format",
    "read",
    "read_corpus",
    "read_documents",
    "read_sources",
    "render",
    "split_source",
    "to_json",
    "write",
    "write_documents",
]
