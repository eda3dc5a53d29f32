"""`sample_weight`: its checks, and the cases in which weights are turned into repeated rows."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ramnet.errors import InputError
from ramnet.learn.split import number_groups
from ramnet.network import Array
from ramnet.network.columns import Table, take_rows
from ramnet.windows import Windows

SMALL_TABLE = 64
"""So few rows show no order, so a table of at most this many is learned in an order of its own."""
WEIGHT_STEP = 2.0**-20
"""Weights are multiples of this, so that their sums are exact, and a row's weight can be taken out of a count again."""
MOST_WEIGHT = 2**31 - 1
"""What whole weights may add up to, and still be taken as counts."""
MOST_REPEATS = 4
"""A signal's windows are repeated at most this often on average."""


def check_weights(sample_weight: ArrayLike | None, n_rows: int, unit: str = "row") -> Array | None:
    """The weights as floats."""
    if sample_weight is None:
        return None
    try:
        weights = np.asarray(sample_weight).astype(np.float64)
    except (TypeError, ValueError):
        raise InputError(f"sample_weight must hold numbers. Give one for each {unit}.") from None
    if weights.shape not in ((), (n_rows,)):
        raise InputError(f"sample_weight has the shape {weights.shape}, not ({n_rows},). Give each {unit} one weight.")
    weights = np.broadcast_to(weights, (n_rows,))
    if len(bad := np.flatnonzero(~np.isfinite(weights) | (weights < 0))):
        raise InputError(f"sample_weight[{bad[0]}] is {weights[bad[0]]}. Give finite weights of 0 or more.")
    if not weights.any():
        raise InputError("every weight is zero, so there is nothing to learn. Give some a weight above 0.")
    return weights


def rows_to_learn(weights: Array) -> tuple[Array, Array | None]:
    """The rows whose weight is above 0, and their weights, or None if each counts once.

    In a small table, a whole weight repeats its row. Weights that are not all whole are scaled to a mean of 1.
    """
    rows = np.flatnonzero(weights)
    kept = weights[rows]
    if not _are_counts(kept, MOST_WEIGHT):
        kept = kept / kept.max()
        kept = _on_grid(kept / kept.mean())
    elif kept.sum() <= SMALL_TABLE:
        return np.repeat(rows, kept.astype(np.int64)), None
    return rows, None if (kept == 1).all() else kept


def weigh_part(weights: Array, groups: ArrayLike | None) -> tuple[Array, Array, Array | None]:
    """`rows_to_learn` for one call of `partial_fit`, with the rows' groups.

    Weights are not scaled and groups keep their names, so that both compare with those of other calls.
    """
    rows = np.flatnonzero(weights)
    if groups is not None:
        number_groups(groups, len(weights))  # It refuses a wrong length.
    return rows, _on_grid(weights[rows]), None if groups is None else np.asarray(groups)[rows]


def _on_grid(weights: Array) -> Array:
    return np.asarray(np.maximum(np.round(weights / WEIGHT_STEP), 1) * WEIGHT_STEP)


def canonical_order(integers: Array, targets: Array, weights: Array | None, columns: Sequence[int]) -> Array:
    """A shuffle of the rows that gives the same table, whatever order they came in."""
    weights = np.ones(len(targets)) if weights is None else weights
    keys = list(zip(integers[:, columns].tolist(), targets.tolist(), weights.tolist(), strict=True))
    ordered = np.array(sorted(range(len(keys)), key=keys.__getitem__), dtype=np.int64)
    return np.random.default_rng(0).permutation(ordered)


def weigh_windows(X: Table, windows: Windows, sample_weight: ArrayLike) -> tuple[Windows, Array, Array]:
    """The windows that have no step of weight 0, in a signal without such steps; their indices; and their weights.

    There is a weight for each item of `X`: a step, a recording or a window. A window has the mean of its steps'.
    """
    weights, n_steps = check_weights(sample_weight, len(X), "step, recording or window"), len(windows.signal)
    assert weights is not None
    starts, ends = windows.starts, windows.starts + windows.length
    if isinstance(X, Windows):
        is_used = weights > 0
        opened, closed = (np.bincount(edges[is_used], minlength=n_steps + 1) for edges in (starts, ends))
        has_weight = np.cumsum(opened - closed)[:-1] > 0
    else:
        by_step = np.repeat(weights, n_steps // len(weights))
        has_weight = by_step > 0
        zeros = np.append(0, np.cumsum(~has_weight))
        is_used = zeros[ends] == zeros[starts]
        if len(weights) == n_steps:
            weights = np.array([by_step[start:end].mean() for start, end in zip(starts, ends, strict=True)])
        else:
            weights = by_step[starts]
    if not len(used := np.flatnonzero(is_used)):
        raise InputError("every window has a step whose weight is zero. Give longer stretches a weight above 0.")
    if has_weight.all():
        return windows[used], used, weights[used]
    signal = take_rows(windows.signal, np.flatnonzero(has_weight))
    return Windows(signal, np.cumsum(has_weight)[starts[used]] - 1, windows.length), used, weights[used]


def repeated_windows(weights: Array) -> Array:
    """The index of each window, as often as its weight says. A front end is then chosen by the weights too."""
    present = weights[weights > 0]
    if (present == present[0]).all():
        return np.flatnonzero(weights)
    if not _are_counts(present, MOST_REPEATS * len(present)):
        weights = weights / present.max()
        # What one window loses by rounding, the next gains.
        weights = np.diff(np.round(np.cumsum(weights) * MOST_REPEATS * len(present) / weights.sum()), prepend=0)
    return np.repeat(np.arange(len(weights)), weights.astype(np.int64))


def _are_counts(weights: Array, most: int) -> bool:
    return bool(weights.max() <= most and weights.sum() <= most and (weights == np.round(weights)).all())
