"""An experiment from end to end: check it whole, do the runs that are left, and report."""

import logging
from collections.abc import Sequence
from pathlib import Path

from filelock import FileLock

from arcbraid.errors import SettingsError
from arcbraid.files import atomic_text
from arcbraid.training.experiments.design import Design, check_known, read_design
from arcbraid.training.experiments.plan import Run, plan
from arcbraid.training.experiments.samples import Samples
from arcbraid.training.experiments.tables import check_table, render
from arcbraid.training.experiments.work import Worker, work_in_parallel

log = logging.getLogger(__name__)


def experiment(
    file: str | Path,
    out: str | Path,
    *,
    data: str | Path | None = None,
    jobs: int = 1,
    threads: int = 1,
    device: str | None = None,
    only: Sequence[str] = (),
    seeds: Sequence[int] = (),
    report: bool = False,
) -> str:
    """Do the unfinished runs, or none if `report`, and return the tables in Markdown.

    `only` and `seeds` choose among the runs to do. Tables always show every finished run.
    """
    if jobs < 1 or threads < 1:
        raise SettingsError("jobs and threads must be 1 or more")
    design, out = read_design(file), Path(out).resolve()
    check_known("--only", "variant", only, design.variants)
    check_known("--seed", "seed", seeds, design.seeds)
    try:
        runs = plan(design, Path(data or Path(file).parent), out)
        _check_report(design, runs)
    except SettingsError as error:
        raise SettingsError(f"{file}: {error}") from None
    _note_changes(runs)
    if not report and (left := _chosen(runs, only, seeds)):
        jobs = min(jobs, len(left))
        work_in_parallel(Worker(threads, device, quiet=jobs > 1), left, jobs)
    with FileLock(out / "lock"):  # An earlier report must not overwrite a later one.
        return _report(design, runs, out)


def _check_report(design: Design, runs: Sequence[Run]) -> None:
    for place, table in enumerate(design.tables):
        check_table(f"tables.{place}", table, design, runs)
    for place, plot in enumerate(design.plots):
        for run in (run for run in runs if run.variant == plot.variant):
            where = f"plots.{place}"
            check_known(where, f"set of {run.data.name} called", [plot.set], run.data.sets)
            if run.settings.decoding.repair:
                raise SettingsError(
                    f"{where}: arcs that repair adds would distort the order; "
                    f"give {run.variant} settings.decoding.repair = false"
                )


def _chosen(runs: Sequence[Run], only: Sequence[str], seeds: Sequence[int]) -> list[Run]:
    """The unfinished runs that were asked for, and those that they start from."""
    wanted = set()
    for run in reversed(runs):
        asked = (not only or run.variant in only) and (not seeds or run.seed in seeds)
        if (asked or run.folder in wanted) and not run.finished:
            wanted |= {run.folder, run.init.folder} if run.init else {run.folder}
    return [run for run in runs if run.folder in wanted and not run.finished]


def _note_changes(runs: Sequence[Run]) -> None:
    changed = {
        run.variant: run.folder.parent
        for run in runs
        if not run.folder.exists()
        and any(run.folder.parent.glob(f"{run.data.name}-seed{run.seed}-*"))
    }
    for variant, folder in changed.items():
        log.warning(
            f"the settings or files of {variant} have changed; "
            f"its earlier runs stay in {folder}, but no longer count"
        )


def _report(design: Design, runs: Sequence[Run], out: Path) -> str:
    samples = Samples(runs)
    parts = [render(table, design, runs, samples) for table in design.tables]
    if (finished := sum(run.finished for run in runs)) < len(runs):
        parts.insert(0, f"Incomplete: {finished} of {len(runs)} runs are finished.\n")
    for plot in design.plots:
        path = out / f"order-{plot.variant}-{plot.set}.svg"
        if samples.seeds[plot.variant]:
            from arcbraid.training.experiments import order  # Late: matplotlib is slow to load.

            order.save(order.draw(samples.seeds[plot.variant], plot.set), path)
            parts.append(f"![Mean step against arc length]({path.name})\n")
        else:
            path.unlink(missing_ok=True)  # It would show runs that no longer count.
    text = "\n".join(parts)
    with atomic_text(out / "tables.md") as file:
        file.write(text)
    return text
