"""Wide steps: a word commits every decision that it is sure of, and withdraws the others."""

from collections.abc import Collection

import numpy as np

from arcbraid.decoding.arrays import IMPOSSIBLE, Bools, Floats, Runs, best_labels, sigmoid
from arcbraid.decoding.state import State
from arcbraid.decoding.view import Question, Scores
from arcbraid.settings import DecodingSettings

KINDS = ("tag", "tree", "graph")


def plan(settings: DecodingSettings) -> list[tuple[Collection[str], float]]:
    """For each step, the kinds of layer that it may decide and the confidence that it needs."""
    if settings.order == "sequential":
        return [((kind,), 0.0) for kind in KINDS]
    return [(KINDS, threshold) for threshold in (*settings.thresholds, 0.0)]


def take_wide_step(
    state: State,
    question: Question,
    scores: Scores[Floats],
    settings: DecodingSettings,
    kinds: Collection[str],
    threshold: float,
) -> tuple[Bools, Bools]:
    """Change the state, and return which words [W] are still open for tags and for arcs."""
    state.step += 1
    settled = max(settings.settled, threshold)
    words, pairs = question
    open_tags, open_arcs = np.zeros((2, state.grid.size), bool)

    if scores.tags and "tag" in kinds and len(words):
        labels, confidence = map(np.array, zip(*map(best_labels, scores.tags), strict=True))
        state.tags.confidence[words] = confidence.T  # [G, words]
        state.tags.set(words, slice(None), (labels * (confidence >= threshold)).T, state.step)
        open_tags[words] = confidence.min(0) < settled

    dependents = state.dependents[pairs]
    by_dependent = Runs(dependents)
    for index, layer in enumerate(state.arc_layers):
        if layer.kind not in kinds:
            open_arcs[dependents] = True
            continue
        required = state.required[pairs, index]
        excluded = state.arcs.fixed[pairs, index] & ~required
        logits = scores.pair_gates[:, index, 0] + IMPOSSIBLE * (excluded.astype("f4") - required)
        chances = by_dependent.softmax(logits) if layer.kind == "tree" else sigmoid(logits)
        labels, label_confidence = best_labels(scores.labels[index])
        confidence = chances * label_confidence
        wanted = required.copy()
        if layer.kind == "graph":
            wanted |= confidence >= settings.arc_threshold
        if layer.kind == "tree" or layer.connected:
            wanted[by_dependent.argmax(logits)] = True
        state.chances[pairs, index] = chances
        state.arcs.confidence[pairs, index] = confidence
        state.arcs.set(pairs, index, labels * (wanted & (confidence >= threshold)), state.step)
        open_arcs[dependents[np.where(wanted, confidence, 1 - chances) < settled]] = True
    return open_tags, open_arcs
