"""What the learners that only count have in common."""

from collections.abc import Iterable
from itertools import repeat
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ramnet.engine.planes import BLOCK
from ramnet.errors import InputError
from ramnet.learn.base import NetworkClassifier, Rows
from ramnet.learn.split import Split, StreamFolds
from ramnet.network import Array, Schema
from ramnet.network.columns import Table
from ramnet.progress import Progress, silent
from ramnet.threads import chunks


class CountingClassifier(NetworkClassifier):
    """A learner whose state is a set of counts. Counts add, so it can learn in parts."""

    _folds: StreamFolds | None
    """Set by a method that cross-validates on its counts."""

    def partial_fit(
        self, X: Table, y: ArrayLike, classes: ArrayLike | None = None, *, groups: ArrayLike | None = None
    ) -> Self:
        """Learn more rows. The first call fixes the input rules, thresholds and wiring, and needs `classes`."""
        first = not hasattr(self, "class_count_")
        table = self._check(X, reset=first)
        labels = self._check_labels(y, len(table))
        schema = self.schema if first else self.schema_
        if schema is None:
            if classes is None:
                raise InputError("classes must be passed on the first call to partial_fit.")
            schema = self.fit_schema(table, classes)
        elif classes is not None and len(set(schema.class_indices(classes))) != len(schema.classes):
            raise InputError("`classes` is not the same as in the schema or in the first call to partial_fit.")
        rows = Rows.of(schema, table, labels)
        if first:
            self._start(schema, rows)
            self._reset(rows)
        self._add(rows, groups, silent)
        self._derive(None)
        return self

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
        self._start(schema, sample)
        self._reset(sample)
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
        folds = self._folds.assign(*rows, groups) if self._folds and len(rows.targets) else None
        for part in chunks(len(rows.targets), max(min(2**30 // len(self.encoder_), 2**18), BLOCK)):
            progress("Counting", part.start, len(rows.targets))
            self._count(self._planes(rows.integers[part]), rows.targets[part], None if folds is None else folds[part])
            self.class_count_ += self._sizes(rows.targets[part])

    def _reset(self, rows: Rows) -> None:
        """Choose the wiring, and clear the counts."""
        self.class_count_ = np.zeros(len(self.classes_), dtype=np.int64)
        self._folds = None

    def _count(self, planes: Array, targets: Array, folds: Array | None) -> None:
        raise NotImplementedError

    def _derive(self, validation: Rows | None) -> None:
        """Make the network from the counts, and end with `_finish`."""
        raise NotImplementedError
