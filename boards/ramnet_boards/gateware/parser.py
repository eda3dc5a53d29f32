"""From a packet's symbols to a request."""

from collections.abc import Sequence

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ramnet_boards.gateware.framing import SYMBOL
from ramnet_boards.protocol import CRC_BYTES, REQUEST_HEAD, WORD_BYTES, Kind

REQUEST = data.StructLayout({"kind": 8, "number": 16, "argument": 32, "value": 32, "whole": 1})
"""`value` holds the payload's latest bytes, the very latest on top. Unless `whole`, none of it can be trusted."""


class Parser(wiring.Component):
    """Offers the requests that came whole, and the damaged ones of which the core may have had a part.

    Requests of the `sample_kinds` carry a sample, or a block of time steps, of `sample_bytes` bytes.
    A sample is not stored: each of its bytes but the last is offered by `feeding` at once, as the top of `value`.
    The last is still there when the request is offered, by which time the CRC is known.
    """

    def __init__(self, sample_bytes: int, sample_kinds: Sequence[Kind]) -> None:
        self._sample_bytes, self._sample_kinds = sample_bytes, sample_kinds
        super().__init__(
            {
                "symbols": In(stream.Signature(SYMBOL)),
                "intact": In(1),
                "feeding": Out(stream.Signature(0)),
                "requests": Out(stream.Signature(REQUEST)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        symbol, request = self.symbols.payload, self.requests.payload
        head = Cat(request.kind, request.number, request.argument)
        has_sample = request.kind.matches(*map(int, self._sample_kinds))
        left = Signal(range(max(self._sample_bytes, WORD_BYTES) + CRC_BYTES + 1), init=REQUEST_HEAD.size)
        with m.FSM():
            with m.State("head"):
                m.d.comb += self.symbols.ready.eq(1)
                with m.If(self.symbols.valid & symbol.end):
                    m.d.sync += left.eq(left.init)
                with m.Elif(self.symbols.valid):
                    m.d.sync += [head.eq(Cat(head[8:], symbol.byte)), left.eq(left - 1)]
                    with m.If(left == 1):
                        m.next = "measure"
            with m.State("measure"):
                others = Mux(request.kind == Kind.WRITE, WORD_BYTES + CRC_BYTES, CRC_BYTES)
                m.d.sync += [left.eq(Mux(has_sample, self._sample_bytes + CRC_BYTES, others)), request.whole.eq(1)]
                m.next = "body"
            with m.State("body"):
                m.d.comb += self.symbols.ready.eq(1)
                with m.If(self.symbols.valid & symbol.end):
                    m.d.sync += [request.whole.eq(request.whole & (left == 0) & self.intact), left.eq(left.init)]
                    m.next = "offer"
                with m.Elif(self.symbols.valid & (left == 0)):
                    m.d.sync += request.whole.eq(0)
                with m.Elif(self.symbols.valid):
                    m.d.sync += left.eq(left - 1)
                    with m.If(left > CRC_BYTES):
                        m.d.sync += request.value.eq(Cat(request.value[8:], symbol.byte))
                    with m.If(has_sample & (left > CRC_BYTES + 1)):
                        m.next = "feed"
            with m.State("feed"):
                m.d.comb += self.feeding.valid.eq(1)
                with m.If(self.feeding.ready):
                    m.next = "body"
            with m.State("offer"):
                m.d.comb += self.requests.valid.eq(request.whole | has_sample)
                with m.If(self.requests.ready | ~self.requests.valid):
                    m.next = "head"
        return m
