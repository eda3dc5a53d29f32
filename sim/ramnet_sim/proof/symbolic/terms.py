"""What a net holds in symbolic simulation: a constant, an unknown value, or a term over variables.

Terms are literals, as in a `GateGraph`, but a large core makes millions of them, so they lie in arrays and compiled
code makes them. The same gate of the same terms is one term. Nothing else is simplified but what constants decide.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ramnet.engine.simd import kernel
from ramnet.network import Array
from ramnet_sim.proof.gate_graph import CHOICE, GateGraph, Literal, table_of
from ramnet_sim.proof.solving import Unproved

UNKNOWN = 2
"""Any value at all. Unlike a variable it need not be the same twice, so a gate that heeds it is unknown too."""
MAX_TERMS = 1 << 25
MAX_GATE_INPUTS = 6
"""A gate's table is one 64-bit word."""
MAX_ADDRESS_BITS = 32
GATE, READ = 0, 1
"""A READ is a bit of a memory that never changes. Its inputs are the address, and its table says where that lies."""


class Store(NamedTuple):
    """Node n has `kinds[n]`, `tables[n]`, and the literals `inputs[starts[n]:starts[n + 1]]`. A variable has none."""

    n_nodes: Array
    is_closed: Array
    kinds: Array
    tables: Array
    starts: Array
    inputs: Array
    slots: Array
    """A hash table of the nodes."""


class Cone(NamedTuple):
    """The gates between some terms and the `leaves` that they are made from."""

    nodes: Array
    shape: bytes
    """Equal for two cones only if they are the same logic, leaf for leaf and root for root."""


class Terms:
    """The terms of one simulation. `cells` are its memories, which the READ nodes refer to."""

    def __init__(self, cells: Array) -> None:
        # Pages that are never touched take no memory.
        self.store = Store(
            np.array([2]),
            np.array([False]),
            np.zeros(MAX_TERMS, dtype=np.uint8),
            np.zeros(MAX_TERMS, dtype=np.int64),
            np.zeros(MAX_TERMS + 1, dtype=np.int32),
            np.zeros(4 * MAX_TERMS, dtype=np.int32),
            np.zeros(1 << 12, dtype=np.int32),
        )
        self._cells, self._numbers = cells, np.zeros(MAX_TERMS, dtype=np.int32)

    def __len__(self) -> int:
        return int(self.store.n_nodes[0])

    def variables(self, count: int) -> Array:
        first, starts = len(self), self.store.starts
        self.make_room(count)
        starts[first + 1 : first + count + 1] = starts[first]
        self.store.n_nodes[0] += count
        return 2 * np.arange(first, first + count, dtype=np.int32)

    def close(self) -> None:
        """From now on, what would be a new term is unknown. So there are only so many states for a core to be in."""
        self.store.is_closed[0] = True

    def make_room(self, count: int) -> None:
        """For so many more nodes. The kernels do not check."""
        store, needed = self.store, len(self) + count
        if needed > MAX_TERMS or store.starts[len(self)] + MAX_ADDRESS_BITS * count > len(store.inputs):
            raise Unproved(f"the core's work on a sample comes to more than {MAX_TERMS:,} gates")
        if 2 * needed > len(store.slots):
            self.store = store._replace(slots=np.zeros(2 << needed.bit_length(), dtype=np.int32))
            _rehash(self.store)

    def cone(self, roots: Sequence[Literal] | Array, leaves: Sequence[Literal] | Array) -> Cone | None:
        """None if the roots depend on anything but the leaves."""
        arrays = (np.asarray(each, dtype=np.int32) for each in (roots, leaves))
        is_complete, nodes, shape = _cone(self.store, *arrays, self._numbers)
        return Cone(nodes, shape.tobytes()) if is_complete else None

    def copy(self, circuit: GateGraph, literals: Sequence[Literal], known: dict[int, Literal]) -> list[Literal]:
        """These terms as gates of a circuit. `known` maps the nodes to stop at, and gains those that are copied."""
        known[0] = 0
        _, nodes, _ = _cone(
            self.store, np.asarray(literals, dtype=np.int32), 2 * np.fromiter(known, dtype=np.int32), self._numbers
        )
        store = self.store
        for node in np.sort(nodes).tolist():
            inputs, table = store.inputs[store.starts[node] : store.starts[node + 1]].tolist(), int(store.tables[node])
            if not inputs:
                raise Unproved("a result depends on more than its own sample")
            inputs = [known[each >> 1] ^ each & 1 for each in inputs]
            if store.kinds[node] == READ:
                known[node] = self._read(circuit, table >> 32, table % 2**32, inputs, known)
            else:
                known[node] = circuit.gate(table % 2**64, *inputs)
        return [known[literal >> 1] ^ literal & 1 for literal in literals]

    def _read(self, circuit: GateGraph, start: int, depth: int, address: list[Literal], known: dict[int, int]) -> int:
        selects, rows = [], np.array([0])
        for place, bit in enumerate(address):
            if bit > 1:
                selects.append(bit)
            rows = np.concatenate([rows, rows + (1 << place)]) if bit > 1 else rows + (bit << place)
        if rows.max() >= depth or UNKNOWN in (bits := self._cells[start + rows]):
            raise Unproved("a result may depend on a word past the end of a memory, or on one that is unknown")
        if bits.max() < UNKNOWN:
            return circuit.gate(table_of(bits), *selects)
        if not all(bit >> 1 in known for bit in bits.tolist()):
            raise Unproved("a memory does not hold just what was loaded")
        choices: list[Literal] = [known[bit >> 1] ^ bit & 1 for bit in bits.tolist()]
        for select in selects:
            choices = [circuit.gate(CHOICE, *pair, select) for pair in zip(choices[::2], choices[1::2], strict=True)]
        return choices[0]

    def reads_a_memory(self, cone: Cone) -> bool:
        return bool(self.store.kinds[cone.nodes].any())

    def simulate(self, variables: Array, patterns: Array) -> Array:
        """Each node's values, 64 to a word, given a row of such words for each variable. A READ is taken for 0."""
        values = np.zeros((len(self), patterns.shape[1]), dtype=np.int64)
        values[variables >> 1] = patterns
        _simulate(self.store, values)
        return values


