"""Bleaching: choosing the count that a table entry must reach to be kept."""

import numpy as np

from ramnet.engine.simd import kernel, load, scratch, splat, store
from ramnet.learn.base import balanced
from ramnet.limits import check_whole
from ramnet.network import Array

VALIDATION_ROWS = 2560
"""The choice is made on at most about this many rows, shared equally among the classes."""
MOST_COUNT = 2**31 - 1
BATCH = 16
"""Nodes are scored this many at a time, so that a level's scores stay in the cache."""


def rows_per_class(n_classes: int) -> int:
    return max(min(VALIDATION_ROWS, 2**18 // n_classes) // n_classes, 1)


def fixed_bleach(bleach: object, weights: Array) -> Array:
    """The count for each class. The rows of a lighter class count for less, so it needs more of them."""
    return _counts(check_whole("bleach", bleach, 1), weights.max() / weights)


def _counts(level: float | Array, demands: Array) -> Array:
    return np.asarray(np.clip(np.round(level * demands), 1, MOST_COUNT), dtype=np.int64)


class BleachSearch:
    """Tries a ladder of levels on probe rows: the same count for all classes, and counts that follow their sizes.

    `add` takes one node's (rows, classes) counts at those rows' addresses, which must not include the row itself.
    """

    def __init__(self, targets: Array, sizes: Array, weights: Array) -> None:
        levels = np.unique(np.round(1.3 ** np.arange(np.log(sizes.max()) / np.log(1.3) + 1)))[:, None]
        demands = {tuple(each.max() / each) for each in (np.ones(len(sizes)), weights, balanced(np.maximum(sizes, 1)))}
        ladders = [_counts(levels, np.array(each) / np.median(each)) for each in sorted(demands, key=max)]
        self._ladders = np.array(ladders)
        n_rows = -(-len(targets) // 64) * 64
        self._scores = np.zeros((*self._ladders.shape, n_rows), dtype=np.int32)
        self._waiting, self._n_waiting = np.zeros((BATCH, len(sizes), n_rows), dtype=np.int32), 0
        self._targets = targets
        # No trial can show it safe to answer a class that weighs less, all told, than one row of another.
        self._least = np.where(sizes * weights < weights[sizes > 0].max() * (1 - 1e-9), sizes + 1, 1)
        self._worth = (weights * sizes / np.maximum(np.bincount(targets, minlength=len(sizes)), 1))[targets]

    def add(self, counts: Array) -> None:
        _put(counts, self._waiting[self._n_waiting])
        self._n_waiting += 1
        if self._n_waiting == BATCH:
            self._settle()

    def _settle(self) -> None:
        _climb(self._waiting[: self._n_waiting], self._ladders, self._scores)
        self._n_waiting = 0

    def best(self) -> Array:
        """The count for each class that classifies the probe rows best; the lowest, of equals."""
        self._settle()
        # R7 by `max`, which is far quicker across rows than `argmax`: the remainder ranks the classes.
        ranks = np.arange(len(self._least), dtype=np.int32)[::-1]
        winners = (self._scores * len(ranks) + ranks[:, None]).max(axis=2)[..., : len(self._targets)] % len(ranks)
        merit = ((winners == ranks[self._targets]) * self._worth).sum(axis=2)
        ladder, level = np.unravel_index(merit.argmax(), merit.shape)
        return np.asarray(np.maximum(self._ladders[ladder, level], self._least))


@kernel
def _put(counts: Array, by_class: Array) -> None:
    for row in range(len(counts)):
        for c in range(counts.shape[1]):
            by_class[c, row] = min(counts[row, c], MOST_COUNT)


@kernel
def _climb(counts: Array, ladders: Array, scores: Array) -> None:
    """Add to (ladders, levels, classes, rows) `scores` the (nodes, classes, rows) `counts` that reach each level."""
    n_nodes, size = len(counts), counts.shape[1] * counts.shape[2]
    needed, seen = ladders.reshape(-1, counts.shape[1]), scratch(n_nodes * 64, np.int32)
    for at in range(0, size, 64):
        for node in range(n_nodes):
            store(seen, node * 64, load(counts, node * size + at, 64))
        for level in range(len(needed)):
            votes, bound = load(scores, level * size + at, 64), needed[level, at // counts.shape[2]]
            for node in range(n_nodes):
                # The sign bit tells whether the count is above bound - 1.
                votes = votes + ((splat(np.int32(bound - 1), 64) - load(seen, node * 64, 64)) >> 31)
            store(scores, level * size + at, votes)
