"""Tables of means, differences and p-values, in Markdown."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain
from statistics import fmean, stdev

from arcbraid.errors import SettingsError
from arcbraid.scoring.significance import permutation_test
from arcbraid.training.experiments.design import (
    Design,
    GridTable,
    Measure,
    Table,
    VariantTable,
    check_known,
    variants_of,
)
from arcbraid.training.experiments.plan import Run
from arcbraid.training.experiments.samples import Sample, Samples

_MISSING = "–"
_P_NOTE = "p is from Pitman's two-sided permutation test over runs."
_MEASURES: dict[Measure, tuple[str, set[str]]] = {  # each with the kinds of layer that have it
    "f1": ("F1", {"tag", "tree", "graph"}),
    "precision": ("precision", {"tag", "tree", "graph"}),
    "recall": ("recall", {"tag", "tree", "graph"}),
    "unlabelled": ("unlabelled F1", {"tree", "graph"}),
    "without_punctuation": ("F1 without punctuation", {"tree", "graph"}),
    "parsing_rate": ("parsing rate", {"tree"}),
}

Column = tuple[str, Callable[[str], Sample]]
"""A heading, and the way from a variant's name to its figures."""


def check_table(where: str, table: Table, design: Design, runs: Sequence[Run]) -> None:
    """Refuse a table that the runs could never fill."""
    runs = [run for run in runs if run.variant in variants_of(table, design)]
    grid = table if isinstance(table, GridTable) else None
    for run in runs:
        parts = [table.set, grid and grid.brackets]
        check_known(where, f"set of {run.data.name} called", parts, run.data.sets)
    kinds = _kinds(runs, table.set)
    if isinstance(table, GridTable):
        layers, measures = [table.layer], [table.measure]
    else:
        layers, measures = table.layers or list(kinds), list(table.measures)
    check_known(where, "scored layer", layers, dict.fromkeys([*kinds, *kinds.values()]))
    for measure in measures:
        if not any(kinds.get(layer, layer) in _MEASURES[measure][1] for layer in layers):
            raise SettingsError(f"{where}: {', '.join(layers)} has no {measure}; choose another")


def render(table: Table, design: Design, runs: Sequence[Run], samples: Samples) -> str:
    names = variants_of(table, design)
    if isinstance(table, GridTable):
        body = _grid(table, samples)
    else:
        kinds = _kinds([run for run in runs if run.variant in names], table.set)
        body = _variants(table, names, _columns(table, kinds, samples), samples)
    return f"## {_as_text(table.title)}\n\n{body}\n"


def _kinds(runs: Sequence[Run], part: str) -> dict[str, str]:
    return {name: kind for run in runs for name, kind in run.scored_layers(part).items()}


def _columns(table: VariantTable, kinds: dict[str, str], samples: Samples) -> list[Column]:
    layers = table.layers or list(kinds)
    columns: list[Column] = []
    for measure in table.measures:
        title, having = _MEASURES[measure]
        own = [layer for layer in layers if kinds.get(layer, layer) in having]
        suffix = f" {title}" if len(table.measures) > 1 else ""
        for layer in own:
            figures = partial(samples.of_layer, part=table.set, layer=layer, measure=measure)
            columns.append((layer + suffix, figures))
        if table.averages:
            for name, average in ("all", samples.pooled), ("avg.", samples.macro):
                figures = partial(average, part=table.set, layers=own, measure=measure)
                columns.append((name + suffix, figures))
    return columns


def _variants(
    table: VariantTable, names: Sequence[str], columns: Sequence[Column], samples: Samples
) -> str:
    costs: list[Column] = [
        ("last step", partial(samples.of_runs, figure=lambda run: run.sets[table.set].last_step)),
        ("epochs", partial(samples.of_runs, figure=lambda run: run.epochs)),
        ("CPU minutes", partial(samples.of_runs, figure=lambda run: run.cpu_minutes)),
    ] * table.costs
    rows = [["variant", "seeds", *(heading for heading, _ in [*columns, *costs])]]
    for name in names:
        scores = [_mean_and_spread(figures(name)) for _, figures in columns]
        spent = [_mean(figures(name)) for _, figures in costs]
        rows.append([name, str(len(samples.seeds[name])), *scores, *spent])
    what = ", ".join(_MEASURES[measure][0] for measure in table.measures)
    note = f"On {table.set}: {what}; mean ± standard deviation over seeds."
    if table.averages:
        note += " *all* pools the layers' counts, and *avg.* is the mean of their scores."
    parts = [_markdown(rows), note]
    if (baseline := table.baseline) and len(names) > 1:
        rows = [[f"Δ from {baseline}", *(heading for heading, _ in columns)]]
        for name in (name for name in names if name != baseline):
            cells = (_compare(figures(name), figures(baseline)) for _, figures in columns)
            rows.append([name, *(f"{delta} (p = {p})" if p else delta for delta, p in cells)])
        parts += [_markdown(rows), _P_NOTE]
    return "\n\n".join(parts)


def _grid(table: GridTable, samples: Samples) -> str:
    parts = [table.set, table.brackets] if table.brackets else [table.set]

    def figures(name: str, part: str) -> Sample:
        return samples.of_layer(name, part, table.layer, table.measure)

    def cell(texts: Sequence[str]) -> str:
        return " ".join([texts[0] or _MISSING, *(f"({text or _MISSING})" for text in texts[1:])])

    def means(name: str) -> str:
        return cell([_mean(figures(name, part)) for part in parts])

    def change(before: str, after: str) -> list[str]:
        compared = [_compare(figures(after, part), figures(before, part)) for part in parts]
        return [cell(texts) for texts in zip(*compared, strict=True)]

    rows = [["", *table.columns, "Δ", "p"]]
    for label, pair in zip(table.rows, table.variants, strict=True):
        rows.append([label, *map(means, pair), *change(*pair)])
    down = [change(*pair) for pair in zip(*table.variants, strict=True)]
    rows += [[label, left, right, "", ""] for label, left, right in zip("Δp", *down, strict=True)]
    sizes = {sum(map(len, figures(name, table.set))) for name in chain(*table.variants)}
    count = " to ".join(map(str, sorted({min(sizes), max(sizes)})))
    note = (
        f"On {table.set}{f', with {table.brackets} in brackets' if table.brackets else ''}: "
        f"{table.layer} {_MEASURES[table.measure][0]}. Runs in each mean: {count}. {_P_NOTE}"
    )
    return f"{_markdown(rows)}\n\n{note}"


def _mean(sample: Sample) -> str:
    return f"{fmean(chain(*sample)):.2f}" if sample else _MISSING


def _mean_and_spread(sample: Sample) -> str:
    return _mean(sample) + (f" ± {stdev(map(fmean, sample)):.2f}" if len(sample) > 1 else "")


def _compare(sample: Sample, baseline: Sample) -> tuple[str, str]:
    """The difference of the means, and its p-value."""
    if not (sample and baseline):
        return _MISSING, ""
    test = permutation_test([*chain(*sample)], [*chain(*baseline)])
    return f"{test.difference:+z.2f}", "<0.001" if test.p_value < 0.001 else f"{test.p_value:.3f}"


def _as_text(text: str) -> str:
    return re.sub(r"[\\`*_|\[\]&]|<(?!\d)", r"\\\g<0>", " ".join(text.split()))


def _markdown(rows: Sequence[Sequence[str]]) -> str:
    """Padded, so that it reads as well in a terminal."""
    cells = [[_as_text(cell) for cell in row] for row in rows]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    return "\n".join(
        f"| {' | '.join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])])} |"
        for first, *rest in cells
    )
