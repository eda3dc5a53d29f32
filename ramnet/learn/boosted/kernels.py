"""The compiled steps of fitting one node's entries. `growing.py` chooses its wires.

`bins` is (columns, rows). A wire is a column and a cut, and is 1 where the bin is above the cut. `slopes` is (rows, 2):
the first and the second derivative of each learned row's loss. Their sums over some rows are G and H.
"""

import numpy as np

from ramnet.engine.simd import kernel
from ramnet.network import Array

MOST_WIRES = 8
"""An address is a byte."""


@kernel
def addresses_of(bins: Array, wires: Array) -> Array:
    addresses = np.zeros(bins.shape[1], dtype=np.uint8)
    for place in range(len(wires)):
        of_column, cut, bit = bins[wires[place, 0]], np.uint16(wires[place, 1]), np.uint8(1 << place)
        for row in range(len(addresses)):
            addresses[row] |= bit if of_column[row] > cut else np.uint8(0)
    return addresses


@kernel
def newton_steps(addresses: Array, slopes: Array, n_wires: int, ridge: float) -> tuple[Array, Array]:
    """For each address: the change of score that lowers its rows' loss, and their H.

    Wire by wire, the ridge holds a cell's step to that of the cell that it was split from. So an address with few rows
    does as its neighbours do.
    """
    size = 1 << n_wires
    sums, steps = np.zeros((2 * size, 2)), np.zeros(2 * size)  # The cells of the first k wires lie from 2**k on.
    for row in range(len(slopes)):
        sums[size + addresses[row], 0] += slopes[row, 0]
        sums[size + addresses[row], 1] += slopes[row, 1]
    for level in range(n_wires - 1, 0, -1):
        for cell in range(1 << level, 2 << level):
            for each in range(2):
                sums[cell, each] = sums[cell + (1 << level), each] + sums[cell + (2 << level), each]
    for level in range(n_wires):
        for cell in range(2 << level, 4 << level):
            parent = (1 << level) + cell % (1 << level)
            steps[cell] = (ridge * steps[parent] - sums[cell, 0]) / (sums[cell, 1] + ridge)
    return steps[size:], sums[size:, 1].copy()


@kernel
def rounded(wanted: Array, importance: Array, precision: int, entry_bits: int) -> Array:
    """The nearest table whose entries are `precision`-bit numbers, all shifted left alike, within `entry_bits`."""
    best, least_error, top = np.zeros(len(wanted), dtype=np.int32), np.inf, 1 << precision - 1
    for shift in range(entry_bits - precision + 1):
        table, error = np.empty_like(best), 0.0
        for address in range(len(table)):
            table[address] = min(max(np.rint(wanted[address] / (1 << shift)), -top), top - 1) * (1 << shift)
            error += importance[address] * (table[address] - wanted[address]) ** 2
        if error < least_error:
            best, least_error = table, error
    return best


@kernel
def add_entries(scores: Array, addresses: Array, table: Array) -> None:
    for row in range(len(scores)):
        scores[row] += table[addresses[row]]
