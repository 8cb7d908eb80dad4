"""Sentences are many small lists with no cycles, so most garbage collections would be wasted."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


def collect_seldom() -> None:
    """For the processes that are arcbraid's own."""
    gc.freeze()
    gc.set_threshold(100_000)


@contextmanager
def collection_put_off() -> Iterator[None]:
    """For a bounded piece of work in anyone's process.

    Lists that outlive a few collections set off one of the whole heap, however large that is.
    Only the thread that finds collection on touches the switch, so overlaps cannot leave it off.
    """
    if not gc.isenabled():
        yield
        return
    try:
        gc.disable()
        yield
    finally:
        gc.enable()
