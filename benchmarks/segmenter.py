"""Train a segmenter, then report its accuracy on a held-out file and its speed on plain text.

python benchmarks/segmenter.py TRAIN.conllu DEV.conllu [--test FILE] [--text FILE] [--no-spaces]
"""

import argparse
import io
import time
from dataclasses import replace
from pathlib import Path

import torch
from udtools import udeval

from arcbraid.annotation import NO_SPACE, Sentence, Tree
from arcbraid.files import open_text
from arcbraid.formats import read
from arcbraid.text import raw_text
from arcbraid.training.segmenter import train_segmenter


def without_spaces(sentence):
    bare = replace(
        sentence,
        forms=[form.replace(" ", "") for form in sentence.forms],
        misc=[NO_SPACE] * len(sentence),
        multiwords=[token._replace(misc=NO_SPACE) for token in sentence.multiwords],
    )
    return replace(bare, text=raw_text([bare]))


def for_udeval(sentences):
    """It wants a tree, so every word hangs from the first."""
    blocks = []
    for sentence in sentences:
        tree = Tree([0] + [1] * (len(sentence) - 1), ["dep"] * len(sentence))
        flat = Sentence(sentence.forms, trees={"tree": tree}, multiwords=sentence.multiwords)
        blocks.append(flat.to_conllu())
    return udeval.load_conllu(io.StringIO("".join(blocks)), "segmented", {})


def timed(work):
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def report_speed(segmenter, text):
    (sentences,), seconds = timed(lambda: segmenter.split([text]))
    words, lines = sum(map(len, sentences)), [sentence.text for sentence in sentences]
    print(f"one text: {1e6 * seconds / words:.2f} µs a word")
    _, seconds = timed(lambda: segmenter.split(lines))
    print(f"a text for each sentence: {1e6 * seconds / words:.2f} µs a word")
    singles, seconds = timed(lambda: [segmenter.split([line]) for line in lines[:1000]])
    print(f"one sentence alone: {1e6 * seconds / len(singles):.0f} µs")


def main():
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("train", type=Path)
    options.add_argument("dev", type=Path)
    options.add_argument("--test", type=Path, help="score this file and not DEV")
    options.add_argument("--text", type=Path, help="plain text for the timings")
    options.add_argument("--no-spaces", action="store_true", help="remove the corpus's spaces")
    given = options.parse_args()
    train, dev, gold = (
        [without_spaces(sentence) if given.no_spaces else sentence for sentence in read(path)]
        for path in (given.train, given.dev, given.test or given.dev)
    )
    torch.set_num_threads(1)
    segmenter, seconds = timed(lambda: train_segmenter(train, dev, seed=1, max_seconds=600))
    print(f"training: {seconds:.1f} s")
    scores = udeval.evaluate(for_udeval(gold), for_udeval(segmenter.split([raw_text(gold)])[0]))
    for name in ("Tokens", "Words", "Sentences"):
        print(f"{name}: {100 * scores[name].f1:.2f}")
    if given.text:
        with open_text(given.text) as file:
            report_speed(segmenter, file.read())


if __name__ == "__main__":
    main()
