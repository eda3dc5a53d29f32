"""The usual output: the class with the highest score wins."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self, final

import numpy as np

from ramnet.integers import Array, Range
from ramnet.stages.output import Output
from ramnet.stages.stage import Saved


@final
@dataclass(frozen=True)
class HighestScore(Output):
    """Each class has a score. The highest wins, and the lowest class index wins a tie.

    Examples
    --------
    >>> import numpy as np
    >>> HighestScore().apply(np.array([[3, 7, 7], [-5, -2, -9]])).tolist()
    [1, 1]
    """

    kind = "highest score"

    def output_ranges(self, inputs: Sequence[Range]) -> list[Range]:
        return [(0, len(inputs) - 1)]

    def apply(self, inputs: Array) -> Array:
        return np.asarray(inputs.argmax(axis=1))

    def merits(self, scores: Array) -> Array:
        return scores.astype(np.int64)

    def describe(self) -> str:
        return "the class with the highest score wins"

    def save(self) -> Saved:
        return Saved({}, {})

    @classmethod
    def load(cls, saved: Saved) -> Self:
        return cls()
