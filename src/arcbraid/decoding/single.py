"""Single steps (Bernard 2021): each word takes one action, drawn from one softmax.

An action is an option and then a label. A word's options are to halt, to tag itself in a layer,
and to make or withdraw an arc from one of its candidate heads in a layer.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from arcbraid.decoding.arrays import IMPOSSIBLE, Bools, Floats, Ints, Runs, best_labels
from arcbraid.decoding.state import State
from arcbraid.decoding.view import Question, Scores
from arcbraid.settings import DecodingSettings

HALT, TAG, LINK, WITHDRAW = range(4)


class Actions(NamedTuple):
    """One for each word of a question."""

    options: Ints
    labels: Ints  # 0 to halt or withdraw
    chances: Floats


class Change(NamedTuple):
    """What some actions did to some cells of one table."""

    actors: Ints  # places in the question's words
    of_tags: bool
    rows: Ints
    layers: Ints
    old: Ints
    new: Ints


class Options:
    """Every option [O] of the words of a question, in the order of the network's gates."""

    def __init__(self, state: State, question: Question, settings: DecodingSettings) -> None:
        words, pairs = question
        tags, arcs = len(state.tag_layers), len(state.arc_layers)
        self.words = len(words)
        self.pair_owners = np.searchsorted(words, state.dependents[pairs])

        def listed(per_word: NDArray[Any], per_pair: NDArray[Any]) -> NDArray[Any]:
            by_word = np.broadcast_to(per_word, (len(words), 1 + tags))
            by_pair = np.broadcast_to(per_pair, (len(pairs), arcs, 2))
            return np.concatenate([by_word.ravel(), by_pair.ravel()])

        asked_words, asked_pairs = (
            np.arange(len(words))[:, None],
            np.arange(len(pairs))[:, None, None],
        )
        self.kinds = listed(np.array([HALT] + [TAG] * tags), np.array([LINK, WITHDRAW]))
        self.layers = listed(np.arange(-1, tags), np.arange(arcs)[:, None])
        self.owners = listed(asked_words, self.pair_owners[:, None, None])
        self.asked = listed(asked_words, asked_pairs)  # the row of its label scores
        self.rows = listed(words[:, None], pairs[:, None, None])  # the row of its cell
        self.allowed = listed(*_allowed(state, question, settings))

    def mask(self) -> Floats:
        """To add to the logits. A word with nothing allowed still halts."""
        return (IMPOSSIBLE * ~self.allowed * np.where(self.kinds == HALT, 1, 4)).astype(np.float32)

    def best(self, values: Floats) -> Ints:
        """The option with the highest value, for each word."""
        peaks = np.full(self.words, -np.inf, values.dtype)
        np.maximum.at(peaks, self.owners, values)
        tied = np.flatnonzero(values == peaks[self.owners])[::-1]
        chosen = np.zeros(self.words, np.int64)
        chosen[self.owners[tied]] = tied
        return chosen

    def labelled(self, scores: Scores[Floats], among: Ints) -> list[tuple[Ints, Floats]]:
        """For each layer, which of these options take a label there, and their label scores."""
        kinds, layers = self.kinds[among], self.layers[among]
        found = []
        for kind, tables in ((TAG, scores.tags), (LINK, scores.labels)):
            for layer, table in enumerate(tables):
                places = np.flatnonzero((kinds == kind) & (layers == layer))
                found.append((places, table[self.asked[among[places]]]))
        return found


def sequential_steps(state: State) -> list[tuple[int, int]]:
    """A pipeline's first steps, as a kind of option and a layer: each tag, and then each tree."""
    trees = [index for index, layer in enumerate(state.arc_layers) if layer.kind == "tree"]
    return [(TAG, index) for index in range(len(state.tag_layers))] + [(LINK, i) for i in trees]


def _allowed(state: State, question: Question, settings: DecodingSettings) -> tuple[Bools, Bools]:
    words, pairs = question
    may_halt = np.ones((len(words), 1), bool)
    may_tag, may_link = ~state.tags.fixed[words], ~state.arcs.fixed[pairs]
    may_withdraw = may_link & (state.arcs.labels[pairs] > 0) & ~state.required[pairs]
    is_graph = np.array([layer.kind == "graph" for layer in state.arc_layers], bool)
    may_withdraw &= is_graph & settings.withdraw
    if settings.order == "sequential":
        schedule = sequential_steps(state)
        kind, layer = schedule[state.step] if state.step < len(schedule) else (HALT, -1)
        may_halt &= kind == HALT
        may_tag &= (kind == TAG) & (np.arange(may_tag.shape[1]) == layer)
        may_link &= (
            is_graph if kind == HALT else (kind == LINK) & (np.arange(len(is_graph)) == layer)
        )
    return np.hstack([may_halt, may_tag]), np.stack([may_link, may_withdraw], 2)


