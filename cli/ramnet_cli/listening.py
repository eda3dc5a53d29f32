"""`ramnet run` for a board that listens to a sensor."""

import json
from collections.abc import Iterable
from contextlib import ExitStack
from itertools import islice
from typing import TYPE_CHECKING, Annotated, Any

from ramnet.errors import CheckFailed, InputError
from ramnet_cli.arguments import option
from ramnet_cli.console import printable, progress_bar, say, show

if TYPE_CHECKING:
    from ramnet.network import Network
    from ramnet_boards import Board
    from ramnet_boards.gateware.top import Gateware
    from ramnet_boards.monitor import Report
    from ramnet_boards.samples import Samples

LISTENING = "Listening to a sensor"
Source = Annotated[
    str | None, option(LISTENING, "--source", "SOURCE", "i2s for a microphone, or your own as module:Component.")
]
Gain = Annotated[int | None, option(LISTENING, "--gain", "N", "A microphone's gain: a power of two, 16 by default.")]


def listen(network: "Network", port: str, baud: int | None, most: int | None, as_json: bool) -> None:
    """Show a real board's reports as they come, until there were `most` or the user interrupts."""
    from ramnet_boards import Monitor
    from ramnet_boards.samples import sample_noun

    with Monitor(network, port, baud=baud) as reports:
        say(f"listening on {port}. Stop with Ctrl-C.")
        lost = 0
        for count, report in enumerate(islice(reports, most)):
            if reports.lost > lost:
                latest = f"{sample_noun(network.schema)} {report.window}"
                say(f"note: {reports.lost - lost:,} of the reports before {latest} did not arrive.")
                lost = reports.lost
            if as_json:
                print(json.dumps(_fields(network, report)), flush=True)
            else:
                _print(network, report, is_first=count == 0)


def play(network: "Network", gateware: "Gateware", cells: "Board | None", samples: "Samples", as_json: bool) -> None:
    """Play recordings or images to a virtual board, show its reports, and check them all."""
    from ramnet_boards import Playback, virtual_board
    from ramnet_boards.checking import check_reports
    from ramnet_boards.samples import sample_noun
    from ramnet_boards.sources import I2S

    assert gateware.listening
    if not gateware.options.scores:
        raise InputError(f"{gateware.board} has no UART, so it reports nothing to check. Use --virtual icebreaker.")
    playing = Playback.of(network, gateware, samples.recordings())
    count, noun = len(playing.windows), sample_noun(network.schema)
    if gateware.listening.source != I2S:
        steps = "The images' pixels" if network.schema.image_shape else "The recordings' steps"
        say(f"note: {gateware.listening.source} is not simulated. {steps} take its place.")
    say(f"playing {count:,} {noun}{'' if count == 1 else 's'}, clock by clock. For fewer, give --rows.")
    with ExitStack() as stack:
        with progress_bar() as progress:
            progress("Building the simulation", 0, None)
            board = stack.enter_context(virtual_board(gateware, playing=playing, netlist=cells))
        reports = stack.enter_context(board.listen(network))
        if as_json:
            progress = stack.enter_context(progress_bar())
            checked = check_reports(reports, playing, lambda report: progress("Listening", report.window + 1, count))
        else:
            checked = check_reports(reports, playing, lambda report: _print(network, report, report.window == 0))
    assert checked.scores is not None
    figures: dict[str, Any] = {"source": gateware.listening.source}
    figures |= samples.figures(network, checked.decisions[playing.nearest], checked.scores[playing.nearest])
    show(figures | {"vectors": count, "mismatches": checked.mismatches}, as_json)
    if checked.first_mismatch:
        raise CheckFailed(checked.first_mismatch)


def _seconds(network: "Network", report: "Report") -> float:
    """When the window ended, from the board's first step, at the model's rate."""
    windowing = network.schema.windowing
    assert windowing and windowing.rate
    return (report.window * windowing.hop + windowing.window) / windowing.rate


def _answer(network: "Network", report: "Report") -> dict[str, Any]:
    """In the columns of `ramnet predict`. A flagged window has None in each."""
    import numpy as np

    from ramnet_cli.answers import answer_columns

    columns = answer_columns(network, np.array([0 if report.flagged else report.decision]), report.scores[None])
    return {name: None if report.flagged else cells.tolist()[0] for name, cells in columns.items()}


def _fields(network: "Network", report: "Report") -> dict[str, Any]:
    if network.schema.image_shape:
        place: dict[str, Any] = {"image": report.window}
    else:
        place = {"window": report.window, "seconds": _seconds(network, report)}
    return {
        **place,
        "peak": report.peak,
        **_answer(network, report),
        "scores": None if report.flagged else report.scores.tolist(),
    }


def _print(network: "Network", report: "Report", is_first: bool) -> None:
    answer = _answer(network, report)

    def line(cells: Iterable[object]) -> str:
        return "  ".join(f"{printable(cell):<{max(len(name), 12)}}" for name, cell in zip(answer, cells, strict=True))

    if network.schema.image_shape:
        title, place, steps = f"{'image':>6}", f"{report.window:>6}", "pixels"
    else:
        title, steps = f"{'window':>6}  {'seconds':>8}", "steps"
        place = f"{report.window:>6}  {_seconds(network, report):>8.2f}"
    if is_first:
        print(f"{title}  {'peak':>6}  {line(answer).rstrip()}")
    cells = (f"{cell:.7g}" if network.task == "regression" else cell for cell in answer.values())
    text = f"(flagged: the source's {steps} came too fast)" if report.flagged else line(cells).rstrip()
    print(f"{place}  {report.peak:>6.1%}  {text}", flush=True)
