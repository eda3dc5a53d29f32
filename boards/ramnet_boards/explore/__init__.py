"""A board as the budget of the search in `ramnet_hdl.explore`, whose names are here too. See docs/how-to/explore.md."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from ramnet.errors import InputError
from ramnet.network import Network
from ramnet_boards import fitting
from ramnet_boards.catalogue import Board
from ramnet_boards.choice import overhead
from ramnet_hdl import Options, Resources
from ramnet_hdl.explore import Budget, CoreEstimate, Search, Task, cluster, processes
from ramnet_hdl.options import Arch
from ramnet_hdl.parts import LANES

__all__ = ["Search", "Target", "Task", "cluster", "processes"]


@dataclass(frozen=True, kw_only=True)
class Target(Budget):
    """What the search's designs must fit: a board, or else an FPGA family, and any further limits.

    Parameters
    ----------
    board : Board, optional
        The design is then the one that `ramnet build` would make, with its serial link. For a signal whose rate is
        known, it keeps up with that rate at the board's clock.
    family : {"xilinx", "ice40", "ecp5", "gowin"}, optional
        Without a board, whose cells are counted; Xilinx's by default.
    arch : {"parallel", "folded", "stream"}, optional
        Allow only this architecture. A signal's core is always a stream core, and this may name its voting part.
    max_luts, max_block_rams, max_latency : int, optional
        Further limits. The latency is in clocks.
    interval : int, optional
        Without a board, the most clocks that a stream core may take for a step or a pixel.

    Examples
    --------
    >>> from ramnet_boards import find_board
    >>> from ramnet_boards.explore import Target
    >>> print(Target(board=find_board("icebreaker"), max_latency=500))
    icebreaker, at most 500 clocks
    """

    board: Board | None = None

    def __post_init__(self) -> None:
        if self.board:
            if self.family not in (None, self.board.logic_family):
                raise InputError(f"the {self.board.name} decides the family. Leave out --family.")
            if self.interval:
                raise InputError(
                    f"the {self.board.name}'s clock sets the interval. Give --rate for a signal, and no --interval."
                )
            object.__setattr__(self, "family", self.board.logic_family)
        super().__post_init__()

    @property
    def title(self) -> str:
        return self.board.name if self.board else super().title

    @property
    def luts_title(self) -> str:
        return "estimated LUTs, with the link" if self.board else super().luts_title

    def synthesized(self, network: Network, core: CoreEstimate) -> tuple[Resources, bool]:
        resources, fits = super().synthesized(network, core)
        if self.board is None:
            return resources, fits
        choice = fitting.best_fit(network, self.board, **core.shape)
        assert choice is not None
        choice = replace(choice, resources=resources + overhead(network, choice.options))
        return choice.resources, self._within(choice.resources) and not choice.overflows

    def command(self, model: str, core: CoreEstimate) -> list[str]:
        if self.board is None:
            return super().command(model, core)
        return ["ramnet", "build", model, "--board", self.board.name, *core.flags]

    def _estimates(self, network: Network, arch: Arch) -> Iterator[tuple[Options, Resources]]:
        """On a board they start with the core that `ramnet build` would choose."""
        if self.board is None:
            yield from super()._estimates(network, arch)
        elif usual := fitting.best_fit(network, self.board, arch=arch):
            yield usual.options, usual.resources
            for lanes in LANES if arch == "folded" else ():
                if lanes > usual.options.lanes and (
                    more := fitting.best_fit(network, self.board, arch=arch, lanes=lanes)
                ):
                    yield more.options, more.resources
