"""`ramnet run`."""

import dataclasses
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ramnet.data import TextOptions
from ramnet.errors import CheckFailed, InputError
from ramnet_cli.arguments import AsJson, LabelColumn, LabelsFile, Model, NormalLabels, option
from ramnet_cli.console import progress_bar, say, say_changes, say_notes, show
from ramnet_cli.listening import Gain, Source, listen, play
from ramnet_cli.outputs import Force, Outputs
from ramnet_cli.text_options import with_text_options

if TYPE_CHECKING:
    from ramnet.data import Dataset
    from ramnet.network import Network, Schema
    from ramnet_boards.gateware.top import Gateware

VIRTUAL, LEARNING = "Without a board", "Changing the model on the chip"
MODEL_IS_FIXED = (
    "a board that listens takes no requests, so its model is fixed. Drop --learn, --threshold and --margin."
)


@with_text_options
def run(
    model: Model,
    data: Annotated[
        Path | None,
        typer.Argument(metavar="DATA", help="Samples, images or recordings. Leave it out for a board that listens."),
    ] = None,
    port: Annotated[
        str | None, typer.Option(metavar="PORT", help="The board's serial port, such as /dev/ttyUSB1.")
    ] = None,
    baud: Annotated[
        int | None, typer.Option(metavar="N", help="The UART's rate, if you gave one to `ramnet build`.")
    ] = None,
    rows: Annotated[int | None, typer.Option(metavar="N", min=1, help="Use only the first N samples.")] = None,
    scores: Annotated[bool, typer.Option(help="Fetch and check a classifier's scores, not only its class.")] = True,
    replace: Annotated[bool, typer.Option("--replace", help="Load the model over what a board has learned.")] = False,
    label: LabelColumn = None,
    labels: LabelsFile = None,
    normal: NormalLabels = None,
    as_json: AsJson = False,
    virtual: Annotated[
        str | None, option(VIRTUAL, "--virtual", "BOARD", "Simulate this board, or a folder from `ramnet build`.")
    ] = None,
    holding: Annotated[
        Path | None, option(VIRTUAL, "--holding", "MODEL", "Start with this other model on it, to try a reload.")
    ] = None,
    netlist: Annotated[bool, option(VIRTUAL, "--netlist", None, "Simulate the synthesized netlist.")] = False,
    source: Source = None,
    gain: Gain = None,
    threshold: Annotated[
        int | None, option(LEARNING, "--threshold", "SCORE", "Load a detector with this threshold for its alarm.")
    ] = None,
    margin: Annotated[
        int | None, option(LEARNING, "--margin", "SCORE", 'Load a model that may answer "unknown" with this margin.')
    ] = None,
    learn: Annotated[bool, option(LEARNING, "--learn", None, "Learn DATA on the chip, and check the tables.")] = False,
    clear: Annotated[bool, option(LEARNING, "--clear", None, "Empty the tables before learning.")] = False,
    output: Annotated[Path | None, option(LEARNING, "--output -o", "MODEL", "Save the changed model.")] = None,
    force: Force = False,
    *,
    text: TextOptions,
) -> None:
    """Run a model on a board, or on its simulation, and check every answer against the model.

    A board that listens to a sensor needs no DATA, and its results are shown as they come. Its simulation plays DATA.

    Example: ramnet run digits.ramnet test.csv --virtual icebreaker

    A board that listens: ramnet run sounds.ramnet --port /dev/ttyUSB1

    Its simulation: ramnet run sounds.ramnet pump.wav --virtual icebreaker --source i2s
    """
    if (port is None) == (virtual is None):
        raise InputError("give either --port, with a board's serial port, or --virtual, with a board's name.")
    if port and (holding or netlist):
        raise InputError("--holding and --netlist are for a simulated board. Use --virtual in place of --port.")
    if port and (source or gain):
        raise InputError("a real board has the source and the gain that it was built with. Drop --source and --gain.")
    if data is None and (virtual or learn):
        raise InputError("DATA is missing. Only a real board that listens to a sensor needs none.")
    if clear and not learn:
        raise InputError("--clear is for learning on the chip. Add --learn.")
    sets_limit = threshold is not None or margin is not None
    if output and not (learn or sets_limit):
        raise InputError("--output saves a model that was changed. Add --learn, --threshold or --margin.")
    if sets_limit and (data is None or source):
        raise InputError(MODEL_IS_FIXED)
    Outputs(model, data, labels, holding, force=force).check(output)

    from ramnet.network import Network
    from ramnet_boards import Connection, find_board, virtual_board
    from ramnet_boards.checking import check_answers, check_learning
    from ramnet_boards.samples import Samples, sample_noun

    network = Network.load(model)
    held = Network.load(holding) if holding else network if sets_limit else None
    network = _with_threshold_or_margin(network, threshold, margin)
    if normal and network.task != "anomaly":
        raise InputError("only a detector of anomalies has normal labels. Drop --normal.")
    if data is None:
        listen(network, str(port), baud, rows, as_json)
        return
    schema = dataclasses.replace(network.schema, normal=tuple(normal)) if normal else network.schema
    given = _read(schema, data, label, labels, text, need_labels=learn or bool(label or labels))
    say_notes(given.summary)
    samples = Samples.of(schema, given, rows)
    X = samples.X
    is_detector = network.task == "anomaly"
    learn_X, learn_y = (samples.normal(), None) if learn and is_detector else (X, samples.y)
    say_changes(network.schema.convert(X))
    if virtual:
        built = _built_design(virtual, is_described=bool(holding or baud or source or gain))
        gateware = built or _chosen_design(network, virtual, held, baud=baud, trainable=learn, source=source, gain=gain)
        cells = find_board(gateware.board) if netlist else None
        if gateware.listening and (learn or sets_limit):
            raise InputError(MODEL_IS_FIXED)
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
            learned = check_learning(board, learn_X, learn_y, clear=clear, progress=progress)
            figures |= {"learned": len(learn_X), "counters": learned.counters}
            if learned.mismatches:
                raise CheckFailed(f"{learned.mismatches:,} of the board's counters differ from the reference's.")
            board.network = learned.network
        if output:
            board.network.save(output)
        checked = check_answers(board, X, scores=scores, progress=progress)
        figures |= samples.figures(board.network, checked.decisions, checked.scores)
        figures[f"{sample_noun(schema)}s_per_second"] = len(X) / checked.seconds
        if not network.front_end:
            figures["link_limit"] = board.top_rate(board.request_kind(scores=scores))
        figures |= {"retries": board.link.retries, "vectors": len(X), "mismatches": checked.mismatches}
    show(figures, as_json)
    if virtual:
        outlook = "" if network.front_end else " A board would approach the link limit."
        say(f"note: the rate is the simulation's.{outlook}")
    if checked.first_mismatch:
        raise CheckFailed(checked.first_mismatch)


