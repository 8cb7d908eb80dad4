"""Working through a stream in windows: lazily, in order, and in flat memory."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

WINDOW_WORDS = 30_000
"""Sentences are sorted by length within a window, so a larger one wastes less on padding."""


def allowed_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def first_window(items: Iterable[Item]) -> int:
    """A stream may be slow to arrive, so its first results should not wait for a full window."""
    return WINDOW_WORDS if isinstance(items, Sized) else WINDOW_WORDS // 16


def windows(
    items: Iterable[Item], words: Callable[[Item], int], first: int
) -> Iterator[list[Item]]:
    """Runs of items, growing from `first` words. A fault is raised after the items before it."""
    window: list[Item] = []
    size, limit = 0, first
    try:
        for item in items:
            window.append(item)
            size += words(item) or 1
            if size >= limit:
                yield window
                window, size, limit = [], 0, min(4 * limit, WINDOW_WORDS)
    except Exception:
        if window:
            yield window
        raise
    if window:
        yield window


def in_order(
    work: Callable[[Item], Result], items: Iterator[Item], threads: int
) -> Iterator[Result]:
    """Like `map`, with at most one item for each thread taken ahead."""
    if threads == 1:
        yield from map(work, items)
        return
    ahead: list[Item] = []
    try:
        ahead.extend(islice(items, 2))
    finally:
        if len(ahead) == 1:  # Starting a thread would take a third as long as a sentence does.
            yield work(ahead.pop())
    items = chain(ahead, items)
    pending: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        while True:
            try:
                pending.append(pool.submit(work, next(items)))
            except Exception as end:
                while pending:
                    yield pending.popleft().result()
                if isinstance(end, StopIteration):
                    return
                raise
            if len(pending) > threads:
                yield pending.popleft().result()
