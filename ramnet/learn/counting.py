"""What the learners that only count have in common."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import compress, repeat
from numbers import Integral
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ramnet import limits
from ramnet.engine.planes import BLOCK
from ramnet.errors import InputError
from ramnet.features.thresholds import threshold_lists
from ramnet.learn import row_weights
from ramnet.learn.base import NetworkClassifier, Rows, calibration_quota
from ramnet.learn.leave_out import Batch, BitCounts, TupleCounts, moved
from ramnet.learn.split import Split, StreamFolds
from ramnet.network import Array, Encoder, Schema
from ramnet.network.columns import Table, take_rows
from ramnet.network.labels import Label, in_order
from ramnet.progress import Progress, silent
from ramnet.schema_fitting import distinct_labels
from ramnet.threads import chunks

LEAST_FOR_RULES, LEAST_FOR_THRESHOLDS = 8, 15
"""The rows that `partial_fit`'s first call needs. By default a column gets up to 15 thresholds."""
GLANCED_ROWS = 512
"""A method that tunes nothing looks at only so many rows to tell whether they are a recording, which takes time."""


class CountingClassifier(NetworkClassifier):
    """A learner whose state is a set of counts. Counts add, so it can learn in parts."""

    _class_sizes: Array
    _counts: BitCounts | TupleCounts
    _folds: StreamFolds | None
    """The folds in which the counts are cross-validated; None if there are validation rows."""

    @property
    def class_count_(self) -> Array:
        """How many rows of each of `classes_` have been learned, or their weight."""
        return self._in_public_order(self._class_sizes)

    def partial_fit(
        self,
        X: Table,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Learn more rows.

        The first call fixes the input rules, the thresholds and the wiring. It must be a fair sample, of at least 15
        rows and with every class, unless the estimator was given its `schema` and the values of its `thresholds`.

        A label that is new becomes a class, in its place in `classes_`. A given `schema` fixes a core's ports, so there
        it takes a spare class, and is refused if none is free.

        Parameters
        ----------
        X : array or DataFrame of shape (rows, columns)
        y : array-like of shape (rows,)
        classes : array-like, optional
            Labels that are to be classes, even if `y` does not have them.
        sample_weight : array-like of shape (rows,), optional
            As in `fit`, but never scaled, so that those of all calls compare. A usual row should weigh about 1.
        groups : array-like of shape (rows,), optional
            As in `fit`. Give them in every call or in none.

        Returns
        -------
        self
        """
        self._refuse_front_end()
        first = not hasattr(self, "class_count_")
        table = self._check(X, reset=first)
        labels = self._check_y(y, len(table))
        if (weights := row_weights.check_weights(sample_weight, len(table))) is not None:
            limits.check_whole("a part's total weight", int(min(weights.sum(), 2.0**63)), 0, row_weights.MOST_WEIGHT)
            used, weights, groups = row_weights.weigh_part(weights, groups)
            table, labels = take_rows(table, used), labels[used]
        self._row_weights = weights
        schema = self.schema if first else self.schema_
        if schema is None:
            schema = self.fit_schema(table, labels if classes is None else classes)
        elif classes is not None:
            schema = self._with_classes(schema, distinct_labels(classes), are_all_classes=True)
        schema = self._with_classes(schema, distinct_labels(labels))
        rows = Rows.of(schema, table, labels)
        if first:
            self._check_first_part(schema, rows)
            self._start(schema, rows)
            self._reset(rows)
        elif schema.classes != self.schema_.classes:
            self._add_classes(schema)
        self._keep_sample(rows, afresh=first)
        self._add(rows, groups, silent)
        self._derive(None)
        return self

    def _with_classes(self, schema: Schema, labels: list[Label], *, are_all_classes: bool = False) -> Schema:
        """The schema that has these labels. One that the estimator was given keeps its ports."""
        may_add = self.schema is None or bool(schema.spare_classes)
        indices = schema.class_indices(np.array(labels, dtype=object), allow_unknown=may_add)
        is_new = indices < 0
        if are_all_classes and self.schema is None:
            # "A" is taken for a spelling of the class "a", unless both are listed.
            is_exact = np.isin(list(map(str, labels)), list(map(str, schema.classes)))
            is_new |= ~is_exact & np.isin(indices, indices[is_exact])
        if not (new := list(compress(labels, is_new))):
            return schema
        if schema.spare_classes:
            return schema.with_classes_named(new)
        return replace(schema, classes=in_order([*schema.classes, *new]))

    def _add_classes(self, schema: Schema) -> None:
        """Go on with a schema that has more classes, or has named spare ones."""
        old, n_classes = self.schema_.classes, len(schema.classes)
        places = np.arange(n_classes) if n_classes == len(old) else np.array(list(map(schema.classes.index, old)))
        self.schema_ = schema
        self._name_classes(schema)
        self._move_classes(places)
        self._derive(None)  # So that `network_` has these classes, even if the rows are then refused.

    def _move_classes(self, places: Array) -> None:
        """Class c has become class `places[c]`."""
        self._class_sizes = moved(self._class_sizes, places, len(self.classes_))
        self._counts.move_classes(places, len(self.classes_), self._quota())
        if self._folds:
            self._folds.move_classes(places)

    def _check_first_part(self, schema: Schema, rows: Rows) -> None:
        """Refuse to fix for good what these rows are too few to show."""
        n_rows, absent = len(rows.targets), np.setdiff1d(range(len(schema.classes)), rows.targets)
        fitted = self._fitted_to_rows(schema)
        if n_rows >= LEAST_FOR_THRESHOLDS and not len(absent):
            return
        enough_for_rules = self.schema is not None or (n_rows >= LEAST_FOR_RULES and self._reaches_thresholds(schema))
        if enough_for_rules and not fitted:
            return
        if self.schema is None:
            fitted = {"input rules": "schema= (see ramnet.schema_fitting.fit_schema)"} | fitted
        lack = f"only {n_rows} row{'' if n_rows == 1 else 's'}"
        if n_rows >= LEAST_FOR_THRESHOLDS:
            lack = f"no row of class {schema.classes[absent[0]]!r}"
        raise InputError(
            f"the first call to partial_fit fixes the {' and the '.join(fitted)}, but has {lack}. Start with a "
            f"shuffled sample that has every class, and {LEAST_FOR_THRESHOLDS} rows at the very least; or give the "
            f"estimator {' and '.join(fitted.values())}."
        )

    def _reaches_thresholds(self, schema: Schema) -> bool:
        """Whether each input can lie on both sides of every threshold that was listed for it."""
        if self.project is not None or not isinstance(self.thresholds, list | tuple | np.ndarray):
            return True
        return all(
            rule.lowest <= threshold < rule.highest
            for rule, listed in zip(schema.inputs, threshold_lists(self.thresholds, len(schema.inputs)), strict=True)
            for threshold in rule.thresholds(listed)
        )

    def _fitted_to_rows(self, schema: Schema) -> dict[str, str]:
        """What `_start` and `_reset` would fit to the rows, each with the parameter that gives it instead."""
        if isinstance(self.thresholds, Encoder):
            return {}
        if self.project is not None:
            return {"projection": "thresholds= as the encoder_ of an earlier fit"}
        numbers = [rule for rule in schema.inputs if rule.bits > 1 and rule.kind != "category"]
        if numbers and (self.thresholds is None or isinstance(self.thresholds, Integral)):
            return {"thresholds": "thresholds= as lists of values"}
        if any(rule.kind == "category" for rule in schema.inputs):
            return {"categories' bits": "thresholds= as the encoder_ of an earlier fit"}
        return {}

    def fit_chunks(
        self,
        schema: Schema,
        sample: Rows,
        parts: Iterable[Rows],
        validation: Rows | None = None,
        *,
        groups: Iterable[ArrayLike] | None = None,
    ) -> Self:
        """`fit_rows` for rows that come in `parts`. The thresholds and wiring are fitted to `sample`.

        `groups` has an array for each part, and is read in step with them.
        """
        self._refuse_front_end()
        self._row_weights = None
        self._keep_sample(sample, afresh=True)
        self._start(schema, sample)
        self._reset(sample)
        self._notes_rows = False  # Memory must not grow with the rows.
        if validation is not None:
            self._folds = None
        for rows, groups_of_part in zip(parts, repeat(None) if groups is None else groups, strict=groups is not None):
            self._add(rows, groups_of_part, silent)
        self._derive(validation)
        return self

    def _learn(self, rows: Rows, validation: Rows | None, groups: Array | None, progress: Progress) -> None:
        self._reset(rows)
        if validation is not None:
            self._folds = None
        if self._folds and groups is not None:
            groups = Split.of(*rows, groups).groups
        self._add(rows, groups, progress)
        self._derive(validation)

    def _add(self, rows: Rows, groups: ArrayLike | None, progress: Progress) -> None:
        if self._folds and not self._folds.by and groups is None and len(rows.targets) and not self._tunes():
            self._folds.by = Split.of(*rows.take(slice(GLANCED_ROWS))).by
        folds = self._folds.assign(*rows, groups) if self._folds and len(rows.targets) else None
        if self._notes_rows:
            self._note(rows, folds)
        for part in chunks(len(rows.targets), max(min(2**30 // len(self.encoder_), 2**18), BLOCK)):
            progress("Counting", part.start, len(rows.targets))
            of_part = (None if each is None else each[part] for each in (folds, self._row_weights))
            batch = Batch(self._planes(rows.integers[part]), rows.targets[part], *of_part)
            self._counts.add(batch, self.n_jobs)
            self._class_sizes = self._class_sizes + self._sizes(batch.targets, batch.weights)

    def _tunes(self) -> bool:
        """Whether the cross-validation shapes the tables, and not only the probabilities."""
        return False

    def _reset(self, rows: Rows) -> None:
        """Choose the wiring, and make empty `_counts`."""
        self._class_sizes = np.zeros(len(self.classes_), dtype=np.int64)
        self._folds, self._notes_rows = StreamFolds(), self.front_end is None

    def _quota(self) -> int:
        """The most rows of a class that are cross-validated."""
        return calibration_quota(len(self.classes_))

    def _note(self, rows: Rows, folds: Array | None) -> None:
        """Called with the rows that are about to be counted."""

    def _derive(self, validation: Rows | None) -> None:
        """Make the network from the counts, with `_finish`, and calibrate it."""
        raise NotImplementedError
