"""Awkward files are read rightly, and bad ones are refused by line."""

import json

import pytest

import arcbraid
from arcbraid import InputError, formats
from arcbraid.annotation import NO_TAG, Document, EmptyArc, Graph, Multiword, Node, Sentence


def row(id, form="a", head="_", deps="_"):
    return f"{id}\t{form}\t_\t_\t_\t_\t{head}\t_\t{deps}\t_\n"


@pytest.fixture
def read(tmp_path):
    def read(name, text, reader=arcbraid.read, **options):
        (tmp_path / name).write_bytes(text.encode())
        return list(reader(tmp_path / name, **options))

    return read


@pytest.fixture
def case(cases):
    return lambda name, **options: list(arcbraid.read(cases / name, **options))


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
        ("batch-dependent-result.tok.txt", [3, 7, 34, 7, 1]),
    ],
)
def test_lengths(case, name, lengths):
    assert list(map(len, case(name))) == lengths


def test_cases_are_written_back_clean(cases, tmp_path):
    for path in [*cases.glob("*.conllu"), *cases.glob("*.sdp")]:
        if path.stem != "head-out-of-range":
            arcbraid.write(arcbraid.read(path), tmp_path / path.name)
            clean = path.read_text("utf-8-sig").rstrip("\n") + "\n\n"
            assert (tmp_path / path.name).read_bytes() == clean.encode(), path


def test_what_the_cases_hold(case):
    assert [s.id for s in case("byte-order-mark.conllu")] == ["s1", "s2"]
    assert "\\r" not in repr(case("crlf-line-ends.conllu"))
    assert "12 500" in case("space-in-token.conllu")[0].tags["lemma"]
    assert case("multiword-token.conllu")[0].multiwords == [Multiword(4, 5, "au")]
    arcs = case("colon-in-graph-label.conllu")[0].graphs["enhanced"]
    assert (3, "obl:beside") in {(arc.head, arc.label) for arc in arcs}
    empty_arcs = case("empty-node.conllu")[0].graphs["enhanced"].empty_arcs
    assert len(empty_arcs) == 4
    assert EmptyArc(Node(2), Node(5, 1), "conj:and") in empty_arcs
    graphs = [s.graphs["sdp"] for s in case("no-final-blank-line.sdp")]
    assert [sum(map(bool, graph.heads)) for graph in graphs] == [2, 1]
    empty, full = case("graph-without-edges.sdp", layer="dm")
    assert (empty.graphs, empty.tags["dm.frame"]) == ({"dm": Graph()}, [NO_TAG, NO_TAG])
    assert list(full.graphs["dm"]) == [(1, 2, "BV"), (3, 2, "ARG1"), (0, 3, "root")]


def test_unknown_cells(case):
    some, none = case("partial-annotation.conllu")
    assert some.tags == {
        "upos": [None, "NOUN", None, None, "PUNCT"],
        "feats": [None, NO_TAG, None, None, NO_TAG],
    }
    assert list(some.trees["tree"]) == [(3, 2, "nsubj"), (3, 4, None)]
    assert none.layer_names() == []


def test_a_word_without_deps_is_unknown_only_in_an_enhanced_graph(read):
    text = row(1) + row(2, deps="0:root") + "\n" + row(1)
    partial, blank = read("a.conllu", text)
    assert (partial.graphs["enhanced"].unknown, blank.graphs) == ({1}, {})
    partial, blank = read("a.conllu", text, layer="dm")
    assert (partial.graphs["dm"].unknown, blank.graphs) == (set(), {"dm": Graph()})


def test_a_name_that_the_file_has_renames_nothing(read):
    enhanced = {"enhanced": Graph([0], [1], ["root"])}
    both = Sentence(["a"], graphs=enhanced | {"dm": Graph()}).to_conllu()
    assert read("a.conllu", both, layer="dm")[0].layer_names() == ["enhanced", "dm"]
    with pytest.raises(InputError, match="only some sentences have a graph 'dm'"):
        read("a.conllu", both + Sentence(["a"], graphs=enhanced).to_conllu(), layer="dm")


@pytest.mark.parametrize("name", ["head-out-of-range", "cycle-in-tree", "multiple-roots"])
def test_words_only_ignores_faults_of_annotation(case, name):
    sentences = case(f"{name}.conllu", words_only=True)
    assert sentences[0].id == "s1"
    assert all(s.text == s.surface() and s.misc and not s.layer_names() for s in sentences)


def test_words_only_drops_our_own_items_and_keeps_others(read):
    sentence = Sentence(["a"], {"sense": ["x"]}, misc=["Gloss=one"], comments=["# note"])
    (words,) = read("a.conllu", sentence.to_conllu(), words_only=True)
    assert words.to_conllu() == (
        "# note\n# sent_id = 1\n# text = a\n1\ta\t_\t_\t_\t_\t_\t_\t_\tGloss=one\n\n"
    )
    assert read("a.conllu", "1\ta" + "\t" * 8, words_only=True)[0].forms == ["a"]


@pytest.mark.parametrize("name", ["empty-node.conllu", "graph-without-edges.sdp"])
@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\n\n" + text.replace("\n\n", "\n \n\n"),
        lambda text: text.replace("\n", "\t\t\r\n"),
        lambda text: text.replace("\t", " \t "),
        lambda text: text.replace("\n", "\r"),
    ],
)
def test_padding_changes_nothing(read, case, cases, name, change):
    assert read(name, change((cases / name).read_text("utf-8"))) == case(name)


