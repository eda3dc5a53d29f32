"""Reading a library of patterns, and queries for it, as bits. Unlike training data, a library needs no classes."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from ramnet.data import labels as labelling
from ramnet.data.columns import Numeric, frame
from ramnet.data.formats import open_data
from ramnet.data.numbers import factorize
from ramnet.data.samples import SampleFile
from ramnet.data.selection import Selection
from ramnet.data.sheet import Matrix, Sheet
from ramnet.data.source import check_size
from ramnet.data.survey import Survey
from ramnet.data.text import TextOptions
from ramnet.errors import InputError
from ramnet.files import PathLike
from ramnet.network import Array, Input, Schema
from ramnet.network.columns import Table
from ramnet.network.labels import in_order
from ramnet.progress import silent


@dataclass(frozen=True, eq=False)
class Patterns:
    bits: Array
    """(patterns, bits): whether each value is above the threshold. A missing one is not."""
    labels: list[str] | None
    threshold: float
    schema: Schema
    """Where the bits are in a file. Its input rules are not applied."""
    summary: tuple[str, ...] = ()

    @classmethod
    def read(
        cls, path: PathLike, threshold: float = 0, label: str | None = None, text: TextOptions | None = None
    ) -> Self:
        """The label is the column `label`, else the one named "label", else the first column of text, if any."""
        if math.isnan(threshold):
            raise InputError("the threshold is NaN. Give a number.")
        data = open_data(path, None, label, None, text)
        check_size(data.size, data.name)
        if isinstance(data, Sheet) or label is not None:
            return cls._of_sheet(data.as_sheet() if isinstance(data, Matrix) else data, threshold, label)
        labels = list(data.files) or (
            None if data.labels is None else _texts(*factorize(labelling.one_label(data.name, data.labels)))
        )
        return cls(threshold < data.X, labels, threshold, Schema.uniform(data.X.shape[1], [0, 1]))

    @classmethod
    def _of_sheet(cls, sheet: Sheet, threshold: float, choice: str | None) -> Self:
        label: int | None = sheet.width - 1
        if not sheet.labels_apart:
            label = labelling.named_column(sheet, "label") if choice is None else labelling.chosen_column(sheet, choice)
        survey = Survey(sheet, (), [position for position in range(sheet.width) if position != label], silent)
        if label is None:
            label = next((column.position for column in survey.columns if column.is_text), None)
            survey.columns = [column for column in survey.columns if column.position != label]
        selection = Selection(sheet, survey, (), (), leaks=None)
        # Read as numbers whatever the survey found, so that a second column of text is reported with its line.
        columns = {key: Numeric(column.position) for key, column in selection.columns.items()}
        bits, labels = [], []
        for block in sheet.blocks():
            bits.append(_above(frame(sheet, block, columns), threshold))
            labels += [] if label is None else _texts(*factorize(block.columns[label]))
        # Some labels stand in as classes, to find the label column among queries that have no header.
        some = in_order({"0", "1", *labels[:1000]})
        place = selection.placement([] if label is None else [label])
        schema = Schema(tuple(Input(str(key)) for key in columns), some, **vars(place))
        return cls(
            np.vstack(bits), labels or None, threshold, schema, (*selection.summary()[1:], *sheet.describe_skipped())
        )

    def queries(self, path: PathLike, text: TextOptions | None = None) -> tuple[Array, list[str]]:
        """The bits of a file whose columns are matched as `predict` matches them, and notes on its skipped rows."""
        file = SampleFile(path, self.schema, label=None, labels=None, text=text)
        parts = (part.X for part in file.chunks(need_labels=False))
        return np.vstack([_above(X, self.threshold)[:, self.schema.locate(X)] for X in parts]), file.describe_skipped()


def _above(X: Table, threshold: float) -> Array:
    return np.asarray(threshold < X, dtype=bool)


def _texts(distinct: list[str], codes: Array) -> list[str]:
    return [distinct[code] for code in codes.tolist()]
