"""Telling a clock or counter from a measurement, by how its values change from row to row.

A clock advances at a steady rate. A measurement that the file is sorted by also only rises, but its values are random
draws: the steps between them vary at least as much as those of a Poisson process, and are longest in the tails.
"""

from collections.abc import Sequence
from typing import Self

import numpy as np

from ramnet.data.runs import LEAST_ROWS, comes_in_runs, run_lengths
from ramnet.network import Array

LEAST_STEPS = 9
SHORTEST_RUN, SHORTEST_CYCLE = 4, 15
"""The steps between restarts: the first if values seldom recur, the second if they do, as in a count modulo 7."""
MOST_BACKWARD = 0.35
"""The share of steps that jitter and restarts may turn backwards."""
PAUSE, RESTART = 10, 3
"""A step of this many typical ones is a pause in the recording if it goes forwards, and a restart if it goes back."""
SPANS = 1, 4, 16
"""The rate is measured over this many steps. Longer spans average out jitter, bursts and rounding."""
TAIL_RATIO, NAMED_TAIL_RATIO = 1.6, 2.5
"""Steps this much longer at the ends than in the middle mark a sorted measurement. Normal values give about 3.5."""


class ClockTest:
    """Tests whether a column tells the time: down the file, within each class, or within each recording.

    `classes` and each of `recordings` give a code for every row.
    """

    def __init__(self, classes: Array, recordings: Sequence[Array] = ()) -> None:
        self._classes = classes
        # Along a sorted measurement, the classes mingle in short runs where they meet.
        self.labels_in_runs = comes_in_runs(classes) and np.median(run_lengths(classes)) >= LEAST_ROWS
        self._partitions = [(codes, np.argsort(codes, kind="stable")) for codes in (classes, *recordings)]

    def passes(self, values: Array, *, named: bool, only_steady: bool = False) -> bool:
        """`values` are floats, NaN where missing. `named` says that the column's name suggests a time.

        Then it is enough that the values keep to one direction, or that they would be evenly spaced if sorted. With
        `only_steady`, values that move one way in random steps never pass.
        """
        present = np.isfinite(values)
        if not (largest := np.abs(values[present]).max(initial=0)):
            return False
        values = values / largest  # Sums of the largest floats would overflow.
        for codes, order in (None, np.arange(len(values))), *self._partitions:
            rows = order[present[order]]
            steps = _Steps.of(values[rows], self._classes[rows], named=named)
            tells_time = steps and (steps.are_steady() or (not only_steady and self._are_events(steps, named)))
            if tells_time and not self._is_artefact(values, rows, codes):
                return True
        return named and (_is_coarse_clock(values[present]) or _is_shuffled_clock(values[present]))

    def _are_events(self, steps: "_Steps", named: bool) -> bool:
        # Events at random times and a sorted, uniform measurement look alike. Runs of one label point to a recording.
        if named:
            return steps.backward_share() <= 0.15 and steps.tail_ratio() < NAMED_TAIL_RATIO
        return bool(self.labels_in_runs) and steps.backward_share() <= 0.02 and steps.tail_ratio() < TAIL_RATIO

    def _is_artefact(self, values: Array, rows: Array, sorted_by: Array | None) -> bool:
        """Whether the values only rise because of the order that the rows are in."""
        if sorted_by is not None:
            return _is_constant_within(values[rows], sorted_by[rows])
        # Where the classes take turns, a measurement that rises with the class looks like a counter that wraps around.
        return not self.labels_in_runs and _follows_class(values[rows], self._classes[rows])


def _is_constant_within(values: Array, codes: Array) -> bool:
    one_of_each = np.zeros(codes.max() + 1)
    one_of_each[codes] = values
    return bool((values == one_of_each[codes]).all())


def _follows_class(values: Array, classes: Array) -> bool:
    means = np.bincount(classes, values) / np.maximum(np.bincount(classes), 1)
    return bool((values - means[classes]).var() < 0.2 * values.var())


def _is_coarse_clock(values: Array) -> bool:
    """Whether the values change only a few times, and always rise."""
    steps = np.diff(values)
    return bool(len(values) > LEAST_STEPS > np.count_nonzero(steps) > 0 and steps.min() >= 0)


