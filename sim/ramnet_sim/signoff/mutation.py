"""Mutation cover: break a core's netlist in many ways, and see that `verify`'s plans notice each."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ramnet.errors import CheckFailed
from ramnet_sim.cosim.benches import Harness
from ramnet_sim.cosim.judge import judge
from ramnet_sim.cosim.plan import StimulusPlan, own_plans
from ramnet_sim.shipped import Shipped
from ramnet_sim.signoff.equivalence import Outcome, compare
from ramnet_sim.signoff.mutants import Mutants
from ramnet_sim.signoff.waivers import HARMLESS_MUTANTS
from ramnet_sim.vectors import directed

MORE_SEEDS = 5


class Survivor(NamedTuple):
    number: int
    mutation: str
    outcome: Outcome


def mutation_cover(core: Shipped, count: int, seed: int, folder: Path) -> list[Survivor]:
    """Those of `count` mutants that pass all that `verify` plays without data, each with the reason."""
    mutants = Mutants(core, count, seed)
    bench = Harness(core, mutants.design, folder)
    made = directed(core.network, seed)
    alive, retimed = _play(bench, own_plans(core, made, seed), mutants.commands)
    outcomes = {
        number: Outcome.RETIMED if number in retimed else compare(core, mutants.gates, mutants.commands[number], folder)
        for number in alive
    }
    for number, outcome in outcomes.items():
        if outcome is Outcome.UNDECIDED and re.fullmatch(HARMLESS_MUTANTS, mutants.describe(number)):
            outcomes[number] = Outcome.WAIVED
    # What is let off without a proof might go wrong only now and then, so it must also pass many more plans.
    if unproved := {number for number, outcome in outcomes.items() if outcome in (Outcome.RETIMED, Outcome.WAIVED)}:
        more = [plan for step in range(1, 1 + MORE_SEEDS) for plan in own_plans(core, made, seed + step)]
        outcomes |= dict.fromkeys(unproved.difference(_play(bench, more, unproved)[0]), Outcome.DIFFERENT)
    return [Survivor(number, mutants.describe(number), outcome) for number, outcome in outcomes.items()]


def _play(bench: Harness, plans: Sequence[StimulusPlan], mutants: Iterable[int]) -> tuple[list[int], set[int]]:
    """The mutants that pass every plan, and those of them whose handshakes are not on the original's clocks."""
    alive, retimed = set(mutants), set()
    for plan in sorted(plans, key=lambda plan: sum(len(episode.vectors) for episode in plan.episodes)):
        original = bench.play(plan)
        if fault := judge(plan, original, wires=False).fault:
            raise CheckFailed(f"the netlist of {bench.core} fails with no mutation: {fault.text}. See {bench.folder}")
        for number in sorted(alive):
            record = bench.run(plan.seed, mutant=number)
            if judge(plan, record, wires=False).fault:
                alive.remove(number)
            elif not all(np.array_equal(a["clock"], b["clock"]) for a, b in zip(record[1:], original[1:], strict=True)):
                retimed.add(number)
    return sorted(alive), retimed & alive
