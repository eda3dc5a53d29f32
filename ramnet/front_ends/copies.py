"""Altered copies of windows, for `augment`."""

import numpy as np

from ramnet.engine.simd import kernel
from ramnet.integers import Array, Range
from ramnet.windows import Windows

SHIFT = 0.1
"""A copy moves by up to this share of the window."""
STRETCH, GAIN = 0.12, 0.3
"""The logarithms of its speed and of its size change by up to this much."""
NOISE = 0.1
"""It gets white noise of up to this share of its own spread."""


def altered(windows: Windows, ranges: list[Range], rng: np.random.Generator) -> Array:
    """Each window shifted, stretched, scaled about its mean and with noise added, as (windows, steps, channels)."""
    originals = np.asarray(windows)
    count, length, n_channels = originals.shape
    shifts, speeds = rng.uniform(-SHIFT, SHIFT, count) * length, np.exp(rng.uniform(-STRETCH, STRETCH, count))
    gains, noise_levels = np.exp(rng.uniform(-GAIN, GAIN, count)), NOISE * rng.random(count) ** 2
    noise = rng.standard_normal((2 * length, n_channels))
    result = np.empty_like(originals)
    _alter(
        originals,
        shifts,
        speeds,
        gains,
        noise_levels,
        noise,
        rng.integers(length, size=count),
        np.array(ranges),
        result,
    )
    return result


@kernel
def _alter(
    windows: Array,
    shifts: Array,
    speeds: Array,
    gains: Array,
    noise_levels: Array,
    noise: Array,
    noise_starts: Array,
    ranges: Array,
    result: Array,
) -> None:
    """Steps are interpolated linearly, and a window is mirrored at its ends."""
    count, length, n_channels = windows.shape
    last = length - 1
    for i in range(count):
        for c in range(n_channels):
            x = windows[i, :, c].astype(np.float64)
            mean, level = x.mean(), noise_levels[i] * x.std()
            for step in range(length):
                place = abs((step - last / 2) * speeds[i] + last / 2 + shifts[i])
                place = max(last - abs(last - place), 0)
                before = np.uint64(place)
                reading = x[before] + (x[min(before + np.uint64(1), np.uint64(last))] - x[before]) * (place - before)
                reading = mean + gains[i] * (reading - mean) + level * noise[noise_starts[i] + step, c]
                result[i, step, c] = min(max(np.floor(reading + 0.5), ranges[c, 0]), ranges[c, 1])
