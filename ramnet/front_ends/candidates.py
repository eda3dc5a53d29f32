"""A front end's candidate values on the training windows: how well a choice of them carries over, and the choice."""

import math
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import Ridge
from sklearn.preprocessing import StandardScaler

from ramnet.engine.front_end import CompiledFrontEnd
from ramnet.front_ends.draft import Draft
from ramnet.front_ends.examples import Examples
from ramnet.front_ends.linear import LINEAR_FITS, FitLinear, Scaler, fit_logistic
from ramnet.front_ends.selection import Bill, select
from ramnet.integers import Array
from ramnet.progress import Progress
from ramnet.stages import FrontEnd, Statistic

MOST_NUMBERS = 1 << 25
"""The table has at most this many, so the time to choose does not grow with the recordings."""
FEWEST_VALUES = 8
MOST_SUMMARISED = 512
"""For anomalies, the values are chosen to predict a sample of this many candidates."""


class Trial(NamedTuple):
    """The linear classifier that suits held-back windows, and its accuracy: in all, and on each fold."""

    fit_linear: FitLinear
    accuracy: float
    standard_error: float
    by_fold: dict[int, float]


class Candidates:
    """A table with a column for each value that a draft offers, and a row for each of a sample of the examples."""

    def __init__(self, examples: Examples, max_values: int, max_operations: float | None, draft: Draft) -> None:
        offered = draft.thinned(np.random.default_rng(examples.seed))
        self._offered, self._examples, self._bill = offered, examples, Bill(offered, max_values, max_operations)
        self.are_all_affordable = offered.operations <= (max_operations or math.inf) * offered.window
        compiled = CompiledFrontEnd(offered, examples.ranges)
        values, self._rows = examples.evaluate(compiled, MOST_NUMBERS // len(offered.pools))
        self._scaled, self._targets = Scaler(values).scale(values), examples.targets[self._rows]

    def choose(self) -> FrontEnd:
        """The front end of the values that tell the classes apart best."""
        return self._take(self._select(np.arange(len(self._rows))))

    def choose_for_targets(self, targets: Array, progress: Progress) -> FrontEnd:
        """That of the values that predict the (windows, targets) best: as few as do so on held-back windows."""
        examples, rows, most = self._examples, self._rows, self._bill.max_values
        wanted = targets[rows] / np.maximum(np.abs(targets).max(axis=0), np.finfo(float).tiny)
        wanted = StandardScaler().fit_transform(wanted)
        counts = sorted({min(FEWEST_VALUES << doublings, most) for doublings in range(most.bit_length())})
        originals, weights, errors = np.unique(rows, return_index=True)[1], np.ones(len(rows)), []
        folds = examples.folds[rows[originals]]
        for fold in np.unique(folds[folds >= 0]).tolist():
            progress("Trying values", fold, folds.max() + 1)
            learned, held = np.flatnonzero(examples.outside(fold)[rows]), originals[folds == fold]
            if len(learned) and (
                chosen := select(self._scaled[learned], wanted[learned], weights[learned], self._bill)
            ):
                tables = (self._scaled[:, chosen[:count]].astype(np.float64) for count in counts)
                fits = (Ridge().fit(each[learned], wanted[learned]).predict(each[held]) for each in tables)
                errors.append([((fit.reshape(len(held), -1) - wanted[held]) ** 2).sum(axis=1) for fit in fits])
        if errors:
            by_count = np.hstack(errors)
            excess = by_count - by_count[by_count.sum(axis=1).argmin()]
            most = counts[np.argmax(excess.sum(axis=1) <= np.sqrt((excess**2).sum(axis=1)))]  # Within a standard error.
        return self._take(select(self._scaled.copy(), wanted, weights, self._bill)[:most])

    def choose_for_normal(self) -> FrontEnd:
        """That of the values from which the other candidates follow best, so that little can change unseen.

        Each channel's own extremes come first, if they take no more than half: they show a reading out of range.
        """
        pools, rng = self._offered.pools, np.random.default_rng(self._examples.seed)
        extremes = [i for i, pool in enumerate(pools) if pool.statistic in (Statistic.MAXIMUM, Statistic.MINIMUM)]
        first = extremes if 2 * len(extremes) <= self._bill.max_values else []
        wanted = self._scaled[:, rng.permutation(len(pools))[:MOST_SUMMARISED]]
        return self._take(select(self._scaled.copy(), wanted, np.ones(len(wanted)), self._bill, first))

    def cross_validate(self, progress: Progress) -> Trial:
        """Each fold has its own choice of values, which has not seen it."""
        if np.isinf(self._bill.prices()).all():
            return Trial(fit_logistic, -np.inf, 0, {})
        examples, rows = self._examples, self._rows
        originals = np.unique(rows, return_index=True)[1]
        folds, weights = examples.folds[rows[originals]], examples.weights(rows[originals])
        is_right, tried = np.zeros((len(LINEAR_FITS), len(originals))), []
        for fold in np.unique(folds[folds >= 0]).tolist():
            progress("Trying values", fold, folds.max() + 1)
            learned, held = np.flatnonzero(examples.outside(fold)[rows]), originals[folds == fold]
            if len(np.unique(targets := self._targets[learned])) < 2:
                continue
            tried.append(fold)
            scaled = self._scaled[:, self._select(learned)]
            for index, fit_linear in enumerate(LINEAR_FITS):
                classifier = fit_linear(scaled[learned], targets, examples.weights(rows[learned]))
                is_right[index, folds == fold] = classifier.predict(scaled[held]) == self._targets[held]
        # Another than the default must gain more than the standard error of that gain.
        gains = (is_right - is_right[0]) * weights
        best = int(np.argmax(gains.sum(axis=1) - np.sqrt((gains**2).sum(axis=1))))
        by_fold = {k: float(np.average(is_right[best, folds == k], weights=weights[folds == k])) for k in tried}
        accuracy, n_held = float(np.average(is_right[best], weights=weights)), len(originals) + 2
        smoothed = (accuracy * len(originals) + 1) / n_held  # A few windows that are all right prove little.
        return Trial(LINEAR_FITS[best], accuracy, math.sqrt(smoothed * (1 - smoothed) / n_held), by_fold)

    def _take(self, chosen: list[int]) -> FrontEnd:
        """The front end of these values, in the order of their maps and channels."""
        pools = self._offered.pools
        return self._offered.take(sorted(chosen, key=lambda index: (pools[index].source, pools[index].channel, index)))

    def _select(self, chosen_rows: Array) -> list[int]:
        targets = self._targets[chosen_rows]
        return select(self._scaled[chosen_rows], targets, self._examples.class_weights[targets], self._bill)
