"""Doing the runs. Processes share them through a lock on each, which dies with its holder."""

import logging
import multiprocessing
import signal
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from arcbraid.errors import ArcbraidError, CheckpointError
from arcbraid.files import atomic_text
from arcbraid.formats import read_corpus
from arcbraid.parser import load
from arcbraid.training.experiments.design import DEV, TRAIN
from arcbraid.training.experiments.plan import Run
from arcbraid.training.experiments.results import Result, measure

log = logging.getLogger(__name__)

_WAIT_SECONDS = 1


@dataclass(frozen=True)
class Worker:
    threads: int
    device: str | None
    quiet: bool

    def work(self, runs: Sequence[Run]) -> None:
        """Return once every run is finished or in another process's hands."""
        while True:
            left = [run for run in runs if not run.finished]
            ready = [run for run in left if not run.init or run.init.finished]
            if any(self._take(run) for run in ready):
                continue
            if len(ready) == len(left):
                return
            time.sleep(_WAIT_SECONDS)  # Another process is training a model to start from.

    def _take(self, run: Run) -> bool:
        run.folder.mkdir(parents=True, exist_ok=True)
        try:
            claim = FileLock(run.folder / "lock").acquire(blocking=False)
        except Timeout:
            return False
        with claim:
            if not run.finished:
                try:
                    self._do(run)
                except CheckpointError as error:  # Its own remedy names options of `train`.
                    remedy = f"to start it again, delete {run.folder}"
                    raise ArcbraidError(f"{run}: {error.problem}; {remedy}") from None
                except ArcbraidError as error:
                    raise ArcbraidError(f"{run}: {error}") from None
        return True

    def _do(self, run: Run) -> None:
        spent = run.folder / "cpu-seconds"
        if not run.model.exists():
            log.info(f"training {run}")
            self._train(run, spent)
        parser = load(run.model, threads=self.threads)
        result = Result(
            variant=run.variant,
            dataset=run.data.name,
            seed=run.seed,
            epochs=parser.folder.manifest.training["epochs"],
            cpu_minutes=round(_seconds(spent) / 60, 3),
            sets={
                part: measure(parser, read_corpus(run.data.sources[part], check_trees=False))
                for part in run.data.sets
            },
        )
        with atomic_text(run.result) as file:
            file.write(result.model_dump_json(exclude_defaults=True) + "\n")
        log.info(f"finished {run}")

    def _train(self, run: Run, spent: Path) -> None:
        # Late, since a report needs no torch.
        from arcbraid.training.run import partial_folder, train

        began = time.process_time() - _seconds(spent)
        try:
            train(
                run.data.sources[TRAIN],
                run.data.sources[DEV],
                run.model,
                preset=run.preset,
                config=run.config,
                max_minutes=run.max_minutes,
                seed=run.seed,
                threads=self.threads,
                device=self.device,
                resume=partial_folder(run.model).exists(),
                init=run.init.model if run.init else None,
                quiet=self.quiet,
            )
        finally:
            with atomic_text(spent) as file:
                file.write(f"{time.process_time() - began:.2f}\n")


def _seconds(file: Path) -> float:
    return float(file.read_bytes()) if file.exists() else 0.0


def work_in_parallel(worker: Worker, runs: Sequence[Run], jobs: int) -> None:
    """This process is one of the jobs."""
    context = multiprocessing.get_context("spawn")  # torch's threads do not survive a fork
    level = log.getEffectiveLevel()
    others = [context.Process(target=_assist, args=(worker, runs, level)) for _ in range(jobs - 1)]
    try:
        for process in others:
            process.start()
        worker.work(runs)
        for process in others:
            process.join()
        worker.work(runs)  # A run whose process failed is resumed, or raises its error, here.
    finally:
        for process in others:
            if process.is_alive():
                process.terminate()
                process.join()


def _assist(worker: Worker, runs: Sequence[Run], level: int) -> None:
    logging.basicConfig(format="arcbraid: %(message)s")
    logging.getLogger("arcbraid").setLevel(level)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # so that its CPU time is written down
    with suppress(ArcbraidError, KeyboardInterrupt):  # The first process meets and reports them.
        worker.work(runs)
