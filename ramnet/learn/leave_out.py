"""Cross-validation by subtraction: counts add, so the counts without a row or a fold need no second training."""

from collections.abc import Iterator, Sequence

import numpy as np

from ramnet.learn.histograms import AddressHistogram
from ramnet.learn.split import FOLDS, rank_in_class
from ramnet.network import Array


class RowSample:
    """A random sample of the rows seen so far, at most `quota` of each class, with their (nodes, rows) addresses.

    A row's chance depends only on its place in the stream, so the sample is the same however the stream was cut.
    """

    def __init__(self, quota: int, n_nodes: int, seed: int) -> None:
        self._quota, self._rng = quota, np.random.default_rng(seed)
        self.targets, self.folds, self._priorities = np.zeros(0, np.int32), np.zeros(0, np.int64), np.zeros(0)
        self.addresses = np.zeros((n_nodes, 0), dtype=np.uint32)

    def admit(self, targets: Array, folds: Array | None = None) -> Array:
        """Which of these next rows enter the sample. Pass their addresses to `store`."""
        n_old = len(self.targets)
        priorities = np.append(self._priorities, self._rng.random(len(targets)))
        folds = np.append(self.folds, np.zeros_like(targets) if folds is None else folds)
        targets, order = np.append(self.targets, targets), np.argsort(priorities)
        kept = np.sort(order[rank_in_class(targets[order]) < self._quota])
        self.targets, self.folds, self._priorities = targets[kept], folds[kept], priorities[kept]
        self.addresses = self.addresses[:, kept[kept < n_old]]
        return np.asarray(kept[kept >= n_old] - n_old)

    def store(self, addresses: Array) -> None:
        self.addresses = np.hstack([self.addresses, addresses])


class FoldHistograms:
    """For each node, a histogram like its own, but with a column for each class and fold."""

    def __init__(self, histograms: Sequence[AddressHistogram], n_classes: int) -> None:
        self._histograms = [AddressHistogram(each.shape[0], n_classes * FOLDS) for each in histograms]
        self._sizes = np.zeros((n_classes, FOLDS), dtype=np.int64)

    def add_rows(self, targets: Array, folds: Array) -> Array:
        """Note these next rows, and return their columns for `add_addresses`."""
        columns = targets * FOLDS + folds
        self._sizes += np.bincount(columns, minlength=self._sizes.size).reshape(-1, FOLDS)
        return np.asarray(columns)

    def add_addresses(self, node: int, addresses: Array, columns: Array) -> None:
        self._histograms[node].add(addresses.copy(), columns)

    def testable(self, sample: RowSample) -> Array:
        """The sample's rows whose class is in some other fold too."""
        return np.flatnonzero(np.count_nonzero(self._sizes, axis=1)[sample.targets] > 1)

    def without_own_fold(self, sample: RowSample, rows: Array) -> Iterator[Array]:
        """For each node, the (rows, classes) counts of the other folds at these rows' addresses."""
        for histogram, addresses in zip(self._histograms, sample.addresses, strict=True):
            counts = histogram.at(addresses[rows]).reshape(len(rows), -1, FOLDS)
            yield counts.sum(axis=2) - counts[np.arange(len(rows)), :, sample.folds[rows]]


def without_own_row(histograms: Sequence[AddressHistogram], sample: RowSample) -> Iterator[Array]:
    """For each node, the (rows, classes) counts of all other rows at the sample's addresses."""
    for histogram, addresses in zip(histograms, sample.addresses, strict=True):
        counts = histogram.at(addresses)
        counts[np.arange(len(counts)), sample.targets] -= 1
        yield counts
