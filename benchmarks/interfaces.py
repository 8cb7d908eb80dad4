"""Time every interface on one sentence, a page and a book, on one thread.

    python benchmarks/interfaces.py TOKENS [--only WORD]

TOKENS has one tokenised sentence a line. The bundled model's analysis of it is the corpus that is
read, written, scored and trained on. The small sizes are medians over different sentences.
"""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import argparse
import http.client
import json
import logging
import statistics
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import spacy
from common import COMMAND, drain, run, seconds, serving

import arcbraid
from arcbraid import Sentence, scoring

SIZES = {"One sentence": (1, 60), "1,000 words": (1000, 9), "100,000 words": (100_000, 1)}
"""The words in an input, and the number of inputs."""
SLOW_REPEATS = 3
FORMATS = ("conllu", "jsonl", "sdp", "semeval16", "mrp", "tokens")
ONE_EPOCH = {"training": {"phases": [{"epochs": 1, "evaluations": 1}], "segmenter": False}}

Case = Callable[[list[Sentence]], Callable[[], object]]
"""Prepares the input, and returns the work to be timed."""


def runs_of(sentences: list[Sentence], words: int) -> Iterator[list[Sentence]]:
    part, size = [], 0
    for sentence in sentences:
        part.append(sentence)
        if (size := size + len(sentence)) >= words:
            yield part
            part, size = [], 0


def joined(texts: list[str], count: int, separator: str) -> list[str]:
    return [separator.join(texts[start : start + count]) for start in range(0, len(texts), count)]


def paragraphs(sentences: list[Sentence]) -> list[str]:
    return joined([each.surface() for each in sentences], 5, " ")


def parsing_cases() -> dict[str, Case]:
    def on(method: str, prepare, **options) -> Case:
        parser = arcbraid.load(threads=1)  # Each case has a cache of its own.
        parser("Ready.")
        return lambda part: partial(drain, getattr(parser, method)(prepare(part), **options))

    nlp = spacy.blank("en")
    nlp.add_pipe("arcbraid", config={"threads": 1})
    nlp("Ready.")
    return {
        "`parse_tokens`": on("parse_tokens", lambda part: [each.forms for each in part]),
        "`pipe`": on("pipe", paragraphs),
        "`pipe`, with confidence": on("pipe", paragraphs, confidence=True),
        "`parse_sentences`, keeping the tree": on("parse_sentences", list, keep=["tree"]),
        "The spaCy component": lambda part: partial(drain, nlp.pipe(paragraphs(part))),
    }


def server_case(port: int) -> Case:
    connection = http.client.HTTPConnection("127.0.0.1", port)

    def post(bodies: list[str]) -> None:
        connection.close()  # An idle one may have been dropped.
        for body in bodies:
            connection.request("POST", "/parse", body, {"Content-Type": "application/json"})
            answer = connection.getresponse()
            assert answer.status == 200, answer.read()
            answer.read()

    def prepare(part: list[Sentence]):
        texts = joined(paragraphs(part), 50, "\n\n")  # A request has a limited size.
        return partial(post, [json.dumps({"text": text}) for text in texts])

    return prepare


def file_cases(folder: Path) -> dict[str, Case]:
    def saved(part: list[Sentence], format: str = "conllu") -> Path:
        arcbraid.write(part, folder / f"input.{format}", format)
        return folder / f"input.{format}"

    def writing(format: str) -> Case:
        return lambda part: partial(saved, part, format)

    def reading(format: str) -> Case:
        return lambda part: partial(drain, arcbraid.read(saved(part, format), format))

    def command(*words) -> Case:
        """None stands for the input file."""
        return lambda part: partial(run, *COMMAND, *(word or saved(part) for word in words))

    def training(part: list[Sentence]):
        options = {"config": ONE_EPOCH, "threads": 1, "quiet": True, "overwrite": True}
        dev = saved(part[:100], "jsonl")
        return partial(arcbraid.train, saved(part), dev, folder / "model", **options)

    layers = arcbraid.load().layers
    return {
        **{f"Writing {format}": writing(format) for format in FORMATS},
        **{f"Reading {format}": reading(format) for format in FORMATS},
        "Scoring": lambda part: partial(scoring.evaluate, part, part, layers),
        "`arcbraid parse`": command("parse", None, "--threads", "1"),
        "`arcbraid evaluate`": command("evaluate", "--gold", None, "--system", None),
        "`arcbraid convert`": command("convert", None, "--to", "jsonl"),
        "`arcbraid check`": command("check", None),
        "`arcbraid.train`, one epoch with reading and export": training,
    }


def report(name: str, case: Case, sentences: list[Sentence]) -> None:
    cells, upcoming = [], iter(sentences)
    for words, count in SIZES.values():
        count = min(count, SLOW_REPEATS) if name.startswith("`arcbraid") else count
        parts = islice(runs_of(upcoming, words), count)
        cells.append(1000 * statistics.median(seconds(case(part)) for part in parts))
    figures = (f"{cell:,.0f}" if cell >= 10 else f"{cell:.2g}" for cell in cells)
    print(f"| {name} | {' | '.join(figures)} |", flush=True)


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("tokens")
    options.add_argument("--only", default="", help="the cases with this in their name")
    given = options.parse_args()
    logging.disable()
    needed = sum(words * count for words, count in SIZES.values()) + 10_000
    text = next(runs_of(arcbraid.read(given.tokens, words_only=True), needed), None)
    if text is None:
        sys.exit(f"{given.tokens} needs {needed:,} words")
    sentences = list(arcbraid.load().parse_tokens(each.forms for each in text))
    for number, sentence in enumerate(sentences):
        sentence.id = f"s{number}"

    print(f"| Milliseconds | {' | '.join(SIZES)} |\n|---|{'--:|' * len(SIZES)}")
    with tempfile.TemporaryDirectory() as folder, serving("--threads", "1") as (_, port):
        cases = parsing_cases() | {"The server": server_case(port)} | file_cases(Path(folder))
        for name, case in cases.items():
            if given.only in name:
                report(name, case, sentences)


if __name__ == "__main__":
    main()
