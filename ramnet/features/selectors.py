"""Choosing features by how they go together: attribute inclusion and correlation clustering."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted, validate_data
from threadpoolctl import threadpool_limits

from ramnet.errors import LimitError
from ramnet.features.scores import as_bits, fisher_weight
from ramnet.limits import check_whole
from ramnet.network import Array
from ramnet.threads import chunks

MAX_PAIRED = 16_384
"""Both methods compare every feature with every other."""


def _check_pairs(n_features: int) -> None:
    if n_features > MAX_PAIRED:
        raise LimitError(
            f"there are {n_features:,} features to pair up; the limit is {MAX_PAIRED:,}. Use a score first."
        )


def _inclusions(X: ArrayLike) -> tuple[Array, Array, Array]:
    """(bits, bits) groups, how many patterns have each bit, and the first bit that gives each distinct group."""
    bits = as_bits(X)
    _check_pairs(bits.shape[1])
    together = np.zeros((bits.shape[1],) * 2, dtype=np.int32)
    for rows in chunks(len(bits), 4096):
        part = bits[rows].astype(np.float32)
        together += (part.T @ part).astype(np.int32)
    support = together.diagonal()
    groups = (together == support[:, None]) & (support[:, None] > 0)
    firsts = np.sort(np.unique(np.packbits(groups, axis=1), axis=0, return_index=True)[1])
    return groups, support, firsts[support[firsts] > 0]


def attribute_groups(X: ArrayLike) -> Array:
    """For each bit, the AND of the patterns that have it. Every pattern is the OR of the groups that it contains.

    Parameters
    ----------
    X : array-like of shape (patterns, bits)
        A value above 0 is read as 1.

    Returns
    -------
    ndarray of shape (groups, bits)
        The distinct groups.

    Examples
    --------
    >>> attribute_groups([[1, 1, 0], [1, 1, 1], [0, 0, 1]]).tolist()
    [[1, 1, 0], [0, 0, 1]]
    """
    groups, _, firsts = _inclusions(X)
    return np.asarray(groups[firsts], dtype=np.uint8)


def attribute_inclusion(X: ArrayLike, y: ArrayLike | None = None) -> Array:
    """A score for `SelectKBest`: the share of all ones that a bit's group explains. See `attribute_groups`.

    A pattern contains a group exactly when it has that bit, so the bit stands for it. Repeats of a group score 0.

    Parameters
    ----------
    X : array-like of shape (patterns, bits)
        A value above 0 is read as 1.
    y : ignored

    Returns
    -------
    ndarray of shape (bits,)

    Examples
    --------
    >>> attribute_inclusion([[1, 1, 0], [1, 1, 1], [0, 0, 1]]).round(2).tolist()
    [0.67, 0.0, 0.33]
    """
    groups, support, firsts = _inclusions(X)
    scores = np.zeros(len(support))
    scores[firsts] = groups[firsts].sum(axis=1) * support[firsts] / max(support.sum(), 1)
    return scores


def correlation_tree(X: ArrayLike) -> tuple[Array, Array]:
    """The features that vary, and SciPy's average linkage of them by 1 − |correlation|."""
    values = np.asarray(X, dtype=np.float64)
    varying = np.flatnonzero((values != values[0]).any(axis=0))
    _check_pairs(len(varying))
    if len(varying) < 2:
        return varying, np.zeros((0, 4))
    with threadpool_limits(1):  # Sums of floats depend on the number of threads.
        distances = 1 - np.abs(np.corrcoef(values[:, varying], rowvar=False))
    return varying, linkage(squareform(distances, checks=False), "average")


def _cut(tree: Array, k: int) -> Array:
    """Each feature's cluster. The cut goes by the order of the merges, since equal heights would give too few."""
    return np.asarray(fcluster(tree, k, "maxclust_monocrit", monocrit=np.arange(len(tree), dtype=np.float64)) - 1)


class CorrelationClustering(SelectorMixin, BaseEstimator):
    """Clusters features by correlation, and keeps of each cluster the highest Fisher weight (or, without y, variance).

    Parameters
    ----------
    k : int, default 10
        How many features to keep.

    Attributes
    ----------
    clusters_ : ndarray
        Each feature's cluster. Constant features have -1, and are kept only to make up the number.
    support_ : ndarray
        Whether each feature is kept.

    Examples
    --------
    >>> CorrelationClustering(2).fit([[0, 0, 1], [1, 2, 0], [2, 4, 0], [3, 6, 1]]).get_support().tolist()
    [False, True, True]
    """

    def __init__(self, k: int = 10) -> None:
        self.k = k

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Cluster the columns of the (rows, features) numbers `X`, and choose one of each cluster."""
        values = validate_data(self, X)
        k = check_whole("the number of features to keep", self.k, 1, values.shape[1])
        varying, tree = correlation_tree(values)
        self.clusters_ = np.full(values.shape[1], -1)
        self.clusters_[varying] = _cut(tree, k) if k < len(varying) else np.arange(len(varying))
        ranked = np.argsort(-(values.var(axis=0) if y is None else fisher_weight(values, y)), kind="stable")
        clusters, firsts = np.unique(self.clusters_[ranked], return_index=True)
        self.support_ = np.zeros(values.shape[1], dtype=bool)
        self.support_[np.append(ranked[firsts[clusters >= 0]], np.flatnonzero(self.clusters_ < 0))[:k]] = True
        return self

    def _get_support_mask(self) -> Array:
        check_is_fitted(self)
        return self.support_
