"""Everything that is read, checked and built before the first update."""

import hashlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch

from arcbraid import scoring
from arcbraid.annotation import Layer, Sentence
from arcbraid.errors import InputError, SettingsError
from arcbraid.formats import Corpus, read_corpus
from arcbraid.network import Stages, build_network
from arcbraid.network.stored import stored_pretrained, stored_weights
from arcbraid.parser import MAX_WORDS, Parser, too_long
from arcbraid.runtime.features import Featurizer
from arcbraid.runtime.folder import ModelFolder
from arcbraid.runtime.inventory import Inventory
from arcbraid.runtime.model import Model, decoder_for
from arcbraid.settings import Settings
from arcbraid.training.config import Config, load_settings
from arcbraid.training.examples import Examples
from arcbraid.training.joint import build_joint_inventory, pruner_recall
from arcbraid.training.labels import (
    build_inventory,
    layers_in_another_scheme,
    still_true,
    warn_of_unseen_labels,
)
from arcbraid.training.pretrained import load_pretrained
from arcbraid.training.teacher import Teacher
from arcbraid.training.variation import variations


@dataclass
class Setup:
    settings: Settings
    train: Sequence[Sentence]
    dev: Sequence[Sentence]
    scored: Sequence[Layer]
    """The layers that both the model and the dev files have."""
    selected: Sequence[str]
    """Those whose mean F1 picks the best weights."""
    network: Stages
    model: Model
    examples: Examples
    initial: ModelFolder | None
    teacher: Teacher | None

    def evaluate(self) -> dict[str, float]:
        scores = scoring.evaluate(self.dev, self.model.reparse(self.dev), self.scored)
        found = {name: figures["f1"] for name, figures in scores.items()}
        if self.settings.network.kind == "peng2017":
            found |= pruner_recall(self.model, self.settings.network, self.dev)
        return found

    def fingerprint(self) -> str:
        """Equal for two runs only if one can go on from the other's checkpoint."""
        dev = [(each.forms, each.tags, each.trees, each.graphs) for each in self.dev]
        start = (
            self.initial and self.initial.manifest.checksums,
            self.teacher and self.teacher.planned,
        )
        parts = self.settings.model_dump_json(), self.examples.seed, self.examples.forms, dev, start
        digest = hashlib.sha256(ascii(parts).encode())
        for gold in self.examples.gold:
            digest.update(gold.tags.tobytes() + gold.arcs.tobytes())
        return digest.hexdigest()


def prepare(
    train: Sequence[str | Path],
    dev: Sequence[str | Path],
    preset: str,
    config: Config,
    init: str | Path | None,
    seed: int,
    teacher: Teacher | None = None,
    encoder: str | Path | None = None,
) -> Setup:
    initial = ModelFolder(init) if init else None
    settings = _settings(preset, config, initial, encoder)
    if teacher and settings.network.kind == "peng2017":
        raise SettingsError("the peng2017 presets learn from gold alone; choose another preset")
    inherited = initial.inventory if initial else teacher.inventory() if teacher else None
    several_roots = any(
        layer.several_roots
        for layer in [*settings.layers.values(), *(inherited.layers if inherited else ())]
    )
    corpus, held_out = _read(train, several_roots), _read(dev, several_roots)
    sentences = _with_lacking_layers(corpus, initial) if initial else corpus.sentences
    if settings.network.kind == "peng2017":
        inventory = build_joint_inventory(corpus, settings.network, settings.layers, inherited)
    else:
        inventory = build_inventory(corpus, settings.layers, inherited)
    scored = _scored_layers(inventory, held_out)
    selected = _selected_layers(scored, settings.training.select)
    warn_of_unseen_labels(inventory, held_out.sentences)

    torch.manual_seed(seed)
    weights = stored_weights(initial) if initial else {}
    if initial:
        tokenizer, pretrained = initial.tokenizer, stored_pretrained(initial, weights)
    else:
        tokenizer, pretrained = load_pretrained(settings.words)
    network = build_network(settings.network, settings.words, inventory, pretrained)
    network.adopt(weights)
    featurizer = Featurizer(tokenizer, settings.words)
    labelled = _labelled(teacher, corpus, held_out, settings.training.variations) if teacher else ()
    examples = Examples(sentences, inventory, featurizer, settings.training, seed, labelled)
    settings = _fit_decoding(settings, examples)
    decoder = decoder_for(settings.network, inventory)
    model = Model(inventory, featurizer, network.infer, settings.decoding, decoder)
    return Setup(
        settings,
        corpus.sentences,
        held_out.sentences,
        scored,
        selected,
        network,
        model,
        examples,
        initial,
        teacher,
    )


