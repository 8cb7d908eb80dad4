"""Train spaCy's efficiency configuration for a given time on one thread, and score it by udeval.

python benchmarks/spacy_training.py TRAIN.conllu DEV.conllu TEST.conllu [--minutes M]
"""

import argparse
import os
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import spacy
from common import official, run
from spacy.tokens import Doc

import arcbraid
from arcbraid import Sentence, Tree
from arcbraid.text import raw_text

SPACY = [sys.executable, "-m", "spacy"]


def train(files: dict[str, str], minutes: float, folder: Path) -> spacy.Language:
    """The weights that were best on dev when the time ran out."""
    config = folder / "config.cfg"
    run(*SPACY, "init", "config", config, "--pipeline", "morphologizer,parser")
    command = [*SPACY, "train", config, "--output", folder, "--training.patience", "0"]
    for part, file in files.items():
        arcbraid.write(arcbraid.read(file), folder / f"{part}.conllu")
        run(*SPACY, "convert", folder / f"{part}.conllu", folder, "--n-sents", "10")
        command += [f"--paths.{part}", folder / f"{part}.spacy"]
    one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    with suppress(subprocess.TimeoutExpired):
        subprocess.run(command, env=one_thread, timeout=60 * minutes, check=True)
    return spacy.load(folder / "model-best")


def as_sentences(docs) -> list[Sentence]:
    sentences = []
    for span in (span for doc in docs for span in doc.sents):
        heads = [0 if word.head == word else word.head.i - span.start + 1 for word in span]
        tree = Tree(heads, [word.dep_.lower() for word in span])
        tags = {"upos": [word.pos_ for word in span]}
        sentences.append(Sentence([word.text for word in span], tags, {"tree": tree}))
    return sentences


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    for part in ("train", "dev", "test"):
        options.add_argument(part)
    options.add_argument("--minutes", type=float, default=10)
    given = options.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        nlp = train({"train": given.train, "dev": given.dev}, given.minutes, Path(folder))
    gold = list(arcbraid.read(given.test))
    inputs = {
        "Gold tokens": [
            Doc(nlp.vocab, each.forms, sent_starts=[True] + [False] * (len(each) - 1))
            for each in gold
        ],
        "Raw text": raw_text(gold).split("\n\n"),
    }
    for name, items in inputs.items():
        scores = official(gold, as_sentences(nlp.pipe(items)))
        print(name, *(f"{key} {scores[key]:.2f}" for key in ("Words", "Sentences", "UPOS", "LAS")))


if __name__ == "__main__":
    main()
