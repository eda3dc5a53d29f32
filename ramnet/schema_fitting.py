"""Fitting a schema to training data: a rule for each column (R1), and the class list (R7)."""

import math
from dataclasses import replace
from datetime import date, timedelta
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ramnet import limits
from ramnet.errors import InputError
from ramnet.network import Array, Input, Schema
from ramnet.network.columns import Table, as_table, column, column_names
from ramnet.network.inputs import is_missing
from ramnet.network.integers import exact, width
from ramnet.network.labels import in_order, loose

WIDTHS = 8, 16, 32, 64
TYPICAL_ROWS = 255
"""A column's typical value, which fills its gaps, is the median of about this many evenly spread rows."""


def fit_schema(X: Table, y: ArrayLike) -> Schema:
    """Rules that hold the columns of `X`, and the classes in `y`."""
    table = as_table(X)
    limits.check_columns(table.shape[1])
    if not len(table):
        raise InputError("there are no rows to train on.")
    classes = in_order(distinct_labels(y))
    given = column_names(table)
    names = given or [f"x{i}" for i in range(table.shape[1])]
    if isinstance(table, np.ndarray) and table.dtype.kind in "biu":
        # Of the lowest value, only the sign and the width matter.
        lowest = table.min(axis=0) if table.dtype.kind == "i" else np.zeros(table.shape[1])
        ends = zip(*(_whole(row) for row in (lowest, table.max(axis=0), _typical(table))), strict=True)
        columns: list[Input | tuple[int, int, int | None]] = list(ends)
    else:
        columns = [_describe(name, column(table, i)) for i, name in enumerate(names)]
    binary = all(isinstance(c, tuple) and c[0] >= 0 and c[1] <= 1 and c[2] is not None for c in columns)
    inputs = [
        c if isinstance(c, Input) else _integer_rule(name, *c, binary=binary)
        for name, c in zip(names, columns, strict=True)
    ]
    return Schema(tuple(inputs), classes, named=given is not None)


def distinct_labels(y: ArrayLike) -> list[Any]:
    labels = np.asarray(y)
    distinct = list(set(labels.tolist())) if labels.dtype == object else np.unique(labels).tolist()
    # A class may be called "nan"; only what is really absent is refused.
    if any(label is None or label == "" or label != label for label in distinct):
        raise InputError("some rows have no label. Label them, or leave them out.")
    return distinct


def _whole(values: Array) -> list[int]:
    return [int(value) for value in values.tolist()]


def _typical(values: Array) -> Array:
    rows = np.sort(values[:: max(len(values) // TYPICAL_ROWS, 1)].T.copy(), axis=-1, kind="stable")
    return rows[..., rows.shape[-1] // 2]


def _describe(name: str, values: Array) -> Input | tuple[int, int, int | None]:
    """A column's rule or, for whole numbers, its lowest, highest and typical value (None if it has gaps)."""
    present = values
    if values.dtype.kind not in "biuf":
        cells = [cell for cell in values.tolist() if not is_missing(cell)]
        kinds = set(map(type, cells))
        if any(issubclass(kind, date | timedelta) for kind in kinds):
            raise InputError(f"column {name!r} holds dates or durations. Drop it, or turn it into numbers.")
        if not all(issubclass(kind, Real | Decimal | np.bool_) for kind in kinds):
            return _category_rule(name, {str(cell) for cell in cells}, gaps=len(cells) < len(values))
        whole = all(issubclass(kind, int | np.integer) for kind in kinds)
        present = exact(cells, name) if whole else np.array(cells, dtype=np.float64)
    elif values.dtype.kind == "f":
        present = values[~np.isnan(values)]
    gaps = len(present) < len(values)
    if present.dtype.kind == "f":
        present = present[np.isfinite(present)].astype(np.float64)
        if (present % 1).any():
            return _real_rule(name, present, gaps=gaps)
    if not len(present):
        return 0, 0, None if gaps else 0
    lowest, highest = int(present.min()), int(present.max())
    if width(lowest, highest + gaps) > WIDTHS[-1]:
        return _real_rule(name, present.astype(np.float64), gaps=gaps)
    return lowest, highest, None if gaps else int(_typical(present))


def _bits(lowest: int, highest: int) -> int:
    needed = width(lowest, highest)
    return next(bits for bits in WIDTHS if needed <= bits)


def _integer_rule(name: str, lowest: int, highest: int, typical: int | None, *, binary: bool) -> Input:
    bits = 1 if binary else _bits(lowest, highest + (typical is None))
    return Input(name, bits=bits, signed=lowest < 0, missing=typical)


def _category_rule(name: str, seen: set[str], *, gaps: bool) -> Input:
    bits, unseen = _bits(0, len(seen) + gaps), len(seen)
    return Input(
        name,
        kind="category",
        bits=bits,
        categories=tuple(sorted(seen, key=lambda text: (loose(text), text))),
        missing=None if gaps else unseen,
    )


def _real_rule(name: str, values: Array, *, gaps: bool) -> Input:
    """Fixed point fine enough to tell the column's quantiles apart, with room for twice its largest value.

    It is 16 bits wide, or 32 or 64 if that resolution needs it. Outliers saturate rather than cost resolution.
    """
    distinct = np.unique(values)
    marks = np.unique(np.quantile(distinct, np.linspace(0, 1, 65), method="nearest"))
    # A low quartile of the gaps: two values that differ only by rounding must not set the resolution.
    gap = np.quantile(np.diff(marks / 2), 0.25, method="lower") if len(marks) > 1 else abs(marks[0])
    finest = 3 - math.frexp(gap)[1]
    signed = bool(distinct[0] < 0)
    inner = marks[1:-1] if len(marks) > 3 else marks

    def room(bits: int, held: Array) -> int:
        return bits - signed - 1 - math.frexp(np.abs(held).max())[1]

    choices = [(16, distinct), (32, distinct), (32, inner), (64, inner)]
    bits, fraction_bits = next(((b, room(b, held)) for b, held in choices if room(b, held) >= finest), (64, finest))
    rule = Input(name, kind="real", bits=bits, signed=signed, fraction_bits=max(min(fraction_bits, 1000), -1000))
    return replace(rule, missing=None if gaps else int(rule.convert(_typical(values)[None]).integers[0]))
