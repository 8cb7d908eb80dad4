"""What the spaCy component costs over the parser, on one core.

python benchmarks/spacy_component.py TEXT.txt [--paragraphs N]
"""

import argparse
import time
from itertools import islice

import spacy

import arcbraid
from arcbraid.files import open_text


def seconds(work, make_input):
    """The best of three runs, after one that fills the caches."""
    times = []
    for _ in range(4):
        items = make_input()
        start = time.process_time()
        for _ in work(items):
            pass
        times.append(time.process_time() - start)
    return min(times[1:])


def main():
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("text", help="a paragraph on each line")
    options.add_argument("--paragraphs", type=int, default=2000)
    arguments = options.parse_args()
    with open_text(arguments.text) as lines:
        texts = list(islice(filter(None, map(str.strip, lines)), arguments.paragraphs))

    parser = arcbraid.load(threads=1)
    nlp = spacy.blank("en")
    nlp.add_pipe("arcbraid", config={"threads": 1})
    tokens = sum(map(len, nlp.tokenizer.pipe(texts)))
    for name, time_taken in {
        "parser.pipe": seconds(parser.pipe, lambda: texts),
        "the component": seconds(nlp.pipe, lambda: list(nlp.tokenizer.pipe(texts))),
        "nlp.pipe, with spaCy's tokenizer": seconds(nlp.pipe, lambda: texts),
    }.items():
        print(f"{name:34}{tokens / time_taken:10,.0f} tokens/s")


if __name__ == "__main__":
    main()