@kernel
def gate(store: Store, table: int, pins: Array, n_pins: int) -> int:
    """The literal for a table of the first `n_pins` literals in `pins`, which needs room for twelve and is spoilt."""
    # Input i is now the node in pins[i], and flips the address bits in pins[6 + i].
    base = n = 0
    for place in range(n_pins):
        literal = pins[place]
        base |= (literal & 1) << place
        if literal > 1:
            index = 0
            while index < n and (pins[index] != literal & ~1 or literal == UNKNOWN):
                index += 1
            if index == n:
                pins[n], pins[MAX_GATE_INPUTS + n] = literal & ~1, 0
                n += 1
            pins[MAX_GATE_INPUTS + index] |= 1 << place
    inverted = table >> base & 1
    while True:
        own = 0
        for row in range(1 << n):
            address = base
            for index in range(n):
                address ^= pins[MAX_GATE_INPUTS + index] * (row >> index & 1)
            own |= (table >> address & 1 ^ inverted) << row
        n_heeded = 0
        for index in range(n):
            if (own ^ own >> (1 << index)) & _LOW_HALVES[index]:
                pins[n_heeded], pins[MAX_GATE_INPUTS + n_heeded] = pins[index], pins[MAX_GATE_INPUTS + index]
                n_heeded += 1
        if n_heeded == n:
            break
        n = n_heeded
    for index in range(n):
        if pins[index] == UNKNOWN:
            return UNKNOWN
    if n < 2:
        return int(n * pins[0] ^ inverted)
    literal = node(store, GATE, own, pins, n)
    return UNKNOWN if literal == UNKNOWN else int(literal ^ inverted)


_LOW_HALVES = np.array([sum(1 << row for row in range(64) if not row >> index & 1) for index in range(6)])
"""For each input of a table, the rows in which it is 0."""


