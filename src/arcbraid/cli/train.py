"""`arcbraid train`."""

from pathlib import Path
from typing import Annotated

import typer

from arcbraid.cli.options import SOURCE


def train(
    train: Annotated[
        list[str], typer.Option(metavar=SOURCE, help="A training file. Repeat for more.")
    ],
    dev: Annotated[
        list[str], typer.Option(metavar=SOURCE, help="A held-out file. Repeat for more.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The model folder to write.")],
    preset: Annotated[
        str, typer.Option(metavar="NAME", help="The settings to start from.")
    ] = "fast",
    config: Annotated[
        Path | None, typer.Option(metavar="TOML", help="Settings that override the preset's.")
    ] = None,
    max_minutes: Annotated[
        float | None, typer.Option(help="Fit the whole run into this time.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    threads: Annotated[int | None, typer.Option(min=1, help="Cores to use.")] = None,
    device: Annotated[
        str | None, typer.Option(help="cpu or cuda. By default, cuda if there is one.")
    ] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on with an unfinished run.")] = False,
    init: Annotated[
        str | None, typer.Option(metavar="MODEL", help="Fine-tune this folder, or `bundled`.")
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace a model, or an unfinished run.")
    ] = False,
) -> None:
    """Train a model on every layer of the given files."""
    from arcbraid.training import run

    run.train(
        train,
        dev,
        out,
        preset=preset,
        config=config,
        max_minutes=max_minutes,
        seed=seed,
        threads=threads,
        device=device,
        resume=resume,
        init=init,
        overwrite=overwrite,
    )
