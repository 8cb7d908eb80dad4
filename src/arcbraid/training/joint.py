"""What training prepares and reports for the `peng2017` network alone."""

import logging
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from arcbraid.annotation import Layer, Sentence
from arcbraid.decoding.arrays import Floats
from arcbraid.decoding.candidates import Candidates
from arcbraid.decoding.grammar import Grammar
from arcbraid.decoding.state import Grid
from arcbraid.errors import InputError, SettingsError
from arcbraid.formats import Corpus
from arcbraid.runtime.inventory import Inventory, Labels, collate
from arcbraid.runtime.model import BATCH_POSITIONS, Model, batches
from arcbraid.settings import LayerSettings, PengSettings
from arcbraid.training.labels import build_inventory

log = logging.getLogger(__name__)


def build_joint_inventory(
    corpus: Corpus,
    settings: PengSettings,
    overrides: Mapping[str, LayerSettings],
    inherited: Inventory | None,
) -> Inventory:
    """The corpus's graph layers, the tags to read, and what the graphs permit."""
    others = [layer.name for layer in corpus.layers if layer.kind != "graph"]
    if len(others) == len(corpus.layers):
        raise InputError(
            "the peng2017 presets learn graphs, and the training files have none; "
            "add an SDP file, or choose another preset"
        )
    skipped = {name for name, layer in overrides.items() if layer.skip}
    if unused := [name for name in others if name not in {*skipped, *settings.tags}]:
        log.info(f"the peng2017 presets learn graphs alone, so {', '.join(unused)} are left out")
    skips = dict.fromkeys(others, LayerSettings(skip=True))
    graphs = build_inventory(corpus, {**overrides, **skips}, inherited)

    inputs = inherited.inputs if inherited else [_input(name, corpus) for name in settings.tags]
    for labels in inputs:
        labels.learn(corpus.sentences)
    grammar = Grammar.learn(
        settings.order,
        [len(labels.names) for labels in graphs.arcs],
        [graphs.encode(sentence).arcs for sentence in corpus.sentences],
        inherited.grammar if inherited else None,
    )
    return Inventory(graphs.labels, inputs, grammar)


def _input(name: str, corpus: Corpus) -> Labels:
    tags = [layer.name for layer in corpus.layers if layer.kind == "tag"]
    if name not in tags:
        raise SettingsError(
            f"network.tags: the training files have no tag layer {name!r}; "
            f"they have {', '.join(tags) or 'none'}"
        )
    return Labels(Layer(name, "tag"))


def pruned_batches(
    model: Model, settings: PengSettings, sentences: Sequence[Sentence], with_gold: bool
) -> Iterator[Candidates[Floats]]:
    """The sentences' candidate arcs, with or without their own arcs added."""
    lengths = np.array([len(sentence) for sentence in sentences])
    for indices in batches(np.argsort(lengths, kind="stable"), lengths, BATCH_POSITIONS):
        batch, grid = [sentences[index] for index in indices], Grid(lengths[indices])
        shown = batch if with_gold else [Sentence(each.forms, each.tags) for each in batch]
        known = collate([model.inventory.encode(sentence) for sentence in shown], grid)
        inputs = model.featurizer.inputs([sentence.forms for sentence in batch], grid)
        yield Candidates(model.network, inputs, grid, model.inventory.layers, settings, known)


def pruner_recall(
    model: Model, settings: PengSettings, sentences: Sequence[Sentence]
) -> dict[str, float]:
    """For each graph that the sentences have, the percentage of its arcs that survive."""
    kept, gold = np.zeros((2, len(model.inventory.layers)))
    for candidates in pruned_batches(model, settings, sentences, with_gold=True):
        kept += (candidates.survived & (candidates.known != 0)).sum(0)
        gold += (candidates.known != 0).sum(0)
    return {
        f"{layer.name} pruner recall": float(100 * found / total)
        for layer, found, total in zip(model.inventory.layers, kept, gold, strict=True)
        if total
    }
