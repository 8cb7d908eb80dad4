import re
from statistics import fmean

import pytest
from scipy.stats import sem

from arcbraid.annotation import Decisions, Graph, Sentence, Tree
from arcbraid.training.experiments import experiment
from arcbraid.training.experiments.command import _chosen
from arcbraid.training.experiments.design import read_design
from arcbraid.training.experiments.order import curve
from arcbraid.training.experiments.plan import plan
from arcbraid.training.experiments.results import (
    LayerResult,
    Result,
    Score,
    SetResult,
    StepSums,
    last_steps,
    steps_by_length,
)

DESIGN = """
seeds = [1, 2]
datasets.dm = { train = ["en.dm.sdp"], dev_ids = "220", layers = ["dm"] }
datasets.psd = { train = ["en.psd.sdp"], dev_ids = "220", layers = ["psd"] }
datasets.both = { train = ["en.dm.sdp", "en.psd.sdp"], dev_ids = "220", layers = ["dm", "psd"] }
variants.a = { datasets = ["dm", "psd"] }
variants.b = { datasets = ["dm", "psd"] }
variants.c = { init = "a" }
variants.joint = { datasets = ["both"] }

[[tables]]
kind = "variants"
title = "<b>Rows</b>"
variants = ["joint"]
baseline = "a"
measures = ["f1", "unlabelled"]
averages = true

[[tables]]
kind = "grid"
title = "Grid"
layer = "graph"
rows = ["up|per", "lower"]
columns = ["left", "right"]
variants = [["a", "b"], ["c", "joint"]]
"""


def score(f1, arcs=100):
    return Score(precision=f1, recall=f1, f1=f1, gold=arcs, system=arcs, correct=f1 * arcs // 100)


@pytest.fixture
def runs(semeval, tmp_path):
    """Each seed adds a point. DM has three times the arcs of PSD, and is 8 points easier."""
    (tmp_path / "design.toml").write_text(DESIGN)
    runs = plan(read_design(tmp_path / "design.toml"), semeval, tmp_path)
    for run in runs:
        level = {"a": 60, "b": 70, "c": 61, "joint": 80}[run.variant] + run.seed
        layers = {
            name: LayerResult(
                kind="graph", labelled=score(f1, arcs), unlabelled=score(f1 + 5, arcs)
            )
            for name, f1, arcs in [("dm", level + 8, 300), ("psd", level, 100)]
            if name in run.scored_layers("dev")
        }
        sets = {"dev": SetResult(layers=layers, last_step=2)}
        about = {"variant": run.variant, "dataset": run.data.name, "seed": run.seed}
        run.folder.mkdir(parents=True)
        run.result.write_text(Result(**about, epochs=1, cpu_minutes=1, sets=sets).model_dump_json())
    return runs


def report(semeval, folder):
    text = experiment(folder / "design.toml", folder, data=semeval, report=True)
    return text, [re.split(r" +\| +", line.strip("| ")) for line in text.splitlines()]


def test_tables_agree_with_sums_by_hand(runs, semeval, tmp_path):
    text, rows = report(semeval, tmp_path)
    means = ["69.50", "61.50", "67.50", "65.50", "74.50", "66.50", "72.50", "70.50"]
    assert ["a", "2", *(f"{mean} ± 0.71" for mean in means)] in rows
    assert ["joint", *["+20.00 (p = 0.333)"] * 8] in rows  # 2 of the 6 splits
    assert [r"up\|per", "65.50", "75.50", "+10.00", "0.029"] in rows  # 2 of the 70 splits
    assert ["lower", "66.50", "85.50", "+19.00", "0.067"] in rows  # 1 of the 15 splits
    assert ["Δ", "+1.00", "+10.00"] in rows
    assert r"## \<b>Rows\</b>" in text


def test_a_seed_counts_only_once_all_its_datasets_are_finished(runs, semeval, tmp_path):
    next(run for run in runs if str(run) == "a on psd, seed 2").result.unlink()
    text, rows = report(semeval, tmp_path)
    assert text.startswith("Incomplete: 13 of 14")
    assert ["a", "1", "69.00", "61.00"] in [row[:4] for row in rows]


def test_choosing_a_variant_chooses_what_it_starts_from(runs):
    for run in runs:
        if str(run) != "a on dm, seed 2":
            run.result.unlink()
    chosen = [f"{run.variant} {run.data.name} {run.seed}" for run in _chosen(runs, ["c"], [2])]
    assert chosen == ["a psd 2", "c dm 2", "c psd 2"]


def test_steps_are_counted_by_word_and_by_length():
    sentence = Sentence(
        list("abcd"),
        tags={"tag": ["X", "X", "X", None]},
        trees={"tree": Tree([2, 0, 2, None], ["l", "root", "l", None])},
        graphs={"graph": Graph([2, 3, 0], [1, 1, 2], ["l", "l", "root"])},
    )
    steps = {"tag": [1, 1, 6, 0], "tree": [2, 2, 4, 0], "graph": [5, 3, 3]}
    sentence.decisions = {name: Decisions([1] * len(s), s) for name, s in steps.items()}
    assert last_steps(sentence) == [5, 3, 6, 0]
    assert steps_by_length([sentence], "tree") == {1: (2, 4, 10)}
    assert steps_by_length([sentence], "graph") == {1: (1, 4, 16), 2: (1, 2, 4)}


def test_standard_errors_agree_with_scipy():
    steps = [[0, 1, 1, 4], [2, 3], [1, 1, 5]]
    sums = [StepSums(len(each), sum(each), sum(step**2 for step in each)) for each in steps]
    runs = [LayerResult(kind="tree", labelled=score(0), steps_by_length={3: s}) for s in sums]
    means = list(map(fmean, steps))
    assert curve(runs[:1]) == [pytest.approx((3, means[0], sem(steps[0])))]
    assert curve(runs) == [pytest.approx((3, fmean(means), sem(means)))]


def test_the_ewt_recipe_is_well_formed(recipes, tmp_path):
    for part in "train", "dev", "test":
        (tmp_path / f"ud-{part}.conllu").write_text(
            "# sent_id = 1\n1\tGo\tgo\tX\tX\t_\t0\troot\t_\t_\n"
        )
        (tmp_path / f"propbank-{part}.sdp").write_text("#SDP 2015\n#1\n1\tGo\tgo\tX\t+\t-\t_\n")
    text = (recipes / "ewt-order.toml").read_text().replace("en_ewt-", "").replace('.gz"', '"')
    (tmp_path / "ewt.toml").write_text(text)
    tables = experiment(tmp_path / "ewt.toml", tmp_path / "out", report=True)
    assert tables.startswith("Incomplete: 0 of ")
