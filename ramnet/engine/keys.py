"""Sparse tables: from a node's address to the number of its row, which then addresses a dense table."""

from collections.abc import Sequence

import numpy as np

from ramnet.engine.addresses import Wiring, address_of
from ramnet.engine.planes import BLOCK, new_planes
from ramnet.engine.simd import at_least, convert, kernel, load, prefetch, scratch, store
from ramnet.integers import Array, width
from ramnet.stages import DenseTable, Node, SparseTable

GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)
"""2**64 over the golden ratio, for Fibonacci hashing."""


class RowFinder:
    """It adds planes for the bits of each sparse node's row number, which it finds in a hash table of the keys.

    Attributes
    ----------
    nodes : list of Node
        The layer's nodes, with each sparse one replaced by a dense one that reads those planes.
    n_planes : int
        How many planes it gives. The first are the layer's own `n_bits`, if any other node reads them.
    """

    def __init__(self, nodes: Sequence[Node], n_bits: int) -> None:
        self._n_kept = self.n_planes = 0 if all(isinstance(node.table, SparseTable) for node in nodes) else n_bits
        self.nodes = list(nodes)
        wires, keys, slots, layout = [], [], [], []
        first_key = first_slot = 0
        for index, node in enumerate(nodes):
            if not isinstance(table := node.table, SparseTable):
                continue
            row_bits = width(0, len(table.keys))
            planes = range(self.n_planes, self.n_planes + row_bits)
            self.nodes[index] = Node(planes, _by_row(table, row_bits), vote=node.vote)
            wires.append(node.wires)
            keys.append(table.keys)
            slots.append(_hash_table(table.keys.copy(), row_bits + 1))
            layout.append((first_key, len(table.keys), first_slot, planes.start, row_bits))
            first_key, first_slot, self.n_planes = first_key + len(keys[-1]), first_slot + len(slots[-1]), planes.stop
        self._compiled = *Wiring.of(wires), np.array(layout), np.concatenate(keys), np.concatenate(slots)

    def __call__(self, planes: Array, n_samples: int) -> Array:
        result = new_planes(n_samples, self.n_planes)
        result[:, : self._n_kept] = planes[:, : self._n_kept]
        _find_rows(planes, n_samples, *self._compiled, result)
        return result


def _by_row(table: SparseTable, row_bits: int) -> DenseTable:
    entries = table.kept.entries
    filling = np.zeros(((1 << row_bits) - len(entries), *entries.shape[1:]), dtype=entries.dtype)
    return DenseTable(np.concatenate([entries, filling])).bleached_like(table)


@kernel
def _home(key: int, slot_bits: int) -> int:
    """The slot at which the search for a key starts."""
    return int((key ^ key >> np.uint64(32)) * GOLDEN_RATIO >> np.uint64(64 - slot_bits))


@kernel
def _hash_table(keys: Array, slot_bits: int) -> Array:
    """Each key's row, in the first free slot from its home on. A free slot holds the row of all other addresses."""
    slots = np.full(1 << slot_bits, len(keys), dtype=np.uint32)
    for row in range(len(keys)):
        slot = np.int64(_home(keys[row], slot_bits))
        while slots[slot] != len(keys):
            slot = slot + 1 & len(slots) - 1
        slots[slot] = row
    return slots


@kernel
def _find_rows(
    planes: Array, n_samples: int, wires: Array, starts: Array, nodes: Array, keys: Array, slots: Array, result: Array
) -> None:
    """A block of samples goes through each step together, so that its fetches from memory overlap."""
    addresses, homes, rows = scratch(BLOCK, np.uint64), scratch(BLOCK, np.int64), scratch(BLOCK, np.uint32)
    for i in range(len(nodes)):
        first_key, n_keys, first_slot, output, row_bits = nodes[i]
        own_keys, own_slots, last_slot = keys[first_key:], slots[first_slot:], (2 << row_bits) - 1
        first, middle, last = starts[i], min(starts[i] + 32, starts[i + 1]), starts[i + 1]
        for block in range(len(planes)):
            count = min(BLOCK, n_samples - block * BLOCK)
            for word in range(-(-count // 64)):
                low = convert(address_of(planes, block * 8 + word, wires, first, middle), np.uint64)
                high = convert(address_of(planes, block * 8 + word, wires, middle, last), np.uint64)
                store(addresses, word * 64, low | high << 32)
            for sample in range(count):
                homes[sample] = _home(addresses[sample], row_bits + 1)
                prefetch(own_slots, homes[sample])
            for sample in range(count):
                rows[sample] = own_slots[np.uint64(homes[sample])]
                prefetch(own_keys, rows[sample])
            for sample in range(count):
                slot, row = homes[sample], rows[sample]
                while row != n_keys and own_keys[row] != addresses[sample]:
                    slot = slot + 1 & last_slot
                    row = own_slots[np.uint64(slot)]
                rows[sample] = row
            for word in range(-(-count // 64)):
                found = load(rows, word * 64, 64)
                for place in range(row_bits):
                    result[block, output + place, word] = at_least(found & 1 << place, 1)
