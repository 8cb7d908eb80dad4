import random

import pytest

from arcbraid.annotation import Multiword, Sentence
from arcbraid.text import raw_text

CONTRACTIONS = {"au": ["à", "le"]}


def build(line):
    """A sentence from tokens: `a+b` is a multiword token, and `~` a cut with no space."""
    sentence = Sentence([], misc=[], multiwords=[])
    for chunk in line.split(" "):
        tokens = chunk.replace("_", " ").split("~")
        for place, token in enumerate(tokens, 1):
            misc = "SpaceAfter=No" if place < len(tokens) else "_"
            words = CONTRACTIONS.get(token.lower()) or token.split("+")
            if len(words) > 1:
                span = len(sentence) + 1, len(sentence) + len(words)
                sentence.multiwords.append(Multiword(*span, token.replace("+", ""), misc=misc))
            sentence.forms += words
            sentence.misc += [misc] if len(words) == 1 else ["_"] * len(words)
    sentence.text = raw_text([sentence])
    return sentence


@pytest.fixture(scope="session")
def sentence_from():
    return build


@pytest.fixture(scope="session")
def toy_corpus():
    rng = random.Random(0)

    def word():
        return "".join(rng.choices("bcdefgiklmnoprt", k=rng.randint(3, 7)))

    def line():
        name = word().title()
        subject = rng.choice([name, f"{name}+'s dog", f"Dr. {name}", "The clerk", "She"])
        verb = rng.choice(["sees", "does+n't see", f"{word()}+n't", "goes au", word()])
        thing = rng.choice([f"the {word()}", "12_500 cats", f"{word()}~, {word()}", "a red~-~hat"])
        return f"{subject} {verb} {thing}~{rng.choice('..?!')}"

    return [build(line()) for _ in range(600)]


@pytest.fixture(scope="session")
def train():
    module = pytest.importorskip("arcbraid.training.segmenter")
    pytest.importorskip("arcbraid.training.hardware").tune_cpu(1)

    def train(sentences, dev=(), seed=1, max_seconds=600):
        return module.train_segmenter(sentences, dev, seed=seed, max_seconds=max_seconds)

    return train


@pytest.fixture(scope="session")
def segmenter(train, toy_corpus):
    return train(toy_corpus)
