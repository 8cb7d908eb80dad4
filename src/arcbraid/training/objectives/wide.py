"""Objectives for wide steps, where every open cell is a decision of its own."""

from collections.abc import Collection

import numpy as np
from torch import Tensor, nn

from arcbraid.decoding.arrays import Ints
from arcbraid.decoding.state import State
from arcbraid.decoding.view import Question, Scores
from arcbraid.decoding.wide import plan, take_wide_step
from arcbraid.training.examples import Batch
from arcbraid.training.objectives.base import Loss, Objective, detached, log_sum_exp_by


class WideOracle(Objective):
    """Let the model take its own steps, and teach it the gold annotation at each of them."""

    def forward(self, batch: Batch, random: np.random.Generator) -> Loss:
        episode, gold_arcs = self.begin(batch)
        state, decoding = episode.state, self.settings.decoding
        loss = self.shortlist_loss(episode, batch)
        steps = plan(decoding)
        if decoding.order == "free" and len(steps) > 2:
            # One later step stands for them all: its state differs only in how full it is.
            steps = [steps[random.integers(len(steps) - 1)], steps[-1]]
        question = episode.everything()
        for number, (kinds, threshold) in enumerate(steps, 1):
            scores = episode.ask(question)
            loss = loss + self.likelihood_loss(state, question, scores, batch, gold_arcs, kinds)
            if number == len(steps):
                break
            open_tags, open_arcs = take_wide_step(
                state, question, detached(scores), decoding, kinds, threshold
            )
            if decoding.order == "free":
                hidden = self.disturb(state, batch, gold_arcs, random)
                open_tags, open_arcs = open_tags | hidden, open_arcs | hidden
            question = Question.about(state, open_tags, open_arcs)
        return Loss(loss)

    def disturb(
        self, state: State, batch: Batch, gold_arcs: Ints, random: np.random.Generator
    ) -> np.typing.NDArray[np.bool_]:
        """Wipe some cells of some words [W], so that even a corpus learnt by heart has open ones."""
        grid = state.grid
        rates = random.random(len(grid.lengths)) ** 2 * self.settings.training.hiding
        hidden = grid.is_word & (random.random(grid.size) < rates[grid.sentences])
        for cells, owners in ((state.tags, slice(None)), (state.arcs, state.dependents)):
            wiped = hidden[:, None] & (random.random((grid.size, cells.labels.shape[1])) < 0.9)
            cells.labels[wiped[owners]] = 0
        return hidden

    def likelihood_loss(
        self,
        state: State,
        question: Question,
        scores: Scores[Tensor],
        batch: Batch,
        gold_arcs: Ints,
        kinds: Collection[str],
    ) -> Tensor:
        """The negative log likelihood of the known gold cells among those asked about."""
        loss = scores.word_gates.new_zeros(())
        gold_tags = self.tensor(batch.gold.tags[question.words] - 1)
        for index, table in enumerate(scores.tags if "tag" in kinds else ()):
            loss = loss + self.tag_weights[index] * _label_loss(table, gold_tags[:, index])

        dependents = state.dependents[question.pairs]
        gold = self.tensor(gold_arcs[question.pairs])
        known = self.tensor(batch.gold.complete[dependents]) | (gold != 0)
        owners = self.tensor(dependents)
        for index, layer in enumerate(state.arc_layers):
            if layer.kind not in kinds:
                continue
            logits, present = scores.pair_gates[:, index, 0], (gold[:, index] != 0).float()
            if layer.kind == "tree":
                losses = (
                    log_sum_exp_by(logits, owners, state.grid.size)[owners] - logits
                ) * present
            else:
                losses = (nn.functional.softplus(logits) - logits * present) * known[:, index]
            labels = _label_loss(scores.labels[index], (gold[:, index] - 1).clamp(min=-1))
            loss = loss + self.arc_weights[index] * (losses.sum() + labels)
        return loss


def _label_loss(log_probabilities: Tensor, targets: Tensor) -> Tensor:
    return nn.functional.nll_loss(log_probabilities, targets, ignore_index=-1, reduction="sum")
