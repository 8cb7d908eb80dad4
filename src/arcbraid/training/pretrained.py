"""What a network starts from: frozen vectors or a transformer, with the tokenizer for it."""

import json
import math
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from torch import Tensor

from arcbraid.errors import InputError, Origin, SettingsError, require
from arcbraid.files import open_text
from arcbraid.network.stored import stored_pretrained, stored_weights
from arcbraid.network.transformer import Transformer
from arcbraid.network.words import VECTOR_SCALE, Pretrained
from arcbraid.runtime.folder import MANIFEST, ModelFolder
from arcbraid.runtime.subwords import Subwords
from arcbraid.settings import WordSettings

_UNKNOWN = "[UNK]"
_SPARE_POSITIONS = 4  # two for special pieces, and two that RoBERTa skips


def load_pretrained(settings: WordSettings) -> tuple[Subwords | None, Pretrained]:
    if settings.encoder:
        return _transformer(settings.encoder, settings.window)
    source, _, name = settings.vectors.partition(":")
    if settings.vectors == "none":
        return None, None
    if settings.vectors == "bundled":
        folder = ModelFolder()
        vectors = stored_pretrained(folder, stored_weights(folder))
        assert isinstance(vectors, Tensor)
        return folder.tokenizer, vectors[:, : settings.vector_width].clone()
    definition, table = _from_hub(name) if source == "hub" else _from_text(Path(name))
    return Subwords(json.dumps(definition)), _compress(table, settings.vector_width)


def _transformer(name: str, window: int) -> tuple[Subwords, Transformer]:
    if Path(name, MANIFEST).is_file():
        raise SettingsError(f"words.encoder: {name} is an arcbraid model; give it as --init")
    if name.startswith((".", "/")) and not Path(name).is_dir():
        raise SettingsError(f"words.encoder: there is no folder {name}")
    require("train", "transformers")
    import transformers  # Late: it takes seconds.

    transformers.logging.set_verbosity_error()  # It would list the unused pretraining weights.
    transformers.logging.disable_progress_bar()
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        body = transformers.AutoModel.from_pretrained(
            name,
            use_safetensors=True,
            trust_remote_code=False,
            attn_implementation="eager",
            dtype=torch.float32,
        )
    except (OSError, ValueError) as error:
        reason = str(error).partition("\n")[0]
        raise SettingsError(f"words.encoder: cannot load {name}: {reason}") from None
    if body.config.is_encoder_decoder or not tokenizer.is_fast:
        raise SettingsError(
            f"words.encoder: {name} is not a BERT-like encoder with a tokenizer.json"
        )
    most = getattr(body.config, "max_position_embeddings", math.inf) - _SPARE_POSITIONS
    if window > most:
        raise SettingsError(f"words.window: {name} reads at most {most} pieces at once")
    definition = _for_single_words(json.loads(tokenizer.backend_tokenizer.to_str()))
    return Subwords(json.dumps(definition)), Transformer(body)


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
    return _for_single_words(definition), tables[0].float()


def _for_single_words(definition: dict[str, Any]) -> dict[str, Any]:
    if "add_prefix_space" in (definition.get("pre_tokenizer") or {}):  # Its pieces hold the space.
        definition["pre_tokenizer"]["add_prefix_space"] = True
    return definition | {"padding": None, "truncation": None}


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
