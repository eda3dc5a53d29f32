"""The teacher of a detector: made-up rows around the normal ones, and each one's distance from its nearest rows."""

from collections.abc import Sequence

import numpy as np

from ramnet.learn.anomaly.ranges import Seen
from ramnet.network import Array
from ramnet.threads import chunks

NEIGHBOURS = 2
MOST_CATEGORIES = 63
"""A column's commonest categories are told apart. The rest are one."""
SHARES = 0.2, 0.1, 0.2, 0.5
"""Of the probes that are a row: as it is; with noise in some columns; with another row's values in some; and moved by
the difference between two other rows."""
LEAST_CHANGE, MOST_CHANGE = 0.15, 3
"""In standard deviations."""


class Space:
    """Rows as floats, which are called points, and the distance between them.

    A number becomes its excess over the column's lowest, or NaN if it is missing, and counts in standard deviations.
    A category becomes its rank by frequency, and a mismatch counts as much as two typical numbers differ.
    """

    def __init__(self, columns: Sequence[Seen], integers: Array) -> None:
        self.columns = columns
        self.categories: dict[int, Array] = {}
        for index, seen in enumerate(columns):
            if seen.codes is not None:
                codes, counts = np.unique(integers[:, seen.source], return_counts=True)
                self.categories[index] = codes[np.argsort(-counts, kind="stable")[:MOST_CATEGORIES]]
        self.is_number = np.array([seen.codes is None for seen in columns])
        points = np.ma.masked_invalid(self.points(integers))
        self._means = points.mean(axis=0).filled(0)
        self.spreads = points.std(axis=0).filled(0) * self.is_number
        self._gaps = np.flatnonzero([seen.has_missing and seen.codes is None for seen in columns])

    def points(self, integers: Array) -> Array:
        """(rows, columns) floats."""
        points = np.empty((len(integers), len(self.columns)), order="F")
        for index, seen in enumerate(self.columns):
            values = integers[:, seen.source]
            if seen.codes is None:
                excess = values.astype(object if seen.rule.bits > 62 else np.int64) - seen.lowest
                points[:, index] = np.where(values > seen.rule.ceiling, np.nan, excess)
            else:
                matches = values[:, None] == self.categories[index]
                points[:, index] = np.where(matches.any(axis=1), matches.argmax(axis=1), MOST_CATEGORIES)
        return points

    def probes(self, points: Array, count: int, chances: Array, rng: np.random.Generator) -> Array:
        """Points at and around these, from which they are drawn with these chances."""
        n_columns = points.shape[1]
        base, other, third = (points[rng.choice(len(points), count, p=chances)] for _ in range(3))
        kinds = rng.choice(len(SHARES), (count, 1), p=SHARES)
        is_noisy, is_mixed, is_moved = kinds == 1, kinds == 2, kinds == 3
        is_picked = rng.random(base.shape) < n_columns ** -rng.random((count, 1))
        sizes = np.exp(rng.uniform(np.log(LEAST_CHANGE), np.log(MOST_CHANGE), (count, 1)))
        changes = (is_noisy & is_picked) * rng.standard_normal(base.shape) * self.spreads
        changes += is_moved * np.nan_to_num(other - third) * self.is_number / 2
        return np.where(is_mixed & is_picked, other, base + np.round(sizes * changes))

    def distances(self, probes: Array, points: Array, *, skip: int = 0) -> Array:
        """Each probe's mean distance to its nearest points, after the `skip` very nearest."""
        known, count = self._coordinates(points), min(NEIGHBOURS + skip, len(points))
        lengths, doubled = np.einsum("ij,ij->i", known, known), -2 * known.T
        nearest = np.empty((len(probes), count))
        for part in chunks(len(probes), 128):
            asked = self._coordinates(probes[part])
            squares, rows = asked @ doubled, np.arange(len(asked))
            squares += lengths
            for rank in range(count):
                found = squares.argmin(axis=1)
                nearest[part, rank] = np.linalg.norm(asked - known[found], axis=1)
                squares[rows, found] = np.inf
        return np.asarray(nearest[:, min(skip, count - 1) :].mean(axis=1))

    def _coordinates(self, points: Array) -> Array:
        varies = self.spreads > 0
        numbers = np.nan_to_num((points[:, varies] - self._means[varies]) / self.spreads[varies])
        one_hot = [points[:, [index]] == np.arange(len(codes)) for index, codes in self.categories.items()]
        return np.hstack([numbers, np.sqrt(2) * np.isnan(points[:, self._gaps]), *one_hot], dtype=np.float32)
