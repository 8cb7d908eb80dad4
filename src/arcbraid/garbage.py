"""Garbage collection, in the processes that are arcbraid's own."""

import gc


def collect_seldom() -> None:
    """Sentences are many small lists with no cycles, so most collections would be wasted."""
    gc.freeze()
    gc.set_threshold(100_000)
