import itertools
import json
import subprocess
import sys
from dataclasses import replace

import pytest

import arcbraid
from arcbraid import Document, Graph, InputError, Sentence, Tree, formats
from arcbraid.annotation import Decisions


def parsed():
    return Sentence(
        ["Go", "!"],
        {"upos": ["VERB", "PUNCT"], "dm.frame": ["v | x=y", ""]},
        {"tree": Tree([0, 1], ["root", "punct"])},
        {
            "enhanced": Graph([0, 1, 1], [1, 2, 2], ["root", "punct", "dep"]),
            "dm": Graph([1], [2], ["a, b"]),
            "psd": Graph(),
        },
        misc=["SpaceAfter=No", "_"],
        decisions={"enhanced": Decisions([1.0, 0.5, 0.25], [1, 2, 3])},
    )


def test_output_passes_the_ud_validator(tmp_path):
    pytest.importorskip("udtools")
    documents = [Document([parsed()], id="a\nb"), Document([], id=2), Document([parsed()])]
    formats.write_documents(documents, path := tmp_path / "a.conllu")
    command = [sys.executable, "-c", "import sys, udtools.cli as c; sys.exit(c.main())"]
    result = subprocess.run(
        [*command, "--lang", "en", "--level", "2", path], capture_output=True, text=True
    )
    assert (result.returncode, result.stderr.strip()) == (0, "*** PASSED ***")
    first, second = arcbraid.read(path)
    assert first.comments[:3] == ["# newdoc id = a b", "# sent_id = 1", "# text = Go!"]
    assert (second.id, second.graphs["psd"]) == ("2", Graph())


def test_confidence_follows_its_arc_through_sorting_and_renaming(tmp_path):
    for name in ("a.conllu", "a.jsonl"):
        sentence = parsed()
        del sentence.graphs["dm"], sentence.graphs["psd"]
        arcbraid.write([sentence], tmp_path / name)
        (back,) = arcbraid.read(tmp_path / name, layer="x")
        pairs = zip(back.graphs["x"].labels, back.decisions["x"].confidence, strict=True)
        assert dict(pairs) == {"root": 1.0, "punct": 0.5, "dep": 0.25}


def test_a_changed_id_reaches_its_comment(cases):
    (sentence,) = arcbraid.read(cases / "empty-node.conllu")
    assert replace(sentence, id="new").to_conllu() == sentence.to_conllu().replace("s1", "new")


def test_jsonl_has_a_line_for_an_empty_document():
    (line,) = formats.render([Document([], "", 3)], "jsonl")
    assert json.loads(line) == {"id": 3, "text": "", "sentences": []}


@pytest.mark.parametrize("format", formats.OUTPUT_FORMATS)
def test_writers_stream(format):
    endless = itertools.repeat(Document([parsed()]))
    assert len(list(itertools.islice(formats.render(endless, format, "dm"), 3))) == 3


@pytest.mark.parametrize(
    ("sentence", "options", "message"),
    [
        (Sentence(["a\tb"]), {}, "tab or line break"),
        (Sentence(["a\nb"]), {"format": "sdp"}, "tab or line break"),
        (Sentence([" "]), {}, "blank"),
        (Sentence(["\ud83d"]), {}, "surrogate"),
        (parsed(), {"format": "sdp"}, "choose among dm, psd with --layer"),
        (parsed(), {"layer": "pas"}, "no sentence has a graph called 'pas'"),
        (parsed(), {"format": "xml"}, "choose from conllu"),
    ],
)
def test_a_refusal_leaves_no_file(tmp_path, sentence, options, message):
    with pytest.raises(InputError, match=message):
        arcbraid.write([sentence], tmp_path / "out", **options)
    assert not list(tmp_path.iterdir())
