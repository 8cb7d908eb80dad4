import random
from pathlib import Path

import pytest

RECIPES = Path(__file__).parents[3] / "recipes"

WORDS = {"DT": ["the", "a"], "NN": ["cat", "dog", "fox"], "VBD": ["saw", "bit"], ".": ["."]}
TAGS = ["DT", "NN", "VBD", "DT", "NN", "."]
TREE = [(2, "det"), (3, "nsubj"), (0, "root"), (5, "det"), (3, "dobj"), (3, "punct")]
GRAPHS = {
    "dm": {(1, 2): "BV", (3, 2): "ARG1", (3, 5): "ARG2", (4, 5): "BV"},
    "pas": {(1, 2): "det_ARG1", (3, 2): "verb_ARG1", (3, 5): "verb_ARG2", (4, 5): "det_ARG1"},
    "psd": {(3, 2): "ACT-arg", (3, 5): "PAT-arg"},
}


def sdp_rows(forms, formalism):
    arcs = GRAPHS[formalism]
    heads = sorted({head for head, _ in arcs})
    for word, (form, tag) in enumerate(zip(forms, TAGS, strict=True), 1):
        yield [
            str(word),
            form,
            form,
            "DEEPBANK" if formalism == "dm" and tag == "NN" else tag,
            "+" if word == 3 else "-",
            "+" if word in heads else "-",
            "v:e-i-p" if word == 3 and formalism != "pas" else "_",
            *(arcs.get((head, word), "_") for head in heads),
        ]


def write_part(graphs, companion, ids):
    chooser = random.Random(ids[0])
    sentences = {id: [chooser.choice(WORDS[tag]) for tag in TAGS] for id in ids}

    def write(path, header, rows):
        blocks = (
            f"#{id}\n" + "".join("\t".join(row) + "\n" for row in rows(forms)) + "\n"
            for id, forms in sentences.items()
        )
        path.parent.mkdir(exist_ok=True)
        path.write_text(header + "".join(blocks))

    for name in GRAPHS:
        write(Path(f"{graphs}.{name}.sdp"), "#SDP 2015\n", lambda f, name=name: sdp_rows(f, name))
    tree = [[tag, str(head), label] for tag, (head, label) in zip(TAGS, TREE, strict=True)]
    write(Path(f"{companion}.sb.ptb.cpn"), "", lambda _: tree)


@pytest.fixture(scope="session")
def recipes():
    return RECIPES


@pytest.fixture(scope="session")
def semeval(tmp_path_factory):
    """Files in the shape of the SemEval 2015 release: 12 + 3 training sentences, 4 id and 5 ood."""
    root = tmp_path_factory.mktemp("semeval")
    training = [*range(20001001, 20001007), *range(21922001, 21922007), *range(22000001, 22000004)]
    write_part(root / "en", root / "companion/en", training)
    write_part(root / "test/en.id", root / "test/gold/en.id", range(22100001, 22100005))
    write_part(root / "test/en.ood", root / "test/gold/en.ood", range(40004001, 40004006))
    chooser = random.Random(0)
    (root / "glove.6B.100d.txt").write_text(
        "".join(
            " ".join([word, *(f"{chooser.gauss():.3f}" for _ in range(100))]) + "\n"
            for words in WORDS.values()
            for word in words
        )
    )
    return root


@pytest.fixture
def small(tmp_path):
    """Write a small experiment on DM, with a piece of its text replaced and another added."""

    def small(old="", new="", more=""):
        text = """
seeds = [1]
[settings]
words = { vectors = "none", buckets = 64 }
network = { lstm_width = 8, lstm_layers = 1, input_width = 8, pair_width = 8, arc_rank = 8 }
training = { segmenter = false, phases = [{ epochs = 2, evaluations = 2 }] }
[datasets.dm]
train = ["en.dm.sdp"]
dev_ids = "220"
layers = ["xpos", "dm"]
[variants.base]
[variants.more]
init = "base"
"""
        assert old in text
        file = tmp_path / "small.toml"
        file.write_text(text.replace(old, new) + more)
        return file

    return small
