"""Serving recordings, a block of time steps at a time."""

from amaranth import Cat, Const, Module, Mux, Signal, Value

from ramnet.network.packing import sample_bytes
from ramnet_boards.gateware.server import Server
from ramnet_boards.protocol import FIRST_BLOCK, REPLY_HEAD, Identity, Kind, block_steps
from ramnet_hdl.core import Core, packed_result
from ramnet_hdl.edges import beats
from ramnet_hdl.memories import Size, block_ram
from ramnet_hdl.signals import pick, pieces


def block_clocks(core: Core) -> int:
    """The longest from a FEED's end to its result: the steps, and catching up at a recording's end and a window's."""
    step = core.interval + 2 * sample_bytes(core.schema)
    return (block_steps(core.schema) + 1) * step + 2 * (core.latency + 2 * int(core.details()["window_clocks"]))


class RecordingServer(Server):
    """Keeps a FEED's steps from a stream core until its CRC and its turn are known to be right.

    So a recording never loses or repeats a step. A window's result stays in the core until the next FEED is carried
    out, and a repeated request gets it again. An image is a window of pixels, and its last one is marked as such.
    """

    SAMPLE_KINDS = (Kind.FEED,)

    def __init__(self, core: Core, identity: Identity) -> None:
        super().__init__(core, identity)
        self.payload_bytes = block_steps(core.schema) * sample_bytes(core.schema)
        self._in_use = Signal(name="in_use")
        self._place = Signal(range(self.payload_bytes + 1), name="place")

    def _connect(self, m: Module) -> None:
        m.submodules.block = block = block_ram(Size(self.payload_bytes, 8))
        write, read = block.write_port(), block.read_port()
        beats.take_samples(m, self._core, self._bus)
        # Whatever is at the top of `value` is written, until the place moves on.
        m.d.comb += [write.addr.eq(self._place), write.data.eq(self.requests.payload.value[-8:])]
        m.d.comb += [write.en.eq(~self._in_use), self.feeding.ready.eq(~self._in_use)]
        m.d.comb += [read.addr.eq(self._place), self._bus["in_data"].eq(read.data)]
        with m.If(self.feeding.valid & self.feeding.ready):
            m.d.sync += self._place.eq(self._place + 1)

    def _serve(self, m: Module) -> None:
        bus, results, place, schema = self._bus, self._core.results, self._place, self._core.schema
        assert schema.windowing
        window, hop, room = schema.windowing.window, schema.windowing.hop, block_steps(schema)
        argument = self.requests.payload.argument
        n_steps, is_first = argument[: FIRST_BLOCK.bit_length() - 1], argument[FIRST_BLOCK.bit_length() - 1]
        in_block = Signal(range(room + 1))
        in_window = Signal(range(max(window, hop) + 1))  # Until the next result. It is 0 before the first recording.
        byte = Signal(range(sample_bytes(schema)))

        with m.State("end sample"):
            m.d.comb += self.requests.ready.eq(1)
            m.d.sync += [place.eq(0), in_block.eq(n_steps), self._refused.eq(0)]
            with m.If(~self._whole):
                m.next = "idle"
            with m.Elif(~self._its_turn):
                m.next = "reply"
            with m.Elif((n_steps == 0) | (n_steps > room) | (n_steps > Mux(is_first, window, in_window))):
                self._conclude(m, Const(1))
            with m.Else():
                m.d.comb += results.ready.eq(1)
                m.d.sync += self._in_use.eq(1)
                with m.If(is_first):
                    m.next = "end recording"
                with m.Else():
                    m.next = "fetch"
        # Whatever came before, a last beat makes the core give one last result, and start afresh.
        with m.State("end recording"):
            m.d.comb += [bus["in_valid"].eq(1), bus["in_last"].eq(1)]
            with m.If(bus["in_ready"]):
                m.next = "await end"
        with m.State("await end"):
            m.d.comb += results.ready.eq(1)
            m.d.sync += in_window.eq(window)
            with m.If(results.valid & results.payload.last):
                m.next = "fetch"
        with m.State("fetch"):
            with m.If(in_block != 0):
                m.next = "feed"
            with m.Else():
                m.d.sync += [place.eq(0), self._in_use.eq(0)]
                m.next = "await result"
        with m.State("feed"):
            m.d.comb += bus["in_valid"].eq(1)
            if schema.image_shape:
                m.d.comb += bus["in_last"].eq((in_window == 1) & (byte == sample_bytes(schema) - 1))
            with m.If(bus["in_ready"]):
                m.d.sync += [place.eq(place + 1), byte.eq(byte + 1)]
                with m.If(byte == sample_bytes(schema) - 1):
                    m.d.sync += [byte.eq(0), in_block.eq(in_block - 1), in_window.eq(in_window - 1)]
                m.next = "fetch"
        with m.State("await result"):
            with m.If(in_window != 0):
                self._conclude(m, Const(0))
            with m.Elif(results.valid):
                self._conclude(m, Const(0))
                self._show_result(m)
                m.d.sync += in_window.eq(hop)

    def _result_byte(self, index: Value) -> Value:
        layout, results = self._core.result_layout, self._core.results
        flag = Cat(Const(0, layout.error.offset), results.payload.error | ~results.valid)
        return pick([Const(0, 8)] * REPLY_HEAD.size + pieces(packed_result(layout, results.payload) | flag, 8), index)
