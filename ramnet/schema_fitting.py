"""Fitting a schema to training data: a conversion rule for each column, and the list of classes."""

import math
from dataclasses import replace
from datetime import date, timedelta
from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ramnet import limits
from ramnet.errors import InputError
from ramnet.integers import exact, width
from ramnet.network import Array, Input, Schema
from ramnet.network.columns import Table, as_table, column, column_names
from ramnet.network.inputs import present_cells
from ramnet.network.labels import in_order, loose
from ramnet.windows import Windows

WIDTHS = 8, 16, 32, 64
TYPICAL_ROWS = 255
"""A column's typical value, which stands in for a missing one, is the median of about this many evenly spread rows."""


class InputType(NamedTuple):
    """The type that every input must have. With no `bits`, each gets the width and the sign that it needs."""

    bits: int | None
    signed: bool
    widest: int = WIDTHS[-1]


class WholeNumbers(NamedTuple):
    """What a column of whole numbers holds."""

    lowest: int
    highest: int
    typical: int | None
    """What fills a missing value; None if the column has some, which then need a code of their own."""

    @property
    def top(self) -> int:
        """The highest integer that the port must carry."""
        return self.highest + (self.typical is None)


def fit_schema(X: Table, y: ArrayLike | None = None, *, input_bits: int | None = None, signed: bool = False) -> Schema:
    """Fit a rule to each column of `X`, and list the classes in `y`.

    The columns of an array of whole numbers all get one type, since they come from one kind of source: the array's own
    if that has 8, 16 or 32 bits, else the narrowest that holds them all. If all are 0 or 1, they get 1 bit.

    Parameters
    ----------
    X : array or DataFrame of shape (rows, columns), or Windows
        Numbers, text or a `pandas.Categorical` in each column. Values may be missing. `Windows` get a rule for each
        channel, of at most 32 bits; the schema's `windowing` is left to the caller.
    y : array-like, optional
        The labels, or just the distinct ones. Without them there are no classes.
    input_bits : int, optional
        The width of every input, such as a converter's. Whole numbers that do not fit are refused, and reals get as
        many fraction bits as do fit.
    signed : bool, default False
        Make every input two's complement. With `input_bits` and without this, every input is unsigned.

    Returns
    -------
    Schema

    Examples
    --------
    >>> from ramnet.schema_fitting import fit_schema
    >>> schema = fit_schema([[3, -700], [90, 2000]], ["still", "shake"], input_bits=12, signed=True)
    >>> schema.ranges, schema.classes
    ([(-2048, 2047), (-2048, 2047)], ('shake', 'still'))
    """
    table = as_table(X.signal if isinstance(X, Windows) else X)
    widest = limits.MAX_CHANNEL_BITS if isinstance(X, Windows) else WIDTHS[-1]
    limits.check_columns(table.shape[1])
    if not len(table):
        raise InputError("there are no rows to train on.")
    port = InputType(
        None if input_bits is None else limits.check_whole("--input-bits", input_bits, 1, widest), bool(signed), widest
    )
    classes = () if y is None else in_order(distinct_labels(y))
    given = column_names(table)
    names = given or [f"x{i}" for i in range(table.shape[1])]
    columns: list[Input | WholeNumbers]
    if isinstance(table, np.ndarray) and table.dtype.kind in "biu" and _fits(table, port):
        # Of the lowest value, only the sign and the width matter.
        lowest = table.min(axis=0) if table.dtype.kind == "i" else np.zeros(table.shape[1])
        columns = list(map(WholeNumbers, *(_whole(row) for row in (lowest, table.max(axis=0), _typical(table)))))
    else:
        columns = [_describe(name, table, i, port) for i, name in enumerate(names)]
    if isinstance(X, Windows):
        _check_channels(names, columns)
    whole = [each for each in columns if isinstance(each, WholeNumbers)]
    if port.bits is None and len(whole) == len(columns):
        port = _common_type(table, whole, port)
    inputs = [
        each if isinstance(each, Input) else _integer_rule(name, each, port)
        for name, each in zip(names, columns, strict=True)
    ]
    return Schema(tuple(inputs), classes, named=given is not None)


def _check_channels(names: list[str], columns: list[Input | WholeNumbers]) -> None:
    """A filter would take the code for a category or for a missing value to be a reading."""
    for name, each in zip(names, columns, strict=True):
        if isinstance(each, Input) and each.kind == "category":
            raise InputError(f"channel {name!r} holds text, but a signal takes numbers. Leave it out.")
        if (each.missing if isinstance(each, Input) else each.typical) is None:
            raise InputError(
                f"channel {name!r} has missing values. Cut the recordings there, as ramnet.data.read_recordings does."
            )


def _fits(integers: Array, port: InputType) -> bool:
    """Whether the widest input holds these whole numbers, so that they need no scaling down."""
    if port.widest == WIDTHS[-1] or 8 * integers.itemsize < port.widest:
        return True
    return width(min(int(integers.min()), -1 if port.signed else 0), int(integers.max())) <= port.widest


def _common_type(table: Table, columns: list[WholeNumbers], wanted: InputType) -> InputType:
    """The one type for all of these columns, or `wanted` where each is to have its own."""
    lowest, top = min(each.lowest for each in columns), max(each.top for each in columns)
    if not wanted.signed and lowest >= 0 and top <= 1 and all(each.typical is not None for each in columns):
        return InputType(1, False)
    is_array = isinstance(table, np.ndarray)
    dtype, *others = {table.dtype} if is_array else set(table.dtypes)
    if not others and isinstance(dtype, np.dtype) and dtype.kind in "iu" and dtype.itemsize < 8:
        lowest, top = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
    elif not is_array:
        return wanted
    lowest = min(lowest, -1) if wanted.signed else lowest
    return InputType(_bits(lowest, top), lowest < 0) if width(lowest, top) <= wanted.widest else wanted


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


