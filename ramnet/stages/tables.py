"""The types of table that a node can read."""

from abc import ABC, abstractmethod
from copy import copy
from dataclasses import dataclass
from typing import ClassVar, Self, final

import numpy as np
from numpy.typing import ArrayLike

from ramnet import limits
from ramnet.errors import InputError, LimitError
from ramnet.integers import Array, exact, smallest_dtype, width

FOLD = 64
"""NumPy reduces long rows far faster than short ones, so a tall table is first folded to this many rows."""


@dataclass(frozen=True, eq=False, init=False)
class NodeTable(ABC):
    """Rows of entries, and a way from an address to what the node gives.

    Parameters
    ----------
    entries : array of shape (rows,) or (rows, columns)
        0 and 1, or else signed integers of up to 32 bits.

    Attributes
    ----------
    shape : tuple
        That of `entries`.
    lowest, highest : array of shape (columns,)
        The least and the greatest entry of each column. A 1-D table has one column.
    one_bit : bool
        Whether all entries are 0 or 1.
    entry_bits : int
        1 if so, and else the width of the entries in two's complement.
    stored : array
        The entries in row order. Those of one bit are packed eight to a byte, lowest bit first.
    counts : NodeTable or None
        For a table that `bleached` made, the counts that it keeps in place of its entries.

    Examples
    --------
    >>> table = DenseTable([[0, 5], [-3, 1]])
    >>> table.lowest.tolist(), table.highest.tolist(), table.entry_bits
    ([-3, 1], [0, 5], 4)
    """

    kind: ClassVar[str]
    shape: tuple[int, ...]
    lowest: Array
    highest: Array
    one_bit: bool
    entry_bits: int
    counts: "NodeTable | None"
    _stored: Array | None

    def __init__(self, entries: ArrayLike) -> None:
        array = (
            entries if isinstance(entries, np.ndarray) and entries.dtype.kind in "biu" else exact(entries, "a table")
        )
        if array.ndim not in (1, 2) or not array.size:
            raise InputError("a table is (entries,), or else (entries, classes) for a node with no `vote`.")
        self._measure(array.shape, array)
        if self.one_bit:
            self._store(np.packbits(array.ravel(), bitorder="little"))
        else:
            self._store(array.astype(smallest_dtype(-(1 << self.entry_bits - 1), 0)).ravel())

    def _measure(self, shape: tuple[int, ...], rows: Array) -> None:
        """Set all fields but `stored`, from rows that hold each column's least and greatest entry."""
        if shape[0] > 2**32:
            raise LimitError(f"a table has {shape[0]:,} addresses; the limit is 2**32. Use a hashed node.")
        lowest, highest = _column_ranges(rows.reshape(len(rows), -1))
        least, most = min(lowest.tolist()), max(highest.tolist())
        one_bit = least >= 0 and most <= 1
        entry_bits = 1 if one_bit else width(min(least, -1), most)
        if entry_bits > limits.SCORE_BITS:
            raise LimitError(f"table entries reach {least} and {most}; the limit is 32 bits. Scale them down.")
        vars(self).update(shape=shape, lowest=lowest, highest=highest, one_bit=one_bit, entry_bits=entry_bits)

    def _store(self, stored: Array) -> None:
        stored.flags.writeable = False
        vars(self).update(_stored=stored, counts=None)

    def bleached(self, levels: int) -> Self:
        """From this (rows, classes) table of counts, the (rows, levels × classes) table of 0 and 1 for `Bleaching`.

        Column `(b - 1) * classes + c` says whether class c's count is b or more. Only the counts are kept, so
        hundreds of levels take little memory.

        Examples
        --------
        >>> DenseTable([[0, 1], [7, 2]]).bleached(3).entries.tolist()
        [[0, 1, 0, 0, 0, 0], [1, 1, 1, 1, 1, 0]]
        """
        levels = limits.check_levels(levels, self.n_columns)
        if len(self.shape) != 2 or self.lowest.min() < 0 or self.counts is not None:
            raise InputError("only a table of (rows, classes) counts of 0 or more can be bleached.")
        counts = self if self.highest.max() <= levels else self.with_entries(self.entries.clip(max=levels))
        table = copy(counts)
        table._measure((self.n_rows, levels * self.n_columns), _passed(np.stack([self.lowest, self.highest]), levels))
        vars(table).update(_stored=None, counts=counts)
        return table

    def bleached_like(self, other: "NodeTable") -> Self:
        """This table, bleached at the other's levels if that has any."""
        return self.bleached(other.levels) if other.levels else self

    @property
    def levels(self) -> int:
        """The levels of a table that `bleached` made, and else 0."""
        return 0 if self.counts is None else self.n_columns // self.counts.n_columns

    @property
    def kept(self) -> "NodeTable":
        """What memory and the model file hold: the `counts` if there are any, and else the table itself."""
        return self.counts or self

    @property
    def stored(self) -> Array:
        return np.packbits(self.entries.ravel(), bitorder="little") if self._stored is None else self._stored

    @property
    def n_rows(self) -> int:
        """The rows of entries. A dense table has one for each address."""
        return self.shape[0]

    @property
    def n_columns(self) -> int:
        """The entries in each row."""
        return len(self.lowest)

    @property
    def size(self) -> int:
        """The number of entries, over all columns."""
        return self.n_rows * self.n_columns

    @property
    def entries(self) -> Array:
        """The entries, in the table's `shape`. Those of one bit are unpacked at each call, so keep the result."""
        if self.counts is not None:
            limits.check_table_bits(8 * self.size, f"spelling out {self.levels:,} levels", "Use fewer levels")
            return _passed(self.counts.entries, self.levels)
        flat = np.unpackbits(self.stored, count=self.size, bitorder="little") if self.one_bit else self.stored
        return flat.reshape(self.shape)

    @property
    def matrix(self) -> Array:
        """The entries as (rows, columns), also for a 1-D table."""
        return self.entries.reshape(self.n_rows, -1)

    def rows(self, indices: Array) -> Array:
        """`matrix[indices]`, without spelling out the other rows of a bleached table."""
        rows = np.asarray(self.kept.matrix[indices])
        return rows if self.counts is None else _passed(rows, self.levels)

    @abstractmethod
    def check_wires(self, n_wires: int) -> None:
        """Refuse addresses of this many bits, unless the table takes them."""

    @abstractmethod
    def rows_read(self, addresses: Array) -> Array:
        """(samples, reads): the rows that each address makes the node read."""

    @abstractmethod
    def read(self, addresses: Array) -> Array:
        """The reference: (samples, columns), what the node gives at each address."""

    @abstractmethod
    def with_entries(self, entries: ArrayLike) -> Self:
        """A table that is addressed in the same way, with other entries."""


