"""Holding the clocks of an episode to the latency and the interval in a core's manifest."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ramnet.network import Array
from ramnet_sim.cosim.plan import Episode, StimulusPlan
from ramnet_sim.cosim.protocol import STALL, WAIT
from ramnet_sim.cosim.signal_plan import steady_gaps
from ramnet_sim.expected import ExpectedResults


class Clocks(NamedTuple):
    """When things happened in an episode."""

    began: Array
    """The clock on which each sample's first beat was taken."""
    arrived: Array
    """And its last."""
    offered: Array
    """The clock on which each result was first valid."""
    delivered: Array
    """The clock on which its last beat was taken."""


def exact_timing_faults(
    plan: StimulusPlan, episode: Episode, expected: ExpectedResults, clocks: Clocks
) -> Iterator[tuple[int, str]]:
    """The latency holds for a sample that finds the core empty, and the interval when nothing pauses."""
    latency, interval = plan.core.manifest.latency, plan.core.manifest.interval
    began, arrived, offered, delivered = clocks
    count = min(len(offered), len(arrived), len(delivered) + 1)
    alone = np.append(-1, delivered)[:count] < began[:count]
    timed = (alone | (not plan.core.is_axis)) & ~expected.flagged[:count]
    took = offered[:count] - arrived[:count]
    for sample in np.flatnonzero(timed & (took != latency))[:1]:
        name = plan.name(episode, sample, flagged=False)
        yield offered[sample], f"{name} takes {took[sample]} clocks, but the manifest's latency is {latency}"
    if not episode.pauses.any() and not expected.flagged.any():
        gaps = np.diff(offered)
        for at in np.flatnonzero(gaps != interval)[:1]:
            yield offered[at + 1], f"results come {gaps[at]} clocks apart, but the manifest's interval is {interval}"


def stream_timing_faults(
    plan: StimulusPlan, episode: Episode, expected: ExpectedResults, clocks: Clocks
) -> Iterator[tuple[int, str]]:
    """A stream core's figures are bounds, and hold while the sink never waits.

    No step is taken later than it would be from a source that keeps to the interval, and no result comes more than the
    latency after that. So a source that runs ahead may wait longer for a result, but never gets it later.
    """
    manifest, (began, arrived, offered, _) = plan.core.manifest, clocks
    if episode.hold or (episode.pauses & (STALL | WAIT)).any() or not len(arrived):
        return
    rests = episode.lasts
    if manifest.frames:  # Only a faulty frame lets an image core pause.
        rests = np.zeros(len(rests), dtype=bool)
        rests[expected.ends[expected.flagged & expected.lasts]] = True
    gaps = steady_gaps(plan.core, rests)
    if not episode.pauses.any():
        slower_gaps = gaps if episode.schedule is None else np.maximum(gaps, np.diff(episode.schedule))
        deadlines = np.cumsum(np.append(began[0], slower_gaps))[: len(arrived)]
        deadlines += 0 if manifest.sample.beats == 1 else manifest.interval - 1
        for step in np.flatnonzero(arrived > deadlines)[:1]:
            late = f"{arrived[step] - deadlines[step]} clocks later than the manifest's interval of {manifest.interval}"
            yield arrived[step], f"{plan.name(episode, step)} is taken {late} allows"

    steady = np.cumsum(np.append(0, gaps))[: len(arrived)]
    arrived_at_that_pace = steady + np.maximum.accumulate(arrived - steady)
    ends = expected.ends[expected.ends < len(arrived)][: len(offered)]
    took = offered[: len(ends)] - arrived_at_that_pace[ends]
    # The extra result of a TLAST can fall due a step after a window's, and then waits for that one's beats.
    allowed = manifest.latency + (manifest.result.beats - 1) * (expected.flagged & expected.lasts)[: len(ends)]
    # One pixel of video can end two frames, and the second result then follows the first.
    allowed += (np.diff(ends, prepend=-1) == 0) * (manifest.result.beats + manifest.interval)
    for result in np.flatnonzero(took > allowed)[:1]:
        name = plan.name(episode, ends[result], expected.flagged[result])
        yield offered[result], f"{name} takes {took[result]} clocks, but the manifest's latency is {manifest.latency}"


def stated_latency_faults(
    plan: StimulusPlan, episode: Episode, expected: ExpectedResults, clocks: Clocks
) -> Iterator[tuple[int, str]]:
    """A port map's latency is exact, for a sample or a window's last step that finds no result still on its way."""
    promises, (began, arrived, offered, delivered) = plan.core.promises, clocks
    if promises.latency is None:
        return
    ends = expected.ends[expected.ends < len(arrived)][: min(len(offered), len(delivered) + 1)]
    alone = np.append(-1, delivered)[: len(ends)] < began[ends]
    took = offered[: len(ends)] - arrived[ends]
    for result in np.flatnonzero((alone | promises.never_waits) & (took != promises.latency))[:1]:
        name = plan.name(episode, ends[result], flagged=False)
        yield offered[result], f"{name} takes {took[result]} clocks, but the port map's latency is {promises.latency}"
