"""What `ramnet run` gives a board of a file."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from ramnet.data import Dataset
from ramnet.metrics import Evaluation
from ramnet.network import Array, Schema
from ramnet.network.columns import Table, take_rows
from ramnet.windows import Windows


@dataclass(frozen=True)
class Samples:
    """A table's rows, or every window of a signal's recordings, also those of mixed labels."""

    schema: Schema
    X: Table
    y: Array
    labelled: Array
    """The index in `X` of each label's sample."""
    bounds: Array
    """For a signal, where each recording starts in `X.signal`, and where the last ends."""

    @classmethod
    def of(cls, schema: Schema, data: Dataset, most: int | None = None) -> Self:
        """The first `most` of them."""
        if schema.windowing is None or data.recordings is None:
            return cls(
                schema, take_rows(data.X, slice(most)), data.y[:most], np.arange(len(data.y))[:most], np.empty(0)
            )
        bounds, window = np.asarray(data.recordings.bounds), schema.windowing.window
        each = [first + schema.windowing.starts(stop - first) for first, stop in pairwise(bounds.tolist())]
        starts = np.concatenate(each)[:most]
        labelled_starts = schema.cut(data.X).starts[: len(data.y)]
        is_kept, end = labelled_starts <= starts[-1], starts[-1] + window
        windows = Windows(take_rows(data.recordings.steps, slice(end)), starts, window)
        labelled = np.searchsorted(starts, labelled_starts[is_kept])
        return cls(schema, windows, data.y[is_kept], labelled, np.append(bounds[bounds < end], end))

    def recordings(self) -> list[Array]:
        """Each recording's (steps, channels) integers."""
        return np.split(self.schema.convert_rows(self.schema.cut(self.X).signal).integers, self.bounds[1:-1])

    def accuracy(self, decisions: Array) -> float:
        """Of a class index for each sample."""
        return Evaluation.of_labels(self.schema.classes, self.y, decisions[self.labelled]).accuracy
