"""Choosing the wires of one node, by histograms of the rows. `kernels.py` describes `bins`, `slopes`, G and H.

A cell is a set of rows that the wires so far do not tell apart. Its histogram has, for each cut of each column in turn,
the sums of the rows below the cut, and after a column's last cut those of all the rows. G and H are in fixed point, in
the high and the low half of an int64. So one addition counts a row, and a difference of two sums is exact.
"""

import numpy as np

from ramnet.engine.simd import kernel
from ramnet.network import Array

FULL_SCALE = 2.0**29
"""What the sizes of all the rows' G add up to in fixed point, and so do their H."""
SAMPLING_STEP = 16
"""One row in so many is enough to tell which half of a cell is the smaller."""


def histogram_places(bins: Array, n_cuts: Array, columns: Array) -> Array:
    """(rows, columns): where each row is counted in a histogram of these columns. It must fit 16 bits."""
    sizes = n_cuts[columns] + 1
    return np.ascontiguousarray(bins[columns].T + (np.cumsum(sizes) - sizes).astype(np.uint16))


@kernel
def grow(
    bins: Array,
    n_cuts: Array,
    worth: Array,
    readable: Array,
    places: Array,
    offered: Array,
    rows: Array,
    slopes: Array,
    ridge: float,
) -> Array:
    """(wires, 2): each wire in turn is the cut that gains most on these `rows`, until none gains anything.

    Wire k is one of the columns `offered[k]`, which are among the `readable`. A cut's gain is multiplied by
    `worth[column, cut]`. `places` are the `histogram_places` of the readable columns. Without them, the offered columns
    are counted anew for each wire. That finds the same wires, and is the quicker way if few of the columns are offered.
    """
    wires, cells = np.zeros((len(offered), 2), dtype=np.int64), np.zeros(len(rows), dtype=np.uint8)
    sums, unit_of_h = _in_fixed_point(slopes, rows)
    moved, starts = np.arange(len(rows), dtype=np.uint32), np.empty(len(n_cuts), dtype=np.int64)
    histograms = np.empty((1 << len(offered) - 1, _lay_out(readable, n_cuts, starts) if len(places) else 0), np.int64)
    for level in range(len(offered)):
        if len(places):
            _count_moved(histograms[: 1 << level], readable, n_cuts, places, rows, moved, cells, sums)
        else:
            histograms = np.zeros((1 << level, _lay_out(offered[level], n_cuts, starts)), dtype=np.int64)
            _count_all(histograms, offered[level], n_cuts, starts, bins, rows, cells, sums)
        gains, best = _gains(histograms[: 1 << level], np.float32(ridge / unit_of_h)), 0.0
        for column in offered[level]:
            for cut in range(n_cuts[column]):
                gain = gains[starts[column] + cut] * worth[column, cut]
                if gain > best:
                    best, wires[level, 0], wires[level, 1] = gain, column, cut
        if best == 0:
            return wires[:level]
        if level + 1 < len(offered):
            moved = _divide(cells, 1 << level, bins[wires[level, 0]], wires[level, 1], rows)
    return wires


@kernel
def _in_fixed_point(slopes: Array, rows: Array) -> tuple[Array, float]:
    """The G and H of each of the `rows` as one int64, and what an H of 1 stands for."""
    total_g = total_h = 1e-20
    for i in range(len(rows)):
        total_g += abs(slopes[rows[i], 0])
        total_h += slopes[rows[i], 1]
    scale_g, scale_h = np.float32(FULL_SCALE / total_g), np.float32(FULL_SCALE / total_h)
    sums = np.empty(len(rows), dtype=np.int64)
    for i in range(len(rows)):
        g, h = np.int64(np.rint(slopes[rows[i], 0] * scale_g)), np.int64(np.rint(slopes[rows[i], 1] * scale_h))
        sums[i] = (g << 32) + h
    return sums, total_h / FULL_SCALE


@kernel
def _lay_out(columns: Array, n_cuts: Array, starts: Array) -> int:
    """The length of a histogram of these columns. `starts` is given the place of each one's first cut."""
    length = 0
    for column in columns:
        starts[column] = length
        length += n_cuts[column] + 1
    return length


@kernel
def _divide(cells: Array, n_cells: int, of_column: Array, cut: int, rows: Array) -> Array:
    """Move the smaller half of each cell c to the new cell `n_cells` + c. Returns which of the `rows` moved."""
    more_above = np.zeros(n_cells, dtype=np.int64)
    for i in range(0, len(rows), SAMPLING_STEP):
        more_above[cells[i]] += 1 if of_column[rows[i]] > cut else -1
    moved, count = np.empty(len(rows), dtype=np.uint32), np.uint64(0)
    for i in range(len(rows)):  # No branch on whether a row moves: it could not be predicted.
        moves = np.uint64((of_column[rows[i]] > cut) != (more_above[cells[i]] > 0))
        cells[i] += moves * np.uint64(n_cells)
        moved[count] = i
        count += moves
    return moved[:count]


@kernel
def _count_moved(
    histograms: Array,
    columns: Array,
    n_cuts: Array,
    places: Array,
    rows: Array,
    moved: Array,
    cells: Array,
    sums: Array,
) -> None:
    """Count the rows that `moved` to the later half of the cells, and take them from the earlier half.

    Most cuts are far from even, so they are few. At first there is one cell, and all rows have moved to it.
    """
    n_old = len(histograms) // 2
    histograms[n_old:] = 0
    for i in moved:
        histogram, of_row, own_sums = histograms[cells[i]], places[rows[i]], sums[i]
        for k in range(len(of_row)):
            histogram[of_row[k]] += own_sums
    _accumulate(histograms[n_old:], columns, n_cuts)
    for cell in range(n_old):
        old, new = histograms[cell], histograms[n_old + cell]
        for place in range(len(old)):
            old[place] -= new[place]


@kernel
def _count_all(
    histograms: Array, columns: Array, n_cuts: Array, starts: Array, bins: Array, rows: Array, cells: Array, sums: Array
) -> None:
    for column in columns:
        of_column, start = bins[column], np.uint64(starts[column])
        for i in range(len(rows)):
            histograms[cells[i], start + of_column[rows[i]]] += sums[i]
    _accumulate(histograms, columns, n_cuts)


@kernel
def _accumulate(histograms: Array, columns: Array, n_cuts: Array) -> None:
    """From the sums in each bin to those below each cut."""
    for cell in range(len(histograms)):
        histogram, place = histograms[cell], np.uint64(0)
        for column in columns:
            below = 0
            for _ in range(n_cuts[column] + 1):
                below += histogram[place]
                histogram[place] = below
                place += np.uint64(1)


@kernel
def _gains(histograms: Array, ridge: float) -> Array:
    """For each cut, the rise in Σ G² / (H + ridge) over the cells."""
    gains = np.zeros(histograms.shape[1], dtype=np.float32)
    for cell in range(len(histograms) if len(gains) else 0):  # A score may have no column to read.
        below, whole = histograms[cell], histograms[cell, -1]
        if whole != 0:
            before = _merit(whole, ridge)
            for cut in range(len(gains)):
                gains[cut] += _merit(below[cut], ridge) + _merit(whole - below[cut], ridge) - before
    return gains


@kernel
def _merit(sums: int, ridge: float) -> np.float32:
    g, h = np.float32(np.int32(sums >> 32)), np.float32(np.int32(sums))
    return g * g / (h + ridge)
