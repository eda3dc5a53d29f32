"""The front end, compiled. It works on `LANES` windows at once, so every stride and every sparsity vectorises alike."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ramnet.engine.simd import aligned, at_least, convert, kernel, load, magnitude, splat, store, where
from ramnet.errors import InputError
from ramnet.integers import Array, Range
from ramnet.stages import Activation, FilterBank, FrontEnd, Statistic
from ramnet.stages.filters import LOG_FRACTION_BITS
from ramnet.threads import chunks
from ramnet.windows import Windows

LANES = 32
_ABSOLUTE, _POSITIVE, _LOG = map(int, (Activation.ABSOLUTE, Activation.POSITIVE, Activation.LOG))
_SUM, _MAXIMUM, _MINIMUM, _ABSOLUTE_SUM = (
    int(Statistic[name]) for name in ("SUM", "MAXIMUM", "MINIMUM", "ABSOLUTE_SUM")
)


class _Taps(NamedTuple):
    """A bank's taps that are not 0, filter after filter. `places` are their offsets in the source map."""

    ends: Array
    places: Array
    weights: Array
    offsets: Array

    @classmethod
    def of(cls, bank: FilterBank, dtype: type) -> "_Taps":
        filters, taps, channels = np.nonzero(bank.taps)
        places = (taps * bank.dilation * bank.taps.shape[2] + channels) * LANES
        ends = np.searchsorted(filters, np.arange(len(bank) + 1))
        return cls(ends, places, bank.taps[filters, taps, channels].astype(dtype), bank.offsets.astype(dtype))


class CompiledFrontEnd:
    """From windows to (windows, values). A map lies in memory as (positions, channels, LANES)."""

    def __init__(self, stage: FrontEnd, ranges: Sequence[Range]) -> None:
        self._stage, self._n_channels = stage, len(ranges)
        map_ranges = stage.map_ranges(ranges)
        # Partial sums may wrap, since each whole sum fits.
        held = [*ranges, *(each for bank in stage.banks for each in bank.sum_ranges(map_ranges[bank.source]))]
        self._dtype = np.int32 if all(low >= -(2**31) and high < 2**31 for low, high in held) else np.int64
        self._taps = [_Taps.of(bank, self._dtype) for bank in stage.banks]
        self._shapes = [(t.length, len(each), LANES) for t, each in zip(stage.timings, map_ranges, strict=True)]
        pools = np.array([(column, *vars(pool).values()) for column, pool in enumerate(stage.pools)])
        self._pools = [pools[pools[:, 1] == number] for number in range(len(self._shapes))]

    def __call__(self, integers: Array | Windows) -> Array:
        windows = self._checked(integers)
        maps = [aligned(shape, self._dtype) for shape in self._shapes]
        values = np.empty((len(windows), len(self._stage.pools)), dtype=np.int32)
        for rows in chunks(len(windows), LANES):
            self._fill(maps, windows[rows])
            for each, pools in zip(maps, self._pools, strict=True):
                _pool(each, pools, values[rows])
        return values

    def last_map(self, integers: Array | Windows) -> Array:
        """The last bank's output, as (windows, positions, channels)."""
        windows = self._checked(integers)
        maps = [aligned(shape, self._dtype) for shape in self._shapes]
        result = np.empty((len(windows), *self._shapes[-1][:2]), dtype=self._dtype)
        for rows in chunks(len(windows), LANES):
            self._fill(maps, windows[rows])
            result[rows] = np.moveaxis(maps[-1], 2, 0)[: rows.stop - rows.start]
        return result

    def _checked(self, integers: Array | Windows) -> Windows:
        wanted = self._stage.window, self._n_channels
        if integers.shape[1:] != wanted:
            raise InputError(f"the engine takes (windows, {wanted[0]}, {wanted[1]}) integers, not {integers.shape}.")
        return Windows.of(integers)

    def _fill(self, maps: list[Array], windows: Windows) -> None:
        _gather(windows.signal, np.resize(windows.starts, LANES), maps[0])
        for bank, taps, result in zip(self._stage.banks, self._taps, maps[1:], strict=True):
            _filter(maps[bank.source], bank.stride, *taps, result)
            _finish(result.reshape(-1), bank.shift, bank.bits, int(bank.activation))


@kernel
def _gather(signal: Array, starts: Array, result: Array) -> None:
    """Copy the windows that begin at `starts` of a (steps, channels) signal into the lanes of a map."""
    for step in range(result.shape[0]):
        for channel in range(result.shape[1]):
            for lane in range(LANES):
                result[step, channel, lane] = signal[starts[lane] + step, channel]


@kernel
def _filter(
    source: Array, stride: int, ends: Array, places: Array, weights: Array, offsets: Array, result: Array
) -> None:
    """Each filter's sum at each position."""
    n_positions, n_filters, _ = result.shape
    for position in range(n_positions):
        first = position * stride * source.shape[1] * LANES
        for f in range(n_filters):
            sums = splat(offsets[f], LANES)
            for tap in range(np.uint64(ends[f]), np.uint64(ends[f + 1])):
                sums = sums + load(source, first + places[tap], LANES) * weights[tap]
            store(result, (position * n_filters + f) * LANES, sums)


@kernel
def _finish(sums: Array, shift: int, bits: int, activation: int) -> None:
    """Shift, saturate and activate in place."""
    highest = (1 << bits - 1) - 1
    lowest = 0 if activation == _POSITIVE else -highest
    is_absolute = activation in (_ABSOLUTE, _LOG)
    for i in range(len(sums)):
        response = min(max(sums[i] >> shift, lowest), highest)
        sums[i] = abs(response) if is_absolute else response
    if activation == _LOG:
        for i in range(len(sums)):
            # A double's exponent and its first fraction bits are just this logarithm.
            word = np.float64(sums[i] + 1).view(np.int64)
            sums[i] = (word >> 52 - LOG_FRACTION_BITS) - (1023 << LOG_FRACTION_BITS)


@kernel
def _pool(source: Array, pools: Array, values: Array) -> None:
    """Fill the columns of the (windows, values) that are pooled from one map.

    Each of the `pools` is a column's index, and then the fields of its `Pool`.
    """
    pooled = np.empty(LANES, dtype=np.int64)
    for column, _, channel, statistic, start, stop, threshold, shift, bits in pools:
        for lane in range(LANES):
            pooled[lane] = source[start, channel, lane] if statistic in (_MAXIMUM, _MINIMUM) else 0
        so_far = load(pooled, 0, LANES)
        for position in range(start, stop):
            x = convert(load(source, (position * source.shape[1] + channel) * LANES, LANES), np.int64)
            if statistic == _SUM:
                so_far = so_far + x
            elif statistic == _MAXIMUM:
                so_far = where(at_least(x, so_far), x, so_far)
            elif statistic == _MINIMUM:
                so_far = where(at_least(x, so_far), so_far, x)
            elif statistic == _ABSOLUTE_SUM:
                so_far = so_far + magnitude(x)
            else:
                so_far = where(at_least(x, threshold + 1), so_far + 1, so_far)
        store(pooled, 0, so_far)
        highest = (1 << bits - 1) - 1
        for lane in range(len(values)):
            values[lane, column] = min(max(pooled[lane] >> shift, -highest), highest)
