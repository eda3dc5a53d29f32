"""Proving sums, which SAT solvers cannot do past a few dozen terms.

The claim "this word, less the model's terms, is constant" is a polynomial in nodes that are 0 or 1. Each gate in it is
replaced by the polynomial of its table, from the last gate back. A counter's or an adder's outputs add up to its
inputs, so the products cancel as fast as they appear, and a right sum leaves only a constant.
"""

import heapq
from collections import Counter
from collections.abc import Collection, Iterable
from functools import lru_cache
from itertools import combinations, product

import numpy as np

from ramnet_sim.proof.gate_graph import Literal, entries
from ramnet_sim.proof.matching import MatchingGraph
from ramnet_sim.proof.solving import Unproved

Monomial = frozenset[int]
"""A product of nodes."""
Polynomial = dict[Monomial, int]

MAX_INPUTS = 12
"""A wider gate has too large a polynomial, and stays as it is."""
MAX_PRODUCTS = 200_000


def remainder(
    circuit: MatchingGraph, terms: Iterable[tuple[int, Literal]], modulus: int, leaves: Collection[int]
) -> Polynomial:
    """A polynomial that equals the weighted literals' sum, modulo `modulus`. Nodes in `leaves` are not looked into."""
    terms = list(terms)
    rewriter = _Rewriter(circuit, modulus)
    for weight, literal in terms:
        rewriter.add(linear(literal, weight), Monomial())
    return rewriter.run(_expandable(circuit, [literal for _, literal in terms], leaves))


def _expandable(circuit: MatchingGraph, literals: list[Literal], leaves: Collection[int]) -> set[int]:
    """The gates to expand: those after the leaves, but no comparator that matched nothing, whose polynomial is vast."""
    above: set[int] = set()
    for node in circuit.cone(literals, leaves):
        inputs = circuit.inputs[node]
        is_wide = circuit.support[node].bit_count() > 1
        can_expand = is_wide or all(each in leaves or each in above for each in inputs)
        if can_expand and node not in leaves and 0 < len(inputs) <= MAX_INPUTS:
            above.add(node)
    return above


class _Rewriter:
    """A polynomial, with its monomials grouped by their latest node, which is the next to be substituted."""

    def __init__(self, circuit: MatchingGraph, modulus: int) -> None:
        self._circuit, self._modulus = circuit, modulus
        self._groups: dict[int, Polynomial] = {}
        self._order: list[int] = []
        self._size = 0
        self._shorter: dict[tuple[int, int], Polynomial | None] = {}

    def add(self, polynomial: Polynomial, factor: Monomial, weight: int = 1) -> None:
        for monomial, coefficient in polynomial.items():
            monomial |= factor
            last = max(monomial, default=0)
            if last not in self._groups:
                self._groups[last] = {}
                heapq.heappush(self._order, -last)
            group = self._groups[last]
            self._size -= len(group)
            if total := (group.pop(monomial, 0) + weight * coefficient) % self._modulus:
                group[monomial] = total
            self._size += len(group)
        if self._size > MAX_PRODUCTS:
            raise Unproved("its logic is not a tree of counters and adders")

    def run(self, expandable: Collection[int]) -> Polynomial:
        rest: Counter[Monomial] = Counter()
        while self._order:
            self._circuit.deadline.check()
            node = -heapq.heappop(self._order)
            group = self._groups.pop(node)
            self._size -= len(group)
            for monomial, weight in group.items():
                pairs = combinations(sorted(monomial), 2)
                if pair := next((pair for pair in pairs if self._shortened(pair) is not None), None):
                    self.add(self._shortened(pair) or {}, monomial.difference(pair), weight)
                elif node in expandable:
                    self.add(self._expanded(node), monomial - {node}, weight)
                else:
                    rest[monomial] += weight
        return {monomial: weight % self._modulus for monomial, weight in rest.items() if weight % self._modulus}

    def _expanded(self, node: int) -> Polynomial:
        inputs = self._circuit.inputs[node]
        products = _products(self._circuit.tables[node], len(inputs))
        return {Monomial(inputs[place] for place in places): coefficient for places, coefficient in products}

    def _shortened(self, pair: tuple[int, int]) -> Polynomial | None:
        """The product of two nodes without a product, if they cannot take all four pairs of values.

        Such products outlive their counter where a carry was left out because it is never set, and in a table that
        reads two thresholds of one column.
        """
        if pair not in self._shorter:
            self._shorter[pair] = None
            for a, b in product(*((2 * node, 2 * node + 1) for node in pair)):
                if self._circuit.is_impossible(a, b):
                    # With a = p + s·x and b = q + t·y, a·b = 0 gives x·y = -s·t·(p·q + q·s·x + p·t·y).
                    p, q = a & 1, b & 1
                    s, t = 1 - 2 * p, 1 - 2 * q
                    x, y = (Monomial([node]) for node in pair)
                    self._shorter[pair] = {Monomial(): -s * t * p * q, x: -t * q, y: -s * p}
                    break
        return self._shorter[pair]


def linear(literal: Literal, weight: int) -> Polynomial:
    inverted = literal & 1
    variable = {Monomial([literal >> 1]): -weight if inverted else weight} if literal > 1 else {}
    return {Monomial(): weight * inverted} | variable


@lru_cache(maxsize=1 << 12)
def _products(table: int, n_inputs: int) -> list[tuple[list[int], int]]:
    """The one polynomial without powers that has a table's values: each product's places, and its coefficient."""
    coefficients = entries(table, n_inputs).astype(np.int64)
    for place in range(n_inputs):
        halves = coefficients.reshape(-1, 2, 1 << place)
        halves[:, 1] -= halves[:, 0]
    return [
        ([place for place in range(n_inputs) if mask >> place & 1], int(coefficients[mask]))
        for mask in np.flatnonzero(coefficients).tolist()
    ]
