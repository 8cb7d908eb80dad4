"""The `arcbraid` command. Each subcommand is a thin module that imports heavy parts late."""

import logging
import os
import signal
import sys

import typer

from arcbraid.cli.check import check
from arcbraid.cli.convert import convert
from arcbraid.cli.evaluate import evaluate
from arcbraid.cli.experiment import experiment
from arcbraid.cli.fetch import fetch
from arcbraid.cli.info import info
from arcbraid.cli.parse import parse
from arcbraid.cli.parse_shards import parse_shards
from arcbraid.cli.serve import serve
from arcbraid.cli.show import show
from arcbraid.cli.similarity import similarity
from arcbraid.cli.train import distill, train
from arcbraid.errors import ArcbraidError
from arcbraid.garbage import collect_seldom

app = typer.Typer(
    help="Tags, a syntactic tree and semantic dependency graphs, parsed as one task.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(parse)
app.command()(parse_shards)
app.command()(train)
app.command()(distill)
app.command()(experiment)
app.command()(info)
app.command()(show)
app.command()(serve)
app.command()(convert)
app.command()(check)
app.command()(evaluate)
app.command()(similarity)
app.command()(fetch)


def main() -> None:
    logging.basicConfig(format="arcbraid: %(message)s")
    logging.getLogger("arcbraid").setLevel(logging.INFO)
    # As an exception, a polite kill runs the clean-up that removes half-written files.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    collect_seldom()
    try:
        app(prog_name="arcbraid")
    except BrokenPipeError:
        # The reader has left, as `head` does. Python would complain again while flushing.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (ArcbraidError, OSError) as error:
        sys.exit(f"arcbraid: error: {error}")
