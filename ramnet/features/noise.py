"""Variance stabilising, for detectors whose noise grows with the signal."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ramnet.errors import InputError
from ramnet.network import Array

TINY = 1e-9


@dataclass(frozen=True, eq=False)
class NoiseModel:
    """A detector's noise: a pixel that reads `offset` + z on average has the variance s²z² + q·z + e².

    Give it to a learner as `spacing=`, and each pixel's thresholds lie equally many standard deviations apart.
    `NoiseModel.fit` measures one. Arrays of readings have the pixels in their last axes, shaped like `q`.

    Parameters
    ----------
    s : float
        The structural noise.
    q : float or ndarray
        The quantum term, for all pixels or for each.
    e : float
        The electronic noise.
    offset : float, default 0.0
        What a pixel reads in the dark.

    Examples
    --------
    >>> from ramnet import NoiseModel
    >>> model = NoiseModel(s=0, q=1, e=3, offset=50)
    >>> model.variance([50, 66]).tolist(), model.forward([50, 66]).tolist()
    ([9.0, 25.0], [0.0, 4.0])
    """

    s: float
    q: float | Array
    e: float
    offset: float = 0.0

    def __post_init__(self) -> None:
        terms = np.append(self.q, [self.s, self.e])
        if not (np.isfinite(terms) & (terms >= 0)).all() or (self.e == 0 and np.min(self.q) == 0):
            raise InputError("s, q and e must be finite and at least 0, and q or e must be above 0.")

    @classmethod
    def fit(
        cls, frames: ArrayLike, *, offset: float | None = None, structural: bool = True, per_pixel: bool = True
    ) -> Self:
        """Fit to calibration `frames`, (levels, repeats, pixels…): repeated exposures at each of several signal levels.

        The `offset` is fitted too, unless it is given. The simpler models leave out s (`structural`), or have one q
        for all pixels (`per_pixel`).
        """
        from ramnet.features.calibration import Calibration  # SciPy is slow to load.

        measured = Calibration.of(frames)
        offset = measured.likeliest_offset(structural, per_pixel) if offset is None else offset
        s2, q, e2, _ = measured.terms(offset, structural, per_pixel)
        return cls(float(np.sqrt(s2)), q if per_pixel else q.item(), float(np.sqrt(e2)), offset)

    def variance(self, readings: ArrayLike) -> Array:
        """The variance of the noise about these mean readings."""
        z = np.asarray(readings, dtype=np.float64) - self.offset
        return np.asarray(np.maximum((self.s * z) ** 2 + self.q * z + self.e**2, 0))

    def forward(self, readings: ArrayLike) -> Array:
        """The stabilised values, whose noise has a variance of about 1. The offset maps to 0."""
        s, q, e = self.s, np.asarray(self.q), self.e
        discriminant = q**2 - (2 * s * e) ** 2
        root = -2 * e**2 / np.maximum(q + np.sqrt(np.abs(discriminant)), TINY)
        z = np.maximum(np.asarray(readings, dtype=np.float64) - self.offset, np.where(discriminant < 0, -np.inf, root))
        sigma_sum = np.maximum(np.sqrt(self.variance(z + self.offset)) + e, TINY)
        # g(z) − g(0), arranged so that nothing cancels as s or q nears 0.
        first_order = 2 * z * ((s**2 * z + q) / sigma_sum + s) / (2 * s * e + q) if s else 2 * z / sigma_sum
        return np.asarray(np.log1p(s * first_order) / s if s else first_order)

    def algebraic_inverse(self, stabilised: ArrayLike) -> Array:
        """The exact inverse of `forward`. It is biased for values that have been averaged or denoised."""
        f = np.asarray(stabilised, dtype=np.float64)
        half, whole = (np.sinh(self.s * x) / self.s if self.s else x for x in (f / 2, f))
        return np.asarray(self.q * half**2 + self.e * whole + self.offset)

    def inverse(self, stabilised: ArrayLike) -> Array:
        """The mean readings whose stabilised values average to these, by a look-up table over the signal and q."""
        from scipy.interpolate import RegularGridInterpolator

        f, q = np.broadcast_arrays(np.asarray(stabilised, dtype=np.float64), self.q)
        f_axis = max(f.max(initial=0), 1) * np.linspace(0, 1, 257) ** 2
        q_axis = np.linspace(q.min(), q.max() + TINY, 17)
        deviations, weights = np.polynomial.hermite_e.hermegauss(48)
        corrections = []
        for each in q_axis:
            pixel = NoiseModel(self.s, each, self.e)
            signal = pixel.algebraic_inverse(f_axis * 1.1)
            noisy = signal + np.sqrt(pixel.variance(signal)) * deviations[:, None]
            expected = np.average(pixel.forward(noisy), axis=0, weights=weights)
            # The table holds the difference from the algebraic inverse, which is small and smooth.
            corrections.append(np.interp(f_axis, expected, signal - pixel.algebraic_inverse(expected)))
        table = RegularGridInterpolator((q_axis, f_axis), np.array(corrections))
        return np.asarray(self.algebraic_inverse(f) + table((q, np.maximum(f, 0))))

    def thresholds(self, lowest: Array, highest: Array, count: int) -> Array:
        """(pixels, count) readings that cut each pixel's range into bins of equal stabilised width."""
        if np.size(self.q) not in (1, len(lowest)):
            raise InputError(f"the noise model has {np.size(self.q)} pixels, but the data has {len(lowest)} columns.")
        flat = NoiseModel(self.s, np.ravel(self.q), self.e, self.offset)
        return flat.algebraic_inverse(np.linspace(flat.forward(lowest), flat.forward(highest), count + 2)[1:-1]).T
