"""The label column: which it is, what it holds, and whether that looks like classes."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from ramnet import limits
from ramnet.data.numbers import Notation, factorize, is_number
from ramnet.data.sheet import Block, Matrix, Sheet
from ramnet.errors import InputError, LimitError
from ramnet.network import Array
from ramnet.network.labels import in_order, loose
from ramnet.network.normal import as_flag, says_normal
from ramnet.stages.output import Task

LABEL_NAMES = "label", "class", "target"
NO_LABEL = frozenset({"", "?", "nan", "NaN"})
MOST_LONE_CLASSES = 4
"""Only in a toy table, with no more classes than this, may most rows be alone in their class."""
_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")


def named_column(sheet: Sheet, name: str) -> int | None:
    """The column of that name. Letter case and spaces count only where they tell names apart."""
    header = sheet.header or []
    found = [i for i, each in enumerate(header) if each == name] or [
        i for i, each in enumerate(header) if loose(each) == loose(name)
    ]
    if len(found) > 1:
        raise InputError(
            f"{sheet.name}: column {name!r} appears {len(found)} times. "
            f"Give the position of one in place of the name, as in --label {found[-1] + 1} or --drop {found[-1] + 1}."
        )
    return found[0] if found else None


def chosen_column(sheet: Sheet, choice: str) -> int:
    """The column that the user gave by its name, by its position from 1 or from -1, or as `first` or `last`."""
    if (column := named_column(sheet, choice)) is not None:
        return column
    position = {"first": "1", "last": "-1"}.get(choice.lower(), choice)
    if not re.fullmatch(r"-?[0-9]{1,9}", position):
        has = f"its columns are {some(sheet.header)}" if sheet.header else "it has no header"
        raise InputError(f"{sheet.name} has no column {choice!r}; {has}. Give a name, or a position from 1.")
    if not 1 <= abs(number := int(position)) <= sheet.width:
        raise InputError(f"{sheet.name} has no column {number}. Give a position from 1, the first, to {sheet.width}.")
    return number - 1 if number > 0 else sheet.width + number


def given_columns(sheet: Sheet, choice: str | None, task: Task) -> tuple[int, ...]:
    """The labels that came apart, or else the column that the user chose. Targets may be several, with commas."""
    if sheet.apart:
        if task != "regression" and len(sheet.apart) > 1:
            raise _several_labels(sheet.name, len(sheet.apart))
        return tuple(range(sheet.width - len(sheet.apart), sheet.width))
    if choice is None:
        return ()
    is_list = task == "regression" and named_column(sheet, choice) is None
    columns = tuple(chosen_column(sheet, part.strip() or part) for part in (choice.split(",") if is_list else [choice]))
    if len(set(columns)) < len(columns):
        raise InputError(f"--label is {choice!r}, which names a column twice. Give each target once.")
    limits.check_whole("the number of targets", len(columns), 1, limits.MAX_TARGETS)
    return columns


def one_label(name: str, labels: pa.Array) -> pa.Array:
    """The labels, unless they have several columns, as only targets may."""
    if pa.types.is_struct(labels.type):
        raise _several_labels(name, labels.type.num_fields)
    return labels


def _several_labels(name: str, count: int) -> InputError:
    return InputError(
        f"{name} has {count} labels for each sample. Give one number or text a sample; for one-hot labels, that is "
        "y.argmax(axis=1). To predict several values, use --task regression."
    )


def default_column(sheet: Sheet, dropped: Collection[int]) -> int:
    """The column named "label", else the last that is not dropped, unless another's name makes it as likely."""
    left = [column for column in range(sheet.width) if column not in dropped] or [sheet.width - 1]
    names = list(map(loose, sheet.names))
    if named := [column for column in left if names[column] == "label"]:
        return named[0] if len(named) == 1 else chosen_column(sheet, "label")
    if (rivals := [column for column in left if names[column] in LABEL_NAMES]) and left[-1] not in rivals:
        raise InputError(
            f"{sheet.name}: the label could be column {sheet.title(rivals[0])} or the last, {sheet.title(left[-1])}. "
            "Say which with --label."
        )
    return left[-1]


def label_title(sheet: Sheet, column: int) -> str:
    return f"{sheet.name}: the label, column {sheet.title(column)},"


def some(items: Collection[Any], most: int = 8, width: int = 40) -> str:
    """The first few items, for a message."""
    listed = ", ".join(str(item)[:width] for item in list(items)[:most])
    return f"{listed}, …" if len(items) > most else listed


def sheet_labels(sheet: Sheet, block: Block, column: int) -> tuple[list[str], Array]:
    """The distinct labels as typed, and each row's index among them."""
    return _labels(block.columns[column], lambda row: sheet.place(block.lines[row], column))


def matrix_labels(matrix: Matrix) -> tuple[list[str], Array]:
    if matrix.labels is None:
        remedy = "Put the pictures in a subfolder for each class" if matrix.files else "Give them with --labels FILE"
        raise InputError(f"{matrix.name} holds no labels. {remedy}.")
    return _labels(
        one_label(matrix.name, matrix.labels),
        lambda row: f"{matrix.name}, {matrix.files[row] if matrix.files else f'row {row + 1}'}",
    )


