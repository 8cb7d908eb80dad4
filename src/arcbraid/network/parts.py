"""Small modules that several networks use."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from arcbraid.decoding.arrays import IMPOSSIBLE
from arcbraid.runtime.inventory import Labels


def rows(table: Tensor, indices: Tensor) -> Tensor:
    """`table[indices]`, with a faster gradient and a plain Gather in ONNX."""
    return table.index_select(0, indices)


def drop_units(x: Tensor, rate: float, training: bool) -> Tensor:
    """Dropout with one mask for all of the first axis, which is far cheaper to draw."""
    return x * nn.functional.dropout(torch.ones_like(x[:1]), rate) if training else x


def small_embedding(count: int, width: int) -> nn.Embedding:
    embedding = nn.Embedding(count, width)
    nn.init.normal_(embedding.weight, std=0.2)
    return embedding


class Linear(nn.Linear):
    """Over [rows, width]. In bfloat16 it rounds the number of rows up.

    The CPU library compiles a kernel for each new shape, which would take a third of training.
    """

    def forward(self, input: Tensor) -> Tensor:
        if not torch.is_autocast_enabled("cpu"):
            return super().forward(input)
        count = len(input)
        spare = -count % max(64, 1 << max(0, count.bit_length() - 4))
        padded = torch.cat([input.bfloat16(), input.new_zeros(spare, input.shape[1]).bfloat16()])
        return super().forward(padded)[:count]


class Output(Linear):
    """A linear layer whose rows are separate scores. It starts with no opinion."""

    def reset_parameters(self) -> None:
        nn.init.normal_(self.weight, std=0.01)
        nn.init.zeros_(self.bias)


class SummedEmbeddings(nn.ModuleList):
    """One table for each column of ids."""

    def __init__(self, counts: Sequence[int], width: int) -> None:
        super().__init__(small_embedding(count, width) for count in counts)

    def forward(self, ids: Tensor, total: Tensor) -> Tensor:
        for column, table in enumerate(self):
            total = total + rows(table.weight, ids[:, column])  # type: ignore[arg-type]
        return total


class AddRows(torch.autograd.Function):
    """`target.index_add(0, indices, values)`, which torch would export cell by cell."""

    @staticmethod
    def forward(context: Any, target: Tensor, indices: Tensor, values: Tensor) -> Tensor:
        context.save_for_backward(indices)
        return target.index_add(0, indices[:, 0], values)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None, Tensor]:
        return gradients[0], None, rows(gradients[0], context.saved_tensors[0][:, 0])

    @staticmethod
    def symbolic(graph: Any, target: Any, indices: Any, values: Any) -> Any:
        added = graph.op("ScatterND", target, indices, values, reduction_s="add")
        return added.setType(target.type())


def sum_rows(values: Tensor, indices: Tensor, count: int) -> Tensor:
    """[count, width]: each row is the sum of the values sent to it."""
    values = values.float()
    return AddRows.apply(values.new_zeros(count, values.shape[1]), indices[:, None], values)


class ArcLabeller(nn.Module):
    """Label logits for one layer. A label stays on the root, or off it, as it was in training."""

    forbidden: Tensor

    def __init__(self, width: int, labels: Labels) -> None:
        super().__init__()
        self.output = Output(width, len(labels.names))
        allowed = [
            [name in seen for name in labels.names]
            for seen in map(
                set, (labels.from_words or labels.names, labels.from_root or labels.names)
            )
        ]
        self.register_buffer("forbidden", IMPOSSIBLE * ~torch.tensor(allowed))  # [2, K]

    def forward(self, pairs: Tensor, from_root: Tensor) -> Tensor:
        return self.output(pairs).float() + rows(self.forbidden, from_root)


def pair_mask(lengths: Tensor, positions: Tensor) -> Tensor:
    """[B, T, T], to add to scores by dependent and head: no padding as head, and no loops."""
    padding = (positions > lengths[:, None]).float()[:, None, :]
    return (padding + (positions == positions[:, None]).float()) * IMPOSSIBLE
