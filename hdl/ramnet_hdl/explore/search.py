"""The search itself: rounds of trials, each chosen from the results of those before it."""

import math
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, wait
from contextlib import suppress
from pathlib import Path

from ramnet.errors import InputError
from ramnet.network import Network
from ramnet.progress import Progress, silent
from ramnet_hdl.explore.budget import Budget
from ramnet_hdl.explore.front import Candidate, pareto_front
from ramnet_hdl.explore.journal import Journal, TrialOutcome
from ramnet_hdl.explore.space import SearchSpace, Trial
from ramnet_hdl.explore.task import Task
from ramnet_hdl.explore.workers import Submit, Workers
from ramnet_hdl.resources import Resources

PROGRESS_SECONDS = 0.2


class Search:
    """A search over methods and settings for the best model that fits.

    Which trials are run depends on neither the workers nor the clock, which only decides how far it gets.

    Parameters
    ----------
    task : Task
        The data, and how trials are scored.
    budget : Budget, or ramnet_boards.explore.Target
        What a design must fit.
    folder : Path
        Where trials are kept. A later search reads them there instead of running them again.
    methods : iterable of str
        The methods to try, such as "learned" and "bayes". By default they are all but "cluswisard".

    Attributes
    ----------
    front : list of Candidate
        The designs that no other beats in score, size and latency at once. The best score comes first.
    outcomes : dict
        What came of each `Trial` so far.

    Examples
    --------
    >>> from pathlib import Path
    >>> import numpy as np
    >>> from ramnet import Schema
    >>> from ramnet.learn.base import Rows
    >>> from ramnet_hdl.explore import Budget, Search, Task, processes
    >>> integers = np.random.default_rng(0).integers(0, 256, (100, 2))
    >>> task = Task(Schema.uniform(2, [0, 1], bits=8), Rows(integers, integers[:, 0] // 128))
    >>> search = Search(task, Budget(max_luts=500), Path("trials"), methods=["bayes"])
    >>> search.run(processes(), seconds=60)  # doctest: +SKIP
    >>> search.model(search.front[0].trial).save("best.ramnet")  # doctest: +SKIP
    """

    def __init__(self, task: Task, budget: Budget, folder: Path, methods: Iterable[str] = ()) -> None:
        if task.schema.windowing is None and (budget.arch == "stream" or budget.interval):
            raise InputError(
                "--arch stream and --interval are for a signal, or for images that are convolved. "
                "Give --window or --convolve too, or leave them out."
            )
        self.task, self.budget, self.journal = task, budget, Journal(folder, task, budget)
        self._space = SearchSpace(task.rows.integers, task.schema, list(methods))
        self.outcomes: dict[Trial, TrialOutcome] = {}
        self.n_resumed = 0
        self.synthesized: dict[Candidate, Resources] = {}
        self.refuted: list[Candidate] = []
        """Designs that fit by their estimate, but not by Yosys's count."""

    @property
    def designs(self) -> list[Candidate]:
        """All that fit."""
        found = (Candidate(each.trial, each.score, core) for each in self.outcomes.values() for core in each.cores)
        return [design for design in found if design not in self.refuted]

    @property
    def front(self) -> list[Candidate]:
        """The best comes first."""
        return pareto_front(self.designs)

    def model(self, trial: Trial) -> Network:
        """The model that a finished trial made."""
        return Network.load(self.journal.model_path(trial))

    def run(
        self, workers: Workers, seconds: float | None = None, n_trials: int | None = None, progress: Progress = silent
    ) -> bool:
        """Run trials, and return whether the search ended before `seconds` had passed or `n_trials` were done.

        `progress` is called after each trial and several times a second. It may stop the search by raising.
        """
        deadline = time.monotonic() + (math.inf if seconds is None else seconds)
        with workers(self.task, self.budget) as submit, suppress(TimeoutError):
            while trials := self._next_round():
                if n_trials is not None and not (trials := trials[: n_trials - len(self.outcomes)]):
                    return False
                for outcome in self._run_round(trials, submit, deadline):
                    if outcome:
                        self.outcomes[outcome.trial] = outcome
                    best = "".join(f", best {self.task.written(design.score)}" for design in self.front[:1])
                    progress(f"{len(self.outcomes)} trials{best}", len(self.outcomes), n_trials)
            return True
        return False

    def confirm(self, seconds: float = math.inf, progress: Progress = silent) -> None:
        """Synthesize the front from the best down, starting none after `seconds` unless it is the best."""
        deadline = time.monotonic() + seconds
        while waiting := [design for design in self.front if design not in self.synthesized]:
            design, n_done = waiting[0], len(self.synthesized)
            if time.monotonic() > deadline and design != self.front[0]:
                return
            progress(f"Synthesizing {design.trial.name}", n_done, n_done + len(waiting))
            self.synthesized[design], fits = self.budget.synthesized(self.model(design.trial), design.core)
            if not fits:
                self.refuted.append(design)

    def _run_round(self, trials: list[Trial], submit: Submit, deadline: float) -> Iterator[TrialOutcome | None]:
        """Each trial's outcome as it ends, and None after each `PROGRESS_SECONDS` in which none does."""
        known = {trial: outcome for trial in trials if (outcome := self.journal.outcome(trial))}
        self.n_resumed += len(known)
        yield from known.values()
        running = {submit(trial, self.journal.model(trial)) for trial in trials if trial not in known}
        while running:
            left = max(deadline - time.monotonic(), 0)
            ended, running = wait(running, min(left, PROGRESS_SECONDS), FIRST_COMPLETED)
            for future in ended:
                outcome, network = future.result()
                if network:
                    self.journal.record(outcome, network)
                yield outcome
            if not ended:
                if not left:
                    raise TimeoutError
                yield None

    def _next_round(self) -> list[Trial]:
        """The first trials; then more nodes while the score rises; then neighbours of the best, and of the front."""
        space, leaders = self._space, [design.trial for design in self.front] or self._smallest()
        rounds: list[Iterable[Trial]] = [
            space.first(),
            (larger for trial in self._growing() for larger in space.doubled(trial)),
            (near for trial in leaders[:1] for near in space.neighbours(trial, self.outcomes[trial].operations)),
            (near for trial in leaders for near in space.neighbours(trial, self.outcomes[trial].operations)),
        ]
        untried = ([trial for trial in dict.fromkeys(each) if trial not in self.outcomes] for each in rounds)
        return next(filter(None, untried), [])

    def _growing(self) -> Iterator[Trial]:
        """For each of the first tuple sizes, its largest model, if that fits and beats all the smaller ones."""
        for line in dict.fromkeys(trial.but(n_nodes=None) for trial in self._space.first() if trial.n_nodes):
            outcomes = [each for each in self.outcomes.values() if each.trial.but(n_nodes=None) == line]
            *smaller, largest = sorted(outcomes, key=lambda each: each.trial.n_nodes or 0)
            if largest.cores and all(largest.score > each.score for each in smaller):
                yield largest.trial

    def _smallest(self) -> list[Trial]:
        """While nothing fits, the search heads for a smaller front end, and for fewer table bits."""
        trained = [each for each in self.outcomes.values() if not each.refusal]
        trained.sort(key=lambda each: (each.n_values * each.operations, each.table_bits, each.trial.name))
        return [each.trial for each in trained[:1]]
