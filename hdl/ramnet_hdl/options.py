"""The choices that shape a core. None of them changes the answer for a sample."""

from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any, Literal, Self, get_args

from ramnet.errors import InputError, LimitError
from ramnet_hdl.names import check_name

if TYPE_CHECKING:
    from ramnet.network import Array, Network

Arch = Literal["parallel", "folded", "stream"]
Voting = Literal["parallel", "folded"]
Interface = Literal["axis", "plain", "axi-lite", "wishbone"]
Framing = Literal["tlast", "video", "count"]
Family = Literal["xilinx", "ice40", "ecp5", "gowin"]

WORD_BITS = 32
"""The width of a CPU's bus."""
MAX_SIGNAL_BITS = 65_000
"""Amaranth and Verilator both stop just above this width."""
MAX_INTERVAL = 10**9
MAX_LANES = 64
MOST_PARALLEL_BITS = 4000
"""An image model whose nodes give more bits than this to add up gets a folded voting part, unless it is told not to."""
MAX_KEY_BITS = 100_000
"""Of all the sparse tables of a parallel core, in which each key is a comparator."""
WALK_MARGIN = 24
"""The clocks of an image that are left for a folded voting part to turn over."""

ROOM_FIELDS = (
    "max_nodes", "max_tuple_size", "max_entry_bits", "max_sets", "max_hidden_nodes", "max_hidden_layers", "max_keys",
)  # fmt: skip
"""The options that size a reloadable core."""
_FOLDED_ONLY = ("lanes", "reloadable", "trainable", *ROOM_FIELDS, "counter_bits")
_SCALING = ("downscale", "frame_width", "frame_height")
FRAME_FIELDS = ("framing", *_SCALING)
"""The options that say how an image comes to the core."""
_STREAM_ONLY = (*FRAME_FIELDS, "interval", "voting", "max_block_rams", "stream_input")
_COUNTS = ("max_block_rams", "levels", "bus_width", "lanes", *ROOM_FIELDS, "counter_bits", "interval", *_SCALING)


