"""The ring buffer before a unit. It replays the steps that windows share, and holds those that come in a pause."""

from dataclasses import dataclass

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ramnet_hdl.block_ram import mapping
from ramnet_hdl.families import FABRICS
from ramnet_hdl.memories import Size, block_ram
from ramnet_hdl.options import Options
from ramnet_hdl.resources import Resources
from ramnet_hdl.stream.framing import FEED
from ramnet_hdl.stream.large_ram import LargeRam, large_ram_resources

RESTART_CLOCKS = 4
"""The most that it costs to give up the unfinished windows and go on to the next."""


@dataclass(frozen=True)
class RingDesign:
    """A ring of `depth` steps, a power of two. A unit's next window starts `advance` stored steps after its last.

    With `single_port` it lies in a `LargeRam`, and else in block RAM.
    """

    window: int
    advance: int
    step_bits: int
    depth: int
    single_port: bool

    def resources(self, options: Options) -> Resources:
        address_bits, lut6 = self.depth.bit_length(), FABRICS[options.family].lut_inputs == 6
        n_pointers = 2 + (self.advance < self.window) + (not options.back_pressure)
        bits = n_pointers * address_bits + self.window.bit_length()
        control = Resources(luts=round((1.2 if lut6 else 2.4) * bits) + 10, flip_flops=bits + 6)
        if self.single_port:
            return control + large_ram_resources(self.depth, self.step_bits)
        _, blocks, banks = mapping(self.depth, self.step_bits, options.family, rom=False)
        return control + Resources(luts=(banks - 1) * self.step_bits, block_rams=blocks)


class Ring(wiring.Component):
    """Stores `data` as `feed` says, and gives a unit each window's steps, without waiting for the window to be whole.

    `ready` says that the next step can be fed. It holds one whole window at most. After an abort the whole window, if
    there is one, is still read. A source that `can_wait` does so meanwhile, and another goes on.
    """

    def __init__(self, design: RingDesign, *, can_wait: bool) -> None:
        self._design, self._can_wait = design, can_wait
        inputs = {"feed": In(FEED), "data": In(design.step_bits), "ready": Out(1)}
        super().__init__({**inputs, "steps": Out(stream.Signature(design.step_bits)), "abort": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m, design, feed = Module(), self._design, self.feed
        # Pointers count modulo twice the depth, which tells a full ring from an empty one.
        head, cursor = Signal(range(2 * design.depth)), Signal(range(2 * design.depth))
        has_whole_window, is_aborted, restart, read = Signal(), Signal(), Signal(), Signal()
        m.d.comb += restart.eq(is_aborted & ~has_whole_window)
        fresh = head if self._can_wait else Signal.like(head, name="fresh")
        with m.If(feed.step):
            m.d.sync += head.eq(head + 1)
        tail, reads_last = self._walk(m, read, cursor, restart, fresh)

        is_offered, is_last, has_begun = Signal(), Signal(), Signal()
        taken = self.steps.valid & self.steps.ready
        if design.single_port:
            m.submodules.large_ram = ram = LargeRam(design.depth, design.step_bits)
            m.d.comb += [ram.write.eq(feed.step), ram.write_address.eq(head), ram.write_data.eq(self.data)]
            m.d.comb += [ram.read.eq(read), ram.read_address.eq(cursor), ram.cancel.eq(restart)]
            m.d.comb += self.steps.payload.eq(ram.read_data)
            can_write, can_read, arrives = ram.can_write, ram.can_read & ~is_offered, ram.arrives
        else:
            self._block_ram(m, read, cursor, head)
            can_write, can_read, arrives = 1, ~is_offered | self.steps.ready, read
        m.d.comb += [read.eq(can_read & (cursor != head) & ~restart), self.steps.valid.eq(is_offered & ~restart)]
        with m.If(taken):
            m.d.sync += [is_offered.eq(0), has_begun.eq(~is_last)]
            with m.If(is_last):
                m.d.sync += has_whole_window.eq(0)
        with m.If(read):
            m.d.sync += is_last.eq(reads_last)
        with m.If(arrives):
            m.d.sync += is_offered.eq(1)
        with m.If(restart):
            m.d.sync += [is_aborted.eq(0), is_offered.eq(0), has_begun.eq(0)]
        with m.If(feed.completes):
            m.d.sync += has_whole_window.eq(1)
        with m.If(feed.abort):
            m.d.sync += is_aborted.eq(1)
            if not self._can_wait:
                m.d.sync += fresh.eq(head)

        is_full = head == tail ^ design.depth
        m.d.comb += self.abort.eq(restart & has_begun)
        m.d.comb += self.ready.eq(can_write & ~is_full & ~is_aborted & ~(has_whole_window & feed.would_complete))
        return m

    def _walk(self, m: Module, read: Value, cursor: Signal, restart: Value, fresh: Value) -> tuple[Value, Value]:
        """Move the cursor through each window. Returns the oldest step still needed, and whether it is at the end."""
        window, advance = self._design.window, self._design.advance
        position, at_end = Signal(range(window)), Signal(init=window == 1)
        tail = cursor if advance == window else Signal.like(cursor, name="tail")
        is_shared = Signal()  # Whether the next window needs the step at the cursor too.
        with m.If(read):
            m.d.sync += [position.eq(Mux(at_end, 0, position + 1)), cursor.eq(cursor + 1)]
            m.d.sync += at_end.eq(position == max(window - 2, 0))
            if advance < window:
                with m.If(~is_shared):
                    m.d.sync += [tail.eq(tail + 1), is_shared.eq(position == advance - 1)]
                with m.If(at_end):
                    m.d.sync += [cursor.eq(tail), is_shared.eq(0)]
        with m.If(restart):
            m.d.sync += [cursor.eq(fresh), tail.eq(fresh), position.eq(0), at_end.eq(window == 1), is_shared.eq(0)]
        return tail, at_end

    def _block_ram(self, m: Module, read: Value, cursor: Value, head: Value) -> None:
        """A step is on `steps` from the clock after its `read` until the next."""
        m.submodules.stored_steps = words = block_ram(Size(self._design.depth, self._design.step_bits))
        reader, writer = words.read_port(), words.write_port()
        m.d.comb += [writer.addr.eq(head), writer.data.eq(self.data), writer.en.eq(self.feed.step)]
        m.d.comb += [reader.addr.eq(cursor), reader.en.eq(read), self.steps.payload.eq(reader.data)]
