"""The linear classifiers that judge a front end's values, and the common scale that they need them on."""

import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from ramnet.integers import Array

SAMPLED_ROWS = 1000
SHRINKAGE = 0.05
MOST_EVIDENCE = 2000
"""Rows beyond this many do not loosen the penalty: windows of the same recordings say little that is new."""


def fit_logistic(scaled: Array, targets: Array, weights: Array, penalty: float = 1) -> ClassifierMixin:
    """A logistic regression whose weights are held back `penalty` times as hard as by default."""
    inverse_strength = min(len(targets), MOST_EVIDENCE) / len(targets) / (2 * penalty)
    # Stopping early only holds the weights back a little more.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return LogisticRegression(C=inverse_strength).fit(scaled, targets, sample_weight=weights / weights.mean())


def fit_discriminant(scaled: Array, targets: Array, weights: Array) -> ClassifierMixin:
    """Fisher's discriminant. Its boundaries lie midway between classes, where a regression's may pass close to one."""
    totals = np.bincount(targets, weights)[np.unique(targets)]
    if len(targets) <= len(totals):  # It needs a spread within classes.
        return fit_logistic(scaled, targets, weights)
    discriminant = LinearDiscriminantAnalysis("lsqr", shrinkage=SHRINKAGE, priors=totals / totals.sum())
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # Of a class with one row.
        return discriminant.fit(scaled.astype(np.float64), targets)


FitLinear = Callable[[Array, Array, Array], ClassifierMixin]
LINEAR_FITS: list[FitLinear] = [
    fit_logistic,
    fit_discriminant,
    *(partial(fit_logistic, penalty=penalty) for penalty in (10, 100)),
]
"""The first is the default. Where subjects differ much, a classifier that is held back harder carries over better."""


class Scaler:
    """Each column to mean 0 and spread 1, with long tails drawn in. Its order, which thresholds see, is kept."""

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
