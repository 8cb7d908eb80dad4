"""What a run needs to go on after a kill: one safetensors file, replaced whole."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor

from arcbraid.errors import CheckpointError

Weights = dict[str, Tensor]


@dataclass
class Position:
    """How far a run has come. Random draws are seeded from it, so it holds no generator."""

    phase: int = 0
    updates: int = 0
    phase_updates: int = 0
    phase_start: float | None = None
    """The value of `seconds` at which the phase began."""
    seconds: float = 0.0
    words: int = 0
    evaluations: int = 0
    stale_evaluations: int = 0
    best_score: float = -1.0


@dataclass
class Checkpoint:
    path: Path
    fingerprint: str
    position: Position = field(default_factory=Position)
    weights: Weights = field(default_factory=dict)
    best: Weights = field(default_factory=dict)
    optimizers: Weights = field(default_factory=dict)

    def save(self) -> None:
        tensors = {
            f"{part}/{name}": tensor.detach().cpu().contiguous()
            for part in ("weights", "best", "optimizers")
            for name, tensor in getattr(self, part).items()
        }
        notes = {"position": json.dumps(asdict(self.position)), "fingerprint": self.fingerprint}
        draft = self.path.with_suffix(".part")
        safetensors.torch.save_file(tensors, draft, notes)
        draft.replace(self.path)

    @classmethod
    def load(cls, path: Path, fingerprint: str) -> "Checkpoint":
        try:
            with safetensors.safe_open(path, "pt") as file:
                notes = file.metadata()
            tensors = safetensors.torch.load(path.read_bytes())
        except safetensors.SafetensorError as error:
            problem = f"{path} is damaged ({error})"
            raise CheckpointError(problem, "start again with --overwrite") from None
        if notes["fingerprint"] != fingerprint:
            raise CheckpointError(
                f"{path.parent} is from a run with other files, settings or seed",
                "repeat that run's options with --resume, or start again with --overwrite",
            )
        checkpoint = cls(path, fingerprint, Position(**json.loads(notes["position"])))
        for key, tensor in tensors.items():
            part, _, name = key.partition("/")
            getattr(checkpoint, part)[name] = tensor
        return checkpoint


def optimizer_tensors(optimizers: Sequence[torch.optim.Optimizer]) -> Weights:
    return {
        f"{number}/{parameter}/{name}": tensor
        for number, optimizer in enumerate(optimizers)
        for parameter, state in optimizer.state_dict()["state"].items()
        for name, tensor in state.items()
    }


def restore_optimizers(optimizers: Sequence[torch.optim.Optimizer], tensors: Weights) -> None:
    states = [optimizer.state_dict() for optimizer in optimizers]
    for key, tensor in tensors.items():
        number, parameter, name = key.split("/")
        states[int(number)]["state"].setdefault(int(parameter), {})[name] = tensor
    for optimizer, state in zip(optimizers, states, strict=True):
        optimizer.load_state_dict(state)
