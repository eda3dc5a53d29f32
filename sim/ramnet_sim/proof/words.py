"""Whole numbers in a circuit, in two's complement. No operation here can overflow."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ramnet_sim.proof.gate_graph import CHOICE, MAJORITY, PARITY, XOR, GateGraph, Literal

Word = Sequence[Literal]
"""Lowest bit first. The last bit is the sign, and stands for all bits above it."""


class Sum(NamedTuple):
    """`constant` plus each weight whose literal is true. It is known to lie from `lowest` to `highest`."""

    terms: Sequence[tuple[int, Literal]]
    constant: int
    lowest: int
    highest: int


def constant(value: int) -> Word:
    return [value >> place & 1 for place in range(value.bit_length() + 1)]


def resized(word: Word, width: int) -> list[Literal]:
    """The lowest `width` bits."""
    return [*word[:width], *[word[-1]] * (width - len(word))]


def trimmed(word: Word) -> list[Literal]:
    """Without the bits that only repeat the sign."""
    bits = list(word)
    while len(bits) > 1 and bits[-1] == bits[-2]:
        bits.pop()
    return bits


def shifted(word: Word, places: int) -> Word:
    """Divided by 2**places, and rounded down."""
    return word[min(places, len(word) - 1) :]


def weighted_bits(word: Word) -> list[tuple[int, Literal]]:
    return [*((1 << place, bit) for place, bit in enumerate(word[:-1])), (-1 << len(word) - 1, word[-1])]


def _aligned(a: Word, b: Word, spare: int = 0) -> Iterable[tuple[Literal, Literal]]:
    width = max(len(a), len(b)) + spare
    return zip(resized(a, width), resized(b, width), strict=True)


def add(circuit: GateGraph, a: Word, b: Word, carry: Literal = 0) -> Word:
    total = []
    for x, y in _aligned(a, b, spare=1):
        total.append(circuit.gate(PARITY, x, y, carry))
        carry = circuit.gate(MAJORITY, x, y, carry)
    return trimmed(total)


def total(circuit: GateGraph, terms: Iterable[tuple[int, Literal]], offset: int = 0) -> Word:
    """`offset` plus each weight whose literal is true."""
    queue = [constant(offset), *([literal if bit else 0 for bit in constant(weight)] for weight, literal in terms)]
    for index in range(len(queue) - 1):
        queue.append(add(circuit, queue[2 * index], queue[2 * index + 1]))
    return queue[-1]


def greater(circuit: GateGraph, a: Word, b: Word, *, or_equal: Literal = 0) -> Literal:
    *pairs, (sign_a, sign_b) = _aligned(a, b)
    result = or_equal
    for x, y in pairs:
        result = circuit.gate(MAJORITY, x, y ^ 1, result)
    return circuit.gate(MAJORITY, sign_a ^ 1, sign_b, result)


def equal(circuit: GateGraph, a: Word, b: Word) -> Literal:
    return circuit.every(circuit.gate(XOR, x, y) ^ 1 for x, y in _aligned(a, b))


def within(circuit: GateGraph, word: Word, lowest: int, highest: int) -> Literal:
    return circuit.some([greater(circuit, constant(lowest), word), greater(circuit, word, constant(highest))]) ^ 1


def choose(circuit: GateGraph, select: Literal, if_true: Word, if_false: Word) -> Word:
    return [circuit.gate(CHOICE, x, y, select) for x, y in _aligned(if_false, if_true)]
