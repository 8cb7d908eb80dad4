"""The easy-first loop: encode once, then ask the network about the state until it is done."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Generic

import numpy as np

from arcbraid.annotation import Layer
from arcbraid.decoding.arrays import Floats, Ints, best_labels
from arcbraid.decoding.repair import repair
from arcbraid.decoding.shortlist import shortlist
from arcbraid.decoding.single import Options, choose, note_chances, take_single_step, unfinished
from arcbraid.decoding.state import Grid, Known, State
from arcbraid.decoding.view import Array, Question, Scores, crosses, observe
from arcbraid.decoding.wide import plan, take_wide_step
from arcbraid.settings import DecodingSettings

Network = Callable[[str, Mapping[str, Any]], Sequence[Array]]
"""Runs the named stage of a network on named inputs, in ONNX Runtime or in torch."""

# In log odds. The network weighs crossings too, but it has learnt on arcs that may be wrong.
_CROSSING_A_GIVEN_ARC = -3.0


class Episode(Generic[Array]):
    """A batch, its encoding and its state."""

    def __init__(
        self,
        network: Network[Array],
        inputs: Mapping[str, Any],
        grid: Grid,
        layers: Sequence[Layer],
        settings: DecodingSettings,
        required: Ints | None = None,
        to_numpy: Callable[[Array], Floats] = np.asarray,
    ) -> None:
        self.network = network
        self.settings = settings
        self.memory, *self.priors = network("encoder", inputs)
        priors = [to_numpy(prior) for prior in self.priors]
        keys = shortlist(grid, priors, settings.shortlist, required)
        self.state = State(grid, layers, priors, keys)

    def everything(self) -> Question:
        return Question(self.state.grid.words, np.arange(len(self.state.keys)))

    def ask(self, question: Question) -> Scores[Array]:
        inputs = observe(self.state, question, self.settings)
        return Scores.of(self.network("step", {"memory": self.memory, **inputs}), self.state)


def decode(
    network: Network[Floats],
    inputs: Mapping[str, Any],
    grid: Grid,
    layers: Sequence[Layer],
    settings: DecodingSettings,
    given: Known | None = None,
) -> State:
    """Annotate a batch."""
    episode = Episode(network, inputs, grid, layers, settings, given.keys if given else None)
    if given:
        episode.state.keep(given)
        _discourage_crossing(episode.state)
    (_run_wide if settings.steps == "wide" else _run_single)(episode)
    if given:  # A word may halt without labelling an arc that it was given.
        unlabelled = episode.state.required & (episode.state.arcs.labels == 0)
        _complete(episode, [np.flatnonzero(column) for column in unlabelled.T])
    if settings.repair:
        _complete(episode, repair(episode.state))
    return episode.state


def _discourage_crossing(state: State) -> None:
    """Few of a tree's arcs cross in any language, so given arcs rule out many wrong heads."""
    for index, layer in enumerate(state.arc_layers):
        given = state.required[:, index]
        if layer.kind == "tree" and given.any():
            parents, _ = state.parents(index, given)
            crossing = crosses(parents, state.dependents, state.heads) & ~given
            state.priors[index].flat[state.keys[crossing]] += _CROSSING_A_GIVEN_ARC


def _run_wide(episode: Episode[Floats]) -> None:
    question = episode.everything()
    for kinds, threshold in plan(episode.settings):
        scores = episode.ask(question)
        still_open = take_wide_step(
            episode.state, question, scores, episode.settings, kinds, threshold
        )
        question = Question.about(episode.state, *still_open)
        if not len(question.words) and not len(question.pairs):
            break


def _run_single(episode: Episode[Floats]) -> None:
    state, question = episode.state, episode.everything()
    while len(question.words):
        options = Options(state, question, episode.settings)
        scores = episode.ask(question)
        actions = choose(options, scores)
        take_single_step(state, options, actions)
        note_chances(state, question, scores)
        question = unfinished(state, question, options, actions, episode.settings)


def _complete(episode: Episode[Floats], additions: Sequence[Ints]) -> None:
    """Label the arcs that are to be added to each layer, and any word that halted untagged."""
    state = episode.state
    words = np.flatnonzero(state.grid.is_word & ~state.tags.labels.all(1))
    if not len(words) and not any(map(len, additions)):
        return
    pairs = np.unique(np.concatenate([words[:0], *additions]))
    scores = episode.ask(Question(words, pairs))
    for layer, table in enumerate(scores.tags):
        untagged = state.tags.labels[words, layer] == 0
        labels, state.tags.confidence[words[untagged], layer] = best_labels(table[untagged])
        state.tags.set(words[untagged], layer, labels, state.step)
    for layer, added in enumerate(additions):
        labels, confidence = best_labels(scores.labels[layer][np.searchsorted(pairs, added)])
        state.arcs.confidence[added, layer] = state.chances[added, layer] * confidence
        state.arcs.set(added, layer, labels, state.step)
