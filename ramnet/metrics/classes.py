"""How well a classifier's answers agree with labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ramnet.errors import InputError
from ramnet.metrics.ranking import MOST_VALUES, Ranking
from ramnet.network import Array, Model, Network, as_network
from ramnet.network.columns import Table
from ramnet.network.labels import Label, class_indices, in_order
from ramnet.threads import chunks

LEAST_PROBABILITY = float(np.finfo(np.float64).eps)
"""The log loss counts a lower probability as this, so that one row cannot make it infinite."""


@dataclass(frozen=True, eq=False)
class Evaluation:
    """A confusion matrix, and the figures that follow from it. Make one with `Evaluation.of`.

    Parameters
    ----------
    classes : tuple
        The model's classes.
    labels : tuple
        Those, then any labels in the data that the model does not know. Their rows count as wrong.
    confusion : ndarray of shape (labels, classes)
        `confusion[i, j]` counts the rows labelled `labels[i]` that were predicted as `classes[j]`.
    declined : ndarray of shape (labels,), optional
        For a model that may answer "unknown", how often it did for each label. `accuracy` counts those rows as wrong.
    auc : float, optional
        The area under the ROC curve; with more than two classes, its mean for each class against the rest.
    log_loss : float, optional
        The mean of minus the natural logarithm of the probability that each row's own class was given.

    Examples
    --------
    >>> from ramnet import BayesClassifier
    >>> result = Evaluation.of(BayesClassifier().fit([[0], [1]], ["a", "b"]), [[0], [1], [1], [1]], list("abba"))
    >>> result.accuracy, result.confusion.tolist()
    (0.75, [[1, 1], [0, 2]])
    """

    classes: tuple[Label, ...]
    labels: tuple[Label, ...]
    confusion: Array
    declined: Array | None = None
    auc: float | None = None
    log_loss: float | None = None

    @classmethod
    def of(cls, network: Model, X: Table, y: ArrayLike) -> Self:
        """How a network, or a fitted estimator, does on labelled raw columns."""
        network = as_network(network)
        return cls.of_labels(network.classes, y, network.decide(X), may_decline=_may_decline(network))

    @classmethod
    def of_labels(
        cls, classes: Sequence[Label], y: ArrayLike, decisions: ArrayLike, *, may_decline: bool = False
    ) -> Self:
        """From each row's label and the class index that was predicted for it. The one after the last is "unknown"."""
        y = np.asarray(y)
        truth = class_indices(classes, y, allow_unknown=True)
        unknown = in_order(y[truth < 0].tolist())
        if len(unknown) > len(classes) + 100 or (truth < 0).all():
            raise InputError(
                f"the labels ({', '.join(map(str, unknown[:3]))}, …) are not the model's classes "
                f"({', '.join(map(str, classes[:3]))}, …). Check the model, and the column that --label names."
            )
        truth[truth < 0] = len(classes) + class_indices(unknown, y[truth < 0])
        return cls.of_indices(classes, truth, decisions, unknown, may_decline=may_decline)

    @classmethod
    def of_indices(
        cls,
        classes: Sequence[Label],
        truth: ArrayLike,
        decisions: ArrayLike,
        unknown: Sequence[Label] = (),
        *,
        may_decline: bool = False,
    ) -> Self:
        """From the true and the predicted class indices."""
        shape = len(classes) + len(unknown), len(classes) + 1
        cells = np.ravel_multi_index((np.asarray(truth), np.asarray(decisions)), shape)
        counts = np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)
        declined = counts[:, -1] if may_decline or counts[:, -1].any() else None
        return cls(tuple(classes), (*classes, *unknown), counts[:, :-1], declined)

    @property
    def _label_rows(self) -> Array:
        return np.asarray(self.confusion.sum(axis=1) + (0 if self.declined is None else self.declined))

    @property
    def n_rows(self) -> int:
        return int(self._label_rows.sum())

    @property
    def accuracy(self) -> float:
        return int(self.confusion.trace()) / self.n_rows

    @property
    def balanced_accuracy(self) -> float:
        """The mean recall of the labels that occur."""
        return float(np.mean([each["recall"] for each in self.per_class() if each["rows"]]))

    @property
    def unknown_rate(self) -> float:
        """The share of the rows that were answered "unknown"."""
        return (self.n_rows - int(self.confusion.sum())) / self.n_rows

    @property
    def answered_accuracy(self) -> float | None:
        """The accuracy on the other rows."""
        return int(self.confusion.trace()) / int(self.confusion.sum()) if self.confusion.any() else None

    @property
    def never_predicted(self) -> tuple[Label, ...]:
        return tuple(label for label, count in zip(self.classes, self.confusion.sum(axis=0), strict=True) if not count)

    @property
    def unknown(self) -> tuple[Label, ...]:
        return self.labels[len(self.classes) :]

    def per_class(self) -> list[dict[str, Any]]:
        """Each label's rows, recall, precision and F1. A share of no rows is None."""
        padding = [0] * len(self.unknown)
        right, predicted = self.confusion.diagonal().tolist() + padding, self.confusion.sum(axis=0).tolist() + padding
        return [
            {
                "label": label,
                "rows": rows,
                "predicted": chosen,
                "recall": hits / rows if rows else None,
                "precision": hits / chosen if chosen else None,
                "f1": 2 * hits / (rows + chosen) if rows + chosen else None,
            }
            for label, rows, chosen, hits in zip(self.labels, self._label_rows.tolist(), predicted, right, strict=True)
        ]

    def confusions(self, most: int) -> list[tuple[Label, Label, int]]:
        """The commonest mistakes: label, prediction and count."""
        wrong = np.where(np.eye(*self.confusion.shape, dtype=np.bool_), 0, self.confusion)
        rows, columns = np.unravel_index(np.argsort(-wrong, axis=None, kind="stable")[:most], wrong.shape)
        return [
            (self.labels[i], self.classes[j], int(wrong[i, j]))
            for i, j in zip(rows, columns, strict=True)
            if wrong[i, j]
        ]

    def headline(self) -> dict[str, Any]:
        figures = {
            "accuracy": self.accuracy,
            "balanced_accuracy": self.balanced_accuracy,
            "auc": self.auc,
            "log_loss": self.log_loss,
        }
        if self.declined is not None:
            figures |= {"unknown_rate": self.unknown_rate, "answered_accuracy": self.answered_accuracy}
        return figures

    def figures(self) -> dict[str, Any]:
        """Everything, as plain data."""
        declined = {} if self.declined is None else {"answered_unknown": self.declined.tolist()}
        return self.headline() | {
            "rows": self.n_rows,
            "classes": self.per_class(),
            "confusion": self.confusion.tolist(),
            "never_predicted": list(self.never_predicted),
            "unknown_labels": list(self.unknown),
            **declined,
        }


