"""A dataset's files: found, read once to check them, and cut into train and dev if need be."""

import hashlib
import json
import logging
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from arcbraid.annotation.layers import Kind
from arcbraid.errors import SettingsError
from arcbraid.files import atomic_text
from arcbraid.formats import Corpus, infer_layers, read_corpus, split_source, write
from arcbraid.training.experiments.design import DEV, TRAIN, Dataset, check_known

log = logging.getLogger(__name__)

Sources = list[str | Path]


@dataclass(frozen=True)
class Data:
    name: str
    digest: str
    """Of the files' contents, wherever they lie."""
    sources: dict[str, Sources]
    """The files of `train`, `dev` and each test set."""
    layers: dict[str, dict[str, Kind]]
    """The layers of each of those."""
    skipped: list[str]

    @property
    def sets(self) -> list[str]:
        return [name for name in self.sources if name != TRAIN]


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:10]


def checksum(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def find(pattern: str, root: Path) -> Path:
    path = root / pattern
    is_pattern = "*" in pattern and not Path(pattern).is_absolute()
    found = [file for file in (root.glob(pattern) if is_pattern else [path]) if file.is_file()]
    if not found:
        raise SettingsError(f"there is no file {path}; name the folder of the data with --data")
    if len(found) > 1:
        first, second, *_ = sorted(found)
        raise SettingsError(f"{pattern} matches both {first} and {second}; narrow it, or --data")
    return found[0].resolve()


def open_dataset(name: str, dataset: Dataset, root: Path, out: Path, several_roots: bool) -> Data:
    """What reading the files shows is kept under `out`, so that only the first process pays."""
    sources: dict[str, Sources] = {}
    contents = []
    for part, given in {TRAIN: dataset.train, DEV: dataset.dev or [], **dataset.test}.items():
        files = [(layer, find(file, root)) for layer, file in map(split_source, given)]
        sources[part] = [f"{layer}={file}" if layer else file for layer, file in files]
        contents.append([part, [(layer, file.name, checksum(file)) for layer, file in files]])
    own_digest = digest(contents, dataset.dev_ids)

    folder = out / "data" / f"{name}-{own_digest}"
    folder.mkdir(parents=True, exist_ok=True)
    summary = folder / "layers.json"
    cut = {part: folder / f"{part}.jsonl" for part in (TRAIN, DEV) if dataset.dev_ids}
    with FileLock(folder / "lock"):
        if not all(file.exists() for file in (summary, *cut.values())):
            log.info(f"checking the files of {name}")
            corpora = {
                part: read_corpus(files, several_roots=several_roots)
                for part, files in sources.items()
                if files
            }
            if dataset.dev_ids:
                corpora |= _hold_out(name, corpora[TRAIN], dataset.dev_ids)
            for part, file in cut.items():
                write(corpora[part].sentences, file)
            kinds = {part: {x.name: x.kind for x in each.layers} for part, each in corpora.items()}
            with atomic_text(summary) as text:
                json.dump(kinds, text)
    layers = json.loads(summary.read_bytes())
    check_known(f"datasets.{name}.layers", "layer", dataset.layers or (), layers[TRAIN])
    skipped = [layer for layer in layers[TRAIN] if dataset.layers and layer not in dataset.layers]
    sources |= {part: [file] for part, file in cut.items()}
    return Data(name, own_digest, sources, layers, skipped)


def _hold_out(name: str, corpus: Corpus, prefix: str) -> dict[str, Corpus]:
    dev = [each for each in corpus.sentences if (each.id or "").startswith(prefix)]
    train = [each for each in corpus.sentences if not (each.id or "").startswith(prefix)]
    if not (dev and train):
        raise SettingsError(
            f"datasets.{name}.dev_ids: {'every' if dev else 'no'} sentence id begins with "
            f"{prefix!r}; give the start of the ids to hold out, or dev files"
        )
    return {TRAIN: Corpus(train, infer_layers(train)), DEV: Corpus(dev, infer_layers(dev))}
