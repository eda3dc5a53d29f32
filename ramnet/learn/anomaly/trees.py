"""Nodes whose entries add up to a row's distance from the normal rows: boosted oblivious trees, taught on probes."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ramnet.features.cost import comparator_luts
from ramnet.features.thresholds import roundest
from ramnet.learn.anomaly.neighbours import Space
from ramnet.learn.anomaly.ranges import Bit, Seen, Table
from ramnet.learn.anomaly.rarity import rarity_nodes
from ramnet.learn.boosted.booster import MOST_SEARCHED_COLUMNS, Booster, BoostSettings, Cuts
from ramnet.learn.boosted.columns import Column
from ramnet.learn.boosted.kernels import MOST_WIRES
from ramnet.learn.boosted.losses import SquaredError
from ramnet.network import Array, Encoder, Schema, Test

MOST_ROWS, MOST_PROBES, PROBES_A_ROW, MOST_NUMBERS = 4096, 24_000, 200, 1 << 22
"""The rows that distances are measured to, the probes, and the cells of either. So time does not grow with the rows."""
ISOLATED = 0.01
"""This share of the rows, the furthest from the others, is not taught as normal: data is seldom quite clean."""
QUANTILES = 0.003, 0.01, *np.arange(1, 32) / 32, 0.99, 0.997
RANDOM_SHARE = 0.3
"""Of the nodes, those that are not trees."""
INPUTS_A_WIRE = 6
"""A wire is sought among as many columns as so many inputs have. A category has a column for each value."""
LEARNING_RATE = 0.4
LEAST_DISTANCE = 0.05
LARGEST_ENTRY = 0.4
"""In standard deviations of the probes' distances."""
FEWEST_STEPS = 3
"""Narrow entries divide that no more coarsely, or most of a tree's would round to 0."""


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

    schema: Schema
    n_nodes: int
    tuple_size: int
    entry_bits: int
    seed: int

    def grow(self, columns: Sequence[Seen], integers: Array, weights: Array, unit: float | None = None) -> Forest:
        """The forest for these rows, whose columns held this. Nodes whose entries are all 0 are left out."""
        space, rng = Space(columns, integers), np.random.default_rng(self.seed)
        taught, probes, distances, importances = _lessons(space, integers, weights, rng)
        tests = [_tests(seen, space.categories.get(i), probes[:, i]) for i, seen in enumerate(columns)]
        largest, spread = (1 << self.entry_bits - 1) - 1, float(np.sqrt(np.cov(distances, aweights=importances)))
        unit = unit or LARGEST_ENTRY * max(spread, LEAST_DISTANCE) / max(largest, FEWEST_STEPS)
        offered = [each for i, seen in enumerate(columns) for each in _binned(seen, tests[i], probes[:, i])]
        n_random = int(RANDOM_SHARE * self.n_nodes)
        trees, bias = self._boost(offered, distances / unit, importances, self.n_nodes - n_random)
        random = rarity_nodes(tests, taught, n_random, self.tuple_size, largest, rng)
        return Forest([*trees, *(table for table in random if table.entries.any())], bias, unit)

    def _boost(self, offered: Sequence[Column], wanted: Array, weights: Array, count: int) -> tuple[list[Table], int]:
        """At most so many trees, and their bias."""
        if not offered:
            return [], 0
        encoder = Encoder.of_bits(bit for each in offered for bit in each.bits)
        cuts = Cuts.of(offered, comparator_luts(encoder, self.schema.ranges, 6), 1)
        searched = min(INPUTS_A_WIRE * len(offered) // len(np.unique(encoder.sources)), MOST_SEARCHED_COLUMNS)
        size = min(self.tuple_size, MOST_WIRES)
        settings = BoostSettings((count,), size, self.entry_bits, None, LEARNING_RATE, searched_columns=searched)
        booster = Booster(cuts, SquaredError(), wanted[None], weights, np.ones(1), settings, self.seed)
        for _ in range(count):
            booster.add_round()
        tables = [
            Table([Bit(*offered[column].bits[cut]) for column, cut in wires], entries.astype(np.int64))
            for wires, entries in booster.trees[0]
        ]
        return tables, int(booster.bias[0])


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


def _tests(seen: Seen, categories: Array | None, probes: Array) -> list[Bit]:
    """What a wire may ask of a column.

    Thresholds are round, so that their comparators are small. None lies out of range, so no tree can give less for a
    value that is further out.
    """
    if categories is not None:
        return [Bit(seen.source, Test.EQUAL, code) for code in categories.tolist()]
    inside = probes[(probes >= 0) & (probes <= seen.highest - seen.lowest)]
    places = np.quantile(inside, QUANTILES, method="lower").tolist() if len(inside) else [0]
    near = sorted({seen.lowest + int(place) for place in places})
    gaps = [0, *((above - below) // 3 for below, above in pairwise(near)), 0]
    rounded = {roundest(threshold - gaps[i], threshold + gaps[i + 1]) for i, threshold in enumerate(near)}
    thresholds = sorted(threshold for threshold in rounded if threshold < seen.highest)
    if seen.has_missing:
        thresholds.append(seen.rule.ceiling)
    return [Bit(seen.source, Test.ABOVE, threshold) for threshold in thresholds]


def _binned(seen: Seen, tests: list[Bit], probes: Array) -> list[Column]:
    """The tests as boosting takes them: one column for a number's thresholds, or one for each category."""
    if seen.codes is not None:
        columns = [Column([bit], (probes == rank).astype(np.uint16)) for rank, bit in enumerate(tests)]
    else:
        # NaN is sorted last, so a missing value is above every threshold.
        bins = np.searchsorted([float(bit.operand - seen.lowest) for bit in tests], probes)
        columns = [Column(list(tests), bins.astype(np.uint16))]
    return [column for column in columns if np.ptp(column.bins)]
