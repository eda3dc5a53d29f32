"""Training rows, as the methods are given them."""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from ramnet.network import Array, Schema
from ramnet.network.columns import Table

MakeCopies = Callable[[slice | Array, np.random.Generator], Array]
"""It gives the integers of an altered copy of each of these rows."""


class Rows(NamedTuple):
    """Training rows as the hardware will see them, after input conversion.

    Parameters
    ----------
    integers : ndarray of shape (rows, inputs)
        What the port carries. For a signal they are `Windows`.
    targets : ndarray of shape (rows,)
        What is to be learned. For a classifier these are indices into the schema's classes, and for a regressor
        (rows, targets) floats.

    Examples
    --------
    >>> from ramnet import Schema
    >>> from ramnet.learn.base import Rows
    >>> rows = Rows.of(Schema.uniform(1, ["no", "yes"]), [[7], [300]], ["yes", "no"])
    >>> rows.integers.tolist(), rows.targets.tolist()
    ([[7], [255]], [1, 0])
    """

    integers: Array
    targets: Array

    @classmethod
    def of(cls, schema: Schema, X: Table, y: ArrayLike) -> Self:
        """From raw columns and class labels."""
        return cls(schema.convert(X).integers, schema.class_indices(y))

    def take(self, rows: Array | slice) -> "Rows":
        return Rows(self.integers[rows], self.targets[rows])
