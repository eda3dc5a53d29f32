"""The steps of `verify`, for a core that takes rows."""

import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import ClassVar, NoReturn

import numpy as np

from ramnet.data import Recordings
from ramnet.errors import CheckFailed
from ramnet.files import PathLike, write_file
from ramnet.network import Array, Network
from ramnet.network.columns import Table
from ramnet.progress import Progress
from ramnet_hdl import tools
from ramnet_hdl.options import Family
from ramnet_sim import recordings, samples
from ramnet_sim.cosim.benches import Bench, Cocotb, Harness, design_of
from ramnet_sim.cosim.judge import Fault, Verdict, judge
from ramnet_sim.cosim.netlist import netlist_design
from ramnet_sim.cosim.plan import StimulusPlan, full_rate, own_plans, stresses
from ramnet_sim.cosim.protocol import PERIOD_NS
from ramnet_sim.cosim.report import Report, VerificationFailed
from ramnet_sim.expected import windowing_of
from ramnet_sim.folded import check_registers
from ramnet_sim.folded.random_models import random_model
from ramnet_sim.lint import UnsoundDesign, lint
from ramnet_sim.shipped import Shipped
from ramnet_sim.simulators import WAVES, Design, Simulator
from ramnet_sim.vectors import Directed, directed

DIRECTED_CLOCKS = {"verilator": 20_000_000, "icarus": 10_000}
"""Unless the user asks for more, the directed vectors take about this many clocks at most."""
BATCH_CLOCKS = {"verilator": 5_000_000, "icarus": 20_000}
RELOADED_SAMPLES = 16
MOST_RANDOM_MODELS = 8
RELOADED_BITS = 1 << 21
"""The random models that a reloadable core gets have at most so many bits in all."""
MISMATCH = "mismatch.npy"


def play(bench: Bench, plan: StimulusPlan) -> Verdict:
    try:
        return judge(plan, bench.play(plan), wires=bool(bench.design.public))
    except CheckFailed as error:  # The bench saw X, or ports that are not the manifest's.
        return Verdict(0, 1, Fault(-1, str(error)))


