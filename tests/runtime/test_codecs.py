import pytest
from hypothesis import given
from hypothesis import strategies as st

import arcbraid
from arcbraid import Graph, Layer, Sentence, Tree
from arcbraid.runtime.codecs import CODECS, column
from arcbraid.runtime.codecs.edits import apply_rule, edit_rule

words = st.text("abAB'ßİıž", min_size=1, max_size=8)


def learnt(layer, sentences):
    codec = CODECS[layer.codec](layer, {})
    codec.learn(sentences)
    return codec


def lemmatised(text):
    forms, lemmas = zip(*(pair.split("/") for pair in text.split()), strict=True)
    return Sentence(list(forms), {"lemma": list(lemmas)})


@given(words, words)
def test_a_rule_turns_its_form_into_its_lemma(form, lemma):
    assert apply_rule(form, edit_rule(form, lemma)) == lemma


def test_lemma_rules_carry_over_and_known_lemmas_mend_near_misses():
    corpus = [lemmatised("walking/walk making/make is/be")] * 3 + [lemmatised("men/man hike/hike")]
    codec = learnt(Layer("lemma", "tag", "edit"), corpus)
    cut_ing = edit_rule("walking", "walk")
    sentence = Sentence(["Zorbing", "making", "hiking", "men", "Rome"])
    assert codec.decode(sentence, [cut_ing] * 5) == ["zorb", "make", "hike", "man", "rome"]


def test_rolesets_are_senses_of_a_lemma_and_generalise_to_new_lemmas():
    def framed(lemmas, frames):
        return Sentence(lemmas.split(), {"frame": frames.replace("_", "").split(" ")})

    corpus = [
        framed("go go go the", "go.02 go.02 go.01 _"),
        framed("run eat sit fly", "run.01 eat.01 sit.01 fly.01"),
        framed("creation location donation", "create.01 locate.01 donate.01"),
    ]
    codec = learnt(Layer("frame", "tag", "frame"), corpus)
    assert codec.encode(corpus[0], corpus[0].tags["frame"]) == ["0", "0", "1", ""]
    new = Sentence(["go", "zorb", "rotation", "a"])
    assert codec.decode(new, ["1", "0", "0", ""]) == ["go.01", "zorb.01", "rotate.01", ""]


def test_frames_that_many_lemmas_share_are_predicted_as_they_are():
    corpus = [Sentence(["cat", "dog", "run", "sit"], {"frame": ["n:x", "n:x", "v:e", "v:e"]})]
    codec = learnt(Layer("frame", "tag", "frame"), corpus)
    assert codec.encode(corpus[0], corpus[0].tags["frame"]) == corpus[0].tags["frame"]


@pytest.mark.parametrize(("preposition", "label"), [("Athwart", "obl:athwart"), ("w/", "obl")])
def test_an_unseen_preposition_reaches_its_label(cases, preposition, label):
    [sentence] = arcbraid.read(cases / "colon-in-graph-label.conllu")
    codec = learnt(Layer("enhanced", "graph", "marker", base="tree"), [sentence])
    predicted = codec.encode(sentence, sentence.graphs["enhanced"].labels)
    assert predicted[5] == "obl:<case>"
    sentence.forms[3] = preposition
    assert codec.decode(sentence, predicted)[5] == label


def test_markers_of_several_words_and_shared_conjunctions():
    tree = Tree([0, 4, 2, 1, 4, 7, 4], ["root", "case", "fixed", "obl", "conj", "cc", "conj"])
    labels = ["root", "case", "fixed", "obl:because_of", "conj:or", "cc", "conj:or"]
    graph = Graph(tree.heads, list(range(1, 8)), labels)
    sentence = Sentence(
        ["left", "because", "of", "rain", "snow", "or", "hail"], {}, {"tree": tree}, {"e": graph}
    )
    codec = learnt(Layer("e", "graph", "marker", base="tree"), [sentence])
    predicted = codec.encode(sentence, labels)
    assert predicted[3:5] == ["obl:<case>", "conj:<cc>"]
    assert codec.decode(sentence, predicted) == labels


@pytest.mark.parametrize(
    "names",
    [
        ("ewt/en_ewt-ud-dev.conllu.gz", "ewt/en_ewt-propbank-dev.sdp.gz"),
        ("ud/cs_cltt-ud-dev.conllu.gz",),
    ],
)
def test_codecs_give_back_what_a_treebank_wrote(data, names):
    corpus = arcbraid.read_corpus([data / name for name in names])
    for layer in corpus.layers:
        sentences = [each for each in corpus.sentences if column(each, layer)]
        codec = learnt(layer, sentences)
        for sentence in sentences:
            written = column(sentence, layer)
            codes = codec.encode(sentence, written)
            if None not in codes:
                assert codec.decode(sentence, list(codes)) == written