@final
class DenseTable(NodeTable):
    """A row for every address: 2**n rows for a node of n wires.

    Parameters
    ----------
    entries : array of shape (2**n,) or (2**n, classes)
        0 and 1, or else signed integers of up to 32 bits.

    Examples
    --------
    >>> import numpy as np
    >>> DenseTable([0, 1, 1, 0]).read(np.array([1, 3])).tolist()
    [[1], [0]]
    """

    kind = "dense"

    @classmethod
    def from_packed(cls, stored: Array, n_rows: int, n_columns: int) -> Self:
        """A (rows, columns) table of 0 and 1 from its `stored` bytes, for one that is too large to unpack."""
        table, fold = cls.__new__(cls), min(n_rows, 8 * FOLD)
        folded = (each.reduce(stored.reshape(n_rows // fold, -1)) for each in (np.bitwise_and, np.bitwise_or))
        always, ever = (np.unpackbits(each, count=fold * n_columns, bitorder="little") for each in folded)
        table._measure((n_rows, n_columns), np.append(always, ever).reshape(-1, n_columns))
        table._store(stored)
        return table

    def check_wires(self, n_wires: int) -> None:
        if self.n_rows != 1 << n_wires:
            raise InputError(
                f"a node with {n_wires} wires needs {1 << n_wires} entries, but its table has {self.n_rows}."
            )

    def rows_read(self, addresses: Array) -> Array:
        return addresses.astype(np.int64)[:, None]

    def read(self, addresses: Array) -> Array:
        return self.rows(addresses)

    def with_entries(self, entries: ArrayLike) -> Self:
        return DenseTable(entries)


@final
@dataclass(frozen=True, eq=False, init=False)
class BloomTable(NodeTable):
    """A Bloom filter: a small table of 0 and 1 that is read at k hashes of the address. The node gives their AND.

    Parameters
    ----------
    entries : array of shape (rows,) or (rows, classes)
        0 and 1, in 2, 4, 8, … rows.
    hashes : array of shape (k, wires)
        H3 hash words: hash j is the XOR of `hashes[j, i]` over the wires i that are 1.

    Examples
    --------
    >>> import numpy as np
    >>> table = BloomTable([0, 1, 1, 0], hashes=[[1, 2, 3], [2, 2, 1]])
    >>> table.rows_read(np.array([0b101])).tolist(), table.read(np.array([0b101, 0b001])).tolist()
    ([[2, 3]], [[0], [1]])
    """

    kind: ClassVar[str] = "Bloom"
    hashes: Array

    def __init__(self, entries: ArrayLike, hashes: ArrayLike) -> None:
        super().__init__(entries)
        vars(self).update(hashes=exact(hashes, "hashes"))
        if not self.one_bit or self.n_rows < 2 or self.n_rows & (self.n_rows - 1):
            raise InputError("a hashed node's table holds 0 or 1 in each of 2, 4, 8, … entries.")
        if self.hashes.min(initial=0) < 0 or self.hashes.max(initial=0) >= self.n_rows:
            raise InputError(f"hash words must be from 0 to {self.n_rows - 1}, the table's last address.")

    def check_wires(self, n_wires: int) -> None:
        if self.hashes.ndim != 2 or not self.hashes.size or self.hashes.shape[1] != n_wires:
            raise InputError(f"a hashed node with {n_wires} wires needs (k, {n_wires}) hash words.")

    def rows_read(self, addresses: Array) -> Array:
        rows = np.zeros((len(addresses), len(self.hashes)), dtype=np.int64)
        for place, words in enumerate(self.hashes.T):
            rows ^= (addresses >> place & 1).astype(np.int64)[:, None] * words
        return rows

    def read(self, addresses: Array) -> Array:
        return np.asarray(np.bitwise_and.reduce(self.matrix[self.rows_read(addresses)], axis=1))

    def with_entries(self, entries: ArrayLike) -> Self:
        return BloomTable(entries, self.hashes)


@final
@dataclass(frozen=True, eq=False, init=False)
class SparseTable(NodeTable):
    """A row for each of some addresses, its keys, and a last row for all others. So a node can have 64 wires.

    Parameters
    ----------
    keys : array of shape (keys,)
        Rising addresses, from 0 to 2**64 - 1. There may be none.
    entries : array of shape (keys + 1,) or (keys + 1, classes)
        0 and 1, or else signed integers of up to 32 bits.

    Examples
    --------
    >>> import numpy as np
    >>> SparseTable([5, 2**63], [7, 9, -1]).read(np.array([2**63, 4, 5], dtype=np.uint64)).tolist()
    [[9], [-1], [7]]
    """

    kind: ClassVar[str] = "sparse"
    keys: Array

    def __init__(self, keys: ArrayLike, entries: ArrayLike) -> None:
        super().__init__(entries)
        given = keys if isinstance(keys, np.ndarray) and keys.dtype.kind in "iu" else exact(keys, "a table's keys")
        if given.shape != (self.n_rows - 1,):
            raise InputError(
                f"a sparse table has {given.size:,} keys and {self.n_rows:,} rows. "
                "Give a row for each key, and a last one for all other addresses."
            )
        if len(given) and ((given[1:] <= given[:-1]).any() or given[0] < 0 or int(given[-1]) >> 64):
            raise InputError("a sparse table's keys must rise, without repeats, from 0 to 2**64 - 1.")
        vars(self).update(keys=given.astype(np.uint64))
        self.keys.flags.writeable = False

    def check_wires(self, n_wires: int) -> None:
        if len(self.keys) and int(self.keys[-1]) >> n_wires:
            raise InputError(f"a node with {n_wires} wires has no address {self.keys[-1]}, but its table has that key.")

    def rows_read(self, addresses: Array) -> Array:
        return rows_among(self.keys, addresses.astype(np.uint64))[:, None]

    def read(self, addresses: Array) -> Array:
        return self.rows(self.rows_read(addresses)[:, 0])

    def with_entries(self, entries: ArrayLike) -> Self:
        return SparseTable(self.keys, entries)


def rows_among(keys: Array, addresses: Array) -> Array:
    """Each address's index among the rising `keys`, or the index after the last."""
    first, after = keys.searchsorted(addresses), keys.searchsorted(addresses, side="right")
    return np.where(first < after, first, len(keys))


def _passed(counts: Array, levels: int) -> Array:
    """From (rows, classes) counts to (rows, levels × classes) bits."""
    passed = counts[:, None, :] > np.arange(levels)[:, None]
    return passed.reshape(len(counts), levels * counts.shape[1]).view(np.uint8)


def _column_ranges(matrix: Array) -> tuple[Array, Array]:
    if len(matrix) == 2:  # A model may have thousands of one-wire nodes, and a reduction is slow to start.
        return exact(np.minimum(*matrix), "a table"), exact(np.maximum(*matrix), "a table")
    lows = highs = matrix
    if len(matrix) > FOLD and len(matrix) % FOLD == 0:
        wide = matrix.reshape(-1, FOLD * matrix.shape[1])
        lows, highs = wide.min(axis=0).reshape(FOLD, -1), wide.max(axis=0).reshape(FOLD, -1)
    return exact(lows.min(axis=0), "a table"), exact(highs.max(axis=0), "a table")
