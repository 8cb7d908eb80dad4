"""The batch function for Ray Data. Ray itself is imported late; `ray_cluster` says why."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from arcbraid.annotation import Document, Layer
from arcbraid.errors import InputError, Origin, SettingsError
from arcbraid.formats import from_json, to_json
from arcbraid.integrations.packing import load_packed, pack
from arcbraid.parser import load

if TYPE_CHECKING:
    from ray import ObjectRef


def share_model(path: str | Path) -> "ObjectRef[Any]":
    """Put a model in Ray's object store, for workers that cannot see its folder."""
    import ray

    return ray.put(pack(path))


class ParseBatch:
    """Adds the column `into`, with the sentences of `column`, to each Arrow table.

    `model` is None for the bundled one, a folder that the worker can see, or the result of
    `share_model`. A cell is a text, a list of words, a list of such lists, or null.
    """

    def __init__(
        self,
        model: "str | Path | ObjectRef[Any] | None" = None,
        *,
        column: str = "text",
        into: str = "sentences",
        threads: int = 1,
        confidence: bool = False,
        skip_long: bool = False,
    ) -> None:
        if model is None or isinstance(model, str | Path):
            self.parser = load(model, threads=threads)
        else:
            import ray

            self.parser = load_packed(ray.get(model), threads)
        self.column = column
        self.confidence = confidence
        self.skip_long = skip_long
        self.field = pa.field(into, pa.list_(_sentence_type(self.parser.layers, confidence)))

    def __call__(self, batch: pa.Table) -> pa.Table:
        if not isinstance(batch, pa.Table):
            # NumPy batches would turn a column of ids with one null in it into floats.
            raise SettingsError('ParseBatch takes Arrow tables; pass batch_format="pyarrow"')
        return self.extend(batch, [None] * len(batch))

    def extend(self, table: pa.Table, origins: Iterable[Origin | None]) -> pa.Table:
        """The table with its new column. `origins` place its rows in messages."""
        self.check_columns(table.column_names)
        cells = zip(table[self.column].to_pylist(), origins, strict=True)
        return table.append_column(self.field, pa.array(list(self.analyse(cells)), self.field.type))

    def analyse(self, cells: Iterable[tuple[Any, Origin | None]]) -> Iterator[list[dict[str, Any]]]:
        """The sentences of each cell, as JSON Lines has them."""
        documents = (self._document(cell, origin) for cell, origin in cells)
        parsed = self.parser.pipe(documents, confidence=self.confidence, skip_long=self.skip_long)
        return (to_json(document)["sentences"] for document in parsed)

    def check_columns(self, names: Sequence[str], origin: Origin | None = None) -> None:
        if self.column not in names:
            present = ", ".join(map(repr, names[:10])) or "none"
            problem = f"there is no column {self.column!r}, only {present}"
            raise InputError(f"{problem}; name the one with the text (--column)", origin)
        if self.field.name in names:
            problem = f"there is a column {self.field.name!r} already"
            raise InputError(f"{problem}; give the new one another name (--into)", origin)

    def _document(self, cell: Any, origin: Origin | None) -> Document:
        if cell is None or isinstance(cell, str):
            return Document([], cell)
        if not isinstance(cell, list):
            problem = f"{self.column!r} must hold a text or a list of words, not {cell!r:.40}"
            raise InputError(problem, origin)
        return from_json({"tokens": cell}, origin, words_only=True)


def _sentence_type(layers: Sequence[Layer], confidence: bool) -> pa.DataType:
    """Stated rather than inferred, so that a batch of empty texts has the same schema as any."""
    strings, numbers = pa.list_(pa.string()), pa.list_(pa.int32())
    kinds = {
        "tag": strings,
        "tree": pa.struct({"heads": numbers, "labels": strings}),
        "graph": pa.struct({"heads": numbers, "dependents": numbers, "labels": strings}),
    }
    multiword = {"first": pa.int32(), "last": pa.int32()}
    multiword |= dict.fromkeys(["form", "feats", "misc"], pa.string())
    fields = {"text": pa.string(), "words": strings, "starts": numbers, "ends": numbers}
    for kind, type in kinds.items():
        if own := {layer.name: type for layer in layers if layer.kind == kind}:
            fields[f"{kind}s"] = pa.struct(own)
    fields |= {"misc": strings, "multiwords": pa.list_(pa.struct(multiword))}
    if confidence:
        decisions = pa.struct({"confidence": pa.list_(pa.float64()), "steps": numbers})
        fields["decisions"] = pa.struct({layer.name: decisions for layer in layers})
    return pa.struct(fields)
