"""The peng2017 presets: their loss, and what users do with their models."""

import json
import subprocess
import sys
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import torch
from toys import toy_corpus

import arcbraid
from arcbraid import Graph, Sentence
from arcbraid.decoding.candidates import Candidates
from arcbraid.errors import InputError, SettingsError
from arcbraid.network.stages import to_numpy
from arcbraid.training.config import merge
from arcbraid.training.objectives.hinge import Hinge
from arcbraid.training.preparation import prepare

PRESETS = ["basic", "shared1", "freda1", "shared3", "freda3"]
GRAPHS = ["roles", "syntax", "nouns"]


def tiny(epochs=1, **network):
    sizes = dict.fromkeys(["input_width", "lstm_width", "mlp_width", "rank", "pruner_rank"], 16)
    return {
        "words": {"vectors": "none", "buckets": 256},
        "network": {**sizes, "lstm_layers": 1, "dropout": 0, "feature_dropout": 0, **network},
        "training": {
            "phases": [{"epochs": epochs, "evaluations": 1, "learning_rate": 0.03}],
            "batch_words": 50,
            "segmenter": False,
            "precision": "float32",
        },
    }


def three_graphs(count):
    sentences = toy_corpus(count)
    for sentence in sentences:
        sentence.graphs["syntax"] = Graph.from_arcs(sentence.trees["tree"])
        nouns = [(3, word, "noun") for word in (2, 4) if word <= len(sentence)]
        sentence.graphs["nouns"] = Graph.from_arcs(nouns)
    return sentences


def written(sentences, folder):
    arcbraid.write(sentences, folder / "corpus.jsonl")
    return folder / "corpus.jsonl"


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return written(three_graphs(50), tmp_path_factory.mktemp("peng"))


@pytest.fixture(scope="module")
def model(corpus):
    out = corpus.parent / "freda3"
    arcbraid.train(corpus, corpus, out, preset="peng2017-freda3", config=tiny(20), quiet=True)
    return out


def objective(file, preset, config):
    setup = prepare([file], [file], f"peng2017-{preset}", config, None, 0)
    return Hinge(setup.network, setup.model.inventory.layers, setup.settings, setup.examples)


def test_the_hinge_loss_is_the_best_cost_augmented_graph_less_the_gold(tmp_path):
    graphs = [[(0, 1, "top"), (1, 2, "x")], [(0, 2, "top"), (2, 1, "y")]]
    sentences = [Sentence(["a", "b"], graphs={"g": Graph.from_arcs(arcs)}) for arcs in graphs]
    config = merge(tiny(pruner_odds=0), {"training": {"batch_words": 3}})
    hinge = objective(written(sentences, tmp_path), "basic", config)
    for weight in hinge.network["task0"].parameters():
        torch.nn.init.normal_(weight, std=0.5)
    batch = hinge.examples.batch(0)
    candidates = Candidates(
        hinge.network.run,
        batch.inputs,
        batch.grid,
        hinge.layers,
        hinge.decoder.settings,
        batch.gold,
        to_numpy,
    )
    heads, gold = candidates.state.heads, candidates.known[:, 0]
    scores = candidates.score(0, np.arange(4))
    loss, _ = hinge.hinge(heads, candidates.survived, [scores], candidates.known)

    def score(ids):
        on = np.flatnonzero(ids)
        arcs = scores.arcs[on].sum() + scores.labels[on, ids[on] - 1].sum()
        return (arcs + scores.predicates[np.unique(heads[on])].sum()).item()

    def cost(ids):
        return ((ids != gold) * (0.4 * (ids > 0) + 0.6 * (gold > 0))).sum()

    every = [ids for ids in map(np.array, product(range(4), repeat=4)) if not ids[heads == 0].all()]
    best = max(score(ids) + cost(ids) for ids in every)
    assert loss.item() == pytest.approx(best - score(gold), abs=1e-3)
    assert loss.item() > 0.5


