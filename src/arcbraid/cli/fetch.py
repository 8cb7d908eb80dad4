"""`arcbraid fetch`: the training data of the bundled model."""

from pathlib import Path
from typing import Annotated

import typer


def fetch(
    folder: Annotated[Path, typer.Argument(help="Where to put the files.", file_okay=False)],
    archives: Annotated[
        Path | None,
        typer.Option(
            help="Read the source archives from this folder instead of downloading them.",
            exists=True,
            file_okay=False,
        ),
    ] = None,
) -> None:
    """Download the English Web Treebank and build its PropBank graphs, checked by SHA-256."""
    from arcbraid import sources

    for path in sources.fetch(folder, archives):
        print(path)
