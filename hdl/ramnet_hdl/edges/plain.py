"""Plain wires: a whole sample in any clock, a fixed latency, and no back-pressure."""

from amaranth import Module, Mux

from ramnet_hdl.core import packed_result
from ramnet_hdl.edges.edge import Edge, Pins
from ramnet_hdl.options import Options


class PlainEdge(Edge):
    """`out_data` and `out_valid` follow `in_data` and `in_valid` by `latency` clocks.

    Parameters
    ----------
    core : Core
        A parallel core or a stream core with `interface="plain"`.

    Examples
    --------
    >>> from ramnet import Network, Schema
    >>> from ramnet_hdl import ParallelCore
    >>> network = Network.from_arrays(Schema.uniform(2, ["no", "yes"]), [[0, 1]], [[0, 1, 1, 0]], votes=[1])
    >>> len(PlainEdge(ParallelCore(network, interface="plain")).in_data)
    16
    """

    title = "plain port"

    @classmethod
    def pins_for(cls, options: Options) -> Pins:
        roles = "in_data", "in_valid", "out_data", "out_valid"
        return Pins(clock="clk", reset="rst", reset_level=1, streams={role: role for role in roles})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.core = core = self.core
        m.d.comb += [core.samples.payload.data.eq(self.in_data), core.samples.valid.eq(self.in_valid)]
        result = packed_result(core.result_layout, core.results.payload)
        if core.schema.windowing:  # Only a stream core flags results here.
            result = Mux(core.results.payload.error, 1 << core.result_layout.error.offset, result)
        m.d.comb += [self.out_data.eq(result), self.out_valid.eq(core.results.valid)]
        return m
