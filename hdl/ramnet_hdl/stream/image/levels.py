"""From a number to its level, and the greatest of several levels, in few LUTs."""

from dataclasses import dataclass

from amaranth import Cat, Const, Module, Mux, Signal, Value

from ramnet_hdl.logic.circuit import Circuit, Word, constant
from ramnet_hdl.logic.gates import greater
from ramnet_hdl.options import Family


@dataclass(frozen=True)
class Clip:
    """The level of a number from 0 to `highest`: (number + offset) >> shift, kept from 0 to 2**bits - 1.

    Only the offset's low part, `start`, is really added. The rest moves the constant that the bits above the level
    are compared with.
    """

    highest: int
    offset: int
    shift: int
    bits: int

    @property
    def start(self) -> int:
        return self.offset % (1 << self.shift + self.bits)

    @property
    def total_bits(self) -> int:
        """Of the number plus `start`."""
        return max((self.highest + self.start).bit_length(), 1)

    @property
    def upper_bits(self) -> int:
        """Those of them above the level."""
        return max(self.total_bits - self.shift - self.bits, 0)

    def split(self, m: Module, total: Value, family: Family) -> tuple[Value, Value, Value]:
        """From the number plus `start`: the level if it is in range, and whether it is under that, or over."""
        above = self.shift + self.bits
        level = Cat(total, Const(0, above))[self.shift : above]
        wanted, upper = -(self.offset >> above), total[above : above + self.upper_bits]
        if not 0 <= wanted < 1 << len(upper):
            return level, Const(wanted > 0), Const(wanted < 0)
        return level, _is_greater(m, wanted, upper, family), _is_greater(m, upper, wanted, family)


def pooled(m: Module, clip: Clip, total: Value, best: Signal, flags: tuple[Value, Value], family: Family) -> None:
    """Keep in `best` the greatest level of a block's totals, two clocks after each.

    The flags say that `total` is not to be used, and a clock later that it was a block's first. The flip-flops' own
    resets, sets and enables do the clipping and the choosing, so only the comparisons take LUTs.
    """
    is_partial, was_first = flags
    level, is_under, is_over = clip.split(m, total, family)
    floored, was_over = (
        Signal.like(best, name=f"{best.name}_floored"),
        Signal(name=f"{best.name}_over", reset_less=True),
    )
    m.d.sync += [floored.eq(Mux(is_under | is_partial, 0, level)), was_over.eq(is_over & ~is_partial)]
    wins = was_first | _is_greater(m, floored, best, family)
    m.d.sync += best.eq(Mux(was_over, (1 << clip.bits) - 1, Mux(wins, floored, best)))


def _is_greater(m: Module, a: Value | int, b: Value | int, family: Family) -> Value:
    """In LUTs. Amaranth's own comparison would be given a carry chain, which takes more."""
    circuit, width = Circuit(family, 0), max(len(each) for each in (a, b) if isinstance(each, Value))
    if not width:
        return Const(0)

    def word(number: Value | int) -> Word:
        return constant(number, width) if isinstance(number, int) else circuit.input("compared", number)

    return circuit.build(m, [greater(circuit, "is_greater", word(a), word(b), most_luts=8)], 0)
