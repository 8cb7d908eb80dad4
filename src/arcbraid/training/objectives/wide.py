"""Objectives for wide steps, where every open cell is a decision of its own."""

from collections.abc import Collection, Iterator
from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn

from arcbraid.decoding.arrays import Bools, Floats, Ints
from arcbraid.decoding.state import Cells, State
from arcbraid.decoding.view import Question, Scores
from arcbraid.decoding.wide import KINDS, plan, take_wide_step
from arcbraid.network.stages import to_numpy
from arcbraid.settings import DecodingSettings
from arcbraid.training.examples import Batch
from arcbraid.training.objectives.base import Loss, Objective, detached, log_sum_exp_by
from arcbraid.training.objectives.rewards import Stakes


class WideObjective(Objective):
    @cached_property
    def decoding(self) -> DecodingSettings:
        return self.settings.decoding.model_copy(update={"settled": self.settings.training.settled})

    def plan(self, random: np.random.Generator) -> list[tuple[Collection[str], float]]:
        steps = plan(self.settings.decoding)
        if self.settings.decoding.order == "free" and len(steps) > 2:
            # One later step stands for them all: its state differs only in how full it is.
            return [steps[random.integers(len(steps) - 1)], steps[-1]]
        return steps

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
        for index, layer in enumerate(state.arc_layers):
            if layer.kind in kinds:
                present, absent = self.arc_log_chances(state, dependents, scores, index)
                arcs = torch.where(gold[:, index] != 0, present, absent * known[:, index]).sum()
                labels = _label_loss(scores.labels[index], (gold[:, index] - 1).clamp(min=-1))
                loss = loss + self.arc_weights[index] * (labels - arcs)
        return loss

    def arc_log_chances(
        self, state: State, dependents: Ints, scores: Scores[Tensor], layer: int
    ) -> tuple[Tensor, Tensor]:
        """That each pair has an arc, and that it has none. In a tree, the first says it all."""
        logits = scores.pair_gates[:, layer, 0]
        if state.arc_layers[layer].kind == "graph":
            return nn.functional.logsigmoid(logits), nn.functional.logsigmoid(-logits)
        owners = self.tensor(dependents)
        return logits - log_sum_exp_by(logits, owners, state.grid.size)[owners], 0 * logits


class WideGoldish(WideObjective):
    """Show a random part of the gold annotation at each step, and teach the rest."""

    def forward(self, batch: Batch, random: np.random.Generator) -> Loss:
        episode, gold_arcs = self.begin(batch)
        state, question = episode.state, episode.everything()
        loss = self.shortlist_loss(episode.priors, batch)
        for kinds, threshold in self.plan(random):
            scores = episode.ask(question)
            loss = loss + self.likelihood_loss(state, question, scores, batch, gold_arcs, kinds)
            shown = random.random(state.grid.size) < (random.random() if threshold else 1)
            _reveal(state, batch, gold_arcs, shown, kinds)
        return Loss(loss)


class WideOracle(WideObjective):
    """Let the model take its own steps, and teach it the gold annotation at each of them."""

    def forward(self, batch: Batch, random: np.random.Generator) -> Loss:
        episode, gold_arcs = self.begin(batch)
        state, decoding = episode.state, self.decoding
        loss = self.shortlist_loss(episode.priors, batch)
        steps, question = self.plan(random), episode.everything()
        if decoding.order == "free" and len(steps) > 1:
            asked = state.grid.is_word & ~self._give(state, batch, gold_arcs, random)
            question = Question.about(state, asked, asked)
        for number, (kinds, threshold) in enumerate(steps, 1):
            scores = episode.ask(question)
            loss = loss + self.likelihood_loss(state, question, scores, batch, gold_arcs, kinds)
            if number == len(steps):
                break
            open_tags, open_arcs = take_wide_step(
                state, question, detached(scores), decoding, kinds, threshold
            )
            if decoding.order == "free":
                hidden = self._hide(state, random)
                open_tags, open_arcs = open_tags | hidden, open_arcs | hidden
            question = Question.about(state, open_tags, open_arcs)
        return Loss(loss)

    def _give(
        self, state: State, batch: Batch, gold_arcs: Ints, random: np.random.Generator
    ) -> Bools:
        """Start a few sentences with the gold of some words [W], as `keep` does in parsing."""
        grid = state.grid
        is_chosen = random.random(len(grid.lengths)) < self.settings.training.giving
        given = grid.is_word & is_chosen[grid.sentences] & (random.random(grid.size) < 0.5)
        _reveal(state, batch, gold_arcs, given, KINDS if random.random() < 0.5 else ["tree"])
        return given

    def _hide(self, state: State, random: np.random.Generator) -> Bools:
        """Wipe most cells of some words [W], so that a corpus learnt by heart has open ones too."""
        grid = state.grid
        rates = random.random(len(grid.lengths)) ** 2 * self.settings.training.hiding
        hidden = grid.is_word & (random.random(grid.size) < rates[grid.sentences])
        for cells, owners in ((state.tags, slice(None)), (state.arcs, state.dependents)):
            wiped = hidden[:, None] & (random.random((grid.size, cells.labels.shape[1])) < 0.9)
            cells.labels[wiped[owners]] = 0
        return hidden


