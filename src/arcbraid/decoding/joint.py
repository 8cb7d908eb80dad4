"""Decoding for Peng et al. (2017): prune, score the parts, and let AD3 choose all arcs at once."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from arcbraid.annotation import Layer
from arcbraid.decoding.ad3 import CrossParts, Graphs, Problem, Solution, round_solution, solve
from arcbraid.decoding.arrays import IMPOSSIBLE, Bools, Floats, Ints, sigmoid
from arcbraid.decoding.candidates import Candidates, TaskScores
from arcbraid.decoding.episode import Network
from arcbraid.decoding.grammar import Grammar
from arcbraid.decoding.parts import Parts
from arcbraid.decoding.repair import repair
from arcbraid.decoding.state import UNLABELLED, Grid, Known, State
from arcbraid.settings import DecodingSettings, PengSettings

log = logging.getLogger(__name__)

SHARPNESS = 2.0
"""Training asks for margins of about 1. This brings scores near the scale of log odds."""


@dataclass
class JointDecoder:
    """Stands in for `episode.decode`."""

    settings: PengSettings
    grammar: Grammar
    _warned: bool = False

    def __call__(
        self,
        network: Network[Floats],
        inputs: Mapping[str, Any],
        grid: Grid,
        layers: Sequence[Layer],
        settings: DecodingSettings,
        given: Known | None = None,
    ) -> State:
        self._warn_of_missing_tags(given)
        candidates = Candidates(network, inputs, grid, layers, self.settings, given)
        state = candidates.state
        if given:
            state.keep(given)
        problem = self.problem(candidates)
        graphs = round_solution(problem, self.solve(problem))

        listed, chosen = problem.labelled, np.flatnonzero(graphs.labelled)
        pairs, tasks, labels = np.stack([listed.pairs, listed.tasks, listed.labels])[:, chosen]
        state.step += 1
        # A given arc may bear the stand-in label. What the user wrote replaces it in the end.
        real = np.array(self.grammar.label_counts)
        state.arcs.set(pairs, tasks, np.minimum(labels + 1, real[tasks]), state.step)
        state.arcs.confidence[pairs, tasks] = sigmoid(SHARPNESS * margins(problem, graphs))
        if settings.repair:
            for task, prior in enumerate(state.priors):
                state.chances[:, task] = sigmoid(prior.ravel()[state.keys])
            for task, added in enumerate(repair(state)):
                if len(added):
                    self._label(candidates, task, added)
        return state

    def problem(self, candidates: Candidates[Floats]) -> Problem:
        """Given arcs are required, and a word whose arcs are all given may take no other."""
        state, given = candidates.state, candidates.known
        allowed = (candidates.survived & ~state.complete[state.dependents]) | state.required
        scores = [candidates.score(task, np.flatnonzero(own)) for task, own in enumerate(allowed.T)]
        problem = self.parts(allowed, scores, given, alone=True).problem(state.heads)
        return _require(problem, given) if given.any() else problem

    def parts(
        self, allowed: Bools, scores: Sequence[TaskScores[Floats]], known: Ints, alone: bool
    ) -> Parts:
        return Parts(self.grammar, allowed, scores, known, alone, self.settings.labels_per_arc)

    def solve(self, problem: Problem) -> Solution:
        return solve(
            problem, tolerance=self.settings.tolerance, max_iterations=self.settings.iterations
        )

    def _label(self, candidates: Candidates[Floats], task: int, added: Ints) -> None:
        """Give each arc that repair has added the best label that its head may still use."""
        state, scores = candidates.state, candidates.score(task, added)
        for pair, arc, labels in zip(added[:, None], scores.arcs, scores.labels, strict=True):
            siblings = state.arcs.labels[state.heads == state.heads[pair], task]
            used = np.isin(np.arange(1, len(labels) + 1), siblings)
            best = (labels + IMPOSSIBLE / 4 * (used & self.grammar.deterministic[task])).argmax()
            state.arcs.set(pair, task, int(best) + 1, state.step)
            state.arcs.confidence[pair, task] = sigmoid(SHARPNESS * (arc + labels[best]))

    def _warn_of_missing_tags(self, given: Known | None) -> None:
        if self.settings.tags and not self._warned and not (given and given.tags.any()):
            self._warned = True
            names = ",".join(self.settings.tags)
            log.warning(
                f"this model reads {names} tags, and some sentences came without; it parses "
                f"better from a file that has them, with --keep {names}"
            )


def _require(problem: Problem, given: Ints) -> Problem:
    """Force the given [P, A] arcs on. Each has one label in the problem.

    Determinism is only what training happened to see, so a user's arcs may break it. Those that
    do, and those whose label is not known, take a stand-in label that a head may repeat.
    """
    listed = problem.labelled
    required = given[listed.pairs, listed.tasks] != 0
    labelled = np.flatnonzero(required & (given[listed.pairs, listed.tasks] != UNLABELLED))
    stands_in = required.copy()
    stands_in[labelled[np.unique(problem.seats(labelled), return_index=True)[1]]] = False
    spare = np.array([len(flags) for flags in problem.deterministic])[listed.tasks]
    return replace(
        problem,
        labelled=replace(listed, labels=np.where(stands_in, spare, listed.labels)),
        deterministic=[np.append(flags, False) for flags in problem.deterministic],
        required_labelled=required,
    )


def margins(problem: Problem, graphs: Graphs) -> Floats:
    """For each chosen labelled arc, the score that is lost by dropping or relabelling it alone."""
    arcs, chosen = problem.labelled_arcs, graphs.labelled
    present = graphs.labels.ravel() >= 0
    siblings = np.bincount(problem.arc_predicates[present], minlength=graphs.predicates.size)
    predicates = problem.predicate_scores.ravel() * (siblings == 1)
    unlabelled = problem.arc_scores.ravel() + predicates[problem.arc_predicates]
    unlabelled += _support(problem.cross_arcs, present)
    gains = unlabelled[arcs] + problem.labelled.scores + _support(problem.cross_labelled, chosen)
    rivals = np.zeros(len(present))
    np.maximum.at(rivals, arcs[~chosen], gains[~chosen])
    return gains[chosen] - rivals[arcs[chosen]]


def _support(parts: CrossParts, on: Bools) -> Floats:
    """For each variable, the summed scores of its parts whose other members are on."""
    members_on = np.append(on, True)[parts.members]  # The member -1 is always on.
    others_on = members_on.sum(1, keepdims=True) - members_on == 2
    rows, columns = np.nonzero(others_on & (parts.members >= 0))
    return np.bincount(parts.members[rows, columns], parts.scores[rows], len(on)).astype(float)
