"""`arcbraid info`."""

import json
from typing import Annotated

import typer

from arcbraid.annotation import Layer


def info(
    model: Annotated[str | None, typer.Argument(help="By default, the bundled model.")] = None,
    labels: Annotated[bool, typer.Option("--labels", help="List every label.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print everything as JSON.")] = False,
) -> None:
    """Show a model's layers, labels, data and scores."""
    from dataclasses import asdict

    from rich.console import Console
    from rich.table import Table

    from arcbraid.runtime.folder import ModelFolder

    folder = ModelFolder(model)
    manifest, layers = folder.manifest, folder.inventory.labels
    if as_json:
        described = [asdict(each.layer) | {"labels": each.names} for each in layers]
        fields = manifest.model_dump(mode="json", exclude={"checksums"})
        print(json.dumps(fields | {"layers": described}, indent=2))
        return

    run = manifest.training
    console = Console(markup=False, highlight=False, emoji=False)
    for line in (
        f"Model     {folder.path} (format {manifest.format}, {manifest.network.kind} network)",
        *([f"Encoder   {manifest.words.encoder}"] if manifest.words.encoder else []),
        f"Input     {'raw text or tokens' if folder.segmenter else 'tokens only'}",
        f"Training  {', '.join(run['train'])}",
        f"          {run['sentences']:,} sentences, {run['words']:,} words, "
        f"{run['epochs']} epochs, {run['minutes']} minutes",
        *(
            [f"Distilled {run['labelled_words']:,} words labelled by {run['teacher']}"]
            if run.get("teacher")
            else []
        ),
        f"Dev       {', '.join(run['dev'])}",
    ):
        console.print(line, soft_wrap=True)
    table = Table("Layer", "Kind", "Labels", "Dev F1", "Conditions", box=None, padding=(0, 2, 0, 0))
    for each in layers:
        scores = manifest.scores.get(each.layer.name)
        f1 = f"{scores['f1']:.2f}" if scores else ""
        table.add_row(
            each.layer.name, each.layer.kind, str(len(each.names)), f1, _conditions(each.layer)
        )
    console.print("", table, sep="\n")
    for each in layers if labels else ():
        console.print(f"\n{each.layer.name}: {', '.join(map(repr, each.names))}")


def _conditions(layer: Layer) -> str:
    flags = [name for name in ("acyclic", "connected", "several_roots") if getattr(layer, name)]
    return ", ".join(flags + [f"{layer.codec} codec"] * (layer.codec != "plain"))
