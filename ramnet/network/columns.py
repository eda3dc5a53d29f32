"""Taking columns out of arrays and data frames without changing a value, and without importing pandas."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from ramnet.errors import InputError
from ramnet.integers import Array
from ramnet.network.labels import value_key

Table = Any
"""Samples in rows: a pandas DataFrame, or anything that NumPy can make a 2-D array of."""


def as_table(X: Table) -> Table:
    """A DataFrame as it is; anything else as a 2-D array."""
    if hasattr(X, "iloc") and X.ndim == 2:
        return X
    if hasattr(X, "to_pandas"):  # Arrow and Polars tables, whose column names NumPy would drop.
        return as_table(X.to_pandas())
    if hasattr(X, "toarray"):
        raise InputError("sparse matrices are not supported. Pass X.toarray().")
    # NumPy would round a list's large integers to floats, or turn its numbers into text.
    array = np.array(X, dtype=object) if isinstance(X, list | tuple) else np.asarray(X)
    if array.ndim != 2:
        raise InputError(
            f"samples must be the rows of a 2-D table, but the shape is {array.shape}. "
            "Reshape your data: X.reshape(1, -1) for one sample, X.reshape(len(X), -1) for images."
        )
    if array.dtype.kind not in "biufOUT":
        raise InputError(f"values of type {array.dtype} are not supported. Use integers, reals or text.")
    return array


def column_names(table: Table) -> list[str] | None:
    """A DataFrame's column names, if they are all text."""
    names = list(getattr(table, "columns", [None]))
    return names if all(isinstance(name, str) for name in names) else None


def names_to_match(table: Table, wanted: Sequence[str]) -> list[str] | None:
    """The names in which to look for `wanted`, or None if the table has none.

    Labels that are numbers count only against names that are numbers too, such as wavelengths, and only if they are
    not the 0, 1, 2, … that pandas gives to unnamed columns.
    """
    labels = list(getattr(table, "columns", []))
    if names := column_names(table):
        return names
    if labels != list(range(len(labels))) and any(isinstance(name_key(name), Decimal) for name in wanted):
        return list(map(str, labels))
    return None


def column(table: Table, position: int) -> Array:
    """One column: numbers in their own dtype, or objects with None where pandas has a missing value."""
    if isinstance(table, np.ndarray):
        return table[:, position]
    series = table.iloc[:, position]
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "biuf":
        return np.asarray(series)
    return np.asarray(series.astype(object).where(series.notna(), None))


def take_rows(table: Table, rows: slice | Array) -> Table:
    return table[rows] if isinstance(table, np.ndarray) else table.iloc[rows]


def name_key(name: str) -> Decimal | str:
    """The same for two spellings of a column's name: `Mass` and ` mass`, or `690`, `690.0` and `690,0`."""
    as_point = value_key(name.replace(",", "."))
    return as_point if isinstance(as_point, Decimal) else value_key(name)


def find_columns(wanted: Sequence[str], names: Sequence[str]) -> list[int]:
    """The position in `names` of each wanted name. Its exact spelling counts only where it tells names apart."""
    exactly: dict[str, list[int]] = {}
    loosely: dict[Decimal | str, list[int]] = {}
    taken = set(wanted)
    for position, name in enumerate(names):
        exactly.setdefault(name, []).append(position)
        if name not in taken:
            loosely.setdefault(name_key(name), []).append(position)
    positions: dict[int, str] = {}
    for name in wanted:
        found = exactly.get(name) or loosely.get(name_key(name))
        if not found:
            shown = ", ".join(repr(each[:60]) for each in names[:8]) + (", …" if len(names) > 8 else "")
            raise InputError(f"column {name!r} is missing; the table has {shown}. Add or rename it.")
        if len(found) > 1:
            raise InputError(f"column {name!r} appears {len(found)} times. Give each column a name of its own.")
        if found[0] in positions:
            raise InputError(
                f"column {names[found[0]]!r} could be {positions[found[0]]!r} or {name!r}. Spell it as in the model."
            )
        positions[found[0]] = name
    return list(positions)
