"""`arcbraid similarity`: how far the trees and graphs of a corpus join the same words."""

import json
from typing import Annotated

import typer

from arcbraid.cli.options import Sources
from arcbraid.errors import InputError


def similarity(
    files: Sources,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")] = False,
) -> None:
    """Compare every two tree or graph layers by unlabelled F1, directed and undirected."""
    from arcbraid import formats
    from arcbraid.scoring import report
    from arcbraid.scoring.similarity import similarities

    corpus = formats.read_corpus(files, check_trees=False)
    pairs = similarities(corpus.sentences, corpus.layers)
    if not pairs:
        raise InputError(
            "no sentence has two trees or graphs to compare; give files with the same sentence "
            "ids, and a name for each graph, as in dm=a.sdp psd=b.sdp"
        )
    if as_json:
        print(json.dumps([pair._asdict() for pair in pairs], indent=2))
    else:
        report.show([report.similarity_table(pairs)])
