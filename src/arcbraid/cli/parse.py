"""`arcbraid parse`."""

from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Annotated, Any

import typer

from arcbraid import formats
from arcbraid.annotation import Document, Sentence
from arcbraid.cli.options import (
    Confidence,
    FromFormat,
    LayerName,
    Model,
    Output,
    SkipLong,
    ToFormat,
)
from arcbraid.errors import InputError, Origin, SettingsError
from arcbraid.files import STANDARD_STREAM, display_name, open_text

if TYPE_CHECKING:
    from arcbraid.parser import Parser

_PIECE = 1 << 16  # characters


def parse(
    files: Annotated[
        list[str] | None,
        typer.Argument(metavar="[[NAME=]FILE]...", help="By default, raw text on standard input."),
    ] = None,
    text: Annotated[str | None, typer.Option(help="Raw text to parse instead of files.")] = None,
    model: Model = None,
    from_format: FromFormat = None,
    to_format: ToFormat = None,
    layer: LayerName = None,
    output: Output = STANDARD_STREAM,
    threads: Annotated[
        int | None, typer.Option(min=1, help="Cores to use. By default, all that are allowed.")
    ] = None,
    device: Annotated[str, typer.Option(help="cpu, or cuda with the train extra.")] = "cpu",
    keep: Annotated[
        str | None,
        typer.Option(metavar="all|LAYER,...", help="Keep this annotation and fill in the rest."),
    ] = None,
    confidence: Confidence = False,
    skip_long: SkipLong = False,
) -> None:
    """Give sentences their tags, tree and graphs."""
    from arcbraid.parser import load

    if text is not None and (files or from_format not in (None, "text")):
        raise SettingsError("--text takes raw text, and goes with neither files nor --from")
    target = formats.output_format(output, to_format)
    parser = load(model, threads=threads, processes=True, device=device)
    structures = [each.name for each in parser.layers if each.kind != "tag"]
    if layer and layer not in structures:
        raise SettingsError(
            f"the model has no graph {layer!r}; choose from {', '.join(structures)}"
        )
    kept = keep if keep == "all" else [name.strip() for name in keep.split(",")] if keep else ()
    options = {"confidence": confidence, "keep": kept, "skip_long": skip_long}

    if text is None:
        sources = map(formats.split_source, files or [STANDARD_STREAM])
        inputs = [(file, from_format or formats.detect(file), name) for name, file in sources]
        documents = chain.from_iterable(_parse_file(parser, *each, options) for each in inputs)
    else:
        documents = chain([parser(text, confidence=confidence)])
    formats.write_documents(documents, output, target, layer)


def _parse_file(
    parser: "Parser", file: str, format: str, graph: str | None, options: dict[str, Any]
) -> Iterator[Document]:
    words_only = not options["keep"]
    if format == "jsonl":
        yield from parser.pipe(
            formats.read_documents(file, graph, words_only=words_only), **options
        )
    elif format == "text":
        with open_text(file, keep_line_ends=True) as stream:
            pieces = iter(partial(stream.read, _PIECE), "")
            for sentence in parser.parse_stream(pieces, confidence=options["confidence"]):
                yield Document([sentence])
    else:
        sentences = formats.read(file, format, graph, words_only=words_only)
        if isinstance(options["keep"], list):
            sentences = _having(options["keep"], sentences, file)
        for sentence in parser.parse_sentences(sentences, **options):
            yield Document([sentence])


def _having(layers: list[str], sentences: Iterator[Sentence], file: str) -> Iterator[Sentence]:
    """Refuse a file that has the annotation to be kept under another name, or not at all."""
    found: set[str] = set()
    for sentence in sentences:
        found.update(sentence.layer_names())
        yield sentence
    if found and (missing := sorted(set(layers) - found)):
        problem = f"has no layer {missing[0]!r} to keep, only {', '.join(sorted(found))}"
        raise InputError(f"{problem}; NAME=FILE names a graph", Origin(display_name(file)))
