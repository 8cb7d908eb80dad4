"""What several benchmarks need."""

import re
import subprocess
import sys
import tempfile
import time
from collections import deque
from contextlib import contextmanager
from pathlib import Path

import arcbraid
from arcbraid import Sentence

COMMAND = [sys.executable, "-m", "arcbraid"]
METRICS = ["Words", "Sentences", "UPOS", "XPOS", "UFeats", "Lemmas", "UAS", "LAS", "ELAS"]


def seconds(job, *arguments) -> float:
    start = time.perf_counter()
    job(*arguments)
    return time.perf_counter() - start


def drain(results) -> None:
    deque(results, maxlen=0)


def run(*command) -> None:
    done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    if done.returncode:
        sys.exit(done.stderr)


@contextmanager
def serving(*options):
    """A server on a free loopback port: its process id, and the port."""
    command = [*COMMAND, "serve", "--port", "0", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            line = server.stderr.readline()
            found = re.search(r"http://127\.0\.0\.1:(\d+)/", line) or sys.exit(line)
            yield server.pid, int(found[1])
        finally:
            server.terminate()
            sys.stderr.write(server.stderr.read())


def official(gold: list[Sentence], system: list[Sentence]) -> dict[str, float]:
    """The scores of the Universal Dependencies scorer."""
    from udtools import udeval

    with tempfile.TemporaryDirectory() as folder:
        paths = [str(Path(folder, name)) for name in ("gold.conllu", "system.conllu")]
        for sentences, path in zip((gold, system), paths, strict=True):
            arcbraid.write(sentences, path)
        scores = udeval.evaluate(*map(udeval.load_conllu_file, paths))
    return {metric: 100 * scores[metric].f1 for metric in METRICS}
