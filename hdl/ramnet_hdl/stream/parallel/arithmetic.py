"""Rules F2 and F3 as logic, and the sums of products that come before them."""

from collections.abc import Sequence

from amaranth import Cat, Const, Module, Mux, Shape, Signal, Value

from ramnet.integers import Range
from ramnet.stages.filters import LOG_FRACTION_BITS, Activation, FilterBank
from ramnet_hdl.signals import delayed, shape_of

ACTIVATION_CLOCKS = {Activation.NONE: 1, Activation.POSITIVE: 1, Activation.ABSOLUTE: 2, Activation.LOG: 4}


def register(m: Module, value: Value, name: str, shape: Shape | None = None, enable: Value | None = None) -> Signal:
    """`value` a clock later, cut to `shape`. It has no reset."""
    held = Signal(shape or value.shape(), name=name, reset_less=True)
    if enable is None:
        m.d.sync += held.eq(value)
    else:
        with m.If(enable):
            m.d.sync += held.eq(value)
    return held


def adder_tree(m: Module, terms: Sequence[Value], clocks: int) -> Value:
    """The sum of at most 2**clocks terms, so many clocks later."""
    for _ in range(clocks):
        sums = [terms[i] + terms[i + 1] if i + 1 < len(terms) else terms[i] for i in range(0, len(terms), 2)]
        terms = [register(m, each, "partial_sum") for each in sums]
    [total] = terms
    return total


def magnitude(value: Value) -> Value:
    """|value|, with one adder and no multiplexer."""
    if not value.shape().signed:
        return value
    sign = value[-1]
    return ((value.as_unsigned() ^ sign.replicate(len(value))) + sign)[: len(value)]


def saturated(value: Value, span: Range, bits: int) -> Value:
    """A value that lies within `span`, held to ±(2**(bits - 1) - 1). An end that it cannot pass costs nothing."""
    most, result = (1 << bits - 1) - 1, value
    is_negative, high_bits = (
        (value[-1], value[:-1][bits - 1 :]) if value.shape().signed else (Const(0), value[bits - 1 :])
    )
    if span[1] > most:
        result = Mux(~is_negative & high_bits.any(), most, result)
    if span[0] < -most:
        # There may be no high bits, and the Verilog that Yosys writes for `all` of no bits is false.
        result = Mux(is_negative & ((~high_bits).any() | ~value[: bits - 1].any()), -most, result)
    return result


def activate(m: Module, bank: FilterBank, total: Value, span: Range, enable: Value) -> Value:
    """A filter's response to a sum within `span`. It comes `ACTIVATION_CLOCKS` after `enable`, and is then held."""
    value, most = total.shift_right(bank.shift), (1 << bank.bits - 1) - 1
    lowest, highest = (end >> bank.shift for end in span)
    if bank.activation is Activation.NONE:
        shape = shape_of(*(min(max(end, -most), most) for end in (lowest, highest)))
        return register(m, saturated(value, (lowest, highest), bank.bits), "response", shape, enable)
    if bank.activation is Activation.POSITIVE:
        positive = Mux(value[-1] if lowest < 0 else 0, 0, saturated(value, (0, highest), bank.bits))
        return register(m, positive, "response", shape_of(0, min(max(highest, 0), most)), enable)
    largest = max(-lowest, highest)
    size = register(m, magnitude(value), "magnitude", shape_of(0, largest), enable)
    size = register(m, saturated(size, (0, largest), bank.bits), "saturated", shape_of(0, min(largest, most)))
    if bank.activation is Activation.ABSOLUTE:
        return size
    return delayed(m, _logarithm(m, register(m, size + 1, "plus_one")), 1, "logarithm")


def _logarithm(m: Module, number: Value) -> Value:
    """The place of the top one, above the bits that follow that one. Pairs of candidates meet in a tree."""
    padded = Cat(Const(0, LOG_FRACTION_BITS), number)
    candidates: list[tuple[Value, Value]] = [
        (bit, padded[place : place + LOG_FRACTION_BITS]) for place, bit in enumerate(number)
    ]
    while len(candidates) > 1:
        if len(candidates) % 2:
            candidates.append((Const(0), Const(0, len(candidates[0][1]))))
        winners = []
        for (in_low, low), (in_high, high) in zip(candidates[::2], candidates[1::2], strict=True):
            found, winner = Signal(name="found"), Signal(len(low) + 1, name="winner")
            m.d.comb += [found.eq(in_low | in_high), winner.eq(Cat(Mux(in_high, high, low), in_high))]
            winners.append((found, winner))
        candidates = list(winners)
    return candidates[0][1]
