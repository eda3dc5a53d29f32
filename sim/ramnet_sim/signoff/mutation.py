"""Mutation cover: break a core's netlist in many ways, and see that `verify`'s harness notices each."""

from collections.abc import Iterator, Sequence
from enum import StrEnum
from pathlib import Path

import numpy as np

from ramnet.threads import chunks
from ramnet_sim.cosim.judge import Fault
from ramnet_sim.shipped import Shipped
from ramnet_sim.signoff.equivalence import are_equivalent
from ramnet_sim.signoff.gate_harness import MOST_MUTANTS, gate_harness
from ramnet_sim.signoff.netlist import ORIGINAL, Mutant, Netlist
from ramnet_sim.signoff.trials import Trial

SHARES = 1 / 64, 1 / 16, 1 / 4, 1
"""Most mutants soon go wrong, so they first meet only these shares of each trial."""


class Outcome(StrEnum):
    CAUGHT = "caught"
    EQUIVALENT = "equivalent"
    RETIMED = "retimed"
    """It passes every check, with results or handshakes on other clocks that the rules allow."""
    UNDECIDED = "undecided"
    """No trial shows a difference, and the model checker ran out of time."""
    MISSED = "missed"
    """It passes every check, though some input makes it differ."""


class MutationCover:
    """`play` trials on the mutants, and then ask for their `outcomes`."""

    def __init__(self, core: Shipped, netlist: Netlist, mutants: Sequence[Mutant], folder: Path) -> None:
        self._core, self._netlist, self._bench = core, netlist, gate_harness(core, netlist, folder)
        self._mutants = mutants
        self._alive = {mutant: np.zeros(len(netlist.registers), dtype=bool) for mutant in mutants}
        """For each that has not been caught, the registers in which it has differed from the original."""
        self._differing: dict[Mutant, Outcome] = {}
        """Those that have differed at the ports, and what they are if they are never caught."""

    def play(self, trials: Sequence[Trial]) -> Fault | None:
        """Returns the first fault of the original, if it has one."""
        for trial in _growing(trials) if len(self._alive) > MOST_MUTANTS // 4 else trials:
            trial.write(self._bench.folder)
            alive = list(self._alive)
            for batch in chunks(len(alive), MOST_MUTANTS - 1):
                self._bench.choose([ORIGINAL, *alive[batch]])
                if fault := trial.fault(self._bench):
                    return fault
                # A mutant that never differs from the original would pass, so only the others meet the bench alone.
                for mutant in self._that_differed(alive[batch]):
                    self._bench.choose([mutant])
                    if trial.fault(self._bench):
                        del self._alive[mutant]
        return None

    def _that_differed(self, mutants: Sequence[Mutant]) -> list[Mutant]:
        bench, found = self._bench, []
        for mutant, clocks, registers in zip(mutants, bench.differences()[1:], bench.disturbed()[1:], strict=False):
            self._alive[mutant] |= registers
            handshake, payload, pulse, _ = clocks
            # A CPU sees a change of timing as another STATUS, so a payload that differs after a pulse may be no more.
            if payload < min(handshake, pulse):
                self._differing[mutant] = Outcome.MISSED
            elif np.isfinite(min(handshake, payload)):
                self._differing.setdefault(mutant, Outcome.RETIMED)
            if np.isfinite(clocks).any():
                found.append(mutant)
        return found

    def outcomes(self, seconds: int) -> dict[Mutant, Outcome]:
        """The model checker gets so many seconds for each mutant that has never differed at the ports."""
        return {mutant: self._outcome(mutant, seconds) for mutant in self._mutants}

    def _outcome(self, mutant: Mutant, seconds: int) -> Outcome:
        if mutant not in self._alive:
            return Outcome.CAUGHT
        if mutant in self._differing:
            return self._differing[mutant]
        pins, disturbed = self._core.manifest.pins, self._alive[mutant].tolist()
        verdict = are_equivalent(self._netlist, pins, mutant, disturbed, self._bench.folder, seconds)
        return {True: Outcome.EQUIVALENT, False: Outcome.MISSED, None: Outcome.UNDECIDED}[verdict]


def _growing(trials: Sequence[Trial]) -> Iterator[Trial]:
    return (trial.first(length) for share in SHARES for trial in trials if (length := int(share * len(trial))))
