"""Boosting with a few settings, on every fold in step, so that held-back rows can choose the settings and the size."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from ramnet.features.cost import comparator_luts
from ramnet.learn.boosted.booster import Booster, BoostSettings, Cuts, Tree
from ramnet.learn.boosted.columns import Column
from ramnet.learn.boosted.losses import Loss
from ramnet.learn.boosted.offer import Offer
from ramnet.learn.choice import NO_VERDICT, Candidate, Fold, Judge, Parts, compact, node_luts
from ramnet.network import Array, Encoder, Node, Schema
from ramnet.progress import Progress, silent
from ramnet.threads import map_threads

SLOW_RATE, SLOW_SHARE = 0.15, 0.65
REFITS = 3
"""A model that has all its nodes grows each anew up to this many times."""
GROWTH, PATIENCE = 1.2, 1.4
"""A model is judged whenever its rounds have grown by the first factor, until they are the second times its best."""
UNJUDGED_ROUNDS = 16
THREADED_ROWS = 2000
"""With fewer rows than this a round is mostly Python's own work, which threads cannot share."""


def unit_for(entry_bits: int) -> float:
    """What an entry of 1 is worth to the loss. Most of an entry's bits are for the small steps of late nodes."""
    return float(2 ** (-0.75 * entry_bits - 1))


@dataclass(frozen=True, eq=False, kw_only=True)
class Boosting:
    """One task. `values` are the (rows, values) that the encoder tests, and `wanted` is (scores, rows)."""

    schema: Schema
    encoder: Encoder
    values: Array
    wanted: Array
    weights: Array
    """With a mean of 1."""
    loss: Loss
    units: Array
    folds: Sequence[Fold]
    judge: Judge
    limits: BoostSettings
    all_rows: Array
    """Those that a finished model learns."""
    may_make_sets: bool
    seed: int
    n_jobs: int | None
    progress: Progress

    def try_first_settings(self, found: list[Candidate]) -> None:
        """Add candidates to `found` as they come, so that an interrupt leaves those so far."""
        if len(self.folds[0].held):
            self._race([self.limits], found)

    def try_other_settings(self, found: list[Candidate]) -> None:
        """If the rows ran out before the nodes did, nodes that learn less at a time may do better."""
        first, size = self.limits, self.limits.tuple_size
        own = [each for each in found if isinstance(each.settings, BoostSettings)]
        if own and min(own, key=lambda each: each.verdict.error).settings.rounds < max(first.nodes) / 2:
            slow = replace(first, rate=SLOW_RATE, share=SLOW_SHARE)
            others = [slow, replace(first, tuple_size=min(size, 4)), replace(slow, tuple_size=min(size, 3))]
            self._race([each for each in dict.fromkeys(others) if each != first], found)

    @property
    def unjudged(self) -> Candidate:
        """For when no row can be held back, or an interrupt comes before any has judged."""
        settings = replace(self.limits, rounds=UNJUDGED_ROUNDS)
        finish = partial(replace(self, progress=silent)._finish, settings)
        return Candidate(NO_VERDICT, 0, settings, finish, finish)

    def _race(self, tried: Sequence[BoostSettings], found: list[Candidate]) -> None:
        """Boost with each of the settings until held-back rows stop gaining."""
        prepared = self._prepared
        boosters = {settings: [fold.booster(settings) for fold in prepared] for settings in tried}
        best = dict.fromkeys(tried, (np.inf, 0))
        held, most = np.concatenate([fold.held for fold in prepared]), (1 + REFITS) * max(self.limits.nodes)
        n_jobs = self.n_jobs if len(self.all_rows) >= THREADED_ROWS else 1
        rounds = 0
        while boosters and rounds < most:
            count = min(max(int(rounds * GROWTH) - rounds, 1), max(self.limits.nodes), most - rounds)
            for step in range(0, count, 8):
                self.progress("Boosting", rounds + step, None)
                work = partial(_add_rounds, min(count - step, 8))
                map_threads(work, [booster for each in boosters.values() for booster in each], n_jobs)
            rounds += count
            for settings, of_folds in list(boosters.items()):
                scores = np.hstack([each.scores[:, -len(f.held) :] for each, f in zip(of_folds, prepared, strict=True)])
                verdict, now = self.judge(held, scores.T), replace(settings, rounds=rounds)
                trees, bias = [list(each) for each in of_folds[0].trees], of_folds[0].bias
                so_far = partial(prepared[0].parts, trees, bias)
                found.append(Candidate(verdict, prepared[0].luts(trees), now, so_far, partial(self._finish, now)))
                best[settings] = min(best[settings], (verdict.error, rounds))
                if verdict.is_flawless or rounds > PATIENCE * best[settings][1] + 4:
                    del boosters[settings]

    def _finish(self, settings: BoostSettings) -> Parts:
        prepared = _Prepared(self, Fold(self.all_rows, self.all_rows[:0]))
        booster = prepared.booster(settings)
        for number in range(settings.rounds):
            self.progress("Boosting on all rows", number, settings.rounds)
            booster.add_round()
        return prepared.parts(booster.trees, booster.bias)

    @cached_property
    def _prepared(self) -> list["_Prepared"]:
        return [_Prepared(self, fold) for fold in self.folds]

    @cached_property
    def offer(self) -> Offer:
        return Offer(self.schema, self.encoder, self.values, sets=self.may_make_sets and self.limits.max_sets != 0)


