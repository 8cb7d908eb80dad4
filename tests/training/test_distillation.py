import json
from dataclasses import replace

import pytest
from toys import tiny_config, toy_corpus

import arcbraid
from arcbraid import InputError, ModelError, Parser, SettingsError
from arcbraid.runtime.features import Featurizer
from arcbraid.runtime.folder import ModelFolder
from arcbraid.settings import TrainingSettings, WordSettings
from arcbraid.training import teacher as labelling
from arcbraid.training.examples import Examples
from arcbraid.training.loop import Loop

TEXT = [sentence.forms for sentence in toy_corpus(300, seed=2)]


@pytest.fixture(scope="module")
def files(toy_file, tmp_path_factory):
    """The student's gold has two sentences, neither with an object, and no graph."""
    folder = tmp_path_factory.mktemp("distillation")
    arcbraid.train(toy_file, toy_file, folder / "teacher", config=tiny_config(12), quiet=True)
    gold = [replace(each, graphs={}) for each in toy_corpus(20) if len(each) == 3][:2]
    arcbraid.write(gold, folder / "gold.conllu")
    arcbraid.write(toy_corpus(10, seed=1), folder / "dev.conllu")
    (folder / "text.tok.txt").write_text("".join(" ".join(forms) + "\n" for forms in TEXT))
    return folder


def distill(files, out, epochs=1, changes=None, **options):
    options = {"teacher": files / "teacher", "text": files / "text.tok.txt"} | options
    config = tiny_config(epochs, **changes or {})
    gold, dev = files / "gold.conllu", files / "dev.conllu"
    return arcbraid.train(gold, dev, out, config=config, threads=1, quiet=True, **options)


def record(model):
    return json.loads((model / "model.json").read_text())["training"]


def forbid_labelling(monkeypatch):
    monkeypatch.setattr(Parser, "parse_tokens", lambda *_: pytest.fail("labelled again"))


def test_a_student_learns_what_only_the_teacher_knows(files, tmp_path):
    scores = distill(files, tmp_path / "student", epochs=12)
    assert {name: each["f1"] for name, each in scores.items()} == dict.fromkeys(
        ["upos", "tree", "roles"], 100
    )
    assert [each.name for each in tmp_path.iterdir()] == ["student"]


def test_repeats_and_annotated_sentences_are_left_out(files, tmp_path):
    distill(files, tmp_path / "student", changes={"training": {"variations": 0}})
    known = [s.forms for name in ("gold", "dev") for s in arcbraid.read(files / f"{name}.conllu")]
    new = set(map(tuple, TEXT)) - set(map(tuple, known))
    assert len(new) < len(set(map(tuple, TEXT)))
    assert record(tmp_path / "student")["labelled_words"] == sum(map(len, new))


def test_annotation_in_the_text_is_ignored(files, tmp_path):
    wrong = [replace(s, tags={"upos": ["X"] * len(s)}) for s in toy_corpus(300, seed=2)]
    arcbraid.write(wrong, tmp_path / "text.conllu")
    distill(files, tmp_path / "a", text=tmp_path / "text.conllu")
    distill(files, tmp_path / "b")
    a, b = ((tmp_path / name / "weights.safetensors").read_bytes() for name in "ab")
    assert a == b


def test_a_layer_of_the_teacher_can_be_skipped(files, tmp_path):
    scores = distill(files, tmp_path / "student", changes={"layers": {"roles": {"skip": True}}})
    assert list(scores) == ["upos", "tree"]


def test_a_cache_serves_later_runs(files, tmp_path, monkeypatch):
    distill(files, tmp_path / "a", cache=tmp_path / "labels")
    forbid_labelling(monkeypatch)
    distill(files, tmp_path / "b", cache=tmp_path / "labels", seed=1)
    assert record(tmp_path / "b")["labelled_words"] == record(tmp_path / "a")["labelled_words"] > 0


def test_another_teacher_does_not_use_the_cache(files, tmp_path):
    distill(files, tmp_path / "a", cache=tmp_path / "labels")
    count = len(list((tmp_path / "labels").iterdir()))
    distill(files, tmp_path / "b", cache=tmp_path / "labels", teacher=tmp_path / "a")
    assert len(list((tmp_path / "labels").iterdir())) == 2 * count


def interrupt(monkeypatch, *arguments, **options):
    def stop(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Loop, "_update", stop)
        with pytest.raises(KeyboardInterrupt):
            distill(*arguments, **options)


def test_an_interrupted_run_keeps_its_labels(files, tmp_path, monkeypatch):
    interrupt(monkeypatch, files, tmp_path / "student")
    forbid_labelling(monkeypatch)
    distill(files, tmp_path / "student", resume=True)
    assert record(tmp_path / "student")["labelled_words"] > 0


@pytest.fixture
def slow_teacher(monkeypatch):
    monkeypatch.setattr(labelling, "_PART_SENTENCES", 10)
    began = labelling.time.monotonic()
    ticks = iter(range(1000))  # Every look at the clock takes a minute.
    clock = type("Clock", (), {"monotonic": lambda: began + 60 * next(ticks)})
    monkeypatch.setattr(labelling, "time", clock)


