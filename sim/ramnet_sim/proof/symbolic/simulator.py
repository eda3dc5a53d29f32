"""A netlist, a clock at a time, with a literal of `Terms` on each net."""

import re
from collections.abc import Callable, Iterable, Sequence
from graphlib import TopologicalSorter
from typing import NamedTuple

import numpy as np

from ramnet.engine.simd import kernel
from ramnet.network import Array
from ramnet_sim.proof.gate_graph import CHOICE, Literal, entries
from ramnet_sim.proof.netlist import Memory, Net, Netlist
from ramnet_sim.proof.solving import Unproved
from ramnet_sim.proof.symbolic.terms import MAX_ADDRESS_BITS, MAX_GATE_INPUTS, READ, UNKNOWN, Store, Terms, gate, node

MODEL_MEMORIES = r".*\.(wiring|tables|votes|members)\.part\d+"
"""The RAMs that hold a model. They start with their contents, and only a load may write them."""
_SAME, _CHANGED, _STRAY_WRITE = 0, 1, 2


class _Program(NamedTuple):
    """The netlist for the kernel. Nets are numbered: 0, 1, unknown, inputs, registers, and steps in their order.

    A step is a gate of its `pins`, or reads the `depths` cells from `tables` on, with its pins as the address.
    """

    tables: Array
    depths: Array
    pin_starts: Array
    pins: Array
    reader_starts: Array
    readers: Array
    """The steps that read each net."""
    register_inputs: Array
    writes: Array
    """For each column of a RAM: its first cell, its depth, and the nets of its enable, its data and its address."""


