"""From a microphone's words to one channel of a model's steps: the exact integer model of `Decimator`."""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ramnet.integers import Array

WORD_BITS = 24
MEAN_SHIFT = 10
"""The running mean that is taken away follows the last 2**10 words. That is a high-pass filter at 4 to 8 Hz."""
TAP_BITS = 16
SPAN, KAISER_BETA = 19, 5.9
"""The filter spans so many steps. It is flat to 0.4 of the rate, and 60 dB down from 0.6 of it."""


@dataclass(frozen=True)
class Decimation:
    """Takes away the offset, amplifies, and then gives `up` steps for every `down` words through a polyphase filter.

    With a `gain` of 1, the full scale of a word becomes that of a signed step of `bits` bits. Louder sound saturates.
    """

    up: int
    down: int
    gain: int
    """A power of two."""
    bits: int

    @cached_property
    def taps(self) -> Array:
        """(up, words): for each phase, the weight of the newest word first."""
        factor = max(self.up, self.down)
        n_words = -(-(SPAN * factor + 2) // self.up)
        length = n_words * self.up
        response = np.sinc((np.arange(length) - (length - 1) / 2) / factor) * np.kaiser(length, KAISER_BETA)
        response *= self.up / response.sum()
        return np.asarray(np.rint(np.ldexp(response, self._fraction_bits)), dtype=np.int64).reshape(n_words, self.up).T

    @property
    def _fraction_bits(self) -> int:
        """The largest tap is about up / down, or 1 if that is less. It takes a quarter to a half of its range."""
        return TAP_BITS - 3 + max(self.down // self.up, 1).bit_length()

    @property
    def n_words(self) -> int:
        """The words that a step is made of. The first step waits for so many."""
        return int(self.taps.shape[1])

    @property
    def delay(self) -> float:
        """The number of the word that is in the middle of the first step's filter."""
        return self.n_words - 1 - (self.taps.size - 1) / (2 * self.up)

    @property
    def filter_bits(self) -> int:
        """The width of the words that are filtered. 16 bits take one block RAM and one multiplier in any FPGA."""
        return min(max(self.bits, 16), WORD_BITS)

    @property
    def shift(self) -> int:
        """From the filter's sum to a step."""
        return self._fraction_bits + self.filter_bits - self.bits

    def apply(self, words: Array) -> Array:
        """All the steps that these signed words give."""
        sums = accumulate(words.tolist(), lambda total, word: total + word - (total >> MEAN_SHIFT), initial=0)
        centred = words - (np.fromiter(sums, np.int64, len(words)) >> MEAN_SHIFT)
        amplified = _saturate(centred * self.gain >> WORD_BITS - self.filter_bits, self.filter_bits)
        if len(words) < self.n_words:
            return np.empty(0, dtype=np.int64)
        histories = sliding_window_view(amplified, self.n_words)[:, ::-1]
        totals = np.empty(-(-len(histories) * self.up // self.down), dtype=np.int64)
        for step in range(self.up):  # Every `up` steps, the phase repeats.
            first, phase = divmod(step * self.down, self.up)
            totals[step :: self.up] = histories[first :: self.down] @ self.taps[phase]
        return _saturate(totals + (1 << self.shift - 1) >> self.shift, self.bits)


def _saturate(values: Array, bits: int) -> Array:
    return values.clip(-(1 << bits - 1), (1 << bits - 1) - 1)
