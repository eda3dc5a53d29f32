"""The parallel unit's design, and the unit itself."""

from functools import cached_property

import numpy as np
from amaranth import Module, Mux, Signal, Value

from ramnet.network import Network
from ramnet.network.packing import sample_bytes
from ramnet_hdl.options import Options
from ramnet_hdl.resources import Resources
from ramnet_hdl.stream.parallel import inventory
from ramnet_hdl.stream.parallel.arithmetic import register
from ramnet_hdl.stream.parallel.bank import Bank, Map
from ramnet_hdl.stream.parallel.pools import POOL_CLOCKS, Pools
from ramnet_hdl.stream.parallel.schedule import Schedule
from ramnet_hdl.stream.unit import Unit, UnitDesign, packed, unpacked

MAX_ACCUMULATORS = 50_000
MAX_TABLE_ENTRIES = 1 << 14


class ParallelDesign(UnitDesign):
    """A unit that takes a step every `pace` clocks, at most `most_clocks`. Spare clocks let it share multipliers."""

    kind = "parallel"

    def __init__(self, network: Network, options: Options, most_clocks: int = 1) -> None:
        super().__init__(network, options)
        banks = self.front_end.banks
        # A window's first position comes only `reach` steps after the last position of the window before.
        steps = [min(timing.stride, timing.reach) for timing in self.front_end.timings]
        self.schedules = [Schedule(bank, most_clocks * steps[bank.source], options) for bank in banks]
        self.pace = max((-(-each.n_slots // steps[each.bank.source]) for each in self.schedules), default=1)
        self.gaps = np.full(self.front_end.window, self.pace)
        self.beat_bits = 8 * sample_bytes(self.value_schema)

    @property
    def is_within_limits(self) -> bool:
        """Whether it can be built. Ask before `latency` and `resources`, which work out every tap's place."""
        n_accumulators = sum(len(each.bank) * each.n_accumulators for each in self.schedules)
        entries = max((each.n_phases * each.n_slots for each in self.schedules), default=0)
        return n_accumulators <= MAX_ACCUMULATORS and entries <= MAX_TABLE_ENTRIES

    @cached_property
    def map_latencies(self) -> list[int]:
        """Clocks from the step that completes a position of each map, to that map's `valid`."""
        latencies = [1]
        for schedule in self.schedules:
            latencies.append(latencies[schedule.bank.source] + schedule.latency)
        return latencies

    @cached_property
    def latency(self) -> int:  # type: ignore[override]
        return max(self.map_latencies[pool.source] for pool in self.front_end.pools) + POOL_CLOCKS + 1

    @cached_property
    def resources(self) -> Resources:
        return inventory.estimate(self, self.schedules)

    def details(self) -> dict[str, int]:
        return {"pace": self.pace}

    def build(self) -> "ParallelUnit":
        return ParallelUnit(self)


class ParallelUnit(Unit):
    """The pipeline never waits. A window's last step is taken only when the values' registers are free."""

    def __init__(self, design: ParallelDesign) -> None:
        self._design = design
        super().__init__(design)

    def elaborate(self, platform: object) -> Module:
        m, design = Module(), self._design
        front_end, ranges = design.front_end, design.map_ranges
        maps = [Map.of(number, timing.length, ranges[number]) for number, timing in enumerate(front_end.timings)]
        occupied = Signal()
        ends_window = self._take_steps(m, maps[0], occupied)
        for number, schedule in enumerate(design.schedules, start=1):
            source = schedule.bank.source
            m.submodules[f"bank{number}"] = Bank(schedule, maps[source], ranges[source], maps[number])

        age = Signal(range(design.latency + 1))  # Clocks since a window's last step, until its values are offered.
        with m.If(ends_window | (occupied & ~self.values.valid)):
            m.d.sync += [occupied.eq(1), age.eq(age + 1)]
        with m.If(age == design.latency - 1):
            m.d.sync += [self.values.valid.eq(1), age.eq(0)]
        with m.If(self.values.valid & self.values.ready):
            m.d.sync += [self.values.valid.eq(0), occupied.eq(0)]

        values: dict[int, Value] = {}
        for source in sorted({pool.source for pool in front_end.pools}):
            own = {index: pool for index, pool in enumerate(front_end.pools) if pool.source == source}
            m.submodules[f"pools{source}"] = pools = Pools(list(own.values()), maps[source], ranges[source])
            m.d.sync += pools.finish.eq(age == design.map_latencies[source] + POOL_CLOCKS - 1)
            values |= zip(own, pools.values, strict=True)
        m.d.comb += self.values.payload.eq(packed(design.value_schema, [values[index] for index in sorted(values)]))
        return m

    def _take_steps(self, m: Module, first_map: Map, occupied: Value) -> Value:
        """Make the window's own map. Returns whether a window's last step is being taken."""
        design, window = self._design, self._design.front_end.window
        position, is_last, pause = Signal(range(window)), Signal(init=window == 1), Signal(range(design.pace))
        take = self.steps.valid & self.steps.ready
        m.d.comb += self.steps.ready.eq((pause == 0) & ~(is_last & occupied))
        with m.If(pause != 0):
            m.d.sync += pause.eq(pause - 1)
        with m.If(take):
            m.d.sync += [first_map.position.eq(position), pause.eq(design.pace - 1)]
            if window > 1:
                m.d.sync += [position.eq(Mux(is_last, 0, position + 1)), is_last.eq(position == window - 2)]
        with m.If(self.abort):
            m.d.sync += [position.eq(0), is_last.eq(window == 1), pause.eq(0)]
        m.d.sync += first_map.valid.eq(take)
        step = unpacked(design.schema, register(m, self.steps.payload, "step"))
        with m.If(first_map.valid):
            m.d.sync += [channel.eq(value) for channel, value in zip(first_map.channels, step, strict=True)]
        return take & is_last
