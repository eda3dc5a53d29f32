"""The sign-off of one core, and the goals that all of them together must meet."""

import random
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import ramnet_hdl
from ramnet.errors import CheckFailed
from ramnet_sim.shipped import Shipped
from ramnet_sim.signoff.catalogue import CATALOGUE
from ramnet_sim.signoff.coverage import CodeCoverage, Tally
from ramnet_sim.signoff.mutation import MutationCover, Outcome
from ramnet_sim.signoff.netlist import synthesize
from ramnet_sim.signoff.trials import trials_of

COVERAGE_GOALS = {"line": 1.0, "toggle": 0.95}


@dataclass(frozen=True)
class Effort:
    """What is spent on each core, and the shares of all cores' mutants that may be left missed and undecided."""

    mutants: int
    seeds: int
    proof_seconds: int
    with_coverage: tuple[str, ...]
    most_missed: float
    most_undecided: float


FULL = Effort(250, seeds=4, proof_seconds=20, with_coverage=tuple(CATALOGUE), most_missed=0, most_undecided=0.03)
SHORT = Effort(60, seeds=2, proof_seconds=1, with_coverage=("parallel", "folded"), most_missed=0.01, most_undecided=0.2)
"""Any change to the generator makes this a new draw, so one rare mutant must not fail it."""


class Findings(NamedTuple):
    name: str
    population: int
    """The mutants that the core has. Some of them were drawn."""
    counts: Counter[Outcome]
    notes: list[str]
    """A line for each mutant that is neither caught nor proved equivalent."""
    coverage: dict[str, Tally]


def sign_off(name: str, effort: Effort, first_seed: int, folder: Path) -> Findings:
    """Raises `CheckFailed` if the core itself fails a trial."""
    network, options = CATALOGUE[name]
    ramnet_hdl.generate(network, folder / "rtl", options)
    network.save(folder / "model.ramnet")
    return examine(name, Shipped.of(network, folder / "rtl"), effort, first_seed, folder)


def examine(name: str, core: Shipped, effort: Effort, first_seed: int, folder: Path) -> Findings:
    netlist = synthesize(core)
    population = netlist.mutants()
    drawn = random.Random(first_seed).sample(population, min(effort.mutants, len(population)))
    mutation = MutationCover(core, netlist, drawn, folder)
    coverage = CodeCoverage(core, folder) if name in effort.with_coverage else None
    for seed in range(first_seed, first_seed + effort.seeds):
        trials = trials_of(core, seed, folder)
        if fault := (coverage and coverage.play(trials)) or mutation.play(trials):
            replay = [
                "ramnet",
                "verify",
                str(folder / "model.ramnet"),
                "--rtl",
                str(folder / "rtl"),
                "--seed",
                str(seed),
            ]
            raise CheckFailed(f"{name}, seed {seed}: {fault.text}\nreplay: {shlex.join(replay)}")
    outcomes = mutation.outcomes(effort.proof_seconds)
    notes = [
        f"{outcome}: {netlist.describe(mutant)}"
        for mutant, outcome in outcomes.items()
        if outcome not in (Outcome.CAUGHT, Outcome.EQUIVALENT)
    ]
    tallies = {"line": coverage.lines(), "toggle": coverage.toggles()} if coverage else {}
    return Findings(name, len(population), Counter(outcomes.values()), sorted(notes), tallies)


def shortfalls(findings: Sequence[Findings], effort: Effort) -> Iterator[str]:
    """A line for each goal that is not met."""
    counts = sum((each.counts for each in findings), Counter[Outcome]())
    for outcome, share in (Outcome.MISSED, effort.most_missed), (Outcome.UNDECIDED, effort.most_undecided):
        if counts[outcome] > (allowed := int(share * counts.total())):
            yield f"{counts[outcome]:,} mutants are {outcome}, and at most {allowed:,} may be."
    for each in findings:
        for kind, tally in each.coverage.items():
            if tally.share < COVERAGE_GOALS[kind]:
                points = "".join(f"\n  - {point}" for point in tally.missed)
                yield f"{each.name} has {tally.share:.1%} {kind} coverage. Not hit:{points}"
