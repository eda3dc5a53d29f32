"""How much each feature says about the class. Each function fits scikit-learn's `SelectKBest`."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import entr

from ramnet.errors import InputError
from ramnet.network import Array
from ramnet.network.columns import as_table

SEPARATED = 1e6
"""The highest Fisher weight, which two classes get if they differ and neither varies."""


def as_bits(X: ArrayLike) -> Array:
    return np.asarray(as_table(X)) > 0


def posterior_variance(X: ArrayLike, y: ArrayLike, *, priors: str = "equal") -> Array:
    """The variance over classes of P(class | bit = 1); 0 for a bit that is never 1.

    Parameters
    ----------
    X : array-like of shape (rows, features)
        Bits: a value above 0 is read as 1.
    y : array-like of shape (rows,)
        The labels.
    priors : {"equal", "observed"}, default "equal"
        Whether the classes are equally likely, or as likely as in `y`.

    Returns
    -------
    ndarray of shape (features,)

    Examples
    --------
    >>> posterior_variance([[1, 1], [1, 0], [0, 1], [0, 0]], ["a", "a", "b", "b"]).tolist()
    [0.25, 0.0]
    """
    p, prior = _frequencies(X, y, priors)
    joint = p * prior
    return np.asarray((joint / np.where(joint.any(axis=0), joint.sum(axis=0), 1)).var(axis=0))


def cost_weighted_variance(X: ArrayLike, y: ArrayLike, *, priors: str = "equal") -> Array:
    """The posterior variance times the share of patterns that have the bit, so that a very rare bit cannot win.

    Parameters
    ----------
    X : array-like of shape (rows, features)
        Bits: a value above 0 is read as 1.
    y : array-like of shape (rows,)
        The labels.
    priors : {"equal", "observed"}, default "equal"
        Whether the classes are equally likely, or as likely as in `y`.

    Returns
    -------
    ndarray of shape (features,)

    Examples
    --------
    >>> cost_weighted_variance([[1, 1], [1, 0], [0, 1], [0, 0]], ["a", "a", "b", "b"]).tolist()
    [0.125, 0.0]
    """
    return np.asarray(posterior_variance(X, y, priors=priors) * as_bits(X).mean(axis=0))


def mutual_information(X: ArrayLike, y: ArrayLike, *, priors: str = "observed") -> Array:
    """The information that each bit gives about the class, in bits.

    Parameters
    ----------
    X : array-like of shape (rows, features)
        Bits: a value above 0 is read as 1.
    y : array-like of shape (rows,)
        The labels.
    priors : {"equal", "observed"}, default "observed"
        Whether the classes are equally likely, or as likely as in `y`.

    Returns
    -------
    ndarray of shape (features,)

    Examples
    --------
    >>> mutual_information([[1, 1], [1, 0], [0, 1], [0, 0]], ["a", "a", "b", "b"]).tolist()
    [1.0, 0.0]
    """

    def entropy(p: Array) -> Array:
        return np.asarray((entr(p) + entr(np.maximum(1 - p, 0))) / np.log(2))

    p, prior = _frequencies(X, y, priors)
    return np.asarray(np.maximum(entropy((p * prior).sum(axis=0)) - (entropy(p) * prior).sum(axis=0), 0))


def fisher_weight(X: ArrayLike, y: ArrayLike) -> Array:
    """(m₁ − m₂)² / (s₁² + s₂²) of the values themselves, averaged over the pairs of classes. 0/0 is 0.

    Parameters
    ----------
    X : array-like of shape (rows, features)
        Finite numbers.
    y : array-like of shape (rows,)
        The labels.

    Returns
    -------
    ndarray of shape (features,)

    Examples
    --------
    >>> fisher_weight([[0, 1], [1, 0], [2, 1], [3, 0]], ["a", "a", "b", "b"]).tolist()
    [8.0, 0.0]
    """
    values = np.asarray(as_table(X))
    groups = _class_rows(y, len(values))
    means, variances = np.empty((2, len(groups), values.shape[1]))
    for c, rows in enumerate(groups):
        members = values[rows].astype(np.float64)
        if not np.isfinite(members).all():
            raise InputError("the Fisher weight needs finite values. Fill in the missing ones first.")
        # Measured from one of its own values, a constant column has a mean and a variance of exactly 0.
        offsets = members - members[0]
        means[c], variances[c] = members[0] + offsets.mean(axis=0), offsets.var(axis=0)
    total = np.zeros(values.shape[1])
    for c in range(1, len(groups)):
        distance = (means[:c] - means[c]) ** 2
        spread = np.maximum(variances[:c] + variances[c], distance / SEPARATED)
        total += (distance / np.where(spread > 0, spread, 1)).sum(axis=0)
    return total / max(len(groups) * (len(groups) - 1) // 2, 1)


def _class_rows(y: ArrayLike, n_rows: int) -> list[Array]:
    labels, inverse = np.unique(y, return_inverse=True)
    if not 0 < n_rows == len(inverse):
        raise InputError(f"there are {n_rows} rows and {len(inverse)} labels. Give some rows, and a label for each.")
    return [np.flatnonzero(inverse == c) for c in range(len(labels))]


def _frequencies(X: ArrayLike, y: ArrayLike, priors: str) -> tuple[Array, Array]:
    """(classes, bits) P(bit = 1 | class), and the (classes, 1) priors."""
    if priors not in ("equal", "observed"):
        raise InputError(f'priors is {priors!r}. Use "equal" or "observed".')
    bits = as_bits(X)
    groups = _class_rows(y, len(bits))
    sizes = np.array([[len(rows) if priors == "observed" else 1] for rows in groups])
    return np.array([bits[rows].mean(axis=0) for rows in groups]), sizes / sizes.sum()
