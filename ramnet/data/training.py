"""Reading data to train on: finding the label, the groups, and the columns that are worth learning from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ramnet.data import labels as labelling
from ramnet.data.columns import Numeric, frame, join_frames
from ramnet.data.dataset import Dataset, Placement, Scan
from ramnet.data.formats import open_data
from ramnet.data.groups import ARRAY, Groups, check_group, describe_groups
from ramnet.data.label_guess import check_label
from ramnet.data.leaks import is_named_group, names_a_source
from ramnet.data.numbers import as_texts
from ramnet.data.samples import read_matrix
from ramnet.data.selection import Selection
from ramnet.data.sheet import Block, Matrix, Sheet
from ramnet.data.sheet_reader import SheetReader
from ramnet.data.source import check_size
from ramnet.data.survey import Survey
from ramnet.data.text import TextOptions
from ramnet.files import PathLike
from ramnet.network import Schema
from ramnet.network.columns import Table
from ramnet.network.labels import loose
from ramnet.progress import Progress, silent

WHOLE_VALUES = 50_000_000
"""`scan_training` reads a file whole if it has no more values than this."""


def read_training(
    path: PathLike,
    *,
    label: str | None = None,
    labels: PathLike | None = None,
    group: str | None = None,
    drop: Sequence[str] = (),
    keep: Sequence[str] = (),
    schema: Schema | None = None,
    text: TextOptions | None = None,
    progress: Progress = silent,
) -> Dataset:
    """Read a whole file to train on.

    Row numbers, names, dates, clocks, groups, copies of the label and empty columns are left out of the inputs, as
    docs/training-data.md describes. Columns are given by name, or by position from 1.

    Parameters
    ----------
    path : path
        A file or folder in any format of docs/data.md.
    label : str, optional
        The column of labels. By default it is the one named "label", else the last.
    labels : path, optional
        A file of labels, in place of such a column.
    group : str, optional
        The column that gives each row's subject, machine or recording. By default one is looked for.
    drop, keep : sequence of str
        Columns to leave out, and columns to learn from whatever they look like.
    schema : Schema, optional
        Read the inputs of this schema, in place of choosing them.
    text : TextOptions, optional
        The encoding and layout of a table.
    progress : callable, optional
        Called as rows are read.

    Returns
    -------
    Dataset

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("parts.csv").write_text("id,mass,grade\\n1,12.5,good\\n2,9.5,scrap\\n3,13.0,good\\n")
    >>> data = read_training("parts.csv")
    >>> list(data.X.columns), data.y.tolist()
    (['mass'], ['good', 'scrap', 'good'])
    """
    data, choices = open_data(path, schema, label, labels, text), _Choices(label, group, drop, keep, schema)
    check_size(data.size, data.name, "Use --method ntuple or bayes, which train in chunks")
    if isinstance(data, Matrix) and choices.leave_whole(data):
        return _matrix_dataset(data, schema)
    return _whole(_scan(data, choices, progress))


def scan_training(
    path: PathLike,
    *,
    label: str | None = None,
    labels: PathLike | None = None,
    group: str | None = None,
    drop: Sequence[str] = (),
    keep: Sequence[str] = (),
    schema: Schema | None = None,
    text: TextOptions | None = None,
    progress: Progress = silent,
) -> Scan:
    """Read through a file to train on that may be larger than memory, so that it can then be read in chunks.

    Parameters
    ----------
    path, label, labels, group, drop, keep, schema, text, progress
        As for `read_training`.

    Returns
    -------
    Scan

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("parts.csv").write_text("mass,grade\\n12.5,good\\n9.5,scrap\\n13.0,good\\n")
    >>> [y.tolist() for X, y in scan_training("parts.csv").chunks()]
    [['good', 'scrap', 'good']]
    """
    data, choices = open_data(path, schema, label, labels, text), _Choices(label, group, drop, keep, schema)
    if isinstance(data, Matrix) and choices.leave_whole(data) and data.size <= 8 * WHOLE_VALUES:
        return Scan.of(_matrix_dataset(data, schema))
    scan = _scan(data, choices, progress)
    return replace(scan, sample=_whole(scan)) if scan.n_rows * scan.sample.X.shape[1] <= WHOLE_VALUES else scan


@dataclass(frozen=True)
class _Choices:
    """What the user said about the columns."""

    label: str | None
    group: str | None
    drop: Sequence[str]
    keep: Sequence[str]
    schema: Schema | None

    def take_label_from(self, matrix: Matrix) -> bool:
        """Whether the label is one of the array's columns: by the user's choice, or as in the schema's first file."""
        if self.label is not None or self.schema is None or matrix.labels is not None:
            return self.label is not None
        return isinstance(self.schema.label, int) and matrix.X.shape[1] == self.schema.n_columns + 1

    def leave_whole(self, matrix: Matrix) -> bool:
        """Whether all the array's columns are inputs."""
        return not (self.take_label_from(matrix) or self.group is not None or self.drop)


@dataclass(frozen=True)
class _Inputs:
    """A surveyed sheet's label and inputs, and the columns that were found to be groups."""

    survey: Survey
    label: int
    frame: Callable[[Block], Table]
    group_columns: Sequence[int]
    placement: Placement | None = None
    summary: Sequence[str] = ()


