"""The n-tuple classifier with searched wiring."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ramnet import limits
from ramnet.errors import InputError
from ramnet.features.noise import NoiseModel
from ramnet.features.projection import KarhunenLoeve
from ramnet.learn.base import ClassWeight, FrontEndSetting, Rows, Thresholds, balanced
from ramnet.learn.boosted.booster import BoostSettings
from ramnet.learn.boosted.losses import CrossEntropy
from ramnet.learn.boosted.trials import Boosting, unit_for
from ramnet.learn.choice import (
    NO_VERDICT,
    Candidate,
    Fold,
    Parts,
    Verdict,
    preferred,
)
from ramnet.learn.histograms import count_ones
from ramnet.learn.learned import settings as defaults
from ramnet.learn.learned.estimator import (
    shifted_down,
    unused_bits,
    with_validation,
)
from ramnet.learn.learned.front_end_classifier import FrontEndClassifier
from ramnet.learn.learned.node_choice import judge_classes, try_both
from ramnet.learn.learned.one_bit import OneBitSearch
from ramnet.learn.learned.schedule import Schedule
from ramnet.learn.learned.settings import SearchSettings
from ramnet.network import Array, Encoder, Node, Schema
from ramnet.progress import Progress, silent

MOST_HIDDEN_NODES = 16_384
"""The search keeps each hidden node's bit for every row of a batch, three times over: 5 GB at this many."""


