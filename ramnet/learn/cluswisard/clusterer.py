"""ClusWiSARD for rows that have no labels."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClusterMixin
from sklearn.utils.validation import check_is_fitted

from ramnet.features.noise import NoiseModel
from ramnet.features.projection import KarhunenLoeve
from ramnet.learn.cluswisard.base import ClusteringEstimator
from ramnet.learn.cluswisard.clusters import Clusters, Rule
from ramnet.learn.estimator import Rows, Thresholds
from ramnet.learn.mental_images import mental_images
from ramnet.network import Array, Network, Schema
from ramnet.network.columns import Table
from ramnet.progress import Progress, silent
from ramnet.schema_fitting import fit_schema
from ramnet.stages import SparseTable

FULL_ENTRY = 127
"""The entry of an address that all of a cluster's rows present."""


class ClusWisard(ClusterMixin, ClusteringEstimator):
    """ClusWiSARD as a scikit-learn clusterer, in one pass over the rows. Its network's classes are the clusters.

    A row is learned by a discriminator that already knows enough of its addresses, and else opens a new one. A table's
    entry is the share of a cluster's rows that presented the address, in 8 bits, so that a large cluster does not
    draw every sample. docs/explanations/methods.md gives the rule.

    Parameters
    ----------
    n_clusters : int, default 8
        The most clusters. Any that is the answer for no training row is dropped.
    tuple_size : int, default 4
        The bits of a tuple, up to 64. Rows of one cluster must share addresses, so short tuples do best.
    min_score : float, default 0.9
        The share of a row's addresses that a small discriminator must know to accept it.
    growth_interval : float, optional
        That share rises by 1 / `growth_interval` with each row learned. By default it is a tenth of the rows. Give
        `math.inf` to let `min_score` alone decide how many clusters there are.
    assign : {"one", "all"}, default "one"
        Which of the discriminators that accept a row learn it: the one whose rows are most like it, or all.
    n_tuples : int, optional
        Draw this many tuples, each on its own. By default the tuples are a random partition of the bits.
    mapping : sequence of sequences of int, optional
        The bits of each tuple, in place of random ones.
    tables : {"auto", "dense", "sparse"}, default "auto"
        A sparse table holds only the addresses that were seen. By default tuples of more than 12 bits get those.
    shuffle : bool, default True
        Learn the rows in a random order. The clusters depend on the order, and a sorted file gives poor ones.
    thresholds : int, sequence or Encoder, optional
        A number is the most thresholds for each column. A list gives their values in the columns' own units, and a
        list of lists does so for each column in turn. An `Encoder`, such as an earlier model's, is used as it is.
        By default a column gets from 1 to 15, fewer for many columns.
    spacing : str or NoiseModel, default "round"
        How a column's thresholds are placed, as for `NTupleClassifier`.
    project : int or KarhunenLoeve, optional
        Encode this many principal components in place of the columns.
    schema : Schema, optional
        The input rules, which fix the core's input port. Its classes are not used.
    random_state : int or None, default 0
        The seed. The same data and seed give the same model.
    n_jobs : int, optional
        The number of threads; by default RAMNET_THREADS, or all cores. The model does not depend on it.

    Attributes
    ----------
    network_ : Network
        The integer model, with the classes 0, 1, …. A network needs two, so a lone cluster gets one that never wins.
    labels_ : ndarray
        The cluster of each training row, as `predict` gives it.
    mapping_ : list of tuples
        What each tuple reads.
    cluster_sizes_ : ndarray
        The rows that each cluster has learned.

    Examples
    --------
    >>> from ramnet import ClusWisard
    >>> labels = ClusWisard(2).fit_predict([[1, 2], [2, 1], [1, 1], [8, 9], [9, 8], [9, 9]])
    >>> (labels == labels[0]).tolist()
    [True, True, True, False, False, False]
    """

    task = "classification"
    method = "cluswisard"
    front_end = None

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        tuple_size: int = 4,
        min_score: float = 0.9,
        growth_interval: float | None = None,
        assign: str = "one",
        n_tuples: int | None = None,
        mapping: Sequence[Sequence[int]] | None = None,
        tables: str = "auto",
        shuffle: bool = True,
        thresholds: Thresholds = None,
        spacing: str | NoiseModel = "round",
        project: int | KarhunenLoeve | None = None,
        schema: Schema | None = None,
        random_state: int | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.tuple_size = tuple_size
        self.min_score = min_score
        self.growth_interval = growth_interval
        self.assign = assign
        self.n_tuples = n_tuples
        self.mapping = mapping
        self.tables = tables
        self.shuffle = shuffle
        self.thresholds = thresholds
        self.spacing = spacing
        self.project = project
        self.schema = schema
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Table, y: ArrayLike | None = None, sample_weight: ArrayLike | None = None) -> Self:  # type: ignore[override]
        """Find the clusters of raw columns. `y` is ignored, and a row counts for its `sample_weight`."""
        super().fit(X, None, sample_weight)
        self.labels_ = self.predict(X)
        return self

    def fit_schema(self, X: Table, y: Any = None, *, input_bits: int | None = None, signed: bool = False) -> Schema:
        """The input rules that `fit` would use if it were given none."""
        return fit_schema(X, input_bits=input_bits, signed=signed)

    def fit_rows(
        self, schema: Schema, rows: Rows, validation: Rows | None = None, progress: Progress = silent, **options: Any
    ) -> Self:
        return super().fit_rows(_with_clusters(schema, 2), rows, validation, progress, **options)

    def mental_images(self, by: Literal["column", "bit"] = "column") -> Array:
        """An image for each cluster. See `NTupleClassifier.mental_images`."""
        check_is_fitted(self, "network_")
        return mental_images(self, self._clusters.cells(), len(self._clusters.sizes), by)

    def _check_y(self, y: ArrayLike | None, n_rows: int) -> Array:
        return np.zeros(n_rows, dtype=np.int64)

    def _targets(self, schema: Schema, y: Array) -> Array:
        return y

    def _learn(self, rows: Rows, validation: Rows | None, groups: Array | None, progress: Progress) -> None:
        self.mapping_ = self._tuples(self.tuple_size)
        self._clusters = Clusters(
            self.mapping_, Rule(self.n_clusters, self.min_score, self.growth_interval, self.assign)
        )
        self._clusters.learn(self._batches(rows.integers, np.arange(len(rows.integers))))
        self._clusters.keep(np.unique(self._network().engine.decide(rows.integers)))
        self.network_, self.cluster_sizes_ = self._network(), self._clusters.sizes
        self.schema_ = self.network_.schema

    def _network(self) -> Network:
        clusters, tables = self._clusters, []
        n_classes = max(len(clusters.sizes), 2)
        for index, keys in enumerate(clusters.keys):
            entries = np.zeros((len(keys) + 1, n_classes), dtype=np.int8)
            # Round up, so that an address that was seen once still counts.
            entries[:-1, : len(clusters.sizes)] = np.ceil(clusters.counts(index) / clusters.sizes * FULL_ENTRY)
            tables.append(SparseTable(keys, entries))
        nodes = self._nodes(self.mapping_, tables)
        return Network(_with_clusters(self.schema_, n_classes), self.encoder_, nodes, notes=self._notes)


def _with_clusters(schema: Schema, count: int) -> Schema:
    return replace(schema, classes=tuple(range(count)), targets=(), normal=(), label=None)
