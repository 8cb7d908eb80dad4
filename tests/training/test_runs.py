import json
import logging
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
import safetensors.numpy
from toys import tiny_config, toy_corpus

import arcbraid
from arcbraid import Graph, InputError, ModelError, SettingsError
from arcbraid.runtime.folder import ModelFolder
from arcbraid.training import run as training
from arcbraid.training.loop import Loop


def train(files, out, dev=None, config=None, **options):
    return arcbraid.train(
        files, dev or files, out, config=config or tiny_config(), threads=1, quiet=True, **options
    )


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.fixture(scope="module")
def toy_model(toy_file, tmp_path_factory):
    out = tmp_path_factory.mktemp("models") / "toy"
    train(toy_file, out, config=tiny_config(12))
    return out


def test_a_model_learns_every_layer_and_parses_new_sentences(toy_model):
    gold = toy_corpus(10, seed=1)
    parsed = list(arcbraid.load(toy_model).parse_tokens([each.forms for each in gold]))
    assert [(s.tags, s.trees, s.graphs) for s in parsed] == [
        (s.tags, s.trees, s.graphs) for s in gold
    ]
    assert {file.suffix for file in toy_model.iterdir()} == {
        ".json",
        ".jsonl",
        ".onnx",
        ".safetensors",
    }
    assert [each.name for each in toy_model.parent.iterdir()] == ["toy"]
    assert json.loads((toy_model / "training.jsonl").read_text())["dev"]["tree"] == 100


@pytest.mark.parametrize("kind", ["fast", "bernard2021"])
def test_single_steps_learn_in_two_phases(toy_file, tmp_path, kind):
    phases = [
        {"objective": "goldish", "epochs": 50, "learning_rate": 0.006, "evaluations": 1},
        {"objective": "reinforce", "epochs": 2, "evaluations": 1, "learning_rate": 1e-4},
    ]
    config = tiny_config(kind=kind, decoding={"steps": "single"}, training={"phases": phases})
    scores = train(toy_file, tmp_path / "model", config=config)
    assert min(each["f1"] for each in scores.values()) > 95
    log = [
        json.loads(line) for line in (tmp_path / "model/training.jsonl").read_text().splitlines()
    ]
    assert [record["objective"] for record in log] == ["goldish", "reinforce"]
    assert {"reward", "entropy", "steps", "words_per_second"} <= set(log[-1])
    sentences = [each.forms for each in toy_corpus(5)] + [["cats"], ["see"] * 30]
    parser = arcbraid.load(tmp_path / "model")
    assert list(parser.parse_tokens(sentences)) == [
        next(parser.parse_tokens([s])) for s in sentences
    ]


def test_a_model_without_a_segmenter_asks_for_tokens(toy_model):
    with pytest.raises(ModelError, match="needs tokens"):
        arcbraid.load(toy_model)("the cats see")


def test_an_interrupted_run_harms_nothing_and_resumes_exactly(toy_file, tmp_path, monkeypatch):
    config = tiny_config(
        training={"phases": [{"epochs": 4, "evaluations": 4}]}, network={"dropout": 0.1}
    )
    out = tmp_path / "model"
    train(toy_file, out, config=config)
    whole, update = contents(out), Loop._update

    def interrupted(loop, *arguments):
        if loop.checkpoint.position.evaluations == 2:
            raise KeyboardInterrupt
        update(loop, *arguments)

    with monkeypatch.context() as patch:
        patch.setattr(Loop, "_update", interrupted)
        with pytest.raises(KeyboardInterrupt):
            train(toy_file, out, config=config, overwrite=True)
    assert contents(out) == whole
    with pytest.raises(SettingsError, match="other files, settings or seed"):
        train(toy_file, out, config=config, overwrite=True, resume=True, seed=1)
    train(toy_file, out, config=config, overwrite=True, resume=True)
    assert contents(out)["weights.safetensors"] == whole["weights.safetensors"]
    assert len((out / "training.jsonl").read_text().splitlines()) == 4


def test_the_schedule_fits_itself_to_the_time_limit(toy_file, tmp_path, monkeypatch):
    ticks = iter(range(10**6))  # Every look at the clock takes half a second.
    monkeypatch.setattr(training, "time", type("Clock", (), {"monotonic": lambda: next(ticks) / 2}))
    train(toy_file, tmp_path / "model", config=tiny_config(10**6), max_minutes=1)
    last = json.loads((tmp_path / "model/training.jsonl").read_text().splitlines()[-1])
    assert 40 < last["seconds"] < 60
    assert last["learning_rate"] < 1e-3


