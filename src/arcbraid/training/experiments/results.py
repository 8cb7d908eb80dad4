"""What is measured of a trained model, and the file that keeps it."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from pydantic import Field, ValidationError

from arcbraid import scoring
from arcbraid.annotation import Sentence
from arcbraid.annotation.layers import Kind
from arcbraid.errors import InputError, Origin
from arcbraid.formats import Corpus
from arcbraid.parser import Parser
from arcbraid.settings import Section, explain
from arcbraid.training.experiments.plan import Run

LONGEST_ARC = 15
"""Longer arcs are too few for a mean step."""


class Score(Section):
    precision: float
    recall: float
    f1: float
    gold: int
    system: int
    correct: int


class StepSums(NamedTuple):
    """Of the steps, counted from 0, that made the arcs of one length."""

    arcs: int
    total: int
    squares: int


class LayerResult(Section):
    kind: Kind
    labelled: Score
    unlabelled: Score | None = None
    without_punctuation: Score | None = None
    parsing_rate: float | None = None
    steps_by_length: dict[int, StepSums] = Field(default_factory=dict)


class SetResult(Section):
    layers: dict[str, LayerResult]
    last_step: float
    """The mean step, counted from 1, of a word's last decision."""


class Result(Section):
    variant: str
    dataset: str
    seed: int
    epochs: float
    cpu_minutes: float
    """Of training, with its reading, evaluations and export."""
    sets: dict[str, SetResult]


def read_result(run: Run) -> Result:
    try:
        return Result.model_validate_json(run.result.read_bytes())
    except ValidationError as error:
        problem = f"is not a result ({explain(error)}); delete it, and the model is scored again"
        raise InputError(problem, Origin(str(run.result))) from None


def measure(parser: Parser, gold: Corpus) -> SetResult:
    parsed = parser.reparse(gold.sentences, confidence=True)
    learnt = {(layer.name, layer.kind) for layer in parser.layers}
    scored = [layer for layer in gold.layers if (layer.name, layer.kind) in learnt]
    # The gold tags tell punctuation, whether or not they were learnt.
    tags = [layer for layer in gold.layers if layer.kind == "tag" and layer not in scored]
    scores = scoring.evaluate(gold.sentences, parsed, scored + tags, detailed=True)
    layers = {}
    for layer in scored:
        own = scores[layer.name]
        views = {
            key: _score(own[key]) for key in ("unlabelled", "without_punctuation") if key in own
        }
        layers[layer.name] = LayerResult(
            kind=layer.kind,
            labelled=_score(own),
            parsing_rate=own.get("parsing_rate"),
            steps_by_length={} if layer.kind == "tag" else steps_by_length(parsed, layer.name),
            **views,
        )
    return SetResult(layers=layers, last_step=fmean(s for each in parsed for s in last_steps(each)))


def _score(figures: scoring.Scores) -> Score:
    return Score(**{key: figures[key] for key in Score.model_fields})


def _decided(sentence: Sentence, layer: str) -> list[tuple[int | None, int, int]]:
    """The head if there is one, the word, and the step of each decision in a layer."""
    steps = (sentence.decisions or {})[layer].steps
    if graph := sentence.graphs.get(layer):
        return list(zip(graph.heads, graph.dependents, steps, strict=True))
    heads = sentence.trees[layer].heads if layer in sentence.trees else [None] * len(steps)
    return list(zip(heads, range(1, len(sentence) + 1), steps, strict=True))


def last_steps(sentence: Sentence) -> list[int]:
    """For each word, the latest step of its tags and incoming arcs; 0 if it has none."""
    last = [0] * len(sentence)
    for layer in sentence.decisions or ():
        for _, word, step in _decided(sentence, layer):
            last[word - 1] = max(last[word - 1], step)
    return last


def steps_by_length(parsed: Sequence[Sentence], layer: str) -> dict[int, StepSums]:
    """Roots and tops have no length, and are left out."""
    found = defaultdict(list)
    for sentence in parsed:
        for head, word, step in _decided(sentence, layer):
            if head and abs(head - word) <= LONGEST_ARC:
                found[abs(head - word)].append(step - 1)
    return {
        length: StepSums(len(steps), sum(steps), sum(step * step for step in steps))
        for length, steps in sorted(found.items())
    }
