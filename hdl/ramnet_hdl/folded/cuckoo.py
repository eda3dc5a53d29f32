"""A sparse table as a cuckoo hash table: each key lies in one of a few rows, beside its entries.

A lane reads row 0, which has the entries of every address that is no key, and then each row that the address may lie
in. It takes a row's entries only if the row's key equals the address in every bit.
"""

from typing import NamedTuple

import numpy as np

from ramnet.errors import LimitError
from ramnet.network import Array
from ramnet.stages import SparseTable

READS = 4
"""Row 0, and three rows for a key to choose from."""
MAX_LOAD_PERCENT = 80
"""With three choices, random keys can fill 91% of the rows. The rest is a margin for keys that are much alike."""
FIRST_ROW = 1
"""Each hash of a key starts from this, and not from 0, which would send the key 0 to row 0."""
ATTEMPTS = 1000


class HashedRows(NamedTuple):
    """A table as a lane reads it: (rows, columns) `entries`, the (rows,) `keys` of a sparse one, and `hashes`.

    Those are (reads, wires) words, or None if the wires are the row.
    """

    entries: Array
    hashes: Array | None
    keys: Array | None = None


def most_keys(address_bits: int) -> int:
    """The keys that a table of 2 to this power rows holds."""
    return ((1 << address_bits) - 1) * MAX_LOAD_PERCENT // 100


def address_bits_for(n_keys: int) -> int:
    """The least `address_bits` whose `most_keys` are so many, and at least one."""
    return (-(-100 * max(n_keys, 1) // MAX_LOAD_PERCENT)).bit_length()


def place(table: SparseTable, n_wires: int, reads: int) -> HashedRows:
    """Find hashes with which each of a table's keys gets a row of its own. A table always gets the same ones."""
    n_rows, rng = 1 << address_bits_for(len(table.keys)), np.random.default_rng(0)
    for _ in range(ATTEMPTS):
        hashes = rng.integers(n_rows, size=(reads, n_wires))
        hashes[0] = 0
        if (rows := _matching(_choices(table.keys, hashes[1:]), n_rows)) is not None:
            # Row 0 and the other free rows hold an address that is no key, with its true entries. Then a row whose key
            # matches is always right, and no row needs a bit that says whether it is in use.
            keys = np.full(n_rows, _absent_address(table.keys) % 2**n_wires, dtype=np.uint64)
            keys[rows] = table.keys
            return HashedRows(table.read(keys), hashes, keys)
    raise LimitError(
        f"no hashes were found that give each of a sparse table's {len(table.keys):,} keys a row. "
        "Train with another --seed."
    )


def _choices(keys: Array, hashes: Array) -> Array:
    """(keys, hashes): the rows that each key may lie in."""
    rows = np.full((len(hashes), len(keys)), FIRST_ROW, dtype=np.int64)
    for wire, words in enumerate(hashes.T):
        rows ^= words[:, None] * (keys >> wire & 1).astype(np.int64)
    return rows.T


def _matching(choices: Array, n_rows: int) -> Array | None:
    """One of its choices for each key, no two alike and none of them row 0. None if there is no such assignment."""
    from scipy.sparse import csr_array  # It is slow to load, and only sparse tables need it.
    from scipy.sparse.csgraph import maximum_bipartite_matching

    keys, reads = np.nonzero(choices)
    graph = csr_array((np.ones(len(keys), dtype=bool), (keys, choices[keys, reads])), shape=(len(choices), n_rows))
    rows: Array = maximum_bipartite_matching(graph, perm_type="column")
    return rows if (rows >= 0).all() else None


def _absent_address(keys: Array) -> int:
    """The least number that is not among rising keys."""
    return int(np.count_nonzero(keys == np.arange(len(keys), dtype=np.uint64)))
