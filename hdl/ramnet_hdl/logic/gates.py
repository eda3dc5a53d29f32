"""Wide gates and comparators, cut into LUTs."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from amaranth import Cat, Module, Value

from ramnet_hdl.logic import truth
from ramnet_hdl.logic.circuit import Bit, Circuit, Word, pattern


def inverted(circuit: Circuit, name: str, bit: Bit) -> Bit:
    return circuit.lookup(name, [bit], [0b01])[0]


def parity(circuit: Circuit, name: str, bits: Word) -> Bit:
    size, queue = circuit.fabric.lut_inputs, list(bits) or [0]
    while len(queue) > 1:
        group, queue = queue[:size], queue[size:]
        queue += circuit.lookup(name, group, [sum(a.bit_count() % 2 << a for a in range(1 << len(group)))])
    return queue[0]


def matches(circuit: Circuit, name: str, bits: Word, expected: Sequence[int]) -> Bit:
    """Whether every bit has its expected value."""
    size, queue = circuit.fabric.lut_inputs, list(zip(bits, expected, strict=True))
    while True:
        group, queue = queue[:size], queue[size:]
        address = sum(value << i for i, (_, value) in enumerate(group))
        [result] = circuit.lookup(name, [bit for bit, _ in group], [1 << address])
        if not queue:
            return result
        queue.append((result, 1))


def differs(circuit: Circuit, name: str, bits: Word, expected: Sequence[int]) -> Bit:
    """Whether some bit does not have its expected value."""
    size, queue = circuit.fabric.lut_inputs, list(zip(bits, expected, strict=True))
    while True:
        group, queue = queue[:size], queue[size:]
        address = sum(value << i for i, (_, value) in enumerate(group))
        [result] = circuit.lookup(name, [bit for bit, _ in group], [(1 << (1 << len(group))) - 1 - (1 << address)])
        if not queue:
            return result
        queue.append((result, 0))


def at_least_two(circuit: Circuit, name: str, bits: Word) -> Bit:
    """Whether two or more of the bits are 1. Each group of them is replaced by its count, up to 2, in unary."""
    size, queue = circuit.fabric.lut_inputs, list(bits)
    while True:
        group, queue = queue[:size], queue[size:]
        tables = [sum((a.bit_count() >= least) << a for a in range(1 << len(group))) for least in (2, 1)]
        if not queue:
            return circuit.lookup(name, group, tables[:1])[0]
        queue += circuit.lookup(name, group, tables)


def greater(circuit: Circuit, name: str, a: Word, b: Word, *, most_luts: int) -> Bit:
    """a > b for unsigned words of one width, either of which may be constant.

    A row of LUTs from the lowest bit up is the smallest comparator. Past `most_luts` of them, a carry chain is used.
    """
    pairs = list(zip(a, b, strict=True))
    while pairs and (pairs[0][0] == 0 or pairs[0][1] == 1):  # A lowest place where a cannot win decides nothing.
        del pairs[0]
    n_variables, size = sum(bit >= 2 for pair in pairs for bit in pair), circuit.fabric.lut_inputs
    groups: list[list[Bit]] = [[]]
    for pair in pairs:
        if sum(bit >= 2 for bit in (*groups[-1], *pair)) + (len(groups) > 1) > size:
            groups.append([])
        groups[-1] += pair
    if len(groups) > most_luts:
        inputs = [bit for pair in pairs for bit in pair]
        luts = circuit.fabric.compare_luts * n_variables / 2
        return circuit.cell(name, inputs, 1, _on_chain, levels=1 + (len(pairs) > 16), luts=luts)[0]
    result, price = 0, circuit.fabric.threshold_luts if len(groups) > 2 and n_variables <= len(pairs) else 1
    for group in groups:
        variables = list(dict.fromkeys(bit for bit in (result, *group) if bit >= 2))
        table = _step(pattern([result, *group], variables), len(variables))
        [result] = circuit.lookup(name, variables, [table], price=price)
    return result


def _on_chain(m: Module, bits: list[Value]) -> Value:
    return Cat(bits[0::2]) > Cat(bits[1::2])


@lru_cache(maxsize=4096)
def _step(wiring: truth.Pattern, n_variables: int) -> int:
    """The table of a comparator's LUT. It reads the result of the lower places, then a and b of each of its own."""
    result, *bits = (truth.addresses((driver,), n_variables) for driver in wiring)
    for a, b in zip(bits[0::2], bits[1::2], strict=True):
        result = np.where(a == b, result, a)
    return truth.truth_tables(result, 1)[0]
