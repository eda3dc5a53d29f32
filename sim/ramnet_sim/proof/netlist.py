"""The shipped Verilog as Yosys reads it: truth tables and registers, with nothing optimised."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ramnet.files import write_files
from ramnet_hdl import tools
from ramnet_sim.lint import UnsoundDesign, lint
from ramnet_sim.proof.gate_graph import AND, BUFFER, CHOICE, MAJORITY, NOT, OR, PARITY, XOR, table_of
from ramnet_sim.proof.solving import Deadline, Unproved
from ramnet_sim.proof.words import resized, trimmed
from ramnet_sim.shipped import Shipped

Net = int
"""0 and 1 are the constants. A net that nothing drives, or an X, may take any value at any time."""
Cell = dict[str, Any]

# Adders and tables are renamed so that they stay whole: the proof of a sum needs them as they were written.
SCRIPT = """
read_verilog core.v
hierarchy -check -top {top}
proc -noopt
opt_expr -keepdc
memory_collect
flatten -noscopeinfo
check -assert
{map_memories}
chtype -map $add proof.add
chtype -map $mul proof.multiply
chtype -map $sub proof.subtract
chtype -map $shr proof.shift
chtype -map $mem_v2 proof.memory
simplemap
aigmap t:$lt t:$le t:$gt t:$ge
techmap
attrmap -remove src
write_json netlist.json
"""
RAMS_TO_REGISTERS = "memory_map t:$mem_v2 r:WR_PORTS>0 %i"

NOT_BUT = 0b0100
"""Of the inputs (a, b): not a, but b."""

_GATES = {
    "$_BUF_": (BUFFER, "A"),
    "$_NOT_": (NOT, "A"),
    "$_AND_": (AND, "AB"),
    "$_OR_": (OR, "AB"),
    "$_XOR_": (XOR, "AB"),
    "$_XNOR_": (XOR ^ 0b1111, "AB"),
    "$_MUX_": (CHOICE, "ABS"),
}


class Memory(NamedTuple):
    """A memory as columns of one bit. It is read within a clock, and written at the clock's edge."""

    path: str
    contents: list[str]
    """For each column, a "0", a "1" or an "x" for each word at power-up."""
    reads: list[tuple[list[Net], list[Net]]]
    """The address and the data of each read port."""
    write: tuple[list[Net], list[Net], list[Net]] | None
    """The address of the write port, and its data and its enable for each column."""


def check_lint(core: Shipped, deadline: Deadline) -> None:
    """A `Netlist` stands for the Verilog only if this passes: Yosys hides a second driver or an index out of range."""
    deadline.check()
    try:
        lint(core, deadline.left)
    except UnsoundDesign as error:
        raise Unproved(str(error)) from None
    except tools.ToolTimeout:
        raise deadline.passed() from None


