"""Our counts against udeval's, on damaged and re-tokenised treebanks."""

import random
from itertools import islice

import pytest
from udtools import udeval

from arcbraid import formats, scoring
from arcbraid.annotation import Graph, Multiword, Sentence, Tree


def resegment(sentences, rng):
    """The same characters with other tokens, multiword tokens and sentence breaks.

    Each word keeps the annotation of a gold word, and is yielded as (form, sentence, number).
    """
    words, multiwords = [], []
    for sentence in sentences:
        ranges = {token.first: token for token in sentence.multiwords}
        number = 1
        while number <= len(sentence):
            first, last, text, *_ = ranges.get(number, (number, number, sentence.forms[number - 1]))
            parts = [(sentence.forms[n - 1], sentence, n) for n in range(first, last + 1)]
            number = last + 1
            text = text.replace(" ", "")
            roll = rng.random() * (1 if len(parts) == 1 else 0.3)
            glueable = words and not (multiwords and multiwords[-1].last == len(words))
            if roll < 0.03 and glueable:
                words[-1] = (words[-1][0] + text, *words[-1][1:])
            elif roll < 0.06 and len(text) > 1:
                cut = rng.randrange(1, len(text))
                words += [(text[:cut], sentence, first), (text[cut:], sentence, last)]
            elif roll < 0.09:
                if glueable and rng.random() < 0.5:
                    parts.insert(0, words.pop())
                    text = parts[0][0] + text
                parts.insert(rng.randrange(len(parts) + 1), (rng.choice("aA"), sentence, first))
                multiwords.append(Multiword(len(words) + 1, len(words) + len(parts), text))
                words += parts
            else:
                if len(parts) > 1:
                    multiwords.append(Multiword(len(words) + 1, len(words) + len(parts), text))
                words += parts
            if rng.random() < (0.85 if number > len(sentence) else 0.02):
                yield words, multiwords
                words, multiwords = [], []
    if words:
        yield words, multiwords


def keep_words(sentences, rng):
    for s in sentences:
        yield [(form, s, number) for number, form in enumerate(s.forms, 1)], s.multiwords


def damage(words, multiwords, rng):
    """Copy the gold annotation with errors, keeping the tree well formed as udeval demands."""
    size = len(words)
    position = {(id(s), number): i for i, (_, s, number) in enumerate(words, 1)}

    def spoil(column):
        return [rng.choice(column) if rng.random() < 0.15 else cell for cell in column]

    names = ["lemma", "upos", "xpos", "feats"]
    tags = {
        k: spoil([s.tags[k][n - 1] if k in s.tags else None for _, s, n in words]) for k in names
    }
    labels = spoil([s.trees["tree"].labels[n - 1] for _, s, n in words])
    wanted = spoil([position.get((id(s), s.trees["tree"].heads[n - 1]), 0) for _, s, n in words])
    root = wanted.index(0) + 1 if 0 in wanted else 1
    heads = [0 if word == root else root for word in range(1, size + 1)]
    for word, head in enumerate(wanted, 1):
        above = head
        while above not in (0, word):
            above = heads[above - 1]
        if head and not above:
            heads[word - 1] = head

    arcs = [
        (position.get((id(s), arc.head), 0), word, arc.label)
        for word, (_, s, n) in enumerate(words, 1)
        for arc in s.graphs["enhanced"]
        if arc.dependent == n
    ]
    arcs = [*zip(*map(spoil, zip(*arcs, strict=True)), strict=True), (0, root, "root")]
    return Sentence(
        [form for form, *_ in words],
        tags,
        {"tree": Tree(heads, labels)},
        {"enhanced": Graph.from_arcs(arcs)},
        multiwords=multiwords,
    )


@pytest.mark.parametrize("segment", [keep_words, resegment])
@pytest.mark.parametrize(
    ("file", "size"),
    [("ewt/en_ewt-ud-dev", None), ("ud/cs_cltt-ud-dev", 60), ("ud/sv_talbanken-ud-dev", 100)],
)
def test_counts_equal_udeval(data, tmp_path, file, size, segment):
    rng = random.Random(0)
    gold = list(islice(formats.read(data / f"{file}.conllu.gz"), size))
    paths = tmp_path / "gold.conllu", tmp_path / "system.conllu"
    formats.write(gold, paths[0])
    formats.write([damage(*sentence, rng) for sentence in segment(gold, rng)], paths[1])
    system = list(formats.read(paths[1]))

    ours = scoring.evaluate(gold, system, formats.infer_layers(gold), detailed=True, raw=True)
    with paths[0].open(encoding="utf-8") as one, paths[1].open(encoding="utf-8") as other:
        theirs = udeval.evaluate(udeval.load_conllu(one, "", {}), udeval.load_conllu(other, "", {}))
    # udeval ignores the arcs of empty nodes.
    enhanced = ours["enhanced"].get("without_empty_nodes", ours["enhanced"])
    expected = {
        **{unit: ours[unit] for unit in ("Tokens", "Sentences", "Words")},
        "UPOS": ours["upos"],
        "XPOS": ours["xpos"],
        "UFeats": ours["feats"]["universal"],
        "Lemmas": ours["lemma"]["with_blanks"],
        "UAS": ours["tree"]["unlabelled"],
        "LAS": ours["tree"],
        "ELAS": enhanced,
        "EULAS": enhanced["universal"],
    }
    for metric, scores in expected.items():
        official = theirs[metric]
        counts = official.gold_total, official.system_total, official.correct
        assert (scores["gold"], scores["system"], scores["correct"]) == counts, metric
        assert scores["f1"] == pytest.approx(100 * official.f1)
    assert 30 < ours["tree"]["f1"] < 90
    assert (ours["Words"]["f1"] < 100) == (segment is resegment)
