"""Training sentences, dealt into batches in an order that depends only on the seed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from arcbraid.annotation import Sentence
from arcbraid.decoding.arrays import Ints
from arcbraid.decoding.state import Grid, Known
from arcbraid.runtime.features import Featurizer
from arcbraid.runtime.inventory import Inventory, collate
from arcbraid.runtime.model import batches


@dataclass(frozen=True)
class Batch:
    grid: Grid
    inputs: dict[str, Ints]
    gold: Known


class Examples:
    def __init__(
        self,
        sentences: Sequence[Sentence],
        inventory: Inventory,
        featurizer: Featurizer,
        batch_words: int | None,
        seed: int,
    ) -> None:
        self.forms = [sentence.forms for sentence in sentences]
        self.gold = [inventory.encode(sentence) for sentence in sentences]
        self.lengths = np.array([len(forms) for forms in self.forms])
        self.words = int(self.lengths.sum())
        self.featurizer = featurizer
        self.seed = seed
        # A small corpus needs more updates than large batches would leave it.
        self.batch_words = batch_words or int(np.clip(3 * self.words**0.5, 200, 1500))
        self._epoch = lru_cache(maxsize=1)(self._deal)
        self.batches_per_epoch = len(self._epoch(0))

    def batch(self, number: int, part: int = 0, parts: int = 1) -> Batch:
        """One of so many parts of a batch. If there are too few sentences, some parts share one."""
        whole = self._sentences(number)
        indices = whole[part % len(whole) :: parts]
        grid = Grid(self.lengths[indices])
        inputs = self.featurizer.inputs([self.forms[index] for index in indices], grid)
        return Batch(grid, inputs, collate([self.gold[index] for index in indices], grid))

    def words_in(self, number: int) -> int:
        return int(self.lengths[self._sentences(number)].sum())

    def _sentences(self, number: int) -> list[int]:
        epoch, place = divmod(number, self.batches_per_epoch)
        return self._epoch(epoch)[place]

    def _deal(self, epoch: int) -> list[list[int]]:
        """Sentences of like length go together. Every epoch has the same number of batches."""
        random = np.random.default_rng([self.seed, epoch])
        order = np.lexsort([random.random(len(self.lengths)), self.lengths])
        dealt = list(batches(order, self.lengths, self.batch_words))
        return [dealt[index] for index in random.permutation(len(dealt))]
