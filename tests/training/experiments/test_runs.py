import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import pytest

import arcbraid
from arcbraid.errors import ArcbraidError
from arcbraid.training import loop
from arcbraid.training.experiments import experiment


def results(out):
    return {file: json.loads(file.read_text()) for file in out.glob("runs/*/*/result.json")}


def test_the_semeval_recipe_gives_the_papers_tables(recipes, semeval, tmp_path):
    text = (recipes / "semeval2015-bernard2021.toml").read_text()
    text = re.sub(r"(epochs|evaluations) = \d+", r"\1 = 1", text).replace("[1, 2, 3]", "[1]")
    tiny = "network = { lstm_width = 8, mlp_width = 8 }\nwords.buckets = 64\n"
    file, out = tmp_path / "tiny.toml", tmp_path / "out"
    file.write_text(text.replace("[settings]\n", f"[settings]\n{tiny}"))
    tables = experiment(file, out, data=semeval)

    assert re.findall(r"## Table (\d)", tables) == list("1234")
    assert "–" not in tables
    assert "Runs in each mean: 3." in tables
    assert tables == (out / "tables.md").read_text()
    assert len(results(out)) == 12
    for path, result in results(out).items():
        sets = result["sets"]
        assert set(sets["ood"]["layers"]) == {"xpos", "tree", result["dataset"]}
        trees = {name: each["layers"]["tree"] for name, each in sets.items()}
        words = {name: tree["labelled"]["gold"] for name, tree in trees.items()}
        assert words == {"dev": 18, "id": 24, "ood": 30}
        assert trees["id"]["without_punctuation"]["gold"] == 20
        model = arcbraid.load(path.parent / "model").folder
        assert model.manifest.training["sentences"] == 12
        assert model.manifest.decoding.order == result["variant"].split("-")[0]
        assert bool(model.manifest.training["init"]) == result["variant"].endswith("-rl")
        assert model.manifest.training["settings"]["fine_tuning"] == 1 or "sup" in result["variant"]
        assert b"DEEPBANK" not in model.read("labels.json")
    plot = ElementTree.parse(out / "order-free-rl-dev.svg")
    assert "free-rl on psd (dev)" in plot.getroot().itertext()


def test_runs_resume_and_are_repeated_only_when_changed(
    small, semeval, tmp_path, monkeypatch, caplog
):
    out, updates, update = tmp_path / "out", [], loop.Loop._update

    def counted(self, *arguments):
        updates.append(self.checkpoint.position.updates)
        return update(self, *arguments)

    def killed_after_a_checkpoint(self, *arguments):
        if self.checkpoint.position.evaluations:
            raise KeyboardInterrupt
        return counted(self, *arguments)

    monkeypatch.setattr(loop.Loop, "_update", killed_after_a_checkpoint)
    with pytest.raises(KeyboardInterrupt):
        experiment(small(), out, data=semeval)
    assert "0 of 2 runs" in experiment(small(), out, data=semeval, report=True)
    damaged = shutil.copytree(out, tmp_path / "damaged")
    next(damaged.rglob("checkpoint.safetensors")).write_bytes(b"")
    with pytest.raises(ArcbraidError, match=r"base on dm, seed 1: .*damaged.* again, delete "):
        experiment(small(), damaged, data=semeval)
    monkeypatch.setattr(loop.Loop, "_update", counted)
    assert "1 of 2 runs" in experiment(small(), out, data=semeval, only=["base"])
    assert updates == list(range(len(updates)))

    tables = experiment(small(), out, data=semeval)
    updates.clear()
    moved = shutil.copytree(semeval, tmp_path / "moved")
    next(iter(results(out))).unlink()  # Its model is scored again, not trained again.
    assert experiment(small(), out, data=moved) == tables
    assert not updates

    changed = small(more="settings.training.clip = 1")
    assert "1 of 2 runs" in experiment(changed, out, data=semeval, report=True)
    assert "files of more have changed" in caplog.text
    changed = small("[variants.base]", "[variants.base]\nmax_minutes = 5")
    assert "0 of 2 runs" in experiment(changed, out, data=semeval, report=True)
    corpus = moved / "en.dm.sdp"
    corpus.write_text(corpus.read_text().replace("cat", "cow"))
    assert "0 of 2 runs" in experiment(small(), out, data=moved, report=True)
    assert experiment(small(), out, data=semeval, report=True) == tables


def test_processes_share_the_runs(small, semeval, tmp_path, run):
    command = "experiment", small("[1]", "[1, 2]"), "--data", semeval, "--out", tmp_path / "out"
    with ThreadPoolExecutor() as pool:
        done = list(pool.map(lambda jobs: run(*command, "--jobs", jobs), [1, 2]))
    assert [each.returncode for each in done] == [0, 0], done
    trained = re.findall(r"arcbraid: training (.*)", done[0].stderr + done[1].stderr)
    assert sorted(trained) == [f"{v} on dm, seed {s}" for v in ("base", "more") for s in (1, 2)]
    tables = (tmp_path / "out/tables.md").read_text()
    assert "Incomplete" not in tables
    assert tables in [each.stdout for each in done]


TABLE = '[[tables]]\nkind = "variants"\n'


@pytest.mark.parametrize(
    ("old", "new", "more", "message"),
    [
        ("", "", "colour = 1", "variants.more.colour: no such setting"),
        ("", "", "settings.decoding.oder = 1", "variants.more: settings.decoding.oder: no such"),
        ("", "", "preset = 'slow'", "no preset 'slow'"),
        ("", "", "settings.network.lstm_width = 16", "network.lstm_width is fixed by init"),
        ("", "", "settings.layers.psd.weight = 2", "no layer 'psd'"),
        ("", "", "settings.training.select = ['lemma']", "no layer 'lemma'"),
        ("", "", "datasets = ['pas']", "no dataset 'pas'"),
        ("", "", "[variants.'../up']", "should match pattern"),
        ("", "", "[variants.b]\nsettings.words.vectors = 'file:x.txt'", "no file .*x.txt"),
        ("", "", "[variants.b]\nsettings.words.vectors = 'glove'", "write bundled, none"),
        ("", "", TABLE + "baseline = 'bass'", "no variant 'bass'"),
        ("", "", TABLE + "layers = ['lemma']", "no scored layer 'lemma'"),
        ("", "", TABLE + "set = 'ood'", "no set of dm called 'ood'"),
        ("", "", TABLE + "measures = ['parsing_rate']", "has no parsing_rate"),
        ("", "", "[[plots]]\nvariant = 'more'", "repair = false"),
        ('init = "base"', 'init = "more"', "", "no earlier variant 'more'"),
        ("[1]", "[1, 1]", "", "a seed is repeated"),
        ('"220"', '"9"', "", "no sentence id begins with '9'"),
        ('dev_ids = "220"', "", "", "either dev or dev_ids"),
        ('dev_ids = "220"', 'dev = ["en.dm.sdp"]\ntest.t = ["t.sdp"]', "", "no file .*t.sdp"),
        ("en.dm.sdp", "**/*.dm.sdp", "", "matches both"),
        ('"xpos", "dm"', '"upos"', "", "no layer 'upos'"),
    ],
)
def test_a_fault_is_named_before_any_training(small, semeval, tmp_path, old, new, more, message):
    with pytest.raises(ArcbraidError, match=rf"small\.toml: .*{message}"):
        experiment(small(old, new, more), tmp_path / "out", data=semeval)
    assert not (tmp_path / "out/runs").exists()
