"""`arcbraid parse-shards`."""

from pathlib import Path
from typing import Annotated

import typer

from arcbraid.cli.options import Confidence, Model, SkipLong
from arcbraid.errors import require


def parse_shards(
    inputs: Annotated[
        list[Path],
        typer.Argument(metavar="PATH...", help="JSON Lines or Parquet files, or folders of them."),
    ],
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="DIR", help="A folder that does not exist.")
    ],
    model: Model = None,
    address: Annotated[
        str | None,
        typer.Option(metavar="auto|HOST:PORT", help="A cluster. By default, a private local Ray."),
    ] = None,
    workers: Annotated[
        int | None, typer.Option(min=1, help="Cores to use. By default, all that there are.")
    ] = None,
    column: Annotated[str, typer.Option(help="The column with the texts or words.")] = "text",
    into: Annotated[str, typer.Option(help="The column to add.")] = "sentences",
    confidence: Confidence = False,
    skip_long: SkipLong = False,
) -> None:
    """Parse JSON Lines or Parquet shards with Ray, on this machine or on a cluster."""
    require("ray", "ray", "pyarrow", "pandas")
    from arcbraid.integrations import ray_shards

    ray_shards.parse_shards(
        inputs,
        output,
        model=model,
        address=address,
        workers=workers,
        column=column,
        into=into,
        confidence=confidence,
        skip_long=skip_long,
    )
