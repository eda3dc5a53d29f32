"""Fitting the terms of a `NoiseModel` to calibration frames."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize_scalar, nnls

from ramnet.errors import InputError
from ramnet.network import Array

LEAST_LEVELS = 3
LEAST_REPEATS = 2
TINY = 1e-9
TREND_DEGREE = 4
OFFSET_SIDE = 64
"""The offset is fitted on a grid of about this many pixels along each axis."""


class Terms(NamedTuple):
    s2: float
    q: Array
    e2: float
    misfit: float
    """Minus the log likelihood of the measured variances, up to constants."""


@dataclass(frozen=True)
class Calibration:
    """Each pixel's `mean` and `variance` over the `repeats` at each level, both (levels, pixels…)."""

    mean: Array
    variance: Array
    repeats: int

    @classmethod
    def of(cls, frames: ArrayLike) -> Self:
        readings = np.asarray(frames)
        if readings.ndim < 3 or len(readings) < LEAST_LEVELS or readings.shape[1] < LEAST_REPEATS or not readings.size:
            raise InputError(
                f"the calibration frames have the shape {readings.shape}, but must be (levels, repeats, pixels…) with "
                f"at least {LEAST_LEVELS} levels and {LEAST_REPEATS} repeats. Take more frames."
            )
        if readings.dtype.kind not in "iuf" or not all(np.isfinite(level).all() for level in readings):
            raise InputError("the calibration frames must hold finite numbers.")
        mean = np.array([level.mean(axis=0, dtype=np.float64) for level in readings])
        variance = np.array([level.var(axis=0, ddof=1, dtype=np.float64) for level in readings])
        if np.ptp([level.mean() for level in mean]) <= np.sqrt(variance.mean()):
            raise InputError(
                "the calibration levels differ by no more than their noise. Give (levels, repeats, pixels…), in that "
                "order, with levels from dark to bright."
            )
        return cls(mean, variance, readings.shape[1])

    def likeliest_offset(self, structural: bool, per_pixel: bool) -> float:
        """From 0 to the darkest level."""
        grid = slice(None), *(slice(None, None, max(n // OFFSET_SIDE, 1)) for n in self.mean.shape[1:])
        coarse, darkest = Calibration(self.mean[grid], self.variance[grid], self.repeats), min(map(np.mean, self.mean))

        def misfit(share: float) -> float:
            return coarse.terms(share * darkest, structural, per_pixel).misfit

        return float(darkest * minimize_scalar(misfit, bounds=(0, 1), options={"xatol": 1e-3}).x)

    def terms(self, offset: float, structural: bool, per_pixel: bool) -> Terms:
        """By least squares. A measured variance errs in proportion to its size, so each round weighs it by the last."""
        z, axis = self.mean - offset, 0 if per_pixel else None
        fitted = self.variance.mean(axis=tuple(range(1, z.ndim)), keepdims=True)
        for _ in range(5):
            weight = 1 / np.maximum(fitted, TINY)
            quantum = z * weight
            leverage = np.maximum((quantum**2).sum(axis, keepdims=True), TINY)
            terms = np.stack([z**2 if structural else np.zeros_like(z), np.ones_like(z), self.variance]) * weight
            along = np.stack([(term * quantum).sum(axis, keepdims=True) for term in terms]) / leverage
            # With what q can explain taken out, two unknowns are left, however many pixels there are.
            rest = (terms - along * quantum).reshape(3, -1)
            s2, e2 = nnls(rest[:2].T, rest[2])[0]
            q = (along[2] - s2 * along[0] - e2 * along[1])[0]
            q = np.maximum(_shrunk(q, float(np.mean(2 / (self.repeats - 1) / leverage))), TINY)
            fitted = s2 * z**2 + q * np.maximum(z, 0) + e2
        return Terms(s2, q, e2, float(np.mean(self.variance / (fitted + TINY) + np.log(fitted + TINY))))


def _shrunk(q: Array, sampling_variance: float) -> Array:
    """`q` drawn towards a smooth surface, as far as the `sampling_variance` explains its scatter about it.

    A few frames measure one pixel's q so badly that, taken as it is, it would do worse than one q for all.
    """
    trend = q
    for axis, length in enumerate(q.shape):
        basis = np.linalg.qr(np.vander(np.linspace(-1, 1, length), min(TREND_DEGREE + 1, length)))[0]
        trend = np.moveaxis(np.moveaxis(trend, axis, -1) @ basis @ basis.T, -1, axis)
    scatter = np.mean((q - trend) ** 2)
    return np.asarray(trend + (q - trend) * (1 - sampling_variance / max(scatter, sampling_variance)))
