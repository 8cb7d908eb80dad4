"""The network of Bernard 2021, which reads the whole sentence and its state again at every step."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from arcbraid.decoding.arrays import IMPOSSIBLE
from arcbraid.network.parts import (
    ArcLabeller,
    Linear,
    Output,
    SummedEmbeddings,
    pair_mask,
    rows,
    small_embedding,
    sum_rows,
)
from arcbraid.network.stages import Stages
from arcbraid.network.words import VECTOR_SCALE, BiLstm, Pretrained, anchored
from arcbraid.runtime.features import PREFIXES
from arcbraid.runtime.inventory import Inventory, Labels
from arcbraid.settings import BernardSettings, WordSettings

_GAIN = 3  # brings an LSTM's small outputs near unit size
_SHAPE, _PREFIX, _SUFFIX = 1, 2, 2 + PREFIXES  # columns of the hashed features


def bernard_network(
    settings: BernardSettings, words: WordSettings, inventory: Inventory, pretrained: Pretrained
) -> Stages:
    encoder = BaseEncoder(settings, words, inventory, pretrained)
    step = Step(settings, encoder.width, inventory)
    for module in step.modules():
        if isinstance(module, Linear):  # The stack is deep, and has no shortcut for the signal.
            nn.init.kaiming_normal_(module.weight, nonlinearity="relu")
    return Stages({"encoder": encoder, "step": step})


class BaseEncoder(nn.Module):
    """The part of the base encoding (Appendix A) that does not depend on the state."""

    vectors: Tensor | None
    forbidden: Tensor

    def __init__(
        self,
        settings: BernardSettings,
        words: WordSettings,
        inventory: Inventory,
        pretrained: Pretrained,
    ) -> None:
        super().__init__()
        vectors = pretrained if isinstance(pretrained, Tensor) else None
        self.register_buffer("vectors", vectors)
        self.affixes = nn.Embedding(words.buckets, settings.affix_width)
        nn.init.normal_(self.affixes.weight, std=0.02)
        self.width = 3 * settings.affix_width + (0 if vectors is None else vectors.shape[1])
        has_tops = [each.layer.kind == "tree" or bool(each.from_root) for each in inventory.arcs]
        self.register_buffer("forbidden", IMPOSSIBLE * ~torch.tensor(has_tops, dtype=torch.bool))

    def forward(
        self, pieces: Tensor, features: Tensor, types: Tensor, lengths: Tensor
    ) -> tuple[Tensor, ...]:
        embedded = 3 * self.affixes(features)
        parts = [
            embedded[:, _SHAPE],
            embedded[:, _PREFIX : _PREFIX + 3].sum(1),
            embedded[:, _SUFFIX : _SUFFIX + 3].sum(1),
        ]
        if self.vectors is not None:
            counts = (pieces > 0).float().sum(1, keepdim=True).clamp(min=1)
            parts.append(
                nn.functional.embedding(pieces, self.vectors).float().sum(1) * VECTOR_SCALE / counts
            )
        positions = torch.arange(types.shape[1], device=types.device)
        mask = pair_mask(lengths, positions).flatten(0, 1)
        priors = [
            mask + (positions == 0) * self.forbidden[layer] for layer in range(len(self.forbidden))
        ]
        return rows(torch.cat(parts, 1), types.flatten()), *priors


class GraphEncoder(nn.Module):
    """Sums a dense layer over each word's parents, or over its children, in one layer."""

    def __init__(self, input_width: int, label_width: int, width: int, labels: Labels) -> None:
        super().__init__()
        self.labels = small_embedding(1 + len(labels.names), label_width)
        self.dense = Linear(input_width + label_width, width)

    def forward(self, x: Tensor, senders: Tensor, receivers: Tensor, labels: Tensor) -> Tensor:
        """Rows whose label is 0 are arcs of other layers, or go the other way."""
        used = labels.nonzero()[:, 0]
        sent = torch.cat([rows(x, rows(senders, used)).float(), self.labels(rows(labels, used))], 1)
        return sum_rows(self.dense(sent).relu(), rows(receivers, used), x.shape[0])


