"""The output that picks the nearest template by Tanimoto distance."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self, final

import numpy as np

from ramnet.errors import InputError
from ramnet.integers import Array, Range, exact
from ramnet.stages.output import Output
from ramnet.stages.stage import Saved


@final
@dataclass(frozen=True)
class Tanimoto(Output):
    """The class whose template is nearest by Tanimoto distance wins, and the lowest class index wins a tie.

    Score c is the number of ones, s, that the sample shares with class c's template. One more score, the last, is the
    sample's own number of ones, n. With t ones in the template, the distance is 1 − s / (n + t − s). It falls as
    s / (n + t) rises, so those ratios are compared, by cross-multiplying. Where n + t is 0 the two empty patterns are
    equal, and the ratio counts as 1 / 1.

    Parameters
    ----------
    template_sizes : sequence of int or None
        For each class, the number of ones in its template. A class that has None has no template, and never wins.

    Examples
    --------
    >>> import numpy as np
    >>> Tanimoto([9, 2]).apply(np.array([[3, 2, 3]])).tolist()  # 2 of 3 bits in all is nearer than 3 of 9.
    [1]
    """

    kind = "Tanimoto"
    template_sizes: tuple[int | None, ...]

    def __post_init__(self) -> None:
        sizes = [None if size is None else int(exact(size, "a template's size")) for size in self.template_sizes]
        object.__setattr__(self, "template_sizes", tuple(sizes))
        if not self.templates or not all(0 <= size < 2**31 for size in self.templates.values()):
            raise InputError("a Tanimoto output needs at least one template, and sizes from 0 to 2**31 - 1.")

    @property
    def templates(self) -> dict[int, int]:
        """The size of each template, by class index."""
        return {index: size for index, size in enumerate(self.template_sizes) if size is not None}

    def score_names(self, names: Sequence[object]) -> list[str]:
        return [*super().score_names(names), "sample_ones"]

    def output_ranges(self, inputs: Sequence[Range]) -> list[Range]:
        if len(inputs) != len(self.template_sizes) + 1 or min(lowest for lowest, _ in inputs) < 0:
            raise InputError("a Tanimoto output needs a template size for each class, and scores of 0 or more.")
        return [(0, len(self.template_sizes) - 1)]

    def _ratios(self, scores: Array) -> tuple[Array, Array]:
        """(samples, classes) numerators and denominators. A class with no template has -1 / 1."""
        numerators = np.full((len(scores), len(self.template_sizes)), -1, dtype=np.int64)
        denominators = np.ones_like(numerators)
        for index, size in self.templates.items():
            total = scores[:, -1].astype(np.int64) + size
            numerators[:, index] = np.where(total == 0, 1, scores[:, index])
            denominators[:, index] = np.maximum(total, 1)
        return numerators, denominators

    def apply(self, inputs: Array) -> Array:
        numerators, denominators = self._ratios(inputs)
        rows, best = np.arange(len(inputs)), np.zeros(len(inputs), dtype=np.int64)
        for index in range(1, len(self.template_sizes)):
            wins = numerators[:, index] * denominators[rows, best] > numerators[rows, best] * denominators[:, index]
            best[wins] = index
        return best

    def merits(self, scores: Array) -> Array:
        """The ratios as floats. They only steer and illustrate: `apply` is exact."""
        return np.asarray(np.divide(*self._ratios(scores)))

    def describe(self) -> str:
        return "the class whose template is nearest by Tanimoto distance wins"

    def save(self) -> Saved:
        return Saved({"template_sizes": list(self.template_sizes)}, {})

    @classmethod
    def load(cls, saved: Saved) -> Self:
        return cls(saved.settings["template_sizes"])
