"""From a corpus to the layers and labels that a model will predict."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace

from arcbraid.annotation import Layer, Sentence
from arcbraid.errors import InputError, SettingsError
from arcbraid.formats import Corpus
from arcbraid.formats.shapes import has_cycle, is_connected
from arcbraid.runtime.codecs import column
from arcbraid.runtime.inventory import BOTH, Inventory, Labels
from arcbraid.settings import LayerSettings

log = logging.getLogger(__name__)

_CODEC_KINDS = {"edit": "tag", "frame": "tag", "marker": "graph"}


def build_inventory(
    corpus: Corpus, overrides: Mapping[str, LayerSettings], inherited: Inventory | None
) -> Inventory:
    """An inherited model's layers and labels keep their places, and new ones follow."""
    handed_on = {each.layer.name: each for each in inherited.labels} if inherited else {}
    skipped = {name for name, override in overrides.items() if override.skip}
    labels = {name: each for name, each in handed_on.items() if name not in skipped}
    for layer in corpus.layers:
        if layer.name in skipped:
            continue
        own = labels.setdefault(layer.name, Labels(layer))
        if own.layer.kind != layer.kind:
            raise InputError(f"{layer.name!r} is a {own.layer.kind} layer in the given model")
        if own.names:
            own.layer = still_true(own.layer, corpus.sentences)

    present = {layer.name for layer in corpus.layers}
    if unknown := sorted(set(overrides) - present - set(handed_on)):
        raise SettingsError(
            f"layers.{unknown[0]}: no such layer; the files have {', '.join(sorted(present))}"
        )
    for name, own in labels.items():
        own.layer = _override(own.layer, overrides.get(name, LayerSettings()), labels)
        if name in present:
            own.learn(corpus.sentences)
    for name, own in list(labels.items()):
        if not own.names:
            log.warning(f"the layer {name} has no labels in the training files, so it is left out")
            del labels[name]
    if not present.intersection(labels):
        raise InputError("the training files have words but no annotation to learn")
    _note_empty_nodes(corpus.sentences, list(labels))
    return Inventory(list(labels.values()))


def still_true(layer: Layer, sentences: Sequence[Sentence]) -> Layer:
    """An inherited layer, without the conditions that these sentences break."""
    graphs = [(s.graphs[layer.name], len(s)) for s in sentences if layer.name in s.graphs]
    return replace(
        layer,
        acyclic=layer.acyclic and not any(has_cycle(graph) for graph, _ in graphs),
        connected=layer.connected and all(is_connected(*each) for each in graphs),
    )


def _override(layer: Layer, settings: LayerSettings, labels: Mapping[str, Labels]) -> Layer:
    changes = settings.model_dump(exclude={"skip", "weight"}, exclude_none=True)
    if layer.base and layer.base not in labels:  # skipped
        layer = replace(layer, base=None, codec="plain" if layer.codec == "marker" else layer.codec)
    layer = replace(layer, **changes)
    if _CODEC_KINDS.get(layer.codec, layer.kind) != layer.kind or (
        layer.codec == "marker" and not layer.base
    ):
        raise SettingsError(
            f"layers.{layer.name}: the codec {layer.codec} does not suit this layer"
        )
    return layer


def _note_empty_nodes(sentences: Sequence[Sentence], names: Sequence[str]) -> None:
    for name in names:
        if count := sum(len(s.graphs[name].empty_arcs) for s in sentences if name in s.graphs):
            log.info(
                f"{name}: empty nodes are not predicted, so the {count} arcs that touch them are "
                "left out, and the words that depend on them add no loss for missing arcs"
            )


def warn_of_unseen_labels(inventory: Inventory, dev: Sequence[Sentence]) -> None:
    """Labels with a codec are left out, since new ones are made from known parts."""
    unseen = []
    for labels in inventory.labels:
        if labels.layer.codec == "plain":
            found = {label for sentence in dev for label in column(sentence, labels.layer) or ()}
            known = {part for name in labels.names for part in name.split(BOTH)}
            if names := sorted(filter(None, found - known)):
                more = f" and {len(names) - 5} more" if len(names) > 5 else ""
                unseen.append(f"{labels.layer.name}: {', '.join(names[:5])}{more}")
    if unseen:
        log.warning(f"dev labels unseen in training will count as errors ({'; '.join(unseen)})")