class LearnedNTupleClassifier(FrontEndClassifier):
    """A network of look-up tables whose wiring and contents are both searched: the most accuracy for a LUT.

    This is the default learner. Each column is compared with thresholds, or with sets of categories, to give bits. A
    node is a small table whose address is a few of those bits, its wires. It adds the addressed entry to the score of
    one class, and the highest score wins.

    Entries of one bit are the cheapest in hardware, and suit clean data. Signed entries, fitted by gradient boosting,
    suit noisy data. For a table of data, `fit` holds some rows back to choose between the two, and to choose the number
    of nodes and of wires. The final model learns those rows too.

    It is a scikit-learn classifier that takes raw columns: numbers, text or categoricals, with or without missing
    values. If `fit` is interrupted while it searches, or by a KeyboardInterrupt from its `progress` callback, it
    leaves the best model so far in `network_` and raises the interrupt again.

    Parameters
    ----------
    n_nodes : int, optional
        The most voting nodes in all, which sets the size of the core. Every class needs at least one. By default the
        limit follows from the data, and is from 32 to 256 for each class.
    n_hidden_nodes : int, default 0
        The most nodes of a hidden layer, which all classes share. It gives more accuracy for a LUT where there are
        many rows, such as augmented images. About half of `n_nodes` is a good start. All tables then have 1 bit.
    tuple_size : int, default 6
        The most wires of a node, from 2 to 8. A node of six is one LUT6.
    entry_bits : int, optional
        The width of a table's entries. 1 gives 1-bit nodes, without trying smaller networks. From 2 to 16 gives signed
        entries of at most that width. By default held-back rows choose between 1 and 8. Signals and images with an
        `image_shape` get 1, and images behind an `ImageFrontEnd` get 7.
    max_sets : int, optional
        The most sets of categories that nodes with signed entries may test. With 0 they test for single categories.
    beam_width : int, default 1
        How many candidate wirings of a 1-bit node the search keeps between its steps, up to 256. A width of 4 takes up
        to twice as long, and helps very small networks a little.
    siblings : int, optional
        How many of those candidates may come from the same one of the step before. By default any number.
    image_shape : sequence of int, optional
        (height, width) or (height, width, channels), if each row is an image.
    augment : bool, default False
        Also learn shifted, turned and bent copies of the images. It needs `image_shape`. With a `front_end`, it is
        the same as that one's `augment`.
    front_end : SignalFrontEnd or ImageFrontEnd, optional
        Learn from windows of a signal, or from images, through filters that become part of the model. An earlier
        model's `network_.front_end` is kept as it is.
    thresholds : int, sequence or Encoder, optional
        A number is the most thresholds for each column. A list gives their values in the columns' own units, and a
        list of lists does so for each column in turn. An `Encoder`, such as an earlier model's, is used as it is.
        By default a column gets up to 255, and about 4,096 in all.
    spacing : str or NoiseModel, default "round"
        How a column's thresholds are placed. "quantile" gives bins of equal numbers of rows. "round" moves those
        thresholds to nearby round binary numbers, which need smaller comparators. "even" gives bins of equal width,
        "gaussian" uses the quantiles of a normal distribution, and a `NoiseModel` follows a sensor's noise.
    project : int or KarhunenLoeve, optional
        Encode this many principal components in place of the columns.
    schema : Schema, optional
        The input rules and classes, which fix the core's ports. By default they are fitted to the data.
    class_weight : "balanced" or dict, optional
        "balanced" makes every class count the same, however rare. A dict gives each label a weight.
    random_state : int or None, default 0
        The seed. The same data and seed give the same model.
    n_jobs : int, optional
        The number of threads; by default RAMNET_THREADS, or all cores. The model does not depend on it.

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
        What its settings were chosen on: `X_val`, or training rows held back in these units. See `fit`.
    temperature_ : float
        What `predict_proba` divides the scores by. It is the one that suited the held-back rows.
    settings_ : SearchSettings or BoostSettings
        The settings that were derived from the data, for 1-bit nodes or for signed ones. The default nodes behind an
        `ImageFrontEnd` are fitted in another way, and leave no `settings_` and no `n_iter_`.
    n_iter_ : int
        The passes that were made over 1-bit nodes, or the rounds of boosting.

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

    held_share, default_entry_bits = 0.1, 8

    def __init__(
        self,
        n_nodes: int | None = None,
        *,
        n_hidden_nodes: int = 0,
        tuple_size: int = 6,
        entry_bits: int | None = None,
        max_sets: int | None = None,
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
        self.n_hidden_nodes = n_hidden_nodes
        self.tuple_size = tuple_size
        self.entry_bits = entry_bits
        self.max_sets = max_sets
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

    def _start(self, schema: Schema, rows: Rows) -> None:
        self._check_limits(len(schema.classes), "class", 1)
        limits.check_whole("the beam width", self.beam_width, 1, 256)
        if self.siblings is not None:
            limits.check_whole("the number of siblings", self.siblings, 1)
        limits.check_whole("the number of hidden nodes", self.n_hidden_nodes, 0, MOST_HIDDEN_NODES)
        if self.n_hidden_nodes and self.entry_bits not in (None, 1):
            raise InputError("only 1-bit tables learn with a hidden layer. Leave out --hidden-nodes or --entry-bits.")
        if self.augment and self.front_end is None and self.entry_bits not in (None, 1):
            raise InputError("only 1-bit tables learn distorted images. Leave out --augment or --entry-bits.")
        if self.augment and self.image_shape is None and self.front_end is None:
            raise InputError("augmenting needs the images' shape. Give --image-shape HxW (image_shape in Python).")
        if self.image_shape is not None and self.front_end is None:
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
        rng, sizes = np.random.default_rng(self._seed), self._sizes(rows.targets)
        needs_one_bit = self.entry_bits == 1 or self.n_hidden_nodes > 0
        if self._kind_of_inputs == "convolved" and not needs_one_bit:
            self._learn_linear(rows, validation, rng, progress)
            return
        varying = self._varying_bits(rows, rng)
        folds = self._folds(rows, validation, groups, rng)
        targets = np.concatenate([rows.targets, validation.targets]) if validation else rows.targets
        class_weights = self._class_weights(sizes)
        weights = self._weights(len(rows.targets), len(targets) - len(rows.targets)) * class_weights[targets]
        weights /= weights[: len(rows.targets)].mean()
        one_bit = OneBitSearch(
            schema=self.schema_, encoder=varying, rows=rows, validation=validation, folds=folds,
            judge=partial(judge_classes, targets, weights), class_weights=class_weights, row_weights=self._row_weights,
            tuple_size=self.tuple_size, beam_width=self.beam_width, siblings=self.siblings,
            hidden_nodes=self.n_hidden_nodes,
            augmented_shape=self.image_shape if self.augment and self.front_end is None else None,
            inputs=self._kind_of_inputs, convolved_copies=self._image_copies, n_jobs=self.n_jobs, progress=progress,
        )  # fmt: skip
        can_choose = self.image_shape is None and self.front_end is None and len(folds[0].held) > 0
        if needs_one_bit or (self.entry_bits is None and not can_choose):
            self._learn_one_bit(one_bit, rng)
            return
        boosting = self._signed(with_validation(rows, validation), weights, sizes, folds, progress)
        found: list[Candidate] = []
        try:
            if self.entry_bits is None:
                try_both(one_bit, boosting, found, self.n_nodes, rng)
            else:
                boosting.try_first_settings(found)
                boosting.try_other_settings(found)
            chosen = preferred(found) if found else boosting.unjudged
            self._build(chosen.finish(), chosen.settings, chosen.verdict, sizes)
        except KeyboardInterrupt:
            chosen = preferred(found) if found else boosting.unjudged
            self._build(chosen.so_far(), chosen.settings, chosen.verdict, sizes)
            raise

    def _learn_one_bit(self, search: OneBitSearch, rng: np.random.Generator) -> None:
        n_nodes, fold, schedule = self.n_nodes or search.default_nodes, search.folds[0], None

        def build(schedule: Schedule) -> None:
            assert schedule.best is not None
            verdict = search.judge(fold.held, schedule.best.held_scores) if len(fold.held) else NO_VERDICT
            self._build(search.parts(schedule), schedule, verdict, self._sizes(search.rows.targets))

        try:
            schedule = search.schedule(n_nodes, fold, rng)
            schedule.search_while_it_gains()
            schedule.finish_on_all_rows()
        except KeyboardInterrupt:
            if schedule is None or schedule.best is None:
                schedule = replace(search, progress=silent).schedule(n_nodes, fold, rng, with_copies=False)
                schedule.run_one_sweep()
            build(schedule)
            raise
        build(schedule)

    def _signed(self, rows: Rows, weights: Array, sizes: Array, folds: list[Fold], progress: Progress) -> Boosting:
        """Of two classes, only the second has nodes."""
        scored = np.arange(len(sizes))[1 if len(sizes) == 2 else 0 :]
        n_nodes = self.n_nodes or defaults.default_signed_nodes(int(np.count_nonzero(sizes[scored])))

        def judge_all_classes(held: Array, scores: Array) -> Verdict:
            return judge_classes(rows.targets, weights, held, np.pad(scores, [(0, 0), (scored[0], 0)]))

        return self._boosting(
            rows.integers, rows.targets == scored[:, None], weights, n_rows=int(sizes.sum()), loss=CrossEntropy(),
            nodes=defaults.share_out(n_nodes, sizes[scored]), folds=folds, judge=judge_all_classes, progress=progress,
            units=np.full(len(scored), unit_for(self.entry_bits or self.default_entry_bits)),
        )  # fmt: skip

    def _varying_bits(self, rows: Rows, rng: np.random.Generator) -> Encoder:
        """The encoder without constant bits, and with the rest shuffled so that any block of them is a fair sample."""
        n_rows = len(rows.targets)
        ones = count_ones(self._planes(rows.integers), np.zeros(n_rows, dtype=np.int32), 1)[0]
        varying = np.flatnonzero((ones > 0) & (ones < n_rows))
        return self.encoder_.take(rng.permutation(varying) if len(varying) else [0])

    def _build(self, parts: Parts, settings: Schedule | BoostSettings, verdict: Verdict, sizes: Array) -> None:
        self.settings_: SearchSettings | BoostSettings
        if isinstance(settings, Schedule):
            searched, self.n_iter_ = settings.search.settings, settings.sweeps_made
            self.settings_ = replace(searched, nodes=tuple(self._in_public_order(searched.nodes).tolist()))
            temperature = verdict.temperature if verdict else searched.temperature
        else:
            if len(sizes) == 2:
                nodes = [Node(node.wires, node.table, vote=1) for node in parts.nodes]
                parts = Parts(parts.encoder, nodes, np.append(0, parts.bias))
            self.settings_, self.n_iter_, shift = settings, settings.rounds, unused_bits(parts, range(len(sizes)))
            parts = shifted_down(parts, [shift] * len(sizes))
            temperature = (verdict.temperature if verdict else 1 / unit_for(settings.entry_bits)) / 2**shift
        self.temperature_, self.validation_score_ = temperature, float(verdict.figure) if verdict else None
        self._notes["temperature"] = round(temperature, 6)
        if self.image_shape is not None and self.front_end is None:
            self._notes["image_shape"] = [int(side) for side in self.image_shape]
        self.encoder_ = parts.encoder
        self._finish(parts.nodes, parts.bias, sizes, parts.hidden)
