"""A node, which reads some bits as an address into its table."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ramnet import limits
from ramnet.errors import InputError
from ramnet.integers import Array, exact
from ramnet.stages.tables import BloomTable, DenseTable, NodeTable, SparseTable


@dataclass(frozen=True, eq=False, init=False)
class Node:
    """A look-up table, and the wires that bring the bits of its address. It is also called a RAM node.

    Parameters
    ----------
    wires : sequence of int
        From 1 to 64 indices among the bits of the stage before. The first wire is the lowest address bit.
    table : DenseTable, BloomTable, SparseTable or array
        An array gives the entries. They are (rows,) for a hidden node and for one with a `vote`, and (rows, classes)
        for a node that holds an entry for every class.
    vote : int, optional
        The index of the one class that the node votes for.
    hashes : array of shape (k, wires), optional
        With an array for `table`, the hash words that make it a `BloomTable`.

    Examples
    --------
    >>> import numpy as np
    >>> unlike = Node([0, 2], [0, 1, 1, 0], vote=1)
    >>> unlike.read(np.array([[1, 1, 0], [1, 0, 1]])).tolist()
    [[1], [0]]
    """

    wires: tuple[int, ...]
    table: NodeTable
    vote: int | None

    def __init__(
        self,
        wires: ArrayLike,
        table: NodeTable | ArrayLike,
        *,
        vote: int | None = None,
        hashes: ArrayLike | None = None,
    ) -> None:
        indices = exact(wires, "a node's wires")
        if indices.ndim != 1 or not 1 <= len(indices) <= limits.MAX_WIRES:
            raise InputError(f"a node needs a list of 1 to {limits.MAX_WIRES} wires, but has {indices.size}.")
        if not isinstance(table, NodeTable):
            table = DenseTable(table) if hashes is None else BloomTable(table, hashes)
        elif hashes is not None:
            raise InputError("`hashes` go with an array of entries. Give them to BloomTable, or leave them out.")
        if len(table.shape) == 2 and vote is not None:
            raise InputError("a table is (entries,), or else (entries, classes) for a node with no `vote`.")
        table.check_wires(len(indices))
        vars(self).update(wires=tuple(indices.tolist()), table=table, vote=None if vote is None else int(vote))

    @property
    def classes(self) -> range:
        """For a voting node, the index of the score that each of its table's columns adds to."""
        return range(self.table.n_columns) if self.vote is None else range(self.vote, self.vote + 1)

    @property
    def table_bits(self) -> int:
        """The bits of its entries, or of a bleached table's counts, and of a sparse table's keys."""
        table = self.table.kept
        return table.size * table.entry_bits + self.key_bits

    @property
    def n_keys(self) -> int:
        """The keys of a sparse table, and else 0."""
        return len(self.table.keys) if isinstance(self.table, SparseTable) else 0

    @property
    def key_bits(self) -> int:
        """The bits that the keys of a sparse table take, and else 0."""
        return self.n_keys * len(self.wires)

    def addresses(self, bits: Array) -> Array:
        """The reference: the address that each row of (samples, bits) presents."""
        return np.asarray(sum(bits[:, wire].astype(np.uint64) << place for place, wire in enumerate(self.wires)))

    def read(self, bits: Array) -> Array:
        """The reference: (samples, columns), what the node gives for each row of (samples, bits)."""
        return self.table.read(self.addresses(bits))

    def rewired(self, wires: ArrayLike) -> "Node":
        """The same table behind as many other wires."""
        return Node(wires, self.table, vote=self.vote)


def column_classes(nodes: Sequence[Node]) -> Array:
    """The `classes` of all these voting nodes, end to end."""
    firsts, counts = np.array([(node.vote or 0, node.table.n_columns) for node in nodes]).reshape(-1, 2).T
    return np.asarray(np.arange(counts.sum()) + np.repeat(firsts + counts - counts.cumsum(), counts))
