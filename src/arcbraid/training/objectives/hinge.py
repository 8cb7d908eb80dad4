"""The structured hinge loss of Peng et al. (2017): max_y [S(y) + c(y, gold)] - S(gold), and L2."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor, nn

from arcbraid.decoding.ad3 import Problem, Solution
from arcbraid.decoding.arrays import Bools, Floats, Ints
from arcbraid.decoding.candidates import Candidates, TaskScores
from arcbraid.decoding.joint import SHARPNESS, JointDecoder
from arcbraid.decoding.parts import Parts
from arcbraid.network.peng import PengStages
from arcbraid.network.stages import to_numpy
from arcbraid.training.examples import Batch
from arcbraid.training.objectives.base import Loss, Objective

_UNTAGGED = 0.1  # The share of sentences shown without their tags, so that a model can do without.


class Hinge(Objective):
    @cached_property
    def decoder(self) -> JointDecoder:
        network = cast(PengStages, self.network)
        return JointDecoder(network.settings, network.grammar)

    def forward(self, batch: Batch, random: np.random.Generator) -> Loss:
        grid, gold, settings = batch.grid, batch.gold, self.decoder.settings
        tagged = random.random(len(grid.lengths)) >= _UNTAGGED
        known = replace(gold, tags=gold.tags * tagged[grid.sentences, None])
        inputs = self.drop_words(batch, random)
        candidates = Candidates(
            self.network.run, inputs, grid, self.layers, settings, known, to_numpy
        )
        state, labels = candidates.state, candidates.known
        # An arc that nobody has ruled out takes no part.
        allowed = (candidates.survived & gold.complete[state.dependents]) | (labels != 0)
        scores = [candidates.score(task, np.flatnonzero(own)) for task, own in enumerate(allowed.T)]
        hinge, notes = self.hinge(state.heads, allowed, scores, labels)
        pruning = self.shortlist_loss(candidates.priors, batch)
        if settings.label_likelihood:
            pruning = pruning + settings.label_likelihood * self.label_loss(allowed, scores, labels)
        penalty = settings.l2 / 2 * len(grid.lengths) * self.squared_norm()
        notes["hinge"] = hinge.item()
        notes = {name: total / len(grid.words) for name, total in notes.items()}
        return Loss(hinge + pruning + penalty, notes)

    def hinge(
        self, heads: Ints, allowed: Bools, scores: Sequence[TaskScores[Tensor]], gold: Ints
    ) -> tuple[Tensor, dict[str, float]]:
        """The loss of the relaxed best graphs over the allowed [P, A] arcs."""
        parts = self.decoder.parts(allowed, [own.map(to_numpy) for own in scores], gold, False)
        problem, listed = parts.problem(heads), parts.labelled

        settings = self.decoder.settings
        is_gold = gold[listed.pairs, listed.tasks] == listed.labels + 1
        costs = np.where(is_gold, -settings.missing_cost, settings.false_cost)
        costs *= np.array(self.arc_weights)[listed.tasks]
        augmented = replace(problem, labelled=replace(listed, scores=listed.scores + costs))
        best = self.decoder.solve(augmented)

        cost = float((costs * (best.labelled - is_gold)).sum())
        gain = self.gain_over_gold(parts, scores, problem, best, gold != 0, is_gold)
        return gain + cost, {"cost": cost, "ad3_iterations": float(best.iterations.sum())}

    def gain_over_gold(
        self,
        parts: Parts,
        scores: Sequence[TaskScores[Tensor]],
        problem: Problem,
        best: Solution,
        gold_arcs: Bools,
        gold_labelled: Bools,
    ) -> Tensor:
        """S(best) - S(gold). The values of `best` are constants, whole or not."""
        gold_predicates = np.zeros(best.predicates.shape, bool)
        gold_predicates.flat[problem.arc_predicates[gold_arcs.ravel()]] = True
        listed, excess = parts.labelled, best.labelled - gold_labelled
        terms: list[tuple[Tensor, Floats]] = []
        for task, own in enumerate(scores):
            wrong = np.flatnonzero((listed.tasks == task) & (excess != 0))
            cells: Any = parts.rows[listed.pairs[wrong], task], listed.labels[wrong]
            terms += [
                (own.predicates, best.predicates[:, task] - gold_predicates[:, task]),
                (own.arcs, (best.arcs - gold_arcs)[parts.allowed[:, task], task]),
                (own.labels[cells], excess[wrong]),
            ]
        # Few cross-task parts differ from the gold, and only those are scored with gradients.
        left = {False: best.cross_arcs, True: best.cross_labelled}
        for group in parts.groups:
            values, left[group.labelled] = np.split(left[group.labelled], [len(group.members)])
            on = gold_labelled if group.labelled else gold_arcs.ravel()
            excess = values - on[group.members].all(1)
            if len(wrong := np.flatnonzero(excess)):
                terms.append((parts.cross_scores(group.take(wrong), scores), excess[wrong]))
        weights = np.concatenate([weight for _, weight in terms], dtype=np.float32)
        return (torch.cat([score for score, _ in terms]) * self.tensor(weights)).sum()

    def label_loss(
        self, allowed: Bools, scores: Sequence[TaskScores[Tensor]], gold: Ints
    ) -> Tensor:
        """Teaches every label at once, where the hinge moves only the gold and its best rival."""
        loss = scores[0].arcs.new_zeros(())
        for task, own in enumerate(scores):
            targets = gold[allowed[:, task], task] - 1
            rows = np.flatnonzero(targets >= 0)
            logits = SHARPNESS * own.labels[self.tensor(rows)]
            loss = loss + nn.functional.cross_entropy(
                logits, self.tensor(targets[rows]), reduction="sum"
            )
        return loss

    def squared_norm(self) -> Tensor:
        """Of the weight matrices. Adam would shrink the rows of rare words to nothing."""
        return torch.cat([matrix.flatten() for matrix in self.matrices]).square().sum()

    @cached_property
    def matrices(self) -> list[Tensor]:
        layers = [each for each in self.network.modules() if isinstance(each, nn.Linear | nn.LSTM)]
        return [weight for each in layers for weight in each.parameters() if weight.dim() > 1]

    def drop_words(self, batch: Batch, random: np.random.Generator) -> dict[str, Ints]:
        """A word seen c times loses its form and its pretrained vector at a rate of α / (c + α)."""
        pieces, features, types = (batch.inputs[name] for name in ("pieces", "features", "types"))
        alpha, types = self.decoder.settings.word_dropout, types.copy()
        counts = self.form_counts[features[types.flat[batch.grid.words], 0]]
        dropped = batch.grid.words[random.random(len(counts)) * (counts + alpha) < alpha]
        unknown = features[types.flat[dropped]]
        unknown[:, 0] = 0
        types.flat[dropped] = len(features) + np.arange(len(dropped))
        if not self.settings.words.encoder:  # A transformer still reads the word.
            pieces = np.pad(pieces, ((0, len(dropped)), (0, 0)))
        return batch.inputs | {
            "pieces": pieces,
            "features": np.concatenate([features, unknown]),
            "types": types,
        }

    @cached_property
    def form_counts(self) -> Ints:
        """How many words of the corpus use each row of the table of forms."""
        batches = map(self.examples.batch, range(self.examples.batches_per_epoch))
        forms = [b.inputs["features"][b.inputs["types"].flat[b.grid.words], 0] for b in batches]
        return np.bincount(np.concatenate(forms))
