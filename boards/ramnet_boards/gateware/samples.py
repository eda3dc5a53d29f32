"""Serving whole samples."""

from amaranth import Module, Value

from ramnet.network.packing import sample_bytes
from ramnet_boards.gateware.server import Server
from ramnet_boards.protocol import WITH_SAMPLE, Identity, Kind
from ramnet_hdl.core import Core
from ramnet_hdl.edges import beats


class SampleServer(Server):
    """Passes each sample's bytes to the core as they come. The next sample may be fed while a request is served.

    A damaged request is not answered: its sample is ended, never learned, and its result dropped.
    """

    SAMPLE_KINDS = WITH_SAMPLE

    def __init__(self, core: Core, identity: Identity) -> None:
        super().__init__(core, identity)
        self.payload_bytes = sample_bytes(core.schema)

    def _connect(self, m: Module) -> None:
        bus = self._bus
        beats.take_samples(m, self._core, bus)
        beats.give_results(m, self._core, bus)
        m.d.comb += [bus["in_data"].eq(self.requests.payload.value[-8:]), bus["in_valid"].eq(self.feeding.valid)]
        m.d.comb += self.feeding.ready.eq(bus["in_ready"])

    def _serve(self, m: Module) -> None:
        bus, result = self._bus, self._core.results.payload
        with m.State("end sample"):
            m.d.comb += [bus["in_valid"].eq(1), bus["in_last"].eq(1)]
            m.d.comb += self.requests.ready.eq(bus["in_ready"])
            with m.If(bus["in_ready"]):
                m.next = "await result"
        with m.State("await result"):
            with m.If(bus["out_valid"] & self._whole):
                self._conclude(m, result.error | ((self._kind == Kind.LEARN) & (not self._core.options.trainable)))
                with m.If(~result.error):
                    self._show_result(m)
            with m.Elif(bus["out_valid"]):
                m.next = "drain"

    def _result_byte(self, index: Value) -> Value:
        return self._bus["out_data"]
