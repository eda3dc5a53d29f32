"""Addresses that miss a sparse table's key by one bit, which show a comparison that leaves that bit out."""

import numpy as np

from ramnet.network import Array, Node
from ramnet.stages import SparseTable
from ramnet_sim.vectors.cells import cells_by_source
from ramnet_sim.vectors.entries import choices_for, goals_for
from ramnet_sim.vectors.space import Goals, Space

MOST_KEYS = 512
"""So many of a node's keys are tried for each wire."""


class KeyMisses:
    """For each wire of each sparse node that reads the encoder, a near miss, if the encoder can make one.

    Attributes
    ----------
    goals : list of Goals
    total : int
        The wires that have a near miss.
    """

    def __init__(self, space: Space) -> None:
        self.goals: list[Goals] = []
        self._open: list[tuple[Node, SparseTable, set[int]]] = []
        for node in space.network.layers[0]:
            if isinstance(table := node.table, SparseTable):
                self._aim(space, node, table)
        self.total = self.n_open

    def _aim(self, space: Space, node: Node, table: SparseTable) -> None:
        groups = cells_by_source(space.network, node.wires)
        keys = table.keys[space.rng.permutation(len(table.keys))[:MOST_KEYS]]
        found = {}
        for place in range(len(node.wires)):
            addresses = keys ^ np.uint64(1 << place)
            if (choices := choices_for(groups, addresses[~_is_key(table, addresses)])).size:
                found[place] = choices[:, 0]
        if found:
            self.goals.append(goals_for(space, groups, np.column_stack(list(found.values()))))
            self._open.append((node, table, set(found)))

    @property
    def n_open(self) -> int:
        """The wires whose near miss no sample has made."""
        return sum(len(places) for _, _, places in self._open)

    def add(self, bits: Array) -> None:
        """Count what these (samples, bits) of the encoder reach."""
        for node, table, places in self._open:
            addresses = node.addresses(bits)
            misses = addresses[~_is_key(table, addresses)]
            places -= {place for place in places if _is_key(table, misses ^ np.uint64(1 << place)).any()}


def _is_key(table: SparseTable, addresses: Array) -> Array:
    return np.asarray(table.rows_read(addresses)[:, 0] < len(table.keys))
