"""A board design on a platform's pins, as the files and commands of `amaranth.build`."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from amaranth import ClockSignal, Elaboratable, Instance, Module, ResetSignal, Signal
from amaranth.back.verilog import YosysError
from amaranth.build import Platform
from amaranth.lib import io

from ramnet.files import write_files
from ramnet_boards.catalogue import Board
from ramnet_boards.gateware.top import LEDS, MODULE, Gateware
from ramnet_hdl import tools
from ramnet_hdl.tools.errors import check_address_space

NAME = "ramnet"
"""Of the top module and of its files."""
REPORT = "nextpnr.json"


@dataclass(frozen=True)
class Project:
    files: dict[str, str | bytes]
    commands: list[list[str]]
    """Each is run in the folder of the files."""

    @classmethod
    def of(cls, gateware: Gateware, board: Board) -> Self:
        return cls.of_verilog(gateware.verilog, board)

    @classmethod
    def of_verilog(cls, verilog: str, board: Board) -> Self:
        platform = board.platform()
        platform.add_file(f"{MODULE}.v", verilog)
        try:
            plan = platform.prepare(_Pins(board), NAME, emit_src=False)
        except YosysError as error:  # For a vendor's tools, Amaranth runs Yosys to write the top level.
            check_address_space(str(error))
            cause = str(error).strip().rpartition("\n")[2]
            raise tools.ToolError(f"Amaranth's Yosys could not write the top level: {cause}") from error
        project = cls(dict(plan.files), json.loads(plan.files[f"{plan.script}.json"])["commands"])
        if not project.is_open:
            return project
        # Amaranth's build scripts lack our changes to the commands, so they are left out.
        files = {name: text for name, text in project.files.items() if not name.startswith(plan.script)}
        synthesis, placement, packing = project.commands
        return cls(files, [synthesis, _amended(placement, board), packing])

    @property
    def tools(self) -> list[str]:
        return [command[0] for command in self.commands]

    @property
    def is_open(self) -> bool:
        """Whether the commands are Yosys, nextpnr and a packer, all of which come with us."""
        return len(self.tools) == 3 and self.tools[0] == "yosys" and all(t in tools.PACKAGED for t in self.tools[1:])

    def netlist(self) -> Path:
        """Yosys's JSON file, which an open flow goes on to place. The run is cached."""
        (_, *arguments), placement, _ = self.commands

        def synthesize(folder: Path) -> None:
            write_files(folder, self.files)
            tools.run("yosys", arguments, cwd=folder)

        key = [repr(tools.find("yosys")), *arguments, *self.files.values()]
        return tools.cached_folder("board-netlists", key, synthesize) / placement[placement.index("--json") + 1]


def _amended(nextpnr: list[str], board: Board) -> list[str]:
    """Add the clock, which Amaranth leaves out for Gowin, and a report, from which `build` judges the timing."""
    if nextpnr[0] == "nextpnr-gowin":
        # nextpnr-himbaechel, which has replaced nextpnr-gowin, takes these two options through --vopt.
        for name in ("family", "cst"):
            at = nextpnr.index(f"--{name}")
            nextpnr = [*nextpnr[:at], "--vopt", f"{name}={nextpnr[at + 1]}", *nextpnr[at + 2 :]]
    return [*nextpnr, "--freq", f"{board.clock_hz / 1e6:g}", "--report", REPORT, "--timing-allow-fail"]


class _Pins(Elaboratable):
    def __init__(self, board: Board) -> None:
        self._board = board

    def elaborate(self, platform: Platform) -> Module:
        m = Module()
        uart = platform.request("uart", dir="-")
        m.submodules.rx = rx = io.Buffer("i", uart.rx)
        m.submodules.tx = tx = io.Buffer("o", uart.tx)
        leds = Signal(LEDS)
        for number in range(count_leds(platform)):
            m.submodules[f"led{number}"] = led = io.Buffer("o", platform.request("led", number, dir="-"))
            m.d.comb += led.o.eq(leds[number])
        held = {resource: platform.request(resource, dir="-") for resource in dict(self._board.held_high)}
        for resource, subsignal in self._board.held_high:
            pin = io.Buffer("o", getattr(held[resource], subsignal))
            m.submodules[f"{resource}_{subsignal}"] = pin
            m.d.comb += pin.o.eq(1)
        clocking: dict[str, Any] = {"i_clk": ClockSignal(), "i_rst": ResetSignal(allow_reset_less=True)}
        m.submodules.board = Instance(MODULE, **clocking, i_rx=rx.i, o_tx=tx.o, o_leds=leds)
        return m


def count_leds(platform: Platform) -> int:
    """The LEDs that we use: those numbered from 0 without a gap."""
    return next((number for number in range(LEDS) if ("led", number) not in platform.resources), LEDS)
