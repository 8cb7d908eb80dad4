"""The networks, defined once in PyTorch. Shapes are named as in `arcbraid.decoding`."""

from arcbraid.network.bernard import bernard_network
from arcbraid.network.fast import fast_network
from arcbraid.network.peng import PengStages
from arcbraid.network.stages import Stages
from arcbraid.network.words import Pretrained
from arcbraid.runtime.inventory import Inventory
from arcbraid.settings import NetworkSettings, WordSettings


def build_network(
    settings: NetworkSettings, words: WordSettings, inventory: Inventory, pretrained: Pretrained
) -> Stages:
    if settings.kind == "bernard2021":
        return bernard_network(settings, words, inventory, pretrained)
    if settings.kind == "peng2017":
        return PengStages(settings, words, inventory, pretrained)
    return fast_network(settings, words, inventory, pretrained)


__all__ = ["Stages", "build_network"]
