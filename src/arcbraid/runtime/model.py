"""A model in memory: everything that turns a batch of words into layers."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from arcbraid.annotation import Sentence
from arcbraid.decoding.arrays import Floats, Ints
from arcbraid.decoding.episode import Network, decode
from arcbraid.decoding.state import Grid, State
from arcbraid.errors import require
from arcbraid.garbage import collection_put_off
from arcbraid.runtime.features import Featurizer
from arcbraid.runtime.folder import ModelFolder
from arcbraid.runtime.inventory import Inventory, collate
from arcbraid.runtime.keeping import given_part
from arcbraid.runtime.readout import Readout
from arcbraid.runtime.sessions import OnnxNetwork
from arcbraid.settings import DecodingSettings, NetworkSettings

# Enough for efficient matrix products, and few enough for their results to stay in cache.
BATCH_POSITIONS = 1536
_BATCH_PIECES = 512  # A transformer's results are much wider.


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


def decoder_for(network: NetworkSettings, inventory: Inventory) -> Callable[..., State]:
    """`decode`, or what stands in for it."""
    if network.kind != "peng2017" or not inventory.grammar:
        return decode
    require("ad3", "numba")
    from arcbraid.decoding.joint import JointDecoder  # Late: the base install has no Numba.

    return JointDecoder(network, inventory.grammar)


@dataclass
class Model:
    inventory: Inventory
    featurizer: Featurizer
    network: Network[Floats]
    decoding: DecodingSettings
    decoder: Callable[..., State] = decode

    @classmethod
    def open(cls, folder: ModelFolder) -> "Model":
        featurizer = Featurizer(folder.tokenizer, folder.manifest.words)
        network = OnnxNetwork(folder.stages())
        decoder = decoder_for(folder.manifest.network, folder.inventory)
        return cls(folder.inventory, featurizer, network, folder.manifest.decoding, decoder)

    @cached_property
    def _readout(self) -> Readout:
        return Readout(self.inventory)

    @collection_put_off()
    def annotate(self, jobs: Sequence[Job], confidence: bool = False) -> list[Sentence]:
        """Fill in each sentence's layers, from its forms and from what is given alone."""
        due = [job for job in jobs if job.sentence.forms and not job.skip]
        sizes = self.featurizer.sizes([job.sentence.forms for job in due])
        most = _BATCH_PIECES if self.featurizer.counts_pieces else BATCH_POSITIONS
        for indices in batches(np.argsort(sizes, kind="stable"), sizes, most):
            self._annotate_batch([due[index] for index in indices], confidence)
        return [job.sentence for job in jobs]

    def _annotate_batch(self, jobs: Sequence[Job], confidence: bool) -> None:
        forms = [job.sentence.forms for job in jobs]
        grid = Grid(list(map(len, forms)))
        given = known = None
        if any(job.given for job in jobs):
            given = [job.given or Sentence(job.sentence.forms) for job in jobs]
            known = collate(list(map(self.inventory.encode, given)), grid)
        inputs = self.featurizer.inputs(forms, grid)
        layers = self.inventory.layers
        state = self.decoder(self.network, inputs, grid, layers, self.decoding, known)
        self._readout.fill([job.sentence for job in jobs], state, given, confidence)

    def reparse(self, sentences: Sequence[Sentence], confidence: bool = False) -> list[Sentence]:
        """New sentences with the same words. Only a model that reads tags is shown any."""
        read = [labels.layer for labels in self.inventory.inputs]
        jobs = [Job(Sentence(s.forms), given_part(s, read) if read else None) for s in sentences]
        return self.annotate(jobs, confidence)
