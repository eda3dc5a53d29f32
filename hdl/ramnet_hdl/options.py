"""The choices that shape a core. None of them changes an answer."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, get_args

from ramnet.errors import InputError
from ramnet_hdl.names import check_name

if TYPE_CHECKING:
    from ramnet.network import Array, Network

Arch = Literal["parallel", "folded"]
Interface = Literal["axis", "plain"]
Family = Literal["xilinx", "ice40", "ecp5", "gowin"]

MAX_SIGNAL_BITS = 65_000
"""Amaranth and Verilator both stop just above this width."""

_FOLDED_ONLY = ("lanes", "reloadable", "trainable", "max_nodes", "max_tuple_size", "max_entry_bits", "counter_bits")


@dataclass(frozen=True, kw_only=True)
class Options:
    """The options of `ramnet generate`. Those that do not go together are refused.

    Parameters
    ----------
    name : str, default "ramnet_core"
        The name of the top module and of its files.
    arch : {"parallel", "folded"}, default "parallel"
        All nodes as logic, or tables in block RAM that a few lanes read in turn.
    interface : {"axis", "plain"}, default "axis"
        AXI4-Stream, or a fixed latency with no back-pressure.
    encoder : bool, default True
        If false, the core is that of `network.without_encoder()`, and its port takes bits.
    bus_width : int, optional
        The width of the data in bits, both ways; a multiple of 8. By default a sample is one beat, and so is a result.
    scores : bool, default False
        Put every score in the result.
    family : {"xilinx", "ice40", "ecp5", "gowin"}, default "xilinx"
        The FPGA family whose LUT size the logic is planned for. The Verilog is portable whichever is named.
    levels : int, default 2
        The most levels of logic between registers. With 0, a parallel core registers only its result.
    lanes : int, default 1
        The nodes that a folded core evaluates at once.
    reloadable : bool, default False
        Give a folded core registers through which it loads other models.
    trainable : bool, default False
        Make it reloadable, and let it learn from labelled samples.
    max_nodes, max_tuple_size, max_entry_bits : int, optional
        A reloadable core's capacity. By default it is the model's own size.
    counter_bits : int, optional
        The width of a trainable core's counters; 8 by default.

    Examples
    --------
    >>> Options(arch="folded", trainable=True).writable
    True
    >>> Options(lanes=4)
    Traceback (most recent call last):
    ramnet.errors.InputError: --lanes is an option of the folded core. Add --arch folded.
    """

    name: str = "ramnet_core"
    arch: Arch = "parallel"
    interface: Interface = "axis"
    encoder: bool = True
    bus_width: int | None = None
    scores: bool = False
    family: Family = "xilinx"
    levels: int = 2
    lanes: int = 1
    reloadable: bool = False
    trainable: bool = False
    max_nodes: int | None = None
    max_tuple_size: int | None = None
    max_entry_bits: int | None = None
    counter_bits: int | None = None

    def __post_init__(self) -> None:
        check_name(self.name)
        for field, choices in (("arch", Arch), ("interface", Interface), ("family", Family)):
            if getattr(self, field) not in get_args(choices):
                raise InputError(f"{flag(field)} is {getattr(self, field)!r}. Use {' or '.join(get_args(choices))}.")
        for field in ("levels", "bus_width", "lanes", "max_nodes", "max_tuple_size", "max_entry_bits", "counter_bits"):
            value, least = getattr(self, field), 0 if field == "levels" else 1
            if value != getattr(Options, field) and (type(value) is not int or value < least):
                raise InputError(f"{flag(field)} is {value!r}. Use a whole number, {least} or more.")
        if self.bus_width is not None and (self.bus_width % 8 or self.bus_width > MAX_SIGNAL_BITS):
            raise InputError(f"--bus-width is {self.bus_width}. Use a multiple of 8, up to {MAX_SIGNAL_BITS:,}.")
        if self.interface == "plain" and (self.bus_width or self.arch == "folded"):
            raise InputError("--interface plain takes a whole sample every clock. Drop --bus-width and --arch folded.")
        for field in _FOLDED_ONLY if self.arch == "parallel" else ():
            if getattr(self, field) != getattr(Options, field):
                raise InputError(f"{flag(field)} is an option of the folded core. Add --arch folded.")

    @property
    def writable(self) -> bool:
        """Whether the core has registers that load another model. A trainable core is reloadable too."""
        return self.reloadable or self.trainable

    @property
    def back_pressure(self) -> bool:
        """Whether the bus can make results wait, so that the core must be able to hold them."""
        return self.interface != "plain"

    def core_network(self, network: "Network") -> "Network":
        """The part of a model that is in the core: all of it, or with `encoder=False` what follows the encoder."""
        return network if self.encoder else network.without_encoder()

    def core_integers(self, network: "Network", integers: "Array") -> "Array":
        """What the core's port carries for a model's integers: they themselves, or with `encoder=False` its bits."""
        return integers if self.encoder else network.encoder.take(network.used_bits).apply(integers)


def flag(field: str) -> str:
    """An option's spelling on the command line."""
    return "--" + field.replace("_", "-")
