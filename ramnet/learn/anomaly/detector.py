"""`NTupleDetector`: the estimator."""

import warnings
from collections.abc import Sequence
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import OutlierMixin
from sklearn.utils.metaestimators import available_if

from ramnet import limits
from ramnet.errors import InputError
from ramnet.front_ends.examples import Examples
from ramnet.front_ends.images.front_end import ImageFrontEnd
from ramnet.front_ends.signal import Choice, SignalFrontEnd
from ramnet.learn import row_weights
from ramnet.learn.anomaly.distance import fit_distance
from ramnet.learn.anomaly.ranges import number_wires
from ramnet.learn.anomaly.room import fit_roomy_schema
from ramnet.learn.anomaly.threshold import DEFAULT_RATE, Calibration, TooFewRows, too_few_rows
from ramnet.learn.anomaly.training import Training
from ramnet.learn.anomaly.trees import MOST_ROWS
from ramnet.learn.anomaly.unseen import UnseenAddresses
from ramnet.learn.counting import LEAST_FOR_THRESHOLDS
from ramnet.learn.estimator import FrontEndSetting, NetworkEstimator, Rows
from ramnet.learn.false_alarms import check_rate
from ramnet.learn.split import Split
from ramnet.network import Array, Encoder, Network, Node, Schema
from ramnet.network.columns import Table, take_rows
from ramnet.progress import Progress
from ramnet.schema_fitting import fit_schema
from ramnet.stages import Alarm, Convolutions

DEFAULT_TUPLE_SIZE, MOST_WIRES, MOST_COUNTED_WIRES = 6, 10, 20
DEFAULT_ENTRY_BITS = 4


