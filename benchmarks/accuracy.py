"""Score a model on a UD file, with udeval, and on any further graph files joined to it.

python benchmarks/accuracy.py [--model DIR] UD_FILE [NAME=FILE...]
"""

import argparse

from common import METRICS, official

import arcbraid
from arcbraid import Sentence, Tree, scoring
from arcbraid.text import raw_text
from arcbraid.training.calibration import calibration_error, outcomes


def every_second_arc(sentence: Sentence, parity: int) -> Sentence:
    tree = sentence.trees["tree"]
    columns = (
        [cell if index % 2 == parity else None for index, cell in enumerate(column)]
        for column in (tree.heads, tree.labels)
    )
    return Sentence(sentence.forms, trees={"tree": Tree(*columns)})


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("files", nargs="+")
    options.add_argument("--model")
    given = options.parse_args()
    corpus = arcbraid.read_corpus(given.files)
    gold, parser = corpus.sentences, arcbraid.load(given.model)
    in_ud = {layer.name for layer in arcbraid.read_corpus(given.files[:1]).layers}
    others = [layer for layer in corpus.layers if layer.name not in in_ud]
    runs = {
        "Gold tokens": list(parser.parse_sentences(gold, confidence=True)),
        "Gold tokens, float": list(
            arcbraid.load(given.model, device="cpu:0").parse_sentences(gold)
        ),
        "Raw text": parser(raw_text(gold)).sentences,
    }
    names = METRICS + [layer.name for layer in others]
    print(f"| | {' | '.join(names)} |\n|---|{'--:|' * len(names)}")
    for name, system in runs.items():
        ours = scoring.evaluate(gold, system, others)
        figures = official(gold, system) | {key: scores["f1"] for key, scores in ours.items()}
        print(f"| {name} | {' | '.join(f'{figures[key]:.2f}' for key in names)} |")

    print("\nExpected calibration error:")
    for layer in corpus.layers:
        print(
            f"  {layer.name} {calibration_error(*outcomes(gold, runs['Gold tokens'], layer)):.3f}"
        )

    filled = list(parser.parse_sentences([every_second_arc(each, 0) for each in gold], keep="all"))
    hidden = [every_second_arc(each, 1) for each in gold]
    trees = [layer for layer in corpus.layers if layer.name == "tree"]
    before, after = (
        scoring.evaluate(hidden, each, trees)["tree"]["f1"]
        for each in (runs["Gold tokens"], filled)
    )
    print(f"\nWith every second arc kept, LAS on the others goes from {before:.2f} to {after:.2f}")


if __name__ == "__main__":
    main()
