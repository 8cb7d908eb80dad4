"""Whatever a format can hold comes back from it."""

import gzip
import io
import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import arcbraid
from arcbraid import formats
from arcbraid.annotation import (
    NO_TAG,
    TOP,
    Decisions,
    Document,
    EmptyArc,
    EmptyNode,
    Graph,
    Multiword,
    Node,
    Sentence,
    Tree,
)
from arcbraid.formats.conversion import find_losses
from arcbraid.formats.rows import Reading

AWKWARD = ["_", "?", "%", "%7C", "a|b", "a,b", "a=b", "a:b", "#", " ", "a\tb", "\n", "]=", "\u2028"]
any_label = st.sampled_from(AWKWARD) | st.text(min_size=1, max_size=3)
any_form = st.sampled_from(["_", "#", "12 500", "-", '"', "\u200b"]) | st.text(
    st.characters(exclude_categories=["Cs", "Cc", "Z"]), min_size=1, max_size=4
)
cell = any_form.filter(lambda text: text != "_")


def column(values, words):
    return st.lists(values, min_size=words, max_size=words)


def graphs(words, labels):
    arc = st.tuples(st.integers(0, words), st.integers(1, words), labels)
    return st.lists(arc, max_size=6).map(Graph.from_arcs)


def trees(words, labels):
    heads = column(st.none() | st.integers(0, words), words)
    return st.builds(Tree, heads, column(st.none() | labels, words))


@st.composite
def full_sentences(draw):
    forms = draw(st.lists(any_form, min_size=1, max_size=5))
    words = len(forms)
    sentence = Sentence(forms, id="s1")
    sentence.tags = {name: draw(column(cell, words)) for name in ("lemma", "upos", "xpos")}
    sentence.tags["feats"] = draw(column(cell | st.just(NO_TAG), words))
    sentence.tags["dm.frame"] = draw(column(any_label | st.sampled_from([None, NO_TAG]), words))
    sentence.trees = {"tree": draw(trees(words, cell)), "other": draw(trees(words, any_label))}
    sentence.trees["tree"].heads[0] = 0
    dm, enhanced = draw(graphs(words, any_label)), draw(graphs(words, any_label))
    dm.unknown = draw(st.frozensets(st.integers(1, words)))
    enhanced.unknown = frozenset(range(1, words + 1)) - set(enhanced.dependents)
    sentence.graphs = {"dm": dm, "enhanced": enhanced}
    if draw(st.booleans()):
        node = Node(draw(st.integers(0, words)), 10)
        sentence.empty_nodes = [EmptyNode(node, misc="CopyOf=1")]
        dm.empty_arcs = enhanced.empty_arcs = (EmptyArc(Node(1), node, draw(any_label)),)
    if words > 1 and draw(st.booleans()):
        sentence.multiwords = [Multiword(words - 1, words, draw(any_form), misc="A=b")]
    sentence.misc = ["SpaceAfter=No|Note=x[y]=z", *["_"] * (words - 1)]
    sentence.text = sentence.surface()
    sentence.decisions = {
        name: Decisions([i / 8 for i in range(count)], list(range(count)))
        for name, count in (("upos", words), ("tree", words), ("dm", len(dm.heads)))
    }
    return sentence


@st.composite
def one_graph_sentences(draw):
    forms = draw(st.lists(any_form, min_size=1, max_size=5))
    words = len(forms)
    pairs = draw(st.dictionaries(st.tuples(st.integers(0, words), st.integers(1, words)), cell))
    graph = Graph.from_arcs((h, d, label if h else TOP) for (h, d), label in pairs.items())
    tags = {name: draw(column(cell, words)) for name in ("lemma", "xpos", "dm.frame")}
    return Sentence(forms, tags, graphs={"dm": graph}, id="20001001")


def through(sentence, format, layer=None, name=None):
    text = "".join(formats.render([Document([sentence])], format, layer))
    (back,) = formats.FORMATS[format].read(io.StringIO(text, None), Reading("test", name))
    return back


