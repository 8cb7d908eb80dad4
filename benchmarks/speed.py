"""Time arcbraid beside spaCy's small English model, on one thread, in one run.

    python benchmarks/speed.py TEXT TOKENS

TEXT has raw paragraphs between blank lines, and TOKENS has one tokenised sentence a line. Either
may be gzipped. Both parsers take turns on the same parts of each file, and see every part once.
It needs spaCy and `en_core_web_sm`.
"""

import os

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "BLIS_NUM_THREADS"):
    os.environ[variable] = "1"

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

import spacy
from common import COMMAND, drain, run, seconds
from spacy.tokens import Doc

import arcbraid
from arcbraid.files import open_text

LEFT_OUT = ["ner", "lemmatizer", "attribute_ruler", "senter"]
TURNS = 4
SENTENCE = "She wants to leave."


def take_turns(items, ours, theirs) -> tuple[float, float]:
    size = -(-len(items) // TURNS)
    parts = [items[start : start + size] for start in range(0, len(items), size)]
    times = [(seconds(ours, part), seconds(theirs, part)) for part in parts]
    return tuple(map(sum, zip(*times, strict=True)))


def first_words(items, count, limit):
    total = 0
    for item in items:
        yield item
        if (total := total + count(item)) >= limit:
            return


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("text")
    options.add_argument("tokens")
    options.add_argument("--words", type=int, default=200_000, help="to take from each file")
    options.add_argument("--model", help="by default, the bundled one")
    given = options.parse_args()
    with open_text(given.text) as file:
        paragraphs = filter(str.strip, file.read().split("\n\n"))
    texts = list(first_words(paragraphs, lambda text: len(text.split()), given.words))
    sentences = (each.forms for each in arcbraid.read(given.tokens, words_only=True))
    tokens = list(first_words(sentences, len, given.words))
    nlp = spacy.load("en_core_web_sm", exclude=LEFT_OUT)
    nlp(SENTENCE)

    def fresh():
        """A parser that has met no word of the text."""
        parser = arcbraid.load(given.model, threads=1)
        parser(SENTENCE)
        return parser

    def report(name, words, ours, theirs):
        speeds = f"{words / ours:,.0f} | {words / theirs:,.0f}"
        print(f"| {name} | {words:,} | {speeds} | {theirs / ours:.2f} |")

    print(
        "| Interface | Words | arcbraid, words/s | spaCy, words/s | Ratio |\n|---|--:|--:|--:|--:|"
    )
    parser = fresh()
    times = take_turns(
        tokens,
        lambda part: drain(parser.parse_tokens(part)),
        lambda part: drain(nlp.pipe((Doc(nlp.vocab, words) for words in part), batch_size=256)),
    )
    report("`parse_tokens`", sum(map(len, tokens)), *times)

    parser = fresh()
    ours, theirs = take_turns(
        texts,
        lambda part: drain(parser.pipe(part)),
        lambda part: drain(nlp.pipe(part, batch_size=256)),
    )
    words = sum(len(sentence) for each in parser.segmenter.split(texts) for sentence in each)
    report("`pipe`", words, ours, theirs)

    command = [*COMMAND, "parse", "--threads", "1"]
    command += ["--model", given.model] if given.model else []
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "input.txt")
        source.write_text("\n\n".join(texts), "utf-8")
        ours = seconds(run, *command, source, "-o", Path(folder, "output.conllu"))
    report(
        "`arcbraid parse`, with start-up and writing, against spaCy's `pipe`", words, ours, theirs
    )

    single = [" ".join(words) for words in tokens[:300]]
    parser = fresh()
    times = take_turns(
        single, lambda part: drain(map(parser, part)), lambda part: drain(map(nlp, part))
    )
    report("One sentence a call", sum(map(len, tokens[:300])), *times)

    # spaCy imports torch if it finds it, which is no part of its own start.
    script = "import sys; sys.modules['torch'] = None\n"
    script += f"import spacy; spacy.load('en_core_web_sm', exclude={LEFT_OUT})({SENTENCE!r})"
    starts = [
        (seconds(run, *command, "--text", SENTENCE), seconds(run, sys.executable, "-c", script))
        for _ in range(3)
    ]
    ours, theirs = map(statistics.median, zip(*starts, strict=True))
    print(f"\nStart to first result: arcbraid {ours:.2f} s, spaCy {theirs:.2f} s")


if __name__ == "__main__":
    main()
