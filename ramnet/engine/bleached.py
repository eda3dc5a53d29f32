"""A voting layer of bleached tables, evaluated from their counts."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ramnet.engine.addresses import Wiring, address_of
from ramnet.engine.simd import at_least, convert, kernel, larger, load, prefetch, scratch, splat, store, where
from ramnet.integers import Array, smallest_dtype
from ramnet.stages import DenseTable, Node

LANES = 16


class BleachedVoting:
    """It gives the scores of all levels, or else those of the level at which `Bleaching` decides."""

    def __init__(self, nodes: Sequence[Node], bias: Array) -> None:
        self.levels = nodes[0].table.levels
        self._bias = bias.astype(np.int32).reshape(self.levels, -1)
        counts = [node.table.kept for node in nodes]
        flat = [*(table.entries.ravel() for table in counts), np.zeros(LANES, dtype=np.uint8)]
        self._compiled = (
            *Wiring.of([node.wires for node in nodes]),
            np.cumsum([0, *(table.size for table in counts)]),
            np.concatenate(flat, dtype=smallest_dtype(0, self.levels), casting="unsafe"),
        )

    @staticmethod
    def takes(nodes: Sequence[Node], bias: Array) -> bool:
        """Whether the tables are all dense and bleached alike, and each class has one bias for all levels."""
        levels = nodes[0].table.levels
        if not levels or any(node.table.levels != levels or not isinstance(node.table, DenseTable) for node in nodes):
            return False
        by_level = bias.reshape(levels, -1)
        return bool((by_level == by_level[0]).all())

    def __call__(self, planes: Array, n_samples: int) -> Array:
        scores = np.zeros((n_samples, *self._bias.shape), dtype=np.int32)
        _count_levels(planes, *self._compiled, scores)
        scores += self._bias
        return scores.reshape(n_samples, self._bias.size)

    def deciding_scores(self, planes: Array, n_samples: int) -> Array:
        """(samples, classes): `Bleaching.merits`."""
        scores = np.empty((n_samples, self._bias.shape[1]), dtype=np.int32)
        _bleach(planes, *self._compiled, self._bias[0], self.levels, scores)
        return scores


@kernel
def _locate(
    planes: Array, word: int, wires: Array, starts: Array, offsets: Array, counts: Array, n_classes: int, places: Array
) -> None:
    """Fill (64, nodes) `places` with where each node's row starts in `counts`, for the samples of a word."""
    addresses = scratch(64, np.uint32)
    for i in range(places.shape[1]):
        store(addresses, 0, address_of(planes, word, wires, starts[i], starts[i + 1]))
        for row in range(64):
            places[row, i] = offsets[i] + addresses[row] * n_classes
            prefetch(counts, places[row, i])


@kernel
def _count_levels(planes: Array, wires: Array, starts: Array, offsets: Array, counts: Array, scores: Array) -> None:
    """`scores` is (samples, levels, classes) zeros. Each count is marked at its own level, and then carried down."""
    n_samples, _, n_classes = scores.shape
    places = np.empty((64, len(starts) - 1), dtype=np.int64)
    for top in range(0, n_samples, 64):
        _locate(planes, top // 64, wires, starts, offsets, counts, n_classes, places)
        for row in range(min(64, n_samples - top)):
            own, highest = scores[top + row], 0
            for place in places[row]:
                for c in range(n_classes):
                    count: Any = np.int64(counts[place + c])
                    highest = max(highest, count)
                    if count > 0:
                        own[count - 1, c] += 1
            for level in range(highest - 1, 0, -1):
                for c in range(n_classes):
                    own[level - 1, c] += own[level, c]


@kernel
def _bleach(
    planes: Array, wires: Array, starts: Array, offsets: Array, counts: Array, bias: Array, levels: int, scores: Array
) -> None:
    """Fill (samples, classes) `scores` with those at each sample's deciding level."""
    places = np.empty((64, len(starts) - 1), dtype=np.int64)
    for top in range(0, len(scores), 64):
        _locate(planes, top // 64, wires, starts, offsets, counts, len(bias), places)
        deciding_levels(counts, places, bias, levels, scores[top : top + 64])


@kernel
def deciding_levels(counts: Array, places: Array, bias: Array, levels: int, scores: Array) -> Array:
    """For each sample, the first of so many `levels` at which one class leads alone, or 0 if there is none.

    The (samples, classes) `scores` are filled with those of that level, or else of level 1. The (samples, nodes)
    `places` say where each node's counts for all the classes start in `counts`, which ends in LANES spare numbers.
    """
    n_samples, n_classes = scores.shape
    deciding = np.zeros(n_samples, dtype=np.int64)
    totals, lanes = scratch(n_classes + LANES, np.int32), scratch(LANES, np.int32)
    for row in range(n_samples):
        level = 1
        while level <= levels:
            # No score changes before the level after the least count that passes. That count is kept negated.
            zero = splat(np.int32(0), 16)
            least = zero - levels
            for low in range(0, n_classes, LANES):
                total = zero
                for i in range(places.shape[1]):
                    count = convert(load(counts, places[row, i] + low, 16), np.int32)
                    passes = at_least(count, level)
                    total, least = where(passes, total + 1, total), larger(where(passes, zero - count, least), least)
                store(totals, low, total)
            best, n_leaders = -(1 << 62), 0
            for c in range(n_classes):
                totals[c] += bias[c]
                best = max(best, totals[c])
            for c in range(n_classes):
                n_leaders += totals[c] == best
            if n_leaders == 1 or level == 1:
                for c in range(n_classes):
                    scores[row, c] = totals[c]
            if n_leaders == 1:
                deciding[row] = level
                break
            store(lanes, 0, least)
            level = 1 - lanes.max()
    return deciding
