"""The output of WiSARD that raises the bleach, for each sample, until one class leads alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self, final

import numpy as np

from ramnet import limits
from ramnet.errors import InputError
from ramnet.integers import Array, Range
from ramnet.stages.output import Output
from ramnet.stages.stage import Saved


@final
@dataclass(frozen=True)
class Bleaching(Output):
    """Each class has a score at each level. The class that first leads alone, from level 1 up, wins.

    If the lead is shared at every level, the first level decides, and the lowest class index wins the tie. The scores
    are in order of level and then class. `NodeTable.bleached` makes the tables for them from counts.

    Parameters
    ----------
    levels : int

    Examples
    --------
    >>> import numpy as np
    >>> scores = np.array([[9, 9, 8,  4, 5, 7], [3, 9, 9,  2, 2, 2]])
    >>> Bleaching(levels=2).apply(scores).tolist()
    [2, 1]
    """

    kind = "bleaching"
    levels: int

    def __post_init__(self) -> None:
        object.__setattr__(self, "levels", limits.check_levels(self.levels))

    def score_names(self, names: Sequence[object]) -> list[str]:
        limits.check_levels(self.levels, max(len(names), 1))
        return [f"score_{label}_level{level}" for level in range(1, self.levels + 1) for label in names]

    def output_ranges(self, inputs: Sequence[Range]) -> list[Range]:
        if len(inputs) % self.levels:
            raise InputError(f"a bleaching output needs a score for each class at each of its {self.levels} levels.")
        return [(0, len(inputs) // self.levels - 1)]

    def _by_level(self, scores: Array) -> Array:
        return scores.reshape(len(scores), self.levels, scores.shape[1] // self.levels)

    def deciding_levels(self, scores: Array) -> Array:
        """For each sample, the level from 1 at which one class first leads alone, or 0 if a tie is left."""
        by_level = self._by_level(scores)
        is_clear = (by_level == by_level.max(axis=2, keepdims=True)).sum(axis=2) == 1
        return np.asarray(np.where(is_clear.any(axis=1), is_clear.argmax(axis=1) + 1, 0))

    def merits(self, scores: Array) -> Array:
        """The scores at the level that decides."""
        levels = self.deciding_levels(scores).clip(min=1)
        return np.asarray(self._by_level(scores)[np.arange(len(scores)), levels - 1], dtype=np.int64)

    def apply(self, inputs: Array) -> Array:
        return np.asarray(self.merits(inputs).argmax(axis=1))

    def describe(self) -> str:
        return f"the bleach rises until one class leads alone, to level {self.levels:,} at most"

    def save(self) -> Saved:
        return Saved({"levels": self.levels}, {})

    @classmethod
    def load(cls, saved: Saved) -> Self:
        return cls(saved.settings["levels"])
