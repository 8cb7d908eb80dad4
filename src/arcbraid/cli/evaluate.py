"""`arcbraid evaluate`: score a system's files, or a model, against gold files."""

import json
import logging
from collections.abc import Sequence
from typing import Annotated

import typer

from arcbraid.annotation import Layer, Sentence
from arcbraid.cli.options import SOURCE
from arcbraid.errors import InputError, SettingsError
from arcbraid.formats.names import SDP, rename_sole_graph

log = logging.getLogger(__name__)


def evaluate(
    gold: Annotated[list[str], typer.Option(metavar=SOURCE, help="A gold file. Repeat for more.")],
    system: Annotated[
        list[str] | None, typer.Option(metavar=SOURCE, help="A file to score. Repeat for more.")
    ] = None,
    model: Annotated[
        str | None, typer.Option(metavar="DIR", help="Score this model, or `bundled`.")
    ] = None,
    raw: Annotated[
        bool,
        typer.Option("--raw", help="Score segmentation too; a model gets only the raw text."),
    ] = False,
    by_label: Annotated[bool, typer.Option("--by-label", help="Add tables by label.")] = False,
    by_length: Annotated[
        bool, typer.Option("--by-length", help="Add tables by arc length.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print every figure as JSON.")] = False,
    threads: Annotated[int | None, typer.Option(min=1, help="Threads for the model.")] = None,
) -> None:
    """Score a system's files, or a model, against gold files."""
    from arcbraid import formats, scoring
    from arcbraid.scoring import report

    if bool(system) == bool(model):
        raise SettingsError("give either --system FILE or --model DIR")
    truth = formats.read_corpus(gold, check_trees=False)
    if system:
        sentences = formats.read_corpus(system, check_trees=False).sentences
    else:
        sentences = _parse(truth.sentences, model, raw, threads)
    _match_unnamed_graph(truth.sentences, sentences)
    layers = formats.infer_layers(truth.sentences)
    unscored = _lacking(layers, formats.infer_layers(sentences))

    # Every gold layer goes in, since the gold tags say which words are punctuation.
    scores = scoring.evaluate(truth.sentences, sentences, layers, detailed=True, raw=raw)
    scores = {name: found for name, found in scores.items() if name not in unscored}
    if not scores:
        raise InputError(
            f"the system has none of the gold layers ({', '.join(unscored) or 'there are none'}); "
            "give a graph the same name on both sides with NAME=FILE"
        )
    if unscored:
        log.warning("not scored, as the system lacks them: %s", ", ".join(unscored))
    if as_json:
        print(json.dumps(scores, indent=2))
    else:
        report.show(report.score_tables(scores, layers, by_label=by_label, by_length=by_length))


def _parse(
    gold: Sequence[Sentence], model: str | None, raw: bool, threads: int | None
) -> list[Sentence]:
    from arcbraid.parser import load
    from arcbraid.text import raw_text

    parser = load(model, threads=threads)
    if raw:
        return [sentence for document in parser.pipe([raw_text(gold)]) for sentence in document]
    return parser.reparse(gold)


def _match_unnamed_graph(gold: Sequence[Sentence], system: Sequence[Sentence]) -> None:
    """If each side has one graph, an SDP file that does not name its own takes the other name."""
    for side, other in (system, gold), (gold, system):
        names, others = ({name for s in corpus for name in s.graphs} for corpus in (side, other))
        if names == {SDP} and len(others) == 1:
            for sentence in side:
                rename_sole_graph(sentence, *others)


def _lacking(wanted: Sequence[Layer], given: Sequence[Layer]) -> list[str]:
    found = {(layer.name, layer.kind) for layer in given}
    return [layer.name for layer in wanted if (layer.name, layer.kind) not in found]
