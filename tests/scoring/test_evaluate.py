import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arcbraid import formats
from arcbraid.annotation import NO_TAG, EmptyArc, Graph, Layer, Multiword, Node, Sentence, Tree
from arcbraid.errors import InputError
from arcbraid.scoring import evaluate
from arcbraid.scoring.arcs import collapse_empty_nodes

TAG, TREE, GRAPH = Layer("pos", "tag"), Layer("tree", "tree"), Layer("g", "graph")
FRAME = Layer("g.frame", "tag", "frame")


def sentence(words="a b c", *, tags=None, tree=None, arcs=None, frames=None, **rest):
    result = Sentence(words.split(), **rest)
    result.tags = {name: t for name, t in [("pos", tags), ("g.frame", frames)] if t}
    result.trees = {"tree": Tree(*tree)} if tree else {}
    result.graphs = {} if arcs is None else {"g": Graph.from_arcs(arcs)}
    return result


def counts(scores):
    return scores["gold"], scores["system"], scores["correct"]


def details(gold, system, layer, *others):
    return evaluate(gold, system, [layer, *others], detailed=True)[layer.name]


def test_unknown_gold_tags_are_not_scored_and_unknown_system_tags_lower_recall():
    gold = [sentence(tags=["N", None, "V"]), sentence()]
    system = [sentence(tags=["N", "N", None]), sentence(tags=["N", "N", "N"])]
    scores = details(gold, system, TAG)
    assert (scores["precision"], scores["recall"]) == (100, 50)
    assert counts(scores["by_label"]["V"]) == (1, 0, 0)


def test_agreeing_on_no_frame_earns_nothing():
    gold = sentence(frames=[NO_TAG, "go.01", NO_TAG])
    system = sentence(frames=[NO_TAG, "go.01", "be.01"])
    assert counts(details([gold], [system], FRAME)) == (1, 2, 1)


def test_universal_features_ignore_order_and_other_features():
    gold = sentence(tags=["Case=Nom|Number=Sing", "Typo=Yes", NO_TAG])
    system = sentence(tags=["Number=Sing|Case=Nom", NO_TAG, NO_TAG])
    scores = details([gold], [system], TAG)
    assert (scores["correct"], scores["universal"]["correct"]) == (1, 3)


def test_partial_trees():
    gold = sentence("a b c d", tree=([2, 0, None, 2], ["nsubj:pass", None, "obj", "obl"]))
    system = sentence("a b c d", tree=([2, 0, 2, None], ["nsubj", "root", "obj", None]))
    scores = details([gold], [system], TREE)
    assert counts(scores) == (2, 1, 1)
    assert counts(scores["subtypes"]) == (2, 1, 0)
    assert counts(scores["unlabelled"]) == (3, 2, 2)
    assert scores["parsing_rate"] == 75


@pytest.mark.parametrize(("tags", "scored"), [(["NN", "NN", "."], 2), (["X", "X", "X"], 1)])
def test_punctuation_goes_by_penn_tags_where_there_are_any(tags, scored):
    gold = sentence("a % .", tags=tags, tree=([0, 1, 1], ["root", "dep", "punct"]))
    system = sentence("a % .", tree=([0, 1, 2], ["root", "dep", "punct"]))
    assert counts(details([gold], [system], TREE, TAG)["without_punctuation"]) == (scored,) * 3


def test_words_with_unknown_heads_are_judged_on_their_listed_arcs_alone():
    gold = sentence(arcs=[(2, 1, "A"), (2, 3, "B")])
    gold.graphs["g"].unknown = frozenset({1})
    system = sentence(arcs=[(2, 1, "B"), (3, 1, "A"), (1, 3, "B")])
    assert counts(details([gold], [system], GRAPH)) == (2, 2, 0)


def test_empty_nodes_collapse_into_paths():
    one, two, childless = Node(1, 1), Node(1, 2), Node(3, 1)
    links = [(Node(1), one, "conj:and"), (one, Node(2), "nsubj"), (one, two, "xcomp")]
    links += [(two, Node(3), "obj"), (two, one, "loop"), (two, Node(1), "ref")]
    links += [(Node(3), childless, "dep")]
    gold = sentence(arcs=[(0, 1, "root")])
    gold.graphs["g"].empty_arcs = tuple(EmptyArc(*link) for link in links)
    assert set(collapse_empty_nodes(gold.graphs["g"])) == {
        (1, 2, "conj:and>nsubj"),
        (1, 3, "conj:and>xcomp>obj"),
        (1, 1, "conj:and>xcomp>ref"),
    }
    system = sentence(arcs=[(0, 1, "root"), (1, 2, "conj:and>nsubj"), (1, 3, "conj>xcomp>obj")])
    scores = details([gold], [system], GRAPH)
    assert (counts(scores), counts(scores["universal"])) == ((4, 3, 2), (4, 3, 3))


