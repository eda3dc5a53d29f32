"""Histograms, for each class, of the bits that are set and of the addresses that a node is given."""

from typing import NamedTuple

import numpy as np

from ramnet.engine.addresses import addresses as short_addresses
from ramnet.engine.simd import kernel, popcount
from ramnet.network import Array, Node
from ramnet.stages import DenseTable
from ramnet.stages.tables import rows_among

MOST_PENDING = 65_536
SHORT_WIRES = 32
"""The addresses of at most so many wires are uint32, and longer ones uint64."""


def presented(planes: Array, n_rows: int, wires: Array) -> Array:
    """Each row's address on up to 64 uint32 `wires`."""
    low: Array = short_addresses(planes, n_rows, wires[:SHORT_WIRES])
    if len(wires) <= SHORT_WIRES:
        return low
    return np.asarray(short_addresses(planes, n_rows, wires[SHORT_WIRES:]).astype(np.uint64) << SHORT_WIRES | low)


def whole(counts: Array) -> Array:
    """Counts as they are compared with a bleach: a sum of weights is rounded up."""
    return np.ceil(counts).astype(np.int64) if counts.dtype.kind == "f" else counts


def count_ones(planes: Array, targets: Array, n_classes: int, weights: Array | None = None) -> Array:
    """(classes, bits): in how many rows of each class each bit is 1, or what those rows weigh."""
    if weights is not None:
        totals = np.zeros((n_classes, planes.shape[1]))
        _weigh_ones(planes, targets, weights, totals)
        return totals
    ones = np.zeros((n_classes, planes.shape[1]), dtype=np.int64)
    _count_ones(planes, targets, ones)
    return ones


@kernel
def _count_ones(planes: Array, targets: Array, ones: Array) -> None:
    members = np.empty((len(ones), 8), dtype=np.uint64)
    for block in range(len(planes)):
        members[:] = 0
        for row in range(min(512, len(targets) - block * 512)):
            members[targets[block * 512 + row], row >> 6] |= np.uint64(1) << np.uint64(row & 63)
        for c in range(len(ones)):
            if members[c].any():
                for bit in range(planes.shape[1]):
                    total = 0
                    for word in range(8):
                        total += popcount(planes[block, bit, word] & members[c, word])
                    ones[c, bit] += total


@kernel
def _weigh_ones(planes: Array, targets: Array, weights: Array, totals: Array) -> None:
    for row in range(len(targets)):
        words, place = planes[row >> 9, :, (row >> 6) & 7], np.uint64(row & 63)
        for bit in range(len(words)):
            totals[targets[row], bit] += weights[row] * ((words[bit] >> place) & np.uint64(1))


class Cells(NamedTuple):
    """The counts that are above 0, in order of address and then column."""

    addresses: Array
    columns: Array
    counts: Array

    def where(self, mask: Array) -> "Cells":
        return Cells(*(each[mask] for each in self))

    @property
    def is_first(self) -> Array:
        """Whether each is the first of its address."""
        return np.append(True, self.addresses[1:] != self.addresses[:-1])[: len(self.addresses)]

    def by_key(self, n_columns: int) -> tuple[Array, Array]:
        """The distinct addresses, and their (keys + 1, columns) counts, with a last row of zeros for all others."""
        is_first = self.is_first
        table = np.zeros((is_first.sum() + 1, n_columns), dtype=self.counts.dtype)
        table[is_first.cumsum() - 1, self.columns] = self.counts
        return self.addresses[is_first], table


