import json
import pickle
import shutil
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

import arcbraid
from arcbraid.runtime.folder import BUNDLED

spacy = pytest.importorskip("spacy")
Doc, DocBin = spacy.tokens.Doc, spacy.tokens.DocBin

TEXT = "She wants to leave. The old dog didn't see them in the park."
TEXTS = [TEXT, "", " ", "\n\nHello  world.\n\nGood bye.\n", "Yes", "We ate 🍕 in Zürich."]


def pipeline(**config):
    nlp = spacy.blank("en")
    nlp.add_pipe("arcbraid", config={"threads": 1, **config})
    return nlp


@pytest.fixture(scope="module")
def nlp():
    return pipeline()


@pytest.fixture(scope="module")
def parser():
    return arcbraid.load(threads=1)


def edited_model(folder, edit=lambda layers: None, without=()):
    shutil.copytree(BUNDLED, folder)
    labels = json.loads((folder / "labels.json").read_bytes())
    edit({each["layer"]["name"]: each for each in labels["layers"]})
    (folder / "labels.json").write_text(json.dumps(labels))
    manifest = json.loads((folder / "model.json").read_bytes())
    manifest["checksums"]["labels.json"] = zlib.crc32((folder / "labels.json").read_bytes())
    for name in without:
        del manifest["checksums"][name]
    (folder / "model.json").write_text(json.dumps(manifest))
    return str(folder)


def foreign_tags(layers):
    for name in ("upos", "feats"):
        layers[name]["names"] = [f"my-{n.replace('=', '')}" for n in layers[name]["names"]]


def numbered(arcs):
    return [(None if head is None else head.i, word.i, label) for head, word, label in arcs]


def everything(doc):
    table = doc.to_array(["ORTH", "POS", "TAG", "MORPH", "LEMMA", "HEAD", "DEP", "SENT_START"])
    layers = doc._.arcbraid
    return table.tolist(), numbered(layers.arcs("propbank")), layers.tags("propbank.frame")


def assert_as_the_parser_says(doc, parser):
    """Token by token, which is the slow and obvious way."""
    for span in doc.sents:
        assert [token.dep_ for token in span].count("ROOT") == 1
        assert all(span.start <= token.head.i < span.end for token in span)
        assert all(token.pos_ == "SPACE" for token in span if token.is_space)
        words = [token for token in span if not token.is_space]
        if not words:
            continue
        [sentence] = parser.parse_tokens([[token.text for token in words]])
        tags, tree = sentence.tags, sentence.trees["tree"]
        for i, token in enumerate(words):
            assert (token.pos_, token.tag_) == (tags["upos"][i], tags["xpos"][i])
            assert token.lemma_ == tags["lemma"][i]
            assert set(str(token.morph).split("|")) == set(tags["feats"][i].split("|"))
            assert token._.arcbraid.tag("propbank.frame") == tags["propbank.frame"][i]
            head = tree.heads[i]
            expected = (words[head - 1], tree.labels[i]) if head else (token, "ROOT")
            assert (token.head, token.dep_) == expected
        for name, graph in sentence.graphs.items():
            arcs = [(words[h - 1].i if h else None, words[d - 1].i, x) for h, d, x in graph]
            assert numbered(span._.arcbraid.arcs(name)) == arcs
            for token in span:
                own = token._.arcbraid
                assert numbered(own.arcs(name)) == [arc for arc in arcs if arc[1] == token.i]
                assert numbered(own.arcs_out(name)) == [arc for arc in arcs if arc[0] == token.i]


def test_a_plain_text(nlp):
    doc = nlp(TEXT)
    assert [span.text for span in doc.sents] == [TEXT[:19], TEXT[20:]]
    assert (doc[0].pos_, doc[0].dep_, doc[0].head.lemma_) == ("PRON", "nsubj", "want")
    assert doc[0].morph.get("Number") == ["Sing"]
    assert (doc[1], doc[0], "ARG0") in doc._.arcbraid.arcs("propbank")


def test_a_batch_equals_single_calls_and_the_parser(nlp, parser):
    for text, doc in zip(TEXTS, nlp.pipe(TEXTS, batch_size=4), strict=True):
        assert doc.text == text
        assert everything(doc) == everything(nlp(text))
        assert_as_the_parser_says(doc, parser)


token = st.tuples(
    st.sampled_from(["She", "left", "dogs", "and", ".", " ", "\n\n"]),
    st.sampled_from([True, False, None, None]),
)


