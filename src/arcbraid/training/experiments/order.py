"""The order plot: when the arcs of each layer are made, against their length."""

from collections.abc import Sequence
from itertools import cycle
from math import sqrt
from pathlib import Path
from statistics import fmean, stdev
from typing import NamedTuple

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from arcbraid.files import atomic_text
from arcbraid.training.experiments.results import LayerResult, Result, StepSums

# Okabe and Ito's colours, with a marker each for print.
_STYLES = (("#0072b2", "o"), ("#d55e00", "s"), ("#009e73", "^"), ("#cc79a7", "D"), ("#000", "v"))


class Point(NamedTuple):
    length: int
    step: float
    error: float


def curve(runs: Sequence[LayerResult]) -> list[Point]:
    """The standard error is over runs or, given one, over its arcs. A point needs two of them."""
    points = []
    for length in sorted({length for run in runs for length in run.steps_by_length}):
        sums = [run.steps_by_length[length] for run in runs if length in run.steps_by_length]
        means = [each.total / each.arcs for each in sums]
        if len(means) > 1:
            points.append(Point(length, fmean(means), stdev(means) / sqrt(len(means))))
        elif len(runs) == 1 and sums[0].arcs > 1:
            points.append(Point(length, means[0], _error_over_arcs(sums[0])))
    return points


def _error_over_arcs(sums: StepSums) -> float:
    return sqrt((sums.arcs * sums.squares - sums.total**2) / (sums.arcs - 1)) / sums.arcs


def draw(seeds: Sequence[Sequence[Result]], part: str) -> Figure:
    """A panel for each dataset of one variant."""
    datasets = list(zip(*seeds, strict=True))
    figure = Figure(figsize=(1.4 + 3.8 * len(datasets), 3.4), layout="constrained")
    panels = figure.subplots(1, len(datasets), sharey=True, squeeze=False)[0]
    for axes, runs in zip(panels, datasets, strict=True):
        layers = [name for name, layer in runs[0].sets[part].layers.items() if layer.kind != "tag"]
        for name, (colour, marker) in zip(layers, cycle(_STYLES)):
            if points := curve([run.sets[part].layers[name] for run in runs]):
                style = {"color": colour, "marker": marker, "markersize": 4, "capsize": 2.5}
                axes.errorbar(*zip(*points, strict=True), label=name, linewidth=1.3, **style)
        axes.set_title(f"{runs[0].variant} on {runs[0].dataset} ({part})", fontsize=11)
        over = f"{len(runs)} seeds" if len(runs) > 1 else "arcs"
        axes.set_xlabel(f"Arc length (bars: standard error over {over})")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(axis="y", color="#e5e5e5")
        if axes.containers:
            axes.legend(frameon=False)
    panels[0].set_ylabel("Mean step, from 0")
    return figure


def save(figure: Figure, path: Path) -> None:
    """With no date and fixed ids, equal results give equal bytes."""
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": ""}), atomic_text(path) as file:
        figure.savefig(file, format="svg", metadata={"Date": None, "Creator": None})
