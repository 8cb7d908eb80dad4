"""A network is a few named stages, with a decoder's array work between them."""

import inspect
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from arcbraid.decoding.arrays import Floats


def to_numpy(tensor: Tensor) -> Floats:
    return tensor.detach().float().cpu().numpy()


class Stages(nn.ModuleDict):
    """Each stage takes tensors by name and returns a tuple. It becomes one ONNX graph."""

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def run(self, stage: str, inputs: Mapping[str, Any]) -> Sequence[Tensor]:
        device = self.device
        names = self.input_names(stage)
        return self[stage](*(torch.as_tensor(inputs[name], device=device) for name in names))

    def input_names(self, stage: str) -> list[str]:
        """A stage picks what it needs from the inputs that it is offered."""
        return list(inspect.signature(self[stage].forward).parameters)

    def infer(self, stage: str, inputs: Mapping[str, Any]) -> Sequence[Floats]:
        with torch.inference_mode():
            return [to_numpy(output) for output in self.run(stage, inputs)]

    def begin_training(self, dropout: bool) -> None:
        self.train(dropout)
        for module in self.modules():
            if isinstance(module, nn.LSTM):  # On a GPU, it has gradients only in this mode.
                module.train()

    def adopt(self, weights: Mapping[str, Tensor]) -> None:
        """Take the weights of a network with fewer labels or layers, which always come last."""
        own = self.state_dict()
        for name, old in weights.items():
            if not name.endswith("forbidden"):  # These follow from the labels.
                own[name][tuple(slice(size) for size in old.shape)] = old
