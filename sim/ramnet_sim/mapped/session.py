"""The steps of `verify` that differ for a memory-mapped core."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import cast

from ramnet.files import PathLike
from ramnet.network import Array, Network
from ramnet.progress import Progress
from ramnet_sim.cosim import plan as plans
from ramnet_sim.cosim.benches import Bench
from ramnet_sim.cosim.image_session import ImageSession
from ramnet_sim.cosim.judge import Verdict
from ramnet_sim.cosim.plan import StimulusPlan
from ramnet_sim.cosim.report import Report
from ramnet_sim.cosim.session import RELOADED_SAMPLES, Session
from ramnet_sim.cosim.stream_session import RELOADED_WINDOWS, StreamSession
from ramnet_sim.mapped import playing, scenarios
from ramnet_sim.mapped.benches import BusCocotb, BusHarness, perform
from ramnet_sim.mapped.cpu import Cpu
from ramnet_sim.shipped import Shipped

ACCESS_CLOCKS = 8
"""About what an access takes, with its delays."""
HARNESS_WRITES = 100_000
MOST_COCOTB_LOAD = 1000
"""A load of more words is left to the harness, if there is one."""
MOST_COCOTB_SAMPLE_CLOCKS = 5000
"""So are the scenarios' samples, if one takes longer."""


class MappedSession(Session):
    benches = BusHarness, BusCocotb

    def __init__(
        self, model: Network, core: Shipped, report: Report, output: PathLike | None, progress: Progress
    ) -> None:
        """Plans are sized by the interval, so they get a core whose interval includes the accesses."""
        self._real, manifest = core, core.manifest
        accesses = 0 if manifest.options.stream_input else manifest.sample.beats + 1
        accesses += -(-(manifest.result.beats + 6) // (manifest.windowing.hop if manifest.windowing else 1))
        slower = replace(manifest, interval=manifest.interval + ACCESS_CLOCKS * accesses)
        super().__init__(model, replace(core, manifest=slower), report, output, progress)

    def _cpu(self, bench: Bench, seed: int) -> Cpu:
        return Cpu(self._real, seed, wires=bool(bench.design.public), in_harness=isinstance(bench, BusHarness))

    def _run(self, bench: Bench, plan: StimulusPlan) -> Verdict:
        return perform(bench, self._playing(bench, plan))

    def _playing(self, bench: Bench, plan: StimulusPlan) -> Cpu:
        cpu = self._cpu(bench, plan.seed)
        playing.play(cpu, plan)
        return cpu

    def harness_stimuli(self, folder: Path, max_directed: int | None) -> Sequence[Cpu]:
        own_plans = cast(Sequence[StimulusPlan], super().harness_stimuli(folder, max_directed))
        cpu = self._cpu(self._fastest, self._report.seed)
        scenarios.play_all(cpu, self._few_samples(), HARNESS_WRITES)
        return [cpu, *(self._playing(self._fastest, plan) for plan in own_plans)]

    def play_registers(self) -> None:
        self._report.checks.append("register map, interrupt, loading and learning")
        self._progress("simulating the registers", 0, None)
        samples, has_harness = self._few_samples(), self._fastest is not self._cocotb
        if has_harness:
            self._play_scenarios(self._fastest, samples, HARNESS_WRITES, may_load=True)
        is_too_slow = has_harness and self._core.sample_clocks > MOST_COCOTB_SAMPLE_CLOCKS
        options = self._real.manifest.options
        is_too_large = has_harness and options.writable and self._real.capacity.memory_bits > 8 * MOST_COCOTB_LOAD
        few = samples[: 0 if is_too_slow else 2]
        self._play_scenarios(self._cocotb, few, plans.SHORT_STRESS_CLOCKS // ACCESS_CLOCKS, may_load=not is_too_large)

    def _few_samples(self) -> Array:
        return self._short_stress.vectors.integers[-RELOADED_SAMPLES:]

    def _play_scenarios(self, bench: Bench, samples: Array, most_writes: int, may_load: bool) -> None:
        cpu = self._cpu(bench, self._report.seed)
        scenarios.play_all(cpu, samples, most_writes, may_load=may_load)
        self._count(bench, cpu.script.seed, perform(bench, cpu))
        self._stop_at_a_fault()


class MappedStreamSession(MappedSession, StreamSession):
    def _few_samples(self) -> Array:
        affordable = HARNESS_WRITES // (100 * self._core.sample_clocks)
        return self._few_windows(min(max(affordable, RELOADED_WINDOWS), RELOADED_SAMPLES))


class MappedImageSession(MappedStreamSession, ImageSession):
    """Both sets of differences."""