class Session:
    """The steps of `verify`, in order. Each adds to the report, and raises `VerificationFailed` if it found a fault."""

    benches: ClassVar[tuple[type[Harness], type[Cocotb]]] = Harness, Cocotb

    def __init__(
        self, model: Network, core: Shipped, report: Report, output: PathLike | None, progress: Progress
    ) -> None:
        self._model, self._core, self._report, self._output, self._progress = model, core, report, output, progress
        self._failure = ""

    def lint(self) -> None:
        self._report.checks.append("sources of X")
        self._progress("looking for sources of X with Yosys", 0, None)
        try:
            lint(self._core)
        except UnsoundDesign as error:
            self._fail(f"{error}.")

    def build(self, simulator: Simulator, netlist: Family | None) -> None:
        self._progress("synthesizing" if netlist else "building the simulation", 0, None)
        self._use(self._design(netlist), tools.work_folder("verify"), simulator)

    def _design(self, netlist: Family | None) -> Design:
        return netlist_design(self._core, netlist) if netlist else design_of(self._core)

    def _use(self, design: Design, folder: Path, simulator: Simulator) -> None:
        core, (harness, cocotb) = self._core, self.benches
        self._cocotb = cocotb(core, design, folder, simulator)
        self._fastest: Bench = harness(core, design, folder) if simulator == "verilator" else self._cocotb
        by_clocks = max(BATCH_CLOCKS[simulator] // core.manifest.interval, 1)
        self._batch_size = min(by_clocks, samples.batch_size(self._model, core))

    def play_data(self, X: Table | Recordings | None, integers: Array | None) -> None:
        if isinstance(X, Recordings):  # The core has left out the front end, and takes each window's bits.
            X = recordings.windows_of(X, windowing_of(self._model.schema))
        if X is not None:
            batches = samples.from_columns(self._model, self._core, X, self._batch_size)
            total = len(self._model.schema.cut(X) if self._model.front_end else X)
        elif integers is not None:
            batches, total = samples.from_integers(self._core, integers, self._batch_size), len(integers)
        else:
            return
        self._report.checks.append("data")
        for self._last_data in batches:
            self._play(self._fastest, full_rate(self._core, self._last_data, self._report.seed))
            self._progress("simulating the data", self._last_data.first + len(self._last_data.integers), total)
        self._report.data_vectors = self._report.vectors
        self._stop_at_a_fault()

    def play_own_plans(self, max_directed: int | None) -> None:
        """The directed vectors, then stalls and resets. Without directed vectors, those use the last of the data."""
        self._report.checks.append("directed vectors, stalls and resets")
        self._progress("simulating directed vectors", 0, None)
        *plans, long_stress, self._short_stress = self._own_plans(max_directed)
        self._play_all(plans if self._fastest is self._cocotb else [*plans, long_stress])
        self._stop_at_a_fault()

        self._report.checks.append("outside bus models")
        self._progress("simulating stalls and resets in cocotb", 0, None)
        self._play(self._cocotb, self._short_stress)
        self._stop_at_a_fault()

    def harness_stimuli(self, folder: Path, max_directed: int | None) -> Sequence[object]:
        """What the harness gets without data, for the sign-off to play on mutants. The directed vectors come last."""
        self._use(design_of(self._core), folder, "verilator")
        *plans, self._short_stress = self._own_plans(max_directed)
        return plans[::-1]

    def _play_all(self, plans: Sequence[StimulusPlan]) -> None:
        for plan in plans:
            self._play(self._fastest, plan)

    def _own_plans(self, max_directed: int | None) -> Sequence[StimulusPlan]:
        core, seed, size = self._core, self._report.seed, self._batch_size
        if max_directed == 0:
            return stresses(core, self._last_data, seed)
        limit = max_directed or samples.directed_limit(core, DIRECTED_CLOCKS[self._cocotb.simulator], size)
        return own_plans(core, self._directed(limit), seed, size)

    def _directed(self, limit: int) -> Directed:
        made = directed(self._core.network, self._report.seed, limit)
        self._report.coverage = made.coverage
        return made

    def play_registers(self) -> None:
        """Load another model through the AXI4-Lite port, teach a trainable core, and test the port itself."""
        self._report.checks.append("loading and learning")
        integers = self._short_stress.vectors.integers[-RELOADED_SAMPLES:]
        self._play_other_models(self._random_models(integers), integers)
        self._check_registers(integers)

    def _random_models(self, integers: Array) -> list[Network]:
        """As many as are quick to load. Their tests lie at the values of these samples."""
        core, rng = self._core, np.random.default_rng(self._report.seed)
        count = min(RELOADED_BITS // core.capacity.memory_bits, MOST_RANDOM_MODELS)
        return [random_model(core.network, core.capacity, integers, rng) for _ in range(count)]

    def _play_other_models(self, models: Sequence[Network], integers: Array) -> None:
        """The harness, if there is one, loads each and plays these samples."""
        for model in models if isinstance(self._fastest, Harness) else ():
            reloaded = self._core.loaded_with(model, model.hash)
            for plan in self._reloaded_plans(reloaded, integers):
                self._play(replace(self._fastest, core=reloaded), plan)
            self._stop_at_a_fault()

    def _reloaded_plans(self, core: Shipped, integers: Array) -> Iterable[StimulusPlan]:
        vectors = samples.Vectors(integers, core.network.reference_scores(integers), "the reloaded core's vector")
        return [full_rate(core, vectors, self._report.seed)]

    def _check_registers(self, integers: Array | None) -> None:
        """Without samples, only the port is tested."""
        self._progress("simulating reloading", 0, None)
        core, bench, seed = self._core, self._cocotb, self._report.seed
        folder = bench.folder / "registers"
        try:
            check_registers(
                core.network,
                integers,
                bench.design,
                core.manifest,
                folder,
                load_first=bool(core.load),
                simulator=bench.simulator,
                seed=seed,
            )
        except CheckFailed as error:
            self._fail(str(error))

    def finish(self, waves: bool) -> None:
        if waves:
            self._keep_waves(self._cocotb, self._short_stress.seed, 0)
        if not waves or self._output:
            shutil.rmtree(self._cocotb.folder)

    def _play(self, bench: Bench, plan: StimulusPlan) -> None:
        self._count(bench, plan.seed, self._run(bench, plan))

    def _run(self, bench: Bench, plan: StimulusPlan) -> Verdict:
        return play(bench, plan)

    def _count(self, bench: Bench, seed: int, verdict: Verdict) -> None:
        """Count the results, and keep the evidence of the first fault."""
        self._report.vectors += verdict.checked
        self._report.mismatches += verdict.wrong
        if verdict.fault and not self._failure:
            self._report.reason = verdict.fault.text
            self._failure = "\n".join(self._evidence(bench, seed, verdict.fault))

    def _evidence(self, bench: Bench, seed: int, fault: Fault) -> Iterator[str]:
        yield fault.text
        if fault.integers is not None:
            path = Path(self._output or bench.folder, MISMATCH)
            samples.save_integers(path, fault.integers[None])
            self._report.sample = {"name": fault.name, "integers": fault.integers.tolist(), "file": str(path)}
            yield f"its port integers: {path}"
        if self._keep_waves(bench, seed, fault.clock):
            time = f", at {fault.clock * PERIOD_NS:,} ns" if fault.clock >= 0 else ""
            yield f"waveform: {self._report.waves}{time}"

    def _keep_waves(self, bench: Bench, seed: int, clock: int) -> bool:
        with suppress(CheckFailed):
            bench.trace(seed, clock)
        if (path := bench.folder / WAVES).exists():
            self._report.waves = path if self._output is None else Path(self._output, WAVES)
            if self._output is not None:
                write_file(self._report.waves, b"$comment Generated by ramnet. $end\n" + path.read_bytes())
        return path.exists()

    def _stop_at_a_fault(self) -> None:
        if self._failure:
            raise VerificationFailed(self._failure, self._report)

    def _fail(self, message: str) -> NoReturn:
        self._report.mismatches += 1
        self._report.reason = message
        raise VerificationFailed(message, self._report) from None
