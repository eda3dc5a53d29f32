"""The columns that a regression predicts: reading their numbers, and saying what they hold."""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np

from ramnet.data import embedded
from ramnet.data.columns import Numeric
from ramnet.data.numbers import is_number, parse
from ramnet.data.sheet import Block, Matrix, Sheet, label_cells, unnamed_targets
from ramnet.errors import InputError
from ramnet.network import Array

LARGEST = 1e300
"""Sums and differences of targets up to this size are still floats."""
WIDE_RATIO = 1000
"""A target is spread widely if its largest value is this many times a quarter of the others."""


def sheet_targets(sheet: Sheet, block: Block, positions: Sequence[int], *, may_miss: bool = False) -> Array:
    """(rows, targets) floats. A missing one is NaN if that is allowed."""
    return np.column_stack([_read(sheet, block, position, may_miss) for position in positions])


def matrix_targets(matrix: Matrix, *, may_miss: bool = False) -> tuple[tuple[str, ...], Array]:
    """The names and the (rows, targets) values of the targets that came with an array."""
    if matrix.labels is None:
        raise InputError(
            f"{matrix.name} holds no targets. Give them with --labels FILE, or name a column with --label."
        )
    cells = label_cells(matrix.labels)
    sheet = Sheet(matrix.name, list(cells), len(cells), list, 0, unit="row")
    block = Block(list(cells.values()), np.arange(len(matrix.labels)) + 1)
    return tuple(cells), sheet_targets(sheet, block, range(len(cells)), may_miss=may_miss)


def _read(sheet: Sheet, block: Block, position: int, may_miss: bool) -> Array:
    cells = block.columns[position]
    words = parse(cells, sheet.notation).words
    if words.any() and not is_number(text := cells[int(words.argmax())].as_py()):
        fault = embedded.describe(text) or (
            "is not a number, but a regression's target must be. Correct it, give another --label or, to predict "
            "classes, leave out --task regression"
        )
        raise InputError(f"{sheet.place(block.lines[words.argmax()], position)}: {text[:60]!r} {fault}.")
    values = np.asarray(Numeric(position, np.dtype(np.float64)).read(sheet, block))
    if (faulty := np.isinf(values) if may_miss else ~np.isfinite(values)).any():
        fault = "missing. Fill it in" if np.isnan(values[faulty.argmax()]) else "infinite. Correct it"
        raise InputError(
            f"{sheet.place(block.lines[faulty.argmax()], position)}: the target is {fault}, leave that sample out, "
            "or give another --label."
        )
    if (too_large := np.abs(values) > LARGEST).any():
        raise InputError(
            f"{sheet.place(block.lines[too_large.argmax()], position)}: the target is {values[too_large.argmax()]:g}; "
            f"the limit is ±{LARGEST:g}. Correct it, or scale the targets down."
        )
    return values


def target_names(sheet: Sheet, positions: Sequence[int]) -> tuple[str, ...]:
    if sheet.apart:
        return sheet.apart
    names = tuple(sheet.names[position] for position in positions)
    return names if sheet.header and len(set(names)) == len(names) else unnamed_targets(len(names))


def as_y(values: Array) -> Array:
    """As scikit-learn has targets: (rows,) for one, and (rows, targets) for several."""
    return values[:, 0] if values.shape[1] == 1 else values


def target_bands(y: Array, count: int = 8) -> Array:
    """Classes in place of the first target: a number from 0 for each of up to `count` ranges with equally many rows."""
    values = y.reshape(len(y), -1)[:, 0]
    edges = np.quantile(values, np.arange(1, count) / count, method="lower")
    side: Literal["left", "right"] = "right" if edges[0] == values.max() else "left"  # So that there are two at least.
    return np.unique(np.searchsorted(edges, values, side), return_inverse=True)[1]


def check_target_count(name: str, count: int, targets: Sequence[str]) -> None:
    if count != len(targets):
        raise InputError(
            f"{name} gives {count} {'target' if count == 1 else 'targets'}, but the model has {len(targets)} "
            f"({', '.join(targets)}). Give a column for each, as in --label A,B."
        )


def describe_targets(name: str, targets: Sequence[str], y: Array) -> list[str]:
    """Lines for the summary. A target that never changes is refused."""
    lines = []
    for target, values in zip(targets, y.reshape(len(y), -1).T, strict=True):
        if values.min() == values.max():
            raise InputError(
                f"{name}: the target {target!r} is constant, {values[0]:g} in every sample, so there is nothing to "
                "learn. Name another column with --label."
            )
        lines.append(f"target {target!r}: from {values.min():g} to {values.max():g}")
        sizes = np.abs(values[values != 0])
        if (orders := math.log10(sizes.max()) - math.log10(np.quantile(sizes, 0.25))) >= math.log10(WIDE_RATIO):
            lines.append(
                f"note: target {target!r} spans {orders:.0f} orders of magnitude or more. Training lowers the RMSE, "
                "which the largest values set, so the small ones will be far out in proportion. If that matters, "
                "train on the target's logarithm"
            )
    return lines
