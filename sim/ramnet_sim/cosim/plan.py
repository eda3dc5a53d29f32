"""What a bench drives: episodes of samples, pauses and resets. Everything follows from a seed."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from pathlib import Path

import numpy as np

from ramnet.network import Array
from ramnet.threads import chunks
from ramnet_sim.cosim.protocol import IDLE, STALL, WAIT, Header, beat_flags, beat_rows
from ramnet_sim.expected import ExpectedResults
from ramnet_sim.samples import Vectors
from ramnet_sim.shipped import Shipped
from ramnet_sim.vectors import DEFAULT_LIMIT, Directed

LONG_STRESS_CLOCKS = 50_000
SHORT_STRESS_CLOCKS = 3000
MOST_TIMED_RESETS = 250
RESET_CLOCKS = 1, 1, 1, 1, 2, 3, 20
"""The lengths that a reset is drawn from."""
NO_PAUSES = np.zeros(1, dtype=np.uint8)

Rhythm = tuple[int, int]
"""Runs of about so many clocks without a pause, and then of about so many with."""


@dataclass(frozen=True)
class Episode:
    """A reset, and then a stream of samples. Those of a stream core are time steps."""

    vectors: Array
    """Which vector each sample is."""
    lengths: Array
    """The beats that are sent of each. Too few make a short frame."""
    lasts: Array
    """Whether each ends with TLAST."""
    pauses: Array
    """`IDLE`, `STALL` and `WAIT` flags for each clock, over and over."""
    cut: int = 0
    """If not 0, the next reset comes after this many clocks."""
    reset_clocks: int = 1
    schedule: Array | None = None
    """For each sample, the clocks after the reset before which it is not offered."""
    hold: int = 0
    """The clocks after the reset for which the sink is not ready."""
    firsts: Array | None = None
    """For video, whether each starts a frame."""

    @property
    def flags(self) -> Array:
        """Those of each sample's last beat."""
        return beat_flags(self.lasts, self.firsts)


@dataclass(frozen=True)
class StimulusPlan:
    core: Shipped
    vectors: Vectors
    episodes: list[Episode]
    seed: int

    @cached_property
    def expected(self) -> list[ExpectedResults]:
        """For each episode. Every sample has a result, which is flagged if its frame is short."""
        return [
            ExpectedResults(
                ends=np.arange(len(episode.vectors)),
                flagged=episode.lengths < self.core.manifest.sample.beats,
                lasts=episode.lasts,
                values=np.zeros((len(episode.vectors), 0)),
                scores=self.vectors.scores[episode.vectors],
            )
            for episode in self.episodes
        ]

    def name(self, episode: Episode, sample: int, flagged: bool | None = None) -> str:
        """What a message calls a sample or, if `flagged` is given, the result that it makes due."""
        cut_short = f", cut short after {episode.lengths[sample]} beats," if flagged else ""
        return f"{self.vectors.kind} {self.vectors.first + episode.vectors[sample]}{cut_short}"

    def integers(self, episode: Episode, sample: int) -> Array:
        """What the result that a sample makes due depends on."""
        return np.asarray(self.vectors.integers[episode.vectors[sample]])

    def write(self, folder: Path) -> None:
        """Write the files that a bench reads."""
        np.array(list(map(self._header, self.episodes, self.expected)), dtype="<i8").tofile(folder / "episodes")
        np.concatenate([episode.pauses for episode in self.episodes]).tofile(folder / "pauses")
        vectors, lengths, flags = (
            np.concatenate([getattr(episode, name) for episode in self.episodes])
            for name in ("vectors", "lengths", "flags")
        )
        samples = self.core.beats(self.vectors.integers[vectors], self.seed)
        (folder / "beats").write_bytes(beat_rows(samples, lengths, flags))
        schedules = [np.zeros(len(each.vectors)) if each.schedule is None else each.schedule for each in self.episodes]
        np.concatenate(schedules).astype("<i8").repeat(lengths).tofile(folder / "schedule")

    def _header(self, episode: Episode, expected: ExpectedResults) -> Header:
        manifest = self.core.manifest
        settling = manifest.latency + manifest.interval + 4
        return Header(
            reset_clocks=episode.reset_clocks,
            beats=int(episode.lengths.sum()),
            result_beats=len(expected.ends) * manifest.result.beats,
            pauses=len(episode.pauses),
            cut=episode.cut,
            hold=episode.hold,
            quiet=settling,
            patience=2 * (settling + len(episode.pauses)) + self._longest_wait(episode) + self.core.promises.patience,
        )

    def _longest_wait(self, episode: Episode) -> int:
        """The clocks for which nothing may move, besides those of the latency and the pauses."""
        return 0


def own_plans(core: Shipped, made: Directed, seed: int, batch: int = DEFAULT_LIMIT) -> list[StimulusPlan]:
    """What `verify` plays after the data: the directed vectors in batches, and then the `stresses`."""
    vectors = Vectors(made.integers, made.scores, "vector")
    batches = [
        Vectors(made.integers[rows], made.scores[rows], "vector", rows.start)
        for rows in chunks(len(made.integers), batch)
    ]
    return [*(full_rate(core, each, seed) for each in batches), *stresses(core, vectors, seed)]


