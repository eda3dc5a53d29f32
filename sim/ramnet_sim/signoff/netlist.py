"""A core as AND gates, inverters and registers, and its mutants. The numbering is that of the AIGER format."""

import io
import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import reduce
from pathlib import Path
from typing import NamedTuple, Self

from ramnet.files import write_files
from ramnet_hdl import tools
from ramnet_sim.shipped import Shipped

Literal = int
"""Twice a node's number, plus 1 if it is inverted. 0 and 1 are the constants."""
Ports = dict[str, list[Literal]]
"""The bits of each port, lowest first."""

TO_GATES = """memory -nordff; setundef -zero -undriven; opt_clean; techmap; dffunmap; zinit -all; aigmap; opt_clean
setundef -zero -undriven"""
"""Yosys's commands for a flat design. Whatever would be X becomes 0."""
SYNTHESIS = f"""
read_verilog core.v; hierarchy -top {{top}}; expose {{wires}}; proc; flatten; opt_expr -keepdc; opt_clean
{TO_GATES}; write_aiger -symbols elaborated.aig
"""
# Logic that no input can ever exercise has only mutants that change nothing, and each of those takes a proof.
OPTIMISATION = "read elaborated.aig; scorr; dc2; dc2; scorr; dc2; write_aiger -s optimised.aig"


class Mutant(NamedTuple):
    """A node is replaced: by a constant or, where one pin of a gate is stuck at 1, by the other pin."""

    node: Literal
    replacement: Literal


ORIGINAL = Mutant(0, 0)


@dataclass
class Netlist:
    """The nodes are the constant, the inputs, the registers, which start at 0, and then the gates, in that order."""

    n_inputs: int
    next_states: list[Literal]
    gates: list[tuple[Literal, Literal]] = field(default_factory=list)
    inputs: Ports = field(default_factory=dict)
    output_bits: dict[str, Literal] = field(default_factory=dict)
    register_names: list[str] = field(default_factory=list)
    _known: dict[tuple[Literal, Literal], Literal] = field(default_factory=dict)

    @property
    def outputs(self) -> Ports:
        return _ports(self.output_bits, self.output_bits.values())

    @property
    def registers(self) -> range:
        return range(2 + 2 * self.n_inputs, 2 + 2 * self.n_inputs + 2 * len(self.next_states), 2)

    def numbered_gates(self) -> Iterator[tuple[Literal, Literal, Literal]]:
        return ((self.registers.stop + 2 * index, a, b) for index, (a, b) in enumerate(self.gates))

    def both(self, a: Literal, b: Literal) -> Literal:
        """An AND gate, which is only added if there is none like it."""
        a, b = max(a, b), min(a, b)
        if b == 0 or a == b ^ 1:
            return 0
        if b in (1, a):
            return a
        if (a, b) not in self._known:
            self._known[a, b] = self.registers.stop + 2 * len(self.gates)
            self.gates.append((a, b))
        return self._known[a, b]

    def either(self, *literals: Literal) -> Literal:
        return reduce(self.both, (literal ^ 1 for literal in literals), 1) ^ 1

    def unequal(self, a: Literal, b: Literal) -> Literal:
        return self.choice(a, b ^ 1, b)

    def choice(self, select: Literal, if_high: Literal, if_low: Literal) -> Literal:
        return self.either(self.both(select, if_high), self.both(select ^ 1, if_low))

    def copy_logic(
        self, other: Self, inputs: Ports, state: Sequence[Literal], mutant: Mutant = ORIGINAL
    ) -> tuple[Ports, list[Literal]]:
        """Add another netlist's gates, with `state` in place of its registers. Returns its outputs and next state."""
        copies = {0: 0} | dict(zip(other.registers, state, strict=True))
        for name, bits in other.inputs.items():
            copies |= zip(bits, inputs[name], strict=True)

        def copy(literal: Literal) -> Literal:
            return copies[literal & ~1] ^ literal & 1

        if mutant.node in copies:
            copies[mutant.node] = mutant.replacement
        for gate, a, b in other.numbered_gates():
            copies[gate] = copy(mutant.replacement) if gate == mutant.node else self.both(copy(a), copy(b))
        return {name: list(map(copy, bits)) for name, bits in other.outputs.items()}, list(map(copy, other.next_states))

    def drive(self, register: Literal, next_state: Literal) -> None:
        self.next_states[self.registers.index(register)] = next_state

    def mutants(self) -> list[Mutant]:
        """Each gate, register and used input stuck at 0 and at 1, and each pin of a gate stuck at 1."""
        sinks = [*self.next_states, *self.output_bits.values()]
        read = {literal & ~1 for pins in (*self.gates, sinks) for literal in pins} - {0}
        stuck_pins = [Mutant(gate, pin) for gate, *pins in self.numbered_gates() for pin in pins]
        return [Mutant(node, constant) for node in sorted(read) for constant in (0, 1)] + stuck_pins

    def describe(self, mutant: Mutant) -> str:
        """A gate has no name, so it goes by the nearest register or output that it feeds."""
        names = dict(zip(self.registers, self.register_names, strict=True)) | _bit_names(self.inputs)
        node, replacement = mutant
        if node in names:
            return f"`{names[node]}` is stuck at {replacement}"
        fed = _bit_names(self.outputs)
        fed |= {literal & ~1: name for literal, name in zip(self.next_states, self.register_names, strict=True)}
        readers = defaultdict(list)
        for gate, *pins in self.numbered_gates():
            for pin in pins:
                readers[pin & ~1].append(gate)
        waiting = deque([node])
        while (nearest := waiting.popleft()) not in fed:
            waiting += readers[nearest]
        what = f"is stuck at {replacement}" if replacement < 2 else f"ignores all but node {replacement // 2}"
        return f"gate {node // 2}, before `{fed[nearest]}`, {what}"

    def to_aiger(self, outputs: Sequence[Literal]) -> bytes:
        sizes = self.n_inputs, len(self.next_states), len(outputs), len(self.gates)
        header = " ".join(map(str, ["aig", sum(sizes) - len(outputs), *sizes]))
        encoded = bytearray("".join(f"{line}\n" for line in [header, *self.next_states, *outputs]).encode())
        for gate, a, b in self.numbered_gates():
            for step in gate - a, a - b:
                while step >= 128:
                    encoded.append(step & 127 | 128)
                    step >>= 7
                encoded.append(step)
        return bytes(encoded)

    @classmethod
    def from_aiger(cls, encoded: bytes) -> Self:
        """Ports and registers must have names. The gates are put in the order of their depth."""
        file = io.BytesIO(encoded)
        n_inputs, n_registers, n_outputs, n_gates = map(int, file.readline().split()[2:6])
        next_states, outputs = ([int(file.readline().split()[0]) for _ in range(n)] for n in (n_registers, n_outputs))
        netlist = cls(n_inputs, next_states)
        first_gate = netlist.registers.stop
        pins, depths = {}, defaultdict[Literal, int](int)
        for gate in range(first_gate, first_gate + 2 * n_gates, 2):
            a = gate - _read_step(file)
            pins[gate] = a, (b := a - _read_step(file))
            depths[gate] = 1 + max(depths[a & ~1], depths[b & ~1])
        # A processor can then work on several gates at once, which makes the simulation faster.
        moved = {literal: literal for literal in range(first_gate)}
        for gate in sorted(pins, key=depths.__getitem__):
            moved[gate] = netlist.both(*(moved[pin] for pin in pins[gate]))
            moved[gate ^ 1] = moved[gate] ^ 1
        netlist.next_states = [moved[literal] for literal in next_states]
        symbols = re.findall(r"(?m)^([ilo])\d+ (.*)$", file.read().split(b"\nc")[0].decode())
        names = {kind: [name for each, name in symbols if each == kind] for kind in "ilo"}
        netlist.inputs = _ports(names["i"], range(2, 2 + 2 * n_inputs, 2))
        netlist.output_bits = {name: moved[literal] for name, literal in zip(names["o"], outputs, strict=True)}
        netlist.register_names = [_plainest(aliases.split()) for aliases in names["l"]]
        return netlist


