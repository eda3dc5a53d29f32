"""What `ramnet run` gives a board of a file."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np

from ramnet.data import Dataset
from ramnet.data.labels import some
from ramnet.errors import InputError
from ramnet.metrics import Evaluation, evaluate_scores
from ramnet.network import Array, Network, Schema
from ramnet.network.columns import Table, take_rows
from ramnet.network.labels import class_indices, in_order
from ramnet.network.normal import normal_labels
from ramnet.stages import ClearLead
from ramnet.windows import Windows


def sample_noun(schema: Schema) -> str:
    """What a board gives one result for."""
    return "image" if schema.image_shape else "window" if schema.is_signal else "sample"


@dataclass(frozen=True)
class Samples:
    """A table's rows, images, or every window of a signal's recordings, also those of mixed labels."""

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
        """Each recording's (steps, channels) integers. Images make one recording of their pixels."""
        return np.split(self.schema.convert_rows(self.schema.cut(self.X).signal).integers, self.bounds[1:-1])

    def normal(self) -> Table:
        """The samples that a detector may learn: those with a normal label, or all if there are no labels."""
        if not len(self.y):
            return self.X
        labels = in_order(set(self.y.tolist()))
        normal = normal_labels(labels, self.schema.normal)
        rows = self.labelled[np.array([label in normal for label in labels])[class_indices(labels, self.y)]]
        if not len(rows):
            raise InputError(f"none of the labels ({some(labels)}) is normal. Say which is with --normal LABEL.")
        return replace(self.X, starts=self.X.starts[rows]) if isinstance(self.X, Windows) else take_rows(self.X, rows)

    def figures(self, network: Network, decisions: Array, scores: Array | None) -> dict[str, Any]:
        """The main figures of a board's results for these samples. A classifier's need no scores."""
        rows = self.labelled if len(self.y) else slice(None)
        if network.task != "classification":
            assert scores is not None
            if network.task == "regression" and not len(self.y):
                return {}
            return evaluate_scores(network, scores[rows], self.y, normal=self.schema.normal).headline()
        figures = {}
        if len(self.y):
            figures["accuracy"] = Evaluation.of_labels(network.classes, self.y, decisions[rows]).accuracy
        if isinstance(network.output, ClearLead):
            figures["unknown_rate"] = float(np.mean(decisions[rows] == len(network.classes)))
        return figures