def _is_shuffled_clock(values: Array) -> bool:
    distinct = np.unique(values)
    if len(distinct) < 0.9 * len(values):
        return False
    steps = _Steps.of(distinct, np.zeros(len(distinct), dtype=np.int64), named=True)
    return steps is not None and steps.are_steady()


class _Steps:
    """The changes of a column that mostly goes one way, with that way made positive."""

    def __init__(self, sizes: Array, rows: Array, classes: Array) -> None:
        self._sizes, self._classes = sizes, classes
        self._rows = rows
        """For each step, the rows since the one before: more than 1 where a time stamp is repeated."""
        self._typical = np.median(sizes[sizes > 0])
        self._restarts = sizes < -RESTART * self._typical

    @classmethod
    def of(cls, values: Array, classes: Array, *, named: bool) -> Self | None:
        """None for a column that changes too seldom, or turns back too often, to be a clock."""
        changes = np.flatnonzero(np.diff(values)) + 1
        if len(changes) < LEAST_STEPS:
            return None
        sizes = values[changes] - values[changes - 1]
        falling = np.count_nonzero(sizes < 0) / len(sizes)
        if MOST_BACKWARD < falling < 1 - MOST_BACKWARD:
            return None
        if falling > 0.5:
            sizes = -sizes
        steps = cls(sizes, np.diff(changes, prepend=0), classes[changes])
        between_restarts = sizes[~steps._restarts]
        if between_restarts.sum() < np.abs(between_restarts).sum() / 2:  # It goes to and fro, and gets nowhere.
            return None
        seldom_recur = len(np.unique(values)) > 0.7 * len(values)
        shortest = SHORTEST_RUN if named or seldom_recur else SHORTEST_CYCLE
        return steps if len(sizes) >= shortest * (steps._restarts.sum() + 1) else None

    def backward_share(self) -> float:
        """The share of the steps that go back, restarts apart."""
        return float((self._sizes[~self._restarts] < 0).mean())

    def are_steady(self) -> bool:
        """Whether the rate varies clearly less than that of sorted random values. Each class may have its own rate."""
        ordinary = ~self._restarts & (self._sizes <= PAUSE * self._typical)
        sizes, rows, classes = self._sizes[ordinary], self._rows[ordinary], self._classes[ordinary]
        repeated = np.median(rows) > 1 or rows.mean() > 1.1
        for span in SPANS:
            # Few steps may be even by chance, and so may single steps between rounded values.
            allowed = 0.65 - 1.2 * np.sqrt(span / len(sizes))
            if allowed <= 0 or (span == 1 and repeated and rows.min() < rows.max() - 1):
                continue
            n_rows = np.convolve(rows, np.ones(span), "valid")
            rates = np.convolve(sizes, np.ones(span), "valid") / n_rows
            usual = _usual_rates(rates, classes[: len(rates)])
            # Sorted random values give about 1 here: two thirds lie within a standard deviation, 1 / √rows.
            if usual.min() > 0 and np.quantile(np.abs(rates / usual - 1) * np.sqrt(n_rows), 2 / 3) < allowed:
                return True
        return False

    def tail_ratio(self) -> float:
        """The rate near the ends over that in the middle: of the stretches between restarts, or of each class's."""
        sizes, ratios = np.minimum(self._sizes, PAUSE * self._typical), [1.0]
        for breaks in self._restarts, self._restarts | (np.diff(self._classes, prepend=self._classes[0]) != 0):
            lengths = run_lengths(np.cumsum(breaks))
            from_middle = np.abs(np.concatenate([(np.arange(n) + 0.5) / n for n in lengths]) - 0.5)
            tails, middle = ~breaks & (from_middle >= 0.4), ~breaks & (from_middle <= 0.3)
            if tails.any() and sizes[middle].sum() > 0:
                tail_rate, middle_rate = (sizes[each].sum() / self._rows[each].sum() for each in (tails, middle))
                ratios.append(tail_rate / middle_rate)
        return max(ratios)


def _usual_rates(rates: Array, classes: Array) -> Array:
    """The median rate of each step's class or, for a class with few steps, of all."""
    usual = np.full(len(rates), np.median(rates))
    for code in np.flatnonzero(np.bincount(classes) >= 30):
        usual[classes == code] = np.median(rates[classes == code])
    return usual
