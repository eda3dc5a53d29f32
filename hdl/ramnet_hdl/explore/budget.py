# amaranth: UnusedElaboratable=no
"""What a design must fit, and the cores of a model that do."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, get_args

from ramnet.errors import InputError, LimitError
from ramnet.network import Network
from ramnet_hdl.estimates import estimate
from ramnet_hdl.generator import build_edge
from ramnet_hdl.options import Arch, Family, Options, Voting
from ramnet_hdl.parts import LANES
from ramnet_hdl.resources import Resources
from ramnet_hdl.synthesis import synthesize


@dataclass(frozen=True)
class CoreEstimate:
    """One core for a model, with its estimated size and its timing.

    Parameters
    ----------
    options : Options
    resources : Resources
        On a board, they include the serial link.
    latency, interval : int
        In clocks, as in the core's manifest.

    Examples
    --------
    >>> from ramnet_hdl import Options, Resources
    >>> from ramnet_hdl.explore import CoreEstimate
    >>> print(CoreEstimate(Options(arch="folded", lanes=2), Resources(luts=300), latency=80, interval=60))
    folded ×2
    """

    options: Options
    resources: Resources
    latency: int
    interval: int

    def __str__(self) -> str:
        voting = f"folded ×{self.options.lanes}" if self.options.folded else "parallel"
        return f"stream, {voting}" if self.options.arch == "stream" else voting

    @property
    def shape(self) -> dict[str, Any]:
        """The options that tell it from the model's other cores. For a signal, `arch` names the voting part."""
        return {"arch": "folded", "lanes": self.options.lanes} if self.options.folded else {"arch": "parallel"}

    @property
    def flags(self) -> list[str]:
        """Those options on a command line."""
        return [word for name, value in self.shape.items() for word in (f"--{name}", str(value))]


@dataclass(frozen=True, kw_only=True)
class Budget:
    """Limits on a core's size and latency. `ramnet_boards.explore.Target` adds a board to them.

    Parameters
    ----------
    family : {"xilinx", "ice40", "ecp5", "gowin"}, optional
        Whose cells are counted; Xilinx's by default.
    arch : {"parallel", "folded", "stream"}, optional
        Allow only this architecture. A signal's core is always a stream core, and this may name its voting part.
    max_luts, max_block_rams, max_latency : int, optional
        The limits. The latency is in clocks.
    interval : int, optional
        The most clocks that a stream core may take for a step or a pixel. The default is that of `Options`.

    Examples
    --------
    >>> from ramnet_hdl.explore import Budget
    >>> print(Budget(family="ice40", max_luts=2000))
    ice40, at most 2,000 LUTs
    """

    family: Family | None = None
    arch: Arch | None = None
    max_luts: int | None = None
    max_block_rams: int | None = None
    max_latency: int | None = None
    interval: int | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "family", self.family or Options.family)

    def __str__(self) -> str:
        limits = {"LUTs": self.max_luts, "block RAMs": self.max_block_rams, "clocks": self.max_latency}
        limits["clocks a step"] = self.interval
        parts = [self.title, f"{self.arch} cores"] if self.arch else [self.title]
        return ", ".join(parts + [f"at most {limit:,} {unit}" for unit, limit in limits.items() if limit is not None])

    @property
    def title(self) -> str:
        """Where the core is to go."""
        return str(self.family)

    @property
    def luts_title(self) -> str:
        """What the LUTs of its cores count."""
        return "estimated LUTs"

    def cores(self, network: Network) -> list[CoreEstimate]:
        """Of each architecture, the first core that fits. For the folded one, that has the fewest lanes."""
        found: list[CoreEstimate] = []
        for arch in [self.arch] if self.arch and self.arch != "stream" else get_args(Voting):
            with suppress(InputError):  # The architecture cannot hold this network.
                for options, resources in self._estimates(network, arch):
                    if not self._within(resources):
                        break
                    edge = build_edge(network, options)
                    if self.max_latency is None or edge.latency <= self.max_latency:
                        found.append(CoreEstimate(options, resources, edge.latency, edge.interval))
                        break
        return found

    def synthesized(self, network: Network, core: CoreEstimate) -> tuple[Resources, bool]:
        """Yosys's count in place of the core's estimate, and whether that fits too."""
        resources = synthesize(network, core.options).resources
        return resources, self._within(resources)

    def command(self, model: str, core: CoreEstimate) -> list[str]:
        """The `ramnet` command that makes this core from a model file."""
        pace = ["--interval", str(self.interval)] if self.interval else []
        return ["ramnet", "generate", model, "--family", str(self.family), *core.flags, *pace, "-o", "rtl"]

    def _estimates(self, network: Network, arch: Arch) -> Iterator[tuple[Options, Resources]]:
        """Cores of rising size and speed."""
        for lanes in LANES if arch == "folded" else [1]:
            options = Options().for_network(network, arch=arch, lanes=lanes, family=self.family, interval=self.interval)
            try:
                resources = estimate(network, options)
            except LimitError:
                if network.front_end is None:
                    raise
                continue  # With more lanes, a stream core may meet its interval.
            yield options, resources

    def _within(self, resources: Resources) -> bool:
        pairs = (resources.luts, self.max_luts), (resources.block_rams, self.max_block_rams)
        return all(limit is None or count <= limit for count, limit in pairs)
