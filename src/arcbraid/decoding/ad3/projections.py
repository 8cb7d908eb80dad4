"""The subproblems of AD3, each in closed form.

A logic factor projects `point[start:stop]`, in place, on its polytope; its output comes last.
A cross-task part with score `gain` (over the penalty) returns the q in the unit cube that minimises
|q - point|^2 / 2 - gain * z, where z is the relaxed conjunction of q.
"""

from arcbraid.decoding.ad3.compiling import Floats, inner


@inner
def clip(value: float) -> float:
    return min(max(value, 0.0), 1.0)


@inner
def _level(point: Floats, start: int, stop: int, level: float, slope: float, base: float) -> float:
    """Solve sum(max(point - t, 0)) = base + slope * t, given a `level` at or below t.

    Newton's method is exact once the values above the level stay the same, and needs no sorting.
    """
    previous = stop - start + 1
    while True:
        total, count = 0.0, 0
        for index in range(start, stop):
            above = point[index] > level
            total += point[index] if above else 0.0
            count += above
        if count >= previous or count == 0:
            return level
        level, previous = (total - base) / (count + slope), count


@inner
def project_sum(point: Floats, start: int, stop: int, equal: bool) -> None:
    """The inputs sum to the output if `equal`, and otherwise to no more than it."""
    # With the output negated, this is the simplex, or the corner below it.
    point[stop - 1] = 1.0 - point[stop - 1]
    largest = point[start]
    for index in range(start, stop):
        largest = max(largest, point[index])
    level = _level(point, start, stop, largest - 1.0, 0.0, 1.0)
    if not equal:
        level = max(level, 0.0)
    for index in range(start, stop):
        point[index] = max(point[index] - level, 0.0)
    point[stop - 1] = 1.0 - point[stop - 1]


@inner
def project_any(point: Floats, start: int, stop: int) -> bool:
    """The output is at least each input, and at most their sum.

    Return false, changing nothing, if the second bound binds: `project_sum` then has the answer.
    """
    output = point[stop - 1]
    level = clip(_level(point, start, stop - 1, output, 1.0, -output))
    total = 0.0
    for index in range(start, stop - 1):
        total += min(max(point[index], 0.0), level)
    if total < level:
        return False
    for index in range(start, stop - 1):
        point[index] = min(max(point[index], 0.0), level)
    point[stop - 1] = level
    return True


# A reward lifts the lowest members to a common level; a penalty lowers all of them equally, until
# z is zero. Written without branches, so that a loop over parts is vectorised.


@inner
def project_pair(a: float, b: float, gain: float) -> tuple[float, float]:
    least, reward = min(a, b), max(gain, 0.0)
    level = min(least + reward, (a + b + reward) / 2)
    drop = max(min(min(least, (a + b - 1) / 2), -gain), 0.0)
    return clip(max(a, level) - drop), clip(max(b, level) - drop)


@inner
def project_triple(a: float, b: float, c: float, gain: float) -> tuple[float, float, float]:
    least, two_least, total = min(min(a, b), c), min(min(a + b, a + c), b + c), a + b + c
    reward = max(gain, 0.0)
    level = min(min(least + reward, (two_least + reward) / 2), (total + reward) / 3)
    drop = max(min(min(least, (two_least - 1) / 2), min((total - 2) / 3, -gain)), 0.0)
    return clip(max(a, level) - drop), clip(max(b, level) - drop), clip(max(c, level) - drop)


@inner
def conjunction(a: float, b: float, c: float, gain: float) -> float:
    """The best value of a part, given its members' values."""
    return min(min(a, b), c) if gain >= 0 else max(a + b + c - 2, 0.0)
