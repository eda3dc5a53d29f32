"""What the learned method minimises. The search and its schedule know the task only through this object."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logsumexp

from ramnet.engine.simd import aligned, kernel, load, magnitude, splat, store, where
from ramnet.learn.learned.batch import Batch
from ramnet.network import Array
from ramnet.stages import HighestScore

TEMPERATURE_DIVISORS = 2 ** np.linspace(-1, 3, 9)
"""Held-back rows are tried at the training temperature divided by each of these."""


@dataclass(frozen=True, eq=False)
class SoftmaxLoss:
    """The cross-entropy of softmax(scores / temperature), with a margin taken from each row's own class.

    Throughout, `scores` is (rows, classes), from 0 to `most_votes`, and `targets` are class indices.
    """

    temperature: float
    margin: float
    most_votes: int
    class_weights: Array

    def row_weights(self, targets: Array) -> Array:
        """What each row counts for, at most 1."""
        return np.asarray((self.class_weights / self.class_weights.max()).astype(np.float32)[targets])

    def importance(self, scores: Array, targets: Array, weights: Array) -> Array:
        """How much a batch needs each row: its weight times the root of its gradient.

        The root favours the hard rows less than the gradient itself would, since scores drift during a sweep.
        """
        leads = np.arange(-self.most_votes, self.most_votes + 1)
        roots = np.exp(-np.logaddexp(0, (leads - self.margin) / self.temperature) / 2).astype(np.float32)
        return np.asarray(_weigh_by_lead(scores, targets, weights, roots))

    def gradients(self, scores: Array, targets: Array, batch: Batch) -> "SoftmaxGradients":
        return SoftmaxGradients(self, scores, targets, batch)

    def held_back(self, scores: Array, targets: Array) -> Array:
        """Each row's weighted loss with no margin, at the temperature that suits them best. It decides when to stop."""
        scores = scores.astype(np.float64)
        relative = scores - scores[np.arange(len(targets)), targets][:, None]
        # Label smoothing: without it, a few rows that are all right would drive the temperature towards 0.
        smoothing = 1 / (len(targets) + 2)
        weights = self.class_weights[targets] / self.class_weights[targets].mean()
        losses = [
            (logsumexp(logits, axis=1) - smoothing * logits.mean(axis=1)) * weights
            for logits in (relative * divisor / self.temperature for divisor in TEMPERATURE_DIVISORS)
        ]
        return np.asarray(min(losses, key=np.ndarray.mean))

    def score(self, scores: Array, targets: Array) -> float:
        """The figure that users are shown: accuracy, weighted by class."""
        return float(np.average(HighestScore().apply(scores) == targets, weights=self.class_weights[targets]))


class Flip(NamedTuple):
    """What inverting a hidden node does to the voters that read it, which are in the order of their `classes`."""

    classes: Array
    gained: Array
    """(voters, words): the rows in which each would start to vote."""
    lost: Array


