"""Real runs. Ray starts in processes of its own, since it reads its settings on import."""

import ipaddress
import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from importlib.util import find_spec

import pytest

from arcbraid.formats import from_json
from arcbraid.runtime.folder import BUNDLED

psutil = pytest.importorskip("psutil")
pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")
pytestmark = pytest.mark.skipif(not find_spec("ray"), reason="Ray is not installed")

# Each Python process of the run notes, and stops, any call to an address beyond loopback.
WATCHER = """
import os, sys

def watch(event, arguments):
    if event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    else:
        return
    if host not in (None, "localhost", "127.0.0.1", "::1"):
        with open(os.path.join(os.path.dirname(__file__), "outside"), "a") as file:
            print(host, file=file)
        raise OSError(f"{host} is outside")

sys.addaudithook(watch)
"""

ON_A_CLUSTER = """
import os, shutil, subprocess, sys

from arcbraid.integrations.ray import ParseBatch, share_model
from arcbraid.integrations.ray_cluster import private_ray

with private_ray(1) as address:
    import pyarrow.parquet, ray.data

    command = ["parse-shards", "in", "-o", "out", "--model", "model", "--address", address]
    with open("errors", "w") as errors:
        subprocess.run([sys.executable, "-m", "arcbraid", *command], stderr=errors)

    model = share_model("model")
    shutil.rmtree("model")
    parsed = ray.data.from_items([{"id": 1, "text": "She left."}, {"id": 2, "text": None}])
    parsed = parsed.map_batches(
        ParseBatch,
        fn_constructor_args=[model],
        batch_format="pyarrow",
        batch_size=1024,
        compute=ray.data.ActorPoolStrategy(size=1),
    )
    [table] = parsed.iter_batches(batch_size=10, batch_format="pyarrow")
    pyarrow.parquet.write_table(table, "parsed.parquet")
"""


@pytest.fixture
def watched(tmp_path):
    """The environment of a run that must reach nothing outside."""
    folder = tmp_path / "watcher"
    folder.mkdir()
    (folder / "sitecustomize.py").write_text(WATCHER)
    yield os.environ | {"PYTHONPATH": str(folder)}
    assert not (folder / "outside").exists(), (folder / "outside").read_text()


def write_lines(path, rows):
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


def read_lines(path):
    return list(map(json.loads, path.read_text("utf-8").splitlines()))


def listening(processes):
    hosts = set()
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            hosts |= {c.laddr.ip for c in process.net_connections() if c.status == "LISTEN"}
    return {ipaddress.ip_address(host.removeprefix("::ffff:")) for host in hosts}


def kill_a_worker_in_mid_shard(command, folder):
    """Returns the run's processes, and the addresses on which they listened."""
    while command.poll() is None:
        for draft in folder.glob(".out.*/.attempts-*/*/*/.big.jsonl.*"):
            if draft.stat().st_size:
                own = {each.pid: each for each in psutil.Process(command.pid).children(True)}
                own[int(draft.parent.name.partition("-")[0])].kill()
                assert draft.exists(), "the shard was finished before its worker died"
                return list(own.values()), listening([psutil.Process(command.pid), *own.values()])
        time.sleep(0.02)
    pytest.fail(command.stderr.read())


def test_a_local_run_equals_parse_although_a_worker_is_killed(tmp_path, run, watched):
    text = "Report {} says that the old dog didn't want to leave. Nobody in town believed it."
    rows = [{"id": n, "text": text.format(n), "group": n % 7} for n in range(1600)]
    rows[3]["text"] = rows[-3]["text"] = ""
    write_lines(tmp_path / "all.jsonl", rows)
    write_lines(tmp_path / "in" / "big.jsonl", rows[:1500])
    write_lines(tmp_path / "in" / "empty.jsonl", [])
    pq.write_table(pa.Table.from_pylist(rows[1500:]), tmp_path / "in" / "small.parquet")

    arguments = ["-m", "arcbraid", "parse-shards", "in", "-o", "out", "--workers", "2"]
    with subprocess.Popen(
        [sys.executable, *arguments], cwd=tmp_path, env=watched, stderr=subprocess.PIPE, text=True
    ) as command:
        try:
            processes, hosts = kill_a_worker_in_mid_shard(command, tmp_path)
            messages = command.communicate(timeout=300)[1]
        finally:
            command.terminate()
    assert command.returncode == 0, messages
    assert messages.endswith("3 of 3 shards done; documents: 1,600\n")
    assert "Traceback" not in messages
    assert "Warning" not in messages
    assert hosts
    assert all(host.is_loopback for host in hosts), hosts
    left = psutil.wait_procs(processes, timeout=5)[1]
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in left)

    out = tmp_path / "out"
    assert {path.name for path in out.iterdir()} == {"big.jsonl", "empty.jsonl", "small.parquet"}
    results = read_lines(out / "big.jsonl") + pq.read_table(out / "small.parquet").to_pylist()
    assert [{key: row[key] for key in rows[0]} for row in results] == rows
    run("parse", "all.jsonl", "-o", "expected.jsonl", "--threads", "1", cwd=tmp_path)
    expected = read_lines(tmp_path / "expected.jsonl")
    assert list(map(from_json, results)) == list(map(from_json, expected))


def test_a_named_cluster_a_late_fault_and_a_model_that_workers_cannot_see(tmp_path, watched):
    shutil.copytree(BUNDLED, tmp_path / "model")
    write_lines(tmp_path / "in" / "a.jsonl", [{"text": "Hi."}])
    write_lines(tmp_path / "in" / "b.jsonl", [{"text": "Hi."}, {"text": 5}])
    script = [sys.executable, "-c", ON_A_CLUSTER]
    subprocess.run(script, cwd=tmp_path, env=watched, check=True, timeout=300)

    errors = (tmp_path / "errors").read_text()
    assert "b.jsonl, line 2: 'text' must hold a text" in errors.splitlines()[-1]
    assert "Traceback" not in errors
    assert not list(tmp_path.glob("*out*"))

    first, second = pq.read_table(tmp_path / "parsed.parquet").sort_by("id").to_pylist()
    assert first["sentences"][0]["trees"]["tree"]["heads"] == [2, 0, 2]
    assert second["sentences"] == []
