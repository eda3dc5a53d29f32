"""AXI4-Lite in front of a register port."""

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ramnet_hdl.core import REGISTER_BITS

OKAY, SLVERR = 0, 2


def axi_lite(address_bits: int) -> wiring.Signature:
    """AXI4-Lite as the manager sees it, without the optional protection signals."""
    channels = {
        "aw": (Out, In, {"addr": address_bits}),
        "w": (Out, In, {"data": REGISTER_BITS, "strb": REGISTER_BITS // 8}),
        "b": (In, Out, {"resp": 2}),
        "ar": (Out, In, {"addr": address_bits}),
        "r": (In, Out, {"data": REGISTER_BITS, "resp": 2}),
    }
    members: dict[str, wiring.Member] = {}
    for channel, (forward, back, payload) in channels.items():
        members |= {channel + name: forward(bits) for name, bits in {**payload, "valid": 1}.items()}
        members[channel + "ready"] = back(1)
    return wiring.Signature(members)


class AxiLiteAdapter(wiring.Component):
    """An AXI4-Lite subordinate, `bus`, that drives a core's register port. An access that fails gets SLVERR.

    It takes a write's address and data together. Its ready signals are registers, high in the clock after the core
    has taken the request, so no input reaches an output within a clock.

    Parameters
    ----------
    registers : interface
        The `registers` member of a reloadable core or of a `Peripheral`, which is not made a submodule here.

    Examples
    --------
    >>> from ramnet import Network, Schema
    >>> from ramnet_hdl.folded import FoldedCore
    >>> network = Network.from_arrays(Schema.uniform(2, ["no", "yes"]), [[0, 1]], [[0, 1, 1, 0]], votes=[1])
    >>> adapter = AxiLiteAdapter(FoldedCore(network, reloadable=True).registers)
    >>> len(adapter.bus.wdata)
    32
    """

    def __init__(self, registers: wiring.PureInterface) -> None:
        self._registers = registers
        super().__init__({"bus": In(axi_lite(len(registers.requests.payload.address)))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        bus, requests, responses = self.bus, self._registers.requests, self._registers.responses
        request, response = requests.payload, responses.payload
        writing = Signal()
        m.d.comb += [
            # When both wait, reads and writes take turns.
            request.write.eq(bus.awvalid & bus.wvalid & ~(bus.arvalid & writing)),
            requests.valid.eq(request.write | bus.arvalid),
            request.address.eq(Mux(request.write, bus.awaddr, bus.araddr)),
            request.data.eq(bus.wdata),
            request.byte_enables.eq(bus.wstrb),
        ]
        m.d.sync += [bus.awready.eq(0), bus.arready.eq(0)]
        with m.If(requests.valid & requests.ready):
            m.d.sync += [writing.eq(request.write), bus.awready.eq(request.write), bus.arready.eq(~request.write)]
        m.d.comb += [
            bus.wready.eq(bus.awready),
            bus.bvalid.eq(responses.valid & writing),
            bus.rvalid.eq(responses.valid & ~writing),
            responses.ready.eq(Mux(writing, bus.bready, bus.rready)),
            bus.bresp.eq(Mux(response.error, SLVERR, OKAY)),
            bus.rresp.eq(bus.bresp),
            bus.rdata.eq(response.data),
        ]
        return m
