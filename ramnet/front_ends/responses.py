"""What a front end's filters pass, and which channels they read, worked out from their taps."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ramnet.integers import Array
from ramnet.stages import Activation, FrontEnd

LEAST_FREQUENCIES = 2048


@dataclass(frozen=True)
class Band:
    """Where a filter's gain peaks, and the stretch around that in which it stays within 3 dB."""

    low: float
    peak: float
    high: float

    @classmethod
    def of(cls, gains: Array, rate: float) -> Self:
        peak = int(gains.argmax())
        weak = np.flatnonzero(gains < gains[peak] / np.sqrt(2))
        low, high = weak[weak < peak].max(initial=-1) + 1, weak[weak > peak].min(initial=len(gains)) - 1
        return cls(*(int(index) * rate / 2 / (len(gains) - 1) for index in (low, peak, high)))


def channel_shares(front_end: FrontEnd, n_channels: int) -> list[Array]:
    """For each map, (its channels, the signal's channels): what each is made of, by the size of the taps on the way."""
    shares = [np.eye(n_channels)]
    for bank in front_end.banks:
        sizes = np.abs(bank.taps).sum(axis=1)
        shares.append(sizes / sizes.sum(axis=1, keepdims=True).clip(min=1) @ shares[bank.source])
    return shares


def value_shares(front_end: FrontEnd, n_channels: int) -> Array:
    """The same as (values, the signal's channels)."""
    shares = channel_shares(front_end, n_channels)
    return np.array([shares[pool.source][pool.channel] for pool in front_end.pools])


def impulse_responses(front_end: FrontEnd, n_channels: int) -> dict[int, Array]:
    """By bank number, the (filters, steps, channels) taps on the window that give its sums, up to a factor.

    Only banks with no activation between them and the window have any. Rounding and saturation are left aside.
    """
    responses = {0: np.eye(n_channels)[:, None, :]}
    for number, bank in enumerate(front_end.banks, start=1):
        is_rectified = bank.source > 0 and front_end.banks[bank.source - 1].activation is not Activation.NONE
        if is_rectified or bank.source not in responses:
            continue
        source, spacing = responses[bank.source], bank.dilation * front_end.timings[bank.source].stride
        response = np.zeros((len(bank), front_end.timings[number].reach, n_channels))
        for k in range(bank.taps.shape[1]):
            response[:, k * spacing : k * spacing + source.shape[1]] += np.tensordot(bank.taps[:, k], source, 1)
        responses[number] = np.ldexp(response, -np.frexp(np.abs(response).max())[1])  # Exact, and cannot overflow.
    del responses[0]
    return responses


def gains(response: Array) -> Array:
    """A (steps, channels) impulse response's gain from 0 to half the sampling rate. Its channels' powers are added."""
    size = max(1 << (8 * len(response)).bit_length(), 2 * LEAST_FREQUENCIES)
    return np.asarray(np.linalg.norm(np.fft.rfft(response[:, response.any(axis=0)], size, axis=0), axis=1))
