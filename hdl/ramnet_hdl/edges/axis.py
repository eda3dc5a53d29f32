"""AXI4-Stream for samples and results, and AXI4-Lite for the registers of a core that has them."""

from amaranth import Module
from amaranth.lib.wiring import In

from ramnet_hdl.core import Core
from ramnet_hdl.edges import beats
from ramnet_hdl.edges.axi_lite import AxiLiteAdapter, axi_lite
from ramnet_hdl.edges.edge import Edge, Pins
from ramnet_hdl.options import Options


class AxisEdge(Edge):
    """`s_axis_*` takes samples and `m_axis_*` gives results, as docs/reference/hardware.md describes.

    A reloadable core also gets the AXI4-Lite port `s_axil_*`, and a trainable folded one `s_axis_tuser`.
    So does one for video, where it starts a frame.

    Parameters
    ----------
    core : Core
        A `ParallelCore`, a `FoldedCore` or a `StreamCore`. Its `bus_width` is the width of both TDATAs.

    Examples
    --------
    >>> from ramnet import Network, Schema
    >>> from ramnet_hdl import ParallelCore
    >>> network = Network.from_arrays(Schema.uniform(2, ["no", "yes"]), [[0, 1]], [[0, 1, 1, 0]], votes=[1])
    >>> edge = AxisEdge(ParallelCore(network, bus_width=8))
    >>> len(edge.s_axis_tdata), edge.interval  # A result takes four beats.
    (8, 4)
    """

    title = "AXI4-Stream"

    def __init__(self, core: Core) -> None:
        super().__init__(core)
        self.latency, self.interval = beats.latency(core), beats.interval(core)

    @classmethod
    def pins_for(cls, options: Options) -> Pins:
        signals = ["data", "valid", "ready", "last"]
        sample_signals = [*signals, "user"] if options.labelled else signals
        streams = {f"in_{signal}": f"s_axis_t{signal}" for signal in sample_signals}
        if options.framing == "video":
            streams["in_first"] = "s_axis_tuser"
        streams |= {f"out_{signal}": f"m_axis_t{signal}" for signal in [*signals, "keep"]}
        members = axi_lite(address_bits=1).members if options.writable else {}
        return Pins(
            clock="aclk",
            reset="aresetn",
            reset_level=0,
            streams=streams,
            registers={name: f"s_axil_{name}" for name in members},
            register_outputs=frozenset(name for name, member in members.items() if member.flow == In),
        )

    def _widths(self) -> dict[str, int]:
        widths = super()._widths()
        if self.pins.registers:
            members = axi_lite(len(self.core.registers.requests.payload.address)).members
            widths |= {name: member.shape for name, member in members.items()}
        return widths

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.core = core = self.core
        beats.take_samples(m, core, self.streams)
        beats.give_results(m, core, self.streams)
        if self.pins.registers:
            m.submodules.axi_lite = adapter = AxiLiteAdapter(core.registers)
            self._join(m, adapter.bus)
        return m