def _add_rounds(count: int, booster: Booster) -> None:
    for _ in range(count):
        booster.add_round()


class _Prepared:
    """One fold's rows as bins, which all settings share."""

    def __init__(self, task: Boosting, fold: Fold) -> None:
        self._task, self.held = task, fold.held
        self._wanted, self._weights = task.wanted.take(fold.learned, axis=1), task.weights[fold.learned]
        rows = np.concatenate(fold)
        columns = task.offer.columns(rows, self._wanted, self._weights)
        columns = columns or [Column([next(iter(task.encoder))], np.zeros(len(rows), dtype=np.uint16))]
        self._bits = [bit for column in columns for bit in column.bits]
        self._luts = comparator_luts(Encoder.of_bits(self._bits, task.encoder.projection), task.schema.ranges, 6)
        self._cuts = Cuts.of(columns, self._luts, len(task.wanted))
        self._firsts = np.cumsum(self._cuts.n_cuts) - self._cuts.n_cuts

    def booster(self, settings: BoostSettings) -> Booster:
        task = self._task
        return Booster(self._cuts, task.loss, self._wanted, self._weights, task.units, settings, task.seed)

    def _wires(self, wires: Array) -> Array:
        return np.asarray(self._firsts[wires[:, 0]] + wires[:, 1])

    def luts(self, trees: list[list[Tree]]) -> float:
        wires = [tree.wires for each in trees for tree in each]
        encoder = self._luts[np.unique(self._wires(np.vstack(wires)))].sum() if wires else 0
        precision = min(self._task.loss.precision, self._task.limits.entry_bits)
        return float(1 + encoder + sum(node_luts(len(each), precision) for each in wires))

    def parts(self, trees: list[list[Tree]], bias: Array) -> Parts:
        """Wires that make no difference are dropped, and a node that is left with none becomes a bias."""
        nodes, bias = [], bias.astype(np.int64)
        for score, tree in ((score, tree) for score, each in enumerate(trees) for tree in each):
            wires, table = self._wires(tree.wires).tolist(), tree.table
            for place in reversed(range(len(wires))):
                halves = table.reshape(-1, 2, 1 << place)
                if np.array_equal(halves[:, 0], halves[:, 1]):
                    table = halves[:, 0].ravel()
                    del wires[place]
            if wires:
                nodes.append(Node(wires, table, vote=score))
            else:
                bias[score] += table[0]
        return Parts(*compact(self._bits, nodes or [Node([0], [0, 0], vote=0)], self._task.encoder), bias)
