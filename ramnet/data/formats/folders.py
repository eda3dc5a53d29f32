"""A folder of tables, read as one. Each table is a recording, and its file or subfolder may name its class."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path

import pyarrow as pa

from ramnet.data import column_names
from ramnet.data.goal import Goal
from ramnet.data.labels import LABEL_NAMES, named_column, some
from ramnet.data.numbers import Notation, is_number, parse
from ramnet.data.sheet import LINES_PER_FILE, Block, Matrix, Sheet, SkippedRows, unnamed_targets
from ramnet.errors import InputError
from ramnet.network import Schema
from ramnet.network.columns import find_columns
from ramnet.network.labels import loose
from ramnet.network.normal import says_normal, stated_among

FILE_LABEL = "file"
"""What --label takes to mean the names of the files."""
_SUFFIXES = {".arff", ".csv", ".dat", ".data", ".log", ".parquet", ".tab", ".tsv", ".txt", ".xlsx"}
CLIP_SUFFIXES = ".wav", ".flac", ".ts"
_PARTS = {"train", "training", "test", "testing", "val", "valid", "validation"}


def list_files(folder: Path) -> list[Path]:
    """The files at any depth, relative to the folder, without hidden ones and Excel's lock files."""
    # Going down one level by name follows class folders that are links, which rglob would not.
    found = [file for top in folder.iterdir() for file in (top.rglob("*") if top.is_dir() else [top])]
    files = (file.relative_to(folder) for file in found if file.is_file())
    return sorted(file for file in files if not any(part.startswith((".", "__MACOSX", "~$")) for part in file.parts))


def is_table(file: Path) -> bool:
    return suffix(file) in _SUFFIXES and _unzipped(file).stem.lower() not in ("readme", "license", "licence")


def is_array(file: Path) -> bool:
    return suffix(file) in (".npy", ".npz", ".mat", *CLIP_SUFFIXES)


def suffix(file: Path) -> str:
    """The ending in lower case, before any .gz."""
    return _unzipped(file).suffix.lower()


def class_of(file: Path) -> str:
    """The name of the file's subfolder or, if it is in none, its own."""
    return file.parts[0] if len(file.parts) > 1 else _unzipped(file).stem


def are_parts(names: list[str]) -> bool:
    """Whether these are names like train and test, which divide a data set."""
    return _PARTS.issuperset(map(loose, names))


def names_mark_anomalies(files: Sequence[Path], goal: Goal) -> bool:
    """Whether the names are labels to a detector: they are subfolders, or some name says what is normal or faulty."""
    names = set(map(class_of, files))
    speak = any(says_normal(name) is not None for name in names) or stated_among(names, goal.normal)
    return bool(speak) or any(len(file.parts) > 1 for file in files)


def _unzipped(file: Path) -> Path:
    return file.with_suffix("") if file.suffix.lower() == ".gz" else file


def read_tables(
    folder: Path,
    files: list[Path],
    open_file: Callable[[Path], Sheet | Matrix],
    schema: Schema | None,
    label: str | None,
    goal: Goal,
) -> Sheet:
    """The tables among `files`, one below the other. Unless they have a label column, their classes are added."""
    tables, others = [file for file in files if is_table(file)], [file for file in files if not is_table(file)]
    sheets = [data if isinstance(data := open_file(folder / file), Sheet) else _no_table(data) for file in tables]
    first = sheets[0]
    orders = [_column_order(sheet, first) for sheet in sheets]
    classes = list(map(class_of, tables))
    by_name = _classes_are_file_names(folder, first, tables, schema, label, goal)
    notations = {sheet.notation: sheet for sheet in sheets if sheet.notation is not Notation.PLAIN}
    if len(notations) > 1:
        raise InputError(
            f"{notations[Notation.COMMA].name} has decimal commas, but {notations[Notation.POINT].name} has decimal "
            "points. Save the tables of one folder alike."
        )
    skipped = SkippedRows()

    def blocks() -> Iterator[Block]:
        for index, (sheet, order) in enumerate(zip(sheets, orders, strict=True)):
            block = None
            for block in sheet.blocks():
                columns = [block.columns[position].cast(pa.string()) for position in order]
                if by_name:
                    columns.append(pa.repeat(classes[index], len(block)))
                yield Block(columns, block.lines + index * LINES_PER_FILE)
            if block is None:
                raise sheet.no_rows()
            skipped.extend(sheet.skipped, index * LINES_PER_FILE)

    notes = [f"{len(tables):,} tables", *dict.fromkeys(note for sheet in sheets for note in sheet.notes)]
    if by_name:
        notes.append(
            f"{'classes' if goal.task == 'classification' else 'labels'} from the names of the files or subfolders"
        )
    if others:
        notes.append(f"not read: {some(others, 4)}")
    return Sheet(
        str(folder),
        [*first.header, FILE_LABEL] if first.header and by_name else first.header,
        first.width + 1 if by_name else first.width,
        blocks,
        sum(sheet.size for sheet in sheets),
        next(iter(notations), Notation.PLAIN),
        point_in_doubt=all(sheet.point_in_doubt for sheet in sheets),
        categories=first.categories,
        unit=first.unit,
        notes=tuple(notes),
        apart=unnamed_targets(1) if by_name else (),
        files=tuple(file.as_posix() for file in tables),
        skipped=skipped,
    )


def _no_table(matrix: Matrix) -> Sheet:
    raise InputError(f"{matrix.name} is an array, among tables. Move it out of the folder, or give it by itself.")


def _column_order(sheet: Sheet, first: Sheet) -> list[int]:
    """Where the columns of the folder's `first` table are in this one."""
    remedy = "Give all the tables of a folder the same columns, and move other files out of it."
    if sheet.width != first.width:
        raise InputError(f"{sheet.name} has {sheet.width} columns, but {first.name} has {first.width}. {remedy}")
    if bool(sheet.header) != bool(first.header):
        raise InputError(f"only one of {first.name} and {sheet.name} has a header. {remedy}")
    if sheet.header == first.header:
        return list(range(sheet.width))
    try:
        return find_columns(first.names, sheet.names)
    except InputError as error:
        raise InputError(f"{sheet.name} differs from {first.name}: {error}") from None


def _classes_are_file_names(
    folder: Path, first: Sheet, tables: list[Path], schema: Schema | None, label: str | None, goal: Goal
) -> bool:
    classes = list(map(class_of, tables))
    if label is not None:
        return label == FILE_LABEL and named_column(first, label) is None
    if goal.task == "anomaly":
        known = {*LABEL_NAMES, *(loose(str(each)) for each in (schema.label_columns if schema else ()))}
        has_column = any(loose(name) in known or column_names.ANOMALY.fullmatch(name) for name in first.names)
        is_wider = schema is not None and not first.header and first.width > schema.n_columns
        return not (has_column or is_wider) and names_mark_anomalies(tables, goal)
    if goal.task == "regression" and not all(map(is_number, classes)):
        return False
    if schema:
        if isinstance(schema.label, str) and first.header:
            return named_column(first, schema.label) is None
        return schema.label is None or first.width <= schema.n_columns
    if any(loose(name) in LABEL_NAMES for name in first.names):
        return False
    ends_in_text = any(parse(block.columns[-1], first.notation).words.any() for block in islice(first.blocks(), 1))
    if ends_in_text or are_parts(classes) or goal.task == "regression":
        what = "targets" if goal.task == "regression" else "classes"
        raise InputError(
            f"{folder}: the {what} could be the names {some(dict.fromkeys(classes), 4)}, or the last column, "
            f"{first.title(first.width - 1)}. Say which with --label {FILE_LABEL} or --label last."
        )
    return True