class AddressHistogram:
    """One node's (entries, classes) counts. Only those above 0 are stored, since long tuples leave most at 0.

    The latest rows are left unsorted, since the standard algorithm asks only which counts are above 0. Once
    rows have had weights, the counts are floats.
    """

    def __init__(self, n_entries: int, n_classes: int) -> None:
        self.shape = n_entries, n_classes
        self._keys: Array = np.zeros(0, dtype=self._key_type)
        self._pending = self._keys
        self._counts: Array = np.zeros(0, dtype=np.int64)

    @property
    def _key_type(self) -> type:
        return np.uint32 if self.shape[0] * self.shape[1] <= 2**32 else np.int64

    def empty(self, n_columns: int) -> "AddressHistogram":
        """Another for the same addresses."""
        return AddressHistogram(self.shape[0], n_columns)

    def add(self, addresses: Array, targets: Array, weights: Array | None = None) -> None:
        """Count these rows. `addresses` is overwritten, and must not be used again."""
        self._merge_pending()
        self._pending = addresses.astype(self._keys.dtype, copy=False)
        _to_keys(self._pending, targets, self.shape[1])
        if weights is not None or self._counts.dtype.kind == "f":
            self._keys, places = np.unique(np.append(self._keys, self._pending), return_inverse=True)
            added = np.ones(len(targets)) if weights is None else weights
            self._counts, self._pending = np.bincount(places, np.append(self._counts, added)), self._keys[:0]
        elif len(addresses) > MOST_PENDING:
            self._merge_pending()

    def remove(self, addresses: Array, targets: Array, weights: Array) -> None:
        """Take out rows that were counted with these weights."""
        self._merge_pending()
        places = self._keys.searchsorted(addresses.astype(np.int64) * self.shape[1] + targets)
        np.subtract.at(self._counts, places, weights.astype(self._counts.dtype))
        self._keys, self._counts = self._keys[self._counts > 0], self._counts[self._counts > 0]

    def move_columns(self, places: Array, n_columns: int) -> None:
        """Column c becomes column `places[c]` of so many."""
        rows, columns = self._rows_and_columns()
        self._rearrange(rows, places[columns], (self.shape[0], n_columns))

    def _rows_and_columns(self) -> tuple[Array, Array]:
        self._merge_pending()
        rows = self._keys // self.shape[1]
        return rows, self._keys - rows * self.shape[1]

    def _rearrange(self, rows: Array, columns: Array, shape: tuple[int, int]) -> None:
        """Move each count to its new row and column."""
        keys, self.shape = rows.astype(np.int64) * shape[1] + columns, shape
        order = np.argsort(keys, kind="stable")
        self._keys, self._counts = keys[order].astype(self._key_type), self._counts[order]
        self._pending = self._keys[:0]

    def _merge_pending(self) -> None:
        if len(self._pending):
            self._pending.sort()
            self._keys, self._counts = _merge(self._keys, self._counts, self._pending)
            self._pending = self._pending[:0].copy()

    def at(self, addresses: Array) -> Array:
        """(addresses, classes) counts."""
        self._merge_pending()
        return np.asarray(_look_up(self._keys, self._counts, addresses.astype(np.uint32), self.shape[1]))

    def cells(self) -> Cells:
        rows, columns = self._rows_and_columns()
        return Cells(rows.astype(np.uint64), columns.astype(np.uint16), self._counts)

    def dense(self) -> Array:
        self._merge_pending()
        table = np.zeros(self.shape, dtype=self._counts.dtype)
        table.ravel()[self._keys] = self._counts
        return table

    def bleached(self, wires: Array, bleach: Array) -> Node:
        """The node that has a 1 for each count that reaches its class's `bleach`."""
        if bleach.max() > 1:
            self._merge_pending()
        stored = np.zeros(-(-self.shape[0] * self.shape[1] // 8), dtype=np.uint8)
        _bleach(self._keys, whole(self._counts), self._pending, bleach, stored)
        return Node(wires, DenseTable.from_packed(stored, *self.shape))


class LongAddressHistogram(AddressHistogram):
    """For addresses that leave no room for a class in 64 bits. Its rows are those seen, in order, and an empty one."""

    def __init__(self, n_classes: int) -> None:
        super().__init__(1, n_classes)
        self._seen = np.zeros(0, dtype=np.uint64)

    def empty(self, n_columns: int) -> AddressHistogram:
        return LongAddressHistogram(n_columns)

    def add(self, addresses: Array, targets: Array, weights: Array | None = None) -> None:
        (rows, columns), n_old = self._rows_and_columns(), len(self._seen)
        self._seen, places = np.unique(np.append(self._seen, addresses), return_inverse=True)
        self._rearrange(places[rows], columns, (len(self._seen) + 1, self.shape[1]))
        super().add(places[n_old:], targets, weights)

    def remove(self, addresses: Array, targets: Array, weights: Array) -> None:
        super().remove(rows_among(self._seen, addresses), targets, weights)
        rows, columns = self._rows_and_columns()
        left, rows = np.unique(rows, return_inverse=True)
        self._seen = self._seen[left]
        self._rearrange(rows, columns, (len(left) + 1, self.shape[1]))

    def at(self, addresses: Array) -> Array:
        return super().at(rows_among(self._seen, addresses))

    def cells(self) -> Cells:
        cells = super().cells()
        return cells._replace(addresses=self._seen[cells.addresses])


def histogram_for(n_wires: int, n_classes: int) -> AddressHistogram:
    return AddressHistogram(1 << n_wires, n_classes) if n_wires <= SHORT_WIRES else LongAddressHistogram(n_classes)


@kernel
def _to_keys(addresses: Array, targets: Array, n_classes: int) -> None:
    for row in range(len(addresses)):
        addresses[row] = addresses[row] * n_classes + targets[row]


@kernel
def _merge(keys: Array, counts: Array, added: Array) -> tuple[Array, Array]:
    """Distinct rising keys and their counts, with the sorted keys `added` counted in."""
    new_keys = np.empty(len(keys) + len(added) + 1, dtype=keys.dtype)
    totals = np.empty(len(new_keys), dtype=np.int64)
    n, old, last, total, totals[0] = np.uint64(0), 0, -1, 0, 0
    for key in added:
        while old < len(keys) and keys[old] <= key:
            n, last, total = n + np.uint64(1), keys[old], total + counts[old]
            new_keys[n], totals[n] = last, total
            old += 1
        # No branch on whether the key is new: it could not be predicted.
        n, last, total = n + np.uint64(key != last), key, total + 1
        new_keys[n], totals[n] = last, total
    end = np.int64(n) + 1
    return np.append(new_keys[1:end], keys[old:]), np.append(totals[1:end] - totals[: end - 1], counts[old:])


@kernel
def _look_up(keys: Array, counts: Array, addresses: Array, n_classes: int) -> Array:
    # All the binary searches take each step together, so that none waits for memory or for a branch.
    places, length = np.zeros(len(addresses), dtype=np.uint64), np.uint64(len(keys))
    while length > 1:
        half = length >> np.uint64(1)
        for row in range(len(addresses)):
            places[row] += half * np.uint64(keys[places[row] + half] < addresses[row] * n_classes)
        length -= half
    result = np.zeros((len(addresses), n_classes), dtype=counts.dtype)
    for row in range(len(addresses)):
        first = addresses[row] * n_classes
        for i in range(places[row], np.uint64(len(keys))):
            if keys[i] >= first + n_classes:
                break
            if keys[i] >= first:
                result[row, np.uint64(keys[i] - first)] = counts[i]
    return result


@kernel
def _bleach(keys: Array, counts: Array, pending: Array, bleach: Array, stored: Array) -> None:
    """Set the bits of the `pending` keys, and of those whose counts reach `bleach`."""
    for key in pending:
        stored[key >> np.uint8(3)] |= 1 << (key & 7)
    least, n_classes = bleach.min(), keys.dtype.type(len(bleach))
    for i in range(len(keys)):
        if counts[i] >= least:
            stored[keys[i] >> np.uint8(3)] |= (counts[i] >= bleach[keys[i] % n_classes]) << (keys[i] & 7)
