"""Telling whether a table's rows are serially correlated, as consecutive rows of a recording are."""

import numpy as np

from ramnet.network import Array

SAMPLED_ROWS, SAMPLED_COLUMNS = 2048, 32
ALIKE = 0.88
"""Rows are serially correlated if the distance between neighbours is under this share of that between other rows."""
ALIKE_WHEN_SORTED = 0.7
"""The same for a table that is sorted by a measurement, which by itself brings neighbours a little closer."""
STANDARD_ERRORS = 4
"""How clear the difference must be, so that chance does not decide for a small table."""
SORTED_BLOCKS = 32
"""A class that is sorted by a measurement is cut into this many blocks, within which the order says little."""
MOST_SORT_KEYS = 16
NEGLIGIBLE = 0.2
"""This share of a column's spread is added to both distances, so that two tiny ones do not give a large ratio."""


def serially_correlated(integers: Array, targets: Array) -> bool:
    """Whether neighbouring rows of a class are far more alike than its other rows.

    Rows are compared only within a block: one class, and one value or narrow range of any column that the table is
    sorted by. Distances are between ranks, and the columns' ratios are averaged geometrically.
    """
    order = np.argsort(targets.astype(np.uint16), kind="stable")
    classes = targets[order]
    blocks, limit = _blocks(integers, order, classes)
    places = _evenly(np.flatnonzero(blocks[:-1] == blocks[1:]), SAMPLED_ROWS)
    if not len(places):
        return False
    rng = np.random.default_rng(0)
    compared = np.concatenate([places, places + 1, _another(places, blocks, rng), _another(places, classes, rng)])
    values = integers[order[compared]]
    varying = np.flatnonzero((values != values[0]).any(axis=0))
    # Sampled in the order of their sums, so that the order of a file's columns does not change the answer.
    columns = _evenly(varying[np.argsort(values.sum(axis=0, dtype=np.float64)[varying])], SAMPLED_COLUMNS)
    ranks = np.array([_ranks(values[:, column]) for column in columns]).reshape(len(columns), 4, len(places))
    to_neighbour, in_block, in_class = (np.abs(ranks[:, other] - ranks[:, 0]) for other in (1, 2, 3))
    closer = (in_block - to_neighbour).sum(axis=0)
    spread = in_class.mean(axis=1)
    if not spread.any() or closer.mean() <= STANDARD_ERRORS * closer.std() / np.sqrt(len(places)):
        return False
    near, far = ((each.mean(axis=1) + NEGLIGIBLE * spread)[spread > 0] for each in (to_neighbour, in_block))
    return bool(np.average(np.log(near / far), weights=spread[spread > 0]) < np.log(limit))


def _blocks(integers: Array, order: Array, classes: Array) -> tuple[Array, float]:
    """The block of each row of `order`, and the ratio of distances that counts as alike within such blocks.

    A table may be sorted by one column, and among its equal values by another.
    """
    starts = np.append(True, classes[1:] != classes[:-1])
    places = _evenly(np.arange(len(order)), SAMPLED_ROWS)
    sample = integers[order[places]]
    up, down = sample[1:] > sample[:-1], sample[1:] < sample[:-1]
    for _ in range(MOST_SORT_KEYS):
        inside = np.diff(np.cumsum(starts)[places]) == 0
        fewer, more = np.sort([up[inside].sum(axis=0), down[inside].sum(axis=0)], axis=0)
        # A few steps may go the other way: missing values come last in either direction.
        sort_keys = np.flatnonzero(more > 20 * fewer)
        # A column that is nearly constant is in order by chance, whenever its odd value comes at the end of a block.
        sort_keys = sort_keys[(sample[:, sort_keys] != sample[len(sample) // 2, sort_keys]).mean(axis=0) > 0.05]
        if not len(sort_keys):
            break
        coarsest = integers[order, sort_keys[more[sort_keys].argmin()]]
        changes = np.append(True, coarsest[1:] != coarsest[:-1])
        if changes.mean() > 0.25:
            length = np.maximum(np.bincount(classes) // SORTED_BLOCKS, 6)[classes]
            return np.cumsum(starts | (np.arange(len(order)) % length == 0)), ALIKE_WHEN_SORTED
        starts |= changes
    return np.cumsum(starts), ALIKE


def _another(places: Array, blocks: Array, rng: np.random.Generator) -> Array:
    """For each place, another at random in the same block. `blocks` is in rising order."""
    first, end = np.searchsorted(blocks, blocks[places]), np.searchsorted(blocks, blocks[places], side="right")
    drawn = rng.integers(first, end - 1)
    return np.asarray(drawn + (drawn >= places))


def _ranks(values: Array) -> Array:
    """Equal values share the middle of their ranks."""
    _, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum(counts) - counts / 2)[inverse])


def _evenly(items: Array, most: int) -> Array:
    return items if len(items) <= most else items[np.arange(most) * len(items) // most]
