import re

import arcbraid
from arcbraid.formats import read_corpus
from arcbraid.formats.names import rename_graph
from arcbraid.training.experiments import experiment

MODELS = ["basic", "shared1", "freda1", "shared3", "freda3"]


def test_the_semeval_recipe_gives_the_slides_tables(recipes, semeval, tmp_path):
    text = (recipes / "semeval2015-peng2017.toml").read_text()
    text = re.sub(r"(epochs|evaluations) = \d+", r"\1 = 1", text).replace("[1, 2, 3]", "[1]")
    tiny = "".join(f"network.{size} = 8\n" for size in ("lstm_width", "mlp_width", "rank"))
    file = tmp_path / "tiny.toml"
    file.write_text(text.replace("[settings]\n", f"[settings]\n{tiny}words.buckets = 64\n"))
    tables = experiment(file, tmp_path / "out", data=semeval)

    _, in_domain, out_of_domain, cross_task = tables.split("## ")
    assert "–" not in tables
    for table in in_domain, out_of_domain:
        assert re.search(r"\| +dm \| +pas \| +psd \| +all \|", table)
        assert re.findall(r"^\| (\w+) +\| +1 \|", table, re.MULTILINE) == MODELS
    assert "psd unlabelled F1" in cross_task


def test_the_reviews_recipe_is_well_formed(recipes, semeval, tmp_path):
    names = {"dm": "enhanced", "pas": "propbank", "psd": "streusle"}
    sentences = read_corpus([semeval / f"en.{name}.sdp" for name in names]).sentences
    for sentence in sentences:
        for old, new in names.items():
            rename_graph(sentence, old, new)
    for part in "train", "dev", "test":
        arcbraid.write(sentences, tmp_path / f"reviews-{part}.jsonl")
    recipe = recipes / "ewt-reviews-peng2017.toml"
    tables = experiment(recipe, tmp_path / "out", data=tmp_path, report=True)
    assert tables.startswith("Incomplete: 0 of 18")
