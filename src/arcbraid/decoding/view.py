"""What the network is shown of a state, and what it answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from arcbraid.decoding.arrays import Bools, Ints
from arcbraid.decoding.state import State
from arcbraid.settings import DecodingSettings

Array = TypeVar("Array")

KINSHIPS = 10
_HEADLESS = 4  # the kinship of a pair whose dependent has no head yet
_DISTANCE_EDGES = np.array([-24, -15, -10, -7, -5, -4, -3, -2, -1, 0, 2, 3, 4, 5, 6, 8, 11, 16, 25])
DISTANCES = len(_DISTANCE_EDGES) + 2  # the last one is that of an arc from the root


class Question(NamedTuple):
    """The words whose tags, and the pairs whose arcs, a step is to decide."""

    words: Ints
    pairs: Ints

    @classmethod
    def about(cls, state: State, for_tags: Bools, for_arcs: Bools) -> "Question":
        """From two masks [W]. A word is asked about all its candidate heads or none."""
        return cls(np.flatnonzero(for_tags), np.flatnonzero(for_arcs[state.dependents]))


@dataclass(frozen=True)
class Scores(Generic[Array]):
    """The answer to a question: which layer and head first, and then which label."""

    word_gates: Array  # [words, 2 + G]: the state's value, then logits to halt and to tag
    pair_gates: Array  # [pairs, A, 2]: logits to have the arc and to withdraw it
    tags: Sequence[Array]  # G tables [words, K] of log probabilities
    labels: Sequence[Array]  # A tables [pairs, K] of log probabilities

    @classmethod
    def of(cls, outputs: Sequence[Array], state: State) -> "Scores[Array]":
        first_arc_layer = 2 + len(state.tag_layers)
        return cls(outputs[0], outputs[1], outputs[2:first_arc_layer], outputs[first_arc_layer:])


def observe(state: State, question: Question, settings: DecodingSettings) -> dict[str, Any]:
    """The inputs of a step, for only the N words, or sentences, that the question touches."""
    dependents, heads = state.dependents[question.pairs], state.heads[question.pairs]
    touched = np.zeros(state.grid.size, bool)
    touched[question.words] = touched[dependents] = touched[heads] = True
    if settings.whole_sentences:
        touched = np.isin(state.grid.sentences, state.grid.sentences[touched])
    words = np.flatnonzero(touched)
    slots = np.cumsum(touched) - 1

    # Each arc sends one message down to its dependent and one up to its head.
    built = np.flatnonzero(state.arcs.labels.any(1))
    down, up = built[touched[state.dependents[built]]], built[touched[state.heads[built]]]
    priors = np.empty((len(dependents), len(state.priors)), np.float32)
    for layer, prior in enumerate(state.priors):
        priors[:, layer] = prior.ravel()[state.keys[question.pairs]]
    if settings.steps == "single":  # Doubt counts against an arc, but certainty is no hurry.
        priors = np.minimum(priors, 0)
    from_root = state.grid.positions[heads] == 0
    distances = np.searchsorted(_DISTANCE_EDGES, heads - dependents, side="right")
    inputs = {
        "words": words,  # [N]
        "tags": state.tags.labels[words],  # [N, G]
        "senders": np.concatenate([state.heads[down], state.dependents[up]]),  # [M]
        "inboxes": np.concatenate(  # [M]: two for each word, one a direction
            [2 * slots[state.dependents[down]], 2 * slots[state.heads[up]] + 1]
        ),
        "messages": np.concatenate(  # [M, A]: label and direction
            [2 * state.arcs.labels[down], 2 * state.arcs.labels[up] + 1]
        ),
        "asked": slots[question.words],
        "dependents": slots[dependents],
        "heads": slots[heads],
        "arcs": state.arcs.labels[question.pairs],  # [pairs, A]
        "priors": priors,
        "from_root": from_root.astype(np.int64),
        "distances": np.where(from_root, DISTANCES - 1, distances),
        **_in_tree(state, dependents, heads),
    }
    if settings.whole_sentences:
        rooted = built[state.grid.positions[state.heads[built]] == 0]
        tops = np.zeros((state.grid.size, len(state.arc_layers)), np.float32)
        tops[state.dependents[rooted]] = state.arcs.labels[rooted] > 0
        lengths = state.grid.lengths[touched[state.grid.roots]]
        inputs |= {
            "lengths": lengths,
            "tops": tops[words],
            "sender_slots": slots[inputs["senders"]],
        }
    return inputs


def _in_tree(state: State, dependents: Ints, heads: Ints) -> dict[str, Ints]:
    """How the first tree joins the two ends of each pair, combined with each end's label.

    Most semantic arcs span one or two tree arcs, so this is what syntax has to tell them.
    """
    kinds = [layer.kind for layer in state.arc_layers]
    if "tree" not in kinds or not state.arcs.labels[:, kinds.index("tree")].any():
        same = _HEADLESS if "tree" in kinds else 0
        return {
            "kinships": np.full((len(heads), 2), same),
            "crossings": np.full_like(heads, 2 * same),
        }
    parents, labels = state.parents(kinds.index("tree"))
    none = state.grid.size
    above_dependent, above_head = parents[dependents], parents[heads]
    tests = [
        above_dependent == heads,
        above_head == dependents,
        parents[above_dependent] == heads,
        parents[above_head] == dependents,
        above_dependent == none,
        above_head == none,
        above_dependent == above_head,
        parents[above_dependent] == above_head,
        parents[above_head] == above_dependent,
        np.ones(len(heads), bool),
    ]
    kinship = np.array(tests).argmax(0)
    ends = labels[np.column_stack([dependents, heads])]
    return {
        "kinships": ends * KINSHIPS + kinship[:, None],  # [pairs, 2]
        "crossings": 2 * kinship + crosses(parents, dependents, heads),  # [pairs]
    }


def crosses(parents: Ints, dependents: Ints, heads: Ints) -> Bools:
    """Whether some tree arc leads from between a pair's two words to beyond them."""
    children = np.flatnonzero(parents < len(parents) - 1)
    leftmost, rightmost = np.arange(len(parents)), np.arange(len(parents))
    for reach, extreme in ((leftmost, np.minimum), (rightmost, np.maximum)):
        reach[children] = extreme(children, parents[children])
        extreme.at(reach, parents[children], children)
    first, last = np.minimum(dependents, heads), np.maximum(dependents, heads)
    spans = np.column_stack([first + 1, last]).ravel()
    beyond = np.minimum.reduceat(leftmost, spans)[::2] < first
    beyond |= np.maximum.reduceat(rightmost, spans)[::2] > last
    return beyond & (last - first > 1)
