"""Batched steps and rewards against a twin that handles one word at a time."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from toys import LABELS, arcs_of, empty_state, random_scores

from arcbraid.decoding.single import (
    HALT,
    LINK,
    TAG,
    WITHDRAW,
    Options,
    choose,
    take_single_step,
    unfinished,
)
from arcbraid.decoding.view import Question
from arcbraid.decoding.wide import KINDS, take_wide_step
from arcbraid.settings import DecodingSettings
from arcbraid.training.objectives.rewards import Stakes, earnings, shared_returns

seeds = st.integers(0, 2**32)
lengths = st.lists(st.integers(1, 5), min_size=1, max_size=3)
TREE, GRAPH = 0, 1


def everything(state):
    return Question.about(state, state.grid.is_word, state.grid.is_word)


class Twin:
    """The state as one dictionary, with the overwrite rules as the paper words them."""

    def __init__(self, roots, gold):
        self.roots, self.gold, self.cells = set(roots.tolist()), gold, {}

    def worth(self):
        units = {"tag": 1, TREE: 2, GRAPH: 3}
        return sum(
            units[cell[0]] * (1 if self.gold.get(cell) == label else -1)
            for cell, label in self.cells.items()
        )

    def act(self, kind, layer, head, word, label):
        before = self.worth()
        if kind == TAG:
            self.cells["tag", word] = label
        elif kind == WITHDRAW:
            del self.cells[layer, head, word]
        elif kind == LINK:
            for cell in list(self.cells):
                if layer == cell[0] == TREE and (
                    cell[2] == word or (head in self.roots and cell[1] == head)
                ):
                    del self.cells[cell]
            self.cells[layer, head, word] = label
        return self.worth() - before


def cells_of(state):
    tags = {("tag", word): tag for word, tag in enumerate(state.tags.labels[:, 0].tolist()) if tag}
    return tags | {
        (layer, *pair): label
        for layer in (TREE, GRAPH)
        for pair, label in arcs_of(state, layer).items()
    }


@given(seeds, lengths)
def test_transitions_and_rewards_match_the_twin(seed, lengths):
    random = np.random.default_rng(seed)
    state, gold = empty_state(random, lengths), empty_state(random, lengths)
    gold.tags.labels[:] = random.integers(1, LABELS + 1, gold.tags.labels.shape)
    gold.arcs.labels[:] = random.integers(0, LABELS + 1, gold.arcs.labels.shape)
    tags, arcs = (
        Stakes(cells.labels, np.ones(cells.labels.shape, bool), np.array(units), -np.array(units))
        for cells, units in ((gold.tags, [1.0]), (gold.arcs, [2.0, 3.0]))
    )
    twin, question, total = Twin(state.grid.roots, cells_of(gold)), everything(state), 0
    for _ in range(8):
        options = Options(state, question, DecodingSettings())
        actions = choose(options, random_scores(random, state, question), random)
        rewards = earnings(
            take_single_step(state, options, actions), len(question.words), tags, arcs
        )

        moves = []
        for place, (word, option, label, chance) in enumerate(
            zip(question.words.tolist(), *actions, strict=True)
        ):
            kind, layer = options.kinds[option], options.layers[option]
            head = state.heads[options.rows[option]] if kind >= LINK else None
            makes_root = kind == LINK and layer == TREE and head in twin.roots
            moves.append(((makes_root, chance), place, (kind, layer, head, word, label)))
        for _, place, move in sorted(moves):
            assert twin.act(*move) == rewards[place]
        assert cells_of(state) == twin.cells
        total += rewards.sum()
    assert (
        total
        == twin.worth()
        == tags.total(state.tags.labels).sum() + arcs.total(state.arcs.labels).sum()
    )


@given(seeds, lengths)
def test_the_sequential_mask_holds_and_the_episode_ends(seed, lengths):
    random = np.random.default_rng(seed)
    settings = DecodingSettings(order="sequential", steps="single", step_limit=7)
    state = empty_state(random, lengths)
    question = everything(state)
    while len(question.words):
        options = Options(state, question, settings)
        actions = choose(options, random_scores(random, state, question), random)
        taken = set(
            zip(options.kinds[actions.options], options.layers[actions.options], strict=True)
        )
        later = {(LINK, GRAPH), (WITHDRAW, GRAPH), (HALT, -1)}
        assert taken <= {0: {(TAG, 0)}, 1: {(LINK, TREE)}}.get(state.step, later)
        take_single_step(state, options, actions)
        question = unfinished(state, question, options, actions, settings)
    assert 3 <= state.step <= 7


@given(seeds, lengths)
def test_the_greedy_action_is_the_best_of_the_one_softmax(seed, lengths):
    random = np.random.default_rng(seed)
    state = empty_state(random, lengths)
    question = everything(state)
    scores, options = (
        random_scores(random, state, question),
        Options(state, question, DecodingSettings()),
    )
    actions = choose(options, scores)
    for place, word in enumerate(question.words):
        logits = {(HALT, -1, word, 0): scores.word_gates[place, 1]}
        for label in range(LABELS):
            logits[TAG, 0, word, label + 1] = (
                scores.word_gates[place, 2] + scores.tags[0][place, label]
            )
            for pair in np.flatnonzero(state.dependents == word):
                for layer in (TREE, GRAPH):
                    logits[LINK, layer, pair, label + 1] = (
                        scores.pair_gates[pair, layer, 0] + scores.labels[layer][pair, label]
                    )
        option = actions.options[place]
        taken = (
            options.kinds[option],
            options.layers[option],
            options.rows[option],
            actions.labels[place],
        )
        assert taken == max(logits, key=logits.get)


@given(seeds, lengths, st.sampled_from([0, 0.5, 0.8]))
def test_a_wide_step_commits_what_is_sure_and_withdraws_the_rest(seed, lengths, threshold):
    random, settings = np.random.default_rng(seed), DecodingSettings()
    state = empty_state(random, lengths)
    question = everything(state)
    take_wide_step(state, question, random_scores(random, state, question), settings, KINDS, 0)
    scores = random_scores(random, state, question)
    take_wide_step(state, question, scores, settings, KINDS, threshold)

    expected = {}
    for place, word in enumerate(question.words):
        if np.exp(scores.tags[0][place].max()) >= threshold:
            expected["tag", word] = scores.tags[0][place].argmax() + 1
        pairs = np.flatnonzero(state.dependents == word)
        for pair in pairs:
            odds = np.exp(scores.pair_gates[:, :, 0])
            is_best = odds[pair, TREE] == odds[pairs, TREE].max()
            chances = (
                is_best * odds[pair, TREE] / odds[pairs, TREE].sum(),
                1 - 1 / (1 + odds[pair, GRAPH]),
            )
            for layer, least in ((TREE, 1e-9), (GRAPH, settings.arc_threshold)):
                if chances[layer] * np.exp(scores.labels[layer][pair].max()) >= max(
                    least, threshold
                ):
                    expected[layer, state.heads[pair], word] = (
                        scores.labels[layer][pair].argmax() + 1
                    )
    assert cells_of(state) == expected


def test_later_rewards_are_discounted_and_shared_within_a_sentence():
    rewards = [np.array([1.0, 2.0, 5.0]), np.array([4.0, 2.0]), np.array([8.0, 0.0])]
    sentences = [np.array([0, 0, 1]), np.array([0, 0]), np.array([0, 0])]
    first, second, third = shared_returns(rewards, sentences, np.array([2, 1]), 0.5)
    later = (0.5 * 6 + 0.25 * 8) / 2
    assert first.tolist() == pytest.approx([1 + later, 2 + later, 5])
    assert (second.tolist(), third.tolist()) == ([6, 4], [8, 0])