@dataclass(frozen=True, kw_only=True)
class Options:
    """The choices that shape a core, as `ramnet generate` takes them. Those that do not go together are refused.

    Parameters
    ----------
    name : str, default "ramnet_core"
        The name of the top module and of its files.
    arch : {"parallel", "folded", "stream"}, default "parallel"
        A parallel core has every node as logic, and takes a sample every clock. A folded core keeps the tables in
        block RAM, and evaluates a few nodes at a time. A model with a front end always gets a stream core, and the
        first two then choose what follows the front end. Sparse tables of many keys are always folded.
    interface : {"axis", "plain", "axi-lite", "wishbone"}, default "axis"
        AXI4-Stream, a fixed latency with no back-pressure, or registers on one of two buses of a CPU.
    encoder : bool, default True
        If false, the core is that of `network.without_encoder()`, and its port takes bits.
    bus_width : int, optional
        The width of the data in bits, both ways; a multiple of 8. By default a sample is one beat, and so is a result.
    scores : bool, default False
        Put every score in a classifier's result. Other tasks' results always have them.
    family : {"xilinx", "ice40", "ecp5", "gowin"}, default "xilinx"
        The FPGA family whose LUT size the logic is planned for. The Verilog is portable whichever is named.
    levels : int, default 2
        The most levels of logic between registers: fewer give a faster clock and a longer latency. With 0, a parallel
        core registers only its result.
    lanes : int, default 1
        The nodes that a folded core evaluates at once.
    reloadable : bool, default False
        Give a folded core registers through which it loads other models.
    trainable : bool, default False
        Make a folded core reloadable, and let it learn on the chip: a classifier from labelled samples, and an anomaly
        detector from normal ones.
    max_nodes, max_tuple_size, max_entry_bits, max_sets : int, optional
        A reloadable core's capacity. By default it is the model's own size. `max_sets` counts sets of categories.
    max_hidden_nodes, max_hidden_layers, max_keys : int, optional
        Likewise: the nodes of all hidden layers together, those layers, and the keys of one sparse table.
    counter_bits : int, optional
        The width of a trainable core's counters; 8 by default.
    interval : int, optional
        The clocks that a stream core may take for a time step. By default, nine tenths of those between the model's
        steps at 12 MHz; if its sampling rate is unknown, as many as the smallest core takes.
    voting : {"parallel", "folded"}, optional
        What follows a stream core's front end. It is parallel unless an option of the folded core is given, or an
        image model has wide tables; that gets as many lanes as keep up with `interval`.
    ultraplus : bool, default True
        With `family="ice40"`, whether a stream core may use the multipliers and large RAMs of the UltraPlus parts.
    max_block_rams : int, optional
        A stream core is the smallest of those that have no more block RAMs, if there are any. With `family="ice40"`
        the default is the UP5K's 30.
    stream_input : bool, default False
        A memory-mapped stream core takes its time steps from an AXI4-Stream port, and not from a register.
    framing : {"tlast", "video", "count"}, optional
        How images are marked on AXI4-Stream. By default TLAST ends each. With "video", TUSER starts a frame and TLAST
        ends a line. With "count", TLAST may be tied low; a core that has no TLAST always counts.
    downscale : int, optional
        Each pixel of the model's image is the mean of so many by so many of the frame's, as in `ramnet.downscale`.
        By default it is the greatest that fits the frame.
    frame_width, frame_height : int, optional
        The size of the frames on the bus, whose centre is used. By default it is `downscale` times the image's.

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
    max_sets: int | None = None
    max_hidden_nodes: int | None = None
    max_hidden_layers: int | None = None
    max_keys: int | None = None
    counter_bits: int | None = None
    interval: int | None = None
    voting: Voting | None = None
    ultraplus: bool = True
    max_block_rams: int | None = None
    stream_input: bool = False
    framing: Framing | None = None
    downscale: int | None = None
    frame_width: int | None = None
    frame_height: int | None = None

    def __post_init__(self) -> None:
        check_name(self.name)
        kinds = {"arch": Arch, "interface": Interface, "family": Family, "voting": Voting, "framing": Framing}
        for field, choices in kinds.items():
            if getattr(self, field) not in (getattr(Options, field), *get_args(choices)):
                raise InputError(f"{flag(field)} is {getattr(self, field)!r}. Use {' or '.join(get_args(choices))}.")
        for field in _COUNTS:
            value, least = getattr(self, field), 0 if field in ("levels", "max_sets") else 1
            if value != getattr(Options, field) and (type(value) is not int or value < least):
                raise InputError(f"{flag(field)} is {value!r}. Use a whole number, {least} or more.")
        if self.bus_width is not None and (self.bus_width % 8 or self.bus_width > MAX_SIGNAL_BITS):
            raise InputError(f"--bus-width is {self.bus_width}. Use a multiple of 8, up to {MAX_SIGNAL_BITS:,}.")
        if self.stream_input and not self.memory_mapped:
            raise InputError("--stream-input is for a memory-mapped core. Add --interface axi-lite or wishbone.")
        if self.memory_mapped and not self.stream_input and self.bus_width not in (None, WORD_BITS):
            raise InputError(f"--bus-width is {self.bus_width}, but {self.interface} has {WORD_BITS} bits. Drop it.")
        if self.stream_flag:
            self._check_stream()
        elif self.interface == "plain" and (self.bus_width or self.arch == "folded"):
            raise InputError("--interface plain takes a whole sample every clock. Drop --bus-width and --arch folded.")
        elif self.arch == "parallel" and (given := self._given(_FOLDED_ONLY)):
            raise InputError(f"{given} is an option of the folded core. Add --arch folded.")

    def _given(self, fields: tuple[str, ...]) -> str | None:
        """The flag of the first of these fields that is not at its default."""
        return next((flag(field) for field in fields if getattr(self, field) != getattr(Options, field)), None)

    @property
    def stream_flag(self) -> str | None:
        """The flag of an option that is set and that only a stream core takes, if there is one."""
        return "--arch stream" if self.arch == "stream" else self._given(_STREAM_ONLY)

    def _check_stream(self) -> None:
        if self.interval and self.interval > MAX_INTERVAL:
            raise InputError(f"--interval is {self.interval:,}; the limit is {MAX_INTERVAL:,}. Give a smaller number.")
        folding = "--arch folded" if self.arch == "folded" else self._given(_FOLDED_ONLY)
        if self.voting == "parallel" and folding:
            raise InputError(f"{folding} needs a folded voting part. Drop it, or --voting parallel.")
        if self.interface == "plain" and self.bus_width:
            raise InputError("--interface plain takes a whole time step at once. Drop --bus-width.")
        if self.interface == "plain" and self.writable:
            raise InputError("--interface plain has no registers to load a model through. Use --interface axis.")
        self._check_frames()
        if not self.encoder:
            raise InputError(
                "--no-encoder leaves out the front end too, so the core takes each window's bits and no time steps. "
                "Drop --no-encoder, or drop --arch stream, --interval and --voting."
            )

    def _check_frames(self) -> None:
        scales = self._given(_SCALING)
        if (self.frame_width is None) != (self.frame_height is None):
            raise InputError("a frame's size takes both --frame-width and --frame-height. Give the other too.")
        if scales and self.framing == "count":
            raise InputError(f"{scales} needs frames that are marked. Use --framing tlast or video.")
        if not self.takes_axis and (scales or self.framing in ("tlast", "video")):
            remedy = "Add --stream-input" if self.memory_mapped else "Use --interface axis"
            raise InputError(f"{scales or f'--framing {self.framing}'} needs pixels from AXI4-Stream. {remedy}.")

    def for_network(self, network: "Network", **fields: Any) -> Self:
        """These options with some fields changed, as they apply to a model. This is what a manifest holds.

        For a model with a front end, `arch` becomes "stream" and `voting` is filled in. A model with too many
        keys for a parallel core or voting part gets a folded one, and is refused if `fields` ask for the other.
        """
        has_many_keys = network.key_bits > MAX_KEY_BITS
        if "parallel" in (fields.get("arch"), fields.get("voting", self.voting)):
            check_key_bits(network)
        if network.output.always_gives_scores:
            fields["scores"] = True
        if not network.schema.image_shape:
            for name in FRAME_FIELDS:
                if fields.get(name, getattr(self, name)) is not None:
                    raise InputError(f"{flag(name)} is for a model that convolves. Drop it, or train with --convolve.")
        if network.front_end is None or not fields.get("encoder", self.encoder):
            if has_many_keys and fields.get("interface", self.interface) == "plain":
                raise LimitError("so many keys need the folded core, which has no --interface plain. Use axis.")
            if has_many_keys and self.arch == "parallel":
                fields.setdefault("arch", "folded")
            options = replace(self, **fields)
            if given := options.stream_flag:
                raise InputError(
                    f"{given} is for a model of a signal, and this one has no front end. "
                    "Drop it, or train with --window."
                )
            return options
        fields = asdict(self) | fields
        if network.classes and (fields["trainable"] or fields["counter_bits"]):
            raise InputError(
                "a classifier's stream core cannot learn on the chip, because time steps carry no label for a window. "
                "Use --reloadable, and load models that are trained with --like."
            )
        asks_folded = fields["arch"] == "folded" or any(fields[name] != getattr(Options, name) for name in _FOLDED_ONLY)
        if not (asks_folded or fields["voting"]) and (has_many_keys or _has_wide_tables(network)):
            asks_folded, fields["lanes"] = True, _lanes_for_pixels(network, fields["interval"])
        fields["voting"] = fields["voting"] or ("folded" if asks_folded else "parallel")
        return replace(type(self)(**fields), arch="stream")

    @property
    def folded(self) -> bool:
        """Whether the nodes are in block RAM: in a folded core, or in a stream core's folded voting part."""
        return "folded" in (self.arch, self.voting)

    @property
    def writable(self) -> bool:
        """Whether the core has registers that load another model. A trainable core is reloadable too."""
        return self.reloadable or self.trainable

    @property
    def labelled(self) -> bool:
        """Whether a label goes in with each sample. A stream core that learns takes none."""
        return self.trainable and self.arch != "stream"

    @property
    def memory_mapped(self) -> bool:
        """Whether a CPU reads the results from registers."""
        return self.interface in ("axi-lite", "wishbone")

    @property
    def takes_axis(self) -> bool:
        """Whether samples come by AXI4-Stream."""
        return self.interface == "axis" or self.stream_input

    @property
    def sample_width(self) -> int | None:
        """The bits of a sample's beat; None if a sample is one beat."""
        return WORD_BITS if self.memory_mapped and not self.stream_input else self.bus_width

    @property
    def result_width(self) -> int | None:
        """The bits of a result's beat; None if a result is one beat."""
        return WORD_BITS if self.memory_mapped else self.bus_width

    @property
    def back_pressure(self) -> bool:
        """Whether the bus can make results wait, so that the core must be able to hold them."""
        return self.interface != "plain"

    def core_network(self, network: "Network") -> "Network":
        """The part of a model that is in the core: all of it, or with `encoder=False` what follows the encoder."""
        return network if self.encoder else network.without_encoder()

    def core_integers(self, network: "Network", integers: "Array") -> "Array":
        """What the core's port carries for a model's integers: they themselves, or with `encoder=False` its bits."""
        if self.encoder:
            return integers
        values = network.front_end.apply(integers) if network.front_end else integers
        return network.encoder.take(network.used_bits).apply(values)


