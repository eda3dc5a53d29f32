"""Reading data to train on: finding the label, the groups, and the columns that are worth learning from."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ramnet.data import labels as labelling
from ramnet.data import pixels
from ramnet.data import targets as targeting
from ramnet.data.anomalies import NormalRows, check_last_of_array, note_on_last_column
from ramnet.data.columns import Numeric, frame, join_frames
from ramnet.data.dataset import Dataset, Placement, Scan
from ramnet.data.formats import open_data
from ramnet.data.goal import Goal
from ramnet.data.groups import ARRAY, Groups, check_group, describe_groups
from ramnet.data.label_guess import check_label, label_columns
from ramnet.data.leaks import is_named_group, names_a_source
from ramnet.data.numbers import as_texts
from ramnet.data.samples import read_matrix
from ramnet.data.selection import Selection
from ramnet.data.sheet import Block, Matrix, Sheet
from ramnet.data.sheet_reader import SheetReader, has_room_for_labels
from ramnet.data.source import check_size
from ramnet.data.survey import Survey
from ramnet.data.text import TextOptions
from ramnet.files import PathLike
from ramnet.network import Schema
from ramnet.network.columns import Table
from ramnet.network.labels import Label, loose
from ramnet.progress import Progress, silent
from ramnet.stages.output import Task

WHOLE_VALUES = 50_000_000
"""`scan_training` reads a file whole if it has no more values than this."""


def read_training(
    path: PathLike,
    *,
    task: Task | None = None,
    normal: Sequence[Label] = (),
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
    docs/reference/training-data.md describes. Columns are given by name, or by position from 1.

    Parameters
    ----------
    path : path
        A file or folder in any format of docs/reference/data.md.
    task : {"classification", "regression", "anomaly"}, optional
        By default it is the schema's, or else classification. Data for anomalies needs no labels; if it has some, only
        the normal rows are read.
    normal : sequence
        For anomalies, the labels that are normal, where they do not say so themselves.
    label : str, optional
        The column of labels, or the columns of targets with commas between them. By default it is the one named
        "label", else the last.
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
    goal = Goal.of(schema, task, normal)
    data = open_data(path, schema, label, labels, text, goal)
    check_size(data.size, data.name, "Use --method ntuple or bayes, which train in chunks")
    return _read_whole(data, _Choices(goal, label if labels is None else None, group, drop, keep, schema), progress)


def read_images(
    path: PathLike,
    shape: Sequence[int] | None = None,
    *,
    task: Task | None = None,
    normal: Sequence[Label] = (),
    label: str | None = None,
    labels: PathLike | None = None,
    group: str | None = None,
    drop: Sequence[str] = (),
    keep: Sequence[str] = (),
    schema: Schema | None = None,
    text: TextOptions | None = None,
    progress: Progress = silent,
) -> Dataset:
    """Read images to convolve: a folder of pictures, an array, or a table with a column for each pixel's channels.

    Parameters
    ----------
    path : path
        A file or folder in any format of docs/reference/data.md.
    shape : (height, width) or (height, width, channels), optional
        For flattened images, which lie row by row, with each pixel's channels together.
    task, normal, label, labels, group, drop, keep, text, progress
        As for `read_training`.
    schema : Schema, optional
        That of a model that convolves. The images must have its shape.

    Returns
    -------
    Dataset
        Its `X` is an array of (images, height, width, channels).

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("marks.csv").write_text("label,a,b,c,d\\ntop,9,8,0,1\\nleft,7,0,9,2\\n")
    >>> data = read_images("marks.csv", (2, 2))
    >>> data.X.shape, data.y.tolist()
    ((2, 2, 2, 1), ['top', 'left'])
    """
    goal, wanted = replace(Goal.of(schema, task, normal), convolve=True), pixels.wanted_shape(shape, schema)
    data = open_data(path, schema, label, labels, text, goal)
    check_size(data.size, data.name)
    choices = _Choices(goal, label if labels is None else None, group, drop, keep, schema, wanted)
    return pixels.as_images(data.name, _read_whole(data, choices, progress), wanted, schema)


def scan_training(
    path: PathLike,
    *,
    task: Task | None = None,
    normal: Sequence[Label] = (),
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
    path, task, normal, label, labels, group, drop, keep, schema, text, progress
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
    goal = Goal.of(schema, task, normal)
    data = open_data(path, schema, label, labels, text, goal)
    choices = _Choices(goal, label if labels is None else None, group, drop, keep, schema)
    if isinstance(data, Matrix) and choices.leave_whole(data) and data.size <= 8 * WHOLE_VALUES:
        return Scan.of(_matrix_dataset(data, choices))
    scan = _scan(data, choices, progress)
    return replace(scan, sample=_whole(scan)) if scan.n_rows * scan.sample.X.shape[1] <= WHOLE_VALUES else scan


@dataclass(frozen=True)
class _Choices:
    """What the user said about the columns."""

    goal: Goal
    label: str | None
    group: str | None
    drop: Sequence[str]
    keep: Sequence[str]
    schema: Schema | None
    image_shape: tuple[int, ...] | None = None

    def take_label_from(self, matrix: Matrix) -> bool:
        """Whether the label is one of the array's columns: by the user's choice, or as in the schema's first file."""
        if self.label is not None or self.schema is None or matrix.labels is not None:
            return self.label is not None
        return bool(self.schema.label_positions) and has_room_for_labels(matrix.X, self.schema)

    def leave_whole(self, matrix: Matrix) -> bool:
        """Whether all the array's columns are inputs."""
        return not (self.take_label_from(matrix) or self.group is not None or self.drop)