def test_fine_tuning_adds_labels_and_layers_and_keeps_the_rest(toy_model, tmp_path):
    sentences = toy_corpus(40, seed=2)
    for sentence in sentences:
        sentence.tags["upos"][0] = "ART"
        sentence.tags["xpos"] = [form[0] for form in sentence.forms]
        sentence.graphs = {"next": Graph([1, 2], [2, 3], ["then", "then"])}
    arcbraid.write(sentences, tmp_path / "new.conllu")
    config = {"training": tiny_config(25, training={"fine_tuning": 0.5})["training"]}
    train(tmp_path / "new.conllu", tmp_path / "tuned", config=config, init=toy_model)
    [parsed] = arcbraid.load(tmp_path / "tuned").parse_tokens([["the", "cats", "see"]])
    assert parsed.tags["upos"] == ["ART", "NOUN", "VERB"]
    assert parsed.tags["xpos"] == ["t", "c", "s"]
    assert parsed.graphs["next"] == sentences[0].graphs["next"]
    assert list(parsed.graphs["roles"]) == [(3, 2, "agent"), (0, 3, "root")]
    before, after = (
        ModelFolder(each).inventory.arcs[1] for each in (toy_model, tmp_path / "tuned")
    )
    assert (after.layer, after.calibration) == (before.layer, before.calibration)


def test_a_few_more_graphs_do_not_lift_a_condition(toy_model, tmp_path):
    arcbraid.write(toy_corpus(3), tmp_path / "few.conllu")
    train(tmp_path / "few.conllu", tmp_path / "tuned", init=toy_model)
    assert ModelFolder(tmp_path / "tuned").inventory.arcs[1].layer.acyclic


def test_vectors_come_from_a_text_file(toy_file, tmp_path):
    glove = tmp_path / "glove.txt"
    glove.write_text("the 1 0 0\ncats 0 1 0\n. . . 0 0 1\n")
    train(toy_file, tmp_path / "model", config=tiny_config(words={"vectors": f"file:{glove}"}))
    weights = safetensors.numpy.load_file(tmp_path / "model/weights.safetensors")
    assert weights["encoder.embed.vectors"].shape == (5, 3)
    assert str(tmp_path) not in (tmp_path / "model/model.json").read_text()
    glove.write_text("the 1 0 0\ncats 0 one 0\n")
    with pytest.raises(InputError, match="line 2"):
        train(toy_file, tmp_path / "other", config=tiny_config(words={"vectors": f"file:{glove}"}))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"config": {"network": {"widht": 3}}}, "network.widht: no such setting"),
        ({"config": {"decoding": {"steps": "long"}}}, "decoding.steps"),
        ({"config": {"layers": {"role": {"skip": True}}}}, "no such layer"),
        ({"config": {"words": {"vectors": "glove.txt"}}}, "file:PATH"),
        ({"preset": "quick"}, "choose from"),
        ({"device": "abacus"}, "cannot use the device"),
        ({"max_minutes": 0}, "above 0"),
    ],
)
def test_a_bad_setting_is_refused_before_anything_is_written(toy_file, tmp_path, options, message):
    with pytest.raises(SettingsError, match=message):
        train(toy_file, tmp_path / "model", **options)
    assert not list(tmp_path.iterdir())


def test_only_a_model_is_overwritten_and_only_when_asked(toy_file, toy_model):
    with pytest.raises(SettingsError, match="--overwrite"):
        train(toy_file, toy_model)
    with pytest.raises(SettingsError, match="is not a model"):
        train(toy_file, toy_file.parent, overwrite=True)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("{}/multiple-roots.conllu", "lines 4 and 7"),
        ("{}/cycle-in-tree.conllu", "s2"),
        ("{}/head-out-of-range.conllu", "head-out-of-range.conllu, line 6"),
        ("dm={}/graph-layer-absent.conllu", "has no graph"),
        ("{}/repeated-spaces.tok.txt", "no annotation"),
    ],
)
def test_a_faulty_corpus_is_refused(cases, tmp_path, source, message):
    with pytest.raises(InputError, match=message):
        train(source.format(cases), tmp_path / "model")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "layers"),
    [
        ("graph-layer-absent.conllu", {}),
        ("graph-without-edges.sdp", {}),
        ("partial-annotation.conllu", {}),
        ("zero-subword-token.conllu", {}),
        ("multiple-roots.conllu", {"tree": {"several_roots": True}}),
    ],
)
def test_an_awkward_corpus_trains(cases, tmp_path, name, layers):
    train(cases / name, tmp_path / "model", config=tiny_config(layers=layers))
    assert 0 < json.loads((tmp_path / "model/training.jsonl").read_text())["loss"] < 100


