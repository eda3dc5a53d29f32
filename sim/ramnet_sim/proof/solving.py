"""Asking a SAT solver, CaDiCaL, whether a literal can be true."""

import time
from collections.abc import Iterable, Mapping, Sequence

import pysolvers
from pysat.solvers import Cadical195

from ramnet.errors import InputError
from ramnet_sim.proof.gate_graph import GateGraph, Literal, cubes

Assignment = dict[int, int]
"""The value of each node that a problem involved."""

TIMEOUT = 1800.0
"""The seconds that a proof may take, unless the user says otherwise."""
SLICE = 5_000
"""The conflicts between looks at the clock."""


class Unproved(Exception):
    """A step of the proof did not go through, and no sample shows the core wrong. The message says which."""


class Deadline:
    def __init__(self, seconds: float) -> None:
        if not seconds > 0:
            raise InputError(f"--timeout is {seconds:g}. Give a number of seconds above 0.")
        self.seconds, self._start = seconds, time.monotonic()

    @property
    def left(self) -> float:
        return self.seconds - (time.monotonic() - self._start)

    def check(self) -> None:
        if self.left <= 0:
            raise self.passed()

    def passed(self) -> Unproved:
        return Unproved(f"it took more than {self.seconds:g} s. Allow more with --timeout")


class SatProblem:
    """The logic behind some goals as clauses. Use it in a `with` block.

    A node in `cuts` is taken for a variable, of which only the literal that it maps to is known. If that literal is
    always true, then whatever is impossible here is impossible in the whole circuit.
    """

    def __init__(
        self,
        circuit: GateGraph,
        goals: Sequence[Literal],
        deadline: Deadline,
        cuts: Mapping[int, Literal] | None = None,
    ) -> None:
        cuts = cuts or {}
        facts = {cuts[node] for node in circuit.cone(goals, cuts) if node in cuts}
        self._nodes = [0, *circuit.cone([*goals, *facts], cuts)]
        self._numbers = {node: number for number, node in enumerate(self._nodes, 1)}
        self._deadline = deadline
        self._solver = Cadical195(bootstrap_with=[[self._signed(fact)] for fact in (1, *sorted(facts))])
        for node in self._nodes:
            if circuit.inputs[node] and node not in cuts:
                # Where a cube of the table holds, the gate has that cube's value.
                unless = [(self._numbers[each], -self._numbers[each]) for each in circuit.inputs[node]]
                for value, side in enumerate(cubes(circuit.tables[node], len(unless))):
                    output = self._signed(2 * node + 1 - value)
                    for cube in side:
                        self._solver.add_clause([output, *[unless[place][bit] for place, bit in cube]])

    def __enter__(self) -> "SatProblem":
        return self

    def __exit__(self, *_: object) -> None:
        self._solver.delete()

    def _signed(self, literal: Literal) -> int:
        return self._numbers[literal >> 1] * (-1 if literal & 1 else 1)

    def is_impossible(self, *literals: Literal) -> bool:
        """Whether a short search shows that these are never true together."""
        return self._solve(literals) is False

    def find(self, *literals: Literal) -> Assignment | None:
        """Values that make these all true, or None if there are none."""
        while (possible := self._solve(literals)) is None:
            pass
        if not possible:
            return None
        return {self._nodes[abs(number) - 1]: int(number > 0) for number in self._solver.get_model()}

    def _solve(self, literals: Iterable[Literal]) -> bool | None:
        self._deadline.check()
        self._solver.conf_budget(SLICE)
        try:
            outcome: bool | None = self._solver.solve_limited([self._signed(literal) for literal in literals])
        except pysolvers.error:  # The solver takes Ctrl-C for itself, and reports it so.
            raise KeyboardInterrupt from None
        return outcome
