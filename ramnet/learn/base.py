"""What all learners share: scikit-learn's conventions, and the way from raw columns to bit planes."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_array, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from ramnet.engine.planes import BLOCK, PlaneEncoder, new_planes
from ramnet.errors import InputError
from ramnet.features.noise import NoiseModel
from ramnet.features.projection import KarhunenLoeve
from ramnet.features.thresholds import fit_encoder
from ramnet.learn.split import HeldBackBy, number_groups
from ramnet.network import Array, Encoder, Network, Node, Projection, Schema
from ramnet.network.columns import Table, as_table
from ramnet.network.labels import loose
from ramnet.progress import Progress, silent
from ramnet.schema_fitting import distinct_labels, fit_schema
from ramnet.threads import chunks, map_threads

Thresholds = int | Sequence[ArrayLike] | Encoder | None
ClassWeight = str | Mapping[Any, float] | None


class Rows(NamedTuple):
    """Labelled rows after R1."""

    integers: Array
    targets: Array
    """Class indices."""

    @classmethod
    def of(cls, schema: Schema, X: Table, y: ArrayLike) -> Self:
        return cls(schema.convert(X).integers, schema.class_indices(y))

    def take(self, rows: Array | slice) -> "Rows":
        return Rows(self.integers[rows], self.targets[rows])


class NetworkClassifier(ClassifierMixin, BaseEstimator):
    """A learner that ends in `network_`. These options are common to all:

    - `thresholds`: the most for a column, lists of them in the columns' own units, or a whole `Encoder`. By default
      the fewer the columns, the more each gets.
    - `spacing`: how they are placed: "quantile", "round", "even", "gaussian", or evenly after a `NoiseModel`.
    - `project`: encode this many Karhunen-Loève components (or a `KarhunenLoeve`'s), not the columns themselves.
    - `schema`: the input rules and classes, if they are not to be fitted to the data.
    - `class_weight`: "balanced", or a weight for each label.
    - `n_jobs`: threads, all cores by default. The model does not depend on it.
    """

    method: ClassVar[str]
    thresholds: Thresholds
    spacing: str | NoiseModel
    project: int | KarhunenLoeve | None
    schema: Schema | None
    n_jobs: int | None

    def fit(
        self,
        X: Table,
        y: ArrayLike,
        *,
        groups: ArrayLike | None = None,
        X_val: Table | None = None,
        y_val: ArrayLike | None = None,
        progress: Progress = silent,
    ) -> Self:
        """Train on raw columns. What the method tunes, it tunes on `X_val` if given, else on the training rows."""
        table = self._check(X, reset=True)
        labels = self._check_labels(y, len(table))
        schema = self.schema or self.fit_schema(table, labels)
        validation = None if X_val is None else Rows.of(schema, X_val, self._check_labels(y_val, len(X_val)))
        # Rules that were fitted to an array of their own type leave it as it is, and a pass over it is saved.
        as_it_is = self.schema is None and isinstance(table, np.ndarray) and table.dtype == schema.dtype != object
        rows = Rows(table, schema.class_indices(labels)) if as_it_is else Rows.of(schema, table, labels)
        return self.fit_rows(schema, rows, validation, progress, groups=groups)

    def fit_schema(self, X: Table, y: ArrayLike, *, input_bits: int | None = None, signed: bool = False) -> Schema:
        """The schema that `fit` would use if it were given none."""
        return fit_schema(X, y, input_bits=input_bits, signed=signed)

    def fit_rows(
        self,
        schema: Schema,
        rows: Rows,
        validation: Rows | None = None,
        progress: Progress = silent,
        *,
        groups: ArrayLike | None = None,
    ) -> Self:
        """`fit`, from after R1."""
        if not len(rows.targets) or (rows.targets == rows.targets[0]).all():
            raise InputError("the rows hold only 1 class. A classifier needs rows of at least two classes.")
        numbers = None if groups is None else number_groups(groups, len(rows.targets))[1]
        self._start(schema, rows)
        self._learn(rows, validation, numbers, progress)
        return self

    def predict(self, X: Table) -> Array:
        table = self._check(X)
        return self.network_.predict(table, n_jobs=self.n_jobs)

    def decision_function(self, X: Table) -> Array:
        """The integer scores, or s₁ − s₀ for two classes."""
        table = self._check(X)
        scores = self.network_.scores(table, n_jobs=self.n_jobs)
        return scores[:, 1].astype(np.int64) - scores[:, 0] if scores.shape[1] == 2 else scores

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _learn(self, rows: Rows, validation: Rows | None, groups: Array | None, progress: Progress) -> None:
        """Train, and end with `_finish`."""
        raise NotImplementedError

    def _check(self, X: Table, *, reset: bool = False) -> Table:
        if not reset:
            check_is_fitted(self, "schema_")
        if hasattr(X, "to_pandas"):
            X = as_table(X)  # check_array would drop the names of an Arrow or Polars table's columns.
        if not hasattr(X, "iloc") or X.ndim != 2:
            listed = np.array(X, dtype=object) if isinstance(X, list) else X
            X = check_array(listed, dtype=None, ensure_all_finite=False, estimator=self)
        return validate_data(self, X, reset=reset, skip_check_array=True)

    def _check_labels(self, y: ArrayLike | None, n_rows: int) -> Array:
        if y is None:
            raise InputError("training requires y to be passed, but the target y is None.")
        labels = column_or_1d(y, warn=True)
        if len(labels) != n_rows:
            raise InputError(f"there are {n_rows} rows but {len(labels)} labels. Give one label for each row.")
        distinct = distinct_labels(labels)
        if self.schema is None and any(isinstance(label, float) for label in distinct):
            check_classification_targets(labels)
        return np.asarray(labels)

    def _start(self, schema: Schema, rows: Rows) -> None:
        """Fix the schema, the encoder and the random stream."""
        self.schema_, self.classes_ = schema, schema.labels(range(len(schema.classes)))
        self._seed = int(check_random_state(getattr(self, "random_state", 0)).randint(2**31))
        self.held_back_by_: HeldBackBy | None = None
        self._notes: dict[str, Any] = {"method": self.method}
        self.encoder_ = self.thresholds if isinstance(self.thresholds, Encoder) else self._fit_encoder(rows)

    def _fit_encoder(self, rows: Rows, weights: Array | None = None) -> Encoder:
        projection = self._fit_projection(rows)
        n_values = len(self.schema_.inputs if projection is None else projection.matrix)
        thresholds: Any = self._default_thresholds(n_values) if self.thresholds is None else self.thresholds
        schema = self.schema_
        encoder = fit_encoder(schema, rows.integers, thresholds, self.spacing, weights=weights, projection=projection)
        if projection is not None or not schema.named or not isinstance(getattr(self, "mapping", None), str | None):
            return encoder
        # Bits in the order of their columns' names, so that the order of a file's columns changes no answer.
        ranks = np.argsort(sorted(range(n_values), key=lambda i: _natural(schema.inputs[i].name)))
        return encoder.take(np.argsort(ranks[encoder.sources], kind="stable"))

    def _default_thresholds(self, n_values: int) -> int:
        return min(max(1024 // n_values, 1), 15)

    def _fit_projection(self, rows: Rows) -> Projection | None:
        if self.project is None:
            return None
        options = (
            self.project.get_params() if isinstance(self.project, KarhunenLoeve) else {"n_components": self.project}
        )
        fitted = KarhunenLoeve(**options).fit_integers(self.schema_, *rows)
        self._notes["information_kept"] = round(fitted.information_kept_, 4)
        return fitted.projection_

    def _planes(self, integers: Array) -> Array:
        encode, planes = PlaneEncoder(self.encoder_, self.schema_.ranges), new_planes(len(integers), len(self.encoder_))

        def work(rows: slice) -> None:
            planes[rows.start // BLOCK : -(-rows.stop // BLOCK)] = encode(integers[rows])

        map_threads(work, chunks(len(integers), 8 * BLOCK), self.n_jobs)
        return planes

    def _sizes(self, targets: Array) -> Array:
        return np.bincount(targets, minlength=len(self.classes_))

    def _class_weights(self, sizes: Array) -> Array:
        """What one row of each class counts for."""
        setting = getattr(self, "class_weight", None)
        if isinstance(setting, Mapping):
            weights = np.ones(len(sizes))
            weights[self.schema_.class_indices(np.array(list(setting), dtype=object))] = list(setting.values())
            if not (np.isfinite(weights) & (weights > 0)).all():
                raise InputError("class weights must be finite and above 0.")
            return weights
        if setting not in (None, "balanced"):
            raise InputError(f'class_weight is {setting!r}. Use "balanced", or give a weight for each label.')
        return balanced(sizes) if setting else np.ones(len(sizes))

    def _finish(self, nodes: Sequence[Node], bias: ArrayLike | None, sizes: Array) -> None:
        """Set `network_`, in which a class that had no rows cannot win."""
        network = Network(self.schema_, self.encoder_, nodes, bias, notes=self._notes)
        if not sizes.all():
            lowest, highest = np.array(network.score_ranges).T
            excess = np.maximum(highest - lowest[sizes > 0].max() + 1, 0) * (sizes == 0)
            network = network.replace(bias=network.bias - excess)
        self.network_ = network


def balanced(sizes: Array) -> Array:
    """The weights that give every class the same total."""
    return np.asarray(sizes[sizes > 0].mean() / np.maximum(sizes, 1))


def _natural(name: str) -> tuple[list[str | int], str]:
    """A key by which "x2" sorts before "X10"."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d{1,18})", loose(name)))], name
