"""R2 for many samples at once: from rows of integers to bit planes.

Planes are uint64, (blocks, bits, 8). A word holds one bit of 64 samples, and a block holds 512 samples, so that a
vector instruction works on all of them. What lies past the last sample is arbitrary.
"""

from collections.abc import Sequence

import numpy as np

from ramnet.engine.simd import aligned, at_least, kernel, load, prefetch, scratch, transpose_bytes
from ramnet.integers import Array, Range, hull, smallest_dtype
from ramnet.stages import Encoder, Test
from ramnet.stages.encoder import set_members

BLOCK = 512
TILE = 16


def new_planes(n_samples: int, n_bits: int) -> Array:
    return np.asarray(aligned((-(-n_samples // BLOCK), n_bits, 8), np.uint64))


def by_bit(planes: Array) -> Array:
    """(bits, words): each bit's samples in one run."""
    columns: Array = aligned((planes.shape[1], len(planes), 8), np.uint64)
    columns[:] = planes.transpose(1, 0, 2)
    return columns.reshape(len(columns), len(planes) * 8)


def unpack(planes: Array, n_samples: int) -> Array:
    """(samples, bits) of 0 and 1."""
    return np.unpackbits(by_bit(planes).view(np.uint8), axis=1, count=n_samples, bitorder="little").T


class PlaneEncoder:
    """An encoder, compiled for inputs of these ranges.

    Every test becomes `((x - offset) & mask) >= bound` in unsigned, wrapping arithmetic, so one kernel does them all.
    Sets are the exception: each is looked up afterwards.
    """

    def __init__(self, encoder: Encoder, input_ranges: Sequence[Range]) -> None:
        ranges = encoder.value_ranges(input_ranges)
        self.n_bits, self._projection = len(encoder), encoder.projection
        self._dtype = smallest_dtype(*hull(ranges))
        self._unsigned = np.dtype(f"u{self._dtype.itemsize}")
        top = int(np.iinfo(self._unsigned).max)
        order = np.argsort(encoder.sources, kind="stable")
        sources = encoder.sources[order]
        bits = zip(sources.tolist(), encoder.tests[order].tolist(), encoder.operands[order].tolist(), strict=True)
        tests = [_comparison(test, operand, ranges[source], top) for source, test, operand in bits]
        self._tests = np.array(tests, dtype=self._unsigned)
        self._sources, self._order = sources.astype(np.uint32), order.astype(np.uint32)
        self._starts = np.searchsorted(sources, np.arange(0, len(ranges) + TILE, TILE))
        self._sets = [
            (bit, source, _membership(operand, ranges[source][1]))
            for bit, (source, test, operand) in enumerate(encoder)
            if test == Test.MEMBER
        ]

    def __call__(self, integers: Array) -> Array:
        """The planes of (samples, inputs) integers."""
        values = integers if self._projection is None else self._projection.apply(integers)
        if self._dtype.hasobject:
            values = (values.astype(object) % 2**64).astype(np.uint64)
        else:
            values = np.ascontiguousarray(values, dtype=self._dtype).view(self._unsigned)
        values.flags.writeable = False  # Else numba compiles once for read-only arrays and again for the others.
        planes = new_planes(len(values), self.n_bits)
        _encode(values, self._starts, self._sources, self._tests, self._order, planes)
        for bit, source, is_member in self._sets:
            _look_up(values, source, is_member, planes[:, bit])
        return planes


def _membership(operand: int, highest: int) -> Array:
    """0 or 1 for each number, and a last 0 for all above. Negative numbers, read as unsigned, are among those."""
    members = [member for member in set_members(operand) if member <= highest]
    is_member = np.zeros(max(members, default=0) + 2, dtype=np.uint64)
    is_member[members] = 1
    return is_member


@kernel
def _look_up(values: Array, source: int, is_member: Array, plane: Array) -> None:
    """Fill one bit's (blocks, 8) words from a column of the (samples, columns) unsigned `values`."""
    plane[:], last = 0, np.uint64(len(is_member) - 1)
    for row in range(len(values)):
        plane[row >> 9, row >> 6 & 7] |= is_member[min(np.uint64(values[row, source]), last)] << np.uint64(row & 63)


def _comparison(test: int, operand: int, reach: Range, top: int) -> tuple[int, int, int]:
    """(offset, mask, bound) of one test, in a type whose highest value is `top`."""
    (lowest, highest), never, always = reach, (0, 0, 1), (0, 0, 0)
    if test == Test.ABOVE:
        return (
            always if operand < lowest else never if operand >= highest else (lowest & top, top, operand + 1 - lowest)
        )
    if test == Test.EQUAL:
        return ((operand + 1) & top, top, top) if lowest <= operand <= highest else never
    if test == Test.MEMBER:
        return never
    if 1 << operand <= top:
        return 0, 1 << operand, 1
    return (0, top // 2 + 1, 1) if lowest < 0 else never


@kernel
def _encode(values: Array, starts: Array, sources: Array, tests: Array, order: Array, planes: Array) -> None:
    """`values` is (samples, columns). Bits are sorted by source, and `starts` has the first for each 16 columns."""
    n_samples, n_columns = values.shape
    tile = scratch(TILE * 64, values.dtype).reshape(TILE, 64)
    for word in range(-(-n_samples // 64)):
        top = word * 64
        n_rows = min(64, n_samples - top)
        for group in range(len(starts) - 1):
            first = group * TILE
            for line in range(TILE * values.itemsize):
                prefetch(values, (top + 64) * n_columns + 64 * first + line * 64 // values.itemsize)
            if starts[group] == starts[group + 1]:
                continue
            # The last tile of a row runs on into the next row, so the very last rows go one value at a time.
            if values.itemsize == 1 and (top + 63) * n_columns + first + TILE <= values.size:
                transpose_bytes(values, top * n_columns + first, n_columns, tile)
            else:
                for row in range(n_rows):
                    for column in range(min(TILE, n_columns - first)):
                        tile[column, row] = values[top + row, first + column]
            for i in range(np.uint64(starts[group]), np.uint64(starts[group + 1])):
                x = load(tile, sources[i] % TILE * 64, 64)
                planes[word >> 3, order[i], word & 7] = at_least((x - tests[i, 0]) & tests[i, 1], tests[i, 2])
