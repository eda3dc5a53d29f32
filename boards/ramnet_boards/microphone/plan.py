"""Choosing a microphone's clock and its decimation for a model."""

import math
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from ramnet.errors import InputError
from ramnet.network import Array, Schema
from ramnet_boards.microphone.decimation import Decimation
from ramnet_boards.microphone.decimator import memory_sizes
from ramnet_boards.microphone.i2s import FRAME_BITS
from ramnet_hdl import Options, Resources
from ramnet_hdl.block_ram import block_rams

LOWEST_FRAME_RATE, HIGHEST_FRAME_RATE = 23_000, 50_000
"""The INMP441 takes 7.8 to 50 kHz, and the ICS-43434 takes 23 to 51.6 kHz."""
LEAST_DIVIDER = 2
MAX_RATE_ERROR = 0.005
MAX_FACTOR = 64
"""Of `up` and `down`, with which the filter grows."""
LEAST_OVERSAMPLING = 0.95
"""A microphone's frames may be this much slower than the steps. It then still passes 0.4 of their rate."""
DEFAULT_GAIN, MAX_GAIN = 16, 4096


@dataclass(frozen=True)
class Microphone:
    """How a board takes a model's signal from I2S microphones, one for each channel. `Microphone.of` plans it.

    The bit clock SCK is the board's clock divided by a whole number, so it has no jitter. A filter then converts the
    microphone's frames to time steps at the model's rate.

    Parameters
    ----------
    schema : Schema
        The model's.
    clock_hz : float
        The board's clock.
    divider : int
        The board's clocks in a period of SCK.
    up, down : int
        There are `up` time steps for every `down` frames.
    gain : int
        A power of two. With 1, the microphone's full scale becomes that of the model's input.

    Examples
    --------
    >>> from dataclasses import replace
    >>> from ramnet import Schema
    >>> from ramnet.windows import Windowing
    >>> from ramnet_boards import Microphone
    >>> schema = replace(Schema.uniform(1, "ab", bits=16, signed=True), windowing=Windowing(256, 256, rate=8000))
    >>> microphone = Microphone.of(schema, 12e6)
    >>> round(microphone.frame_rate), microphone.up, microphone.down, round(microphone.rate)
    (26786, 3, 10, 8036)
    """

    schema: Schema
    clock_hz: float
    divider: int
    up: int
    down: int
    gain: int

    name: ClassVar = "i2s"

    @classmethod
    def of(cls, schema: Schema, clock_hz: float, gain: int | None = None) -> Self:
        """Plan the microphone with the shortest filter whose rate is within 0.5% of the model's."""
        assert schema.windowing and schema.windowing.rate
        _check_channels(schema)
        gain = DEFAULT_GAIN if gain is None else gain
        if gain not in [1 << places for places in range(MAX_GAIN.bit_length())]:
            raise InputError(f"--gain is {gain}. Give a power of two from 1 to {MAX_GAIN}, such as {DEFAULT_GAIN}.")
        rate, fastest = schema.windowing.rate, clock_hz / FRAME_BITS
        slowest = max(LOWEST_FRAME_RATE, LEAST_OVERSAMPLING * rate)
        dividers = range(max(math.ceil(fastest / HIGHEST_FRAME_RATE), LEAST_DIVIDER), int(fastest / slowest) + 1)
        for down in range(1, MAX_FACTOR + 1):
            ups = {divider: max(round(rate * down * divider / fastest), 1) for divider in dividers}
            each = [cls(schema, clock_hz, divider, up, down, gain) for divider, up in ups.items()]
            if near := [microphone for microphone in each if abs(microphone.rate_error) <= MAX_RATE_ERROR]:
                return min(near, key=lambda microphone: abs(microphone.rate_error))
        raise InputError(
            f"an I2S microphone on a clock of {clock_hz / 1e6:g} MHz cannot give the model's {rate:,g} steps a second "
            f"to within {MAX_RATE_ERROR:.1%}. Train on recordings at a rate from 1,000 to 48,000 Hz, such as 8,000, "
            "or give your own sensor as --source module:Component."
        )

    @property
    def frame_rate(self) -> float:
        """The microphone's own sampling rate, in Hz."""
        return self.clock_hz / self.divider / FRAME_BITS

    @property
    def rate(self) -> float:
        """The steps a second that the core really gets."""
        return self.frame_rate * self.up / self.down

    @property
    def rate_error(self) -> float:
        """By what share `rate` is above the model's."""
        assert self.schema.windowing and self.schema.windowing.rate
        return self.rate / self.schema.windowing.rate - 1

    @property
    def interval(self) -> int:
        """The least clocks from one step to the next."""
        return self.divider * FRAME_BITS * self.down // self.up - 1

    @property
    def decimations(self) -> list[Decimation]:
        """Each channel's. A narrower input saturates sooner, so that both have one scale."""
        whole_bits = [rule.bits - rule.fraction_bits for rule in self.schema.inputs]
        return [
            Decimation(self.up, self.down, self.gain << max(whole_bits) - own, rule.bits)
            for rule, own in zip(self.schema.inputs, whole_bits, strict=True)
        ]

    def steps(self, words: Array) -> Array:
        """Exactly the (steps, channels) integers that the core gets from (frames, channels) words of 24 bits."""
        return np.column_stack([each.apply(words[:, channel]) for channel, each in enumerate(self.decimations)])

    def resources(self, options: Options) -> Resources:
        """About what the receiver and the filters take of the FPGA."""
        total = Resources(luts=50, flip_flops=50)
        for decimation in self.decimations:
            ring, taps = memory_sizes(decimation)
            blocks = block_rams(*ring, options.family, rom=False) + block_rams(*taps, options.family, rom=True)
            total += Resources(luts=260, flip_flops=150, block_rams=blocks)
            if options.family != "ice40" or options.ultraplus:
                total += Resources(multipliers=1 if decimation.filter_bits <= 16 else 2)
            else:
                total += Resources(luts=48 * decimation.filter_bits, flip_flops=32)
        return total


def _check_channels(schema: Schema) -> None:
    remedy = "Train on mono or stereo WAV files, or give your own sensor as --source module:Component."
    if len(schema.inputs) > 2:
        raise InputError(f"the model has {len(schema.inputs)} channels, and an I2S bus has at most 2. {remedy}")
    for rule in schema.inputs:
        if not (rule.signed and rule.is_quantity):
            raise InputError(f"a microphone gives signed readings, unlike the model's channel {rule.name!r}. {remedy}")
