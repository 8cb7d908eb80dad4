"""Worker processes for a model. Python runs a third of the parsing, so threads gain less."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from pathlib import Path
from typing import Any

from arcbraid.annotation import Graph, Sentence, Tree
from arcbraid.errors import ArcbraidError
from arcbraid.garbage import collect_seldom
from arcbraid.runtime.folder import ModelFolder
from arcbraid.runtime.model import Job, Model

_model: Model  # of a worker


class Workers:
    """Processes start only when they are given work."""

    def __init__(self, folder: Path, count: int) -> None:
        context = multiprocessing.get_context("spawn")
        self._pool = ProcessPoolExecutor(count, context, _start, (folder,))

    def annotate(self, jobs: Sequence[Job], confidence: bool) -> list[Sentence]:
        """As `Model.annotate`. It is for a pool's threads, not the main one."""
        # Only the words go out, and only the layers come back.
        tasks = [(job.sentence.forms, job.given, job.skip) for job in jobs]
        if hasattr(signal, "pthread_sigmask"):
            # A worker inherits this from the thread that starts it, before its imports begin.
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            answers = self._pool.submit(_annotate, tasks, confidence).result()
        except BrokenExecutor:
            raise ArcbraidError(
                "a worker process has died; if memory is short, use fewer threads"
            ) from None
        for job, (tags, trees, graphs, decisions) in zip(jobs, answers, strict=True):
            job.sentence.tags |= tags
            for name, *columns in trees:
                job.sentence.trees[name] = Tree(*columns)
            for name, *columns in graphs:
                job.sentence.graphs[name] = Graph(*columns)
            if decisions:
                job.sentence.decisions = (job.sentence.decisions or {}) | decisions
        return [job.sentence for job in jobs]


def _start(folder: Path) -> None:
    global _model
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides when to stop.
    threading.Thread(target=_leave_with_parent, daemon=True).start()
    _model = Model.open(ModelFolder(folder))
    collect_seldom()


def _leave_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _annotate(
    tasks: list[tuple[list[str], Sentence | None, bool]], confidence: bool
) -> list[tuple[Any, ...]]:
    jobs = [Job(Sentence(forms), given, skip) for forms, given, skip in tasks]
    return [  # Tuples cross between processes much faster than objects do.
        (
            sentence.tags,
            [(name, tree.heads, tree.labels) for name, tree in sentence.trees.items()],
            [
                (name, g.heads, g.dependents, g.labels, g.unknown, g.empty_arcs)
                for name, g in sentence.graphs.items()
            ],
            sentence.decisions,
        )
        for sentence in _model.annotate(jobs, confidence)
    ]
