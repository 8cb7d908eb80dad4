"""Typed settings. Every default stands here once; presets and `--config` files override them."""

import re
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, ValidationInfo, field_validator

from arcbraid.annotation.layers import Codec

Count = Annotated[int, Field(ge=1)]
Width = Annotated[int, Field(ge=8)]
Share = Annotated[float, Field(ge=0, le=1)]
Rate = Annotated[float, Field(ge=0, lt=1)]


class Section(BaseModel):
    # Schemas are built on first use, so that parsing does not pay for training's settings.
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class WordSettings(Section):
    """What the network is told about a word."""

    vectors: str = "bundled"
    """Frozen vectors: `bundled`, `none`, `hub:NAME` (Hugging Face) or `file:PATH` (GloVe)."""
    vector_width: Width = 192
    """Wider vectors are cut to this by PCA."""
    buckets: Width = 32768
    """Rows of the table that forms, shapes and affixes are hashed into."""
    encoder: str | None = None
    """A Hugging Face encoder, by name or folder. It is fine-tuned, and replaces the vectors."""
    window: Width = 192
    """The most subword pieces that the encoder reads at once."""

    @field_validator("vectors")
    @classmethod
    def _name_a_source(cls, vectors: str) -> str:
        if not re.fullmatch(r"bundled|none|(hub|file):.+", vectors):
            raise ValueError("write bundled, none, hub:NAME or file:PATH")
        return vectors


class FastSettings(Section):
    """The default network: words are encoded once, and each step refines what is still open."""

    kind: Literal["fast"] = "fast"
    feature_width: Width = 64
    input_width: Width = 192
    lstm_width: Width = 128
    """Units in each direction."""
    lstm_layers: Count = 3
    arc_rank: Width = 64
    state_width: Width = 64
    """Width of the embeddings and messages that describe the annotation so far."""
    pair_width: Width = 128
    dropout: Rate = 0.3
    feature_dropout: Annotated[float, Field(ge=0, lt=0.5)] = 0.28
    word_dropout: Rate = 0.1
    """How often a word is hidden from the BiLSTM."""


class BernardSettings(Section):
    """The network of Bernard 2021. The paper gives the first two sizes."""

    kind: Literal["bernard2021"]
    affix_width: Width = 32
    tag_width: Width = 50
    label_width: Width = 32
    lstm_width: Width = 128
    mlp_width: Width = 128
    dropout: Rate = 0.0


class PengSettings(Section):
    """The models of Peng et al. 2017, with their pruner, solver and loss."""

    kind: Literal["peng2017"]
    sharing: Literal["none", "shared", "freda"] = "freda"
    """Each task has its own embeddings and encoder, or all have one, or both kinds of encoder."""
    order: Literal[1, 2, 3] = 3
    """The most tasks that one part joins. With 1, each task is decoded by itself."""
    tags: tuple[str, ...] = ()
    """Tag layers to read as input."""
    feature_width: Width = 32
    input_width: Width = 128
    tag_width: Width = 25
    lstm_width: Width = 200
    lstm_layers: Count = 2
    mlp_width: Width = 100
    mlp_layers: Count = 2
    rank: Width = 100
    """Of the tensors that score cross-task parts."""
    dropout: Rate = 0.25
    feature_dropout: Rate = 0.1
    word_dropout: Annotated[float, Field(ge=0)] = 0.25
    """A word seen c times is hidden at the rate of this / (c + this)."""
    pruner_rank: Width = 48
    pruner_odds: Rate = 0.003
    """The least odds of an arc that is scored."""
    pruner_weight: Annotated[float, Field(ge=0)] = 0.3
    """How much of the pruner's log odds is added to an arc's score."""
    arcs_per_head: Count = 20
    labels_per_arc: Annotated[int, Field(ge=1, le=16)] = 4
    tolerance: Annotated[float, Field(gt=0)] = 1e-3
    iterations: Count = 500
    """AD3 stops at the tolerance, or after so many iterations."""
    false_cost: Annotated[float, Field(ge=0)] = 0.4
    missing_cost: Annotated[float, Field(ge=0)] = 0.6
    """The margins that the loss asks for against a wrong and a missing labelled arc."""
    label_likelihood: Annotated[float, Field(ge=0)] = 1.0
    """The weight of a cross-entropy on the labels of gold arcs, beside the hinge loss."""
    l2: Annotated[float, Field(ge=0)] = 1e-6


NetworkSettings = Annotated[
    FastSettings | BernardSettings | PengSettings, Field(discriminator="kind")
]


class DecodingSettings(Section):
    """How an episode runs."""

    order: Literal["free", "sequential"] = "free"
    """`sequential` decides tags, then trees, then graphs."""
    steps: Literal["wide", "single"] = "wide"
    """A word takes every decision that it is sure of, or one action."""
    thresholds: tuple[Share, ...] = (0.3,)
    """The confidence that each wide step asks for. One more step commits the rest."""
    settled: Share = 0.8
    """A word whose decisions are all this sure is not looked at again."""
    arc_threshold: Share = 0.4
    """The least confidence of a graph's arc. F1 is best served by about half the F1."""
    shortlist: Rate = 0.02
    """Steps consider the pairs that the encoder gives at least these odds. 0 keeps every pair,
    as the `bernard2021` network always does."""
    whole_sentences: bool = False
    """Show a step all of each sentence. Training sets it for the networks that need it."""
    step_limit: Annotated[int, Field(ge=0)] = 0
    """The most single steps. Training sets 0 to 1.5 times what its corpus needs."""
    withdraw: bool = True
    """A single step may take an arc out of a graph."""
    repair: bool = True
    """Make trees and graphs meet their layer's conditions."""


