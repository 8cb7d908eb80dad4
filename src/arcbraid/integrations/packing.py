"""A model as bytes, for a place that cannot see its folder: another machine, a saved pipeline."""

from pathlib import Path
from tempfile import TemporaryDirectory

from arcbraid.errors import ModelError
from arcbraid.parser import Parser, load
from arcbraid.runtime.folder import MANIFEST, ModelFolder

Packed = dict[str, bytes]
"""The content of each file of a model, by name."""


def pack(path: str | Path) -> Packed:
    folder = ModelFolder(path)
    own = {MANIFEST, *folder.manifest.checksums}
    return {file.name: file.read_bytes() for file in folder.path.iterdir() if file.name in own}


def unpack(model: Packed, folder: Path) -> None:
    for name, content in model.items():
        if Path(name).name != name:
            raise ModelError(f"a saved model holds the path {name!r}; save the model again")
        (folder / name).write_bytes(content)


def load_packed(model: Packed, threads: int | None) -> Parser:
    with TemporaryDirectory(prefix="arcbraid-") as folder:
        unpack(model, Path(folder))
        parser = load(folder, threads=threads)
        _ = parser.folder.segmenter  # It is read on first use, when the folder would be gone.
    return parser
