"""Cross-validation by subtraction: counts add, so the counts without a row or a fold need no second training."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ramnet.learn.histograms import AddressHistogram, count_ones, histogram_for, presented
from ramnet.learn.split import FOLDS, rank_in_class
from ramnet.network import Array
from ramnet.threads import map_threads


class Batch(NamedTuple):
    """Rows to count: their bits as planes and their classes; and their folds and weights, if they have any."""

    planes: Array
    targets: Array
    folds: Array | None
    weights: Array | None


def moved(by_class: Array, places: Array, n_classes: int) -> Array:
    """The array for more classes, in which class c has become class `places[c]`. The new ones have zeros."""
    result = np.zeros((n_classes, *by_class.shape[1:]), dtype=by_class.dtype)
    result[places] = by_class
    return result


class RowSample:
    """A random sample of the rows seen so far, at most `quota` of each class, with their (nodes, rows) addresses.

    A row's chance depends only on its place in the stream, so the sample is the same however the stream was cut.
    """

    def __init__(self, quota: int, n_nodes: int, seed: int) -> None:
        self._quota, self._rng = quota, np.random.default_rng(seed)
        self.targets, self.folds, self._priorities = np.zeros(0, np.int32), np.zeros(0, np.int64), np.zeros(0)
        self.weights, self._positions, self._n_seen = np.zeros(0), np.zeros(0, np.int64), 0
        self.addresses: Array = np.zeros((n_nodes, 0), dtype=np.uint8)

    def admit(self, targets: Array, folds: Array | None = None, weights: Array | None = None) -> Array:
        """Which of these next rows enter the sample. Pass their addresses to `store`."""
        n_old, n_new = len(self.targets), len(targets)
        priorities = np.append(self._priorities, self._rng.random(len(targets)))
        folds = np.append(self.folds, np.zeros_like(targets) if folds is None else folds)
        weights = np.append(self.weights, np.ones(len(targets)) if weights is None else weights)
        targets = np.append(self.targets, targets)
        # Only rows with a chance are sorted. The odds that a class has too few of them are below 1 in 10**13.
        hopeful = np.flatnonzero(priorities * np.bincount(targets)[targets] < 2 * self._quota + 64)
        order = hopeful[np.argsort(priorities[hopeful])]
        kept = np.sort(order[rank_in_class(targets[order]) < self._quota])
        old, new = kept[kept < n_old], kept[kept >= n_old] - n_old
        self.targets, self.folds, self._priorities = targets[kept], folds[kept], priorities[kept]
        self.weights, self.addresses = weights[kept], self.addresses[:, old]
        self._positions, self._n_seen = np.append(self._positions[old], self._n_seen + new), self._n_seen + n_new
        return np.asarray(new)

    def store(self, addresses: Array) -> None:
        self.addresses = np.hstack([self.addresses, addresses])

    def drop(self, positions: Array) -> None:
        """Take the rows at these places out of the stream. Later rows move up."""
        kept = ~np.isin(self._positions, positions)
        self.targets, self.folds, self._priorities = self.targets[kept], self.folds[kept], self._priorities[kept]
        self.weights, self.addresses = self.weights[kept], self.addresses[:, kept]
        self._positions = (self._positions - np.sort(positions).searchsorted(self._positions))[kept]
        self._n_seen -= len(positions)

    def move_classes(self, places: Array, quota: int) -> None:
        self.targets, self._quota = places[self.targets], quota


class FoldHistograms:
    """For each node, a histogram like its own, but with a column for each class and fold."""

    def __init__(self, histograms: Sequence[AddressHistogram], n_classes: int) -> None:
        self._histograms = [each.empty(n_classes * FOLDS) for each in histograms]
        self.sizes = np.zeros((n_classes, FOLDS))

    def add_rows(self, targets: Array, folds: Array, weights: Array | None = None) -> Array:
        """Note these next rows, and return their columns for `add_addresses`."""
        columns = targets * FOLDS + folds
        self.sizes += np.bincount(columns, weights, minlength=self.sizes.size).reshape(-1, FOLDS)
        return np.asarray(columns)

    def add_addresses(self, node: int, addresses: Array, columns: Array, weights: Array | None = None) -> None:
        self._histograms[node].add(addresses.copy(), columns, weights)

    def remove_rows(self, targets: Array, folds: Array, weights: Array) -> Array:
        """Undo `add_rows`, and return the columns for `remove_addresses`."""
        return self.add_rows(targets, folds, -weights)

    def remove_addresses(self, node: int, addresses: Array, columns: Array, weights: Array) -> None:
        self._histograms[node].remove(addresses, columns, weights)

    def move_classes(self, places: Array, n_classes: int) -> None:
        self.sizes = moved(self.sizes, places, n_classes)
        for histogram in self._histograms:
            histogram.move_columns((places[:, None] * FOLDS + np.arange(FOLDS)).ravel(), n_classes * FOLDS)

    def testable(self, sample: RowSample) -> Array:
        """The sample's rows whose class is in some other fold too."""
        return np.flatnonzero(np.count_nonzero(self.sizes, axis=1)[sample.targets] > 1)

    def without_own_fold(self, sample: RowSample, rows: Array) -> Iterator[Array]:
        """For each node, the (rows, classes) counts of the other folds at these rows' addresses."""
        for histogram, addresses in zip(self._histograms, sample.addresses, strict=True):
            counts = histogram.at(addresses[rows]).reshape(len(rows), -1, FOLDS)
            yield counts.sum(axis=2) - counts[np.arange(len(rows)), :, sample.folds[rows]]


