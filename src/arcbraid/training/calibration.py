"""Fitting each layer's confidence to how often it is right on dev (Platt scaling)."""

from collections.abc import Iterator, Sequence

import numpy as np

from arcbraid.annotation import Layer, Sentence
from arcbraid.decoding.arrays import Bools, Floats, sigmoid
from arcbraid.runtime.codecs import column
from arcbraid.runtime.readout import log_odds

_STIFFNESS = 2.0  # Keeps a fit on a handful of decisions near the identity.


def outcomes(
    gold: Sequence[Sentence], system: Sequence[Sentence], layer: Layer
) -> tuple[Floats, Bools]:
    """The confidence of each decision whose gold is known, and whether it was right."""
    confidence, right = [], []
    for truth, guess in zip(gold, system, strict=True):
        if guess.decisions and column(truth, layer) is not None:
            decisions = guess.decisions[layer.name].confidence
            for value, verdict in zip(decisions, _verdicts(truth, guess, layer), strict=True):
                if verdict is not None:
                    confidence.append(value)
                    right.append(verdict)
    return np.array(confidence), np.array(right, bool)


def _verdicts(truth: Sentence, guess: Sentence, layer: Layer) -> Iterator[bool | None]:
    name = layer.name
    if layer.kind == "tag":
        for right, tag in zip(truth.tags[name], guess.tags[name], strict=True):
            yield None if right is None else right == tag
    elif layer.kind == "tree":
        tree, parse = truth.trees[name], guess.trees[name]
        for head, label, *parsed in zip(
            tree.heads, tree.labels, parse.heads, parse.labels, strict=True
        ):
            yield None if head is None or label is None else parsed == [head, label]
    else:
        arcs, unknown = set(truth.graphs[name]), truth.graphs[name].unknown
        for arc in guess.graphs[name]:
            yield None if arc.dependent in unknown else arc in arcs


def fit_calibration(confidence: Floats, right: Bools) -> tuple[float, float]:
    """Logistic regression on the log odds, by damped Newton steps."""
    features = np.column_stack([log_odds(confidence), np.ones(len(right))])
    identity = weights = np.array([1.0, 0.0])
    for _ in range(60):
        chances = sigmoid(features @ weights)
        gradient = features.T @ (chances - right) + _STIFFNESS * (weights - identity)
        hessian = (features.T * (chances * (1 - chances))) @ features + _STIFFNESS * np.eye(2)
        step = np.linalg.solve(hessian, gradient)
        weights = weights - step / max(1.0, 5 * np.abs(step).max())
    return round(float(weights[0]), 4), round(float(weights[1]), 4)


def calibration_error(confidence: Floats, right: Bools, bins: int = 10) -> float:
    """The expected gap between confidence and accuracy, over bins of equal width."""
    members = np.minimum((confidence * bins).astype(int), bins - 1)
    return float(np.abs(np.bincount(members, confidence - right)).sum() / max(1, len(right)))
