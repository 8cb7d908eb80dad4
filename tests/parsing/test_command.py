import json
import subprocess
import sys

import pytest

import arcbraid


def test_text_comes_from_an_option_a_file_or_standard_input(run, parser, tmp_path):
    text = "She doesn't care.\r\n\r\nHe does."
    (tmp_path / "in.txt").write_bytes(text.encode("utf-8-sig"))
    results = [
        run("parse", "--text", text),
        run("parse", tmp_path / "in.txt"),
        run("parse", stdin=text),
    ]
    assert {(each.stdout, each.stderr) for each in results} == {(parser(text).to_conllu(), "")}


def test_parsing_imports_neither_torch_nor_numba():
    code = "import sys, arcbraid.cli; arcbraid.load()('Hi.')\n"
    code += "print({'torch', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_telemetry_is_off_before_onnx_runtime_is_imported(monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    code = """
import os, sys, arcbraid
def watch(event, arguments):
    if event == "import" and arguments[0] == "onnxruntime":
        print(os.environ["ORT_DISABLE_TELEMETRY"])
sys.addaudithook(watch)
arcbraid.load()
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "1\n"


def test_json_lines_keep_their_ids_and_places(run, tmp_path):
    source = tmp_path / "in.jsonl"
    source.write_text('{"id": 1, "text": "It rains."}\n{"id": "b", "text": ""}\n')
    result = run("parse", source, "--to", "jsonl", "--confidence")
    first, second = map(json.loads, result.stdout.splitlines())
    assert (first["id"], first["sentences"][0]["starts"]) == (1, [0, 3, 8])
    assert len(first["sentences"][0]["decisions"]["tree"]["confidence"]) == 3
    assert (second["id"], second["sentences"]) == ("b", [])


def test_keep_fills_the_gaps_of_a_file(run, cases, tmp_path):
    run(
        "parse",
        cases / "partial-annotation.conllu",
        "--keep",
        "upos,tree",
        "-o",
        tmp_path / "out.conllu",
    )
    first, _ = arcbraid.read(tmp_path / "out.conllu")
    assert (first.id, first.trees["tree"].heads) == ("some-cells", [2, 3, 0, 3, 3])


def test_a_graph_to_keep_can_be_named(run, cases):
    source = cases / "no-final-blank-line.sdp"
    assert "no layer 'propbank' to keep" in run("parse", source, "--keep", "propbank").stderr
    assert (
        "Arcs[propbank]=1:BV,3:ARG1"
        in run("parse", f"propbank={source}", "--keep", "propbank").stdout
    )


def test_workers_give_the_same_output_and_head_ends_quietly(run, tmp_path):
    source = tmp_path / "in.tok.txt"
    source.write_text("".join(f"I gave {n} old books to the w{n} school .\n" for n in range(8000)))
    assert (
        run("parse", source, "--threads", 2).stdout == run("parse", source, "--threads", 1).stdout
    )
    command = [sys.executable, "-m", "arcbraid", "parse", source]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b""


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.txt"], "missing.txt: cannot be read"),
        (["--text", "Hi.", "--model", "nowhere"], "nowhere is not a model"),
        (["--text", "Hi.", "--layer", "dm"], "choose from tree, enhanced, propbank"),
        (["bad.conllu"], "bad.conllu, line 3"),
    ],
)
def test_a_fault_gets_one_message_and_harms_no_output(run, tmp_path, arguments, message):
    (tmp_path / "bad.conllu").write_text("1\tHi" + "\t_" * 8 + "\n\n1 Hi\n")
    (tmp_path / "out.conllu").write_text("old")
    result = run("parse", *arguments, "-o", "out.conllu", cwd=tmp_path)
    assert result.returncode == 1
    [line] = result.stderr.splitlines()
    assert message in line
    assert (tmp_path / "out.conllu").read_text() == "old"
    assert len(list(tmp_path.iterdir())) == 2


def test_info_and_evaluate_describe_a_model(run, cases):
    assert "propbank.frame" in run("info").stdout
    assert json.loads(run("info", "--json").stdout)["scores"]["tree"]["f1"] > 85
    gold = cases / "colon-in-graph-label.conllu"
    scores = json.loads(
        run("evaluate", "--gold", gold, "--model", "bundled", "--raw", "--json").stdout
    )
    assert scores["Words"]["f1"] == scores["tree"]["f1"] == 100
