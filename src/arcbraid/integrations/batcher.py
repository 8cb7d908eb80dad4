"""Parsing concurrent requests together, since each call of the parser has a fixed cost."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from threading import Lock
from typing import Generic, TypeVar

from arcbraid.annotation import Document
from arcbraid.parser import Parser

Result = TypeVar("Result")

BATCH_BYTES = 30_000
"""A batch is closed at this size, where the fixed cost no longer shows."""


@dataclass(slots=True)
class Order(Generic[Result]):
    document: Document
    size: int
    confidence: bool
    render: Callable[[Document], Result]
    """It runs in the parsing thread, where a large answer does not hold up the event loop."""
    future: Future[Result] = field(default_factory=Future)


class Batcher(Generic[Result]):
    """A free thread takes whatever is waiting, so a lone request waits for no other."""

    def __init__(self, parser: Parser, threads: int) -> None:
        self._parser = parser
        self._waiting: deque[Order[Result]] = deque()
        self._pool = ThreadPoolExecutor(threads, "arcbraid-batcher")
        self._idle = threads
        self._lock = Lock()

    def submit(self, order: Order[Result]) -> Future[Result]:
        with self._lock:
            self._waiting.append(order)
            if self._idle:
                self._idle -= 1
                self._pool.submit(self._work)
        return order.future

    def _work(self) -> None:
        while batch := self._next_batch():
            for confidence in False, True:
                if alike := [order for order in batch if order.confidence == confidence]:
                    self._fulfil(alike)

    def _next_batch(self) -> list[Order[Result]]:
        """With an empty batch, the calling thread counts as idle again."""
        batch, size = [], 0
        with self._lock:
            while self._waiting and size < BATCH_BYTES:
                order = self._waiting.popleft()
                if order.future.set_running_or_notify_cancel():
                    batch.append(order)
                    size += order.size
            self._idle += not batch
        return batch

    def _fulfil(self, batch: list[Order[Result]]) -> None:
        documents = [order.document for order in batch]
        try:
            parsed = self._parser.pipe(documents, confidence=batch[0].confidence)
            results = [order.render(each) for order, each in zip(batch, parsed, strict=True)]
        except Exception as error:
            if len(batch) == 1:
                batch[0].future.set_exception(error)
            else:  # One request's fault must not reach the others.
                for order in batch:
                    self._fulfil([order])
        else:
            for order, result in zip(batch, results, strict=True):
                order.future.set_result(result)
