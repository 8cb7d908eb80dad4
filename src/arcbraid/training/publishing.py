"""From a trained network to a whole model folder, calibrated and scored as users will run it."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from arcbraid import scoring
from arcbraid.network.transformer import Transformer
from arcbraid.runtime.folder import TRANSFORMER, Manifest, write_folder
from arcbraid.runtime.sessions import OnnxNetwork
from arcbraid.training.calibration import fit_calibration, outcomes
from arcbraid.training.export import export
from arcbraid.training.preparation import Setup

Scores = dict[str, dict[str, float]]

_SAMPLE_WORDS = 5000  # enough to find the range of every activation


def publish(setup: Setup, record: dict[str, Any], folder: Path) -> Scores:
    """Write the model into a folder, and return its dev scores."""
    sample = setup.train[:: 1 + sum(map(len, setup.train)) // _SAMPLE_WORDS]
    stages = export(setup.network, setup.model, sample, folder)
    model = replace(setup.model, network=OnnxNetwork(stages))
    # A layer that dev lacks keeps the calibration that it came with.
    in_dev = [labels for labels in model.inventory.labels if labels.layer in setup.scored]
    for labels in in_dev:
        labels.calibration = 1.0, 0.0
    parsed = model.reparse(setup.dev, confidence=True)
    for labels in in_dev:
        labels.calibration = fit_calibration(*outcomes(setup.dev, parsed, labels.layer))
    scores = {
        name: {key: round(figures[key], 2) for key in ("precision", "recall", "f1")}
        for name, figures in scoring.evaluate(setup.dev, parsed, setup.scored).items()
    }
    settings = setup.settings
    words = settings.words
    if words.vectors.startswith("file:"):  # A shared model should not tell of its maker's folders.
        words = words.model_copy(update={"vectors": f"file:{Path(words.vectors[5:]).name}"})
    if words.encoder and Path(words.encoder).exists():
        words = words.model_copy(update={"encoder": Path(words.encoder).resolve().name})
    manifest = Manifest(
        words=words,
        network=settings.network,
        decoding=settings.decoding,
        training=record,
        scores=scores,
    )
    if transformer := next(
        (m for m in setup.network.modules() if isinstance(m, Transformer)), None
    ):
        (folder / TRANSFORMER).write_text(transformer.definition(), "utf-8")
    write_folder(folder, manifest, model.inventory, model.featurizer.tokenizer)
    return scores