def test_concatenated_files_and_lost_header(read, case, cases):
    name = "graph-without-edges.sdp"
    text = (cases / name).read_text("utf-8")
    assert read(name, ("\ufeff" + text) * 2) == case(name) * 2
    assert read(name, text.removeprefix("#SDP 2015\n")) == case(name)


def mrp(**changes):
    nodes = [{"id": 2, "anchors": [{"from": 5, "to": 7}]}]
    return json.dumps({"id": "1", "input": "Well,go on", "tops": [2], "nodes": nodes} | changes)


def test_mrp_finds_omitted_words_from_node_ids(read):
    (sentence,) = read("a.mrp", mrp(framework="psd"))
    assert sentence.forms == ["Well", ",", "go", "on"]
    assert list(sentence.graphs["psd"]) == [(0, 3, "root")]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.conllu", row(1).replace("\t", " "), "line 1: .* has no tabs"),
        ("a.conllu", row(1) + "2\tb\t_\n", "line 2: the row has 3 columns"),
        ("a.conllu", row(1, ""), "line 1: column 2 is empty"),
        ("a.conllu", row(1) + row(2) + row(1), "line 3: .* blank line before"),
        ("a.conllu", row(1) + "# sent_id = 2\n" + row(1), "line 2: .* blank line before"),
        ("a.conllu", row(1) + "\n" + row(2), "line 3: .* no blank line inside"),
        ("a.conllu", row(1) + row(2) + row(2), "line 3: .*semeval16"),
        ("a.conllu", '"# text = a, b"\n' + row(1), "line 1: .* spreadsheet"),
        ("a.conllu", row("1-2") + row(1), "line 1: the range ends at 2"),
        ("a.conllu", row(1) + row("1-2") + row(2), "line 2: range 1-2"),
        ("a.conllu", row(1) + row("2.1"), "line 2: empty node 2.1"),
        ("a.conllu", row("1-2") + row(1) + row(2, head="-1"), "line 3: head '-1'"),
        ("a.conllu", row(1, deps="1.1:x"), "line 1: head '1.1'"),
        ("a.conllu", row(1, deps="root"), "line 1: .* not HEAD:LABEL"),
        ("a.conllu", "# global.columns = ID FORM\n1\ta\n", "line 1: .*CoNLL-U Plus"),
        ("a.conllu", "# layers = Conf[upos] Step[upos]\n" + row(1), "line 1: Conf"),
        ("a.sdp", "#SDP 2015\n#1\n1\ta\ta\tX\t+\t+\t_\n", r"line 3: .* each \+ in PRED"),
        ("a.sdp", row(1), "line 1: TOP and PRED"),
        ("a.sem16", row(1, head=2), "line 1: head '2'"),
        ("a.mrp", mrp(flavor=2), "line 1: flavor 2"),
        ("a.mrp", mrp(tops=[5]), "line 1: .* node 5"),
        ("a.mrp", mrp(input="Well"), "line 1: node 2"),
        ("a.mrp", mrp(input="Well,ge\u0301 on"), "line 1: .* NFC"),
        ("a.jsonl", '{"tokens": ["a"]}\n\n{"text": \n', "line 3: not JSON"),
        ("a.jsonl", '{"body": "a"}', 'line 1: an object needs "text".* it has "body"'),
        ("a.jsonl", '{"text": 5}', 'line 1: "text" must be a string, not 5'),
        ("a.jsonl", '{"text": "a"}', "line 1: .* no words"),
        ("a.jsonl", '{"tokens": ["a", " "]}', "line 1: .* blank"),
        ("a.jsonl", r'{"tokens": ["\ud83d"]}', "line 1: .* half of a character"),
        ("a.jsonl", '{"sentences": [{"words": ["a"], "tags": {"x": []}}]}', "needs 1"),
        ("a.txt", "Raw text.", "arcbraid parse"),
        ("a.csv", "", "does not show the format"),
    ],
)
def test_refusals(read, name, text, message):
    with pytest.raises(InputError, match=message):
        read(name, text)


def test_documents(read, cases):
    lines = [
        {"id": 1.0, "text": "Hi.", "source": "ignored"},
        {"id": "e", "text": ""},
        {"tokens": ["a", "b"]},
        {"text": "😀 Go.\nOn", "tokens": [["😀", "Go", "."], ["On"]]},
    ]
    text = "\n".join(map(json.dumps, lines))
    raw, empty, tokens, both = read("a.jsonl", text, formats.read_documents)
    assert (raw, empty) == (Document([], "Hi.", 1), Document([], "", "e"))
    assert tokens == Document([Sentence(["a", "b"])])
    assert [(s.starts, s.text) for s in both] == [([0, 2, 4], "😀 Go."), ([6], "On")]
    assert both[0].misc == ["_", "SpaceAfter=No", "_"]
    batch = formats.read_documents(cases / "empty-item-in-batch.json")
    assert [document.text for document in batch] == ["The owl hooted.", "", "  \n", "Dawn came."]


def test_detect():
    names = ["-", "a.txt.gz", "a.tok.txt", "A.CONLLU", "a.dm.sdp.gz", "a.jsonl"]
    assert list(map(formats.detect, names)) == ["text", "text", "tokens", "conllu", "sdp", "jsonl"]
