"""Holding the frames on the bus to their size."""

from amaranth import Elaboratable, Module, Signal, Value
from amaranth.lib import stream

from ramnet.network import Schema
from ramnet_hdl.core import sample_layout
from ramnet_hdl.frames import Frames
from ramnet_hdl.stream.counters import Counter


class FrameChecker(Elaboratable):
    """Passes each frame of `source` on as `pixels`, with `last` on its last pixel only.

    A faulty frame ends at its first fault, with `last` and `error`, and the rest of it is dropped. `row` and `column`
    say where the pixel on offer lies. Nothing is taken while `enable` is low.
    """

    def __init__(self, frames: Frames, schema: Schema, source: stream.Interface) -> None:
        self._is_video, self._source = frames.framing == "video", source
        self.pixels = stream.Signature(sample_layout(schema)).create(path=("pixels",))
        self.row, self.column = Counter("frame_row", frames.height), Counter("frame_column", frames.width)
        self.enable = Signal(init=1)

    def elaborate(self, platform: object) -> Module:
        m, out, row, column = Module(), self.pixels, self.row, self.column
        is_final, passes = row.is_last & column.is_last, out.valid & out.ready
        in_frame = Signal(init=not self._is_video)
        follow = self._follow_video if self._is_video else self._follow_tlast
        is_wrong = follow(m, in_frame, is_final)
        m.d.comb += [out.payload.last.eq(is_wrong | is_final), out.payload.error.eq(is_wrong)]
        row.count(m, column.count(m, passes))
        with m.If(passes & out.payload.last):
            m.d.sync += [row.value.eq(0), column.value.eq(0)]
        return m

    def _follow_tlast(self, m: Module, in_frame: Signal, is_final: Value) -> Value:
        """Returns whether the pixel on offer shows a fault."""
        source, out, pixel = self._source, self.pixels, self._source.payload
        m.d.comb += [out.payload.data.eq(pixel.data), out.valid.eq(source.valid & self.enable & in_frame)]
        m.d.comb += source.ready.eq(self.enable & (out.ready | ~in_frame))
        with m.If(source.valid & source.ready):
            m.d.sync += in_frame.eq(pixel.last | in_frame & ~is_final)
        return pixel.error | (pixel.last != is_final)

    def _follow_video(self, m: Module, in_frame: Signal, is_final: Value) -> Value:
        """An early start of frame is offered twice, first to end the frame before. So pixels wait in a register."""
        source, out = self._source, self.pixels
        pixel, is_held = Signal.like(source.payload, name="held_pixel", reset_less=True), Signal()
        is_early, belongs = pixel.first & in_frame, pixel.first | in_frame
        is_free = ~is_held | ~belongs | out.ready & ~is_early
        m.d.comb += [out.payload.data.eq(pixel.data), out.valid.eq(is_held & belongs)]
        m.d.comb += source.ready.eq(self.enable & is_free)
        with m.If(is_free):
            m.d.sync += [pixel.eq(source.payload), is_held.eq(source.valid & self.enable)]
        with m.If(out.valid & out.ready):
            m.d.sync += in_frame.eq(~out.payload.last)
        return is_early | (pixel.last != self.column.is_last)
