from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import torch
from toys import arcs_of, tiny_config

import arcbraid
from arcbraid import Graph, Sentence, Tree
from arcbraid.decoding.single import TAG, Actions, Options
from arcbraid.training.objectives import objective_for, single
from arcbraid.training.preparation import prepare


def build(file, name, **changes):
    config = tiny_config(**changes)
    config["training"]["phases"] = [{"objective": name}]
    setup = prepare([file], [file], "fast", config, None, 0)
    kind = objective_for(setup.settings.training.phases[0], setup.settings)
    return kind(setup.network, setup.model.inventory.layers, setup.settings, setup.examples)


@pytest.mark.parametrize("kind", ["fast", "bernard2021"])
@pytest.mark.parametrize("order", ["free", "sequential"])
@pytest.mark.parametrize("steps", ["wide", "single"])
@pytest.mark.parametrize("name", ["goldish", "oracle", "reinforce"])
def test_every_combination_gives_finite_gradients(toy_file, kind, order, steps, name):
    objective = build(toy_file, name, kind=kind, decoding={"order": order, "steps": steps})
    objective(objective.examples.batch(0), np.random.default_rng(0)).total.backward()
    gradients = torch.cat([p.grad.flatten() for p in objective.parameters() if p.grad is not None])
    assert gradients.isfinite().all()
    assert gradients.any()


@pytest.mark.parametrize("order", ["free", "sequential"])
def test_a_goldish_episode_rebuilds_its_gold_and_earns_one_for_each_layer(toy_file, order):
    changes = {"decoding": {"steps": "single", "order": order}}
    changes["training"] = {"reinforcement": {"step_penalty": 0}}
    objective = build(toy_file, "goldish", **changes)
    begin, begun, earned = objective.begin, [], 0
    objective.begin = lambda batch: begun.append(begin(batch)) or begun[-1]
    for number in range(objective.examples.batches_per_epoch):
        batch = objective.examples.batch(number)
        notes = objective(batch, np.random.default_rng(number)).notes
        episode, gold_arcs = begun[-1]
        assert (episode.state.tags.labels == batch.gold.tags).all()
        assert (episode.state.arcs.labels == gold_arcs).all()
        assert len(arcs_of(episode.state, 0)) == len(batch.grid.words)
        earned += notes["reward"] * len(batch.grid.words)
    assert earned / len(objective.examples.forms) == pytest.approx(3)


@pytest.mark.parametrize(
    ("name", "steps"), [("oracle", "wide"), ("goldish", "single"), ("oracle", "single")]
)
def test_unknown_cells_add_no_loss(toy_file, name, steps):
    objective = build(toy_file, name, decoding={"steps": steps})
    batch = objective.examples.batch(0)
    gold, none = batch.gold, np.zeros(0, np.int64)
    only_tags = replace(gold, keys=none, layers=none, labels=none, complete=gold.complete & False)
    objective(replace(batch, gold=only_tags), np.random.default_rng(0)).total.backward()
    step, encoder = objective.network["step"], objective.network["encoder"]
    for module in (step.labellers, step.pair_gates, encoder.scorers):
        assert not any(p.grad is not None and p.grad.any() for p in module.parameters())
    assert step.taggers[0].weight.grad.any()


def test_the_reinforce_gradient_is_that_of_the_expected_reward(tmp_path, monkeypatch):
    """One word, two steps, five actions: every episode is enumerated, with its probability."""
    file = tmp_path / "words.conllu"
    sentences = [
        Sentence(
            ["go"],
            {"upos": [tag]},
            {"tree": Tree([0], ["root"])},
            {"roles": Graph([0], [1], ["root"])},
        )
        for tag in ("VERB", "NOUN")
    ]
    arcbraid.write(sentences, file)
    weights = {"discount": 1, "policy": 1, "value": 0, "entropy": 0}
    objective = build(
        file,
        "reinforce",
        decoding={"steps": "single", "step_limit": 2, "withdraw": False},
        training={"batch_words": 1, "reinforcement": weights},
    )
    batch, parameters = objective.examples.batch(0), list(objective.network["step"].parameters())
    monkeypatch.setattr(objective, "shortlist_loss", lambda *_: 0)
    episode, _ = objective.begin(batch)
    options = Options(episode.state, episode.everything(), episode.settings)
    moves = [
        (option, label)
        for option in np.flatnonzero(options.allowed)
        for label in ([0] if option == 0 else [1, 2] if options.kinds[option] == TAG else [1])
    ]

    expected_reward = estimate = total_chance = 0
    for script in [(moves[0],), *product(moves[1:], moves)]:
        pending, chances = list(script), []

        def scripted(options, scores, random, pending=pending):
            option, label = pending.pop(0)
            return Actions(np.array([option]), np.array([label]), np.ones(1))

        def roll_out(episode, actor, chances=chances, original=single.roll_out):
            turns = original(episode, actor)
            chances.extend(turn.log_probability.exp() for turn in turns)
            return turns

        with monkeypatch.context() as patch:
            patch.setattr(single, "choose", scripted)
            patch.setattr(single, "roll_out", roll_out)
            loss = objective(batch, None)
        chance = torch.cat(chances).prod()
        total_chance += chance.item()
        expected_reward = expected_reward + chance * loss.notes["reward"]
        estimate = estimate - chance.detach() * loss.total

    def gradient(value):
        found = torch.autograd.grad(value, parameters, retain_graph=True, materialize_grads=True)
        return torch.cat([each.flatten() for each in found])

    assert total_chance == pytest.approx(1, abs=1e-5)
    assert gradient(expected_reward).abs().max() > 0.01
    torch.testing.assert_close(gradient(estimate), gradient(expected_reward), atol=1e-5, rtol=1e-3)


def test_the_entropy_is_that_of_all_actions(toy_file):
    objective = build(toy_file, "reinforce", decoding={"steps": "single"})
    episode, _ = objective.begin(objective.examples.batch(0))
    question = episode.everything()
    options, scores = Options(episode.state, question, episode.settings), episode.ask(question)
    policy = single.Policy(options, scores)
    sizes = {
        TAG: [t.shape[1] for t in scores.tags],
        single.LINK: [t.shape[1] for t in scores.labels],
    }
    actions = [
        (option, label + 1)
        for option, (kind, layer) in enumerate(zip(options.kinds, options.layers, strict=True))
        for label in range(sizes[kind][layer] if kind in sizes else 1)
    ]
    logs = policy.log_probability(*np.array(actions).T)
    assert logs.exp().sum().item() == pytest.approx(len(question.words), rel=1e-4)
    assert policy.entropy().item() == pytest.approx(-(logs.exp() * logs).sum().item(), rel=1e-4)
