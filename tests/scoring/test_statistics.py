from fractions import Fraction
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arcbraid.annotation import Graph, Layer, Sentence, Tree
from arcbraid.scoring.significance import permutation_test
from arcbraid.scoring.similarity import similarities

RUNS = st.lists(st.integers(870, 876).map(lambda n: Fraction(n, 10)), min_size=1, max_size=5)
EXTREMITY = {"two-sided": abs, "greater": lambda gap: gap, "less": lambda gap: -gap}


@given(RUNS, RUNS, st.sampled_from(list(EXTREMITY)))
def test_p_equals_enumeration_in_exact_arithmetic(first, second, alternative):
    def gap(group):
        rest = sum(first + second) - sum(group)
        return EXTREMITY[alternative](sum(group) / len(first) - rest / len(second))

    extreme = [gap(group) >= gap(first) for group in combinations(first + second, len(first))]
    result = permutation_test([*map(float, first)], [*map(float, second)], alternative=alternative)
    assert result.exact
    assert result.p_value == sum(extreme) / len(extreme)


def test_nine_runs_against_nine_are_enumerated():
    assert permutation_test(range(10, 19), range(9)) == (10, 2 / 48_620, True)


def test_sampling_comes_close_and_repeats():
    runs = range(2, 11), range(9)
    sampled = permutation_test(*runs, max_splits=20_000)
    assert not sampled.exact
    assert sampled.p_value == pytest.approx(permutation_test(*runs).p_value, abs=0.01)
    assert sampled == permutation_test(*runs, max_splits=20_000)


@pytest.mark.parametrize("runs", [[], [float("nan")]])
def test_missing_runs_are_refused(runs):
    with pytest.raises(ValueError, match="at least one"):
        permutation_test(runs, [1.0])


def test_similarity_leaves_out_tops_and_sentences_with_one_layer():
    forms = ["a", "b", "c", "."]
    trees = {"tree": Tree([2, 0, 2, 2], ["x"] * 4)}
    graph = Graph.from_arcs([(0, 2, "root"), (2, 1, "A"), (2, 1, "B"), (3, 2, "A")])
    sentences = [Sentence(forms, trees=trees), Sentence(forms, trees=trees, graphs={"g": graph})]
    layers = [Layer("tree", "tree"), Layer("g", "graph"), Layer("absent", "graph")]
    assert similarities(sentences, layers) == [("tree", "g", 1, 40, 80, 50, 100)]
