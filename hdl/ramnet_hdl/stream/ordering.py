"""Putting flagged results, which never go through a unit, in their places among those of the voting part."""

from amaranth import Module, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.fifo import SyncFIFO
from amaranth.lib.wiring import In, Out


class Order(wiring.Component):
    """Lists the results that are `due`, and offers the oldest as `next`: whether it is `good`, and whether `last`.

    `ready` says that the list has room. A source that cannot wait may make any number of flagged results due, up to
    `most_flagged` at a time. So with that, only the good ones are listed, each with its number among all results.
    """

    def __init__(self, depth: int, most_flagged: int = 0) -> None:
        self._depth, self._number_bits = depth, most_flagged.bit_length()
        result = stream.Signature(data.StructLayout({"good": 1, "last": 1}))
        super().__init__({"due": In(1), "good": In(1), "last": In(1), "ready": Out(1), "next": Out(result)})

    def elaborate(self, platform: object) -> Module:
        m, result = Module(), self.next.payload
        m.submodules.listed = listed = SyncFIFO(width=self._number_bits or 2, depth=self._depth)
        is_given = self.next.valid & self.next.ready
        m.d.comb += self.ready.eq(listed.w_rdy)
        if not self._number_bits:
            entry = Signal.like(result)
            m.d.comb += [entry.good.eq(self.good), entry.last.eq(self.last)]
            m.d.comb += [listed.w_en.eq(self.due), listed.w_data.eq(entry)]
            m.d.comb += [self.next.valid.eq(listed.r_rdy), result.eq(listed.r_data), listed.r_en.eq(is_given)]
            return m
        n_due, n_given = self._counter(m, "n_due", self.due), self._counter(m, "n_given", is_given)
        m.d.comb += [listed.w_en.eq(self.good), listed.w_data.eq(n_due), listed.r_en.eq(is_given & result.good)]
        m.d.comb += [self.next.valid.eq(n_given != n_due), result.good.eq(listed.r_rdy & (listed.r_data == n_given))]
        return m

    def _counter(self, m: Module, name: str, step: Value) -> Signal:
        count = Signal(self._number_bits, name=name)
        with m.If(step):
            m.d.sync += count.eq(count + 1)
        return count
