"""Treebanks with spaces in words, another script, and many multiword tokens and empty nodes."""

import pytest
from toys import tiny_config

import arcbraid
from arcbraid.text import raw_text


@pytest.mark.parametrize("name", ["sv_talbanken-ud-dev", "ckt_hse-ud-test"])
def test_a_treebank_trains_and_parses_with_nothing_lost(data, tmp_path, name):
    file = data / f"ud/{name}.conllu.gz"
    changes = {"words": {"vectors": "bundled", "buckets": 8192}}
    config = tiny_config(6, training={"batch_words": 300, "segmenter": True}, **changes)
    scores = arcbraid.train(file, file, tmp_path / "model", config=config, threads=1, quiet=True)
    assert scores["upos"]["f1"] > 85

    parser, gold = arcbraid.load(tmp_path / "model"), list(arcbraid.read(file))
    arcbraid.write(
        parser.parse_sentences(arcbraid.read(file, words_only=True)), tmp_path / "out.conllu"
    )
    for source, parsed in zip(gold, arcbraid.read(tmp_path / "out.conllu"), strict=True):
        for field in ("forms", "comments", "misc", "multiwords"):
            assert getattr(parsed, field) == getattr(source, field)
    for source, kept in zip(gold, parser.parse_sentences(gold, keep="all"), strict=True):
        assert (kept.trees, kept.graphs, kept.empty_nodes) == (
            source.trees,
            source.graphs,
            source.empty_nodes,
        )
    text = raw_text(gold)
    tokens = [form for sentence in parser(text) for form, _ in sentence.tokens()]
    assert "".join("".join(tokens).split()) == "".join(text.split())
