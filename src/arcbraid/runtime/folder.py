"""The model folder: JSON, safetensors and ONNX, with a format version. Nothing in it is code."""

import json
import zlib
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import Field, ValidationError

from arcbraid.decoding.grammar import Grammar
from arcbraid.errors import ModelError
from arcbraid.runtime.inventory import Inventory, Labels
from arcbraid.runtime.subwords import Subwords
from arcbraid.settings import DecodingSettings, NetworkSettings, Section, WordSettings, explain
from arcbraid.text import Segmenter

FORMAT_VERSION = 1
BUNDLED = Path(__file__).parents[1] / "models" / "en"

MANIFEST = "model.json"
LABELS = "labels.json"
TOKENIZER = "tokenizer.json"
TRANSFORMER = "transformer.json"
WEIGHTS = "weights.safetensors"
SEGMENTER = "segmenter.json"
LOG = "training.jsonl"


class Manifest(Section):
    format: int = FORMAT_VERSION
    words: WordSettings
    network: NetworkSettings
    decoding: DecodingSettings
    training: dict[str, Any]
    """A record of the run: its files, settings and cost."""
    scores: dict[str, dict[str, float]]
    """On the dev files, from the exported network."""
    checksums: dict[str, int] = Field(default_factory=dict)
    """The CRC-32 of each file of the network."""


class _LabelsFile(Section):
    layers: list[Labels]
    inputs: list[Labels] | None = None
    grammar: Grammar | None = None


class ModelFolder:
    """Reads each part when it is first needed, and says which one is at fault."""

    def __init__(self, path: str | Path | None = None) -> None:
        self.path = BUNDLED if path is None or path == "bundled" else Path(path)
        if not (self.path / MANIFEST).is_file():
            reason = f"it has no {MANIFEST}" if self.path.is_dir() else "there is no such folder"
            raise ModelError(
                f"{self.path} is not a model: {reason}; name a folder that `arcbraid train` wrote"
            )
        try:
            fields = json.loads((self.path / MANIFEST).read_bytes())
            version = fields.get("format") if isinstance(fields, dict) else None
            if isinstance(version, int) and version > FORMAT_VERSION:
                raise ModelError(
                    f"{self.path} has model format {version}, and this release reads up to "
                    f"{FORMAT_VERSION}; upgrade arcbraid"
                )
            self.manifest = Manifest.model_validate(fields)
        except ValueError as error:
            reason = explain(error) if isinstance(error, ValidationError) else str(error)
            raise self._damaged(MANIFEST, reason) from None

    def read(self, name: str) -> bytes:
        try:
            content = (self.path / name).read_bytes()
        except OSError as error:
            raise self._damaged(name, str(error.strerror)) from None
        if zlib.crc32(content) != self.manifest.checksums.get(name):
            raise self._damaged(name, f"it is not the file that {MANIFEST} describes")
        return content

    @cached_property
    def inventory(self) -> Inventory:
        stored = _LabelsFile.model_validate_json(self.read(LABELS))
        return Inventory(stored.layers, stored.inputs or (), stored.grammar)

    @cached_property
    def tokenizer(self) -> Subwords | None:
        has_one = TOKENIZER in self.manifest.checksums
        return Subwords(self.read(TOKENIZER).decode()) if has_one else None

    @cached_property
    def segmenter(self) -> Segmenter | None:
        return Segmenter.load(self.path) if SEGMENTER in self.manifest.checksums else None

    def need_segmenter(self) -> Segmenter:
        if self.segmenter is None:
            raise ModelError(
                f"{self.path} was trained without raw text, so it needs tokens: "
                "give it a .tok.txt or annotated file, or call parse_tokens"
            )
        return self.segmenter

    def stages(self) -> dict[str, bytes]:
        """The ONNX graph of each stage of the network."""
        names = [name for name in self.manifest.checksums if name.endswith(".onnx")]
        return {name.removesuffix(".onnx"): self.read(name) for name in names}

    def _damaged(self, name: str, reason: str) -> ModelError:
        return ModelError(
            f"{self.path / name} cannot be used ({reason}); copy the model again, or retrain it"
        )


def write_folder(
    path: Path, manifest: Manifest, inventory: Inventory, tokenizer: Subwords | None
) -> None:
    """Complete a folder that already holds the network and the segmenter."""
    stored = _LabelsFile(
        layers=inventory.labels, inputs=inventory.inputs, grammar=inventory.grammar
    )
    unused = None if inventory.grammar else {"inputs", "grammar"}
    (path / LABELS).write_bytes(stored.model_dump_json(exclude=unused).encode())
    if tokenizer:
        (path / TOKENIZER).write_bytes(tokenizer.definition.encode())
    checksums = {file.name: zlib.crc32(file.read_bytes()) for file in sorted(path.iterdir())}
    manifest = manifest.model_copy(update={"checksums": checksums})
    (path / MANIFEST).write_bytes(manifest.model_dump_json(indent=1).encode() + b"\n")
