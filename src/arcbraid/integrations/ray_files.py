"""Shards of JSON Lines or Parquet: finding them, and copying one with its analyses added."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice, tee
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from arcbraid.errors import InputError, Origin
from arcbraid.files import atomic_text, open_text
from arcbraid.formats.records import json_line, numbered_lines, parse_json
from arcbraid.formats.rows import Reading
from arcbraid.formats.table import by_suffix
from arcbraid.integrations.ray import ParseBatch

log = logging.getLogger(__name__)

_ROWS = 1024
_KINDS = ".jsonl, .jsonl.gz or .parquet"


def find_shards(inputs: Iterable[Path]) -> dict[Path, Path]:
    """Each input file, under the name that its output will have."""
    shards: dict[Path, Path] = {}
    for given in inputs:
        if not given.exists():
            raise InputError("there is no such file or folder", Origin(str(given)))
        found = _in_folder(given) if given.is_dir() else [Path(given.name)]
        if not found or not all(map(_is_shard, found)):
            raise InputError(f"is no {_KINDS} file, nor a folder with one", Origin(str(given)))
        for name in found:
            file = given / name if given.is_dir() else given
            if name in shards:
                problem = f"has the same name as {shards[name]}; give a folder that holds both"
                raise InputError(problem, Origin(str(file)))
            shards[name] = file.absolute()
    return shards


def _in_folder(folder: Path) -> list[Path]:
    names = sorted(path.relative_to(folder) for path in folder.rglob("*") if not path.is_dir())
    # Spark and others keep their own records under such names.
    names = [name for name in names if not any(part[0] in "._" for part in name.parts)]
    if others := [name for name in names if not _is_shard(name)]:
        log.warning("%s: leaving out %d not %s, such as %s", folder, len(others), _KINDS, others[0])
    return list(filter(_is_shard, names))


def _is_shard(path: Path) -> bool:
    return _is_parquet(path) or by_suffix(path) == "jsonl"


def _is_parquet(path: Path) -> bool:
    return path.suffix.lower() == ".parquet"


def check_beginning(parse: ParseBatch, source: Path) -> None:
    """Find the usual mistakes without the wait for Ray."""
    if _is_parquet(source):
        with _open_parquet(parse, source):
            return
    list(islice(_records(parse, source), 1))


def parse_shard(parse: ParseBatch, source: Path, target: Path) -> int:
    """Write the rows in their order and format, and count them."""
    return (_parse_parquet if _is_parquet(source) else _parse_lines)(parse, source, target)


def _records(parse: ParseBatch, source: Path) -> Iterator[tuple[str, Any, Origin]]:
    """Each line, with the cell to parse."""
    reading = Reading(str(source))
    with open_text(source) as lines:
        for number, line in numbered_lines(lines):
            record, origin = parse_json(line, number, reading), Origin(str(source), number)
            if not isinstance(record, dict):
                raise InputError('a line must be an object, such as {"text": "Hi."}', origin)
            parse.check_columns(list(record), origin)
            yield line.removeprefix("\ufeff").strip(), record[parse.column], origin


def _parse_lines(parse: ParseBatch, source: Path, target: Path) -> int:
    records, ahead = tee(_records(parse, source))
    analyses = parse.analyse((cell, origin) for _, cell, origin in ahead)
    count = 0
    with atomic_text(target) as output:
        for sentences, (line, _, _) in zip(analyses, records, strict=True):
            # The line is extended as text, so that no number or date is rewritten on the way.
            output.write(f"{line[:-1]},{json_line({parse.field.name: sentences})[1:]}")
            count += 1
    return count


@contextmanager
def _open_parquet(parse: ParseBatch, source: Path) -> Iterator[pq.ParquetFile]:
    try:
        with pq.ParquetFile(source) as file:
            parse.check_columns(file.schema_arrow.names, Origin(str(source)))
            yield file
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        raise InputError(f"cannot be copied as Parquet: {error}", Origin(str(source))) from None


def _parse_parquet(parse: ParseBatch, source: Path, target: Path) -> int:
    count = 0
    with (
        _open_parquet(parse, source) as file,
        pq.ParquetWriter(target, file.schema_arrow.append(parse.field)) as output,
    ):
        for batch in file.iter_batches(_ROWS, use_threads=False):
            origins = [Origin(f"{source}, row {count + row + 1}") for row in range(len(batch))]
            output.write_table(parse.extend(pa.Table.from_batches([batch]), origins))
            count += len(batch)
    return count
