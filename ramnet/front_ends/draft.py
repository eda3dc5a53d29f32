"""A front end while candidates are added to it. It sizes every shift and threshold from a sample of windows."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ramnet.integers import Array
from ramnet.stages import FilterBank, FrontEnd, Pool, Statistic

BITS = 16
"""The width of every map and value: one word of a block RAM, and one side of a small multiplier."""
HEADROOM = 2
"""Numbers up to this many times the largest in the sample do not saturate."""
LARGEST_TAP = 7
"""Taps have four bits. Wider ones gain little, and fewer fit a block RAM."""
MOST_CANDIDATES = 8000
COUNT_QUANTILES = 0.2, 0.5, 0.8


class Draft:
    """`maps` has every map of the sample, as (windows, positions, channels)."""

    def __init__(self, sample: Array) -> None:
        self.window = int(sample.shape[1])
        self.maps = [sample.astype(np.int64)]
        self.banks: list[FilterBank] = []
        self.pools: list[Pool] = []

    def copy(self) -> "Draft":
        other = Draft(self.maps[0])
        other.maps, other.banks, other.pools = list(self.maps), list(self.banks), list(self.pools)
        return other

    def thinned(self, rng: np.random.Generator) -> FrontEnd:
        """The stage of at most `MOST_CANDIDATES` pools. The maps that have the most lose some, and first of parts."""
        sources = np.array([pool.source for pool in self.pools])
        is_part = np.array([len(pool) < self.length(pool.source) for pool in self.pools])
        order = np.lexsort((rng.random(len(sources)), is_part, sources))
        ranks = np.arange(len(order)) - np.searchsorted(sources[order], sources[order])
        kept = order[np.argsort(ranks, kind="stable")[:MOST_CANDIDATES]]
        return FrontEnd(self.window, self.banks, self.pools).take(np.sort(kept))

    def length(self, number: int) -> int:
        return int(self.maps[number].shape[1])

    def channels(self, number: int) -> int:
        return int(self.maps[number].shape[2])

    def add_bank(self, source: int, taps: Array, offsets: Any = None, **settings: Any) -> int:
        """Add a bank with the least shift that the sample allows, and return the number of its map."""
        bank = FilterBank(taps, offsets, source=source, bits=BITS, **settings)
        sums = _sums(bank, self.maps[source])
        bank = replace(bank, shift=_shift_for(sums))
        self.banks.append(bank)
        self.maps.append(bank.activation.apply(sums >> bank.shift).astype(np.int32))
        return len(self.banks)

    def add_pools(self, source: int, statistics: Sequence[Statistic], finest: int = 3) -> None:
        """Offer each statistic of each channel of a map: over all of it, and over each of `finest` parts."""
        for stretch in dict.fromkeys([*parts(self.length(source), 1), *parts(self.length(source), finest)]):
            x = self.maps[source][:, stretch.start : stretch.stop]
            peaks, totals = np.abs(x).max(axis=(0, 1)), np.abs(x).sum(axis=1).max(axis=0)
            for statistic in statistics if len(stretch) > 1 else [Statistic.SUM]:
                if statistic is Statistic.COUNT:
                    some = x.reshape(-1, x.shape[2])[:: max(x.shape[0] * x.shape[1] // 997, 1)]
                    levels = np.quantile(some, COUNT_QUANTILES, axis=0, method="lower").T.tolist()
                    options = [(c, {"threshold": t}) for c, each in enumerate(levels) for t in sorted(set(each))]
                else:
                    largest = peaks if statistic in (Statistic.MAXIMUM, Statistic.MINIMUM) else totals
                    options = [(c, {"shift": _shift_for(each)}) for c, each in enumerate(largest)]
                self.pools += [Pool(source, c, statistic, stretch.start, stretch.stop, **each) for c, each in options]


def _sums(bank: FilterBank, maps: Array) -> Array:
    """A bank's sums, through floats for speed. They serve only to size things."""
    spans = np.lib.stride_tricks.sliding_window_view(maps.astype(np.float64), bank.reach, axis=1)
    patches = spans[:, :: bank.stride, :, :: bank.dilation]
    return np.asarray(
        np.tensordot(patches, bank.taps.astype(np.float64), ([3, 2], [1, 2])).astype(np.int64) + bank.offsets
    )


def _shift_for(sums: Array) -> int:
    return max((HEADROOM * int(np.abs(sums).max())).bit_length() - (BITS - 1), 0)


def parts(length: int, count: int) -> list[range]:
    """`count` stretches that cover a map side by side, or fewer if it is that short."""
    ends = sorted({length * index // count for index in range(count + 1)})
    return [range(start, stop) for start, stop in pairwise(ends)]


def on_each_channel(patterns: ArrayLike, n_channels: int) -> Array:
    """The taps that run each of the (patterns, length) on each channel alone: channel 0's filters first."""
    taps = np.einsum("cd,pk->cpkd", np.eye(n_channels, dtype=np.int64), np.asarray(patterns))
    return np.asarray(taps.reshape(-1, *taps.shape[2:]))
