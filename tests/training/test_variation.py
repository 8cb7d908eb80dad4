from collections import Counter

from toys import toy_corpus

from arcbraid import Sentence, Tree
from arcbraid.formats import infer_layers
from arcbraid.training.variation import variations


def vary(sentences, rounds):
    return list(variations(sentences, infer_layers(sentences), rounds))


def test_variations_are_new_and_keep_to_the_grammar():
    gold = toy_corpus(6)
    made = vary(gold, 30)
    assert len(made) == 180
    assert made == vary(gold, 30)
    assert set(made) - {tuple(sentence.forms) for sentence in gold}
    assert set(made) <= {tuple(sentence.forms) for sentence in toy_corpus(3000)}


def test_a_phrase_moves_whole():
    def sentence(text, heads, labels):
        return Sentence(text.split(), trees={"tree": Tree(heads, labels.split())})

    gold = [
        sentence("very old dogs bark", [2, 3, 4, 0], "advmod amod nsubj root"),
        sentence("cats sleep here", [2, 0, 2], "nsubj root obl"),
    ]
    made = Counter(vary(gold, 200))
    assert made["very", "old", "dogs", "sleep", "here"]
    assert all(("very" in forms) == ("old" in forms) for forms in made)


def test_without_trees_only_words_are_swapped():
    gold = [Sentence(s.forms, s.tags) for s in toy_corpus(6)] + [Sentence(["bare", "words"])]
    made = vary(gold, 20)
    assert [len(forms) for forms in made] == [len(sentence) for sentence in gold] * 20
    assert set(made[6::7]) == {("bare", "words")}
    assert len(set(made)) > 7
