import itertools
import json
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import arcbraid
from arcbraid import Graph, Layer, Sentence
from arcbraid.decoding.state import Grid, State
from arcbraid.runtime import features
from arcbraid.runtime.folder import BUNDLED, ModelFolder
from arcbraid.runtime.inventory import Inventory, Labels, collate
from arcbraid.runtime.readout import Readout
from arcbraid.runtime.windows import in_order, windows
from arcbraid.settings import WordSettings

TOKENIZER = ModelFolder().tokenizer


def rows_of(featurizer, forms):
    inputs = featurizer.inputs([forms], Grid([len(forms)]))
    return np.hstack([inputs["pieces"], inputs["features"]])[inputs["types"][0, 1:]].tolist()


@given(st.lists(st.text(st.characters(), max_size=40), min_size=1, max_size=6))
def test_the_features_of_a_word_do_not_depend_on_other_words(forms):
    together = rows_of(features.Featurizer(TOKENIZER, WordSettings(buckets=4096)), forms)
    assert together == [
        rows_of(features.Featurizer(TOKENIZER, WordSettings(buckets=4096)), [form])[0]
        for form in forms
    ]


def test_pieces_are_the_first_three_and_the_last():
    forms = ["cat", "unzorblatifiable", "\u200b", "U.S."]
    for form, row in zip(
        forms,
        rows_of(features.Featurizer(TOKENIZER, WordSettings(buckets=4096)), forms),
        strict=True,
    ):
        ids = [each + 1 for each in TOKENIZER.ids([form])[0]]
        assert row[:4] == [*ids[:3], *ids[3:][-1:], 0, 0, 0, 0][:4]


def test_words_share_the_features_that_they_have_in_common():
    rows = rows_of(
        features.Featurizer(None, WordSettings(buckets=1 << 20)),
        ["Walking", "Wasting", "don’t", "don't"],
    )
    same = [a == b for a, b in zip(rows[0][4:], rows[1][4:], strict=True)]
    assert same == [False, True, True, True, False, True, True, True, False, False]
    assert rows[2] == rows[3]


def test_a_full_cache_starts_again(monkeypatch):
    monkeypatch.setattr(features, "_CACHED_TYPES", 8)
    featurizer = features.Featurizer(None, WordSettings(buckets=4096))
    first = rows_of(featurizer, list("abcd"))
    rows_of(featurizer, list("efga"))
    assert rows_of(featurizer, list("abcd")) == first


def test_a_pair_with_two_labels_goes_through_the_state_whole():
    gold = Sentence(["a", "b"], graphs={"g": Graph([0, 1, 1], [1, 2, 2], ["root", "x", "y"])})
    inventory, grid = Inventory([Labels(Layer("g", "graph"))]), Grid([2])
    inventory.labels[0].learn([gold])
    known = collate([inventory.encode(gold)], grid)
    state = State(grid, inventory.layers, [], np.sort(known.keys))
    state.keep(known)
    sentence = Sentence(gold.forms)
    Readout(inventory).fill([sentence], state, None, confidence=True)
    assert sentence.graphs == gold.graphs
    assert len(sentence.decisions["g"].steps) == 3


@pytest.mark.parametrize("threads", [1, 3])
def test_items_before_a_fault_are_not_lost(threads):
    def faulty():
        yield from range(50)
        raise ValueError("bad line")

    results = itertools.chain.from_iterable(
        in_order(list, windows(faulty(), lambda _: 1, 2), threads)
    )
    assert list(itertools.islice(results, 50)) == list(range(50))
    with pytest.raises(ValueError, match="bad line"):
        next(results)


def edit_manifest(folder, **changes):
    path = folder / "model.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (shutil.rmtree, "no such folder"),
        (lambda folder: (folder / "model.json").unlink(), "has no model.json"),
        (lambda folder: (folder / "model.json").write_text("{"), "model.json cannot be used"),
        (lambda folder: edit_manifest(folder, format=99), "upgrade arcbraid"),
        (lambda folder: edit_manifest(folder, decoding={"order": 1}), "decoding.order"),
        (lambda folder: (folder / "step.onnx").write_bytes(b"cut"), "step.onnx cannot be used"),
        (lambda folder: (folder / "labels.json").unlink(), "labels.json cannot be used"),
    ],
)
def test_a_damaged_model_is_named(tmp_path, damage, message):
    folder = shutil.copytree(BUNDLED, tmp_path / "model")
    damage(folder)
    with pytest.raises(arcbraid.ModelError, match=message):
        arcbraid.load(folder)
