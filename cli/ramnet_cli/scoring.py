"""Running a model over a data file, for the commands that predict, evaluate and report."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ramnet import InputError, Network
from ramnet.data import Dataset, TextOptions
from ramnet.data.labels import join_labels
from ramnet.data.samples import SampleFile
from ramnet.data.signals.reading import read_for_model
from ramnet.network import Array, Converted
from ramnet.network.columns import Table, take_rows
from ramnet.threads import chunks, map_threads
from ramnet_cli.console import progress_bar, say, say_changes

PIECE_VALUES = 1 << 21
PIECE_WINDOWS = 1 << 13
SMALL_JOB = 50_000_000
"""Up to this many votes, the reference has finished before the compiled engine could have loaded."""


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


def score_file(
    network: Network,
    path: Path,
    *,
    label: str | None = None,
    labels: Path | None = None,
    need_labels: bool = False,
    keep_scores: bool = False,
    text: TextOptions | None = None,
    ids: Sequence[str] = (),
    line_numbers: bool = False,
    group: str | None = None,
) -> Scored:
    """Score a file of any size, and say which rows were skipped and what the input rules had to change."""
    if network.schema.windowing:
        with progress_bar() as progress:
            data = read_for_model(
                path, network.schema, label=label, labels=labels, need_labels=need_labels, group=group, ids=ids,
                line_numbers=line_numbers, text=text, progress=progress,
            )  # fmt: skip
        return _score_windows(network, data, keep_scores)
    if group is not None:
        raise InputError("--group ends a signal's recordings, but this model takes single rows. Leave it out.")
    pieces: list[tuple[Array, Array, Converted]] = []
    y, files, copied, n_rows = [], list[str](), [], 0
    file = SampleFile(path, network.schema, label=label, labels=labels, text=text)
    with progress_bar() as progress:
        for part in file.chunks(need_labels=need_labels, ids=ids, line_numbers=line_numbers):
            n_rows += len(part.X)
            pieces += _score(network, part.X, keep_scores, _is_small(network, n_rows))
            y.append(part.y)
            files += part.files
            copied.append([cells for _, cells in part.ids])
            progress(f"{n_rows:,} rows", 0, None)
    decisions, scores, changes = zip(*pieces, strict=True)
    for note in file.describe_skipped():
        say(f"note: {note}")
    say_changes(*changes)
    joined = tuple(zip((name for name, _ in part.ids), map(np.concatenate, zip(*copied, strict=True)), strict=True))
    return Scored(
        np.concatenate(decisions), np.concatenate(scores), join_labels(y), tuple(files), part.image_shape, joined
    )


def _score_windows(network: Network, data: Dataset, keep_scores: bool) -> Scored:
    for note in data.summary:
        say(f"note: {note}")
    converted = network.schema.convert(data.X)
    say_changes(converted)
    decisions, kept = [], []
    with progress_bar() as progress:
        for windows in chunks(len(data.X), PIECE_WINDOWS):
            progress("windows", windows.start, len(data.X))
            scores = network.engine.scores(converted.integers[windows])
            decisions.append(network.output.apply(scores).astype(np.uint16))
            kept.append(scores if keep_scores else np.empty((len(scores), 0), dtype=scores.dtype))
    return Scored(np.concatenate(decisions), np.concatenate(kept), data.y, (), None, data.ids)


def _is_small(network: Network, n_rows: int) -> bool:
    votes = n_rows * (network.n_nodes * network.n_scores + len(network.encoder))
    return votes + network.table_bits <= SMALL_JOB


def _score(network: Network, X: Table, keep_scores: bool, small: bool) -> list[tuple[Array, Array, Converted]]:
    evaluate = network.reference_scores if small else network.engine.scores

    def work(rows: slice) -> tuple[Array, Array, Converted]:
        converted = network.schema.convert(take_rows(X, rows))
        scores = evaluate(converted.integers)
        kept = scores if keep_scores else np.empty((len(scores), 0), dtype=scores.dtype)
        return network.output.apply(scores).astype(np.uint16), kept, converted._replace(integers=np.empty(0))

    return map_threads(work, chunks(len(X), max(PIECE_VALUES // max(X.shape[1], network.n_scores), 512)))
