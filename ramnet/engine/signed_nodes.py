"""Voting nodes with signed entries: each sample adds one row of each table to its scores."""

from collections.abc import Iterator, Sequence

import numpy as np

from ramnet.engine.addresses import Wiring, address_of
from ramnet.engine.simd import convert, kernel, load, scratch, splat, store
from ramnet.integers import Array
from ramnet.stages.node import Node

LANES, RUN = 16, 50


class SignedNodes:
    def __init__(self, nodes: Sequence[Node]) -> None:
        nodes = sorted(nodes, key=lambda node: (node.classes.start, node.classes.stop))
        self._offsets = np.cumsum([0, *(node.table.size for node in nodes)])
        self._wiring = Wiring.of([node.wires for node in nodes])
        self._runs = np.array(list(_runs([node.classes for node in nodes])))
        self._tables = np.concatenate([*(node.table.stored for node in nodes), np.zeros(LANES, dtype=np.int16)])

    def add(self, planes: Array, scores: Array) -> None:
        _add_rows(planes, *self._wiring, self._offsets, self._runs, self._tables, scores)


def _runs(classes: list[range]) -> Iterator[tuple[int, int, int, int]]:
    first = 0
    for i, each in enumerate(classes, 1):
        if i - first == RUN or classes[i : i + 1] != [each]:
            yield first, i, each.start, len(each)
            first = i


@kernel
def _add_rows(
    planes: Array, wires: Array, starts: Array, offsets: Array, runs: Array, tables: Array, scores: Array
) -> None:
    """Each of the `runs` is the first and last of some tables, and the first and number of the classes of them all.

    A sample's sum over a run stays in a register. `scores` is (samples, classes).
    """
    addresses, places = scratch(64, np.uint32), scratch(RUN * 64, np.int64)
    sums = scratch(LANES, np.int32)
    for first, last, first_class, n_columns in runs:
        for top in range(0, len(scores), 64):
            for i in range(first, last):
                store(addresses, 0, address_of(planes, top // 64, wires, starts[i], starts[i + 1]))
                for row in range(64):
                    places[(i - first) * 64 + row] = offsets[i] + addresses[row] * n_columns
            for row in range(min(64, len(scores) - top)):
                for low in range(0, n_columns, LANES):
                    total = splat(np.int32(0), 16)
                    for at in range(np.uint64(row), np.uint64((last - first) * 64), np.uint64(64)):
                        total = total + convert(load(tables, places[at] + low, 16), np.int32)
                    store(sums, 0, total)
                    for c in range(min(LANES, n_columns - low)):
                        scores[top + row, np.uint64(first_class + low + c)] += sums[c]
