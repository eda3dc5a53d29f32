"""The buses of a CPU: each is a thin adapter in front of one `Peripheral`."""

from typing import Any, ClassVar

from amaranth import Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In

from ramnet_hdl.core import Core
from ramnet_hdl.edges import beats
from ramnet_hdl.edges.axi_lite import AxiLiteAdapter, axi_lite
from ramnet_hdl.edges.edge import Edge, Pins
from ramnet_hdl.edges.peripheral import Peripheral
from ramnet_hdl.edges.wishbone import WishboneAdapter, wishbone
from ramnet_hdl.mapped.documents import register_files
from ramnet_hdl.options import Options


class MappedEdge(Edge):
    """A core as registers on a bus, with the interrupt `irq`. With `stream_input`, `s_axis_*` takes its time steps.

    Parameters
    ----------
    core : Core
        A `ParallelCore`, a `FoldedCore` or a `StreamCore` whose options name this bus.

    Attributes
    ----------
    registers : RegisterMap

    Examples
    --------
    >>> issubclass(WishboneEdge, MappedEdge), WishboneEdge.pins_for(Options(interface="wishbone")).interrupt
    (True, 'irq')
    """

    _adapter: ClassVar[type[AxiLiteAdapter | WishboneAdapter]]
    _prefix: ClassVar[str]
    _clock_and_reset: ClassVar[dict[str, Any]]
    _refusal: ClassVar[str]

    def __init__(self, core: Core) -> None:
        self._peripheral = Peripheral(core)
        self.registers = self._peripheral.map
        super().__init__(core)
        self.latency, self.interval = beats.latency(core), beats.interval(core)
        if not core.schema.windowing:  # Samples do not overlap.
            self.interval = max(self.interval, self.latency + core.sample_beats)

    @staticmethod
    def _signature(address_bits: int) -> wiring.Signature:
        raise NotImplementedError

    @classmethod
    def pins_for(cls, options: Options) -> Pins:
        members = cls._signature(8).members
        steps = ("data", "valid", "ready", "last") if options.stream_input else ()
        streams = {f"in_{signal}": f"s_axis_t{signal}" for signal in steps}
        if options.framing == "video":
            streams["in_first"] = "s_axis_tuser"
        return Pins(
            **cls._clock_and_reset,
            streams=streams,
            registers={name: cls._prefix + name for name in members},
            register_outputs=frozenset(name for name, member in members.items() if member.flow == In),
            interrupt="irq",
        )

    def files(self) -> dict[str, str]:
        return register_files(self.registers, self.core.options, self._refusal)

    def details(self) -> dict[str, Any]:
        return super().details() | {"registers": {name: block.base for name, block in self.registers.blocks.items()}}

    def _widths(self) -> dict[str, int]:
        members = self._signature(self.registers.address_bits).members
        return super()._widths() | {name: member.shape for name, member in members.items()}

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.peripheral = peripheral = self._peripheral
        m.submodules.adapter = adapter = self._adapter(peripheral.registers)
        self._join(m, adapter.bus)
        m.d.comb += self.irq.eq(peripheral.irq)
        for role, outer in self.streams.items():
            inner = getattr(peripheral, role)
            m.d.comb += outer.eq(inner) if role == "in_ready" else inner.eq(outer)
        return m


class AxiLiteEdge(MappedEdge):
    """A memory-mapped core on the AXI4-Lite port `s_axil_*`.

    Parameters
    ----------
    core : Core
        One with `interface="axi-lite"`.

    Examples
    --------
    >>> AxiLiteEdge.pins_for(Options(interface="axi-lite")).registers["wdata"]
    's_axil_wdata'
    """

    title = "AXI4-Lite"
    _adapter = AxiLiteAdapter
    _signature = staticmethod(axi_lite)
    _prefix = "s_axil_"
    _refusal = "gets SLVERR"
    _clock_and_reset: ClassVar = {"clock": "aclk", "reset": "aresetn", "reset_level": 0}


class WishboneEdge(MappedEdge):
    """A memory-mapped core on the Wishbone B4 classic port `wb_*`.

    Parameters
    ----------
    core : Core
        One with `interface="wishbone"`.

    Examples
    --------
    >>> WishboneEdge.pins_for(Options(interface="wishbone")).registers["dat_w"]
    'wb_dat_w'
    """

    title = "Wishbone"
    _adapter = WishboneAdapter
    _signature = staticmethod(wishbone)
    _prefix = "wb_"
    _refusal = "gets ACK like any other"
    _clock_and_reset: ClassVar = {"clock": "clk", "reset": "rst", "reset_level": 1}