class Phase(Section):
    """One stretch of training, which starts from the best weights so far."""

    objective: Literal["oracle", "goldish", "reinforce", "hinge"] = "oracle"
    """The `peng2017` network has `hinge` alone, and by default."""
    epochs: Annotated[float, Field(gt=0)] | None = None
    """By default, as many as make `updates`, within `epoch_range`."""
    updates: Count = 6000
    epoch_range: tuple[Count, Count] = (30, 150)
    share: Annotated[float, Field(gt=0)] = 1.0
    """This phase's part of `max_minutes`, relative to the other phases."""
    learning_rate: Annotated[float, Field(gt=0)] = 0.015
    decay: bool = True
    """Warm the rate up and then lower it to 0, instead of holding it."""
    evaluations: Count = 8
    patience: Count | None = None
    """Stop after this many evaluations without a better dev score."""


class ReinforcementSettings(Section):
    """Rewards and loss weights, with the values of Bernard 2021."""

    reward: Literal["count", "f1"] = "count"
    """A wrong item costs as much as a right one earns, or only as much as it lowers F1."""
    step_penalty: Annotated[float, Field(ge=0)] = 0.1
    """The cost of a single action, as a share of the mean reward of a word."""
    discount: Share = 0.99
    policy: Annotated[float, Field(ge=0)] = 0.67
    value: Annotated[float, Field(ge=0)] = 0.33
    entropy: Annotated[float, Field(ge=0)] = 0.002
    likelihood: Annotated[float, Field(ge=0)] = 0.2
    """How much of the supervised loss wide steps keep beside their reward."""


class TrainingSettings(Section):
    phases: Annotated[tuple[Phase, ...], Field(min_length=1)] = (Phase(),)
    optimizer: Literal["muon", "adam"] = "muon"
    """`muon` orthogonalises the updates of hidden matrices, and uses Adam for the rest."""
    betas: tuple[Rate, Rate] = (0.9, 0.98)
    weight_decay: Rate = 0.12
    clip: Annotated[float, Field(gt=0)] = 5.0
    batch_words: Annotated[int, Field(ge=1, le=40_000)] | None = None
    """By default, fitted to the size of the corpus."""
    accumulation: Count = 1
    """Work through each batch in so many parts, which saves memory."""
    encoder_rate: Annotated[float, Field(ge=0)] = 0.015
    """The learning rate of `words.encoder`, as a share of the phase's."""
    settled: Share = 0.97
    """Stands in for `decoding.settled`, since a model is surer of the corpus that it learns."""
    shortlist: Rate = 0.02
    """Stands in for a higher `decoding.shortlist`, so that steps learn to reject unlikely pairs."""
    hiding: Share = 0.3
    """The largest share of a sentence's words whose decisions are wiped between wide steps."""
    giving: Share = 0.15
    """The share of sentences that start with some gold annotation, to teach the use of `keep`."""
    select: tuple[str, ...] = ()
    """The layers, or kinds of layer, whose mean dev F1 picks the best weights. By default, all."""
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    gold_share: Rate = 0.2
    """With a teacher, the gold sentences are repeated to make up about this much of an epoch."""
    variations: Annotated[int, Field(ge=0, le=100)] = 0
    """A teacher also labels so many made-up variations on each gold sentence."""
    fine_tuning: Annotated[float, Field(gt=0)] = 0.15
    """With an initial model, every learning rate is multiplied by this."""
    reinforcement: ReinforcementSettings = ReinforcementSettings()
    segmenter: bool = True
    """Learn to split raw text, if the corpus has any."""


class LayerSettings(Section):
    """Overrides what is inferred about a layer from the training files."""

    skip: bool = False
    weight: Annotated[float, Field(gt=0)] = 1.0
    """Its weight in the supervised loss."""
    codec: Codec | None = None
    acyclic: bool | None = None
    connected: bool | None = None
    several_roots: bool | None = None


class Settings(Section):
    words: WordSettings = WordSettings()
    network: NetworkSettings = FastSettings()
    decoding: DecodingSettings = DecodingSettings()
    training: Annotated[TrainingSettings, Field(validate_default=True)] = TrainingSettings()
    layers: dict[str, LayerSettings] = {}

    @field_validator("network")
    @classmethod
    def _fit_words(cls, network: NetworkSettings, info: ValidationInfo) -> NetworkSettings:
        if network.kind == "bernard2021" and info.data.get("words", WordSettings()).encoder:
            raise ValueError("the bernard2021 network takes frozen vectors, and no words.encoder")
        return network

    @field_validator("training")
    @classmethod
    def _fit_objectives(cls, training: TrainingSettings, info: ValidationInfo) -> TrainingSettings:
        is_peng = isinstance(info.data.get("network"), PengSettings)
        phases = []
        for phase in training.phases:
            if is_peng and "objective" not in phase.model_fields_set:
                phase = phase.model_copy(update={"objective": "hinge"})
            if is_peng != (phase.objective == "hinge"):
                raise ValueError("the objective hinge and the peng2017 presets go only together")
            phases.append(phase)
        return training.model_copy(update={"phases": tuple(phases)})


def explain(error: ValidationError) -> str:
    """The first fault, on one line, under its dotted key."""
    fault = error.errors()[0]
    path = list(map(str, fault["loc"]))
    if path[:1] == ["network"]:
        del path[1:2]  # the network's kind, which is no key
    key = ".".join(path)
    problem = "no such setting" if fault["type"] == "extra_forbidden" else fault["msg"]
    problem = problem.removeprefix("Value error, ")
    return f"{key}: {problem}" if key else problem
