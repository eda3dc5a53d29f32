"""Fitting the learner, holding it to its rates, and gathering the figures."""

import time
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import tee
from typing import Any

import numpy as np

from ramnet import Network
from ramnet.data import Dataset
from ramnet.learn.counting import CountingClassifier
from ramnet.learn.estimator import NetworkEstimator, Rows
from ramnet.learn.split import Split
from ramnet.metrics import AlarmEvaluation, ValueEvaluation, evaluate, evaluate_scores
from ramnet.network import Array
from ramnet.progress import Progress
from ramnet.stages import Convolutions, Value
from ramnet_cli.console import progress_bar, say, say_notes
from ramnet_cli.interrupts import Interrupts
from ramnet_cli.results import note_odd_labels
from ramnet_cli.training.data import Part, TrainingData
from ramnet_cli.training.limits import RateLimits

HELD_SHARE, MOST_HELD_ROWS = 0.25, 200_000
HELD_BACK = {
    "validation": "the --validation file",
    "groups": "whole groups",
    "stretches": "whole stretches of rows, since neighbouring rows are alike",
    "rows": "random rows",
}
TRAINING_FILTERS = "Training filters"


@dataclass(frozen=True)
class Fitted:
    """A finished network, and what was measured on the way."""

    network: Network
    n_rows: int
    held_back: str | None
    """What the figures were measured on, or the method tuned itself on: a key of `HELD_BACK`."""
    figures: dict[str, Any]
    notes: list[str]


