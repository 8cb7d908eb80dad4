"""What an annotation is worth, cell by cell. A reward is a change in that worth."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from arcbraid.decoding.arrays import Bools, Floats, Ints
from arcbraid.decoding.single import Change
from arcbraid.decoding.state import State
from arcbraid.training.examples import Batch, Examples


@dataclass
class Stakes:
    """The gold labels of one table of cells, and what right and wrong labels earn by layer."""

    gold: Ints  # [rows, layers]
    known: Bools
    right: Floats  # [layers]
    wrong: Floats

    def worth(self, rows: Ints, layers: Ints, labels: Ints) -> Floats:
        """Empty cells and cells whose gold is unknown are worth nothing."""
        is_right = labels == self.gold[rows, layers]
        counts = (labels > 0) & self.known[rows, layers]
        return np.where(is_right, self.right[layers], self.wrong[layers]) * counts

    def total(self, labels: Ints) -> Floats:
        """The worth of each row of a whole table."""
        rows, layers = np.arange(len(labels))[:, None], np.arange(labels.shape[1])
        return self.worth(rows, layers, labels).sum(1)

    def track_f1(self, labels: Ints) -> None:
        """At F1 = F, a wrong item lowers it by F / (2 - F) times what a right one adds."""
        found, wanted = (labels > 0) & self.known, self.gold > 0
        f1 = (
            2
            * (wanted & (labels == self.gold)).sum(0)
            / np.maximum(found.sum(0) + wanted.sum(0), 1)
        )
        self.wrong = -self.right * f1 / (2 - f1)


class Rewards:
    """Each layer of a perfect analysis earns 1 for the average sentence that has the layer."""

    def __init__(self, examples: Examples, step_penalty: float) -> None:
        tags = np.array([np.count_nonzero(each.tags, axis=0) for each in examples.gold])
        layers = examples.gold[0].complete.shape[1]
        arcs = np.array([np.bincount(each.arcs[:, 0], minlength=layers) for each in examples.gold])
        annotated = (arcs > 0) | np.array([each.complete.any(0) for each in examples.gold])
        self.tag_units = (tags > 0).sum(0) / np.maximum(tags.sum(0), 1)
        self.arc_units = annotated.sum(0) / np.maximum(arcs.sum(0), 1)
        self.per_word = ((tags > 0).sum() + annotated.sum()) / examples.words
        self.penalty = step_penalty * self.per_word

    def stakes(self, state: State, batch: Batch, gold_arcs: Ints) -> tuple[Stakes, Stakes]:
        """For the tags, and for the arcs."""
        tags = batch.gold.tags
        known_arcs = (gold_arcs > 0) | (batch.gold.complete[state.dependents] & (gold_arcs == 0))
        return (
            Stakes(tags, tags > 0, self.tag_units, -self.tag_units),
            Stakes(gold_arcs, known_arcs, self.arc_units, -self.arc_units),
        )


def earnings(changes: Sequence[Change], words: int, tags: Stakes, arcs: Stakes) -> Floats:
    """What the action of each word of a question added to the worth of the state."""
    earned = np.zeros(words)
    for actors, of_tags, rows, layers, old, new in changes:
        worth = (tags if of_tags else arcs).worth
        earned += np.bincount(actors, worth(rows, layers, new) - worth(rows, layers, old), words)
    return earned


def shared_returns(
    rewards: Sequence[Floats], sentences: Sequence[Ints], lengths: Ints, discount: float
) -> list[Floats]:
    """For each step: a word's own reward, plus its equal share of its sentence's later ones."""
    future = np.zeros(len(lengths))
    returns: list[Floats] = []
    for reward, owners in zip(reversed(rewards), reversed(sentences), strict=True):
        returns.append(reward + (future / lengths)[owners])
        future = discount * (future + np.bincount(owners, reward, len(lengths)))
    return returns[::-1]
