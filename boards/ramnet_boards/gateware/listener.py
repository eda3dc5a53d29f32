"""The design of a board that listens: a source's steps in, and answers on the LEDs and the serial port."""

import math

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ramnet.network import Network
from ramnet.network.packing import sample_bytes
from ramnet_boards.gateware.framing import Framer
from ramnet_boards.gateware.leds import LEDS, blinking, pattern
from ramnet_boards.gateware.uart import Transmitter
from ramnet_boards.microphone import Microphone
from ramnet_boards.microphone.steps import MicrophoneSteps
from ramnet_boards.protocol import BITS_PER_BYTE, CRC_BYTES, REPORT_HEAD, REPORT_KIND
from ramnet_hdl import Options, build_core
from ramnet_hdl.core import packed_result
from ramnet_hdl.signals import pick, pieces


def step_clocks(network: Network, clocks_per_bit: float) -> int:
    """The least clocks for a step at which the UART keeps up with the reports, even if every byte is escaped."""
    assert network.schema.windowing
    packet = REPORT_HEAD.size + network.result_layout(with_scores=True).bytes + CRC_BYTES
    return math.ceil((2 * packet + 2) * BITS_PER_BYTE * clocks_per_bit / network.schema.windowing.hop)


class Listener(wiring.Component):
    """A `plain` stream core behind a source that cannot wait.

    A `microphone` is on the pins `sck`, `ws` and `sd`. Without one, `step` is a packed time step in each clock in
    which `step_valid` is high. `leds` show the latest answer; the first blinks before there is one, and after a
    flagged window. If `options` ask for scores, each result is reported on `tx`. `rx` is not used.
    """

    def __init__(
        self, network: Network, options: Options, clock_hz: float, baud: int, microphone: Microphone | None
    ) -> None:
        self._clock_hz, self._baud, self._microphone = clock_hz, baud, microphone
        self.core = build_core(network, options)
        if microphone:
            source = {"sck": Out(1), "ws": Out(1), "sd": In(1)}
        else:
            source = {"step": In(8 * sample_bytes(network.schema)), "step_valid": In(1)}
        super().__init__({"rx": In(1, init=1), "tx": Out(1, init=1), "leds": Out(LEDS), **source})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.core = core = self.core
        source = self
        if self._microphone:
            m.submodules.microphone = source = MicrophoneSteps(self._microphone)
            m.d.comb += [self.sck.eq(source.sck), self.ws.eq(source.ws), source.sd.eq(self.sd)]
        m.d.comb += [core.samples.payload.data.eq(source.step), core.samples.valid.eq(source.step_valid)]

        result = core.results.payload
        latest = pattern(core.network, result)
        shown, decided = Signal(len(latest)), Signal()
        with m.If(core.results.valid):
            m.d.sync += [shown.eq(latest), decided.eq(~result.error)]
        m.d.comb += self.leds.eq(Mux(decided, shown, blinking(m, self._clock_hz)))
        if core.options.scores:
            self._report(m)
        return m

    def _report(self, m: Module) -> None:
        """A result that comes while another is being sent is left out, which the windows' numbers show."""
        core = self.core
        m.submodules.framer = framer = Framer()
        m.submodules.transmitter = transmitter = Transmitter(self._clock_hz / self._baud)
        wiring.connect(m, framer.wire, transmitter.sent)
        m.d.comb += self.tx.eq(transmitter.pin)

        symbols, layout, latest_peak = framer.symbols, core.result_layout, self._peak(m)
        result, peak = Signal.like(core.results.payload, reset_less=True), Signal(32, reset_less=True)
        window, n_results = Signal(16), Signal(16)
        flagged = Cat(Const(0, layout.error.offset), result.error)
        model = Const(int.from_bytes(bytes.fromhex(core.network.hash)[:8], "little"), 64)
        packet = pieces(Cat(Const(REPORT_KIND, 8), window, peak, model, packed_result(layout, result) | flagged), 8)
        index = Signal(range(len(packet) + 1))
        m.d.comb += [symbols.payload.byte.eq(pick(packet, index)), symbols.payload.end.eq(index == len(packet))]
        with m.If(symbols.valid & symbols.ready):
            m.d.sync += [index.eq(index + 1), symbols.valid.eq(~symbols.payload.end)]
        with m.If(core.results.valid):
            m.d.sync += n_results.eq(n_results + 1)
            with m.If(~symbols.valid):
                m.d.sync += [result.eq(core.results.payload), peak.eq(latest_peak), window.eq(n_results)]
                m.d.sync += [symbols.valid.eq(1), index.eq(0)]

    def _peak(self, m: Module) -> Value:
        """The first channel's largest size since the latest result. That of a negative reading is one short."""
        rule, steps = self.core.schema.inputs[0], self.core.samples
        reading = steps.payload.data[: rule.bits]
        size = Mux(reading[-1], ~reading[:-1], reading[:-1]) if rule.signed else reading
        peak = Signal.like(size)
        with m.If(self.core.results.valid):
            m.d.sync += peak.eq(0)
        with m.Elif(steps.valid & (size > peak)):
            m.d.sync += peak.eq(size)
        return peak
