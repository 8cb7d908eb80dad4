import json
from itertools import combinations
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len
from typer.testing import CliRunner

import arcbraid
from arcbraid import ArcbraidError, Document, Graph, InputError, Sentence, Tree, drawing
from arcbraid.cli import app
from arcbraid.drawing.diagram import outline
from arcbraid.drawing.layout import route

MARKUP = "</svg><script>x</script>&\"'"
ESCAPES = "\x1b[2J\x9b\u202e\x00\uffff[b]"


def small(heads=(2, 0, 2), labels=("nsubj", "root", "obj"), upos=("PRON", "VERB", "NOUN")):
    return Sentence(
        ["She", "likes", "東京"],
        {"upos": list(upos), "feats": ["Case=Nom", "", ""]},
        {"tree": Tree(list(heads), list(labels))},
        {"dm": Graph.from_arcs([(2, 1, "ARG1"), (3, 1, "x")])},
    )


def elements(svg, kind):
    return [each for each in ElementTree.fromstring(svg).iter() if each.get("class") == kind]


def show(*arguments):
    return CliRunner().invoke(app, ["show", *map(str, arguments)], catch_exceptions=False).stdout


def test_terminal_picture():
    assert drawing.to_text(small()).splitlines() == [
        "She likes 東京",
        "tree                  upos  dm",
        "╭─► 2:nsubj  1 She    PRON  ◄─┬─╮ 2:ARG1 3:x",
        "●─► 0:root   2 likes  VERB  ──● │",
        "╰─► 2:obj    3 東京   NOUN  ────●",
    ]


def test_a_narrow_terminal_gets_blocks():
    text = drawing.to_text(small(), width=30)
    assert max(map(cell_len, text.splitlines())) <= 30
    assert text.count("2 likes") == 2


def test_layers_are_chosen_by_name():
    assert "Case=Nom" in drawing.to_text(small(), layers="feats")
    assert "nsubj" not in drawing.to_svg(small(), layers=["dm"])
    with pytest.raises(InputError, match=r"no layer 'pas'.*upos, feats, tree, dm"):
        drawing.to_svg(small(), layers=["pas"])


def test_markup_and_escapes_stay_text():
    words = [MARKUP, ESCAPES]
    graph = Graph.from_arcs([(1, 2, MARKUP), (2, 1, ESCAPES)])
    sentence = Sentence(words, {MARKUP: words}, {}, {ESCAPES: graph}, id=ESCAPES + MARKUP)
    spelled = r"\x1b[2J\x9b\u202e\x00\uffff[b]"
    svg, page, text = (to(sentence) for to in (drawing.to_svg, drawing.to_html, drawing.to_text))
    assert [word.text for word in elements(svg, "word")] == [MARKUP, spelled]
    assert page.count("<script>") == 1
    assert spelled in text
    assert all(each.replace("\n", "").isprintable() for each in (svg, page, text))


arcs = st.lists(st.tuples(st.integers(0, 7), st.integers(1, 7), st.text("aW東", min_size=1)))


@given(arcs)
def test_every_arc_is_drawn_and_no_labels_touch(arcs):
    sentence = Sentence(list("abcdefg"), graphs={"g": Graph.from_arcs(arcs)})
    svg = drawing.to_svg(sentence)
    boxes = [
        [float(arc.find("{*}rect").get(key)) for key in ("x", "y", "width")]
        for arc in elements(svg, "arc")
    ]
    assert len(boxes) == len(set(arcs))
    width = float(ElementTree.fromstring(svg).get("width"))
    assert all(0 <= x <= width - own for x, _, own in boxes)
    for (x, y, own), (next_x, next_y, _) in combinations(sorted(boxes), 2):
        assert y != next_y or x + own <= next_x


@given(arcs)
def test_an_arc_passes_over_those_inside_it(arcs):
    [band] = outline(Sentence(list("abcdefg"), graphs={"g": Graph.from_arcs(arcs)})).bands
    bridges = [each for each in route(band, 1) if each.left < each.right]
    for inner, outer in combinations(sorted(bridges, key=lambda each: each.level), 2):
        if max(inner.left, outer.left) < min(inner.right, outer.right):
            assert inner.level < outer.level
            if inner.left <= outer.left and outer.right <= inner.right:
                assert (inner.left, inner.right) == (outer.left, outer.right)


