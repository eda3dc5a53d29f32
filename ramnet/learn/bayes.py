"""The binary Bayes discriminant."""

from numbers import Real

import numpy as np

from ramnet import limits
from ramnet.errors import InputError
from ramnet.features.noise import NoiseModel
from ramnet.features.projection import KarhunenLoeve
from ramnet.learn.base import ClassWeight, FrontEndSetting, Rows, Thresholds
from ramnet.learn.counting import CountingClassifier
from ramnet.learn.leave_out import BitCounts, TupleCounts
from ramnet.learn.wiring import random_tuples
from ramnet.network import Array, Node, Schema

LEAST_ALPHA = 1e-10
"""Stands in for α = 0, so that every logarithm is finite."""


class BayesClassifier(CountingClassifier):
    """Naive Bayes over bits, in integer weights. It trains in one pass, and can learn in parts.

    Each column is compared with thresholds to give bits, which are taken as independent within a class. A class's
    score is `scale_` times the logarithm of its joint probability with the sample.

    Parameters
    ----------
    alpha : float, default 1.0
        Added to every count (Laplace smoothing).
    weight_bits : int, default 8
        The width of the signed weights, from 2 to 24.
    tuple_size : int, default 1
        Above 1, random tuples of bits are taken as independent, and each table holds the log frequency of its address.
    fit_prior : bool, default True
        Without it the classes are equally likely, which gives the maximum-likelihood classifier.
    front_end : SignalFrontEnd or ImageFrontEnd, optional
        Learn from windows of a signal, or from images, through filters that become part of the model. An earlier
        model's `network_.front_end` is kept as it is.
    thresholds : int, sequence or Encoder, optional
        A number is the most thresholds for each column. A list gives their values in the columns' own units, and a
        list of lists does so for each column in turn. An `Encoder`, such as an earlier model's, is used as it is.
        By default a column gets from 1 to 15, fewer for many columns.
    spacing : str or NoiseModel, default "round"
        How a column's thresholds are placed. "quantile" gives bins of equal numbers of rows. "round" moves those
        thresholds to nearby round binary numbers, which need smaller comparators. "even" gives bins of equal width,
        "gaussian" uses the quantiles of a normal distribution, and a `NoiseModel` follows a sensor's noise.
    project : int or KarhunenLoeve, optional
        Encode this many principal components in place of the columns.
    schema : Schema, optional
        The input rules and classes, which fix the core's ports. By default they are fitted to the data.
    class_weight : "balanced" or dict, optional
        "balanced" makes every class count the same, however rare. A dict gives each label a weight.
    random_state : int or None, default 0
        The seed. The same data and seed give the same model.
    n_jobs : int, optional
        The number of threads; by default RAMNET_THREADS, or all cores. The model does not depend on it.

    Attributes
    ----------
    network_ : Network
        The integer model, to save or to generate hardware from. Its parts are also in `schema_` and `encoder_`.
    classes_ : ndarray
        The labels in `np.unique`'s order, which the columns of scores and every attribute here follow. The network
        lists them by value, so it has "2" before "10".
    scale_ : float
        The score that changes a class's naive posterior e-fold. `predict_proba` is calibrated, and so is less sure.
    coef_, intercept_ : ndarray
        For single bits, the weights before rounding: a row for each class or, for two classes, the one discriminant of
        the second against the first.
    class_count_ : ndarray
        The rows of each class.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from ramnet import BayesClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> model = BayesClassifier(weight_bits=6).fit(X[::2], y[::2])
    >>> model.score(X[1::2], y[1::2]) > 0.8
    True
    """

    method = "bayes"

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        weight_bits: int = 8,
        tuple_size: int = 1,
        fit_prior: bool = True,
        front_end: FrontEndSetting = None,
        thresholds: Thresholds = None,
        spacing: str | NoiseModel = "round",
        project: int | KarhunenLoeve | None = None,
        schema: Schema | None = None,
        class_weight: ClassWeight = None,
        random_state: int | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.weight_bits = weight_bits
        self.tuple_size = tuple_size
        self.fit_prior = fit_prior
        self.front_end = front_end
        self.thresholds = thresholds
        self.spacing = spacing
        self.project = project
        self.schema = schema
        self.class_weight = class_weight
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _reset(self, rows: Rows) -> None:
        super()._reset(rows)
        if not isinstance(self.alpha, Real) or not 0 <= self.alpha < np.inf:
            raise InputError(f"alpha is {self.alpha!r}. Give a number of at least 0.")
        bits = limits.check_whole("weight_bits", self.weight_bits, 2, 24)
        size = limits.check_whole("the tuple size", self.tuple_size, 1, limits.MAX_WIRES)
        n_bits, n_classes = len(self.encoder_), len(self.classes_)
        tuples = random_tuples(n_bits, size, None, np.random.default_rng(self._seed))
        limits.check_table_bits(sum(1 << len(each) for each in tuples) * n_classes * bits, f"tuple size {size}")
        options = n_classes, self._quota(), self._seed
        self._counts = BitCounts(n_bits, *options) if size == 1 else TupleCounts(tuples, *options)

    def _derive(self, validation: Rows | None) -> None:
        sizes, counts = self._class_sizes, self._counts
        priors = (np.where(sizes > 0, sizes, 1) if self.fit_prior else np.ones(len(sizes))) * self._class_weights(sizes)
        if not self.fit_prior and self.class_weight == "balanced":
            priors = np.ones(len(sizes))
        log_priors = np.log(priors / priors.sum())
        if isinstance(counts, BitCounts):
            held_back = self._derive_from_bits(counts, log_priors)
        else:
            held_back = self._derive_from_tuples(counts, log_priors)
        # Bits are far from independent, so the model's own posterior is much too sure.
        if validation is None:
            self._calibrate(*held_back, priors * (sizes > 0))
        else:
            self._calibrate_on(validation, priors * (sizes > 0))

    def _derive_from_bits(self, counts: BitCounts, log_priors: Array) -> tuple[Array, Array, Array]:
        """Set `network_`, and return the cross-validated scores of some rows, with their classes and weights."""

        def discriminant(ones: Array, sizes: Array) -> tuple[Array, Array]:
            log_ones, log_zeros = np.log(ones + self._alpha), np.log(sizes[:, None] - ones + self._alpha)
            return log_ones - log_zeros, log_priors + (log_zeros - np.log(sizes[:, None] + 2 * self._alpha)).sum(axis=1)

        def score(ones: Array, sizes: Array, bits: Array) -> Array:
            weights, bias = map(self._round, discriminant(ones, sizes))
            return np.asarray(bits @ weights.T.astype(np.float64) + bias)

        weights, bias = discriminant(counts.ones, self._class_sizes)
        self.coef_, self.intercept_ = (
            np.diff(x, axis=0) if len(bias) == 2 else x for x in map(self._in_public_order, (weights, bias))
        )
        self._set_scale(np.abs(weights).max())
        tables = np.stack([np.zeros_like(weights.T), weights.T], axis=1)
        nodes = list(map(Node, np.arange(len(tables))[:, None], self._round(tables)))
        self._finish(nodes, self._round(bias), self._class_sizes)
        return counts.cross_validate(self._class_sizes, score), counts.sample.targets, counts.sample.weights

    def _derive_from_tuples(self, counts: TupleCounts, log_priors: Array) -> tuple[Array, Array, Array]:
        """As `_derive_from_bits`."""
        sizes, histograms = self._class_sizes, counts.histograms

        def log_frequencies(node: int, seen: Array | None = None, sizes: Array = sizes) -> Array:
            seen = histograms[node].dense() if seen is None else seen
            return np.asarray(np.log(seen + self._alpha) - np.log(sizes + self._alpha * histograms[node].shape[0]))

        # Each table is centred on 0, to make the most of its bits, and the bias takes up the difference.
        ends = np.array([(logs.min(), logs.max()) for logs in map(log_frequencies, range(len(histograms)))])
        self._set_scale(np.diff(ends).max() / 2)
        middles = ends.mean(axis=1)
        bias = self._round(log_priors + middles.sum())
        nodes = [Node(wires, self._round(log_frequencies(i) - middles[i])) for i, wires in enumerate(counts.wires)]
        self._finish(nodes, bias, sizes)
        unseen = counts.unseen(sizes)
        votes = (log_frequencies(i, seen, unseen.class_sizes) - middles[i] for i, seen in enumerate(unseen.counts))
        return sum(map(self._round, votes), start=bias), unseen.targets, unseen.weights

    @property
    def _alpha(self) -> float:
        return max(self.alpha, LEAST_ALPHA)

    def _set_scale(self, largest: float) -> None:
        # Weights near 0 would blow the scale, and with it the biases, up for nothing.
        self.scale_ = (2 ** (self.weight_bits - 1) - 1) / max(float(largest), 2**-4)

    def _round(self, logs: Array) -> Array:
        return np.asarray(np.round(logs * self.scale_), dtype=np.int64)
