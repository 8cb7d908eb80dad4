"""The bundled model on EWT dev."""

import random
import subprocess
import sys
from pathlib import Path

import pytest

import arcbraid
from arcbraid import Sentence, Tree, scoring
from arcbraid.text import raw_text
from arcbraid.training.calibration import calibration_error, outcomes

PROGRAMS = Path(sys.executable).parent


@pytest.fixture(scope="module")
def dev(data):
    return arcbraid.read_corpus(
        [data / "ewt/en_ewt-ud-dev.conllu.gz", data / "ewt/en_ewt-propbank-dev.sdp.gz"]
    )


@pytest.fixture(scope="module")
def parsed(parser, dev):
    return list(parser.parse_tokens([each.forms for each in dev.sentences], confidence=True))


def test_every_sentence_is_the_same_alone_batched_and_reordered(parser, parsed):
    assert [next(parser.parse_tokens([each.forms], confidence=True)) for each in parsed] == parsed
    shuffled = random.Random(0).sample(parsed, len(parsed))
    assert list(parser.parse_tokens((each.forms for each in shuffled), confidence=True)) == shuffled


def test_int8_scores_as_the_card_says_and_as_the_float_network(parser, dev, parsed):
    in_torch = arcbraid.load(threads=1, device="cpu:0").parse_tokens([s.forms for s in parsed])
    int8, floats = (
        scoring.evaluate(dev.sentences, list(each), dev.layers) for each in (parsed, in_torch)
    )
    for name, stated in parser.folder.manifest.scores.items():
        assert int8[name]["f1"] == pytest.approx(stated["f1"], abs=0.15)
        assert int8[name]["f1"] == pytest.approx(floats[name]["f1"], abs=0.2)


def test_confidence_is_calibrated(dev, parsed):
    for layer in dev.layers:
        assert calibration_error(*outcomes(dev.sentences, parsed, layer)) < 0.03


def test_given_arcs_are_kept_and_inform_the_others(parser, dev, parsed):
    def half(sentence, parity):
        tree = sentence.trees["tree"]
        columns = (
            [x if at % 2 == parity else None for at, x in enumerate(c)]
            for c in (tree.heads, tree.labels)
        )
        return Sentence(sentence.forms, trees={"tree": Tree(*columns)})

    given, hidden = ([half(each, parity) for each in dev.sentences] for parity in (0, 1))
    filled = list(parser.parse_sentences(given, keep="all"))
    layers = [layer for layer in dev.layers if layer.kind == "tree"]
    assert [half(each, 0) for each in filled] == given
    before, after = (
        scoring.evaluate(hidden, each, layers)["tree"]["f1"] for each in (parsed, filled)
    )
    assert after >= before + 1


def test_raw_text_output_is_valid_and_scores_as_in_udeval(parser, dev, tmp_path):
    from udtools import udeval

    gold, system = tmp_path / "gold.conllu", tmp_path / "system.conllu"
    document = parser(raw_text(dev.sentences))
    arcbraid.write(dev.sentences, gold)
    arcbraid.write(document, system)
    subprocess.run([PROGRAMS / "udvalidate", "--lang", "en", "--level", "2", system], check=True)
    theirs = udeval.evaluate(*(udeval.load_conllu_file(str(path)) for path in (gold, system)))
    ours = scoring.evaluate(dev.sentences, document.sentences, dev.layers, detailed=True, raw=True)
    for metric, name in {
        "Words": "Words",
        "Sentences": "Sentences",
        "UPOS": "upos",
        "LAS": "tree",
    }.items():
        assert ours[name]["f1"] == pytest.approx(100 * theirs[metric].f1, abs=0.01)
    assert ours["enhanced"]["without_empty_nodes"]["f1"] == pytest.approx(
        100 * theirs["ELAS"].f1, abs=0.01
    )
    assert ours["tree"]["f1"] > 87
