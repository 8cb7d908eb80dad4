"""Load a server of its own on loopback, and check every answer against the library's.

    python benchmarks/server.py DATA/ewt/en_ewt-ud-dev.conllu.gz

Each client keeps one connection, and sends the text of the next sentence as soon as it has an
answer. The exit status is 1 if an answer is an error or differs.
"""

import argparse
import asyncio
import json
import re
import sys
import time
from collections import Counter
from itertools import cycle
from typing import NamedTuple

import numpy as np
import psutil
from common import serving

import arcbraid
from arcbraid.formats import to_json


class Case(NamedTuple):
    request: bytes
    answer: dict
    words: int


def prepare(file: str, model: str | None) -> list[Case]:
    texts = [sentence.surface() for sentence in arcbraid.read(file, words_only=True)]
    cases = []
    for document in arcbraid.load(model, threads=1).pipe(texts):
        body = json.dumps({"text": document.text}).encode()
        head = (
            "POST /parse HTTP/1.1\r\nHost: 127.0.0.1\r\n"
            f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
        )
        cases.append(Case(head.encode() + body, to_json(document), sum(map(len, document))))
    return cases


async def load(port: int, cases: list[Case], clients: int, seconds: float, at_least: int = 0):
    """The latency of each answer, and counts. Plain streams leave the processor to the server."""
    upcoming, latencies, counts = cycle(cases), [], Counter()
    end = time.perf_counter() + seconds

    async def client() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        while (start := time.perf_counter()) < end or len(latencies) < at_least:
            case = next(upcoming)
            writer.write(case.request)
            head = await reader.readuntil(b"\r\n\r\n")
            body = await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
            latencies.append(time.perf_counter() - start)
            counts["words"] += case.words
            if head.split()[1] != b"200":
                counts["errors"] += 1
            elif json.loads(body) != case.answer:
                counts["different"] += 1
        writer.close()

    await asyncio.wait_for(asyncio.gather(*(client() for _ in range(clients))), seconds + 120)
    return latencies, counts


async def measure(process: psutil.Process, port: int, cases: list[Case], clients, seconds) -> bool:
    def megabytes() -> float:
        return process.memory_info().rss / 1e6

    await load(port, cases, clients, 0, len(cases))  # One pass fills the caches of word types.
    memory, start, cpu = [megabytes()], time.perf_counter(), sum(process.cpu_times()[:2])
    running = asyncio.create_task(load(port, cases, clients, seconds))
    for _ in range(5):
        await asyncio.sleep(seconds / 6)
        memory.append(megabytes())
    latencies, counts = await running
    elapsed, cpu = time.perf_counter() - start, sum(process.cpu_times()[:2]) - cpu
    memory.append(megabytes())
    alone, more = await load(port, cases, 1, seconds / 10, 20)
    errors, different = ((counts + more)[key] for key in ("errors", "different"))

    print(f"{clients} clients, {elapsed:.1f} s: {len(latencies):,} requests")
    print(f"errors {errors}, answers unlike the library's {different}")
    print(f"{len(latencies) / elapsed:,.0f} requests/s, {counts['words'] / elapsed:,.0f} words/s")
    print(f"server CPU {1000 * cpu / len(latencies):.2f} ms a request")
    for name, times in (f"{clients} clients", latencies), ("one client", alone):
        median, high, highest = 1000 * np.percentile(times, [50, 95, 99])
        print(f"latency in ms, {name}: median {median:.1f}, p95 {high:.1f}, p99 {highest:.1f}")
    print("resident MB, from before to after:", " ".join(f"{each:.1f}" for each in memory))
    return not errors and not different


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    options.add_argument("file", help="sentences in any format that has words")
    options.add_argument("--clients", type=int, default=32)
    options.add_argument("--seconds", type=float, default=30)
    options.add_argument("--model")
    arguments = options.parse_args()
    cases = prepare(arguments.file, arguments.model)
    with serving(*["--model", arguments.model] if arguments.model else []) as (process, port):
        work = measure(psutil.Process(process), port, cases, arguments.clients, arguments.seconds)
        sound = asyncio.run(work)
    sys.exit(0 if sound else 1)


if __name__ == "__main__":
    main()
