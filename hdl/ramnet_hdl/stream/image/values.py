"""The buffer of the last map. No value may leave before its image is whole, and a layer cannot wait."""

import math
from dataclasses import dataclass

from amaranth import Cat, Const, Elaboratable, Module, Signal
from amaranth.lib import stream

from ramnet_hdl.memories import Size, block_ram
from ramnet_hdl.signals import pieces
from ramnet_hdl.stream.counters import Counter
from ramnet_hdl.stream.image.positions import Position, Writer


@dataclass(frozen=True)
class Words:
    """A last map of this `shape`, stored in words of `per_word` levels of `bits`, which divides its channels."""

    shape: tuple[int, int, int]
    bits: int
    per_word: int

    @property
    def beat_bits(self) -> int:
        """A beat is a word, with each level in a byte."""
        return 8 * self.per_word

    @property
    def per_position(self) -> int:
        return self.shape[2] // self.per_word

    @property
    def per_image(self) -> int:
        return math.prod(self.shape) // self.per_word

    @property
    def latency(self) -> int:
        """From the map's last position to its last beat."""
        return self.per_position + self.per_image + 1

    def ram(self, n_slots: int) -> Size:
        return Size(n_slots << (self.per_image - 1).bit_length(), self.per_word * self.bits)


class ValueBuffer(Elaboratable):
    """Stores each image's last map in one of `n_slots`, a power of two, and then sends it to `values`.

    `n_sent` counts the slots that it has freed, modulo twice their number. It is for others to see that one is free.
    """

    def __init__(self, words: Words, n_slots: int, source: Position, values: stream.Interface) -> None:
        self._words, self._n_slots, self._source, self._values = words, n_slots, source, values
        self.n_sent = Signal(range(2 * n_slots))

    def elaborate(self, platform: object) -> Module:
        m, words, source, values = Module(), self._words, self._source, self._values
        size, (height, width, _) = words.ram(self._n_slots), words.shape
        m.submodules.last_map = ram = block_ram(size)
        reading, writing = ram.read_port(), ram.write_port()

        writer = Writer(m, source, pieces(Cat(source.levels), size.width))
        n_stored, address = Signal.like(self.n_sent), Signal(range(words.per_image), reset_less=True)
        m.d.comb += [writing.addr.eq(Cat(address, n_stored)), writing.data.eq(writer.word)]
        m.d.comb += writing.en.eq(writer.is_writing)
        with m.If(source.valid & (source.row == 0) & (source.column == 0)):
            m.d.sync += address.eq(0)
        with m.Elif(writer.is_writing):
            m.d.sync += address.eq(address + 1)
        with m.If(writer.finishes & (writer.row == height - 1) & (writer.column == width - 1)):
            m.d.sync += n_stored.eq(n_stored + 1)

        word = Counter("read_word", words.per_image)
        m.d.comb += reading.en.eq((n_stored != self.n_sent) & (values.ready | ~values.valid))
        m.d.comb += reading.addr.eq(Cat(word.value, self.n_sent))
        with m.If(word.count(m, reading.en)):
            m.d.sync += self.n_sent.eq(self.n_sent + 1)
        with m.If(values.ready | ~values.valid):
            m.d.sync += values.valid.eq(reading.en)
        padding = Const(0, 8 - words.bits)
        m.d.comb += values.payload.eq(Cat(Cat(level, padding) for level in pieces(reading.data, words.bits)))
        return m
