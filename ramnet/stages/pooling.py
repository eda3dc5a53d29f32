"""Pooling: one value from a stretch of one channel of a signal or of a filter's output."""

from dataclasses import KW_ONLY, dataclass
from enum import IntEnum

import numpy as np

from ramnet import limits
from ramnet.integers import Array, Range
from ramnet.stages.filters import narrowed


class Statistic(IntEnum):
    """How a pool turns the numbers x in its stretch into one.

    Attributes
    ----------
    SUM, MAXIMUM, MINIMUM
    ABSOLUTE_SUM
        The sum of |x|.
    COUNT
        How many have x > the pool's threshold.

    Examples
    --------
    >>> Pool(0, 0, Statistic.ABSOLUTE_SUM, 0, 2).apply(np.array([[[3], [-4]]])).tolist()
    [7]
    """

    SUM = 0
    MAXIMUM = 1
    MINIMUM = 2
    ABSOLUTE_SUM = 3
    COUNT = 4


@dataclass(frozen=True)
class Pool:
    """One of a front end's values: a statistic of one channel of a map, shifted right and saturated.

    Parameters
    ----------
    source : int
        The map that it reads: 0 for the window itself, and n for the output of the front end's nth bank, from 1.
    channel : int
    statistic : Statistic
    start, stop : int
        It pools the positions from `start` up to but not including `stop`.
    threshold : int, default 0
        For a count.
    shift : int, default 0
        The low bits that are dropped, rounding down.
    bits : int, default 16
        The value then saturates at ±(2**(bits - 1) - 1). From 2 to 32.

    Examples
    --------
    >>> Pool(0, 0, Statistic.COUNT, 1, 4, threshold=2).apply(np.array([[[9], [1], [3], [5]]])).tolist()
    [2]
    """

    source: int
    channel: int
    statistic: Statistic
    start: int
    stop: int
    _: KW_ONLY
    threshold: int = 0
    shift: int = 0
    bits: int = 16

    def __post_init__(self) -> None:
        vars(self).update(
            source=limits.check_whole("a pool's source", self.source, 0),
            channel=limits.check_whole("a pool's channel", self.channel, 0),
            statistic=Statistic(self.statistic),
            start=limits.check_whole("a pool's start", self.start, 0),
            stop=limits.check_whole("a pool's stop", self.stop, self.start + 1),
            threshold=limits.check_whole("a pool's threshold", self.threshold, -(2**32), 2**32),
            shift=limits.check_whole("a pool's shift", self.shift, 0, 62),
            bits=limits.check_whole("a pool's bits", self.bits, 2, limits.MAX_CHANNEL_BITS),
        )

    def __len__(self) -> int:
        return self.stop - self.start

    def statistic_range(self, lowest: int, highest: int) -> Range:
        """The range of the statistic before the shift, given that of its channel."""
        if self.statistic is Statistic.COUNT:
            return 0, len(self)
        if self.statistic is Statistic.ABSOLUTE_SUM:
            return 0, len(self) * max(-lowest, highest)
        return (len(self) * lowest, len(self) * highest) if self.statistic is Statistic.SUM else (lowest, highest)

    def output_range(self, lowest: int, highest: int) -> Range:
        """The range of its value, given that of its channel."""
        low, high = narrowed(np.array(self.statistic_range(lowest, highest)), self.shift, self.bits).tolist()
        return low, high

    def apply(self, maps: Array) -> Array:
        """The reference: (samples, positions, channels) to (samples,)."""
        x = maps[:, self.start : self.stop, self.channel].astype(np.int64)
        match self.statistic:
            case Statistic.SUM:
                pooled = x.sum(axis=1)
            case Statistic.MAXIMUM:
                pooled = x.max(axis=1)
            case Statistic.MINIMUM:
                pooled = x.min(axis=1)
            case Statistic.ABSOLUTE_SUM:
                pooled = np.abs(x).sum(axis=1)
            case Statistic.COUNT:
                pooled = (x > self.threshold).sum(axis=1)
        return narrowed(pooled, self.shift, self.bits)
