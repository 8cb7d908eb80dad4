"""Our figures against those that the official SemEval 2015 scorer printed."""

import re

import pytest

from arcbraid import formats, scoring

RATES = {"P": "precision", "R": "recall", "F": "f1", "M": "exact_match"}


def printed(fraction):
    return pytest.approx(0 if fraction == "NaN" else 100 * float(fraction), abs=1e-4)


@pytest.mark.parametrize("name", ["dm", "psd"])
def test_every_official_figure(data, name):
    gold = formats.read_corpus([data / f"sdp/lpps.{name}.sdp"])
    system = list(formats.read(data / f"scorer/lpps.{name}.system.sdp"))
    scores = scoring.evaluate(gold.sentences, system, gold.layers, detailed=True)[name]
    report = (data / f"scorer/lpps.{name}.expected.txt").read_text()
    _, *sections = report.split("\n## ")

    for section, ours in zip(sections, [scores, scores["without_tops"]], strict=True):
        groups = {"L": ours, "U": ours["unlabelled"]}
        groups |= {"P": scores["predications"], "F": scores["frames"]}
        figures = re.findall(r"^([LUPF])([PRFM]): (.+)$", section, re.MULTILINE)
        assert len(figures) == 14
        for group, rate, value in figures:
            assert groups[group][RATES[rate]] == printed(value), group + rate

        rows = re.findall(r"^(.+),(\d+),(\d+),(.+),(.+)$", section, re.MULTILINE)
        breakdown = ours["by_label"] | ours["by_length"]
        assert len(rows) == len(breakdown)
        for key, n_gold, n_system, precision, recall in rows:
            row = breakdown[{"-VIRTUAL-": "root", "10-": "10+"}.get(key, key)]
            assert (row["gold"], row["system"]) == (int(n_gold), int(n_system))
            assert (row["precision"], row["recall"]) == (printed(precision), printed(recall))
