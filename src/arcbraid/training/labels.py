"""From a corpus to the layers and labels that a model will predict."""

import logging
from collections import Counter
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
# Within one scheme of annotation, a model meets far fewer labels that are new to it.
_MOST_NEW_LABELS = 0.02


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
        layer = _override(own.layer, overrides.get(name, LayerSettings()), labels)
        if own.names and layer.codec != own.layer.codec:
            raise SettingsError(
                f"layers.{name}: the given model fixes its codec as {own.layer.codec}; "
                "keep that codec, and any layer that it reads"
            )
        own.layer = layer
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
    unseen = [
        f"{labels.layer.name}: {_listing(sorted(new))}"
        for labels in inventory.labels
        if (new := _new_labels(labels, dev))
    ]
    if unseen:
        log.warning(f"dev labels unseen in training will count as errors ({'; '.join(unseen)})")


def layers_in_another_scheme(teacher: Inventory, gold: Sequence[Sentence]) -> set[str]:
    """The layers in which the teacher's many labels would drown out the gold files' own."""
    foreign = set()
    for labels in teacher.labels:
        new = _new_labels(labels, gold)
        total = sum(len(column(sentence, labels.layer) or ()) for sentence in gold)
        if new.total() > _MOST_NEW_LABELS * total:
            foreign.add(labels.layer.name)
            commonest = _listing([label for label, _ in new.most_common()])
            log.warning(
                f"{labels.layer.name} is learnt from the training files alone, since the teacher "
                f"lacks {new.total() / total:.0%} of their labels ({commonest})"
            )
    # A graph that extends a tree has the tree's labels.
    foreign |= {layer.name for layer in teacher.layers if layer.base in foreign}
    if len(foreign) == len(teacher.layers):
        raise InputError("the teacher has no layer to teach; train one on these training files")
    return foreign


def _new_labels(labels: Labels, sentences: Sequence[Sentence]) -> Counter[str]:
    """A layer with a codec has none, since it makes new labels from known parts."""
    if labels.layer.codec != "plain":
        return Counter()
    known = {part for name in labels.names for part in name.split(BOTH)}
    found = (label for sentence in sentences for label in column(sentence, labels.layer) or ())
    return Counter(label for label in found if label and label not in known)


def _listing(names: Sequence[str]) -> str:
    return ", ".join(names[:5]) + f" and {len(names) - 5} more" * (len(names) > 5)
