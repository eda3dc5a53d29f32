"""How near predicted values are to the true ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ramnet.errors import InputError
from ramnet.network import Array


@dataclass(frozen=True, eq=False)
class ValueEvaluation:
    """The errors of a regression. With several targets, `rmse`, `mae` and `r2` are the means of theirs.

    Attributes
    ----------
    targets : tuple of str
    true, predicted : ndarray of shape (rows, targets)

    Examples
    --------
    >>> result = ValueEvaluation.of_values(["mass"], [1, 2, 3, 4], [1, 2, 3, 6])
    >>> result.rmse, result.mae, round(result.r2, 2)
    (1.0, 0.5, 0.2)
    """

    targets: tuple[str, ...]
    true: Array
    predicted: Array

    @classmethod
    def of_values(cls, targets: Sequence[str], true: ArrayLike, predicted: ArrayLike) -> Self:
        found = np.asarray(predicted, dtype=np.float64).reshape(-1, len(targets))
        given = np.asarray(true, dtype=np.float64)
        if given.size != found.size or not np.isfinite(given).all():
            raise InputError(f"give a finite number for each of the {len(found):,} rows and {len(targets)} targets.")
        return cls(tuple(targets), given.reshape(found.shape), found)

    @property
    def n_rows(self) -> int:
        return len(self.true)

    @cached_property
    def per_target(self) -> list[dict[str, Any]]:
        """Each target's RMSE, MAE and R². A target that is the same in every row has no R²."""
        return [
            {"target": name} | _errors(true, predicted)
            for name, true, predicted in zip(self.targets, self.true.T, self.predicted.T, strict=True)
        ]

    @property
    def rmse(self) -> float:
        return float(np.mean([each["rmse"] for each in self.per_target]))

    @property
    def mae(self) -> float:
        return float(np.mean([each["mae"] for each in self.per_target]))

    @property
    def r2(self) -> float | None:
        defined = [each["r2"] for each in self.per_target if each["r2"] is not None]
        return float(np.mean(defined)) if defined else None

    def headline(self) -> dict[str, Any]:
        return {"rmse": self.rmse, "mae": self.mae, "r2": self.r2}

    def figures(self) -> dict[str, Any]:
        """Everything, as plain data."""
        return self.headline() | {"rows": self.n_rows, "targets": self.per_target}


def _errors(true: Array, predicted: Array) -> dict[str, float | None]:
    # Squares of the largest and the smallest floats would overflow or vanish. A power of two changes no digit.
    exponent = np.frexp(max(np.abs(true).max(), np.abs(predicted).max()))[1]
    true, predicted = np.ldexp(true, -exponent), np.ldexp(predicted, -exponent)
    squared, variance = np.mean((predicted - true) ** 2), true.var()
    return {
        "rmse": float(np.ldexp(np.sqrt(squared), exponent)),
        "mae": float(np.ldexp(np.abs(predicted - true).mean(), exponent)),
        "r2": float(1 - squared / variance) if variance and true.min() < true.max() else None,
    }
