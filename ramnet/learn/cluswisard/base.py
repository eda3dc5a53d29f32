"""What ClusWiSARD's classifier and its clusterer share."""

from collections.abc import Sequence

import numpy as np

from ramnet import limits
from ramnet.errors import InputError
from ramnet.learn import wiring
from ramnet.learn.beam import Wires
from ramnet.learn.cluswisard.clusters import BATCH_ROWS, Batch
from ramnet.learn.count_tables import is_sparse
from ramnet.learn.estimator import NetworkEstimator
from ramnet.network import Array, Node
from ramnet.stages import DenseTable, SparseTable
from ramnet.threads import chunks

MOST_DENSE_WIRES = 12
"""A cluster sees few of a longer tuple's addresses."""


class ClusteringEstimator(NetworkEstimator):
    n_tuples: int | None
    mapping: Sequence[Sequence[int]] | None
    tables: str
    shuffle: bool

    def _tuples(self, size: object) -> list[Wires]:
        if self.mapping is None:
            size = limits.check_whole("the tuple size", size, 1, limits.MAX_WIRES)
            return wiring.random_tuples(len(self.encoder_), size, self.n_tuples, np.random.default_rng(self._seed))
        if isinstance(self.mapping, str):
            raise InputError(
                f"mapping is {self.mapping!r}, but ClusWiSARD's tuples are random or listed. Leave it out."
            )
        tuples = wiring.given_tuples(self.mapping, len(self.encoder_))
        limits.check_whole("the tuple size", max(map(len, tuples)), 1, limits.MAX_WIRES)
        return tuples

    def _batches(self, integers: Array, rows: Array) -> list[Batch]:
        """These rows of the training data, in the order in which they are to be learned."""
        if self.shuffle:
            rows = np.random.default_rng(self._seed).permutation(rows)
        weights = np.ones(len(rows), dtype=np.int32) if self._row_weights is None else self._row_weights[rows]
        return [Batch(self._planes(integers[rows[part]]), weights[part]) for part in chunks(len(rows), BATCH_ROWS)]

    def _nodes(self, tuples: Sequence[Wires], tables: Sequence[SparseTable]) -> list[Node]:
        """With dense tables in place of those that should not stay sparse."""
        sizes, first = [len(wires) for wires in tuples], tables[0]
        if is_sparse(self.tables, sizes, first.n_columns, entry_bits=first.entry_bits, most_wires=MOST_DENSE_WIRES):
            return list(map(Node, tuples, tables))
        return [
            Node(wires, DenseTable(table.read(np.arange(1 << len(wires)))))
            for wires, table in zip(tuples, tables, strict=True)
        ]
