"""Finding an inductive invariant of a small design, by growing one from its first state until no clock leaves it.

The invariant lists the values that the control registers can take. With each it gives every other register as 0, 1
or either, so stale and unknown data cost nothing. A signal is a pair of words: the lanes in which it may be 0, and
those in which it may be 1. Each lane stands for one value of the `steady` inputs.
"""

from collections import deque
from collections.abc import Container, Iterable, Iterator, Sequence
from functools import reduce
from itertools import islice
from operator import and_, or_

import numpy as np

from ramnet.integers import smallest_dtype
from ramnet.network import Array
from ramnet_sim.proof.gate_graph import GateGraph, Literal, cubes
from ramnet_sim.proof.netlist import Net, Netlist
from ramnet_sim.proof.solving import Deadline, Unproved
from ramnet_sim.proof.unrolling import Unrolling

Step = tuple[bytes, int]
"""The control registers' values, and a value of the choices."""

BATCH = WALKS = 512
MAX_BYTES = 1 << 30


class InvariantSearch:
    """The one-bit inputs `choices` take all their values at every clock, and `steady` ones each of theirs for ever.

    All other inputs are unknown. Data should reach every register that it can within `depth` clocks.
    The registers in `payload` are taken for data although none reaches them.
    """

    def __init__(
        self,
        netlist: Netlist,
        choices: Sequence[str],
        steady: Sequence[str],
        watched: Sequence[str],
        depth: int,
        payload: Container[Net],
    ) -> None:
        self._circuit = GateGraph()
        self._run = run = Unrolling(netlist, self._circuit)
        self._choices = [run.bit(name) >> 1 for name in choices]
        self._steady = [bit >> 1 for name in steady for bit in run.word(name)]
        self._watched = [run.bit(name) for name in watched]
        self._all = (1 << (1 << len(self._steady))) - 1
        self._dtype = smallest_dtype(0, self._all)

        nets = {run.nets([net], 0)[0] >> 1: net for net in netlist.registers}
        self._next = {node: run.nets([netlist.registers[net]], 0)[0] for node, net in nets.items()}
        self._registers = sorted(self._behind(self._watched))
        start = [netlist.initial.get(nets[node]) for node in self._registers]
        self._start = np.array(
            [[0 if bit == 1 else self._all, 0 if bit == 0 else self._all] for bit in start], dtype=self._dtype
        )
        self._control = self._control_registers(depth) & [nets[node] not in payload for node in self._registers]
        self._came_from: dict[bytes, Step] = {}
        self.states: dict[bytes, Array] = {}
        """The invariant so far: (registers, 2) words for each value of the control registers."""

    def _behind(self, literals: Iterable[Literal]) -> set[int]:
        """The registers that these depend on, over any number of clocks."""
        found: set[int] = set()
        while fresh := (self._next.keys() & self._circuit.cone(literals)) - found:
            found |= fresh
            literals = [self._next[node] for node in fresh]
        return found

    def _control_registers(self, depth: int) -> Array:
        """Which registers no data reaches in some random walks. A wrong guess costs time or the proof, never truth."""
        rng, control = np.random.default_rng(0), np.ones(len(self._registers), dtype=bool)
        chances = rng.choice([0, 0.1, 0.5, 1], (WALKS, len(self._choices)))
        # Here a register without a first value, such as a ROM's output, starts at 0, or it would look like data.
        states = np.stack([self._start[:, 0], self._all ^ self._start[:, 0]], axis=1)[:, :, None].repeat(WALKS, axis=2)
        for _ in range(depth):
            moves = (rng.random(chances.shape) < chances) @ (1 << np.arange(len(self._choices)))
            states = self._clock(states, moves, [])[1]
            control &= ~(states != 0).all(axis=1).any(axis=1)
        return control

    def steps(self, deadline: Deadline) -> Iterator[tuple[int, Step]]:
        """Grow the invariant to the end. Yields a watched signal's index, with a step in which it may be 1."""
        moves = 1 << len(self._choices)
        [first] = self._keys(self._start[None])
        self.states[first.tobytes()] = self._start
        waiting = dict.fromkeys(self.states)
        while keys := list(islice(waiting, BATCH)):
            deadline.check()
            if len(self.states) * self._start.nbytes > MAX_BYTES:
                raise Unproved(f"the core has more than {len(self.states):,} control states. Use a smaller model")
            for key in keys:
                del waiting[key]
            before = np.array([self.states[key] for key in keys]).transpose(1, 2, 0).repeat(moves, axis=2)
            watched, after = self._clock(before, np.tile(np.arange(moves), len(keys)), self._watched)
            for index in np.flatnonzero(watched[:, 1].any(axis=1)).tolist():
                at = int(watched[index, 1].astype(bool).argmax())
                yield index, (keys[at // moves], at % moves)

            after = np.ascontiguousarray(after.transpose(2, 0, 1))
            distinct, firsts, groups = np.unique(self._keys(after), return_index=True, return_inverse=True)
            reached = distinct.tolist()
            nothing = np.zeros_like(self._start)
            known = np.array([self.states.get(key, nothing) for key in reached])
            joined = known.copy()
            for step in np.flatnonzero((after & ~known[groups]).any(axis=(1, 2))).tolist():
                joined[groups[step]] |= after[step]
            for index in np.flatnonzero((joined != known).any(axis=(1, 2))).tolist():
                key, at = reached[index], int(firsts[index])
                if key not in self.states:
                    self._came_from[key] = keys[at // moves], at % moves
                self.states[key], waiting[key] = joined[index].copy(), None

    def _keys(self, states: Array) -> Array:
        """The control registers' values, each 0, 1 or either, in each of (states, registers, 2)."""
        possible = (states != 0).reshape(len(states), -1) & self._control.repeat(2)
        packed = np.packbits(possible, axis=1)
        return packed.view(f"V{packed.shape[1]}").ravel()

    def _clock(self, states: Array, moves: Array, shown: Sequence[Literal]) -> tuple[Array, Array]:
        """From (registers, 2, steps) states and a move for each: those words of `shown`, and of the next states."""
        circuit, full = self._circuit, np.full(len(moves), self._all, dtype=self._dtype)
        words = {0: (full, ~full & full)} | {
            node: tuple(pair) for node, pair in zip(self._registers, states, strict=True)
        }
        for place, node in enumerate(self._choices):
            ones = full * (moves >> place & 1).astype(self._dtype)
            words[node] = full ^ ones, ones
        for place, node in enumerate(self._steady):
            ones = full & sum(1 << lane for lane in range(self._all.bit_length()) if lane >> place & 1)
            words[node] = full ^ ones, ones
        literals = [*shown, *(self._next[node] for node in self._registers)]
        for node in circuit.cone(literals):
            if inputs := circuit.inputs[node]:
                sides = cubes(circuit.tables[node], len(inputs))
                words[node] = tuple(
                    reduce(or_, (reduce(and_, (words[inputs[place]][bit] for place, bit in cube)) for cube in side))
                    for side in sides
                )
            else:
                words.setdefault(node, (full, full))
        found = np.array([words[literal >> 1][:: -1 if literal & 1 else 1] for literal in literals])
        return found[: len(shown)], found[len(shown) :]

    def trace(self, last: Step, wires: Sequence[str]) -> str:
        """A table of some wires at each clock from the first to this step, in hexadecimal, in the highest lane."""
        path = deque([last])
        while path[0][0] in self._came_from:
            path.appendleft(self._came_from[path[0][0]])
        words = [self._run.word(wire) for wire in wires]
        rows, state = [["clock", *wires]], self._start[:, :, None]
        for clock, (_, move) in enumerate(path):
            shown, state = self._clock(state, np.array([move]), [bit for word in words for bit in word])
            bits = iter("?10x"[2 * zero + one] for zero, one in (shown[:, :, 0] > self._all >> 1).tolist())
            rows.append([str(clock), *(_hexadecimal(list(islice(bits, len(word)))) for word in words)])
        return "\n".join("  ".join(map(str.rjust, row, map(len, rows[0]))) for row in rows)


def _hexadecimal(bits: list[str]) -> str:
    digits = ("".join(bits[start : start + 4])[::-1] for start in range(0, len(bits), 4))
    return "".join("x" if "x" in digit else f"{int(digit, 2):x}" for digit in digits)[::-1]
