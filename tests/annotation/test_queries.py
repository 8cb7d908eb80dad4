import copy

import networkx
import pytest
from hypothesis import given
from hypothesis import strategies as st

import arcbraid
from arcbraid import Document, Graph, InputError, Sentence, Tree
from arcbraid.annotation import Decisions, Multiword


def build(rows, roles=()):
    """From `form/head/label` items and `(predicate, argument, role)` arcs."""
    forms, heads, labels = zip(*(item.split("/") for item in rows.split()), strict=True)
    tree = Tree(list(map(int, heads)), list(labels))
    return Sentence(list(forms), {}, {"tree": tree}, {"roles": Graph.from_arcs(roles)})


@pytest.fixture
def sentence():
    sentence = build(
        "She/2/nsubj wants/0/root to/4/mark leave/2/xcomp ./2/punct",
        [(2, 1, "ARG0"), (2, 4, "ARG1"), (4, 1, "ARG0")],
    )
    sentence.tags["upos"] = ["PRON", "VERB", "PART", "VERB", "PUNCT"]
    sentence.tags["roles.frame"] = ["", "want.01", "", "leave.11", ""]
    sentence.graphs["other"] = Graph.from_arcs([(0, 2, "root")])
    sentence.misc = ["_", "_", "_", "SpaceAfter=No", "_"]
    sentence.starts, sentence.ends = [4, 8, 14, 17, 22], [7, 13, 16, 22, 23]
    sentence.decisions = {"roles": Decisions([0.9, 0.6, 0.8], [1, 3, 2])}
    return sentence


def test_words_read_the_columns(sentence):
    she, wants, to, leave, stop = sentence
    assert (she.id, she.form, she.upos, she.span, str(she)) == (1, "She", "PRON", (4, 7), "She")
    assert wants.tags == {"upos": "VERB", "roles.frame": "want.01"}
    assert (she.head, she.label, wants.head) == (wants, "nsubj", None)
    assert wants.children == [she, leave, stop]
    assert to.ancestors == [leave, wants]
    assert sentence.root == sentence.word(2) == copy.copy(wants)
    assert len({she, sentence.word(1), copy.copy(sentence).word(1)}) == 2
    sentence.tags["upos"][0] = "X"
    assert she.upos == "X"


def test_length_truth_and_repr(sentence):
    assert (len(sentence), bool(sentence), bool(Sentence([]))) == (5, True, False)
    assert repr(sentence) == (
        "<Sentence 'She wants to leave.' with upos, roles.frame, tree, roles, other>"
    )
    assert repr(Document([sentence])) == "<Document 'She wants to leave.' with 1 sentence>"
    assert len(repr(Sentence(["\x1b[2J"] * 500))) < 150


def test_arcs_in_any_layer(sentence):
    she, wants, _, leave, _ = sentence
    assert she.incoming("roles") == [(wants, she, "ARG0", 0.9, 1), (leave, she, "ARG0", 0.6, 3)]
    assert [link.dependent for link in wants.outgoing("roles")] == [she, leave]
    assert wants.incoming() == wants.incoming("other") == [(None, wants, "root", None, None)]
    assert wants.incoming("roles") == []


def test_mistakes_name_the_choices(sentence):
    with pytest.raises(InputError, match="'dm'; name one of tree, roles, other"):
        sentence.word(1).incoming("dm")
    with pytest.raises(AttributeError, match="tag layers are: upos"):
        _ = sentence.word(1).pos
    with pytest.raises(IndexError, match="from 1 to 5"):
        sentence.word(0)
    with pytest.raises(InputError, match="parse it first"):
        Sentence(["Hi"]).predicates()
    del sentence.tags["roles.frame"]
    with pytest.raises(InputError, match="roles, other"):
        sentence.predicates()


