"""An integer matrix ahead of the encoder."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self, final

import numpy as np
from numpy.typing import ArrayLike

from ramnet.errors import InputError, LimitError
from ramnet.integers import Array, Range, exact
from ramnet.stages.stage import Saved, Stage


@final
@dataclass(frozen=True, eq=False, init=False)
class Projection(Stage):
    """Weighted sums of the inputs, for the encoder to test: (matrix · inputs + offset) >> shift, rounded down.

    Parameters
    ----------
    matrix : array of shape (values, inputs)
    offset : array of shape (values,)
    shift : int, from 0 to 63

    Examples
    --------
    >>> import numpy as np
    >>> Projection([[1, -1]], [0], shift=1).apply(np.array([[9, 2], [2, 9]])).tolist()
    [[3], [-4]]
    """

    kind = "projection"
    reads = ("integers", "pooled")
    gives = "values"
    matrix: Array
    offset: Array
    shift: int

    def __init__(self, matrix: ArrayLike, offset: ArrayLike, shift: int = 0) -> None:
        vars(self).update(matrix=exact(matrix, "the matrix"), offset=exact(offset, "the offset"), shift=int(shift))
        if self.matrix.ndim != 2 or not self.matrix.size or self.offset.shape != self.matrix.shape[:1]:
            raise InputError("a projection needs a (values, inputs) matrix and one offset for each value.")
        if object in (self.matrix.dtype, self.offset.dtype) or not 0 <= self.shift < 64:
            raise InputError("a projection's numbers must fit 64 bits, and its shift must be from 0 to 63.")

    def sum_ranges(self, inputs: Sequence[Range]) -> list[Range]:
        """The range of each sum before the shift. Sums that could pass 64 bits are refused."""
        if len(inputs) != self.matrix.shape[1]:
            raise InputError(f"the projection takes {self.matrix.shape[1]} inputs, but the schema has {len(inputs)}.")
        ends = self.matrix.astype(object)[:, :, None] * np.array(inputs, dtype=object)
        lowest, highest = (end.sum(axis=1) + self.offset.astype(object) for end in (ends.min(axis=2), ends.max(axis=2)))
        if lowest.min() < -(2**63) or highest.max() >= 2**63:
            raise LimitError("the projection's sums could pass 64 bits. Use narrower inputs or smaller weights.")
        return list(zip(lowest, highest, strict=True))

    def output_ranges(self, inputs: Sequence[Range]) -> list[Range]:
        return [(lowest >> self.shift, highest >> self.shift) for lowest, highest in self.sum_ranges(inputs)]

    def apply(self, inputs: Array) -> Array:
        # Partial sums may wrap, since each whole sum fits 64 bits.
        if inputs.dtype == object:
            sums = (inputs @ self.matrix.T.astype(object) + self.offset.astype(object)).astype(np.int64)
        else:
            sums = inputs.astype(np.int64) @ self.matrix.T + self.offset
        return np.asarray(sums >> self.shift)

    def describe(self) -> str:
        return f"{len(self.matrix):,} values, each a weighted sum of {self.matrix.shape[1]:,} inputs"

    def save(self) -> Saved:
        return Saved({"shift": self.shift}, {"matrix": self.matrix, "offset": self.offset})

    @classmethod
    def load(cls, saved: Saved) -> Self:
        return cls(saved.tensors["matrix"], saved.tensors["offset"], saved.settings["shift"])

    def to_json(self) -> dict[str, Any]:
        return {"projection": {"matrix": self.matrix.tolist(), "offset": self.offset.tolist(), "shift": self.shift}}
