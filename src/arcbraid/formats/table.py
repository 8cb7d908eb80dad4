"""The formats by name and by suffix."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from arcbraid.annotation import Sentence
from arcbraid.errors import InputError, Origin
from arcbraid.files import STANDARD_STREAM
from arcbraid.formats import conllu, jsonl, mrp, sdp, semeval16, tokens
from arcbraid.formats.rows import Reading

Reader = Callable[[Iterable[str], Reading], Iterator[Sentence]]
Writer = Callable[[Iterable[Sentence], str | None], Iterator[str]]


class Format(NamedTuple):
    suffixes: tuple[str, ...]
    read: Reader | None = None
    write: Writer | None = None
    one_graph: bool = False


FORMATS = {
    "conllu": Format((".conllu", ".conll", ".conllx"), conllu.read, conllu.write),
    "sdp": Format((".sdp",), sdp.read, sdp.write, one_graph=True),
    "sdp2015": Format((), sdp.read, partial(sdp.write, version=sdp.SDP_2015), one_graph=True),
    "sdp2014": Format((), sdp.read, partial(sdp.write, version=sdp.SDP_2014), one_graph=True),
    "tt": Format((".tt",), sdp.read, partial(sdp.write, graphs=False)),
    "cpn": Format((".cpn",), write=sdp.write_companion),
    "semeval16": Format((".semeval16", ".sem16"), semeval16.read, semeval16.write, one_graph=True),
    "mrp": Format((".mrp",), mrp.read, mrp.write, one_graph=True),
    "jsonl": Format((".jsonl", ".ndjson", ".json"), jsonl.read),  # It writes whole documents.
    "tokens": Format((".tok.txt", ".tok"), tokens.read, tokens.write),
    "text": Format((".txt",)),  # After `tokens`, whose suffix ends in the same way.
}
INPUT_FORMATS = (*(name for name, format in FORMATS.items() if format.read), "text")
OUTPUT_FORMATS = (*(name for name, format in FORMATS.items() if format.write), "jsonl")


def by_suffix(path: str | Path) -> str | None:
    name = str(path).lower().removesuffix(".gz")
    return next((key for key, format in FORMATS.items() if name.endswith(format.suffixes)), None)


def detect(path: str | Path) -> str:
    """The format of an input file, by its suffix. Standard input is `text`."""
    found = "text" if str(path) == STANDARD_STREAM else by_suffix(path)
    if found:
        return found
    if Path(path).is_dir():
        raise InputError("is a folder; name the files in it", Origin(str(path)))
    suffixes = ", ".join(format.suffixes[0] for format in FORMATS.values() if format.suffixes)
    problem = (
        f"the name does not show the format; end it in one of {suffixes}, "
        "or use --from if the command has it"
    )
    raise InputError(problem, Origin(str(path)))


def output_format(path: str | Path, format: str | None = None) -> str:
    """The format to write: the one asked for, else that of the suffix, else CoNLL-U."""
    if format is None:
        return found if (found := by_suffix(path)) in OUTPUT_FORMATS else "conllu"
    if format not in OUTPUT_FORMATS:
        raise InputError(f"cannot write {format!r}; choose from {', '.join(OUTPUT_FORMATS)}")
    return format
