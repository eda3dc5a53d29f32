"""Ruling out the sources of X, and any path from the reset to an output, in the design that Yosys elaborates."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from ramnet.errors import CheckFailed
from ramnet.files import write_files
from ramnet_hdl import tools
from ramnet_sim.lint.source import VerilogSource, blank
from ramnet_sim.shipped import Shipped

# Yosys merges the two sides of an assignment into one net. A buffer in each lets `check` count it as a driver.
SCRIPT = """
read_verilog -noautowire -nomem2reg {top}.v
hierarchy -check -top {top}
expose {wires}
insbuf
proc -noopt -norom
insbuf
flatten -noscopeinfo
check
opt_clean
write_json design.json
"""
STATED_INIT = "INIT"
"""What the `init` attribute is renamed to. Yosys would take it for an initial value, which no simulator does."""

_LOGIC = re.compile(
    r"\$(?:not|pos|neg|and|or|xn?or|reduce_\w+|logic_\w+|s?sh[lr]|shiftx|[lg][te]|eq|ne|add|sub|mul|p?mux|mem\w+)"
)
_LABELS = re.compile(r"(?:[;)]|\bend|\bendcase)\s*(?:\d+'[bh][0-9a-f?]+\s*,\s*)*\d+'[bh][0-9a-f?]+\s*:")
_DECLARATION = re.compile(r"\b(?:reg|wire|integer)\b(?:\s*signed\b)?([^;=]*)")
_ARRAY = re.compile(r"(\w+)\s*\[([^\]]*)\]")
_CONTENTS = re.compile(
    r"\binitial begin\s+"
    r"(?:for \((?P<row>\w+) = 0; (?P=row) < (?P<count>\d+); (?P=row) = (?P=row) \+ 1\) "
    r"(?P<memory>\w+)\[(?P=row)\] = 0;\s*)?"
    r"(?:\w+\[\d+\] = \d[\w']*;\s*)*+end\b"
)
_LARGE_RAM = re.compile(r'\(\* ram_style = "huge" \*\)\s*$')
"""A bitstream cannot fill such a memory. The benches make its words random or X, so a result that needs one fails."""

Net = int | str
"""A number, or one of the constants "0", "1", "x" and "z"."""
Cell = dict[str, Any]


class UnsoundDesign(CheckFailed):
    """A design that can give X, or whose reset is not synchronous. The message names the place."""


def check_structure(source: VerilogSource, core: Shipped, timeout: float) -> None:
    """Raise `UnsoundDesign` for the first fault that is found."""
    _check_numbers(source)
    module, log = _elaborate(_without_contents(source), core, timeout)
    if warning := re.search(r"(?m)^(.*)Warning: (.*)", log):
        raise UnsoundDesign(f"Yosys finds a fault in {source.name}: {warning[1]}{warning[2].rstrip('.:')}")
    design = _FlatDesign(module)
    clock, reset = core.pins["clock"], core.pins["reset"]
    faults = chain(
        design.port_faults({*core.wires, *(port.name for port in core.manifest.ports)}),
        design.cell_faults(clock),
        design.memory_faults(),
        design.initial_value_faults(),
        design.reset_faults(reset),
    )
    if fault := next(faults, None):
        raise UnsoundDesign(f"in {source.name}, {fault}")


def _check_numbers(source: VerilogSource) -> None:
    """No number has an X or a Z, but for the ? in the labels of a casez."""
    code = _LABELS.sub(lambda found: blank(found[0]), source.code)
    if found := re.search(r"'[sS]?[bodhBODH]\s*[0-9a-fA-F_]*[xXzZ?]", code):
        raise UnsoundDesign(f"{source.place(found.start())} has a number with X or Z in it")


def _without_contents(source: VerilogSource) -> str:
    """The text for Yosys, after checking that every word of every memory has an initial value.

    Those values are left out, because Yosys takes minutes to read a large memory's.
    """
    text, kept, end = source.without_directives(), [], 0
    for module in re.finditer(r"(?s)\bmodule\b.*?\bendmodule\b", source.code):
        words: dict[str, set[int]] = {}
        for block in _CONTENTS.finditer(source.code, *module.span()):
            if block["memory"]:
                words.setdefault(block["memory"], set()).update(range(int(block["count"])))
            for name, index in re.findall(r"(\w+)\[(\d+)\]", block[0]):
                words.setdefault(name, set()).add(int(index))
            kept += [text[end : block.start()], "\n" * block[0].count("\n")]
            end = block.end()
        for declaration in _DECLARATION.finditer(source.code, *module.span()):
            for name, limits in _ARRAY.findall(declaration[1]):
                given = words.pop(name, set())
                if not given and _LARGE_RAM.search(text, max(declaration.start() - 64, 0), declaration.start()):
                    continue
                is_whole = given and max(given) == len(given) - 1
                if not is_whole or set(limits.replace(" ", "").split(":")) != {"0", str(len(given) - 1)}:
                    raise UnsoundDesign(
                        f"{source.place(declaration.start())}: the words of the memory {name} are not just those "
                        "that its `initial` block sets"
                    )
        for name in words:
            raise UnsoundDesign(f"in {source.name}, an `initial` block sets words of {name}, which is no memory")
    return re.sub(r"(\(\*(?:[^*]*,)?\s*)init\b", rf"\1{STATED_INIT}", "".join([*kept, text[end:]]))


def _elaborate(verilog: str, core: Shipped, timeout: float) -> tuple[dict[str, Any], str]:
    """The flattened top module, and what Yosys printed."""
    top = core.manifest.name
    script = SCRIPT.format(top=top, wires=" ".join(f"{top}/w:{name}" for name in core.wires))

    def build(folder: Path) -> None:
        write_files(folder, {f"{top}.v": verilog, "lint.ys": script})
        tools.run("yosys", ["-q", "lint.ys"], cwd=folder, timeout=timeout)

    folder = tools.cached_folder("lint", [repr(tools.find("yosys")), script, verilog], build)
    module = json.loads((folder / "design.json").read_bytes())["modules"][top]
    return module, (folder / "yosys.log").read_text(errors="replace")


class _FlatDesign:
    """A module in Yosys's JSON, with cells as wide as the source's operators. Each `*_faults` yields descriptions."""

    def __init__(self, module: dict[str, Any]) -> None:
        self._module = module
        self._cells: list[Cell] = list(module["cells"].values())
        self._drivers = {net: cell for cell in self._cells for net in _nets(cell, "output")}

    def port_faults(self, expected: set[str]) -> Iterator[str]:
        """No bench would drive or watch another port."""
        for name in sorted(self._module["ports"].keys() - expected):
            yield f"the port {name} is not in the manifest"

    def cell_faults(self, clock: str) -> Iterator[str]:
        """Latches, registers on other clocks, and selects that can be out of range."""
        for cell in self._cells:
            kind, pins, line = cell["type"], cell["connections"], _line(cell)
            if kind == "$dff" or kind.startswith("$memwr"):
                if pins["CLK"] != self._port(clock) or not int(cell["parameters"]["CLK_POLARITY"], 2):
                    yield f"line {line} stores a value, but is no register on the core's clock"
            elif kind == "$shift":
                yield f"line {line} assigns to a variable select, which may be out of range"
            elif not _LOGIC.fullmatch(kind):
                yield f"line {line} makes a {kind} cell, which is neither logic nor a register on the core's clock"
            if kind == "$shiftx" and _greatest(pins["B"]) + len(pins["Y"]) > len(pins["A"]):
                yield f"the select in line {line} can be out of range, which gives X"

    def memory_faults(self) -> Iterator[str]:
        written = set()
        for cell in self._cells:
            if cell["type"].startswith(("$memrd", "$memwr")):
                name, address = cell["parameters"]["MEMID"].removeprefix("\\"), cell["connections"]["ADDR"]
                size = self._module["memories"][name]["size"]
                # A folded core's memories have any depth. Simulation randomises what is read past such an end.
                is_constant = all(isinstance(net, str) for net in address)
                if _greatest(address) >= (size if is_constant else 1 << max(size - 1, 1).bit_length()):
                    yield f"the index of {name}, which has {size:,} words, can be out of range, which gives X"
                if cell["type"].startswith("$memwr"):
                    if name in written:
                        yield f"{name} is written in several places, and tools differ on which of them wins"
                    written.add(name)

    def initial_value_faults(self) -> Iterator[str]:
        """Every register needs one, except the one that a memory is read into: block RAM has none there."""
        real, stated = self._attribute_bits("init"), self._attribute_bits(STATED_INIT)
        for cell in self._cells:
            if cell["type"] == "$dff":
                for source, net in zip(cell["connections"]["D"], cell["connections"]["Q"], strict=True):
                    if net not in real and not self._reads_memory(source, net):
                        yield f"the register in line {_line(cell)} has no initial value, so it starts as X"
                    elif not stated.get(net, set()) <= real.get(net, set()):
                        yield f"an `init` attribute contradicts the initial value of the register in line {_line(cell)}"

    def _reads_memory(self, source: Net, register: Net) -> bool:
        """Whether a register's input is a memory's word, or with a read enable either that or its own output."""
        cell = self._drivers.get(source, {"type": ""})
        if cell["type"] != "$mux":
            return bool(cell["type"].startswith("$memrd"))
        pins = cell["connections"]
        choices = {pins[pin][pins["Y"].index(source)] for pin in "AB"}
        return all(self._reads_memory(each, register) for each in choices - {register}) and choices != {register}

    def reset_faults(self, reset: str) -> Iterator[str]:
        """The reset is synchronous, so on its first clock every output is what it would have been without it."""
        for name, port in self._module["ports"].items():
            if port["direction"] == "output" and self._fan_in(port["bits"]).intersection(self._port(reset)):
                yield f"{reset} reaches the output {name} with no register between, but the reset is synchronous"

    def _fan_in(self, nets: Sequence[Net]) -> set[Net]:
        """These nets, and all that they depend on within a clock."""
        seen, waiting, expanded = set(nets), list(nets), set()
        while waiting:
            cell = self._drivers.get(waiting.pop())
            if cell and cell["type"] != "$dff" and id(cell) not in expanded:
                expanded.add(id(cell))
                inputs = _nets(cell, "input")
                seen.update(inputs)
                waiting += inputs
        return seen

    def _port(self, name: str) -> list[Net]:
        return list(self._module["ports"].get(name, {}).get("bits", []))

    def _attribute_bits(self, attribute: str) -> dict[Net, set[str]]:
        """The values, "0" or "1", that this attribute of any wire gives each net."""
        values: dict[Net, set[str]] = {}
        for wire in self._module["netnames"].values():
            for net, bit in zip(wire["bits"], reversed(wire["attributes"].get(attribute, "")), strict=False):
                if bit in "01":
                    values.setdefault(net, set()).add(bit)
        return values


def _nets(cell: Cell, direction: str) -> list[Net]:
    directions = cell.get("port_directions", {})
    return [net for pin, nets in cell["connections"].items() if directions.get(pin) == direction for net in nets]


def _greatest(index: Sequence[Net]) -> int:
    """The greatest value of an index, lowest bit first. An X counts as 0: it is what a disabled port is given."""
    return sum(1 << place for place, net in enumerate(index) if net not in ("0", "x"))


def _line(cell: Cell) -> int:
    """The cell's own line. Its source also lists the instances that it lies in, which come earlier in the file."""
    return max(map(int, re.findall(r":(\d+)\.", cell["attributes"].get("src", ""))), default=0)
