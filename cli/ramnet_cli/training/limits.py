"""The rates that a classifier is held to after training, on rows that it has not learned."""

from dataclasses import dataclass
from typing import Any, Self

from ramnet import InputError, Network, Schema
from ramnet.learn.base import Rows
from ramnet.learn.false_alarms import check_rate, limit_false_alarms
from ramnet.learn.unknown import check_class_names, check_unknown_rate, limit_unknown
from ramnet.metrics import Evaluation
from ramnet.stages.output import Task


@dataclass(frozen=True)
class RateLimits:
    """`--max-false-alarm` with `--positive`, and `--unknown`."""

    false_alarms: float | None
    positive: str | None
    unknown: float | None

    @classmethod
    def of(cls, task: Task, false_alarms: float | None, positive: str | None, unknown: float | None) -> Self | None:
        """None if there are none. A detector of anomalies keeps to its own false-alarm rate."""
        if false_alarms is not None:
            check_rate(false_alarms)
        given = {"--positive": positive, "--unknown": unknown}
        if task != "anomaly":
            given["--max-false-alarm"] = false_alarms
        if not (flags := [flag for flag, value in given.items() if value is not None]):
            return None
        if task != "classification":
            hint = "; --normal names the normal label" if (task, flags[0]) == ("anomaly", "--positive") else ""
            raise InputError(f"{flags[0]} does not apply to --task {task}. Leave it out{hint}.")
        if (false_alarms is None) != (positive is None):
            raise InputError("--max-false-alarm and --positive go together. Give both, or --task anomaly.")
        if unknown is not None:
            check_unknown_rate(unknown)
        return cls(false_alarms, positive, unknown)

    def check(self, schema: Schema) -> None:
        """Refuse before training what would be refused after it."""
        if self.positive is not None:
            schema.class_indices([self.positive])
        if self.unknown is not None:
            check_class_names(schema.classes)

    def apply(self, network: Network, held: Rows) -> tuple[Network, dict[str, Any], list[str]]:
        """The network that keeps to the rates, its figures on the held-back rows, and notes for the user."""
        figures: dict[str, Any] = {}
        notes = []
        if self.false_alarms is not None and self.positive is not None:
            rates = limit_false_alarms(network, *held, self.positive, self.false_alarms)
            network = rates.network
            figures |= {"false_alarm_rate": rates.false_alarm_rate, "detection_rate": rates.detection_rate}
            if 0 < self.false_alarms * (rates.n_negatives + 1) < 1:
                notes.append(
                    f"{rates.n_negatives:,} held-back rows raise no alarm, but are too few to show so low a rate"
                )
        if self.unknown is not None:
            network = limit_unknown(network, held.integers, self.unknown)
            figures["margin"] = int(network.bias[-1])
            if 0 < self.unknown * (len(held.targets) + 1) < 1:
                notes.append(
                    f"{len(held.targets):,} held-back rows are too few to show so low a rate, so the margin is 0 and "
                    'the model never answers "unknown". Give more rows, a --validation file or a higher rate'
                )
            if len(held.targets):
                figures |= self._unknown_figures(network, held)
        return network, figures, notes

    def _unknown_figures(self, network: Network, held: Rows) -> dict[str, Any]:
        decisions = network.engine.decide(held.integers)
        result = Evaluation.of_indices(network.classes, held.targets, decisions)
        figures = {
            "validation_unknown_rate": result.unknown_rate,
            "validation_answered_accuracy": result.answered_accuracy,
        }
        if self.positive is not None:  # Some alarms have become "unknown".
            index = network.schema.class_indices([self.positive])[0]
            for key, rows in ("false_alarm_rate", held.targets != index), ("detection_rate", held.targets == index):
                figures[key] = float((decisions[rows] == index).mean()) if rows.any() else None
        return figures
