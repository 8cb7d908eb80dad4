import json

import pytest

GOLD = """#SDP 2015
#1
1\tShe\tshe\tPRP\t-\t-\t_\t[bold]ARG1
2\tleft\tleave\tVBD\t+\t+\tv:e-i\t_
3\tearly\tearly\tRB\t-\t-\t_\tloc

"""


@pytest.fixture
def files(tmp_path):
    (tmp_path / "gold.dm.sdp").write_text(GOLD)
    (tmp_path / "out.sdp").write_text(GOLD.replace("loc", "ARG2"))
    (tmp_path / "other.sdp").write_text(GOLD.replace("She", "He"))
    return tmp_path


def test_json_pairs_an_unnamed_graph_with_the_gold_one(run, files):
    result = run("evaluate", "--gold", "gold.dm.sdp", "--system", "out.sdp", "--json", cwd=files)
    scores = json.loads(result.stdout)
    assert list(scores) == ["lemma", "xpos", "dm.frame", "dm"]
    assert scores["dm"]["f1"] == pytest.approx(200 / 3)
    assert scores["dm"]["unlabelled"]["f1"] == 100


def test_tables_show_labels_as_written(run, files):
    options = "--by-label", "--by-length", "--raw"
    result = run("evaluate", "--gold", "gold.dm.sdp", "--system", "out.sdp", *options, cwd=files)
    rows = [" ".join(line.split()) for line in result.stdout.splitlines()]
    assert "Words segmentation 100.00 100.00 100.00" in rows
    assert "dm labelled 66.67 66.67 66.67 0.00" in rows
    assert "[bold]ARG1 1 1 100.00 100.00 100.00" in rows
    assert "1 2 2 50.00 50.00 50.00" in rows


def test_layers_that_the_system_lacks_are_named(run, files):
    result = run("evaluate", "--gold", "gold.dm.sdp", "--system", "x=out.sdp", "--json", cwd=files)
    assert list(json.loads(result.stdout)) == ["lemma", "xpos"]
    assert "dm.frame, dm" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("evaluate --gold gold.dm.sdp", "either --system"),
        ("evaluate --gold gold.dm.sdp --system other.sdp", "other.sdp, line 2"),
        ("similarity gold.dm.sdp", "no sentence has two"),
    ],
)
def test_refusals(run, files, arguments, message):
    result = run(*arguments.split(), cwd=files)
    assert (result.returncode, result.stdout) == (1, "")
    assert message in result.stderr
    assert "Traceback" not in result.stderr


def test_similarity(run, files):
    (pair,) = json.loads(run("similarity", "gold.dm.sdp", "b=out.sdp", "--json", cwd=files).stdout)
    assert (pair["first"], pair["second"], pair["directed"]) == ("dm", "b", 100)
    assert "dm, b" in run("similarity", "gold.dm.sdp", "b=out.sdp", cwd=files).stdout