class TrainingRun:
    """One learner and its data. `fit` may be called again when the learner has other settings."""

    def __init__(
        self,
        learner: NetworkEstimator,
        data: TrainingData,
        limits: RateLimits | None,
        seed: int,
        validation: Rows | None,
        interrupts: Interrupts,
    ) -> None:
        self._learner, self._data, self._limits, self._validation = learner, data, limits, validation
        self._seed, self._interrupts, self._seconds = seed, interrupts, 0.0
        self._held_share = min(HELD_SHARE, MOST_HELD_ROWS / data.n_rows)
        if limits:
            limits.check(data.schema)
        if "image_shape" in learner.get_params():
            learner.set_params(image_shape=data.image_shape)

    @property
    def is_interrupted(self) -> bool:
        return self._interrupts.requested

    def fit(self) -> Fitted:
        """The finished network or, after an interrupt, the best so far."""
        self._rng, self._n_rows = np.random.default_rng(self._seed), 0
        self._held = [self._validation] if self._validation else []
        self._held_by = "validation"
        start = time.perf_counter()
        with progress_bar() as progress, warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("default", UserWarning)
            self._fit_learner(progress)
        self._seconds += time.perf_counter() - start
        network, notes = self._learner.network_, list(dict.fromkeys(str(each.message) for each in caught))
        if shape := self._data.image_shape:
            network = network.with_notes(image_shape=shape)
        if not self._limits:
            return Fitted(network, self._n_rows, self._learner.held_back_by_, self._own_figures(network), notes)
        # Joining would copy a signal's windows, which always come in one part.
        parts = self._held
        held = parts[0] if len(parts) == 1 else Rows(*map(np.concatenate, zip(*parts, strict=True)))
        network, figures, more_notes = self._limits.apply(network, held)
        if self._validation:
            figures |= self._own_figures(network)
        return Fitted(network, self._n_rows, self._held_by, figures, notes + more_notes)

    def _fit_learner(self, progress: Progress) -> None:
        learner, data = self._learner, self._data
        if data.parts and isinstance(learner, CountingClassifier):
            parts, groups = self._parts(data.parts(), progress), None
            if self._split_by_groups:
                parts, again = tee(parts)
                groups = (part.groups for part in again if part.groups is not None)
            learner.fit_chunks(data.schema, data.rows, (part.rows for part in parts), self._validation, groups=groups)
            return
        # Only the search has a model before it ends. The other methods make one pass, and are left to finish it.
        if learner.method == "learned":
            progress = self._interrupts.stopping(progress)
        elif data.schema.image_shape:
            progress = self._stopping_filters(progress)
        part = self._to_learn(Part(data.rows, data.groups))
        try:
            learner.fit_rows(data.schema, part.rows, self._validation, progress, groups=part.groups)
        except KeyboardInterrupt:
            if self._interrupts.insisted or not hasattr(learner, "network_"):
                raise

    def _stopping_filters(self, progress: Progress) -> Progress:
        """Filters take minutes to train, and can be stopped at any step."""
        stopping = self._interrupts.stopping(progress)
        return lambda task, done, total: (stopping if task == TRAINING_FILTERS else progress)(task, done, total)

    def _parts(self, parts: Iterable[Part], progress: Progress) -> Iterator[Part]:
        """After an interrupt, the parts end once every class has been counted, unless a rate needs them all."""
        unseen = np.unique(self._data.rows.targets)
        for part in parts:
            progress("Counting", self._n_rows, self._data.n_rows)
            yield self._to_learn(part)
            unseen = np.setdiff1d(unseen, part.rows.targets)
            if self._interrupts.requested and not len(unseen) and not self._limits:
                return

    def _to_learn(self, part: Part) -> Part:
        """The rows to train on. A rate's bias or margin is set on others, which the model has not seen."""
        self._n_rows += len(part.rows.targets)
        if not self._limits or self._validation:
            return part
        if self._data.parts and part.groups is not None and self._split_by_groups:
            is_held = np.isin(part.groups, self._held_groups)
            kept, held, self._held_by = np.flatnonzero(~is_held), np.flatnonzero(is_held), "groups"
        else:
            split = Split.of(*part.rows, None if self._data.parts else part.groups)
            (kept, held), self._held_by = split.hold_back(self._held_share, self._rng), split.by
        self._held.append(part.rows.take(held))
        return Part(part.rows.take(kept), None if part.groups is None else part.groups[kept])

    @cached_property
    def _split_by_groups(self) -> Split | None:
        """For a large file, the split of its sample, if that shows that groups can be held back."""
        if self._data.groups is None:
            return None
        split = Split.of(*self._data.rows, self._data.groups)
        return split if split.by == "groups" else None

    @cached_property
    def _held_groups(self) -> Array:
        """The groups to hold back from every chunk of a large file."""
        assert self._split_by_groups is not None and self._data.groups is not None
        _, held = self._split_by_groups.hold_back(self._held_share, np.random.default_rng(self._seed))
        return np.unique(self._data.groups[held])

    def _own_figures(self, network: Network) -> dict[str, Any]:
        """On the validation file, or else on the rows that the method held back."""
        learner, validation = self._learner, self._validation
        if network.task == "anomaly":
            return {"threshold": int(network.bias[1]), "false_alarm_rate": getattr(learner, "false_alarm_rate_", None)}
        if validation and network.task == "regression":
            result = evaluate_scores(network, network.engine.scores(validation.integers), validation.targets)
            return {f"validation_{key}": result.headline()[key] for key in ("rmse", "r2")}
        if validation:
            decisions = network.engine.decide(validation.integers)
            return {"validation_accuracy": float((decisions == validation.targets).mean())}
        if (score := getattr(learner, "validation_score_", None)) is None:
            return {}
        if network.task == "regression":
            return {"validation_rmse": float(np.mean(vars(learner)["validation_rmse_"])), "validation_r2": score}
        return {"validation_accuracy": score}

    def say_how_validated(self, fitted: Fitted) -> None:
        if fitted.held_back is not None:
            say(f"held back: {HELD_BACK[fitted.held_back]}")
        if (groups := self._data.groups) is not None and fitted.held_back not in (None, "groups", "validation"):
            lost = "a class" if self._data.schema.classes else "a part of the target's range"
            cause = "there is only one" if len(np.unique(groups)) == 1 else f"{lost} would be left with no rows"
            say(f"note: no group can be held back, since {cause}. A new group may do worse than validation suggests.")
        say_notes(fitted.notes)

    def figures(self, fitted: Fitted, test: Dataset | None) -> dict[str, Any]:
        network = fitted.network
        figures: dict[str, Any] = {
            "task": network.task,
            "method": self._learner.method,
            "rows": fitted.n_rows,
            "inputs": len(network.schema.inputs),
        }
        if network.classes:
            figures["classes"] = len(network.classes)
        if isinstance(network.output, Value):
            figures |= {"targets": network.schema.targets, "fraction_bits": network.output.fraction_bits}
        figures |= {"nodes": network.n_nodes, "table_bits": network.table_bits, "seconds": round(self._seconds, 2)}
        if isinstance(stage := network.front_end, Convolutions):
            figures |= {"image_shape": stage.shapes[0], "filters": sum(map(len, stage.layers)), "taps": stage.n_taps}
            if "mirrored" in network.notes:
                figures["mirrored"] = network.notes["mirrored"]
        elif windowing := network.schema.windowing:
            figures |= {"window": windowing.window, "hop": windowing.hop, "rate": windowing.rate}
        if "information_kept" in network.notes:
            figures["information_kept"] = network.notes["information_kept"]
        return figures | fitted.figures | (_test_figures(network, test) if test else {}) | {"hash": network.hash}


def _test_figures(network: Network, test: Dataset) -> dict[str, Any]:
    result = evaluate(network, test.X, test.y)
    note_odd_labels(result)
    figures = result.headline()
    if isinstance(result, AlarmEvaluation):  # The plain name is that of the held-back rows' rate.
        return {("test_" + key if key == "false_alarm_rate" else key): value for key, value in figures.items()}
    if isinstance(result, ValueEvaluation) and len(result.targets) > 1:
        figures["rmse_by_target"] = [each["rmse"] for each in result.per_target]
    return figures
