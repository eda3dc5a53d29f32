"""Starting a simulated board."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import resources
from typing import IO, Any, cast

from ramnet.errors import InputError
from ramnet.files import write_file
from ramnet.network import Model
from ramnet_boards.catalogue import Board
from ramnet_boards.gateware.top import MODULE, Gateware
from ramnet_boards.host import Connection
from ramnet_boards.monitor import Monitor
from ramnet_boards.simulation.netlist import netlist_design
from ramnet_boards.simulation.playback import Playback
from ramnet_hdl import tools
from ramnet_sim.simulators import Design, build_harness

PATIENCE = {"timeout": 120.0, "retry": 5.0}
"""A simulation is far slower than its board, and loses no bytes."""
SLOWNESS = 500
"""The simulation of a board that listens is given this many times as long as the board."""


@dataclass(frozen=True)
class VirtualBoard:
    port: str
    """The pseudo-terminal, which any program can open as it would the board's serial port."""
    baud: int
    _process: subprocess.Popen[bytes]

    def connect(self, network: Model, **settings: Any) -> Connection:
        """A `Connection` that allows for the speed of a simulation."""
        return Connection(network, self.port, baud=self.baud, **{**PATIENCE, **settings})

    def listen(self, network: Model) -> Monitor:
        """A `Monitor` that allows for the speed of a simulation. The board's recordings then start to play."""
        monitor = Monitor(network, self.port, baud=self.baud, slowness=SLOWNESS)
        self.leds()
        return monitor

    def leds(self) -> int:
        """The LEDs as a number, with the first as its lowest bit. A board that listens starts at the first call."""
        cast(IO[bytes], self._process.stdin).write(b"\n")
        return int(_line(self._process))


@contextmanager
def virtual_board(
    gateware: Gateware, *, playing: Playback | None = None, netlist: Board | None = None, rate_error: float = 0.0
) -> Iterator[VirtualBoard]:
    """Simulate a board design under Verilator, behind a pseudo-terminal, until the `with` block ends.

    Parameters
    ----------
    gateware : Gateware
        The design, from `choose(...).gateware()`.
    playing : Playback, optional
        For a design that listens: what its source gives.
    netlist : Board, optional
        Simulate the cells that go into this board's bitstream, in place of the Verilog.
    rate_error : float
        The fraction by which the simulated USB bridge's rate is off.

    Yields
    ------
    VirtualBoard
        With the `port`, `connect(network)` for a `Connection` to it or `listen(network)` for a `Monitor`, and `leds()`.

    Examples
    --------
    >>> from ramnet import Network, Schema
    >>> from ramnet_boards import choose, virtual_board
    >>> network = Network.from_arrays(Schema.uniform(2, ["no", "yes"]), [[0, 1]], [[0, 1, 1, 0]], votes=[1])
    >>> with virtual_board(choose(network, "icebreaker").gateware()) as board:  # doctest: +SKIP
    ...     with board.connect(network) as host:
    ...         print(host.predict([[0, 1], [1, 1]]))
    ['yes' 'no']
    """
    design = netlist_design(gateware, netlist) if netlist else Design(MODULE, {f"{MODULE}.v": gateware.verilog})
    if (playing is None) != (gateware.listening is None):
        raise InputError("a design that listens needs a Playback as `playing`, and no other design takes one.")
    sources = ["bridge.cpp", playing.header] if playing else ["bridge.cpp"]
    flags = [f'-DSOURCE="{playing.header}"', f"-DSTEP_BYTES={playing.stimulus.shape[1]}"] if playing else []
    program = build_harness(
        design, {name: (resources.files(__package__) / name).read_text() for name in sources}, flags
    )
    arguments = [str(gateware.clock_hz / gateware.baud / (1 + rate_error)), str(gateware.quiet_clocks)]
    folder = tools.work_folder("virtual-boards")
    if playing:
        write_file(folder / "stimulus", playing.stimulus.tobytes())
        arguments += ["stimulus", str(gateware.clock_hz), str(playing.setting)]
    with tools.start(program, arguments, cwd=folder, log="bridge.log", pipes=True) as process:
        port = _line(process)
        (folder / "stimulus").unlink(missing_ok=True)
        if not port:
            raise tools.ToolError(f"the simulated board did not start. See {folder / 'bridge.log'}")
        yield VirtualBoard(port, gateware.baud, process)


def _line(process: subprocess.Popen[bytes]) -> str:
    return cast(IO[bytes], process.stdout).readline().decode().strip()
