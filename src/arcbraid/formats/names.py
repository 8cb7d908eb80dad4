"""The names that the formats give to layers, and the choice of one graph among several."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from arcbraid.annotation import Graph, Sentence
from arcbraid.annotation.layers import FRAME_SUFFIX
from arcbraid.errors import InputError

LEMMA, UPOS, XPOS, FEATS = COLUMN_TAGS = ("lemma", "upos", "xpos", "feats")
TREE = "tree"
ENHANCED = "enhanced"
SDP = "sdp"

LAYER_NAME = re.compile(r"\w[\w.-]*")
_KNOWN_GRAPHS = {"dm", "pas", "psd", "ccd", "propbank", "streusle"}


def frame_of(graph: str) -> str:
    """The tag layer that holds the frames of a graph's predicates."""
    return graph + FRAME_SUFFIX


def check_graph_name(name: str) -> None:
    if not LAYER_NAME.fullmatch(name):
        raise InputError(f"{name!r} cannot name a layer; use letters, digits, '_', '-' and '.'")
    if name in (*COLUMN_TAGS, TREE) or name.endswith(FRAME_SUFFIX):
        raise InputError(f"{name!r} is the name of a tag or tree layer; call the graph otherwise")


def graph_in_file_name(file: str) -> str:
    """`dm` for `en.id.dm.sdp`. Only well-known names count, so that train and dev files agree."""
    parts = re.split(r"[\W_]+", Path(file).name.lower())
    return next((part for part in reversed(parts) if part in _KNOWN_GRAPHS), SDP)


def split_source(source: str | Path) -> tuple[str | None, str]:
    """Split `[NAME=]FILE`. A `Path`, or `./a=b.sdp`, is a file name as a whole."""
    if isinstance(source, str):
        name, _, file = source.partition("=")
        if file and LAYER_NAME.fullmatch(name):
            return name, str(Path.home()) + file[1:] if file.startswith("~/") else file
    return None, str(source)


def rename_graph(sentence: Sentence, old: str, new: str) -> None:
    for before, after in ((old, new), (frame_of(old), frame_of(new))):
        for layers in (sentence.graphs, sentence.tags, sentence.decisions or {}):
            if before in layers:
                layers[after] = layers.pop(before)  # type: ignore[assignment]
    if sentence.in_deps == old:
        sentence.in_deps = new


def rename_sole_graph(sentence: Sentence, name: str) -> None:
    if len(sentence.graphs) == 1:
        rename_graph(sentence, next(iter(sentence.graphs)), name)


def choose_graph(sentence: Sentence) -> str | None:
    """The layer for a format that holds one graph: a semantic one, else the most like one."""
    semantic = [name for name in sentence.graphs if name != ENHANCED]
    if len(semantic) > 1:
        problem = f"the format holds one graph; choose among {', '.join(semantic)} with --layer"
        raise InputError(problem, sentence.origin)
    return next(iter([*semantic, *sentence.graphs, *sentence.trees]), None)


def with_graph(
    sentences: Iterable[Sentence], layer: str | None
) -> Iterator[tuple[Sentence, str | None]]:
    """Each sentence with the one layer to write. The first that has arcs settles the choice."""
    for sentence in sentences:
        layer = layer or choose_graph(sentence)
        yield sentence, layer


def as_graph(sentence: Sentence, name: str | None) -> Graph:
    """The arcs of a graph or tree layer; none if the sentence lacks it."""
    if name in sentence.graphs:
        return sentence.graphs[name]
    arcs = sentence.trees.get(name or "", ())
    return Graph.from_arcs((head, word, label) for head, word, label in arcs if label)
