"""The one training loop: phases of updates, with dev scores and checkpoints along the way."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np
import torch

from arcbraid.errors import SettingsError
from arcbraid.settings import Phase
from arcbraid.training.checkpoint import Checkpoint, Weights, optimizer_tensors, restore_optimizers
from arcbraid.training.objectives import objective_for
from arcbraid.training.optimizer import build_optimizers
from arcbraid.training.preparation import Setup
from arcbraid.training.replicas import Replicas
from arcbraid.training.report import Report

_WARM_UP = 0.03
_CHECKPOINT_SECONDS = 60


@dataclass
class Loop:
    setup: Setup
    report: Report
    checkpoint: Checkpoint
    replicas: Replicas
    dtype: torch.dtype
    clock: Callable[[], float]
    """The seconds that the run has taken, those before a kill included."""
    deadline: float | None
    """The time on that clock by which the whole run must be over."""

    def __post_init__(self) -> None:
        self.network, self.settings = self.setup.network, self.setup.settings
        self.examples = self.setup.examples
        self._next_save = self.clock() + _CHECKPOINT_SECONDS
        self._evaluation_seconds = 0.0

    def run(self) -> None:
        """Train from the checkpoint's position, and leave the best weights in the network."""
        phases, position = self.settings.training.phases, self.checkpoint.position
        if self.checkpoint.weights:
            self.network.load_state_dict(self.checkpoint.weights)
        with self.report.bar:
            while position.phase < len(phases):
                self._run_phase(phases[position.phase], phases[position.phase :])
                self.network.load_state_dict(self.checkpoint.best)
                self.checkpoint.optimizers = {}
                position.phase += 1
                position.phase_start = None
                position.phase_updates = position.evaluations = position.stale_evaluations = 0
                self._save([])

    def _run_phase(self, phase: Phase, phases_left: Sequence[Phase]) -> None:
        position = self.checkpoint.position
        kind = objective_for(phase, self.settings)
        layers = self.setup.model.inventory.layers
        objective = self.replicas.synchronised(
            kind(self.network, layers, self.settings, self.examples)
        )
        optimizers = build_optimizers(self.network, self.settings.training, self.dtype)
        restore_optimizers(optimizers, self.checkpoint.optimizers)
        start = position.phase_start = position.phase_start or self.clock()
        share = phase.share / sum(each.share for each in phases_left)
        per_epoch = self.examples.batches_per_epoch
        epochs = phase.epochs or np.clip(phase.updates / per_epoch, *phase.epoch_range)

        def progress() -> float:
            """By updates or by time, whichever is further on."""
            done = position.phase_updates / (epochs * per_epoch)
            if self.deadline is not None:
                # After the last update come the export, and several more passes over dev.
                seconds = share * (self.deadline - 5 * self._evaluation_seconds - start)
                done = max(done, (self.clock() - start) / max(seconds, 1e-9))
            return self.replicas.agree([min(1.0, float(done))])[0]

        peak = phase.learning_rate * (
            self.settings.training.fine_tuning if self.setup.initial else 1
        )
        while True:
            done = progress()
            warmth = max(done / _WARM_UP, position.phase_updates / 100, 0.01)
            rate = peak * (min(warmth, 1 - done) if phase.decay else 1)
            self._update(objective, optimizers, rate)
            done = progress()
            self.report.advance(phase.objective, done, self.clock() - start)
            if int(done * phase.evaluations) > position.evaluations:
                position.evaluations = int(done * phase.evaluations)
                self._evaluate(phase, rate)
                if done == 1 or position.stale_evaluations == phase.patience:
                    return
                self._save(optimizers)
            elif self.clock() > self._next_save:
                self._save(optimizers)

    def _update(
        self, objective: torch.nn.Module, optimizers: Sequence[torch.optim.Optimizer], rate: float
    ) -> None:
        began = time.perf_counter()
        position, training = self.checkpoint.position, self.settings.training
        number = position.updates * self.replicas.count + self.replicas.rank
        random = np.random.default_rng([self.examples.seed, position.phase, number])
        torch.manual_seed(random.integers(1 << 62))
        # Under dropout a policy errs more than it will in parsing, and is rewarded for abstaining.
        phase = training.phases[position.phase]
        self.network.begin_training(dropout=phase.objective != "reinforce")
        # Replicas share a batch, so that they make the same updates as one process would.
        share = self.replicas.rank, self.replicas.count
        for batch in self.examples.parts(position.updates, *share, training.accumulation):
            with self._precision():
                loss = objective(batch, random)
            (loss.total * self.replicas.count / self.examples.batch_words).backward()
        norm = torch.nn.utils.clip_grad_norm_(
            self.network.parameters(), training.clip, foreach=True
        )
        if not norm.isfinite():
            raise SettingsError("training has diverged; lower the phase's learning_rate")
        for optimizer in optimizers:
            for group in optimizer.param_groups:
                group["lr"] = rate * group.get("share", 1)
            optimizer.step()
            optimizer.zero_grad(set_to_none=False)  # Fresh memory costs a page fault a page.

        words = self.examples.words_in(position.updates)
        position.updates += 1
        position.phase_updates += 1
        position.words += words
        notes = {"loss": loss.total.item() / len(batch.grid.words), **loss.notes}
        self.report.update(words, time.perf_counter() - began, notes)

    def _evaluate(self, phase: Phase, rate: float) -> None:
        position, began = self.checkpoint.position, self.clock()
        self.network.eval()
        with self._precision():
            scores = self.setup.evaluate() if self.replicas.leads else {}
        self._evaluation_seconds = self.clock() - began
        [score] = self.replicas.agree([fmean(scores.get(name, 0) for name in self.setup.selected)])
        is_best = score >= position.best_score
        position.stale_evaluations = (
            0 if score > position.best_score else position.stale_evaluations + 1
        )
        if is_best:
            position.best_score = score
            self.checkpoint.best = self._weights()
        record = {
            "phase": position.phase,
            "objective": phase.objective,
            "seconds": round(self.clock(), 1),
            "epoch": round(position.words / self.examples.words_per_epoch, 2),
            "updates": position.updates,
            "learning_rate": round(rate, 8),
        }
        self.report.evaluation(record, scores, is_best)

    def _precision(self) -> torch.autocast:
        return torch.autocast(self.network.device.type, self.dtype, self.dtype != torch.float32)

    def _weights(self) -> Weights:
        return {name: tensor.clone() for name, tensor in self.network.state_dict().items()}

    def _save(self, optimizers: Sequence[torch.optim.Optimizer]) -> None:
        if not self.replicas.leads:
            return
        self.checkpoint.weights = self._weights()
        self.checkpoint.optimizers = optimizer_tensors(optimizers)
        began = self.checkpoint.position.seconds = self.clock()
        self.checkpoint.save()
        # A transformer's checkpoint takes seconds to write.
        self._next_save = began + max(_CHECKPOINT_SECONDS, 100 * (self.clock() - began))
