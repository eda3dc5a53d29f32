"""Proofs that no input can reach a coverage point. Nothing is waived without one."""

import re
from collections import defaultdict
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
read_verilog -formal asserting.v; hierarchy -top {{top}}; proc; flatten; async2sync; chformal -lower; delete -output
{TO_GATES}; write_aiger asserting.aig
"""
EVERY_WIRE = f"""
read_verilog core.v; hierarchy -top {{top}}; proc; flatten; memory -nordff; expose w:* i:* %d
{TO_GATES}; write_aiger -symbols named.aig; write_aiger wires.aig
"""


class Branch(NamedTuple):
    """`kind` is Verilator's name for it, such as "if", "else", "case" or "cond_then"."""

    line: int
    kind: str


def are_unreachable(core: Shipped, branches: Iterable[Branch], folder: Path) -> bool:
    """Whether ABC proves, from power-up and for any inputs, that none of these is ever taken."""
    lines, kinds = core.verilog.splitlines(), defaultdict[int, set[str]](set)
    for number, kind in branches:
        kinds[number - 1].add(kind)
    for index, on_this_line in kinds.items():
        if not (asserting := _asserting(lines[index], on_this_line)):
            return False
        lines[index] = asserting
    script = ASSERTIONS.format(top=core.manifest.name)
    write_files(folder, {"asserting.v": "\n".join(lines), "asserting.ys": script})
    tools.run("yosys", ["-q", "asserting.ys"], cwd=folder)
    return bool(is_never_high(folder / "asserting.aig", SECONDS))


def _asserting(line: str, kinds: set[str]) -> str | None:
    """The line with an assertion that fails if one of these branches is taken. What happens after that is no matter."""

    def is_taken(test: str) -> str:
        return " || ".join(f"!({test})" if kind.endswith("else") else f"({test})" for kind in sorted(kinds))

    if kinds <= {"cond_then", "cond_else"} and (choice := re.match(r" *assign .+? = (.+?) \? ", line)):
        return f"{line} always @* if ({is_taken(choice[1])}) assert(0);"
    if kinds <= {"if", "elsif", "else"} and (test := re.search(r"\bif \((.+?)\)(?= begin| \S+ +<?=|$)", line)):
        return f"{line[: test.start()]}if ({is_taken(test[1])}) assert(0); else {line[test.start() :]}"
    return f"{line} if (1) assert(0); else" if kinds == {"case"} and line.endswith(":") else None


def constant_bits(core: Shipped) -> set[str]:
    """The bits of all wires and registers that ABC proves never to change, such as `bus.core.sum0[7]`."""
    script, proving = EVERY_WIRE.format(top=core.manifest.name), "read wires.aig; scorr; write_aiger -s proved.aig"

    def build(folder: Path) -> None:
        write_files(folder, {"core.v": core.verilog, "wires.ys": script})
        tools.run("yosys", ["-q", "wires.ys"], cwd=folder)
        tools.run("yosys-abc", ["-c", proving], cwd=folder)

    folder = tools.cached_folder("gates", [repr(tools.find("yosys")), script, proving, core.verilog], build)
    # ABC gets no names, since it refuses two that are alike, such as a wire `scores[1]` and that bit of `scores`.
    symbols = re.findall(r"(?m)^o(\d+) (.*)$", (folder / "named.aig").read_bytes().decode(errors="replace"))
    literals = list(Netlist.from_aiger((folder / "proved.aig").read_bytes()).output_bits.values())
    return {name for _, name in symbols} - {name for index, name in symbols if literals[int(index)] > 1}
