"""The networks, defined once in PyTorch. Shapes are named as in `arcbraid.decoding`."""

from torch import Tensor

from arcbraid.network.bernard import bernard_network
from arcbraid.network.fast import fast_network
from arcbraid.network.peng import PengStages
from arcbraid.network.stages import Stages
from arcbraid.runtime.inventory import Inventory
from arcbraid.settings import NetworkSettings, WordSettings


def build_network(
    settings: NetworkSettings, words: WordSettings, inventory: Inventory, vectors: Tensor | None
) -> Stages:
    if settings.kind == "bernard2021":
        return bernard_network(settings, words, inventory, vectors)
    if settings.kind == "peng2017":
        return PengStages(settings, words, inventory, vectors)
    return fast_network(settings, words, inventory, vectors)


__all__ = ["Stages", "build_network"]
