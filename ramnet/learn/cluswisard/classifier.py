"""ClusWiSARD for labelled rows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from ramnet import limits
from ramnet.errors import InputError
from ramnet.features.noise import NoiseModel
from ramnet.features.projection import KarhunenLoeve
from ramnet.learn.base import FrontEndSetting, NetworkClassifier, Rows, Thresholds, absent_classes
from ramnet.learn.beam import Wires
from ramnet.learn.cluswisard.base import MOST_DENSE_WIRES, ClusteringEstimator
from ramnet.learn.cluswisard.clusters import Batch, Clusters, Rule
from ramnet.learn.counting import LEAST_FOR_THRESHOLDS
from ramnet.learn.mental_images import mental_images
from ramnet.learn.split import Split
from ramnet.network import Array, Network, Schema
from ramnet.network.columns import Table
from ramnet.network.labels import Label
from ramnet.progress import Progress
from ramnet.stages import BestCluster, SparseTable
from ramnet.threads import map_threads

TRIED_SIZES = 5, 8, 12, 16, 24
TRIED_MIN_SCORES = 0.3, 0.1
"""The tuple size is chosen with the first."""
HELD_SHARE, MOST_HELD_ROWS = 0.25, 3000


class Trial(NamedTuple):
    """Settings, and how they did on the held-back rows."""

    tuples: list[Wires]
    rule: Rule
    merits: Array
    """(rows, classes): the score of each class's best cluster."""
    right: float
    """The weight of the rows that were answered rightly."""