def without_own_row(histograms: Sequence[AddressHistogram], sample: RowSample) -> Iterator[Array]:
    """For each node, the (rows, classes) counts of all other rows at the sample's addresses."""
    for histogram, addresses in zip(histograms, sample.addresses, strict=True):
        counts = histogram.at(addresses)
        counts[np.arange(len(counts)), sample.targets] -= sample.weights.astype(counts.dtype)
        yield counts


class Unseen(NamedTuple):
    """Some rows, and what the counts would be had each row, or its whole fold, not been learned."""

    in_folds: bool
    targets: Array
    weights: Array
    class_sizes: Array
    """(rows, classes)"""
    counts: Iterator[Array]
    """For each node, the (rows, classes) counts at the rows' addresses."""


class TupleCounts:
    """A histogram for each tuple of bits, and a sample of at most `quota` rows of each class to cross-validate on."""

    def __init__(self, tuples: Sequence[Sequence[int]], n_classes: int, quota: int, seed: int) -> None:
        self.wires = [np.array(each, dtype=np.uint32) for each in tuples]
        self.histograms = [histogram_for(len(each), n_classes) for each in tuples]
        self._sample, self._by_fold = RowSample(quota, len(tuples), seed), FoldHistograms(self.histograms, n_classes)

    def add(self, batch: Batch, n_jobs: int | None) -> None:
        planes, targets, folds, weights = batch
        admitted = self._sample.admit(targets, folds, weights)
        columns = None if folds is None else self._by_fold.add_rows(targets, folds, weights)

        def work(node: int) -> Array:
            addresses = presented(planes, len(targets), self.wires[node])
            sampled: Array = addresses[admitted]
            if columns is not None:
                self._by_fold.add_addresses(node, addresses, columns, weights)
            self.histograms[node].add(addresses, targets, weights)
            return sampled

        self._sample.store(np.array(map_threads(work, range(len(self.wires)), n_jobs)))

    def remove(self, batch: Batch, positions: Array, n_jobs: int | None) -> None:
        """Undo `add` for the rows at these places in the stream."""
        planes, targets, folds, weights = batch
        assert weights is not None
        self._sample.drop(positions)
        columns = None if folds is None else self._by_fold.remove_rows(targets, folds, weights)

        def work(node: int) -> None:
            addresses = presented(planes, len(targets), self.wires[node])
            if columns is not None:
                self._by_fold.remove_addresses(node, addresses, columns, weights)
            self.histograms[node].remove(addresses, targets, weights)

        map_threads(work, range(len(self.wires)), n_jobs)

    def move_classes(self, places: Array, n_classes: int, quota: int) -> None:
        """Class c becomes class `places[c]` of so many."""
        self._sample.move_classes(places, quota)
        self._by_fold.move_classes(places, n_classes)
        for histogram in self.histograms:
            histogram.move_columns(places, n_classes)

    def unseen(self, class_sizes: Array) -> Unseen:
        sample = self._sample
        if len(rows := self._by_fold.testable(sample)):
            sizes = class_sizes - self._by_fold.sizes.T[sample.folds[rows]]
            counts = self._by_fold.without_own_fold(sample, rows)
            return Unseen(True, sample.targets[rows], sample.weights[rows], sizes, counts)
        sizes = class_sizes - np.eye(len(class_sizes))[sample.targets] * sample.weights[:, None]
        return Unseen(False, sample.targets, sample.weights, sizes, without_own_row(self.histograms, sample))


