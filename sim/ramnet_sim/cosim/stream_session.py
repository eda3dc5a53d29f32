"""The steps of `verify` that differ for a stream core."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from ramnet.data import Recordings
from ramnet.network import Array
from ramnet.network.columns import Table
from ramnet.threads import map_threads, thread_count
from ramnet_sim import recordings
from ramnet_sim.cosim import signal_plan
from ramnet_sim.cosim.benches import Harness
from ramnet_sim.cosim.judge import Verdict
from ramnet_sim.cosim.plan import StimulusPlan
from ramnet_sim.cosim.session import BATCH_CLOCKS, DIRECTED_CLOCKS, Session
from ramnet_sim.expected import windowing_of
from ramnet_sim.folded.check import scrambled
from ramnet_sim.shipped import Shipped
from ramnet_sim.vectors import DEFAULT_LIMIT

LEAST_WINDOWS = {"verilator": 16, "icarus": 2}
"""There are this many directed windows however long they take."""
RELOADED_WINDOWS = 2
MOST_RELOADED_CLOCKS = 5000
"""Beside the harness, cocotb reloads the core only if a window takes no longer than this, for it plays a dozen."""


class StreamSession(Session):
    """Its samples are windows of recordings, and may take millions of clocks each."""

    def play_data(self, X: Table | Recordings | None, integers: Array | None) -> None:
        if X is not None:
            given = recordings.port_recordings(self._model, X)
        elif integers is not None:
            given = recordings.from_integers(self._model.schema, integers)
        else:
            return
        windowing = windowing_of(self._model.schema)
        windowing.starts_or_refuse(max(len(each.steps) for each in given))
        self._play_recordings(given, recordings.count_windows(given, windowing))
        self._steps = max(given, key=lambda each: len(each.steps)).steps

    def _play_recordings(self, given: Sequence[recordings.PortRecording], total: int) -> None:
        self._report.checks.append("data")
        for verdict in self._play_side_by_side(self._whole(self._core, given)):
            self._report.data_vectors += verdict.answers
            self._progress("simulating the data", self._report.data_vectors, total)
        self._stop_at_a_fault()

    def _play_all(self, plans: Sequence[StimulusPlan]) -> None:
        for done, _ in enumerate(self._play_side_by_side(iter(plans)), start=1):
            self._progress("simulating directed signals, stalls and resets", done, len(plans))

    def _play_side_by_side(self, plans: Iterator[StimulusPlan]) -> Iterator[Verdict]:
        """A simulation on each processor core, each in a folder of its own. They stop once one has found a fault."""
        benches = [replace(self._fastest, folder=self._fastest.folder / str(index)) for index in range(thread_count())]
        for bench in benches:
            bench.folder.mkdir(exist_ok=True)
        while not self._failure and (runs := list(zip(benches, plans, strict=False))):
            for (bench, plan), verdict in zip(runs, map_threads(lambda run: self._run(*run), runs), strict=True):
                self._count(bench, plan.seed, verdict)
                yield verdict

    def _own_plans(self, max_directed: int | None) -> Sequence[StimulusPlan]:
        core, simulator, plans = self._core, self._cocotb.simulator, list[StimulusPlan]()
        if max_directed != 0:
            affordable = DIRECTED_CLOCKS[simulator] // (core.sample_clocks + core.manifest.latency)
            limit = max_directed or min(max(affordable, LEAST_WINDOWS[simulator]), DEFAULT_LIMIT)
            windows = self._directed(limit).integers
            self._steps = windows.reshape(-1, windows.shape[2])
            kind = "directed image" if core.manifest.frames else "directed signal"
            plans += self._whole(core, recordings.numbered(kind, windows))
        return [*plans, *self._stresses()]

    def _stresses(self) -> Sequence[StimulusPlan]:
        return signal_plan.stresses(self._core, self._steps, self._report.seed)

    def _whole(self, core: Shipped, given: Sequence[recordings.PortRecording]) -> Iterator[StimulusPlan]:
        return signal_plan.whole_recordings(core, given, self._report.seed, BATCH_CLOCKS[self._cocotb.simulator])

    def _few_windows(self, count: int = RELOADED_WINDOWS) -> Array:
        return np.resize(self._steps, (count, self._core.sample_steps, self._steps.shape[1]))

    def play_registers(self) -> None:
        """cocotb is too slow for long windows, so the harness loads another model too."""
        self._report.checks.append("loading and learning")
        core, windows = self._core, self._few_windows()
        is_slow = core.sample_clocks + core.manifest.latency > MOST_RELOADED_CLOCKS
        self._play_other_models([scrambled(core.network), *([] if is_slow else self._random_models(windows))], windows)
        self._check_registers(None if is_slow and isinstance(self._fastest, Harness) else windows)

    def _reloaded_plans(self, core: Shipped, integers: Array) -> Iterable[StimulusPlan]:
        return self._whole(core, recordings.numbered("the reloaded core's signal", integers))
