"""The output that answers "unknown" unless one class leads enough."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self, final

import numpy as np

from ramnet.integers import Array, Range
from ramnet.stages.output import Output
from ramnet.stages.stage import Saved

UNKNOWN = "unknown"


@final
@dataclass(frozen=True)
class ClearLead(Output):
    """The highest score wins if it leads the next by the margin or more. Otherwise the answer is "unknown".

    "Unknown" has the index after the last class. The margin is one more score, the last, which no node adds to. So it
    is a bias, which a reloadable core can be given anew. The lowest class index wins a tie.

    Examples
    --------
    >>> import numpy as np
    >>> ClearLead().apply(np.array([[3, 9, 7, 2], [3, 9, 8, 2]])).tolist()
    [1, 3]
    """

    kind = "clear lead"

    def score_names(self, names: Sequence[object]) -> list[str]:
        return [*super().score_names(names), "margin"]

    def answers(self, classes: Sequence[Any]) -> tuple[Any, ...]:
        return *classes, UNKNOWN

    def output_ranges(self, inputs: Sequence[Range]) -> list[Range]:
        return [(0, len(inputs) - 1)]

    def apply(self, inputs: Array) -> Array:
        scores = self.merits(inputs)
        ordered = np.sort(scores, axis=1)
        is_clear = ordered[:, -1] - ordered[:, -2] >= inputs[:, -1]
        return np.asarray(np.where(is_clear, scores.argmax(axis=1), scores.shape[1]))

    def merits(self, scores: Array) -> Array:
        return scores[:, :-1].astype(np.int64)

    def describe(self) -> str:
        return 'the highest score wins if it leads by the margin, and else the answer is "unknown"'

    def save(self) -> Saved:
        return Saved({}, {})

    @classmethod
    def load(cls, saved: Saved) -> Self:
        return cls()
