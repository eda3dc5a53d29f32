"""What a bench drives into a stream core: recordings, with pauses, TLASTs, resets and steps that come too early."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count, cycle
from typing import Self

import numpy as np

from ramnet.network import Array
from ramnet_sim.cosim import plan
from ramnet_sim.cosim.plan import NO_PAUSES, RESET_CLOCKS, Episode, StimulusPlan, random_pauses
from ramnet_sim.expected import DueResults, ExpectedResults, due_results, windowing_of, with_answers
from ramnet_sim.recordings import PortRecording, count_windows, in_pieces
from ramnet_sim.samples import BATCH_VALUES, Vectors
from ramnet_sim.shipped import Shipped

MOST_RUN_CLOCKS = 1 << 29
"""A recording that takes longer, or more memory than a batch may, is played in pieces."""
MOST_STRESS_CLOCKS = 10_000_000
MOST_EPISODES = 400
LONGEST_PAUSE = 1 << 15
FIRST_STEP_CLOCK = 4
"""When a timed episode starts. cocotbext-axi's source needs a few clocks after a reset."""

Take = tuple[Sequence[PortRecording], Episode]
"""Recordings, and the episode that plays their steps, counted from 0."""


@dataclass(frozen=True)
class SignalPlan(StimulusPlan):
    """Its vectors are time steps: those of its `recordings`, end to end, each played once and in order."""

    recordings: Sequence[PortRecording]

    @classmethod
    def of(cls, core: Shipped, takes: Iterable[Take], seed: int) -> Self:
        recordings, episodes, n_steps = list[PortRecording](), [], 0
        for played, episode in takes:
            recordings += played
            episodes.append(replace(episode, vectors=episode.vectors + n_steps))
            n_steps += len(episode.vectors)
        steps = np.concatenate([each.steps for each in recordings])
        return cls(core, Vectors(steps, np.zeros(0), "step"), episodes, seed, recordings)

    @cached_property
    def expected(self) -> list[ExpectedResults]:
        """The reference works on all episodes at once, since each call costs as much as many windows."""
        dues = [self._due(episode) for episode in self.episodes]
        ends = np.concatenate([episode.vectors[due.ends] for episode, due in zip(self.episodes, dues, strict=True)])
        _, flagged, lasts = map(np.concatenate, zip(*dues, strict=True))
        whole = with_answers(
            self.core.network, self.vectors.integers, DueResults(ends, flagged, lasts), self.core.scaling
        )
        bounds = np.cumsum([len(due.ends) for due in dues[:-1]], dtype=int)
        answers = zip(dues, np.split(whole.values, bounds), np.split(whole.scores, bounds), strict=True)
        return [ExpectedResults(*due, values, scores) for due, values, scores in answers]

    def _due(self, episode: Episode) -> DueResults:
        manifest, early = self.core.manifest, np.zeros(0, dtype=int)
        if episode.schedule is not None and not self.core.is_axis:
            early = np.flatnonzero(np.diff(episode.schedule) < manifest.interval) + 1
        cut_short = np.flatnonzero(episode.lengths < manifest.sample.beats)
        return due_results(windowing_of(self.core.network.schema), episode.lasts, early, cut_short)

    def name(self, episode: Episode, sample: int, flagged: bool | None = None) -> str:
        """A step, or if `flagged` is given the result that it makes due."""
        starts = np.cumsum([0, *(len(each.steps) for each in self.recordings)])
        index = int(starts.searchsorted(episode.vectors[sample], "right")) - 1
        name, _, first = self.recordings[index]
        step = first + episode.vectors[sample] - starts[index]
        if flagged is None:
            return f"step {step} of {name}"
        if flagged and self.core.is_axis:
            return f"the TLAST at step {step} of {name}"
        start = step - self.core.sample_steps + 1
        return f"the window at step {start} of {name}" + (", which has an early step," if flagged else "")

    def integers(self, episode: Episode, sample: int) -> Array:
        end = episode.vectors[sample] + 1
        return self.vectors.integers[end - self.core.sample_steps : end]

    def _longest_wait(self, episode: Episode) -> int:
        """A core may take any number of steps into a buffer, and only then work through them."""
        return duration(self.core, episode)


