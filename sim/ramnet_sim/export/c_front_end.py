"""What the C templates need to know of a front end: its rings, its taps, and the layout and size of its state."""

from typing import Any, NamedTuple

import numpy as np

from ramnet.integers import Range, hull, smallest_dtype
from ramnet.network import Schema
from ramnet.stages import Activation, FilterBank, FrontEnd, Statistic
from ramnet.stages.filters import LOG_FRACTION_BITS
from ramnet.windows import Windowing


class Member(NamedTuple):
    """A member of a C struct: a number, or an array of numbers or of structs."""

    name: str
    dtype: np.dtype[Any]
    shape: tuple[int, ...] = ()

    @property
    def dimensions(self) -> str:
        return "".join(f"[{size}]" for size in self.shape)


def front_end_values(front_end: FrontEnd, schema: Schema, windowing: Windowing) -> dict[str, Any]:
    ranges = front_end.map_ranges(schema.ranges)
    sums = [pool.statistic_range(*ranges[pool.source][pool.channel]) for pool in front_end.pools]
    read = [ranges[pool.source][pool.channel] for pool in front_end.pools]
    accumulator = _arithmetic_dtype(max(map(abs, hull([*sums, *read]))))
    rings = [
        Member(f"map{number}", smallest_dtype(*hull(channels)), (_ring_depth(front_end, number), len(channels)))
        for number, channels in enumerate(ranges)
    ]
    members = [Member("pools", accumulator, (len(sums),)), Member("steps_left", np.dtype("u4")), *rings]
    # With the widest first, a struct has no padding between its members.
    members.sort(key=lambda member: -member.dtype.alignment)
    banks = [_bank(bank, ranges[bank.source]) for bank in front_end.banks]
    return {
        "Activation": Activation,
        "Statistic": Statistic,
        "log_fraction_bits": LOG_FRACTION_BITS,
        "windowing": windowing,
        "pooled_type": f"{smallest_dtype(*hull(front_end.output_ranges(schema.ranges)))}_t",
        "accumulator_type": f"{accumulator}_t",
        "rings": rings,
        "unit_members": members,
        "banks": banks,
        **_pools(front_end),
        **_state(_struct(members), schema, windowing),
    }


def _ring_depth(front_end: FrontEnd, number: int) -> int:
    """A bank works as soon as its last tap's position is there, so a ring holds only what its readers reach."""
    return max((bank.reach for bank in front_end.banks if bank.source == number), default=1)


def _arithmetic_dtype(largest: int) -> np.dtype[Any]:
    """32 bits where they are enough, since microcontrollers are slow at 64."""
    return np.dtype(np.int32 if largest < 2**31 else np.int64)


def _struct(members: list[Member]) -> np.dtype[Any]:
    return np.dtype([tuple(member) for member in members], align=True)


def _state(unit: np.dtype[Any], schema: Schema, windowing: Windowing) -> dict[str, Any]:
    """The smaller way to overlap windows: a unit for each one under way, or one unit and the last window's steps."""
    counters = [Member(name, np.dtype("u4")) for name in ("countdown", "next")]
    n_units = -(-windowing.window // windowing.hop)
    in_turns = _struct([Member("units", unit, (n_units,)), *counters])
    history = Member("history", schema.dtype, (windowing.window, len(schema.inputs)))
    replaying = _struct([Member("unit", unit), *counters, history])
    return {
        "replays": replaying.itemsize < in_turns.itemsize,
        "n_units": n_units,
        "unit_bytes": unit.itemsize,
        "state_bytes": min(replaying.itemsize, in_turns.itemsize),
    }


def _bank(bank: FilterBank, source: list[Range]) -> dict[str, Any]:
    """Only the taps inside each filter's support are stored."""
    supports = bank.supports
    taps = [each[np.ix_(*support)].ravel() for each, support in zip(bank.taps, supports, strict=True)]
    gain = max(int(np.abs(bank.taps).sum(axis=(1, 2)).max()), 1)
    largest_partial_sum = gain * max(map(abs, hull(source))) + int(np.abs(bank.offsets).max())
    return {
        "bank": bank,
        "sum_type": f"{_arithmetic_dtype(largest_partial_sum)}_t",
        "taps": np.concatenate(taps),
        "filters": {
            "offset": bank.offsets.tolist(),
            "first_place": [support.taps.start * bank.dilation for support in supports],
            "n_taps": [len(support.taps) for support in supports],
            "first_channel": [support.channels.start for support in supports],
            "n_channels": [len(support.channels) for support in supports],
        },
    }


def _pools(front_end: FrontEnd) -> dict[str, Any]:
    """The pools in the order of their maps, so that those of one map are a run."""
    order = sorted(range(len(front_end.pools)), key=lambda index: front_end.pools[index].source)
    pools = [front_end.pools[index] for index in order]
    fields = ("start", "stop", "channel", "statistic", "shift", "bits")
    thresholds = [pool.threshold if pool.statistic is Statistic.COUNT else 0 for pool in pools]
    return {
        "pools": {"threshold": thresholds, "value": order}
        | {name: [int(getattr(pool, name)) for pool in pools] for name in fields},
        "pool_starts": np.searchsorted([pool.source for pool in pools], range(len(front_end.timings) + 1)).tolist(),
    }
