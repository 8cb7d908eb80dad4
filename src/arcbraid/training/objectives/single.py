"""Objectives for single steps: goldish sequences, a dynamic oracle, and REINFORCE."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from arcbraid.decoding.arrays import Floats, Ints
from arcbraid.decoding.episode import Episode
from arcbraid.decoding.single import (
    HALT,
    LINK,
    TAG,
    WITHDRAW,
    Actions,
    Change,
    Options,
    choose,
    take_single_step,
    unfinished,
)
from arcbraid.decoding.state import State
from arcbraid.decoding.view import Question, Scores
from arcbraid.training.examples import Batch
from arcbraid.training.objectives.base import Loss, Objective, detached, log_sum_exp_by
from arcbraid.training.objectives.rewards import Stakes, earnings, shared_returns


class Policy:
    """The one softmax of each word, with gradients."""

    def __init__(self, options: Options, scores: Scores[Tensor]) -> None:
        self.options, self.scores = options, scores
        gates = torch.cat([scores.word_gates[:, 1:].flatten(), scores.pair_gates.flatten()])
        logits = gates[: len(options.kinds)] + self._tensor(options.mask())
        self.owners = self._tensor(options.owners)
        self.log_options = logits - log_sum_exp_by(logits, self.owners, options.words)[self.owners]

    def log_probability(self, chosen: Ints, labels: Ints) -> Tensor:
        """Of some options, each with its label."""
        total = self.log_options[self._tensor(chosen)]
        kinds, layers = self.options.kinds[chosen], self.options.layers[chosen]
        for kind, tables in ((TAG, self.scores.tags), (LINK, self.scores.labels)):
            for layer, table in enumerate(tables):
                places = np.flatnonzero((kinds == kind) & (layers == layer))
                cells = self.options.asked[chosen[places]] * table.shape[1] + labels[places] - 1
                total = total.index_add(
                    0, self._tensor(places), table.flatten()[self._tensor(cells)]
                )
        return total

    def entropy(self) -> Tensor:
        """Summed over the words: that of the option, and the expected one of the label."""
        chances = self.log_options.exp()
        total = -(chances * self.log_options).sum()
        for kind, tables in ((TAG, self.scores.tags), (LINK, self.scores.labels)):
            for layer, table in enumerate(tables):
                places = np.flatnonzero(
                    (self.options.kinds == kind) & (self.options.layers == layer)
                )
                total = total - chances[self._tensor(places)] @ (table.exp() * table).sum(1)
        return total

    def _tensor(self, array: Ints | Floats) -> Tensor:
        return torch.as_tensor(array, device=self.scores.word_gates.device)


def oracle(state: State, options: Options, tags: Stakes, arcs: Stakes) -> tuple[Ints, Ints]:
    """The options that bring a word nearer to the gold, with their labels; else its halt.

    Options on cells whose gold is unknown are disallowed, so that they get no gradient.
    """
    labels = np.zeros(len(options.kinds), np.int64)
    good = np.zeros(len(options.kinds), bool)
    for kind, cells, stakes in (
        (TAG, state.tags, tags),
        (LINK, state.arcs, arcs),
        (WITHDRAW, state.arcs, arcs),
    ):
        places = np.flatnonzero(options.kinds == kind)
        at = options.rows[places], options.layers[places]
        gold = stakes.gold[at]
        options.allowed[places] &= stakes.known[at]
        good[places] = (gold != cells.labels[at]) & ((gold == 0) == (kind == WITHDRAW))
        labels[places] = gold
    good &= options.allowed
    idle = np.bincount(options.owners[good], minlength=options.words) == 0
    halts = (options.kinds == HALT) & idle[options.owners]
    # A pipeline's word whose cell is unknown has nothing to learn from its step.
    options.allowed[
        idle[options.owners] & ~options.allowed[options.kinds == HALT][options.owners]
    ] = False
    chosen = np.flatnonzero(good | halts)
    return chosen, labels[chosen]


@dataclass
class Turn:
    """One step of an episode, as training remembers it."""

    question: Question
    policy: Policy
    actions: Actions
    changes: list[Change]

    @cached_property
    def log_probability(self) -> Tensor:
        return self.policy.log_probability(self.actions.options, self.actions.labels)


Actor = Callable[[Options, Scores[Tensor]], tuple[Policy, Actions]]


def roll_out(episode: Episode[Tensor], actor: Actor) -> list[Turn]:
    state, question, turns = episode.state, episode.everything(), []
    while len(question.words):
        options = Options(state, question, episode.settings)
        policy, actions = actor(options, episode.ask(question))
        turns.append(Turn(question, policy, actions, take_single_step(state, options, actions)))
        question = unfinished(state, question, options, actions, episode.settings)
    return turns


class SingleObjective(Objective):
    def returns(
        self, turns: list[Turn], state: State, tags: Stakes, arcs: Stakes
    ) -> tuple[list[Tensor], dict[str, float]]:
        settings = self.settings.training.reinforcement
        if settings.reward == "f1":
            tags.track_f1(state.tags.labels)
            arcs.track_f1(state.arcs.labels)
        rewards = []
        for turn in turns:
            acted = turn.policy.options.kinds[turn.actions.options] != HALT
            rewards.append(
                earnings(turn.changes, len(acted), tags, arcs) - self.rewards.penalty * acted
            )
        sentences = [state.grid.sentences[turn.question.words] for turn in turns]
        returns = shared_returns(rewards, sentences, state.grid.lengths, settings.discount)
        words = len(state.grid.words)
        notes = {
            "reward": float(sum(each.sum() for each in rewards)) / words,
            "steps": sum(map(len, rewards)) / words,
        }
        return [self.tensor(each.astype(np.float32)) for each in returns], notes


class Goldish(SingleObjective):
    """Follow each word's gold actions in a random order, and make that sequence likely."""

    def forward(self, batch: Batch, random: np.random.Generator) -> Loss:
        episode, gold_arcs = self.begin(batch)
        tags, arcs = self.rewards.stakes(episode.state, batch, gold_arcs)

        def actor(options: Options, scores: Scores[Tensor]) -> tuple[Policy, Actions]:
            good, labels = oracle(episode.state, options, tags, arcs)
            draws = np.zeros(len(options.kinds))
            draws[good] = 1 + random.random(len(good))
            chosen = options.best(draws)
            actions = Actions(chosen, labels[np.searchsorted(good, chosen)], np.ones(len(chosen)))
            return Policy(options, scores), actions

        turns = roll_out(episode, actor)
        returns, notes = self.returns(turns, episode.state, tags, arcs)
        weights = self.settings.training.reinforcement
        loss = self.shortlist_loss(episode.priors, batch)
        for turn, gain in zip(turns, returns, strict=True):
            error = turn.policy.scores.word_gates[:, 0] - gain
            loss = (
                loss
                - weights.policy * turn.log_probability.sum()
                + weights.value * error.square().sum()
            )
        return Loss(loss, notes)


