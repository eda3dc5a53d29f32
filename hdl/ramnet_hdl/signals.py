"""Small pieces of Amaranth that several designs use."""

from collections.abc import Sequence

from amaranth import Cat, Module, Mux, Shape, Signal, Value

from ramnet.integers import width


def shape_of(lowest: int, highest: int) -> Shape:
    """The narrowest that holds this range, in one bit at least."""
    return Shape(width(lowest, highest), signed=lowest < 0)


def sign_flipped(number: Value) -> Value:
    """From two's complement to a number that counts from the lowest value of its type, or back."""
    return Cat(number[:-1], ~number[-1])


def pick(values: Sequence[Value], index: Value) -> Value:
    """`values[index]` as a tree of multiplexers. An index past the end gives one of the values."""
    for bit in index:
        pairs = [values[start : start + 2] for start in range(0, len(values), 2)]
        values = [Mux(bit, pair[1], pair[0]) if len(pair) == 2 else pair[0] for pair in pairs]
    return values[0]


def pieces(value: Value, bits: int) -> list[Value]:
    """`value` cut into pieces of `bits` bits, lowest first. The last may be shorter."""
    return [value[start : start + bits] for start in range(0, len(value), bits)]


def delayed(m: Module, value: Value, clocks: int, name: str) -> Value:
    """`value` after a chain of registers that have no reset."""
    for clock in range(clocks if len(value) else 0):
        register = Signal(value.shape(), name=f"{name}_{clock + 1}", reset_less=True)
        m.d.sync += register.eq(value)
        value = register
    return value
