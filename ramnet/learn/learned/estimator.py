"""What the learned classifier and regressor share: their limits, and boosting within them."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from ramnet import limits
from ramnet.errors import InputError
from ramnet.learn.boosted.booster import BoostSettings
from ramnet.learn.boosted.losses import Loss
from ramnet.learn.boosted.offer import with_jumps
from ramnet.learn.boosted.trials import Boosting
from ramnet.learn.choice import Fold, Judge, Parts, folds_after
from ramnet.learn.estimator import NetworkEstimator, Rows
from ramnet.learn.learned.pool import MOST_CHECKED
from ramnet.learn.split import HELD_SHARE_OF_GROUPS, Split
from ramnet.network import Array, Encoder, Node
from ramnet.progress import Progress

JUDGING_ROWS = 4000
"""With fewer held back than this, more folds are held back in turn."""
MOST_ENTRY_BITS = 16


class LearnedEstimator(NetworkEstimator):
    """Where there are validation rows, a row's index counts on through them from the training rows."""

    method = "learned"
    held_share: ClassVar[float]
    default_entry_bits: ClassVar[int]
    n_nodes: int | None
    tuple_size: int
    entry_bits: int | None
    max_sets: int | None

    def _check_limits(self, n_scores: int, what: str, least_entry_bits: int) -> None:
        limits.check_whole("the tuple size", self.tuple_size, 2, 8)
        if self.entry_bits is not None:
            limits.check_whole("the width of an entry", self.entry_bits, least_entry_bits, MOST_ENTRY_BITS)
        if self.max_sets is not None:
            limits.check_whole("the number of sets", self.max_sets, 0)
        if self.n_nodes is None:
            return
        if limits.check_whole("the number of nodes", self.n_nodes, 0, limits.MAX_NODES) < n_scores:
            raise InputError(f"{self.n_nodes} nodes are too few: every {what} needs one. Use at least {n_scores}.")

    def _folds(self, rows: Rows, validation: Rows | None, groups: Array | None, rng: np.random.Generator) -> list[Fold]:
        """The first may hold back nothing, if the rows are very few."""
        n_rows = len(rows.targets)
        if validation is not None:
            self.held_back_by_ = "validation"
            return [Fold(np.arange(n_rows), n_rows + np.arange(len(validation.targets)))]
        split = Split.of(rows.integers, self._strata(rows.targets), groups)
        self.held_back_by_ = split.by
        share = min(self.held_share, MOST_CHECKED / n_rows) if split.by == "rows" else HELD_SHARE_OF_GROUPS
        return folds_after(split.hold_back(share, rng)[1], split, JUDGING_ROWS, np.random.default_rng([self._seed, 1]))

    def _weights(self, n_rows: int, n_validation_rows: int) -> Array:
        """Of all rows, with a mean of 1."""
        own = np.ones(n_rows) if self._row_weights is None else self._row_weights / self._row_weights.mean()
        return np.append(own, np.ones(n_validation_rows))

    def _boosting(
        self,
        integers: Array,
        wanted: Array,
        weights: Array,
        *,
        n_rows: int,
        nodes: Sequence[int],
        loss: Loss,
        units: Array,
        folds: Sequence[Fold],
        judge: Judge,
        progress: Progress,
    ) -> Boosting:
        """The arrays are of all rows, of which the first `n_rows` are for training."""
        encoder, projection = self.encoder_, self.encoder_.projection
        values = integers if projection is None else projection.apply(integers)
        if self.thresholds is None and self.spacing == "round":
            encoder = with_jumps(encoder, values[:n_rows], wanted[:, :n_rows])
        entry_bits = self.entry_bits or self.default_entry_bits
        return Boosting(
            schema=self.schema_, encoder=encoder, values=values, wanted=wanted.astype(np.float32),
            weights=weights.astype(np.float32), loss=loss, units=units, folds=folds, judge=judge,
            limits=BoostSettings(tuple(nodes), self.tuple_size, entry_bits, self.max_sets), all_rows=np.arange(n_rows),
            may_make_sets=projection is None and not isinstance(self.thresholds, Encoder), seed=self._seed,
            n_jobs=self.n_jobs, progress=progress,
        )  # fmt: skip


def with_validation(rows: Rows, validation: Rows | None) -> Rows:
    return rows if validation is None else Rows(*map(np.concatenate, zip(rows, validation, strict=True)))


def unused_bits(parts: Parts, scores: Sequence[int]) -> int:
    """How many low bits are 0 in all the entries for these scores."""
    used = int(
        np.bitwise_or.reduce([0, *(e for n in parts.nodes if n.vote in scores for e in n.table.entries.tolist())])
    )
    return max((used & -used).bit_length() - 1, 0)


def shifted_down(parts: Parts, shifts: Sequence[int]) -> Parts:
    """With each score's entries and bias divided by 2**shift. Only the bias is rounded."""
    nodes = [Node(node.wires, node.table.entries >> shifts[node.classes[0]], vote=node.vote) for node in parts.nodes]
    return Parts(parts.encoder, nodes, parts.bias + (1 << np.array(shifts) >> 1) >> np.array(shifts))
