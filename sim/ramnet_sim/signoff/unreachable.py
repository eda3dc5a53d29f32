"""Proofs that no input can reach a coverage point. Nothing is waived without one."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from ramnet.files import write_files
from ramnet_hdl import tools
from ramnet_sim.shipped import Shipped
from ramnet_sim.signoff.model_checking import is_never_high
from ramnet_sim.signoff.netlist import TO_GATES, Netlist

SECONDS = 300
ASSERTIONS = f"""
read_verilog -formal asserting.v; hierarchy -top {{top}}; proc; flatten; chformal -lower; delete -output
{TO_GATES}; write_aiger asserting.aig
"""
EVERY_WIRE = f"""
read_verilog core.v; hierarchy -top {{top}}; proc; flatten; memory -nordff; expose w:* i:* %d
{TO_GATES}; write_aiger -symbols wires.aig
"""


class Branch(NamedTuple):
    """`kind` is Verilator's name for it, such as "if", "else", "case" or "cond_then"."""

    line: int
    kind: str


def are_unreachable(core: Shipped, branches: Iterable[Branch], folder: Path) -> bool:
    """Whether ABC proves, from power-up and for any inputs, that none of these is ever taken."""
    lines = core.verilog.splitlines()
    for number, kind in branches:
        if not (asserting := _asserting(lines[number - 1], kind)):
            return False
        lines[number - 1] = asserting
    script = ASSERTIONS.format(top=core.manifest.name)
    write_files(folder, {"asserting.v": "\n".join(lines), "asserting.ys": script})
    tools.run("yosys", ["-q", "asserting.ys"], cwd=folder)
    return bool(is_never_high(folder / "asserting.aig", SECONDS))


def _asserting(line: str, kind: str) -> str | None:
    """The line with an assertion that fails if the branch is taken. What the design does after that is no matter."""
    negation = "!" if kind in ("else", "cond_else") else ""
    if kind.startswith("cond_") and (choice := re.match(r" *assign .+? = (.+?) \? ", line)):
        return f"{line} always @* if ({negation}({choice[1]})) assert(0);"
    if kind in ("if", "elsif", "else") and (test := re.search(r"\bif \((.+?)\)(?= begin| \S+ +<?=|$)", line)):
        return f"{line[: test.start()]}if ({negation}({test[1]})) assert(0); else {line[test.start() :]}"
    return f"{line} if (1) assert(0); else" if kind == "case" and line.endswith(":") else None


def constant_bits(core: Shipped) -> set[str]:
    """The bits of all wires and registers that ABC proves never to change, such as `bus.core.sum0[7]`."""
    script, proving = EVERY_WIRE.format(top=core.manifest.name), "read wires.aig; scorr; write_aiger -s proved.aig"

    def build(folder: Path) -> None:
        write_files(folder, {"core.v": core.verilog, "wires.ys": script})
        tools.run("yosys", ["-q", "wires.ys"], cwd=folder)
        tools.run("yosys-abc", ["-c", proving], cwd=folder)

    folder = tools.cached_folder("gates", [repr(tools.find("yosys")), script, proving, core.verilog], build)
    bits = Netlist.from_aiger((folder / "proved.aig").read_bytes()).output_bits
    return {name for names, literal in bits.items() if literal < 2 for name in names.split()}
