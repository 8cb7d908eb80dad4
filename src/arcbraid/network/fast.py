"""The default network. Nothing in it has the size of words x words x labels.

The encoder runs once and gives every pair a cheap score. Each step then looks again at the open
words and their shortlisted pairs, in the light of the annotation so far.
"""

import torch
from torch import Tensor, nn

from arcbraid.decoding.arrays import IMPOSSIBLE
from arcbraid.decoding.view import DISTANCES, KINSHIPS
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
from arcbraid.network.words import BiLstm, Pretrained, WordEmbedder
from arcbraid.runtime.inventory import Inventory, Labels
from arcbraid.settings import FastSettings, WordSettings

_FARTHEST = 16  # Greater distances share one score.


def fast_network(
    settings: FastSettings, words: WordSettings, inventory: Inventory, pretrained: Pretrained
) -> Stages:
    encoder = Encoder(settings, words, inventory, pretrained)
    return Stages({"encoder": encoder, "step": Step(settings, inventory)})


def pair_layout(types: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
    """What a `PairScorer` needs of a batch: distance ids [T, T] and a mask [B, T, T]."""
    positions = torch.arange(types.shape[1], device=types.device)
    distances = (positions - positions[:, None]).clamp(-_FARTHEST, _FARTHEST) + _FARTHEST
    return distances.masked_fill(positions == 0, 2 * _FARTHEST + 1), pair_mask(lengths, positions)


class PairScorer(nn.Module):
    """A low-rank bilinear score, plus one for distance, for every pair in one layer."""

    forbidden: Tensor

    def __init__(self, width: int, rank: int, labels: Labels) -> None:
        super().__init__()
        self.is_tree = labels.layer.kind == "tree"
        self.as_dependent = Linear(width, rank)
        self.as_head = Linear(width, rank)
        distances = torch.arange(-_FARTHEST, _FARTHEST + 2).abs()  # the last is from the root
        self.by_distance = nn.Parameter(-1.5 * distances.float().log1p() - 2)
        has_tops = self.is_tree or labels.from_root
        self.register_buffer("forbidden", torch.zeros(len(distances)))
        self.forbidden[-1] = 0 if has_tops else IMPOSSIBLE

    def forward(self, memory: Tensor, distances: Tensor, mask: Tensor) -> Tensor:
        shape = mask.shape[0], mask.shape[1], -1
        dependents = self.as_dependent(memory).reshape(shape)
        heads = self.as_head(memory).reshape(shape)
        by_distance = nn.functional.embedding(
            distances, (self.by_distance + self.forbidden)[:, None]
        )
        scores = (dependents @ heads.transpose(1, 2)).float() + by_distance.squeeze(2) + mask
        scores = scores.flatten(0, 1)  # [W, T]
        # Unlike a softmax, a maximum does not change by a bit with the amount of padding.
        return scores - scores.amax(1, keepdim=True).detach() if self.is_tree else scores


class Encoder(nn.Module):
    def __init__(
        self,
        settings: FastSettings,
        words: WordSettings,
        inventory: Inventory,
        pretrained: Pretrained,
    ) -> None:
        super().__init__()
        width = 2 * settings.lstm_width
        self.embed = WordEmbedder(
            pretrained,
            words.buckets,
            settings.feature_width,
            settings.input_width,
            settings.feature_dropout,
        )
        self.context = BiLstm(
            settings.input_width, settings.lstm_width, settings.lstm_layers, settings.dropout
        )
        self.bypass = Linear(
            settings.input_width, width
        )  # Lemmas and tags hang on the word itself.
        self.word_dropout = settings.word_dropout
        self.scorers = nn.ModuleList(
            PairScorer(width, settings.arc_rank, labels) for labels in inventory.arcs
        )

    def forward(
        self, pieces: Tensor, features: Tensor, types: Tensor, lengths: Tensor
    ) -> tuple[Tensor, ...]:
        """The memory [W, width], and each layer's priors [W, T]."""
        words = self.embed(pieces, features)
        tokens = nn.functional.embedding(types.t(), words)  # [T, B, width]
        if self.training:
            tokens = tokens * (torch.rand_like(tokens[:, :, :1]) >= self.word_dropout)
        in_context = self.context(tokens, lengths).transpose(0, 1).flatten(0, 1)
        itself = self.bypass(nn.functional.dropout(words, self.context.dropout, self.training))
        memory = in_context + rows(itself, types.flatten())
        distances, mask = pair_layout(types, lengths)
        paired = memory if self.embed.transformer else in_context
        return memory, *(score(paired, distances, mask) for score in self.scorers)


class Step(nn.Module):
    def __init__(self, settings: FastSettings, inventory: Inventory) -> None:
        super().__init__()
        width, small, pair = 2 * settings.lstm_width, settings.state_width, settings.pair_width
        arc_ids = [1 + len(labels.names) for labels in inventory.arcs]
        trees = [labels for labels in inventory.arcs if labels.layer.kind == "tree"]
        tree_ids = 1 + len(trees[0].names) if trees else 1
        self.arc_layers = len(arc_ids)

        self.send = Linear(width, small)
        self.own_tags = SummedEmbeddings([1 + len(each.names) for each in inventory.tags], small)
        self.messages = SummedEmbeddings([2 * count for count in arc_ids], small)
        self.expand = Linear(width + 3 * small, width)
        self.contract = Linear(width, width)
        self.word_gates = Output(width, 2 + len(inventory.tags))
        self.taggers = nn.ModuleList(Output(width, len(each.names)) for each in inventory.tags)

        self.as_dependent = Linear(width, pair)
        self.as_head = Linear(width, pair)
        self.distances = small_embedding(DISTANCES, small)
        self.crossings = small_embedding(2 * KINSHIPS, small)
        self.own_arcs = SummedEmbeddings(arc_ids, small)
        self.kinships = SummedEmbeddings([KINSHIPS * tree_ids] * 2, small)
        self.join = Linear(2 * pair + small, 3 * pair // 2)
        self.pair_gates = Output(3 * pair // 2, 2 * max(1, len(arc_ids)))
        self.labellers = nn.ModuleList(ArcLabeller(3 * pair // 2, each) for each in inventory.arcs)

    def forward(
        self,
        memory: Tensor,
        words: Tensor,
        tags: Tensor,
        senders: Tensor,
        inboxes: Tensor,
        messages: Tensor,
        asked: Tensor,
        dependents: Tensor,
        heads: Tensor,
        arcs: Tensor,
        priors: Tensor,
        from_root: Tensor,
        distances: Tensor,
        kinships: Tensor,
        crossings: Tensor,
    ) -> tuple[Tensor, ...]:
        """Takes what `decoding.view.observe` gives, and returns the fields of `Scores`."""
        x = rows(memory, words)
        outbox = self.send(memory)
        own = self.own_tags(tags, rows(outbox, words))
        sent = self.messages(messages, rows(outbox, senders)).relu()
        received = sum_rows(sent, inboxes, 2 * x.shape[0]).reshape(-1, 2 * outbox.shape[1])
        # A word with dozens of dependents must not leave the range that int8 was fitted to.
        seen = torch.cat([x, torch.cat([own, 0.5 * received], 1).tanh().to(x.dtype)], 1)
        x = x + self.contract(self.expand(seen).relu())

        tagged = rows(x, asked)
        tag_scores = [tagger(tagged).float().log_softmax(1) for tagger in self.taggers]

        dependent, head = rows(self.as_dependent(x), dependents), rows(self.as_head(x), heads)
        joins = rows(self.distances.weight, distances) + rows(self.crossings.weight, crossings)
        joins = self.kinships(kinships, self.own_arcs(arcs, joins))
        pairs = torch.cat(
            [(dependent + head).relu(), (dependent * head).tanh(), joins.to(head.dtype)], 1
        )
        pairs = self.join(pairs).relu()
        gates = self.pair_gates(pairs).float().reshape(-1, max(1, self.arc_layers), 2)
        if self.arc_layers:
            gates = gates + torch.stack([priors, torch.zeros_like(priors)], 2)
        label_scores = [label(pairs, from_root).log_softmax(1) for label in self.labellers]
        return self.word_gates(tagged).float(), gates, *tag_scores, *label_scores
