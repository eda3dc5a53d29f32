"""The classical detector: each node counts its addresses, and gives 1 for one that no normal row presented."""

import math
from copy import copy

import numpy as np
from numpy.typing import ArrayLike

from ramnet import limits
from ramnet.engine.addresses import addresses
from ramnet.engine.planes import PlaneEncoder
from ramnet.features.thresholds import fit_encoder
from ramnet.learn.anomaly.ranges import Bit, Seen, Step, number_wires, place_fences
from ramnet.learn.anomaly.threshold import Calibration, allowed_alarms, calibrate
from ramnet.learn.anomaly.training import Training, too_few_nodes
from ramnet.learn.histograms import AddressHistogram
from ramnet.learn.leave_out import FoldHistograms, RowSample, without_own_row
from ramnet.learn.split import HeldBackBy, StreamFolds
from ramnet.network import Array, Node, Test

DEFAULT_NODES, DEFAULT_TUPLE_SIZE, THRESHOLDS = 128, 10, 15
LEAST_SAMPLE, SAMPLED_ALARMS = 8192, 80
"""The threshold is set on a sample of the rows, which is expected to hold this many false alarms."""
LEAST_RANDOM_SHARE = 1 / 3


class UnseenAddresses:
    """Counts on a wiring that the first rows fix.

    Most nodes read bits at random. The others read the edges of the columns' ranges, and their fences. A node gives no
    more than 1, so the fences have as many copies as it takes to raise the alarm.
    """

    def __init__(self, training: Training, groups: Array | None, n_nodes: int | None, tuple_size: int | None) -> None:
        columns, trials = training.columns, training.trials
        size = DEFAULT_TUPLE_SIZE if tuple_size is None else tuple_size
        reaches = place_fences(columns, trials, allowed_alarms(training.rate, len(training.held_weights)) // 2)
        self._training, self._reaches, self._columns_a_node = training, reaches, max(size // 3, 1)
        edges, fences = self._guards(Step.EDGE), self._guards(Step.FENCE)
        n_nodes = n_nodes or max(DEFAULT_NODES, 8 * len(edges))
        if n_nodes <= 2 * len(edges):
            raise too_few_nodes(n_nodes, 2 * len(edges) + 1, len(columns))
        limits.check_table_bits(64 * n_nodes << size, f"counting tuples of {size} bits", "Use shorter tuples")
        random = self._random_tuples(n_nodes - 2 * len(edges), size)
        copies = 1
        while True:
            self._start([*random[: n_nodes - (1 + copies) * len(edges)], *edges, *fences * copies], groups, copies)
            most = max(int((1 - LEAST_RANDOM_SHARE) * n_nodes) // len(edges) - 1, 1)
            needed = min(self.calibrate(training.validation).threshold + 1, most)
            if needed <= copies:
                break
            copies = needed
        del self._training

    @property
    def nodes(self) -> list[Node]:
        tables = (histogram.dense()[:, 0] == 0 for histogram in self.histograms)
        return [Node(wires, table, vote=0) for wires, table in zip(self.tuples, tables, strict=True)]

    def add(self, integers: Array, groups: ArrayLike | None, penalties: Array | None = None) -> None:
        """Count these rows. `penalties` is what each would score besides, had it not helped to set the ranges."""
        zeros = np.zeros(len(integers), dtype=np.int64)
        folds = self._folds.assign(integers, zeros, groups)
        admitted = self._sample.admit(zeros, folds)
        fold_columns = None if folds is None else self._by_fold.add_rows(zeros, folds)
        sampled, planes = [], self._encode(integers)
        for node, wires in enumerate(self.tuples):
            presented = addresses(planes, len(integers), np.array(wires, dtype=np.uint32))
            sampled.append(presented[admitted])
            if fold_columns is not None:
                self._by_fold.add_addresses(node, presented, fold_columns)
            self.histograms[node].add(presented, zeros)
        self._sample.store(np.array([*sampled, (zeros if penalties is None else penalties)[admitted]], dtype=np.uint32))

    def calibrate(self, validation: Array | None = None) -> Calibration:
        """Counts add, so a row's score without its own count, or its fold's, needs no second training."""
        self.held_back_by: HeldBackBy
        if validation is not None:
            self.held_back_by, bits = "validation", self.encoder.apply(validation)
            scores = sum((node.read(bits)[:, 0] for node in self.nodes), np.zeros(len(bits), dtype=np.int64))
            return calibrate(scores, np.ones(len(scores)), self._rate)
        sample = self._sample
        rows, penalties = self._by_fold.testable(sample), sample.addresses[-1].astype(np.int64)
        nodes_alone = copy(sample)
        nodes_alone.addresses = sample.addresses[:-1]
        if self._folds.by and len(rows):
            self.held_back_by, counts = self._folds.by, self._by_fold.without_own_fold(nodes_alone, rows)
        else:
            self.held_back_by, counts = "rows", without_own_row(self.histograms, nodes_alone)
            rows = np.arange(len(penalties))
        scores = sum((each[:, 0] == 0 for each in counts), penalties[rows])
        return calibrate(scores, np.ones(len(scores)), self._rate)

    def _start(self, tuples: list[list[Bit]], groups: Array | None, copies: int) -> None:
        training = self._training
        self.encoder, self.tuples = number_wires(tuples)
        self._encode, self._rate = PlaneEncoder(self.encoder, training.schema.ranges), training.rate
        self.histograms = [AddressHistogram(1 << len(bits), 1) for bits in tuples]
        self._by_fold, self._folds = FoldHistograms(self.histograms, 1), StreamFolds()
        quota = max(LEAST_SAMPLE, math.ceil(SAMPLED_ALARMS / max(training.rate, 1e-4)))
        self._sample = RowSample(quota, len(tuples) + 1, training.seed)
        penalties = np.zeros(len(training.integers), dtype=np.int64)
        if training.validation is None:
            for trial in training.trials:
                held = np.setdiff1d(np.arange(len(penalties)), trial.kept)
                for step, weight in (Step.EDGE, 1), (Step.FENCE, copies):
                    for share in self._shares(trial.columns):
                        penalties[held] += weight * np.any([a.is_past(step, b, trial.held) for a, b in share], axis=0)
        self.add(training.integers, groups, penalties)

    def _shares(self, columns: list[Seen]) -> list[list[tuple[Seen, int | None]]]:
        """The columns that share each guarding node, with the reaches of their fences."""
        pairs = list(zip(columns, self._reaches, strict=True))
        return [pairs[first : first + self._columns_a_node] for first in range(0, len(pairs), self._columns_a_node)]

    def _guards(self, step: Step) -> list[list[Bit]]:
        shares = self._shares(self._training.columns)
        return [[bit for seen, reach in share for bit in seen.table({step: 1}, reach).bits] for share in shares]

    def _random_tuples(self, count: int, size: int) -> list[list[Bit]]:
        """Each wire picks a column, and then one of its bits: a category, a quantile or an even step."""
        training, rng = self._training, np.random.default_rng(self._training.seed)
        by_column: dict[int, set[Bit]] = {seen.source: set() for seen in training.columns}
        for spacing in "round", "even":
            for source, test, operand in fit_encoder(training.schema, training.integers, THRESHOLDS, spacing):
                by_column[source].add(Bit(source, Test(test), operand))
        bits = [bit for each in by_column.values() for bit in sorted(each)]
        chances = np.array([1 / len(by_column[bit.source]) for bit in bits])
        draws = (
            rng.choice(len(bits), min(size, len(bits)), replace=False, p=chances / chances.sum()) for _ in range(count)
        )
        return [[bits[index] for index in drawn] for drawn in draws]