def _describe(name: str, table: Table, position: int, port: InputType) -> Input | WholeNumbers:
    """A column's rule or, for whole numbers, whose rule may depend on the other columns, what it holds."""
    present = values = column(table, position)
    if values.dtype.kind not in "biuf":
        cells = present_cells(values.tolist())
        kinds = set(map(type, cells))
        if any(issubclass(kind, date | timedelta) for kind in kinds):
            raise InputError(f"column {name!r} holds dates or durations. Drop it, or turn it into numbers.")
        categorical = hasattr(table, "iloc") and table.iloc[:, position].dtype.name == "category"
        if categorical or not all(issubclass(kind, Real | Decimal | np.bool_) for kind in kinds):
            return _category_rule(name, set(map(str, cells)), port, has_missing=len(cells) < len(values))
        whole = all(issubclass(kind, int | np.integer) for kind in kinds)
        present = exact(cells, name) if whole else np.array(cells, dtype=np.float64)
    elif values.dtype.kind == "f":
        present = values[~np.isnan(values)]
    has_missing = len(present) < len(values)
    if present.dtype.kind == "f":
        present = present[np.isfinite(present)].astype(np.float64)
        if (present % 1).any():
            return _real_rule(name, present, port, has_missing=has_missing)
    if not len(present):
        return WholeNumbers(0, 0, None if has_missing else 0)
    whole_numbers = WholeNumbers(
        int(present.min()), int(present.max()), None if has_missing else int(_typical(present))
    )
    if width(min(whole_numbers.lowest, -1 if port.signed else 0), whole_numbers.top) > port.widest:
        return _real_rule(name, present.astype(np.float64), port, has_missing=has_missing)
    return whole_numbers


def _bits(lowest: int, highest: int) -> int:
    needed = width(lowest, highest)
    return next(bits for bits in WIDTHS if needed <= bits)


def _check_sign(name: str, lowest: float, port: InputType) -> None:
    if port.bits and lowest < 0 and not port.signed:
        raise InputError(
            f"column {name!r} holds {lowest}, but --input-bits {port.bits} makes unsigned inputs. "
            "Add --signed (signed=True in Python)."
        )


def _type_for(name: str, lowest: int, highest: int, port: InputType, held: str) -> tuple[int, bool]:
    """The bits and the sign of an input that carries this range. `held` says what it holds, for a refusal."""
    _check_sign(name, lowest, port)
    lowest = min(lowest, -1) if port.signed else lowest
    if port.bits and (needed := max(width(lowest, highest), 1 + port.signed)) > port.bits:
        raise InputError(
            f"column {name!r} holds {held}, which takes {needed} {'signed' if port.signed else 'unsigned'} bits, "
            f"but --input-bits is {port.bits}. Raise it, or drop the column."
        )
    return port.bits or _bits(lowest, highest), lowest < 0


def _integer_rule(name: str, numbers: WholeNumbers, port: InputType) -> Input:
    held = f"{numbers.lowest} to {numbers.highest}" if numbers.lowest < 0 else f"values up to {numbers.highest}"
    # A converter may use its whole range, so the code for a missing value does not ask for a bit beyond a given width.
    highest = numbers.highest if port.bits else numbers.top
    bits, signed = _type_for(name, numbers.lowest, highest, port, held)
    return Input(name, bits=bits, signed=signed, missing=numbers.typical)


def _category_rule(name: str, seen: set[str], port: InputType, *, has_missing: bool) -> Input:
    unseen = len(seen)
    bits, signed = _type_for(name, 0, unseen + has_missing, port, f"{len(seen)} categories")
    return Input(
        name,
        kind="category",
        bits=bits,
        signed=signed,
        categories=tuple(sorted(seen, key=lambda text: (loose(text), text))),
        missing=None if has_missing else unseen,
    )


def _real_rule(name: str, values: Array, port: InputType, *, has_missing: bool) -> Input:
    """Fixed point fine enough to tell the column's quantiles apart, with room for twice its largest value.

    It is 16 bits wide, or 32 or 64 if that resolution needs it. Outliers saturate rather than cost resolution.
    A given width keeps no room to spare, unless it still has that resolution.
    """
    distinct = np.unique(values)
    _check_sign(name, float(distinct[0]), port)
    quantiles = np.unique(np.quantile(distinct, np.linspace(0, 1, 65), method="nearest"))
    # A low quartile of the steps: two values that differ only by rounding must not set the resolution.
    step = np.quantile(np.diff(quantiles / 2), 0.25, method="lower") if len(quantiles) > 1 else abs(quantiles[0])
    needed = 3 - math.frexp(step)[1]
    signed = port.signed or bool(distinct[0] < 0)
    inner = quantiles[1:-1] if len(quantiles) > 3 else quantiles

    def room(bits: int, held: Array) -> int:
        return bits - signed - 1 - math.frexp(np.abs(held).max())[1]

    if port.bits:
        choices, last_resort = [(port.bits, distinct)], (port.bits, room(port.bits, inner) + 1)
    elif port.widest < WIDTHS[-1]:
        choices, last_resort = [(16, distinct), (port.widest, distinct)], (port.widest, room(port.widest, inner))
    else:
        choices, last_resort = [(16, distinct), (32, distinct), (32, inner), (64, inner)], (64, needed)
    bits, fraction_bits = next(((b, room(b, held)) for b, held in choices if room(b, held) >= needed), last_resort)
    rule = Input(name, kind="real", bits=bits, signed=signed, fraction_bits=max(min(fraction_bits, 1000), -1000))
    return replace(rule, missing=None if has_missing else int(rule.convert(_typical(values)[None]).integers[0]))
