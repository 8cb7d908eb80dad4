"""What every objective starts from: an episode with gradients, and the gold on its pairs."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn

from arcbraid.annotation import Layer
from arcbraid.decoding.arrays import Floats, Ints
from arcbraid.decoding.episode import Episode
from arcbraid.decoding.view import Scores
from arcbraid.network.stages import Stages, to_numpy
from arcbraid.settings import LayerSettings, Settings
from arcbraid.training.examples import Batch, Examples
from arcbraid.training.objectives.rewards import Rewards


@dataclass
class Loss:
    total: Tensor
    """Summed over the batch."""
    notes: dict[str, float] = field(default_factory=dict)
    """Figures for the log, as means for one word."""


class Objective(nn.Module):
    def __init__(
        self, network: Stages, layers: Sequence[Layer], settings: Settings, examples: Examples
    ) -> None:
        super().__init__()
        self.network = network
        self.layers = layers
        self.settings = settings
        self.examples = examples
        weights = [settings.layers.get(layer.name, LayerSettings()).weight for layer in layers]
        self.tag_weights = [
            w for w, layer in zip(weights, layers, strict=True) if layer.kind == "tag"
        ]
        self.arc_weights = [
            w for w, layer in zip(weights, layers, strict=True) if layer.kind != "tag"
        ]

    @cached_property
    def rewards(self) -> Rewards:
        return Rewards(self.examples, self.settings.training.reinforcement.step_penalty)

    def forward(self, batch: Batch, random: np.random.Generator) -> Loss:
        raise NotImplementedError

    def tensor(self, array: np.typing.NDArray[np.generic]) -> Tensor:
        return torch.as_tensor(array, device=self.network.device)

    def begin(self, batch: Batch) -> tuple[Episode[Tensor], Ints]:
        """An episode whose pairs include the gold ones, and their gold labels [P, A]."""
        odds = min(self.settings.decoding.shortlist, self.settings.training.shortlist)
        episode = Episode(
            self.network.run,
            batch.inputs,
            batch.grid,
            self.layers,
            self.settings.decoding.model_copy(update={"shortlist": odds}),
            batch.gold.keys,
            to_numpy,
        )
        return episode, batch.gold.on_pairs(episode.state.keys)

    def shortlist_loss(self, priors: Sequence[Tensor], batch: Batch) -> Tensor:
        """Teaches the encoder's scores for all pairs, whichever objective trains the steps."""
        gold = batch.gold
        loss = torch.zeros((), device=self.network.device)
        arc_layers = [layer for layer in self.layers if layer.kind != "tag"]
        for index, (layer, prior) in enumerate(zip(arc_layers, priors, strict=True)):
            if not prior.requires_grad:
                continue
            keys = self.tensor(gold.keys[gold.layers == index])
            if layer.kind == "tree":
                loss = loss - prior.log_softmax(1).flatten()[keys].sum()
            else:
                # The cross-entropy of a sigmoid, on the words whose arcs are all known.
                complete = self.tensor(gold.complete[:, index])
                loss = loss + (nn.functional.softplus(prior).sum(1) * complete).sum()
                loss = loss - (prior.flatten()[keys] * complete[keys // prior.shape[1]]).sum()
        return loss


def detached(scores: Scores[Tensor]) -> Scores[Floats]:
    return Scores(
        to_numpy(scores.word_gates),
        to_numpy(scores.pair_gates),
        [to_numpy(table) for table in scores.tags],
        [to_numpy(table) for table in scores.labels],
    )


def log_sum_exp_by(values: Tensor, groups: Tensor, count: int) -> Tensor:
    """[count]: the log of the summed exponentials of each group's values."""
    peaks = values.new_full((count,), -torch.inf).scatter_reduce(0, groups, values.detach(), "amax")
    sums = values.new_zeros(count).index_add(0, groups, (values - peaks[groups]).exp())
    return peaks + sums.clamp(min=1e-30).log()
