"""Telling what kind of recordings a file or folder holds, and reading them."""

from dataclasses import replace
from pathlib import Path

from ramnet.data import formats
from ramnet.data.formats import folders, images, series
from ramnet.data.labels import some
from ramnet.data.sheet import Matrix, Sheet
from ramnet.data.sheet_reader import has_room_for_labels
from ramnet.data.signals.arrays import read_arrays
from ramnet.data.signals.files import open_array_file
from ramnet.data.signals.request import ArrayFile, Contents, Request
from ramnet.data.signals.tables import read_table
from ramnet.data.source import Source, check_size
from ramnet.data.text import TextOptions
from ramnet.errors import InputError
from ramnet.files import PathLike


def holds_clips(path: PathLike, text: TextOptions | None = None) -> bool:
    """Whether the data is sound or `.ts` series, which need no window. A pipe is not looked into."""
    path = Path(path)
    with formats.reading(path):
        if path.is_dir():
            files = _array_files(folders.list_files(path))
            return bool(files) and all(folders.suffix(file) in folders.CLIP_SUFFIXES for file in files)
        if folders.suffix(path) in folders.CLIP_SUFFIXES:
            return True
        if not path.is_file() or path.suffix.lower() == ".gz":
            return False
        source = Source(path, text or TextOptions())
        return formats.is_sound(source.head(16)) or series.holds_ts(source)


def open_recordings(path: PathLike, request: Request) -> Contents:
    path, text = Path(path), request.text or TextOptions()
    formats.check_one_label(request.label, request.labels, request.goal)
    with formats.reading(path):
        files = folders.list_files(path) if path.is_dir() else []
    if arrays := _array_files(files):
        return _read_folder(path, arrays, [file for file in files if file not in arrays], request)
    if path.is_dir():
        tables = formats.open_data(path, request.schema, request.label, request.labels, text, request.goal)
        return read_table(_as_sheet(tables), request)
    with formats.reading(path):
        source = Source(path, text)
        data = open_array_file(source, _channel_names(request)) or _as_sheet(
            formats.open_source(source, text, request.schema, request.label, request.goal)
        )
    labels = None
    if request.labels is not None:
        labels = formats.open_labels(request.labels, text, request.schema, request.label, request.goal, may_miss=True)
        request = replace(request, label=None)
    if isinstance(data, ArrayFile) and labels is None and _has_label_column(data, request):
        data = Matrix(data.name, data.X).as_sheet()  # type: ignore[arg-type]
    if isinstance(data, Sheet):
        return read_table(data if labels is None else data.with_labels(labels), request)
    return read_arrays(path, [(Path(path.name), data if labels is None else replace(data, y=labels))], request)


def _array_files(files: list[Path]) -> dict[Path, None]:
    """The files of a folder that hold arrays, unless more of them are tables or pictures."""
    arrays = dict.fromkeys(filter(folders.is_array, files))
    others = max(sum(map(folders.is_table, files)), sum(map(images.is_picture, files)))
    return arrays if len(arrays) >= others else {}


def _read_folder(folder: Path, files: dict[Path, None], others: list[Path], request: Request) -> Contents:
    if request.labels is not None:
        raise InputError(f"--labels does not go with a folder, such as {folder}. Give each class a subfolder.")
    opened, size = [], 0
    for done, file in enumerate(files):
        request.progress("reading recordings", done, len(files))
        with formats.reading(folder / file):
            source = Source(folder / file, request.text or TextOptions())
            check_size(size := size + source.size, folder)
            if (data := open_array_file(source, _channel_names(request))) is None:
                raise InputError(f"{source} does not hold what its name says. Save it again, or remove it.")
        opened.append((file, data))
    contents = read_arrays(folder, opened, request)
    if others:
        contents.notes.append(f"{folder}: not read: {some(others, 8, 80)}")
    return contents


def _channel_names(request: Request) -> list[str]:
    schema = request.schema
    return [rule.name for rule in schema.inputs] if schema and schema.named else request.wanted_columns([])


def _has_label_column(file: ArrayFile, request: Request) -> bool:
    """Whether the array is a table of steps, with the label in a column."""
    if isinstance(file.X, list) or file.X.ndim != 2 or file.y is not None:
        return False
    schema = request.schema
    as_in_training = schema and schema.label_positions and has_room_for_labels(file.X, schema)
    return request.label is not None or bool(as_in_training)


def _as_sheet(data: Sheet | Matrix) -> Sheet:
    if isinstance(data, Matrix):
        raise InputError(f"{data.name} holds pictures, not recordings. Give recordings, or train without --window.")
    return data
