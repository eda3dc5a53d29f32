"""Finding the model's signals among a core's gates, without their names.

This is SAT sweeping. A landmark is a signal of the specification that the core is likely to have too.
Every node is simulated as it is made. A copied gate that behaves like a landmark is handed to the solver, and if the
two are equal for all inputs, the landmark takes its place. Simulation only suggests; it never decides.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import reduce
from operator import or_

import numpy as np

from ramnet.network import Array
from ramnet_sim.proof.gate_graph import GateGraph, Literal, look_up
from ramnet_sim.proof.solving import Deadline, SatProblem


class MatchingGraph(GateGraph):
    """A circuit with `count` patterns of values, a multiple of eight.

    A node's `support` has a bit for each input column, or cut word, that it depends on.
    """

    def __init__(self, count: int, deadline: Deadline) -> None:
        super().__init__()
        self.deadline = deadline
        self.values = {0: np.zeros(count // 8, dtype=np.uint8)}
        self.support = {0: 0}
        self.cuts: dict[int, Literal] = {}
        self._n_columns = 0
        self._equals: dict[int, Literal] = {}
        self._landmarks: defaultdict[bytes, dict[tuple[Literal, int], None]] = defaultdict(dict)

    def column(self, patterns: Array) -> list[Literal]:
        """Variables for the bits of one input column, given their (count, bits) values."""
        literals = self.variables(patterns.shape[1])
        self.values.update({bit >> 1: np.packbits(values) for bit, values in zip(literals, patterns.T, strict=True)})
        self._new_column(literals)
        return literals

    def cut(self, literals: Sequence[Literal], fact: Literal) -> None:
        """From now on, hide the logic behind these from the solver, and tell it only `fact`, which is always true."""
        gates = [literal for literal in literals if self.inputs[literal >> 1]]
        for literal in gates:
            self.cuts[literal >> 1] = self.every([fact, self.cuts.get(literal >> 1, 1)])
        self._new_column(gates)

    def _new_column(self, literals: Sequence[Literal]) -> None:
        self.support.update({literal >> 1: 1 << self._n_columns for literal in literals})
        self._n_columns += 1

    def patterns(self, literal: Literal) -> Array:
        """A literal's values, packed."""
        return ~self.values[literal >> 1] if literal & 1 else self.values[literal >> 1]

    def is_impossible(self, *literals: Literal) -> bool:
        """Whether these are shown, with little effort, never to be true together."""
        if np.bitwise_and.reduce([self.patterns(literal) for literal in literals]).any():
            return False
        with SatProblem(self, literals, self.deadline, self.cuts) as problem:
            return problem.is_impossible(*literals)

    def landmark(self, literal: Literal) -> Literal:
        """Look out for this signal in what is copied. Returns it, or a constant or landmark that it equals."""
        node = literal >> 1
        signature, inverted = self._signature(node)
        if self._matched(2 * node) == 2 * node and self.inputs[node] and self.is_impossible(2 * node + inverted):
            self._equals[node] = inverted
        self._landmarks[signature][self._equals[node] ^ inverted, self.support[node]] = None
        return self._matched(literal)

    def copy(self, source: GateGraph, literals: Sequence[Literal], known: dict[int, Literal]) -> list[Literal]:
        """Another circuit's literals in this one. `known` maps its variables, and gains the gates that are copied."""
        known[0] = 0
        for node in source.cone(literals, known):
            if node not in known:
                inputs = (known[each] for each in source.inputs[node])
                known[node] = self._matched(self.gate(source.tables[node], *inputs))
        return [known[literal >> 1] ^ literal & 1 for literal in literals]

    def _matched(self, literal: Literal) -> Literal:
        node = literal >> 1
        if node not in self._equals:
            signature, inverted = self._signature(node)
            # A rare carry looks like any rare vote, but depends on more columns, and would be hard to tell from it.
            candidates = (
                landmark ^ inverted
                for landmark, support in self._landmarks.get(signature, ())
                if self.inputs[node] and self.support[node] | support == support
            )
            self._equals[node] = next((each for each in candidates if self._are_equal(2 * node, each)), 2 * node)
        return self._equals[node] ^ literal & 1

    def _signature(self, node: int) -> tuple[bytes, int]:
        """The values of the node or of its inverse, whichever starts with 0, and which of the two that is."""
        inverted = int(self.values[node][0] >> 7)
        return self.patterns(2 * node + inverted).tobytes(), inverted

    def _are_equal(self, a: Literal, b: Literal) -> bool:
        with SatProblem(self, [a, b], self.deadline, self.cuts) as problem:
            return problem.is_impossible(a, b ^ 1) and problem.is_impossible(a ^ 1, b)

    def _add(self, inputs: tuple[int, ...], table: int) -> int:
        self.deadline.check()
        node = super()._add(inputs, table)
        if inputs:
            self.values[node] = look_up(table, [self.values[each] for each in inputs])
            self.support[node] = reduce(or_, (self.support[each] for each in inputs))
        return node
