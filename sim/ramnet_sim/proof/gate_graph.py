"""Logic without state, as truth tables. Gates that compute the same table of the same inputs are one gate."""

from collections.abc import Container, Iterable, Mapping, Sequence
from functools import lru_cache

import numpy as np

from ramnet.network import Array

Literal = int
"""Twice a node's number, plus 1 if it is inverted. Node 0 is always false, so 0 and 1 are the constants."""
Cube = list[tuple[int, int]]
"""The addresses at which some of a table's inputs, by place, have these values."""

BUFFER, NOT, AND, OR, XOR = 0b10, 0b01, 0b1000, 0b1110, 0b0110
PARITY, MAJORITY = 0b10010110, 0b11101000
CHOICE = 0b11001010
"""Of the inputs (a, b, select): b if select, else a."""


class GateGraph:
    """Nodes in the order of their making, so that a gate follows its inputs. A node without inputs is a variable.

    Bit a of a gate's table is its value at address a; the first input is the lowest address bit.
    """

    def __init__(self) -> None:
        self.inputs: list[tuple[int, ...]] = [()]
        self.tables: list[int] = [0]
        self._gates: dict[tuple[tuple[int, ...], int], int] = {}

    def variables(self, count: int) -> list[Literal]:
        return [2 * self._add((), 0) for _ in range(count)]

    def gate(self, table: int, *literals: Literal) -> Literal:
        """The literal for a table of these literals. It has no constant, repeated, inverted or ignored input."""
        nodes = sorted({0, *(literal >> 1 for literal in literals)})
        rank = {node: 2 * place for place, node in enumerate(nodes)}
        table, kept, inverted = _normal_form(table, tuple(rank[literal >> 1] | literal & 1 for literal in literals))
        inputs = tuple(nodes[place] for place in kept)
        if len(inputs) < 2:
            return 2 * sum(inputs) ^ inverted
        if (inputs, table) not in self._gates:
            self._gates[inputs, table] = 2 * self._add(inputs, table)
        return self._gates[inputs, table] ^ inverted

    def _add(self, inputs: tuple[int, ...], table: int) -> int:
        self.inputs.append(inputs)
        self.tables.append(table)
        return len(self.tables) - 1

    def every(self, literals: Iterable[Literal]) -> Literal:
        result = 1
        for literal in literals:
            result = self.gate(AND, result, literal)
        return result

    def some(self, literals: Iterable[Literal]) -> Literal:
        return self.every(literal ^ 1 for literal in literals) ^ 1

    def cone(self, literals: Iterable[Literal], stops: Container[int] = ()) -> list[int]:
        """The nodes that these depend on, in order. Those in `stops` are included, but not what lies behind them."""
        seen = {literal >> 1 for literal in literals}
        waiting = list(seen)
        while waiting:
            node = waiting.pop()
            if node not in stops:
                fresh = [source for source in self.inputs[node] if source not in seen]
                seen.update(fresh)
                waiting += fresh
        return sorted(seen - {0})

    def simulate(self, literals: Sequence[Literal], variables: Mapping[int, Array], count: int) -> Array:
        """(count, literals) bits, given `count` bits for each variable's node. A variable that is left out is 0."""
        zeros = np.packbits(np.zeros(count, dtype=np.uint8))
        values = {0: zeros} | {node: np.packbits(bits) for node, bits in variables.items()}
        for node in self.cone(literals, values):
            if node not in values:
                sources = [values[each] for each in self.inputs[node]]
                values[node] = look_up(self.tables[node], sources) if sources else zeros
        bits = np.unpackbits([values[literal >> 1] for literal in literals], axis=1, count=count)
        return np.asarray(bits.T ^ (np.array(literals) & 1).astype(np.uint8))


def look_up(table: int, inputs: Sequence[Array]) -> Array:
    """A gate's values for many patterns. Its inputs' values and its own are packed eight to a byte."""
    bits = np.unpackbits(inputs, axis=1)
    places: Array = np.arange(len(inputs), dtype=np.uint8 if len(inputs) <= 8 else np.uint32)
    addresses = (bits << places[:, None]).sum(0)
    return np.packbits(entries(table, len(inputs))[addresses])


def entries(table: int, n_inputs: int) -> Array:
    """A table as an array of bits."""
    packed = np.frombuffer(table.to_bytes(-(-(1 << n_inputs) // 8), "little"), dtype=np.uint8)
    return np.unpackbits(packed, count=1 << n_inputs, bitorder="little")


def table_of(bits: Array) -> int:
    """The inverse of `entries`."""
    return int.from_bytes(np.packbits(bits, axis=None, bitorder="little").tobytes(), "little")


@lru_cache(maxsize=1 << 14)
def _normal_form(table: int, literals: tuple[Literal, ...]) -> tuple[int, tuple[int, ...], int]:
    """A table of literals of nodes 1, 2, … as one of the nodes that matter, those nodes, and whether to invert it."""
    count = max(literals, default=0) >> 1
    # Bit n of a row is the value of node n.
    rows = 2 * np.arange(1 << count)
    addresses = np.zeros_like(rows)
    for place, literal in enumerate(literals):
        addresses |= (rows >> (literal >> 1) & 1 ^ literal & 1) << place
    values = entries(table, len(literals))[addresses]
    kept = []
    for node in range(count, 0, -1):
        halves = values.reshape(-1, 2, 1 << node - 1)
        if np.array_equal(halves[:, 0], halves[:, 1]):
            values = halves[:, 0].ravel()
        else:
            kept.append(node)
    return table_of(values ^ values[0]), tuple(reversed(kept)), int(values[0])


@lru_cache(maxsize=1 << 12)
def cubes(table: int, n_inputs: int) -> tuple[list[Cube], list[Cube]]:
    """Cubes that cover just the addresses where a table is 0, and others for those where it is 1."""
    zeros = (1 << (1 << n_inputs)) - 1 ^ table
    return _cover(zeros, zeros, n_inputs)[0], _cover(table, table, n_inputs)[0]


def _cover(least: int, most: int, n_inputs: int) -> tuple[list[Cube], int]:
    """Cubes that cover the table `least` and stay inside `most`, and the table that they make.

    This is the irredundant sum of products of Minato and Morreale.
    """
    full = (1 << (1 << n_inputs)) - 1
    if not least:
        return [], 0
    if most == full:
        return [[]], full
    top = n_inputs - 1
    half = 1 << top
    least0, least1, most0, most1 = least & full >> half, least >> half, most & full >> half, most >> half
    cubes0, made0 = _cover(least0 & ~most1, most0, top)
    cubes1, made1 = _cover(least1 & ~most0, most1, top)
    shared, made = _cover(least0 & ~made0 | least1 & ~made1, most0 & most1, top)
    found = [*([*cube, (top, 0)] for cube in cubes0), *([*cube, (top, 1)] for cube in cubes1), *shared]
    return found, made0 | made | (made1 | made) << half