@pytest.mark.parametrize("name", ["enhanced-graph-cycle.conllu", "non-ud-labels.conllu"])
def test_a_model_can_say_all_that_its_corpus_says(cases, tmp_path, name):
    train(cases / name, tmp_path / "model", config=tiny_config(150))
    gold = list(arcbraid.read(cases / name))
    parsed = arcbraid.load(tmp_path / "model").parse_sentences(gold)
    assert [(s.tags["upos"], s.trees, s.graphs) for s in parsed] == [
        (s.tags["upos"], s.trees, s.graphs) for s in gold
    ]


def test_training_says_what_it_does_with_empty_nodes(cases, tmp_path, caplog):
    with caplog.at_level(logging.INFO):
        train(cases / "empty-node.conllu", tmp_path / "model")
    assert "the 4 arcs that touch them are left out" in caplog.text


def test_unseen_dev_labels_get_one_warning_and_count_as_errors(cases, tmp_path, caplog):
    files = cases / "unseen-label.train.conllu", cases / "unseen-label.dev.conllu"
    scores = train(files[0], tmp_path / "model", dev=files[1], config=tiny_config(30))
    [warning] = caplog.messages
    assert "INTJ" in warning
    assert "discourse" in warning
    assert max(scores["upos"]["f1"], scores["tree"]["f1"]) <= 83.34


def test_the_command_resumes_after_a_kill(toy_file, tmp_path, run):
    config = tmp_path / "settings.toml"
    config.write_text(
        '[words]\nvectors = "none"\n[network]\nlstm_layers = 1\nlstm_width = 16\n'
        "[training]\nsegmenter = false\n[[training.phases]]\nepochs = 30\nevaluations = 10\n"
    )
    arguments = ["train", "--train", toy_file, "--dev", toy_file, "--out", tmp_path / "model"]
    arguments += ["--config", config, "--threads", "1"]
    with subprocess.Popen([sys.executable, "-m", "arcbraid", *arguments]) as process:
        while process.poll() is None and not (tmp_path / "model.partial/training.jsonl").exists():
            time.sleep(0.01)
        process.kill()
    assert not (tmp_path / "model").exists()
    with pytest.raises(SettingsError, match="--resume"):
        train(toy_file, tmp_path / "model")
    result = run(*arguments, "--resume")
    assert (result.returncode, result.stdout) == (0, "")
    assert "Wrote" in result.stderr


def test_two_processes_end_with_equal_weights_and_learn_as_one(toy_file, toy_model, tmp_path):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    command += ["--master-addr=127.0.0.1", f"--master-port={port}"]
    command += [Path(__file__).with_name("replica.py"), toy_file, tmp_path]
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    if sys.platform == "linux":
        environment["GLOO_SOCKET_IFNAME"] = "lo"
    subprocess.run(command, check=True, timeout=300, env=environment)
    assert (tmp_path / "weights-0").read_bytes() == (tmp_path / "weights-1").read_bytes()
    one, two = (
        json.loads((f / "model.json").read_text())["scores"]
        for f in (toy_model, tmp_path / "model")
    )
    assert all(abs(one[layer]["f1"] - two[layer]["f1"]) < 2 for layer in one)


def test_a_batch_in_parts_makes_the_same_update(toy_file, tmp_path, monkeypatch):
    def first_gradient(parts):
        def clip(parameters, *_, **__):
            found.append([each.grad for each in parameters if each.grad is not None])
            raise KeyboardInterrupt

        monkeypatch.setattr("torch.nn.utils.clip_grad_norm_", clip)
        config = tiny_config(training={"accumulation": parts, "hiding": 0, "giving": 0})
        with pytest.raises(KeyboardInterrupt):
            train(toy_file, tmp_path / str(parts), config=config)

    found = []
    for parts in (1, 3, 1000):
        first_gradient(parts)
    for whole, *in_parts in zip(*found, strict=True):
        assert all(whole.allclose(each, atol=1e-5) for each in in_parts)
    assert any(gradient.any() for gradient in found[0])
