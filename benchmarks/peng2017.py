"""Measurements for the peng2017 presets.

    python benchmarks/peng2017.py reviews EWT_FOLDER OUT
    python benchmarks/peng2017.py speed MODEL FILE --supar PYTHON

`reviews` writes the sentences of EWT that have all three graphs, for the recipe. `speed` times a
model beside SuPar's biaffine-sdp, on one thread, from tokens to graphs. docs/peng2017.md says how
to install the peer.
"""

import argparse
import os
import subprocess
import tempfile
import time
from pathlib import Path

import arcbraid
from arcbraid import Sentence
from arcbraid.formats import read_corpus

GRAPHS = {"enhanced": "ud-{}.conllu", "propbank": "propbank-{}.sdp", "streusle": "streusle-{}.sdp"}

# SuPar has its default sizes and inputs (words, tags, characters, lemmas), and is not trained: its
# network costs the same with any weights. Only that and its decoder are timed, on batches that are
# already built, while our time includes everything from lists of tokens to sentences.
SUPAR = """
import sys, time, torch
from supar import BiaffineSemanticDependencyParser as Parser
from supar.utils import Dataset

torch.set_num_threads(1)
file, folder, repeats = sys.argv[1:]
parser = Parser.build(
    f"{folder}/model", train=file, build=True, encoder="lstm", feat=["tag", "char", "lemma"],
    embed="", n_pretrained=100,
)
model = parser.model.eval()
batches = list(Dataset(parser.transform, file).build(5000, 8).loader)
with torch.no_grad():
    for repeat in range(int(repeats)):
        start = time.process_time()
        for words, *features, _ in batches:
            model.decode(*model(words, features))
        print(time.process_time() - start)
"""


def reviews(options):
    options.out.mkdir(parents=True, exist_ok=True)
    for part in ("train", "dev", "test"):
        files = [options.ewt / f"en_ewt-{name.format(part)}.gz" for name in GRAPHS.values()]
        sentences = [s for s in read_corpus(files).sentences if s.graphs.keys() >= GRAPHS.keys()]
        arcbraid.write(sentences, options.out / f"reviews-{part}.jsonl")
        print(f"{part}: {len(sentences):,} sentences, {sum(map(len, sentences)):,} words")


def speed(options):
    sentences = read_corpus([options.file]).sentences[: options.sentences]
    tokens, words = [sentence.forms for sentence in sentences], sum(map(len, sentences))
    parser = arcbraid.load(options.model, threads=1)
    list(parser.parse_tokens(tokens[:10]))  # loads the compiled solver
    seconds = []
    for _ in range(options.repeats):
        start = time.process_time()
        list(parser.parse_tokens(tokens))
        seconds.append(time.process_time() - start)
    graph = parser.layers[-1].name if options.layer is None else options.layer
    ours, peer = min(seconds), _time_supar(sentences, graph, options)
    print(f"{len(sentences):,} sentences, {words:,} words; one thread; best of {options.repeats}")
    print(f"arcbraid, {len(parser.layers)} graphs: {words / ours:,.0f} words/s")
    print(f"SuPar biaffine-sdp, 1 graph ({graph}): {words / peer:,.0f} words/s")
    print(f"ratio: {peer / ours:.1f}")


def _time_supar(sentences: list[Sentence], graph: str, options) -> float:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "input.conllu"
        file.write_text("".join(_as_supar_reads(s, graph) for s in sentences), encoding="utf-8")
        command = [options.supar, "-Wignore", "-c", SUPAR, file, folder, str(options.repeats)]
        environment = os.environ | {"OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": ""}
        output = subprocess.check_output(command, cwd=folder, env=environment, text=True)
    return min(map(float, output.split()[-options.repeats :]))


def _as_supar_reads(sentence: Sentence, graph: str) -> str:
    arcs = [[] for _ in sentence.forms]
    for head, dependent, label in sentence.graphs[graph]:
        arcs[dependent - 1].append(f"{head}:{label.replace(':', '-')}")
    rows = [
        f"{word}\t{form}\t{form}\tX\tX\t_\t_\t_\t{'|'.join(own) or '_'}\t_\n"
        for word, (form, own) in enumerate(zip(sentence.forms, arcs, strict=True), 1)
    ]
    return "".join(rows) + "\n"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    command = commands.add_parser("reviews")
    command.add_argument("ewt", type=Path)
    command.add_argument("out", type=Path)
    command.set_defaults(run=reviews)
    command = commands.add_parser("speed")
    command.add_argument("model", type=Path)
    command.add_argument("file", type=Path, help="sentences with the model's graphs")
    command.add_argument("--supar", required=True, help="the Python of an environment with SuPar")
    command.add_argument("--layer", help="the graph whose labels SuPar gets; by default, the last")
    command.add_argument("--sentences", type=int, help="use only the first so many")
    command.add_argument("--repeats", type=int, default=2)
    command.set_defaults(run=speed)
    options = parser.parse_args()
    options.run(options)


if __name__ == "__main__":
    main()
