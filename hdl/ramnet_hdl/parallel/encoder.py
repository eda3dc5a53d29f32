"""R2 in logic: the projection, and the tests that make bits."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from amaranth import Value

from ramnet.integers import Range, width
from ramnet.network import Encoder, Network, Projection, Schema, Test
from ramnet.network.packing import input_offsets
from ramnet_hdl.logic.circuit import Bit, Circuit, Word, constant
from ramnet_hdl.logic.gates import greater, inverted, matches
from ramnet_hdl.logic.sums import add

LONG_SUM = 48


@dataclass(frozen=True)
class Number:
    """A word and its range. It is in two's complement if the range has negative numbers."""

    word: Word
    lowest: int
    highest: int

    @property
    def signed(self) -> bool:
        return self.lowest < 0

    def bit(self, place: int) -> Bit:
        return self.word[place] if place < len(self.word) else self.word[-1] if self.signed else 0


Numbers = Mapping[int, Number]
"""What the stage before gives, by index."""


def unpack(circuit: Circuit, schema: Schema, sample: Value) -> list[Number]:
    """The inputs that a packed sample holds."""
    return [
        Number(circuit.input(f"input_{index}", sample[offset : offset + rule.bits]), rule.lowest, rule.highest)
        for index, (rule, offset) in enumerate(zip(schema.inputs, input_offsets(schema), strict=True))
    ]


def project(circuit: Circuit, network: Network, projection: Projection, numbers: Numbers) -> Numbers:
    """The projection's values that some node depends on."""
    inputs = list(numbers.values())
    ranges = projection.sum_ranges([(number.lowest, number.highest) for number in inputs])
    used = sorted(set(network.encoder.sources[network.used_bits].tolist()))
    return {index: _weighted_sum(circuit, projection, index, inputs, ranges[index]) for index in used}


def encode(circuit: Circuit, network: Network, encoder: Encoder, values: Numbers) -> dict[int, Bit]:
    """The encoder's bits that some node reads, by index."""
    used = network.used_bits.tolist()

    @cache
    def test(source: int, kind: int, operand: int) -> Bit:
        return encoded_bit(circuit, f"test_{source}", values[source], Test(kind), operand)

    bits = {i: test(int(encoder.sources[i]), int(encoder.tests[i]), int(encoder.operands[i])) for i in used}
    circuit.hold(bits.values(), circuit.levels if _needs_input_register(circuit, network, bits.values()) else 0)
    return bits


def _needs_input_register(circuit: Circuit, network: Network, bits: Iterable[Bit]) -> bool:
    """Whether the nodes read the port directly, and feed long sums, on a Xilinx part.

    The first pipeline stage then has less logic than the others. Yosys uses that slack to split each of the first
    counters' LUTs into smaller ones, and the core grows by a quarter. A register at the port prevents it.
    """
    votes = Counter(voted for node in network.nodes for voted in node.classes)
    on_port = all(circuit.time(bit) == (0, 0) for bit in bits)
    return on_port and circuit.family == "xilinx" and circuit.levels > 1 and max(votes.values()) > LONG_SUM


def encoded_bit(circuit: Circuit, name: str, x: Number, test: Test, operand: int) -> Bit:
    if test == Test.BIT:
        return x.bit(operand)
    if test == Test.MEMBER:
        return _member(circuit, name, x, operand)
    word, other = list(x.word), constant(operand, len(x.word))
    if test == Test.EQUAL:
        return matches(circuit, name, word, other) if x.lowest <= operand <= x.highest else 0
    if not x.lowest <= operand < x.highest:
        return int(operand < x.lowest)
    if x.signed:  # Swapping the two sign bits turns a signed comparison into an unsigned one.
        word[-1], other[-1] = other[-1], word[-1]
    return greater(circuit, name, word, other, most_luts=6)


def _member(circuit: Circuit, name: str, x: Number, mask: int) -> Bit:
    """A table on the low bits that the set's members differ in. All higher bits must be 0."""
    mask &= (1 << min(max(x.highest + 1, 0), mask.bit_length())) - 1
    if not mask:
        return 0
    n_low = (mask.bit_length() - 1).bit_length()
    [listed] = circuit.lookup(name, x.word[:n_low], [mask]) if n_low else [1]
    return matches(circuit, name, [*x.word[n_low:], listed], [*[0] * (len(x.word) - n_low), 1])


def _weighted_sum(
    circuit: Circuit, projection: Projection, index: int, inputs: Sequence[Number], ends: Range
) -> Number:
    terms: list[tuple[Word, int]] = []
    offset = int(projection.offset[index])
    for x, weight in zip(inputs, projection.matrix[index].tolist(), strict=True):
        for shift, digit in signed_digits(weight):
            # A bit b that counts against the sum is added as (1 - b), and the 1 is taken off again.
            against = [(digit < 0) != (x.signed and place == len(x.word) - 1) for place in range(len(x.word))]
            word = [inverted(circuit, "not", bit) if flip else bit for bit, flip in zip(x.word, against, strict=True)]
            offset -= sum(flip << place for place, flip in enumerate(against, shift))
            terms.append((word, shift))
    total = Number(add(circuit, f"projection_{index}", terms, offset, width(*ends)), *ends)
    lowest, highest = (end >> projection.shift for end in ends)
    return Number([total.bit(projection.shift + place) for place in range(width(lowest, highest))], lowest, highest)


def signed_digits(number: int) -> Iterator[tuple[int, int]]:
    """The fewest (place, ±1) pairs that add up to a number: 7 is 8 - 1."""
    place = 0
    while number:
        if number & 1:
            digit = 1 if number == 1 else 2 - number % 4
            yield place, digit
            number -= digit
        number, place = number >> 1, place + 1
