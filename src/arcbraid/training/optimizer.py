"""AdamW, with Muon's orthogonalised updates for the hidden matrices if asked."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

from arcbraid.network.parts import Output
from arcbraid.network.transformer import transformers_in
from arcbraid.settings import TrainingSettings

_NEWTON_SCHULZ = 3.4445, -4.7750, 2.0315


class Muon(torch.optim.Optimizer):
    """Momentum with all singular values set near 1 (Jordan et al. 2024), scaled as Adam's update.

    Torch's own takes one matrix at a time and always in bfloat16, which many CPUs only emulate.
    """

    def __init__(self, matrices: Iterable[Tensor], weight_decay: float, dtype: torch.dtype) -> None:
        super().__init__(matrices, {"lr": 0.0, "momentum": 0.9, "weight_decay": weight_decay})
        self.dtype = dtype

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        [group] = self.param_groups
        alike = defaultdict(list)
        for matrix in group["params"]:
            if matrix.grad is not None:
                velocity = self.state[matrix].setdefault("velocity", torch.zeros_like(matrix))
                velocity.lerp_(matrix.grad, 1 - group["momentum"])
                alike[matrix.shape].append((matrix, matrix.grad.lerp(velocity, group["momentum"])))
        for shape, pairs in alike.items():
            updates = _orthogonalise(torch.stack([update for _, update in pairs]).to(self.dtype))
            for (matrix, _), update in zip(pairs, updates, strict=True):
                matrix.mul_(1 - group["lr"] * group["weight_decay"])
                matrix.add_(update, alpha=-group["lr"] * 0.2 * max(shape) ** 0.5)


def _orthogonalise(x: Tensor) -> Tensor:
    """[matrices, rows, columns], by five Newton-Schulz iterations."""
    if x.shape[1] > x.shape[2]:
        return _orthogonalise(x.mT.contiguous()).mT
    linear, cubic, quintic = _NEWTON_SCHULZ
    x = x / x.norm(dim=(1, 2), keepdim=True).clamp(min=1e-12)
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(
            x, torch.baddbmm(gram, gram, gram, beta=cubic, alpha=quintic), x, beta=linear
        )
    return x


def build_optimizers(
    network: nn.Module, settings: TrainingSettings, dtype: torch.dtype
) -> list[torch.optim.Optimizer]:
    """Each group's `share` says how much of the learning rate it gets."""
    hidden, tables, vectors = [], [], []
    transformers = transformers_in(network)
    pretrained = set(transformers.modules())
    for module in network.modules():
        if module in pretrained:
            continue
        is_hidden = isinstance(module, nn.Linear | nn.LSTM) and not isinstance(module, Output)
        for parameter in module.parameters(recurse=False):
            if parameter.dim() == 1:
                vectors.append(parameter)
            elif is_hidden and settings.optimizer == "muon":
                hidden.append(parameter)
            else:
                tables.append(parameter)
    groups: list[dict[str, Any]] = [
        {"params": tables, "weight_decay": settings.weight_decay},
        {"params": vectors, "weight_decay": 0.0},
        {"params": transformers.parameters(), "weight_decay": 0.0, "share": settings.encoder_rate},
    ]
    adam = torch.optim.AdamW(groups, betas=settings.betas, fused=True)
    return [adam, Muon(hidden, settings.weight_decay, dtype)] if hidden else [adam]
