import networkx as nx
import pytest
from hypothesis import given
from hypothesis import strategies as st

import arcbraid
from arcbraid import Graph, InputError, Layer, Sentence, Tree, read_corpus
from arcbraid.annotation import Multiword
from arcbraid.formats import infer_layers, split_source
from arcbraid.formats.shapes import has_cycle, is_connected, tree_cycle


def treebank(id, word, **tags):
    return Sentence([word], {"lemma": ["ud"], **tags}, {"tree": Tree([0], ["root"])}, id=id)


def semantic(id, word):
    tags = {"lemma": ["sdp"], "xpos": ["NN"]}
    return Sentence([word], tags, graphs={"x": Graph([0], [1], ["root"])}, id=id)


@pytest.fixture
def save(tmp_path):
    def save(name, make, words, ids="123", layer=None):
        arcbraid.write(map(make, ids, words), tmp_path / name, layer=layer)
        return str(tmp_path / name)

    return save


def summary(corpus):
    return [(s.forms[0], *s.trees, *s.graphs) for s in corpus.sentences]


def test_files_join_by_id_and_conllu_tags_win(save):
    corpus = read_corpus([save("a.dm.sdp", semantic, "cb", "32"), save("a.conllu", treebank, "ab")])
    assert summary(corpus) == [("a", "tree"), ("b", "tree", "dm"), ("c", "dm")]
    assert corpus.sentences[1].tags == {"lemma": ["ud"], "xpos": ["NN"]}
    assert [layer.name for layer in corpus.layers] == ["lemma", "xpos", "tree", "dm"]


def test_text_from_a_later_file_leaves_misc_and_multiwords(tmp_path):
    (first := tmp_path / "a.conllu").write_text(
        "# sent_id = 1\n"
        "1-2\tcannot\t_\t_\t_\t_\t_\t_\t_\t_\n"
        "1\tcan\t_\t_\t_\t_\t0\troot\t_\tGloss=able\n"
        "2\tnot\t_\t_\t_\t_\t1\tadvmod\t_\t_\n\n"
    )
    later = Sentence(["can", "not"], graphs={"dm": Graph([2], [1], ["neg"])}, id="1", text="cannot")
    arcbraid.write([later], tmp_path / "a.mrp")
    (sentence,) = read_corpus([first, tmp_path / "a.mrp"]).sentences
    assert (sentence.text, sentence.misc) == ("cannot", ["Gloss=able", "_"])
    assert sentence.multiwords == [Multiword(1, 2, "cannot")]


def test_treebanks_that_reuse_ids_stay_apart(save):
    one = save("a.conllu", treebank, "abc")
    other = save("b.conllu", lambda *x: treebank(*x, upos=["X"]), "ayz")
    graphs = [f"dm={save(f'{words}.sdp', semantic, words)}" for words in ("ayz", "abc")]
    assert summary(read_corpus([*graphs, one, other])) == [(w, "tree", "dm") for w in "abcayz"]
    assert len(read_corpus([one, one]).sentences) == 6
    assert len(read_corpus([save("c.conllu", treebank, "abc", "111")]).sentences) == 3


def test_files_without_ids_join_in_order(save):
    sources = [f"{name}={save(f'{name}.sem16', semantic, 'ab')}" for name in ("dm", "pas")]
    assert summary(read_corpus(sources)) == [("a", "dm", "pas"), ("b", "dm", "pas")]


@pytest.mark.parametrize("words", ["axc", "yxz"])
def test_words_must_agree(save, words):
    with pytest.raises(InputError, match=r"a\.sdp, line \d: .* but '.' in .*a\.conllu, line \d"):
        read_corpus([save("a.conllu", treebank, "abc"), save("a.sdp", semantic, words)])


@pytest.mark.parametrize("ids", ["#1\n", ""])
def test_companion(save, tmp_path, ids):
    (companion := tmp_path / "a.cpn").write_text(f"{ids}#\t0\troot\n\n")
    sdp = save("a.sdp", lambda id, word: Sentence([word], id=id), "£")
    (sentence,) = read_corpus([companion, sdp]).sentences
    assert (sentence.tags, sentence.trees) == ({"xpos": ["#"]}, {"tree": Tree([0], ["root"])})
    with pytest.raises(InputError, match="fits no SDP file"):
        read_corpus([companion])
    companion.write_text(f"{ids}NN\t0\troot\nNN\t1\tdep\n\n")
    with pytest.raises(InputError, match="2 rows here, but 1"):
        read_corpus([sdp, companion])


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("{}/multiple-roots.conllu", "sentence s1 has 2 roots, .* lines 4 and 7"),
        ("{}/cycle-in-tree.conllu", "sentence s2 has a cycle at words 2 and 3"),
        ("{}/head-out-of-range.conllu", r"range\.conllu, line 6: head '9'"),
        ("dm={}/graph-layer-absent.conllu", "has no graph to call 'dm'"),
        ("upos={}/graph-without-edges.sdp", "name of a tag or tree layer"),
    ],
)
def test_faults(cases, source, message):
    with pytest.raises(InputError, match=message):
        read_corpus([source.format(cases)])


def test_tree_checks_can_be_relaxed(cases):
    layers = read_corpus([cases / "multiple-roots.conllu"], several_roots=True).layers
    assert layers[-1] == Layer("tree", "tree", several_roots=True)
    assert len(read_corpus([cases / "cycle-in-tree.conllu"], check_trees=False).sentences) == 3


def test_layer_properties(cases):
    corpus = read_corpus([cases / "enhanced-graph-cycle.conllu", cases / "graph-without-edges.sdp"])
    assert {
        Layer("lemma", "tag", "edit"),
        Layer("sdp.frame", "tag", "frame", base="lemma"),
        Layer("enhanced", "graph", "marker", connected=True, base="tree"),
        Layer("sdp", "graph"),
    } <= set(corpus.layers)
    many = [semantic("1", "a")] * 100
    assert infer_layers(many)[-1].acyclic
    assert not infer_layers([*many, Sentence(["a"], graphs={"x": Graph([1], [1], ["a"])})])[
        -1
    ].acyclic


def test_likely_misreadings_get_a_warning(tmp_path, caplog):
    graphs = {"enhanced": Graph([0], [1], ["root"])}
    arcbraid.write([Sentence(["a", '""""'], graphs=graphs)], tmp_path / "a.conllu")
    read_corpus([tmp_path / "a.conllu"])
    assert "dm=" in caplog.text
    assert "spreadsheet" in caplog.text


def test_split_source():
    assert split_source("dm=a=b.sdp") == ("dm", "a=b.sdp")
    assert split_source("./dm=a.sdp") == (None, "./dm=a.sdp")


@given(st.lists(st.none() | st.integers(0, 5), min_size=5, max_size=5))
def test_shapes_against_networkx(heads):
    tree = Tree(heads, ["x"] * 5)
    oracle = nx.DiGraph([(head, word) for head, word, _ in tree])
    oracle.add_nodes_from(range(6))
    cycles = [sorted(cycle) for cycle in nx.simple_cycles(oracle)]
    assert tree_cycle(tree) in (cycles or [[]])
    assert has_cycle(Graph.from_arcs(tree)) == bool(cycles)
    assert is_connected(Graph.from_arcs(tree), 5) == (len(nx.descendants(oracle, 0)) == 5)
