"""The network of Peng, Thomson and Smith (2017). Its five models differ in two settings.

The stage `encoder` reads the words and prunes. The stages `task0`, `task1`, ... score the parts of
one graph layer each, and share no weights.
"""

from copy import deepcopy

import torch
from torch import Tensor, nn

from arcbraid.network.fast import PairScorer, pair_layout
from arcbraid.network.parts import ArcLabeller, Linear, Output, rows, small_embedding
from arcbraid.network.stages import Stages
from arcbraid.network.words import BiLstm, Pretrained, WordEmbedder
from arcbraid.runtime.inventory import Inventory, Labels
from arcbraid.settings import PengSettings, WordSettings

# Margins are about 1. Unscaled, one update of ψ could move a score by more than that.
_SCORE_SCALE = 0.25
_SURE = 8.0  # Log odds beyond this say no more.


class PengStages(Stages):
    def __init__(
        self,
        settings: PengSettings,
        words: WordSettings,
        inventory: Inventory,
        pretrained: Pretrained,
    ) -> None:
        encoder = Encoder(settings, words, inventory, pretrained)
        super().__init__({"encoder": encoder})
        for task, labels in enumerate(inventory.arcs):
            self[f"task{task}"] = TaskScorer(settings, encoder.width, labels)
        # Its objective decodes, and so needs these.
        assert inventory.grammar
        self.settings, self.grammar = settings, inventory.grammar


class TokenEmbedder(nn.Module):
    """A word's vector, and beside it an embedding of each input tag."""

    def __init__(
        self,
        settings: PengSettings,
        words: WordSettings,
        inventory: Inventory,
        pretrained: Pretrained,
    ) -> None:
        super().__init__()
        self.words = WordEmbedder(
            pretrained,
            words.buckets,
            settings.feature_width,
            settings.input_width,
            settings.feature_dropout,
        )
        self.tags = nn.ModuleList(
            small_embedding(1 + len(labels.names), settings.tag_width)
            for labels in inventory.inputs
        )

    def forward(self, pieces: Tensor, features: Tensor, types: Tensor, tags: Tensor) -> Tensor:
        """[T, B, width], within [-1, 1]."""
        parts = [nn.functional.embedding(types.t(), self.words(pieces, features))]
        for column, table in enumerate(self.tags):
            parts.append(table(tags[:, column].reshape_as(types).t()).tanh().to(parts[0].dtype))
        return torch.cat(parts, 2)


class Encoder(nn.Module):
    def __init__(
        self,
        settings: PengSettings,
        words: WordSettings,
        inventory: Inventory,
        pretrained: Pretrained,
    ) -> None:
        super().__init__()
        input_width = settings.input_width + settings.tag_width * len(inventory.inputs)

        def lstm() -> BiLstm:
            return BiLstm(input_width, settings.lstm_width, settings.lstm_layers, settings.dropout)

        tasks = len(inventory.arcs)
        embedders = [
            TokenEmbedder(settings, words, inventory, deepcopy(pretrained))
            for _ in range(tasks if settings.sharing == "none" else 1)
        ]
        for embedder in embedders[1:]:  # The frozen vectors are stored once.
            embedder.words.register_buffer("vectors", embedder.words.vectors, persistent=False)
        self.embedders = nn.ModuleList(embedders)
        self.shared = None if settings.sharing == "none" else lstm()
        self.own = nn.ModuleList(lstm() for _ in range(tasks * (settings.sharing != "shared")))
        self.width = 2 * settings.lstm_width * (2 if settings.sharing == "freda" else 1)
        self.pruners = nn.ModuleList(
            PairScorer(self.width, settings.pruner_rank, labels) for labels in inventory.arcs
        )

    def forward(
        self, pieces: Tensor, features: Tensor, types: Tensor, lengths: Tensor, tags: Tensor
    ) -> tuple[Tensor, ...]:
        """Each task's memory [W, width], and then each task's log odds of every arc [W, T]."""
        tokens = [embed(pieces, features, types, tags) for embed in self.embedders]
        shared = [self.shared(tokens[0], lengths)] if self.shared else []
        memories = []
        for task in range(len(self.pruners)):
            own = [self.own[task](tokens[task % len(tokens)], lengths)] if self.own else []
            memories.append(torch.cat(own + shared, 2).transpose(0, 1).flatten(0, 1))

        distances, mask = pair_layout(types, lengths)
        pairs = zip(self.pruners, memories, strict=True)
        return *memories, *(prune(memory, distances, mask) for prune, memory in pairs)


class TaskScorer(nn.Module):
    """s(p) = φ(p) · ψ(p) for predicates, unlabelled arcs and labelled arcs."""

    def __init__(self, settings: PengSettings, width: int, labels: Labels) -> None:
        super().__init__()
        self.pruner_weight = settings.pruner_weight
        hidden = self.hidden = settings.mlp_width
        # The first layer of φ on [h_i; h_j] is a sum of two terms, each computed once for a word.
        self.as_head = Linear(width, 3 * hidden)
        self.as_dependent = Linear(width, 2 * hidden)
        self.deeper = nn.ModuleList(
            nn.Sequential(
                *(
                    module
                    for _ in range(settings.mlp_layers - 1)
                    for module in (Linear(hidden, hidden), nn.Tanh())
                )
            )
            for _ in range(3)
        )
        self.predicate = Output(hidden, 1)
        self.arc = Output(hidden, 1)
        self.label = ArcLabeller(hidden, labels)
        self.cross = nn.ModuleList(  # U and V for unlabelled parts, and for labelled ones
            Linear(hidden, settings.rank, bias=False) for _ in range(4 * (settings.order > 1))
        )

    def forward(
        self, memory: Tensor, heads: Tensor, dependents: Tensor, from_root: Tensor, odds: Tensor
    ) -> tuple[Tensor, ...]:
        """The fields of `decoding.candidates.TaskScores`, for these arcs."""
        alone, as_head = self.as_head(memory).split([self.hidden, 2 * self.hidden], 1)
        pairs = rows(as_head, heads) + rows(self.as_dependent(memory), dependents)
        firsts = alone.tanh(), *pairs.tanh().split([self.hidden] * 2, 1)
        predicate, arc, labelled = (rest(x) for rest, x in zip(self.deeper, firsts, strict=True))
        head_start = self.pruner_weight * odds.clamp(-_SURE, _SURE)
        scores = (
            self.predicate(_SCORE_SCALE * predicate).float()[:, 0],
            self.arc(_SCORE_SCALE * arc).float()[:, 0] + head_start,
            self.label(_SCORE_SCALE * labelled, from_root),
        )
        if not self.cross:
            return scores
        sides = arc, self.arc.weight, labelled, self.label.output.weight  # φ, ψ, φ, ψ
        u, v, labelled_u, labelled_v = (
            project(_SCORE_SCALE**0.5 * side).float()
            for project, side in zip(self.cross, sides, strict=True)
        )
        return *scores, u * v, labelled_u, labelled_v