@kernel
def node(store: Store, kind: int, table: int, pins: Array, n_pins: int) -> int:
    """The literal of the node that has just this kind, table and inputs. It is made if there is none."""
    starts, inputs, slots = store.starts, store.inputs, store.slots
    slot = _hash(table, pins, 0, n_pins) & len(slots) - 1
    while slots[slot]:
        found = slots[slot]
        start = starts[found]
        is_same = store.tables[found] == table and store.kinds[found] == kind and starts[found + 1] - start == n_pins
        for index in range(n_pins):
            is_same = is_same and inputs[start + index] == pins[index]
        if is_same:
            return int(2 * found)
        slot = slot + 1 & len(slots) - 1
    if store.is_closed[0]:
        return UNKNOWN
    new = store.n_nodes[0]
    slots[slot] = new
    store.n_nodes[0] += 1
    store.kinds[new], store.tables[new], starts[new + 1] = kind, table, starts[new] + n_pins
    for index in range(n_pins):
        inputs[starts[new] + index] = pins[index]
    return int(2 * new)


@kernel
def _hash(table: int, literals: Array, start: int, stop: int) -> int:
    for index in range(start, stop):
        table = (table ^ table >> 29 ^ literals[index]) * 0x2545F4914F6CDD1D
    return table ^ table >> 32


@kernel
def _rehash(store: Store) -> None:
    starts, slots = store.starts, store.slots
    for each in range(store.n_nodes[0]):
        if starts[each] < starts[each + 1]:
            slot = _hash(store.tables[each], store.inputs, starts[each], starts[each + 1]) & len(slots) - 1
            while slots[slot]:
                slot = slot + 1 & len(slots) - 1
            slots[slot] = each


@kernel
def _cone(store: Store, roots: Array, leaves: Array, numbers: Array) -> tuple[bool, Array, Array]:
    """Whether only leaves are reached, the nodes with each after its inputs, and the shape.

    The search ends with the first node that has no inputs. `numbers` is scratch, all 0 before and after.
    """
    starts, inputs = store.starts, store.inputs
    nodes, waiting, shape = [0][:0], [root >> 1 for root in roots], [len(leaves), len(roots)]
    count, numbers[0] = 1, 1
    for leaf in leaves:
        if not numbers[leaf >> 1]:
            count += 1
            numbers[leaf >> 1] = count
        shape.append(2 * numbers[leaf >> 1] + (leaf & 1))
    is_complete = True
    while waiting and is_complete:
        top, depth = waiting[-1], len(waiting)
        if numbers[top]:
            waiting.pop()
            continue
        for index in range(starts[top], starts[top + 1]):
            if not numbers[inputs[index] >> 1]:
                waiting.append(inputs[index] >> 1)
        if len(waiting) == depth:
            count += 1
            numbers[top] = count
            nodes.append(top)
            is_complete = starts[top] < starts[top + 1]
            shape.append(store.tables[top])
            shape.append(2 * (starts[top + 1] - starts[top]) + store.kinds[top])
            for index in range(starts[top], starts[top + 1]):
                shape.append(2 * numbers[inputs[index] >> 1] + (inputs[index] & 1))
    for root in roots:
        shape.append(2 * numbers[root >> 1] + (root & 1))
    numbers[0] = 0
    for each in nodes:
        numbers[each] = 0
    for leaf in leaves:
        numbers[leaf >> 1] = 0
    return is_complete, np.array(nodes), np.array(shape)


@kernel
def _simulate(store: Store, values: Array) -> None:
    for each in range(len(values)):
        start, n = store.starts[each], store.starts[each + 1] - store.starts[each]
        for row in range(1 << n if store.kinds[each] == GATE else 0):
            if store.tables[each] >> row & 1:
                for word in range(values.shape[1]):
                    matches = -1
                    for index in range(n):
                        matches &= values[store.inputs[start + index] >> 1, word] ^ (row >> index & 1) - 1
                    values[each, word] |= matches
