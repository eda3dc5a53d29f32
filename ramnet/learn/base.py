"""What all classifiers share: labels, class weights, and the order of the classes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.utils import column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from ramnet.errors import InputError
from ramnet.learn.estimator import FrontEndSetting, NetworkEstimator, Rows, Thresholds
from ramnet.learn.signals import cut_labelled
from ramnet.learn.split import rank_in_class
from ramnet.network import Array, Network, Node, Schema
from ramnet.network.columns import Table
from ramnet.network.probabilities import calibration, evidence
from ramnet.schema_fitting import distinct_labels, fit_schema

__all__ = ["ClassWeight", "FrontEndSetting", "NetworkClassifier", "Rows", "Thresholds", "balanced"]

ClassWeight = str | Mapping[Any, float] | None
CALIBRATION_ROWS = 1024


class NetworkClassifier(ClassifierMixin, NetworkEstimator):
    """A learner of classes.

    Inside, classes are in the network's order. `_in_public_order` puts them in that of `classes_`.
    """

    task = "classification"

    def fit_schema(self, X: Table, y: ArrayLike, *, input_bits: int | None = None, signed: bool = False) -> Schema:
        """The schema that `fit` would use if it were given none. See `ramnet.schema_fitting.fit_schema`."""
        return fit_schema(X, y, input_bits=input_bits, signed=signed)

    def decision_function(self, X: Table) -> Array:
        """The score of each of `classes_` for each row of `X` or, for two classes, the second less the first.

        They are floats, as scikit-learn's calibration needs. `network_.scores` has the hardware's integers, in the
        order of `network_.classes`, of which the first wins a tie. A class that has several gives the one that decides.
        """
        scores = self._class_scores(X)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def predict_proba(self, X: Table) -> Array:
        """The probability of each of `classes_` for each row of `X`. That of the class that `predict` gives is highest.

        They follow from the scores, and are calibrated on rows that the tables had not learned.
        """
        table = self._check(X)
        result = self.network_.predict_proba(table, n_jobs=self.n_jobs)
        if (np.diff(self._class_order) < 0).any():
            # A tie goes to the network's first class, which need not be the first of `classes_`.
            winners = np.arange(len(result)), result.argmax(axis=1)
            result[winners] = np.nextafter(result[winners], 1)
        return self._in_public_order(result, axis=1)

    def score(self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The accuracy on these rows or, for a signal, on its windows that have one label."""
        if self.front_end is not None:
            self._check(X)
            assert self.schema_.windowing
            X, y, _ = cut_labelled(X, y, None, self.schema_.windowing)
        return float(super().score(X, y, sample_weight))

    def _class_scores(self, X: Table) -> Array:
        table = self._check(X)
        return self._in_public_order(self.network_.merits(table, n_jobs=self.n_jobs), axis=1).astype(np.float64)

    def _in_public_order(self, by_class: ArrayLike, axis: int = 0) -> Array:
        return np.take(by_class, self._class_order, axis=axis)

    def _check_y(self, y: ArrayLike | None, n_rows: int) -> Array:
        if y is None:
            raise InputError("training requires y to be passed, but the target y is None.")
        labels = column_or_1d(y, warn=True)
        if len(labels) != n_rows:
            raise InputError(f"there are {n_rows} rows but {len(labels)} labels. Give one label for each row.")
        distinct = distinct_labels(labels)
        if self.schema is None and any(isinstance(label, float) for label in distinct):
            check_classification_targets(labels)
        return np.asarray(labels)

    def _targets(self, schema: Schema, y: Array) -> Array:
        return schema.class_indices(y)

    def _strata(self, targets: Array) -> Array:
        return targets

    def _check_rows(self, rows: Rows) -> None:
        if not len(rows.targets) or (rows.targets == rows.targets[0]).all():
            raise InputError("the rows hold only 1 class. A classifier needs rows of at least two classes.")

    def _start(self, schema: Schema, rows: Rows) -> None:
        self._name_classes(schema)
        super()._start(schema, rows)

    def _name_classes(self, schema: Schema) -> None:
        self._class_order = _sklearn_order(schema)
        self.classes_ = schema.labels(self._class_order)

    def _sizes(self, targets: Array, weights: Array | None = None) -> Array:
        """The rows of each class, or their weight."""
        return np.bincount(targets, weights, minlength=len(self.classes_))

    def _class_weights(self, sizes: Array) -> Array:
        """What one row of each class counts for."""
        setting = getattr(self, "class_weight", None)
        if isinstance(setting, Mapping):
            weights = np.ones(len(sizes))
            weights[self.schema_.class_indices(np.array(list(setting), dtype=object))] = list(setting.values())
            if not (np.isfinite(weights) & (weights > 0)).all():
                raise InputError("class weights must be finite and above 0.")
            return weights
        if setting not in (None, "balanced"):
            raise InputError(f'class_weight is {setting!r}. Use "balanced", or give a weight for each label.')
        return balanced(sizes) if setting else np.ones(len(sizes))

    def _finish(
        self, nodes: Sequence[Node], bias: ArrayLike | None, sizes: Array, hidden: Sequence[Sequence[Node]] = ()
    ) -> None:
        """Set `network_`, in which a class that had no rows cannot win."""
        network = Network(self.schema_, self.encoder_, nodes, bias, hidden, notes=self._notes | absent_classes(sizes))
        if not sizes.all():
            lowest, highest = np.array(network.score_ranges).T
            # A spare class must also lose when a limit on false alarms has lowered one class's bias.
            floor = lowest[sizes > 0].min() if self.schema_.spare_classes else lowest[sizes > 0].max()
            excess = np.where(sizes == 0, np.maximum(highest - floor + 1, 0), 0)
            network = network.replace(bias=network.bias - excess)
        self.network_ = network

    def _calibrate(self, evidence: Array, targets: Array, weights: Array, class_totals: Array) -> None:
        """Calibrate `network_` on the (rows, classes) evidence of rows that it had not learned.

        The rows of a class, which have these `weights`, together count for its total.
        """
        in_sample = np.bincount(targets, weights, minlength=len(class_totals))
        evidence = np.where(class_totals > 0, evidence, -np.inf)
        notes = calibration(evidence, targets, weights * class_totals[targets] / in_sample[targets])
        self.network_ = self.network_.with_notes(**notes)

    def _calibrate_on(self, validation: Rows, class_totals: Array) -> None:
        rows = validation.take(rank_in_class(validation.targets) < calibration_quota(len(class_totals)))
        merits = self.network_.engine.merits(rows.integers)
        self._calibrate(evidence(self.network_.output, merits), rows.targets, np.ones(len(merits)), class_totals)


def absent_classes(sizes: Array) -> dict[str, list[int]]:
    """The note that gives a class with no rows no probability."""
    return {} if sizes.all() else {"absent_classes": np.flatnonzero(sizes == 0).tolist()}


def calibration_quota(n_classes: int) -> int:
    """The most rows of a class on which probabilities are calibrated."""
    return max(min(CALIBRATION_ROWS, 2**18 // n_classes) // n_classes, 1)


def _sklearn_order(schema: Schema) -> Array:
    """The schema's class indices in `np.unique`'s order, which scikit-learn expects of `classes_`.

    The two orders differ for text that spells numbers: `np.unique` puts "10" before "2", and "+1" before "-1".
    They also differ for spare classes. Numbers that are mixed with text have no order, and keep the schema's.
    """
    indices = np.arange(len(schema.classes))
    is_mixed = len({isinstance(label, str) for label in schema.classes}) > 1
    return indices if is_mixed else np.argsort(schema.labels(indices))


def balanced(sizes: Array) -> Array:
    """The weights that give every class the same total."""
    return np.asarray(sizes[sizes > 0].mean() / np.where(sizes > 0, sizes, 1))
