"""Reading data for a model that exists. Its schema says where each input is and what it holds."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np
import pyarrow as pa

from ramnet.data import labels as labelling
from ramnet.data.columns import BLANKS, MARKERS, Column, Numeric, Text, frame, join_frames
from ramnet.data.dataset import Dataset
from ramnet.data.formats import open_data
from ramnet.data.numbers import factorize, is_word, parse
from ramnet.data.sheet import LINES_PER_FILE, Block, Matrix, Sheet
from ramnet.data.source import check_size
from ramnet.data.text import TextOptions
from ramnet.errors import InputError
from ramnet.files import PathLike
from ramnet.network import Array, Input, Schema
from ramnet.network.columns import Table, find_columns, name_key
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
    r"""Read a file for a model that exists.

    Parameters
    ----------
    path : path
        A data file or folder.
    schema : Schema
        The model's schema. It says which columns are inputs, and of what kind.
    label : str, optional
        The label column, by name or by position from 1, if it is not where it was in training.
    labels : path, optional
        A file of labels, for data that has none.
    need_labels : bool, default False
        Whether to read the labels. Otherwise the label column may be absent.
    text : TextOptions, optional
        The encoding, separator, header and lines to skip, where the file leaves them open.

    Returns
    -------
    Dataset
        Its `X` is a table that the schema takes, and its `summary` lists the rows that were skipped.

    Examples
    --------
    >>> from pathlib import Path
    >>> from ramnet import Input, Schema
    >>> from ramnet.data import read_samples
    >>> _ = Path("new.csv").write_text("b,a\n1,2\n,\n3,4\n")
    >>> data = read_samples("new.csv", Schema([Input("a"), Input("b")], ["no", "yes"]))
    >>> data.X["a"].tolist(), data.summary
    ([2, 4], ('new.csv: 1 line skipped (empty): 3',))
    """
    file = SampleFile(path, schema, label=label, labels=labels, text=text)
    check_size(file.data.size, file.data.name)
    parts = list(file.chunks(need_labels=need_labels))
    return replace(
        parts[0],
        X=join_frames([part.X for part in parts]),
        y=labelling.join_labels([part.y for part in parts]),
        files=tuple(name for part in parts for name in part.files),
        summary=tuple(file.describe_skipped()),
    )


def sample_chunks(
    path: PathLike,
    schema: Schema,
    *,
    label: str | None = None,
    labels: PathLike | None = None,
    need_labels: bool = False,
    text: TextOptions | None = None,
) -> Iterator[Dataset]:
    r"""Read a file that may be larger than memory for a model that exists, some rows at a time.

    Parameters
    ----------
    path, schema, label, labels, need_labels, text
        As for `read_samples`.

    Yields
    ------
    Dataset
        The next rows.

    Examples
    --------
    >>> from pathlib import Path
    >>> from ramnet import Input, Schema
    >>> from ramnet.data import sample_chunks
    >>> _ = Path("new.csv").write_text("a,b\n1,2\n3,4\n")
    >>> schema = Schema([Input("a"), Input("b")], ["no", "yes"])
    >>> sum(len(part.X) for part in sample_chunks("new.csv", schema))
    2
    """
    return SampleFile(path, schema, label=label, labels=labels, text=text).chunks(need_labels=need_labels)


class SampleFile:
    """A data file that has been opened for a model."""

    def __init__(
        self, path: PathLike, schema: Schema, *, label: str | None, labels: PathLike | None, text: TextOptions | None
    ) -> None:
        self._schema, self._choice = schema, label
        data = open_data(path, schema, label, labels, text)
        with_label = label is not None or isinstance(schema.label, int)
        if with_label and isinstance(data, Matrix) and data.labels is None and data.X.shape[1] == schema.n_columns + 1:
            data = data.as_sheet()
        self.data = data

    def chunks(self, *, need_labels: bool, ids: Sequence[str] = (), line_numbers: bool = False) -> Iterator[Dataset]:
        """Each chunk's `ids` are the line numbers, if they are asked for, and then the columns `ids` as text."""
        data = self.data
        if isinstance(data, Matrix):
            if ids:
                raise InputError(f"{data.name} is no table, so --id has no column to copy. Use --line-numbers.")
            numbers = {"line": np.arange(len(data.X)) + 1} if line_numbers else {}
            yield replace(read_matrix(data, self._schema, need_labels=need_labels), ids=tuple(numbers.items()))
            return
        reader = SheetReader(data, self._schema, self._choice, data.labels_apart, need_labels=need_labels)
        positions = [labelling.chosen_column(data, each) for each in ids]
        block = None
        for block in data.blocks():
            y = np.empty(0)
            if need_labels and reader.label is not None:
                distinct, codes = labelling.sheet_labels(data, block, reader.label)
                y = labelling.label_array(distinct, codes, distinct)
            copied = [(data.names[position], _as_text(block.columns[position])) for position in positions]
            if line_numbers:
                copied.insert(0, ("line", block.lines % LINES_PER_FILE))
            files = tuple(data.files[index] for index in data.file_indices(block)) if data.files else ()
            yield Dataset(reader.frame(block), y, files=files, ids=tuple(copied))
        if block is None:
            raise data.no_rows()

    def describe_skipped(self) -> list[str]:
        """Lines for the user on the rows that were no samples, once all the chunks have been read."""
        return self.data.describe_skipped() if isinstance(self.data, Sheet) else []


