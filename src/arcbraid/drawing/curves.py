"""Learning curves from a training log: a small chart for each dev score and each other figure."""

import json
import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from rich.cells import cell_len, set_cell_size
from rich.text import Text

from arcbraid.drawing.lettering import caption, escape
from arcbraid.drawing.svg import COLOURS, MARGIN, picture
from arcbraid.errors import InputError, Origin
from arcbraid.files import display_name, open_text

_POSITIONS = {"phase", "seconds", "epoch", "updates"}
_BARS = "▁▂▃▄▅▆▇█"

# In pixels: a chart, and the plot within it.
_WIDTH, _HEIGHT, _ACROSS = 290, 180, 3
_LEFT, _RIGHT, _TOP, _BOTTOM = 56, 272, 30, 142


class Point(NamedTuple):
    minutes: float
    value: float
    phase: int


@dataclass(frozen=True, slots=True)
class Curves:
    series: dict[str, list[Point]]
    phases: list[tuple[str, float]]
    """Each phase's objective, and the minute of its last evaluation."""

    def summary(self) -> str:
        return ", then ".join(f"{caption(name)} to {end:.1f} min" for name, end in self.phases)


def read_curves(path: str | Path) -> Curves:
    scores: defaultdict[str, list[Point]] = defaultdict(list)
    others: defaultdict[str, list[Point]] = defaultdict(list)
    phases: dict[int, tuple[str, float]] = {}
    with open_text(path) as lines:
        for number, line in enumerate(lines, 1):
            if line.isspace():
                continue
            try:
                record = json.loads(line)
                minutes, phase = record["seconds"] / 60, int(record["phase"])
                phases[phase] = str(record["objective"]), minutes
                dev = {
                    name if " " in name else f"{name} F1": value
                    for name, value in record["dev"].items()
                }
            except (ValueError, KeyError, TypeError, AttributeError):
                problem = "is not a line of a training log; for sentences, give --from jsonl"
                raise InputError(problem, Origin(display_name(path), number)) from None
            for series, figures in (scores, dev), (others, record):
                for name, value in figures.items():
                    is_figure = type(value) in (int, float) and name not in _POSITIONS
                    if is_figure and math.isfinite(value):
                        series[name.replace("_", " ")].append(Point(minutes, value, phase))
    if not scores:
        raise InputError("has no dev scores yet; wait for the first", Origin(display_name(path)))
    return Curves({**scores, **others}, list(phases.values()))


def curves_text(curves: Curves, width: int) -> Iterator[Text]:
    """A line of bars for each figure, between its first and its last value."""
    yield Text(curves.summary(), "bold")
    names = max(cell_len(caption(name)) for name in curves.series)
    room = max(2, width - names - 20)
    for name, points in curves.series.items():
        values = [point.value for point in points]
        if len(values) > room:
            values = [values[at * (len(values) - 1) // (room - 1)] for at in range(room)]
        low, spread = min(values), max(values) - min(values) or 1
        bars = "".join(_BARS[round((value - low) / spread * (len(_BARS) - 1))] for value in values)
        start = f"{set_cell_size(caption(name), names)} {_figure(values[0]):>8} "
        yield Text.assemble(start, (bars, "blue"), f" {_figure(values[-1])}")


def curves_svg(curves: Curves) -> str:
    charts = [
        f'<g transform="translate({at % _ACROSS * _WIDTH} {at // _ACROSS * _HEIGHT + 36})">'
        f"{_chart(name, points, curves)}</g>"
        for at, (name, points) in enumerate(curves.series.items())
    ]
    heading = f'<text class="heading" x="{MARGIN}" y="24">{escape(curves.summary())}</text>'
    height = math.ceil(len(charts) / _ACROSS) * _HEIGHT + 36
    markup = "\n".join([heading, *charts])
    return picture(_ACROSS * _WIDTH + MARGIN, height, markup, "Learning curves")


def _chart(name: str, points: list[Point], curves: Curves) -> str:
    values = [point.value for point in points]
    ys = _ticks(min(values), max(values))
    xs = _ticks(0, max(end for _, end in curves.phases) or 1)

    def x(minutes: float) -> str:
        return f"{_LEFT + (_RIGHT - _LEFT) * minutes / xs[-1]:.1f}"

    def y(value: float) -> str:
        return f"{_BOTTOM - (_BOTTOM - _TOP) * (value - ys[0]) / (ys[-1] - ys[0]):.1f}"

    parts = [
        f'<text class="heading" x="{_LEFT}" y="18">{escape(caption(name))}</text>'
        f'<text class="right" x="{_RIGHT}" y="18">{_figure(values[-1])}</text>'
        f'<text class="tag right" x="{_LEFT - 14}" y="{_BOTTOM + 17}">min</text>'
    ]
    for tick in ys:
        parts.append(
            f'<path class="line grid" d="M{_LEFT} {y(tick)}H{_RIGHT}"/>'
            f'<text class="tag right" x="{_LEFT - 6}" y="{y(tick)}" dy="4">{tick:g}</text>'
        )
    parts += [f'<text class="tag" x="{x(at)}" y="{_BOTTOM + 17}">{at:g}</text>' for at in xs]
    parts += [
        f'<path class="line phase" d="M{x(end)} {_TOP}V{_BOTTOM}"/>'
        for _, end in curves.phases[:-1]
    ]
    # Each objective has a loss of its own, so no line joins two phases.
    for phase, group in groupby(points, lambda point: point.phase):
        places = [(x(point.minutes), y(point.value)) for point in group]
        line = "L".join(f"{across} {up}" for across, up in places)
        dots = "".join(f'<circle cx="{across}" cy="{up}" r="2"/>' for across, up in places)
        parts.append(
            f'<g class="colour{phase % COLOURS}"><path class="line curve" d="M{line}"/>{dots}</g>'
        )
    return "".join(parts)


def _ticks(low: float, high: float) -> list[float]:
    """A few round numbers that enclose a range."""
    rough = (high - low or abs(high) or 1) / 4
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    first = math.floor(low / step)
    return [at * step for at in range(first, max(math.ceil(high / step), first + 1) + 1)]


def _figure(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