class NTupleDetector(OutlierMixin, NetworkEstimator):
    """A detector of anomalies, which learns from normal rows alone.

    Most nodes are searched so that their entries add up to a row's distance from its nearest normal rows. Some read
    bits at random, and add to the score where normal rows are rare. The rest watch each column's range: a value outside
    it raises the score, and one far outside, an unseen category or a missing value where there were none raises the
    alarm by itself. See docs/explanations/anomalies.md.

    Parameters
    ----------
    n_nodes : int, optional
        The most nodes. By default there are up to 128, and one more for each column.
    tuple_size : int, optional
        The bits that a node reads: 6 by default, or 10 with 1-bit entries. Those that watch ranges may read more,
        and searched ones read at most 8.
    entry_bits : int, optional
        The width of the entries, 4 by default; those that watch ranges are wider. 1 gives the classical detector,
        whose nodes read bits at random and give 1 for an address that no normal row presented. It is less accurate,
        but it has `partial_fit`, and a trainable core can learn it on the chip.
    max_false_alarm : float, default 0.01
        The share of new normal rows that may raise the alarm. If there are fewer rows than its inverse, `fit` warns,
        and the threshold is the highest score of any held-back row.
    front_end : SignalFrontEnd or ImageFrontEnd, optional
        Learn from windows of a signal, or from images, through filters that become part of the model.
    schema : Schema, optional
        The input rules, which fix the core's ports. By default they are fitted to the data, with room beyond it.
    random_state : int or None, default 0
        The seed. The same data and seed give the same model.
    n_jobs : int, optional
        The number of threads; by default RAMNET_THREADS, or all cores. The model does not depend on it.

    Attributes
    ----------
    network_ : Network
        The integer model, to save or to generate hardware from. Its scores are the row's, which is higher for a
        stranger row, and the threshold. Its parts are also in `schema_` and `encoder_`.
    offset_ : float
        Minus the alarm's threshold, as scikit-learn's outlier detectors have it.
    false_alarm_rate_ : float
        The share of the held-back rows that score above the threshold.
    n_held_back_ : int
        How many rows that was measured on.
    held_back_by_ : {"validation", "groups", "stretches", "rows"}
        They were `X_val`, which must be normal, or training rows that were left out in these units. See `fit`.
    mapping_ : list of tuples
        What each node reads.
    counts_ : list of ndarray
        With 1-bit entries: for each node, the (addresses, 1) counts.
    bleach_ : ndarray
        With 1-bit entries: [1], the count from which an address is normal.

    Examples
    --------
    >>> import numpy as np
    >>> from ramnet import NTupleDetector
    >>> speed = np.random.default_rng(0).uniform(10, 50, 300)
    >>> model = NTupleDetector(24).fit(np.column_stack([speed, 2 * speed]))
    >>> model.predict([[30, 60], [15, 90], [30, 900]]).tolist()
    [1, -1, -1]
    """

    task = "anomaly"
    method = "ntuple"
    thresholds, spacing, project = None, "round", None

    def __init__(
        self,
        n_nodes: int | None = None,
        *,
        tuple_size: int | None = None,
        entry_bits: int | None = None,
        max_false_alarm: float = DEFAULT_RATE,
        front_end: FrontEndSetting = None,
        schema: Schema | None = None,
        random_state: int | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_nodes = n_nodes
        self.tuple_size = tuple_size
        self.entry_bits = entry_bits
        self.max_false_alarm = max_false_alarm
        self.front_end = front_end
        self.schema = schema
        self.random_state = random_state
        self.n_jobs = n_jobs

    @property
    def counts_(self) -> list[Array]:
        """For each node of a detector with 1-bit entries, the (addresses, 1) number of rows that presented each."""
        return [histogram.dense() for histogram in self._unseen.histograms]

    def fit_schema(self, X: Table, y: Any = None, *, input_bits: int | None = None, signed: bool = False) -> Schema:
        """The schema that `fit` would use if it were given none. Its types leave room beyond the values in `X`."""
        if isinstance(self.front_end, ImageFrontEnd | Convolutions):  # A camera's pixels have no more bits to give.
            return fit_schema(X, input_bits=input_bits, signed=signed)
        return fit_roomy_schema(X, input_bits=input_bits, signed=signed)

    @available_if(lambda self: self.entry_bits == 1)
    def partial_fit(
        self, X: Table, y: None = None, sample_weight: ArrayLike | None = None, *, groups: ArrayLike | None = None
    ) -> Self:
        """Learn more normal rows, and set the threshold anew. Only a detector with `entry_bits=1` has this.

        The first call fixes the input rules, the ranges and the wiring, so it must be a fair sample, of at least 15
        rows. Give `groups` in every call or in none. A row whose `sample_weight` is 0 is left out. An address is seen
        or not, so other weights change only which rows are kept for `explain` and `feature_importances_`.
        """
        self._refuse_front_end()
        is_first = not hasattr(self, "_unseen")
        table = self._check(X, reset=is_first)
        if (weights := row_weights.check_weights(sample_weight, len(table))) is not None:
            used, weights, groups = row_weights.weigh_part(weights, groups)
            table = take_rows(table, used)
        if is_first:
            if len(table) < LEAST_FOR_THRESHOLDS:
                raise InputError(
                    f"the first call to partial_fit fixes the ranges and the wiring, but has only {len(table)} "
                    f"samples. Start with a fair sample, of {LEAST_FOR_THRESHOLDS} rows at the very least."
                )
            self.fit(table, groups=groups)
        integers, self._row_weights = self.schema_.convert(table).integers, weights
        self._keep_sample(Rows(integers, np.zeros(len(integers), dtype=np.int64)), afresh=is_first)
        if not is_first:
            self._unseen.add(integers, groups)
            self._finish_counts(None)
        return self

    def score_samples(self, X: Table) -> Array:
        """Minus the network's score for each row or window of `X`, since scikit-learn takes lower to be stranger."""
        table = self._check(X)
        return -self.network_.scores(table, n_jobs=self.n_jobs)[:, 0].astype(np.float64)

    def decision_function(self, X: Table) -> Array:
        """`score_samples` less `offset_`. It is negative for an anomaly."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: Table) -> Array:
        """1 for each normal row of `X`, and -1 for each that raises the alarm, exactly as the hardware decides."""
        return np.where(self.decision_function(X) < 0, -1, 1)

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
        """Every step or recording has the same label."""
        y_val = None if X_val is None else np.zeros(len(X_val))
        return super()._fit_signal(X, np.zeros(len(X)), sample_weight, groups, X_val, y_val, progress)

    def _choose_front_end(self, setting: SignalFrontEnd, examples: Examples, rows: Rows, progress: Progress) -> Choice:
        return setting.choose_for_normal(examples, progress)

    def _check_y(self, y: ArrayLike | None, n_rows: int) -> Array:
        """`y` is ignored, as by all of scikit-learn's outlier detectors."""
        return np.zeros(n_rows, dtype=np.int64)

    def _targets(self, schema: Schema, y: Array) -> Array:
        return np.zeros(len(y), dtype=np.int64)

    def _check_rows(self, rows: Rows) -> None:
        if not isinstance(self.max_false_alarm, Real):
            raise InputError(f"max_false_alarm is {self.max_false_alarm!r}. Give a fraction, such as 0.01.")
        check_rate(self.max_false_alarm)
        if self.n_nodes is not None:
            limits.check_whole("the number of nodes", self.n_nodes, 1, limits.MAX_NODES)
        if self.entry_bits is not None:
            limits.check_whole("the entry bits", self.entry_bits, 1, 16)
        if self.tuple_size is not None:
            most = MOST_COUNTED_WIRES if self.entry_bits == 1 else MOST_WIRES
            limits.check_whole("the tuple size", self.tuple_size, 1, most)
        if len(rows.integers) < 2:
            raise InputError(f"there is only {len(rows.integers)} sample. A detector needs more normal rows.")

    def _fit_encoder(self, rows: Rows, weights: Array | None = None) -> Encoder:
        """A stand-in: thresholds are chosen with the wiring."""
        return Encoder.thermometer([[0]])

    def _learn(self, rows: Rows, validation: Rows | None, groups: Array | None, progress: Progress) -> None:
        for stale in "_unseen", "bleach_":
            self.__dict__.pop(stale, None)
        if validation is not None and not len(validation.integers):
            raise InputError("there are no validation rows. Give normal rows, or leave them out.")
        split = Split.of(rows.integers, rows.targets, groups)
        training = Training(
            schema=self.schema_,
            integers=rows.integers,
            weights=np.ones(len(rows.integers)) if self._row_weights is None else self._row_weights,
            validation=None if validation is None else validation.integers,
            split=split,
            enough_rows=None if self.entry_bits == 1 else MOST_ROWS,
            rate=self.max_false_alarm,
            seed=self._seed,
            n_jobs=self.n_jobs,
        )
        if self.entry_bits == 1:
            self._unseen = UnseenAddresses(training, groups, self.n_nodes, self.tuple_size)
            self._finish_counts(training.validation)
            return
        tuple_size, entry_bits = self.tuple_size or DEFAULT_TUPLE_SIZE, self.entry_bits or DEFAULT_ENTRY_BITS
        tables, bias, calibration = fit_distance(training, self.n_nodes, tuple_size, entry_bits, progress)
        self.encoder_, self.mapping_ = number_wires([table.bits for table in tables])
        self.held_back_by_ = split.by if validation is None else "validation"
        nodes = [Node(wires, table.entries, vote=0) for wires, table in zip(self.mapping_, tables, strict=True)]
        self._finish(nodes, bias, calibration)

    def _finish_counts(self, validation: Array | None) -> None:
        unseen = self._unseen
        calibration = unseen.calibrate(validation)
        self.encoder_, self.mapping_, self.held_back_by_ = unseen.encoder, unseen.tuples, unseen.held_back_by
        self.bleach_, self._notes["bleach"] = np.ones(1, dtype=np.int64), [1]
        self._finish(unseen.nodes, 0, calibration)

    def _finish(self, nodes: Sequence[Node], bias: int, calibration: Calibration) -> None:
        threshold, self.false_alarm_rate_, self.n_held_back_ = calibration
        self.offset_, self._notes["max_false_alarm"] = -float(threshold), float(self.max_false_alarm)
        self.network_ = Network(
            self.schema_, self.encoder_, nodes, [bias, threshold], notes=self._notes, output=Alarm()
        )
        if doubt := too_few_rows(self.max_false_alarm, self.n_held_back_):
            warnings.warn(doubt, TooFewRows, stacklevel=2)
