"""Scores of a system's annotation against the gold, as the shared tasks define them."""

from collections.abc import Sequence

from arcbraid.annotation import Layer, Sentence
from arcbraid.scoring.alignment import align
from arcbraid.scoring.counts import Scores
from arcbraid.scoring.structures import score_graph, score_tree
from arcbraid.scoring.tags import score_tags

__all__ = ["Scores", "evaluate"]


def evaluate(
    gold: Sequence[Sentence],
    system: Sequence[Sentence],
    layers: Sequence[Layer],
    *,
    detailed: bool = False,
    raw: bool = False,
) -> dict[str, Scores]:
    """Score each layer: labelled `precision`, `recall` and `f1` in percent, tops included.

    The counts `gold`, `system` and `correct` stand beside them. What the gold leaves unknown is
    not scored; what the system leaves unknown lowers recall alone. `detailed` adds the other
    official figures, and breakdowns by label and length.

    If the system has other words or sentence breaks, or `raw` says that it found its own, the
    result begins with `Tokens`, `Sentences` and `Words`. Another text is an `InputError`.
    """
    alignment = align(gold, system, raw=raw)
    scores = dict(alignment.segmentation)
    for layer in layers:
        if layer.kind == "tag":
            scores[layer.name] = score_tags(alignment, layer, detailed=detailed)
        else:
            score = score_tree if layer.kind == "tree" else score_graph
            scores[layer.name] = score(alignment, layer, layers, detailed=detailed)
    return scores
