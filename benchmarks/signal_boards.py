"""Models of signals on an iCEBreaker, front end included: `python -m benchmarks.signal_boards DATA_FOLDER`."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.measuring import table
from benchmarks.signals import load, trained
from ramnet import Windows
from ramnet.data import read_samples
from ramnet.network import Array, Network
from ramnet_boards import Playback, build, choose, virtual_board
from ramnet_boards.checking import AnswerCheck, check_answers, check_reports
from ramnet_boards.choice import Choice
from ramnet_boards.samples import Samples

MODELS = {"activity": (None, 300), "bearings": ("i2s", 300), "spoken-digits": ("i2s", 30)}
"""The source of each, and the test windows to simulate."""
CELLS = "logic", "block_rams", "large_rams", "multipliers"
HEADER = (
    *("Model", "Source", "Accuracy", "Logic cells", "Block RAMs", "SPRAMs", "Multipliers", "Fmax, MHz"),
    *("Clocks for a step", "Clocks between steps", "Mismatches"),
)


def through_the_microphone(choice: Choice, windows: Array, folder: Path) -> AnswerCheck:
    """Each window is written as a WAV file, and read as `ramnet run` reads it."""
    network, schema, gateware = choice.network, choice.network.schema, choice.gateware()
    assert schema.windowing and schema.windowing.rate
    for number, window in enumerate(windows):
        soundfile.write(folder / f"{number:05}.wav", window.astype(np.int16), round(schema.windowing.rate))
    playing = Playback.of(network, gateware, Samples.of(schema, read_samples(folder, schema)).recordings())
    with virtual_board(gateware, playing=playing) as board, board.listen(network) as reports:
        checked = check_reports(reports, playing)
    return AnswerCheck(checked.decisions[playing.nearest], checked.mismatches, checked.first_mismatch, checked.seconds)


def over_the_link(choice: Choice, windows: Array) -> AnswerCheck:
    with virtual_board(choice.gateware()) as board, board.connect(choice.network) as host:
        return check_answers(host, windows)


def measure(network: Network, X: Windows, y: Array, source: str | None, count: int) -> list[object]:
    choice = choose(network, "icebreaker", source=source)
    picked = np.linspace(0, len(y) - 1, count).astype(int)
    windows = np.asarray(network.schema.cut(X)[picked])
    with tempfile.TemporaryDirectory() as bitstream, tempfile.TemporaryDirectory() as sounds:
        figures = build(choice, bitstream).figures()
        checked = through_the_microphone(choice, windows, Path(sounds)) if source else over_the_link(choice, windows)
    labels, classes = network.predict(X), network.schema.class_indices(y)
    on_board, in_model = checked.decisions == classes[picked], network.schema.class_indices(labels) == classes
    print(
        f"{choice}: {on_board.sum()} of the {count} windows are right on the board, and {in_model[picked].sum()} in "
        f"the model. The simulation took {checked.seconds:.0f} s.",
        file=sys.stderr,
    )
    return [
        source or "link",
        f"{in_model.mean():.2%}",
        *(f"{figures[kind]['used']:,}" if kind in figures else 0 for kind in CELLS),
        figures["fmax_mhz"],
        *(f"{figures[name]:,}" for name in ("clocks_for_a_step", "clocks_between_steps")),
        f"{checked.mismatches} in {count}",
    ]


def main(folder: str) -> None:
    def row(name: str) -> list[object]:
        test = load(name, folder).test
        return [name, *measure(trained(f"{name}+icebreaker", folder), test.X, test.y, *MODELS[name])]

    table(HEADER, map(row, MODELS))


if __name__ == "__main__":
    main(sys.argv[1])
