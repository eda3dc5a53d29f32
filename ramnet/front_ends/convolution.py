"""A small convolutional network in NumPy, whose layers become filter banks. Only its taps are kept."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from ramnet.front_ends.draft import LARGEST_TAP
from ramnet.integers import Array

BATCH = 64
LEARNING_RATE, WEIGHT_DECAY = 0.006, 0.05
DROPOUT, SMOOTHING = 0.15, 0.1
TAP_RANGE = 3.0
"""The largest tap stands for this many times the root mean square of its layer's weights."""


class Shape(NamedTuple):
    """Of a layer."""

    filters: int
    length: int
    stride: int


class Weights:
    """Trainable numbers, with the state of AdamW."""

    def __init__(self, values: Array, decay: float) -> None:
        self.values, self._decay = values.astype(np.float32), decay
        self._mean, self._square = np.zeros_like(self.values), np.zeros_like(self.values)

    def step(self, gradient: Array, rate: float) -> None:
        self._mean += 0.1 * (gradient - self._mean)
        self._square += 0.02 * (gradient * gradient - self._square)
        self.values *= 1 - rate * self._decay
        self.values -= rate * self._mean / (np.sqrt(self._square) + 1e-8)

    def keep(self, indices: Array) -> None:
        self.values, self._mean, self._square = (each[indices] for each in (self.values, self._mean, self._square))


class Layer:
    """Filters along (samples, positions, channels), cut at zero. It runs on rounded taps, as the hardware will."""

    def __init__(self, shape: Shape, n_channels: int, rng: np.random.Generator) -> None:
        self.shape, n_taps = shape, shape.length * n_channels
        self.weights = Weights(rng.normal(0, math.sqrt(2 / n_taps), (n_taps, shape.filters)), WEIGHT_DECAY)
        self.biases = Weights(np.zeros(shape.filters), 0)

    def rounded(self) -> tuple[Array, float]:
        """The (length × channels, filters) integer taps, and the weight that a tap of 1 stands for."""
        weights = self.weights.values
        unit = TAP_RANGE * math.sqrt(float(np.mean(weights * weights))) / LARGEST_TAP
        return np.round(weights / unit).clip(-LARGEST_TAP, LARGEST_TAP), unit

    def forward(self, maps: Array) -> Array:
        count, _, n_channels = self._input_shape = maps.shape
        spans = np.lib.stride_tricks.sliding_window_view(maps.reshape(count, -1), len(self.weights.values), axis=1)
        self._patches = spans[:, :: self.shape.stride * n_channels].reshape(-1, spans.shape[2])
        taps, unit = self.rounded()
        self._weights = taps * unit
        self._responses = np.maximum(self._patches @ self._weights + self.biases.values, 0)
        return np.asarray(self._responses.reshape(count, -1, self.shape.filters))

    def learn(self, gradient: Array, rate: float) -> None:
        """Take a step, given the loss's gradient by the last responses. The rounding is treated as absent."""
        self._gradient = gradient.reshape(self._responses.shape) * (self._responses > 0)
        self.weights.step(self._patches.T @ self._gradient, rate)
        self.biases.step(self._gradient.sum(axis=0), rate)

    def input_gradient(self) -> Array:
        """After `learn`: the loss's gradient by the last maps."""
        count, _, n_channels = self._input_shape
        by_patch = (self._gradient @ self._weights.T).reshape(count, -1, self.shape.length, n_channels)
        result = np.zeros(self._input_shape, dtype=np.float32)
        for k in range(self.shape.length):
            result[:, k :: self.shape.stride][:, : by_patch.shape[1]] += by_patch[:, :, k]
        return result


class ConvolutionalNetwork:
    """Layers, each filter's maximum and mean over the last one's map, and a linear classifier of those."""

    def __init__(self, shapes: Sequence[Shape], n_channels: int, n_classes: int, rng: np.random.Generator) -> None:
        channels = [n_channels, *(shape.filters for shape in shapes)]
        self.layers = [Layer(shape, count, rng) for shape, count in zip(shapes, channels, strict=False)]
        self._head = Weights(rng.normal(0, 0.02, (2 * channels[-1], n_classes)), WEIGHT_DECAY)
        self._head_biases = Weights(np.zeros(n_classes), 0)
        self._rng = rng

    def _last_map(self, maps: Array) -> Array:
        for layer in self.layers:
            maps = layer.forward(maps)
        return maps

    def scores(self, maps: Array) -> Array:
        last = self._last_map(maps)
        pooled = np.hstack([last.max(axis=1), last.mean(axis=1)])
        return np.asarray(pooled @ self._head.values + self._head_biases.values)

    def learn(self, maps: Array, targets: Array, share_done: float) -> None:
        """Take one step. The learning rate rises over the first tenth of the training, and falls to 0 at its end."""
        rate = LEARNING_RATE * min(10 * share_done, math.cos(share_done * math.pi / 2) ** 2)
        wanted = np.eye(len(self._head_biases.values), dtype=np.float32)[targets]
        last = self._last_map(maps)
        peaks = last.max(axis=1)
        pooled = np.hstack([peaks, last.mean(axis=1)])
        kept = (self._rng.random(pooled.shape, dtype=np.float32) >= DROPOUT) / np.float32(1 - DROPOUT)
        pooled *= kept
        probabilities = softmax(pooled @ self._head.values + self._head_biases.values, axis=1)
        errors = (probabilities - (1 - SMOOTHING) * wanted - SMOOTHING / wanted.shape[1]) / len(maps)
        by_peak, by_mean = np.hsplit(errors @ self._head.values.T * kept, 2)
        self._head.step(pooled.T @ errors, rate)
        self._head_biases.step(errors.sum(axis=0), rate)
        gradient = (last == peaks[:, None]) * by_peak[:, None] + by_mean[:, None] / last.shape[1]
        for layer in reversed(self.layers):
            layer.learn(gradient, rate)
            if layer is not self.layers[0]:
                gradient = layer.input_gradient()