def _labels(cells: pa.Array, place: Callable[[int], str]) -> tuple[list[str], Array]:
    distinct, codes = factorize(cells)
    if missing := [index for index, text in enumerate(distinct) if text in NO_LABEL]:
        row = int(np.isin(codes, missing).argmax())
        raise InputError(
            f"{place(row)}: the label is missing. Fill it in, leave that sample out, or give another --label."
        )
    return distinct, codes


def labels_by_row(distinct: list[str], codes: Array, classes: Collection[str]) -> Array:
    """They are integers if that loses no spelling in any of the `classes`, so that CSV and .npz give the same."""
    if all(map(_PLAIN_INTEGER.fullmatch, classes)):
        return np.array(list(map(int, distinct)), dtype=np.int64)[codes]
    return np.array(distinct, dtype=object)[codes]


def join_labels(parts: Sequence[Array]) -> Array:
    """Labels from blocks, which may differ in whether all of theirs are plain integers."""
    same = len({part.dtype for part in parts}) == 1
    return np.concatenate([part if same else part.astype(str).astype(object) for part in parts])


def count_labels(distinct: list[str], codes: Array) -> Counter[str]:
    counts: Counter[str] = Counter()
    for text, count in zip(distinct, np.bincount(codes, minlength=len(distinct)).tolist(), strict=True):
        counts[text] += count
    return counts


def check_not_continuous(counts: Mapping[str, int], what: str) -> None:
    """Refuse labels that look like measurements, or are too many. `what` names the column."""
    n_rows, n_classes = sum(counts.values()), len(counts)
    notation = Notation.of(list(counts)[:100])
    numbers = [number for number in map(notation.read, list(counts)[:10_000]) if isinstance(number, int | float)]
    mostly_distinct = 2 * n_classes > n_rows
    if len(numbers) < min(n_classes, 10_000):
        continuous = False
    elif any(isinstance(number, float) for number in numbers):
        continuous = n_classes > 20 or (mostly_distinct and n_classes > 4)
    else:
        # Classes that are numbered leave few numbers out.
        continuous = n_classes > 20 and 10 * n_classes > n_rows and max(numbers) - min(numbers) > 2 * n_classes
    remedy = (
        "To predict a value, give --task regression. Otherwise name the column of classes with --label, such as "
        "--label 1 for the first; --task anomaly needs no label."
    )
    if continuous:
        raise InputError(
            f"{what} looks continuous, with {n_classes:,} values in {n_rows:,} rows ({some(counts, 3)}). {remedy}"
        )
    if n_classes > limits.MAX_CLASSES:
        raise LimitError(
            f"{what} has {n_classes:,} values or more; the limit is {limits.MAX_CLASSES:,} classes. {remedy}"
        )


def check_classes(counts: Mapping[str, int], what: str) -> None:
    """Refuse training labels that cannot be what the user meant."""
    check_not_continuous(counts, what)
    if len(counts) < 2:
        raise InputError(f"{what} has only one class, {some(counts)}. Give rows of two or more, or another --label.")
    n_rows, n_lone = sum(counts.values()), list(counts.values()).count(1)
    if n_lone > MOST_LONE_CLASSES and 2 * n_lone > n_rows:
        raise InputError(
            f"{what} has about a class for each row: {len(counts):,} in {n_rows:,} rows ({some(counts, 3)}). Name the "
            "column of classes with --label. If each row is a class's only pattern, list the classes in a --schema."
            " To predict a value, give --task regression."
        )
    if len(counts) > 2 and [text for text in counts if not is_number(text)] == ["-"]:
        raise InputError(f"{what} has a dash among its numbers. Give that row a label, or leave it out.")
    seen: dict[str, str] = {}
    for text in counts:
        other = seen.setdefault(re.sub(r"^([+-]?\d+)\.0*$", r"\1", spelling_key(text)), text)
        if other != text:
            raise InputError(
                f"{what} has both {other!r} and {text!r}. Spell them alike if they are one class, or else rename one."
            )


def check_zero_is_normal(sheet: Sheet, column: int, labels: Collection[str]) -> None:
    """Refuse 0 and 1 under a name like `ok`, where 1 would be taken for an anomaly."""
    if says_normal(sheet.names[column]) and None not in map(as_flag, labels):
        raise InputError(
            f"{label_title(sheet, column)} is named as if 1 were normal, but 1 usually marks an anomaly. "
            f"Say which label is normal with --normal, one of {some(sorted(labels))}."
        )


def spelling_key(text: str) -> str:
    """The same for `Red`, `red` and `red.`. Shorter names differ on purpose, as `a` and `A` or `Aa` and `AA` do."""
    return loose(text).removesuffix(".") if len(text) > 2 else text


def describe_classes(counts: Mapping[str, int]) -> str:
    return f"{len(counts)} classes: " + some([f"{name} ({counts[str(name)]:,})" for name in in_order(counts)], 12)
