"""Seeded mutants of a core's netlist of gates, made by Yosys."""

import json
import re
from collections import defaultdict, deque
from functools import cached_property
from pathlib import Path
from typing import Any

from ramnet.errors import CheckFailed
from ramnet.files import write_files
from ramnet_hdl import tools
from ramnet_sim.shipped import Shipped
from ramnet_sim.simulators import Design

LISTING = """
read_verilog core.v; synth -flatten -top {name}; setundef -zero -init -undriven; splitnets; opt_clean -purge
write_rtlil gates.il; mutate -list {count} -seed {seed} -o listed.txt; write_json gates.json
"""
# A mutation at a register's output parts the register from its initial value, which would leave it random.
WRITING = "opt_clean; setundef -zero -init; write_verilog -noattr mutants.v"


class Mutants:
    """They are numbered from 1. In the one `design`, the port `mutant` selects any, or with 0 none."""

    def __init__(self, core: Shipped, count: int, seed: int) -> None:
        self._name = name = core.manifest.name
        # More are listed than wanted, since some are of clock pins, and those are left out.
        listing = LISTING.format(name=name, count=2 * count + 20, seed=seed + 1)

        def build(folder: Path) -> None:
            write_files(folder, {"core.v": core.verilog, "list.ys": listing})
            tools.run("yosys", ["list.ys"], cwd=folder)
            chosen = [line for line in (folder / "listed.txt").read_text().splitlines() if " -port C " not in line][
                :count
            ]
            if len(chosen) < count:
                raise CheckFailed(f"{core} has only {len(chosen)} mutants, not {count}. Ask for fewer.")
            selectable = [f"{line} -ctrl mutant 16 {number}" for number, line in enumerate(chosen, 1)]
            script = ["read_rtlil gates.il", *selectable, WRITING]
            write_files(folder, {"chosen.txt": "\n".join(chosen), "mutate.ys": "\n".join(script)})
            tools.run("yosys", ["mutate.ys"], cwd=folder)

        self._folder = tools.cached_folder(
            "mutants", [repr(tools.find("yosys")), listing, WRITING, core.verilog], build
        )
        self.gates = self._folder / "gates.il"
        self.design = Design(name, {"mutants.v": (self._folder / "mutants.v").read_text()})
        self.commands = dict(enumerate((self._folder / "chosen.txt").read_text().splitlines(), 1))
        """The Yosys command that makes each from `gates`."""

    @cached_property
    def _module(self) -> Any:
        return json.loads((self._folder / "gates.json").read_text())["modules"][self._name]

    def describe(self, number: int) -> str:
        """What happens to which pin. A gate has no name, so it goes by the nearest register that it feeds."""
        flags = dict(re.findall(r"-(\w+) (\S+)", self.commands[number]))
        cell = self._module["cells"][flags["cell"]]
        what = "the register" if "Q" in cell["connections"] else f"a gate ({cell['type'].strip('$_')}) before"
        return f"{flags['mode']} on pin {flags['port']} of {what} `{self._wire(self._register(cell))}`"

    def _register(self, cell: Any) -> int:
        """The net of the nearest register at or after a cell, or the last net on the way if it feeds only ports."""
        readers = defaultdict(list)
        for other in self._module["cells"].values():
            for pin, [net] in other["connections"].items():
                if pin not in ("Y", "Q"):
                    readers[net].append(other["connections"])
        waiting = deque([cell["connections"]])
        while waiting and "Q" not in (pins := waiting.popleft()):
            waiting += readers[pins["Y"][0]]
        return int(pins.get("Q", pins.get("Y"))[0])

    def _wire(self, net: int) -> str:
        names = [name for name, wire in self._module["netnames"].items() if wire["bits"] == [net]]
        return str(min(names, key=lambda name: (bool(re.search(r"\$|_\d+_", name)), len(name), name), default="a port"))
