"""Running a model over a data file, for the commands that predict, evaluate and report."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ramnet import InputError, Network
from ramnet.data import Dataset, TextOptions
from ramnet.data.labels import join_labels
from ramnet.data.samples import SampleFile
from ramnet.data.signals.reading import read_for_model
from ramnet.metrics import AnyEvaluation, evaluate_scores
from ramnet.metrics.classes import Confidence
from ramnet.network import Array, Converted
from ramnet.network.columns import take_rows
from ramnet.threads import chunks, map_threads
from ramnet_cli.console import progress_bar, say_changes, say_notes

PIECE_VALUES = 1 << 21
PIECE_WINDOWS = 1 << 13
PIECES_AT_ONCE = 16
SMALL_JOB = 50_000_000
"""Up to this many votes, the reference has finished before the compiled engine could have loaded."""
VOTES_A_PIXEL = 100
"""About what the reference's convolutions take for each channel of each pixel."""


@dataclass(frozen=True)
class Scored:
    decisions: Array
    scores: Array
    """(samples, scores), or (samples, 0) if they were not kept."""
    y: Array
    files: tuple[str, ...]
    image_shape: tuple[int, ...] | None
    ids: tuple[tuple[str, Array], ...] = ()
    """The line numbers and copied columns that were asked for, then a window's recording and start, by name."""
    evaluation: AnyEvaluation | None = None
    """If labels were asked for."""


def score_file(
    network: Network,
    path: Path,
    *,
    label: str | None = None,
    labels: Path | None = None,
    need_labels: bool = False,
    normal: Sequence[str] = (),
    keep_scores: bool = False,
    text: TextOptions | None = None,
    ids: Sequence[str] = (),
    line_numbers: bool = False,
    group: str | None = None,
) -> Scored:
    """Score a file of any size, and say which rows were skipped and what the input rules had to change."""
    results = _Results(network, keep_scores, need_labels, normal)
    if network.schema.is_signal:
        with progress_bar() as progress:
            data = read_for_model(
                path, network.schema, normal, label=label, labels=labels, need_labels=need_labels, group=group,
                ids=ids, line_numbers=line_numbers, text=text, progress=progress,
            )  # fmt: skip
        _score_windows(network, data, results)
        return results.scored((), None, data.ids)
    check_no_group(group)
    changes, files, copied, n_rows = list[Converted](), list[str](), [], 0
    file = SampleFile(path, network.schema, label=label, labels=labels, text=text, normal=normal)
    with progress_bar() as progress:
        for part in file.chunks(need_labels=need_labels, ids=ids, line_numbers=line_numbers):
            n_rows += len(part.X)
            changes += _score_rows(network, part, results, _is_small(network, n_rows))
            files += part.files
            copied.append([cells for _, cells in part.ids])
            progress(f"{n_rows:,} rows", 0, None)
    say_notes(file.describe_skipped())
    say_changes(*changes)
    joined = tuple(zip((name for name, _ in part.ids), map(np.concatenate, zip(*copied, strict=True)), strict=True))
    return results.scored(tuple(files), part.image_shape, joined)


def check_no_group(group: str | None) -> None:
    """For a model that takes no signal."""
    if group is not None:
        raise InputError("--group ends a signal's recordings, but this model takes single rows. Leave it out.")


class _Results:
    """What is kept of scores that come in pieces. A classifier's are let go unless they were asked for."""

    def __init__(self, network: Network, keep_scores: bool, need_labels: bool, normal: Sequence[str]) -> None:
        self._network, self._need_labels, self._normal = network, need_labels, normal
        self._keep = keep_scores or network.output.always_gives_scores
        self._confidence = Confidence(network) if need_labels and network.classes else None
        self._pieces: list[tuple[Array, Array, Array]] = []

    def add(self, decisions: Array, scores: Array, y: Array) -> None:
        if self._confidence:
            self._confidence.add(scores, y)
        kept = scores if self._keep else np.empty((len(scores), 0), dtype=scores.dtype)
        self._pieces.append((decisions.astype(np.uint16), kept, y))

    def scored(
        self, files: tuple[str, ...], image_shape: tuple[int, ...] | None, ids: tuple[tuple[str, Array], ...]
    ) -> Scored:
        decided, kept, labels = zip(*self._pieces, strict=True)
        decisions, scores, y = np.concatenate(decided), np.concatenate(kept), join_labels(labels)
        evaluation: AnyEvaluation | None = None
        if self._confidence:
            evaluation = self._confidence.evaluation(y, decisions)
        elif self._need_labels:
            evaluation = evaluate_scores(self._network, scores, y, normal=self._normal)
        if self._normal and not len(y):
            raise InputError("--normal names a label, but the data has none. Give --label, or leave out --normal.")
        return Scored(decisions, scores, y, files, image_shape, ids, evaluation)


def _score_windows(network: Network, data: Dataset, results: _Results) -> None:
    say_notes(data.summary)
    converted = network.schema.convert(data.X)
    say_changes(converted)
    with progress_bar() as progress:
        for windows in chunks(len(data.X), PIECE_WINDOWS):
            progress("windows", windows.start, len(data.X))
            scores = network.engine.scores(converted.integers[windows])
            results.add(network.output.apply(scores), scores, data.y[windows])


def _is_small(network: Network, n_rows: int) -> bool:
    votes = n_rows * (network.n_nodes * network.n_scores + len(network.encoder))
    if network.schema.image_shape:
        votes += n_rows * network.schema.sample_size * VOTES_A_PIXEL
    return votes + network.table_bits <= SMALL_JOB


def _score_rows(network: Network, data: Dataset, results: _Results, small: bool) -> list[Converted]:
    """Add the rows to the `results`, and give the counts of what the input rules changed."""
    evaluate = network.reference_scores if small else network.engine.scores

    def work(rows: slice) -> tuple[Array, Array, Converted]:
        converted = network.schema.convert(take_rows(data.X, rows))
        scores = evaluate(converted.integers)
        return network.output.apply(scores), scores, converted._replace(integers=np.empty(0))

    changes = []
    pieces = chunks(len(data.X), max(PIECE_VALUES // max(math.prod(data.X.shape[1:]), network.n_scores), 512))
    for some in chunks(len(pieces), PIECES_AT_ONCE):
        for rows, (decisions, scores, changed) in zip(pieces[some], map_threads(work, pieces[some]), strict=True):
            results.add(decisions, scores, data.y[rows])
            changes.append(changed)
    return changes
