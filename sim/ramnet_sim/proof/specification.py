"""Rules R2 to R7 as logic, written from the model alone.

Nothing here may come from the generator, or one fault could sit on both sides of the proof. import-linter holds that.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ramnet.network import Network, Node, Test
from ramnet.network.packing import ERROR_BIT
from ramnet_sim.proof import words
from ramnet_sim.proof.gate_graph import XOR, GateGraph, Literal, table_of
from ramnet_sim.proof.words import Sum, Word

Mark = Callable[[Literal], Literal]
"""Sees each signal that a core is likely to have too, and returns it or an equal one."""


class Vote(NamedTuple):
    """`least` plus the unsigned number `bits`, which comes to no more than `most`."""

    least: int
    most: int
    bits: Sequence[Literal]

    @property
    def terms(self) -> list[tuple[int, Literal]]:
        return [(1 << place, bit) for place, bit in enumerate(self.bits)]


def projected(network: Network, inputs: Sequence[Word], value: int) -> Sum:
    """R2: one row of the projection, before the shift."""
    projection = network.encoder.projection
    assert projection is not None
    row, offset = projection.matrix[value].tolist(), int(projection.offset[value])
    terms = [
        (factor * weight, bit)
        for factor, word in zip(row, inputs, strict=True)
        for weight, bit in words.weighted_bits(word)
        if factor and bit
    ]
    ends = [weight for weight, _ in terms]
    return Sum(terms, offset, offset + sum(min(end, 0) for end in ends), offset + sum(max(end, 0) for end in ends))


def encoded(circuit: GateGraph, network: Network, value: Word, bit: int) -> Literal:
    """R2: one of the encoder's bits, given the value that it tests."""
    test, operand = network.encoder.tests[bit], int(network.encoder.operands[bit])
    if test == Test.ABOVE:
        return words.greater(circuit, value, words.constant(operand))
    if test == Test.EQUAL:
        return words.equal(circuit, value, words.constant(operand))
    return words.shifted(value, operand)[0]


def votes(circuit: GateGraph, node: Node, bits: Mapping[int, Literal], mark: Mark) -> list[Vote]:
    """R3 and R5: the entry that a node reads from each column of its table."""
    wires = [bits[wire] for wire in node.wires]
    addresses = [wires]
    if node.hashes is not None:
        places = range(node.shape[0].bit_length() - 1)
        addresses = [
            [mark(_parity(circuit, wires, [word >> place & 1 for word in hash_words])) for place in places]
            for hash_words in node.hashes.tolist()
        ]
    found = []
    for column in node.table.reshape(node.shape[0], -1).T.astype(np.int64):
        least, most = int(column.min()), int(column.max())
        tables = [table_of((column - least) >> place & 1) for place in range((most - least).bit_length())]
        # Only tables of 0 and 1 are hashed, so the AND of entries is the AND of their one bit.
        entry = [mark(circuit.every(circuit.gate(table, *address) for address in addresses)) for table in tables]
        found.append(Vote(least, most, entry))
    return found


def _parity(circuit: GateGraph, wires: Sequence[Literal], chosen: Sequence[int]) -> Literal:
    result = 0
    for wire, is_chosen in zip(wires, chosen, strict=True):
        result = circuit.gate(XOR, result, wire * is_chosen)
    return result


def hidden_bit(circuit: GateGraph, node: Node, bits: Mapping[int, Literal], mark: Mark) -> Literal:
    """R4."""
    [vote] = votes(circuit, node, bits, mark)
    return vote.bits[0] if vote.bits else vote.least


def score(bias: int, cast: Sequence[Vote]) -> Sum:
    """R6."""
    least, most = bias + sum(vote.least for vote in cast), bias + sum(vote.most for vote in cast)
    return Sum([term for vote in cast for term in vote.terms], least, least, most)


def wrong_decisions(circuit: GateGraph, scores: Sequence[Word], head: Sequence[Literal]) -> list[Literal]:
    """R7: the ways in which a result's first word can be wrong. The scores may all be off by one constant."""
    index = [*head[:ERROR_BIT], 0]
    wrong = [circuit.some(head[ERROR_BIT:]), words.greater(circuit, index, words.constant(len(scores) - 1))]
    chosen = scores[0]
    for other, word in enumerate(scores):
        chosen = words.choose(circuit, words.equal(circuit, index, words.constant(other)), word, chosen)
    for other, word in enumerate(scores):
        wins_a_tie = words.greater(circuit, index, words.constant(other))
        wrong.append(words.greater(circuit, word, chosen, or_equal=wins_a_tie))
    return wrong
