"""Fitting the learner, setting the alarm's bias, and gathering the figures."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import tee
from typing import Any, Self

import numpy as np

from ramnet import InputError, LearnedNTupleClassifier, Network
from ramnet.data import Dataset
from ramnet.learn.base import NetworkClassifier, Rows
from ramnet.learn.counting import CountingClassifier
from ramnet.learn.false_alarms import check_rate, limit_false_alarms
from ramnet.learn.split import Split
from ramnet.metrics import Evaluation
from ramnet.network import Array
from ramnet.progress import Progress
from ramnet_cli.console import progress_bar, say
from ramnet_cli.interrupts import Interrupts
from ramnet_cli.training.data import Part, TrainingData

ALARM_SHARE, MOST_ALARM_ROWS = 0.25, 200_000
HELD_BACK = {
    "validation": "the --validation file",
    "groups": "whole groups",
    "stretches": "whole stretches of rows, since neighbouring rows are alike",
    "rows": "random rows",
}


@dataclass(frozen=True)
class FalseAlarms:
    rate: float
    positive: str

    @classmethod
    def of(cls, rate: float | None, positive: str | None) -> Self | None:
        if rate is None and positive is None:
            return None
        if rate is None or positive is None:
            raise InputError("--max-false-alarm and --positive go together. Give both.")
        check_rate(rate)
        return cls(rate, positive)


class TrainingRun:
    """One learner and its data. `fit` gives the network, and `figures` then describes it."""

    def __init__(
        self,
        learner: NetworkClassifier,
        data: TrainingData,
        alarms: FalseAlarms | None,
        seed: int,
        validation: Rows | None,
        interrupts: Interrupts,
    ) -> None:
        self._learner, self._data, self._alarms, self._validation = learner, data, alarms, validation
        self._seed, self._interrupts, self._seconds = seed, interrupts, 0.0
        self._alarm_share = min(ALARM_SHARE, MOST_ALARM_ROWS / data.n_rows)
        if alarms:
            data.schema.class_indices([alarms.positive])
        if "image_shape" in learner.get_params():
            learner.set_params(image_shape=data.image_shape)

    def fit(self) -> Network:
        """The finished network or, after an interrupt, the best so far."""
        self._rng, self._n_rows = np.random.default_rng(self._seed), 0
        self._held = [self._validation] if self._validation else []
        self._alarm_split = "validation"
        start = time.perf_counter()
        with progress_bar() as progress:
            self._fit_learner(progress)
        self._seconds += time.perf_counter() - start
        network = self._learner.network_
        if shape := self._data.image_shape:
            network = network.replace(notes={**network.notes, "image_shape": shape})
        return self._limit_alarms(network, self._alarms) if self._alarms else network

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
        if isinstance(learner, LearnedNTupleClassifier):
            progress = self._interrupts.stopping(progress)
        part = self._to_learn(Part(data.rows, data.groups))
        try:
            learner.fit_rows(data.schema, part.rows, self._validation, progress, groups=part.groups)
        except KeyboardInterrupt:
            if self._interrupts.insisted:
                raise

    def _parts(self, parts: Iterable[Part], progress: Progress) -> Iterator[Part]:
        """After an interrupt, the parts end once every class has been counted, unless an alarm needs them all."""
        unseen = np.unique(self._data.rows.targets)
        for part in parts:
            progress("Counting", self._n_rows, self._data.n_rows)
            yield self._to_learn(part)
            unseen = np.setdiff1d(unseen, part.rows.targets)
            if self._interrupts.requested and not len(unseen) and not self._alarms:
                return

    def _to_learn(self, part: Part) -> Part:
        """The rows to train on. An alarm's bias is set on others, which the model has not seen."""
        self._n_rows += len(part.rows.targets)
        if not self._alarms or self._validation:
            return part
        if self._data.parts and part.groups is not None and self._split_by_groups:
            is_held = np.isin(part.groups, self._alarm_groups)
            kept, held, self._alarm_split = np.flatnonzero(~is_held), np.flatnonzero(is_held), "groups"
        else:
            split = Split.of(*part.rows, None if self._data.parts else part.groups)
            (kept, held), self._alarm_split = split.hold_back(self._alarm_share, self._rng), split.by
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
    def _alarm_groups(self) -> Array:
        """The groups to hold back from every chunk of a large file."""
        assert self._split_by_groups is not None and self._data.groups is not None
        _, held = self._split_by_groups.hold_back(self._alarm_share, np.random.default_rng(self._seed))
        return np.unique(self._data.groups[held])

    def _limit_alarms(self, network: Network, wanted: FalseAlarms) -> Network:
        # Joining would copy a signal's windows, which always come in one part.
        held = self._held
        integers, targets = held[0] if len(held) == 1 else map(np.concatenate, zip(*held, strict=True))
        self._rates = limit_false_alarms(network, integers, targets, wanted.positive, wanted.rate)
        return self._rates.network

    @property
    def held_back(self) -> str | None:
        """What the figures were measured on, or the method tuned itself on: a key of `HELD_BACK`."""
        return self._alarm_split if self._alarms else self._learner.held_back_by_

    def say_how_validated(self) -> None:
        if self.held_back is None:
            return
        say(f"held back: {HELD_BACK[self.held_back]}")
        if (groups := self._data.groups) is not None and self.held_back not in ("groups", "validation"):
            cause = "there is only one" if len(np.unique(groups)) == 1 else "a class would be left with no rows"
            say(f"note: no group can be held back, since {cause}. A new group may do worse than validation suggests.")
        if self._alarms and 0 < self._alarms.rate * (self._rates.n_negatives + 1) < 1:
            n_rows = self._rates.n_negatives
            say(f"note: {n_rows:,} held-back rows raise no alarm, but are too few to show so low a rate")

    def figures(self, network: Network, test: Dataset | None) -> dict[str, Any]:
        figures: dict[str, Any] = {
            "method": self._learner.method,
            "rows": self._n_rows,
            "inputs": len(network.schema.inputs),
            "classes": len(network.classes),
            "nodes": network.n_nodes,
            "table_bits": network.table_bits,
            "seconds": round(self._seconds, 2),
        }
        if windowing := network.schema.windowing:
            figures |= {"window": windowing.window, "hop": windowing.hop, "rate": windowing.rate}
        if "information_kept" in network.notes:
            figures["information_kept"] = network.notes["information_kept"]
        if self._alarms:
            figures |= {"false_alarm_rate": self._rates.false_alarm_rate, "detection_rate": self._rates.detection_rate}
        if self._validation:
            decisions = network.engine.decide(self._validation.integers)
            figures["validation_accuracy"] = float((decisions == self._validation.targets).mean())
        elif (score := getattr(self._learner, "validation_score_", None)) is not None and not self._alarms:
            figures["validation_accuracy"] = score
        if test:
            result = Evaluation.of(network, test.X, test.y)
            figures |= {"accuracy": result.accuracy, "balanced_accuracy": result.balanced_accuracy}
        return figures | {"hash": network.hash}
