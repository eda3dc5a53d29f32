"""The very netlist that goes into a bitstream, from its pins inward, as a design to simulate."""

import re
from importlib import resources
from pathlib import Path

import jinja2

from ramnet.errors import InputError
from ramnet.files import write_file
from ramnet_boards.catalogue import Board
from ramnet_boards.gateware.leds import LEDS
from ramnet_boards.gateware.top import MODULE, Gateware
from ramnet_boards.project import NAME, Project, count_leds
from ramnet_boards.sources import I2S
from ramnet_hdl import tools
from ramnet_sim.simulators import Design

# The ECP5's global reset has no model, and every register starts as it would leave it. Wires are split into bits,
# because Verilator takes a vector whose bits feed one another for a loop.
_SCRIPT = "read_json netlist.json; delete t:SGSR; splitnets; opt_clean -purge; write_verilog -noattr netlist.v"


def netlist_design(gateware: Gateware, board: Board) -> Design:
    """It has the ports of the `gateware`, wired as the board wires the FPGA."""
    if gateware.listening and gateware.listening.source != I2S:
        raise InputError("--netlist cannot simulate what is on the pins of your own source. Leave it out.")
    project, platform = Project.of(gateware, board), board.platform()
    if not (project.is_open and board.family in ("ice40", "ecp5") and (platform.default_clk, 0) in platform.resources):
        raise InputError(
            f"--netlist needs an iCE40 or an ECP5 with a clock pin, unlike the {board.name}. Leave it out."
        )
    netlist = project.netlist()

    def convert(folder: Path) -> None:
        write_file(folder / "netlist.json", netlist.read_bytes())
        tools.run("yosys", ["-p", _SCRIPT], cwd=folder)

    verilog = (tools.cached_folder("board-netlists", [str(netlist), _SCRIPT], convert) / "netlist.v").read_text()
    verilog = verilog.replace("\n  input ", "\n  inout ")  # The model of an I/O cell drives its pin, if only with Z.
    pins = _render(
        "pins.v.jinja",
        module=MODULE,
        top=NAME,
        width=LEDS,
        microphone=gateware.listening is not None,
        clock=platform.default_clk,
        reset=platform.default_rst,
        reset_is_low=platform.default_rst and platform.lookup(platform.default_rst).ios[0].invert,
        leds_are_low=[platform.lookup("led", number).ios[0].invert for number in range(count_leds(platform))],
    )
    return Design(MODULE, {"pins.v": pins, "netlist.v": verilog, **_cell_library(board)})


def _cell_library(board: Board) -> dict[str, str]:
    library = tools.find("yosys").path.resolve().parent.parent / "share/yosys" / board.logic_family

    def read(path: Path) -> str:
        # Verilator cannot ask whether an I/O cell's port is unconnected. Those that we use are connected.
        return re.sub(r"\b(CLOCK_ENABLE|T) === 1'bz", "0", path.read_text())

    cells = read(library / "cells_sim.v")
    if board.family == "ecp5":
        # Its first module is the block RAM, of which Yosys has only the ports.
        cells = cells.replace("endmodule", _render("dp16kd.v.jinja") + "\nendmodule", 1)
    included = {path.name: read(path) for path in sorted(library.glob("*.vh"))}
    return {"cells.sv": "`define NO_ICE40_DEFAULT_ASSIGNMENTS\n" + cells, **included}


def _render(name: str, **values: object) -> str:
    text = resources.files(__package__).joinpath(name).read_text()
    template: jinja2.Template = jinja2.Template(text, undefined=jinja2.StrictUndefined, trim_blocks=True)
    return template.render(values)
