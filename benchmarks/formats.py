"""Time the readers and writers, in microseconds of CPU a word.

    python benchmarks/formats.py DATA/ewt/en_ewt-ud-dev.conllu.gz \
        DATA/ewt/en_ewt-propbank-dev.sdp.gz
"""

import sys
import tempfile
import time
from collections import deque
from functools import partial
from pathlib import Path

from arcbraid import Sentence, formats

REPEATS = 7


def seconds(job) -> float:
    times = []
    for _ in range(REPEATS):
        start = time.process_time()
        job()
        times.append(time.process_time() - start)
    return min(times)


def read_through(path: Path, format: str) -> None:
    deque(formats.read(path, format), maxlen=0)


def main() -> None:
    corpus = formats.read_corpus(sys.argv[1:])
    # What the parser gives: words, text and layers, but no comments or multiword tokens.
    sentences = [
        Sentence(s.forms, s.tags, s.trees, s.graphs, text=s.text, misc=s.misc)
        for s in corpus.sentences
        if not s.empty_nodes
    ]
    words = sum(map(len, sentences))
    print(f"{words:,} words; {', '.join(layer.name for layer in corpus.layers)}")
    print(f"{'format':10}{'write':>8}{'read':>8}")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "output")
        for format in ("conllu", "jsonl", "sdp", "semeval16", "mrp", "tokens"):
            writing = seconds(partial(formats.write, sentences, path, format))
            reading = seconds(partial(read_through, path, format))
            print(f"{format:10}{1e6 * writing / words:8.2f}{1e6 * reading / words:8.2f}")


if __name__ == "__main__":
    main()
