"""The gateware of a `Decimation`."""

from amaranth import Module, Mux, Signal, Value, signed
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ramnet_boards.gateware.steps import saturate
from ramnet_boards.microphone.decimation import MEAN_SHIFT, TAP_BITS, WORD_BITS, Decimation
from ramnet_hdl.memories import Size, block_ram
from ramnet_hdl.signals import delayed


def memory_sizes(decimation: Decimation) -> tuple[Size, Size]:
    """The ring of words, and the taps. The ring has room for the words that come while a step waits and is made."""
    words = decimation.n_words + 2 * (decimation.down // decimation.up) + 4
    return Size(1 << words.bit_length(), decimation.filter_bits), Size(decimation.taps.size, TAP_BITS)


class Decimator(wiring.Component):
    """Turns `words` into `steps` with one multiplier. Neither stream waits.

    The steps are at least `interval` clocks apart. That must exceed `decimation.n_words` + 3, and be less than the
    words' pace allows on average. Words are at least two clocks apart.
    """

    def __init__(self, decimation: Decimation, interval: int) -> None:
        self._decimation, self._interval = decimation, interval
        super().__init__(
            {
                "words": In(stream.Signature(signed(WORD_BITS), always_ready=True)),
                "steps": Out(stream.Signature(signed(decimation.bits), always_ready=True)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        decimation = self._decimation
        n_words, up = decimation.n_words, decimation.up
        whole_words, part_of_word = divmod(decimation.down, up)
        ring_size, taps_size = memory_sizes(decimation)
        depth = ring_size.depth
        m.submodules.ring = ring = block_ram(ring_size)
        m.submodules.taps = taps = block_ram(taps_size, (decimation.taps.T.ravel() % (1 << TAP_BITS)).tolist())
        write, word, tap = ring.write_port(), ring.read_port(), taps.read_port()
        m.d.sync += [write.en.eq(self.words.valid), write.addr.eq(write.addr + write.en)]
        m.d.comb += write.data.eq(self._amplified(m, write.en))

        newest = Signal(range(depth), init=n_words - 1)  # The last word that the next step needs.
        lacking = Signal(range(-depth, depth), init=n_words)
        phase = Signal(range(up + 1))
        clocks = Signal(range(self._interval), init=self._interval - 1)  # Since the latest step was begun.
        begin = (lacking <= 0) & (clocks == self._interval - 1)
        carry = phase >= up - part_of_word
        m.d.sync += lacking.eq(lacking - write.en + Mux(begin, whole_words + carry, 0))
        with m.If(begin):
            m.d.sync += [word.addr.eq(newest), tap.addr.eq(phase), clocks.eq(0)]
            m.d.sync += [newest.eq(newest + whole_words + carry), phase.eq(phase + part_of_word - Mux(carry, up, 0))]
        with m.Elif(clocks != self._interval - 1):
            m.d.sync += clocks.eq(clocks + 1)
            with m.If(clocks < n_words - 1):
                m.d.sync += [word.addr.eq(word.addr - 1), tap.addr.eq(tap.addr + up)]

        half = 1 << decimation.shift - 1
        reach = int(abs(decimation.taps).sum(axis=1).max()) << decimation.filter_bits - 1
        total = Signal(range(-reach, reach + half + 1), reset_less=True)
        product = delayed(m, word.data.as_signed() * tap.data.as_signed(), 1, "product")
        m.d.sync += total.eq(Mux(delayed(m, clocks == 0, 2, "first"), half, total) + product)
        m.d.sync += self.steps.valid.eq(clocks == n_words + 2)
        m.d.comb += self.steps.payload.eq(
            delayed(m, saturate(total.shift_right(decimation.shift), signed(decimation.bits)), 1, "step")
        )
        return m

    def _amplified(self, m: Module, arrived: Value) -> Value:
        """Each word without the running mean and with the gain, a clock after it comes, when `arrived` is high."""
        decimation = self._decimation
        total = Signal(signed(WORD_BITS + MEAN_SHIFT))
        difference = self.words.payload - total[MEAN_SHIFT:].as_signed()
        centred = delayed(m, difference, 1, "centred")
        with m.If(arrived):
            m.d.sync += total.eq(total + centred)
        places = decimation.gain.bit_length() - 1 + decimation.filter_bits - WORD_BITS
        return saturate(centred.shift_left(places), signed(decimation.filter_bits))
