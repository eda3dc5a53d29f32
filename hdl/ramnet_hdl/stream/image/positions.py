"""How a map passes from one part of the unit to the next: a position at a time, and without waiting."""

from collections.abc import Sequence
from typing import NamedTuple, Self

from amaranth import Module, Mux, Signal, Value

from ramnet_hdl.signals import pick
from ramnet_hdl.stream.counters import Counter


class Position(NamedTuple):
    """While `valid` is high, each channel's level at a row and a column of a map.

    Positions come row by row, but an image may break off anywhere. So each says where it lies, and no part has to
    know of an abort. The last position of a map comes only if the image was whole.
    """

    valid: Signal
    row: Signal
    column: Signal
    levels: list[Signal]

    @classmethod
    def of(cls, name: str, shape: tuple[int, int, int], bits: int) -> Self:
        height, width, n_channels = shape
        return cls(
            Signal(name=f"{name}_valid"),
            Signal(range(height), name=f"{name}_row", reset_less=True),
            Signal(range(width), name=f"{name}_column", reset_less=True),
            [Signal(bits, name=f"{name}_level{channel}", reset_less=True) for channel in range(n_channels)],
        )


class Writer:
    """Holds a position, and gives one of its `words` in each of the clocks that follow, for a RAM to store.

    `is_writing` marks those clocks, and `finishes` the last. The next position may come in that one.
    """

    def __init__(self, m: Module, source: Position, words: Sequence[Value]) -> None:
        def held(value: Value, name: str) -> Signal:
            register = Signal(len(value), name=f"held_{name}", reset_less=True)
            m.d.sync += register.eq(Mux(source.valid, value, register))
            return register

        self.row, self.column = held(source.row, "row"), held(source.column, "column")
        self.is_writing, counter = Signal(name="is_writing"), Counter("write_word", len(words))
        self.index, self.finishes = counter.value, counter.count(m, self.is_writing)
        self.word = pick([held(word, f"word{index}") for index, word in enumerate(words)], self.index)
        m.d.sync += self.is_writing.eq(source.valid | (self.is_writing & ~self.finishes))
