"""R5 and R6: the last layer, from the planes that it reads to scores."""

from collections.abc import Callable, Sequence
from typing import Self

import numpy as np

from ramnet.engine.bit_nodes import SLICED_WIRES, BitNodes, sliced_nodes
from ramnet.engine.signed_nodes import SignedNodes
from ramnet.engine.simd import convert, kernel, load, scratch, store
from ramnet.engine.tally import DIGITS, tally
from ramnet.integers import Array, width
from ramnet.stages import DenseTable, Node
from ramnet.stages.node import column_classes
from ramnet.threads import chunks

BATCH = 4096
"""Nodes are taken in batches of about this many planes, which bounds the memory for their votes, and their count."""


class Voting:
    """A node of one wire is a weight on that wire's plane. Other 1-bit nodes make planes, each of weight 1."""

    def __init__(self, nodes: Sequence[Node], bias: Array) -> None:
        linear: list[Node] = []
        one_bit: list[Node] = []
        signed: list[Node] = []
        for node in nodes:
            if len(node.wires) == 1 and isinstance(node.table, DenseTable):
                linear.append(node)
            elif node.table.one_bit:
                one_bit.append(node)
            else:
                signed.append(node)
        # Sums may wrap on the way, here and in the kernels: R6 makes every whole score fit 32 bits.
        self._bias = bias.astype(np.int32)
        self._linear = [self._weigh(linear[part]) for part in chunks(len(linear), BATCH)]
        size = max(BATCH // max((len(node.classes) for node in one_bit), default=1), 1)
        self._one_bit: list[tuple[Callable[[Array, int], Array], WeightedSum]] = [
            (BitNodes(one_bit[part]), self._count(column_classes(one_bit[part]))) for part in chunks(len(one_bit), size)
        ]
        self._signed = SignedNodes(signed) if signed else None

    @classmethod
    def of_arrays(cls, wires: Array, tables: Array, votes: Array, n_classes: int) -> Self:
        """For 1-bit nodes of one size, each a row of the arrays. A learner is spared making a `Node` of each."""
        bias = np.zeros(n_classes)
        if wires.shape[1] > SLICED_WIRES:
            return cls([Node(*node, vote=vote) for *node, vote in zip(wires, tables, votes, strict=True)], bias)
        voting = cls([], bias)
        for part in chunks(len(wires), BATCH):
            voting._one_bit.append((sliced_nodes(wires[part], tables[part]), voting._count(votes[part])))
        return voting

    def _weigh(self, nodes: Sequence[Node]) -> "WeightedSum":
        low, high = np.hstack([node.table.matrix for node in nodes]).astype(np.int32)
        planes = np.repeat([node.wires[0] for node in nodes], [len(node.classes) for node in nodes])
        np.add.at(self._bias, classes := column_classes(nodes), low)
        return WeightedSum(planes, classes, high - low, len(self._bias))

    def _count(self, classes: Array) -> "WeightedSum":
        return WeightedSum(np.arange(len(classes)), classes, np.ones_like(classes), len(self._bias))

    def __call__(self, planes: Array, n_samples: int) -> Array:
        scores = self._bias[None].repeat(n_samples, axis=0)
        for weights in self._linear:
            weights.add(planes, scores)
        for nodes, votes in self._one_bit:
            votes.add(nodes(planes, n_samples), scores)
        if self._signed:
            self._signed.add(planes, scores)
        return scores


class WeightedSum:
    """Plane `planes[i]` adds `weights[i]` to class `classes[i]`. That takes a count for each binary digit."""

    def __init__(self, planes: Array, classes: Array, weights: Array, n_classes: int) -> None:
        digits = np.arange(width(int(weights.min()), int(weights.max())))
        self._factors = (np.where((digits == digits[-1]) & (weights.min() < 0), -1, 1) << digits).astype(np.int32)
        members = [np.flatnonzero(weights >> digit & 1) for digit in digits.tolist()]
        groups = np.hstack([classes[each] * len(digits) + digit for digit, each in enumerate(members)])
        order = np.argsort(groups, kind="stable")
        self._places = (planes[np.hstack(members)[order]] * 8).astype(np.uint32)
        self._starts = np.searchsorted(groups[order], range(n_classes * len(digits) + 1))

    def add(self, planes: Array, scores: Array) -> None:
        _add_counts(planes, self._places, self._starts, self._factors, scores)


@kernel
def _add_counts(planes: Array, places: Array, starts: Array, factors: Array, scores: Array) -> None:
    """Add to (samples, classes) `scores`. `starts` cuts `places` into a group for each class and factor."""
    digits, counts, totals = scratch(DIGITS * 8, np.uint64), scratch(512, np.int16), scratch(512, np.int32)
    for block in range(len(planes)):
        words, rows = planes[block], scores[block * 512 : block * 512 + 512]
        for c in range(scores.shape[1]):
            first = c * len(factors)
            if starts[first] == starts[first + len(factors)]:
                continue
            totals[:] = 0
            for i in range(len(factors)):
                tally(words, places, starts[first + i], starts[first + i + 1], digits, counts, 0)
                for at in range(0, len(rows), 64):
                    store(totals, at, load(totals, at, 64) + convert(load(counts, at, 64), np.int32) * factors[i])
            for row in range(len(rows)):
                rows[row, c] += totals[row]