class Simulator:
    """All inputs are unknown until they are `set`, and so is every word of a RAM, unless it holds the model.

    The `state` is the registers and those RAMs. `cells` goes on with the memories that do not change.
    Besides ports and registers, only the wires whose names match `watched` are sure to be simulated.
    """

    def __init__(self, netlist: Netlist, watched: str) -> None:
        self._netlist = netlist
        inputs = [net for name, (way, _) in netlist.ports.items() if way == "input" for net in netlist.wire(name)]
        self._steps: dict[Net, tuple[int, int, Sequence[Net]]] = {}
        self._columns = [np.array([netlist.initial.get(net, UNKNOWN) for net in netlist.registers], dtype=np.int32)]
        self._n_cells = len(netlist.registers)
        self._writes: list[tuple[int, int, list[Net]]] = []
        self._clock_terms = 0
        """The most terms that reading the RAMs can make in a clock."""

        holds_data = [bool(each.write) and not re.fullmatch(MODEL_MEMORIES, each.path) for each in netlist.memories]
        for memory in (memory for memory, is_data in zip(netlist.memories, holds_data, strict=True) if is_data):
            self._add_memory(memory, is_known=False)
        self._n_state = self._n_writable = self._n_cells
        for memory in (memory for memory, is_data in zip(netlist.memories, holds_data, strict=True) if not is_data):
            self._add_memory(memory, is_known=True)
        for net, (table, pins) in netlist.gates.items():
            if len(pins) > MAX_GATE_INPUTS:
                self._steps[net] = self._add_column(entries(table, len(pins))), 1 << len(pins), pins
            else:
                self._steps[net] = (table + 2**63) % 2**64 - 2**63, 0, pins

        needed = [*netlist.registers.values(), *(net for _, _, nets in self._writes for net in nets)]
        needed += [net for name in netlist.ports for net in netlist.wire(name)]
        steps = self._steps_behind([*needed, *(net for _, nets in netlist.wires(watched) for net in nets)])
        self._numbers = {net: number for number, net in enumerate([*inputs, *netlist.registers, *steps], UNKNOWN + 1)}
        self._numbers |= {0: 0, 1: 1}
        self.cells = np.concatenate(self._columns)
        self.terms = Terms(self.cells)
        self.values = np.full(len(self._numbers) + 1, UNKNOWN, dtype=np.int32)
        """Of each net, before the last clock's edge."""
        self.values[:2] = 0, 1
        self._inputs = self.values[: UNKNOWN + 1 + len(inputs)].copy()
        self._program, self._is_stale = self._compile(steps), np.ones(len(steps), dtype=np.bool_)
        self._clock_terms += len(steps) + len(self._writes)
        self._scratch = np.zeros(MAX_ADDRESS_BITS + self._n_state, dtype=np.int32)
        self._wires: dict[str, Array] = {}
        self.is_at_rest = False
        """Whether the last clock changed nothing."""
        self.on_clock: Callable[[], None] = lambda: None

    def _add_column(self, cells: Array) -> int:
        self._columns.append(cells.astype(np.int32))
        self._n_cells += len(cells)
        return self._n_cells - len(cells)

    def _add_memory(self, memory: Memory, *, is_known: bool) -> None:
        for column, text in enumerate(memory.contents):
            bits = np.minimum(np.frombuffer(text.encode(), dtype=np.uint8) - ord("0"), UNKNOWN)
            start = self._add_column(bits if is_known else np.full(len(bits), UNKNOWN))
            for address, data in memory.reads:
                self._steps[data[column]] = start, len(bits), address
                self._clock_terms += 0 if is_known else len(bits) + len(address)
            if memory.write:
                address, data, enables = memory.write
                self._writes.append((start, len(bits), [enables[column], data[column], *address]))

    def _steps_behind(self, nets: list[Net]) -> list[Net]:
        """In an order to evaluate them in. Most gates are not among them: a look-up table uses one bit of a shift."""
        behind: dict[Net, Sequence[Net]] = {}
        while nets:
            if (net := nets.pop()) in self._steps and net not in behind:
                behind[net] = self._steps[net][2]
                nets += behind[net]
        return [net for net in TopologicalSorter(behind).static_order() if net in behind]

    def _compile(self, steps: list[Net]) -> _Program:
        tables, depths, pin_lists = zip(*(self._steps[net] for net in steps), strict=True)
        pins, counts = self.numbers(pin for each in pin_lists for pin in each), list(map(len, pin_lists))
        if max([*counts, *(len(nets) - 2 for _, _, nets in self._writes)]) > MAX_ADDRESS_BITS:
            raise Unproved(f"a memory has more than {MAX_ADDRESS_BITS} address bits")
        by_net = np.argsort(pins, kind="stable")
        writes = np.zeros((len(self._writes), 4 + MAX_ADDRESS_BITS), dtype=np.int32)
        for row, (start, depth, nets) in zip(writes, self._writes, strict=True):
            row[: 2 + len(nets)] = start, depth, *self.numbers(nets)
        return _Program(
            np.array(tables, dtype=np.int64),
            np.array(depths, dtype=np.int32),
            np.cumsum([0, *counts], dtype=np.int32),
            pins,
            pins[by_net].searchsorted(np.arange(len(self.values) + 1)).astype(np.int32),
            np.repeat(np.arange(len(steps), dtype=np.int32), counts)[by_net],
            self.numbers(self._netlist.registers.values()),
            writes,
        )

    def numbers(self, nets: Iterable[Net]) -> Array:
        """Where these nets lie in `values`."""
        return np.array([self._numbers.get(net, UNKNOWN) for net in nets], dtype=np.int32)

    def _wire(self, name: str) -> Array:
        if name not in self._wires:
            self._wires[name] = self.numbers(self._netlist.wire(name))
        return self._wires[name]

    def set(self, port: str, literals: Literal | Sequence[Literal] | Array) -> None:
        """Drive an input until it is set again. One literal goes to all its bits."""
        self._inputs[self._wire(port)] = literals

    def word(self, name: str) -> list[Literal]:
        """A wire as it was in the last clock."""
        word: list[Literal] = self.values[self._wire(name)].tolist()
        return word

    def is_high(self, name: str) -> bool:
        """Of a handshake, which must not depend on data."""
        bit = self.values[self._wire(name)[0]]
        if bit > 1:
            raise Unproved(f"{name} depends on data, or is unknown")
        return bool(bit)

    @property
    def state(self) -> Array:
        """A view, which may be assigned to."""
        return self.cells[: self._n_state]

    def generalize(self) -> None:
        """Make unknown all of the state that can ever change while the inputs stay as they are set."""
        while True:
            before = self.state.copy()
            self.clock()
            self.state[self.state != before] = UNKNOWN
            if np.array_equal(self.state, before):
                return

    def allow_loading(self, is_allowed: bool) -> None:
        """Whether the model's RAMs may be written. No term may have read them before."""
        self._n_writable = len(self.cells) if is_allowed else self._n_state
        self._is_stale[:] = True

    def clock(self) -> None:
        self.terms.make_room(self._clock_terms)
        outcome = _clock(
            self._program,
            self.terms.store,
            self._inputs,
            self.cells,
            self._n_state,
            self._n_writable,
            self.values,
            self._is_stale,
            self._scratch,
        )
        if outcome == _STRAY_WRITE:
            raise Unproved("the model's memories may be written without a load")
        self.is_at_rest = outcome == _SAME
        self.on_clock()


