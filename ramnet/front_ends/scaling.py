"""Putting a front end's values on one scale, for the linear models that choose and teach."""

import numpy as np

from ramnet.integers import Array

SAMPLED_ROWS = 1000


class Scaler:
    """Each column to mean 0 and spread 1, with long tails drawn in. The order of its numbers, which is all that a
    threshold sees, stays as it is."""

    def __init__(self, values: Array) -> None:
        sample = values[:: max(len(values) // SAMPLED_ROWS, 1)].astype(np.float32)
        self._centre = np.median(sample, axis=0)
        self._width = np.maximum(2 * np.median(np.abs(sample - self._centre), axis=0), sample.std(axis=0) / 10) + 0.5
        drawn_in = np.arcsinh((sample - self._centre) / self._width)
        self._mean, self._spread = drawn_in.mean(axis=0), drawn_in.std(axis=0)
        self._spread[self._spread < 1e-6] = np.inf

    def scale(self, values: Array) -> Array:
        result = values.astype(np.float32)
        result -= self._centre
        result /= self._width
        np.arcsinh(result, out=result)
        result -= self._mean
        result /= self._spread
        return result

    def unscale(self, scaled: Array) -> Array:
        spread = np.where(np.isfinite(self._spread), self._spread, 0)
        return np.asarray(np.round(np.sinh(scaled * spread + self._mean) * self._width + self._centre))
