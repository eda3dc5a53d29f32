"""Running data through a board, and comparing its answers with the model's."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from ramnet.errors import CheckFailed
from ramnet.network import Array, Network
from ramnet.network.columns import Table
from ramnet.progress import Progress, silent
from ramnet.stages import Results
from ramnet.threads import chunks
from ramnet.windows import Windows
from ramnet_boards.host import Connection
from ramnet_boards.monitor import Monitor, Report
from ramnet_boards.simulation.playback import Playback
from ramnet_sim.folded import Counters

CHUNK_ROWS = 2048
"""The reference keeps every node's votes in memory, so it is given this many rows at a time."""


@dataclass(frozen=True)
class AnswerCheck:
    decisions: Array
    """The board's class indices."""
    mismatches: int
    first_mismatch: str | None
    seconds: float


def check_answers(board: Connection, X: Table, *, scores: bool = True, progress: Progress = silent) -> AnswerCheck:
    """Classify on the board, and compare each class, and with `scores` each score, with the plain reference's."""
    start = time.perf_counter()
    results = board.results(X, scores=scores, progress=progress)
    return compare(board.network, board.network.schema.convert(X).integers, results, time.perf_counter() - start)


def compare(network: Network, integers: Array | Windows, results: Results, seconds: float) -> AnswerCheck:
    """A board's results for these samples or windows, against the plain reference's."""
    parts = chunks(len(integers), CHUNK_ROWS)
    right = np.concatenate([network.reference_scores(cast(Array, integers[rows])) for rows in parts])
    decisions = network.output.apply(right)
    wrong = results.errors | (results.decisions != decisions)
    if results.scores is not None:
        wrong |= (results.scores != right).any(axis=1)
    first = None
    if wrong.any():
        at = int(wrong.argmax())
        what, answer = (
            "window" if network.front_end else "sample",
            "flagged" if results.errors[at] else results.decisions[at],
        )
        first = f"{what} {at} is class index {decisions[at]} in the model, and {answer} on the board."
        if results.scores is not None:
            first += f"\nmodel: {right[at].tolist()}\nboard: {results.scores[at].tolist()}"
    return AnswerCheck(results.decisions, int(wrong.sum()), first, seconds)


def check_reports(
    reports: Monitor, playing: Playback, on_report: Callable[[Report], object] = lambda _: None
) -> AnswerCheck:
    """Compare what a virtual board that listens reports with the reference's results for the steps that it must get."""
    start, heard = time.perf_counter(), []
    for window in range(len(playing.windows)):
        on_report(report := next(reports))
        if report.window != window:
            raise CheckFailed(f"the board reported window {report.window} where {window} was due.")
        heard.append((report.decision, report.flagged, report.scores))
    results = Results(*map(np.array, zip(*heard, strict=True)))
    return compare(reports.network, playing.windows, results, time.perf_counter() - start)


@dataclass(frozen=True)
class LearningResult:
    network: Network
    """As read back from the board."""
    counters: int
    mismatches: int
    seconds: float


def check_learning(
    board: Connection, X: Table, y: ArrayLike, *, clear: bool = False, progress: Progress = silent
) -> LearningResult:
    """Learn on a board that holds its model as loaded, and compare every counter with the reference's.

    With `clear`, the tables are emptied first.
    """
    network = board.network
    labels = network.schema.class_indices(y)
    board.check_learns()
    golden = Counters(network, board.device.capacity.counter_bits)
    if clear:
        board.device.clear()
        golden.clear()
    start = time.perf_counter()
    board.learn(X, y, progress)
    seconds, integers = time.perf_counter() - start, network.integers(X)
    for rows in chunks(len(X), CHUNK_ROWS):
        golden.run(integers[rows], labels[rows])
    progress("Reading back", 0, None)
    pairs = zip(board.device.counts(network), golden.counts, strict=True)
    mismatches = sum(int((held != right).sum()) for held, right in pairs)
    return LearningResult(board.read_back(), sum(table.size for table in golden.counts), mismatches, seconds)
