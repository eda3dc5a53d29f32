"""Adding many weighted bits: a tree of the counters that `counters.plan` chooses."""

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice

import numpy as np
from amaranth import Cat, Const, Module, Value

from ramnet_hdl.logic.circuit import Bit, Circuit, Word, constant, read
from ramnet_hdl.logic.counters import Counter, Heights, plan
from ramnet_hdl.logic.truth import truth_tables


def add(circuit: Circuit, name: str, terms: Iterable[tuple[Word, int]], offset: int, width: int) -> list[Bit]:
    """`offset` plus each unsigned word shifted left by its number, modulo 2**width. The result's wire is `name`."""
    columns: list[list[Bit]] = [[] for _ in range(width)]
    for word, shift in terms:
        for place, bit in zip(range(shift, width), word, strict=False):
            if bit < 2:
                offset += bit << place
            else:
                columns[place].append(bit)
    for column, bit in zip(columns, constant(offset, width), strict=True):
        column += [1] * bit
    for counters in plan(tuple(map(len, columns)), circuit.fabric):
        # Early bits go first, so that they meet each other and no counter waits for one late bit.
        waiting = [iter(sorted(column, key=circuit.time)) for column in columns]
        columns = [[] for _ in range(width)]
        for counter in counters:
            result = _count(circuit, f"{name}_count", counter, waiting[counter.column :], counter.gives(width))
            for place, bit in enumerate(result, counter.column):
                columns[place].append(bit)
        for column, left in zip(columns, waiting, strict=True):
            column += left
    return circuit.named(name, [column[0] if column else 0 for column in columns])


def _count(circuit: Circuit, name: str, counter: Counter, columns: list[Iterator[Bit]], width: int) -> list[Bit]:
    def take(heights: Heights, start: int) -> list[Bit]:
        return [bit for count, column in zip(heights, columns[start:], strict=False) for bit in islice(column, count)]

    inputs: list[Bit] = []
    start = 0
    for part in counter.parts:
        inputs += take(part, start)
        start += len(part)
    if not counter.direct:
        return circuit.lookup(name, inputs, _tables(counter.parts[0])[:width])
    inputs += [next(columns[place]) if count else 0 for place, count in enumerate(counter.direct)]
    inputs.append(next(columns[0]) if counter.carry else 0)

    def build(m: Module, bits: list[Value]) -> Value:
        rest = iter(bits)
        counted = Cat(_part(part, list(islice(rest, sum(part)))) for part in counter.parts)
        *direct, carry = rest
        if all(len(part) == 1 for part in counter.parts):
            return Cat(direct) + counted + carry
        # A carry chain reads one operand past its LUTs, and Yosys gives it the narrower one. If that were the counted
        # word, each position would take a second LUT. So `direct` loses its top bit, or `counted` gains a hidden zero.
        top = width - 1
        if top < len(direct):
            return Cat(direct[:top]) + Cat(counted[:top], counted[top] ^ direct[top]) + carry
        return Cat(direct) + Cat(counted, Const(0, 2).bit_select(bits[0], 1)) + carry

    luts = counter.luts(counter.column + width, circuit.fabric)
    if circuit.fabric.chain_has_xor:
        luts -= counter.lone_bits(width)
    return circuit.cell(name, inputs, width, build, levels=1 + (width > 16), luts=luts)


def _part(heights: Heights, bits: list[Value]) -> Value:
    if len(heights) == 1:
        return bits[0] if bits else Const(0, 1)
    return read(_tables(heights), bits)


@cache
def _tables(heights: Heights) -> list[int]:
    """A counter's outputs, for inputs in the order of their columns."""
    places = [place for place, count in enumerate(heights) for _ in range(count)]
    addresses = np.arange(1 << len(places))
    sums = np.sum([(addresses >> i & 1) << place for i, place in enumerate(places)], axis=0)
    return truth_tables(sums, len(heights))
