"""The page's two kinds of chart: histograms, which the template draws, and pictures."""

import base64
import io
from dataclasses import dataclass
from typing import Self

import numpy as np
from PIL import Image

from ramnet.network import Array

MOST_BINS = 40
_RAMP = np.array([(241, 245, 249), (147, 197, 253), (37, 99, 235), (23, 37, 84)])
"""From none to most."""
_SIGNED_RAMP = np.array([(217, 83, 8), (241, 245, 249), (37, 99, 235)])


@dataclass(frozen=True)
class Histogram:
    """`counts[s][i]` is series s in the bin that starts at `starts[i]`. The series are stacked."""

    starts: list[int]
    step: int
    counts: list[list[int]]

    @classmethod
    def of(cls, *series: Array, span: tuple[int, int] | None = None, weights: Array | None = None) -> Self:
        """Of whole numbers, in bins of one round width."""
        values = np.concatenate(series)
        lowest, highest = span or (int(values.min()), int(values.max()))
        step = round_step((highest - lowest + 1) / MOST_BINS)
        starts = range(lowest // step * step, highest + 1, step)
        bins = ((each.astype(np.int64).clip(lowest, highest) - starts[0]) // step for each in series)
        return cls(list(starts), step, [np.bincount(each, weights, len(starts)).astype(int).tolist() for each in bins])

    def share(self, value: int) -> float:
        """How far along the bins a value lies, from 0 to 1."""
        return min(max((value - self.starts[0]) / (self.step * len(self.starts)), 0), 1)

    @property
    def top(self) -> int:
        """A round number at or above the highest stack."""
        highest = int(np.sum(self.counts, axis=0).max())
        step = round_step(highest / 10)
        return max(-(-highest // step) * step, 1)

    @property
    def ticks(self) -> list[int]:
        """The starts that get a label."""
        gap = self.step * round_step(len(self.starts) / 6)
        return [start for start in self.starts if start % gap == 0]


def round_step(least: float) -> int:
    """The first of 1, 2, 5, 10, 20, … that is no less than `least`."""
    return next(step for power in range(30) for digit in (1, 2, 5) if (step := digit * int(10**power)) >= least)


def picture(values: Array) -> str:
    """A data address for a PNG with one pixel for each value, darker for more."""
    return _address(values / (values.max() or 1), _RAMP)


def share_picture(shares: Array) -> str:
    """The same on a scale from 0 to 1, so that pictures compare."""
    return _address(shares, _RAMP)


def signed_picture(values: Array) -> str:
    """The same in orange below 0, and blue above."""
    return _address(0.5 + values / (2 * np.abs(values).max() or 1), _SIGNED_RAMP)


def colour_picture(values: Array) -> str:
    """The same for signed (height, width, 3) values of red, green and blue. Where all three are 0 it is grey."""
    return _png(127.5 + 127.5 * values / (np.abs(values).max() or 1))


def _address(shares: Array, ramp: Array) -> str:
    return _png(np.dstack([np.interp(shares * (len(ramp) - 1), range(len(ramp)), channel) for channel in ramp.T]))


def _png(colours: Array) -> str:
    file = io.BytesIO()
    Image.fromarray(colours.astype(np.uint8)).save(file, "PNG")
    return "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()
