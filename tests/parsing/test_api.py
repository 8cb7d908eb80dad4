import itertools
import json
import math
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

import arcbraid
from arcbraid import Document, Graph, InputError, Sentence, SettingsError, Tree
from arcbraid.formats.shapes import is_connected, tree_faults
from arcbraid.runtime.folder import BUNDLED


def assert_analysed(sentence):
    assert all(None not in tags and len(tags) == len(sentence) for tags in sentence.tags.values())
    assert sentence.trees["tree"].heads.count(0) == 1
    assert None not in sentence.trees["tree"].heads + sentence.trees["tree"].labels
    assert not list(tree_faults(sentence))
    assert is_connected(sentence.graphs["enhanced"], len(sentence))


def test_a_sentence_gets_tags_a_tree_and_two_graphs(parser):
    [sentence] = parser("She wants to leave.")
    assert sentence.tags["upos"] == ["PRON", "VERB", "PART", "VERB", "PUNCT"]
    assert sentence.tags["lemma"] == ["she", "want", "to", "leave", "."]
    assert sentence.tags["propbank.frame"][1] == "want.01"
    assert sentence.trees["tree"] == Tree(
        [2, 0, 4, 2, 2], ["nsubj", "root", "mark", "xcomp", "punct"]
    )
    assert (4, 1, "nsubj:xsubj") in list(sentence.graphs["enhanced"])
    assert (2, 1, "ARG0") in list(sentence.graphs["propbank"])


def test_the_bundled_model_is_small():
    assert sum(file.stat().st_size for file in BUNDLED.iterdir()) < 35e6


@pytest.mark.parametrize(
    ("name", "lengths"),
    [
        ("over-subword-limit.conllu", [223]),
        ("long-sentence-among-short.tok.txt", [1199] + [4] * 60),
        ("zero-subword-token.conllu", [5, 5, 4, 1]),
        ("space-in-token.conllu", [6]),
        ("repeated-spaces.tok.txt", [4, 4]),
        ("hash-token.conllu", [4, 3]),
        ("multiword-token.conllu", [7]),
        ("empty-node.conllu", [7]),
        ("multiple-roots.conllu", [6]),
        ("cycle-in-tree.conllu", [4, 4, 4]),
        ("head-out-of-range.conllu", [4]),
    ],
)
def test_awkward_sentences_are_parsed_whole(parser, cases, name, lengths):
    sources = list(arcbraid.read(cases / name, words_only=True))
    parsed = list(parser.parse_sentences(sources, confidence=True))
    assert list(map(len, parsed)) == lengths
    for source, sentence in zip(sources, parsed, strict=True):
        assert_analysed(sentence)
        assert (sentence.forms, sentence.multiwords) == (source.forms, source.multiwords)
        assert not any(
            math.isnan(x) for each in sentence.decisions.values() for x in each.confidence
        )


def test_awkward_texts_are_parsed_whole(parser, cases):
    def parse(name):
        return parser((cases / name).read_text("utf-8"))

    assert "".join(form for s in parse("punctuation-only.txt") for form in s.forms) == "?!?!."
    [clerk] = parse("tab-and-newline-in-sentence.txt")
    assert len(clerk) == 6
    assert all(
        row.count("\t") == (0 if row[0] == "#" else 9)
        for row in clerk.to_conllu().strip().split("\n")
    )
    spans = {
        span for s in parse("emoji-offsets.txt") for span in zip(s.starts, s.ends, strict=True)
    }
    assert spans >= {(0, 1), (2, 7), (13, 16), (17, 22)}
    texts = json.loads((cases / "empty-item-in-batch.json").read_text())
    assert [len(document) for document in parser.pipe(texts)] == [1, 0, 0, 1]


def test_a_result_is_the_same_alone_batched_or_reordered(parser, cases):
    lines = [each.forms for each in arcbraid.read(cases / "batch-dependent-result.tok.txt")]
    batched = list(parser.parse_tokens(lines, confidence=True))
    assert batched[1] == batched[3]
    assert batched == list(parser.parse_tokens(lines[::-1], confidence=True))[::-1]
    assert batched == [next(parser.parse_tokens([line], confidence=True)) for line in lines]


@given(st.text(max_size=60))
def test_any_text_is_parsed_and_reads_back(parser, tmp_path_factory, text):
    document = parser(text)
    for sentence in document:
        assert_analysed(sentence)
    path = tmp_path_factory.getbasetemp() / "any.conllu"
    arcbraid.write(document, path)
    assert [(s.forms, s.trees, s.graphs) for s in arcbraid.read(path)] == [
        (s.forms, s.trees, s.graphs) for s in document
    ]


@pytest.mark.parametrize("threads", [1, 2])
def test_streams_are_lazy_and_in_order(threads):
    parser = arcbraid.load(threads=threads)
    texts = (f"I saw {number} cats." if number % 3 else "" for number in itertools.count())
    documents = list(itertools.islice(parser.pipe(texts), 900))
    assert [each.text for each in documents] == [
        f"I saw {n} cats." if n % 3 else "" for n in range(900)
    ]
    assert all(each[0].trees and each[0].text == each.text for each in documents if each.text)
    tokens = ([str(number)] for number in itertools.count())
    assert next(parser.parse_tokens(tokens)).forms == ["0"]


def test_documents_keep_their_ids_and_words(parser):
    documents = [Document([], "It rains.", "a"), Document([Sentence(["It", "rains."])], id=7)]
    first, second = parser.pipe(documents)
    assert (first.id, first[0].forms) == ("a", ["It", "rains", "."])
    assert (second.id, second[0].forms) == (7, ["It", "rains."])
    assert not documents[1][0].trees


