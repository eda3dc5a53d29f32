"""The n-tuple classifier with searched wiring."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ramnet import limits
from ramnet.errors import InputError
from ramnet.features.cost import comparator_luts
from ramnet.features.noise import NoiseModel
from ramnet.features.projection import KarhunenLoeve
from ramnet.front_ends.examples import Examples
from ramnet.front_ends.linear import FitLinear
from ramnet.learn.base import ClassWeight, FrontEndSetting, NetworkClassifier, Rows, Thresholds, balanced
from ramnet.learn.histograms import count_ones
from ramnet.learn.learned import settings as defaults
from ramnet.learn.learned.backfit import Backfit, Voter
from ramnet.learn.learned.loss import SoftmaxLoss
from ramnet.learn.learned.pool import MOST_CHECKED, Pool
from ramnet.learn.learned.schedule import Schedule
from ramnet.learn.learned.teacher import taught_rows
from ramnet.learn.split import Split, hold_back, rank_in_class
from ramnet.network import Array, Encoder, Node, Schema
from ramnet.network.columns import Table
from ramnet.progress import Progress, silent

HELD_SHARE = 0.1
HELD_SHARE_OF_GROUPS = 0.2
"""Groups and stretches differ more than single rows do, so it takes more of them to give a steady figure."""
HURRIED_WINDOWS = 200
"""A fit that is interrupted before it has a front end makes a rough model from about this many windows."""


class LearnedNTupleClassifier(NetworkClassifier):
    """A network of look-up tables whose wiring and contents are both searched: the most accuracy for a LUT.

    Each column is compared with thresholds to give bits. A node reads a few bits as the address of a 1-bit table, and
    votes for its one class. The class with the most votes wins. Training rewires and refits each node in turn, to
    lower the softmax cross-entropy of the votes, until held-back rows stop improving; it then learns those rows too.

    It is a scikit-learn classifier that takes raw columns: numbers, text or categoricals, with or without missing
    values. If `fit` is interrupted while it searches, or by a KeyboardInterrupt from its `progress` callback, it
    leaves the best model so far in `network_` and raises the interrupt again.

    Parameters
    ----------
    n_nodes : int, optional
        The most nodes in all, and at least one for each class. By default a class gets 32 to 200, more for more rows.
    tuple_size : int, default 6
        The most wires of a node, from 2 to 8. A node of six is one LUT6.
    beam_width : int, default 1
        How many tuples the search for wiring keeps between its steps, up to 256.
    siblings : int, optional
        How many of those may come from one tuple of the step before. By default any number.
    image_shape : sequence of int, optional
        (height, width) or (height, width, channels), if each row is an image.
    augment : bool, default False
        Also learn shifted, turned and bent copies of the images. It needs `image_shape`. With a `front_end`, it is
        the same as that one's `augment`.
    front_end : SignalFrontEnd, optional
        Learn from windows of a signal, through filters that become part of the model. An earlier model's
        `network_.front_end` is kept as it is.
    thresholds : int, sequence or Encoder, optional
        The most thresholds for a column; or their values in the columns' own units, as one list for all or one for
        each; or a whole encoder. By default a column gets up to 255, and about 4,096 in all.
    spacing : str or NoiseModel, default "round"
        Where they lie: at each "quantile"; near those but "round", for small comparators; at "even" steps; at the
        quantiles of a "gaussian"; or evenly once a detector's noise is stabilised.
    project : int or KarhunenLoeve, optional
        Encode this many principal components in place of the columns.
    schema : Schema, optional
        The input rules and classes, which fix the core's ports. By default they are fitted to the data.
    class_weight : "balanced" or dict, optional
        Make every class count the same, or give each label a weight.
    random_state : int or None, default 0
        The seed. The same data and seed give the same model.
    n_jobs : int, optional
        Threads; by default RAMNET_THREADS, or all cores. The model does not depend on it.

    Attributes
    ----------
    network_ : Network
        The integer model, to save or to generate hardware from. Its parts are also in `schema_` and `encoder_`.
    classes_ : ndarray
        The labels in `np.unique`'s order, which the columns of scores and every attribute here follow. The network
        lists them by value, so it has "2" before "10".
    validation_score_ : float or None
        The accuracy, weighted by class, on the held-back rows before they too were learned. None if there were none.
    held_back_by_ : {"validation", "groups", "stretches", "rows"}
        What it was tuned on: `X_val`, or training rows that were held back in these units. See `fit`.
    temperature_ : float
        What `predict_proba` divides the scores by. It is the one that suited the held-back rows.
    settings_ : SearchSettings
        The search's settings, as they followed from the data.
    n_iter_ : int
        The passes that were made over the nodes.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from ramnet import LearnedNTupleClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> model = LearnedNTupleClassifier(n_nodes=30).fit(X[::2], y[::2])
    >>> model.score(X[1::2], y[1::2]) > 0.8
    True
    >>> model.network_.save("iris.ramnet")
    """

    method = "learned"

    def __init__(
        self,
        n_nodes: int | None = None,
        *,
        tuple_size: int = 6,
        beam_width: int = 1,
        siblings: int | None = None,
        image_shape: Sequence[int] | None = None,
        augment: bool = False,
        front_end: FrontEndSetting = None,
        thresholds: Thresholds = None,
        spacing: str | NoiseModel = "round",
        project: int | KarhunenLoeve | None = None,
        schema: Schema | None = None,
        class_weight: ClassWeight = None,
        random_state: int | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_nodes = n_nodes
        self.tuple_size = tuple_size
        self.beam_width = beam_width
        self.siblings = siblings
        self.image_shape = image_shape
        self.augment = augment
        self.front_end = front_end
        self.thresholds = thresholds
        self.spacing = spacing
        self.project = project
        self.schema = schema
        self.class_weight = class_weight
        self.random_state = random_state
        self.n_jobs = n_jobs

    def predict_proba(self, X: Table) -> Array:
        """The probability of each of `classes_` for each row of `X`: the softmax of the scores at `temperature_`."""
        return SoftmaxLoss.probabilities(self._class_scores(X), self.temperature_)

    def _start(self, schema: Schema, rows: Rows) -> None:
        limits.check_whole("the tuple size", self.tuple_size, 2, 8)
        limits.check_whole("the beam width", self.beam_width, 1, 256)
        if self.siblings is not None:
            limits.check_whole("the number of siblings", self.siblings, 1)
        least = len(schema.classes)
        if (
            self.n_nodes is not None
            and limits.check_whole("the number of nodes", self.n_nodes, 0, limits.MAX_NODES) < least
        ):
            raise InputError(f"{self.n_nodes} nodes are too few: every class needs one. Use at least {least}.")
        if self.augment and self.image_shape is None and self.front_end is None:
            raise InputError("augmenting needs the images' shape. Give --image-shape HxW (image_shape in Python).")
        if self.image_shape is not None:
            shape = [limits.check_whole("a side of the image", side, 1) for side in self.image_shape]
            if len(shape) not in (2, 3) or math.prod(shape) != len(schema.inputs):
                raise InputError(f"images of shape {tuple(shape)} do not make up the {len(schema.inputs)} columns.")
        if self.augment and self.front_end is None:
            one_scale = len({rule.fraction_bits for rule in schema.inputs}) == 1
            can_interpolate = all(rule.is_quantity and rule.bits < 64 for rule in schema.inputs)
            if not (one_scale and can_interpolate):
                raise InputError(
                    "augmenting needs pixels on one scale, with no missing values. Use whole numbers, or --schema."
                )
        self._n_rows = len(rows.targets)
        super()._start(schema, rows)

    def _default_thresholds(self, n_values: int) -> int:
        return defaults.default_thresholds(n_values, self._n_rows)

    def _fit_encoder(self, rows: Rows, weights: Array | None = None) -> Encoder:
        # Halfway to balanced, so that a rare class has thresholds near its values.
        return super()._fit_encoder(rows, np.sqrt(balanced(self._sizes(rows.targets)))[rows.targets])

    def _learn(self, rows: Rows, validation: Rows | None, groups: Array | None, progress: Progress) -> None:
        rng = np.random.default_rng(self._seed)
        self._keep_varying_bits(rows, rng)
        held, schedule = self._hold_back(rows, validation, groups, rng), None
        try:
            schedule = self._schedule(rows, held, validation, rng, progress, with_copies=True)
            schedule.run()
        except KeyboardInterrupt:
            if schedule is None or schedule.best is None:
                schedule = self._schedule(rows, held, validation, rng, silent, with_copies=False)
                schedule.run_one_sweep()
            self._build(schedule, self._sizes(rows.targets))
            raise
        self._build(schedule, self._sizes(rows.targets))

    def _learn_signal(
        self, schema: Schema, rows: Rows, validation: Rows | None, groups: Array | None, progress: Progress
    ) -> None:
        """The front end learns from the labels too. So all is fitted twice: to measure it, and then on every window."""
        split, learn = Split.of(*rows, groups), super()._learn_signal
        share = HELD_SHARE if split.by == "rows" else HELD_SHARE_OF_GROUPS
        kept, held = split.hold_back(share, np.random.default_rng(self._draw_seed()))
        if validation or not len(held):
            kept, held = np.arange(len(rows.targets)), held[:0]
        try:
            learn(schema, rows.take(kept), None, None if groups is None else groups[kept], progress)
        except KeyboardInterrupt:
            if not hasattr(self, "network_"):
                order = np.random.default_rng(0).permutation(len(rows.targets))
                few = order[rank_in_class(rows.targets[order]) <= HURRIED_WINDOWS // len(schema.classes)]
                learn(schema, rows.take(few), None, None, silent)
            raise
        self.held_back_by_ = "validation" if validation else split.by
        if validation or len(held):
            self._measure(validation or rows.take(held))
        if len(held):
            measured = dict(vars(self))
            try:
                learn(schema, rows, None, groups, progress)
            except KeyboardInterrupt:
                self.__dict__.update(measured)
                raise
            self.held_back_by_, self.validation_score_ = split.by, measured["validation_score_"]
            self._set_temperature(measured["temperature_"])

    def _learn_values(
        self,
        windows: Rows,
        examples: Examples,
        split: Split,
        fit_linear: FitLinear,
        validation: Rows | None,
        progress: Progress,
    ) -> None:
        schema, rng = self._values.schema, np.random.default_rng(examples.seed)
        values, origins = examples.evaluate(self._values)
        rows = taught_rows(schema, Rows(values, examples.targets[origins]), examples.class_weights, fit_linear, rng)
        self._start(schema, rows)
        try:
            self._learn(rows, None, None, progress)
        finally:
            self.held_back_by_ = self.validation_score_ = None  # They were of made-up rows.

    def _measure(self, windows: Rows) -> None:
        """Set the validation score and the temperature from windows that nothing was fitted to."""
        scores, weights = (
            self.network_.engine.scores(windows.integers),
            self._class_weights(self._sizes(windows.targets)),
        )
        loss = SoftmaxLoss(2 * self.settings_.temperature, 0, max(self.settings_.nodes), weights)
        self.validation_score_ = loss.score(scores, windows.targets)
        self._set_temperature(loss.held_back(scores, windows.targets).temperature)

    def _set_temperature(self, temperature: float) -> None:
        self.temperature_ = temperature
        self.network_ = self.network_.replace(notes={**self.network_.notes, "temperature": round(temperature, 6)})

    def _schedule(
        self,
        rows: Rows,
        held: Array,
        validation: Rows | None,
        rng: np.random.Generator,
        progress: Progress,
        *,
        with_copies: bool,
    ) -> Schedule:
        n_rows, n_bits, sizes = len(rows.targets), len(self.encoder_), self._sizes(rows.targets)
        images = self.augment and self.front_end is None
        if self.front_end is None:
            n_nodes = self.n_nodes or defaults.default_nodes(n_rows, len(sizes))
        else:  # The teacher has made up rows already.
            n_nodes, with_copies = self.n_nodes or defaults.default_signal_nodes(len(sizes)), False
        n_copies = defaults.default_copies(n_rows, n_bits, n_nodes, images=images) if with_copies else 0
        pool = Pool(
            self.schema_, self.encoder_, rows, held, validation, n_copies=n_copies, rng=rng, n_jobs=self.n_jobs,
            image_shape=self.image_shape if images else None, progress=progress,
            distortion=defaults.default_distortion(n_nodes / len(sizes)),
        )  # fmt: skip
        n_distinct = n_rows * (1 + n_copies) if images else n_rows
        nodes = defaults.share_out(n_nodes, sizes)
        settings = defaults.derive(nodes, n_distinct, n_bits, self.tuple_size, self.beam_width, self.siblings)
        if self.front_end is not None:
            settings = defaults.taught(settings)
        loss = SoftmaxLoss(settings.temperature, settings.margin, max(nodes), self._class_weights(sizes))
        costs = comparator_luts(self.encoder_, self.schema_.ranges, 6 if self.tuple_size > 4 else 4)
        return Schedule(Backfit(pool, loss, costs, settings, rng, self.n_jobs), pool, progress)

    def _hold_back(self, rows: Rows, validation: Rows | None, groups: Array | None, rng: np.random.Generator) -> Array:
        """The training rows that only the last sweeps learn."""
        if validation is not None:
            self.held_back_by_ = "validation"
            return hold_back(rows.targets, 0, rng)[1]
        split = Split.of(*rows, groups)
        self.held_back_by_ = split.by
        share = min(HELD_SHARE, MOST_CHECKED / len(rows.targets)) if split.by == "rows" else HELD_SHARE_OF_GROUPS
        return split.hold_back(share, rng)[1]

    def _keep_varying_bits(self, rows: Rows, rng: np.random.Generator) -> None:
        """Leave out constant bits, and shuffle the rest so that any block of them is a fair sample."""
        n_rows = len(rows.targets)
        ones = count_ones(self._planes(rows.integers), np.zeros(n_rows, dtype=np.int32), 1)[0]
        varying = np.flatnonzero((ones > 0) & (ones < n_rows))
        self.encoder_ = self.encoder_.take(rng.permutation(varying) if len(varying) else [0])

    def _build(self, schedule: Schedule, sizes: Array) -> None:
        """Constant nodes become biases, and the encoder keeps only the bits that are read, in its natural order."""
        assert schedule.best is not None
        voters, _, self.temperature_, self.validation_score_ = schedule.best
        settings, self.n_iter_ = schedule.search.settings, schedule.sweeps_made
        self.settings_ = replace(settings, nodes=tuple(self._in_public_order(settings.nodes).tolist()))
        bias = np.array([sum(voter.table.all() for voter in each) for each in voters], dtype=np.int64)
        kept = [(c, v) for c, each in enumerate(voters) for v in each if v.table.min() < v.table.max()]
        kept = kept or [(0, Voter(np.zeros(1, dtype=np.uint32), np.zeros(2, dtype=np.uint8)))]
        encoder, used = self.encoder_, np.unique(np.hstack([voter.wires for _, voter in kept]))
        order = sorted(used.tolist(), key=lambda bit: (encoder.sources[bit], encoder.tests[bit], encoder.operands[bit]))
        place = dict(zip(order, range(len(order)), strict=True))
        self.encoder_ = encoder.take(order)
        self._notes["temperature"] = round(self.temperature_, 6)
        if self.image_shape is not None:
            self._notes["image_shape"] = [int(side) for side in self.image_shape]
        nodes = [Node([place[wire] for wire in voter.wires.tolist()], voter.table, vote=c) for c, voter in kept]
        self._finish(nodes, bias - bias.min(), sizes)