def test_the_joint_loss_is_the_solvers_objective_less_the_gold(corpus, monkeypatch):
    hinge, seen = objective(corpus, "freda3", tiny(tolerance=1e-5)), {}
    for name, weight in hinge.network.named_parameters():
        if name.startswith("task"):
            torch.nn.init.normal_(weight, std=0.5)
    gain_over_gold = hinge.gain_over_gold

    def spy(parts, scores, problem, best, arcs, labelled):
        predicates = np.unique(problem.arc_predicates[arcs.ravel()])
        gold = problem.predicate_scores.flat[predicates].sum() + problem.arc_scores[arcs].sum()
        gold += problem.labelled.scores[labelled].sum()
        for cross, on in (problem.cross_arcs, arcs), (problem.cross_labelled, labelled):
            whole = np.append(on, True)[cross.members].all(1)
            assert (cross.members[whole, 2] >= 0).any()
            gold += cross.scores[whole].sum()
        seen["loss"] = best.objective + 0.6 * labelled.sum() - gold
        return gain_over_gold(parts, scores, problem, best, arcs, labelled)

    monkeypatch.setattr(hinge, "gain_over_gold", spy)
    batch = hinge.examples.batch(0)
    loss = hinge(batch, np.random.default_rng(0))
    assert loss.notes["hinge"] * len(batch.grid.words) == pytest.approx(seen["loss"], rel=1e-4)


@pytest.mark.parametrize("preset", PRESETS)
def test_only_basic_keeps_the_tasks_apart_and_an_absent_graph_adds_no_loss(corpus, preset):
    hinge = objective(corpus, preset, tiny(l2=0))
    batch, moved = hinge.examples.batch(0), []
    for task in range(2):
        own, complete = batch.gold.layers == task, batch.gold.complete & (np.arange(3) == task)
        arcs = {name: getattr(batch.gold, name)[own] for name in ("keys", "layers", "labels")}
        alone = replace(batch, gold=replace(batch.gold, complete=complete, **arcs))
        hinge.zero_grad()
        hinge(alone, np.random.default_rng(0)).total.backward()
        weights = hinge.network.named_parameters()
        moved.append({name for name, x in weights if x.grad is not None and x.grad.any()})
        assert {name[:5] for name in moved[task]} == {"encod", f"task{task}"}
    assert bool(moved[0] & moved[1]) == (preset != "basic")
    assert any(".own." in name for name in moved[0]) == ("shared" not in preset)
    assert bool(hinge.network["task0"].cross) == preset.endswith("3")


def test_rare_words_are_dropped_at_the_papers_rate(tmp_path):
    sentence = Sentence(["rare", *["common"] * 9], graphs={"g": Graph.from_arcs([(1, 2, "x")])})
    hinge = objective(written([sentence], tmp_path), "basic", tiny())
    batch, random = hinge.examples.batch(0), np.random.default_rng(0)
    draws = (hinge.drop_words(batch, random) for _ in range(1500))
    rates = np.mean([each["features"][each["types"][0], 0] == 0 for each in draws], 0)
    assert rates[0] == 0
    assert rates[1] == pytest.approx(0.25 / 1.25, abs=0.03)
    assert rates[2:].mean() == pytest.approx(0.25 / 9.25, abs=0.005)


def test_a_model_learns_the_graphs_alone_and_logs_the_pruners_recall(model, corpus, run):
    result = run("evaluate", "--model", model, "--gold", corpus, "--json")
    scores = json.loads(result.stdout)
    assert list(scores) == GRAPHS
    assert all(each["f1"] > 95 for each in scores.values())
    record = json.loads((model / "training.jsonl").read_text())
    assert record["objective"] == "hinge"
    assert all(record["dev"][f"{name} pruner recall"] > 95 for name in GRAPHS)


def test_a_sentence_is_parsed_the_same_in_any_batch(model):
    random, words = np.random.default_rng(0), ["the", "cats", "see", "dogs", "some", "zebras"]
    tokens = [random.choice(words, length).tolist() for length in (1, 2, 4, 4, 9, 30)]
    parser = arcbraid.load(model, threads=1)
    together = list(parser.parse_tokens(tokens, confidence=True))
    assert together == [next(parser.parse_tokens([each], confidence=True)) for each in tokens]
    for sentence, name in product(together, GRAPHS):
        confidence = sentence.decisions[name].confidence
        assert len(confidence) == len(sentence.graphs[name].heads)
        assert all(0 < each < 1 for each in confidence)


