from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ramnet.data import TextOptions
from ramnet.errors import CheckFailed, InputError
from ramnet_cli.arguments import AsJson, LabelColumn, LabelsFile, Model, option
from ramnet_cli.console import progress_bar, say, say_changes, show
from ramnet_cli.listening import Gain, Source, listen, play
from ramnet_cli.outputs import Force, Outputs
from ramnet_cli.text_options import with_text_options

if TYPE_CHECKING:
    from ramnet.data import Dataset
    from ramnet.network import Network
    from ramnet_boards.gateware.top import Gateware

VIRTUAL, LEARNING = "Without a board", "Learning on the chip"


@with_text_options
def run(
    model: Model,
    data: Annotated[
        Path | None,
        typer.Argument(metavar="[DATA]", help="Samples or recordings to send. Leave it out for a board that listens."),
    ] = None,
    port: Annotated[
        str | None, typer.Option(metavar="P", help="The board's serial port, such as /dev/ttyUSB1.")
    ] = None,
    baud: Annotated[int | None, typer.Option(help="Needed only if `ramnet build` was given it.")] = None,
    rows: Annotated[int | None, typer.Option(metavar="N", min=1, help="Use only the first N rows or windows.")] = None,
    scores: Annotated[bool, typer.Option(help="Fetch and check every score, not only the class.")] = True,
    replace: Annotated[bool, typer.Option("--replace", help="Load the model over what a board has learned.")] = False,
    label: LabelColumn = None,
    labels: LabelsFile = None,
    as_json: AsJson = False,
    virtual: Annotated[
        str | None, option(VIRTUAL, "--virtual", "B", "Simulate this board, or a folder from `ramnet build`.")
    ] = None,
    holding: Annotated[
        Path | None, option(VIRTUAL, "--holding", "MODEL", "Start it reloadable, with this other model.")
    ] = None,
    netlist: Annotated[bool, option(VIRTUAL, "--netlist", None, "Simulate the synthesized cells.")] = False,
    source: Source = None,
    gain: Gain = None,
    learn: Annotated[bool, option(LEARNING, "--learn", None, "Learn DATA first, and check every counter.")] = False,
    clear: Annotated[bool, option(LEARNING, "--clear", None, "Learn from empty tables.")] = False,
    output: Annotated[Path | None, option(LEARNING, "--output -o", "MODEL", "Save what was learned.")] = None,
    force: Force = False,
    *,
    text: TextOptions,
) -> None:
    """Classify on a board, or on its simulation, and check every answer against the model.

    A board that listens to a sensor takes no DATA, and its results are shown as they come. A virtual one hears DATA.

    Example: ramnet run digits.ramnet test.csv --virtual icebreaker

    ramnet run sounds.ramnet --port /dev/ttyUSB1

    ramnet run sounds.ramnet pump.wav --virtual icebreaker --source i2s
    """
    if (port is None) == (virtual is None):
        raise InputError("give either --port, with a board's serial port, or --virtual, with a board's name.")
    if port and (holding or netlist):
        raise InputError("--holding and --netlist are for a simulated board. Use --virtual in place of --port.")
    if port and (source or gain):
        raise InputError("a real board has the source and the gain that it was built with. Drop --source and --gain.")
    if data is None and (virtual or learn):
        raise InputError("DATA is missing. Only a real board that listens to a sensor needs none.")
    if (clear or output) and not learn:
        raise InputError("--clear and --output are for learning on the chip. Add --learn.")
    Outputs(model, data, labels, holding, force=force).check(output)

    from ramnet.network import Network
    from ramnet_boards import Connection, find_board, virtual_board
    from ramnet_boards.checking import check_answers, check_learning
    from ramnet_boards.protocol import Kind
    from ramnet_boards.samples import Samples

    network = Network.load(model)
    if data is None:
        listen(network, str(port), baud, rows, as_json)
        return
    given = _read(network, data, label, labels, text, need_labels=learn or bool(label or labels))
    for line in given.summary:
        say(f"note: {line}")
    samples = Samples.of(network.schema, given, rows)
    X, y = samples.X, samples.y
    say_changes(network.schema.convert(X))
    if virtual:
        gateware = _gateware(network, virtual, holding, baud, learn, source, gain)
        cells = find_board(gateware.board) if netlist else None
        if gateware.listening:
            play(network, gateware, cells, samples, as_json)
            return
    figures: dict[str, Any] = {}
    with ExitStack() as stack:
        progress = stack.enter_context(progress_bar())
        if virtual:
            progress("Building the simulation", 0, None)
            board = stack.enter_context(virtual_board(gateware, netlist=cells)).connect(network)
        else:
            progress("Connecting", 0, None)
            board = Connection(network, str(port), baud=baud, replace=replace)
        stack.enter_context(board)
        figures |= {"baud": board.baud, "loaded": board.loaded}
        if learn:
            learned = check_learning(board, X, y, clear=clear, progress=progress)
            figures |= {"learned": len(X), "counters": learned.counters}
            if learned.mismatches:
                raise CheckFailed(f"{learned.mismatches:,} of the board's counters differ from the reference's.")
            if output:
                learned.network.save(output)
            board.network = learned.network
        checked = check_answers(board, X, scores=scores, progress=progress)
        if len(y):
            figures["accuracy"] = samples.accuracy(checked.decisions)
        if network.front_end:
            figures["windows_per_second"] = len(X) / checked.seconds
        else:
            figures["samples_per_second"] = len(X) / checked.seconds
            figures["link_limit"] = board.top_rate(Kind.SCORE if scores else Kind.DECIDE)
        figures |= {"retries": board.link.retries, "vectors": len(X), "mismatches": checked.mismatches}
    show(figures, as_json)
    if virtual:
        outlook = "" if network.front_end else " A board would approach the link limit."
        say(f"note: the rate is the simulation's.{outlook}")
    if checked.first_mismatch:
        raise CheckFailed(checked.first_mismatch)


def _read(
    network: "Network", data: Path, label: str | None, labels: Path | None, text: TextOptions, need_labels: bool
) -> "Dataset":
    """With labels, if the file has any."""
    from ramnet.data import read_samples

    try:
        return read_samples(data, network.schema, label=label, labels=labels, need_labels=True, text=text)
    except InputError as error:
        if need_labels:
            raise
        unlabelled = read_samples(data, network.schema, text=text)
        say(f"note: no accuracy, since {error}")
        return unlabelled


def _gateware(
    network: "Network",
    virtual: str,
    holding: Path | None,
    baud: int | None,
    learn: bool,
    source: str | None,
    gain: int | None,
) -> "Gateware":
    from ramnet.network import Network
    from ramnet_boards import choose
    from ramnet_boards.gateware.top import Gateware

    if (Path(virtual) / Gateware.FILE).exists():
        if holding or baud or source or gain:
            raise InputError(
                f"the design in {virtual} is simulated as it was built. Drop --holding and --baud, --source and --gain."
            )
        return Gateware.read(Path(virtual))
    held, room = network, {}
    if holding:
        held = Network.load(holding)
        nodes = [*held.nodes, *network.nodes]
        tables = [node.table for node in nodes]
        room = {
            "max_nodes": max(len(held.nodes), len(network.nodes)),
            "max_tuple_size": max(len(node.wires) for node in nodes),
            "max_entry_bits": max(1 if table.one_bit else max(table.entry_bits, 2) for table in tables),
        }
    choice = choose(
        held, virtual, baud=baud, source=source, gain=gain, reloadable=bool(holding), trainable=learn, **room
    )
    say(f"simulating a {choice} on the {choice.board.name}")
    return choice.gateware()
