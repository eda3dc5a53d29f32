"""`verify`: the whole co-simulation of one core."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NoReturn, get_args

import numpy as np

from ramnet.data import Recordings
from ramnet.errors import CheckFailed, InputError
from ramnet.files import PathLike, check_writable, write_file
from ramnet.network import Array, Model, Network, as_network
from ramnet.network.columns import Table
from ramnet.progress import Progress, silent
from ramnet_hdl import tools
from ramnet_hdl.options import Family, Options
from ramnet_sim import recordings, records, samples
from ramnet_sim.cosim import signal_plan
from ramnet_sim.cosim.benches import Bench, Cocotb, Harness, design_of
from ramnet_sim.cosim.judge import Fault, judge
from ramnet_sim.cosim.netlist import netlist_design, netlist_options
from ramnet_sim.cosim.plan import StimulusPlan, full_rate, own_plans, stresses
from ramnet_sim.cosim.protocol import PERIOD_NS
from ramnet_sim.cosim.report import Report, VerificationFailed
from ramnet_sim.expected import windowing_of
from ramnet_sim.lint import UnsoundDesign, lint
from ramnet_sim.shipped import Shipped
from ramnet_sim.simulators import WAVES, Simulator
from ramnet_sim.vectors import DEFAULT_LIMIT, Directed, check_settings, directed

DIRECTED_CLOCKS = {"verilator": 20_000_000, "icarus": 10_000}
"""Unless the user asks for more, the directed vectors take about this many clocks at most."""
BATCH_CLOCKS = {"verilator": 5_000_000, "icarus": 20_000}
LEAST_WINDOWS = {"verilator": 16, "icarus": 2}
"""A stream core gets this many directed windows however long they take."""
RELOADED_SAMPLES = 16
RELOADED_WINDOWS = 2
MOST_RELOADED_CLOCKS = 5000
"""cocotb reloads a stream core only if a window takes no longer than this, for it plays about a dozen."""
MISMATCH = "mismatch.npy"


def verify(
    network: Model,
    X: Table | Recordings | None = None,
    *,
    rtl: PathLike | None = None,
    options: Options | None = None,
    integers: Array | None = None,
    simulator: Simulator = "verilator",
    netlist: Family | None = None,
    max_directed: int | None = None,
    seed: int = 0,
    waves: bool = False,
    output: PathLike | None = None,
    progress: Progress = silent,
) -> Report:
    """Co-simulate a core, and compare its decision and every score with the reference. See docs/verification.md.

    Parameters
    ----------
    network : Network, or a fitted estimator
    X : table, optional
        Raw columns to simulate before the directed vectors. For a signal they are whole recordings: `Recordings`,
        or whatever `Schema.cut` takes.
    rtl : path, optional
        The folder that holds the core's Verilog and manifest. Without it, a core is generated.
    options : Options, optional
        Those of the core to generate. With `rtl`, its `name` picks one of several cores.
    integers : array of shape (samples, inputs), optional
        Samples as the port carries them, in place of `X`. For a signal they are (steps, channels), or
        (recordings, steps, channels).
    simulator : {"verilator", "icarus"}
    netlist : {"xilinx", "ice40", "ecp5", "gowin"}, optional
        Synthesize the core for this family, and simulate the netlist.
    max_directed : int, optional
        The most directed vectors. With data it may be 0.
    seed : int
        Chooses the vectors, pauses and resets.
    waves : bool
        Keep a waveform even if the core passes.
    output : path, optional
        The folder for a waveform and a failing sample. By default they stay in the cache.
    progress : callable, optional
        Called with the task in hand, the steps done, and their total or None.

    Returns
    -------
    Report

    Raises
    ------
    VerificationFailed
        If the core differs from the model, breaks a rule of its interface, or can give X.
    CheckFailed
        If the files are not this model's, or there is nothing to simulate.
    InputError
        For Verilog that tools would read differently.

    Examples
    --------
    >>> from ramnet import Network, Schema
    >>> xor = Network.from_arrays(Schema.uniform(2, ["even", "odd"], bits=1), [[0, 1]], [[0, 1, 1, 0]], votes=[1])
    >>> report = verify(xor, [[0, 1], [1, 1]], simulator="icarus", max_directed=4)
    >>> report.data_vectors, report.mismatches
    (2, 0)
    """
    network = as_network(network)
    _check_arguments(X, integers, simulator, max_directed, seed)
    if output is not None:
        check_writable(Path(output, WAVES))
    with records.attempt(network, "verify") as attempt:
        progress("generating the core" if rtl is None else "reading the core", 0, None)
        core = Shipped.of(network, rtl, netlist_options(options, netlist) if netlist and rtl is None else options)
        attempt.begin(core)
        report = Report(
            core=f"{core}, {netlist} netlist" if netlist else str(core),
            verilog_hash=core.verilog_hash,
            simulator=str(tools.find("iverilog" if simulator == "icarus" else simulator)),
            latency=core.manifest.latency,
            interval=core.manifest.interval,
            seed=seed,
        )
        session = (_StreamSession if core.manifest.windowing else _Session)(network, core, report, output, progress)
        try:
            session.lint()
            session.build(simulator, netlist)
            session.play_data(X, integers)
            session.play_own_plans(max_directed)
            if core.manifest.options.writable and not netlist:
                session.play_registers()
            session.finish(waves)
        except VerificationFailed:
            attempt.save(report.figures())
            raise
        attempt.save(report.figures())
    return report


class _Session:
    """The steps of `verify`, in order. Each adds to the report, and raises `VerificationFailed` if it found a fault."""

    def __init__(
        self, model: Network, core: Shipped, report: Report, output: PathLike | None, progress: Progress
    ) -> None:
        self._model, self._core, self._report, self._output, self._progress = model, core, report, output, progress
        self._failure = ""

    def lint(self) -> None:
        self._progress("looking for sources of X with Yosys", 0, None)
        try:
            lint(self._core)
        except UnsoundDesign as error:
            self._fail(f"{error}.")

    def build(self, simulator: Simulator, netlist: Family | None) -> None:
        core = self._core
        self._progress("synthesizing" if netlist else "building the simulation", 0, None)
        design, folder = netlist_design(core, netlist) if netlist else design_of(core), tools.work_folder("verify")
        self._cocotb = Cocotb(core, design, folder, simulator)
        self._fastest: Bench = Harness(core, design, folder) if simulator == "verilator" else self._cocotb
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
        for self._last_data in batches:
            self._play(self._fastest, full_rate(self._core, self._last_data, self._report.seed))
            self._progress("simulating the data", self._last_data.first + len(self._last_data.integers), total)
        self._report.data_vectors = self._report.vectors
        self._stop_at_a_fault()

    def play_own_plans(self, max_directed: int | None) -> None:
        """The directed vectors, then stalls and resets. Without directed vectors, those use the last of the data."""
        self._progress("simulating directed vectors", 0, None)
        *full_rate_plans, long_stress, self._short_stress = self._own_plans(max_directed)
        for done, plan in enumerate(full_rate_plans, start=1):
            self._play(self._fastest, plan)
            self._progress("simulating directed vectors", done, len(full_rate_plans))
        if self._fastest is not self._cocotb:
            self._progress("simulating stalls and resets", 0, None)
            self._play(self._fastest, long_stress)
        self._stop_at_a_fault()

        self._progress("simulating stalls and resets in cocotb", 0, None)
        self._play(self._cocotb, self._short_stress)
        self._stop_at_a_fault()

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
        self._check_registers(self._short_stress.vectors.integers[-RELOADED_SAMPLES:])

    def _check_registers(self, integers: Array | None) -> None:
        """Without samples, only the port is tested."""
        from ramnet_sim.folded import check_registers  # It loads cocotb and the folded generator.

        self._progress("simulating reloading", 0, None)
        core, bench, seed = self._core, self._cocotb, self._report.seed
        folder = bench.folder / "registers"
        try:
            check_registers(
                core.network, integers, bench.design, core.manifest, folder, simulator=bench.simulator, seed=seed
            )
        except CheckFailed as error:
            self._fail(str(error))

    def finish(self, waves: bool) -> None:
        if waves:
            self._keep_waves(self._cocotb, self._short_stress.seed, 0)
        if not waves or self._output:
            shutil.rmtree(self._cocotb.folder)

    def _play(self, bench: Bench, plan: StimulusPlan) -> int:
        """Count the results, and keep the evidence of the first fault. Returns how many should not be flagged."""
        try:
            checked, wrong, fault, answers = judge(plan, bench.play(plan), wires=bool(bench.design.public))
        except CheckFailed as error:  # The bench saw X, or ports that are not the manifest's.
            checked, wrong, fault, answers = 0, 1, Fault(-1, str(error)), 0
        self._report.vectors += checked
        self._report.mismatches += wrong
        if fault and not self._failure:
            self._failure = "\n".join(self._evidence(bench, plan, fault))
        return answers

    def _evidence(self, bench: Bench, plan: StimulusPlan, fault: Fault) -> Iterator[str]:
        yield fault.text
        if fault.integers is not None:
            path = Path(self._output or bench.folder, MISMATCH)
            samples.save_integers(path, fault.integers[None])
            yield f"its port integers: {path}"
        if self._keep_waves(bench, plan.seed, fault.clock):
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
        raise VerificationFailed(message, self._report) from None


class _StreamSession(_Session):
    """The same steps for a stream core, whose samples are windows of recordings."""

    def play_data(self, X: Table | Recordings | None, integers: Array | None) -> None:
        if X is not None:
            given = recordings.port_recordings(self._model, X)
        elif integers is not None:
            given = recordings.from_integers(self._model.schema, integers)
        else:
            return
        windowing = windowing_of(self._model.schema)
        windowing.starts_or_refuse(max(len(each.steps) for each in given))
        total = recordings.count_windows(given, windowing)
        for plan in self._whole(self._core, given):
            self._report.data_vectors += self._play(self._fastest, plan)
            self._progress("simulating the data", self._report.data_vectors, total)
        self._steps = max(given, key=lambda each: len(each.steps)).steps
        self._stop_at_a_fault()

    def _own_plans(self, max_directed: int | None) -> Sequence[StimulusPlan]:
        core, simulator, plans = self._core, self._cocotb.simulator, []
        if max_directed != 0:
            affordable = DIRECTED_CLOCKS[simulator] // (core.sample_clocks + core.manifest.latency)
            windows = self._directed(
                max_directed or min(max(affordable, LEAST_WINDOWS[simulator]), DEFAULT_LIMIT)
            ).integers
            self._steps = windows.reshape(-1, windows.shape[2])
            plans += self._whole(core, recordings.numbered("directed signal", windows))
        return [*plans, *signal_plan.stresses(core, self._steps, self._report.seed)]

    def _whole(self, core: Shipped, given: Sequence[recordings.PortRecording]) -> Iterator[StimulusPlan]:
        return signal_plan.whole_recordings(core, given, self._report.seed, BATCH_CLOCKS[self._cocotb.simulator])

    def play_registers(self) -> None:
        """cocotb is too slow for long windows, so the harness loads another model too."""
        from ramnet_hdl.folded import Capacity, load_writes
        from ramnet_sim.folded.check import scrambled

        core, bench = self._core, self._fastest
        windows = np.resize(self._steps, (RELOADED_WINDOWS, core.sample_steps, self._steps.shape[1]))
        if isinstance(bench, Harness):
            reloaded = replace(core, network=scrambled(core.network))
            writes = load_writes(reloaded.network, Capacity.of(core.network, core.manifest.options))
            for plan in self._whole(reloaded, recordings.numbered("the reloaded core's signal", windows)):
                self._play(replace(bench, writes=writes), plan)
            self._stop_at_a_fault()
        is_too_slow = isinstance(bench, Harness) and core.sample_clocks + core.manifest.latency > MOST_RELOADED_CLOCKS
        self._check_registers(None if is_too_slow else windows)


def _check_arguments(
    X: Table | Recordings | None, integers: Array | None, simulator: str, max_directed: int | None, seed: int
) -> None:
    if simulator not in get_args(Simulator):
        raise InputError(f"the simulator is {simulator!r}. Use {' or '.join(get_args(Simulator))}.")
    if X is not None and integers is not None:
        raise InputError("both raw columns and port integers were given. Give one or the other.")
    data = integers if X is None else X
    if (max_directed if data is None else len(data)) == 0:
        raise CheckFailed("there are no vectors, so nothing would be verified. Give at least one.")
    check_settings(seed, max_directed)
