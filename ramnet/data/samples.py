"""Reading data for a model that exists. Its schema says where each input is and what it holds."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from ramnet.data import labels as labelling
from ramnet.data.columns import BLANKS, MARKERS, Column, Numeric, Text, frame, join_frames
from ramnet.data.dataset import Dataset
from ramnet.data.formats import open_data
from ramnet.data.numbers import factorize, is_word
from ramnet.data.sheet import Block, Matrix, Sheet
from ramnet.data.source import check_size
from ramnet.data.text import TextOptions
from ramnet.errors import InputError
from ramnet.files import PathLike
from ramnet.network import Input, Schema
from ramnet.network.columns import Table, find_columns
from ramnet.network.labels import Lookup


def read_samples(
    path: PathLike,
    schema: Schema,
    *,
    label: str | None = None,
    labels: PathLike | None = None,
    need_labels: bool = False,
    text: TextOptions | None = None,
) -> Dataset:
    """The whole file, with an `X` that the schema takes. The label column may be absent unless `need_labels`."""
    data = open_data(path, schema, label, labels, text)
    check_size(data.size, data.name)
    parts = list(_chunks(data, schema, label, labels is not None, need_labels))
    if len(parts) == 1:
        return parts[0]
    y = labelling.join_labels([part.y for part in parts])
    return replace(parts[0], X=join_frames([part.X for part in parts]), y=y)


def sample_chunks(
    path: PathLike,
    schema: Schema,
    *,
    label: str | None = None,
    labels: PathLike | None = None,
    need_labels: bool = False,
    text: TextOptions | None = None,
) -> Iterator[Dataset]:
    """`read_samples` for a file that may be larger than memory."""
    return _chunks(open_data(path, schema, label, labels, text), schema, label, labels is not None, need_labels)


def _chunks(
    data: Sheet | Matrix, schema: Schema, choice: str | None, labels_apart: bool, need_labels: bool
) -> Iterator[Dataset]:
    if isinstance(data, Matrix):
        with_label = choice is not None or isinstance(schema.label, int)
        if not (with_label and data.labels is None and data.X.shape[1] == schema.n_columns + 1):
            yield read_matrix(data, schema, need_labels=need_labels)
            return
        data = data.as_sheet()
    reader = SheetReader(data, schema, choice, labels_apart, need_labels=need_labels)
    empty = True
    for block in data.blocks():
        empty, y = False, np.empty(0)
        if need_labels and reader.label is not None:
            distinct, codes = labelling.sheet_labels(data, block, reader.label)
            y = labelling.label_array(distinct, codes, distinct)
        yield Dataset(reader.frame(block), y)
    if empty:
        raise data.no_rows()


def read_matrix(matrix: Matrix, schema: Schema, *, need_labels: bool) -> Dataset:
    X, y = matrix.X, np.empty(0)
    if X.shape[1] == len(schema.inputs) < schema.n_columns:  # Arrays seldom carry the row numbers that tables do.
        X = np.zeros((len(X), schema.n_columns), dtype=X.dtype)
        X[:, schema.positions] = matrix.X
    if X.shape[1] != schema.n_columns:
        raise InputError(
            f"{matrix.name} has {X.shape[1]:,} values a sample, but the model takes {schema.n_columns:,}. "
            "Give samples of the size that it was trained on."
        )
    if need_labels:
        distinct, codes = labelling.matrix_labels(matrix)
        y = labelling.label_array(distinct, codes, distinct)
    return Dataset(X, y, image_shape=matrix.image_shape, files=matrix.files)


class SheetReader:
    """Finds a schema's inputs and its `label` column in a sheet: by name if both have names, else by position."""

    def __init__(
        self, sheet: Sheet, schema: Schema, choice: str | None, labels_apart: bool, *, need_labels: bool
    ) -> None:
        self._sheet, self._schema = sheet, schema
        self._columns: dict[str | int, Column | None]
        self.label = sheet.width - 1 if labels_apart else None
        if choice is not None:
            self.label = labelling.chosen_column(sheet, choice)
        if schema.named and sheet.header:
            self._match_names(need_labels)
        else:
            self._match_positions()
        if need_labels and self.label is None:
            wanted = f" {schema.label!r}" if isinstance(schema.label, str) else ""
            raise InputError(
                f"{sheet.name} has no label column{wanted}. Add it, name it with --label, or give --labels FILE."
            )

    def frame(self, block: Block) -> Table:
        return frame(self._sheet, block, self._columns)

    def _match_names(self, need_labels: bool) -> None:
        sheet, inputs = self._sheet, self._schema.inputs
        try:
            positions = find_columns([rule.name for rule in inputs], sheet.names)
        except InputError as error:
            raise InputError(f"{sheet.name}: {error}") from None
        self._columns = {rule.name: _column(rule, at) for rule, at in zip(inputs, positions, strict=True)}
        if self.label is None and need_labels:
            spare = set(range(sheet.width)) - set(positions)
            names = [name for name in (self._schema.label, "label") if isinstance(name, str)]
            found = [at for name in names if (at := labelling.named_column(sheet, name)) in spare]
            found = found or [at for at in spare if len(spare) == 1 and self._holds_classes(at)]
            self.label = found[0] if found else None

    def _match_positions(self) -> None:
        sheet, schema = self._sheet, self._schema
        if self.label is None and sheet.width == schema.n_columns + 1:
            self.label = self._spare_column()
        others = [position for position in range(sheet.width) if position != self.label]
        if len(others) != schema.n_columns:
            raise InputError(
                f"{sheet.name} has {sheet.width} columns, but the model takes {schema.n_columns} and, if you like, "
                "the label. Give the columns of the training file, in the same order."
            )
        self._columns = dict.fromkeys(range(schema.n_columns))
        self._columns |= {
            at: _column(rule, others[at]) for rule, at in zip(schema.inputs, schema.positions, strict=True)
        }

    def _spare_column(self) -> int:
        """The label's position in a sheet that has one column more than the model takes."""
        sheet, known = self._sheet, self._schema.label
        if (named := labelling.named_column(sheet, "label")) is not None:
            return named
        last = sheet.width - 1
        places = {min(known, last)} if isinstance(known, int) else {last} if known is None else {0, last}
        found = [at for at in places if self._holds_classes(at)]
        if len(found) != 1:
            raise InputError(
                f"{sheet.name} has one column more than the model takes, and it is not clear which is the label. "
                "Give its position with --label, such as --label last."
            )
        return found[0]

    def _holds_classes(self, position: int) -> bool:
        """Whether most of the column's first cells are classes, are left open, or are words that no input takes."""
        schema, lookup = self._schema, Lookup(self._schema.classes)
        all_numbers = schema.n_columns == sum(rule.kind != "category" for rule in schema.inputs)
        for block in islice(self._sheet.blocks(), 1):
            distinct, codes = factorize(block.columns[position][:1000])
            fitting = [
                text in labelling.NO_LABEL or lookup.index(text) >= 0 or (all_numbers and is_word(text))
                for text in distinct
            ]
            return bool(np.array(fitting)[codes].mean() > 0.5)
        return True


def _column(rule: Input, position: int) -> Column:
    if rule.kind != "category":
        return Numeric(position, thousands=rule.kind == "integer" and rule.highest > 999)
    return Text(position, rule.categories, (BLANKS | MARKERS) - set(rule.categories), exact=True)