def check_key_bits(network: "Network") -> None:
    if network.key_bits > MAX_KEY_BITS:
        raise LimitError(
            f"the sparse tables' keys have {network.key_bits:,} bits; a parallel core compares them all at once, and "
            f"its limit is {MAX_KEY_BITS:,}. Use --arch folded, which keeps them in memory."
        )


def _has_wide_tables(network: "Network") -> bool:
    """Whether it is an image model whose tables belong in block RAM and not in logic."""
    is_wide = sum(len(node.classes) * node.table.entry_bits for node in network.nodes) > MOST_PARALLEL_BITS
    return bool(network.schema.image_shape) and is_wide and not (network.hidden or network.encoder.projection)


def _lanes_for_pixels(network: "Network", interval: int | None) -> int:
    """The lanes that keep up with an image model's pixels. A model of a signal gets one."""
    windowing, nodes = network.schema.windowing, network.nodes
    if not (windowing and windowing.image):
        return 1
    clocks = max((interval or 1) * windowing.window - WALK_MARGIN, 1)
    rounds = max(clocks // max(len(node.wires) for node in nodes), 1)
    return min(-(-len(nodes) // rounds), MAX_LANES)


def flag(field: str) -> str:
    """An option's spelling on the command line."""
    return "--" + field.replace("_", "-")
