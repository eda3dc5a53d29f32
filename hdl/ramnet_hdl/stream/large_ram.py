"""Steps in a RAM with one port of 16 bits, which is what the iCE40 UltraPlus's large RAMs are."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from ramnet_hdl.resources import Resources

WORDS, WORD_BITS = 1 << 14, 16


def _n_words(step_bits: int) -> int:
    return -(-step_bits // WORD_BITS)


def access_clocks(step_bits: int) -> int:
    """The most clocks for a write or a read, each of which may have to wait for one of the other."""
    return 2 * _n_words(step_bits) + 4


def large_ram_resources(depth: int, step_bits: int) -> Resources:
    n_words, address_bits = _n_words(step_bits), depth.bit_length()
    count = -(-(depth << (n_words - 1).bit_length()) // WORDS)
    luts = (n_words + count - 2) * WORD_BITS + address_bits + 10
    return Resources(luts, 2 * (step_bits + address_bits) + 6, large_rams=count)


class LargeRam(wiring.Component):
    """Holds `depth` steps, and moves a word a clock. A read or a write, once begun, runs to its end.

    `write` is allowed while `can_write`, and `read` while `can_read`; a read sees every write from before its clock.
    `read_data` has the step from the clock after `arrives` until the next read. `cancel` stops a read.
    """

    def __init__(self, depth: int, step_bits: int) -> None:
        self._depth, self._n_words = depth, _n_words(step_bits)
        writing = {"can_write": Out(1), "write": In(1), "write_address": In(range(depth)), "write_data": In(step_bits)}
        reading = {"can_read": Out(1), "read": In(1), "read_address": In(range(depth)), "read_data": Out(step_bits)}
        super().__init__({**writing, **reading, "arrives": Out(1), "cancel": In(1)})

    def elaborate(self, platform: object) -> Module:
        m, bits = Module(), self._n_words * WORD_BITS
        word = Signal(range(self._n_words))
        is_waiting, is_reading, is_fetched = Signal(), Signal(), Signal()
        to_write, fetched = Signal(bits, reset_less=True), Signal(bits, reset_less=True)
        write_at, read_at = Signal(range(self._depth), reset_less=True), Signal(range(self._depth), reset_less=True)
        is_writing, is_final = is_waiting & ~is_reading, word == self._n_words - 1

        attrs = {"ram_style": "huge", "no_rw_check": 1}
        m.submodules.words = words = Memory(shape=WORD_BITS, depth=self._depth << len(word), init=[], attrs=attrs)
        reader, writer, address = words.read_port(), words.write_port(), Signal(len(word) + len(read_at))
        m.d.comb += address.eq(Cat(word, Mux(is_reading, read_at, write_at)))
        m.d.comb += [reader.addr.eq(address), reader.en.eq(~is_writing)]
        m.d.comb += [writer.addr.eq(address), writer.en.eq(is_writing), writer.data.eq(to_write)]

        with m.If(is_reading | is_writing):
            m.d.sync += word.eq(Mux(is_final, 0, word + 1))
        with m.If(is_writing):
            m.d.sync += is_waiting.eq(~is_final)
            if self._n_words > 1:
                m.d.sync += to_write[:-WORD_BITS].eq(to_write[WORD_BITS:])
        with m.If(self.write):
            m.d.sync += [is_waiting.eq(1), write_at.eq(self.write_address), to_write.eq(self.write_data)]
        m.d.sync += [is_reading.eq(self.read | is_reading & ~is_final), is_fetched.eq(is_reading)]
        with m.If(self.read):
            m.d.sync += read_at.eq(self.read_address)
        with m.If(is_fetched):
            m.d.sync += fetched.eq(Cat(fetched[WORD_BITS:], reader.data))
        with m.If(self.cancel & is_reading):
            m.d.sync += [is_reading.eq(0), is_fetched.eq(0), word.eq(0)]
        m.d.comb += [self.can_write.eq(~is_waiting), self.can_read.eq(~(is_waiting | is_reading | is_fetched))]
        m.d.comb += [self.arrives.eq(is_fetched & ~is_reading), self.read_data.eq(fetched)]
        return m