class SingleOracle(SingleObjective):
    """Follow the model's own actions, and make likely whatever would help from where it is."""

    def forward(self, batch: Batch, random: np.random.Generator) -> Loss:
        episode, gold_arcs = self.begin(batch)
        tags, arcs = self.rewards.stakes(episode.state, batch, gold_arcs)
        losses = [self.shortlist_loss(episode.priors, batch)]

        def actor(options: Options, scores: Scores[Tensor]) -> tuple[Policy, Actions]:
            good, labels = oracle(episode.state, options, tags, arcs)
            policy = Policy(options, scores)
            owners = self.tensor(options.owners[good])
            losses.append(
                -log_sum_exp_by(policy.log_probability(good, labels), owners, options.words).sum()
            )
            return policy, choose(options, detached(scores))

        _, notes = self.returns(roll_out(episode, actor), episode.state, tags, arcs)
        return Loss(torch.stack(losses).sum(), notes)


class Reinforce(SingleObjective):
    """Sample episodes, and follow the gradient of their expected return."""

    def forward(self, batch: Batch, random: np.random.Generator) -> Loss:
        episode, gold_arcs = self.begin(batch)
        tags, arcs = self.rewards.stakes(episode.state, batch, gold_arcs)
        turns = roll_out(
            episode,
            lambda options, scores: (
                Policy(options, scores),
                choose(options, detached(scores), random),
            ),
        )
        returns, notes = self.returns(turns, episode.state, tags, arcs)
        weights = self.settings.training.reinforcement
        entropy = torch.stack([turn.policy.entropy() for turn in turns]).sum()
        # Rewards are a fraction of 1 for each word, and the shortlist's loss must not drown them.
        loss = (
            self.rewards.per_word / 10 * self.shortlist_loss(episode.priors, batch)
            - weights.entropy * entropy
        )
        for turn, gain in zip(turns, returns, strict=True):
            advantage = gain - turn.policy.scores.word_gates[:, 0]
            loss = loss - weights.policy * (advantage.detach() * turn.log_probability).sum()
            loss = loss + weights.value * advantage.square().sum()
        notes["entropy"] = entropy.item() / sum(len(turn.question.words) for turn in turns)
        return Loss(loss, notes)