def _whole(scan: Scan) -> Dataset:
    if scan.complete:
        return scan.sample
    parts = list(scan.parts())
    groups = [part.groups for part in parts if part.groups is not None]
    X, y = join_frames([part.X for part in parts]), np.concatenate([part.y for part in parts])
    return replace(scan.sample, X=X, y=y, groups=np.concatenate(groups) if groups else None)


def _matrix_dataset(matrix: Matrix, schema: Schema | None) -> Dataset:
    distinct, codes = labelling.matrix_labels(matrix)
    counts = labelling.count_labels(distinct, codes)
    shape = " × ".join(map(str, matrix.image_shape or matrix.X.shape[1:]))
    summary = [f"{matrix.name}: {len(matrix.X):,} samples of {shape} values, {matrix.X.dtype}"]
    if schema:
        data = read_matrix(matrix, schema, need_labels=True)
    else:
        labelling.check_classes(counts, f"{matrix.name}: the label")
        X = np.require(matrix.X, requirements="W")  # A mapped file is read now.
        data = Dataset(X, labelling.label_array(distinct, codes, counts), (), matrix.image_shape, matrix.files)
    if matrix.groups is not None:
        data = replace(data, groups=as_texts(matrix.groups))
        summary.append(describe_groups(ARRAY))
    return replace(data, summary=(*summary, labelling.describe_classes(counts)))


def _scan(data: Sheet | Matrix, choices: _Choices, progress: Progress) -> Scan:
    sheet, image_shape = data if isinstance(data, Sheet) else data.as_sheet(), None
    if isinstance(data, Matrix) and not choices.take_label_from(data):
        labelling.matrix_labels(data)  # Refuses missing ones.
        sheet, image_shape = sheet.with_labels(data.labels), data.image_shape if choices.leave_whole(data) else None
    group = None if choices.group is None else labelling.chosen_column(sheet, choices.group)
    if choices.schema:
        inputs = _fixed_inputs(sheet, choices.schema, choices.label, group, progress)
    else:
        inputs = _chosen_inputs(data, sheet, choices, group, progress)
    survey = inputs.survey
    groups = Groups.find(data, sheet, survey, group, inputs.group_columns)

    def read(block: Block) -> Dataset:
        y = labelling.label_array(*labelling.sheet_labels(sheet, block, inputs.label), survey.classes)
        return Dataset(inputs.frame(block), y, groups=groups.read(block) if groups else None)

    notes = ["no header", *sheet.notes] if sheet.header is None and isinstance(data, Sheet) else sheet.notes
    rows = f"{sheet.name}: {survey.n_rows:,} rows"
    summary = [f"{rows} ({', '.join(notes)})" if notes else rows, *inputs.summary]
    if groups:
        summary.append(describe_groups(groups.origin))
    classes = labelling.describe_classes(survey.classes)
    summary.append(classes if sheet.labels_apart else f"label in column {sheet.title(inputs.label)}; {classes}")
    sample = replace(read(survey.sample), summary=tuple(summary), image_shape=image_shape, placement=inputs.placement)
    return Scan(sample, survey.n_rows, lambda: map(read, sheet.blocks()))


def _chosen_inputs(
    data: Sheet | Matrix, sheet: Sheet, choices: _Choices, group: int | None, progress: Progress
) -> _Inputs:
    dropped, kept = ({labelling.chosen_column(sheet, each) for each in given} for given in (choices.drop, choices.keep))
    no_inputs = dropped if group is None else dropped | {group}
    label = labelling.label_column(sheet, choices.label, no_inputs)
    check_group(sheet, group, label, is_input=group in kept)
    survey = Survey(sheet, label, sorted(set(range(sheet.width)) - no_inputs - {label}), progress)
    check_label(sheet, survey, is_given=choices.label is not None, is_kept=label in kept)
    selection = Selection(
        sheet, survey, range(sheet.width) if isinstance(data, Matrix) else kept, dropped - {label}, group
    )
    columns = selection.columns
    if isinstance(data, Matrix) and data.X.dtype.kind in "iu":  # The array's type sets the width of the ports.
        columns = {key: Numeric(column.position, data.X.dtype) for key, column in columns.items()}
    placement = selection.placement(label, sheet.labels_apart)
    return _Inputs(
        survey, label, partial(frame, sheet, columns=columns), selection.group_columns, placement, selection.summary()
    )


def _fixed_inputs(sheet: Sheet, schema: Schema, choice: str | None, group: int | None, progress: Progress) -> _Inputs:
    reader = SheetReader(sheet, schema, None if sheet.labels_apart else choice, sheet.labels_apart, need_labels=True)
    label = reader.label
    assert label is not None
    others = [position for position in range(sheet.width) if position != label]
    if schema.named and sheet.header:
        input_names = {loose(rule.name) for rule in schema.inputs}
        used = {position for position in others if loose(sheet.names[position]) in input_names}
    else:
        used = {others[position] for position in schema.positions}
    check_group(sheet, group, label, is_input=group in used)
    survey = Survey(sheet, label, [at for at in others if at not in used and names_a_source(sheet, at)], progress)
    found = [column.position for column in survey.columns if is_named_group(sheet, survey, column)]
    return _Inputs(survey, label, reader.frame, found)
