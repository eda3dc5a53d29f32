"""The trials on a core's Verilog, with Verilator counting the branches and toggles that they exercise."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ramnet_sim.cosim.benches import Harness, design_of
from ramnet_sim.cosim.judge import Fault
from ramnet_sim.mapped.benches import BusHarness
from ramnet_sim.shipped import Shipped
from ramnet_sim.signoff.trials import Trial
from ramnet_sim.signoff.unreachable import Branch, are_unreachable, constant_bits


class Tally(NamedTuple):
    """Of one kind of coverage point."""

    hit: int
    unreachable: int
    missed: list[str]

    @property
    def share(self) -> float:
        return self.hit / (self.hit + len(self.missed))


class _Point(NamedTuple):
    """A block or a branch, or one direction of one bit's toggle."""

    is_toggle: bool
    line: int
    name: str
    instance: str

    @property
    def bit(self) -> str:
        """A toggle's bit as Yosys names it once flattened. Verilator spells odd characters as __0XX."""
        name = re.sub(r"__0([0-9a-fA-F]{2})", lambda found: chr(int(found[1], 16)), self.name.rpartition(":")[0])
        return ".".join([*self.instance.split(".")[1:], name])

    def __str__(self) -> str:
        return f"{self.instance}, line {self.line}, {self.name}"


class CodeCoverage:
    """`play` trials, and then ask for the `lines` and the `toggles`."""

    def __init__(self, core: Shipped, folder: Path) -> None:
        harness = BusHarness if core.manifest.options.memory_mapped else Harness
        self._core, self._bench = core, harness(core, replace(design_of(core), coverage=True), folder)
        self._counts = Counter[_Point]()

    def play(self, trials: Sequence[Trial]) -> Fault | None:
        for trial in trials:
            trial.write(self._bench.folder)
            if fault := trial.fault(self._bench):
                return fault
            counted = (self._bench.folder / "coverage.dat").read_text()
            for description, count in re.findall(r"(?m)^C '(.*)' (\d+)$", counted):
                keys = dict(item.split("\x02") for item in description.split("\x01")[1:])
                is_toggle = keys["page"].startswith("v_toggle")
                self._counts[_Point(is_toggle, int(keys["l"]), keys["o"], keys["h"])] += int(count)
        return None

    def lines(self) -> Tally:
        """The branches that were not taken are put to the model checker, all together."""
        hit, left = self._split(is_toggle=False)
        if are_unreachable(self._core, [Branch(point.line, point.name) for point in left], self._bench.folder):
            return Tally(hit, len(left), [])
        return Tally(hit, 0, list(map(str, left)))

    def toggles(self) -> Tally:
        hit, left = self._split(is_toggle=True)
        constants, rom_lines = constant_bits(self._core), _rom_lines(self._core.verilog)
        missed = [str(point) for point in left if point.bit not in constants and point.line not in rom_lines]
        return Tally(hit, len(left) - len(missed), missed)

    def _split(self, is_toggle: bool) -> tuple[int, list[_Point]]:
        """How many points of a kind were hit, and the others."""
        points = [point for point in self._counts if point.is_toggle == is_toggle]
        left = [point for point in points if not self._counts[point]]
        return len(points) - len(left), left


def _rom_lines(verilog: str) -> set[int]:
    """The lines that declare a memory which its module never writes."""
    lines = set()
    for memory in re.finditer(r"(?m)^  reg \[\d+:0\] (\w+) \[\d+:0\];", verilog):
        module = verilog[memory.end() : verilog.index("endmodule", memory.end())]
        if not re.search(rf"\b{memory[1]}\[.*<=", module):
            lines.add(verilog.count("\n", 0, memory.start()) + 1)
    return lines
