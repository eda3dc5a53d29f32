"""A front end as the serial unit runs it: where each map lies, when it is due, and the tables that say what to do."""

from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from ramnet.integers import Array, Range, hull, width
from ramnet.stages import Activation, FilterBank, FrontEnd, Pool, Statistic
from ramnet.stages.filters import Support
from ramnet_hdl.signals import shape_of
from ramnet_hdl.stream.serial.narrowing import Narrowing, Sum
from ramnet_hdl.stream.serial.table import Table, Target, address_bits

POOL_OPERAND_STAGE = 4
"""The clocks from a pool's row being addressed to its number being at hand. Its accumulator is addressed then."""
VALUE_STAGE = 2 + Narrowing.LATENCY
"""The clocks from a value's row being addressed to the value being narrowed."""


class Ring(NamedTuple):
    """The newest `size` positions of a map, a power of two. Each channel has a line of so many words, from `base`.

    The map gets a position at each step in `due`. That of step t lies at place `t // due.step % size` of each line.
    """

    base: int
    size: int
    channels: int
    due: range

    def line(self, channel: int) -> int:
        return self.base + channel * self.size


class Group(NamedTuple):
    """Filters that are worked out side by side, one in each lane, over a block that holds the support of each."""

    filters: range
    block: Support


class Program:
    """Everything about a serial unit that follows from the front end and the number of lanes.

    Attributes
    ----------
    lanes : int
        As asked for, but no more than a bank has filters.
    groups : list of list of Group
        Of each bank.
    order : list of int
        The pools as they are run, which is map by map.
    word, accumulator, total : Shape
        Of a word of the rings, a pool's accumulator, and a filter's sum.
    """

    def __init__(self, front_end: FrontEnd, map_ranges: Sequence[Sequence[Range]], lanes: int, target: Target) -> None:
        self.front_end, self._target, self._ranges = front_end, target, map_ranges
        banks, pools = front_end.banks, front_end.pools
        self.lanes = min(lanes, max(map(len, banks), default=1))
        self.groups = [_groups(bank, self.lanes) for bank in banks]
        self.order = sorted(range(len(pools)), key=lambda index: (pools[index].source, pools[index].channel))
        self.pool_counts: list[int] = np.bincount([pool.source for pool in pools], minlength=len(map_ranges)).tolist()
        self.bank_sums = [Sum(*hull(bank.sum_ranges(map_ranges[bank.source])), bank.shift, bank.bits) for bank in banks]
        self.pool_sums = [Sum(*pool.statistic_range(*self._range(pool)), pool.shift, pool.bits) for pool in pools]
        self.narrowing = Narrowing(self.bank_sums + self.pool_sums)
        self.word = shape_of(*hull([hull(ranges) for ranges in map_ranges]))
        self.accumulator = shape_of(*hull([each.range for each in self.pool_sums]))
        self.total = shape_of(*hull([(-1, 0), *(each.range for each in self.bank_sums)]))

    @cached_property
    def rings(self) -> list[Ring]:
        """Of each map. The longest lie first, so that every line starts at a multiple of its size."""
        front_end, sizes = self.front_end, [1] * len(self._ranges)
        for bank in front_end.banks:
            reach = bank.reach - bank.dilation * int(min(support.taps.start for support in bank.supports))
            sizes[bank.source] = max(sizes[bank.source], 1 << (reach - 1).bit_length())
        rings, base = {}, 0
        for number in sorted(range(len(sizes)), key=lambda number: -sizes[number]):
            length, stride, reach = front_end.timings[number]
            # Any long stride serves a map of one position, and a power of two needs no counter.
            due = range(reach - 1, front_end.window, stride if length > 1 else 1 << address_bits(front_end.window))
            rings[number] = Ring(base, sizes[number], len(self._ranges[number]), due)
            base += sizes[number] * rings[number].channels
        return [rings[number] for number in range(len(sizes))]

    @property
    def ring_words(self) -> int:
        return sum(ring.size * ring.channels for ring in self.rings)

    @property
    def strides(self) -> list[int]:
        """The distinct steps from one position of a map to the next."""
        return sorted({ring.due.step for ring in self.rings})

    @cached_property
    def walks(self) -> list[int]:
        """The clocks in which each bank's taps are walked."""
        return [sum(group.block.size for group in groups) for groups in self.groups]

    @property
    def multiplies(self) -> bool:
        """Whether any tap needs more than an adder."""
        return any(np.abs(bank.taps).max() > 1 for bank in self.front_end.banks)

    @cached_property
    def map_table(self) -> Table:
        """A row for each map: how it is made, where it goes, and where its pools start."""
        rings, banks, strides = self.rings, self.front_end.banks, self.strides
        fields: dict[str, Sequence[int]] = {
            "first_line": [ring.base for ring in rings],
            "last_line": [ring.line(ring.channels - 1) for ring in rings],
            "mask": [ring.size - 1 for ring in rings],
            "stride": [strides.index(ring.due.step) for ring in rings],
            "has_pools": [count > 0 for count in self.pool_counts],
            "first_pool": _starts(self.pool_counts),
        }
        # Map 0 has no activation. Its row is the one in force while the pools' values are narrowed.
        for activation in Activation:
            fields[activation.name.lower()] = [
                each is activation for each in [Activation.NONE, *(bank.activation for bank in banks)]
            ]
        del fields["none"]
        of_banks = {
            "first_group": _starts([len(groups) for groups in self.groups]),
            "first_tap": _starts(self.walks),
            "source_mask": [rings[bank.source].size - 1 for bank in banks],
            "source_stride": [strides.index(rings[bank.source].due.step) for bank in banks],
            "dilation": [bank.dilation % rings[bank.source].size for bank in banks],
            "shift": [each.shift for each in self.bank_sums],
            "limit": [self.narrowing.limit(each) for each in self.bank_sums],
        }
        fields |= {name: [*(values[:1] or [0]), *values] for name, values in of_banks.items()}
        return Table(fields, self._target)

    @cached_property
    def group_table(self) -> Table:
        """A row for each group. `start` is its first channel's line, plus its first tap's place from the newest."""
        rows = []
        for bank, groups in zip(self.front_end.banks, self.groups, strict=True):
            ring = self.rings[bank.source]
            for filters, (taps, channels) in groups:
                start = ring.line(channels.start) + (taps.start * bank.dilation - bank.reach + 1) % ring.size
                rows.append((start, len(taps) - 1, len(channels) - 1, filters.stop == len(bank)))
        return Table(
            dict(zip(["start", "last_tap", "last_channel", "is_last"], np.transpose(rows), strict=True)), self._target
        )

    @cached_property
    def offset_table(self) -> Table:
        """A row for each group."""
        offsets = [np.resize(bank.offsets, (len(groups), self.lanes)) for bank, groups in self._banks_and_groups()]
        return self._lane_table(np.concatenate(offsets))

    @cached_property
    def tap_table(self) -> Table:
        """A row for each clock of each group's walk: channel by channel, and in each from the oldest tap."""
        rows = []
        for bank, groups in self._banks_and_groups():
            for filters, (taps, channels) in groups:
                used = bank.taps[filters.start : filters.stop, taps.start : taps.stop, channels.start : channels.stop]
                padding = [(0, self.lanes - len(filters)), (0, len(taps) - used.shape[1]), (0, 0)]
                rows.append(np.pad(used, padding).T.reshape(-1, self.lanes))
        return self._lane_table(np.concatenate(rows))

    @cached_property
    def pool_table(self) -> Table:
        """A row for each pool, in `order`. `first` and `last` count positions as its map's ring does."""
        pools = [self.front_end.pools[index] for index in self.order]
        rings = [self.rings[pool.source] for pool in pools]
        origins = np.array([ring.due.start // ring.due.step for ring in rings])
        statistics, sources = np.array([[pool.statistic, pool.source] for pool in pools]).T
        lowest, highest = np.transpose([self._range(pool) for pool in pools])
        thresholds = np.clip([pool.threshold for pool in pools], lowest - 1, highest)
        lines = {"line": [ring.line(pool.channel) for pool, ring in zip(pools, rings, strict=True)]}
        for_terms = {
            "first": origins + [pool.start for pool in pools],
            "last": origins + [pool.stop - 1 for pool in pools],
            "absolute": statistics == Statistic.ABSOLUTE_SUM,
            "count": statistics == Statistic.COUNT,
            "threshold": np.where(statistics == Statistic.COUNT, thresholds, 0),
        }
        for_updates = {
            "extreme": np.isin(statistics, [Statistic.MAXIMUM, Statistic.MINIMUM]),
            "minimum": statistics == Statistic.MINIMUM,
            "is_last": np.diff(sources, append=-1) != 0,
        }
        skews = dict.fromkeys(for_terms, POOL_OPERAND_STAGE - 1) | dict.fromkeys(for_updates, POOL_OPERAND_STAGE)
        return Table({**lines, **for_terms, **for_updates}, self._target, skews)

    @property
    def n_accumulators(self) -> int:
        """The nth pool in `order` has number n + POOL_OPERAND_STAGE, around the end of the addresses."""
        return self.pool_table.depth

    @cached_property
    def value_bytes(self) -> list[int]:
        return [-(-width(*pool.output_range(*self._range(pool))) // 8) for pool in self.front_end.pools]

    @cached_property
    def value_table(self) -> Table:
        """A row for each value, from row POOL_OPERAND_STAGE - 1.

        Its accumulator is `moved` XOR the address of the next row, so pools that come in `order` need no such field.
        """
        count = len(self.order)
        moved = (np.argsort(self.order) + POOL_OPERAND_STAGE) ^ (np.arange(count) + POOL_OPERAND_STAGE)
        fields = {
            "moved": moved % (1 << address_bits(count)),
            "shift": np.array([each.shift for each in self.pool_sums]),
            "limit": np.array([self.narrowing.limit(each) for each in self.pool_sums]),
            "last_byte": np.array(self.value_bytes) - 1,
            "is_last": np.arange(count) == count - 1,
        }
        stages = [1, 2 + Narrowing.SHIFT_STAGE, 2 + Narrowing.LIMIT_STAGE, VALUE_STAGE, VALUE_STAGE]
        skews = {name: POOL_OPERAND_STAGE - 2 + stage for name, stage in zip(fields, stages, strict=True)}
        return Table(fields, self._target, skews)

    def _range(self, pool: Pool) -> Range:
        return self._ranges[pool.source][pool.channel]

    def _banks_and_groups(self) -> list[tuple[FilterBank, list[Group]]]:
        return list(zip(self.front_end.banks, self.groups, strict=True))

    def _lane_table(self, rows: Array) -> Table:
        return Table({f"lane{lane}": column for lane, column in enumerate(rows.T)}, self._target)


def _starts(counts: Sequence[int]) -> list[int]:
    return [0, *accumulate(counts)][:-1]


def _groups(bank: FilterBank, lanes: int) -> list[Group]:
    def covering(spans: Sequence[range]) -> range:
        return range(min(span.start for span in spans), max(span.stop for span in spans))

    groups = []
    for first in range(0, len(bank), lanes):
        filters = range(len(bank))[first : first + lanes]
        taps, channels = map(covering, zip(*bank.supports[first : first + lanes], strict=True))
        if first:
            # The sums of the group before leave one a clock, so zero taps make the walk last until they are gone.
            taps = range(taps.start, max(taps.stop, taps.start + -(-lanes // len(channels))))
        groups.append(Group(filters, Support(taps, channels)))
    return groups