@given(st.lists(st.lists(token, max_size=9), min_size=1, max_size=3))
def test_any_white_space_and_any_given_boundaries(nlp, parser, batch):
    docs = [Doc(nlp.vocab, [word for word, _ in tokens]) for tokens in batch]
    for doc, tokens in zip(docs, batch, strict=True):
        for each, (_, opens) in list(zip(doc, tokens, strict=True))[1:]:
            each.is_sent_start = opens
    for doc, tokens in zip(nlp.pipe(docs), batch, strict=True):
        for each, (_, opens) in list(zip(doc, tokens, strict=True))[1:]:
            assert opens in (None, each.is_sent_start)
        assert_as_the_parser_says(doc, parser)


def test_a_document_far_longer_than_a_sentence_may_be(nlp):
    doc = nlp("She left the house. " * 1500)
    assert len(list(doc.sents)) == 1500
    assert doc[-4]._.arcbraid.tag("propbank.frame").startswith("leave")


def test_too_long_a_given_sentence_is_refused(nlp):
    doc = Doc(nlp.vocab, ["a"] * 4001, sent_starts=[True] + [False] * 4000)
    with pytest.raises(arcbraid.InputError, match="set more sentence boundaries"):
        nlp(doc)


def test_arcs_follow_merged_tokens(nlp):
    doc = nlp("The old dog saw them.")
    with doc.retokenize() as retokenizer:
        retokenizer.merge(doc[:3])
    arcs = doc[1]._.arcbraid.arcs_out("enhanced")
    assert ("The old dog", "nsubj") in [(arc.dependent.text, arc.label) for arc in arcs]


def test_docbin(nlp):
    docs = list(nlp.pipe(TEXTS))
    stored = DocBin(docs=docs, store_user_data=True).to_bytes()
    restored = DocBin().from_bytes(stored).get_docs(spacy.blank("en").vocab)
    assert list(map(everything, restored)) == list(map(everything, docs))


def test_missing_layers_are_explained(nlp):
    doc = nlp(TEXT)
    with pytest.raises(arcbraid.InputError, match="the Doc has enhanced"):
        doc._.arcbraid.arcs("dm")
    [bare] = DocBin(docs=[doc]).get_docs(nlp.vocab)
    for each in (bare, doc[5:].as_doc(copy_user_data=True)):
        with pytest.raises(arcbraid.InputError, match="store_user_data"):
            each._.arcbraid.arcs("enhanced")


def test_a_saved_pipeline(nlp, tmp_path):
    nlp.to_disk(tmp_path)
    assert everything(spacy.load(tmp_path)(TEXT)) == everything(nlp(TEXT))


def test_a_custom_model_with_foreign_tags_travels_with_its_pipeline(tmp_path):
    nlp = pipeline(model=edited_model(tmp_path / "model", foreign_tags))
    doc = nlp(TEXT)
    assert (doc[0].pos_, doc[0].tag_, doc[0]._.arcbraid.tag("upos")) == ("", "PRP", "my-PRON")
    assert doc[0]._.arcbraid.tag("feats").startswith("my-")

    nlp.to_disk(tmp_path / "saved")
    from_bytes = spacy.util.load_model_from_config(nlp.config).from_bytes(nlp.to_bytes())
    shutil.rmtree(tmp_path / "model")
    spacy.load(tmp_path / "saved").to_disk(tmp_path / "saved")
    for copy in (spacy.load(tmp_path / "saved"), from_bytes):
        assert everything(copy(TEXT)) == everything(doc)


def test_a_model_without_a_segmenter_asks_for_boundaries(tmp_path):
    nlp = pipeline(model=edited_model(tmp_path / "model", without=["segmenter.json"]))
    with pytest.raises(arcbraid.ModelError, match="sentencizer"):
        nlp(TEXT)
    nlp.add_pipe("sentencizer", before="arcbraid")
    assert [len(list(doc.sents)) for doc in nlp.pipe([TEXT, "Yes", ""])] == [2, 1, 0]


def test_several_processes(nlp):
    expected = list(map(everything, nlp.pipe(TEXTS)))
    assert list(map(everything, nlp.pipe(TEXTS, n_process=2, batch_size=2))) == expected
    # Where processes are spawned, spaCy sends them the component like this.
    sent = pickle.loads(pickle.dumps(nlp.get_pipe("arcbraid")))
    assert everything(sent(nlp.make_doc(TEXT))) == expected[0]
