"""A board design on a platform's pins, as the files and commands of `amaranth.build`."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from amaranth import ClockSignal, Elaboratable, Instance, Module, ResetSignal, Signal
from amaranth.back.verilog import YosysError
from amaranth.build import Platform, ResourceError
from amaranth.lib import io

from ramnet.errors import InputError
from ramnet.files import write_files
from ramnet_boards.catalogue import Board
from ramnet_boards.gateware.leds import LEDS
from ramnet_boards.gateware.top import MODULE, Gateware
from ramnet_boards.sources import I2S, OwnSource
from ramnet_hdl import tools
from ramnet_hdl.synthesis import RELAX_DELAY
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
    def of(cls, gateware: Gateware, board: Board, own_source: OwnSource | None = None) -> Self:
        """Gateware that listens to the user's own source needs that too."""
        pins = _Pins(board, gateware.listening is not None and gateware.listening.source == I2S, own_source)
        try:
            return cls._of(gateware.verilog, board, pins, **_yosys_settings(gateware, board))
        except (ResourceError, NameError) as error:  # Amaranth raises the second for a connector that is not there.
            if gateware.listening is None:
                raise
            raise InputError(
                f"{gateware.listening.source} cannot be put on the {board.name}: {error}. "
                "Give it pins that this board has, other than its LEDs and its UART."
            ) from error

    @classmethod
    def of_verilog(cls, verilog: str, board: Board) -> Self:
        return cls._of(verilog, board, _Pins(board))

    @classmethod
    def _of(cls, verilog: str, board: Board, pins: "_Pins", **overrides: str) -> Self:
        platform = board.platform()
        platform.add_file(f"{MODULE}.v", verilog)
        try:
            plan = platform.prepare(pins, NAME, emit_src=False, **overrides)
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


def _yosys_settings(gateware: Gateware, board: Board) -> dict[str, str]:
    """Amaranth's overrides with which Yosys maps the design as `ramnet synth` maps its core."""
    if board.family and board.family in RELAX_DELAY:
        return {"script_after_read": RELAX_DELAY[board.family]}
    # Only a stream core multiplies. Yosys leaves an iCE40's multipliers alone unless it is asked.
    return {"synth_opts": "-dsp"} if gateware.options.arch == "stream" and board.is_ultraplus else {}


def _amended(nextpnr: list[str], board: Board) -> list[str]:
    """Add the clock, which Amaranth leaves out for Gowin, and a report, from which `build` judges the timing."""
    if nextpnr[0] == "nextpnr-gowin":
        # nextpnr-himbaechel, which has replaced nextpnr-gowin, takes these two options through --vopt.
        for name in ("family", "cst"):
            at = nextpnr.index(f"--{name}")
            nextpnr = [*nextpnr[:at], "--vopt", f"{name}={nextpnr[at + 1]}", *nextpnr[at + 2 :]]
    return [*nextpnr, "--freq", f"{board.clock_hz / 1e6:g}", "--report", REPORT, "--timing-allow-fail"]


class _Pins(Elaboratable):
    def __init__(self, board: Board, microphone: bool = False, own_source: OwnSource | None = None) -> None:
        self._board, self._microphone, self._own_source = board, microphone, own_source

    def elaborate(self, platform: Platform) -> Module:
        m = Module()
        ports: dict[str, Any] = {"i_clk": ClockSignal(), "i_rst": ResetSignal(allow_reset_less=True), "i_rx": 1}
        if self._board.has_uart:
            uart = platform.request("uart", dir="-")
            m.submodules.rx = rx = io.Buffer("i", uart.rx)
            m.submodules.tx = tx = io.Buffer("o", uart.tx)
            ports |= {"i_rx": rx.i, "o_tx": tx.o}
        leds = Signal(LEDS)
        for number in range(count_leds(platform)):
            m.submodules[f"led{number}"] = led = io.Buffer("o", platform.request("led", number, dir="-"))
            m.d.comb += led.o.eq(leds[number])
        held = {resource: platform.request(resource, dir="-") for resource in dict(self._board.held_high)}
        for resource, subsignal in self._board.held_high:
            pin = io.Buffer("o", getattr(held[resource], subsignal))
            m.submodules[f"{resource}_{subsignal}"] = pin
            m.d.comb += pin.o.eq(1)
        if self._microphone:
            platform.add_resources([resource := self._board.microphone()])
            i2s = platform.request(resource.name, dir="-")
            m.submodules.sck = sck = io.Buffer("o", i2s.sck)
            m.submodules.ws = ws = io.Buffer("o", i2s.ws)
            m.submodules.sd = sd = io.Buffer("i", i2s.sd)
            ports |= {"o_sck": sck.o, "o_ws": ws.o, "i_sd": sd.i}
        if self._own_source:
            ports["i_step"], ports["i_step_valid"] = self._own_source.attach(m)
        m.submodules.board = Instance(MODULE, **ports, o_leds=leds)
        return m


def count_leds(platform: Platform) -> int:
    """The LEDs that we use: those numbered from 0 without a gap."""
    return next((number for number in range(LEDS) if ("led", number) not in platform.resources), LEDS)
