"""What a reloadable folded core computes from whatever its registers hold, by its generated register page."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce

from ramnet_sim.proof import words
from ramnet_sim.proof.gate_graph import AND, CHOICE, XOR, GateGraph, Literal
from ramnet_sim.proof.words import Word

Bits = Sequence[Literal]
"""An unsigned number, lowest bit first."""


@dataclass(frozen=True)
class Slot:
    """One node's share of the memories."""

    wires: Sequence[Mapping[str, Bits]]
    """The fields of each wiring word, by name."""
    rows: Sequence[Sequence[Bits]]
    """The cells of each row of its table."""
    vote: Bits | None
    """The score that it adds to, or None if a row has a cell for each."""
    members: Sequence[Bits]
    """Its lane's sets, with a bit for each code."""


@dataclass(frozen=True)
class Contents:
    """`used` counts the slots in use, and is refused if it is above `most_used`.

    `bleach` is empty unless the cells are counters. Then a cell votes if it reaches its column's or, in a core that
    `learns_normal`, if it does not.
    """

    slots: Sequence[Slot]
    most_used: int
    used: Bits
    biases: Sequence[Word]
    bleach: Sequence[Bits]
    learns_normal: bool
    cutoff: Word | None
    """A threshold or a margin, which is the last score."""


def addends(
    circuit: GateGraph, contents: Contents, inputs: Sequence[Word], landmark: Callable[[Literal], Literal]
) -> list[list[Word]]:
    """For each score, the words that it is the sum of. `inputs` are each less the lowest value of their type."""
    found = [[bias] for bias in contents.biases]
    used = [*contents.used, 0]
    for index, slot in enumerate(contents.slots):
        in_use = words.within(circuit, used, index + 1, contents.most_used)
        bits = [landmark(_wire(circuit, wire, inputs, slot.members)) for wire in slot.wires]
        entries = [
            [landmark(circuit.gate(AND, in_use, bit)) for bit in entry]
            for entry in _entries(circuit, contents, slot, bits, landmark)
        ]
        if slot.vote is not None:
            chosen = [words.equal(circuit, [*slot.vote, 0], words.constant(score)) for score in range(len(found))]
            entries = [[landmark(circuit.gate(AND, each, bit)) for bit in entries[0]] for each in chosen]
        for score, entry in zip(found, entries, strict=True):
            score.append(entry if len(entry) > 1 else [*entry, 0])
    return found


def _wire(circuit: GateGraph, wire: Mapping[str, Bits], inputs: Sequence[Word], members: Sequence[Bits]) -> Literal:
    operand = [*wire["operand"], 0]
    value = _chosen(circuit, [words.resized(each, len(operand)) for each in inputs], wire["source"])
    above = words.greater(circuit, value, operand)
    masked = circuit.some(circuit.gate(AND, x, y) for x, y in zip(value, operand, strict=True))
    outcomes = [above, above ^ 1, words.equal(circuit, value, operand), masked]
    if members:
        code_bits = len(members[0]).bit_length() - 1
        [is_listed] = _chosen(circuit, [[bit] for bit in _chosen(circuit, members, wire["set"])], value[:code_bits])
        agrees = words.equal(circuit, value[code_bits:], operand[code_bits:])
        outcomes.append(circuit.gate(AND, is_listed, agrees))
    return _chosen(circuit, [[outcome] for outcome in outcomes], wire["test"])[0]


def _entries(
    circuit: GateGraph, contents: Contents, slot: Slot, bits: Bits, landmark: Callable[[Literal], Literal]
) -> list[Bits]:
    """A node's entry in each column: the AND of the rows that it reads."""

    def hashed(field: str) -> Bits:
        picked = ([circuit.gate(AND, bit, x) for x in wire[field]] for bit, wire in zip(bits, slot.wires, strict=True))
        return [landmark(reduce(lambda x, y: circuit.gate(XOR, x, y), each)) for each in zip(*picked, strict=True)]

    def entry(column: int, address: Bits) -> Bits:
        cell = _chosen(circuit, [row[column] for row in slot.rows], address)
        if not contents.bleach:
            return [landmark(bit) for bit in cell]
        count = [*map(landmark, cell), 0]
        return [words.greater(circuit, count, [*contents.bleach[column], 0], or_equal=1) ^ contents.learns_normal]

    addresses = [hashed(field) for field in slot.wires[0] if field.startswith("hash")] or [bits]
    return [
        [circuit.every(each) for each in zip(*(entry(column, address) for address in addresses), strict=True)]
        for column in range(len(slot.rows[0]))
    ]


def _chosen(circuit: GateGraph, choices: Sequence[Bits], index: Bits) -> Bits:
    """The one at `index`, which must not be past the end."""
    for select in index:
        pairs = zip(choices[::2], [*choices[1::2], choices[-1]], strict=False)
        choices = [[circuit.gate(CHOICE, x, y, select) for x, y in zip(*pair, strict=True)] for pair in pairs]
    return choices[0]
