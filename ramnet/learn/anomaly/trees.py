"""Nodes whose entries add up to a row's distance from the normal rows: boosted oblivious trees, taught on probes."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ramnet.engine.simd import kernel
from ramnet.features.thresholds import roundest
from ramnet.learn.anomaly.neighbours import MOST_CATEGORIES, Space
from ramnet.learn.anomaly.ranges import Bit, Seen, Table
from ramnet.learn.anomaly.rarity import rarity_nodes
from ramnet.network import Array, Test

MOST_ROWS, MOST_PROBES, PROBES_A_ROW, MOST_NUMBERS = 4096, 24_000, 200, 1 << 22
"""The rows that distances are measured to, the probes, and the cells of either. So time does not grow with the rows."""
ISOLATED = 0.01
"""This share of the rows, the furthest from the others, is not taught as normal: data is seldom quite clean."""
QUANTILES = 0.003, 0.01, *np.arange(1, 32) / 32, 0.99, 0.997
N_BINS = MOST_CATEGORIES + 1
RANDOM_SHARE = 0.3
"""Of the nodes, those that are not trees."""
COLUMNS_A_WIRE = 6
LEARNING_RATE, RIDGE = 0.4, 1.0
LEAST_DISTANCE = 0.05
LARGEST_ENTRY = 0.3
"""In standard deviations of the probes' distances."""


class Forest(NamedTuple):
    """A row's score is `bias` plus the entries that the tables give. A step of it is a distance of `unit`."""

    tables: list[Table]
    bias: int
    unit: float

    def scores(self, integers: Array) -> Array:
        return np.asarray(sum((table.read(integers) for table in self.tables), np.full(len(integers), self.bias)))


@dataclass(frozen=True)
class Grower:
    """The settings that all forests of one detector share, so that their scores can be compared."""

    n_nodes: int
    tuple_size: int
    entry_bits: int
    seed: int

    def grow(self, columns: Sequence[Seen], integers: Array, weights: Array, unit: float | None = None) -> Forest:
        """The forest for these rows, whose columns held this. Nodes whose entries are all 0 are left out."""
        space, rng = Space(columns, integers), np.random.default_rng(self.seed)
        taught, probes, distances, importances = _lessons(space, integers, weights, rng)
        offers = [_tests(seen, space.categories.get(i), probes[:, i]) for i, seen in enumerate(columns)]
        tests, bins = [tests for tests, _ in offers], np.array([bins for _, bins in offers])
        n_tests, varying = np.array(list(map(len, tests))), np.flatnonzero(np.ptp(bins, axis=1))
        largest, mean = (1 << self.entry_bits - 1) - 1, float(np.average(distances, weights=importances))
        spread = float(np.sqrt(np.average((distances - mean) ** 2, weights=importances)))
        unit = unit or LARGEST_ENTRY * max(spread, LEAST_DISTANCE) / largest
        bias, tables, n_random = round(mean / unit), [], int(RANDOM_SHARE * self.n_nodes)
        errors = distances / unit - bias
        for _ in range(self.n_nodes - n_random if len(varying) else 0):
            offered = np.array([rng.permutation(varying)[:COLUMNS_A_WIRE] for _ in range(self.tuple_size)])
            wires, presented = _grow_tree(bins, n_tests, space.is_number, offered, errors, importances)
            sums, totals = (
                np.bincount(presented, each, 1 << len(wires)) for each in (errors * importances, importances)
            )
            entries = np.round(LEARNING_RATE * sums / (totals + RIDGE)).clip(-largest, largest).astype(np.int64)
            errors -= entries[presented]
            tables.append(Table([tests[index][test] for index, test in wires], entries))
        tables += rarity_nodes(tests, taught, n_random, self.tuple_size, largest, rng)
        return Forest([table for table in tables if table.entries.any()], bias, unit)


