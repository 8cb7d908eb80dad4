import json


def test_convert_says_what_is_lost(run, cases):
    result = run("convert", cases / "empty-node.conllu", "--to", "sdp")
    assert (result.returncode, result.stdout[:14]) == (0, "#SDP 2015\n#s1\n")
    assert "sdp cannot hold the layer tree (1 sentence)" in result.stderr
    assert "empty nodes" in result.stderr


def test_sdp_through_deps_and_standard_input(run, cases, tmp_path):
    path = cases / "graph-without-edges.sdp"
    there = run("convert", f"dm={path}", "--layer", "dm")
    assert "\t1:BV|3:ARG1\t" in there.stdout
    back = run("convert", "-", "--from", "conllu", "-o", tmp_path / "a.sdp", stdin=there.stdout)
    assert (there.stderr, back.returncode) == ("", 0)
    assert (tmp_path / "a.sdp").read_bytes() == path.read_bytes()


def test_a_bad_file_gets_one_message_and_no_output(run, cases, tmp_path):
    result = run("convert", cases / "head-out-of-range.conllu", "-o", tmp_path / "a.jsonl")
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "line 6" in result.stderr
    assert not list(tmp_path.iterdir())


def test_check_reports_layers_and_cycles(run, cases):
    result = run("check", cases / "enhanced-graph-cycle.conllu", "--json")
    report = json.loads(result.stdout)
    enhanced = report["layers"][-1]
    assert (result.returncode, report["faults"], report["warnings"]) == (0, [], [])
    assert (enhanced["name"], len(enhanced["cycles"])) == ("enhanced", 1)
    assert enhanced["labels"]["root"] == report["sentences"]


def test_check_goes_on_after_a_fault(run, cases, tmp_path):
    names = ["head-out-of-range", "cycle-in-tree", "multiple-roots"]
    path = tmp_path / "a.conllu"
    path.write_bytes(b"".join((cases / f"{name}.conllu").read_bytes() for name in names))
    result = run("check", path)
    assert result.returncode == 1
    for expected in ("Faults: 3", "line 6: head '9'", "has a cycle", "2 roots", "same id"):
        assert expected in result.stdout
