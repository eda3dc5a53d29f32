"""The steps of `verify` that differ for other people's RTL."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ramnet.errors import CheckFailed
from ramnet.network import Array
from ramnet.windows import Windowing
from ramnet_hdl.options import Family
from ramnet_sim import recordings
from ramnet_sim.cosim.benches import Bench
from ramnet_sim.cosim.judge import Verdict
from ramnet_sim.cosim.plan import Episode, StimulusPlan, full_rate
from ramnet_sim.cosim.protocol import IDLE
from ramnet_sim.cosim.session import Session
from ramnet_sim.cosim.stream_session import StreamSession
from ramnet_sim.foreign.core import ForeignCore
from ramnet_sim.samples import Vectors
from ramnet_sim.shipped import Shipped
from ramnet_sim.simulators import Design, Simulator

PROBED_SAMPLES = 4


class ForeignSession(Session):
    """It plays a generated core's plans, less whatever the module has no port for."""

    _core: ForeignCore

    def lint(self) -> None:
        """What a generated core's Verilog must be is too strict for other people's."""

    def _design(self, netlist: Family | None) -> Design:
        return self._core.design

    def build(self, simulator: Simulator, netlist: Family | None) -> None:
        """Nobody has said how fast the module is, so a few samples find out how long the plans should be."""
        super().build(simulator, netlist)
        probe = self._playable(self._probe())
        with suppress(CheckFailed):  # The plans that follow will fail too, and keep the evidence.
            record = self._fastest.play(probe)
            taken, shown = record.taken["clock"][:: self._core.manifest.sample.beats], record.shown["clock"]
            if len(taken) > 1 and len(shown):
                interval = -(-int(taken[-1] - taken[0]) // (len(taken) - 1))
                self._core = self._core.paced(int(shown[-1] - taken[-1]), interval)
                self._use(self._cocotb.design, self._cocotb.folder, simulator)

    def _probe(self) -> StimulusPlan:
        zeros = np.zeros((PROBED_SAMPLES, len(self._core.network.schema.inputs)), dtype=np.int64)
        return full_rate(self._core, Vectors(zeros, np.zeros((len(zeros), 0)), "probe"), self._report.seed)

    def _run(self, bench: Bench, plan: StimulusPlan) -> Verdict:
        return super()._run(bench, self._playable(plan))

    def _playable(self, plan: StimulusPlan) -> StimulusPlan:
        port_map = self._core.connections.map
        episodes = [
            Episode(
                vectors,
                np.full(len(vectors), self._core.manifest.sample.beats),
                lasts,
                episode.pauses if port_map.result.ready else episode.pauses & IDLE,
                cut=episode.cut if port_map.reset else 0,
                reset_clocks=max(episode.reset_clocks, port_map.reset_clocks),
                hold=episode.hold if port_map.result.ready else 0,
            )
            for episode in plan.episodes
            for vectors, lasts in self._whole_frames(episode)
        ]
        return replace(plan, episodes=episodes)

    def _whole_frames(self, episode: Episode) -> Iterator[tuple[Array, Array]]:
        """The vectors and TLASTs of the episodes that stand for this one. Each sample is a frame."""
        yield episode.vectors, np.ones(len(episode.vectors), dtype=bool)


class ForeignStreamSession(ForeignSession, StreamSession):
    def _probe(self) -> StimulusPlan:
        windowing = self._windowing
        zeros = np.zeros((windowing.window + windowing.hop, len(self._core.network.schema.inputs)), dtype=np.int64)
        return next(self._whole(self._core, recordings.numbered("probe", [zeros])))

    @property
    def _windowing(self) -> Windowing:
        assert self._core.manifest.windowing
        return self._core.manifest.windowing

    def _whole(self, core: Shipped, given: Sequence[recordings.PortRecording]) -> Iterator[StimulusPlan]:
        return super()._whole(core, [each for each in given if len(each.steps) >= self._windowing.window])

    def _whole_frames(self, episode: Episode) -> Iterator[tuple[Array, Array]]:
        """Each recording ends with its last window. Without a TLAST, only a reset can start the next."""
        window, hop = self._windowing.window, self._windowing.hop
        whole = [
            steps[: len(steps) - (len(steps) - window) % hop]
            for steps in np.split(episode.vectors, np.flatnonzero(episode.lasts) + 1)
            if len(steps) >= window
        ]
        for group in [whole] if whole and self._core.connections.map.sample.last else [[each] for each in whole]:
            yield np.concatenate(group), np.concatenate([each == each[-1] for each in group])
