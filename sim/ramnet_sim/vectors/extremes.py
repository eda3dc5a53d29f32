"""Windows that drive the sums of a front end's filters and pools to their ends.

A goal says which numbers of a map should rise or fall. Each bank passes that demand back to its source through its
taps, and each step of the window then goes to the end of its range that the demand points to.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ramnet.network import Array, Schema
from ramnet.stages import Activation, FilterBank, FrontEnd, Statistic
from ramnet.threads import chunks

ROUNDS = 4
"""An absolute value rises in the direction that its argument already has, so the signs take a few rounds to settle."""
CHUNK_STEPS = 1 << 15


class Goal(NamedTuple):
    """To push these `positions` of one channel of a map up (`sign` 1) or down (-1)."""

    map: int
    channel: int
    positions: range
    sign: int
    pooled: Statistic | None = None
    """How a pool reads them. None aims at the filter's own sum, before its activation."""


def extreme_windows(front_end: FrontEnd, schema: Schema, rng: np.random.Generator, limit: int) -> Array:
    """At most `limit` windows. First the filters share windows, then each pool has its own, and then each filter.

    Sharing reaches every filter soonest. But one extreme can hide another from a pool that takes the maximum.
    """
    observed = _observed(front_end, len(schema.inputs))
    filters = [
        (number, channel, positions, sign)
        for number, bank in enumerate(front_end.banks, start=1)
        for channel in range(len(bank))
        for sign in (1, -1)
        if len(positions := np.flatnonzero(observed[number][0, :, channel]))
    ]
    pools = dict.fromkeys(
        Goal(pool.source, pool.channel, range(pool.start, pool.stop), sign, pool.statistic)
        for pool in front_end.pools
        for sign in ((1,) if pool.statistic is Statistic.ABSOLUTE_SUM else (1, -1))
    )
    alone = [
        Goal(number, channel, range(position := rng.choice(positions), position + 1), sign)
        for number, channel, positions, sign in filters
    ]
    groups = [*_sharing_windows(front_end, filters), *([goal] for goal in (*pools, *alone))][:limit]
    size = max(CHUNK_STEPS // front_end.window, 1)
    return np.concatenate([_solve(front_end, schema, groups[rows], rng) for rows in chunks(len(groups), size)])


def _sharing_windows(front_end: FrontEnd, filters: Sequence[tuple[int, int, Array, int]]) -> Iterator[list[Goal]]:
    """Groups of goals, one for each (map, channel, observed positions, sign), that need different steps of a window."""
    group, first_free_step = list[Goal](), 0
    for number, channel, positions, sign in filters:
        _, stride, reach = front_end.timings[number]
        if positions[-1] * stride < first_free_step:
            yield group
            group, first_free_step = [], 0
        position = int(positions[positions * stride >= first_free_step][0])
        group.append(Goal(number, channel, range(position, position + 1), sign))
        first_free_step = position * stride + reach
    if group:
        yield group


def _observed(front_end: FrontEnd, n_channels: int) -> list[Array]:
    """For each map, (1, positions, channels) numbers that are 0 where no pool depends on it."""
    observed = _empty_maps(front_end, 1, n_channels)
    for pool in front_end.pools:
        observed[pool.source][0, pool.start : pool.stop, pool.channel] = 1
    for number, bank in reversed(list(enumerate(front_end.banks, start=1))):
        _pass_back(bank, np.abs(bank.taps), np.sign(observed[number]), observed[bank.source])
    return observed


def _solve(front_end: FrontEnd, schema: Schema, groups: Sequence[Sequence[Goal]], rng: np.random.Generator) -> Array:
    """A window for each group of goals. Steps that no goal needs are 0."""
    lowest, highest = np.array(schema.ranges).T
    windows = rng.integers(lowest, highest + 1, (len(groups), front_end.window, len(lowest)))
    for _ in range(ROUNDS):
        maps = front_end.maps(windows)
        on_maps, on_sums = (_empty_maps(front_end, len(groups), len(lowest)) for _ in range(2))
        for row, group in enumerate(groups):
            for goal in group:
                place = row, slice(goal.positions.start, goal.positions.stop), goal.channel
                sign = _signs(maps[goal.map][place]) if goal.pooled is Statistic.ABSOLUTE_SUM else goal.sign
                (on_sums if goal.pooled is None else on_maps)[goal.map][place] = sign
        for number, bank in reversed(list(enumerate(front_end.banks, start=1))):
            demand = on_maps[number]
            if bank.activation in (Activation.ABSOLUTE, Activation.LOG):  # Silence is what makes these low.
                demand = demand.clip(min=0) * _signs(filter_sums(bank, maps[bank.source]))
            _pass_back(bank, bank.taps, demand + on_sums[number], on_maps[bank.source])
        windows = np.select([on_maps[0] > 0, on_maps[0] < 0], [highest, lowest])
    return windows.astype(schema.dtype)


def filter_sums(bank: FilterBank, source: Array) -> Array:
    """The (samples, positions, filters) sums before they are narrowed. As floats they are quick, and exact to 2**53."""
    count, source = bank.output_length(source.shape[1]), source.astype(float)
    sums = np.zeros((len(source), count, len(bank))) + bank.offsets
    for k in range(bank.taps.shape[1]):
        sums += source[:, k * bank.dilation :: bank.stride][:, :count] @ bank.taps[:, k].T.astype(float)
    return sums


def _pass_back(bank: FilterBank, taps: Array, demand: Array, on_source: Array) -> None:
    """Add to `on_source` what a demand on the bank's sums asks of its source."""
    for k in range(taps.shape[1]):
        on_source[:, k * bank.dilation :: bank.stride][:, : demand.shape[1]] += demand @ taps[:, k].astype(float)


def _empty_maps(front_end: FrontEnd, count: int, n_channels: int) -> list[Array]:
    channels = [n_channels, *map(len, front_end.banks)]
    return [np.zeros((count, timing.length, each)) for timing, each in zip(front_end.timings, channels, strict=True)]


def _signs(numbers: Array) -> Array:
    return np.where(numbers < 0, -1, 1)
