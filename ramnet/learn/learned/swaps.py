"""Scoring every change of one wire of a tuple at once."""

import numpy as np

from ramnet.engine.simd import at_least, kernel, load, lowest_set_bit, magnitude, scratch, splat, store
from ramnet.engine.tally import DIGITS, tally
from ramnet.network import Array

SEARCHED_BLOCKS = 2
"""A step of the search tries the bits of this many blocks of 512, so its time does not grow with the columns."""


@kernel
def best_swaps(
    patterns: Array,
    columns: Array,
    batch: Array,
    rows: Array,
    times: Array,
    wires: Array,
    first_block: int,
    prices: Array,
    count: int,
) -> list[tuple[float, int, int]]:
    """The `count` best tuples that differ from `wires` in one wire: each one's score, the wire's place and the new bit.

    `columns` has the bits of the rows `batch` of `patterns`. Of those, `rows` were drawn so many signed `times`. New
    bits come from the blocks of 512 from `first_block` on. A score is Σ over addresses of |Σ times|, less the `prices`
    of the bits. One histogram, of every bit over the present tuple's addresses, serves all the places.
    """
    n_cells = 1 << len(wires)
    places_by_cell, starts, ends, totals = _sort(_cells_at(columns, wires, rows), times, n_cells)
    scores, places, bits = np.full(count, -np.inf), np.zeros(count, dtype=np.int64), np.zeros(count, dtype=np.int64)
    ones, gains = scratch(n_cells * 512, np.int16), np.empty(64, dtype=np.int16)
    paid, drawn = prices[wires].sum(), scratch(len(rows) * 8, np.uint64)
    for number in range(min(len(patterns), SEARCHED_BLOCKS)):
        block, n_offered = (first_block + number) % len(patterns), 512
        while n_offered and prices[block * 512 + n_offered - 1] == np.inf:
            n_offered -= 1
        # A loop of its own, so that many rows are on their way from memory at once.
        for i in range(len(rows)):
            store(drawn, i * 8, load(patterns, (block * patterns.shape[1] + batch[rows[i]]) * 8, 8) ^ (times[i] >> 15))
        _histogram(drawn, places_by_cell, starts, ends, totals, ones)
        for place in range(len(wires)):
            rest = paid - prices[wires[place]]
            for first in range(0, n_offered, 64):
                gain = splat(np.int16(0), 64)
                for pair in range(n_cells // 2):
                    low = pair + (pair >> place << place)
                    high = low + (1 << place)
                    with_bit = load(ones, low * 512 + first, 64) + load(ones, high * 512 + first, 64)
                    gain = gain + magnitude(with_bit) + magnitude(with_bit - (totals[low] + totals[high]))
                store(gains, 0, gain)
                promising = at_least(gain, int(min(max(scores[-1] + rest, 0), 32767)))
                while promising:
                    lane = lowest_set_bit(promising)
                    promising &= promising - np.uint64(1)
                    bit = block * 512 + first + lane
                    score = gains[lane] - rest - prices[bit]
                    if score > scores[-1] and bit not in wires:
                        at = count - 1
                        while at and scores[at - 1] < score:
                            scores[at], places[at], bits[at] = scores[at - 1], places[at - 1], bits[at - 1]
                            at -= 1
                        scores[at], places[at], bits[at] = score, place, bit
    return [(scores[i], places[i], bits[i]) for i in range(count) if scores[i] > -np.inf]


@kernel
def _cells_at(columns: Array, wires: Array, rows: Array) -> Array:
    """The address that each of these rows presents."""
    cells = np.zeros(len(rows), dtype=np.uint8)
    for place in range(len(wires)):
        column = columns[wires[place]]
        for i in range(len(rows)):
            row = np.uint64(rows[i])
            cells[i] |= ((column[row >> np.uint64(6)] >> (row & np.uint64(63))) & np.uint64(1)) << np.uint64(place)
    return cells


@kernel
def _sort(cells: Array, times: Array, n_cells: int) -> tuple[Array, Array, Array, Array]:
    """The place of each draw's pattern, in the order of their cells; and each cell's start, end and Σ times.

    A row's draws are written 16 at a time, with no branch on their number, so each cell is followed by room for that.
    """
    starts, totals = np.zeros(n_cells + 1, dtype=np.uint64), np.zeros(n_cells, dtype=np.int16)
    for i in range(len(cells)):
        starts[cells[i] + 1] += np.uint64(abs(times[i]))
        totals[cells[i]] += times[i]
    for cell in range(n_cells):
        starts[cell + 1] += starts[cell] + np.uint64(16)
    places, ends = np.empty(starts[-1], dtype=np.uint32), starts.copy()
    for i in range(len(cells)):
        at, place = ends[cells[i]], splat(np.uint32(i * 8), 16)
        ends[cells[i]] = end = at + np.uint64(abs(times[i]))
        store(places, at, place)
        while at + np.uint64(16) < end:
            at += np.uint64(16)
            store(places, at, place)
    return places, starts.view(np.int64), ends.view(np.int64), totals


@kernel
def _histogram(drawn: Array, places: Array, starts: Array, ends: Array, totals: Array, ones: Array) -> None:
    """(cells, 512) `ones`: for each cell and bit, Σ times over the cell's rows that have the bit.

    Rows drawn with a minus sign are inverted in `drawn`, so that all can be counted alike: −x = (1 − x) − 1.
    """
    digits = scratch(DIGITS * 8, np.uint64)
    for cell in range(len(totals)):
        tally(drawn, places, starts[cell], ends[cell], digits, ones, cell * 512)
        negative = (ends[cell] - starts[cell] - totals[cell]) // 2
        for at in range(cell * 512, cell * 512 + 512, 64):
            store(ones, at, load(ones, at, 64) - negative)
