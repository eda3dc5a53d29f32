"""The data of a search, and how a trial is trained and scored on it."""

import hashlib
import json
import warnings
from dataclasses import dataclass
from functools import cached_property
from importlib import metadata
from itertools import chain
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ramnet.errors import InputError
from ramnet.front_ends.images.front_end import ImageFrontEnd
from ramnet.front_ends.signal import SignalFrontEnd
from ramnet.learn.anomaly.threshold import TooFewRows
from ramnet.learn.base import Rows
from ramnet.learn.false_alarms import check_rate
from ramnet.learn.methods import METHODS_BY_TASK
from ramnet.learn.regression import target_strata
from ramnet.learn.signals import Values
from ramnet.learn.split import Split
from ramnet.metrics import AlarmEvaluation, Evaluation, ValueEvaluation
from ramnet.network import Array, Network, Schema
from ramnet.stages import AnyFrontEnd, Value
from ramnet.windows import Windows
from ramnet_hdl.explore.made_up import with_made_up_anomalies
from ramnet_hdl.explore.space import FRONT_END_SETTINGS, Trial

Metric = Literal["accuracy", "balanced-accuracy", "r2", "auc"]
METRICS: dict[str, tuple[Metric, ...]] = {
    "classification": ("accuracy", "balanced-accuracy"),
    "regression": ("r2",),
    "anomaly": ("auc",),
}
"""Of each task, the default first."""
_TITLES = {"accuracy": "accuracy", "balanced-accuracy": "balanced accuracy", "r2": "R²", "auc": "AUC"}
_KEEPING_ALL_VALUES: dict[str, dict[str, int]] = {
    "classification": {"tuple_size": 1, "bleach": 1},
    "regression": {"tuple_size": 1},
    "anomaly": {"entry_bits": 1},
}
"""Settings with which each task's `ntuple` is quick, and reads every value of its front end."""
HELD_SHARE, MOST_HELD = 0.15, 20_000
FEW_ROWS, FOLDS = 2000, 5
"""With fewer rows than this, one held-back share is too noisy to rank trials, so they are cross-validated."""
FEW_WINDOWS = 300
"""The same for a signal or convolved images. It is lower, since each fold takes front ends of its own."""
_front_ends: dict[tuple[object, ...], AnyFrontEnd | None] = {}
"""Those that this process has fitted. Each follows from its key alone, so no result depends on which process has it."""


