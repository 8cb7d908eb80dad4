"""A stored model's float weights, for further training or for parsing on a GPU."""

from dataclasses import replace

import safetensors.torch
import torch
from torch import Tensor

from arcbraid.errors import SettingsError
from arcbraid.network import build_network
from arcbraid.network.transformer import Transformer
from arcbraid.network.words import Pretrained
from arcbraid.runtime.folder import TRANSFORMER, WEIGHTS, ModelFolder
from arcbraid.runtime.model import Model


def stored_weights(folder: ModelFolder) -> dict[str, Tensor]:
    return safetensors.torch.load(folder.read(WEIGHTS))


def stored_pretrained(folder: ModelFolder, weights: dict[str, Tensor]) -> Pretrained:
    """What `build_network` needs. A transformer gets its weights with the rest of the network."""
    if folder.manifest.words.encoder:
        return Transformer.untrained(folder.read(TRANSFORMER).decode())
    return next((table for name, table in weights.items() if name.endswith(".vectors")), None)


def choose_device(name: str | None) -> torch.device:
    try:
        device = torch.device(name or ("cuda" if torch.cuda.is_available() else "cpu"))
        torch.zeros(1, device=device)
    except (RuntimeError, AssertionError) as error:
        reason = str(error).partition("\n")[0]
        raise SettingsError(
            f"cannot use the device {name!r} ({reason}); try --device cpu"
        ) from None
    return device


def open_on_device(folder: ModelFolder, device: str) -> Model:
    """The model with its float network in place of the int8 one."""
    target, weights, manifest = choose_device(device), stored_weights(folder), folder.manifest
    network = build_network(
        manifest.network, manifest.words, folder.inventory, stored_pretrained(folder, weights)
    )
    network.load_state_dict(weights)
    return replace(Model.open(folder), network=network.to(target).eval().infer)
