"""Scoring every change of one wire of a tuple at once."""

import numpy as np

from ramnet.engine.simd import at_least, kernel, load, lowest_set_bit, magnitude, scratch, splat, store
from ramnet.engine.tally import DIGITS, tally
from ramnet.network import Array


@kernel
def best_swaps(
    patterns: Array, rows: Array, times: Array, cells: Array, wires: Array, blocks: Array, prices: Array, count: int
) -> tuple[Array, Array, Array]:
    """The `count` best tuples that differ from `wires` in one wire: their scores, the wire's place and the new bit.

    `rows` of `patterns` were drawn so many signed `times`, and present the addresses `cells`. New bits come from
    `blocks` of 512. A score is Σ over addresses of |Σ times|, less the `prices` of the bits. One histogram, of every
    bit over the present tuple's addresses, serves all the places.
    """
    n_cells = 1 << len(wires)
    places_by_cell, starts, totals = _sort(cells, times, n_cells)
    scores, places, bits = np.full(count, -np.inf), np.zeros(count, dtype=np.int64), np.zeros(count, dtype=np.int64)
    ones, gains = scratch(n_cells * 512, np.int16), np.empty(64, dtype=np.int16)
    paid, drawn = prices[wires].sum(), scratch(len(rows) * 8, np.uint64)
    for block in blocks:
        # A loop of its own, so that many rows are on their way from memory at once.
        for i in range(len(rows)):
            store(drawn, i * 8, load(patterns, (block * patterns.shape[1] + rows[i]) * 8, 8) ^ (times[i] >> 15))
        _histogram(drawn, places_by_cell, starts, totals, ones)
        for place in range(len(wires)):
            rest = paid - prices[wires[place]]
            for first in range(0, 512, 64):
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
    found = np.isfinite(scores).sum()
    return scores[:found], places[:found], bits[:found]


@kernel
def _sort(cells: Array, times: Array, n_cells: int) -> tuple[Array, Array, Array]:
    """The place of each draw's pattern, in the order of their cells; where each cell starts; and its Σ times."""
    starts, totals = np.zeros(n_cells + 1, dtype=np.int64), np.zeros(n_cells, dtype=np.int16)
    for i in range(len(cells)):
        starts[cells[i] + 1] += abs(times[i])
        totals[cells[i]] += times[i]
    starts = np.cumsum(starts)
    places, ends = np.empty(starts[-1], dtype=np.uint32), starts.copy()
    for i in range(len(cells)):
        at = ends[cells[i]]
        ends[cells[i]] += abs(times[i])
        places[at] = i * 8
        for again in range(at + 1, ends[cells[i]]):
            places[again] = i * 8
    return places, starts, totals


@kernel
def _histogram(drawn: Array, places: Array, starts: Array, totals: Array, ones: Array) -> None:
    """(cells, 512) `ones`: for each cell and bit, Σ times over the cell's rows that have the bit.

    Rows drawn with a minus sign are inverted in `drawn`, so that all can be counted alike: −x = (1 − x) − 1.
    """
    digits = scratch(DIGITS * 8, np.uint64)
    for cell in range(len(totals)):
        tally(drawn, places, starts[cell], starts[cell + 1], digits, ones, cell * 512)
        negative = (starts[cell + 1] - starts[cell] - totals[cell]) // 2
        for at in range(cell * 512, cell * 512 + 512, 64):
            store(ones, at, load(ones, at, 64) - negative)