def stresses(core: Shipped, vectors: Vectors, seed: int) -> list[StimulusPlan]:
    """A long stress plan for the harness, and a short one for cocotb."""
    long = stress(core, vectors, seed, LONG_STRESS_CLOCKS)
    long = replace(long, episodes=long.episodes + _timed_resets(core, len(vectors.integers), seed, LONG_STRESS_CLOCKS))
    return [long, stress(core, vectors, seed + 2**32, SHORT_STRESS_CLOCKS)]


def full_rate(core: Shipped, vectors: Vectors, seed: int) -> StimulusPlan:
    """Every vector once, in order, with no pause."""
    return StimulusPlan(
        core, vectors, [_steady(core, np.arange(len(vectors.integers)), np.random.default_rng(seed))], seed
    )


def stress(core: Shipped, vectors: Vectors, seed: int, clocks: int) -> StimulusPlan:
    """About so many clocks of random vectors, with idles, stalls, short frames, and resets in mid-flight."""
    rng, latency, interval = np.random.default_rng(seed), core.manifest.latency, core.manifest.interval
    # An episode has more samples than the core can hold, and a long pause is time enough for it to fill or drain.
    size = int(np.clip(clocks // (40 * interval), 2, 3 * latency // interval + 12))
    long = latency + interval * min(size, 6)
    rhythms = [(1, 0), (1, 0), (3, 1), (1, 1), (1, 3), (interval, long), (long, long), (long, 3 * long)]
    episodes = [_steady(core, rng.integers(len(vectors.integers), size=size), rng)]
    spent = size * interval
    for index in count(1):
        source, sink = (rhythms[each] for each in rng.integers(len(rhythms), size=2))
        if index <= 2:  # Even the shortest plan has both kinds of pause.
            source, sink = (3, 1), (1, 1)
        pauses = random_pauses(core, rng, source, sink, 8 * long + 97, waits=index % 8 == 4)
        expected = latency + size * interval * max(1 + off // on for on, off in (source, sink))
        cut = int(rng.integers(1, expected + 1)) if index % 2 else 0
        lengths, lasts = _frames(core, rng, size, short=0.15)
        chosen = rng.integers(len(vectors.integers), size=size)
        episodes.append(Episode(chosen, lengths, lasts, pauses, cut, int(rng.choice(RESET_CLOCKS))))
        spent += cut or expected + latency + interval
        if spent >= clocks and not cut:
            break
    return StimulusPlan(core, vectors, episodes, seed)


def _timed_resets(core: Shipped, n_vectors: int, seed: int, clocks: int) -> list[Episode]:
    """A reset of one clock at each clock of two samples' way, as far as `clocks` allow, with the sink ready and not.

    A register that misses its reset shows only if the reset comes while it holds something. Random ones seldom do.
    """
    rng, span = np.random.default_rng([seed, 1]), core.manifest.latency + 3 * core.manifest.interval
    episodes = []
    for moment in rng.permutation(4 * span)[: min(clocks // (2 * span), MOST_TIMED_RESETS)].tolist():
        cut, is_stalled = 1 + moment % span, core.is_axis and moment // span == 3
        before, after = (rng.integers(n_vectors, size=size) for size in (4, 2))
        lengths, lasts = _frames(core, rng, len(before), short=0.1 * (moment // span == 2))
        episodes += [Episode(before, lengths, lasts, NO_PAUSES | STALL * is_stalled, cut), _steady(core, after, rng)]
    return episodes


def random_pauses(
    core: Shipped, rng: np.random.Generator, source: Rhythm, sink: Rhythm, length: int, *, waits: bool
) -> Array:
    """The flags for so many clocks. If the sink `waits`, it is ready only after it has seen TVALID."""
    pauses = IDLE * _rhythm(rng, source, length)
    if core.is_axis:
        pauses |= STALL * _rhythm(rng, sink, length)
        if waits:
            pauses |= WAIT
    return pauses


def _steady(core: Shipped, vectors: Array, rng: np.random.Generator) -> Episode:
    return Episode(vectors, *_frames(core, rng, len(vectors), short=0), NO_PAUSES)


def _frames(core: Shipped, rng: np.random.Generator, size: int, short: float) -> tuple[Array, Array]:
    """The lengths and TLASTs of so many samples, of which a share is short if a sample has several beats."""
    beats = core.manifest.sample.beats
    lengths = np.full(size, beats)
    if beats > 1 and short:
        chosen = rng.random(size) < short
        chosen[rng.integers(size - 1)] = True
        lengths[chosen] = rng.choice([1, beats - 1, *rng.integers(1, beats, size=2)], size=chosen.sum())
    lasts = (rng.random(size) < 0.3) | (lengths < beats)
    lasts[-1] = True
    return lengths, lasts & core.is_axis


def _rhythm(rng: np.random.Generator, rhythm: Rhythm, length: int) -> Array:
    """1 on the clocks that pause."""
    on, off = rhythm
    if not off:
        return np.zeros(length, dtype=np.uint8)
    runs = rng.geometric([1 / on, 1 / off], size=(length // (on + off) + 1, 2)).ravel()
    return np.roll(np.resize((np.arange(len(runs)) % 2).astype(np.uint8).repeat(runs), length), rng.integers(length))
