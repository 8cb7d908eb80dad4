from dataclasses import replace

import numpy as np

from arcbraid.annotation import Sentence
from arcbraid.formats import read
from arcbraid.text import raw_text


def share_found(segmenter, gold):
    """The share of the gold sentences that come back with exactly their words."""
    found = {tuple(sentence.forms) for sentence in segmenter.split([raw_text(gold)])[0]}
    return np.mean([tuple(sentence.forms) in found for sentence in gold])


def test_no_text_gives_no_segmenter(train):
    assert train([Sentence(["No", "text"])]) is None
    assert train([]) is None


def test_two_sentences_are_enough_and_the_seed_decides(train, sentence_from):
    corpus = [sentence_from("I do+n't~."), sentence_from("She left~."), Sentence(["untold"])]
    first, again, other = (train(corpus, corpus, seed) for seed in (1, 1, 2))
    assert share_found(first, corpus[:2]) == 1
    weights = [model.network.tensors["filters"] for model in (first, again, other)]
    assert np.array_equal(weights[0], weights[1])
    assert not np.array_equal(weights[0], weights[2])


def test_the_text_stands_in_for_space_after(train, toy_corpus):
    corpus = [replace(sentence, misc=None) for sentence in toy_corpus[:200]]
    assert share_found(train(corpus), toy_corpus[400:]) > 0.9


def test_no_time_still_gives_a_usable_segmenter(train, toy_corpus, segmenter):
    hurried = train(toy_corpus, max_seconds=0)
    assert share_found(hurried, toy_corpus) > 0.7
    filters = [model.network.tensors["filters"] for model in (hurried, segmenter)]
    assert not np.array_equal(*filters)


def test_a_script_without_spaces(train, sentence_from):
    rng = np.random.default_rng(0)
    letters = [chr(0x4E00 + number) for number in range(60)]
    words = ["".join(rng.choice(letters, rng.integers(2, 5))) for _ in range(40)] + ["Linux"]
    corpus = [sentence_from("~".join([*rng.choice(words, 6), "。"])) for _ in range(400)]
    for sentence in corpus:
        sentence.misc[-1] = "SpaceAfter=No"
    assert " " not in raw_text(corpus)
    assert share_found(train(corpus[:300]), corpus[300:]) > 0.9


def test_czech(train, data):
    corpus, dev = (
        list(read(data / f"ud/cs_cltt-ud-{part}.conllu.gz")) for part in ("train", "dev")
    )
    assert share_found(train(corpus), dev) > 0.7
