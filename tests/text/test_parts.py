import numpy as np
import pytest

from arcbraid.text import boundaries, raw_text
from arcbraid.text.atoms import find_atoms
from arcbraid.text.multiwords import Expander


def test_raw_text_follows_spacing_and_paragraphs(sentence_from):
    first, second, third = map(sentence_from, ["I do+n't~.", "Go au~, now", "End~."])
    first.comments, third.comments = ["# newdoc id = a"], ["# newpar"]
    assert raw_text([first, second, third]) == "I don't. Go au, now\n\nEnd."
    assert raw_text([]) == ""


@pytest.mark.parametrize(
    ("token", "words"),
    [
        ("Aby", ("Aby", "by")),
        ("ABY", ("ABY", "BY")),
        ("McCoy’S", ("McCoy", "’S")),
        ("hadn't", ("had", "n't")),
        ("wahouse", ("wa", "house")),
        ("other", ("other",)),
    ],
)
def test_expansion(token, words):
    seen = ["Jo 's", "cat 's", "do n't", "did n't", "was n't", "wa tree", "wa road"]
    examples = [(entry.replace(" ", ""), entry.split()) for entry in seen]
    assert Expander.learn([*examples, ("aby", ["aby", "by"])])(token) == words


def test_the_network_equals_integer_arithmetic_atom_by_atom(segmenter):
    paragraphs = ["Dr. Lee doesn't see 12 500 cats, or a red-hat. She does!", "Go", "A new one."]
    tensors = segmenter.network.tensors
    rows = {key: row for row, key in enumerate(tensors["keys"].tolist())}
    expected = []
    for paragraph in paragraphs:
        states = [
            sum(tensors["embeddings"][rows.get(key, 0)].astype(int) for key in keys).clip(
                -boundaries.EMBEDDING_LIMIT, boundaries.EMBEDDING_LIMIT
            )
            for keys in find_atoms([paragraph], []).keys.T.tolist()
        ]
        for layer, step in enumerate(boundaries.DILATIONS):
            padding = [np.zeros(boundaries.WIDTH, int)] * step
            padded = padding + states + padding
            for atom in range(len(states)):
                window = np.concatenate(padded[atom : atom + 2 * step + 1 : step])
                update = np.rint(window @ tensors["filters"][layer] / boundaries.WEIGHT_SCALE)
                update = (update + tensors["biases"][layer]).clip(0, boundaries.UPDATE_LIMIT)
                states[atom] = states[atom] + update.astype(int)
        expected += [state @ tensors["output"] for state in states]
    scaled = np.float32(expected) / (boundaries.WEIGHT_SCALE * boundaries.STATE_SCALE)
    scores = segmenter.network(find_atoms(paragraphs, []))
    assert np.array_equal(scores, scaled + tensors["output_bias"])