class Netlist:
    """The flattened module `top`. Every register must take its input at each rising edge of the port `clock`.

    Memories become gates and registers, unless they are to be kept in `memories`.
    """

    def __init__(self, verilog: str, top: str, clock: str, deadline: Deadline, *, keep_memories: bool = False) -> None:
        script = SCRIPT.format(top=top, map_memories="" if keep_memories else RAMS_TO_REGISTERS)
        module = _elaborate(verilog, top, script, deadline)
        self._keeps_memories = keep_memories
        self.memories: list[Memory] = []
        self.gates: dict[Net, tuple[int, Sequence[Net]]] = {}
        """The table and the inputs of the gate that drives each net."""
        self.registers: dict[Net, Net] = {}
        """The input of the register that drives each net."""
        self.initial: dict[Net, int] = {
            net: int(bit)
            for wire in module["netnames"].values()
            for net, bit in zip(wire["bits"], reversed(wire["attributes"].get("init", "")), strict=False)
            if bit in "01"
        }
        """The value at power-up of each register that has one."""
        self._fresh = count(-1, -1)
        self._wires: dict[str, list[Any]] = {}
        # Where modules have wires of one name, that of the outermost is kept.
        paths = {name: wire["attributes"].get("hdlname", name).split() for name, wire in module["netnames"].items()}
        for name in sorted(paths, key=lambda name: len(paths[name])):
            self._wires.setdefault(paths[name][-1], module["netnames"][name]["bits"])
        self._all_wires = [
            (path[-1].partition("$")[0], module["netnames"][name]["bits"]) for name, path in paths.items()
        ]
        self._wires |= {name: port["bits"] for name, port in module["ports"].items()}
        self.ports = {name: (port["direction"], len(port["bits"])) for name, port in module["ports"].items()}
        self._clock = self._wires.get(clock) if clock in self.ports else None
        for cell in sorted(module["cells"].values(), key=lambda cell: cell["type"] == "proof.memory"):
            self._add(cell)

    def has(self, name: str) -> bool:
        return name in self._wires

    def wire(self, name: str) -> list[Net]:
        """The nets of a wire in any module, lowest bit first."""
        if not self.has(name):
            raise Unproved(f"the Verilog has no wire named {name}, which the proof needs to find its way")
        return self._nets(self._wires[name])

    def matching(self, pattern: str) -> set[Net]:
        """The nets of all wires whose names match."""
        return {net for name, bits in self._wires.items() if re.fullmatch(pattern, name) for net in self._nets(bits)}

    def wires(self, pattern: str) -> Iterator[tuple[str, list[Net]]]:
        """The name and the nets of each wire that matches, in every module. Amaranth's suffixes are left out."""
        return ((name, self._nets(bits)) for name, bits in self._all_wires if re.fullmatch(pattern, name))

    def _nets(self, bits: Sequence[int | str]) -> list[Net]:
        return [bit if isinstance(bit, int) else int(bit) if bit in "01" else next(self._fresh) for bit in bits]

    def _add(self, cell: Cell) -> None:
        kind, pins = cell["type"], {name: self._nets(bits) for name, bits in cell["connections"].items()}
        if kind in _GATES:
            table, names = _GATES[kind]
            self.gates[pins["Y"][0]] = table, [pins[name][0] for name in names]
        elif kind == "$_DFF_P_" and pins["C"] == self._clock:
            self.registers[pins["Q"][0]] = pins["D"][0]
        elif kind == "proof.add":
            self._add_adder(_operand(cell, pins, "A"), _operand(cell, pins, "B"), pins["Y"])
        elif kind == "proof.subtract":
            inverse = [self._gate(NOT, bit) for bit in _operand(cell, pins, "B")]
            self._add_adder(_operand(cell, pins, "A"), inverse, pins["Y"], carry=1)
        elif kind == "proof.multiply":
            self._add_multiplier(_factor(cell, pins, "A"), _factor(cell, pins, "B"), pins["Y"])
        elif kind == "proof.shift":
            self._add_shift(_operand(cell, pins, "A"), pins["B"], pins["Y"])
        elif kind == "proof.memory" and not _number(cell, "RD_CLK_ENABLE") and not _number(cell, "OFFSET"):
            if self._keeps_memories:
                self._add_memory(cell, pins)
            else:
                self._add_rom(cell, pins["RD_ADDR"], pins["RD_DATA"])
        else:
            raise Unproved(f"the Verilog has a {kind} cell, which is neither logic nor a register on the core's clock")

    def _gate(self, table: int, *inputs: Net) -> Net:
        net = next(self._fresh)
        self.gates[net] = table, inputs
        return net

    def _add_adder(self, a: list[Net], b: list[Net], outputs: list[Net], carry: Net = 0) -> None:
        for x, y, output in zip(a, b, outputs, strict=False):
            self.gates[output] = PARITY, (x, y, carry)
            carry = self._gate(MAJORITY, x, y, carry)

    def _add_multiplier(self, a: list[Net], b: list[Net], outputs: list[Net]) -> None:
        """Of signed factors. Each row's sum is a bit wider than the last, so that no carry is dropped on the way."""
        total = [0] * len(a)
        for place, select in enumerate(b):
            is_sign = place == len(b) - 1
            row = [self._gate(NOT_BUT if is_sign else AND, bit, select) for bit in a]
            upper, sums = total[place:], [next(self._fresh) for _ in range(len(a) + 1)]
            self._add_adder([*upper, upper[-1]], [*row, row[-1]], sums, carry=select if is_sign else 0)
            total[place:] = sums
        bits = resized(total, len(outputs))
        self.gates.update({output: (BUFFER, [bit]) for output, bit in zip(outputs, bits, strict=True)})

    def _add_shift(self, word: list[Net], amount: list[Net], outputs: list[Net]) -> None:
        if set(word) <= {0, 1} and len(amount) <= 16:
            table, mask = table_of(np.array(word, dtype=np.uint8)), (1 << (1 << len(amount))) - 1
            self.gates.update({output: (table >> place & mask, amount) for place, output in enumerate(outputs)})
            return
        for place, select in enumerate(amount):
            moved = [*word[1 << place :], *[0] * len(word)]
            word = [self._gate(CHOICE, x, y, select) for x, y in zip(word, moved, strict=False)]
        self.gates.update({output: (BUFFER, [bit]) for output, bit in zip(outputs, word, strict=False)})

    def _add_rom(self, cell: Cell, addresses: list[Net], outputs: list[Net]) -> None:
        width, n = _number(cell, "WIDTH"), _number(cell, "ABITS")
        contents = cell["parameters"]["INIT"][::-1].ljust(width << n, "x")[: width << n]
        columns = np.frombuffer(contents.encode(), dtype=np.uint8).reshape(-1, width).T
        for index, output in enumerate(outputs):
            port, column = divmod(index, width)
            address, ones = addresses[port * n : (port + 1) * n], columns[column] == ord("1")
            known = self._gate(table_of(ones | (columns[column] == ord("0"))), *address)
            self.gates[output] = CHOICE, (next(self._fresh), self._gate(table_of(ones), *address), known)

    def _add_memory(self, cell: Cell, pins: dict[str, list[Net]]) -> None:
        width, n, depth = (_number(cell, name) for name in ("WIDTH", "ABITS", "SIZE"))
        path, n_writes = cell["parameters"]["MEMID"].removeprefix("\\"), _number(cell, "WR_PORTS")
        if n_writes and (pins["WR_CLK"] != self._clock or not _number(cell, "WR_CLK_POLARITY")):
            raise Unproved(f"the memory {path} is not written by one port on the core's clock")
        write = None
        if n_writes:
            enables = pins["WR_EN"]
            write = self._while(enables, pins["WR_ADDR"]), self._while(enables, pins["WR_DATA"]), enables
        reads = []
        for port in range(_number(cell, "RD_PORTS")):
            address, data = pins["RD_ADDR"][port * n :][:n], pins["RD_DATA"][port * width :][:width]
            if write and "no_rw_check" in cell["attributes"]:
                data = self._unknown_while_written(address, data, write[0], write[2])
            reads.append((address, data))
        contents = cell["parameters"]["INIT"][::-1].ljust(width * depth, "x")
        self.memories.append(Memory(path, [contents[column::width] for column in range(width)], reads, write))

    def _while(self, enables: list[Net], nets: list[Net]) -> list[Net]:
        """Nets that equal these while a port is enabled. Yosys makes its address and data X at all other times."""

        def select_of(enable: Net) -> Net:
            table, inputs = self.gates.get(enable, (0, ()))
            return inputs[2] if table == CHOICE and len(inputs) == 3 and inputs[0] == 0 else enable

        selects = set(map(select_of, enables))
        gates = (self.gates.get(net, (0, ())) for net in nets)
        return [
            inputs[1] if table == CHOICE and len(inputs) == 3 and selects == {inputs[2]} else net
            for net, (table, inputs) in zip(nets, gates, strict=True)
        ]

    def _unknown_while_written(
        self, address: list[Net], outputs: list[Net], write_address: list[Net], enables: list[Net]
    ) -> list[Net]:
        """Block RAM may give anything for a word that is being written. Returns the nets for the stored word."""
        is_same, stored = 1, [next(self._fresh) for _ in outputs]
        for x, y in zip(address, write_address, strict=True):
            is_same = self._gate(NOT_BUT, self._gate(XOR, x, y), is_same)
        for output, bit, enable in zip(outputs, stored, enables, strict=True):
            self.gates[output] = CHOICE, (bit, next(self._fresh), self._gate(AND, is_same, enable))
        return stored