@dataclass(frozen=True, eq=False)
class Task:
    """The data of a search. No trial is scored on rows that it learned.

    Parameters
    ----------
    schema : Schema
        It says whether the task is classification, regression or anomalies.
    rows : Rows
        The training integers and targets, in the order of their file. If the schema has a windowing, the integers are
        `Windows`, and every trial has a front end. For anomalies they are all normal, and their targets are 0.
    validation : Rows, optional
        Rows to score the trials on. Without them some of `rows` are held back: whole `groups`; else whole stretches,
        if neighbouring rows are alike; else single rows. An anomaly has the target 1; if there is none, some are
        made up from the normal rows.
    metric : {"accuracy", "balanced-accuracy", "r2", "auc"}, optional
        By default accuracy, or R² for regression, or AUC for anomalies.
    seed : int
    image_shape : tuple of int, optional
        The rows are flattened images of this shape. Images to convolve need none: the schema has it.
    augment : bool
        Whether to add distorted images or windows, for the methods that can.
    groups : array of shape (rows,), optional
        Each row's subject, machine or day.
    max_false_alarm : float, optional
        For anomalies, that of `NTupleDetector`. It sets each model's threshold, and has no part in the score.

    Examples
    --------
    >>> import numpy as np
    >>> from ramnet import Schema
    >>> from ramnet.learn.base import Rows
    >>> from ramnet_hdl.explore import Task
    >>> rows = Rows(np.arange(60).reshape(-1, 1), np.arange(60) % 2)
    >>> print(Task(Schema.uniform(1, [0, 1], bits=8), rows, groups=np.repeat(["a", "b", "c"], 20)))
    accuracy by 3-fold cross-validation, holding back whole groups
    """

    schema: Schema
    rows: Rows
    validation: Rows | None = None
    metric: Metric | None = None
    seed: int = 0
    image_shape: tuple[int, ...] | None = None
    augment: bool = False
    groups: ArrayLike | None = None
    max_false_alarm: float | None = None

    def __post_init__(self) -> None:
        task = self.schema.task
        object.__setattr__(self, "metric", self.metric or METRICS[task][0])
        if self.metric not in METRICS[task]:
            raise InputError(f"the metric is {self.metric!r}. For {task}, use {' or '.join(METRICS[task])}.")
        if self.augment and task != "classification":
            raise InputError(f"--augment does not apply to --task {task}. Leave it out.")
        if self.max_false_alarm is not None:
            if task != "anomaly":
                raise InputError(f"--max-false-alarm is for --task anomaly, but the task is {task}. Leave it out.")
            check_rate(self.max_false_alarm)
        if task == "anomaly" and self.validation and self.validation.targets.all():
            raise InputError("the validation rows are all anomalies, and AUC needs normal ones too. Add some.")
        if self.augment and self.image_shape is None and self.schema.windowing is None:
            raise InputError("augmenting needs the images' shape. Give --image-shape HxW.")
        if self.validation is None and not any(len(held) for _, held in self._folds):
            lack = "no class has a second row" if self.schema.classes else "there are too few rows"
            raise InputError(f"{lack} to validate on. Give more rows, or --validation FILE.")

    def __str__(self) -> str:
        """How trials are scored."""
        metric, rows = self.metric_title, "windows" if self.schema.is_signal else "rows"
        if self._makes_up_anomalies:
            metric += " for made-up anomalies"
        if self.validation:
            return f"{metric} on {len(self.validation.targets):,} validation {rows}"
        units = "" if self._split.by == "rows" else f", holding back whole {self._split.by}"
        if self._cross_validates:
            return f"{metric} by {len(self._folds)}-fold cross-validation{units}"
        return f"{metric} on {len(self._folds[0][1]):,} held-back {rows}{units}"

    @property
    def metric_title(self) -> str:
        return _TITLES[str(self.metric)]

    def written(self, score: float, digits: int = 2) -> str:
        """An accuracy in percent with so many decimals, or another score as precisely."""
        return f"{score:.{digits}%}" if self.schema.classes else f"{score:.{digits + 2}f}"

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
            self._split.by,
            self.max_false_alarm,
        )
        digest = hashlib.sha256(json.dumps(facts).encode())
        groups = () if self._split.groups is None else (self._split.groups,)
        for array in chain.from_iterable(map(_arrays, (*self.rows, *(self.validation or ()), *groups))):
            digest.update(str(array.shape).encode())
            digest.update(np.ascontiguousarray(array.astype(str) if array.dtype == object else array).data)
        return digest.hexdigest()[:16]

    @property
    def _cross_validates(self) -> bool:
        return self.validation is None and len(self.rows.targets) < (FEW_WINDOWS if self.schema.windowing else FEW_ROWS)

    @property
    def _makes_up_anomalies(self) -> bool:
        return self.schema.task == "anomaly" and not (self.validation and self.validation.targets.any())

    @cached_property
    def _split(self) -> Split:
        strata = target_strata(self.rows.targets) if self.schema.targets else self.rows.targets
        return Split.of(self.rows.integers, strata, self.groups)

    @cached_property
    def _folds(self) -> list[tuple[Array, Array]]:
        """The rows that each fold learns, and those that it holds back, which overlap none of them.

        Rows without which a class could not be learned are never held back.
        """
        rng, windows = np.random.default_rng(self.seed), self._split.windows
        if not self._cross_validates:
            return [self._split.hold_back(min(HELD_SHARE, MOST_HELD / len(self.rows.targets)), rng)]
        folds = self._split.folds(FOLDS, rng)
        masks = (folds == fold for fold in np.unique(folds[folds >= 0]))
        return [
            (np.flatnonzero(~(held if windows is None else windows.touching(held))), np.flatnonzero(held))
            for held in masks
        ]

    def train(self, trial: Trial) -> tuple[Network, float]:
        """The model to keep, and the trial's score. After cross-validation the model learns all rows."""
        parts: list[tuple[int | None, Rows]] = [(None, self.validation)] if self.validation else []
        targets, decisions = [], []
        for fold, rows in parts or [(fold, self.rows.take(held)) for fold, (_, held) in enumerate(self._folds)]:
            network = self._fit(trial, fold)
            scored = with_made_up_anomalies(self.schema, rows, self.seed) if self._makes_up_anomalies else rows
            targets.append(scored.targets)
            decisions.append(_decide(network, scored))
        score = self.score(np.concatenate(targets), np.concatenate(decisions))
        return self._fit(trial) if self._cross_validates else network, score

    def score(self, targets: Array, decisions: Array) -> float:
        """The metric, for class indices, values, or scores less their threshold."""
        if self.metric == "auc":
            return float(AlarmEvaluation.of_scores(decisions, 0, targets.astype(np.int64)).auc or 0)
        if self.metric == "r2":
            if (r2 := ValueEvaluation.of_values(self.schema.targets, targets, decisions).r2) is None:
                raise InputError("the rows that trials are scored on all have one target value. Give other rows.")
            return r2
        result = Evaluation.of_indices(self.schema.classes, targets, decisions)
        return result.accuracy if self.metric == "accuracy" else result.balanced_accuracy

    def _fit(self, trial: Trial, fold: int | None = None) -> Network:
        """The trial's model for the rows that a fold learns, or for all."""
        settings = {name: value for name, value in trial.settings.items() if name not in FRONT_END_SETTINGS}
        if front_end := self._front_end(trial, fold):
            voting = self._learn(trial.method, fold, front_end=front_end, **settings).after_front_end()
            return Values(front_end, self.schema).join(voting, prune=True)
        network = self._learn(trial.method, fold, **settings)
        return (
            network.replace(notes={**network.notes, "image_shape": self.image_shape}) if self.image_shape else network
        )

    def _front_end(self, trial: Trial, fold: int | None) -> AnyFrontEnd | None:
        """It takes far longer to fit than the nodes do, so trials with the same limits on it share one."""
        if self.schema.windowing is None:
            return None
        key = self.key, fold, trial.max_values, trial.max_operations, trial.max_taps
        if key not in _front_ends:
            kind = ImageFrontEnd if self.schema.image_shape else SignalFrontEnd
            limits: dict[str, Any] = {name: n for name, n in trial.settings.items() if name in FRONT_END_SETTINGS}
            wanted = kind(augment=self.augment, **limits)
            settings = _KEEPING_ALL_VALUES[self.schema.task]  # Any method would be given the same values.
            _front_ends[key] = self._learn("ntuple", fold, front_end=wanted, **settings).front_end
        return _front_ends[key]

    def _learn(self, method: str, fold: int | None, **settings: Any) -> Network:
        rows, groups = self.rows, self._split.groups
        if fold is not None:
            kept, _ = self._folds[fold]
            rows, groups = rows.take(kept), None if groups is None else groups[kept]
        learner = METHODS_BY_TASK[self.schema.task][method](**settings, n_jobs=1)
        wanted: dict[str, Any] = {
            "random_state": self.seed,
            "class_weight": None if self.metric == "accuracy" else "balanced",
            "image_shape": self.image_shape,
            "augment": self.augment,
        }
        if self.max_false_alarm is not None:
            wanted["max_false_alarm"] = self.max_false_alarm
        learner.set_params(**{name: wanted[name] for name in wanted.keys() & learner.get_params().keys()})
        with warnings.catch_warnings(action="ignore", category=TooFewRows):  # It would come from every fit.
            return learner.fit_rows(self.schema, rows, groups=groups).network_


def _arrays(integers: Array | Windows) -> tuple[Array, ...]:
    return (integers.signal, integers.starts) if isinstance(integers, Windows) else (integers,)


def _decide(network: Network, rows: Rows) -> Array:
    if network.task == "classification":
        return network.engine.decide(rows.integers)
    scores = network.engine.scores(rows.integers).astype(np.int64)
    return network.output.values(scores) if isinstance(network.output, Value) else scores[:, 0] - scores[:, 1]
