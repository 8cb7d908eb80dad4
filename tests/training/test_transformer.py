import json

import numpy as np
import pytest
import tokenizers
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st
from toys import tiny_config, toy_corpus

import arcbraid
from arcbraid import SettingsError
from arcbraid.runtime.piece_windows import piece_windows

PIECES = ["[UNK]", "[PAD]", "[CLS]", "[SEP]", "the", "some", "cat", "dog", "bird", "##s", "people"]
PIECES += ["see", "ch", "##a", "##se", "like"]
FRAME = np.array([101]), np.array([102])


def save_encoder(folder, kind):
    """An untrained encoder, laid out as Hugging Face lays out any other."""
    vocabulary = {piece: number for number, piece in enumerate(PIECES)}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordPiece(vocabulary, unk_token="[UNK]"))
    tokenizer.normalizer = tokenizers.normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = tokenizers.processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(folder)
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(
        kind,
        vocab_size=len(PIECES),
        hidden_size=32,
        intermediate_size=48,
        num_attention_heads=2,
        num_hidden_layers=2,
        max_position_embeddings=20,
        pad_token_id=1,
    )
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    return folder


def train(file, out, encoder, epochs=12, preset=None, **changes):
    config = tiny_config(epochs, words={"window": 16}, **changes)
    return arcbraid.train(
        file, file, out, preset=preset, encoder=encoder, config=config, threads=1, quiet=True
    )


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    return save_encoder(tmp_path_factory.mktemp("private") / "tiny-bert", "bert")


@pytest.fixture(scope="module", params=["bert", "roberta"])
def model(request, toy_file, tmp_path_factory):
    """It outlives the encoder's folder."""
    folder = tmp_path_factory.mktemp("private")
    save_encoder(folder / "encoder", request.param)
    train(toy_file, folder / "model", folder / "encoder")
    (folder / "encoder").rename(folder / "gone")
    return folder / "model"


@given(
    st.lists(st.lists(st.integers(0, 4), min_size=1, max_size=40), min_size=1, max_size=4),
    st.integers(8, 21),
)
def test_windows_hold_each_piece_with_context_on_both_sides(sentences, window):
    pieces = np.zeros((len(sentences), 1 + max(map(len, sentences)), 4), np.int64)
    numbers = iter(range(1000, 10_000))
    for row, counts in zip(pieces, sentences, strict=True):
        for position, count in enumerate(counts, 1):
            row[position, :count] = [next(numbers) for _ in range(count)]
    windows, ends = piece_windows(pieces, FRAME, window)
    assert windows.shape[1] <= window + 2
    for row, places in zip(pieces, ends.reshape(len(pieces), -1, 2), strict=True):
        whole = row[row > 0].tolist()
        for word, pair in zip(row, places, strict=True):
            own = word[word > 0].tolist() or [101]
            assert windows.flat[pair].tolist() == [own[0], own[-1]]
            for piece, place in zip((own[0], own[-1]), pair, strict=True):
                seen = [each for each in windows[place // windows.shape[1]].tolist() if each]
                assert [seen[0], seen[-1]] == [101, 102]
                if piece != 101:
                    at, reach = whole.index(piece), window // 4
                    assert set(whole[max(0, at - reach) : at + reach + 1]) <= set(seen)


def test_it_parses_like_any_other_model(model):
    gold = toy_corpus(10, seed=1)
    for device in ("cpu", "cpu:0"):  # int8, and float
        parsed = arcbraid.load(model, device=device).reparse(gold)
        assert [(s.tags, s.trees, s.graphs) for s in parsed] == [
            (s.tags, s.trees, s.graphs) for s in gold
        ]
    assert not any(b"private" in file.read_bytes() for file in model.iterdir())


def test_results_are_the_same_alone_and_batched_past_the_window(model):
    sentences = [each.forms for each in toy_corpus(8)]
    sentences += [["cats", "chase"] * count for count in range(1, 30, 2)]
    sentences += [["\u200b"], ["the", "\u200b", "cats"], ["a b"], ["\0", "😀" * 100]]
    parser = arcbraid.load(model)
    together = list(parser.parse_tokens(sentences, confidence=True))
    assert together == [next(parser.parse_tokens([s], confidence=True)) for s in sentences]
    assert all(sentence.trees["tree"].heads.count(0) == 1 for sentence in together)


def test_the_encoder_is_fine_tuned_and_can_be_tuned_again(model, toy_file, tmp_path):
    from safetensors.torch import load_file

    before = load_file(model.with_name("gone") / "model.safetensors")
    after = load_file(model / "weights.safetensors")
    changed = {
        name: not torch.equal(tensor.half(), after[f"encoder.embed.transformer.body.{name}"])
        for name, tensor in before.items()
        if "pooler" not in name
    }
    assert changed["encoder.layer.0.attention.self.value.weight"]
    assert not changed["embeddings.word_embeddings.weight"]
    config = {"training": {"phases": [{"epochs": 1, "learning_rate": 1e-3}], "segmenter": False}}
    scores = arcbraid.train(toy_file, toy_file, tmp_path / "m", init=model, config=config)
    assert scores["tree"]["f1"] == 100
    assert json.loads((tmp_path / "m/model.json").read_text())["training"]["preset"] == "accurate"


def test_an_encoder_whose_biases_are_all_equal_is_exported(encoder, toy_file, tmp_path):
    scores = train(toy_file, tmp_path / "m", encoder, training={"encoder_rate": 0})
    assert scores["upos"]["f1"] > 90


def test_peng_takes_an_encoder(encoder, toy_file, tmp_path):
    config = {
        "words": {"window": 16, "buckets": 512},
        "network": {"input_width": 32, "lstm_width": 16, "mlp_width": 32, "dropout": 0},
        "training": {"phases": [{"epochs": 15, "evaluations": 1}], "batch_words": 60},
    }
    config["training"] |= {"segmenter": False, "precision": "float32"}
    options = {"preset": "peng2017-freda1", "encoder": encoder, "config": config, "quiet": True}
    assert arcbraid.train(toy_file, toy_file, tmp_path / "m", **options)["roles"]["f1"] > 95


def test_unfit_encoders_are_refused(encoder, toy_file, tmp_path):
    with pytest.raises(SettingsError, match="cannot load"):
        train(toy_file, tmp_path / "m", tmp_path)
    with pytest.raises(SettingsError, match="no folder"):
        train(toy_file, tmp_path / "m", "./nowhere")
    with pytest.raises(SettingsError, match="give it as --init"):
        train(toy_file, tmp_path / "m", arcbraid.load().folder.path)
    with pytest.raises(SettingsError, match="at most 16 pieces"):
        arcbraid.train(toy_file, toy_file, tmp_path / "m", encoder=encoder)
    with pytest.raises(SettingsError, match="frozen vectors"):
        train(toy_file, tmp_path / "m", encoder, kind="bernard2021", preset="bernard2021")
    with pytest.raises(SettingsError, match=r"words\.encoder is fixed"):
        arcbraid.train(toy_file, toy_file, tmp_path / "m", preset="accurate", init="bundled")
    assert not list(tmp_path.iterdir())


def test_pickled_weights_are_not_opened(encoder, toy_file, tmp_path):
    pickled = save_encoder(tmp_path / "pickled", "bert")
    (pickled / "model.safetensors").unlink()
    torch.save({}, pickled / "pytorch_model.bin")
    with pytest.raises(SettingsError, match="safetensors"):
        train(toy_file, tmp_path / "m", pickled)
