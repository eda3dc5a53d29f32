"""Counting what a set of samples reaches, with the plain reference."""

from typing import NamedTuple

import numpy as np

from ramnet.network import Array
from ramnet_sim.vectors.climbing import aimed_pairs
from ramnet_sim.vectors.space import Space


class Covered(NamedTuple):
    """How much of one kind of corner some samples reach.

    Attributes
    ----------
    hit : int
        The points that were reached.
    total : int
        The points that could not be shown to be unreachable.

    Examples
    --------
    >>> print(Covered(1200, 1280))
    1,200 of 1,280
    """

    hit: int
    total: int

    def __str__(self) -> str:
        return f"{self.hit:,} of {self.total:,}"


class Coverage:
    """The samples so far, their scores, and what they reach."""

    def __init__(self, space: Space) -> None:
        self.space, self.network = space, space.network
        self.integers = space.draw(0)
        self.scores = np.zeros((0, self.network.n_scores), dtype=np.int32)
        self.rows = [[np.zeros(0, dtype=np.int64) for _ in layer] for layer in self.network.layers]
        """For each node of each layer, the rows of its table that have been read."""
        self.open_sides = {source: set(values) for source, values in space.sides.items()}

    def add(self, integers: Array) -> None:
        if not len(integers):
            return
        trace = self.network.trace_integers(integers)
        self.integers = np.vstack([self.integers, integers])
        self.scores = np.vstack([self.scores, trace.scores])
        for source, sides in self.open_sides.items():
            if sides:
                sides -= set(np.unique(trace.values[:, source]).tolist())
        layers = (step for step in trace.steps if step.stage.layer)
        for (stage, bits, _), rows in zip(layers, self.rows, strict=True):
            for index, node in enumerate(stage.layer):
                rows[index] = np.union1d(rows[index], node.table.rows_read(node.addresses(bits)))

    def report(self, unreachable_entries: int) -> dict[str, Covered]:
        network, scores = self.network, self.scores
        nodes = [node for layer in network.layers for node in layer]
        read = [len(rows) for layer in self.rows for rows in layer]
        sides = sum(map(len, self.space.sides.values()))
        merits = network.output.merits(scores)
        top, pairs = merits == merits.max(axis=1, keepdims=True), aimed_pairs(network)
        return {
            "table entries": Covered(
                sum(count * node.table.n_columns for node, count in zip(nodes, read, strict=True)),
                sum(node.table.size for node in nodes) - unreachable_entries,
            ),
            "threshold sides": Covered(sides - sum(map(len, self.open_sides.values())), sides),
            "winning classes": Covered(len(np.unique(network.output.apply(scores))), len(network.classes)),
            "tied pairs": Covered(sum(bool((top[:, a] & top[:, b]).any()) for a, b in pairs), len(pairs)),
            "score span": Covered(
                int((np.ptp(scores.astype(np.int64), axis=0) + 1).sum()),
                sum(high - low + 1 for low, high in network.score_ranges),
            ),
        }
