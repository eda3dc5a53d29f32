"""File formats. A file's contents tell which it has, so its name does not matter."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from ramnet.data.formats import arff, arrays, delimited, excel, folders, images, label_files, libsvm, parquet, series
from ramnet.data.goal import Goal
from ramnet.data.npy import open_archive
from ramnet.data.sheet import Matrix, Sheet, check_label_count
from ramnet.data.source import Source
from ramnet.data.text import TextOptions
from ramnet.errors import InputError
from ramnet.files import PathLike
from ramnet.network import Schema

_FOR_SIGNALS = "Recordings are for `ramnet train`, and for the models that it makes from them"
_FOREIGN = {
    b"\xd0\xcf\x11\xe0": "an old or encrypted Excel file. Save it as .xlsx or CSV",
    b"\x89HDF": "an HDF5 file. Save its arrays with numpy.savez(file, X=samples, y=labels)",
    b"MATLAB ": "a MATLAB file. If it holds recordings, train with --window; else save it as CSV",
    b"BZh9": "compressed with bzip2. Unpack it first",
    b"\xfd7zXZ": "compressed with xz. Unpack it first",
    b"\x28\xb5\x2f\xfd": "compressed with zstd. Unpack it first",
    b"[{": "JSON. Save it as CSV",
    b'{"': "JSON. Save it as CSV",
}


def open_data(
    path: PathLike,
    schema: Schema | None,
    label: str | None,
    labels: PathLike | None,
    text: TextOptions | None = None,
    goal: Goal | None = None,
) -> Sheet | Matrix:
    """The contents of a file or folder. Labels from the file `labels` become a sheet's last column."""
    text, goal = text or TextOptions(), goal or Goal.of(schema)
    check_one_label(label, labels, goal)
    with reading(path):
        data = _open(Path(path), text, schema, label if labels is None else None, goal)
    if labels is None:
        return data
    if isinstance(data, Sheet) and data.files:
        raise InputError(
            f"--labels does not go with a folder of tables, such as {path}. Give each table a label column."
        )
    column = open_labels(labels, text, schema, label, goal)
    if isinstance(data, Sheet):
        return data.with_labels(column)
    check_label_count(data.name, len(data.X), len(column))
    return replace(data, labels=column)


def check_one_label(label: str | None, labels: PathLike | None, goal: Goal) -> None:
    """Only targets may be columns that are chosen from a file of labels."""
    if label is not None and labels is not None and goal.task != "regression":
        raise InputError("--label names a column and --labels a file. Give only one of them.")


def is_sound(head: bytes) -> bool:
    return head[8:12] == b"WAVE" or head.startswith(b"fLaC")


@contextmanager
def reading(path: PathLike) -> Iterator[None]:
    """Turn a file or folder that is absent or locked into a message."""
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}. Check the path and the file.") from error


def _open(path: Path, text: TextOptions, schema: Schema | None, label: str | None, goal: Goal) -> Sheet | Matrix:
    if not path.is_dir():
        return _open_file(path, text, schema, label, goal)
    files = folders.list_files(path)
    pictures = list(filter(images.is_picture, files))
    if sum(map(folders.is_table, files)) > len(pictures):
        flat = schema and schema.flat
        return folders.read_tables(
            path, files, lambda file: open_data(file, flat, label, None, text, goal), flat, label, goal
        )
    if not pictures and any(map(folders.is_array, files)):
        raise InputError(
            f"{path} is a folder of recordings, not of tables or pictures. {_FOR_SIGNALS}; arrays need --window."
        )
    if not pictures:
        raise InputError(
            f"{path} is a folder with no pictures and no tables. Give a data file, or a folder with a table or a "
            "subfolder for each class."
        )
    return images.read_pictures(path, pictures, schema, convolve=goal.convolve)


def _open_file(path: Path, text: TextOptions, schema: Schema | None, label: str | None, goal: Goal) -> Sheet | Matrix:
    if images.is_picture(path) and path.is_file():
        return images.read_pictures(path, [Path(path.name)], schema, convolve=goal.convolve)
    return open_source(Source(path, text), text, schema, label, goal)


def open_source(
    source: Source, text: TextOptions, schema: Schema | None, label: str | None, goal: Goal
) -> Sheet | Matrix:
    """The contents of a file that is no picture."""
    if (array := arrays.read_array(source)) is not None:
        return arrays.as_matrix(source.name, array, None, schema, convolve=goal.convolve)
    magic = source.head(16)
    if magic.startswith(b"PK\x03\x04"):
        with open_archive(source.name, source.path) as archive:
            source.check_unpacked_size(sum(member.file_size for member in archive.infolist()))
            if "xl/workbook.xml" in archive.namelist():
                return excel.read_excel(source, text, schema and schema.flat, label)
            if "content.xml" in archive.namelist():
                raise InputError(f"{source} is an OpenDocument file. Save it as .xlsx or CSV.")
            return arrays.read_npz(source, archive, schema, convolve=goal.convolve)
    if magic.startswith(b"PAR1\x15"):
        return parquet.read_parquet(source)
    if magic[8:] == b'{"__meta':
        raise InputError(f"{source} is a model, not data. Check the order of the arguments.")
    if is_sound(magic):
        raise InputError(f"{source} is sound, not a table. {_FOR_SIGNALS}.")
    for start, what in _FOREIGN.items():
        if magic.startswith(start):
            raise InputError(f"{source} is {what}.")
    lines = source.head_lines()
    if series.is_ts(lines):
        listed, labels = series.read_ts(source, equal_lengths=True)
        cases = np.array(listed)
        return arrays.as_matrix(source.name, cases[:, :, 0] if cases.shape[2:] == (1,) else cases, labels, schema)
    if arff.is_arff(lines):
        return arff.read_arff(source)
    if libsvm.is_libsvm(lines):
        return libsvm.read_libsvm(source, schema and schema.flat)
    if goal.task == "anomaly" and not schema and delimited.may_be_one_column(source, text):
        text = replace(text, separator=";")
    return delimited.read_delimited(source, text, schema and schema.flat, label)


def open_labels(
    path: PathLike, text: TextOptions, schema: Schema | None, label: str | None, goal: Goal, *, may_miss: bool = False
) -> pa.Array:
    """A label for each sample. Targets may be a table of any format, from which `label` chooses columns."""
    with reading(path):
        source = Source(Path(path), text)
        if goal.task != "regression":
            return label_files.read_labels(source)
        text = TextOptions(encoding=text.encoding)
        if (array := arrays.read_array(source)) is not None:
            data: Sheet | Matrix = arrays.as_matrix(source.name, array, None, None)
        else:
            if not source.head(4).startswith((b"PK", b"PAR1")) and _is_one_target(source, text, schema):
                text = replace(text, separator=";")
            data = open_source(source, text, None, label, goal)
        sheet = data if isinstance(data, Sheet) else data.as_sheet()
        return label_files.read_targets(sheet, label, schema, may_miss=may_miss)


def _is_one_target(source: Source, text: TextOptions, schema: Schema | None) -> bool:
    """Whether the commas in a file of targets are decimal commas."""
    if (verdict := delimited.may_be_one_column(source, text)) is not None:
        return verdict
    if schema:
        return len(schema.targets) == 1
    raise InputError(
        f"{source} could hold one target with decimal commas, or two of whole numbers. Add a header that names each."
    )
