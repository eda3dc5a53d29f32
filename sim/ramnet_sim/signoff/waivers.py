"""Coverage points that no stimulus can reach, and mutants that none can show. See docs/reference/testplan.md."""

import json
import re
from collections.abc import Iterable
from pathlib import Path

from ramnet.files import write_files
from ramnet_hdl import tools
from ramnet_sim.shipped import Shipped
from ramnet_sim.signoff.sweep import CoveragePoint

HARMLESS_MUTANTS = r"const1 on pin R of the register `bus\.core\.walk\.stage\d+\[3\]`"
"""A folded core's `ends_first_round` flag is not reset. It only loads the bias, which the next walk does again."""

SCRIPT = """
read_verilog core.v; hierarchy -top {name}; proc; memory_collect; flatten; setattr -set keep 1 w:*
write_json memories.json
memory_map -rom-only; opt; techmap; opt; opt_dff -sat; opt
write_json constants.json
"""


def waive(core: Shipped, points: Iterable[CoveragePoint], folder: Path) -> dict[CoveragePoint, str]:
    """The name of the waiver for each point that has one. It depends on the design alone, not on what was hit."""
    write_files(folder, {"core.v": core.verilog, "waivers.ys": SCRIPT.format(name=core.manifest.name)})
    tools.run("yosys", ["-q", "waivers.ys"], cwd=folder)
    before, after = (
        json.loads((folder / name).read_text())["modules"][core.manifest.name]
        for name in ("memories.json", "constants.json")
    )
    roms = {name for name, cell in before["cells"].items() if int(cell["parameters"].get("WR_PORTS", "1"), 2) == 0}
    lines, waived = core.verilog.splitlines(), {}
    for point in points:
        name, bit = _signal(point)
        if point.kind == "line":
            if point.name == "if" and lines[point.line - 1].endswith("begin end"):
                waived[point] = "empty statement"
        elif name in roms:
            waived[point] = "ROM word"
        elif name in after["netnames"] and after["netnames"][name]["bits"][bit] in ("0", "1"):
            waived[point] = "constant"
    return waived


def _signal(point: CoveragePoint) -> tuple[str, int]:
    """A toggle's signal as Yosys names it once flattened, and its bit. Verilator spells odd characters as __0XX."""
    name, *indices = re.findall(r"[^\[\]]+", point.name.rpartition(":")[0]) or [""]
    name = re.sub(r"__0([0-9a-fA-F]{2})", lambda found: chr(int(found[1], 16)), name)
    return ".".join([*point.instance.split(".")[1:], name]), int(indices[-1]) if indices else 0
