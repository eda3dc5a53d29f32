"""What all regressors share: the targets' checks, their names, and the fixed point of the values."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score, root_mean_squared_error

from ramnet import limits
from ramnet.errors import InputError
from ramnet.front_ends.examples import Examples
from ramnet.front_ends.signal import Choice, SignalFrontEnd
from ramnet.learn import signals
from ramnet.learn.estimator import NetworkEstimator, Rows
from ramnet.learn.split import Split
from ramnet.network import Array, Network, Node, Schema
from ramnet.network.columns import Table
from ramnet.progress import Progress
from ramnet.schema_fitting import fit_schema
from ramnet.stages import Value
from ramnet.stages.value import MOST_FRACTION_BITS

MOST_STRATA, STRATUM_ROWS = 10, 20
HELD_BACK = 0.2
VALUE_BITS = limits.SCORE_BITS - 4
"""A target takes at most this many bits of a score. The rest is its sign, and room for the nodes' extremes."""
FEWEST_STEPS = 16
"""A target's range must span this many steps of the finest fixed point that holds it."""


class NetworkRegressor(RegressorMixin, NetworkEstimator):
    """A learner of values. Its `Rows` have (rows, targets) floats, and its network a `Value` output."""

    task = "regression"
    fraction_bits: Sequence[int] | int | None
    validation_score_: float | None
    validation_rmse_: Array | None

    def fit_schema(self, X: Table, y: ArrayLike, *, input_bits: int | None = None, signed: bool = False) -> Schema:
        """The schema that `fit` would use if it were given none. Targets are named after `y`'s columns."""
        return replace(fit_schema(X, input_bits=input_bits, signed=signed), targets=target_names(y))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def score(self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """R² on these rows or, for a signal, on its windows. Several targets count equally."""
        if self.front_end is not None:
            self._check(X)
            assert self.schema_.windowing
            X, y, _ = signals.cut_labelled(X, y, None, self.schema_.windowing, varying=True)
        return float(super().score(X, y, sample_weight))

    def _choose_front_end(self, setting: SignalFrontEnd, examples: Examples, rows: Rows, progress: Progress) -> Choice:
        return setting.choose_for_targets(examples, rows.targets, progress)

    def _learn_signal(
        self, schema: Schema, rows: Rows, validation: Rows | None, groups: Array | None, progress: Progress
    ) -> None:
        """A front end has seen its windows' targets, so the validation figures come from a first fit without some."""
        if validation is not None or not isinstance(self.front_end, SignalFrontEnd):
            return super()._learn_signal(schema, rows, validation, groups, progress)
        split = Split.of(rows.integers, self._strata(rows.targets), groups)
        kept, held = split.hold_back(HELD_BACK, np.random.default_rng(self._draw_seed()))
        score = rmse = None
        if len(held) > 1 and np.ptp(rows.targets[kept], axis=0).all():
            super()._learn_signal(schema, rows.take(kept), None, None if groups is None else groups[kept], progress)
            output = self.network_.output
            assert isinstance(output, Value)
            predicted = output.values(self.network_.engine.scores(rows.integers[held]))
            score = float(r2_score(rows.targets[held], predicted))
            rmse = root_mean_squared_error(rows.targets[held], predicted, multioutput="raw_values")
        try:
            super()._learn_signal(schema, rows, None, groups, progress)
        finally:
            self.validation_score_, self.validation_rmse_, self.held_back_by_ = score, rmse, split.by

    def _check_y(self, y: ArrayLike | None, n_rows: int) -> Array:
        if y is None:
            raise InputError("training requires y to be passed, but the target y is None.")
        values = as_values(y)
        if len(values) != n_rows:
            raise InputError(f"there are {n_rows} rows but {len(values)} targets. Give one for each row.")
        return values

    def _targets(self, schema: Schema, y: Array) -> Array:
        values = as_values(y)
        if values.shape[1] != len(schema.targets):
            raise InputError(f"the schema has {len(schema.targets)} targets, but each row has {values.shape[1]}.")
        return values

    def _strata(self, targets: Array) -> Array:
        return target_strata(targets)

    def _check_rows(self, rows: Rows) -> None:
        if len(rows.targets) < 2:
            raise InputError(f"there is only {len(rows.targets)} sample. A regressor needs more rows.")
        for values in rows.targets.T:
            lowest, highest = float(values.min()), float(values.max())
            if lowest == highest:
                raise InputError(
                    f"a target is {lowest:g} in every row, so there is nothing to learn. Check its column."
                )
            if math.ldexp(highest / 2 - lowest / 2, finest_fraction_bits(values) + 1) < FEWEST_STEPS:
                raise InputError(
                    f"a target runs only from {lowest!r} to {highest!r}, which a 32-bit value cannot tell apart. "
                    f"Subtract {lowest!r} from it, or scale it up."
                )

    def _given_fraction_bits(self, targets: Array) -> list[int] | None:
        """`fraction_bits` for each target, if the user has fixed them."""
        if self.fraction_bits is None:
            return None
        given = np.ravel(np.array(self.fraction_bits, dtype=object)).tolist()
        if len(given) not in (1, targets.shape[1]):
            raise InputError(f"there are {len(given)} fraction bits for {targets.shape[1]} targets. Give one for each.")
        return [
            limits.check_whole("a target's fraction bits", bits, -MOST_FRACTION_BITS, finest_fraction_bits(values))
            for bits, values in zip(np.resize(np.array(given, dtype=object), targets.shape[1]), targets.T, strict=True)
        ]

    def _finish(self, nodes: Sequence[Node], bias: ArrayLike, fraction_bits: Sequence[int]) -> None:
        output = Value(tuple(fraction_bits))
        self.network_ = Network(self.schema_, self.encoder_, nodes, bias, notes=self._notes, output=output)


def target_strata(targets: Array) -> Array:
    """Rows of about the same first target, so that a table that is sorted by it is not taken for a recording."""
    count = min(max(len(targets) // STRATUM_ROWS, 1), MOST_STRATA)
    edges = np.quantile(targets[:, 0], np.arange(1, count) / count, method="lower")
    return np.unique(np.searchsorted(edges, targets[:, 0]), return_inverse=True)[1]


def as_values(y: ArrayLike) -> Array:
    """(rows, targets) floats. Text, missing values and infinities are refused."""
    cells = np.asarray(y)
    if cells.ndim not in (1, 2) or cells.dtype.kind == "c":
        raise InputError("y must hold a real number for each row, or a row of them for several targets.")
    try:
        values = cells.astype(np.float64).reshape(len(cells), -1 if cells.size else 1)
    except (TypeError, ValueError) as error:
        raise InputError(f"a target must be a number ({error}). To predict labels, use a classifier.") from None
    if not np.isfinite(values).all():
        raise InputError("a target is missing (NaN) or infinite in some rows. Correct it, or leave those rows out.")
    return values


def target_names(y: ArrayLike) -> tuple[str, ...]:
    """The names that a Series or a DataFrame has, if they are distinct text; else `target`, or `y0`, `y1` and so on."""
    shape = np.shape(y)
    count = 1 if len(shape) < 2 else shape[1]
    names: list[Any] = list(getattr(y, "columns", [getattr(y, "name", None)]))
    if all(isinstance(name, str) for name in names) and len(set(names)) == count:
        return tuple(names)
    return ("target",) if count == 1 else tuple(f"y{index}" for index in range(count))


def finest_fraction_bits(values: Array) -> int:
    """The most fraction bits with which a score holds these values."""
    return max(min(VALUE_BITS - math.frexp(float(np.abs(values).max()))[1], MOST_FRACTION_BITS), -MOST_FRACTION_BITS)
