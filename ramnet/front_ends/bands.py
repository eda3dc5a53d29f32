"""Candidates for vibration and sound: the loudness in each of a row of frequency bands, and the shape of that row."""

import numpy as np

from ramnet.front_ends.draft import LARGEST_TAP, Draft, on_each_channel
from ramnet.integers import Array
from ramnet.stages import Activation, Statistic

SHORTEST_FILTER = 12
MOST_POSITIONS = 512
MOST_FILTERS = 256
"""Of one bank. A signal of many channels gets fewer bands."""
FRAMES = 60
"""A long window's loudness is measured about this many times."""
WARPED_BANDS = 24
CEPSTRAL_FILTERS = 12
OF_LOUDNESS = Statistic.SUM, Statistic.MAXIMUM, Statistic.MINIMUM


def add_even_bands(draft: Draft) -> None:
    """Offer bands of equal width: narrow ones with long filters, and wide ones with filters that cost less."""
    for length in min(draft.window * 3 // 8, 96), min(draft.window // 8, 32):
        count = min(length // 3, MOST_FILTERS // 2 // draft.channels(0))
        if length >= SHORTEST_FILTER and count >= 2:
            centres, lengths = (np.arange(count) + 0.5) / (2 * count), np.full(count, min(length, 4 * count))
            _add(draft, centres, lengths, max(length // 6, draft.window // MOST_POSITIONS))


def add_warped_bands(draft: Draft) -> int:
    """Offer bands that widen as they rise, like those of the ear, and return the map of their loudness."""
    count = max(min(WARPED_BANDS, MOST_FILTERS // 2 // draft.channels(0)), 1)
    # The first band has about a hundredth of the window's cycles. Spacing is even below the knee, and geometric above.
    knee = min(700 / draft.window, 0.0875)
    edges = np.geomspace(knee, knee + 0.5, count + 2) - knee
    lengths = np.minimum(np.round(2.4 / (edges[2:] - edges[:-2])), draft.window // 8).astype(np.int64)
    return _add(draft, edges[1:-1], lengths, max(int(lengths.min()), draft.window // (4 * FRAMES)))


def _add(draft: Draft, centres: Array, lengths: Array, stride: int) -> int:
    """A cosine and a sine filter for each band; then the logarithm of |cosine| + |sine|, summed over a frame."""
    n_channels = draft.channels(0)
    waves = [
        _wave(centre, length, phase, int(lengths.max()))
        for centre, length in zip(centres, lengths, strict=True)
        for phase in (0, np.pi / 2)
    ]
    magnitudes = draft.add_bank(0, on_each_channel(waves, n_channels), stride=stride, activation=Activation.ABSOLUTE)
    positions = draft.length(magnitudes)
    frame = max(round(positions / FRAMES), min(positions, 3))
    pairs = np.repeat(np.eye(len(centres) * n_channels, dtype=np.int64), 2, axis=1)
    sums = np.repeat(pairs[:, None, :], frame, axis=1)
    loudness = draft.add_bank(magnitudes, sums, stride=frame, activation=Activation.LOG)
    draft.add_pools(loudness, OF_LOUDNESS, finest=8)
    if len(centres) > 2:
        cepstrum = draft.add_bank(loudness, _cosines(len(centres), n_channels))
        draft.add_pools(cepstrum, OF_LOUDNESS, finest=8)
    return loudness


def _cosines(n_bands: int, n_channels: int) -> Array:
    """Filters across each channel's bands, which give its cepstrum. Their taps add up to 0, so gain does not matter."""
    orders = np.arange(1, min(CEPSTRAL_FILTERS + 1, n_bands))
    taps = _rounded(np.cos(np.pi * np.outer(orders, np.arange(n_bands) + 0.5) / n_bands))
    return np.kron(np.eye(n_channels, dtype=np.int64), taps)[:, None, :]


def _wave(frequency: float, length: int, phase: float, room: int) -> Array:
    """A Hann-windowed wave in the middle of `room` taps. They add up to 0, so a sensor's offset does not matter."""
    envelope = np.hanning(length + 2)[1:-1]
    wave = envelope * np.cos(2 * np.pi * frequency * (np.arange(length) - (length - 1) / 2) + phase)
    wave -= envelope * wave.sum() / envelope.sum()
    before = (room - length) // 2
    return np.pad(_rounded(wave), (before, room - length - before))


def _rounded(waves: Array) -> Array:
    """Rounding the running sum keeps the total, and moves the rounding noise away from the loud, low frequencies."""
    scaled = waves * (LARGEST_TAP - 0.01) / max(np.abs(waves).max(), 1e-9)
    return np.diff(np.round(np.cumsum(scaled, axis=-1)), prepend=0).astype(np.int64)
