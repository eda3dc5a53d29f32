"""Starting a simulated board."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import resources
from typing import IO, Any, cast

from ramnet.network import Model
from ramnet_boards.catalogue import Board
from ramnet_boards.gateware.top import MODULE, Gateware
from ramnet_boards.host import Connection
from ramnet_boards.simulation.netlist import netlist_design
from ramnet_hdl import tools
from ramnet_sim.simulators import Design, build_harness

PATIENCE = {"timeout": 120.0, "retry": 5.0}
"""A simulation is far slower than its board, and loses no bytes."""


@dataclass(frozen=True)
class VirtualBoard:
    port: str
    """The pseudo-terminal, which any program can open as it would the board's serial port."""
    baud: int
    _process: subprocess.Popen[bytes]

    def connect(self, network: Model, **settings: Any) -> Connection:
        """A `Connection` that allows for the speed of a simulation."""
        return Connection(network, self.port, baud=self.baud, **{**PATIENCE, **settings})

    def leds(self) -> int:
        """The LEDs as a number, with the first as its lowest bit."""
        cast(IO[bytes], self._process.stdin).write(b"\n")
        return int(_line(self._process))


@contextmanager
def virtual_board(
    gateware: Gateware, *, netlist: Board | None = None, rate_error: float = 0.0
) -> Iterator[VirtualBoard]:
    """Simulate a board design under Verilator, behind a pseudo-terminal, until the `with` block ends.

    Parameters
    ----------
    gateware : Gateware
        The design, from `choose(...).gateware()`.
    netlist : Board, optional
        Simulate the cells that go into this board's bitstream, in place of the Verilog.
    rate_error : float
        The fraction by which the simulated USB bridge's rate is off.

    Yields
    ------
    VirtualBoard
        With the `port`, `connect(network)` for a `Connection` to it, and `leds()`.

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
    program = build_harness(design, {"bridge.cpp": resources.files(__package__).joinpath("bridge.cpp").read_text()})
    arguments = [str(gateware.clock_hz / gateware.baud / (1 + rate_error)), str(gateware.quiet_clocks)]
    folder = tools.work_folder("virtual-boards")
    with tools.start(program, arguments, cwd=folder, log="bridge.log", pipes=True) as process:
        if not (port := _line(process)):
            raise tools.ToolError(f"the simulated board did not start. See {folder / 'bridge.log'}")
        yield VirtualBoard(port, gateware.baud, process)


def _line(process: subprocess.Popen[bytes]) -> str:
    return cast(IO[bytes], process.stdout).readline().decode().strip()
