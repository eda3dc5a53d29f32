"""The n-tuple regressor with searched wiring."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from ramnet.features.noise import NoiseModel
from ramnet.features.projection import KarhunenLoeve
from ramnet.learn.boosted.losses import SquaredError
from ramnet.learn.boosted.offer import default_thresholds
from ramnet.learn.boosted.trials import unit_for
from ramnet.learn.choice import Candidate, Parts, Verdict, preferred
from ramnet.learn.estimator import FrontEndSetting, Rows, Thresholds
from ramnet.learn.learned import settings as defaults
from ramnet.learn.learned.estimator import LearnedEstimator, shifted_down, unused_bits, with_validation
from ramnet.learn.regression import NetworkRegressor, finest_fraction_bits
from ramnet.network import Array, Schema
from ramnet.progress import Progress


class LearnedNTupleRegressor(NetworkRegressor, LearnedEstimator):
    """Predicts one or several values, in fixed point, by look-up tables whose wiring and entries are both searched.

    Each column is compared with thresholds, or with sets of categories, to give bits. A node reads a few bits as the
    address of a small signed number, and a value is the sum of its nodes' numbers. The nodes are fitted one after
    another to what is left of the squared error. Held-back rows choose how many there are, and how many wires each has.

    It is a scikit-learn regressor that takes raw columns: numbers, text or categoricals, with or without missing
    values. If `fit` is interrupted, it leaves the best model so far in `network_` and raises the interrupt again.

    Parameters
    ----------
    n_nodes : int, optional
        The most nodes in all, and at least one for each target. By default a target may have 256.
    tuple_size : int, default 6
        The most wires of a node, from 2 to 8.
    entry_bits : int, optional
        The most bits of an entry, from 2 to 16; 12 by default. The entries of one node are 4-bit numbers that are all
        shifted left alike, so more bits cost little logic.
    max_sets : int, optional
        The most sets of categories that the encoder may test. With 0 it tests for single categories.
    fraction_bits : int or sequence of int, optional
        The fixed point of each target: its value is score / 2**fraction_bits. By default it follows from the data.
    front_end : SignalFrontEnd or ImageFrontEnd, optional
        Learn from windows of a signal, or from images, through filters that become part of the model.
    thresholds, spacing, project, schema, random_state, n_jobs
        As for `LearnedNTupleClassifier`.

    Attributes
    ----------
    network_ : Network
        The integer model. Its `predict` gives values in the targets' own units, and its `scores` the core's integers.
    validation_score_ : float or None
        R² on held-back rows, as a mean over the targets. None if there were too few rows to hold any back.
    validation_rmse_ : ndarray of shape (targets,) or None
        The root of the mean squared error on those rows.
    held_back_by_ : {"validation", "groups", "stretches", "rows"}
        What its settings were chosen on: `X_val`, or training rows held back in these units. See `fit`.
    settings_ : BoostSettings
        The settings of boosting that the held-back rows chose.
    n_iter_ : int
        The rounds of boosting.

    Examples
    --------
    >>> X = np.random.default_rng(0).uniform(0, 10, (600, 2))
    >>> y = 20 + 3 * X[:, 0] - X[:, 1] ** 2
    >>> model = LearnedNTupleRegressor(n_nodes=32).fit(X[:500], y[:500])
    >>> model.score(X[500:], y[500:]) > 0.99
    True
    """

    held_share, default_entry_bits = 0.2, 12

    def __init__(
        self,
        n_nodes: int | None = None,
        *,
        tuple_size: int = 6,
        entry_bits: int | None = None,
        max_sets: int | None = None,
        fraction_bits: Sequence[int] | int | None = None,
        front_end: FrontEndSetting = None,
        thresholds: Thresholds = None,
        spacing: str | NoiseModel = "round",
        project: int | KarhunenLoeve | None = None,
        schema: Schema | None = None,
        random_state: int | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_nodes = n_nodes
        self.tuple_size = tuple_size
        self.entry_bits = entry_bits
        self.max_sets = max_sets
        self.fraction_bits = fraction_bits
        self.front_end = front_end
        self.thresholds = thresholds
        self.spacing = spacing
        self.project = project
        self.schema = schema
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _start(self, schema: Schema, rows: Rows) -> None:
        self._check_limits(len(schema.targets), "target", 2)
        self._n_rows = len(rows.targets)
        super()._start(schema, rows)

    def _default_thresholds(self, n_values: int) -> int:
        return default_thresholds(n_values, self._n_rows)

    def _learn(self, rows: Rows, validation: Rows | None, groups: Array | None, progress: Progress) -> None:
        folds = self._folds(rows, validation, groups, np.random.default_rng(self._seed))
        integers, targets = with_validation(rows, validation)
        n_rows, n_targets = rows.targets.shape
        weights, bits = self._weights(n_rows, len(targets) - n_rows), np.array(self._fraction_bits(rows.targets))
        steps = np.ldexp(targets, bits)
        centres, spreads = np.round(steps[:n_rows].mean(axis=0)), steps[:n_rows].std(axis=0)
        spreads[spreads == 0] = 1  # A front end may use only some of the windows.
        wanted = (steps - centres) / spreads
        nodes = defaults.share_out(self.n_nodes or defaults.default_signed_nodes(n_targets), np.ones(n_targets))
        boosting = self._boosting(
            integers, wanted.T, weights, n_rows=n_rows, nodes=nodes, loss=SquaredError(), units=1 / spreads,
            folds=folds, judge=partial(_judge, wanted, weights, spreads), progress=progress,
        )  # fmt: skip

        def build(parts: Parts, chosen: Candidate) -> None:
            self.settings_, self.n_iter_ = chosen.settings, chosen.settings.rounds
            self.validation_score_ = self.validation_rmse_ = None
            if chosen.verdict:
                variances = wanted[np.concatenate([fold.held for fold in folds])].var(axis=0)
                errors = chosen.verdict.figure
                self.validation_score_ = float(np.mean(1 - errors / np.where(variances > 0, variances, 1)))
                self.validation_rmse_ = np.ldexp(np.sqrt(errors) * spreads, -bits)
            self._build(parts._replace(bias=parts.bias + centres.astype(np.int64)), bits)

        found: list[Candidate] = []
        try:
            boosting.try_first_settings(found)
            boosting.try_other_settings(found)
            chosen = preferred(found) if found else boosting.unjudged
            build(chosen.finish(), chosen)
        except KeyboardInterrupt:
            chosen = preferred(found) if found else boosting.unjudged
            build(chosen.so_far(), chosen)
            raise

    def _fraction_bits(self, targets: Array) -> list[int]:
        """Those at which an entry of 1 is about as large a share of the target's spread as boosting wants."""
        unit = unit_for(self.entry_bits or self.default_entry_bits)
        finest = [finest_fraction_bits(values) for values in targets.T]
        spreads = np.ldexp(targets, finest).std(axis=0)
        return self._given_fraction_bits(targets) or [
            bits - round(math.log2(max(unit * spread, 1))) for bits, spread in zip(finest, spreads, strict=True)
        ]

    def _build(self, parts: Parts, bits: Array) -> None:
        shifts = [0 if self.fraction_bits is not None else unused_bits(parts, [k]) for k in range(len(bits))]
        self.encoder_, nodes, bias, _ = shifted_down(parts, shifts)
        self._finish(nodes, bias, (bits - shifts).tolist())


def _judge(wanted: Array, weights: Array, spreads: Array, held: Array, scores: Array) -> Verdict:
    errors = (scores / spreads - wanted[held]) ** 2
    variance = float(np.mean(wanted[held] ** 2 * weights[held, None]))
    return Verdict(errors.mean(axis=1) * weights[held], np.average(errors, axis=0, weights=weights[held]), variance)
