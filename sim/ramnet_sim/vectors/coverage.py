"""Counting what a set of samples reaches, with the plain reference."""

from typing import NamedTuple

import numpy as np

from ramnet.network import Array
from ramnet_sim.vectors import branches, limits
from ramnet_sim.vectors.climbing import aimed_branches, aimed_excesses, aimed_pairs
from ramnet_sim.vectors.keys import KeyMisses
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
        self.key_misses = KeyMisses(space)

    def add(self, integers: Array) -> None:
        if not len(integers):
            return
        trace = self.network.trace_integers(integers)
        self.integers = np.vstack([self.integers, integers])
        self.scores = np.vstack([self.scores, trace.scores])
        for source, sides in self.open_sides.items():
            if sides:
                sides -= set(np.unique(trace.values[:, source]).tolist())
        self.key_misses.add(trace.bits)
        layers = (step for step in trace.steps if step.stage.layer)
        for (stage, bits, _), rows in zip(layers, self.rows, strict=True):
            for index, node in enumerate(stage.layer):
                rows[index] = np.union1d(rows[index], node.table.rows_read(node.addresses(bits)))

    def report(self, unreachable_entries: int) -> dict[str, Covered]:
        network, scores = self.network, self.scores
        nodes = [node for layer in network.layers for node in layer]
        read = [len(rows) for layer in self.rows for rows in layer]
        sides = sum(map(len, self.space.sides.values()))
        misses = Covered(self.key_misses.total - self.key_misses.n_open, self.key_misses.total)
        return {
            "table entries": Covered(
                sum(count * node.table.n_columns for node, count in zip(nodes, read, strict=True)),
                sum(node.table.size for node in nodes) - unreachable_entries,
            ),
            **({"near misses of keys": misses} if misses.total else {}),
            "threshold sides": Covered(sides - sum(map(len, self.open_sides.values())), sides),
            **self._decisions(),
            "value span" if network.task == "regression" else "score span": Covered(
                int((np.ptp(scores.astype(np.int64), axis=0) + 1).sum()),
                sum(high - low + 1 for low, high in network.score_ranges),
            ),
        }

    def _decisions(self) -> dict[str, Covered]:
        """The corners of the output, as far as it has any."""
        network, output, counts = self.network, self.network.output, {}
        if network.answers:
            title = "winning classes" if network.answers == network.classes else "answers"
            counts[title] = Covered(len(np.unique(output.apply(self.scores))), len(network.answers))
        if pairs := aimed_pairs(network):
            merits = output.merits(self.scores)
            top = merits == merits.max(axis=1, keepdims=True)
            counts["tied pairs"] = Covered(sum(bool((top[:, a] & top[:, b]).any()) for a, b in pairs), len(pairs))
        if aimed := aimed_excesses(network):
            excesses = limits.excesses(output, self.scores)
            touched = sum(side in excesses[:, comparison] for comparison, side in aimed)
            counts[limits.TITLES[type(output)]] = Covered(touched, len(aimed))
        if wanted := aimed_branches(network):
            is_taken = (branches.shortfalls(output, self.scores)[:, wanted] == 0).any(axis=0)
            counts[branches.TITLES[type(output)]] = Covered(int(is_taken.sum()), len(wanted))
        return counts
