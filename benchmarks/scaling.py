"""Time the command on more input, on more cores, and on one long sentence. Unix only.

    python benchmarks/scaling.py TOKENS...

The files have one tokenised sentence a line, and should hold a million words together.
"""

import filecmp
import subprocess
import sys
import tempfile
import time
from itertools import chain
from pathlib import Path

from common import COMMAND

import arcbraid


def measure(name: str, sentences: list[list[str]], threads: int, output: Path) -> None:
    source = output.with_suffix(".tok.txt")
    source.write_text("".join(" ".join(words) + "\n" for words in sentences), "utf-8")
    # A child's peak starts from its parent's size, so a small launcher starts the command.
    command = [*COMMAND, "parse", source, "-o", output, "--threads", threads]
    launcher = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    start = time.perf_counter()
    peak = int(subprocess.check_output([sys.executable, "-c", launcher, *map(str, command)]))
    seconds, words = time.perf_counter() - start, sum(map(len, sentences))
    megabytes = peak / (2**20 if sys.platform == "darwin" else 2**10)
    print(f"| {name} | {words:,} | {threads} | {seconds:.2f} | {megabytes:.0f} |", flush=True)


def main() -> None:
    sentences = [each.forms for file in sys.argv[1:] for each in arcbraid.read(file)]
    print("| Input | Words | Cores | Seconds | Largest process, MB |\n|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        one, two = Path(folder, "one.conllu"), Path(folder, "two.conllu")
        words = list(chain.from_iterable(sentences[:1000]))
        for length in (2000, 4000):
            measure("One sentence", [words[:length]], 1, one)
        measure("A tenth of the sentences", sentences[::10], 1, one)
        measure("All", sentences, 1, one)
        measure("All", sentences, 2, two)
        print("\nIdentical output:", filecmp.cmp(one, two, shallow=False))


if __name__ == "__main__":
    main()
