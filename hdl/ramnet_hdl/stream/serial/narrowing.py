"""F2 and F3 in hardware: one shifter and one limiter serve every bank and every pool."""

from collections.abc import Sequence
from typing import NamedTuple

from amaranth import Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib import data

from ramnet.integers import Range, hull
from ramnet.stages.filters import LOG_FRACTION_BITS
from ramnet_hdl.signals import shape_of


class Sum(NamedTuple):
    """The range of a bank's sums or of a pool's statistic, and how it is narrowed."""

    lowest: int
    highest: int
    shift: int
    bits: int

    @property
    def range(self) -> Range:
        return self.lowest, self.highest

    @property
    def shifted(self) -> Range:
        return self.lowest >> self.shift, self.highest >> self.shift

    @property
    def magnitude_bits(self) -> int:
        """After the shift, and before saturation."""
        return max(map(abs, self.shifted)).bit_length()


class Narrowing:
    """A pipeline that is just wide enough for these sums. It saturates the magnitude, since the ends are opposites."""

    SHIFT_STAGE, LIMIT_STAGE, LATENCY = 1, 3, 5
    """The clocks after a sum at which its shift and its limit are read, and at which it comes out."""

    def __init__(self, sums: Sequence[Sum]) -> None:
        self.total = shape_of(*hull([(-1, 0), *(each.range for each in sums)]))
        self.shifted = shape_of(*hull([(-1, 0), *(each.shifted for each in sums)]))
        self.magnitude_bits = max(1, *(min(each.magnitude_bits, each.bits - 1) for each in sums))
        self.response = signed(self.magnitude_bits + 2)

    def limit(self, narrowed: Sum) -> int:
        """The largest magnitude. Sums that cannot saturate all get the same, which keeps the tables small."""
        saturates = narrowed.magnitude_bits >= narrowed.bits
        return (1 << (narrowed.bits - 1 if saturates else self.magnitude_bits)) - 1

    def build(self, m: Module, total: Value, shift: Value, limit: Value, activation: data.View) -> Value:
        """Add the pipeline to `m`. For a logarithm it gives |x| + 1, which `logarithm` finishes."""
        taken = Signal(self.total, reset_less=True)
        shifted = Signal(self.shifted, reset_less=True)
        magnitude = Signal(self.shifted.width, reset_less=True)
        was_negative, negate = Signal(reset_less=True), Signal(reset_less=True)
        limited = Signal(self.magnitude_bits, reset_less=True)
        response = Signal(self.response, reset_less=True)
        is_over = (magnitude & ~Cat(limit, Const(0, len(magnitude)))).any()
        m.d.sync += [
            taken.eq(total),
            shifted.eq(taken >> shift),
            magnitude.eq(negated(shifted, shifted[-1])),
            was_negative.eq(shifted[-1]),
            limited.eq(Mux(was_negative & activation.positive, 0, Mux(is_over, limit, magnitude))),
            negate.eq(was_negative & ~activation.absolute & ~activation.log),
            response.eq((limited ^ negate.as_signed()) + (negate | activation.log)),
        ]
        return response


def negated(value: Value, condition: Value) -> Value:
    """`-value` if the condition holds, and else `value`, with one adder and no multiplexer."""
    return (value ^ condition.as_signed()) + condition


def logarithm(m: Module, magnitude: Value) -> Value:
    """The place of the top one, above the three bits that follow it. Each step halves the bits that may hold it."""
    levels = (len(magnitude) - 1).bit_length()
    rest = Cat(Const(0, LOG_FRACTION_BITS), magnitude, Const(0, (1 << levels) - len(magnitude)))
    place: list[Value] = []
    for level in reversed(range(levels)):
        half = 1 << level
        is_high, kept = Signal(name=f"log_place_{level}"), Signal(half + LOG_FRACTION_BITS, name=f"log_rest_{level}")
        m.d.comb += [is_high.eq(rest[-half:].any()), kept.eq(Mux(is_high, rest[half:], rest[:-half]))]
        place, rest = [is_high, *place], kept
    return Cat(rest[:LOG_FRACTION_BITS], *place)
