"""Where arcs and words go, so that no two labels touch and arcs cross only where they must."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from arcbraid.drawing.diagram import Arrow, Band


def stack(spans: Sequence[tuple[int, int]]) -> list[int]:
    """The lowest free level from 1 for each `(start, stop)`, above those of the spans within it."""
    taken: list[int] = []  # for each level, a bit for each position
    levels = [0] * len(spans)
    for at in sorted(range(len(spans)), key=lambda at: spans[at][1] - spans[at][0]):
        start, stop = spans[at]
        wanted = (1 << stop) - (1 << start)
        free = next((level for level, bits in enumerate(taken) if not bits & wanted), len(taken))
        if free == len(taken):
            taken.append(0)
        taken[free] |= wanted
        levels[at] = free + 1
    return levels


@dataclass(slots=True)
class Route:
    """An arc between the columns `left` and `right`, which are the same for a root or a loop."""

    arrow: Arrow
    left: int
    right: int
    level: int = 0
    left_shift: float = 0
    """How far the arc's end lies from the middle of its column."""
    right_shift: float = 0


def route(band: Band, pitch: float) -> list[Route]:
    """Stack a band's arcs, and set the ends that meet at a word `pitch` apart."""
    routes = []
    for arrow in band.arrows:
        ends = arrow.dependent, arrow.dependent if arrow.head is None else arrow.head
        routes.append(Route(arrow, min(ends), max(ends)))
    bridges = [each for each in routes if each.left < each.right]
    levels = stack([(each.left, each.right) for each in bridges])
    for each, level in zip(bridges, levels, strict=True):
        each.level = level
    highest = max(levels, default=0)
    stems: Counter[int] = Counter()
    for each in routes:
        if each.left == each.right:
            stems[each.left] += 1
            each.level = highest + stems[each.left]

    # At a word, higher arcs end nearer the middle, and so clear the lower ones.
    ports: defaultdict[int, list[tuple[int, int, Route]]] = defaultdict(list)
    for each in routes:
        if each.left == each.right:
            ports[each.left].append((0, each.level, each))
        else:
            ports[each.right].append((-1, each.level, each))
            ports[each.left].append((1, -each.level, each))
    for meeting in ports.values():
        for at, (side, _, each) in enumerate(sorted(meeting, key=lambda port: port[:2])):
            shift = pitch * (at - (len(meeting) - 1) / 2)
            if side <= 0:
                each.right_shift = shift
            if side >= 0:
                each.left_shift = shift
    return routes


def place(
    widths: Sequence[float], routes: Sequence[Route], room: Callable[[Arrow], float], gap: float
) -> tuple[list[float], float]:
    """The middle of each column, and the whole width. Each arc gets the `room` for its label."""
    halves = [width / 2 for width in widths]
    ending = defaultdict(list)
    for each in routes:
        reach = room(each.arrow) / 2 - gap / 2 if each.left == each.right else 0
        for column, shift in (each.left, each.left_shift), (each.right, each.right_shift):
            halves[column] = max(halves[column], abs(shift) + reach)
        if each.left < each.right:
            ending[each.right].append(each)
    middles: list[float] = []
    edge = 0.0
    for column, half in enumerate(halves):
        needs = [
            middles[each.left] + each.left_shift + room(each.arrow) - each.right_shift
            for each in ending[column]
        ]
        middles.append(max([edge + half, *needs]))
        edge = middles[-1] + half + gap
    return middles, max(0, edge - gap)


def clear_spot(low: float, high: float, half: float, legs: Sequence[float]) -> float:
    """The place for a label that is nearest the middle of a stretch and covers no leg, if any is.

    `half` is half the label's width, and `legs` are in rising order.
    """
    middle = (low + high) / 2
    posts = [low, *legs[bisect_left(legs, low) : bisect_left(legs, high)], high]
    spots = [
        min(max(middle, before + half), after - half)
        for before, after in pairwise(posts)
        if after - before >= 2 * half
    ]
    return min(spots, key=lambda spot: abs(spot - middle), default=middle)