def choose(
    options: Options, scores: Scores[Floats], random: np.random.Generator | None = None
) -> Actions:
    """Each word's likeliest action or, given a generator, a sampled one."""
    gates = np.concatenate([scores.word_gates[:, 1:].ravel(), scores.pair_gates.ravel()])
    logits = gates[: len(options.kinds)] + options.mask()
    if random:
        chosen = options.best(logits + random.gumbel(size=len(logits)))
    else:
        totals = logits.copy()
        for places, table in options.labelled(scores, np.arange(len(logits))):
            totals[places] += table.max(1)
        chosen = options.best(totals)

    # A word is often torn over what to do first. That is no doubt about what it then does.
    labels, chances = np.zeros(options.words, np.int64), np.ones(options.words, np.float32)
    for places, table in options.labelled(scores, chosen):
        noisy = table + random.gumbel(size=table.shape) if random else table
        labels[places] = best_labels(noisy)[0]
        chances[places] = np.exp(table[np.arange(len(table)), labels[places] - 1])
    rival = chosen[options.owners]
    same_layer = (options.kinds == options.kinds[rival]) & (options.layers == options.layers[rival])
    rivals = np.flatnonzero(same_layer | (options.kinds == HALT))
    odds = np.exp(np.minimum(logits[rivals] - logits[rival[rivals]], 60))
    return Actions(chosen, labels, chances / np.bincount(options.owners[rivals], odds))


def take_single_step(state: State, options: Options, actions: Actions) -> list[Change]:
    """Carry out every action, removing whatever conflicts with it."""
    state.step += 1
    kinds, layers, rows = (
        each[actions.options] for each in (options.kinds, options.layers, options.rows)
    )
    changes = []

    def write(actors: Ints, of_tags: bool, rows: Ints, layers: Ints, labels: Ints) -> None:
        cells = state.tags if of_tags else state.arcs
        old = cells.labels[rows, layers]
        cells.set(rows, layers, labels, state.step)
        changes.append(Change(actors, of_tags, rows, layers, old, cells.labels[rows, layers]))

    def act(actors: Ints, of_tags: bool = False) -> None:
        cells, at = state.tags if of_tags else state.arcs, (rows[actors], layers[actors])
        write(actors, of_tags, *at, actions.labels[actors])
        cells.confidence[at] = actions.chances[actors]

    def attach(actors: Ints, layer: int, as_only_root: bool) -> None:
        """A word's new head displaces its old one, and a new root displaces the old root."""
        built = state.built(layer)
        displacers = np.full(state.grid.size, -1)
        displacers[state.dependents[rows[actors]]] = actors
        by = displacers[state.dependents[built]]
        if as_only_root:
            by_root = np.full(state.grid.size, -1)
            by_root[state.heads[rows[actors]]] = actors
            by = np.maximum(by, by_root[state.heads[built]])
        gone = (by >= 0) & (built != rows[by])
        write(
            by[gone], False, built[gone], np.full(gone.sum(), layer), np.zeros(gone.sum(), np.int64)
        )
        act(actors)

    act(np.flatnonzero(kinds == TAG), of_tags=True)
    for index, layer in enumerate(state.arc_layers):
        actors = np.flatnonzero((kinds >= LINK) & (layers == index))
        if layer.kind == "graph":
            act(actors)
            continue
        rivals = (state.grid.positions[state.heads[rows[actors]]] == 0) & (not layer.several_roots)
        attach(actors[~rivals], index, as_only_root=False)
        actors = actors[rivals]
        while len(actors):  # Rival roots go one after another, and the likeliest goes last.
            turn = Runs(state.heads[rows[actors]]).argmax(-actions.chances[actors])
            attach(actors[turn], index, as_only_root=True)
            actors = np.delete(actors, turn)
    return changes


def note_chances(state: State, question: Question, scores: Scores[Floats]) -> None:
    """For repair: the arcs that stand come first, and then those that a word was inclined to."""
    by_dependent = Runs(state.dependents[question.pairs])
    for layer in range(len(state.arc_layers)):
        inclination = by_dependent.softmax(scores.pair_gates[:, layer, 0])
        stands = state.arcs.labels[question.pairs, layer] > 0
        state.chances[question.pairs, layer] = np.where(stands, 1, inclination / 2)


def unfinished(
    state: State, question: Question, options: Options, actions: Actions, settings: DecodingSettings
) -> Question:
    """The next question: all of each sentence in which some word has not halted."""
    going = np.zeros(len(state.grid.lengths), bool)
    going[state.grid.sentences[question.words[options.kinds[actions.options] != HALT]]] = True
    if settings.order == "sequential" and state.step <= len(sequential_steps(state)):
        going[:] = True
    if state.step >= settings.step_limit:
        going[:] = False
    words = state.grid.is_word & going[state.grid.sentences]
    return Question.about(state, words, words)
