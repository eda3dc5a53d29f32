"""Running one trial, and keeping what came of it so that no search does it twice."""

import hashlib
import math
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from ramnet.errors import InputError
from ramnet.files import write_file
from ramnet.network import Network
from ramnet.stages import Convolutions
from ramnet_hdl.explore.budget import Budget, CoreEstimate
from ramnet_hdl.explore.space import Trial
from ramnet_hdl.explore.task import Task


@dataclass(frozen=True)
class TrialOutcome:
    """A trial's score and its cores that fit, or why the method refused its settings."""

    trial: Trial
    score: float = 0
    hash: str = ""
    table_bits: int = 0
    cores: tuple[CoreEstimate, ...] = ()
    refusal: str | None = None
    n_values: int = 0
    operations: float = 0
    """Of its front end, if it has one, for each step of a window. For convolutions, their taps."""


def run_trial(task: Task, budget: Budget, trial: Trial, trained: Network | None) -> tuple[TrialOutcome, Network | None]:
    """What a worker does. `trained` is the trial's model from a search for another budget."""
    if trained is None:
        try:
            network, score = task.train(trial)
        except InputError as error:
            return TrialOutcome(trial, refusal=str(error)), None
        trained = network.replace(notes={**network.notes, "explore_score": score})
    cores = tuple(budget.cores(trained))
    outcome = TrialOutcome(trial, trained.notes["explore_score"], trained.hash, trained.table_bits, cores)
    if isinstance(front_end := trained.front_end, Convolutions):
        outcome = replace(outcome, n_values=math.prod(front_end.shapes[-1]), operations=front_end.n_taps)
    elif front_end:
        outcome = replace(outcome, n_values=len(front_end.pools), operations=front_end.operations / front_end.window)
    return outcome, trained


class Journal:
    """A folder for each task, with each trial's model and, for each budget, its outcome. Damaged files are redone."""

    def __init__(self, folder: Path, task: Task, budget: Budget) -> None:
        self._folder, self._budget = folder / task.key, hashlib.sha256(repr(budget).encode()).hexdigest()[:8]

    def outcome(self, trial: Trial) -> TrialOutcome | None:
        try:
            outcome = msgspec.json.decode(self._outcome_path(trial).read_bytes(), type=TrialOutcome)
        except (OSError, msgspec.DecodeError):
            return None
        return outcome if outcome.hash and outcome.hash == getattr(self.model(trial), "hash", None) else None

    def model(self, trial: Trial) -> Network | None:
        try:
            return Network.load(self.model_path(trial))
        except (OSError, InputError):
            return None

    def record(self, outcome: TrialOutcome, network: Network) -> None:
        network.save(self.model_path(outcome.trial))
        write_file(self._outcome_path(outcome.trial), msgspec.json.encode(outcome))

    def model_path(self, trial: Trial) -> Path:
        return self._folder / f"{trial.name}.ramnet"

    def _outcome_path(self, trial: Trial) -> Path:
        return self._folder / f"{trial.name}.{self._budget}.json"
