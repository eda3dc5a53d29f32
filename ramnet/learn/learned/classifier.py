"""The n-tuple classifier with searched wiring."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

from ramnet import limits
from ramnet.errors import InputError
from ramnet.features.cost import comparator_luts
from ramnet.features.noise import NoiseModel
from ramnet.features.projection import KarhunenLoeve
from ramnet.learn.base import ClassWeight, NetworkClassifier, Rows, Thresholds, balanced
from ramnet.learn.histograms import count_ones
from ramnet.learn.learned import settings as defaults
from ramnet.learn.learned.backfit import Backfit, Voter
from ramnet.learn.learned.pool import MOST_CHECKED, Pool
from ramnet.learn.learned.schedule import Schedule
from ramnet.learn.split import Split, hold_back
from ramnet.network import Array, Encoder, Node, Schema
from ramnet.network.columns import Table
from ramnet.progress import Progress

HELD_SHARE = 0.1
HELD_SHARE_OF_GROUPS = 0.2
"""Groups and stretches differ more than single rows do, so it takes more of them to give a steady figure."""


class LearnedNTupleClassifier(NetworkClassifier):
    """Each class owns nodes of `tuple_size` wires and 1-bit tables; wiring and tables are both searched.

    `n_nodes` is the most in all, and follows from the data by default, like every other setting. Wiring is found by
    beam search (`beam_width`, and at most `siblings` children of one tuple). `augment` trains on slightly distorted
    copies of images of `image_shape`. See `NetworkClassifier` for the other options.

    If `fit` is interrupted it leaves the best model so far in `network_`, and raises KeyboardInterrupt again.
    `validation_score_` is the accuracy on the held-back rows, before they too were learned.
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
        self.thresholds = thresholds
        self.spacing = spacing
        self.project = project
        self.schema = schema
        self.class_weight = class_weight
        self.random_state = random_state
        self.n_jobs = n_jobs

    def predict_proba(self, X: Table) -> Array:
        """The softmax of the scores, at the temperature that suited the held-back rows."""
        table = self._check(X)
        return np.asarray(softmax(self.network_.scores(table, n_jobs=self.n_jobs) / self.temperature_, axis=1))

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
        if self.augment and self.image_shape is None:
            raise InputError("augmenting needs the images' shape. Give --image-shape HxW (image_shape in Python).")
        if self.image_shape is not None:
            shape = [limits.check_whole("a side of the image", side, 1) for side in self.image_shape]
            if len(shape) not in (2, 3) or math.prod(shape) != len(schema.inputs):
                raise InputError(f"images of shape {tuple(shape)} do not make up the {len(schema.inputs)} columns.")
        if self.augment:
            kinds = {(rule.is_quantity, rule.fraction_bits, rule.bits < 64) for rule in schema.inputs}
            if len(kinds) > 1 or not all(next(iter(kinds))[::2]):
                raise InputError("augmenting needs pixels on one scale, with no gaps. Use whole numbers, or --schema.")
        self._n_rows = len(rows.targets)
        super()._start(schema, rows)

    def _default_thresholds(self, n_values: int) -> int:
        return defaults.default_thresholds(n_values, self._n_rows)

    def _fit_encoder(self, rows: Rows, weights: Array | None = None) -> Encoder:
        # Halfway to balanced, so that a rare class has thresholds near its values.
        return super()._fit_encoder(rows, np.sqrt(balanced(self._sizes(rows.targets)))[rows.targets])

    def _learn(self, rows: Rows, validation: Rows | None, groups: Array | None, progress: Progress) -> None:
        rng, sizes = np.random.default_rng(self._seed), self._sizes(rows.targets)
        self._keep_varying_bits(rows, rng)
        n_rows, n_bits = len(rows.targets), len(self.encoder_)
        n_nodes = self.n_nodes or defaults.default_nodes(n_rows, len(sizes))
        n_copies = defaults.default_copies(n_rows, n_bits, n_nodes, images=self.augment)
        held = self._hold_back(rows, validation, groups, rng)
        pool = Pool(
            self.schema_, self.encoder_, rows, held, validation, n_copies=n_copies, rng=rng, n_jobs=self.n_jobs,
            image_shape=self.image_shape if self.augment else None, progress=progress,
            distortion=defaults.default_distortion(n_nodes / len(sizes)),
        )  # fmt: skip
        self.settings_ = defaults.derive(
            defaults.share_out(n_nodes, sizes), n_rows * (1 + n_copies * self.augment), n_bits,
            self.tuple_size, self.beam_width, self.siblings,
        )  # fmt: skip
        costs = comparator_luts(self.encoder_, self.schema_.ranges, 6 if self.tuple_size > 4 else 4)
        search = Backfit(pool, costs, self.settings_, rng, self.n_jobs)
        schedule = Schedule(search, pool, self._class_weights(sizes), progress)
        try:
            schedule.run()
        finally:
            if schedule.best is not None:
                self.temperature_, self.validation_score_ = schedule.temperature, schedule.accuracy
                self.n_iter_, self.settings_ = schedule.sweeps_made, search.settings
                self._build(schedule.best, sizes)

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

    def _build(self, voters: list[list[Voter]], sizes: Array) -> None:
        """Constant nodes become biases, and the encoder keeps only the bits that are read, in its natural order."""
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
