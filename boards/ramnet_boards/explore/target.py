# amaranth: UnusedElaboratable=no
"""What a design must fit, and the cores of a model that do."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, get_args

from ramnet.errors import InputError
from ramnet.network import Network
from ramnet_boards import fitting
from ramnet_boards.catalogue import Board
from ramnet_hdl import Options, Resources, build_core, estimate, synthesize
from ramnet_hdl.edges import AxisEdge
from ramnet_hdl.options import Arch, Family


@dataclass(frozen=True)
class Core:
    """On a board, `resources` include its link. `latency` and `interval` are the manifest's, in clocks."""

    options: Options
    resources: Resources
    latency: int
    interval: int

    def __str__(self) -> str:
        return "parallel" if self.options.arch == "parallel" else f"folded ×{self.options.lanes}"


@dataclass(frozen=True, kw_only=True)
class Target:
    """A board, or else an FPGA family, and any further limits."""

    board: Board | None = None
    family: Family | None = None
    arch: Arch | None = None
    max_luts: int | None = None
    max_block_rams: int | None = None
    max_latency: int | None = None

    def __post_init__(self) -> None:
        if self.board and self.family not in (None, self.board.logic_family):
            raise InputError(f"the {self.board.name} decides the family. Leave out --family.")
        object.__setattr__(self, "family", self.board.logic_family if self.board else self.family or Options.family)

    def __str__(self) -> str:
        limits = {"LUTs": self.max_luts, "block RAMs": self.max_block_rams, "clocks": self.max_latency}
        parts = [f"at most {limit:,} {unit}" for unit, limit in limits.items() if limit is not None]
        place = self.board.name if self.board else str(self.family)
        return ", ".join([place, *[f"{self.arch} cores"] * bool(self.arch), *parts])

    def cores(self, network: Network) -> list[Core]:
        """Of each architecture, the first core that fits. For the folded one, that has the fewest lanes."""
        found: list[Core] = []
        for arch in [self.arch] if self.arch else get_args(Arch):
            with suppress(InputError):  # The architecture cannot hold this network.
                for options, resources in self._candidates(network, arch):
                    if not self._within(resources):
                        break
                    edge = AxisEdge(build_core(network, options))
                    if self.max_latency is None or edge.latency <= self.max_latency:
                        found.append(Core(options, resources, edge.latency, edge.interval))
                        break
        return found

    def synthesized(self, network: Network, core: Core) -> tuple[Resources, bool]:
        """Yosys's count in place of the core's estimate, and whether that fits too."""
        resources = synthesize(network, core.options).resources
        if self.board is None:
            return resources, self._within(resources)
        choice = fitting.best_fit(network, self.board, **_fields(core.options))
        assert choice is not None
        choice = replace(choice, resources=resources + fitting.LINK)
        return choice.resources, self._within(choice.resources) and not choice.overflows

    def command(self, core: Core) -> list[str]:
        """The `ramnet` command that makes this core, without its model."""
        place = ["build", "--board", self.board.name] if self.board else ["generate", "--family", str(self.family)]
        return [*place, *(word for name, value in _fields(core.options).items() for word in (f"--{name}", str(value)))]

    def _candidates(self, network: Network, arch: Arch) -> Iterator[tuple[Options, Resources]]:
        """Cores of rising size and speed. On a board they start with the one that `ramnet build` would choose."""
        shapes = [Options(arch=arch, lanes=lanes) for lanes in (fitting.LANES if arch == "folded" else [1])]
        if self.board is None:
            for shape in shapes:
                options = replace(shape, family=self.family or shape.family)
                yield options, estimate(network, options)
        elif usual := fitting.best_fit(network, self.board, arch=arch):
            yield usual.options, usual.resources
            for shape in shapes:
                if shape.lanes > usual.options.lanes and (
                    more := fitting.best_fit(network, self.board, **_fields(shape))
                ):
                    yield more.options, more.resources

    def _within(self, resources: Resources) -> bool:
        pairs = (resources.luts, self.max_luts), (resources.block_rams, self.max_block_rams)
        return all(limit is None or count <= limit for count, limit in pairs)


def _fields(options: Options) -> dict[str, Any]:
    return {"arch": options.arch} | ({"lanes": options.lanes} if options.arch == "folded" else {})
