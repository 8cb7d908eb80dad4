"""The finished runs, as the lists of figures that tables average and compare."""

from collections import Counter
from collections.abc import Callable, Sequence
from statistics import fmean

from arcbraid.training.experiments.design import Measure
from arcbraid.training.experiments.plan import Run
from arcbraid.training.experiments.results import LayerResult, Result, Score, read_result

Sample = list[list[float]]
"""For each seed, a figure from each run that has it."""


class Samples:
    """A seed counts once it is finished on all of a variant's datasets, which differ in level."""

    def __init__(self, runs: Sequence[Run]) -> None:
        groups: dict[tuple[str, int], list[Run]] = {}
        for run in runs:
            groups.setdefault((run.variant, run.seed), []).append(run)
        self.seeds: dict[str, list[list[Result]]] = {run.variant: [] for run in runs}
        for (variant, _), group in groups.items():
            if all(run.finished for run in group):
                self.seeds[variant].append([read_result(run) for run in group])

    def of_runs(self, variant: str, figure: Callable[[Result], float]) -> Sample:
        return [[figure(result) for result in seed] for seed in self.seeds[variant]]

    def of_layer(self, variant: str, part: str, layer: str, measure: Measure) -> Sample:
        """`layer` is a name or a kind. Several layers of one run are averaged."""
        sample = []
        for seed in self.seeds[variant]:
            runs = [_figures(_layers([result], part, layer), measure) for result in seed]
            if any(runs):
                sample.append([fmean(figures) for figures in runs if figures])
        return sample

    def macro(self, variant: str, part: str, layers: Sequence[str], measure: Measure) -> Sample:
        columns = [self.of_layer(variant, part, layer, measure) for layer in layers]
        return [[fmean(map(fmean, seed))] for seed in zip(*columns, strict=False)]

    def pooled(self, variant: str, part: str, layers: Sequence[str], measure: Measure) -> Sample:
        if not self.macro(variant, part, layers, measure):  # It lacks one of the layers.
            return []
        sample = []
        for seed in self.seeds[variant]:
            counts: Counter[str] = Counter()
            for layer in (found for name in layers for found in _layers(seed, part, name)):
                if score := _score(layer, measure):
                    counts.update(gold=score.gold, system=score.system, correct=score.correct)
            sides = {"precision": ["system"], "recall": ["gold"]}.get(measure, ["gold", "system"])
            whole = fmean(counts[side] for side in sides)
            sample.append([100 * counts["correct"] / whole if whole else 0.0])
        return sample


def _layers(results: Sequence[Result], part: str, wanted: str) -> list[LayerResult]:
    return [
        layer
        for result in results
        for name, layer in result.sets[part].layers.items()
        if wanted in (name, layer.kind)
    ]


def _score(layer: LayerResult, measure: Measure) -> Score | None:
    return getattr(layer, measure if measure in LayerResult.model_fields else "labelled")


def _figures(layers: Sequence[LayerResult], measure: Measure) -> list[float]:
    if measure == "parsing_rate":
        return [layer.parsing_rate for layer in layers if layer.parsing_rate is not None]
    key = measure if measure in Score.model_fields else "f1"
    return [getattr(score, key) for layer in layers if (score := _score(layer, measure))]
