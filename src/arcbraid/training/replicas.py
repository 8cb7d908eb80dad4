"""Data-parallel training under `torchrun`. A plain run is a group of one."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import distributed, nn


@dataclass(frozen=True)
class Replicas:
    device: torch.device
    rank: int = 0
    count: int = 1

    @property
    def leads(self) -> bool:
        """The leader alone scores, reports and writes."""
        return self.rank == 0

    def agree(self, values: Sequence[float]) -> list[float]:
        """The leader's values, once it gets here. Whatever steers the loop must pass through."""
        if self.count == 1:
            return list(values)
        tensor = torch.tensor(values, dtype=torch.float64, device=self.device)
        distributed.broadcast(tensor, 0)
        return tensor.tolist()

    def wait(self) -> None:
        if self.count > 1:
            distributed.barrier()

    def synchronised(self, objective: nn.Module) -> nn.Module:
        """The objective, with its gradients averaged over the replicas."""
        if self.count == 1:
            return objective
        # A batch that lacks a layer gives that layer's weights no gradient.
        return nn.parallel.DistributedDataParallel(
            objective, forward_sync_buffers=False, find_unused_parameters=True
        )


@contextmanager
def join_replicas(device: torch.device) -> Iterator[Replicas]:
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield Replicas(device)
        return
    if device.type == "cuda":
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield Replicas(device, distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()
