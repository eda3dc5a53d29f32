"""ClusWiSARD's rule, and the discriminators that it grows from one class's rows or from unlabelled ones."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import NamedTuple

import numpy as np

from ramnet import limits
from ramnet.engine.simd import kernel
from ramnet.errors import InputError
from ramnet.learn.beam import Wires
from ramnet.learn.histograms import Cells, presented
from ramnet.network import Array

GROWTH_SHARE = 0.1
"""The default growth interval, as a share of the rows."""
BATCH_ROWS = 2**16


@dataclass(frozen=True)
class Rule:
    """The estimators' parameters of these names."""

    max_clusters: int
    min_score: float
    growth_interval: float | None
    assign: str

    def __post_init__(self) -> None:
        limits.check_whole("the number of clusters", self.max_clusters, 1, limits.MAX_CLASSES)
        if not (isinstance(self.min_score, Real) and 0 <= self.min_score <= 1):
            raise InputError(f"the minimum score is {self.min_score!r}. Give a share of the tuples, from 0 to 1.")
        interval = self.growth_interval
        if interval is not None and not (isinstance(interval, Real) and interval > 0):
            raise InputError(f"the growth interval is {interval!r}. Give a number of rows above 0.")
        if self.assign not in ("one", "all"):
            raise InputError(f'assign is {self.assign!r}. Use "one" or "all".')


class Batch(NamedTuple):
    """Rows in the order in which they are learned. The weights are integers unless the user gave some."""

    planes: Array
    weights: Array

    def addresses(self, wires: Wires) -> Array:
        return presented(self.planes, len(self.weights), np.array(wires, dtype=np.uint32)).astype(np.uint64)


class Clusters:
    """Discriminators that share their tuples.

    Attributes
    ----------
    keys : list of ndarray
        For each tuple, the rising addresses that any row has presented.
    sizes : ndarray
        The rows that each discriminator has learned, or their weight.
    """

    def __init__(self, tuples: Sequence[Wires], rule: Rule) -> None:
        self.tuples, self.rule = tuples, rule
        self.keys = [np.empty(0, dtype=np.uint64) for _ in tuples]
        self.sizes, self._total_weight = np.zeros(0), 0.0
        self._starts = np.zeros(len(tuples) + 1, dtype=np.int64)
        self._counts = np.zeros((0, 0), dtype=np.int32)  # The tuples' (keys, clusters) counts, end to end.

    def counts(self, index: int) -> Array:
        """(keys, clusters) for one tuple."""
        return self._counts[self._starts[index] : self._starts[index + 1]]

    def learn(self, batches: Sequence[Batch]) -> None:
        self._total_weight += sum(float(batch.weights.sum()) for batch in batches)
        rule = self.rule
        interval = float(rule.growth_interval or GROWTH_SHARE * self._total_weight)
        for batch in batches:
            slots, sizes = self._make_room(batch), np.pad(self.sizes, (0, rule.max_clusters - len(self.sizes)))
            count = grow(
                self._counts, sizes, slots, batch.weights, float(rule.min_score), interval, rule.assign == "all"
            )
            self.sizes = sizes
            self.keep(np.arange(count))

    def keep(self, clusters: Array) -> None:
        """Drop all clusters but these."""
        self._counts, self.sizes = self._counts.take(clusters, axis=1), self.sizes[clusters]

    def _make_room(self, batch: Batch) -> Array:
        """Add counts for new addresses and clusters. Return the batch's (rows, tuples) indices into `_counts`."""
        slots = np.empty((len(self.tuples), len(batch.weights)), dtype=np.int32)
        keys, moved, starts = [], [], [0]
        for index, (wires, old) in enumerate(zip(self.tuples, self.keys, strict=True)):
            merged, places = np.unique(np.concatenate([old, batch.addresses(wires)]), return_inverse=True)
            keys.append(merged)
            moved.append(starts[-1] + places[: len(old)])
            slots[index] = starts[-1] + places[len(old) :]
            starts.append(starts[-1] + len(merged))
        dtype, shape = np.result_type(self._counts, batch.weights), (starts[-1], self.rule.max_clusters)
        bits = 8 * dtype.itemsize * shape[0] * shape[1]
        limits.check_table_bits(bits, "counting for these clusters", "Use fewer clusters or shorter tuples")
        counts = np.zeros(shape, dtype=dtype)
        counts[np.concatenate(moved), : len(self.sizes)] = self._counts
        self.keys, self._starts, self._counts = keys, np.array(starts), counts
        return np.ascontiguousarray(slots.T)

    def cells(self) -> Iterator[tuple[Array, Cells]]:
        """Each tuple's wires, and its counts that are above 0."""
        for index, (wires, keys) in enumerate(zip(self.tuples, self.keys, strict=True)):
            rows, clusters = self.counts(index).nonzero()
            yield np.array(wires), Cells(keys[rows], clusters, self.counts(index)[rows, clusters])


@kernel
def grow(
    counts: Array, sizes: Array, slots: Array, weights: Array, min_score: float, interval: float, to_all: bool
) -> int:
    """Learn rows one by one, in place, and return the number of clusters. docs/explanations/methods.md gives the rule.

    `counts` is (slots, most clusters), `sizes` is (most clusters,) with 0 for those not yet opened, and `slots` is
    (rows, tuples).
    """
    n_open, n_tuples = int(np.count_nonzero(sizes)), slots.shape[1]
    known, total = np.zeros(len(sizes), dtype=np.int32), np.zeros(len(sizes))
    learns = np.zeros(len(sizes), dtype=np.bool_)
    for row in range(len(slots)):
        for cluster in range(len(sizes)):
            known[cluster], total[cluster], learns[cluster] = 0, 0, False
        for slot in slots[row]:
            for cluster in range(n_open):
                known[cluster] += counts[slot, cluster] > 0
                total[cluster] += counts[slot, cluster]
        best, best_accepts, best_merit = 0, False, -1.0
        for cluster in range(n_open):
            accepts = known[cluster] / n_tuples >= min(1.0, min_score + sizes[cluster] / interval)
            merit = float(known[cluster]) if to_all else total[cluster] / sizes[cluster]
            learns[cluster] = accepts and to_all
            if accepts > best_accepts or (accepts == best_accepts and merit > best_merit):
                best, best_accepts, best_merit = cluster, accepts, merit
        if not best_accepts and n_open < len(sizes):
            best, n_open = n_open, n_open + 1
        learns[best] = True
        for cluster in range(n_open):
            if learns[cluster]:
                sizes[cluster] += weights[row]
                for slot in slots[row]:
                    counts[slot, cluster] += weights[row]
    return n_open
