"""Gradient boosting on the integers that the hardware will add up."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ramnet.learn.boosted import kernels
from ramnet.learn.boosted.columns import Column
from ramnet.learn.boosted.growing import grow, histogram_places
from ramnet.learn.boosted.losses import Loss
from ramnet.network import Array, Test

RIDGE, REFIT_RIDGE = 5.0, 15.0
"""Each is like so much H more at an address. A node that is grown anew takes a whole step, so it is held back more."""
SEARCHED_NUMBERS, FEWEST_SEARCHED_ROWS, MOST_SEARCHED_COLUMNS = 500_000, 8000, 64
"""A wire is sought among about this many rows × columns, so that its time does not grow with the table."""
MOST_PLACES = 2**25
"""Where each score reads columns of its own, their `Cuts.places` may together hold so many numbers."""
LUT_PRICE = 0.05
"""A bit that no node reads yet must gain this share more for each LUT that it takes, and for one besides."""


@dataclass(frozen=True)
class BoostSettings:
    nodes: tuple[int, ...]
    """The most for each score."""
    tuple_size: int
    entry_bits: int
    max_sets: int | None
    rate: float = 0.35
    """The share of a Newton step that a new node takes."""
    share: float = 1
    """The share of the rows, and of the columns, among which a wire is sought."""
    rounds: int = 0
    searched_columns: int = MOST_SEARCHED_COLUMNS
    """The most among which a wire is sought."""


class Cuts(NamedTuple):
    """The columns' bits as arrays. Those of (columns, cuts) are padded."""

    bins: Array
    """(columns, rows), with the learned rows first."""
    n_cuts: Array
    luts: Array
    is_set: Array
    readable: Sequence[Array]
    """For each score, the columns that its nodes may read."""
    places: Sequence[Array]
    """For each score, the `histogram_places` of those columns, or an empty array where they would not pay."""

    @classmethod
    def of(cls, columns: Sequence[Column], luts: Array, n_scores: int) -> Self:
        """`luts` has the cost of each column's bits in turn."""
        n_cuts = np.array([len(column.bits) for column in columns])
        bits = np.minimum((np.cumsum(n_cuts) - n_cuts)[:, None] + np.arange(n_cuts.max()), len(luts) - 1)
        is_set = np.array([test == Test.MEMBER for column in columns for _, test, _ in column.bits])
        readable = [np.flatnonzero([each.score in (None, score) for each in columns]) for score in range(n_scores)]
        bins = np.stack([column.bins for column in columns])
        return cls(bins, n_cuts, luts[bits], is_set[bits], readable, _places(bins, n_cuts, readable))


def _places(bins: Array, n_cuts: Array, readable: Sequence[Array]) -> list[Array]:
    """Scores that read the same columns share one array."""
    distinct = {columns.tobytes(): columns for columns in readable}
    is_narrow = all(len(each) <= MOST_SEARCHED_COLUMNS and (n_cuts[each] + 1).sum() <= 2**16 for each in readable)
    if not is_narrow or bins.shape[1] * sum(map(len, distinct.values())) > max(MOST_PLACES, bins.size):
        return [np.empty((0, 0), dtype=np.uint16)] * len(readable)
    places = {key: histogram_places(bins, n_cuts, columns) for key, columns in distinct.items()}
    return [places[columns.tobytes()] for columns in readable]


class Tree(NamedTuple):
    """A node: (wires, 2) columns and cuts, and its entries."""

    wires: Array
    table: Array


