"""Arguments and options that several commands share."""

from typing import Annotated

import typer

from arcbraid.formats import INPUT_FORMATS, OUTPUT_FORMATS

SOURCE = "[NAME=]FILE"
"""The metavar of an annotated file. `split_source` and `read_corpus` take it apart."""

Sources = Annotated[
    list[str],
    typer.Argument(
        metavar=f"{SOURCE}...",
        help="Annotated files, joined by sentence id. NAME names the file's graph layer.",
        show_default=False,
    ),
]
FromFormat = Annotated[
    str | None,
    typer.Option(
        "--from",
        metavar="FORMAT",
        help=f"One of {', '.join(INPUT_FORMATS)}. By default the file's suffix decides.",
    ),
]
ToFormat = Annotated[
    str | None,
    typer.Option(
        "--to",
        metavar="FORMAT",
        help=f"One of {', '.join(OUTPUT_FORMATS)}. By default that of -o, else conllu.",
    ),
]
LayerName = Annotated[
    str | None,
    typer.Option(
        "--layer",
        metavar="NAME",
        help="The graph to write in a format that holds one, or in CoNLL-U's DEPS.",
    ),
]
Output = Annotated[
    str,
    typer.Option("-o", "--output", metavar="FILE", help="Where to write; - is standard output."),
]
Model = Annotated[
    str | None, typer.Option(metavar="DIR", help="By default, the bundled English model.")
]
Confidence = Annotated[
    bool, typer.Option("--confidence", help="Add each decision's confidence and step.")
]
SkipLong = Annotated[
    bool, typer.Option("--skip-long", help="Leave sentences of over 4,000 words unparsed.")
]
