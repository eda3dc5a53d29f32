"""Cropping a frame and scaling it down, as `ramnet.scaling` defines it."""

from dataclasses import dataclass
from typing import NamedTuple

from amaranth import Cat, Elaboratable, Module, Mux, Signal, Value
from amaranth.lib import data, memory, stream
from amaranth.lib.fifo import SyncFIFOBuffered

from ramnet.network import Schema
from ramnet.scaling import Scaling
from ramnet_hdl.core import sample_layout
from ramnet_hdl.families import FABRICS
from ramnet_hdl.lut_ram import clocked_memory
from ramnet_hdl.options import Family
from ramnet_hdl.resources import Resources
from ramnet_hdl.signals import pieces, sign_flipped
from ramnet_hdl.stream.counters import Countdown, Counter
from ramnet_hdl.stream.frame_checker import FrameChecker
from ramnet_hdl.stream.unit import packed, unpacked

_STAGES = 4
"""Two for the sums, and two in the queue."""


@dataclass(frozen=True)
class ScalerDesign:
    """A scaler's sizes and timing.

    A row of the image is finished during the last line of its blocks. It waits in a queue, so whatever follows has
    the time of all their lines for it.
    """

    scaling: Scaling
    schema: Schema

    @property
    def area(self) -> int:
        return self.scaling.factor**2

    @property
    def bits(self) -> int:
        """Of the widest channel."""
        return max(rule.bits for rule in self.schema.inputs)

    @property
    def sum_bits(self) -> int:
        return self.bits + (self.area - 1).bit_length()

    @property
    def divides(self) -> bool:
        """Whether a mean takes more than a shift."""
        return self.area.bit_count() > 1

    @property
    def queued_bits(self) -> int:
        """Of each channel."""
        return self.sum_bits if self.divides else self.bits

    @property
    def queue_depth(self) -> int:
        """A row, and the last pixel of the image before."""
        return max(self.scaling.image[1] + 1, _STAGES)

    @property
    def least_pace(self) -> int:
        """The fewest clocks from one of the image's pixels to the next."""
        return self.bits + 1 if self.divides else 1

    def pace(self, interval: int) -> int:
        """The clocks that each of them may take, if the frame's pixels come at this interval."""
        return interval * self.scaling.factor * self.scaling.frame[1] // self.scaling.image[1]

    def interval(self, pace: int) -> int:
        """The least that allows a pace."""
        return -(-max(pace, self.least_pace) * self.scaling.image[1] // (self.scaling.factor * self.scaling.frame[1]))

    def latency(self, interval: int, pace: int) -> int:
        """The most clocks from a frame's end until it is passed on, behind a row that has only just been finished."""
        width, pace = self.scaling.image[1], max(pace, self.least_pace)
        backlog = (width - 1) * max(pace - self.scaling.factor * interval, 0) + 2 * pace
        return _STAGES + self.least_pace + backlog

    def resources(self, family: Family) -> Resources:
        n_channels, width, factor = len(self.schema.inputs), self.scaling.image[1], self.scaling.factor
        is_lut6, sums = FABRICS[family].lut_inputs == 6, n_channels * self.sum_bits
        counted = 2 * (factor - 1).bit_length() + 4 * width.bit_length()
        used = Resources(round((0.7 if is_lut6 else 2.2) * counted) + 15, counted + 2 * width.bit_length() + 12)
        used += Resources(flip_flops=n_channels * self.bits + sums)
        used += clocked_memory(self.queue_depth - 1, n_channels * self.queued_bits + 2, family)
        if factor > 1:
            used += Resources(luts=sums * (1 if is_lut6 else 2)) + clocked_memory(width, sums, family)
        if self.divides:
            remainders = sums - n_channels * self.bits
            used += Resources(sums + remainders * (1 if is_lut6 else 2) + 8, sums + 8)
        return used


class _Place(NamedTuple):
    """Where a pixel that is being taken lies among the blocks."""

    is_inside: Value
    block: Value
    """Its block's column."""
    is_left: Value
    is_top: Value
    is_right: Value
    is_bottom: Value
    ends_image: Value
    """Whether a block that it completes is the last."""


class Scaler(Elaboratable):
    """Turns the frames of a checker into the `pixels` of images, with `last` and `error` as the checker has them.

    An image's last pixel is kept back until its frame has ended, so that a fault in the margin is flagged too.
    """

    def __init__(self, design: ScalerDesign, checker: FrameChecker) -> None:
        self._design, self._checker = design, checker
        self.pixels = stream.Signature(sample_layout(design.schema)).create(path=("scaled",))

    def elaborate(self, platform: object) -> Module:
        m, design, source = Module(), self._design, self._checker.pixels
        numbers = data.ArrayLayout(design.queued_bits, len(design.schema.inputs))
        layout = data.StructLayout({"numbers": numbers, "last": 1, "error": 1})
        m.submodules.queue = queue = SyncFIFOBuffered(width=layout.size, depth=design.queue_depth)
        m.d.comb += source.ready.eq(queue.w_rdy)
        take, advance, entry = source.valid & source.ready, queue.w_rdy, layout(queue.w_data)
        place = self._locate(m, take)
        sums = self._add_up(m, place, advance)
        m.d.comb += entry.numbers.eq(Cat(each[-design.queued_bits :] for each in sums))
        completes = place.is_inside & place.is_right & place.is_bottom & ~place.ends_image
        flags = Cat(completes | take & source.payload.last, source.payload.last, source.payload.error)
        m.d.comb += Cat(queue.w_en, entry.last, entry.error).eq(_later(m, advance, flags, "flags", 2))

        out, oldest = self.pixels, layout(queue.r_data)
        if design.divides:
            means = self._divide(m, queue, oldest)
        else:
            means = list(oldest.numbers)
            m.d.comb += [out.valid.eq(queue.r_rdy), queue.r_en.eq(out.ready)]
            m.d.comb += [out.payload.last.eq(oldest.last), out.payload.error.eq(oldest.error)]
        channels = [
            _biased(mean[: rule.bits], rule.signed) for mean, rule in zip(means, design.schema.inputs, strict=True)
        ]
        m.d.comb += out.payload.data.eq(packed(design.schema, channels))
        return m

    def _locate(self, m: Module, take: Value) -> _Place:
        scaling, row, column = self._design.scaling, self._checker.row, self._checker.column
        (top, left), (height, width), factor = scaling.corner, scaling.frame, scaling.factor
        x, y, block = Counter("x", factor), Counter("y", factor), Counter("block", scaling.image[1])
        in_columns, in_rows = Signal(init=left == 0), Signal(init=top == 0)
        ends_line, is_last_row = take & column.is_last, row.value == top + scaling.crop[0] - 1
        with m.If(block.count(m, x.count(m, take & in_columns))):
            m.d.sync += in_columns.eq(0)
        with m.If(take & (column.value == (left - 1) % width)):
            m.d.sync += in_columns.eq(1)
        y.count(m, ends_line & in_rows)
        with m.If(ends_line):
            m.d.sync += in_rows.eq(in_rows & ~is_last_row | (row.value == (top - 1) % height))
        with m.If(take & self._checker.pixels.payload.last):
            m.d.sync += [each.eq(each.init) for each in (x.value, y.value, block.value, in_columns, in_rows)]
        sides = x.value == 0, y.value == 0, x.is_last, y.is_last
        return _Place(take & in_columns & in_rows, block.value, *sides, is_last_row & block.is_last)

    def _add_up(self, m: Module, place: _Place, advance: Value) -> list[Signal]:
        """Two clocks after a pixel, each channel's sum over its block so far. It starts at a half, for rounding."""
        design, inputs = self._design, self._design.schema.inputs
        pixel = unpacked(design.schema, _later(m, advance, self._checker.pixels.payload.data, "pixel"))
        adds, is_left, is_top = _later(m, advance, Cat(place.is_inside, place.is_left, place.is_top), "place")
        sums = [Signal(design.sum_bits, name=f"sum{index}", reset_less=True) for index in range(len(inputs))]
        starts: list[Value | int] = [0] * len(sums)
        if design.area > 1:
            m.submodules.above = above = memory.Memory(shape=len(Cat(sums)), depth=design.scaling.image[1], init=[])
            reader, writer = above.read_port(), above.write_port()
            m.d.comb += [reader.addr.eq(place.block), reader.en.eq(advance), writer.data.eq(Cat(sums))]
            store = Cat(place.is_inside & place.is_right, place.block)
            m.d.comb += Cat(writer.en, writer.addr).eq(_later(m, advance, store, "store", 2))
            stored = zip(pieces(reader.data, design.sum_bits), sums, strict=True)
            starts = [Mux(is_left, Mux(is_top, design.area // 2, each), total) for each, total in stored]
        with m.If(advance & adds):
            for total, start, number, rule in zip(sums, starts, pixel, inputs, strict=True):
                m.d.sync += total.eq(start + _biased(number, rule.signed))
        return sums

    def _divide(self, m: Module, queue: SyncFIFOBuffered, oldest: data.View) -> list[Value]:
        """Long division, a bit a clock: each bit of the quotient takes the place of one of the sum's."""
        design, out, bits = self._design, self.pixels, self._design.bits
        words = [Signal(design.sum_bits, name=f"mean{index}", reset_less=True) for index in range(len(oldest.numbers))]
        to_go, is_full = Countdown("bits_to_go", 0, bits), Signal()
        m.d.comb += [out.valid.eq(is_full & to_go.is_zero), queue.r_en.eq(~is_full | to_go.is_zero & out.ready)]
        with m.If(queue.r_en):
            to_go.load(m, bits)
            m.d.sync += [is_full.eq(queue.r_rdy), Cat(words).eq(oldest.numbers)]
            m.d.sync += [out.payload.last.eq(oldest.last), out.payload.error.eq(oldest.error)]
        with m.Elif(~to_go.is_zero):
            to_go.count(m)
            for word in words:
                remainder = word[bits - 1 :]
                less = remainder - design.area
                m.d.sync += word.eq(Cat(~less[-1], word[: bits - 1], Mux(less[-1], remainder, less)))
        return [word[:bits] for word in words]


def _later(m: Module, advance: Value, value: Value, name: str, clocks: int = 1) -> Value:
    """A value after so many clocks in which the pipeline moves."""
    for stage in range(1, clocks + 1):
        register = Signal(len(value), name=f"{name}{stage}")
        with m.If(advance):
            m.d.sync += register.eq(value)
        value = register
    return value


def _biased(number: Value, is_signed: bool) -> Value:
    return sign_flipped(number) if is_signed else number
