"""A synthesized core's highest clock, from placing and routing it with nextpnr."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ramnet.errors import LimitError
from ramnet.files import write_files
from ramnet_hdl import tools
from ramnet_hdl.manifest import Manifest
from ramnet_hdl.parts import PARTS
from ramnet_hdl.synthesis import Synthesis


class _Package(NamedTuple):
    """A part in the package and speed grade that it is placed for."""

    device: str
    arguments: str
    """For nextpnr."""
    grade: str = ""


_PACKAGES = (
    _Package("iCE40UP5K", "--up5k --package sg48"),
    *(_Package(f"LFE5U-{size}F", f"--{size}k --package CABGA381 --speed 6", "-6") for size in (25, 45, 85)),
    _Package("GW1NR-9C", "--device GW1NR-LV9QN88PC6/I5 --vopt family=GW1N-9C --vopt cst=pins.cst"),
)
"""Smallest first."""
PLACED_FAMILIES = {PARTS[package.device].family for package in _PACKAGES}
"""nextpnr has no released support for Xilinx."""

# Only Gowin's placer needs to be told the pins.
_GOWIN_PINS = {"clk": 52, "signature": 35} | {
    f"pins[{i}]": pin for i, pin in enumerate((25, 26, 27, 28, 29, 30, 33, 34))
}


@dataclass(frozen=True)
class PlacedCore:
    part: str
    fmax_mhz: float
    tool: str
    log: Path
    """nextpnr's, with the critical path."""


def place(synthesis: Synthesis, seed: int = 1) -> PlacedCore:
    """Place the core on the smallest part that holds it, or raise a `LimitError`. The result is cached."""
    family, used = synthesis.manifest.options.family, synthesis.resources
    if family not in PLACED_FAMILIES:
        raise LimitError(f"nextpnr cannot place {family} parts. Use NAME_ooc.tcl from `ramnet generate` in Vivado.")
    packages = [package for package in _PACKAGES if PARTS[package.device].family == family]
    part = next((package for package in packages if used.fits(PARTS[package.device].size)), None)
    if part is None:
        largest = packages[-1].device
        remedy = {
            "parallel": "--arch folded",
            "folded": "fewer --lanes, or a smaller model",
            "stream": "a longer --interval, the other --voting, or a smaller model",
        }[synthesis.manifest.options.arch]
        raise LimitError(f"the core takes {used}, and the {largest} has {PARTS[largest].size}. Try {remedy}.")
    placer = tools.find(f"nextpnr-{family}")
    script = f"read_verilog netlist.v harness.v; {synthesis.recipe.replace(' -noiopads', '')} -top __harness"
    arguments = (
        f"{part.arguments} --json harness.json --report report.json --seed {seed} --freq 100 --timing-allow-fail"
    )
    files = {
        "netlist.v": synthesis.netlist.read_text(),
        "harness.v": _harness(synthesis.manifest),
        "pins.cst": "".join(f'IO_LOC "{name}" {pin};\n' for name, pin in _GOWIN_PINS.items()),
    }

    def build(folder: Path) -> None:
        write_files(folder, files)
        tools.run("yosys", ["-p", f"{script} -json harness.json"], cwd=folder)
        tools.run(placer.name, arguments.split(), cwd=folder, log="nextpnr.log")

    folder = tools.cached_folder("placement", [synthesis.tool, str(placer), script, arguments, *files.values()], build)
    clocks = json.loads((folder / "report.json").read_text())["fmax"].values()
    fmax_mhz = min(clock["achieved"] for clock in clocks)
    return PlacedCore(part.device + part.grade, fmax_mhz, str(placer), folder / "nextpnr.log")


def _harness(manifest: Manifest) -> str:
    """No package has a pin for every port bit, so a shift register feeds the inputs and another takes the outputs.

    Every path of the core then runs from a register to a register. The first register is a byte wide and has the
    widest port at its end, so that synthesis drops the bit positions that the core never reads.
    """
    clock, *ports = manifest.ports
    connections, sizes = [f".{clock.name}(clk)"], {"input": 8, "output": 0}
    for port in sorted(ports, key=lambda port: port.width):
        start = sizes[port.direction]
        if port.direction == "input" and port.width >= 8:
            start += -start % 8  # Start on a byte of the shift register.
        connections.append(f".{port.name}({port.direction}s[{start} +: {port.width}])")
        sizes[port.direction] = start + port.width
    return f"""\
module __harness(input clk, input [7:0] pins, output signature);
  reg [{sizes["input"] - 1}:0] inputs;
  wire [{sizes["output"] - 1}:0] outputs;
  reg [{sizes["output"] - 1}:0] seen, folded;
  always @(posedge clk) begin
    inputs <= {{inputs, pins}};
    seen <= outputs;
    folded <= (folded >> 1) ^ seen;
  end
  assign signature = folded[0];
  {manifest.name} core({", ".join(connections)});
endmodule
"""