def _number(cell: Cell, parameter: str) -> int:
    return int(cell["parameters"][parameter], 2)


def _operand(cell: Cell, pins: dict[str, list[Net]], name: str) -> list[Net]:
    """An operand, extended to the result's width."""
    bits = pins[name]
    return bits + [bits[-1] if _number(cell, f"{name}_SIGNED") else 0] * (len(pins["Y"]) - len(bits))


def _factor(cell: Cell, pins: dict[str, list[Net]], name: str) -> list[Net]:
    """An operand as a signed word, without the bits that only repeat its sign."""
    return trimmed(pins[name] if _number(cell, f"{name}_SIGNED") else [*pins[name], 0])


def _elaborate(verilog: str, top: str, script: str, deadline: Deadline) -> dict[str, Any]:
    def build(folder: Path) -> None:
        write_files(folder, {"core.v": verilog, "read.ys": script})
        try:
            tools.run("yosys", ["-q", "read.ys"], cwd=folder, timeout=deadline.left)
        except tools.ToolTimeout:
            raise deadline.passed() from None

    deadline.check()
    folder = tools.cached_folder("proofs", [str(tools.find("yosys")), script, verilog], build)
    module: dict[str, Any] = json.loads((folder / "netlist.json").read_bytes())["modules"][top]
    return module