def test_a_chain_of_arcs_stays_narrow():
    chain = Sentence(["a"] * 50, trees={"tree": Tree(list(range(50)), ["dep"] * 50)})
    assert max(map(len, drawing.to_text(chain).splitlines()[1:])) < 20


def test_differences_from_gold():
    system = small((3, 0, 2), ("nsubj", "root", "iobj"), ("PRON", "NOUN", "NOUN"))
    marks = outline(system, small()).marks()
    assert {mark.sign + mark.text for mark in marks if mark.verdict} == {
        "NOUN ≠ VERB",
        "×nsubj",
        "+nsubj",
        "iobj ≠ obj",
    }
    assert "×3:nsubj +2:nsubj" in drawing.to_text(system, gold=small())
    assert len(elements(drawing.to_svg(system, gold=small()), "arc missed")) == 1
    partial = small((None, 0, 2), (None, "root", None), (None, None, None))
    partial.graphs["dm"] = Graph(unknown=frozenset({1}))
    assert not outline(system, partial).differs()
    with pytest.raises(InputError, match="no gold sentence has the words"):
        drawing.to_svg(system, gold=Sentence(["Other"]))


def test_awkward_files_are_drawn_whole(cases):
    for name in "empty-node", "cycle-in-tree", "partial-annotation", "over-subword-limit":
        for sentence in arcbraid.read(cases / f"{name}.conllu"):
            words = elements(drawing.to_svg(sentence), "word")
            assert [word.text for word in words] == sentence.forms
            assert all(form in drawing.to_text(sentence) for form in sentence.forms[:3])
    assert "5.1:nsubj" in show(cases / "empty-node.conllu")


def test_notebooks_get_the_first_sentences():
    assert small()._repr_html_().count("<svg") == 1
    html = Document([small()] * 12)._repr_html_()
    assert html.count("<svg") == 10
    assert "first 10 of 12" in html


def test_show_chooses_and_compares(tmp_path, caplog):
    gold, system = tmp_path / "gold.conllu", tmp_path / "system.conllu"
    arcbraid.write([small()] * 3, gold)
    arcbraid.write([small(), small(upos="ABC"), small()], system)
    different = show(system, "--gold", gold, "--only-different")
    assert different.count("She likes") == 1
    assert different == show(system, "--gold", gold, "--sentence", 2)
    assert show(system, "--limit", 2).count("She likes") == 2
    assert "only the first 2" in caplog.text
    show(system, "-o", tmp_path / "all.svg")
    assert len(elements((tmp_path / "all.svg").read_text("utf-8"), "word")) == 9
    for problem, *arguments in [
        ("no sentence '9'", "--sentence", 9),
        ("end its name", "-o", tmp_path / "a.png"),
        ("needs --gold", "--only-different"),
        ("no layer 'upso'", "--gold", gold, "--only-different", "--layers", "upso"),
    ]:
        with pytest.raises(ArcbraidError, match=problem):
            show(system, *arguments)


def test_show_parses_what_has_no_layers(tmp_path):
    (tmp_path / "a.txt").write_text("She left.")
    assert "2:nsubj" in show(tmp_path / "a.txt")
    show("--text", "She left.", "-o", tmp_path / "a.html")
    assert '<input type="range"' in (tmp_path / "a.html").read_text("utf-8")
    arcbraid.write([small(upos="ABC")], tmp_path / "gold.conllu")
    assert "PRON ≠ A" in show("--gold", tmp_path / "gold.conllu")


def test_learning_curves(tmp_path):
    log = tmp_path / "training.jsonl"
    records = [
        {"phase": at // 2, "objective": "o", "seconds": 60 * at, "loss": loss, "dev": {"<t>": f1}}
        for at, (loss, f1) in enumerate([(9, 50), (float("nan"), 70), (2, 85)])
    ]
    log.write_text("".join(json.dumps(record) + "\n" for record in records))
    assert show(tmp_path).splitlines()[1].split() == ["<t>", "F1", "50", "▁▅█", "85"]
    show(log, "-o", tmp_path / "curves.svg")
    svg = (tmp_path / "curves.svg").read_text("utf-8")
    assert [each.text for each in elements(svg, "heading")][1:] == ["<t> F1", "loss"]
    assert svg.count("<circle") == 5
    log.write_text('{"text": "She left."}\n')
    with pytest.raises(InputError, match="line 1: is not a line of a training log"):
        show(log)
