"""`arcbraid serve`."""

from typing import Annotated

import typer

from arcbraid.cli.options import Model
from arcbraid.errors import require
from arcbraid.integrations.limits import Limits


def serve(
    model: Model = None,
    host: Annotated[
        str, typer.Option(help="The address to listen on. By default, this machine only.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    threads: Annotated[int, typer.Option(min=1, help="Batches that are parsed at once.")] = 1,
    max_bytes: Annotated[
        int, typer.Option(min=1, help="The largest request; a larger one gets status 413.")
    ] = Limits().max_bytes,
    max_waiting: Annotated[
        int, typer.Option(min=1, help="The most unanswered requests; one more gets status 503.")
    ] = Limits().max_waiting,
) -> None:
    """Parse over HTTP, and serve a page to try the parser in."""
    require("serve", "fastapi", "uvicorn")
    from arcbraid.integrations.server import create_app, listen, run
    from arcbraid.parser import load

    app = create_app(load(model, threads=1), Limits(max_bytes, max_waiting), threads)
    with listen(host, port) as listener:
        run(app, listener)