class Booster:
    """`trees[k]` are the nodes of score k, and `scores` is (scores, rows), for the learned rows and any others.

    A round gives each score a node, fitted to what the others get wrong. Once a score has all that it may have, its
    oldest is taken out and grown anew. `units` says what an entry of 1 is worth to the loss, for each score.
    """

    def __init__(
        self, cuts: Cuts, loss: Loss, wanted: Array, weights: Array, units: Array, settings: BoostSettings, seed: int
    ) -> None:
        self._cuts, self._loss, self._wanted, self._weights = cuts, loss, wanted, weights
        self._units, self._settings, self._rng = units.astype(np.float32), settings, np.random.default_rng(seed)
        self._worth = (1 / (1 + LUT_PRICE * (1 + cuts.luts))).astype(np.float32)
        self._is_unread_set = cuts.is_set.copy()
        self._readable = [np.tile(columns, (settings.tuple_size, 1)) for columns in cuts.readable]
        self._sets_left = np.inf if settings.max_sets is None else settings.max_sets
        self.bias = np.round(loss.start(wanted, weights) / units).astype(np.int32)
        self.scores = np.repeat(self.bias[:, None], cuts.bins.shape[1], axis=1)
        self.trees: list[list[Tree]] = [[] for _ in wanted]

    def add_round(self) -> None:
        n_rows, settings = len(self._weights), self._settings
        scores = self.scores[:, :n_rows].astype(np.float32) * self._units[:, None]
        first, second = self._loss.derivatives(scores, self._wanted)
        slopes = np.empty((*first.shape, 2), dtype=np.float32)
        slopes[:, :, 0], slopes[:, :, 1] = first * self._weights, second * self._weights
        n_searched = max(SEARCHED_NUMBERS / max(len(self._cuts.readable[0]), 1), FEWEST_SEARCHED_ROWS)
        is_searched = self._rng.random(n_rows, dtype=np.float32) < min(settings.share, n_searched / n_rows)
        rows = np.flatnonzero(is_searched).astype(np.uint32)
        for score, most in enumerate(settings.nodes):
            if len(self.trees[score]) < most:
                wires = self._grow(score, rows, slopes[score], RIDGE)
                self._put(score, wires, *self._fit(wires, slopes[score], RIDGE), settings.rate)
            elif most:
                self._regrow(score, rows, slopes[score])

    def _regrow(self, score: int, rows: Array, slopes: Array) -> None:
        """The oldest node's entries are fitted anew, on its own wires or on new ones, whichever gains more."""
        old_wires, table = self.trees[score].pop(0)
        addresses = kernels.addresses_of(self._cuts.bins, old_wires)
        kernels.add_entries(self.scores[score], addresses, -table)
        slopes[:, 0] -= slopes[:, 1] * (table.astype(np.float32) * self._units[score])[addresses[: len(slopes)]]
        new_wires = self._grow(score, rows, slopes, REFIT_RIDGE)
        fits = [(wires, *self._fit(wires, slopes, REFIT_RIDGE)) for wires in (old_wires, new_wires)]
        gains = [(steps**2 * curvatures).sum() for _, _, steps, curvatures in fits]
        self._put(score, *fits[int(np.argmax(gains))], 1)

    def _grow(self, score: int, rows: Array, slopes: Array, ridge: float) -> Array:
        cuts, offered = self._cuts, self._readable[score]
        count = min(max(round(self._settings.share * offered.shape[1]), 4), self._settings.searched_columns)
        if count < offered.shape[1]:
            offered = np.ascontiguousarray(self._rng.permuted(offered, axis=1)[:, :count])
        readable, places = cuts.readable[score], cuts.places[score]
        wires: Array = grow(cuts.bins, cuts.n_cuts, self._worth, readable, places, offered, rows, slopes, ridge)
        if self._sets_left < len(wires):
            wires = wires[np.cumsum(self._is_unread_set[tuple(wires.T)]) <= self._sets_left]
        return wires

    def _fit(self, wires: Array, slopes: Array, ridge: float) -> tuple[Array, Array, Array]:
        """Each row's address; and for each address its Newton step and its H."""
        addresses = kernels.addresses_of(self._cuts.bins, wires)
        return addresses, *kernels.newton_steps(addresses, slopes, len(wires), ridge)

    def _put(self, score: int, wires: Array, addresses: Array, steps: Array, curvatures: Array, rate: float) -> None:
        entry_bits = self._settings.entry_bits
        precision = min(self._loss.precision, entry_bits)
        table = kernels.rounded(steps * (rate / self._units[score]), curvatures, precision, entry_bits)
        if table.any():
            kernels.add_entries(self.scores[score], addresses, table)
            self.trees[score].append(Tree(wires, table))
            self._pay_for(wires)

    def _pay_for(self, wires: Array) -> None:
        for column, cut in wires.tolist():
            self._worth[column, cut] = 1
            if self._is_unread_set[column, cut]:
                self._is_unread_set[column, cut] = False
                self._sets_left -= 1
                if not self._sets_left:
                    self._worth[self._is_unread_set] = 0