def test_labelling_stops_when_its_time_is_up(files, tmp_path, slow_teacher):
    distill(files, tmp_path / "student", cache=tmp_path / "labels", max_minutes=10)
    assert len(list((tmp_path / "labels").iterdir())) == 2  # of a dozen


def test_a_run_resumes_with_its_own_labels(files, tmp_path, monkeypatch, slow_teacher):
    cache = tmp_path / "labels"
    interrupt(monkeypatch, files, tmp_path / "short", cache=cache, max_minutes=10)
    distill(files, tmp_path / "whole", cache=cache)
    (tmp_path / "more.tok.txt").write_text("cats cats\n")
    more = [files / "text.tok.txt", tmp_path / "more.tok.txt"]
    with pytest.raises(SettingsError, match="other files"):
        distill(files, tmp_path / "short", cache=cache, resume=True, text=more)
    distill(files, tmp_path / "short", cache=cache, resume=True)
    short, whole = (record(tmp_path / name)["labelled_words"] for name in ("short", "whole"))
    assert 0 < short < whole


def test_gold_labels_of_another_scheme_are_not_drowned_out(files, tmp_path, caplog):
    def renamed(sentence):
        return replace(sentence, tags={"upos": [tag.lower() for tag in sentence.tags["upos"]]})

    gold = tmp_path / "gold.conllu"
    arcbraid.write(map(renamed, toy_corpus(8)), gold)
    options = {"teacher": files / "teacher", "text": files / "text.tok.txt", "quiet": True}
    arcbraid.train(gold, gold, tmp_path / "student", config=tiny_config(6), threads=1, **options)
    assert "upos is learnt from the training files alone" in caplog.text
    parsed = arcbraid.load(tmp_path / "student").parse_tokens(TEXT)
    assert all(tag.islower() for sentence in parsed for tag in sentence.tags["upos"])


def test_a_large_loss_of_text_is_reported(files, tmp_path, caplog):
    (tmp_path / "paragraphs.tok.txt").write_text("cats " * 297 + "\ncats cats cats\n")
    distill(files, tmp_path / "student", text=tmp_path / "paragraphs.tok.txt")
    assert "paragraphs.tok.txt: 99% of it is left out" in caplog.text


def test_gold_is_repeated_to_its_share(files):
    sentences = toy_corpus(410)
    inventory = ModelFolder(files / "teacher").inventory
    settings = TrainingSettings(gold_share=0.2, batch_words=50)
    featurizer = Featurizer(None, WordSettings())
    examples = Examples(sentences[:10], inventory, featurizer, settings, 0, sentences[10:])
    dealt = [i for n in range(examples.batches_per_epoch) for i in examples._sentences(n)]
    assert sorted(index for index in dealt if index >= 10) == list(range(10, 410))
    assert sum(index < 10 for index in dealt) / len(dealt) == pytest.approx(0.2, abs=0.02)


def test_bad_input_is_refused_and_leaves_nothing(files, tmp_path):
    (tmp_path / "empty.tok.txt").touch()
    (tmp_path / "raw.txt").write_text("The cats see.")
    with pytest.raises(InputError, match=r"empty\.tok\.txt: has no sentence"):
        distill(files, tmp_path / "m", text=[files / "text.tok.txt", tmp_path / "empty.tok.txt"])
    with pytest.raises(ModelError, match="needs tokens"):
        distill(files, tmp_path / "m", text=tmp_path / "raw.txt")
    with pytest.raises(SettingsError, match="only together"):
        distill(files, tmp_path / "m", text=[])
    for inside in ("m/labels", "m.partial/labels"):
        with pytest.raises(SettingsError, match="cache elsewhere"):
            distill(files, tmp_path / "m", cache=tmp_path / inside)
    with pytest.raises(SettingsError, match="is a file"):
        distill(files, tmp_path / "m", cache=tmp_path / "raw.txt")
    for layers in ({"lemma": {"codec": "plain"}}, {"tree": {"skip": True}}):
        with pytest.raises(SettingsError, match="fixes its codec"):
            distill(files, tmp_path / "m", teacher="bundled", changes={"layers": layers})
    assert {each.name for each in tmp_path.iterdir()} == {"empty.tok.txt", "raw.txt"}


def test_the_command_distils_the_bundled_model_from_raw_text(run, files, tmp_path):
    (tmp_path / "a.txt").write_text("She wants to leave. He doesn't.\n\nThey stay.")
    (tmp_path / "b.jsonl").write_text('{"text": "We left early."}\n')
    (tmp_path / "tiny.toml").write_text(
        'words.vectors = "none"\n[training]\nsegmenter = false\nvariations = 0\n'
        "phases = [{epochs = 1}]"
    )
    done = run(
        *("distill", "--teacher", "bundled", "--text", "a.txt", "--text", "b.jsonl"),
        *("--train", files / "gold.conllu", "--dev", files / "gold.conllu"),
        *("--config", "tiny.toml", "--out", "student"),
        cwd=tmp_path,
    )
    assert done.returncode == 0, done.stderr
    assert "16 words labelled by bundled" in run("info", tmp_path / "student").stdout
    [sentence] = arcbraid.load(tmp_path / "student")("It rains.")  # by the teacher's segmenter
    assert "propbank" in sentence.graphs
