"""The encoder's tests as a lane makes them: on a value v, which is an input less the lowest of its type."""

from enum import IntEnum
from typing import NamedTuple, Self

from ramnet.integers import width
from ramnet.network import Input, Network, Test


class Compare(IntEnum):
    ABOVE = 0  # v > operand
    AT_MOST = 1  # v <= operand
    EQUAL = 2  # v == operand
    MASK = 3  # v & operand != 0
    MEMBER = 4  # v's low bits are listed in the wire's set, and its other bits are the operand's


class CodeSet(NamedTuple):
    """The values v = `base` + i for which bit i of `mask` is 1. `base` is 0, or else a power of two above every i."""

    base: int
    mask: int

    @classmethod
    def of(cls, rule: Input, operand: int) -> Self:
        """The members of a `Test.MEMBER` that an input can carry."""
        return cls(-rule.lowest, operand & (1 << min(rule.highest + 1, operand.bit_length())) - 1)

    @property
    def code_bits(self) -> int:
        """The width of the greatest i."""
        return width(0, self.mask.bit_length() - 1)


# An operand of -1 is all ones, at whatever width.
NEVER = Compare.ABOVE, -1
ALWAYS = Compare.AT_MOST, -1


def comparison(rule: Input, test: int, operand: int) -> tuple[Compare, int]:
    if test == Test.MEMBER:
        base, mask = CodeSet.of(rule, operand)
        return (Compare.MEMBER, base) if mask else NEVER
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


def code_sets(network: Network) -> dict[int, CodeSet]:
    """The set of each bit whose comparison is `MEMBER`."""
    inputs, operands = network.schema.inputs, network.encoder.operands
    return {
        bit: CodeSet.of(inputs[source], int(operands[bit]))
        for bit, (source, compare, _) in comparisons(network).items()
        if compare == Compare.MEMBER
    }


def unread_bits(network: Network) -> int:
    """How many of the values' lowest bits change no comparison. Thresholds of 63, 127 and 191 leave 6 of 8 unread."""
    read = 1 << max(rule.bits for rule in network.schema.inputs) - 1
    for _, compare, operand in comparisons(network).values():
        read |= {Compare.EQUAL: 1, Compare.MEMBER: 1, Compare.MASK: operand}.get(compare, ~operand)
    return (read & -read).bit_length() - 1
