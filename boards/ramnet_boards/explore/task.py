"""The data of a search, and how a trial is trained and scored on it."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from importlib import metadata
from typing import Any, Literal, get_args

import numpy as np

from ramnet.errors import InputError
from ramnet.learn.base import Rows
from ramnet.learn.methods import METHODS
from ramnet.learn.split import hold_back, rank_in_class
from ramnet.metrics import Evaluation
from ramnet.network import Array, Network, Schema
from ramnet_boards.explore.space import Trial

Metric = Literal["accuracy", "balanced-accuracy"]
HELD_SHARE, MOST_HELD = 0.15, 20_000
FEW_ROWS, FOLDS = 2000, 5
"""With fewer rows than this, a held-back share would rank trials by luck, so they are cross-validated."""


@dataclass(frozen=True, eq=False)
class Task:
    """No learner sees the rows that it is scored on: those of `validation` if given, else some of `rows`."""

    schema: Schema
    rows: Rows
    validation: Rows | None = None
    metric: Metric = "accuracy"
    seed: int = 0
    image_shape: tuple[int, ...] | None = None
    augment: bool = False

    def __post_init__(self) -> None:
        if self.metric not in get_args(Metric):
            raise InputError(f"the metric is {self.metric!r}. Use {' or '.join(get_args(Metric))}.")
        if self.augment and self.image_shape is None:
            raise InputError("augmenting needs the images' shape. Give --image-shape HxW.")
        if self.validation is None and not sum(map(len, self._held)):
            raise InputError("no class has a second row to validate on. Give more rows, or --validation FILE.")

    def __str__(self) -> str:
        """How trials are scored."""
        metric = self.metric.replace("-", " ")
        if self.validation:
            return f"{metric} on {len(self.validation.targets):,} validation rows"
        if self._crosses:
            return f"{metric} by {len(self._held)}-fold cross-validation"
        return f"{metric} on {len(self._held[0]):,} held-back rows"

    @cached_property
    def key(self) -> str:
        """A hash of everything but the trial that a model and its score depend on."""
        facts = (
            metadata.version("ramnet"),
            self.schema.to_dict(),
            self.metric,
            self.seed,
            self.image_shape,
            self.augment,
        )
        digest = hashlib.sha256(json.dumps(facts).encode())
        for array in (*self.rows, *(self.validation or ())):
            digest.update(str(array.shape).encode())
            digest.update(np.ascontiguousarray(array.astype(str) if array.dtype == object else array).data)
        return digest.hexdigest()[:16]

    @property
    def _crosses(self) -> bool:
        return self.validation is None and len(self.rows.targets) < FEW_ROWS

    @cached_property
    def _held(self) -> list[Array]:
        """The rows of each fold. The only row of a class is in none."""
        targets, rng = self.rows.targets, np.random.default_rng(self.seed)
        if not self._crosses:
            return [hold_back(targets, min(HELD_SHARE, MOST_HELD / len(targets)), rng)[1]]
        order = rng.permutation(np.flatnonzero(np.bincount(targets)[targets] > 1))
        folds = rank_in_class(targets[order]) % FOLDS
        return [order[folds == fold] for fold in np.unique(folds)]

    def train(self, trial: Trial) -> tuple[Network, float]:
        """The model to keep, and the trial's score. After cross-validation the model learns all rows."""
        if self.validation:
            network = self._fit(trial, self.rows)
            return network, self.score(self.validation.targets, _decide(network, self.validation))
        everything, decisions = np.arange(len(self.rows.targets)), []
        for held in self._held:
            network = self._fit(trial, self.rows.take(np.delete(everything, held)))
            decisions.append(_decide(network, self.rows.take(held)))
        score = self.score(self.rows.targets[np.concatenate(self._held)], np.concatenate(decisions))
        return self._fit(trial, self.rows) if self._crosses else network, score

    def score(self, targets: Array, decisions: Array) -> float:
        result = Evaluation.of_indices(self.schema.classes, targets, decisions)
        return result.accuracy if self.metric == "accuracy" else result.balanced_accuracy

    def _fit(self, trial: Trial, rows: Rows) -> Network:
        learner = METHODS[trial.method](**trial.settings, n_jobs=1)
        wanted: dict[str, Any] = {
            "random_state": self.seed,
            "class_weight": None if self.metric == "accuracy" else "balanced",
            "image_shape": self.image_shape,
            "augment": self.augment,
        }
        learner.set_params(**{name: wanted[name] for name in wanted.keys() & learner.get_params().keys()})
        network = learner.fit_rows(self.schema, rows).network_
        return (
            network.replace(notes={**network.notes, "image_shape": self.image_shape}) if self.image_shape else network
        )


def _decide(network: Network, rows: Rows) -> Array:
    return np.asarray(network.engine.scores(rows.integers).argmax(axis=1))