class WideReinforce(WideObjective):
    """Maximise the expected reward of wide steps.

    A cell's choices are few, so the gradient of its own reward is summed over all of them. What
    a commitment does to later steps is learnt by REINFORCE: each is made only with the
    probability of its label, and credited with the sentence's later rewards.
    """

    def forward(self, batch: Batch, random: np.random.Generator) -> Loss:
        episode, gold_arcs = self.begin(batch)
        state, decoding = episode.state, self.decoding
        weights = self.settings.training.reinforcement
        tags, arcs = self.rewards.stakes(state, batch, gold_arcs)
        steps, question = self.plan(random), episode.everything()
        gain = likelihood = entropy = torch.zeros((), device=self.network.device)
        commitments = []
        for number, (kinds, threshold) in enumerate(steps, 1):
            scores = episode.ask(question)
            still_open = take_wide_step(
                state, question, detached(scores), decoding, kinds, threshold
            )
            if weights.reward == "f1":
                arcs.track_f1(state.arcs.labels)
            likelihood = likelihood + self.likelihood_loss(
                state, question, scores, batch, gold_arcs, kinds
            )
            choices = torch.zeros(state.grid.size, device=self.network.device)
            for cells, stakes, layer, rows, owners, chances in self._policies(
                state, question, scores, kinds, tags, arcs
            ):
                worth = stakes.worth(
                    rows[:, None], np.array(layer), np.arange(1, chances.shape[1] + 1)
                )
                gain = gain + (chances * self.tensor(worth.astype(np.float32))).sum()
                entropy = entropy - (chances * (chances + 1e-9).log()).sum().detach()
                if number < len(steps):
                    choices = choices.index_add(
                        0, self.tensor(owners), self._waver(cells, rows, layer, chances, random)
                    )
            if number < len(steps):
                worth = self._worth(state, tags, arcs)
                commitments.append((choices, question.words, scores.word_gates[:, 0], worth))
                wavered = to_numpy(choices) < np.log(decoding.settled)
                question = Question.about(state, *(each | wavered for each in still_open))

        final = self._worth(state, tags, arcs)
        # The likelihood keeps the probabilities meaningful: steps and repair go by them.
        anchor = weights.likelihood * self.rewards.per_word / len(self.layers)
        loss = (
            anchor * (likelihood + self.shortlist_loss(episode.priors, batch))
            - weights.policy * gain
        )
        for choices, words, values, worth in commitments:
            later = final - worth
            shared = later.reshape(-1, state.grid.width).sum(1) / state.grid.lengths
            returns = weights.discount * (later + shared[state.grid.sentences])
            advantage = self.tensor(returns[words].astype(np.float32)) - values
            loss = loss - weights.policy * (advantage.detach() * choices[self.tensor(words)]).sum()
            loss = loss + weights.value * advantage.square().sum()
        count = len(state.grid.words)
        return Loss(loss, {"reward": float(final.sum()) / count, "entropy": entropy.item() / count})

    def _policies(
        self,
        state: State,
        question: Question,
        scores: Scores[Tensor],
        kinds: Collection[str],
        tags: Stakes,
        arcs: Stakes,
    ) -> Iterator[tuple[Cells, Stakes, int, Ints, Ints, Tensor]]:
        """For each layer: its cells, their words, and the chance [cells, K] of each label."""
        for index, table in enumerate(scores.tags if "tag" in kinds else ()):
            yield state.tags, tags, index, question.words, question.words, table.exp()
        dependents = state.dependents[question.pairs]
        for index, layer in enumerate(state.arc_layers):
            if layer.kind in kinds:
                log_chances = self.arc_log_chances(state, dependents, scores, index)[0]
                chances = (log_chances[:, None] + scores.labels[index]).exp()
                yield state.arcs, arcs, index, question.pairs, dependents, chances

    def _waver(
        self, cells: Cells, rows: Ints, layer: int, chances: Tensor, random: np.random.Generator
    ) -> Tensor:
        """Take back each commitment by chance, and return the log probability of what is done."""
        labels = cells.labels[rows, layer]
        chance = chances.gather(1, self.tensor(np.maximum(labels - 1, 0))[:, None])[:, 0]
        stands = random.random(len(rows)) < to_numpy(chance)
        cells.labels[rows, layer] = labels * stands
        return (torch.where(self.tensor(stands), chance, 1 - chance) + 1e-6).log() * self.tensor(
            labels > 0
        )

    def _worth(self, state: State, tags: Stakes, arcs: Stakes) -> Floats:
        """Of each word's [W] tags and incoming arcs."""
        by_pair = arcs.total(state.arcs.labels)
        return tags.total(state.tags.labels) + np.bincount(
            state.dependents, by_pair, state.grid.size
        )


def _reveal(
    state: State, batch: Batch, gold_arcs: Ints, words: Bools, kinds: Collection[str]
) -> None:
    """Put the gold annotation of some words [W] into the state."""
    if "tag" in kinds:
        state.tags.labels[words] = batch.gold.tags[words]
    layers = np.array([layer.kind in kinds for layer in state.arc_layers], bool)
    cells = words[state.dependents, None] & layers
    state.arcs.labels[cells] = np.maximum(gold_arcs[cells], 0)


def _label_loss(log_probabilities: Tensor, targets: Tensor) -> Tensor:
    return nn.functional.nll_loss(log_probabilities, targets, ignore_index=-1, reduction="sum")
