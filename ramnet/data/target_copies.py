"""Telling a copy of a regression's target from a measurement that only follows it closely."""

import numpy as np

from ramnet.data import column_names as names
from ramnet.network import Array

LEAST_ROWS, LEAST_VALUES = 10, 5
"""With fewer rows or distinct values, a column may match by chance."""
COARSEST_STEP = 0.2
"""Rounding explains a difference only if its step is at most this share of the range."""
MOST_DECIMALS = 9


def is_copy(name: str, values: Array, target_name: str, target: Array) -> bool | None:
    """True for the target again: rounded, in other units, or under a like name in any function that keeps its order.

    None for a column that gives the target exactly but may be a measurement, and False for any other.
    """
    present = np.isfinite(values)
    if present.sum() < max(LEAST_ROWS, len(values) / 2):
        return False
    values, target = values[present], target[present]
    if values.min() == values.max() or target.min() == target.max():
        return False
    if np.array_equal(values, target):
        return True
    if not _keeps_order(values, target) or min(len(np.unique(each)) for each in (values, target)) < LEAST_VALUES:
        return False
    own_words = set(names.words(name))
    is_named_alike = bool(own_words & set(names.words(target_name))) and not names.VARIABLE.fullmatch(name)
    if is_named_alike or own_words & {"target", "label"}:
        return True
    return True if _is_rounded(values, target) or _is_in_other_units(name, values, target) else None


def _keeps_order(values: Array, target: Array) -> bool:
    """Whether the values never fall, or never rise, as the target rises."""
    together = np.sign(np.diff(values[:200] / 2)) * np.sign(np.diff(target[:200]))
    if together.min() < 0 < together.max():  # A quick test that most columns fail.
        return False
    ordered = (each[np.lexsort((each, target))] for each in (values, -values))
    return any((each[1:] >= each[:-1]).all() for each in ordered)


def _is_rounded(values: Array, target: Array) -> bool:
    return bool(np.abs(values - target).max() <= max(_step(values), _step(target)))


def _is_in_other_units(name: str, values: Array, target: Array) -> bool:
    """A straight line to within rounding. A converter's counts follow one too, so whole numbers must do so exactly."""
    if names.VARIABLE.fullmatch(name):
        return False
    sizes = np.abs(values).max(), np.abs(target).max()
    x, y = (each / size - (each / size).mean() for each, size in zip((values, target), sizes, strict=True))
    slope = (x @ y) / (x @ x)
    rounding = abs(slope) * _step(values) / sizes[0] + _step(target) / sizes[1] if (values % 1).any() else 0
    return bool(np.abs(y - slope * x).max() <= rounding + 1e-6 * np.ptp(y))


def _step(values: Array) -> float:
    """The last decimal place that the values have, or 0 if they are not rounded or rounded too coarsely."""
    if np.abs(values).max() < 2**53:
        for decimals in range(MOST_DECIMALS + 1):
            if np.array_equal(np.round(values, decimals), values):
                return 10.0**-decimals if 10.0**-decimals <= COARSEST_STEP * np.ptp(values) else 0
    return 0
