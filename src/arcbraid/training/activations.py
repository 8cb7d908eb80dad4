"""Watching what each linear layer is given, so that int8 can be fitted to it."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor, nn

from arcbraid.network.transformer import transformers_in
from arcbraid.training.quantize import Channels, Range

_CLIPPED = 0.002


class RangeWatcher:
    def __init__(self) -> None:
        self.lows: list[Tensor] = []
        self.highs: list[Tensor] = []

    def see(self, rows: Tensor) -> None:
        self.lows.append(rows.amin(1))
        self.highs.append(rows.amax(1))

    def fit(self) -> Range:
        """A few outlying rows are better clipped than allowed to coarsen the scale for all."""
        lows, highs = torch.cat(self.lows).numpy(), torch.cat(self.highs).numpy()
        return Range(float(np.quantile(lows, _CLIPPED)), float(np.quantile(highs, 1 - _CLIPPED)))


class ChannelWatcher:
    def __init__(self) -> None:
        self.extremes: list[Tensor] = []
        self.means: list[Tensor] = []

    def see(self, rows: Tensor) -> None:
        self.extremes += rows.aminmax(dim=0)
        self.means.append(rows.mean(0))

    def fit(self) -> Channels:
        centre = torch.stack(self.means).mean(0)
        reach = (torch.stack(self.extremes) - centre).abs().amax(0)
        # The root leaves half of a channel's excess to the weights (SmoothQuant; Xiao et al. 2023).
        return Channels(
            centre.numpy(), (reach / (reach.median() + 1e-9)).clamp(min=1).sqrt().numpy()
        )


Watcher = RangeWatcher | ChannelWatcher


@contextmanager
def watch_linears(network: nn.Module) -> Iterator[dict[nn.Module, Watcher]]:
    """A watcher for each linear layer that gets any rows within the block."""
    pretrained = set(transformers_in(network).modules())
    watchers: dict[nn.Module, Watcher] = {}

    def see(module: nn.Module, inputs: tuple[Tensor]) -> None:
        if inputs[0].numel():
            kind = ChannelWatcher if module in pretrained else RangeWatcher
            watchers.setdefault(module, kind()).see(inputs[0].flatten(0, -2))

    linears = [module for module in network.modules() if isinstance(module, nn.Linear)]
    hooks = [each.register_forward_pre_hook(see) for each in linears]
    try:
        yield watchers
    finally:
        for hook in hooks:
            hook.remove()
