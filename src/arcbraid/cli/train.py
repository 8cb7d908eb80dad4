"""`arcbraid train` and `arcbraid distill`, which are one function with most options in common."""

from pathlib import Path
from typing import Annotated, Any

import typer

from arcbraid.cli.options import SOURCE

TrainFiles = Annotated[
    list[str], typer.Option(metavar=SOURCE, help="A training file. Repeat for more.")
]
DevFiles = Annotated[
    list[str], typer.Option(metavar=SOURCE, help="A held-out file. Repeat for more.")
]
Out = Annotated[Path, typer.Option(metavar="DIR", help="The model folder to write.")]
Preset = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="fast, accurate, student, or a paper's."),
]
Config = Annotated[
    Path | None, typer.Option(metavar="TOML", help="Settings that override the preset's.")
]
Encoder = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="A Hugging Face encoder to fine-tune, or its folder."),
]
MaxMinutes = Annotated[float | None, typer.Option(help="Fit the whole run into this time.")]
Seed = Annotated[int, typer.Option(min=0)]
Threads = Annotated[int | None, typer.Option(min=1, help="Cores to use. By default, all but one.")]
Device = Annotated[str | None, typer.Option(help="cpu or cuda. By default, cuda if there is one.")]
Resume = Annotated[bool, typer.Option("--resume", help="Go on with an unfinished run.")]
Init = Annotated[
    str | None, typer.Option(metavar="MODEL", help="Fine-tune this folder, or `bundled`.")
]
Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Replace a model, or an unfinished run.")
]


def train(
    context: typer.Context,
    train: TrainFiles,
    dev: DevFiles,
    out: Out,
    preset: Preset = None,
    encoder: Encoder = None,
    config: Config = None,
    max_minutes: MaxMinutes = None,
    seed: Seed = 0,
    threads: Threads = None,
    device: Device = None,
    resume: Resume = False,
    init: Init = None,
    overwrite: Overwrite = False,
) -> None:
    """Train a model on every layer of the given files."""
    _run(context.params)


def distill(
    context: typer.Context,
    teacher: Annotated[str, typer.Option(metavar="MODEL", help="The model that labels the text.")],
    text: Annotated[
        list[str], typer.Option(metavar="FILE", help="Raw text or tokens. Repeat for more.")
    ],
    train: TrainFiles,
    dev: DevFiles,
    out: Out,
    cache: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep the teacher's labels for other runs.")
    ] = None,
    preset: Preset = None,
    config: Config = None,
    max_minutes: MaxMinutes = None,
    seed: Seed = 0,
    threads: Threads = None,
    device: Device = None,
    resume: Resume = False,
    init: Init = None,
    overwrite: Overwrite = False,
) -> None:
    """Train a small model on the given files and on text that a larger one labels."""
    _run(context.params)


def _run(options: dict[str, Any]) -> None:
    from arcbraid.training import run

    run.train(**options)