class BitCounts:
    """The (classes, bits) `ones` of all rows, and a `sample` of at most `quota` rows of each class."""

    def __init__(self, n_bits: int, n_classes: int, quota: int, seed: int) -> None:
        self.ones: Array = np.zeros((n_classes, n_bits), dtype=np.int64)
        self.sample = RowSample(self._affordable(quota), n_bits, seed)
        self._by_fold: dict[int, tuple[Array, Array]] = {}

    def _affordable(self, quota: int) -> int:
        return max(min(quota, 2**23 // self.ones.size), 1)

    def move_classes(self, places: Array, n_classes: int, quota: int) -> None:
        """Class c becomes class `places[c]` of so many."""
        self.ones = moved(self.ones, places, n_classes)
        self.sample.move_classes(places, self._affordable(quota))
        for fold, (ones, sizes) in self._by_fold.items():
            self._by_fold[fold] = moved(ones, places, n_classes), moved(sizes, places, n_classes)

    def add(self, batch: Batch, n_jobs: int | None = None) -> None:
        (planes, targets, folds, weights), n_classes = batch, len(self.ones)
        rows = self.sample.admit(targets, folds, weights)
        packed = planes.view(np.uint8)[rows >> 9, :, (rows >> 3) & 63]
        self.sample.store((packed >> (rows & 7).astype(np.uint8)[:, None] & 1).T)
        if folds is None:
            self.ones = self.ones + count_ones(planes, targets, n_classes, weights)
            return
        columns = folds * n_classes + targets
        ones = count_ones(planes, columns, FOLDS * n_classes, weights).reshape(FOLDS, n_classes, -1)
        sizes = np.bincount(columns, weights, minlength=FOLDS * n_classes).reshape(FOLDS, -1)
        self.ones = self.ones + ones.sum(axis=0)
        for fold in range(FOLDS):
            old_ones, old_sizes = self._by_fold.get(fold, (0, 0))
            self._by_fold[fold] = old_ones + ones[fold], old_sizes + sizes[fold]

    def cross_validate(self, class_sizes: Array, score: Callable[[Array, Array, Array], Array]) -> Array:
        """The sample's (rows, classes) evidence, each fold's by `score(ones, class sizes, bits)` of all other rows.

        Rows that came with no folds are left out a fifth of the sample at a time. A class is never left out whole.
        """
        sample, n_classes = self.sample, len(class_sizes)
        folds = sample.folds if self._by_fold else rank_in_class(sample.targets) % FOLDS
        evidence = np.empty((len(folds), n_classes))
        for fold in np.unique(folds).tolist():
            rows = np.flatnonzero(folds == fold)
            bits = sample.addresses.T[rows].astype(np.float64)
            if self._by_fold:
                ones, sizes = self._by_fold[fold]
            else:
                members = np.eye(n_classes)[:, sample.targets[rows]] * sample.weights[rows]
                ones, sizes = members @ bits, members.sum(axis=1)
            has_others = sizes < class_sizes
            evidence[rows] = score(self.ones - ones * has_others[:, None], class_sizes - sizes * has_others, bits)
        return evidence
