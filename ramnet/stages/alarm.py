"""The output for anomalies: an alarm when a sample is too strange."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self, final

import numpy as np

from ramnet.integers import Array, Range
from ramnet.stages.output import Output
from ramnet.stages.stage import Saved


@final
@dataclass(frozen=True)
class Alarm(Output):
    """There are two scores: how strange the sample is, and a threshold. The decision is 1 if the first is the greater.

    The threshold is a score that no node adds to. So it is a bias, which a reloadable core can be given anew.

    Examples
    --------
    >>> import numpy as np
    >>> Alarm().apply(np.array([[40, 40], [41, 40]])).tolist()
    [0, 1]
    """

    kind = "alarm"
    task = "anomaly"
    decision_name = "alarm"
    always_gives_scores = True

    def score_names(self, names: Sequence[object]) -> list[str]:
        return ["score", "threshold"]

    def answers(self, classes: Sequence[Any]) -> tuple[Any, ...]:
        return "normal", "anomaly"

    def output_ranges(self, inputs: Sequence[Range]) -> list[Range]:
        return [(0, 1)]

    def apply(self, inputs: Array) -> Array:
        return np.asarray(inputs[:, 0] > inputs[:, 1], dtype=np.int64)

    def merits(self, scores: Array) -> Array:
        return scores[:, ::-1].astype(np.int64)

    def describe(self) -> str:
        return "a score above the threshold raises the alarm"

    def save(self) -> Saved:
        return Saved({}, {})

    @classmethod
    def load(cls, saved: Saved) -> Self:
        return cls()
