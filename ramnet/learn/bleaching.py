"""Bleaching: choosing the count that a table entry must reach to be kept, or the levels to try for each sample."""

import math
from collections.abc import Iterable

import numpy as np

from ramnet.engine.bleached import LANES, deciding_levels
from ramnet.engine.simd import kernel, load, scratch, splat, store
from ramnet.learn.base import balanced
from ramnet.learn.histograms import whole
from ramnet.limits import check_whole
from ramnet.network import Array
from ramnet.stages import HighestScore

VALIDATION_ROWS = 2560
"""The choice is made on at most about this many rows, shared equally among the classes."""
MOST_COUNT = 2**31 - 1
BATCH = 16
"""Nodes are scored this many at a time, so that a level's scores stay in the cache."""
MOST_HELD_COUNTS = 2**25
TIES_LEFT = 0.002
"""The levels are enough if, for no more than this share of the held-back rows, a higher one would settle a tie."""


def rows_per_class(n_classes: int) -> int:
    return max(min(VALIDATION_ROWS, 2**18 // n_classes) // n_classes, 1)


def fixed_bleach(bleach: object, weights: Array) -> Array:
    """The count for each class. The rows of a lighter class count for less, so it needs more of them."""
    return _counts(check_whole("bleach", bleach, 1), weights.max() / weights)


def _counts(level: float | Array, factors: Array) -> Array:
    return np.asarray(np.clip(np.round(level * factors), 1, MOST_COUNT), dtype=np.int64)


def levels_reached(counts: Array, factors: Array) -> Array:
    """The highest `fixed_bleach` that keeps each count, where its class needs `factors` times as many rows."""
    counts = whole(counts)
    if (factors == 1).all():
        return counts
    levels = np.floor((counts + 0.5) / factors).astype(np.int64)
    return np.asarray(levels - (np.round(levels * factors) > counts))


class LevelSearch:
    """Bleaches some held-back rows each on its own, to find how many levels that takes.

    `counts` gives each node's (rows, classes) levels at their addresses. If those are too many to hold, only some
    `rows` are used. A class that is not `present` never leads.
    """

    def __init__(self, counts: Iterable[Array], n_nodes: int, n_rows: int, present: Array) -> None:
        most_rows = max(MOST_HELD_COUNTS // (n_nodes * len(present)), 1)
        self.rows = np.sort(np.random.default_rng(0).permutation(n_rows)[:most_rows])
        shape = n_nodes, len(self.rows), len(present)
        self._counts = np.zeros(math.prod(shape) + LANES, dtype=np.int32)
        for of_node, each in zip(self._counts[:-LANES].reshape(shape), counts, strict=True):
            of_node[:] = np.where(present, each[self.rows].clip(max=MOST_COUNT), 0)
        self._places = np.add.outer(np.arange(shape[1]), np.arange(n_nodes) * shape[1]) * len(present)
        self._bias = np.where(present, 0, -1).astype(np.int32)

    def enough(self) -> int:
        """The levels that settle nearly all the ties that any number of levels would."""
        n_left = int(TIES_LEFT * len(self.rows))
        return int(np.sort(self._bleached(MOST_COUNT)[0])[: len(self.rows) - n_left].max(initial=1))

    def scores(self, levels: int) -> Array:
        """The rows' scores at the level that decides, as `Bleaching.merits` gives them."""
        return self._bleached(levels)[1]

    def _bleached(self, levels: int) -> tuple[Array, Array]:
        scores = np.empty((len(self.rows), len(self._bias)), dtype=np.int32)
        return deciding_levels(self._counts, self._places, self._bias, levels, scores), scores


class BleachSearch:
    """Finds the bleach that classifies some held-back rows best.

    The candidates rise geometrically, in up to three series: the same count for all classes, counts that follow the
    class weights, and counts that follow the classes' sizes. `add` takes one node's (rows, classes) counts at the
    held-back rows' addresses, which must not include those rows themselves.
    """

    def __init__(self, targets: Array, sizes: Array, weights: Array, row_weights: Array) -> None:
        levels = np.unique(np.round(1.3 ** np.arange(np.log(max(sizes.max(), 1)) / np.log(1.3) + 1)))[:, None]
        factors = {tuple(each.max() / each) for each in (np.ones(len(sizes)), weights, balanced(np.maximum(sizes, 1)))}
        series = [_counts(levels, np.array(each) / np.median(each)) for each in sorted(factors, key=max)]
        self._candidates = np.concatenate(series)
        n_rows = -(-len(targets) // 64) * 64
        self._scores = np.zeros((*self._candidates.shape, n_rows), dtype=np.int32)
        self._pending, self._n_pending = np.zeros((BATCH, len(sizes), n_rows), dtype=np.int32), 0
        self._targets = targets
        # A class whose rows together weigh less than one row of another is given a bleach that none of its counts
        # reach: so few held-back rows cannot show that predicting it does more good than harm.
        self._least = np.where(sizes * weights < weights[sizes > 0].max() * (1 - 1e-9), whole(sizes) + 1, 1)
        self._row_weights = row_weights * ((weights * sizes)[targets] / np.bincount(targets, row_weights)[targets])

    def add(self, counts: Array) -> None:
        _transpose(whole(counts), self._pending[self._n_pending])
        self._n_pending += 1
        if self._n_pending == BATCH:
            self._score_pending()

    def _score_pending(self) -> None:
        _add_votes(self._pending[: self._n_pending], self._candidates, self._scores)
        self._n_pending = 0

    def best(self) -> tuple[Array, Array]:
        """The count for each class that classifies the held-back rows best, the lowest of equals; and their scores."""
        self._score_pending()
        decide = HighestScore().apply
        right = np.array([decide(scores.T[: len(self._targets)]) == self._targets for scores in self._scores])
        best = (right * self._row_weights).sum(axis=1).argmax()
        scores = np.where(self._least > 1, 0, self._scores[best].T[: len(self._targets)])
        return np.maximum(self._candidates[best], self._least), scores


@kernel
def _transpose(counts: Array, by_class: Array) -> None:
    for row in range(len(counts)):
        for c in range(counts.shape[1]):
            by_class[c, row] = min(counts[row, c], MOST_COUNT)


@kernel
def _add_votes(counts: Array, candidates: Array, scores: Array) -> None:
    """Add to (candidates, classes, rows) `scores` the (nodes, classes, rows) `counts` that reach each candidate."""
    n_nodes, size = len(counts), counts.shape[1] * counts.shape[2]
    seen = scratch(n_nodes * 64, np.int32)
    for at in range(0, size, 64):
        for node in range(n_nodes):
            store(seen, node * 64, load(counts, node * size + at, 64))
        for level in range(len(candidates)):
            votes, bound = load(scores, level * size + at, 64), candidates[level, at // counts.shape[2]]
            for node in range(n_nodes):
                # The sign bit tells whether the count is above bound - 1.
                votes = votes + ((splat(np.int32(bound - 1), 64) - load(seen, node * 64, 64)) >> 31)
            store(scores, level * size + at, votes)