class Representation(nn.Module):
    """One layer of Figure 1: a BiLSTM, gated with an encoding of each tree and graph."""

    def __init__(self, input_width: int, settings: BernardSettings, inventory: Inventory) -> None:
        super().__init__()
        width = 2 * settings.lstm_width
        self.lstm = BiLstm(input_width + 2, settings.lstm_width, 2, settings.dropout)
        # A tree is read both ways, each at half the width. A graph is read upward only.
        self.encoders = nn.ModuleList(
            nn.ModuleList(
                GraphEncoder(width, settings.label_width, width // ways, labels)
                for _ in range(ways)
            )
            for labels in inventory.arcs
            for ways in [2 if labels.layer.kind == "tree" else 1]
        )
        self.gates = nn.Parameter(torch.zeros(len(inventory.arcs)))
        self.width = width * max(1, len(inventory.arcs))

    def forward(
        self, x: Tensor, lengths: Tensor, senders: Tensor, inboxes: Tensor, messages: Tensor
    ) -> Tensor:
        sentences = anchored(x).reshape(lengths.shape[0], -1, x.shape[1] + 2).transpose(0, 1)
        h = self.lstm(sentences.contiguous(), lengths).transpose(0, 1).flatten(0, 1)
        receivers, labels = inboxes // 2, messages // 2
        directions = inboxes - 2 * receivers
        outputs = []
        for layer, encoders in enumerate(self.encoders):
            ways = [
                encode(h, senders, receivers, labels[:, layer] * (directions == way))
                for way, encode in enumerate(encoders.children())
            ]
            gate = self.gates[layer].sigmoid()
            outputs.append(gate * h + (1 - gate) * torch.cat(ways, 1))
        return _GAIN * (torch.cat(outputs, 1) if outputs else h)


def _two_layers(input_width: int, width: int) -> nn.Sequential:
    return nn.Sequential(Linear(input_width, width), nn.ReLU(), Linear(width, width), nn.ReLU())


class ArcNetwork(nn.Module):
    """MLP([v_i; v_j; e_ij]) for one layer, with its first matrix applied to each part apart."""

    def __init__(self, input_width: int, width: int, labels: Labels) -> None:
        super().__init__()
        self.as_dependent = Linear(input_width, width)
        self.as_head = Linear(input_width, width)
        self.current = small_embedding(1 + len(labels.names), width)
        self.hidden = Linear(width, width)
        self.label = ArcLabeller(width, labels)
        self.withdraw = Output(width, 1)

    def forward(
        self, x: Tensor, dependents: Tensor, heads: Tensor, current: Tensor, from_root: Tensor
    ) -> tuple[Tensor, Tensor]:
        pairs = rows(self.as_dependent(x), dependents) + rows(self.as_head(x), heads)
        pairs = pairs + rows(self.current.weight.to(pairs.dtype), current)
        pairs = self.hidden(pairs.relu()).relu()
        return self.label(pairs, from_root), self.withdraw(pairs).float()


class Step(nn.Module):
    def __init__(self, settings: BernardSettings, base_width: int, inventory: Inventory) -> None:
        super().__init__()
        hidden = settings.mlp_width
        self.tag_width = settings.tag_width
        self.own_tags = SummedEmbeddings(
            [1 + len(each.names) for each in inventory.tags], self.tag_width
        )
        self.dense = Linear(base_width + self.tag_width + len(inventory.arcs), hidden)
        first = Representation(hidden, settings, inventory)
        self.layers = nn.ModuleList([first, Representation(first.width, settings, inventory)])
        self.word_network = _two_layers(first.width, hidden)
        self.halt = Output(hidden, 1)
        self.taggers = nn.ModuleList(Output(hidden, len(each.names)) for each in inventory.tags)
        self.baseline = nn.Sequential(_two_layers(first.width, hidden), Output(hidden, 1))
        self.arc_networks = nn.ModuleList(
            ArcNetwork(first.width, hidden, each) for each in inventory.arcs
        )

    def forward(
        self,
        memory: Tensor,
        words: Tensor,
        lengths: Tensor,
        tags: Tensor,
        tops: Tensor,
        sender_slots: Tensor,
        inboxes: Tensor,
        messages: Tensor,
        asked: Tensor,
        dependents: Tensor,
        heads: Tensor,
        arcs: Tensor,
        priors: Tensor,
        from_root: Tensor,
    ) -> tuple[Tensor, ...]:
        """Takes what `decoding.view.observe` gives for whole sentences."""
        own = self.own_tags(tags, memory.new_zeros(tags.shape[0], self.tag_width))
        x = self.dense(torch.cat([rows(memory, words), own, tops], 1)).relu()
        for layer in self.layers:
            x = layer(x, lengths, sender_slots, inboxes, messages)

        asked_words = rows(x, asked)
        hidden = self.word_network(asked_words)
        tag_gates, tag_scores = _factorise([tagger(hidden).float() for tagger in self.taggers])
        word_gates = torch.cat(
            [self.baseline(asked_words).float(), self.halt(hidden).float(), *tag_gates], 1
        )

        outputs = [
            network(x, dependents, heads, arcs[:, layer], from_root)
            for layer, network in enumerate(self.arc_networks)
        ]
        arc_gates, label_scores = _factorise([labels for labels, _ in outputs])
        pair_gates = [
            torch.cat([gate + priors[:, layer, None], withdraw], 1)
            for layer, (gate, (_, withdraw)) in enumerate(zip(arc_gates, outputs, strict=True))
        ]
        stacked = torch.stack(pair_gates, 1) if pair_gates else priors[:, :, None]
        return word_gates, stacked, *tag_scores, *label_scores


def _factorise(logits: Sequence[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
    """A gate and label log probabilities that sum to the logits: still the paper's softmax."""
    gates = [each.logsumexp(1, keepdim=True) for each in logits]
    return gates, [each - gate for each, gate in zip(logits, gates, strict=True)]
