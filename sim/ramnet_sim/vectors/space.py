"""Drawing samples, and solving for samples whose values lie in given ranges."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from ramnet.integers import hull, smallest_dtype
from ramnet.network import Array, Network, Projection
from ramnet.network.packing import pack_samples, sample_bytes, unpack_samples
from ramnet_sim.vectors.thresholds import sides

SWEEPS = 24


class Goals(NamedTuple):
    """Each row asks for one sample, in which value `sources[j]` is from `low[row, j]` to `high[row, j]`."""

    sources: Sequence[int]
    low: Array
    high: Array


class Space:
    """The samples that a network's port can carry."""

    def __init__(self, network: Network, rng: np.random.Generator) -> None:
        self.network, self.rng = network, rng
        self.dtype = smallest_dtype(*hull(network.value_ranges))
        self.sides = sides(network)
        direct = {} if network.encoder.projection else self.sides
        points = [direct.get(i) or sorted({low, 0, high}) for i, (low, high) in enumerate(network.schema.ranges)]
        self._counts = np.array([len(each) for each in points])
        self._starts = self._counts.cumsum() - self._counts
        self._points = np.array([point for each in points for point in each], dtype=network.schema.dtype)

    def ends(self) -> Array:
        """Every input at its least, at its greatest, and at zero."""
        rows = [*zip(*self.network.schema.ranges, strict=True), [0] * len(self._counts)]
        return np.array(rows, dtype=self.network.schema.dtype)

    def every_sample(self, limit: int) -> Array:
        """All that the port can carry, or none if they are more than `limit`."""
        schema = self.network.schema
        if 1 << sum(rule.bits for rule in schema.inputs) > limit:
            return self.ends()[:0]
        return np.array(list(product(*(range(low, high + 1) for low, high in schema.ranges))), dtype=schema.dtype)

    def draw(self, count: int) -> Array:
        """Random samples whose inputs sit beside thresholds. Each is skewed low or high, to vary its number of ones."""
        skew = np.exp2(self.rng.uniform(-2, 2, (count, 1))).astype(np.float32)
        shares = self.rng.random((count, len(self._counts)), dtype=np.float32) ** skew
        return np.asarray(self._points[self._starts + np.minimum(shares * self._counts, self._counts - 1).astype(int)])

    def scatter(self, count: int) -> Array:
        """Drawn samples with from 1 in 32 to half of their bits flipped, so that each bit of a comparison decides."""
        schema = self.network.schema
        draws = self.rng.random((count, 8 * sample_bytes(schema)), dtype=np.float32)
        flips = draws < np.exp2(self.rng.uniform(-5, -1, (count, 1)))
        return unpack_samples(schema, pack_samples(schema, self.draw(count)) ^ np.packbits(flips, axis=1))

    def visit(self, wanted: Mapping[int, Sequence[int]], limit: int) -> Array:
        """At most `limit` samples, in which each of the encoder's values takes the numbers wanted of it."""
        columns = {source: np.array(numbers, dtype=self.dtype)[:, None] for source, numbers in wanted.items()}
        return self.solve([Goals([source], column, column) for source, column in columns.items()], limit)

    def solve(self, goals: Sequence[Goals], limit: int) -> Array:
        """At most `limit` samples for these goals. Without a projection, each goal that has room is met."""
        goals = [each for each in goals if len(each.low)]
        if not goals or limit <= 0:
            return self.draw(0)
        if projection := self.network.encoder.projection:
            return self._descend(projection, goals, limit)
        # Goals about different inputs share a sample: each goes in the first rows where all its inputs are free.
        heights, starts = np.zeros(len(self._counts), dtype=int), []
        for sources, low, _ in goals:
            starts.append(heights[list(sources)].max())
            heights[list(sources)] = starts[-1] + len(low)
        samples = self.draw(min(heights.max(), limit))
        for start, (sources, low, high) in zip(starts, goals, strict=True):
            rows = samples[start : start + len(low)]
            rows[:, sources] = np.where(self.rng.random(low.shape) < 0.5, low, high)[: len(rows)]
        return samples

    def _descend(self, projection: Projection, goals: Sequence[Goals], limit: int) -> Array:
        """A sample for each goal, by moving one input at a time toward it. Not every goal is met."""
        width = max(len(each.sources) for each in goals)
        spread = [(each, np.arange(width) % len(each.sources)) for each in goals]
        sources = np.vstack([np.tile(np.take(each.sources, at), (len(each.low), 1)) for each, at in spread])[:limit]
        scale, offset = 2.0**projection.shift, projection.offset[sources]
        low = np.vstack([each.low[:, at] for each, at in spread])[:limit].astype(float) * scale - offset
        high = (np.vstack([each.high[:, at] for each, at in spread])[:limit].astype(float) + 1) * scale - 1 - offset
        matrix = projection.matrix.astype(float)
        # Aim a little inside each range, or rounding would leave the sums just outside.
        margin = np.minimum((high - low) / 2, np.abs(matrix).max(axis=1)[sources])
        bounds = np.array(self.network.schema.ranges, dtype=float).clip(-(2**52), 2**52)
        samples = self.draw(len(sources)).astype(float).clip(*bounds.T)
        sums = np.take_along_axis(samples @ matrix.T, sources, axis=1)
        order = np.argsort(-np.abs(matrix).max(axis=0), kind="stable")
        for sweep in range(SWEEPS):
            for step, i in enumerate(self.rng.permutation(order) if sweep else order):
                if step % 16 == 0:
                    rows = np.flatnonzero(((sums < low) | (sums > high)).any(axis=1))
                if not len(rows):
                    break
                now, weights = sums[rows], matrix[sources[rows], i]
                short = now.clip(low[rows] + margin[rows], high[rows] - margin[rows]) - now
                short *= ((now < low[rows]) | (now > high[rows])).any(axis=1, keepdims=True)
                move = (short * weights).sum(axis=1) / np.maximum((weights**2 * (short != 0)).sum(axis=1), 1)
                # Rounding at random shakes a sample out of places that no single step improves.
                moved = np.floor(samples[rows, i] + move + self.rng.random(len(rows))).clip(*bounds[i])
                sums[rows] += weights * (moved - samples[rows, i])[:, None]
                samples[rows, i] = moved
        return np.asarray(samples.astype(np.int64).astype(self.network.schema.dtype))
