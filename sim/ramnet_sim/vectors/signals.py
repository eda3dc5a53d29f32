"""Directed signals: windows for a model with a front end."""

from collections.abc import Iterator
from itertools import islice, zip_longest

import numpy as np

from ramnet.network import Array, Schema
from ramnet.stages import FrontEnd
from ramnet_sim.vectors.extremes import extreme_windows

RANDOM_WINDOWS = 2048
RANDOM_NUMBERS = 1 << 21
"""Long windows get fewer random ones: about this many numbers in all."""


def directed_windows(front_end: FrontEnd, schema: Schema, rng: np.random.Generator, limit: int) -> Array:
    """At most `limit` (windows, steps, channels) port integers. Kinds take turns, so that a few have some of each."""
    extremes = extreme_windows(front_end, schema, rng, max(limit, 1))
    n_random = min(RANDOM_WINDOWS, RANDOM_NUMBERS // extremes[0].size + 16)
    noises = (_random_window(schema, extremes, rng) for _ in range(n_random))
    turns = zip_longest(extremes[::2], noises, extremes[1::2], _test_signals(schema, front_end.window))
    windows = list(islice((window for turn in turns for window in turn if window is not None), limit))
    return np.array(windows, dtype=schema.dtype).reshape(-1, *extremes.shape[1:])


def _test_signals(schema: Schema, length: int) -> Iterator[Array]:
    """Full-scale constants, alternations, steps and impulses, each both ways; then an impulse on each channel alone."""
    ranges: Array = np.array(schema.ranges)
    lowest, highest = ranges[:, 0], ranges[:, 1]
    time, middle = np.arange(length)[:, None], (lowest + highest + 1) // 2
    patterns: list[Array] = [time < 0, time % 2 == 0, time >= length // 2, time % 4 < 2]
    for is_high in patterns:
        yield np.where(is_high, highest, lowest)
        yield np.where(is_high, lowest, highest)
    for step in 0, length - 1, length // 2:
        yield np.where(time == step, highest, middle)
        yield np.where(time == step, lowest, middle)
    yield np.tile(middle, (length, 1))
    for channel in range(len(middle)):
        yield np.where((time == length // 2) & (np.arange(len(middle)) == channel), highest, middle)


def _random_window(schema: Schema, extremes: Array, rng: np.random.Generator) -> Array:
    """Noise, a drift, a tone or an extreme, at any loudness; half the time in bursts, and half the time off centre."""
    lowest, highest = np.array(schema.ranges).T
    middle, half_range = (lowest + highest + 1) / 2, (highest - lowest + 1) / 2
    length, n_channels = shape = extremes.shape[1:]
    match rng.integers(4):
        case 0:
            signal = rng.uniform(-1, 1, shape)
        case 1:
            signal = rng.normal(size=shape).cumsum(axis=0) / np.sqrt(length)
        case 2:
            radians_a_step = np.pi * np.exp(-rng.random(n_channels) * np.log(length))
            signal = np.sin(np.outer(np.arange(length), radians_a_step) + rng.uniform(0, 2 * np.pi, n_channels))
        case _:
            signal = (rng.choice(extremes) - middle) / half_range
    if rng.random() < 0.5:
        n_bursts = rng.integers(2, 9)
        signal = signal * np.exp2(-6 * rng.random(n_bursts))[np.arange(length) * n_bursts // length, None]
    # Squaring favours loud windows: quiet ones soon fall below every threshold.
    signal = signal * half_range ** -(rng.random() ** 2) * np.exp2(rng.uniform(-1, 1, n_channels))
    if rng.random() < 0.5:
        signal = signal + rng.uniform(-1, 1, n_channels) ** 3
    return np.asarray(np.floor(middle + half_range * signal + rng.random(shape)).clip(lowest, highest).astype(np.int64))