def test_kept_arcs_stay_as_written_and_the_rest_is_filled_in(model):
    odd = Graph.from_arcs([(1, 2, "agent"), (1, 3, "agent"), (1, 4, "unheard-of")])
    partial = replace(Graph.from_arcs([(4, 1, "det")]), unknown=frozenset({2, 3, 4}))
    sentence = Sentence(["the", "cats", "see", "dogs"], graphs={"roles": odd, "syntax": partial})
    [parsed] = arcbraid.load(model).parse_sentences([sentence], keep="all", confidence=True)
    assert list(parsed.graphs["roles"]) == list(odd)
    assert parsed.decisions["roles"].confidence == [1, 1, 1]
    syntax = list(parsed.graphs["syntax"])
    assert [arc for arc in syntax if arc.dependent == 1] == [(4, 1, "det")]
    assert (0, 3, "root") in syntax


def test_tags_are_read_where_they_are_given(tmp_path, caplog):
    sentences = [
        Sentence(["x", "y"], {"xpos": [tag, "B"]}, graphs={"g": Graph.from_arcs([(1, 2, tag)])})
        for tag in "PQ" * 20
    ]
    file, config = written(sentences, tmp_path), tiny(25, tags=["xpos"])
    out = tmp_path / "model"
    scores = arcbraid.train(file, file, out, preset="peng2017-basic", config=config, quiet=True)
    assert scores["g"]["f1"] == 100
    parser = arcbraid.load(out)
    parsed = list(parser.parse_sentences(sentences[:2], keep=["xpos"]))
    assert [(s.tags["xpos"][0], s.graphs["g"].labels) for s in parsed] == [
        ("P", ["P"]),
        ("Q", ["Q"]),
    ]
    assert "reads xpos tags" not in caplog.text
    assert "g" in next(parser.parse_tokens([["x", "y"]])).graphs
    assert "reads xpos tags" in caplog.text


def test_raw_text_is_parsed_if_the_corpus_has_text(tmp_path):
    sentences = [replace(each, text=" ".join(each.forms)) for each in three_graphs(30)]
    file, out = written(sentences, tmp_path), tmp_path / "model"
    config = merge(tiny(), {"training": {"segmenter": True}})
    arcbraid.train(
        file, file, out, preset="peng2017-shared1", config=config, max_minutes=0.1, quiet=True
    )
    document = arcbraid.load(out)("the cats see dogs")
    assert "".join(form for sentence in document for form in sentence.forms) == "thecatsseedogs"
    assert all(list(sentence.graphs) == GRAPHS for sentence in document)


def test_fine_tuning_can_add_a_graph(model, tmp_path):
    sentences = toy_corpus(10)
    for sentence in sentences:
        sentence.graphs["extra"] = Graph.from_arcs([(3, 2, "new")])
    file, config = written(sentences, tmp_path), {"training": tiny()["training"]}
    scores = arcbraid.train(file, file, tmp_path / "more", init=model, config=config, quiet=True)
    assert scores["roles"]["f1"] > 90
    assert [layer.name for layer in arcbraid.load(tmp_path / "more").layers] == [*GRAPHS, "extra"]


def test_without_numba_the_error_names_the_extra(model):
    script = "import sys; sys.modules['numba'] = None; from arcbraid.cli import main; main()"
    command = [sys.executable, "-c", script, "parse", "--model", model, "--from", "tokens"]
    result = subprocess.run(command, input="cats see\n", capture_output=True, text=True)
    assert result.returncode
    assert "ad3 extra" in result.stderr
    assert "Traceback" not in result.stderr


def test_what_cannot_be_trained_is_refused(corpus, tmp_path):
    with pytest.raises(SettingsError, match="no tag layer 'xpos'; they have upos"):
        objective(corpus, "basic", tiny(tags=["xpos"]))
    with pytest.raises(SettingsError, match="only together"):
        objective(corpus, "basic", {"training": {"phases": [{"objective": "reinforce"}]}})
    treebank = written([each.without(GRAPHS) for each in toy_corpus(3)], tmp_path)
    with pytest.raises(InputError, match="learn graphs, and the training files have none"):
        objective(treebank, "basic", tiny())