@dataclass(frozen=True)
class _Inputs:
    """A surveyed sheet's inputs, and the columns that were found to be groups."""

    survey: Survey
    frame: Callable[[Block], Table]
    group_columns: Sequence[int]
    placement: Placement | None = None
    summary: Sequence[str] = ()


def _read_whole(data: Sheet | Matrix, choices: _Choices, progress: Progress) -> Dataset:
    if isinstance(data, Matrix) and choices.leave_whole(data):
        return _matrix_dataset(data, choices)
    return _whole(_scan(data, choices, progress))


def _whole(scan: Scan) -> Dataset:
    if scan.complete:
        return scan.sample
    parts = list(scan.parts())
    groups = [part.groups for part in parts if part.groups is not None]
    X, y = join_frames([part.X for part in parts]), np.concatenate([part.y for part in parts])
    return replace(scan.sample, X=X, y=y, groups=np.concatenate(groups) if groups else None)


def _matrix_dataset(matrix: Matrix, choices: _Choices) -> Dataset:
    shape = " × ".join(map(str, matrix.image_shape or matrix.X.shape[1:]))
    summary = [f"{matrix.name}: {len(matrix.X):,} samples of {shape} values, {matrix.X.dtype}"]
    if choices.schema:
        data = read_matrix(matrix, choices.schema, need_labels=True)
    else:
        X = np.require(matrix.X, requirements="W")  # A mapped file is read now.
        data = Dataset(X, np.empty(0), (), matrix.image_shape, matrix.files)
    if matrix.groups is not None:
        data = replace(data, groups=as_texts(matrix.groups))
        summary.append(describe_groups(ARRAY))
    add_y = {"classification": _with_classes, "regression": _with_targets, "anomaly": _normal_samples}
    data = add_y[choices.goal.task](data, matrix, choices)
    return replace(data, summary=(*summary, *data.summary))


def _with_classes(data: Dataset, matrix: Matrix, choices: _Choices) -> Dataset:
    distinct, codes = labelling.matrix_labels(matrix)
    counts = labelling.count_labels(distinct, codes)
    if not choices.schema:
        labelling.check_classes(counts, f"{matrix.name}: the label")
    y = labelling.labels_by_row(distinct, codes, counts)
    return replace(data, y=y, summary=(labelling.describe_classes(counts),))


def _with_targets(data: Dataset, matrix: Matrix, choices: _Choices) -> Dataset:
    names, values = targeting.matrix_targets(matrix)
    names = choices.schema.targets if choices.schema else names
    summary = targeting.describe_targets(matrix.name, names, values)
    return replace(data, y=targeting.as_y(values), targets=names, summary=tuple(summary))


def _normal_samples(data: Dataset, matrix: Matrix, choices: _Choices) -> Dataset:
    if matrix.labels is None:
        if not (choices.schema or choices.keep or matrix.image_shape):
            check_last_of_array(matrix.name, matrix.X)
        normal = NormalRows.of({}, choices.goal, matrix.name, "samples")
        return replace(data, normal=normal.stated, summary=(normal.summary,))
    labels = labelling.matrix_labels(matrix)
    normal = NormalRows.of(labelling.count_labels(*labels), choices.goal, matrix.name, "samples")
    rows = np.flatnonzero(normal.mask(*labels))
    return replace(
        data, X=data.X[rows], y=np.empty(0), groups=None if data.groups is None else data.groups[rows],
        files=tuple(data.files[row] for row in rows if data.files), normal=normal.stated, summary=(normal.summary,),
    )  # fmt: skip


