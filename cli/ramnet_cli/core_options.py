"""The options that shape a core, declared once for every command that takes them."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ramnet.errors import InputError
from ramnet_hdl.options import Arch, Family, Framing, Interface, Options, Voting, flag

if TYPE_CHECKING:
    from ramnet.network import Network

_CORE, _FOLDED, _STREAM = "The core", "The folded core", "The stream core, for signals and images"
_FRAMES = "Frames, for a model that convolves"
_DECLARED: dict[str, tuple[Any, str, str]] = {
    "name": (str, _CORE, "The name of the top module and of its files."),
    "arch": (
        Arch | None,
        _CORE,
        "All nodes as logic (the default), or tables in block RAM that a few lanes read in turn. "
        "Large sparse tables get a folded core, and signals a stream core.",
    ),
    "interface": (Interface, _CORE, "AXI4-Stream, a fixed latency with no back-pressure, or registers for a CPU."),
    "encoder": (bool, _CORE, "With --no-encoder, the port takes the encoder's bits."),
    "bus_width": (int | None, _CORE, "TDATA's width in bits. Without it, a sample is one beat."),
    "scores": (bool, _CORE, "Put every score in the result. Those of a value or an alarm always are."),
    "family": (Family, _CORE, "The FPGA family whose LUT size the logic is planned for."),
    "levels": (int, _CORE, "Logic levels between registers: 1 for the highest clock, 0 for the lowest latency."),
    "lanes": (int, _FOLDED, "The nodes that are evaluated at once."),
    "reloadable": (bool, _FOLDED, "Add registers that load other models: on the CPU's bus, or on AXI4-Lite."),
    "trainable": (bool, _FOLDED, "Learn on the chip: classes from labelled samples, or what is normal."),
    "max_nodes": (int | None, _FOLDED, "The most nodes that can be loaded."),
    "max_tuple_size": (int | None, _FOLDED, "The most wires that a loaded node can have."),
    "max_entry_bits": (int | None, _FOLDED, "The widest table entries that can be loaded."),
    "max_sets": (int | None, _FOLDED, "The most sets of categories that a loaded model can test."),
    "max_hidden_nodes": (int | None, _FOLDED, "The most nodes in all the hidden layers of a loaded model."),
    "max_hidden_layers": (int | None, _FOLDED, "The most hidden layers that a loaded model can have."),
    "max_keys": (int | None, _FOLDED, "The most keys that a loaded sparse table can have."),
    "counter_bits": (int | None, _FOLDED, "The width of a trainable core's counters."),
    "interval": (
        int | None,
        _STREAM,
        "The clocks that it may take for a time step or a pixel. By default, the sensor's at 12 MHz; for pixels, 1.",
    ),
    "voting": (Voting | None, _STREAM, "What follows the front end. Parallel, unless a folded core's option is given."),
    "stream_input": (bool, _STREAM, "With a CPU's bus, take time steps from AXI4-Stream and not from a register."),
    "ultraplus": (bool, _STREAM, "With --family ice40, use the multipliers and large RAMs of the UltraPlus parts."),
    "framing": (
        Framing | None,
        _FRAMES,
        "tlast (the default): TLAST ends an image. video: TUSER starts it, TLAST ends a line. count: no marks needed.",
    ),
    "downscale": (int | None, _FRAMES, "Take the mean of each N x N pixels. By default, the most that fit the frame."),
    "frame_width": (int | None, _FRAMES, "The pixels of a camera's line. The centre of its frame is used."),
    "frame_height": (int | None, _FRAMES, "The lines of a camera's frame."),
}


def with_core_options(command: Callable[..., None]) -> Callable[..., None]:
    """Turn a command's first parameter, `options: Options`, into one command-line option for each field."""

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        fields = {field: arguments.pop(field) for field in _DECLARED}
        command(_options(fields, arguments["model"]), **arguments)

    own = list(inspect.signature(command).parameters.values())[1:]
    parameters = [*own, *(_parameter(field, *declared) for field, declared in _DECLARED.items())]
    vars(run)["__signature__"] = inspect.Signature(parameters)
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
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


def _parameter(field: str, kind: Any, panel: str, text: str) -> inspect.Parameter:
    default = None if field == "arch" else getattr(Options, field)
    spelling = f"{flag(field)}/--no-{field}" if default is True else flag(field)
    annotation = Annotated[kind, typer.Option(spelling, help=text, rich_help_panel=panel)]
    return inspect.Parameter(field, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