def test_short_sentences_are_not_padded_to_a_long_neighbour(parser):
    def peak(sentences):
        tracemalloc.start()
        list(parser.parse_tokens(sentences))
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    long = ["the", "dog", "and"] * 400
    assert peak([long] + [["It", "rains", "."]] * 60) < 1.2 * peak([long])


def test_the_length_limit(parser, caplog):
    words = ["dogs", "bark", "and", "cats", "sleep"] * 800
    assert_analysed(next(parser.parse_tokens([words])))
    sentences = [["Yes"], [*words, "."], ["No"]]
    with pytest.raises(InputError, match=r"begins 'dogs bark.*4,001 words.*--skip-long"):
        list(parser.parse_tokens(sentences))
    assert [bool(each.trees) for each in parser.parse_tokens(sentences, skip_long=True)] == [
        True,
        False,
        True,
    ]
    assert "left unparsed" in caplog.text
    assert sum(len(each.tokens()) for each in parser(" ".join(words * 2))) == 8000


def test_wrong_arguments_are_explained(parser):
    with pytest.raises(InputError, match="list of words"):
        list(parser.parse_tokens(["She", "left"]))
    with pytest.raises(InputError, match="many texts"):
        parser.pipe("She left.")
    with pytest.raises(InputError, match="must be a string"):
        list(parser.pipe([None]))
    with pytest.raises(SettingsError, match="layers are"):
        parser.parse_sentences([], keep=["pos"])


def test_annotation_in_the_input_is_replaced_unless_it_is_kept(parser):
    forms = ["She", "left", "early"]
    odd = Sentence(
        forms,
        {"upos": ["X", "MINE", None], "own": ["a", "b", "c"]},
        {"tree": Tree([0, None, 1], ["top", None, None])},
    )
    [plain], [replaced] = parser.parse_tokens([forms]), parser.parse_sentences([odd])
    assert (replaced.tags, replaced.trees) == (plain.tags | {"own": ["a", "b", "c"]}, plain.trees)

    [kept] = parser.parse_sentences([odd], keep="all", confidence=True)
    assert_analysed(kept)
    assert kept.tags["upos"][:2] == ["X", "MINE"]
    assert (kept.trees["tree"].heads[::2], kept.trees["tree"].labels[0]) == ([0, 1], "top")
    assert kept.decisions["upos"].steps[:2] == [0, 0] != kept.decisions["upos"].steps[1:]
    [tags_only] = parser.parse_sentences([odd], keep=["upos"])
    assert "top" not in tags_only.trees["tree"].labels


def test_gaps_are_filled(parser, cases):
    some, none = parser.parse_sentences(
        arcbraid.read(cases / "partial-annotation.conllu"), keep="all"
    )
    assert_analysed(some)
    assert_analysed(none)
    assert (some.tags["upos"][1], some.tags["upos"][4]) == ("NOUN", "PUNCT")
    assert some.trees["tree"].heads[1:4:2] == [3, 3]


def test_blank_features_are_a_gap(parser):
    source = Sentence(["She", "left"], {"upos": ["PRON", "VERB"], "feats": ["", ""]})
    assert "Tense=Past" in next(parser.parse_sentences([source], keep="all")).tags["feats"][1]


def test_a_guessed_head_is_not_reported_as_given(parser):
    source = Sentence(["She", "left"], trees={"tree": Tree([None, 0], ["subject", "root"])})
    [kept] = parser.parse_sentences([source], keep="all", confidence=True)
    assert kept.trees["tree"] == Tree([2, 0], ["subject", "root"])
    assert kept.decisions["tree"].steps == [1, 0]


def test_a_skipped_sentence_keeps_what_was_to_be_kept(parser):
    source = Sentence(["a"] * 4001, {"upos": ["X"] * 4001, "xpos": ["Y"] * 4001})
    [skipped] = parser.parse_sentences([source], keep=["upos"], skip_long=True)
    assert skipped.tags == {"upos": source.tags["upos"]}


@pytest.mark.parametrize(
    ("layers", "message"),
    [
        ({"tags": {"upos": ["X"]}}, "does not fit"),
        ({"trees": {"tree": Tree([9, 0], ["a", "b"])}}, "does not fit"),
        ({"graphs": {"propbank": Graph([1], [0], ["a"])}}, "does not fit"),
        ({"trees": {"propbank": Tree([2, 0], ["a", "b"])}}, "another kind"),
    ],
)
def test_given_layers_must_fit(parser, layers, message):
    with pytest.raises(InputError, match=message):
        list(parser.parse_sentences([Sentence(["She", "left"], **layers)], keep="all"))


def test_kept_graphs_come_back_whole(parser, cases):
    [source] = arcbraid.read(cases / "empty-node.conllu")
    source.graphs["propbank"] = Graph([2], [1], ["MAKER"])
    [kept] = parser.parse_sentences([source], keep="all")
    assert (kept.graphs, kept.empty_nodes) == (source.graphs, source.empty_nodes)


@pytest.mark.parametrize(
    ("name", "message"), [("cycle-in-tree", "cycle"), ("multiple-roots", "2 roots")]
)
def test_given_arcs_that_contradict_each_other_are_refused(parser, cases, name, message):
    with pytest.raises(InputError, match=message):
        list(parser.parse_sentences(arcbraid.read(cases / f"{name}.conllu"), keep="all"))
