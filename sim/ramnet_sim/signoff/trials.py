"""What `verify` plays on its harness, as trials that can be cut short, and run again and again."""

from copy import copy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self, cast

from ramnet.progress import silent
from ramnet_sim.cosim.benches import Bench
from ramnet_sim.cosim.judge import Fault, judge
from ramnet_sim.cosim.plan import StimulusPlan
from ramnet_sim.cosim.report import Report
from ramnet_sim.cosim.verification import session_for
from ramnet_sim.mapped.benches import perform_again, write_script
from ramnet_sim.mapped.cpu import Cpu
from ramnet_sim.shipped import Shipped

MOST_WINDOWS = 256
"""A stream core gets only so many directed windows, which saves most of its time."""


@dataclass(frozen=True)
class PlanTrial:
    """For a core with streams. Its length counts episodes."""

    plan: StimulusPlan

    def __len__(self) -> int:
        return len(self.plan.episodes)

    def first(self, length: int) -> Self:
        return replace(self, plan=replace(self.plan, episodes=self.plan.episodes[:length]))

    def write(self, folder: Path) -> None:
        self.plan.write(folder)

    def fault(self, bench: Bench) -> Fault | None:
        return judge(self.plan, bench.run(self.plan.seed)).fault


@dataclass(frozen=True)
class ScriptTrial:
    """For a memory-mapped core. Its length counts passages."""

    cpu: Cpu

    def __len__(self) -> int:
        return len(self.cpu.script.passages)

    def first(self, length: int) -> Self:
        cpu = copy(self.cpu)
        cpu.script = cpu.script.first(length)
        return replace(self, cpu=cpu)

    def write(self, folder: Path) -> None:
        write_script(folder, self.cpu)

    def fault(self, bench: Bench) -> Fault | None:
        return perform_again(bench, self.cpu).fault


Trial = PlanTrial | ScriptTrial
"""`write` it into a bench's folder, and `fault` then runs the bench and gives the first thing that is wrong."""


def trials_of(core: Shipped, seed: int, folder: Path) -> list[Trial]:
    """Those of `verify --seed` without data. They come from its own session, so the two cannot drift apart."""
    report = Report(core=str(core), simulator="verilator", latency=None, interval=0, seed=seed)
    limit = MOST_WINDOWS if core.manifest.windowing else None
    stimuli = session_for(core)(core.network, core, report, None, silent).harness_stimuli(folder, limit)
    return [ScriptTrial(each) if isinstance(each, Cpu) else PlanTrial(cast(StimulusPlan, each)) for each in stimuli]
