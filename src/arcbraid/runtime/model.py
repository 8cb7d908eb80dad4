"""A model in memory: everything that turns a batch of words into layers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from arcbraid.annotation import Sentence
from arcbraid.decoding.arrays import Floats, Ints
from arcbraid.decoding.episode import Network, decode
from arcbraid.decoding.state import Grid
from arcbraid.runtime.features import Featurizer
from arcbraid.runtime.folder import ModelFolder
from arcbraid.runtime.inventory import Inventory, collate
from arcbraid.runtime.readout import Readout
from arcbraid.runtime.sessions import OnnxNetwork
from arcbraid.settings import DecodingSettings

# Enough for efficient matrix products, and few enough for their results to stay in cache.
BATCH_POSITIONS = 1024


def batches(order: Ints, lengths: Ints, positions: int) -> Iterator[list[int]]:
    """Cut sentences, in rising order of length, into runs that fill so many positions."""
    batch: list[int] = []
    longest = used = 0
    for index, length in zip(order.tolist(), (lengths[order] + 1).tolist(), strict=True):
        size = (len(batch) + 1) * max(longest, length)
        if batch and (size > positions or size - used - length > positions // 4):
            yield batch
            batch, longest, used = [], 0, 0
        batch.append(index)
        longest, used = max(longest, length), used + length
    if batch:
        yield batch


@dataclass(slots=True)
class Job:
    sentence: Sentence
    given: Sentence | None = None
    """The same words, with the annotation to keep."""
    skip: bool = False


@dataclass
class Model:
    inventory: Inventory
    featurizer: Featurizer
    network: Network[Floats]
    decoding: DecodingSettings

    @classmethod
    def open(cls, folder: ModelFolder) -> "Model":
        featurizer = Featurizer(folder.tokenizer, folder.manifest.words.buckets)
        network = OnnxNetwork(folder.stages())
        return cls(folder.inventory, featurizer, network, folder.manifest.decoding)

    @cached_property
    def _readout(self) -> Readout:
        return Readout(self.inventory)

    def annotate(self, jobs: Sequence[Job], confidence: bool = False) -> list[Sentence]:
        """Fill in each sentence's layers, from its forms and from what is given alone."""
        lengths = np.array([0 if job.skip else len(job.sentence.forms) for job in jobs], np.int64)
        order = np.argsort(lengths, kind="stable")[np.count_nonzero(lengths == 0) :]
        for indices in batches(order, lengths, BATCH_POSITIONS):
            batch = [jobs[index].sentence for index in indices]
            grid = Grid(lengths[indices])
            given = known = None
            if any(jobs[index].given for index in indices):
                given = [
                    jobs[index].given or Sentence(jobs[index].sentence.forms) for index in indices
                ]
                known = collate(list(map(self.inventory.encode, given)), grid)
            inputs = self.featurizer.inputs([sentence.forms for sentence in batch], grid)
            state = decode(self.network, inputs, grid, self.inventory.layers, self.decoding, known)
            self._readout.fill(batch, state, given, confidence)
        return [job.sentence for job in jobs]

    def reparse(self, sentences: Sequence[Sentence], confidence: bool = False) -> list[Sentence]:
        """New sentences with the same words."""
        return self.annotate([Job(Sentence(each.forms)) for each in sentences], confidence)
