"""What a Ray worker does, without starting Ray."""

import gzip
import json

import pytest

import arcbraid
from arcbraid.formats import from_json, to_json

pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")

from arcbraid.integrations.ray import ParseBatch  # noqa: E402
from arcbraid.integrations.ray_files import find_shards, parse_shard  # noqa: E402
from arcbraid.integrations.ray_shards import MOST_ATTEMPTS, _Worker, parse_shards  # noqa: E402

TEXTS = ["She doesn't want to leave. We do.", "", None, " \n", "Zürich 🍕"]


@pytest.fixture(scope="module")
def parse():
    return ParseBatch()


@pytest.mark.parametrize("confidence", [False, True])
def test_a_table_keeps_its_columns_and_gains_the_parsers_sentences(confidence):
    parse = ParseBatch(confidence=confidence)
    table = pa.table({"id": [2**62 + 1, None, 3, 4, 5], "text": TEXTS})
    result = parse(table)
    assert result.drop_columns("sentences") == table
    expected = [parse.parser(text or "", confidence=confidence) for text in TEXTS]
    for row, document in zip(result.to_pylist(), expected, strict=True):
        assert to_json(from_json(row))["sentences"] == to_json(document)["sentences"]
    assert parse(table.slice(1, 2)).schema == parse(table.slice(0, 0)).schema == result.schema


def test_a_column_of_words():
    parse = ParseBatch(column="words", into="parsed")
    [row] = parse(pa.table({"words": [["New York", "sleeps"]]})).to_pylist()
    assert row["parsed"][0]["words"] == ["New York", "sleeps"]


def test_other_batch_formats_are_refused(parse):
    with pytest.raises(arcbraid.SettingsError, match="pyarrow"):
        parse({"text": ["Hi."]})


def test_lines_are_kept_as_written(parse, tmp_path):
    line = '{"id": 123456789012345678901, "at": "2020-01-01", "x": 2.0, "text": null }'
    source, target = tmp_path / "in.jsonl.gz", tmp_path / "out.jsonl.gz"
    source.write_bytes(gzip.compress(f'\ufeff{line}\r\n\r\n{{"text": "Hi."}}'.encode()))
    assert parse_shard(parse, source, target) == 2
    first, second = gzip.decompress(target.read_bytes()).decode().splitlines()
    assert first == line[:-1] + ',"sentences":[]}'
    assert json.loads(second)["sentences"][0]["words"] == ["Hi", "."]


@pytest.mark.parametrize("rows", [0, 5])
def test_parquet(parse, tmp_path, rows):
    table = pa.table({"text": TEXTS, "at": pa.array(range(5), pa.timestamp("ms"))}).slice(0, rows)
    pq.write_table(table, tmp_path / "in.parquet")
    assert parse_shard(parse, tmp_path / "in.parquet", tmp_path / "out.parquet") == rows
    result = pq.read_table(tmp_path / "out.parquet")
    assert result.drop_columns("sentences") == table
    assert result.to_pylist() == parse(table).to_pylist()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (b'{"text": "Hi', "not JSON"),
        (b'"Hi."', "must be an object"),
        (b'{"body": "Hi."}', "no column 'text', only 'body'"),
        (b'{"text": 5}', "a text or a list of words, not 5"),
        (b'{"text": "", "sentences": 1}', "--into"),
        (b'{"text": "caf\xe9"}', "not UTF-8"),
    ],
)
def test_a_bad_line_is_named(parse, tmp_path, line, message):
    (tmp_path / "in.jsonl").write_bytes(b'{"text": "Hi."}\n' + line + b"\n")
    with pytest.raises(arcbraid.InputError, match=f"in.jsonl, line 2: .*{message}"):
        parse_shard(parse, tmp_path / "in.jsonl", tmp_path / "out.jsonl")
    assert not (tmp_path / "out.jsonl").exists()


def test_a_worker_gives_up_on_a_shard_that_it_cannot_see_or_has_often_tried(tmp_path):
    worker = _Worker(None, tmp_path, {})
    shard = {"number": 0, "source": str(tmp_path / "in.jsonl")}
    assert "all nodes" in worker(shard)["fault"]
    (tmp_path / "in.jsonl").write_text('{"text": "Hi."}')
    *tried, last = [worker(shard) for _ in range(MOST_ATTEMPTS + 1)]
    assert len({result["written"] for result in tried}) == MOST_ATTEMPTS
    assert "workers died on it" in last["fault"]


def test_finding_shards(tmp_path, caplog):
    for name in ["a/1.jsonl", "b/1.jsonl", "b/2.parquet", "_SUCCESS", ".x/3.jsonl", "notes.txt"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    found = [name.as_posix() for name in find_shards([tmp_path])]
    assert found == ["a/1.jsonl", "b/1.jsonl", "b/2.parquet"]
    assert "notes.txt" in caplog.text
    for names, message in [("ab", "same name"), ("c", "no such"), (["notes.txt"], "is no .jsonl")]:
        with pytest.raises(arcbraid.InputError, match=message):
            find_shards([tmp_path / name for name in names])


def test_refusals_that_come_before_ray_starts(tmp_path):
    (tmp_path / "bad.parquet").write_text("not Parquet")
    (tmp_path / "good.jsonl").write_text('{"text": "Hi."}')
    with pytest.raises(arcbraid.ArcbraidError, match="exists already"):
        parse_shards([tmp_path / "good.jsonl"], tmp_path)
    with pytest.raises(arcbraid.InputError, match=r"bad\.parquet: cannot be copied as Parquet"):
        parse_shards([tmp_path / "bad.parquet"], tmp_path / "out")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["bad.parquet", "good.jsonl"]
