"""The compiled steps of one visit to a node. Rows are padded to a multiple of 512, and `columns` is (bits, words)."""

import numpy as np

from ramnet.engine.simd import at_least, convert, kernel, load, lowest_set_bit, magnitude, scratch, splat, store, where
from ramnet.network import Array


@kernel
def votes_of(columns: Array, wires: Array, table: Array) -> Array:
    """(words,): the rows for which a node votes."""
    n_words = columns.shape[1]
    votes, choices = np.empty(n_words, dtype=np.uint64), scratch(len(table) * 4, np.uint64)
    entries = -table.astype(np.uint64)
    for word in range(0, n_words, 8):
        select = load(columns, wires[0] * n_words + word, 8)
        for i in range(len(table) // 2):
            store(choices, i * 8, (select & (entries[2 * i] ^ entries[2 * i + 1])) ^ entries[2 * i])
        for level in range(1, len(wires)):
            select = load(columns, wires[level] * n_words + word, 8)
            for i in range(len(table) >> level + 1):
                low, high = load(choices, i * 16, 8), load(choices, i * 16 + 8, 8)
                store(choices, i * 8, low ^ ((low ^ high) & select))
        store(votes, word, load(choices, 0, 8))
    return votes


@kernel
def draw(deltas: Array, scale: float, uniform: Array, limit: int) -> tuple[Array, Array]:
    """Rows drawn in proportion to |delta|, and the times that each was drawn, with its delta's sign.

    A row is drawn |delta| · `scale` times, rounded at random by the `uniform` numbers. The times add up to at most
    `limit`.
    """
    rows, times = np.empty(limit, dtype=np.uint32), np.empty(limit, dtype=np.int16)
    lanes, n, left = np.empty(64, dtype=np.int32), 0, limit
    for first in range(0, len(deltas), 64):
        rounded = convert(magnitude(load(deltas, first, 64)) * scale + load(uniform, first, 64), np.int32)
        store(lanes, 0, rounded)
        drawn = at_least(rounded, 1)
        while drawn and left:
            lane = lowest_set_bit(drawn)
            drawn &= drawn - np.uint64(1)
            count = min(lanes[lane], left)
            rows[n], times[n] = first + lane, count if deltas[first + lane] > 0 else -count
            n, left = n + 1, left - count
    return rows[:n], times[:n]


@kernel
def fill_prices(
    prices: Array, costs: Array, uses: Array, own: Array, price: float, draws: int, uniform: Array, offered: float
) -> None:
    """What a node pays for each bit, in draws, if a LUT has this `price` and the nodes read each bit so many times.

    A bit's comparator is shared by the nodes that read it, so a bit in use is cheap. Apart from the node's `own`, only
    the bits whose `uniform` number is below `offered` can be had.
    """
    prices[len(costs) :] = np.inf
    for bit in range(len(costs)):
        shared = price * costs[bit] / (1 + uses[bit]) * draws
        prices[bit] = shared if uniform[bit] < np.float32(offered) else np.inf
    for bit in own:
        prices[bit] = draws * price * costs[bit] / uses[bit]


@kernel
def cell_sums(columns: Array, wires: Array, deltas: Array) -> Array:
    """For each address, the sum of its rows' `deltas`."""
    # Eight sums for each address, since neighbouring rows that add to the same one would wait for each other.
    sums, cells = np.zeros((8, 256), dtype=np.float32), np.empty(4096, dtype=np.uint8)
    for first in range(0, columns.shape[1], 64):
        n_words, part = min(64, columns.shape[1] - first), deltas[first * 64 :]
        for word in range(n_words):
            cell = splat(np.uint8(0), 64)
            for place in range(len(wires) - 1, -1, -1):
                bits = columns[wires[np.uint64(place)], np.uint64(first + word)]
                cell = cell + cell + where(bits, splat(np.uint8(1), 64), 0)
            store(cells, word * 64, cell)
        for group in range(n_words * 8):
            for lane in range(8):
                row = np.uint64(group * 8 + lane)
                sums[lane, cells[row]] += part[row]
    return np.asarray(sums[:, : 1 << len(wires)].astype(np.float64).sum(axis=0))


@kernel
def table_of(sums: Array, smoothing: float) -> Array:
    """The table that votes where the loss falls. Each address borrows from those one bit away, by `smoothing`.

    That is like flipping each wire with that chance, and settles addresses that few rows reach.
    """
    smooth = sums.astype(np.float64)
    bit = 1
    while bit < len(smooth):
        for low in range(len(smooth)):
            if not low & bit:
                flow = smoothing * (smooth[low | bit] - smooth[low])
                smooth[low] += flow
                smooth[low | bit] -= flow
        bit *= 2
    return (smooth < 0).astype(np.uint8)
