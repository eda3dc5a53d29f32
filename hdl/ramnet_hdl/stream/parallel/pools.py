"""Rule F4 as logic: an accumulator and a value register for each pool."""

from collections.abc import Sequence

from amaranth import Elaboratable, Module, Mux, Signal, Value

from ramnet.integers import Range
from ramnet.stages.pooling import Pool, Statistic
from ramnet_hdl.signals import delayed, shape_of
from ramnet_hdl.stream.parallel.arithmetic import magnitude, register, saturated
from ramnet_hdl.stream.parallel.bank import Map

POOL_CLOCKS = 3
"""From a map's `valid` to the clock in which the accumulators hold that position."""


class Pools(Elaboratable):
    """The pools of one map. `values` take their statistics while `finish` is high, and are held while they go on."""

    def __init__(self, pools: Sequence[Pool], source: Map, ranges: Sequence[Range]) -> None:
        self._pools, self._source, self._ranges = pools, source, ranges
        self.finish = Signal()
        self.values = [
            Signal(shape_of(*pool.output_range(*ranges[pool.channel])), name="value", reset_less=True) for pool in pools
        ]

    def elaborate(self, platform: object) -> Module:
        m, valid, position = Module(), self._source.valid, self._source.position
        starts = sorted({pool.start for pool in self._pools})
        stops = sorted({pool.stop for pool in self._pools})
        at_start = {start: delayed(m, position == start, POOL_CLOCKS - 1, f"at_{start}") for start in starts}
        # What a pool gathers before its start is dropped there.
        before = {stop: delayed(m, valid & (position < stop), POOL_CLOCKS - 1, f"before_{stop}") for stop in stops}
        for pool, value in zip(self._pools, self.values, strict=True):
            span = pool.statistic_range(*self._ranges[pool.channel])
            statistic = Signal(shape_of(*span), name=pool.statistic.name.lower(), reset_less=True)
            operand = register(m, self._operand(pool), "operand")
            with m.If(before[pool.stop]):
                _gather(m, pool, statistic, operand, at_start[pool.start])
            shifted = span[0] >> pool.shift, span[1] >> pool.shift
            with m.If(self.finish):
                m.d.sync += value.eq(saturated(statistic.shift_right(pool.shift), shifted, pool.bits))
        return m

    def _operand(self, pool: Pool) -> Value:
        channel: Value = self._source.channels[pool.channel]
        if pool.statistic is Statistic.COUNT:
            return channel > pool.threshold
        return magnitude(channel) if pool.statistic is Statistic.ABSOLUTE_SUM else channel


def _gather(m: Module, pool: Pool, statistic: Signal, operand: Value, at_start: Value) -> None:
    if pool.statistic in (Statistic.MAXIMUM, Statistic.MINIMUM):
        is_beyond = operand > statistic if pool.statistic is Statistic.MAXIMUM else operand < statistic
        with m.If(at_start | is_beyond):
            m.d.sync += statistic.eq(operand)
    else:
        m.d.sync += statistic.eq(Mux(at_start, 0, statistic) + operand)
