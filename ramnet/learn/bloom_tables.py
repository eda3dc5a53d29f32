"""Hashing and counting rows into a Bloom node's tables."""

from typing import NamedTuple

import numpy as np

from ramnet.engine.addresses import hashes
from ramnet.engine.simd import kernel
from ramnet.learn.beam import Wires
from ramnet.network import Array

FLIP_ODDS = 0.15
"""About the odds that two similar rows differ in a given bit."""
SEARCHED_ENTRIES = 1 << 16


def hash_words(n_wires: int, n_entries: int, rng: np.random.Generator) -> Array:
    """The words of one H3 hash, drawn so that addresses that differ in few wires seldom collide."""
    # `near[h]` weighs the sets of earlier wires whose words XOR to h. A wire with the word h would collide with them.
    near = np.zeros(min(n_entries, SEARCHED_ENTRIES))
    near[0], words = 1, rng.integers(n_entries // len(near), size=n_wires) * len(near)
    for wire in range(n_wires):
        word = rng.choice(np.flatnonzero(near <= near.min() * (1 + 1e-9)))
        near += FLIP_ODDS * near[np.arange(len(near)) ^ word]
        words[wire] += word
    return words.astype(np.uint32)


class HashedRows(NamedTuple):
    """Rows as bit planes, the (hashes, wires) `words` that hash them, and the (entries, classes) `shape` of a table.

    A row raises counters by its weight, and they have the weights' type.
    """

    planes: Array
    targets: Array
    weights: Array
    words: Array
    shape: tuple[int, int]

    def places(self, wires: Wires) -> Array:
        """(hashes, rows) addresses."""
        words = self.words[:, : len(wires)].copy()
        return np.asarray(hashes(self.planes, len(self.targets), np.array(wires, np.uint32), words))

    def counted(self, places: Array, rows: Array, start: Array | None = None) -> Array:
        counters = np.zeros(self.shape, dtype=self.weights.dtype) if start is None else start.copy()
        _raise_smallest(counters, places, self.targets, self.weights, rows)
        return counters


class CrossValidation(NamedTuple):
    """Raising only the smallest counters cannot be undone, so each fold counts its own rows."""

    training: HashedRows
    tested: HashedRows
    always: Array
    """The training rows that every fold counts."""
    folds: list[tuple[Array, Array]]
    """For each, the other training rows that it counts, and the tested rows that it reads."""

    def counts(self, wires: Wires) -> Array:
        """(tested rows, classes): the least of the counters that each row addresses, without the row itself."""
        places, read_places = self.training.places(wires), self.tested.places(wires)
        start = self.training.counted(places, self.always)
        seen = np.empty((len(self.tested.targets), start.shape[1]), dtype=np.result_type(start, np.int64))
        for taken, read in self.folds:
            seen[read] = self.training.counted(places, taken, start)[read_places[:, read]].min(axis=0)
        return seen


@kernel
def _raise_smallest(counters: Array, places: Array, targets: Array, weights: Array, rows: Array) -> None:
    """Count `rows` in turn into (entries, classes) `counters`. `places` is (hashes, all rows)."""
    for row in rows:
        least = counters[places[0, row], targets[row]]
        for k in range(1, len(places)):
            least = min(least, counters[places[k, row], targets[row]])
        raised = least + weights[row]
        for k in range(len(places)):
            counters[places[k, row], targets[row]] = max(counters[places[k, row], targets[row]], raised)
