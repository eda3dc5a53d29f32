"""Fitting the learner, setting the alarm's bias, and gathering the figures."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ramnet import InputError, Network
from ramnet.data import Dataset
from ramnet.learn.base import NetworkClassifier, Rows
from ramnet.learn.counting import CountingClassifier
from ramnet.learn.false_alarms import check_rate, limit_false_alarms
from ramnet.learn.split import hold_back
from ramnet.metrics import Evaluation
from ramnet.progress import Progress
from ramnet_cli.console import progress_bar, say
from ramnet_cli.training.data import TrainingData

ALARM_SHARE, MOST_ALARM_ROWS = 0.25, 200_000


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


class Run:
    def __init__(
        self,
        learner: NetworkClassifier,
        data: TrainingData,
        alarms: FalseAlarms | None,
        seed: int,
        validation: Rows | None,
        test: Dataset | None,
    ) -> None:
        self._learner, self._data, self._alarms, self._validation, self._test = learner, data, alarms, validation, test
        self._rng = np.random.default_rng(seed)
        self._held = [validation] if validation else []
        if alarms:
            data.schema.class_indices([alarms.positive])
        if "image_shape" in learner.get_params():
            learner.set_params(image_shape=data.image_shape)

    def fit(self) -> bool:
        """Whether it ran to its end. If it was interrupted before there was any model, the interrupt goes on."""
        learner, data, start = self._learner, self._data, time.perf_counter()
        try:
            with progress_bar() as progress:
                if data.parts and isinstance(learner, CountingClassifier):
                    learner.fit_chunks(data.schema, data.rows, self._parts(data.parts(), progress), self._validation)
                else:
                    learner.fit_rows(data.schema, self._kept(data.rows), self._validation, progress)
        except KeyboardInterrupt:
            if not hasattr(learner, "network_"):
                raise
            return False
        finally:
            self._seconds = time.perf_counter() - start
        return True

    def _parts(self, parts: Iterable[Rows], progress: Progress) -> Iterator[Rows]:
        done = 0
        for rows in parts:
            progress("Counting", done, self._data.n_rows)
            done += len(rows.targets)
            yield self._kept(rows)

    def _kept(self, rows: Rows) -> Rows:
        """The rows to train on. An alarm's bias is set on others, which the model has not seen."""
        if not self._alarms or self._validation:
            return rows
        kept, held = hold_back(rows.targets, min(ALARM_SHARE, MOST_ALARM_ROWS / self._data.n_rows), self._rng)
        self._held.append(rows.take(held))
        return rows.take(kept)

    def result(self) -> tuple[Network, dict[str, Any]]:
        network = self._learner.network_
        if shape := self._data.image_shape:
            network = network.replace(notes={**network.notes, "image_shape": shape})
        figures: dict[str, Any] = {
            "method": self._learner.method,
            "rows": self._data.n_rows,
            "inputs": len(network.schema.inputs),
            "classes": len(network.classes),
            "nodes": network.n_nodes,
            "table_bits": network.table_bits,
            "seconds": round(self._seconds, 2),
        }
        if "information_kept" in network.notes:
            figures["information_kept"] = network.notes["information_kept"]
        if self._alarms:
            network = self._limit_alarms(network, self._alarms, figures)
        if self._validation:
            decisions = network.engine.scores(self._validation.integers).argmax(axis=1)
            figures["validation_accuracy"] = float((decisions == self._validation.targets).mean())
        elif (score := getattr(self._learner, "validation_score_", None)) is not None and not self._alarms:
            figures["validation_accuracy"] = score
        if self._test:
            result = Evaluation.of(network, self._test.X, self._test.y)
            figures |= {"accuracy": result.accuracy, "balanced_accuracy": result.balanced_accuracy}
        return network, figures | {"hash": network.hash}

    def _limit_alarms(self, network: Network, wanted: FalseAlarms, figures: dict[str, Any]) -> Network:
        integers, targets = (np.concatenate(parts) for parts in zip(*self._held, strict=True))
        alarms = limit_false_alarms(network, integers, targets, wanted.positive, wanted.rate)
        if 0 < wanted.rate * (alarms.n_negatives + 1) < 1:
            say(f"note: {alarms.n_negatives:,} held-back rows raise no alarm, but are too few to show so low a rate")
        figures |= {"false_alarm_rate": alarms.false_alarm_rate, "detection_rate": alarms.detection_rate}
        return alarms.network
