"""File formats. A file's contents tell which it has, so its name does not matter."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from ramnet.data.formats import arrays, delimited, folders, images, series, tables
from ramnet.data.labels import LABEL_NAMES
from ramnet.data.numbers import trim
from ramnet.data.sheet import Matrix, Sheet, check_label_count
from ramnet.data.source import Source, check_size
from ramnet.data.text import TextOptions
from ramnet.errors import InputError, RamnetError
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
    path: PathLike, schema: Schema | None, label: str | None, labels: PathLike | None, text: TextOptions | None = None
) -> Sheet | Matrix:
    """The contents of a file or folder. Labels from the file `labels` become a sheet's last column."""
    check_one_label(label, labels)
    text = text or TextOptions()
    with reading(path):
        data = _open(Path(path), text, schema, label)
    if labels is None:
        return data
    if isinstance(data, Sheet) and data.files:
        raise InputError(
            f"--labels does not go with a folder of tables, such as {path}. Give each table a label column."
        )
    column = open_labels(labels, text)
    if isinstance(data, Sheet):
        return data.with_labels(column)
    check_label_count(data.name, len(data.X), len(column))
    return replace(data, labels=column)


def check_one_label(label: str | None, labels: PathLike | None) -> None:
    if label is not None and labels is not None:
        raise InputError("--label names a column and --labels a file. Give only one of them.")


def is_sound(head: bytes) -> bool:
    return head[8:12] == b"WAVE" or head.startswith(b"fLaC")


@contextmanager
def reading(path: PathLike) -> Iterator[None]:
    """Turn what the libraries raise on a damaged file into a message."""
    try:
        yield
    except RamnetError:
        raise
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}. Check the path and the file.") from error
    except (ValueError, KeyError, EOFError, OverflowError, SyntaxError, zipfile.BadZipFile, zlib.error) as error:
        remedy = "Save text with astype(str)" if "object" in str(error).lower() else "Correct it, or save it again"
        raise InputError(f"cannot read {path}: {str(error).rstrip('.')[:200]}. {remedy}.") from error


def _open(path: Path, text: TextOptions, schema: Schema | None, label: str | None) -> Sheet | Matrix:
    if not path.is_dir():
        return _open_file(path, text, schema, label)
    files = folders.list_files(path)
    pictures = list(filter(images.is_picture, files))
    if sum(map(folders.is_table, files)) > len(pictures):
        return folders.read_tables(path, files, lambda file: open_data(file, schema, label, None, text), schema, label)
    if not pictures and any(map(folders.is_array, files)):
        raise InputError(
            f"{path} is a folder of recordings, not of tables or pictures. {_FOR_SIGNALS}; arrays need --window."
        )
    if not pictures:
        raise InputError(
            f"{path} is a folder with no pictures and no tables. Give a data file, or a folder with a table or a "
            "subfolder for each class."
        )
    return images.read_images(path, pictures, schema)


def _open_file(path: Path, text: TextOptions, schema: Schema | None, label: str | None) -> Sheet | Matrix:
    if images.is_picture(path) and path.is_file():
        return images.read_images(path, [Path(path.name)], schema)
    return open_source(Source(path, text), text, schema, label)


def open_source(source: Source, text: TextOptions, schema: Schema | None, label: str | None) -> Sheet | Matrix:
    """The contents of a file that is no picture."""
    if (array := arrays.read_array(source)) is not None:
        return arrays.as_matrix(source.name, array, None, schema)
    magic = source.head(16)
    if magic.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(source.path) as archive:
            source.check_unpacked_size(sum(member.file_size for member in archive.infolist()))
            if "xl/workbook.xml" in archive.namelist():
                return tables.read_excel(source, text, schema, label)
            if "content.xml" in archive.namelist():
                raise InputError(f"{source} is an OpenDocument file. Save it as .xlsx or CSV.")
            return arrays.read_npz(source, archive, schema)
    if magic.startswith(b"PAR1\x15"):
        return tables.read_parquet(source)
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
    if tables.is_arff(lines):
        return tables.read_arff(source)
    if tables.is_libsvm(lines):
        return tables.read_libsvm(source, schema)
    return delimited.read_delimited(source, text, schema, label)


def open_labels(path: PathLike, text: TextOptions) -> pa.Array:
    """An array, or text with a label on each line."""
    with reading(path):
        return _read_labels(Source(Path(path), text))


def _read_labels(source: Source) -> pa.Array:
    check_size(source.size, source)
    if (array := arrays.read_array(source)) is not None:
        return arrays.as_labels(source.name, array)
    with source.open_text() as text:
        labels = [label.strip('"') for label in map(trim, text) if label]
    has_header = labels and labels[0].lower() in (*LABEL_NAMES, "labels", "y") and labels.count(labels[0]) == 1
    return pa.array(labels[1:] if has_header else labels, pa.string())