def _labelled(teacher: Teacher, corpus: Corpus, dev: Corpus, rounds: int) -> Iterator[Sentence]:
    foreign = layers_in_another_scheme(teacher.folder.inventory, corpus.sentences)
    # A dev sentence among the texts would make the dev scores too good.
    known = {tuple(each.forms) for each in [*corpus.sentences, *dev.sentences]}
    labelled = teacher.label(variations(corpus.sentences, corpus.layers, rounds), known)
    return (sentence.without(foreign) for sentence in labelled)


def _settings(
    preset: str, config: Config, initial: ModelFolder | None, encoder: str | Path | None
) -> Settings:
    options = {"words": {"encoder": str(encoder)}} if encoder else {}
    if not initial:
        return load_settings(preset, config, {}, options)
    manifest = initial.manifest
    inherited = manifest.model_dump(include={"words", "network", "decoding"}, exclude_none=True)
    # How much dropout is needed depends on the corpus.
    inherited["network"] = {k: v for k, v in inherited["network"].items() if "dropout" not in k}
    settings = load_settings(preset, config, inherited, options)
    for section in ("words", "network"):
        own, theirs = getattr(settings, section), getattr(manifest, section)
        if changed := [
            key for key, value in own if value != getattr(theirs, key) and "dropout" not in key
        ]:
            raise SettingsError(
                f"{section}.{changed[0]} is fixed by the initial model; "
                "leave it out, and any preset that sets it"
            )
    for layer in initial.inventory.layers:
        if layer.name in settings.layers and settings.layers[layer.name].skip:
            raise SettingsError(
                f"layers.{layer.name}: a layer of the initial model cannot be skipped"
            )
    return settings


def _read(sources: Sequence[str | Path], several_roots: bool) -> Corpus:
    corpus = read_corpus(sources, several_roots=several_roots)
    for sentence in corpus.sentences:
        if len(sentence) > MAX_WORDS:
            raise InputError(f"{too_long(sentence)}; split it", sentence.origin)
    return corpus


def _with_lacking_layers(corpus: Corpus, initial: ModelFolder) -> list[Sentence]:
    """Let the initial model label the layers that the corpus lacks, or it would forget them."""
    present = {layer.name for layer in corpus.layers}
    if present >= {layer.name for layer in initial.inventory.layers}:
        return corpus.sentences
    # It builds on the annotation that there is, so that the layers agree.
    theirs = {(layer.name, layer.kind, layer.several_roots) for layer in corpus.layers}
    usable = [
        layer.name
        for layer in initial.inventory.layers
        if (layer.name, layer.kind, layer.several_roots) in theirs
        and still_true(layer, corpus.sentences) == layer
    ]
    parsed = Parser(initial).parse_sentences(corpus.sentences, keep=usable)
    return [
        replace(
            own,
            tags=guess.tags | own.tags,
            trees=guess.trees | own.trees,
            graphs=guess.graphs | own.graphs,
        )
        for own, guess in zip(
            corpus.sentences, (each.without(present) for each in parsed), strict=True
        )
    ]


def _scored_layers(inventory: Inventory, dev: Corpus) -> list[Layer]:
    in_dev = {(layer.name, layer.kind) for layer in dev.layers}
    scored = [layer for layer in inventory.layers if (layer.name, layer.kind) in in_dev]
    if not scored:
        names = ", ".join(layer.name for layer in inventory.layers)
        raise InputError(
            f"the dev files have none of the layers to be trained ({names}); "
            "give each graph the same NAME= in --train and --dev"
        )
    return scored


def _selected_layers(scored: Sequence[Layer], wanted: Sequence[str]) -> list[str]:
    if unknown := set(wanted) - {"tag", "tree", "graph"} - {layer.name for layer in scored}:
        raise SettingsError(f"training.select: the files have no layer {min(unknown)!r}")
    chosen = [layer for layer in scored if layer.name in wanted or layer.kind in wanted]
    return [layer.name for layer in chosen or scored]


def _fit_decoding(settings: Settings, examples: Examples) -> Settings:
    decoding = settings.decoding
    changes: dict[str, float] = {}
    if settings.network.kind == "bernard2021":  # It has no scores to draw up a shortlist with.
        changes |= {"whole_sentences": True, "shortlist": 0.0}
    if decoding.steps == "single" and not decoding.step_limit:
        most_arcs = max(np.bincount(gold.arcs[:, 1], minlength=1).max() for gold in examples.gold)
        changes["step_limit"] = math.ceil(1.5 * (examples.gold[0].tags.shape[1] + most_arcs))
    return settings.model_copy(update={"decoding": decoding.model_copy(update=changes)})
