"""`arcbraid show`."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from arcbraid import formats
from arcbraid.annotation import Sentence
from arcbraid.cli.options import SOURCE, FromFormat, Model
from arcbraid.errors import InputError, SettingsError
from arcbraid.files import STANDARD_STREAM, atomic_text, open_text

if TYPE_CHECKING:
    from rich.text import Text

    from arcbraid.drawing.diagram import Diagram
    from arcbraid.parser import Parser

log = logging.getLogger(__name__)

_KINDS = {".html": "html", ".htm": "html", ".svg": "svg", ".txt": "text"}


def show(
    files: Annotated[
        list[str] | None,
        typer.Argument(
            metavar=f"[{SOURCE}]...",
            help="Annotated files, a text to parse, or a model folder for its learning curves.",
        ),
    ] = None,
    text: Annotated[str | None, typer.Option(help="Raw text to parse instead of files.")] = None,
    gold: Annotated[
        list[str] | None,
        typer.Option(metavar=SOURCE, help="Mark differences from this file. Repeat for more."),
    ] = None,
    output: Annotated[
        str,
        typer.Option("-o", "--output", metavar="FILE", help="An .html, .svg or .txt file."),
    ] = STANDARD_STREAM,
    layers: Annotated[
        str | None, typer.Option(metavar="LAYER,...", help="By default, all but features.")
    ] = None,
    sentence: Annotated[
        list[str] | None,
        typer.Option(metavar="ID|NUMBER", help="Draw only this sentence. Repeat for more."),
    ] = None,
    only_different: Annotated[
        bool, typer.Option("--only-different", help="Leave out sentences that equal the gold.")
    ] = False,
    limit: Annotated[int, typer.Option(min=0, help="The most sentences to draw; 0 for all.")] = 50,
    model: Model = None,
    from_format: FromFormat = None,
) -> None:
    """Draw sentences, their differences from the gold, or a model's learning curves."""
    from arcbraid.drawing.page import figures, page
    from arcbraid.drawing.svg import draw_svg
    from arcbraid.drawing.terminal import draw_text

    kind = _kind(output)
    if text is not None and (files or from_format not in (None, "text")):
        raise SettingsError("--text takes raw text, and goes with neither files nor --from")
    if only_different and not gold:
        raise SettingsError("--only-different needs --gold FILE")
    if files and len(files) == 1 and not from_format and (found := _training_log(Path(files[0]))):
        _show_curves(found, output, kind)
        return

    truth = formats.read_corpus(gold, check_trees=False).sentences if gold else None
    sentences: Iterable[Sentence]
    if text is not None:
        sentences = _chosen(_load(model)(text, confidence=True), sentence)
    elif truth and not files:
        words = (Sentence(each.forms, id=each.id, text=each.text) for each in truth)
        sentences = _load(model).parse_sentences(_chosen(words, sentence), confidence=True)
    else:
        sentences = _chosen(_read(files or [STANDARD_STREAM], from_format, model), sentence)

    names = [name.strip() for name in layers.split(",")] if layers else None
    diagrams = _select(sentences, truth, names, only_different, limit)
    if kind == "text":
        _print(output, lambda width: chain(*(draw_text(each, width) for each in diagrams)))
    else:
        _save(output, draw_svg(diagrams) if kind == "svg" else page(figures(diagrams), "arcbraid"))


def _kind(output: str) -> str:
    kind = "text" if output == STANDARD_STREAM else _KINDS.get(Path(output).suffix.lower())
    if kind is None:
        raise SettingsError(f"cannot draw into {output}; end its name in .html, .svg or .txt")
    return kind


def _load(model: str | None) -> "Parser":
    from arcbraid.parser import load

    return load(model, threads=1)


def _read(files: Sequence[str], format: str | None, model: str | None) -> Iterator[Sentence]:
    """Annotated sentences as they are, and plain text or tokens as the model parses them."""
    file = formats.split_source(files[0])[1]
    first = format or formats.detect(file)
    if first in ("text", "tokens") and len(files) > 1:
        raise SettingsError("give one file of text or tokens at a time")
    if first == "text":
        with open_text(file, keep_line_ends=True) as lines:
            yield from _load(model).parse_stream(lines, confidence=True)
    elif first == "tokens":
        yield from _load(model).parse_sentences(formats.read(file, first), confidence=True)
    else:
        yield from chain.from_iterable(formats.read_sources(files, format))


def _chosen(sentences: Iterable[Sentence], wanted: Sequence[str] | None) -> Iterable[Sentence]:
    """Each of `wanted` is a sentence's id or, if no sentence has that id, its number from 1."""
    if not wanted:
        return sentences
    by_id: dict[str, Sentence] = {}
    by_number: dict[str, Sentence] = {}
    count = 0
    for count, each in enumerate(sentences, 1):
        if each.id and each.id in wanted:
            by_id.setdefault(each.id, each)
        if str(count) in wanted:
            by_number[str(count)] = each
    found = by_number | by_id
    for name in wanted:
        if name not in found:
            raise InputError(f"there is no sentence {name!r}; give an id, or 1 to {count:,}")
    return [found[name] for name in wanted]


def _select(
    sentences: Iterable[Sentence],
    gold: Sequence[Sentence] | None,
    layers: Sequence[str] | None,
    only_different: bool,
    limit: int,
) -> list["Diagram"]:
    """The diagrams to draw, with a warning about whatever they leave out."""
    from arcbraid.drawing.diagram import check_layers, outline_all

    diagrams: list[Diagram] = []
    seen: dict[str, None] = {}  # in sentences that are left out too
    drawn: dict[str, None] = {}
    for diagram in outline_all(sentences, gold, layers):
        seen |= dict.fromkeys(diagram.sentence.layer_names())
        drawn |= dict.fromkeys(diagram.layer_names())
        if only_different and not diagram.differs():
            continue
        if limit and len(diagrams) == limit:
            log.warning("only the first %d sentences are drawn; --limit 0 draws all", limit)
            break
        diagrams.append(diagram)
    check_layers(layers, seen)
    known = {name for sentence in gold or () for name in sentence.layer_names()}
    if gold and (lacking := [repr(name) for name in drawn if name not in known]):
        log.warning("not compared, as the gold lacks them: %s", ", ".join(lacking))
    if not diagrams:
        log.warning("no sentence differs" if only_different else "there are no sentences to draw")
    return diagrams


def _training_log(path: Path) -> Path | None:
    if not path.is_dir() and path.suffix != ".jsonl":
        return None
    from arcbraid.runtime.folder import LOG

    return path / LOG if path.is_dir() else path if path.name == LOG else None


def _show_curves(path: Path, output: str, kind: str) -> None:
    from arcbraid.drawing.curves import curves_svg, curves_text, read_curves
    from arcbraid.drawing.page import page

    curves = read_curves(path)
    if kind == "text":
        _print(output, lambda width: curves_text(curves, width))
    else:
        picture = curves_svg(curves)
        _save(output, picture if kind == "svg" else page(picture, "Learning curves"))


def _print(output: str, draw: Callable[[int], Iterable["Text"]]) -> None:
    from rich.console import Console

    with atomic_text(output) as stream:
        console = Console(file=stream)
        for line in draw(console.width):
            console.print(line, soft_wrap=True)


def _save(output: str, content: str) -> None:
    with atomic_text(output) as stream:
        stream.write(content)
