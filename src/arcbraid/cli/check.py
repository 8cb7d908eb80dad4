"""`arcbraid check`."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from typing import Annotated

import typer

from arcbraid.cli.options import FromFormat, Sources
from arcbraid.files import atomic_text
from arcbraid.formats.survey import Survey, survey
from arcbraid.scoring.report import printable

SHOWN = 20
"""The length at which a list of faults, warnings or labels is cut without --all."""


def check(
    sources: Sources,
    from_format: FromFormat = None,
    several_roots: Annotated[
        bool, typer.Option("--several-roots", help="Allow a tree more than one root.")
    ] = False,
    everything: Annotated[
        bool, typer.Option("--all", help="List every label, cycle, warning and fault.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print all of it as JSON.")] = False,
) -> None:
    """Report a corpus's sizes, layers, labels, cycles and faults. Exit with 1 if it has faults."""
    found = survey(sources, from_format, several_roots)
    with atomic_text("-") as output:
        if as_json:
            print(json.dumps(asdict(found), ensure_ascii=False, indent=2), file=output)
        else:
            print(*_report(found, None if everything else SHOWN), sep="\n", file=output)
    if found.faults:
        raise typer.Exit(1)


def _report(found: Survey, limit: int | None) -> Iterator[str]:
    yield f"Sentences: {found.sentences:,}   Words: {found.words:,}   Longest: {found.longest:,}"
    yield f"Multiword tokens: {found.multiwords:,}   Empty nodes: {found.empty_nodes:,}"
    if found.layers:
        width = max(len("Layer"), *(len(layer.name) for layer in found.layers))
        headings = ("Sentences", "Tags/arcs", "Labels", "Unknown", "Cyclic")
        yield f"\n{'Layer':{width}}  Kind " + "".join(f"{word:>11}" for word in headings)
        for layer in found.layers:
            labels = layer.labels
            counts = [layer.sentences, sum(labels.values()), len(labels), layer.unknown]
            counts += [len(layer.cycles)] * (layer.kind != "tag")
            yield f"{layer.name:{width}}  {layer.kind:5}" + "".join(f"{n:11,}" for n in counts)
        yield ""
    for layer in found.layers:
        counted = [f"{printable(label)} {count:,}" for label, count in layer.labels.items()]
        yield f"{layer.name}: " + ", ".join(_cut(counted, limit and limit // 4))
        if layer.cycles:
            yield "  cycles: " + "; ".join(map(printable, _cut(layer.cycles, limit and 1)))
    for title, messages in (("Warnings", found.warnings), ("Faults", found.faults)):
        if messages:
            yield f"\n{title}: {len(messages):,}"
            yield from _cut(messages, limit)
    if not found.faults:
        yield "\nNo faults."


def _cut(items: list[str], limit: int | None) -> list[str]:
    if limit is None or len(items) <= limit:
        return items
    return [*items[:limit], f"and {len(items) - limit:,} more"]
