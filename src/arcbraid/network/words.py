"""From word types to vectors, and from vectors to vectors in context."""

import torch
from torch import Tensor, nn

from arcbraid.network.parts import Linear, drop_units, rows
from arcbraid.network.transformer import Transformer
from arcbraid.runtime.features import FEATURES

Pretrained = Tensor | Transformer | None
"""What is known of words before training: a table of frozen vectors, or a whole encoder."""

VECTOR_SCALE = 1 / 32
"""Frozen vectors have unit variance, and are stored as int8 in steps of this."""

_INPUT_GAIN = 3.0
_SATURATED = 20.0  # sigmoid and tanh are exactly 1 here


class WordEmbedder(nn.Module):
    """Pretrained vectors and hashed features, as one vector within [-1, 1] for each type."""

    vectors: Tensor | None

    def __init__(
        self, pretrained: Pretrained, buckets: int, feature_width: int, width: int, dropout: float
    ) -> None:
        super().__init__()
        vectors = pretrained if isinstance(pretrained, Tensor) else None
        self.transformer = pretrained if isinstance(pretrained, Transformer) else None
        self.register_buffer("vectors", vectors)  # [1 + pieces, vector width]; row 0 is zero
        self.features = nn.Embedding(buckets, feature_width)
        nn.init.normal_(self.features.weight, std=0.02)
        known_width = 0 if vectors is None else vectors.shape[1]
        known_width = self.transformer.width if self.transformer else known_width
        self.project = Linear(2 * known_width + feature_width, width - 2)
        self.norm = nn.LayerNorm(width - 2)
        self.dropout = dropout

    def forward(self, pieces: Tensor, features: Tensor) -> Tensor:
        if self.transformer:
            features, ends = features[:, :FEATURES], features[:, FEATURES:]
        if self.training:
            # The form goes more often, since at parsing time it is the feature most often new.
            rates = torch.full((FEATURES,), self.dropout, device=features.device)
            rates[0] *= 2
            features = features * (torch.rand_like(features, dtype=torch.float) >= rates)
        embedded = rows(self.features.weight, features.flatten())
        parts = [2 * embedded.reshape(-1, FEATURES, self.features.embedding_dim).sum(1)]
        if self.vectors is not None:
            vectors = nn.functional.embedding(pieces, self.vectors).float()  # [U, PIECES, width]
            counts = (pieces > 0).float().sum(1, keepdim=True).clamp(min=1)
            scale = torch.full_like(counts, VECTOR_SCALE)
            if self.training:
                scale = scale * (torch.rand_like(scale) >= self.dropout)
            parts += [vectors[:, 0] * scale, vectors.sum(1) * (scale / counts)]
        if self.transformer:
            in_context = rows(self.transformer(pieces), ends.flatten())
            parts.append(in_context.reshape(-1, 2 * self.transformer.width))
        return anchored(0.3 * self.norm(self.project(torch.cat(parts, 1))))


def anchored(x: Tensor) -> Tensor:
    """Rows [N, width] as input for an `AnchoredLstm`: within [-1, 1], and two columns wider."""
    ones = torch.ones_like(x[:, :1])
    return torch.cat([ones, -ones, x.clamp(-1, 1)], 1)


class AnchoredLstm(nn.Module):
    """A one-way LSTM whose first two units always give +1 and -1.

    ONNX Runtime's int8 LSTM scales its input and state by their range over the whole batch.
    With both ends of the range in every row, the scale is a constant, so that no sentence
    affects another.
    """

    start: Tensor

    def __init__(self, input_width: int, width: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(input_width, width)
        anchors = torch.zeros(width)
        anchors[:2] = torch.tensor([_SATURATED, -_SATURATED])
        self.register_buffer("start", anchors[None, None], persistent=False)
        is_free = (anchors == 0).repeat(4)  # rows of the input, forget, cell and output gates
        with torch.no_grad():
            # Inputs are small, and torch's default would let them fade away within three layers.
            self.lstm.get_parameter("weight_ih_l0").normal_(std=_INPUT_GAIN / input_width**0.5)
            for parameter in self.lstm.parameters():
                mask = is_free if parameter.dim() == 1 else is_free[:, None]
                parameter.mul_(mask)
                parameter.register_hook(lambda grad, mask=mask: grad * mask.to(grad.device))
            opened = anchors.abs()
            self.lstm.get_parameter("bias_ih_l0").add_(torch.cat([opened, opened, anchors, opened]))

    def forward(self, x: Tensor) -> Tensor:
        cell = self.start.expand(1, x.shape[1], -1).to(x.dtype).contiguous()
        return self.lstm(x, (torch.zeros_like(cell), cell))[0]


class BiLstm(nn.Module):
    """Stacked BiLSTMs over [T, B, width]. Its input must lie in [-1, 1] and hold both ends."""

    def __init__(self, input_width: int, width: int, layers: int, dropout: float) -> None:
        super().__init__()
        widths = [input_width] + [2 * width] * (layers - 1)
        self.rightward = nn.ModuleList(AnchoredLstm(each, width) for each in widths)
        self.leftward = nn.ModuleList(AnchoredLstm(each, width) for each in widths)
        self.dropout = dropout

    def forward(self, x: Tensor, lengths: Tensor) -> Tensor:
        # Each sentence is reversed within its own length, so that padding always comes last.
        steps, count = x.shape[:2]
        times = torch.arange(steps, device=x.device)[:, None]
        times = torch.where(times <= lengths, lengths - times, times)
        mirror = (times * count + torch.arange(count, device=x.device)).flatten()

        def reverse(y: Tensor) -> Tensor:
            return rows(y.flatten(0, 1), mirror).reshape(steps, count, -1)

        for rightward, leftward in zip(self.rightward, self.leftward, strict=True):
            x = drop_units(x, self.dropout, self.training)
            x = torch.cat([rightward(x), reverse(leftward(reverse(x)))], 2)
        return drop_units(x, self.dropout, self.training)
