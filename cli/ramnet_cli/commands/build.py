"""`ramnet build`."""

import shlex
from pathlib import Path
from typing import Annotated

from ramnet.errors import InputError
from ramnet_cli.arguments import AsJson, Model, option
from ramnet_cli.console import progress_bar, say, show
from ramnet_cli.listening import Gain, Source
from ramnet_cli.outputs import Force, Outputs
from ramnet_hdl.options import Arch

CORE, ROOM = "The core", "Room for later models, in a reloadable core"


def build(
    model: Model,
    board: Annotated[str, option(None, "--board", "BOARD", "A name from `ramnet boards`, or module:Platform.")],
    output: Annotated[Path, option(None, "--output -o", "DIR", "The folder for the bitstream and its project.")] = Path(
        "bitstream"
    ),
    program: Annotated[bool, option(None, "--program", None, "Also load the bitstream into the board.")] = False,
    baud: Annotated[int | None, option(None, "--baud", "N", "The UART's rate; by default the board's fastest.")] = None,
    force: Force = False,
    as_json: AsJson = False,
    source: Source = None,
    gain: Gain = None,
    arch: Annotated[
        Arch | None, option(CORE, "--arch", "ARCH", "parallel, folded or stream. By default, whichever fits.")
    ] = None,
    lanes: Annotated[
        int | None, option(CORE, "--lanes", "N", "Nodes evaluated at once, if folded. By default, enough for the UART.")
    ] = None,
    interval: Annotated[
        int | None,
        option(CORE, "--interval", "CLOCKS", "Clocks for a time step or pixel. By default, what the rate allows."),
    ] = None,
    reloadable: Annotated[bool, option(CORE, "--reloadable", None, "Let `ramnet run` load other models.")] = False,
    trainable: Annotated[bool, option(CORE, "--trainable", None, "Let the core learn on the chip, too.")] = False,
    counter_bits: Annotated[
        int | None, option(CORE, "--counter-bits", "BITS", "The width of a trainable core's counters.")
    ] = None,
    max_nodes: Annotated[int | None, option(ROOM, "--max-nodes", "N", "The most nodes.")] = None,
    max_tuple_size: Annotated[int | None, option(ROOM, "--max-tuple-size", "N", "A node's most address bits.")] = None,
    max_entry_bits: Annotated[int | None, option(ROOM, "--max-entry-bits", "BITS", "The widest table entries.")] = None,
    max_sets: Annotated[int | None, option(ROOM, "--max-sets", "N", "The most sets of categories to test.")] = None,
    max_hidden_nodes: Annotated[int | None, option(ROOM, "--max-hidden-nodes", "N", "The most hidden nodes.")] = None,
    max_hidden_layers: Annotated[
        int | None, option(ROOM, "--max-hidden-layers", "N", "The most hidden layers.")
    ] = None,
    max_keys: Annotated[int | None, option(ROOM, "--max-keys", "N", "The most keys of a sparse table.")] = None,
) -> None:
    """Build a bitstream for a board, which then takes samples from its serial port or from a sensor.

    Example: ramnet build digits.ramnet --board icebreaker --program

    With a microphone: ramnet build sounds.ramnet --board icebreaker --source i2s
    """
    import ramnet_boards
    from ramnet.network import Network
    from ramnet_boards import programming
    from ramnet_boards.bitstream import replaced_files
    from ramnet_boards.gateware.leds import meaning
    from ramnet_boards.project import NAME
    from ramnet_boards.sources import OwnSource

    target = ramnet_boards.find_board(board)
    Outputs(model, force=force).check_folder(output, replaced_files(target))
    network = Network.load(model)
    if program:
        programming.find_programmer(target)
    choice = ramnet_boards.choose(
        network, target, baud=baud, arch=arch, lanes=lanes, reloadable=reloadable, trainable=trainable,
        max_nodes=max_nodes, max_tuple_size=max_tuple_size, max_entry_bits=max_entry_bits, counter_bits=counter_bits,
        max_sets=max_sets, max_hidden_nodes=max_hidden_nodes, max_hidden_layers=max_hidden_layers, max_keys=max_keys,
        source=source, gain=gain, interval=interval,
    )  # fmt: skip
    say(f"picked a {choice}: about {choice.resources}")
    if isinstance(choice.source, OwnSource):
        for rule in network.schema.inputs:
            if rule.fraction_bits:
                say(f"note: {source} must give {rule.name} in units of {2.0**-rule.fraction_bits:g}.")
    with progress_bar() as progress:
        built = ramnet_boards.build(choice, output, progress)
    figures = built.figures()
    if not as_json:
        figures["tools"] = ", ".join(built.tools)
        if "rate_error" in figures:
            figures["rate_error"] = f"{figures['rate_error']:+.2%}"
        for name, (used, size) in (built.utilisation or {}).items():
            figures[name] = f"{used:,g} of {size:,g} ({used / size:.0%})"
    show(figures, as_json)
    if built.bitstream is None:
        script = f"cd {shlex.quote(str(output))} && sh build_{NAME}.sh"
        remedy = f"Where {' and '.join(built.tools)} can be run, build the project with: {script}"
        if program:
            raise InputError(f"there is no bitstream to program. {remedy}")
        say(f"no bitstream was built. {remedy}")
    elif program:
        programming.program(target, built.bitstream)
        command = f"ramnet run {shlex.quote(str(model))}{'' if source else ' DATA'} --port PORT"
        say(f"programmed. Next: {command}" if target.has_uart else f"programmed. The LEDs show {meaning(network)}.")
