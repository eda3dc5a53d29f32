"""A detector's normal rows, and how some of them are left out to set its threshold."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ramnet.errors import InputError
from ramnet.learn.anomaly.ranges import Seen, Trial
from ramnet.learn.split import FOLDS, Split
from ramnet.network import Array, Schema

ENOUGH_ALARMS, MOST_HELD_BACK = 40, 0.75
"""Rows are plentiful if that share of them is expected to give so many false alarms, and leaves enough to learn."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Training:
    """The rows, and the settings that both kinds of detector take."""

    schema: Schema
    integers: Array
    weights: Array
    validation: Array | None
    split: Split
    enough_rows: int | None
    """How many rows the tables need, if more would not help them."""
    rate: float
    seed: int
    n_jobs: int | None

    @cached_property
    def columns(self) -> list[Seen]:
        return self._seen(self.integers)

    @cached_property
    def trials(self) -> list[Trial]:
        """One trial of `validation`, or of plentiful rows; else one for each fold."""
        n_rows, rng = len(self.integers), np.random.default_rng(self.seed)
        if self.validation is not None:
            return [Trial(self.columns, self.validation, np.ones(len(self.validation)), np.arange(n_rows))]
        spare = min(n_rows - (self.enough_rows or n_rows), MOST_HELD_BACK * n_rows)
        if self.split.by == "rows" and spare * self.rate >= ENOUGH_ALARMS:
            parts = [self.split.hold_back(spare / n_rows, rng)]
        else:
            folds = self.split.folds(FOLDS, rng)
            parts = [(np.flatnonzero(folds != k), np.flatnonzero(folds == k)) for k in np.unique(folds[folds >= 0])]
        return [Trial(self._seen(self.integers[a]), self.integers[b], self.weights[b], a) for a, b in parts]

    @cached_property
    def held_weights(self) -> Array:
        return np.concatenate([trial.weights for trial in self.trials])

    def _seen(self, integers: Array) -> list[Seen]:
        """In the order of the columns' names, so that the order of a file's columns changes no answer."""
        sources: Sequence[int] = range(len(self.schema.inputs))
        if self.schema.named:
            sources = sorted(sources, key=lambda source: self.schema.inputs[source].name)
        return [Seen.of(self.schema, source, integers) for source in sources]


def too_few_nodes(n_nodes: int, needed: int, n_columns: int) -> InputError:
    return InputError(
        f"a detector of {n_columns:,} columns needs at least {needed:,} nodes, since it watches the range of each, "
        f"but only {n_nodes:,} are allowed. Allow more nodes, or use fewer columns. If the columns are the steps "
        "of a signal, give --window, or `front_end` in Python."
    )
