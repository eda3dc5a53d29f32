"""The regression WiSARD: each address keeps the sum of its rows' targets, and their count."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ramnet import limits
from ramnet.features.noise import NoiseModel
from ramnet.features.projection import KarhunenLoeve
from ramnet.learn import wiring
from ramnet.learn.beam import Wires
from ramnet.learn.count_tables import is_sparse
from ramnet.learn.estimator import FrontEndSetting, Rows, Thresholds
from ramnet.learn.histograms import presented
from ramnet.learn.regression import HELD_BACK, NetworkRegressor, finest_fraction_bits
from ramnet.learn.split import Split
from ramnet.network import Array, Node, Schema
from ramnet.progress import Progress
from ramnet.stages import DenseTable, NodeTable, SparseTable
from ramnet.stages.tables import rows_among
from ramnet.stages.value import MOST_FRACTION_BITS

TUPLE_SIZES = 2, 4, 6, 8, 10, 12
MOST_DENSE_WIRES = 24
DEFAULT_ENTRY_BITS = 12
NEGLIGIBLE_GAIN = 0.005
"""Longer tuples, whose tables are four times the size, must raise R² by more than this."""


class Tally(NamedTuple):
    """Rows to count: their bit planes, (rows, targets) deviations from the overall mean, and weights."""

    planes: Array
    deviations: Array
    weights: Array

    def addresses(self, wires: Wires) -> Array:
        return presented(self.planes, len(self.weights), np.array(wires, dtype=np.uint32))

    def means(self, wires: Wires, sparse: bool) -> "Means":
        keys, rows, size = None, self.addresses(wires), 1 << len(wires)
        if sparse:
            keys, rows = np.unique(rows, return_inverse=True)
            size = len(keys) + 1
        counts = np.bincount(rows, self.weights, size)[:, None]
        sums = np.column_stack([np.bincount(rows, self.weights * each, size) for each in self.deviations.T])
        return Means(keys, np.divide(sums, counts, out=np.zeros_like(sums), where=counts > 0))


class Means(NamedTuple):
    """The (rows, targets) mean deviation at each address, or 0 if it was not seen. With `keys` the table is sparse."""

    keys: Array | None
    values: Array

    def table(self, entries: Array) -> NodeTable:
        return DenseTable(entries) if self.keys is None else SparseTable(self.keys, entries)

    def at(self, addresses: Array) -> Array:
        rows = addresses if self.keys is None else rows_among(self.keys, addresses)
        return np.asarray(self.values[rows])


class NTupleRegressor(NetworkRegressor):
    """The regression WiSARD, which trains by counting.

    Each tuple of bits is an address, which keeps the sum of its rows' targets and their count. The prediction is the
    mean over the tuples of sum / count; an address that no row presented gives the overall mean. Both divisions are
    done in training, so a core only adds.

    Parameters
    ----------
    tuple_size : int, optional
        The bits of a tuple, up to 64. By default held-back rows choose from 2 to 12.
    n_tuples : int, optional
        Draw this many tuples, each on its own. By default the tuples are a random partition of the bits.
    mapping : sequence of sequences of int, optional
        The tuples, if they are not to be drawn at random.
    entry_bits : int, optional
        The width of the signed entries, from 2 to 16. It is 12 by default, or what `fraction_bits` needs.
    fraction_bits : int or sequence of int, optional
        The fixed point of the value, or of each target's. By default it is the finest that the entries hold.
    tables, front_end, thresholds, spacing, project, schema, random_state, n_jobs
        As for `NTupleClassifier`.

    Attributes
    ----------
    network_ : Network
        The integer model, to save or to generate hardware from. Its parts are also in `schema_` and `encoder_`.
    mapping_ : list of tuples
        What each tuple reads.
    validation_score_ : float or None
        R² on the held-back rows, before they were counted too. It is None if the rows were too few to hold any back.
    validation_rmse_ : ndarray of shape (targets,) or None
        Each target's root-mean-square error on those rows.
    held_back_by_ : {"validation", "groups", "stretches", "rows"} or None
        The units in which they were held back. See `fit`.

    Examples
    --------
    >>> from ramnet import NTupleRegressor
    >>> model = NTupleRegressor().fit([[0], [0], [1], [1]], [1.0, 2.0, 6.0, 8.0])
    >>> model.predict([[0], [1]]).tolist()
    [1.5, 7.0]
    """

    method = "ntuple"

    def __init__(
        self,
        tuple_size: int | None = None,
        *,
        n_tuples: int | None = None,
        mapping: Sequence[Sequence[int]] | None = None,
        tables: str = "auto",
        entry_bits: int | None = None,
        fraction_bits: Sequence[int] | int | None = None,
        front_end: FrontEndSetting = None,
        thresholds: Thresholds = None,
        spacing: str | NoiseModel = "round",
        project: int | KarhunenLoeve | None = None,
        schema: Schema | None = None,
        random_state: int | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.tuple_size = tuple_size
        self.n_tuples = n_tuples
        self.mapping = mapping
        self.tables = tables
        self.entry_bits = entry_bits
        self.fraction_bits = fraction_bits
        self.front_end = front_end
        self.thresholds = thresholds
        self.spacing = spacing
        self.project = project
        self.schema = schema
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _learn(self, rows: Rows, validation: Rows | None, groups: Array | None, progress: Progress) -> None:
        given_bits = self._given_fraction_bits(rows.targets)
        entry_bits = DEFAULT_ENTRY_BITS if self.entry_bits is None else self.entry_bits
        largest = (1 << limits.check_whole("the entry bits", entry_bits, 2, 16) - 1) - 1
        # Targets are counted in the finest fixed point that holds them, so that no sum or square overflows.
        finest = np.array([finest_fraction_bits(values) for values in rows.targets.T])
        weights = np.ones(len(rows.targets)) if self._row_weights is None else self._row_weights
        mean = np.average(np.ldexp(rows.targets, finest), axis=0, weights=weights)

        def tally(some: Rows, weights: Array) -> Tally:
            return Tally(self._planes(some.integers), np.ldexp(some.targets, finest) - mean, weights)

        everything, mappings = tally(rows, weights), self._mappings()
        # Tables are counted in floats of 64 bits.
        sizes = [len(wires) for wires in mappings[-1]]
        sparse = is_sparse(self.tables, sizes, len(finest), entry_bits=64, most_wires=MOST_DENSE_WIRES)
        if validation is None:
            split = Split.of(rows.integers, self._strata(rows.targets), groups)
            kept, held = split.hold_back(HELD_BACK, np.random.default_rng(self._seed))
            learned, tested = (tally(rows.take(some), weights[some]) for some in (kept, held))
            self.held_back_by_ = split.by
        else:
            learned, tested = everything, tally(validation, np.ones(len(validation.targets)))
            self.held_back_by_ = "validation"
        self.mapping_ = self._best(mappings, sparse, learned, tested, finest, progress)

        means = [everything.means(wires, sparse) for wires in self.mapping_]
        tables = [np.divide(each.values, len(means), out=each.values) for each in means]
        if given_bits is None:
            peaks = np.max([np.abs(table).max(axis=0) for table in tables], axis=0)
            excess = [math.ceil(math.log2(max(peak / largest, 1))) for peak in peaks]
            given_bits = np.maximum(finest - excess, -MOST_FRACTION_BITS).tolist()
        elif self.entry_bits is None:
            largest = 1 << limits.SCORE_BITS
        shifts = np.array(given_bits) - finest
        entries = [np.round(np.ldexp(table, shifts)).clip(-largest, largest).astype(np.int64) for table in tables]
        nodes = [
            Node(wires, each.table(table[:, 0]), vote=0) if len(finest) == 1 else Node(wires, each.table(table))
            for wires, each, table in zip(self.mapping_, means, entries, strict=True)
        ]
        self._finish(nodes, np.round(np.ldexp(mean, shifts)).astype(np.int64), given_bits)

    def _mappings(self) -> list[list[Wires]]:
        """The wirings to choose from, smallest first."""
        n_bits, sizes = len(self.encoder_), list(TUPLE_SIZES)
        if self.tuple_size is not None:
            sizes = [limits.check_whole("the tuple size", self.tuple_size, 1, limits.MAX_WIRES)]
        if self.mapping is None or (isinstance(self.mapping, str) and self.mapping == "random"):
            rng = np.random.default_rng(self._seed)
            return [wiring.random_tuples(n_bits, size, self.n_tuples, rng) for size in sizes]
        return [wiring.given_tuples(self.mapping, n_bits)]

    def _best(
        self,
        mappings: list[list[Wires]],
        sparse: bool,
        learned: Tally,
        tested: Tally,
        fraction_bits: Array,
        progress: Progress,
    ) -> list[Wires]:
        """The wiring that does best on the tested rows, whose figures it notes."""
        self.validation_score_ = self.validation_rmse_ = None
        if not tested.weights.any():
            self.held_back_by_ = None
            return mappings[0]

        def mean_squares(errors: Array) -> Array:
            return np.asarray(np.average(errors**2, axis=0, weights=tested.weights))

        errors = []
        for index, mapping in enumerate(mappings):
            progress("Counting", index, len(mappings))
            total = sum(learned.means(wires, sparse).at(tested.addresses(wires)) for wires in mapping)
            errors.append(mean_squares(tested.deviations - total / len(mapping)))
        variances = mean_squares(tested.deviations - np.average(tested.deviations, axis=0, weights=tested.weights))
        scores = 1 - np.mean(errors / np.where(variances > 0, variances, learned.deviations.var(axis=0) + 1), axis=1)
        best = int(np.argmax(scores >= scores.max() - NEGLIGIBLE_GAIN))
        self.validation_score_ = float(scores[best])
        self.validation_rmse_ = np.ldexp(np.sqrt(errors[best]), -fraction_bits)
        return mappings[best]
