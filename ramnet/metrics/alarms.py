"""How well alarms tell anomalies from normal samples."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ramnet.errors import InputError
from ramnet.metrics.ranking import Ranking
from ramnet.network import Array
from ramnet.network.labels import Label, class_indices, in_order
from ramnet.network.normal import normal_labels


@dataclass(frozen=True, eq=False)
class AlarmEvaluation:
    """A detector's alarms and, if the rows have labels, how right they are. A share of no rows is None.

    Attributes
    ----------
    scores : ndarray of shape (rows,)
        Higher is stranger.
    threshold : int
        A score above it raises the alarm.
    labels, normal : tuple
        The distinct labels of the rows, if they have any, and those of them that are normal.
    codes : ndarray of shape (rows,)
        Each row's index in `labels`.

    Examples
    --------
    >>> result = AlarmEvaluation.of_scores([1, 4, 3, 9], 3, ["normal", "normal", "worn", "worn"])
    >>> result.auc, result.false_alarm_rate, result.detection_rate
    (0.75, 0.5, 0.5)
    """

    scores: Array
    threshold: int
    labels: tuple[Label, ...]
    normal: tuple[Label, ...]
    codes: Array

    @classmethod
    def of_scores(
        cls, scores: ArrayLike, threshold: int, y: ArrayLike | None = None, normal: Sequence[Label] = ()
    ) -> Self:
        """`normal` lists the normal labels. By default they are words such as `normal` and `healthy`, or 0."""
        scores, y = np.asarray(scores), np.asarray([] if y is None else y)
        if not y.size:
            return cls(scores, int(threshold), (), (), y)
        if y.shape != scores.shape:
            raise InputError(f"there are {len(scores):,} rows but {y.size:,} labels. Give one label for each row.")
        labels = in_order(set(y.tolist()))
        return cls(scores, int(threshold), labels, tuple(normal_labels(labels, normal)), class_indices(labels, y))

    @property
    def n_rows(self) -> int:
        return len(self.scores)

    @cached_property
    def alarms(self) -> Array:
        return np.asarray(self.scores > self.threshold)

    @cached_property
    def is_anomaly(self) -> Array:
        """By each row's label. With no labels, no row is."""
        if not self.labels:
            return np.zeros(self.n_rows, dtype=bool)
        return np.asarray(np.array([label not in self.normal for label in self.labels])[self.codes])

    @cached_property
    def ranking(self) -> Ranking:
        ranking = Ranking()
        ranking.add(self.scores, self.is_anomaly)
        return ranking

    @property
    def auc(self) -> float | None:
        return self.ranking.auc

    @property
    def alarm_rate(self) -> float:
        return float(self.alarms.mean())

    @property
    def false_alarm_rate(self) -> float | None:
        return float(self.alarms[~self.is_anomaly].mean()) if self.normal else None

    @property
    def detection_rate(self) -> float | None:
        return float(self.alarms[self.is_anomaly].mean()) if self.is_anomaly.any() else None

    def per_label(self) -> list[dict[str, Any]]:
        """Each label's rows, and the share of them that raise the alarm."""
        if not self.labels:
            return []
        rows, alarms = np.bincount(self.codes).tolist(), np.bincount(self.codes, self.alarms).tolist()
        return [
            {"label": label, "normal": label in self.normal, "rows": count, "alarm_rate": raised / count}
            for label, count, raised in zip(self.labels, rows, alarms, strict=True)
        ]

    def headline(self) -> dict[str, Any]:
        if not self.labels:
            return {"alarm_rate": self.alarm_rate}
        return {"auc": self.auc, "false_alarm_rate": self.false_alarm_rate, "detection_rate": self.detection_rate}

    def figures(self) -> dict[str, Any]:
        """Everything, as plain data."""
        counts = {"alarm_rate": self.alarm_rate, "alarms": int(self.alarms.sum()), "rows": self.n_rows}
        return self.headline() | counts | {"threshold": self.threshold, "labels": self.per_label()}
