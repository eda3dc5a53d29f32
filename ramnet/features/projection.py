"""The Karhunen-Loève transform, as the integer matrix that stands ahead of an encoder."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.decomposition import PCA
from sklearn.utils.validation import check_is_fitted
from threadpoolctl import threadpool_limits

from ramnet.errors import InputError
from ramnet.features.scores import fisher_weight
from ramnet.limits import check_whole
from ramnet.network import Array, Projection, Schema
from ramnet.network.columns import Table
from ramnet.schema_fitting import fit_schema

SCALINGS = "none", "standard", "fisher"
VALUE_BITS = 12
"""The shift leaves about this many bits in the spread of the weakest component."""
EXACT_SIZE = 2048
"""With more rows and columns than this, a randomised solver finds the components, in far less than cubic time."""


class Components(NamedTuple):
    """The transform before rounding: (integers − mean) · weightsᵀ."""

    weights: Array
    mean: Array
    spread: Array
    """Each column's standard deviation."""
    variances: Array
    """Each component's eigenvalue."""
    information_kept: float


def components(schema: Schema, integers: Array, targets: Array, count: int, scaling: str) -> Components:
    """The `count` leading components of rows that the schema has converted."""
    check_whole("the number of components", count, 1, min(integers.shape))
    for rule in schema.inputs:
        if not rule.is_quantity:
            raise InputError(
                f"column {rule.name!r} has text or missing values, and cannot be projected. Drop or fill it."
            )
    values = integers.astype(np.float64)
    mean = values.mean(axis=0)
    values -= mean
    spread = np.sqrt(np.einsum("ij,ij->j", values, values) / len(values)) * (np.ptp(values, axis=0) > 0)
    factors = _factors(scaling, schema, values, spread, targets) * (spread > 0)
    if not factors.any():
        raise InputError("every column is constant or has no Fisher weight, so there is nothing to project.")
    values *= factors
    exact = "covariance_eigh" if len(values) > values.shape[1] else "full"
    with threadpool_limits(1):  # Sums of floats depend on the number of threads.
        pca = PCA(count, svd_solver=exact if min(values.shape) <= EXACT_SIZE else "randomized", random_state=0)
        pca.fit(values)
    kept = float(pca.explained_variance_ratio_.sum())
    return Components(pca.components_ * factors, mean, spread, pca.explained_variance_, kept)


def _factors(scaling: str, schema: Schema, values: Array, spread: Array, targets: Array) -> Array:
    if scaling not in SCALINGS:
        raise InputError(f"scaling {scaling!r} is unknown. Use one of {', '.join(SCALINGS)}.")
    if scaling == "none":
        return np.array([2.0**-rule.fraction_bits for rule in schema.inputs])
    standard = 1 / np.where(spread > 0, spread, 1)
    return standard * fisher_weight(values, targets) if scaling == "fisher" else standard


class KarhunenLoeve(TransformerMixin, BaseEstimator):
    """Projects on the leading eigenvectors of the covariance matrix (principal components), in integers.

    Give it to a learner as `project=`, and the matrix becomes part of the model and of the hardware.

    Parameters
    ----------
    n_components : int, default 2
        How many components to keep.
    scaling : {"standard", "none", "fisher"}, default "standard"
        What is done first. "standard" gives each column variance 1, "fisher" then multiplies it by its Fisher weight,
        and "none" keeps its units.
    weight_bits : int, default 8
        The bits of a weight, to which are added as many as the columns' spreads differ by.

    Attributes
    ----------
    projection_ : Projection
        The integer matrix.
    information_kept_ : float
        The components' share of the variance.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from ramnet import KarhunenLoeve
    >>> fitted = KarhunenLoeve(2).fit(load_iris().data)
    >>> fitted.projection_.matrix.shape, round(fitted.information_kept_, 2)
    ((2, 4), 0.96)
    """

    def __init__(self, n_components: int = 2, *, scaling: str = "standard", weight_bits: int = 8) -> None:
        self.n_components = n_components
        self.scaling = scaling
        self.weight_bits = weight_bits

    def fit(self, X: Table, y: ArrayLike | None = None) -> Self:
        """Find the components of raw numeric columns. The labels `y` are needed only for "fisher" scaling."""
        if y is None and self.scaling == "fisher":
            raise InputError("Fisher weighting needs labels. Pass y.")
        self.schema_ = fit_schema(X, [0, 1])
        return self.fit_integers(self.schema_, self.schema_.convert(X).integers, np.asarray(y))

    def transform(self, X: Table) -> Array:
        """(samples, components) integers, exactly as in the hardware."""
        check_is_fitted(self, "schema_")
        return self.projection_.apply(self.schema_.convert(X).integers)

    def fit_integers(self, schema: Schema, integers: Array, targets: Array) -> Self:
        """`fit`, for rows that the `schema` has already converted."""
        weight_bits = check_whole("weight_bits", self.weight_bits, 2, 24)
        weights, mean, spread, variances, self.information_kept_ = components(
            schema, integers, targets, self.n_components, self.scaling
        )
        # What matters is a weight times its column's spread. The widest column that counts must still get the full
        # resolution, so narrower ones get larger weights.
        effects = np.abs(weights * spread)
        widest = spread[effects.max(axis=0) >= effects.max() / 2**weight_bits].max()
        scale = (2 ** (weight_bits - 1) - 1) * widest / effects.max()
        matrix = np.round(weights * scale).astype(np.int64)
        weakest = scale * np.sqrt(max(variances[-1], variances[0] * 1e-6))
        offset = [-round(total) for total in (matrix * mean).sum(axis=1).tolist()]
        self.projection_ = Projection(matrix, offset, max(int(np.log2(weakest)) - VALUE_BITS, 0))
        self.projection_.sum_ranges(schema.ranges)
        return self