class SoftmaxGradients:
    """The loss over one batch, kept up to date as nodes change their votes. Votes are packed, 64 rows to a word.

    Within a round each class sees the others as they stood at its start, so classes may run on different threads.
    """

    def __init__(self, loss: SoftmaxLoss, scores: Array, targets: Array, batch: Batch) -> None:
        n_classes, n_rows = scores.shape[1], len(batch.rows)
        self._weights, self._odds_of_a_vote = batch.weights, float(np.exp(1 / loss.temperature))
        self._odds, self._totals = aligned((n_classes, n_rows), np.float32), aligned((n_rows,), np.float32)
        self._members = np.zeros((n_classes, n_rows // 64), dtype=np.uint64)
        odds_by_deficit = np.exp(-np.minimum(np.arange(loss.most_votes + 1) / loss.temperature, 40)).astype(np.float32)
        margin_factor = np.exp(-loss.margin / loss.temperature)
        _fill_odds(scores, targets, batch.rows, odds_by_deficit, margin_factor, self._odds, self._members)

    def start_round(self) -> None:
        np.sum(self._odds, axis=0, out=self._totals)

    def of_vote(self, c: int, votes: Array, deltas: Array) -> float:
        """Fill `deltas` with each row's change in loss if a node of class `c` votes, and return Σ |deltas|.

        `votes` are that node's present ones.
        """
        odds, members = self._odds[c], self._members[c]
        return float(_gradients(odds, self._totals, votes, members, self._weights, self._odds_of_a_vote, deltas))

    def change_votes(self, c: int, old: Array, new: Array) -> None:
        _move_odds(self._odds[c], old, new, self._odds_of_a_vote)

    def of_hidden_bit(self, flip: Flip, bits: Array, deltas: Array) -> float:
        """Fill `deltas` with each row's change in loss if a hidden node gives 1, and return Σ |deltas|.

        `bits` are what the node gives now.
        """
        state = self._odds, self._totals, self._members, self._weights, self._odds_of_a_vote
        return float(_hidden_gradients(*state, *flip, bits, deltas))

    def flip_hidden_bit(self, flip: Flip, rows: Array) -> None:
        """Move the votes in these packed rows."""
        _move_votes(self._odds, self._totals, self._odds_of_a_vote, flip.classes, flip.gained & rows, flip.lost & rows)


@kernel
def _weigh_by_lead(scores: Array, targets: Array, weights: Array, by_lead: Array) -> Array:
    """Each row's weight times the entry for its own class's lead, in a table with the lead 0 in its middle."""
    result, middle = np.empty(len(scores), dtype=np.float32), len(by_lead) // 2
    for row in range(len(scores)):
        best_other = 0
        for c in range(scores.shape[1]):
            best_other = max(best_other, 0 if c == targets[row] else scores[row, c])
        result[row] = weights[row] * by_lead[middle + scores[row, targets[row]] - best_other]
    return result


@kernel
def _fill_odds(
    scores: Array,
    targets: Array,
    rows: Array,
    odds_by_deficit: Array,
    margin_factor: float,
    odds: Array,
    members: Array,
) -> None:
    """Fill the (classes, rows) `odds`, and set the bit of each class's own rows in the (classes, words) `members`.

    `odds_by_deficit` has the odds of a class that is so many votes behind the best.
    """
    for i in range(len(rows)):
        row, best = rows[i], 0
        for c in range(scores.shape[1]):
            best = max(best, scores[row, c])
        for c in range(scores.shape[1]):
            odds[c, i] = odds_by_deficit[best - scores[row, c]]
        odds[targets[row], i] *= margin_factor
        members[targets[row], i >> 6] |= np.uint64(1) << np.uint64(i & 63)


@kernel
def _move_odds(odds: Array, old: Array, new: Array, step: float) -> None:
    """Multiply a class's (rows,) `odds` by `step` where it gains a vote, and divide where it loses one."""
    for word in range(len(old)):
        values = load(odds, word * 64, 64)
        values = where(new[word] & ~old[word], values * step, values)
        store(odds, word * 64, where(old[word] & ~new[word], values * (1 / step), values))


@kernel
def _gradients(
    odds: Array, totals: Array, votes: Array, members: Array, weights: Array, step: float, deltas: Array
) -> float:
    """A row's delta is the class's probability halfway between voting and not, less 1 if it is of the `members`."""
    half = np.float32(np.sqrt(step))
    sizes = splat(np.float32(0), 64)
    for word in range(len(votes)):
        present = load(odds, word * 64, 64)
        others = magnitude(load(totals, word * 64, 64) - present)
        halfway = present * where(votes[word], splat(np.float32(1) / half, 64), half)
        delta = where(members[word], others * -1, halfway) / (others + halfway) * load(weights, word * 64, 64)
        store(deltas, word * 64, delta)
        sizes = sizes + magnitude(delta)
    return float(_sum_of_lanes(sizes))


@kernel
def _hidden_gradients(
    odds: Array,
    totals: Array,
    members: Array,
    weights: Array,
    step: float,
    classes: Array,
    gained: Array,
    lost: Array,
    bits: Array,
    deltas: Array,
) -> float:
    """A flip divides the probability of a row's own class by some r, and ln r is about 2·(r − 1) / (r + 1)."""
    up, down, one = np.float32(step), np.float32(1 / step), splat(np.float32(1), 64)
    sizes = splat(np.float32(0), 64)
    for word in range(len(bits)):
        total, added, factor, own_factor = load(totals, word * 64, 64), splat(np.float32(0), 64), one, one
        for i, c in enumerate(classes):
            factor = where(gained[i, word], factor * up, where(lost[i, word], factor * down, factor))
            if i + 1 == len(classes) or classes[i + 1] != c:
                added = added + load(odds, c * len(totals) + word * 64, 64) * (factor - one)
                own_factor, factor = where(members[c, word], factor, own_factor), one
        rise = (added - total * (own_factor - one)) / (magnitude(total + added) + magnitude(total) * own_factor)
        delta = where(bits[word], rise * -2, rise * 2) * load(weights, word * 64, 64)
        store(deltas, word * 64, delta)
        sizes = sizes + magnitude(delta)
    return float(_sum_of_lanes(sizes))


@kernel
def _move_votes(odds: Array, totals: Array, step: float, classes: Array, gained: Array, lost: Array) -> None:
    """As `_move_odds` for each of several voters, but the `totals` follow at once."""
    up, down = np.float32(step), np.float32(1 / step)
    for i, c in enumerate(classes):
        for word in range(gained.shape[1]):
            if gained[i, word] | lost[i, word]:
                old = load(odds, c * len(totals) + word * 64, 64)
                new = where(gained[i, word], old * up, where(lost[i, word], old * down, old))
                store(odds, c * len(totals) + word * 64, new)
                store(totals, word * 64, load(totals, word * 64, 64) + (new - old))


@kernel
def _sum_of_lanes(vector: Any) -> float:
    lanes = np.empty(64, dtype=np.float32)
    store(lanes, 0, vector)
    return float(lanes.sum())
