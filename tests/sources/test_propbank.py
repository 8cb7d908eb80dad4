import pytest

from arcbraid.annotation import Sentence, Tree
from arcbraid.errors import InputError
from arcbraid.sources.propbank import Proposition, Skeleton, annotate, read_skeletons


def parsed(*words):
    forms, heads, labels = zip(*map(str.split, words), strict=True)
    return Sentence(list(forms), trees={"tree": Tree([*map(int, heads)], list(labels))})


def skeleton(size, token, **spans):
    arguments = [(label, range(*span)) for label, span in spans.items()]
    return Skeleton(size, [Proposition(token, "roleset.01", arguments)])


def arcs(sentences):
    return [set(sentence.graphs["propbank"]) for sentence in sentences]


@pytest.mark.parametrize(
    ("words", "head"),
    [
        ([", 1 punct", "is 1 cop"], 3),
        (["is 1 aux:pass", "here 1 advmod"], 3),
        (["deep 4 obj", "high 1 obj", "outside 1 obl"], 3),
        (["him 1 obj", "go 1 xcomp"], 3),
        (["alone 1 obj", "parent 1 obj", "child 3 amod"], 3),
        (["left 1 obj", "right 1 obj"], 2),
    ],
)
def test_the_head_of_a_span_with_several_candidates(words, head):
    sentence = parsed("verb 0 root", *words)
    stop = len(sentence) - ("outside 1 obl" in words)
    found = annotate([sentence], [sentence], [skeleton(len(sentence), 0, ARG1=(1, stop))])
    assert arcs(found) == [{(1, head, "ARG1")}]


def test_spans_follow_new_tokens_and_stop_at_new_sentence_breaks():
    document = [parsed("Yes 0 root"), parsed("we 2 nsubj", "re-ran 0 root")]
    original = [Sentence(["Yes", "we", "re", "-", "ran"]), Sentence(["Dropped"])]
    roles = skeleton(5, 4, DIS=(0, 1), ARG0=(1, 2), TMP=(2, 3), V=(4, 5))
    found = annotate(document, original, [roles, skeleton(1, 0)])
    assert arcs(found) == [set(), {(2, 1, "ARG0")}]
    assert found[1].tags["propbank.frame"] == ["", "roleset.01"]


def test_soft_hyphens_explain_extra_rows_and_other_mismatches_drop_the_sentence():
    document = [parsed("co\u00adop 2 nsubj", "won 0 root"), parsed("Fine 0 root")]
    found = annotate(document, document, [skeleton(3, 2, ARG0=(0, 2)), skeleton(2, 0)])
    assert arcs(found) == [{(2, 1, "ARG0")}]


def test_another_text_is_refused():
    with pytest.raises(InputError, match="differ"):
        annotate([parsed("Yes 0 root")], [Sentence(["No"])], [Skeleton(1, [])])


def test_a_skeleton_without_its_argument_column_is_refused(tmp_path):
    path = tmp_path / "a.gold_skel"
    path.write_text("a 0 0 [WORD] UH * - -\n\na 1 0 [WORD] VB * go go.02\n")
    with pytest.raises(InputError, match="line 3"):
        read_skeletons(path)
