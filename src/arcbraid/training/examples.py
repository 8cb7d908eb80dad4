"""Training sentences, dealt into batches in an order that depends only on the seed."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain

import numpy as np

from arcbraid.annotation import Sentence
from arcbraid.decoding.arrays import Ints
from arcbraid.decoding.state import Grid, Known
from arcbraid.runtime.features import Featurizer
from arcbraid.runtime.inventory import Encoded, Inventory, collate
from arcbraid.runtime.model import batches
from arcbraid.settings import TrainingSettings

_MOST_REPEATS = 10  # A few gold sentences would otherwise be learnt by heart.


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
        settings: TrainingSettings,
        seed: int,
        labelled: Iterable[Sentence] = (),
    ) -> None:
        """`labelled` are a teacher's sentences. Only their forms and label ids are held."""
        self.forms: list[list[str]] = []
        self.gold: list[Encoded] = []
        for sentence in chain(sentences, labelled):
            self.forms.append(list(map(sys.intern, sentence.forms)))
            self.gold.append(inventory.encode(sentence))
        self.lengths = np.array([len(forms) for forms in self.forms])
        self.words = int(self.lengths.sum())
        self.labelled_words = int(self.lengths[len(sentences) :].sum())
        odds = settings.gold_share / (1 - settings.gold_share)
        repeats = round(odds * self.labelled_words / (self.words - self.labelled_words))
        again = np.tile(np.arange(len(sentences)), np.clip(repeats, 1, _MOST_REPEATS) - 1)
        self._pool = np.concatenate([np.arange(len(self.forms)), again])
        self.words_per_epoch = int(self.lengths[self._pool].sum())
        self.featurizer = featurizer
        self._sizes = featurizer.sizes(self.forms)
        self.seed = seed
        # A small corpus needs more updates than large batches would leave it.
        self.batch_words = settings.batch_words or int(np.clip(3 * self.words**0.5, 200, 3000))
        self._epoch = lru_cache(maxsize=1)(self._deal)
        self.batches_per_epoch = len(self._epoch(0))

    def batch(self, number: int, part: int = 0, parts: int = 1) -> Batch:
        """One of so many parts of a batch. If there are too few sentences, some parts share one."""
        whole = self._sentences(number)
        indices = whole[part % len(whole) :: parts]
        grid = Grid(self.lengths[indices])
        inputs = self.featurizer.inputs([self.forms[index] for index in indices], grid)
        return Batch(grid, inputs, collate([self.gold[index] for index in indices], grid))

    def parts(self, number: int, replica: int, replicas: int, most: int) -> Iterator[Batch]:
        """A replica's share of a batch, in up to so many parts. Every replica gets as many."""
        count = min(most, max(1, len(self._sentences(number)) // replicas))
        for part in range(count):
            yield self.batch(number, part * replicas + replica, count * replicas)

    def words_in(self, number: int) -> int:
        return int(self.lengths[self._sentences(number)].sum())

    def _sentences(self, number: int) -> list[int]:
        epoch, place = divmod(number, self.batches_per_epoch)
        return self._epoch(epoch)[place]

    def _deal(self, epoch: int) -> list[list[int]]:
        """Sentences of like length go together. Every epoch has the same number of batches."""
        random = np.random.default_rng([self.seed, epoch])
        order = self._pool[np.lexsort([random.random(len(self._pool)), self._sizes[self._pool]])]
        dealt = list(batches(order, self._sizes, self.batch_words))
        return [dealt[index] for index in random.permutation(len(dealt))]
