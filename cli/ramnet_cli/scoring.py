"""Running a model over a data file, for the commands that predict, evaluate and report."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ramnet import Network
from ramnet.data import TextOptions, sample_chunks
from ramnet.data.labels import join_labels
from ramnet.network import Array, Converted, reference
from ramnet.network.columns import Table, take_rows
from ramnet.threads import chunks, map_threads
from ramnet_cli.console import progress_bar, say_changes

PIECE_VALUES = 1 << 21
SMALL_JOB = 50_000_000
"""Up to this many votes, the reference has finished before the compiled engine could have loaded."""


@dataclass(frozen=True)
class Scored:
    decisions: Array
    scores: Array
    """(samples, classes), or (samples, 0) if they were not kept."""
    y: Array
    files: tuple[str, ...]
    image_shape: tuple[int, ...] | None


def score_file(
    network: Network,
    path: Path,
    *,
    label: str | None = None,
    labels: Path | None = None,
    need_labels: bool = False,
    keep_scores: bool = False,
    text: TextOptions | None = None,
) -> Scored:
    """Score a file of any size, and say what the input rules had to change."""
    pieces: list[tuple[Array, Array, Converted]] = []
    y, n_rows = [], 0
    with progress_bar() as progress:
        for part in sample_chunks(path, network.schema, label=label, labels=labels, need_labels=need_labels, text=text):
            n_rows += len(part.X)
            pieces += _score(network, part.X, keep_scores, _is_small(network, n_rows))
            y.append(part.y)
            progress(f"{n_rows:,} rows", 0, None)
    decisions, scores, changes = zip(*pieces, strict=True)
    say_changes(*changes)
    return Scored(np.concatenate(decisions), np.concatenate(scores), join_labels(y), part.files, part.image_shape)


def _is_small(network: Network, n_rows: int) -> bool:
    votes = n_rows * (network.n_nodes * len(network.classes) + len(network.encoder))
    return votes + network.table_bits <= SMALL_JOB


def _score(network: Network, X: Table, keep_scores: bool, small: bool) -> list[tuple[Array, Array, Converted]]:
    evaluate = network.reference_scores if small else network.engine.scores

    def work(rows: slice) -> tuple[Array, Array, Converted]:
        converted = network.schema.convert(take_rows(X, rows))
        scores = evaluate(converted.integers)
        kept = scores if keep_scores else np.empty((len(scores), 0), dtype=scores.dtype)
        return reference.decide(scores).astype(np.uint16), kept, converted._replace(integers=np.empty(0))

    return map_threads(work, chunks(len(X), max(PIECE_VALUES // max(X.shape[1], len(network.classes)), 512)))
