"""The output for regression: the scores are the answer."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self, final

import numpy as np

from ramnet.errors import InputError
from ramnet.integers import Array, Range, exact, magnitude
from ramnet.stages.output import Output
from ramnet.stages.stage import Saved

MOST_FRACTION_BITS = 990
"""Either way, a 32-bit score then stays within the range of a float."""


@final
@dataclass(frozen=True)
class Value(Output):
    """Each target has a score, which is its value in signed fixed point. The decision is always 0.

    Parameters
    ----------
    fraction_bits : sequence of int
        For each target: its value is score / 2**fraction_bits. It may be negative.

    Examples
    --------
    >>> import numpy as np
    >>> Value([2, -3]).values(np.array([[-5, 4]])).tolist()
    [[-1.25, 32.0]]
    """

    kind = "value"
    task = "regression"
    decision_name = "zero"
    always_gives_scores = True
    fraction_bits: tuple[int, ...]

    def __post_init__(self) -> None:
        bits = exact(self.fraction_bits, "a value's fraction bits")
        if bits.ndim != 1 or not len(bits) or magnitude(bits) > MOST_FRACTION_BITS:
            raise InputError(f"a value output needs fraction bits for each target, within ±{MOST_FRACTION_BITS}.")
        object.__setattr__(self, "fraction_bits", tuple(bits.tolist()))

    def score_names(self, names: Sequence[object]) -> list[str]:
        return ["value"] if len(names) == 1 else [f"value_{name}" for name in names]

    def output_ranges(self, inputs: Sequence[Range]) -> list[Range]:
        if len(inputs) != len(self.fraction_bits):
            raise InputError(f"a value output needs fraction bits for each of the {len(inputs)} targets.")
        return [(0, 0)]

    def apply(self, inputs: Array) -> Array:
        return np.zeros(len(inputs), dtype=np.int64)

    def values(self, scores: Array) -> Array:
        """(samples, targets) floats in the targets' own units. They are exact."""
        return np.asarray(np.ldexp(scores.astype(np.float64), np.negative(self.fraction_bits)))

    def merits(self, scores: Array) -> Array:
        return np.zeros((len(scores), 1), dtype=np.int64)

    def describe(self) -> str:
        return f"each score is a value in fixed point, with {', '.join(map(str, self.fraction_bits))} fraction bits"

    def save(self) -> Saved:
        return Saved({"fraction_bits": list(self.fraction_bits)}, {})

    @classmethod
    def load(cls, saved: Saved) -> Self:
        return cls(saved.settings["fraction_bits"])
