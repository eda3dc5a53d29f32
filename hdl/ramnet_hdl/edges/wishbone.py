"""Wishbone B4 classic in front of a register port."""

from amaranth import Cat, Const, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ramnet_hdl.core import REGISTER_BITS


def wishbone(address_bits: int) -> wiring.Signature:
    """Wishbone as the master sees it, for byte addresses of so many bits. `adr` counts words."""
    control = {"cyc": Out(1), "stb": Out(1), "we": Out(1), "adr": Out(address_bits - 2), "sel": Out(REGISTER_BITS // 8)}
    return wiring.Signature({**control, "dat_w": Out(REGISTER_BITS), "dat_r": In(REGISTER_BITS), "ack": In(1)})


class WishboneAdapter(wiring.Component):
    """A Wishbone slave, `bus`, that drives a register port.

    Every access ends with ACK, even one that fails: ERR is optional, and would hang a master that lacks it. ACK is
    high only with CYC and STB. If the master gives up an access, its response is dropped and never ends the next one.

    Parameters
    ----------
    registers : interface
        The `registers` member of a `Peripheral`, which is not made a submodule here.

    Examples
    --------
    >>> from ramnet_hdl.core import register_port
    >>> len(WishboneAdapter(register_port(8).flip().create()).bus.adr)
    6
    """

    def __init__(self, registers: wiring.PureInterface) -> None:
        self._registers = registers
        super().__init__({"bus": In(wishbone(len(registers.requests.payload.address)))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        bus, requests, responses = self.bus, self._registers.requests, self._registers.responses
        request = requests.payload
        awaited = Signal()
        m.d.comb += [
            requests.valid.eq(bus.cyc & bus.stb),
            request.write.eq(bus.we),
            request.address.eq(Cat(Const(0, 2), bus.adr)),
            request.data.eq(bus.dat_w),
            request.byte_enables.eq(bus.sel),
            responses.ready.eq(1),
            bus.ack.eq(responses.valid & awaited & requests.valid),
            bus.dat_r.eq(responses.payload.data),
        ]
        m.d.sync += awaited.eq(requests.valid & (requests.ready | awaited))
        return m
