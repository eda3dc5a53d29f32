"""The options that shape a core, declared once for every command that takes them."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from ramnet.errors import InputError
from ramnet_cli.arguments import option, set_parameters
from ramnet_hdl.options import Arch, Family, Framing, Interface, Options, Voting, flag

if TYPE_CHECKING:
    from ramnet.network import Network

_CORE = "The core"
_FOLDED = "The folded core, whose tables are in block RAM"
_STREAM = "The stream core, for signals and images"
_FRAMES = "Camera frames, for a model that was trained with --convolve"
_DECLARED: dict[str, tuple[Any, str, str, str]] = {
    "name": (str, _CORE, "NAME", "The name of the top module and of its files."),
    "arch": (
        Arch | None,
        _CORE,
        "ARCH",
        "parallel (the default): every node is logic, and a sample takes one clock. folded: the tables are in block "
        "RAM and are read in turn, which is chosen for large sparse tables. stream: for a signal or --convolve.",
    ),
    "interface": (
        Interface,
        _CORE,
        "BUS",
        "axis: AXI4-Stream. plain: a fixed latency and no back-pressure. axi-lite, wishbone: registers for a CPU.",
    ),
    "encoder": (bool, _CORE, "", "Include the comparators that turn inputs into bits. Without, the port takes bits."),
    "bus_width": (int | None, _CORE, "BITS", "The width of TDATA. By default a whole sample is one beat."),
    "scores": (bool, _CORE, "", "Put each class's score in the result. Regression and anomaly results have theirs."),
    "family": (Family, _CORE, "FAMILY", "The FPGA family to plan the logic for: xilinx, ice40, ecp5 or gowin."),
    "levels": (int, _CORE, "N", "Logic levels between registers: 1 for the fastest clock, 0 for the lowest latency."),
    "lanes": (int, _FOLDED, "N", "The number of nodes that are evaluated at once."),
    "reloadable": (bool, _FOLDED, "", "Add registers that load other models: on the CPU's bus, or on AXI4-Lite."),
    "trainable": (bool, _FOLDED, "", "Let the core learn on the chip, from labelled samples or from normal ones."),
    "max_nodes": (int | None, _FOLDED, "N", "The most nodes that a loaded model can have."),
    "max_tuple_size": (int | None, _FOLDED, "N", "The most address bits that a loaded node can have."),
    "max_entry_bits": (int | None, _FOLDED, "BITS", "The widest table entries that can be loaded."),
    "max_sets": (int | None, _FOLDED, "N", "The most sets of categories that a loaded model can test."),
    "max_hidden_nodes": (int | None, _FOLDED, "N", "The most nodes in all the hidden layers of a loaded model."),
    "max_hidden_layers": (int | None, _FOLDED, "N", "The most hidden layers that a loaded model can have."),
    "max_keys": (int | None, _FOLDED, "N", "The most keys that a loaded sparse table can have."),
    "counter_bits": (int | None, _FOLDED, "BITS", "The width of a trainable core's counters."),
    "interval": (
        int | None,
        _STREAM,
        "CLOCKS",
        "The clocks that the core may take for a time step or a pixel; more make it smaller. By default, what the "
        "sampling rate allows at 12 MHz, and 1 for pixels.",
    ),
    "voting": (
        Voting | None,
        _STREAM,
        "ARCH",
        "The nodes behind the filters: parallel or folded. By default parallel, unless the core needs to be folded.",
    ),
    "stream_input": (bool, _STREAM, "", "With a CPU's bus, take time steps from AXI4-Stream and not from a register."),
    "ultraplus": (bool, _STREAM, "", "With --family ice40, use the multipliers and large RAMs of the UltraPlus parts."),
    "framing": (
        Framing | None,
        _FRAMES,
        "KIND",
        "tlast (the default): TLAST ends an image. video: TUSER starts it, TLAST ends a line. count: no marks needed.",
    ),
    "downscale": (
        int | None,
        _FRAMES,
        "N",
        "Average each N x N pixels. By default, the largest N that fits the frame.",
    ),
    "frame_width": (int | None, _FRAMES, "N", "The pixels in a camera's line. The centre of the frame is used."),
    "frame_height": (int | None, _FRAMES, "N", "The lines in a camera's frame."),
}
"""For each field of `Options`: its type, and the help's heading, name for its value, and text."""


def with_core_options(command: Callable[..., None]) -> Callable[..., None]:
    """Turn a command's first parameter, `options: Options`, into one command-line option for each field."""

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        fields = {field: arguments.pop(field) for field in _DECLARED}
        command(_options(fields, arguments["model"]), **arguments)

    own = list(inspect.signature(command).parameters.values())[1:]
    set_parameters(run, own + [_parameter(field, *declared) for field, declared in _DECLARED.items()])
    return run


def _options(fields: dict[str, Any], model: Path) -> Options:
    """Some options go together only in the core that a model gets, so the model is read before they are refused."""
    if fields["arch"] is None:
        del fields["arch"]
    try:
        options = Options(**fields)
    except InputError:
        if network := _read(model):
            return Options().for_network(network, **fields)
        raise
    if fields.get("arch") == "parallel" and (network := _read(model)):
        Options().for_network(network, **fields)  # `options` alone cannot say that this core was asked for.
    return options


def _read(model: Path) -> "Network | None":
    """None if the file is at fault, which the command itself will say."""
    from ramnet.network import Network

    try:
        return Network.load(model)
    except InputError:
        return None


def _parameter(field: str, kind: Any, panel: str, metavar: str, text: str) -> inspect.Parameter:
    default = None if field == "arch" else getattr(Options, field)
    spelling = f"{flag(field)}/--no-{field}" if default is True else flag(field)
    annotation = Annotated[kind, option(panel, spelling, metavar, text)]
    return inspect.Parameter(field, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
