"""From a choice of core to a bitstream that meets timing."""

import json
import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ramnet.errors import CheckFailed
from ramnet.files import PathLike, write_files
from ramnet.progress import Progress, silent
from ramnet_boards.catalogue import Board
from ramnet_boards.choice import Choice
from ramnet_boards.fitting import DoesNotFit
from ramnet_boards.gateware.top import Gateware
from ramnet_boards.project import NAME, Project
from ramnet_boards.reports import NEXTPNR_LOG, VIVADO_LOG, Utilisation, read_nextpnr, read_vivado
from ramnet_boards.sources import OwnSource
from ramnet_hdl import tools

BITSTREAMS = {"icepack": f"{NAME}.bin", "ecppack": f"{NAME}.bit", "gowin_pack": f"{NAME}.fs", "vivado": f"{NAME}.bit"}
"""By the last tool of each flow whose timing we can read."""
LOGS = NEXTPNR_LOG, VIVADO_LOG
TIMEOUT = 7200.0
_FULL = r"Unable to (place|find .*placement)|Failed to (expand region|route|find a route)"
"""What nextpnr says of a part that is too full."""


@dataclass(frozen=True)
class Build:
    """Without a `bitstream`, `folder` has only the project, for a vendor's tools to build."""

    choice: Choice
    folder: Path
    tools: list[str]
    bitstream: Path | None = None
    fmax_mhz: float | None = None
    utilisation: Utilisation | None = None

    def figures(self) -> dict[str, Any]:
        choice = self.choice
        return {
            "board": choice.board.name,
            "device": choice.board.device,
            "arch": choice.options.arch,
            "lanes": choice.options.lanes if choice.options.folded else None,
            **choice.stream_figures(),
            "baud": choice.baud if choice.board.has_uart else None,
            **{name: {"used": used, "available": size} for name, (used, size) in (self.utilisation or {}).items()},
            "clock_mhz": choice.board.clock_hz / 1e6,
            "fmax_mhz": self.fmax_mhz,
            "tools": self.tools,
            "bitstream": self.bitstream and str(self.bitstream),
        }


def replaced_files(board: Board) -> list[str]:
    """The names of all the files that `build` may write or remove."""
    return sorted({*Project.of_verilog("", board).files, Gateware.FILE, *BITSTREAMS.values(), *LOGS})


def build(choice: Choice, folder: PathLike, progress: Progress = silent) -> Build:
    """Build a board's bitstream, or write the project for a vendor's tools that are not installed. Runs are cached.

    Parameters
    ----------
    choice : Choice
        The core and the board, from `choose`.
    folder : path
        Where the files go. No earlier bitstream is left beside the new design, even if this build fails.
    progress : callable, optional
        Called as `progress(task, done, total)` at each step.

    Returns
    -------
    Build
        The path of the `bitstream`, or None if a vendor's tools must build the project; `fmax_mhz`; `utilisation`.

    Raises
    ------
    CheckFailed
        If timing is missed, or the design does not fit after all.

    Examples
    --------
    >>> from ramnet import Network, Schema
    >>> from ramnet_boards import build, choose
    >>> network = Network.from_arrays(Schema.uniform(2, ["no", "yes"]), [[0, 1]], [[0, 1, 1, 0]], votes=[1])
    >>> print(build(choose(network, "icebreaker"), "out").bitstream)  # doctest: +SKIP
    out/ramnet.bin
    """
    folder, board = Path(folder), choice.board
    progress("Generating", 0, None)
    gateware = choice.gateware()
    project = Project.of(gateware, board, choice.source if isinstance(choice.source, OwnSource) else None)
    # The open tools come with us, so lacking one is an error.
    versions = [str(tools.find(name)) for name in project.tools] if project.is_open else project.tools
    for stale in {*BITSTREAMS.values(), *LOGS} if (folder / Gateware.FILE).exists() else ():
        (folder / stale).unlink(missing_ok=True)
    write_files(folder, project.files | gateware.files())
    if project.is_open:
        work, log = _run_open_tools(choice, project, versions, progress), NEXTPNR_LOG
        timing = read_nextpnr(work)
    elif project.tools == ["vivado"] and (vivado := shutil.which("vivado")):
        progress("Running Vivado", 0, None)
        work, log = _run_vivado(project, Path(vivado)), VIVADO_LOG
        timing = read_vivado(work, board.clock_hz)
    else:
        return Build(choice, folder, versions)
    write_files(folder, {log: (work / log).read_bytes()})
    if timing.fmax_mhz < board.clock_hz / 1e6 or not timing.holds:
        cause = f"the design runs at {timing.fmax_mhz:.1f} MHz, but the clock is {board.clock_hz / 1e6:g} MHz"
        remedy = "fewer --lanes" if choice.options.lanes > 1 else "a smaller model, or a slower clock"
        if not timing.holds:
            cause, remedy = "a path is too short for its hold time", "other --lanes, which places the design afresh"
        raise CheckFailed(
            f"timing is missed: {cause}, so there is no bitstream. Try {remedy}.\nThe paths are in {folder / log}"
        )
    bitstream = BITSTREAMS[project.tools[-1]]
    write_files(folder, {bitstream: (work / bitstream).read_bytes()})
    return Build(choice, folder, versions, folder / bitstream, round(timing.fmax_mhz, 1), timing.utilisation)


def _run_open_tools(choice: Choice, project: Project, versions: list[str], progress: Progress) -> Path:
    def run(work: Path) -> None:
        _, (nextpnr, *placing), (packer, *packing) = project.commands
        progress("Synthesizing", 0, None)
        netlist = project.netlist()
        write_files(work, {**project.files, netlist.name: netlist.read_bytes()})
        progress("Placing and routing", 0, None)
        placed = tools.run(nextpnr, placing, cwd=work, timeout=TIMEOUT, check=False)
        if placed.status and re.search(_FULL, placed.output):
            raise DoesNotFit(
                f"the {choice} does not fit the {choice.board.name} after all. Use fewer nodes or lanes.\n"
                f"See {work / NEXTPNR_LOG}"
            )
        placed.check()
        progress("Packing", 0, None)
        tools.run(packer, packing, cwd=work)

    return tools.cached_folder("bitstreams", [*versions, json.dumps(project.commands), *project.files.values()], run)


def _run_vivado(project: Project, vivado: Path) -> Path:
    def run(work: Path) -> None:
        write_files(work, project.files)
        tools.run(vivado, project.commands[0][1:], cwd=work, log="vivado.out", timeout=TIMEOUT)

    return tools.cached_folder("bitstreams", [str(vivado.resolve()), *project.files.values()], run)
