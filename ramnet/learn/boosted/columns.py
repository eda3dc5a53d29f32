"""The bits that a node may read, as cuts of ordered columns, so that one histogram judges all the cuts of a column."""

from typing import NamedTuple

import numpy as np

from ramnet.features.thresholds import equal_bins
from ramnet.learn.split import rank_in_class
from ramnet.network import Array, Encoder, Test
from ramnet.stages.encoder import set_operand

SET_CUTS, SET_FOLDS = 10, 5


class Column(NamedTuple):
    """Bits of one value, each true of fewer rows than the one before. A row's bin counts those that are true of it."""

    bits: list[tuple[int, int, int]]
    """The source, the test and the operand of each."""
    bins: Array
    score: int | None = None
    """The one score whose nodes may read it, if not all may."""


def encoder_columns(encoder: Encoder, values: Array) -> list[Column]:
    """For (rows, values): a column for each value's thresholds, and one for each other bit."""
    columns, is_threshold = [], encoder.tests == Test.ABOVE
    for source in dict.fromkeys(encoder.sources[is_threshold].tolist()):
        x = np.ascontiguousarray(values[:, source])
        lowest, highest = int(x.min()), int(x.max())
        thresholds = set(encoder.operands[is_threshold & (encoder.sources == source)].tolist())
        if inside := sorted(t for t in thresholds if lowest <= t < highest):
            bins = np.searchsorted(np.array(inside, dtype=x.dtype), x).astype(np.uint16)
            columns.append(Column([(source, Test.ABOVE, t) for t in inside], bins))
    for source, test, operand in encoder:
        if test != Test.ABOVE:
            bins = Encoder([source], [test], [operand]).apply(values)[:, 0].astype(np.uint16)
            columns.append(Column([(source, test, operand)], bins))
    return columns


def set_column(source: int, codes: Array, n_codes: int, wanted: Array, weights: Array, score: int) -> Column:
    """Sets of a category's first `n_codes` codes: those whose mean of `wanted` lies above a cut.

    Only the first rows, which have `wanted` and `weights`, are learned. Each of those is binned by a mean that leaves
    its own fold out. Otherwise a category of a few rows would seem to give their labels away.
    """
    codes = np.minimum(codes, codes.dtype.type(n_codes)).astype(np.int64)  # One more code stands for all others.
    folds = rank_in_class(codes[: len(wanted)]) % SET_FOLDS
    cells, shape = folds * (n_codes + 1) + codes[: len(wanted)], (SET_FOLDS, n_codes + 1)
    deviations = wanted - np.average(wanted, weights=weights)
    fold_sizes = np.bincount(cells, weights, shape[0] * shape[1]).reshape(shape)
    fold_sums = np.bincount(cells, weights * deviations, shape[0] * shape[1]).reshape(shape)
    sizes, sums = fold_sizes.sum(axis=0), fold_sums.sum(axis=0)
    prior = _prior_rows(sizes, sums, float(np.average(deviations**2, weights=weights)))
    means = (sums / (sizes + prior))[:n_codes]
    distinct, inverse = np.unique(means, return_inverse=True)
    # A code with no rows, such as the unseen one, lies at the overall mean, but is no reason for a cut of its own.
    totals = np.bincount(inverse, sizes[:n_codes])
    distinct, totals = distinct[totals > 0], totals[totals > 0]
    if len(distinct) < 2:
        return Column([], codes[:0], score)
    # Some cuts part the rows evenly, and some the range, so that a wide gap between two means always has one.
    evenly = np.searchsorted(distinct, np.linspace(distinct[0], distinct[-1], SET_CUTS + 2)[1:-1]) - 1
    places = np.union1d(equal_bins(totals, SET_CUTS)[1], evenly[evenly >= 0])
    cuts = (distinct[places] + distinct[places + 1]) / 2
    bins = np.append(np.searchsorted(cuts, means), 0)[codes]
    fold_means = (sums - fold_sums) / np.maximum(sizes - fold_sizes, 1e-9) * sizes / (sizes + prior)
    fold_bins = np.searchsorted(cuts, fold_means)
    fold_bins[:, n_codes] = 0
    bins[: len(wanted)] = fold_bins.ravel()[cells]
    sets = [np.flatnonzero(means > cut).tolist() for cut in cuts]
    bits = [(source, Test.MEMBER, set_operand(each)) if each[1:] else (source, Test.EQUAL, each[0]) for each in sets]
    return Column(list(bits), bins.astype(np.uint16), score)


def _prior_rows(sizes: Array, sums: Array, variance: float) -> float:
    """How many rows at the overall mean to add to each category: the variance within them over that between them."""
    seen = sizes > 0
    beyond_chance = (sums[seen] ** 2 / sizes[seen]).sum() - (seen.sum() - 1) * variance
    between = max(beyond_chance / sizes.sum(), variance / 1000, 1e-12)
    return float(max((variance - between) / between, 0.5))
