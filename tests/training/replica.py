"""One process of a run under torchrun, which also saves its own final weights."""

import sys
from pathlib import Path

import safetensors.torch
from toys import tiny_config

import arcbraid
from arcbraid.training.loop import Loop

corpus, folder = map(Path, sys.argv[1:])
run = Loop.run


def run_and_save(loop):
    run(loop)
    safetensors.torch.save_file(loop.network.state_dict(), folder / f"weights-{loop.replicas.rank}")


Loop.run = run_and_save
arcbraid.train(corpus, corpus, folder / "model", config=tiny_config(12), threads=1, quiet=True)
