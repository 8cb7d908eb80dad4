"""The manual's links lead somewhere, and its examples run."""

import re
import shlex
import tomllib
from pathlib import Path

import pytest
import typer.main

import arcbraid
from arcbraid.cli import app
from arcbraid.training.config import load_settings

ROOT = Path(__file__).parents[1]
PAGES = [
    "README.md",
    "src/arcbraid/models/README.md",
    *sorted(f"docs/{page.name}" for page in ROOT.glob("docs/*.md")),
]
QUICK = {"parse", "evaluate", "convert", "check", "show", "info", "similarity"}
TEXT = "She wants to leave. We stay in."


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


def commands(page):
    """The arguments of each `arcbraid` command."""
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    found = (shlex.split(line, comments=True) for line in lines if line.startswith("arcbraid "))
    return [[word for word in words[1:] if word[0] != "["] for words in found]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A working folder with the files that the examples name."""
    monkeypatch.chdir(tmp_path)
    Path("my-model").symlink_to(arcbraid.load().folder.path)
    for name in ("docs/images", "archives", "reviews"):
        Path(name).mkdir(parents=True)
    for name in ("book.txt", "fortunes.txt"):
        Path(name).write_text(TEXT)
    sentences = arcbraid.load()(" ".join([TEXT] * 6)).sentences
    for number, sentence in enumerate(sentences, 1):
        sentence.id = str(number)
    for name in ("parsed.conllu", "half-done.conllu", "documents.jsonl.gz", "sentences.tok.txt"):
        arcbraid.write(sentences, name)
    arcbraid.write(sentences, "reviews/reviews-train.jsonl")
    for name in ("train", "dev"):
        arcbraid.write(
            [s.without(["propbank", "propbank.frame"]) for s in sentences], f"{name}.conllu"
        )
    for name in ("train", "dev", "en.dm", "train.dm", "train.pas", "train.psd"):
        arcbraid.write(sentences, f"{name}.sdp", layer="propbank")
    rows = (
        "".join(
            [f"#{s.id}\n", *(f"{w.xpos}\t{w.head.id if w.head else 0}\t{w.label}\n" for w in s)]
        )
        for s in sentences
    )
    Path("en.sb.ptb.cpn").write_text("\n".join(rows))


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_to_files_and_headings(page):
    page = ROOT / page
    for path, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")])
def test_python_examples_run_and_print_what_they_say(page, folder, capsys):
    code = "\n".join(block for block in blocks(page, "python") if "s3://" not in block)
    exec(code, {})
    printed = capsys.readouterr().out
    for promised in re.findall(
        r"^# (\S+\(.*\)|\[.*\])$|print\(.*\)  # (.*?)(?:, \.\.\.|: .*)?$", code, re.M
    ):
        assert "".join(promised) in printed


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)])
def test_commands_run_or_at_least_parse(page, folder, run):
    """Those that train, serve, download or need a Peng model have tests of their own."""
    for name, *arguments in commands(page):
        typer.main.get_command(app).commands[name].make_context(name, list(arguments))
        if name in QUICK and "freda3" not in arguments:
            done = run(name, *arguments)
            assert done.returncode == 0, (name, arguments, done.stderr)


def test_the_settings_example_is_valid():
    [example] = blocks("docs/settings.md", "toml")
    assert len(load_settings("fast", tomllib.loads(example), {}).training.phases) == 2


def test_the_recipe_gives_the_bundled_model_its_shape():
    recipe = load_settings("student", ROOT / "recipes/bundled.toml", {})
    manifest = arcbraid.load().folder.manifest
    assert (recipe.words, recipe.network) == (manifest.words, manifest.network)
    assert recipe.decoding == manifest.decoding
    assert recipe.training.model_dump(mode="json") == manifest.training["settings"]
