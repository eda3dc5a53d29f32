"""What a bench drives into an image core: whole frames, and faulty ones among pauses and resets."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from typing import NamedTuple

import numpy as np

from ramnet.network import Array
from ramnet_sim.cosim import plan, signal_plan
from ramnet_sim.cosim.plan import NO_PAUSES, RESET_CLOCKS, Episode
from ramnet_sim.cosim.protocol import FIRST
from ramnet_sim.cosim.signal_plan import FIRST_STEP_CLOCK, SignalPlan, StressMaker, Take, steady_gaps
from ramnet_sim.expected import DueResults
from ramnet_sim.frames import Marks, as_frame, marks_of, tracker_for
from ramnet_sim.recordings import PortRecording
from ramnet_sim.samples import BATCH_VALUES
from ramnet_sim.shipped import Shipped

SCALED_STRESS_IMAGES = 8
"""A core that scales is stressed with the frames of so many images, since those can be large."""


@dataclass(frozen=True)
class ImagePlan(SignalPlan):
    """Each of its `recordings` is a frame."""

    def _due(self, episode: Episode) -> DueResults:
        if (tracker := tracker_for(self.core.manifest)) is None:
            return super()._due(episode)
        cut_short = np.flatnonzero(episode.lengths < self.core.manifest.sample.beats)
        return tracker.feed(Marks(episode.lasts, episode.flags & FIRST > 0), cut_short)

    @cached_property
    def _starts(self) -> Array:
        return np.cumsum([0, *(len(each.steps) for each in self.recordings)])

    def name(self, episode: Episode, sample: int, flagged: bool | None = None) -> str:
        index = int(self._starts.searchsorted(episode.vectors[sample], "right")) - 1
        name = self.recordings[index].name
        pixel = f"pixel {episode.vectors[sample] - self._starts[index]} of {name}"
        return pixel if flagged is None else f"the faulty frame that shows at {pixel}" if flagged else name


class _Frame(NamedTuple):
    pixels: PortRecording
    marks: Marks


def whole_images(core: Shipped, images: Iterable[PortRecording], seed: int, clocks: int) -> Iterator[ImagePlan]:
    """Each image or frame once, as fast as the core takes it, in plans of about so many clocks."""
    network, rng, n_pixels = core.network, np.random.default_rng(seed), core.sample_steps
    result_values = len(network.ranges[1]) + len(network.encoder) // 4 + 8 * network.n_scores
    size = max(min(_most_pixels(core) // n_pixels, clocks // core.sample_clocks, BATCH_VALUES // result_values), 1)
    marks, given = marks_of(core.manifest.frames, n_pixels), list(images)
    for start in range(0, len(given), size):
        batch = [each._replace(steps=as_frame(core.manifest, each.steps, rng)) for each in given[start : start + size]]
        yield ImagePlan.of(core, [_take(core, [_Frame(each, marks) for each in batch], paced=not core.is_axis)], seed)


def stresses(core: Shipped, images: Array, seed: int, *, with_long: bool) -> list[SignalPlan]:
    """Long stress plans for the harness, and last a short one for cocotb, all made from (images, pixels, channels)."""
    if tracker_for(core.manifest) is None:
        return signal_plan.stresses(core, images.reshape(-1, images.shape[2]), seed)
    rng, short = np.random.default_rng(seed), plan.SHORT_STRESS_CLOCKS
    if core.scaling:
        chosen = rng.permutation(images)[:SCALED_STRESS_IMAGES]
        images = np.array([as_frame(core.manifest, image, rng) for image in chosen])
    takes = _FrameStressMaker(core, images, rng).spend(short, most_clocks=10 * short)
    last = ImagePlan.of(core, map(_without_unsent, takes), seed + 2**32)
    if not with_long:
        return [last, last]
    groups: list[list[Take]] = []
    for take in _FrameStressMaker(core, images, rng).spend(signal_plan.long_stress_clocks(core)):
        if not groups or sum(len(episode.vectors) for _, episode in [*groups[-1], take]) > _most_pixels(core):
            groups.append([])
        groups[-1].append(take)
    return [*(ImagePlan.of(core, group, seed) for group in groups), last]


def _most_pixels(core: Shipped) -> int:
    return BATCH_VALUES // (len(core.network.schema.inputs) + 8)


def _take(core: Shipped, frames: Sequence[_Frame], *, paced: bool) -> Take:
    """Without pauses: `paced` by the manifest, or else at full rate."""
    lasts, firsts = map(np.concatenate, zip(*(frame.marks for frame in frames), strict=True))
    schedule = None
    if paced:
        rests = np.zeros(len(lasts), dtype=bool)
        if tracker := tracker_for(core.manifest):
            due = tracker.feed(Marks(lasts, firsts))
            rests[due.ends[due.flagged]] = True
        schedule = np.cumsum(np.append(FIRST_STEP_CLOCK, steady_gaps(core, rests)))
    lengths = np.broadcast_to(core.manifest.sample.beats, len(lasts))
    episode = Episode(np.arange(len(lasts)), lengths, lasts & core.is_axis, NO_PAUSES, schedule=schedule)
    return [frame.pixels for frame in frames], replace(episode, firsts=firsts if "in_first" in core.pins else None)


def _without_unsent(take: Take) -> Take:
    """Without the pixels for which a reset leaves no time. cocotb would still have to prepare them."""
    recordings, episode = take
    if not episode.cut or (kept := episode.cut + 2) >= len(episode.vectors):
        return take
    arrays = {name: getattr(episode, name) for name in ("vectors", "lengths", "lasts", "firsts", "schedule")}
    episode = replace(episode, **{name: array[:kept].copy() for name, array in arrays.items() if array is not None})
    episode.lasts[-1] = True  # cocotbext-axi's source sends only whole packets.
    starts = np.cumsum([0, *(len(each.steps) for each in recordings[:-1])])
    pairs = zip(recordings, starts, strict=True)
    return [each._replace(steps=each.steps[: kept - start]) for each, start in pairs if start < kept], episode


class _FrameStressMaker(StressMaker):
    """Its `steps` are whole frames, of (frames, pixels, channels)."""

    def takes(self) -> Iterator[Take]:
        """A whole frame follows every fault and every reset, and shows any state that survived."""
        core, whole = self.core, self._frame
        yield self._joined([whole(), whole(), whole()], paced=True)
        yield self._broken_off()
        recordings, episode = self._joined([whole(), whole(), *(self._frame([1]) for _ in range(8)), whole()])
        yield recordings, replace(episode, hold=2 * (core.sample_clocks + self.latency))
        for index, fault in enumerate(self._faults()):
            yield self._among_pauses([*fault, whole()], index)
        for index in count():
            self.has_made_each_kind = True
            yield self._broken_off()
            faults = self._faults()
            first, second = (faults[each] for each in self.rng.integers(len(faults), size=2))
            yield self._among_pauses([whole(), *first, *second, whole(), whole()], index)
            yield self._joined([whole(), *second, whole(), whole()], paced=index % 2 == 0)

    def _faults(self) -> list[list[_Frame]]:
        frames, frame = self.core.manifest.frames, self._frame
        assert frames
        n_pixels, height, width = frames.n_pixels, frames.height, frames.width
        part, n_lines = int(self.rng.integers(1, n_pixels)), int(self.rng.integers(1, height))
        if frames.framing == "tlast":
            return [[frame([size])] for size in (n_pixels - 1, n_pixels + 1, part, n_pixels + part, 2 * n_pixels)]
        lines, unfinished = [width] * height, frame([width] * (n_lines - 1) + [1])
        unfinished.marks.lasts[-1] = False
        headless = frame(lines[:n_lines])
        headless.marks.firsts[0] = False
        return [
            [headless],
            [frame([width - 1, width + 1, *lines[2:]])],  # Only the lines' ends tell this from a whole frame.
            [frame([*lines[: n_lines - 1], width - 1, *lines[n_lines:]])],
            [frame([*lines[: n_lines - 1], width + 1, *lines[n_lines:]])],
            [frame([*lines[1:], width + int(self.rng.choice([-1, 1]))])],
            [frame(lines[1:]), frame(lines[:n_lines])],
            [frame(lines + lines[:n_lines])],
            [unfinished, *[frame([1])] * int(self.rng.integers(2))],
        ]

    def _frame(self, packets: Sequence[int] = ()) -> _Frame:
        """One with a TLAST after each of these numbers of pixels; by default a whole one."""
        pixels, frames = self.steps[self.rng.integers(len(self.steps))], self.core.manifest.frames
        if packets:
            pixels = np.resize(pixels, (sum(packets), pixels.shape[1]))
        marks = marks_of(frames, len(pixels))
        if packets:
            marks.lasts[:] = False
            marks.lasts[np.cumsum(packets) - 1] = True
        return _Frame(PortRecording(f"stress frame {next(self._numbers)}", pixels), marks)

    def _joined(self, frames: Sequence[_Frame], *, paced: bool = False) -> Take:
        recordings, episode = _take(self.core, frames, paced=paced)
        return recordings, replace(episode, reset_clocks=int(self.rng.choice(RESET_CLOCKS)))

    def _among_pauses(self, frames: Sequence[_Frame], index: int) -> Take:
        recordings, episode = self._joined(frames, paced=index % 4 == 3)
        return recordings, self._with_pauses(episode, index)

    def _broken_off(self) -> Take:
        """A reset comes inside a frame, or while its result is on the way."""
        recordings, episode = self._joined([self._frame(), self._frame()])
        clocks = self.core.sample_clocks
        earliest = clocks if self.rng.random() < 0.5 else 0
        return recordings, replace(episode, cut=int(self.rng.integers(earliest, clocks + self.latency)) + 1)