def _scan(data: Sheet | Matrix, choices: _Choices, progress: Progress) -> Scan:
    sheet, image_shape, task = data if isinstance(data, Sheet) else data.as_sheet(), None, choices.goal.task
    if isinstance(data, Matrix) and not choices.take_label_from(data):
        image_shape = data.image_shape if choices.leave_whole(data) else None
        if task != "anomaly" or data.labels is not None:
            refuse_missing = targeting.matrix_targets if task == "regression" else labelling.matrix_labels
            refuse_missing(data)
            sheet = sheet.with_labels(data.labels)
    group = None if choices.group is None else labelling.chosen_column(sheet, choices.group)
    if choices.schema:
        inputs = _fixed_inputs(
            sheet, replace(choices.schema.flat, normal=choices.goal.normal), choices.label, group, progress
        )
    else:
        inputs = _chosen_inputs(data, sheet, choices, group, progress)
    survey = inputs.survey
    groups = Groups.find(data, sheet, survey, group, inputs.group_columns)
    normal = NormalRows.of(survey.classes, choices.goal, sheet.name) if task == "anomaly" else None

    def read(block: Block) -> Dataset:
        y = targeting.as_y(survey.target_values(block)) if survey.targets else np.empty(0)
        if survey.label is not None:
            labels = labelling.sheet_labels(sheet, block, survey.label)
            if normal:
                block = block.take(np.flatnonzero(normal.mask(*labels)))
            else:
                y = labelling.labels_by_row(*labels, survey.classes)
        return Dataset(inputs.frame(block), y, groups=groups.read(block) if groups else None)

    sample = replace(read(survey.sample), image_shape=image_shape, placement=inputs.placement)
    if normal:
        sample, learned = replace(sample, normal=normal.stated), [normal.summary]
    elif survey.targets:
        names = choices.schema.targets if choices.schema else targeting.target_names(sheet, survey.label_columns)
        sample, learned = replace(sample, targets=names), targeting.describe_targets(sheet.name, names, sample.y)
    else:
        learned = [labelling.describe_classes(survey.classes)]
    if survey.label is not None and not sheet.apart:
        learned[0] = f"label in column {sheet.title(survey.label)}; {learned[0]}"
    notes = ["no header", *sheet.notes] if sheet.header is None and isinstance(data, Sheet) else sheet.notes
    rows = f"{sheet.name}: {survey.n_rows:,} rows"
    summary = [f"{rows} ({', '.join(notes)})" if notes else rows, *inputs.summary]
    if groups:
        summary.append(describe_groups(groups.origin))
    n_rows = sum(survey.classes[label] for label in normal.labels) if normal and normal.labels else survey.n_rows

    def parts() -> Iterator[Dataset]:
        return (part for part in map(read, sheet.blocks()) if len(part.X))

    return Scan(replace(sample, summary=(*summary, *learned)), n_rows, parts)


def _chosen_inputs(
    data: Sheet | Matrix, sheet: Sheet, choices: _Choices, group: int | None, progress: Progress
) -> _Inputs:
    dropped, kept = ({labelling.chosen_column(sheet, each) for each in given} for given in (choices.drop, choices.keep))
    no_inputs = dropped if group is None else dropped | {group}
    labels = label_columns(sheet, choices.label, choices.goal, no_inputs, kept)
    check_group(sheet, group, labels, is_input=group in kept)
    survey = Survey(sheet, labels, sorted(set(range(sheet.width)) - no_inputs - {*labels}), progress, choices.goal.task)
    check_label(sheet, survey, choices.goal, is_given=choices.label is not None, is_kept=not kept.isdisjoint(labels))
    are_pixels = choices.image_shape is not None and math.prod(choices.image_shape) == len(survey.columns)
    trusted = range(sheet.width) if isinstance(data, Matrix) or are_pixels else kept
    selection = Selection(sheet, survey, trusted, dropped - {*labels}, group)
    columns = selection.columns
    if isinstance(data, Matrix) and data.X.dtype.kind in "iu":  # The array's type sets the width of the ports.
        columns = {key: Numeric(column.position, data.X.dtype) for key, column in columns.items()}
    unsure = {column.position for column in columns.values()} - kept
    summary = selection.summary() + note_on_last_column(sheet, survey, unsure)
    read = partial(frame, sheet, columns=columns)
    return _Inputs(survey, read, selection.group_columns, selection.placement(labels), summary)


def _fixed_inputs(sheet: Sheet, schema: Schema, choice: str | None, group: int | None, progress: Progress) -> _Inputs:
    reader = SheetReader(sheet, schema, choice, need_labels=True)
    others = [position for position in range(sheet.width) if position not in reader.labels]
    if schema.named and sheet.header:
        input_names = {loose(rule.name) for rule in schema.inputs}
        used = {position for position in others if loose(sheet.names[position]) in input_names}
    else:
        used = {others[position] for position in schema.positions}
    check_group(sheet, group, reader.labels, is_input=group in used)
    sources = [at for at in others if at not in used and names_a_source(sheet, at)]
    survey = Survey(sheet, reader.labels, sources, progress, schema.task)
    found = [column.position for column in survey.columns if is_named_group(sheet, survey, column)]
    return _Inputs(survey, reader.frame, found)