def test_non_local_arcs_enter_words_with_several_heads_on_either_side():
    gold = sentence("a b c ，", arcs=[(0, 2, "Root"), (2, 1, "A"), (3, 1, "A"), (2, 3, "B")])
    system = sentence("a b c ，", arcs=[(2, 1, "B"), (2, 3, "B"), (1, 3, "B"), (1, 4, "P")])
    scores = details([gold], [system], GRAPH)
    assert counts(scores["without_punctuation"]) == (4, 3, 1)
    assert counts(scores["non_local"]) == (3, 3, 1)
    assert counts(scores["non_local"]["unlabelled"]) == (3, 3, 2)


def test_only_core_labels_of_pas_count_in_a_predication():
    tags = ["NN", "VBZ", "RB"]
    gold = sentence(tags=tags, arcs=[(2, 1, "verb_ARG1"), (2, 3, "aux_ARG2")])
    system = sentence(tags=tags, arcs=[(2, 1, "verb_ARG1")])
    assert counts(details([gold], [system], GRAPH, TAG)["predications"]) == (1, 1, 1)


ARCS = st.sets(st.tuples(st.integers(0, 3), st.integers(1, 3), st.sampled_from("AB")), max_size=4)


@given(st.lists(st.tuples(st.none() | ARCS, st.none() | ARCS), max_size=5))
def test_graph_scores_equal_those_of_plain_sets(pairs):
    gold, system = ([sentence(arcs=pair[side]) for pair in pairs] for side in (0, 1))
    scores = details(gold, system, GRAPH)
    assert counts(evaluate(gold, system, [GRAPH])["g"]) == counts(scores)
    json.dumps(scores, allow_nan=False)
    for found, width in (scores, 3), (scores["unlabelled"], 2):
        sets = [
            [{arc[:width] for arc in arcs or ()} for arcs in pair]
            for pair in pairs
            if pair[0] is not None
        ]
        sizes = [(len(g), len(s), len(g & s)) for g, s in sets]
        assert counts(found) == tuple(sum(size[i] for size in sizes) for i in range(3))
        exact = sum(g == s for g, s in sets)
        assert found["exact_match"] == pytest.approx(100 * exact / max(len(sets), 1))


def test_other_segmentation_is_scored_only_where_the_gold_is_annotated():
    gold = [sentence("ab c", tags=["N", "V"]), sentence("de f")]
    system = [sentence("a b c d e f", tags=list("NNVNNV"))]
    scores = evaluate(gold, system, [TAG])
    assert list(scores) == ["Tokens", "Sentences", "Words", "pos"]
    assert (counts(scores["Words"]), counts(scores["pos"])) == ((4, 6, 2), (2, 3, 1))


def test_words_of_a_multiword_token_pair_up_by_form():
    gold = sentence("à le port", multiwords=[Multiword(1, 2, "Au")])
    system = sentence("À les port", multiwords=[Multiword(1, 2, "Au")])
    scores = evaluate([gold], [system], [])
    assert (scores["Tokens"]["correct"], scores["Words"]["correct"]) == (2, 2)


def test_sentences_in_another_order_pair_up_by_id():
    gold = [sentence("a", tags=["N"], id="1"), sentence("b", tags=["V"], id="2")]
    assert details(gold, gold[::-1], TAG)["f1"] == 100


@pytest.mark.parametrize(("words", "message"), [("a x c", "has 'bc'.*has 'xc'"), ("a", "ended")])
def test_another_text_is_refused(words, message):
    with pytest.raises(InputError, match=message):
        evaluate([sentence()], [sentence(words)], [TAG])


def test_a_graph_without_edges_divides_nothing_by_zero(cases):
    corpus = formats.read_corpus([cases / "graph-without-edges.sdp"])
    first = corpus.sentences[:1]
    scores = evaluate(first, first, corpus.layers, detailed=True)["sdp"]
    assert (scores["f1"], scores["exact_match"]) == (0, 100)
