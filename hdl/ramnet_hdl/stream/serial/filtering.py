"""F1 in hardware: one position of one bank, at a tap a clock in each lane."""

from amaranth import Cat, Elaboratable, Module, Mux, Signal, Value
from amaranth.lib import data

from ramnet_hdl.stream.serial.narrowing import Narrowing, negated
from ramnet_hdl.stream.serial.program import Program

_PRODUCT_STAGE = 4
"""The clocks from a tap's turn in the walk to its product: the address, the RAM, the operands and the multiplier."""
OVERHEAD = 2 + _PRODUCT_STAGE + Narrowing.LATENCY
"""A bank takes so many clocks, and those of its walk, and one for each filter of its last group."""


class Filtering(Elaboratable):
    """Runs the bank that `settings` describe, from the clock in which its reset ends.

    It asks for ring words through `address`, and has each in `operand` three clocks later. `position` is the newest of
    the source. The filters' sums come out of `total` in order. `narrowed` is high as each leaves the narrowing, and
    also for the idle lanes of the last group.
    """

    def __init__(self, program: Program, settings: data.View, position: Value, operand: Value) -> None:
        self._program, self._settings, self._position, self._operand = program, settings, position, operand
        self.address = Signal(range(max(program.ring_words, 2)))
        self.total = Signal(program.total)
        self.narrowed = Signal()
        self.run = Signal()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        program, settings = self._program, self._settings
        walking, is_first, is_last = self._walk(m)
        # Bit n of each is n + 1 clocks behind the walk.
        firsts, lasts = Signal(_PRODUCT_STAGE, reset_less=True), Signal(_PRODUCT_STAGE + 1)
        was_walking, started = Signal(), Signal()
        m.d.sync += [firsts.eq(Cat(is_first, firsts)), lasts.eq(Cat(walking & is_last, lasts))]
        m.d.sync += [was_walking.eq(walking), started.eq(1)]

        tap_index = self._counter(m, "tap_index", program.tap_table.address_bits, settings.first_tap, was_walking)
        taps = program.tap_table.read(m, "taps", tap_index)
        next_offsets = ~started | lasts[_PRODUCT_STAGE - 1]
        offset_bits = program.offset_table.address_bits
        offset_index = self._counter(m, "offset_index", offset_bits, settings.first_group, next_offsets)
        offsets = program.offset_table.read(m, "offsets", offset_index, next_offsets)
        totals = [self._lane(m, lane, taps[lane], offsets[lane], firsts[-1]) for lane in program.tap_table.shapes]

        # The first lane's sum leaves at once, and the others queue behind it.
        waiting = totals[-1]
        for total in reversed(totals[1:]):
            held = Signal.like(total, name=f"{total.name}_held", reset_less=True)
            m.d.sync += held.eq(Mux(lasts[-1], total, waiting))
            waiting = held
        m.d.comb += self.total.eq(Mux(lasts[-1], totals[0], waiting))
        queued, narrowing = Signal(program.lanes), Signal(Narrowing.LATENCY - 1)
        m.d.sync += [queued.eq(Mux(lasts[-1], -1, queued >> 1)), narrowing.eq(Cat(queued[0], narrowing))]
        m.d.comb += self.narrowed.eq(narrowing[-1])
        return m

    def _counter(self, m: Module, name: str, bits: int, first: Value, advance: Value) -> Signal:
        counter = Signal(bits, name=name, reset_less=True)
        with m.If(~self.run | advance):
            m.d.sync += counter.eq(Mux(self.run, counter + 1, first))
        return counter

    def _walk(self, m: Module) -> tuple[Value, Value, Value]:
        """Step through each group's block. Gives whether it is walking, and at a group's first and last tap."""
        settings, table = self._settings, self._program.group_table
        advance, fetched, walking, is_last_group = Signal(), Signal(), Signal(), Signal()
        # The table's output is the next group, so groups follow each other without a pause.
        index = self._counter(m, "group_index", table.address_bits, settings.first_group, advance)
        group = table.read(m, "groups", index, advance)
        start = Signal.like(self.address, reset_less=True)
        along = Signal(len(settings.source_mask), reset_less=True)
        tap, last_tap = (Signal(len(group.last_tap), name=name, reset_less=True) for name in ("tap", "last_tap"))
        channels_left = Signal(len(group.last_channel), reset_less=True)
        is_first = Signal(reset_less=True)
        ends_channel = tap == last_tap
        is_last = ends_channel & (channels_left == 0)

        m.d.comb += advance.eq(~walking | is_last)
        m.d.sync += [fetched.eq(1), is_first.eq(advance)]
        with m.If(advance):
            m.d.sync += [start.eq(group.start), last_tap.eq(group.last_tap), channels_left.eq(group.last_channel)]
            m.d.sync += walking.eq(fetched & ~is_last_group)
            with m.If(fetched & ~is_last_group):
                m.d.sync += is_last_group.eq(group.is_last)
        with m.Elif(ends_channel):
            m.d.sync += [start.eq(start + settings.source_mask + 1), channels_left.eq(channels_left - 1)]
        with m.If(~walking | ends_channel):
            m.d.sync += [tap.eq(0), along.eq(self._position)]
        with m.Else():
            m.d.sync += [tap.eq(tap + 1), along.eq(along + settings.dilation)]
        m.d.comb += self.address.eq(start ^ (start ^ (start + along)) & settings.source_mask)
        return walking, is_first, is_last

    def _lane(self, m: Module, name: str, stored_tap: Value, offset: Value, is_first: Value) -> Signal:
        """A multiply-add a clock. Partial sums may wrap, since the whole sum fits."""
        operand, shape = self._operand, self._program.total
        tap = Signal(stored_tap.shape(), name=f"{name}_tap", reset_less=True)
        term = operand * tap if self._program.multiplies else Mux(tap[0], negated(operand, tap < 0), 0)
        product = Signal(term.shape() if len(term) < shape.width else shape, name=f"{name}_product", reset_less=True)
        total = Signal(shape, name=f"{name}_total", reset_less=True)
        m.d.sync += [tap.eq(stored_tap), product.eq(term), total.eq(Mux(is_first, offset, total) + product)]
        return total