@kernel
def _clock(
    program: _Program,
    store: Store,
    inputs: Array,
    cells: Array,
    n_state: int,
    n_writable: int,
    values: Array,
    is_stale: Array,
    scratch: Array,
) -> int:
    """Bring `values` up to date with the inputs and the cells, and then give the cells their next values."""
    tables, depths, pin_starts, pins, reader_starts, readers, register_inputs, writes = program
    first_step = len(inputs) + len(register_inputs)
    for net in range(len(values)):
        if net < first_step:
            value = inputs[net] if net < len(inputs) else cells[net - len(inputs)]
        elif is_stale[net - first_step]:
            step = net - first_step
            # A RAM may change while its address does not.
            is_stale[step] = depths[step] > 0 and tables[step] < n_writable
            n_pins, address, highest = pin_starts[step + 1] - pin_starts[step], 0, 0
            for place in range(n_pins):
                pin = values[pins[pin_starts[step] + place]]
                scratch[place] = pin
                address |= (pin & 1) << place
                highest = max(highest, pin)
            if not depths[step]:
                value = gate(store, tables[step], scratch, n_pins) if highest > 1 else tables[step] >> address & 1
            elif highest > 1 and n_state <= tables[step] < n_writable:
                value = UNKNOWN  # A READ node would stand for the word as it is after the load.
            elif highest > 1:
                value = _read(store, cells, tables[step], depths[step], tables[step] < n_state, scratch, n_pins)
            else:
                value = cells[tables[step] + address] if address < depths[step] else UNKNOWN
        else:
            continue
        if value != values[net]:
            values[net] = value
            for index in range(reader_starts[net], reader_starts[net + 1]):
                is_stale[readers[index]] = True

    outcome = _SAME
    for index in range(len(register_inputs)):
        if cells[index] != values[register_inputs[index]]:
            cells[index], outcome = values[register_inputs[index]], _CHANGED
    for write in range(len(writes)):
        enable = values[writes[write, 2]]
        if enable:
            start, depth, address = writes[write, 0], writes[write, 1], 0
            if start >= n_writable:
                return _STRAY_WRITE
            for place in range(MAX_ADDRESS_BITS):
                bit = values[writes[write, 4 + place]]
                address |= bit << place if bit < 2 else 1 << MAX_ADDRESS_BITS
            # Any word may be hit. That holds past the end too, since synthesis need not decode every address bit.
            if address >= depth:
                cells[start : start + depth], outcome = UNKNOWN, _CHANGED
                continue
            cell = start + address
            scratch[0], scratch[1], scratch[2] = cells[cell], values[writes[write, 3]], enable
            stored = _choose(store, scratch)
            if stored != cells[cell]:
                cells[cell], outcome = stored, _CHANGED
    return outcome


@kernel
def _read(store: Store, cells: Array, start: int, depth: int, may_change: bool, scratch: Array, n_pins: int) -> int:
    """The cell at the address in `scratch`, which is not constant."""
    for place in range(n_pins):
        if scratch[place] == UNKNOWN:
            return UNKNOWN
    if not may_change:
        return int(node(store, READ, start << 32 | depth, scratch, n_pins))
    address, choices, n_choices = scratch[:n_pins].copy(), scratch[MAX_ADDRESS_BITS:], depth
    choices[:depth] = cells[start : start + depth]
    for select in address:
        for pair in range(n_choices + 1 >> 1):
            high = choices[2 * pair + 1] if 2 * pair + 1 < n_choices else UNKNOWN
            scratch[0], scratch[1], scratch[2] = choices[2 * pair], high, select
            choices[pair] = _choose(store, scratch)
        n_choices = n_choices + 1 >> 1
    return int(choices[0])


@kernel
def _choose(store: Store, scratch: Array) -> int:
    """Of the first three literals, the second if the third is 1, and else the first."""
    return int(gate(store, np.int64(CHOICE), scratch, np.int32(3)))  # Typed, so that `gate` is compiled only once.