def whole_recordings(
    core: Shipped, recordings: Iterable[PortRecording], seed: int, clocks: int
) -> Iterator[SignalPlan]:
    """Each recording once, as fast as the core takes it, in plans of about so many clocks, or of one recording."""
    network, interval = core.network, core.manifest.interval
    windowing = windowing_of(network.schema)
    most_steps = min(BATCH_VALUES // (len(network.schema.inputs) + 8), MOST_RUN_CLOCKS // interval)
    result_values = len(network.ranges[1]) + len(network.encoder) // 4 + 8 * network.n_scores
    most_windows = max(min(BATCH_VALUES // result_values, most_steps // windowing.hop), 1)

    def finished(batch: list[PortRecording]) -> SignalPlan:
        groups = [batch] if core.is_axis else [[each] for each in batch]  # Only a reset ends a `plain` recording.
        return SignalPlan.of(core, [(each, _episode(core, each, paced=not core.is_axis)) for each in groups], seed)

    batch, n_steps, n_windows = list[PortRecording](), 0, 0
    for piece in (piece for each in recordings for piece in in_pieces(each, windowing, most_windows)):
        batch.append(piece)
        n_steps, n_windows = n_steps + len(piece.steps), n_windows + count_windows([piece], windowing)
        if n_steps >= min(most_steps, clocks // interval) or n_windows >= most_windows:
            yield finished(batch)
            batch, n_steps, n_windows = [], 0, 0
    if batch:
        yield finished(batch)


def stresses(core: Shipped, steps: Array, seed: int) -> list[SignalPlan]:
    """A long stress plan for the harness, and a short one for cocotb, both made of stretches of these steps."""
    long, short = long_stress_clocks(core), plan.SHORT_STRESS_CLOCKS
    return [stress(core, steps, seed, long), stress(core, steps, seed + 2**32, short, most_clocks=10 * short)]


def stress(core: Shipped, steps: Array, seed: int, clocks: int, most_clocks: float = np.inf) -> SignalPlan:
    return SignalPlan.of(core, StressMaker(core, steps, np.random.default_rng(seed)).spend(clocks, most_clocks), seed)


def long_stress_clocks(core: Shipped) -> int:
    return min(plan.LONG_STRESS_CLOCKS * core.manifest.interval, MOST_STRESS_CLOCKS)


def steady_gaps(core: Shipped, rests: Array) -> Array:
    """The clocks from each step to the next at the manifest's pace. The core may pause after the steps in `rests`."""
    return np.asarray(core.manifest.interval + core.manifest.latency * rests[:-1].astype(np.int64))


def duration(core: Shipped, episode: Episode) -> int:
    """About the clocks that a whole episode takes, without its random pauses."""
    playing = len(episode.vectors) * core.manifest.interval if episode.schedule is None else int(episode.schedule[-1])
    n_recordings = int((episode.lasts if episode.firsts is None else episode.firsts).sum())
    return playing + episode.hold + core.manifest.latency * (2 + n_recordings)


def _episode(core: Shipped, recordings: Sequence[PortRecording], *, paced: bool) -> Episode:
    """Without pauses: `paced` by the manifest, or else at full rate."""
    ends = np.cumsum([len(each.steps) for each in recordings])
    lasts = np.zeros(ends[-1], dtype=bool)
    lasts[ends - 1] = core.is_axis
    schedule = np.cumsum(np.append(FIRST_STEP_CLOCK, steady_gaps(core, lasts))) if paced else None
    lengths = np.full(len(lasts), core.manifest.sample.beats)
    return Episode(np.arange(len(lasts)), lengths, lasts, NO_PAUSES, schedule=schedule)


class StressMaker:
    def __init__(self, core: Shipped, steps: Array, rng: np.random.Generator) -> None:
        self.core, self.steps, self.rng = core, steps, rng
        self.interval, self.latency = core.manifest.interval, core.manifest.latency
        windowing = windowing_of(core.network.schema)
        self.window, self.hop = window, hop = windowing.window, windowing.hop
        near_an_end = [window - 1, window + 1, window + hop - 1, 1, window, window + hop, window + hop + 1]
        every_length = rng.permutation(window + 2 * hop)[: 8 * MOST_EPISODES] + 1
        self._lengths = cycle([length for length in (*near_an_end, *every_length.tolist()) if length])
        self._numbers = count()
        self.has_made_each_kind = False

    def spend(self, clocks: int, most_clocks: float = np.inf) -> list[Take]:
        """An episode of each kind, and then random ones until about so many `clocks` are spent.

        Those that would end after `most_clocks` are broken off early, since a long window can take millions.
        """
        takes, spent = list[Take](), 0
        for recordings, episode in self.takes():
            cost = episode.cut or duration(self.core, episode)
            if spent + cost > most_clocks:
                episode = replace(episode, cut=(cost := min(cost, clocks // 4)))
            takes.append((recordings, episode))
            spent += cost
            if self.has_made_each_kind and (spent >= clocks or len(takes) >= MOST_EPISODES):
                break
        return takes

    def takes(self) -> Iterator[Take]:
        """Whatever follows a TLAST or a reset starts with a whole window, which shows any state that survived."""
        window, hop = self.window, self.hop
        if self.core.is_axis:
            yield self._take([min(3, window + 1), window], paced=True)
        yield self._broken_off()
        yield self._take([window + 3 * hop], paced=True)
        if self.core.is_axis:  # The sink waits until the core is full.
            recordings, episode = self._take([window + 3 * hop, 1, 1, window], paced=False)
            yield recordings, replace(episode, hold=(window + 3 * hop) * self.interval + self.latency)
        for index in count():
            self.has_made_each_kind = True
            yield self._disturbed([window + int(self.rng.integers(hop + 1)), next(self._lengths), window], index)
            yield self._broken_off()
            yield self._disturbed([window, *(next(self._lengths) for _ in range(3)), window + 8 * hop], index + 1)

    def _take(self, lengths: Sequence[int], *, paced: bool) -> Take:
        recordings = []
        for length in lengths if self.core.is_axis else [sum(lengths)]:
            places = (self.rng.integers(len(self.steps)) + np.arange(length)) % len(self.steps)
            recordings.append(PortRecording(f"stress recording {next(self._numbers)}", self.steps[places]))
        episode = _episode(self.core, recordings, paced=paced)
        return recordings, replace(episode, reset_clocks=int(self.rng.choice(RESET_CLOCKS)))

    def _broken_off(self) -> Take:
        """A reset comes inside the first window or later, often while its result is on the way."""
        recordings, episode = self._disturbed([self.window + self.hop], int(self.rng.integers(2)))
        first_window = self.window * self.interval
        earliest, latest = (
            (0, duration(self.core, episode)) if self.rng.random() < 0.5 else (first_window // 2, first_window)
        )
        return recordings, replace(episode, cut=int(self.rng.integers(earliest, latest + self.latency)) + 1)

    def _disturbed(self, lengths: Sequence[int], index: int) -> Take:
        recordings, episode = self._take(lengths, paced=not self.core.is_axis or index % 4 == 3)
        if not self.core.is_axis:
            return recordings, replace(episode, schedule=self._uneven_schedule(len(episode.vectors), index))
        return recordings, self._with_pauses(episode, index)

    def _with_pauses(self, episode: Episode, index: int) -> Episode:
        """Idles, stalls, and TLASTs inside a step."""
        long = min(self.latency + self.interval * self.hop, LONGEST_PAUSE)
        brief = min(self.interval, long)
        sources = [(1, 0), (3, 1), (1, 1), (1, brief), (long, long)]
        sinks = [(1, 0), (3, 1), (1, 1), (1, 3), (brief, long), (long, long), (long, 3 * long)]
        source, sink = (
            ((3, 1), (1, 1)) if index == 0 else (each[self.rng.integers(len(each))] for each in (sources, sinks))
        )
        pauses = random_pauses(self.core, self.rng, source, sink, 8 * long + 97, waits=index % 8 == 4)
        beats = self.core.manifest.sample.beats
        inside_a_step = episode.lasts & (self.rng.random(len(episode.lasts)) < 0.3)
        lengths_in_beats = np.where(inside_a_step, self.rng.integers(1, max(beats, 2), len(inside_a_step)), beats)
        return replace(episode, pauses=pauses, lengths=lengths_in_beats)

    def _uneven_schedule(self, n_steps: int, index: int) -> Array:
        """For a source that cannot wait: some steps come late, one by a clock too early, and at times a burst."""
        gaps = self.interval + (self.rng.random(n_steps) < 0.3) * self.rng.geometric(1 / self.interval, n_steps)
        if self.interval > 1:
            gaps[self.rng.integers(n_steps)] = self.interval - 1
            if index % 2 == 0:
                start = self.rng.integers(max(n_steps - 2 * self.window, 1))
                burst = gaps[start : start + self.rng.integers(1, self.window + self.hop + 1)]
                burst[:] = self.rng.integers(1, self.rng.choice([2, self.interval]), len(burst))
        gaps[0] = self.rng.integers(3)
        return gaps.cumsum()