def _as_text(cells: pa.Array) -> Array:
    distinct, codes = factorize(cells)
    return np.array(distinct, dtype=object)[codes]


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
        self._repeats: list[tuple[int, int]] = []
        self.label = None
        if labels_apart:
            self.label = sheet.width - 1
        elif choice is not None:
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
        for first, repeat in self._repeats:
            self._check_equal(block, first, repeat)
        return frame(self._sheet, block, self._columns)

    def _check_equal(self, block: Block, first: int, repeat: int) -> None:
        sheet = self._sheet
        one, other = (parse(block.columns[position], sheet.notation) for position in (first, repeat))
        differs = (one.values != other.values) | (one.missing != other.missing)
        if (words := one.words | other.words).any():
            differs |= words & (_as_text(block.columns[first]) != _as_text(block.columns[repeat]))
        if differs.any():
            raise InputError(
                f"{sheet.place(block.lines[differs.argmax()], first)}: the column appears 2 times, at {first + 1} and "
                f"{repeat + 1}, with different values. Rename or delete the one that the model was not trained on."
            )

    def _find_inputs(self) -> list[int]:
        """Each input's position. A name may stand twice if the layout is training's, or if the values are equal."""
        sheet, schema = self._sheet, self._schema
        wanted, names = [rule.name for rule in schema.inputs], list(sheet.names)
        others = [at for at, name in enumerate(names) if at != self.label and name != schema.label]
        if len(others) == schema.n_columns and [names[others[at]] for at in schema.positions] == wanted:
            return [others[at] for at in schema.positions]
        firsts, keys = dict[str, int](), set(map(name_key, wanted))
        for position, name in enumerate(sheet.names):
            if firsts.setdefault(name, position) != position and name_key(name) in keys:
                self._repeats.append((firsts[name], position))
                names[position] = f"{name} again"
        try:
            return find_columns(wanted, names)
        except InputError as error:
            raise InputError(f"{sheet.name}: {error}") from None

    def _match_names(self, need_labels: bool) -> None:
        sheet, inputs, positions = self._sheet, self._schema.inputs, self._find_inputs()
        self._columns = {rule.name: _column(rule, at) for rule, at in zip(inputs, positions, strict=True)}
        if self.label is None and need_labels:
            spare = set(range(sheet.width)) - set(positions) - {repeat for _, repeat in self._repeats}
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
