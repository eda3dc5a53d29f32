"""Exact integers: arrays that never pass through a float, and the widths that ranges need."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ramnet.errors import InputError

Array = NDArray[Any]
Range = tuple[int, int]
"""The lowest and the highest value, both included."""


def exact(values: ArrayLike, what: str) -> Array:
    """A read-only copy of whole numbers: int64, or Python integers where int64 cannot hold them."""
    array = values if isinstance(values, np.ndarray) else np.array(values, dtype=object)
    if np.can_cast(array.dtype, np.int64):
        result = array.astype(np.int64, order="C")
    else:
        try:
            whole = [int(value) for value in array.flat]
        except (TypeError, ValueError, OverflowError):
            whole = None
        if whole is None or whole != array.ravel().tolist():
            raise InputError(f"{what} must be a regular array of whole numbers.")
        fits = all(-(2**63) <= value < 2**63 for value in whole)
        result = np.array(whole, dtype=np.int64 if fits else object).reshape(array.shape)
    result.flags.writeable = False
    return result


def magnitude(array: Array) -> int:
    """The greatest absolute value. `numpy.abs` would leave -2**63 negative."""
    return max(-int(array.min()), int(array.max()))


def width(lowest: int, highest: int) -> int:
    """The bits that hold `lowest` to `highest`: two's complement if `lowest` is negative, else unsigned."""
    if lowest < 0:
        return max((~lowest).bit_length(), max(highest, 0).bit_length()) + 1
    return max(highest.bit_length(), 1)


def smallest_dtype(lowest: int, highest: int) -> np.dtype[Any]:
    """The smallest integer dtype that holds the range, or `object` if none does."""
    size = 1 << ((width(lowest, highest) - 1) // 8).bit_length()
    return np.dtype(object if size > 8 else f"{'i' if lowest < 0 else 'u'}{size}")


def hull(ranges: Sequence[Range]) -> Range:
    """The smallest range that holds all of these."""
    return min(low for low, _ in ranges), max(high for _, high in ranges)
