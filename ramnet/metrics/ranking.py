"""The ROC curve and the area under it, in bounded memory."""

import numpy as np

from ramnet.network import Array

MOST_VALUES = 1 << 20


class Ranking:
    """Counts the positive and the negative rows at each merit.

    It is exact for up to `most_values` distinct merits. Beyond that, neighbouring ones are counted as equal.

    Examples
    --------
    >>> import numpy as np
    >>> ranking = Ranking()
    >>> ranking.add(np.array([1, 2, 2, 5]), np.array([False, False, True, True]))
    >>> ranking.auc
    0.875
    """

    def __init__(self, most_values: int = MOST_VALUES) -> None:
        self._most, self._n_waiting = most_values, 0
        self._parts: list[tuple[Array, Array, Array]] = [(np.empty(0), np.empty(0), np.empty(0))]

    def add(self, merits: Array, is_positive: Array) -> None:
        self._parts.append((merits, ~is_positive, is_positive))
        self._n_waiting += len(merits)
        if self._n_waiting > self._most:
            self._counts()

    def _counts(self) -> tuple[Array, Array]:
        """The negative and the positive rows at each merit, from the lowest."""
        merits, negatives, positives = map(np.concatenate, zip(*self._parts, strict=True))
        values, bins = np.unique(merits, return_inverse=True)
        if len(values) > self._most:
            rows = np.bincount(bins, negatives + positives)
            equal_shares = ((np.cumsum(rows) - rows / 2) * (self._most / rows.sum())).astype(np.int64)
            merged = np.unique(equal_shares, return_inverse=True)[1]
            values, bins = np.bincount(merged, values * rows) / np.bincount(merged, rows), merged[bins]
        counts = np.bincount(bins, negatives), np.bincount(bins, positives)
        self._parts, self._n_waiting = [(values, *counts)], 0
        return counts

    def curve(self) -> tuple[Array, Array] | None:
        """The shares of the negative and of the positive rows above a falling threshold; None unless there are both."""
        negatives, positives = (np.cumsum(np.append(0, counts[::-1])) for counts in self._counts())
        return (negatives / negatives[-1], positives / positives[-1]) if negatives[-1] and positives[-1] else None

    @property
    def auc(self) -> float | None:
        """The chance that a positive row has a higher merit than a negative one. A tie counts half."""
        if (curve := self.curve()) is None:
            return None
        false, true = curve
        return float(np.diff(false) @ (true[1:] + true[:-1]) / 2)
