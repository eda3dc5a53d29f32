"""What all learners share, whatever they predict: scikit-learn's conventions, and the way from columns to bits."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from ramnet.engine.planes import BLOCK, PlaneEncoder, new_planes
from ramnet.errors import InputError
from ramnet.explaining.background import Background, Reservoir
from ramnet.explaining.explanation import Explanation
from ramnet.explaining.importances import importances
from ramnet.features.noise import NoiseModel
from ramnet.features.projection import KarhunenLoeve
from ramnet.features.thresholds import fit_encoder
from ramnet.front_ends.images.front_end import ImageFrontEnd
from ramnet.learn import row_weights, signals
from ramnet.learn.front_ends import FrontEndLearner, FrontEndSetting
from ramnet.learn.rows import Rows
from ramnet.learn.split import number_groups
from ramnet.network import Array, Encoder, Projection, Schema
from ramnet.network.columns import Table, as_table, find_columns, take_rows
from ramnet.network.labels import Label, loose
from ramnet.progress import Progress, silent
from ramnet.stages import Convolutions
from ramnet.threads import chunks, map_threads
from ramnet.windows import Windows

__all__ = ["FrontEndSetting", "NetworkEstimator", "Rows", "Thresholds"]

Thresholds = int | Sequence[ArrayLike] | Encoder | None


class NetworkEstimator(FrontEndLearner):
    """A learner that ends in `network_`.

    A kind of task, such as `NetworkClassifier`, gives `fit_schema`, `_check_y` and `_targets`. A method gives `_learn`.
    """

    method: ClassVar[str]
    thresholds: Thresholds
    spacing: str | NoiseModel
    project: int | KarhunenLoeve | None
    schema: Schema | None
    _row_weights: Array | None = None
    """What each row that `_start` and `_learn` are given counts for, always above 0; None if each counts once."""

    def fit(
        self,
        X: Table,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
        X_val: Table | None = None,
        y_val: ArrayLike | None = None,
        progress: Progress = silent,
    ) -> Self:
        """Train on raw columns, and leave the integer model in `network_`.

        A method chooses its settings on `X_val` if that is given. Otherwise it holds back some training rows: whole
        `groups` if there are any, stretches of consecutive rows if neighbouring rows are far more alike than others,
        and else single rows at random. `held_back_by_` says which. A table of up to 64 rows with no groups is too
        small to show an order, so its model does not depend on the order of its rows.

        Parameters
        ----------
        X : array or DataFrame of shape (rows, columns)
            Numbers, text or categoricals, with or without missing values. They need no scaling. Keep the rows of a
            recording in their order. With a `front_end` it is a signal, as `SignalFrontEnd` describes.
        y : array-like of shape (rows,)
            The targets.
        sample_weight : array-like of shape (rows,), optional
            What each row counts for; for a signal, each step or recording. A row of weight 0 is left out. Whole
            numbers count as so many rows, and other weights are scaled to a mean of 1.
        groups : array-like of shape (rows,), optional
            Each row's subject, machine or day, if the model is to work on new ones.
        X_val, y_val : optional
            Rows to tune on, which are never learned.
        progress : callable, optional
            Called often, from the calling thread, with the task's name, the steps done and the steps in all (or None).

        Returns
        -------
        self
        """
        if self.front_end is not None:
            return self._fit_signal(X, y, sample_weight, groups, X_val, y_val, progress)
        table = self._check(X, reset=True)
        given: Any = y
        y = self._check_y(y, len(table))
        given = given if hasattr(given, "iloc") and len(given) == len(y) else y  # It may have names.
        if (weights := row_weights.check_weights(sample_weight, len(table))) is not None:
            groups = None if groups is None else number_groups(groups, len(table))[1]
            used, weights = row_weights.rows_to_learn(weights)
            if not np.array_equal(used, np.arange(len(table))):
                table, given, y = take_rows(table, used), take_rows(given, used), y[used]
                groups = None if groups is None else np.take(groups, used)
        schema = self.schema or self.fit_schema(table, given)
        validation = None
        if X_val is not None:
            validation = Rows(schema.convert(X_val).integers, self._targets(schema, self._check_y(y_val, len(X_val))))
        # Rules that were fitted to an array of their own type leave it as it is, and a pass over it is saved.
        unchanged = self.schema is None and isinstance(table, np.ndarray) and table.dtype == schema.dtype != object
        rows = Rows(table if unchanged else schema.convert(table).integers, self._targets(schema, y))
        return self.fit_rows(schema, rows, validation, progress, groups=groups, sample_weight=weights)

    def _fit_signal(
        self,
        X: Table,
        y: ArrayLike | None,
        sample_weight: ArrayLike | None,
        groups: ArrayLike | None,
        X_val: Table | None,
        y_val: ArrayLike | None,
        progress: Progress,
    ) -> Self:
        assert self.front_end is not None
        windowing = (self.schema and self.schema.windowing) or signals.windowing_for(self.front_end, X)
        has_values = self.task == "regression"  # Unlike a label, a value may change within a window, and has a name.
        windows, wanted, groups = signals.cut_labelled(X, y, groups, windowing, varying=has_values)
        wanted, weights = self._check_y(wanted, len(windows)), None
        if sample_weight is not None:
            groups = None if groups is None else number_groups(groups, len(windows))[1]
            windows, used, weights = row_weights.weigh_windows(X, windows, sample_weight)
            wanted, groups = wanted[used], None if groups is None else np.take(groups, used)
        assert y is not None
        schema = replace(self.schema or self.fit_schema(windows, y if has_values else wanted), windowing=windowing)
        validation = None
        if X_val is not None:
            others, labels, _ = signals.cut_labelled(X_val, y_val, None, windowing, varying=has_values)
            labels = self._check_y(labels, len(others))
            validation = Rows(schema.convert(others).integers, self._targets(schema, labels))
        rows = Rows(schema.convert(windows).integers, self._targets(schema, wanted))
        return self.fit_rows(schema, rows, validation, progress, groups=groups, sample_weight=weights)

    def fit_schema(self, X: Table, y: ArrayLike, *, input_bits: int | None = None, signed: bool = False) -> Schema:
        """The schema that `fit` would use if it were given none. See `ramnet.schema_fitting.fit_schema`."""
        raise NotImplementedError

    def fit_rows(
        self,
        schema: Schema,
        rows: Rows,
        validation: Rows | None = None,
        progress: Progress = silent,
        *,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """`fit`, for rows that the `schema` has already converted."""
        if schema.task != self.task:
            raise InputError(f"the schema is for {schema.task}, but this learner is for {self.task}. Use another.")
        if (self.front_end is None) != (schema.windowing is None):
            raise InputError("a front end goes with a schema that has `windowing`. Give both, or neither.")
        rows, numbers, self._row_weights = _as_learned(schema, rows, groups, sample_weight)
        self._check_rows(rows)
        self._keep_sample(rows, afresh=True)
        if self.front_end is None:
            self._start(schema, rows)
            self._learn(rows, validation, numbers, progress)
        elif isinstance(self.front_end, ImageFrontEnd | Convolutions):
            self._learn_images(self.front_end, schema, rows, validation, numbers, progress)
        else:
            self._learn_signal(schema, rows, validation, numbers, progress)
        return self

    def predict(self, X: Table) -> Array:
        """The network's answer for each row of `X`, exactly as the hardware gives it."""
        table = self._check(X)
        return self.network_.predict(table, n_jobs=self.n_jobs)

    def explain(
        self,
        X: Table,
        row: int = 0,
        *,
        background: Table | None = None,
        against: Label | None = None,
        target: str | None = None,
    ) -> Explanation:
        """Why one sample got its answer. It is `Network.explain`, with training rows as the default background."""
        table = self._check(X)
        if background is None:
            background = Background.chosen(self.network_, self._kept_rows.integers, "the training data")
        return self.network_.explain(table, row, background=background, against=against, target=target)

    @property
    def feature_importances_(self) -> Array:
        """Each column's or channel's share of how far the scores move when it alone is given another row's value.

        The shares add up to 1. They are measured on up to 1,024 training rows, when they are first asked for.
        """
        check_is_fitted(self, "network_")
        schema = self.schema_
        if not self._importances:
            self._importances.append(importances(self.network_, self._kept_rows.integers))
        if schema.image_shape:  # A share for each channel of each pixel, from changing a tile of the image at a time.
            return self._importances[0].copy()
        return self._by_column(np.arange(len(schema.inputs)), self._importances[0])

    def _by_column(self, inputs: Array, amounts: Array) -> Array:
        """The sum of the `amounts` for each column of `X`. Each amount belongs to that entry of `inputs`."""
        schema = self.schema_
        names = list(getattr(self, "feature_names_in_", ())) if schema.named else []
        columns = np.array(find_columns(schema.titles, names) if names else schema.positions)
        result = np.zeros((len(names) or schema.n_columns, *amounts.shape[1:]), dtype=amounts.dtype)
        np.add.at(result, columns[inputs], amounts)
        return result

    def _keep_sample(self, rows: Rows, *, afresh: bool) -> None:
        """Keep a few of the rows that are learned, for `explain` and `feature_importances_`."""
        self._kept_rows: Reservoir = (Reservoir() if afresh else self._kept_rows).add(rows.integers, self._row_weights)
        self._importances: list[Array] = []

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _check_y(self, y: ArrayLike | None, n_rows: int) -> Array:
        """`y` as an array, if it suits the task."""
        raise NotImplementedError

    def _targets(self, schema: Schema, y: Array) -> Array:
        """`y` as the targets of `Rows`."""
        raise NotImplementedError

    def _check_rows(self, rows: Rows) -> None:
        """Refuse rows that the task cannot be learned from."""

    def _check(self, X: Table, *, reset: bool = False) -> Table:
        if not reset:
            check_is_fitted(self, "schema_")
            if self.schema_.windowing:
                return X
        if hasattr(X, "to_pandas"):
            X = as_table(X)  # check_array would drop the names of an Arrow or Polars table's columns.
        if not hasattr(X, "iloc") or X.ndim != 2:
            listed = np.array(X, dtype=object) if isinstance(X, list) else X
            X = check_array(listed, dtype=None, ensure_all_finite=False, estimator=self)
        return validate_data(self, X, reset=reset, skip_check_array=True)

    def _start(self, schema: Schema, rows: Rows) -> None:
        """Fix the schema, the encoder and the random stream."""
        # A fit that is cut short must not seem to have made an earlier fit's model.
        self.__dict__.pop("network_", None)
        self.schema_ = schema
        self._seed, self._encoded_ranges = self._draw_seed(), schema.ranges
        self.held_back_by_ = None
        self._notes = {"method": self.method}
        self.encoder_ = self.thresholds if isinstance(self.thresholds, Encoder) else self._fit_encoder(rows)

    def _fit_encoder(self, rows: Rows, weights: Array | None = None) -> Encoder:
        projection = self._fit_projection(rows)
        n_values = len(self.schema_.inputs if projection is None else projection.matrix)
        thresholds: Any = self._default_thresholds(n_values) if self.thresholds is None else self.thresholds
        schema = self.schema_
        if self._row_weights is not None:
            weights = self._row_weights if weights is None else weights * self._row_weights
        encoder = fit_encoder(schema, rows.integers, thresholds, self.spacing, weights=weights, projection=projection)
        if projection is not None or not schema.named or not isinstance(getattr(self, "mapping", None), str | None):
            return encoder
        # Bits in the order of their columns' names, so that the order of a file's columns changes no answer.
        ranks = np.argsort(_by_name(schema))
        return encoder.take(np.argsort(ranks[encoder.sources], kind="stable"))

    def _default_thresholds(self, n_values: int) -> int:
        return min(max(1024 // n_values, 1), 15)

    def _fit_projection(self, rows: Rows) -> Projection | None:
        if self.project is None:
            return None
        options = (
            self.project.get_params() if isinstance(self.project, KarhunenLoeve) else {"n_components": self.project}
        )
        fitted = KarhunenLoeve(**options).fit_integers(self.schema_, rows.integers, self._strata(rows.targets))
        self._notes["information_kept"] = round(fitted.information_kept_, 4)
        return fitted.projection_

    def _refuse_front_end(self) -> None:
        if self.front_end is not None:
            raise InputError("a front end is chosen on all windows at once, so it cannot learn in parts. Use `fit`.")

    def _planes(self, integers: Array) -> Array:
        encode, planes = (
            PlaneEncoder(self.encoder_, self._encoded_ranges),
            new_planes(len(integers), len(self.encoder_)),
        )

        def work(rows: slice) -> None:
            planes[rows.start // BLOCK : -(-rows.stop // BLOCK)] = encode(integers[rows])

        map_threads(work, chunks(len(integers), 8 * BLOCK), self.n_jobs)
        return planes


def _as_learned(
    schema: Schema, rows: Rows, groups: ArrayLike | None, sample_weight: ArrayLike | None
) -> tuple[Rows, Array | None, Array | None]:
    """The rows as a method is given them, their groups' numbers, and their weights. See docs/how-to/explaining.md."""
    n_rows = len(rows.integers)
    numbers = None if groups is None else number_groups(groups, n_rows)[1]
    if (weights := row_weights.check_weights(sample_weight, n_rows)) is not None:
        if schema.windowing:
            rows = rows._replace(integers=cast(Array, Windows.of(rows.integers)))
            used, weights = row_weights.repeated_windows(weights), None
        else:
            used, weights = row_weights.rows_to_learn(weights)
        if not np.array_equal(used, np.arange(n_rows)):
            rows, numbers = rows.take(used), None if numbers is None else number_groups(numbers[used], len(used))[1]
    if numbers is None and not schema.windowing and len(rows.integers) <= row_weights.SMALL_TABLE:
        order = row_weights.canonical_order(*rows, weights, _by_name(schema))
        rows, weights = rows.take(order), None if weights is None else weights[order]
    return rows, numbers, weights


def _by_name(schema: Schema) -> list[int]:
    """The inputs' indices in the order of their names."""
    return sorted(range(len(schema.inputs)), key=lambda i: _natural(schema.inputs[i].name))


def _natural(name: str) -> tuple[list[str | int], str]:
    """A key by which "x2" sorts before "X10"."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d{1,18})", loose(name)))], name
