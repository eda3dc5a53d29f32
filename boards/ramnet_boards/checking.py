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
from ramnet_boards.host import Connection, learned_labels
from ramnet_boards.monitor import Monitor, Report
from ramnet_boards.samples import sample_noun
from ramnet_boards.simulation.playback import Playback
from ramnet_sim.folded import Counters
from ramnet_sim.wording import describe_result

CHUNK_ROWS = 2048
"""The reference keeps every node's votes in memory, so it is given this many rows at a time."""


@dataclass(frozen=True)
class AnswerCheck:
    decisions: Array
    """The board's, as indices into the model's `answers`."""
    mismatches: int
    first_mismatch: str | None
    seconds: float
    scores: Array | None = None
    """The board's, if they were fetched."""


def check_answers(board: Connection, X: Table, *, scores: bool = True, progress: Progress = silent) -> AnswerCheck:
    """Run samples on the board, and compare each decision, and with `scores` each score, with the reference's."""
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
        given = None if results.scores is None else results.scores[at].tolist()
        first = (
            f"{sample_noun(network.schema)} {at} differs.\n"
            f"model: {describe_result(network, decisions[at], right[at].tolist())}\n"
            f"board: {describe_result(network, results.decisions[at], given, results.errors[at])}"
        )
    return AnswerCheck(results.decisions, int(wrong.sum()), first, seconds, results.scores)


def check_reports(
    reports: Monitor, playing: Playback, on_report: Callable[[Report], object] = lambda _: None
) -> AnswerCheck:
    """Compare what a virtual board that listens reports with the reference's results for the steps that it must get."""
    start, heard, noun = time.perf_counter(), [], sample_noun(reports.network.schema)
    for window in range(len(playing.windows)):
        on_report(report := next(reports))
        if report.window != window:
            raise CheckFailed(f"the board reported {noun} {report.window} where {window} was due.")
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
    board: Connection, X: Table, y: ArrayLike | None = None, *, clear: bool = False, progress: Progress = silent
) -> LearningResult:
    """Learn on a board that holds its model as loaded, and compare every counter with the reference's.

    A detector takes no `y`. With `clear`, the tables are emptied first.
    """
    network = board.network
    board.check_learns()
    labels = learned_labels(network, X, y)
    golden = Counters(network, board.device.capacity.counter_bits)
    if clear:
        board.device.clear()
        golden.clear()
    start = time.perf_counter()
    board.learn(X, y, progress)
    seconds, integers = time.perf_counter() - start, network.schema.convert(X).integers
    for rows in chunks(len(labels), CHUNK_ROWS):
        golden.run(np.asarray(integers[rows]), labels[rows])
    progress("Reading back", 0, None)
    pairs = zip(board.device.counts(network), golden.counts, strict=True)
    mismatches = sum(int((held != right).sum()) for held, right in pairs)
    return LearningResult(board.read_back(), sum(table.size for table in golden.counts), mismatches, seconds)
