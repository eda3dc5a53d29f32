"""`NTupleDetector`: the estimator."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import OutlierMixin

from ramnet.engine.addresses import addresses
from ramnet.learn import wiring
from ramnet.learn.estimator import FrontEndSetting, NetworkEstimator, Rows
from ramnet.learn.false_alarms import check_rate
from ramnet.network import Array, Network, Node, Schema
from ramnet.network.columns import Table
from ramnet.progress import Progress
from ramnet.schema_fitting import fit_schema
from ramnet.stages import Alarm


class NTupleDetector(OutlierMixin, NetworkEstimator):
    """A detector of anomalies, which learns from normal rows alone."""

    task = "anomaly"
    method = "ntuple"
    thresholds, spacing, project = None, "round", None

    def __init__(
        self,
        n_nodes: int | None = None,
        *,
        tuple_size: int | None = None,
        entry_bits: int | None = None,
        max_false_alarm: float = 0.01,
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

    def fit_schema(self, X: Table, y: Any = None, *, input_bits: int | None = None, signed: bool = False) -> Schema:
        return fit_schema(X, input_bits=input_bits, signed=signed)

    def score_samples(self, X: Table) -> Array:
        table = self._check(X)
        return -self.network_.scores(table, n_jobs=self.n_jobs)[:, 0].astype(np.float64)

    def decision_function(self, X: Table) -> Array:
        return self.score_samples(X) - self.offset_

    def predict(self, X: Table) -> Array:
        return np.where(self.decision_function(X) < 0, -1, 1)

    def _check_y(self, y: ArrayLike | None, n_rows: int) -> Array:
        return np.zeros(n_rows, dtype=np.int64)

    def _targets(self, schema: Schema, y: Array) -> Array:
        return np.zeros(len(y), dtype=np.int64)

    def _learn(self, rows: Rows, validation: Rows | None, groups: Array | None, progress: Progress) -> None:
        check_rate(self.max_false_alarm)
        n_rows, planes, rng = len(rows.integers), self._planes(rows.integers), np.random.default_rng(self._seed)
        largest = (1 << (self.entry_bits or 5) - 1) - 1

        def entries(counts: Array) -> Array:
            rarity = np.log2((n_rows + 1) / (counts + 1)) / np.log2(n_rows + 1)
            return np.asarray(np.round(largest * rarity) if largest else counts == 0).astype(np.int64)

        nodes, scores, self.counts_ = [], np.zeros(n_rows, dtype=np.int64), []
        for wires in wiring.random_tuples(len(self.encoder_), self.tuple_size or 6, self.n_nodes or 64, rng):
            presented = addresses(planes, n_rows, np.array(wires, dtype=np.uint32))
            counts = np.bincount(presented, minlength=1 << len(wires))
            nodes.append(Node(wires, entries(counts), vote=0))
            scores += entries(counts[presented] - 1)
            self.counts_.append(counts[:, None])
        threshold = int(np.sort(scores)[-max(int(self.max_false_alarm * (n_rows + 1)), 1)])
        self.held_back_by_, self.offset_, self.bleach_ = "rows", -float(threshold), np.ones(1, dtype=np.int64)
        self.false_alarm_rate_, self.n_held_back_ = float(np.mean(scores > threshold)), n_rows
        self.network_ = Network(self.schema_, self.encoder_, nodes, [0, threshold], notes=self._notes, output=Alarm())
