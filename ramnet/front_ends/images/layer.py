"""One layer in training. It starts with more taps than it may keep, and ends as a `Convolution`."""

import math
from typing import NamedTuple

import numpy as np

from ramnet.engine.convolutions import LANES, tap_places
from ramnet.engine.simd import aligned
from ramnet.front_ends.convolution import Weights
from ramnet.front_ends.images import kernels
from ramnet.integers import Array
from ramnet.stages import Convolution, Levels

SPREAD = 0.3
"""Responses start with a standard deviation of about this share of the levels."""
FIRST_TAPS = 3
"""A layer starts with this many times the taps that it keeps."""
OCTAVES, HIGHEST_POWER = 4, 6
"""A filter's taps span at most so many doublings. Smaller ones become 0."""
WEIGHT_DECAY = 0.01


class Plan(NamedTuple):
    """Of a layer."""

    filters: int
    size: int
    taps: int
    """That are not 0, in all its filters."""
    bits: int = 4
    """Of its levels."""


class Gradients(NamedTuple):
    by_weight: Array
    by_bias: Array


class Layer:
    """Its filters are sized to a sample of their (groups, height, width, channels, LANES) `maps`.

    A weight acts on a level less its channel's mean, so that pruning or rounding it leaves the mean response alone.
    """

    def __init__(self, plan: Plan, maps: Array, rng: np.random.Generator) -> None:
        self._plan, self._shape = plan, maps.shape[1:4]
        self._tap_shape = plan.filters, plan.size, plan.size, self._shape[2]
        self._means, self.spread = maps.mean(axis=(0, 1, 2, 4)), SPREAD * 2**plan.bits
        self._gain = np.float32(self.spread / max(float(maps.std()), 0.5))
        self._n_first = min(FIRST_TAPS * plan.taps, math.prod(self._tap_shape))
        self._set_taps(np.sort(rng.permutation(math.prod(self._tap_shape))[: self._n_first]))
        self.weights = Weights(rng.normal(0, math.sqrt(plan.filters / self._n_first), self._n_first), WEIGHT_DECAY)
        self.biases = Weights(np.zeros(plan.filters), 0)
        self._rounded = np.full(self._n_first, np.nan, dtype=np.float32)
        self.refresh()

    def _set_taps(self, indices: Array) -> None:
        self._indices, taps = indices, np.unravel_index(indices, self._tap_shape)
        self._filters, self._channels = taps[0], taps[3]
        self._ends, self._places = tap_places(taps, self._plan.filters, self._shape)

    def refresh(self) -> None:
        """Work out the taps and offsets, in levels, from the weights and biases."""
        self._taps = np.where(np.isnan(self._rounded), self.weights.values * self._gain, self._rounded)
        mean_sums = np.bincount(self._filters, self._taps * self._means[self._channels], self._plan.filters)
        self._offsets = (self.biases.values * self.spread - mean_sums).astype(np.float32)

    def prune(self, share: float, maps: Array, outputs: Array) -> None:
        """Drop the taps that move the responses least on this sample, until this share of the surplus is gone."""
        count = round(self._n_first - share * max(self._n_first - self._plan.taps, 0))
        is_alive = outputs.max(axis=(0, 1, 2, 4)) > 0
        effects = np.abs(self._taps) * maps.std(axis=(0, 1, 2, 4))[self._channels] * is_alive[self._filters]
        kept = np.sort(np.argsort(-effects, kind="stable")[:count])
        self._set_taps(self._indices[kept])
        self.weights.keep(kept)
        self._rounded = self._rounded[kept]
        self.refresh()

    def round(self, share: float) -> None:
        """Fix more taps at their nearest powers of two, the largest first. The others go on learning to make up."""
        sizes = np.where(np.isnan(self._rounded), np.abs(self._taps), np.inf)
        chosen = np.argsort(-sizes, kind="stable")[: math.ceil(share * len(sizes))]
        powers = np.minimum(np.frexp(self._taps * np.float32(4 / 3))[1] - 1, HIGHEST_POWER).clip(min=-24)
        highest = np.full(self._plan.filters, -24)
        np.maximum.at(highest, self._filters, np.where(self._taps == 0, -24, powers))
        rounded = np.ldexp(np.sign(self._taps), powers) * (powers >= np.maximum(highest - OCTAVES, -12)[self._filters])
        self._rounded[chosen] = rounded[chosen]
        self.refresh()

    def forward(self, maps: Array) -> tuple[Array, Array]:
        """The next maps, and the routes that `backward` needs."""
        height, width = ((side - self._plan.size + 1) // 2 for side in self._shape[:2])
        outputs = aligned((len(maps), height, width, self._plan.filters, LANES), np.float32)
        routes = np.empty(outputs.shape[:-1], dtype=np.uint64)
        kernels.forward(
            maps, self._ends, self._places, self._taps, self._offsets, 2.0**self._plan.bits - 1, outputs, routes
        )
        return outputs, routes

    def backward(self, maps: Array, routes: Array, by_output: Array, *, to_maps: bool) -> tuple[Gradients, Array]:
        """The loss's gradients by its own numbers, up to a factor; and by the maps. Rounding is treated as absent."""
        by_tap, by_offset = (np.zeros((len(each), LANES), dtype=np.float32) for each in (self._taps, self._offsets))
        by_map = aligned((len(maps) * to_maps, *maps.shape[1:]), np.float32)
        by_map[:] = 0
        kernels.backward(maps, self._ends, self._places, self._taps, routes, by_output, by_tap, by_offset, by_map)
        by_weight, by_bias = np.einsum("ij->i", by_tap), np.einsum("ij->i", by_offset)
        return Gradients(by_weight - by_bias[self._filters] * self._means[self._channels], by_bias), by_map

    def finished(self) -> Convolution:
        """Once all taps are rounded, this gives the very levels that `forward` does."""
        least = np.ones(self._plan.filters)
        np.minimum.at(least, self._filters, np.where(self._taps == 0, 1, np.abs(self._taps)))
        taps, shifts = np.zeros(self._tap_shape, dtype=np.int64), 1 - np.frexp(least)[1]
        taps.flat[self._indices] = self._taps / least[self._filters]
        return Convolution(taps, Levels(np.floor(self._offsets / least).astype(np.int64), shifts, self._plan.bits))