def synthesize(core: Shipped) -> Netlist:
    """The wires that benches read are among its outputs."""
    top = core.manifest.name
    script = SYNTHESIS.format(top=top, wires=" ".join(f"{top}/w:{wire}" for wire in core.wires))

    def build(folder: Path) -> None:
        write_files(folder, {"core.v": core.verilog, "gates.ys": script})
        tools.run("yosys", ["-q", "gates.ys"], cwd=folder)
        tools.run("yosys-abc", ["-c", OPTIMISATION], cwd=folder)

    folder = tools.cached_folder("gates", [repr(tools.find("yosys")), script, OPTIMISATION, core.verilog], build)
    return Netlist.from_aiger((folder / "optimised.aig").read_bytes())


def _read_step(file: io.BytesIO) -> int:
    [byte] = file.read(1)
    return byte if byte < 128 else byte & 127 | _read_step(file) << 7


def _ports(names: Iterable[str], literals: Iterable[Literal]) -> Ports:
    ports = defaultdict(list)
    for name, literal in zip(names, literals, strict=True):
        ports[name.partition("[")[0]].append(literal)
    return dict(ports)


def _bit_names(ports: Ports) -> dict[Literal, str]:
    return {bit & ~1: f"{name}[{place}]" for name, bits in ports.items() for place, bit in enumerate(bits)}


def _plainest(aliases: Sequence[str]) -> str:
    """Of a register's names, a short one that no tool made up."""
    return min(aliases, key=lambda name: (bool(re.search(r"\$|_\d+_", name)), len(name), name)).lstrip("!")
