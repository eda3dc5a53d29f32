"""Synthesis with Yosys, and counting the cells that it used."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ramnet.files import write_files
from ramnet.network import Model, as_network
from ramnet_hdl import tools
from ramnet_hdl.generator import render
from ramnet_hdl.manifest import Manifest
from ramnet_hdl.options import Family, Options
from ramnet_hdl.resources import Resources

RELAX_DELAY: dict[Family, str] = {"ecp5": "scratchpad -set abc9.if.R 10", "gowin": "scratchpad -set abc9.if.R 30"}
"""Lets Yosys's mapper, ABC, make the slowest path through logic so many percent longer than the least that it finds.

These families can join up to 8 or 16 LUTs into a wide one. To save the last few percent of delay, ABC would use so
many wide LUTs that a core could double.
"""

# For Xilinx, where counts are compared with others', no logic may hide in wide multiplexers or shift registers.
RECIPES: dict[Family, str] = {
    "xilinx": "synth_xilinx -flatten -noiopad -noclkbuf -nosrl -nowidelut",
    "ice40": "synth_ice40",
    "ecp5": f"{RELAX_DELAY['ecp5']}; synth_ecp5",
    "gowin": f"{RELAX_DELAY['gowin']}; synth_gowin -noiopads",
}

# Patterns of cell types, and how many each counts for.
_LOGIC = {r"(SB_)?LUT\d|INV|ALU": 1, "CCU2C": 2}
# As in Xilinx's UG474, and in the reports of nextpnr and of Gowin's tools. Two of their six LUTs serve the write port.
_LUT_RAMS = {
    "RAM(32|64)X1S": 1,
    "RAM(32|64)X1D|RAM128X1S": 2,
    "RAM(32|64)M|RAM128X1D|RAM256X1S": 4,
    "TRELLIS_DPR16X4|RAM16S(DP)?[124]": 6,
}
_FLIP_FLOPS = {r"FD[RSCP]E|SB_DFF\w*|TRELLIS_FF|DFF\w*": 1}
_BLOCK_RAMS = {r"RAMB18E1|SB_RAM40_4K\w*|P?DPW?16KD|(SP|DP|SDP)(X9)?B?": 1, "RAMB36E1": 2}
_MULTIPLIERS = {r"DSP48E1|SB_MAC16|MULT18X18D?|MULT9X9": 1, "MULT36X36": 4}
_LARGE_RAMS = {"SB_SPRAM256KA": 1}


@dataclass(frozen=True)
class Synthesis:
    """What Yosys made of a core, from `synthesize`."""

    resources: Resources
    cells: dict[str, int]
    """Every cell of the netlist by type, among them carry chains and LUT RAM."""
    tool: str
    recipe: str
    netlist: Path
    """Verilog in the family's cells. Yosys's log is beside it."""
    manifest: Manifest


def synthesize(network: Model, options: Options | None = None, **fields: Any) -> Synthesis:
    """Generate a model's core, synthesize it with Yosys, and count its cells. The result is cached.

    Parameters
    ----------
    network : Network or fitted estimator
        The model.
    options : Options, optional
        The core's options. `options.family` chooses the FPGA family, and so Yosys's command.
    **fields
        Fields of `Options` to change, such as `family="ice40"`.

    Returns
    -------
    Synthesis
        A record with the `resources`, whose LUTs include those that serve as RAM; the number of each type of cell in
        `cells`; the path of the `netlist`; the core's `manifest`; and the `tool` and the `recipe` that were run.

    Examples
    --------
    >>> from ramnet import Network, Schema
    >>> from ramnet_hdl import synthesize
    >>> network = Network.from_arrays(Schema.uniform(2, ["no", "yes"]), [[0, 1]], [[0, 1, 1, 0]], votes=[1])
    >>> synthesize(network, family="ice40").resources.block_rams  # doctest: +SKIP
    0
    """
    network = as_network(network)
    options = (options or Options()).for_network(network, **fields)
    manifest, files = render(network, options)
    folder = map_verilog(files[f"{options.name}.v"], options.name, options.family, recipe(options))
    cells = mapped_cells(folder)
    return Synthesis(count(cells), cells, str(tools.find("yosys")), recipe(options), folder / "netlist.v", manifest)


def recipe(options: Options) -> str:
    """The Yosys commands for a core. Only on the iCE40 must it be told that there are multipliers."""
    has_multipliers = options.arch == "stream" and options.family == "ice40" and options.ultraplus
    return RECIPES[options.family] + (" -dsp" if has_multipliers else "")


def map_verilog(verilog: str, top: str, family: Family, command: str | None = None) -> Path:
    """The cached folder in which a family's recipe, or another `command`, has run on any Verilog."""
    script = f"read_verilog design.v; {command or RECIPES[family]} -top {top}; tee -o cells.json stat -json"
    script += "; opt_clean -purge; write_verilog -noattr netlist.v"

    def build(folder: Path) -> None:
        write_files(folder, {"design.v": verilog})
        tools.run("yosys", ["-p", script], cwd=folder)

    return tools.cached_folder("synthesis", [str(tools.find("yosys")), script, verilog], build)


def mapped_cells(folder: Path) -> dict[str, int]:
    cells = json.loads((folder / "cells.json").read_text())["design"]["num_cells_by_type"]
    return {kind: number for kind, number in sorted(cells.items()) if kind != "$scopeinfo"}


def count(cells: Mapping[str, int]) -> Resources:
    def total(weights: Mapping[str, int]) -> int:
        return sum(
            weight * number
            for pattern, weight in weights.items()
            for kind, number in cells.items()
            if re.fullmatch(pattern, kind)
        )

    return Resources(*map(total, (_LOGIC | _LUT_RAMS, _FLIP_FLOPS, _BLOCK_RAMS, _MULTIPLIERS, _LARGE_RAMS)))
