"""A bank of integer filters that slides along a signal, with the activation that follows it."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ramnet import limits
from ramnet.errors import InputError, LimitError
from ramnet.integers import Array, Range, exact, magnitude

LOG_FRACTION_BITS = 3


class Activation(IntEnum):
    """What a filter does to each of its responses x.

    Attributes
    ----------
    NONE
        x.
    ABSOLUTE
        |x|.
    POSITIVE
        x cut at zero: max(x, 0).
    LOG
        8 · log₂(|x| + 1) in straight pieces: the place of the top one of |x| + 1, and then the three bits below it.

    Examples
    --------
    >>> Activation.LOG.apply(np.array([0, 1, 2, -7, 1000])).tolist()
    [0, 8, 12, 24, 79]
    """

    NONE = 0
    ABSOLUTE = 1
    POSITIVE = 2
    LOG = 3

    def apply(self, responses: Array) -> Array:
        """The reference, for an array of any shape."""
        if self is Activation.NONE:
            return responses
        if self is Activation.POSITIVE:
            return np.maximum(responses, 0)
        if self is Activation.ABSOLUTE:
            return np.abs(responses)
        magnitudes = np.abs(responses) + 1
        top_places = np.frexp(magnitudes)[1].astype(np.int64) - 1
        fractions = (magnitudes << LOG_FRACTION_BITS >> top_places) - (1 << LOG_FRACTION_BITS)
        return np.asarray((top_places << LOG_FRACTION_BITS) + fractions)

    def output_range(self, lowest: int, highest: int) -> Range:
        """The range of its results, given that of the responses."""
        ends = self.apply(np.array([lowest, highest, min(max(0, lowest), highest)]))
        return int(ends.min()), int(ends.max())


class Support(NamedTuple):
    """The smallest block of a filter's taps outside which all are 0."""

    taps: range
    channels: range

    @property
    def size(self) -> int:
        return len(self.taps) * len(self.channels)


@dataclass(frozen=True, eq=False)
class FilterBank:
    """Filters that slide along one map of shape (positions, channels), and make another with a channel for each filter.

    At position p, filter f adds `taps[f, k, c] * map[p * stride + k * dilation, c]` over k and c to `offsets[f]`. The
    sum is shifted right, saturated and put through the activation. There is no padding: the positions are those at
    which all taps lie inside the map.

    Parameters
    ----------
    taps : array of shape (filters, length, channels)
        Signed integers of at most 8 bits.
    offsets : array of shape (filters,), optional
        0 by default.
    source : int, default 0
        The map that it reads: 0 for the window itself, and n for the output of the front end's nth bank, from 1.
    stride : int, default 1
        The step from one position to the next.
    dilation : int, default 1
        The step from one tap to the next.
    shift : int, default 0
        The low bits that are dropped from a sum, rounding down.
    bits : int, default 16
        The sum then saturates at ±(2**(bits - 1) - 1). From 2 to 32.
    activation : Activation, default NONE

    Examples
    --------
    >>> slopes = FilterBank([[[-1], [1]]], activation=Activation.ABSOLUTE)
    >>> slopes.apply(np.array([[[1], [4], [2]]]))[0].tolist()
    [[3], [2]]
    """

    taps: Array
    offsets: Array = None  # type: ignore[assignment]
    _: KW_ONLY
    source: int = 0
    stride: int = 1
    dilation: int = 1
    shift: int = 0
    bits: int = 16
    activation: Activation = Activation.NONE

    def __post_init__(self) -> None:
        taps = exact(self.taps, "a bank's taps")
        if taps.ndim != 3 or not taps.size or magnitude(taps) > limits.MAX_TAP:
            raise InputError(f"a bank needs (filters, length, channels) taps of at most ±{limits.MAX_TAP}.")
        if taps[0].size > limits.MAX_WINDOW:
            raise LimitError(f"a filter has {taps[0].size:,} taps; the limit is {limits.MAX_WINDOW:,}. Shorten it.")
        offsets = exact([0] * len(taps) if self.offsets is None else self.offsets, "a bank's offsets")
        if offsets.shape != taps.shape[:1] or magnitude(offsets) >= 2**62:
            raise InputError("a bank needs one offset for each filter, of at most 62 bits.")
        vars(self).update(
            taps=taps,
            offsets=offsets,
            source=limits.check_whole("a bank's source", self.source, 0),
            stride=limits.check_whole("a bank's stride", self.stride, 1, limits.MAX_WINDOW),
            dilation=limits.check_whole("a bank's dilation", self.dilation, 1, limits.MAX_WINDOW),
            shift=limits.check_whole("a bank's shift", self.shift, 0, 62),
            bits=limits.check_whole("a bank's bits", self.bits, 2, limits.MAX_CHANNEL_BITS),
            activation=Activation(self.activation),
        )

    def __len__(self) -> int:
        return len(self.taps)

    @property
    def reach(self) -> int:
        """The positions of its source from the first tap to the last."""
        return int(self.taps.shape[1] - 1) * self.dilation + 1

    def output_length(self, source_length: int) -> int:
        """The positions of its output, given those of its source."""
        return (source_length - self.reach) // self.stride + 1

    @cached_property
    def supports(self) -> tuple[Support, ...]:
        """Where each filter has taps. Hardware that walks the taps walks these; a filter of zeros has one tap."""

        def span(is_used: Array) -> range:
            used = np.flatnonzero(is_used)
            return range(used[0], used[-1] + 1) if len(used) else range(1)

        return tuple(Support(span(taps.any(axis=1)), span(taps.any(axis=0))) for taps in self.taps)

    def sum_ranges(self, inputs: Sequence[Range]) -> list[Range]:
        """The range of each filter's sum before the shift, given that of each channel of its source."""
        if len(inputs) != self.taps.shape[2]:
            raise InputError(f"a bank has taps for {self.taps.shape[2]} channels, but its source has {len(inputs)}.")
        lowest, highest = np.array(inputs, dtype=np.int64).T
        plus, minus = self.taps.clip(min=0).sum(axis=1), self.taps.clip(max=0).sum(axis=1)
        ends = plus @ lowest + minus @ highest + self.offsets, plus @ highest + minus @ lowest + self.offsets
        return list(zip(*(end.tolist() for end in ends), strict=True))

    def output_ranges(self, inputs: Sequence[Range]) -> list[Range]:
        """The range of each filter's output, given that of each channel of its source."""
        ends = narrowed(np.array(self.sum_ranges(inputs)), self.shift, self.bits)
        return [self.activation.output_range(*each) for each in ends.tolist()]

    def apply(self, maps: Array) -> Array:
        """The reference: (samples, positions, channels) to (samples, positions, filters)."""
        count = self.output_length(maps.shape[1])
        sums = np.zeros((len(maps), count, len(self)), dtype=np.int64) + self.offsets
        for k in range(self.taps.shape[1]):
            sums += maps[:, k * self.dilation :: self.stride][:, :count].astype(np.int64) @ self.taps[:, k].T
        return self.activation.apply(narrowed(sums, self.shift, self.bits))


def narrowed(sums: Array, shift: int | Array, bits: int | Array) -> Array:
    """Shifted right and saturated. The ends are opposites, so that an absolute value needs no further bit."""
    highest = (1 << bits - 1) - 1
    return np.asarray(np.clip(sums >> shift, -highest, highest))