def _read(
    schema: "Schema", data: Path, label: str | None, labels: Path | None, text: TextOptions, need_labels: bool
) -> "Dataset":
    """With labels or targets, if the file has any that the model can be measured by."""
    from ramnet.data import read_samples
    from ramnet.network.labels import in_order
    from ramnet.network.normal import normal_labels

    try:
        given = read_samples(data, schema, label=label, labels=labels, need_labels=True, text=text)
        if schema.task == "anomaly" and len(given.y):
            normal_labels(in_order(set(given.y.tolist())), schema.normal)  # It refuses labels that are not clear.
        return given
    except InputError as error:
        if need_labels:
            raise
        unlabelled = read_samples(data, schema, text=text)
        figure = {"classification": "accuracy", "regression": "RMSE", "anomaly": "AUC"}[schema.task]
        say(f"note: no {figure}, since {error}")
        return unlabelled


def _with_threshold_or_margin(network: "Network", threshold: int | None, margin: int | None) -> "Network":
    """Either is the bias of the last score."""
    from ramnet.stages import Alarm, ClearLead

    if threshold is not None and not isinstance(network.output, Alarm):
        raise InputError("only a detector of anomalies has a threshold. Drop --threshold.")
    if margin is not None and not isinstance(network.output, ClearLead):
        raise InputError("only a model that was trained with --unknown has a margin. Drop --margin.")
    limit = margin if threshold is None else threshold
    return network if limit is None else network.replace(bias=[*network.bias[:-1].tolist(), limit])


def _built_design(virtual: str, is_described: bool) -> "Gateware | None":
    """The design in the folder that --virtual names, if it names one."""
    from ramnet_boards.gateware.top import Gateware

    if not (Path(virtual) / Gateware.FILE).exists():
        return None
    if is_described:
        raise InputError(
            f"the design in {virtual} is simulated as it was built. Drop --holding and --baud, --source and --gain."
        )
    return Gateware.read(Path(virtual))


def _chosen_design(network: "Network", board: str, held: "Network | None", **settings: Any) -> "Gateware":
    """A design for the network, or a reloadable one that starts with the model `held` and has room for both."""
    from ramnet_boards import choose
    from ramnet_hdl.folded import room_for

    if held:
        settings |= {"reloadable": True, **room_for(held, network)}
    choice = choose(held or network, board, **settings)
    say(f"simulating a {choice} on the {choice.board.name}")
    return choice.gateware()
