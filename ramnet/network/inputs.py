"""Input conversion: the rule that turns one column into integers."""

import math
from collections import Counter
from dataclasses import KW_ONLY, dataclass
from fractions import Fraction
from functools import cached_property
from itertools import pairwise
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ramnet.errors import InputError
from ramnet.integers import Array, smallest_dtype
from ramnet.network.labels import Lookup

Kind = Literal["integer", "real", "category"]


class Converted(NamedTuple):
    """The integers that input conversion made, and how many values it had to change.

    Attributes
    ----------
    integers : array
    saturated : int
        Values outside the input's range.
    filled : int
        Missing values.
    unseen : int
        Values in none of the input's categories.
    rounded : int
        Values that had a fraction, given to an input with no fraction bits.

    Examples
    --------
    >>> Input("x", bits=4).convert(np.array([0.5, 99, np.nan]))
    Converted(integers=array([ 0, 15,  0], dtype=uint8), saturated=1, filled=1, unseen=0, rounded=1)
    """

    integers: Array
    saturated: int = 0
    filled: int = 0
    unseen: int = 0
    rounded: int = 0


@dataclass(frozen=True)
class Input:
    """One input of a model, and the rule that converts a column's raw value to the integer on the core's port.

    This input conversion is the only step that runs outside the core.

    Parameters
    ----------
    name : str
        The column's name.
    kind : "integer", "real" or "category"
        An integer passes unchanged. A real x becomes floor(x · 2**fraction_bits). A category becomes its index in
        `categories`, or `len(categories)` if it is not there.
    bits : int, from 1 to 64
        Values that do not fit saturate.
    signed : bool
        Whether the integer is in two's complement.
    fraction_bits : int
        For a real. It may be negative.
    categories : sequence of str
    missing : int or None
        The integer for a missing value. With None it has a code of its own, the type's highest value, and other
        values saturate one below that.

    Examples
    --------
    >>> tilt = Input("tilt", kind="real", bits=10, signed=True, fraction_bits=6)
    >>> tilt.convert(np.array([1.5, -0.01, 99.0])).integers.tolist()
    [96, -1, 511]
    """

    name: str
    _: KW_ONLY
    kind: Kind = "integer"
    bits: int = 8
    signed: bool = False
    fraction_bits: int = 0
    categories: tuple[str, ...] = ()
    missing: int | None = 0

    def __post_init__(self) -> None:
        object.__setattr__(self, "categories", tuple(self.categories))
        if problem := self._problem():
            raise InputError(f"input {self.name!r}: {problem}.")

    def _problem(self) -> str | None:
        if not isinstance(self.name, str) or not all(isinstance(text, str) for text in self.categories):
            return "the name and the categories must be text"
        if self.kind not in ("integer", "real", "category"):
            return f"kind {self.kind!r:.60} is not integer, real or category"
        if type(self.bits) is not int or not 1 <= self.bits <= 64 or type(self.signed) is not bool:
            return "bits must be a whole number from 1 to 64, and signed must be true or false"
        if self.bits == 1 and (self.signed or self.missing is None):
            return "a 1-bit input is unsigned, and has no room for a missing code"
        if type(self.fraction_bits) is not int or abs(self.fraction_bits) > 1000:
            return "fraction_bits must be a whole number from -1000 to 1000"
        if (self.fraction_bits and self.kind != "real") or (self.categories and self.kind != "category"):
            return "only a real has fraction_bits, and only a category has categories"
        if len(set(self.categories)) < len(self.categories):
            return "a category is listed twice"
        if len(self.categories) > self.ceiling:
            return f"{self.bits} bits cannot hold {len(self.categories)} categories and the unseen one"
        if self.missing is not None and (
            type(self.missing) is not int or not self.lowest <= self.missing <= self.highest
        ):
            return f"missing must be a whole number from {self.lowest} to {self.highest}"
        return None

    @property
    def lowest(self) -> int:
        """The least integer that the port can carry."""
        return -(1 << self.bits - 1) if self.signed else 0

    @property
    def highest(self) -> int:
        """The greatest integer that the port can carry."""
        return (1 << self.bits - self.signed) - 1

    @property
    def ceiling(self) -> int:
        """Where values that are not missing saturate."""
        return self.highest - (self.missing is None)

    @property
    def fill(self) -> int:
        """The integer that stands for a missing value."""
        return self.highest if self.missing is None else self.missing

    @property
    def is_quantity(self) -> bool:
        """Whether all its integers are amounts: no categories, and no code for a missing value."""
        return self.kind != "category" and self.missing is not None

    def convert(self, values: Array) -> Converted:
        """Apply the rule to an array of any shape. None, NaN and empty text are missing."""
        if self.kind == "category":
            return self._convert_objects(values.astype(object))
        if values.dtype.kind in "biu" and self.fraction_bits == 0:
            return self._convert_integers(values.view(np.uint8) if values.dtype == bool else values)
        if values.dtype.kind == "f" or (values.dtype.kind in "biu" and values.itemsize < 8):
            with np.errstate(invalid="ignore"):  # A signalling NaN is a missing value like any other.
                return self._convert_floats(values.astype(np.float64))
        return self._convert_objects(values.astype(object))

    def thresholds(self, values: ArrayLike) -> list[int]:
        """Thresholds in the column's own units as integer ones. They round down like the values, but never saturate."""
        cells = np.array(values, dtype=object).ravel().tolist()
        if any(map(is_missing, cells)):
            raise InputError(f"a threshold of column {self.name!r} is not a number.")
        return [min(max(self._fixed_point(cell), self.lowest - 1), self.highest) for cell in cells]

    def check_resolution(self, thresholds: ArrayLike) -> None:
        """Refuse two different thresholds within the input's range that would become one integer."""
        cells = np.array(thresholds, dtype=object).ravel().tolist()
        ordered = sorted(zip(self.thresholds(cells), map(as_python_number, cells), strict=True))
        for (fixed, lower), (next_fixed, upper) in pairwise(ordered):
            if fixed == next_fixed and lower != upper and self.lowest <= fixed < self.highest:
                enough = 1 - math.frexp(upper - lower)[1]
                raise InputError(
                    f"input {self.name!r} has {self.fraction_bits} fraction bits, so it cannot tell the thresholds "
                    f'{lower} and {upper} apart. Give it kind="real" and fraction_bits={enough} or more, with bits to '
                    "hold its range; or, if its values really lie on that grid, round the thresholds down to it."
                )

    @property
    def _dtype(self) -> np.dtype[Any]:
        return smallest_dtype(self.lowest, self.highest)

    def _convert_integers(self, values: Array) -> Converted:
        held = np.iinfo(values.dtype)
        low, high = max(self.lowest, held.min), min(self.ceiling, held.max)
        if (low == held.min or values.min(initial=0) >= low) and (high == held.max or values.max(initial=0) <= high):
            return Converted(values.astype(self._dtype, copy=False))
        clipped = values.clip(low, high)
        return Converted(clipped.astype(self._dtype), saturated=int((clipped != values).sum()))

    def _convert_floats(self, values: Array) -> Converted:
        with np.errstate(over="ignore", under="ignore"):
            scaled = np.floor(np.ldexp(values, self.fraction_bits))
        scaled[(scaled == 0) & (values < 0)] = -1  # Scaling down can underflow to -0, which floor leaves alone.
        absent = np.isnan(values)
        # The ceiling itself may not be a float; the power of two above the type always is.
        below, above = scaled < self.lowest, (scaled > self.ceiling) | (scaled >= self.highest + 1)
        has_no_value = absent | below | above
        rounded = 0 if self.fraction_bits else int(((scaled != values) & ~has_no_value).sum())
        scaled[has_no_value] = 0
        integers = scaled.astype(self._dtype)
        integers[below], integers[above], integers[absent] = self.lowest, self.ceiling, self.fill
        return Converted(integers, saturated=int(below.sum() + above.sum()), filled=int(absent.sum()), rounded=rounded)

    def _convert_objects(self, values: Array) -> Converted:
        cells = values.ravel().tolist()
        if self.kind == "category":
            cells = [cell if isinstance(cell, str) else None if is_missing(cell) else str(cell) for cell in cells]
        convert = self._code if self.kind == "category" else self._fixed_point
        drops_fractions = self.kind != "category" and not self.fraction_bits
        lowest, ceiling, integers, changes = self.lowest, self.ceiling, {}, Counter[str]()
        for cell, count in Counter(cells).items():  # A column of text has far fewer values than cells.
            if is_missing(cell):
                integers[cell] = self.fill
                changes["filled"] += count
                continue
            number = convert(cell)
            integers[cell] = min(max(number, lowest), ceiling)
            if integers[cell] != number:
                changes["saturated"] += count
            elif drops_fractions and number != as_python_number(cell):
                changes["rounded"] += count
            elif self.kind == "category" and number == len(self.categories):
                changes["unseen"] += count
        converted = np.fromiter(map(integers.__getitem__, cells), self._dtype, len(cells))
        return Converted(converted.reshape(values.shape), **changes)

    @cached_property
    def _lookup(self) -> Lookup:
        return Lookup(self.categories)

    def _code(self, cell: Any) -> int:
        index = self._lookup.index(cell)
        return len(self.categories) if index < 0 else index

    def _fixed_point(self, cell: Any) -> int:
        try:
            number = as_python_number(cell)
        except (TypeError, ValueError):
            raise InputError(f"column {self.name!r} takes numbers, but holds {cell!r}. Correct that value.") from None
        if isinstance(number, float) and math.isinf(number):
            return self.highest + 1 if number > 0 else self.lowest - 1
        return math.floor(Fraction(number) * Fraction(2) ** self.fraction_bits)


def is_missing(cell: Any) -> bool:
    if isinstance(cell, str):
        return cell.strip().lower() in ("", "nan")
    return cell is None or type(cell).__name__ == "NAType" or bool(cell != cell)  # pandas' NA has no truth value.


def present_cells(cells: list[Any]) -> list[Any]:
    """Those that are not missing. Each distinct text is judged once."""
    has_value = {text: not is_missing(text) for text in {cell for cell in cells if isinstance(cell, str)}}
    return [cell for cell in cells if (has_value[cell] if isinstance(cell, str) else not is_missing(cell))]


def as_python_number(cell: Any) -> int | float:
    """A number, or text that spells one. Whole numbers do not pass through a float."""
    if isinstance(cell, int | np.integer | np.bool_) or (
        isinstance(cell, str) and cell.strip().lstrip("+-").isdecimal()
    ):
        return int(cell)
    return float(cell)
