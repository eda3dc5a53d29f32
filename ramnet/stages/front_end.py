"""The stage that turns a window of a signal into the values that the encoder tests.

See docs/explanations/front-ends.md.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields, replace
from functools import cached_property
from typing import Any, NamedTuple, Self, final

import numpy as np
from numpy.typing import ArrayLike

from ramnet import limits
from ramnet.errors import InputError, LimitError
from ramnet.integers import Array, Range, width
from ramnet.stages.filters import FilterBank
from ramnet.stages.pooling import Pool, Statistic
from ramnet.stages.stage import Saved, Stage
from ramnet.threads import chunks
from ramnet.windows import Windows

REFERENCE_NUMBERS = 1 << 21
"""The reference works on as many windows at once as make about this many numbers, in all maps together."""
_BANK_SETTINGS = [field.name for field in fields(FilterBank) if field.kw_only]
_POOL_FIELDS = [field.name for field in fields(Pool)]


class Timing(NamedTuple):
    """Where a map lies in the window: position p is made from the `reach` steps that start at step `p * stride`."""

    length: int
    stride: int
    reach: int


@final
@dataclass(frozen=True, eq=False)
class FrontEnd(Stage):
    """Filter banks that make maps from a window and from each other, and pools that turn the maps into values.

    A map has the shape (positions, channels). Map 0 is the window, and map n is the output of the nth bank. Its inputs
    are the window's channels, so it is given one range for each channel, and an array of (samples, steps, channels).

    Parameters
    ----------
    window : int
        The steps of a window.
    banks : sequence of FilterBank
        Each reads the window, or the output of a bank before it.
    pools : sequence of Pool
        One for each value, in order.

    Examples
    --------
    >>> slopes = FilterBank([[[-1], [1]]])
    >>> stage = FrontEnd(3, [slopes], [Pool(0, 0, Statistic.MAXIMUM, 0, 3), Pool(1, 0, Statistic.ABSOLUTE_SUM, 0, 2)])
    >>> stage.apply(np.array([[[1], [4], [2]]])).tolist()
    [[4, 5]]
    """

    kind = "front end"
    reads = ("integers",)
    gives = "pooled"
    window: int
    banks: Sequence[FilterBank]
    pools: Sequence[Pool]

    def __post_init__(self) -> None:
        vars(self).update(window=limits.check_window(self.window), banks=tuple(self.banks), pools=tuple(self.pools))
        if not self.pools:
            raise InputError("a front end needs at least one pool.")
        if any(bank.source > index for index, bank in enumerate(self.banks)):
            raise InputError("a bank must read the window, or the output of a bank before it.")
        if any(timing.length < 1 for timing in self.timings):
            raise InputError(f"a bank reaches further than the window of {self.window:,} steps.")
        if any(pool.source > len(self.banks) or pool.stop > self.timings[pool.source].length for pool in self.pools):
            raise InputError("a pool must lie inside one of the front end's maps.")

    @cached_property
    def timings(self) -> tuple[Timing, ...]:
        """Of each map."""
        timings = [Timing(self.window, 1, 1)]
        for bank in self.banks:
            length, stride, reach = timings[bank.source]
            timings.append(Timing(bank.output_length(length), stride * bank.stride, reach + (bank.reach - 1) * stride))
        return tuple(timings)

    @cached_property
    def operations(self) -> int:
        """The work for one window: a multiply-add for each tap of each filter's support, and a step for each pool."""
        filtering = sum(
            timing.length * support.size
            for bank, timing in zip(self.banks, self.timings[1:], strict=True)
            for support in bank.supports
        )
        return filtering + sum(map(len, self.pools))

    def map_ranges(self, inputs: Sequence[Range]) -> list[list[Range]]:
        """The range of each channel of each map."""
        limits.check_window(self.window, len(inputs))
        if (bits := max(width(*each) for each in inputs)) > limits.MAX_CHANNEL_BITS:
            raise LimitError(
                f"a channel has {bits} bits; the limit for a signal is {limits.MAX_CHANNEL_BITS}. "
                "Give the converter's width with --input-bits."
            )
        ranges = [list(inputs)]
        for bank in self.banks:
            ranges.append(bank.output_ranges(ranges[bank.source]))
        return ranges

    def output_ranges(self, inputs: Sequence[Range]) -> list[Range]:
        ranges = self.map_ranges(inputs)
        if any(pool.channel >= len(ranges[pool.source]) for pool in self.pools):
            raise InputError("a pool reads a channel that its map does not have.")
        return [pool.output_range(*ranges[pool.source][pool.channel]) for pool in self.pools]

    def maps(self, windows: ArrayLike | Windows) -> list[Array]:
        """Every map of these windows by the reference, each as (samples, positions, channels)."""
        maps = [np.asarray(windows).astype(np.int64)]
        for bank in self.banks:
            maps.append(bank.apply(maps[bank.source]))
        return maps

    def apply(self, inputs: Array | Windows) -> Array:
        if len(inputs.shape) != 3 or inputs.shape[1] != self.window:
            raise InputError(f"the front end takes (windows, {self.window}, channels) integers, not {inputs.shape}.")
        channels = [inputs.shape[2], *map(len, self.banks)]
        numbers = sum(timing.length * count for timing, count in zip(self.timings, channels, strict=True))
        values = np.empty((len(inputs), len(self.pools)), dtype=np.int64)
        for rows in chunks(len(inputs), max(REFERENCE_NUMBERS // numbers, 1)):
            maps = self.maps(inputs[rows])
            values[rows] = np.column_stack([pool.apply(maps[pool.source]) for pool in self.pools])
        return values

    def take(self, values: ArrayLike) -> Self:
        """The front end that makes only these values, in this order. Filters that they do not need are left out."""
        pools = [self.pools[index] for index in np.asarray(values).tolist()]
        needed: list[set[int]] = [set() for _ in self.timings]
        for pool in pools:
            needed[pool.source].add(pool.channel)
        for number, bank in reversed(list(enumerate(self.banks, start=1))):
            if needed[number]:
                read = np.flatnonzero(bank.taps[sorted(needed[number])].any(axis=(0, 1)))
                needed[bank.source].update(read.tolist() or [0])
        kept = [sorted(channels) for channels in needed]
        new_numbers, banks = {0: 0}, []
        for number, bank in enumerate(self.banks, start=1):
            if filters := kept[number]:
                taps = bank.taps[filters][:, :, kept[bank.source] if bank.source else slice(None)]
                banks.append(replace(bank, taps=taps, offsets=bank.offsets[filters], source=new_numbers[bank.source]))
                new_numbers[number] = len(banks)

        def moved(pool: Pool) -> Pool:
            channel = kept[pool.source].index(pool.channel) if pool.source else pool.channel
            return replace(pool, source=new_numbers[pool.source], channel=channel)

        return type(self)(self.window, banks, [moved(pool) for pool in pools])

    def narrowed_to(self, values: Array) -> tuple[Self, Array]:
        """The stage that makes only these values, and where they then are."""
        used, places = np.unique(values, return_inverse=True)
        return self.take(used), places

    def describe(self) -> str:
        filters = f"{sum(map(len, self.banks)):,} filters in {len(self.banks):,} banks"
        return f"{len(self.pools):,} values, pooled from a window of {self.window:,} steps and {filters}"

    def save(self) -> Saved:
        banks = [{name: int(getattr(bank, name)) for name in _BANK_SETTINGS} for bank in self.banks]
        tensors = {"pools": np.array([[getattr(pool, name) for name in _POOL_FIELDS] for pool in self.pools])}
        for number, bank in enumerate(self.banks, start=1):
            tensors |= {f"bank{number}.taps": bank.taps, f"bank{number}.offsets": bank.offsets}
        return Saved({"window": self.window, "banks": banks}, tensors)

    @classmethod
    def load(cls, saved: Saved) -> Self:
        banks = [
            FilterBank(saved.tensors[f"bank{number}.taps"], saved.tensors[f"bank{number}.offsets"], **settings)
            for number, settings in enumerate(saved.settings["banks"], start=1)
        ]
        pools = [Pool(**dict(zip(_POOL_FIELDS, row, strict=True))) for row in saved.tensors["pools"].tolist()]
        return cls(saved.settings["window"], banks, pools)

    def to_json(self) -> dict[str, Any]:
        banks = [
            {"taps": bank.taps.tolist(), "offsets": bank.offsets.tolist()}
            | {name: getattr(bank, name) for name in _BANK_SETTINGS}
            | {"activation": bank.activation.name.lower()}
            for bank in self.banks
        ]
        pools = [asdict(pool) | {"statistic": Statistic(pool.statistic).name.lower()} for pool in self.pools]
        return {"front_end": {"window": self.window, "banks": banks, "pools": pools}}
