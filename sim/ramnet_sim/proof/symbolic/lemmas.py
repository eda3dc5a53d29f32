"""Lemmas about one word of a front end, for every value that its arguments can take."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ramnet.integers import Range, width
from ramnet.network import Array
from ramnet_sim.proof import words
from ramnet_sim.proof.algebra import Monomial, Polynomial, linear, remainder
from ramnet_sim.proof.gate_graph import GateGraph, Literal
from ramnet_sim.proof.matching import MatchingGraph
from ramnet_sim.proof.solving import Deadline, SatProblem, Unproved
from ramnet_sim.proof.specification.front_ends import Function
from ramnet_sim.proof.symbolic.terms import Cone, Terms
from ramnet_sim.proof.words import Word

PATTERNS = 1024
WeightedBits = list[tuple[int, Literal]]


class Number(NamedTuple):
    """It has been shown to equal `word` + `offset`, and to lie from `lowest` to `highest`."""

    word: Word
    offset: int
    lowest: int
    highest: int
    values: Array
    """In the simulated windows."""

    @classmethod
    def of(cls, word: Word, offset: int, span: Range, values: Array) -> "Number":
        """It lies within `span`, and within what the word's constant bits leave possible."""
        ends = [(weight * (bit == 1), weight * (bit != 0)) for weight, bit in words.weighted_bits(word)]
        least, most = offset + sum(map(min, ends)), offset + sum(map(max, ends))
        return cls(word, offset, max(span[0], least), min(span[1], most), values)


class Lemmas:
    """Each takes the `cone` between a word and its arguments. `partial_sums` are unsigned words that may lie there."""

    def __init__(self, terms: Terms, partial_sums: Iterable[list[Literal]], deadline: Deadline) -> None:
        self._terms, self._deadline = terms, deadline
        self._partial_sums = {max(word) >> 1: word for word in partial_sums}

    def is_function(self, function: Function, word: Word, arguments: Sequence[Number], cone: Cone) -> bool:
        """By SAT."""
        circuit, known = GateGraph(), {0: 0}
        inputs = [_free_word(number, known, circuit) for number in arguments]
        given = self._terms.copy(circuit, word, known)
        numbers = [
            words.add(circuit, x, words.constant(each.offset)) for x, each in zip(inputs, arguments, strict=True)
        ]
        facts = [
            words.within(circuit, x, each.lowest, each.highest) for x, each in zip(numbers, arguments, strict=True)
        ]
        is_equal = words.equal(circuit, given, function.logic(circuit, *numbers))
        is_wrong = circuit.every([is_equal, words.within(circuit, given, *function.span)]) ^ 1
        with SatProblem(circuit, [*facts, is_wrong], self._deadline) as problem:
            return problem.find(*facts, is_wrong) is None

    def is_sum(
        self, weights: Sequence[int], constant: int, word: Word, arguments: Sequence[Number], cone: Cone
    ) -> bool:
        """Modulo the word's range, by polynomial rewriting."""
        circuit, known = _RandomGraph(PATTERNS, self._deadline), {0: 0}
        difference = [(-constant, 1)]
        for weight, number in zip(weights, arguments, strict=True):
            bits = words.weighted_bits(_free_word(number, known, circuit))
            difference += [(-weight * number.offset, 1), *((-weight * place, bit) for place, bit in bits)]
        leaves = {literal >> 1 for literal in known.values()}
        difference += words.weighted_bits(self._terms.copy(circuit, word, known))
        sums = _ExactSums(circuit, leaves)
        try:
            for node in np.sort(cone.nodes).tolist():
                inner = self._partial_sums.get(node)
                if inner and node != max(word) >> 1 and all(bit >> 1 in known for bit in inner):
                    sums.note([known[bit >> 1] ^ bit & 1 for bit in inner])
            return not sums.remainder(difference, 1 << len(word) - (word[-1] == 0))
        except Unproved:
            self._deadline.check()
            return False


class _RandomGraph(MatchingGraph):
    """Its variables get random patterns."""

    def variables(self, count: int) -> list[Literal]:
        literals = super().variables(count)
        for literal in literals:
            self.values[literal >> 1] = np.random.default_rng(literal).integers(256, size=PATTERNS // 8, dtype=np.uint8)
        self._new_column(literals)
        return literals


def _free_word(number: Number, known: dict[int, Literal], circuit: GateGraph) -> Word:
    """A number's word with variables for its terms, but for those that its range makes 0 or copies of the sign."""
    lowest, highest = number.lowest - number.offset, number.highest - number.offset
    n_free, word = width(lowest, highest), list[Literal]()
    for place, bit in enumerate(number.word):
        if bit >> 1 not in known:
            literal = circuit.variables(1)[0] if place < n_free else word[n_free - 1] if lowest < 0 else 0
            known[bit >> 1] = literal ^ bit & 1
        word.append(known[bit >> 1] ^ bit & 1)
    return word


class _ExactSums:
    """Rewriting through words that drop a carry which is never set.

    Such a word is first shown to be a sum of the leaves, modulo its range. If that sum cannot leave the range, the two
    are equal, and later rewriting stops at the word and puts the sum in its place.
    """

    def __init__(self, circuit: MatchingGraph, leaves: set[int]) -> None:
        self._circuit, self._leaves, self._stops = circuit, sorted(leaves - {0}), set(leaves)
        self._zeros: list[tuple[Polynomial, Monomial]] = []
        """For each such word, itself less its sum, and the lowest bit that no earlier word has."""

    def note(self, bits: list[Literal]) -> None:
        """An unsigned word, after all those that it is made from. It is ignored unless it is such a sum."""
        # With one leaf set at a time, the word gives each leaf's weight.
        one_hot = np.eye(len(self._leaves), len(self._leaves) + 1, 1, dtype=np.uint8)
        simulated = self._circuit.simulate(bits, dict(zip(self._leaves, one_hot, strict=True)), one_hot.shape[1])
        start, *raised = (simulated @ (1 << np.arange(len(bits)))).tolist()
        weights = [each - start for each in raised]
        lowest, highest = (start + sum(end(weight, 0) for weight in weights) for end in (min, max))
        zero = [(1 << place, bit) for place, bit in enumerate(bits)]
        zero += [(-start, 1), *((-weight, 2 * leaf) for weight, leaf in zip(weights, self._leaves, strict=True))]
        own = [bit >> 1 for bit in bits if bit >> 1 not in self._stops]
        if own and 0 <= lowest <= highest < 1 << len(bits) and not self.remainder(zero, 1 << len(bits)):
            self._stops.update(own)
            self._zeros.append((_in_lowest_terms(zero), Monomial(own[:1])))

    def remainder(self, terms: WeightedBits, modulus: int) -> Polynomial:
        rest = remainder(self._circuit, terms, modulus, self._stops)
        for zero, own in reversed(self._zeros):
            # Adding any multiple of it is sound. The one that helps cancels the word's own bit.
            factor = rest.get(own, 0) * (1 if zero[own] > 0 else -1) % modulus // abs(zero[own])
            for monomial, weight in zero.items():
                rest[monomial] = (rest.get(monomial, 0) - factor * weight) % modulus
        return {monomial: weight for monomial, weight in rest.items() if weight}


def _in_lowest_terms(terms: WeightedBits) -> Polynomial:
    """Their sum as a polynomial, divided by the factor that its weights share."""
    total: Polynomial = {}
    for weight, literal in terms:
        for monomial, coefficient in linear(literal, weight).items():
            total[monomial] = total.get(monomial, 0) + coefficient
    factor = math.gcd(*total.values())
    return {monomial: weight // factor for monomial, weight in total.items() if weight}
