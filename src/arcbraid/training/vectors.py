"""Frozen word or subword vectors, with the tokenizer that finds their rows."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from torch import Tensor

from arcbraid.errors import InputError, Origin, SettingsError
from arcbraid.files import open_text
from arcbraid.network.stored import stored_vectors, stored_weights
from arcbraid.network.words import VECTOR_SCALE
from arcbraid.runtime.folder import ModelFolder
from arcbraid.runtime.subwords import Subwords
from arcbraid.settings import WordSettings

_UNKNOWN = "[UNK]"


def load_vectors(settings: WordSettings) -> tuple[Subwords | None, Tensor | None]:
    source, _, name = settings.vectors.partition(":")
    if settings.vectors == "none":
        return None, None
    if settings.vectors == "bundled":
        folder = ModelFolder()
        vectors = stored_vectors(stored_weights(folder))
        return folder.tokenizer, None if vectors is None else vectors[
            :, : settings.vector_width
        ].clone()
    if source not in ("hub", "file") or not name:
        raise SettingsError(
            f"words.vectors is {settings.vectors!r}; write bundled, none, hub:NAME or file:PATH"
        )
    definition, table = _from_hub(name) if source == "hub" else _from_text(Path(name))
    return Subwords(json.dumps(definition)), _compress(table, settings.vector_width)


def _from_hub(name: str) -> tuple[dict[str, Any], Tensor]:
    """The input embeddings of a Hugging Face encoder."""
    from huggingface_hub import hf_hub_download

    try:
        definition = json.loads(Path(hf_hub_download(name, "tokenizer.json")).read_bytes())
        weights = safetensors.torch.load_file(hf_hub_download(name, "model.safetensors"))
    except (OSError, ValueError) as error:
        reason = str(error).partition("\n")[0]
        raise SettingsError(
            f"words.vectors: cannot get {name} from Hugging Face: {reason}"
        ) from None
    tables = [table for key, table in weights.items() if key.endswith("word_embeddings.weight")]
    if not tables:
        raise SettingsError(f"words.vectors: {name} has no word embeddings; name a BERT-like model")
    definition |= {"padding": None, "truncation": None}
    if "add_prefix_space" in (definition.get("pre_tokenizer") or {}):  # Its pieces hold the space.
        definition["pre_tokenizer"]["add_prefix_space"] = True
    return definition, tables[0].float()


def _from_text(path: Path) -> tuple[dict[str, Any], Tensor]:
    """GloVe's or word2vec's text format. Words that it lacks get the mean vector."""
    vectors: dict[str, np.typing.NDArray[np.float32]] = {}
    width = 0
    with open_text(path) as lines:
        for number, line in enumerate(lines, 1):
            cells = line.rstrip().split(" ")
            if cells == [""] or (number == 1 and len(cells) == 2):  # word2vec's header
                continue
            width = width or len(cells) - 1
            try:
                if not 0 < width < len(cells):
                    raise ValueError
                vectors.setdefault(" ".join(cells[:-width]), np.array(cells[-width:], np.float32))
            except ValueError:
                problem = f"expected a word and {width or 'its'} numbers, separated by spaces"
                raise InputError(problem, Origin(str(path), number)) from None
    if not vectors:
        raise InputError("holds no vectors", Origin(str(path)))
    vectors[_UNKNOWN] = np.mean(list(vectors.values()), axis=0)
    rows = {word: row for row, word in enumerate(vectors)}
    is_uncased = all(word == word.lower() for word in vectors if word != _UNKNOWN)
    definition = {
        "version": "1.0",
        "normalizer": {"type": "Lowercase"} if is_uncased else None,
        "model": {"type": "WordLevel", "vocab": rows, "unk_token": _UNKNOWN},
    }
    return definition, torch.from_numpy(np.stack(list(vectors.values())))


def _compress(table: Tensor, width: int) -> Tensor:
    """The principal components, as int8, below a row of zeros for "no piece"."""
    table = table - table.mean(0)
    if table.shape[1] > width:
        table = table @ torch.linalg.eigh(table.T @ table).eigenvectors.flip(1)[:, :width]
    table = (table / table.std() / VECTOR_SCALE).round().clamp(-127, 127).to(torch.int8)
    return torch.cat([torch.zeros_like(table[:1]), table])
