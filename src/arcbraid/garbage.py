"""Sentences are many small lists with no cycles, so most garbage collections would be wasted."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager

_is_put_off = False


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
    global _is_put_off
    if not gc.isenabled():
        yield
        return
    try:
        _is_put_off = True
        gc.disable()
        yield
    finally:
        gc.enable()
        _is_put_off = False


def _resume_in_child() -> None:
    """The thread that would have done so is not copied by a fork."""
    if _is_put_off:
        gc.enable()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_resume_in_child)