class ClusWisardClassifier(NetworkClassifier, ClusteringEstimator):
    """ClusWiSARD: an n-tuple classifier with several discriminators for each class, so that none of them saturates.

    A row is learned by a discriminator of its class that already knows enough of its addresses, and else opens a new
    one. A discriminator's score for a sample is the number of tuples whose address it has seen, and the class of the
    highest score wins. docs/explanations/methods.md gives the rule.

    Parameters
    ----------
    tuple_size : int, optional
        The bits of a tuple, up to 64. By default it is tuned, from 5 to 24.
    max_clusters : int, default 16
        The most discriminators of a class. Each takes a score in the core.
    min_score : float, optional
        The share of a row's addresses that a small discriminator must know to accept it. By default it is tuned.
    growth_interval : float, optional
        That share rises by 1 / `growth_interval` with each row learned. By default it is a tenth of the class's rows.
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
    front_end : SignalFrontEnd or ImageFrontEnd, optional
        Learn from windows of a signal, or from images, through filters that become part of the model.
    thresholds : int, sequence or Encoder, optional
        A number is the most thresholds for each column. A list gives their values in the columns' own units, and a
        list of lists does so for each column in turn. An `Encoder`, such as an earlier model's, is used as it is.
        By default a column gets from 1 to 15, fewer for many columns.
    spacing : str or NoiseModel, default "round"
        How a column's thresholds are placed, as for `NTupleClassifier`.
    project : int or KarhunenLoeve, optional
        Encode this many principal components in place of the columns.
    schema : Schema, optional
        The input rules and classes, which fix the core's ports. By default they are fitted to the data.
    random_state : int or None, default 0
        The seed. The same data and seed give the same model.
    n_jobs : int, optional
        The number of threads; by default RAMNET_THREADS, or all cores. The model does not depend on it.

    Attributes
    ----------
    network_ : Network
        The integer model, with a score for each cluster. `network_.output.owners` has each one's class index.
    classes_ : ndarray
        The labels in `np.unique`'s order. `decision_function` gives the best cluster's score for each.
    mapping_ : list of tuples
        What each tuple reads.
    min_score_ : float
        The one that was given or chosen.
    cluster_sizes_ : dict
        For each label, the rows that each of its clusters has learned.
    held_back_by_ : {"validation", "groups", "stretches", "rows"} or None
        What its settings were chosen on: `X_val`, or training rows held back in these units. See `fit`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from ramnet import ClusWisardClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> model = ClusWisardClassifier(max_clusters=2).fit(X[::2], y[::2])
    >>> model.network_.output.owners, model.score(X[1::2], y[1::2]) > 0.8
    ((0, 0, 1, 1, 2, 2), True)
    """

    method = "cluswisard"

    def __init__(
        self,
        tuple_size: int | None = None,
        *,
        max_clusters: int = 16,
        min_score: float | None = None,
        growth_interval: float | None = None,
        assign: str = "one",
        n_tuples: int | None = None,
        mapping: Sequence[Sequence[int]] | None = None,
        tables: str = "auto",
        shuffle: bool = True,
        front_end: FrontEndSetting = None,
        thresholds: Thresholds = None,
        spacing: str | NoiseModel = "round",
        project: int | KarhunenLoeve | None = None,
        schema: Schema | None = None,
        random_state: int | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.tuple_size = tuple_size
        self.max_clusters = max_clusters
        self.min_score = min_score
        self.growth_interval = growth_interval
        self.assign = assign
        self.n_tuples = n_tuples
        self.mapping = mapping
        self.tables = tables
        self.shuffle = shuffle
        self.front_end = front_end
        self.thresholds = thresholds
        self.spacing = spacing
        self.project = project
        self.schema = schema
        self.random_state = random_state
        self.n_jobs = n_jobs

    def partial_fit(self, X: Table, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """Learn more rows. For rows that have no labels, give the model's own predictions.

        The first call is `fit`. It fixes the input rules, the thresholds, the settings and the calibration, so it must
        be a fair sample, of at least 15 rows. Its `classes` may name labels that only later rows have.
        """
        self._refuse_front_end()
        is_first = not hasattr(self, "network_")
        table = self._check(X, reset=is_first)
        labels = self._check_y(y, len(table))
        if is_first:
            if len(table) < LEAST_FOR_THRESHOLDS:
                raise InputError(
                    f"the first call to partial_fit fixes the thresholds and the settings, but has only {len(table)} "
                    f"samples. Start with a fair sample, of {LEAST_FOR_THRESHOLDS} rows at the very least."
                )
            schema = self.schema or self.fit_schema(table, labels if classes is None else classes)
            return self.fit_rows(schema, Rows.of(schema, table, labels))
        rows, self._row_weights = Rows.of(self.schema_, table, labels), None
        self._keep_sample(rows, afresh=False)
        self._notes |= {name: self.network_.notes[name] for name in ("temperature", "by_winner")}
        self._add(self._clusters, self._batches_by_class(rows, np.arange(len(labels))))
        self._set_network()
        return self

    @property
    def cluster_sizes_(self) -> dict[Label, Array]:
        return {label: each.sizes.copy() for label, each in zip(self.schema_.classes, self._clusters, strict=True)}

    def mental_images(self, by: Literal["column", "bit"] = "column") -> dict[Label, Array]:
        """For each label, an image for each of its clusters. See `NTupleClassifier.mental_images`."""
        check_is_fitted(self, "network_")
        images = (mental_images(self, each.cells(), len(each.sizes), by) for each in self._clusters)
        return dict(zip(self.schema_.classes, images, strict=True))

    def _learn(self, rows: Rows, validation: Rows | None, groups: Array | None, progress: Progress) -> None:
        min_scores = TRIED_MIN_SCORES if self.min_score is None else [self.min_score]
        rule = Rule(self.max_clusters, min_scores[0], self.growth_interval, self.assign)
        tunes_size = self.tuple_size is None and self.mapping is None
        wirings = [self._tuples(size) for size in TRIED_SIZES] if tunes_size else [self._tuples(self.tuple_size)]
        everything = np.arange(len(rows.targets))
        if validation is None:
            split, rng = Split.of(*rows, groups), np.random.default_rng(self._seed)
            kept, held = split.hold_back(min(HELD_SHARE, MOST_HELD_ROWS / len(everything)), rng)
            tested, held_by = rows.take(held), split.by
        else:
            kept, tested, held_by = everything, validation, "validation"
        weights = np.ones(len(tested.targets))
        if validation is None and self._row_weights is not None:
            weights = self._row_weights[held]
        batches, queries = self._batches_by_class(rows, kept), Batch(self._planes(tested.integers), weights)
        trials: list[Trial] = []

        def best_after(tuples: list[Wires], rule: Rule) -> Trial:
            progress("Choosing the settings", len(trials), len(wirings) + len(min_scores) - 1)
            merits = _merits(self._grown(tuples, rule, batches), queries)
            trials.append(Trial(tuples, rule, merits, float(weights @ (merits.argmax(axis=1) == tested.targets))))
            return max(trials, key=lambda trial: trial.right)

        for tuples in wirings:
            best = best_after(tuples, rule)
        for min_score in min_scores[1:]:
            best = best_after(best.tuples, replace(rule, min_score=min_score))
        self.held_back_by_ = held_by if len(trials) > 1 else None
        self.mapping_, self.min_score_ = best.tuples, best.rule.min_score
        progress("Counting", 0, None)
        self._clusters = self._grown(best.tuples, best.rule, self._batches_by_class(rows, everything))
        self._set_network()
        self._calibrate(best.merits, tested.targets, weights, self._sizes(rows.targets, self._row_weights))

    def _batches_by_class(self, rows: Rows, used: Array) -> list[list[Batch]]:
        targets = rows.targets[used]
        return [self._batches(rows.integers, used[targets == index]) for index in range(len(self.classes_))]

    def _grown(self, tuples: list[Wires], rule: Rule, batches: list[list[Batch]]) -> list[Clusters]:
        by_class = [Clusters(tuples, rule) for _ in batches]
        self._add(by_class, batches)
        return by_class

    def _add(self, by_class: list[Clusters], batches: list[list[Batch]]) -> None:
        map_threads(lambda index: by_class[index].learn(batches[index]), range(len(batches)), self.n_jobs)

    def _set_network(self) -> None:
        by_class, output = self._clusters, _output(self._clusters)
        has_rows = np.array([len(each.sizes) > 0 for each in by_class])
        n_keys = sum(len(keys) for each in by_class for keys in each.keys)
        if max(map(len, self.mapping_)) > MOST_DENSE_WIRES:  # Classes share few addresses of such tuples.
            limits.check_table_bits(n_keys * len(output.owners), remedy="Use fewer clusters or shorter tuples")
        nodes = self._nodes(self.mapping_, [_table(by_class, index) for index in range(len(self.mapping_))])
        notes = self._notes | absent_classes(has_rows)
        bias = np.where(has_rows, 0, -1).take(output.owners)
        self.network_ = Network(self.schema_, self.encoder_, nodes, bias, notes=notes, output=output)


def _output(by_class: list[Clusters]) -> BestCluster:
    """A class with no rows gets one empty cluster."""
    return BestCluster(tuple(index for index, each in enumerate(by_class) for _ in range(len(each.sizes) or 1)))


def _table(by_class: list[Clusters], index: int) -> SparseTable:
    """For one tuple, whether each cluster has seen each address."""
    keys = np.unique(np.concatenate([each.keys[index] for each in by_class]))
    starts = np.cumsum([0, *(len(each.sizes) or 1 for each in by_class)])
    seen = np.zeros((len(keys) + 1, starts[-1]), dtype=bool)
    for start, each in zip(starts, by_class, strict=False):
        seen[keys.searchsorted(each.keys[index]), start : start + len(each.sizes)] = each.counts(index) > 0
    return SparseTable(keys, seen)


def _merits(by_class: list[Clusters], queries: Batch) -> Array:
    output = _output(by_class)
    scores = np.zeros((len(queries.weights), len(output.owners)), dtype=np.int32)
    for index, wires in enumerate(by_class[0].tuples):
        scores += _table(by_class, index).read(queries.addresses(wires))
    return output.merits(scores)