class Confidence:
    """Gathers a classifier's AUC and log loss from scores that come in parts, without keeping the scores.

    Rows whose label is none of the classes are left out of both. A model with no probabilities has no log loss.
    """

    def __init__(self, network: Network) -> None:
        self._network, self._loss, self._n_rows = network, 0.0, 0
        count = len(network.classes)
        ranked = [1] if count == 2 else range(count)
        self.rankings = {index: Ranking(max(MOST_VALUES // len(ranked), 1024)) for index in ranked}
        """For each class against the rest; of two classes, only for the second."""

    def add(self, scores: Array, y: Array) -> None:
        network = self._network
        if len(y) != len(scores):
            raise InputError(f"there are {len(scores):,} rows but {len(y):,} labels. Give one label for each row.")
        truth = network.schema.class_indices(y, allow_unknown=True)
        known = np.flatnonzero(truth >= 0)
        for rows in chunks(len(known), max(MOST_VALUES // scores.shape[1], 1024)):
            self._add(scores[known[rows]], truth[known[rows]])

    def _add(self, scores: Array, truth: Array) -> None:
        network = self._network
        merits = network.output.merits(scores).astype(np.float64)
        second, first = np.partition(merits, -2, axis=1)[:, -2:].T[:, :, None]
        ranks = merits - np.where(merits == first, second, first)  # The lead over the best other class.
        if network.is_calibrated:
            probabilities = network.probabilities(scores)
            self._loss -= float(np.log(probabilities[np.arange(len(truth)), truth].clip(min=LEAST_PROBABILITY)).sum())
            self._n_rows += len(truth)
            if len(self.rankings) > 1:  # Of two classes, the lead ranks alike, and is never rounded to certainty.
                ranks = probabilities
        for index, ranking in self.rankings.items():
            ranking.add(ranks[:, index].copy(), truth == index)

    def evaluation(self, y: Array, decisions: Array) -> Evaluation:
        """Of all the rows that were added."""
        network = self._network
        areas = [area for ranking in self.rankings.values() if (area := ranking.auc) is not None]
        return replace(
            Evaluation.of_labels(network.classes, y, decisions, may_decline=_may_decline(network)),
            auc=float(np.mean(areas)) if areas else None,
            log_loss=self._loss / self._n_rows if self._n_rows else None,
        )


def _may_decline(network: Network) -> bool:
    return len(network.answers) > len(network.classes)
