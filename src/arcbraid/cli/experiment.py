"""`arcbraid experiment`."""

from pathlib import Path
from typing import Annotated

import typer

from arcbraid.files import STANDARD_STREAM, atomic_text


def experiment(
    file: Annotated[Path, typer.Argument(metavar="FILE.toml", help="Variants, data and tables.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder of runs and tables.")],
    data: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The folder of the data. By default, that of the file."),
    ] = None,
    jobs: Annotated[int, typer.Option(min=1, help="Runs to do at a time.")] = 1,
    threads: Annotated[int, typer.Option(min=1, help="Cores for each run.")] = 1,
    device: Annotated[
        str | None, typer.Option(help="cpu or cuda. By default, cuda if there is one.")
    ] = None,
    only: Annotated[
        list[str] | None, typer.Option(metavar="VARIANT", help="Run this variant. Repeat for more.")
    ] = None,
    seed: Annotated[list[int] | None, typer.Option(help="Run this seed. Repeat for more.")] = None,
    report: Annotated[
        bool, typer.Option("--report", help="Train nothing, and report the finished runs.")
    ] = False,
) -> None:
    """Train variants over several seeds, and compare them in tables. Repeat it to resume."""
    from arcbraid.training import experiments

    tables = experiments.experiment(
        file,
        out,
        data=data,
        jobs=jobs,
        threads=threads,
        device=device,
        only=only or (),
        seeds=seed or (),
        report=report,
    )
    with atomic_text(STANDARD_STREAM) as output:
        output.write(tables)
