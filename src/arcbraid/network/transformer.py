"""A Hugging Face encoder, made quick to fine-tune on a CPU and fit to be traced."""

import json
from typing import Any

import torch
from torch import Tensor, nn

from arcbraid.errors import require
from arcbraid.network.parts import Linear, drop_units


class Transformer(nn.Module):
    def __init__(self, body: Any) -> None:
        super().__init__()
        self.body = body
        self.width: int = body.config.hidden_size
        self.padding: int = body.config.pad_token_id or 0
        if getattr(body, "pooler", None):
            body.pooler = None
        # Most rows never occur in a treebank, and would fall out of step with those that do.
        body.get_input_embeddings().requires_grad_(False)
        for parent in list(body.modules()):
            for name, child in parent.named_children():
                if type(child) is nn.Linear:
                    child.__class__ = _Flattening
                elif type(child) is nn.Dropout:
                    setattr(parent, name, _Dropout(child.p))

    @classmethod
    def untrained(cls, definition: str) -> "Transformer":
        """From the text that `definition` gave, with no download."""
        require("train", "transformers")
        from transformers import AutoConfig, AutoModel  # Late: it takes seconds.

        config = AutoConfig.for_model(**json.loads(definition))
        return cls(AutoModel.from_config(config, attn_implementation="eager", dtype=torch.float32))

    def definition(self) -> str:
        config = self.body.config.to_dict()
        config.pop("_name_or_path", None)  # A shared model should not tell of its maker's folders.
        return json.dumps(config, indent=1)

    def forward(self, pieces: Tensor) -> Tensor:
        """From windows [N, L] of ids plus 1, padded with 0, to vectors [N * L, width]."""
        ids = torch.where(pieces > 0, pieces - 1, self.padding)
        return self.body(input_ids=ids, attention_mask=(pieces > 0).long())[0].flatten(0, 1)


def transformers_in(network: nn.Module) -> nn.ModuleList:
    return nn.ModuleList(each for each in network.modules() if isinstance(each, Transformer))


class _Flattening(Linear):
    """Over any number of axes, as the one matrix product that export can quantise."""

    def forward(self, input: Tensor) -> Tensor:
        flat = super().forward(input.reshape(-1, self.in_features))
        return flat.reshape(*input.shape[:-1], self.out_features)


class _Dropout(nn.Dropout):
    def forward(self, input: Tensor) -> Tensor:
        return drop_units(input, self.p, self.training)