def _lessons(space: Space, integers: Array, weights: Array, rng: np.random.Generator) -> tuple[Array, ...]:
    """The rows that are taught as normal; and probes, their distances from those, and what each counts for.

    Near probes count most, since that is where alarms start.
    """
    most = max(MOST_NUMBERS // len(space.columns), 256)
    chosen = np.sort(rng.permutation(len(integers))[: min(MOST_ROWS, most)])
    points, weights = space.points(integers[chosen]), weights[chosen]
    apart = space.distances(points, points, skip=1)
    taught = np.sort(np.argsort(apart, kind="stable")[: len(points) - int(ISOLATED * len(points))])
    probes = space.probes(points, min(PROBES_A_ROW * len(points), MOST_PROBES, most), weights / weights.sum(), rng)
    distances = space.distances(probes, points[taught])
    importances = (distances + np.median(apart) + LEAST_DISTANCE) ** -1.5
    return integers[chosen[taught]], probes, distances, importances / importances.mean()


def _tests(seen: Seen, categories: Array | None, probes: Array) -> tuple[list[Bit], Array]:
    """What a wire may ask of a column, and each probe's bin: its category's rank, or the thresholds that it is above.

    Thresholds are round, so that their comparators are small. None lies out of range, so no tree can give less for a
    value that is further out.
    """
    if categories is not None:
        return [Bit(seen.source, Test.EQUAL, code) for code in categories.tolist()], probes.astype(np.uint8)
    inside = probes[(probes >= 0) & (probes <= seen.highest - seen.lowest)]
    places = np.quantile(inside, QUANTILES, method="lower").tolist() if len(inside) else [0]
    near = sorted({seen.lowest + int(place) for place in places})
    gaps = [0, *((above - below) // 3 for below, above in pairwise(near)), 0]
    rounded = {roundest(threshold - gaps[i], threshold + gaps[i + 1]) for i, threshold in enumerate(near)}
    thresholds = sorted(threshold for threshold in rounded if threshold < seen.highest)
    bins = np.searchsorted([float(threshold - seen.lowest) for threshold in thresholds], probes)
    if seen.has_missing:
        thresholds.append(seen.rule.ceiling)
        bins[np.isnan(probes)] = len(thresholds)
    return [Bit(seen.source, Test.ABOVE, threshold) for threshold in thresholds], bins.astype(np.uint8)


@kernel
def _grow_tree(
    bins: Array, n_tests: Array, is_number: Array, offered: Array, errors: Array, weights: Array
) -> tuple[list[tuple[int, int]], Array]:
    """Wire by wire, the (column, test) that lowers the squared error most; and each probe's address.

    `bins` is (columns, probes), and `offered` has the columns to try for each wire.
    """
    presented, wires = np.zeros(len(errors), dtype=np.uint32), [(0, 0)][:0]
    for columns in offered:
        best_gain, best = -1.0, (-1, -1)
        for column in columns:
            sums = np.zeros((1 << len(wires), N_BINS, 2))
            for probe, found in enumerate(bins[column]):
                sums[presented[probe], found, 0] += errors[probe] * weights[probe]
                sums[presented[probe], found, 1] += weights[probe]
            gains = np.zeros(n_tests[column])
            for cell in sums:
                all_errors, all_weights, error, weight = cell[:, 0].sum(), cell[:, 1].sum(), 0.0, 0.0
                for test in range(len(gains)):
                    error = error * is_number[column] + cell[test, 0]
                    weight = weight * is_number[column] + cell[test, 1]
                    gains[test] += error**2 / (weight + RIDGE) + (all_errors - error) ** 2 / (
                        all_weights - weight + RIDGE
                    )
            for test, gain in enumerate(gains):
                if gain > best_gain and (column, test) not in wires:
                    best_gain, best = gain, (column, test)
        if best_gain >= 0:
            column, test = best
            for probe, found in enumerate(bins[column]):
                presented[probe] |= (found > test if is_number[column] else found == test) << len(wires)
            wires.append(best)
    return wires, presented
