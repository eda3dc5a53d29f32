import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

from ramnet.errors import InputError
from ramnet_cli.arguments import AsJson, Model, option
from ramnet_cli.console import progress_bar, say, show
from ramnet_cli.listening import Gain, Source
from ramnet_cli.outputs import Force, Outputs
from ramnet_hdl.options import Arch


def _core(text: str, flag: str = "", metavar: str | None = None) -> Any:
    return option("The core", flag, metavar, text)


def build(
    model: Model,
    board: Annotated[str, typer.Option(metavar="B", help="A name from `ramnet boards`, or module:Platform.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="Where the bitstream and its project go.")
    ] = Path("bitstream"),
    program: Annotated[bool, typer.Option("--program", help="Put the bitstream on the board.")] = False,
    baud: Annotated[int | None, typer.Option(help="The UART's rate; by default the board's fastest.")] = None,
    force: Force = False,
    as_json: AsJson = False,
    source: Source = None,
    gain: Gain = None,
    arch: Annotated[Arch | None, _core("By default, whichever fits.")] = None,
    lanes: Annotated[int | None, _core("By default, the fewest that keep up with the UART.", metavar="L")] = None,
    interval: Annotated[
        int | None,
        _core("The clocks for a time step or a pixel. By default, what a signal's rate allows.", metavar="N"),
    ] = None,
    reloadable: Annotated[bool, _core("Let `ramnet run` load other models.", "--reloadable")] = False,
    trainable: Annotated[bool, _core("Let it learn on the chip, too.", "--trainable")] = False,
    max_nodes: Annotated[int | None, _core("Room for the nodes of later models.", metavar="N")] = None,
    max_tuple_size: Annotated[int | None, _core("Room for their wires.", metavar="n")] = None,
    max_entry_bits: Annotated[int | None, _core("Room for their entries.", metavar="B")] = None,
    max_sets: Annotated[int | None, _core("Room for their sets of categories.", metavar="N")] = None,
    max_hidden_nodes: Annotated[int | None, _core("Room for the nodes of their hidden layers.", metavar="N")] = None,
    max_hidden_layers: Annotated[int | None, _core("Room for those layers.", metavar="N")] = None,
    max_keys: Annotated[int | None, _core("Room for the keys of each of their sparse tables.", metavar="N")] = None,
    counter_bits: Annotated[int | None, _core("The width of the counters that learn.", metavar="B")] = None,
) -> None:
    """Build a bitstream that answers over a board's serial port, or listens to a sensor.

    Example: ramnet build digits.ramnet --board icebreaker --program

    ramnet build sounds.ramnet --board icebreaker --source i2s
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
