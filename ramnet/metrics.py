"""How well predictions agree with labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ramnet.errors import InputError
from ramnet.network import Array, Model, as_network
from ramnet.network.columns import Table
from ramnet.network.labels import Label, class_indices, in_order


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

    @classmethod
    def of(cls, network: Model, X: Table, y: ArrayLike) -> Self:
        """How a network, or a fitted estimator, does on labelled raw columns."""
        network = as_network(network)
        return cls.of_labels(network.classes, y, network.decide(X))

    @classmethod
    def of_labels(cls, classes: Sequence[Label], y: ArrayLike, decisions: ArrayLike) -> Self:
        """From each row's label and the class index that was predicted for it."""
        y = np.asarray(y)
        truth = class_indices(classes, y, allow_unknown=True)
        unknown = in_order(y[truth < 0].tolist())
        if len(unknown) > len(classes) + 100 or (truth < 0).all():
            raise InputError(
                f"the labels ({', '.join(map(str, unknown[:3]))}, …) are not the model's classes "
                f"({', '.join(map(str, classes[:3]))}, …). Check the model, and the column that --label names."
            )
        truth[truth < 0] = len(classes) + class_indices(unknown, y[truth < 0])
        return cls.of_indices(classes, truth, decisions, unknown)

    @classmethod
    def of_indices(
        cls, classes: Sequence[Label], truth: ArrayLike, decisions: ArrayLike, unknown: Sequence[Label] = ()
    ) -> Self:
        """From the true and the predicted class indices."""
        shape = len(classes) + len(unknown), len(classes)
        cells = np.ravel_multi_index((np.asarray(truth), np.asarray(decisions)), shape)
        return cls(
            tuple(classes), (*classes, *unknown), np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)
        )

    @property
    def n_rows(self) -> int:
        return int(self.confusion.sum())

    @property
    def accuracy(self) -> float:
        return int(self.confusion.trace()) / self.n_rows

    @property
    def balanced_accuracy(self) -> float:
        """The mean recall of the labels that occur."""
        return float(np.mean([each["recall"] for each in self.per_class() if each["rows"]]))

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
            for label, rows, chosen, hits in zip(
                self.labels, self.confusion.sum(axis=1).tolist(), predicted, right, strict=True
            )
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

    def figures(self) -> dict[str, Any]:
        """Everything, as plain data."""
        return {
            "accuracy": self.accuracy,
            "balanced_accuracy": self.balanced_accuracy,
            "rows": self.n_rows,
            "classes": self.per_class(),
            "confusion": self.confusion.tolist(),
            "never_predicted": list(self.never_predicted),
            "unknown_labels": list(self.unknown),
        }
