"""The front end for images, compiled. It works on `LANES` images at once, so only the taps that are not 0 take time."""

import math

import numpy as np

from ramnet.engine.simd import aligned, at_least, kernel, larger, load, splat, store, where
from ramnet.errors import InputError
from ramnet.integers import Array
from ramnet.stages import Convolutions
from ramnet.threads import chunks
from ramnet.windows import Windows

LANES = 16


def tap_places(taps: tuple[Array, ...], n_filters: int, shape: tuple[int, ...]) -> tuple[Array, Array]:
    """For taps at these filters, rows, columns and channels, in order: where each filter's end, and their offsets.

    The offsets are from a window's first number, in a map of this shape that has `LANES` numbers at each place.
    """
    filters, *place = taps
    offsets = np.ravel_multi_index(place, shape) * LANES
    return np.searchsorted(filters, np.arange(n_filters + 1)), offsets.astype(np.int32)


class CompiledConvolutions:
    """From (images, pixels, channels) to (images, values). A map lies in memory as (height, width, channels, LANES)."""

    def __init__(self, stage: Convolutions) -> None:
        self._stage, self._layers = stage, []
        for layer, shape in zip(stage.layers, stage.shapes, strict=False):
            taps, levels = np.nonzero(layer.taps), layer.levels
            numbers = (each.astype(np.int32) for each in (layer.taps[taps], levels.offsets, levels.shifts.clip(max=31)))
            self._layers.append((*tap_places(taps, len(layer), shape), *numbers, levels.top))

    def __call__(self, integers: Array | Windows) -> Array:
        stage, pixels = self._stage, self._stage.pixels
        if integers.shape[1:] != (stage.window, len(pixels)):
            wanted = f"(images, {stage.window}, {len(pixels)})"
            raise InputError(f"the convolutions take {wanted} integers, not {integers.shape}.")
        images, maps = Windows.of(integers), [aligned((*shape, LANES), np.int32) for shape in stage.shapes]
        maps[0][:], signal = 0, np.asarray(images.signal)
        values = np.empty((len(images), math.prod(stage.shapes[-1])), dtype=np.uint8)
        for rows in chunks(len(images), LANES):
            first = maps[0].reshape(stage.window, len(pixels), LANES)
            _fill_levels(signal, images.starts[rows], pixels.offsets, pixels.shifts, pixels.top, first)
            for layer, source, target in zip(self._layers, maps, maps[1:], strict=False):
                _convolve(source, *layer, target)
            values[rows] = maps[-1].reshape(-1, LANES).T[: rows.stop - rows.start]
        return values


@kernel
def _fill_levels(signal: Array, starts: Array, offsets: Array, shifts: Array, top: int, levels: Array) -> None:
    for lane, start in enumerate(starts):
        image = signal[start : start + len(levels)]
        for channel in range(len(offsets)):
            offset, shift = offsets[channel], shifts[channel]
            for pixel in range(len(levels)):
                levels[pixel, channel, lane] = min(max(np.int64(image[pixel, channel]) + offset >> shift, 0), top)


@kernel
def _convolve(
    source: Array, ends: Array, places: Array, taps: Array, offsets: Array, shifts: Array, top: int, target: Array
) -> None:
    right, down, done = source.shape[2] * LANES, source.shape[1] * source.shape[2] * LANES, 0
    for y, x in np.ndindex(target.shape[:2]):
        corner = 2 * y * down + 2 * x * right
        for f in range(len(offsets)):
            a = b = c = d = splat(offsets[f], LANES)
            for index in range(np.uint64(ends[f]), np.uint64(ends[f + 1])):
                place, tap = corner + places[index], taps[index]
                a = a + load(source, place, LANES) * tap
                b = b + load(source, place + right, LANES) * tap
                c = c + load(source, place + down, LANES) * tap
                d = d + load(source, place + down + right, LANES) * tap
            level = larger(larger(larger(a, b), larger(c, d)), 0) >> shifts[f]
            store(target, done, where(at_least(level, top), splat(np.int32(top), LANES), level))
            done += LANES
