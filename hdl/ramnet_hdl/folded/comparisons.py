"""The encoder's tests as a lane makes them: on a value v, which is an input less the lowest of its type."""

from enum import IntEnum

from ramnet.network import Input, Network, Test


class Compare(IntEnum):
    ABOVE = 0  # v > operand
    AT_MOST = 1  # v <= operand
    EQUAL = 2  # v == operand
    MASK = 3  # v & operand != 0


# An operand of -1 is all ones, at whatever width.
NEVER = Compare.ABOVE, -1
ALWAYS = Compare.AT_MOST, -1


def comparison(rule: Input, test: int, operand: int) -> tuple[Compare, int]:
    if test == Test.BIT:
        if rule.signed and operand >= rule.bits - 1:
            return Compare.AT_MOST, -1 - rule.lowest
        return (Compare.MASK, 1 << operand) if operand < rule.bits else NEVER
    if rule.lowest <= operand <= rule.highest:
        return Compare.ABOVE if test == Test.ABOVE else Compare.EQUAL, operand - rule.lowest
    return ALWAYS if test == Test.ABOVE and operand < rule.lowest else NEVER


def comparisons(network: Network) -> dict[int, tuple[int, Compare, int]]:
    """For each bit that some node reads: its input, its comparison and its operand."""
    encoder, inputs, used = network.encoder, network.schema.inputs, network.used_bits
    columns = (column[used].tolist() for column in (encoder.sources, encoder.tests, encoder.operands))
    return {
        bit: (source, *comparison(inputs[source], test, operand))
        for bit, source, test, operand in zip(used.tolist(), *columns, strict=True)
    }


def unread_bits(network: Network) -> int:
    """How many of the values' lowest bits change no comparison. Thresholds of 63, 127 and 191 leave 6 of 8 unread."""
    read = 1 << max(rule.bits for rule in network.schema.inputs) - 1
    for _, compare, operand in comparisons(network).values():
        read |= {Compare.EQUAL: 1, Compare.MASK: operand}.get(compare, ~operand)
    return (read & -read).bit_length() - 1