def test_predicates(sentence):
    want, leave = sentence.predicates()
    assert repr([want, leave]) == "[want.01(ARG0='She', ARG1='to leave'), leave.11(ARG0='She')]"
    goal = want.get("ARG1")
    assert (goal.word.form, goal.span, goal.confidence) == ("leave", (14, 22), 0.8)
    assert want.get("ARG2") is None
    sentence.trees.clear()
    assert sentence.predicates()[0].get("ARG1").text == "leave"


@pytest.mark.parametrize(
    ("rows", "roles", "phrases"),
    [
        (
            "But/6/cc she/6/nsubj is/6/cop in/6/case the/6/det house/0/root ./6/punct",
            [(3, 2, "ARG1"), (3, 6, "ARG2")],
            ["she", "in the house"],
        ),
        (
            "in/3/case the/3/det house/0/root Jack/5/nsubj built/3/acl:relcl",
            [(5, 3, "ARG1"), (5, 4, "ARG0")],
            ["the house", "Jack"],
        ),
        (
            "Ann/6/nsubj ,/4/punct a/4/det nurse/1/appos ,/1/punct left/0/root",
            [(6, 1, "ARG0")],
            ["Ann , a nurse"],
        ),
    ],
)
def test_phrases_leave_out_what_belongs_to_the_clause(rows, roles, phrases):
    [predicate] = build(rows, roles).predicates()
    assert [argument.text for argument in predicate.arguments] == phrases


def test_words_of_a_multiword_token_have_their_own_offsets():
    sentence = build("I/3/nsubj 'm/3/cop à/0/root le/3/det")
    sentence.multiwords = [Multiword(1, 2, "I'm"), Multiword(3, 4, "au")]
    sentence.starts, sentence.ends = [0, 0, 4, 4], [3, 3, 6, 6]
    assert [word.span for word in sentence] == [(0, 1), (1, 3), (4, 6), (4, 6)]
    assert sentence.root.phrase.text == "I'm au"
    assert sentence.text_of([2, 3]) == "'m à"


@given(st.lists(st.integers(0, 8), min_size=8, max_size=8))
def test_walks_agree_with_networkx_even_on_cycles(heads):
    sentence = Sentence(list("abcdefgh"), trees={"tree": Tree(heads, ["dep"] * 8)})
    oracle = networkx.DiGraph((head, word) for word, head in enumerate(heads, 1))
    assert set(sentence.to_networkx().edges()) == set(oracle.edges)
    for word in sentence:
        assert {each.id for each in word.phrase} == {
            word.id,
            *networkx.descendants(oracle, word.id),
        }
        assert {each.id for each in word.ancestors} == networkx.ancestors(oracle, word.id) - {0}


def test_networkx_keeps_layers_and_empty_nodes(sentence, cases):
    graph = sentence.to_networkx()
    assert [edge["layer"] for edge in graph[2][1].values()] == ["tree", "roles"]
    assert graph.nodes[2]["upos"] == "VERB"
    assert sentence.to_networkx("roles").number_of_edges() == 3
    [gapped] = arcbraid.read(cases / "empty-node.conllu")
    enhanced = gapped.to_networkx("enhanced")
    assert set(enhanced["5.1"]) == {4, 5, 6}
    assert "conj:and" in "".join(networkx.generate_graphml(enhanced))


def test_offsets_cut_each_phrase_out_of_the_text():
    text = "Hello!  I'm sure that Ann's 👩‍🚀 friend didn't sell the\nold car, which was red."
    document = arcbraid.load(threads=1)(text)
    arguments = [each for s in document for found in s.predicates() for each in found.arguments]
    assert len(arguments) > 3
    for argument in arguments:
        assert " ".join(text[slice(*argument.span)].split()) == argument.text


def test_only_a_whole_misc_item_takes_a_space_away():
    misc = ["CorrectSpaceAfter=No", "Gloss=side|SpaceAfter=No", "_"]
    sentence = Sentence(["in", "side", "."], misc=misc)
    assert sentence.surface() == sentence.text_of([1, 2, 3]) == "in side."
