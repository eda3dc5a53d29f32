"""The order of the sweeps: search until the held-back rows' loss rises, then finish on all rows."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ramnet.learn.choice import excess
from ramnet.learn.learned.backfit import Backfit, Sweep, Voter
from ramnet.learn.learned.pool import Pool
from ramnet.learn.learned.settings import softened
from ramnet.network import Array
from ramnet.progress import Progress

FREE_SWEEPS = 5
"""In this many sweeps at the start every node takes its best change, even one that raises the loss."""


class Checkpoint(NamedTuple):
    """A model, with what the held-back rows say of it. `score` is None if there are none."""

    voters: list[list[Voter]]
    hidden: list[Voter]
    losses: Array
    score: float | None
    held_scores: Array


class Schedule:
    """`best` is the best model so far, at any moment after the first sweep."""

    def __init__(self, search: Backfit, pool: Pool, row_weights: Array | None, progress: Progress) -> None:
        self.search, self._pool, self._row_weights, self._progress = search, pool, row_weights, progress
        self.best: Checkpoint | None = None
        self.sweeps_made = 0
        self._weigh(with_held=False)

    def search_while_it_gains(self) -> Checkpoint:
        """Returns the last sweep's checkpoint, which may not be the `best`."""
        search, settings, best_sweep = self.search, self.search.settings, 0
        for number in range(settings.sweeps):
            self._sweep(number)
            latest = self._checkpoint()
            if number == FREE_SWEEPS - 1 and latest.score is not None:
                search.settings = softened(settings, self._score(self._pool.learned) - latest.score)
                search.loss = replace(search.loss, temperature=search.settings.temperature)
            if self.best is None or latest.losses.sum() <= self.best.losses.sum():
                self.best, best_sweep = latest, number
            elif number - best_sweep >= settings.patience and _has_risen(latest, self.best, settings.least_rise):
                search.load(self.best.voters, self.best.hidden)
                break
        return latest

    def finish_on_all_rows(self) -> None:
        assert self.best is not None
        search, settings = self.search, self.search.settings
        self._weigh(with_held=True)
        total = settings.sweeps + settings.last_sweeps
        for number in range(settings.sweeps, total):
            self._sweep(number)
        search.prune(4 * settings.batch, lambda _: self._report(total))
        self.best = self.best._replace(voters=search.voters, hidden=search.hidden)

    def run_one_sweep(self) -> None:
        """A rough model, as soon as can be."""
        self._sweep(0)
        self.best = self._checkpoint()

    def _weigh(self, *, with_held: bool) -> None:
        weights = self.search.loss.row_weights(self._pool.training_targets)
        if self._row_weights is not None:
            weights = weights * (self._row_weights / self._row_weights.max()).astype(np.float32)
        self.search.weights[:] = self._pool.weights(weights, with_held=with_held)

    def _sweep(self, number: int) -> None:
        """As in simulated annealing, later sweeps look at more rows and accept less of a loss; the last accept none."""
        settings = self.search.settings
        total, strict_sweeps = settings.sweeps + settings.last_sweeps, max(settings.last_sweeps // 5, 1)
        remaining = max(1 - number / (total - strict_sweeps), 0)
        if remaining:
            rows = round(settings.batch / 2**remaining)
            slack = math.inf if number < FREE_SWEEPS else settings.slack * remaining
        else:
            rows, slack = 2 * settings.batch, 0
        # The first sweep starts from random wiring. Later, a beam differs from a greedy search only with two steps.
        steps = min(settings.beam_width, 2) if number else (settings.tuple_size + 1) // 2
        draws = round(settings.draws / 2**remaining)
        sweep = Sweep(steps=steps, draws=draws, rows=rows, slack=slack, has_settled=number >= FREE_SWEEPS)
        self.search.sweep(sweep, lambda share: self._report(number + share))
        self.sweeps_made += 1

    def _report(self, sweeps_done: float) -> None:
        settings, score = self.search.settings, None if self.best is None else self.best.score
        task = "Searching" if score is None else f"Searching, validation {score:.2%}"
        self._progress(task, round(100 * sweeps_done), 100 * (settings.sweeps + settings.last_sweeps))

    def _checkpoint(self) -> Checkpoint:
        search, rows = self.search, self._pool.checked
        voters, held_scores = [list(each) for each in search.voters], search.scores[self._pool.judged]
        if not len(rows):
            return Checkpoint(voters, list(search.hidden), np.zeros(0), None, held_scores)
        losses = search.loss.held_back(search.scores[rows], self._pool.targets[rows])
        return Checkpoint(voters, list(search.hidden), losses, self._score(rows), held_scores)

    def _score(self, rows: Array) -> float:
        return self.search.loss.score(self.search.scores[rows], self._pool.targets[rows])


def _has_risen(latest: Checkpoint, best: Checkpoint, standard_errors: float) -> bool:
    rise, noise = excess(latest.losses, best.losses)
    return rise > standard_errors * noise
