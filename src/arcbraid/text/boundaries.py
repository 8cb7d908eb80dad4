"""The network that scores what ends at each atom: a token, a sentence, a multiword token.

It adds up the vectors of an atom's features and applies residual convolutions. Every number is
a small integer held in a float, so no sum is ever rounded: the scores are the same in any batch
and on any processor.
"""

from collections.abc import Mapping

import numpy as np

from arcbraid.text.atoms import Atoms
from arcbraid.text.glyphs import Array

TOKEN, SENTENCE, MULTIWORD = range(3)
"""The columns of the scores."""

DILATIONS = (1, 1, 2, 4)
WIDTH = 48
STATE_SCALE = 32
WEIGHT_SCALE = 128
# States stay below 256 + 4 * 128, so a sum of 3 * WIDTH products stays below 2 ** 24.
EMBEDDING_LIMIT = 256
UPDATE_LIMIT = 128

# BLAS multiplies blocks this small on the calling thread, so the parser's thread limit holds.
_BLOCK = 32
_SLOT_BITS = 20


class Vocabulary:
    """Maps feature keys to rows. Row 0 stands for every key that is not listed."""

    def __init__(self, keys: Array) -> None:
        self.keys = keys
        self._rows = np.zeros(1 << _SLOT_BITS, np.uint16)
        self._rows[self.slots(keys[1:])] = np.arange(1, len(keys))

    @staticmethod
    def slots(keys: Array) -> Array:
        """No two listed keys may share a slot."""
        return (keys >> (64 - _SLOT_BITS)).view(np.int64)

    def rows(self, keys: Array) -> Array:
        rows = self._rows.take(self.slots(keys)).astype(np.intp)
        return rows * (self.keys.take(rows) == keys)


def neighbours(bounds: Array, rows: int) -> list[Array]:
    """For each layer, [rows, 3] the atoms that it reads. Outside a paragraph it reads row -1."""
    count, sizes = bounds[-1], bounds[1:] - bounds[:-1]
    atoms = np.arange(count)
    before, after = atoms - bounds[:-1].repeat(sizes), bounds[1:].repeat(sizes) - atoms
    windows = {}
    for dilation in set(DILATIONS):
        window = windows[dilation] = np.full((rows, 3), rows - 1)
        np.subtract(atoms, dilation, out=window[:count, 0], where=before >= dilation)
        window[:count, 1] = atoms
        np.add(atoms, dilation, out=window[:count, 2], where=after > dilation)
    return [windows[dilation] for dilation in DILATIONS]


class BoundaryNetwork:
    def __init__(self, tensors: Mapping[str, Array]) -> None:
        rows, layers = len(tensors["keys"]), len(DILATIONS)
        expected = {
            "keys": ((rows,), np.uint64),
            "embeddings": ((rows, WIDTH), np.int8),
            "filters": ((layers, 3 * WIDTH, WIDTH), np.int8),
            "biases": ((layers, WIDTH), np.int16),
            "output": ((WIDTH, 3), np.int8),
            "output_bias": ((3,), np.float32),
        }
        for name, (shape, kind) in expected.items():
            if tensors[name].shape != shape or tensors[name].dtype != kind:
                raise ValueError(f"'{name}' has the wrong shape or type")
        self.tensors = dict(tensors)
        self._vocabulary = Vocabulary(tensors["keys"])
        self._filters = tensors["filters"].astype(np.float32) / WEIGHT_SCALE
        self._biases = np.tile(tensors["biases"].astype(np.float32)[:, None], (1, _BLOCK, 1))
        self._output = tensors["output"].astype(np.float32) / (WEIGHT_SCALE * STATE_SCALE)

    def __call__(self, atoms: Atoms) -> Array:
        """[atoms, 3] log odds."""
        count = len(atoms.starts)
        rows = (count // _BLOCK + 1) * _BLOCK
        vectors = self.tensors["embeddings"].take(self._vocabulary.rows(atoms.keys), axis=0)
        states = np.zeros((rows, WIDTH), np.float32)
        states[:count] = vectors.sum(axis=0, dtype=np.int16)
        states.clip(-EMBEDDING_LIMIT, EMBEDDING_LIMIT, out=states)
        layers = zip(neighbours(atoms.bounds, rows), self._filters, self._biases, strict=True)
        for window, filters, bias in layers:
            update = states.take(window, axis=0).reshape(-1, _BLOCK, 3 * WIDTH) @ filters
            np.rint(update, out=update)
            update += bias
            update.clip(0, UPDATE_LIMIT, out=update)
            states[:count] += update.reshape(rows, WIDTH)[:count]
        scores = states.reshape(-1, _BLOCK, WIDTH) @ self._output
        return scores.reshape(rows, 3)[:count] + self.tensors["output_bias"]