@given(full_sentences(), st.sampled_from([None, "dm"]))
def test_conllu_holds_everything_but_offsets(sentence, layer):
    back = through(sentence, "conllu", layer)
    assert replace(back, comments=()) == sentence
    assert back.to_conllu() == "".join(formats.render([Document([sentence])], "conllu", layer))
    assert not list(find_losses(sentence, "conllu", layer))


@given(full_sentences())
def test_jsonl_holds_everything(sentence):
    sentence.starts = sentence.ends = list(range(len(sentence)))
    sentence.comments = ["# note = x"]
    assert through(sentence, "jsonl") == sentence
    document = Document([sentence], "a\u2028b", 7)
    (line,) = "".join(formats.render([document], "jsonl")).splitlines()
    assert formats.from_json(json.loads(line)) == document


@given(one_graph_sentences())
def test_formats_of_one_graph(sentence):
    assert through(sentence, "sdp", name="dm") == sentence
    del sentence.tags["dm.frame"]
    assert through(sentence, "sdp2014", name="dm") == sentence
    assert through(sentence, "semeval16", name="dm") == replace(sentence, id=None)
    assert through(sentence, "tt") == replace(sentence, graphs={})


@given(one_graph_sentences())
def test_mrp_holds_the_words_that_have_arcs(sentence):
    def arcs(s):
        words = [None, *zip(s.forms, *[s.tags.get(k, ()) for k in sentence.tags], strict=False)]
        return [(words[head], words[word], label) for head, word, label in s.graphs["dm"]]

    back = through(sentence, "mrp")
    assert arcs(back) == arcs(sentence)
    assert back.text == " ".join(sentence.forms)


@given(st.lists(any_form.filter(lambda form: form[0] != "\ufeff"), min_size=1))
def test_tokens(forms):
    assert through(Sentence(forms), "tokens").forms == [form.replace(" ", "_") for form in forms]


@given(full_sentences(), st.sampled_from(["sdp", "semeval16", "mrp", "tt", "cpn", "tokens"]))
def test_a_dropped_layer_is_always_reported(sentence, format):
    dm = sentence.graphs["dm"]
    dm.labels = ["ARG"] * len(dm.labels)
    sentence.tags["dm.frame"] = ["x"] * len(sentence)
    losses = set(find_losses(sentence, format, "dm"))
    assert {"the layer enhanced", "the layer other", "confidence"} <= losses


def test_every_corpus_comes_back_byte_for_byte(data, tmp_path):
    paths = [*data.glob("*/*.conllu.gz"), *data.glob("*/*.sdp"), *data.glob("*/*.sdp.gz")]
    assert paths
    for path in paths:
        copy = tmp_path / path.name.removesuffix(".gz")
        arcbraid.write(arcbraid.read(path), copy)
        original = path.read_bytes()
        same = copy.read_bytes() == (
            gzip.decompress(original) if path.suffix == ".gz" else original
        )
        assert same, path


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("2014.sdp", "#20001001\n1\tA\ta\tDT\t-\t+\t_\n2\tcat\tcat\tNN\t+\t-\tBV\n\n"),
        ("input.tt", "#SDP 2015\n#1\n1\tA\ta\tDT\n\n"),
        ("bare.conllu", "1\tA\t_\t_\t_\t_\t_\t_\t_\t_\n\n"),
        ("odd.conllu", "#text=A\n#  sent_id=7\n# layers = 3\n1\tA\t_\t_\t_\t_\t_\t_\t_\t_\n\n"),
        ("supar.conllu", "#20001001\n1\tA\t_\t_\tDT\t_\t_\t_\t0:root\t_\n\n"),
        ("a.sem16", "1\t我\t我\tPN\tPN\t_\t0\tRoot\t_\t_\n1\t我\t我\tPN\tPN\t_\t1\tAgt\t_\t_\n\n"),
    ],
)
@pytest.mark.parametrize("layer", [None, "dm"])
def test_other_files_come_back_byte_for_byte(tmp_path, name, text, layer):
    path = tmp_path / name
    path.write_bytes(text.encode())
    arcbraid.write(arcbraid.read(path, layer=layer), path)
    assert path.read_bytes() == text.encode()
