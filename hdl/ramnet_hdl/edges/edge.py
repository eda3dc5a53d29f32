"""What every bus adapter has: a core, its timing as seen from outside, and the names of its pins."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ramnet_hdl.core import USER_BITS, Core
from ramnet_hdl.options import Options

Direction = Literal["input", "output"]
STREAM_OUTPUTS = frozenset({"in_ready", "out_data", "out_valid", "out_last", "out_keep"})
"""The roles in the two streams that the core drives."""


@dataclass(frozen=True, kw_only=True)
class Pins:
    """The ports of a top module, by the role that each plays.

    Parameters
    ----------
    clock, reset : str
        The names of those ports.
    reset_level : int
        The level, 0 or 1, at which the reset is active.
    streams : mapping of str to str
        The port for each role in the streams. Samples come in through `in_data` and `in_valid`, and results leave
        through `out_data` and `out_valid`. A bus may add `in_ready`, `in_last`, `in_user`, `out_ready`, `out_last`
        and `out_keep`, and for video `in_first`. A memory-mapped core has none of them or, with `stream_input`, only
        those of the samples.
    registers : mapping of str to str
        The port for each signal of the register bus, under that bus's own name for it. Empty if there is none.
    register_outputs : frozenset of str
        The keys of `registers` that the core drives.
    interrupt : str or None
        The name of that port, which is active high, if there is one.

    Examples
    --------
    >>> from ramnet_hdl.edges import AxisEdge
    >>> pins = AxisEdge.pins_for(Options())
    >>> pins.reset, pins.reset_level, pins.streams["in_ready"], pins.directions["s_axis_tready"]
    ('aresetn', 0, 's_axis_tready', 'output')
    """

    clock: str
    reset: str
    reset_level: int
    streams: Mapping[str, str]
    registers: Mapping[str, str] = field(default_factory=dict)
    register_outputs: frozenset[str] = frozenset()
    interrupt: str | None = None

    @property
    def directions(self) -> dict[str, Direction]:
        """The direction of every port, in the top module's order."""
        directions: dict[str, Direction] = {self.clock: "input", self.reset: "input"}
        for ports, outputs in (self.streams, STREAM_OUTPUTS), (self.registers, self.register_outputs):
            directions |= {name: "output" if role in outputs else "input" for role, name in ports.items()}
        if self.interrupt:
            directions[self.interrupt] = "output"
        return directions


class Edge(wiring.Component):
    """A core with a bus around it, in the `sync` domain. It has a member for each pin but the clock and the reset.

    Parameters
    ----------
    core : Core
        The core, which becomes a submodule.

    Attributes
    ----------
    pins : Pins
    latency, interval : int
        The manifest's: the core's, with what the bus adds.

    Examples
    --------
    >>> from ramnet_hdl.edges import PlainEdge
    >>> issubclass(PlainEdge, Edge), PlainEdge.pins_for(Options(interface="plain")).clock
    (True, 'clk')
    """

    title: ClassVar[str]
    """What people call the bus."""

    def __init__(self, core: Core) -> None:
        self.core, self.pins = core, self.pins_for(core.options)
        self.latency, self.interval = core.latency, core.interval
        widths = self._widths()
        flows = {name: In if direction == "input" else Out for name, direction in self.pins.directions.items()}
        roles = {**self.pins.streams, **self.pins.registers}
        if self.pins.interrupt:
            roles["interrupt"] = self.pins.interrupt
        super().__init__({name: flows[name](widths.get(role, 1)) for role, name in roles.items()})

    @classmethod
    def pins_for(cls, options: Options) -> Pins:
        """The pins that this bus gives a core with these options."""
        raise NotImplementedError

    def files(self) -> dict[str, str]:
        """Files to write beside the Verilog: name and text."""
        return self.core.files()

    def details(self) -> dict[str, Any]:
        """Plain data for the manifest."""
        return self.core.details()

    def _join(self, m: Module, bus: wiring.PureInterface) -> None:
        """Connect an adapter's bus to the pins of `pins.registers`."""
        for role, name in self.pins.registers.items():
            inner, outer = getattr(bus, role), getattr(self, name)
            m.d.comb += outer.eq(inner) if role in self.pins.register_outputs else inner.eq(outer)

    def _widths(self) -> dict[str, int]:
        """The width of each pin by its role, where that is not 1."""
        in_bits, out_bits = self.core.sample_beat_bits, self.core.result_beat_bits
        return {"in_data": in_bits, "in_user": USER_BITS, "out_data": out_bits, "out_keep": out_bits // 8}

    @property
    def streams(self) -> dict[str, Signal]:
        """The signal for each role of `pins.streams`."""
        return {role: getattr(self, name) for role, name in self.pins.streams.items()}
