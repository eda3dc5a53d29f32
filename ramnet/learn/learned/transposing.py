"""Two layouts of the same bits, beside the engine's planes.

`patterns` is (blocks, rows, 8), with 512 bits of a row in each cache line. `columns` is (bits, words), with one bit
of 64 rows in each word. Rows are padded to a multiple of 512.
"""

import numpy as np

from ramnet.engine.simd import aligned, kernel, load, scratch, splat, store
from ramnet.network import Array
from ramnet.threads import chunks, map_threads


def patterns_of(planes: Array) -> Array:
    patterns: Array = aligned((-(-planes.shape[1] // 512), len(planes) * 512, 8), np.uint64)
    _to_patterns(planes, patterns)
    return patterns


def columns_of(patterns: Array, rows: Array, n_jobs: int) -> Array:
    """The columns of just these `rows`."""
    columns: Array = aligned((len(patterns), 512, len(rows) // 64), np.uint64)
    map_threads(lambda at: _to_columns(patterns[at][0], rows, columns[at][0]), chunks(len(patterns), 1), n_jobs)
    return columns.reshape(-1, len(rows) // 64)


@kernel
def _to_patterns(planes: Array, patterns: Array) -> None:
    n_bits, squares = planes.shape[1], scratch(64 * 8, np.uint64)
    for block in range(len(planes)):
        for first in range(0, len(patterns) * 512, 64):
            for i in range(64):
                inside = first + i < n_bits
                bit = load(planes, (block * n_bits + first + i) * 8, 8) if inside else splat(np.uint64(0), 8)
                store(squares, i * 8, bit)
            _transpose_squares(squares)
            for word in range(8):
                for i in range(64):
                    patterns[first // 512, block * 512 + word * 64 + i, first // 64 % 8] = squares[i * 8 + word]


@kernel
def _to_columns(patterns: Array, rows: Array, columns: Array) -> None:
    """For one block of bits: from (rows, 8) to (512, words), a cache line at a time."""
    squares = scratch(8 * 512, np.uint64).reshape(8, 512)
    for top in range(0, len(rows), 512):
        for i in range(512):
            store(squares, i * 8, load(patterns, rows[top + i] * 8, 8))
        for word in range(8):
            _transpose_squares(squares[word])
        for bit in range(512):
            for word in range(8):
                columns[bit, np.uint64(top // 64 + word)] = squares[word, np.uint64(bit % 64 * 8 + bit // 64)]


@kernel
def _transpose_squares(squares: Array) -> None:
    """Transpose eight 64 × 64 squares of bits, which lie side by side, by swapping ever smaller blocks."""
    size, mask = 32, np.uint64(0xFFFFFFFF)
    while size:
        for corner in range(0, 64, 2 * size):
            for i in range(corner, corner + size):
                upper, lower = load(squares, i * 8, 8), load(squares, (i + size) * 8, 8)
                differing = ((upper >> size) ^ lower) & mask
                store(squares, i * 8, upper ^ (differing << size))
                store(squares, (i + size) * 8, lower ^ differing)
        size //= 2
        mask ^= mask << np.uint64(size)
