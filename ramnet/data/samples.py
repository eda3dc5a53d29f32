"""Reading data for a model that exists. Its schema says where each input is and what it holds."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ramnet.data import labels as labelling
from ramnet.data.columns import join_frames
from ramnet.data.dataset import Dataset
from ramnet.data.formats import open_data
from ramnet.data.goal import Goal
from ramnet.data.numbers import as_texts
from ramnet.data.pixels import images_for, pixels_of
from ramnet.data.sheet import LINES_PER_FILE, Matrix, Sheet
from ramnet.data.sheet_reader import SheetReader, has_room_for_labels
from ramnet.data.signals.reading import read_for_model
from ramnet.data.source import check_size
from ramnet.data.targets import as_y, check_target_count, matrix_targets, sheet_targets
from ramnet.data.text import TextOptions
from ramnet.errors import InputError
from ramnet.files import PathLike
from ramnet.network import Array, Schema
from ramnet.network.labels import Label


def read_samples(
    path: PathLike,
    schema: Schema,
    *,
    label: str | None = None,
    labels: PathLike | None = None,
    need_labels: bool = False,
    group: str | None = None,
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
        The label column, by name or by position from 1, if it is not where it was in training. Several
        targets have commas between them.
    labels : path, optional
        A file of labels, for data that has none.
    need_labels : bool, default False
        Whether to read the labels. Otherwise the label column may be absent. For anomalies it always may, and
        `y` is then empty.
    group : str, optional
        For a signal in a table: a column whose changes end a recording, if its name does not say so.
    text : TextOptions, optional
        The encoding, separator, header and lines to skip, where the file leaves them open.

    Returns
    -------
    Dataset
        Its `X` is a table that the schema takes, and its `summary` lists the rows that were skipped. For a
        signal, `X` is `Windows`, and `recordings` has the uncut stretches that they lie in. For a model that
        convolves, it is an array of (images, height, width, channels).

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
    if schema.is_signal:
        return read_for_model(path, schema, label=label, labels=labels, need_labels=need_labels, group=group, text=text)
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
    group: str | None = None,
    text: TextOptions | None = None,
) -> Iterator[Dataset]:
    r"""Read a file that may be larger than memory for a model that exists, some rows at a time.

    Parameters
    ----------
    path, schema, label, labels, need_labels, group, text
        As for `read_samples`.

    Yields
    ------
    Dataset
        The next rows. Recordings come whole, in one part.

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
    if schema.is_signal:
        return iter(
            [read_samples(path, schema, label=label, labels=labels, need_labels=need_labels, group=group, text=text)]
        )
    return SampleFile(path, schema, label=label, labels=labels, text=text).chunks(need_labels=need_labels)


class SampleFile:
    """A data file that has been opened for a model."""

    def __init__(
        self,
        path: PathLike,
        schema: Schema,
        *,
        label: str | None,
        labels: PathLike | None,
        text: TextOptions | None,
        normal: Sequence[Label] = (),
    ) -> None:
        goal = Goal.of(schema, normal=normal)
        self._schema, self._choice = replace(schema, normal=goal.normal) if normal else schema, label
        data = open_data(path, schema, label, labels, text, goal)
        with_label = label is not None or schema.label_positions
        if with_label and isinstance(data, Matrix) and data.labels is None and has_room_for_labels(data.X, schema):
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
        reader = SheetReader(data, self._schema.flat, self._choice, need_labels=need_labels)
        positions = [labelling.chosen_column(data, each) for each in ids]
        block = None
        for block in data.blocks():
            y = np.empty(0)
            if need_labels and self._schema.targets:
                y = as_y(sheet_targets(data, block, reader.labels))
            elif need_labels and reader.labels:
                distinct, codes = labelling.sheet_labels(data, block, reader.labels[0])
                y = labelling.labels_by_row(distinct, codes, distinct)
            copied = [(data.names[position], as_texts(block.columns[position])) for position in positions]
            if line_numbers:
                copied.insert(0, ("line", block.lines % LINES_PER_FILE))
            files = tuple(data.files[index] for index in data.file_indices(block)) if data.files else ()
            X, shape = reader.frame(block), self._schema.image_shape
            if shape:
                X = pixels_of(data.name, X, self._schema).reshape(-1, *shape)
            yield Dataset(X, y, image_shape=shape, files=files, ids=tuple(copied))
        if block is None:
            raise data.no_rows()

    def describe_skipped(self) -> list[str]:
        """Lines for the user on the rows that were no samples, once all the chunks have been read."""
        return self.data.describe_skipped() if isinstance(self.data, Sheet) else []


def read_matrix(matrix: Matrix, schema: Schema, *, need_labels: bool) -> Dataset:
    X, y = images_for(matrix, schema) if schema.image_shape else _rows_for(matrix, schema), np.empty(0)
    if need_labels and schema.targets:
        names, values = matrix_targets(matrix)
        check_target_count(matrix.name, len(names), schema.targets)
        y = as_y(values)
    elif need_labels and (schema.classes or matrix.labels is not None):
        distinct, codes = labelling.matrix_labels(matrix)
        y = labelling.labels_by_row(distinct, codes, distinct)
    return Dataset(X, y, image_shape=schema.image_shape or matrix.image_shape, files=matrix.files)


def _rows_for(matrix: Matrix, schema: Schema) -> Array:
    X = matrix.X
    if X.shape[1] == len(schema.inputs) < schema.n_columns:  # Arrays seldom carry the row numbers that tables do.
        X = np.zeros((len(X), schema.n_columns), dtype=X.dtype)
        X[:, schema.positions] = matrix.X
    if X.shape[1] != schema.n_columns:
        raise InputError(
            f"{matrix.name} has {X.shape[1]:,} values a sample, but the model takes {schema.n_columns:,}. "
            "Give samples of the size that it was trained on."
        )
    return X
