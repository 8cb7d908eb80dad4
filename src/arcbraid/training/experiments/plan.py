"""From a design to its runs, each with its whole settings and its own folder."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from arcbraid.annotation.layers import Kind
from arcbraid.errors import SettingsError
from arcbraid.settings import Settings
from arcbraid.training.config import PRESETS, load_settings, merge, read_toml
from arcbraid.training.experiments.datasets import Data, checksum, digest, find, open_dataset
from arcbraid.training.experiments.design import DEV, TRAIN, Design, Variant, check_known

_VECTOR_FILE = "file:"


@dataclass(frozen=True)
class Run:
    variant: str
    data: Data
    seed: int
    preset: str
    config: dict[str, Any]
    settings: Settings
    max_minutes: float | None
    init: "Run | None"
    folder: Path
    """Its name ends in a digest of all the above, so a changed variant starts afresh."""

    def __str__(self) -> str:
        return f"{self.variant} on {self.data.name}, seed {self.seed}"

    @property
    def model(self) -> Path:
        return self.folder / "model"

    @property
    def result(self) -> Path:
        return self.folder / "result.json"

    @property
    def finished(self) -> bool:
        return self.result.exists()

    def scored_layers(self, part: str) -> dict[str, Kind]:
        """The layers that are both learnt and present in dev or a test set."""
        skipped = {name for name, layer in self.settings.layers.items() if layer.skip}
        return {
            name: kind
            for name, kind in self.data.layers[TRAIN].items()
            if name not in skipped and self.data.layers[part].get(name) == kind
        }


def plan(design: Design, root: Path, out: Path) -> list[Run]:
    """Every run, seed by seed, so that whole tables come early. An `init` precedes its heirs."""
    variants = _complete_variants(design)
    checked = {name: _settings(name, variant, {}) for name, variant in variants.items()}
    several_roots = any(x.several_roots for each in checked.values() for x in each.layers.values())

    @cache
    def data_of(name: str) -> Data:
        return open_dataset(name, design.datasets[name], root, out, several_roots)

    @cache
    def vector_file(pattern: str) -> tuple[str, str]:
        file = find(pattern, root)
        return f"{_VECTOR_FILE}{file}", checksum(file)

    @cache
    def run_of(name: str, dataset: str, seed: int) -> Run:
        variant, data, preset = variants[name], data_of(dataset), str(variants[name].preset)
        init = run_of(variant.init, dataset, seed) if variant.init else None
        skips = {"layers": {layer: {"skip": True} for layer in data.skipped}}
        config, settings = merge(skips, variant.settings), _settings(name, variant, skips)
        declared = merge(read_toml(PRESETS[preset]), config)
        identity = [declared, data.digest, variant.max_minutes, init and init.folder.name]
        if init:  # Its model holds the vectors.
            config = {section: config[section] for section in config if section != "words"}
        elif settings.words.vectors.startswith(_VECTOR_FILE):
            vectors, content = vector_file(settings.words.vectors.removeprefix(_VECTOR_FILE))
            config = merge(config, {"words": {"vectors": vectors}})
            identity.append(content)
        folder = out / "runs" / name / f"{dataset}-seed{seed}-{digest(identity)}"
        run = Run(name, data, seed, preset, config, settings, variant.max_minutes, init, folder)
        _check(run)
        return run

    return [
        run_of(name, dataset, seed)
        for seed in design.seeds
        for name, variant in variants.items()
        for dataset in dict.fromkeys(variant.datasets or ())
    ]


def _complete_variants(design: Design) -> dict[str, Variant]:
    common = Variant(
        preset=design.preset,
        settings=design.settings,
        max_minutes=design.max_minutes,
        datasets=list(design.datasets),
    )
    variants: dict[str, Variant] = {}
    for name, own in design.variants.items():
        base = variants[own.init] if own.init else common
        if own.init:
            where, known = f"variants.{name}.datasets", base.datasets or ()
            check_known(where, f"run of {own.init} on", own.datasets or (), known)
        # Going on with a run is no fine-tuning: the rates are meant as they are written.
        rates = {"training": {"fine_tuning": 1}} if own.init else {}
        settings = merge(merge(base.settings, rates), own.settings)
        changes = own.model_dump(exclude_none=True) | {"settings": settings}
        variants[name] = base.model_copy(update=changes)
    return variants


def _settings(name: str, variant: Variant, base: dict[str, Any]) -> Settings:
    try:
        return load_settings(str(variant.preset), variant.settings, base)
    except SettingsError as error:
        problem = str(error).replace("config: ", "settings.", 1)
        raise SettingsError(f"variants.{name}: {problem}") from None


def _check(run: Run) -> None:
    """What training would refuse, but only when this run's turn came."""
    where, settings = f"variants.{run.variant} on {run.data.name}", run.settings
    check_known(f"{where}: settings.layers", "layer", settings.layers, run.data.layers[TRAIN])
    for part in run.data.sets:
        if not run.scored_layers(part):
            raise SettingsError(
                f"{where}: {part} has none of the layers to be trained; "
                "give each graph the same NAME= in every set"
            )
    choices = [*run.scored_layers(DEV), "tag", "tree", "graph"]
    check_known(f"{where}: settings.training.select", "layer", settings.training.select, choices)
    if run.init is None:
        return
    for section in "words", "network":
        theirs = dict(getattr(run.init.settings, section))
        for key, value in getattr(settings, section):
            if value != theirs.get(key) and "dropout" not in key:
                raise SettingsError(f"{where}: {section}.{key} is fixed by init; leave it out")
