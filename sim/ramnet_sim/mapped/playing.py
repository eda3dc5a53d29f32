"""A plan for the streams, as a CPU plays it through registers.

An episode that has pauses is played with random delays and disturbances. One that is cut ends in a reset, by the pin
or by CONTROL, after about as many samples as would have gone in by then.
"""

from dataclasses import replace

import numpy as np

from ramnet_hdl.mapped import ControlBit
from ramnet_sim.cosim.plan import Episode, StimulusPlan
from ramnet_sim.expected import ExpectedResults
from ramnet_sim.mapped.cpu import Cpu
from ramnet_sim.mapped.script import Kind

PACES = 0, 1, 1, 3, 3, 8
MOST_IDLE_CLOCKS = 1 << 24


def play(cpu: Cpu, plan: StimulusPlan) -> None:
    """No time step is ever too early here, so the plan's schedules are dropped."""
    plan = replace(plan, episodes=[replace(episode, schedule=None) for episode in plan.episodes])
    for episode, expected in zip(plan.episodes, plan.expected, strict=True):
        cpu.disturbs = bool(episode.pauses.any() or episode.cut)
        cpu.add(Kind.PACE, clocks=cpu.random.choice(PACES) if cpu.disturbs else 0)
        count = len(episode.vectors)
        if episode.cut:
            count = min(count, 1 + episode.cut // plan.core.manifest.interval)
        (_play_steps if cpu.core.manifest.windowing else _play_rows)(cpu, plan, episode, expected, count)
        cpu.script.begin("after a reset")
        if episode.cut:
            cpu.add(Kind.IDLE, clocks=cpu.random.choice([0, 1, cpu.random.randint(0, cpu.core.manifest.latency + 4)]))
        if cpu.options.stream_input or cpu.chance(0.6):
            if cpu.chance(0.5):
                cpu.break_off_an_access()
            cpu.reset(episode.reset_clocks)
        else:
            cpu.control(ControlBit.RESET)
        if cpu.disturbs:
            cpu.expect_no_result()


def _play_rows(cpu: Cpu, plan: StimulusPlan, episode: Episode, expected: ExpectedResults, count: int) -> None:
    """A short frame becomes a half-written sample, which RESET drops."""
    words = cpu.words(plan.vectors.integers[episode.vectors[:count]])
    decisions = cpu.core.network.output.apply(expected.scores).tolist()
    for index in range(count):
        name, integers = plan.name(episode, index), plan.integers(episode, index)
        cpu.script.begin(f"sending {name}", integers)
        cpu.write_sample(words[index, : episode.lengths[index]])
        if episode.cut and index == count - 1:
            return
        if expected.flagged[index]:
            cpu.expect_no_result()
            cpu.control(ControlBit.RESET)
            continue
        cpu.read_result(name, integers, expected.scores[index], decisions[index])
        if cpu.chance(0.3):
            cpu.control(ControlBit.NEXT)
            cpu.expect_no_result()


def _play_steps(cpu: Cpu, plan: StimulusPlan, episode: Episode, expected: ExpectedResults, count: int) -> None:
    steps, written = plan.vectors.integers[episode.vectors], 0
    decisions = cpu.core.network.output.apply(expected.scores).tolist()
    words = steps[:0] if cpu.options.stream_input else cpu.words(steps[:count])

    def write_steps(stop: int) -> int:
        for step in range(written, min(stop, len(words))):
            cpu.write_sample(words[step])
        return max(stop, written)

    cpu.script.begin(f"sending the steps from {plan.name(episode, 0)} on")
    if cpu.options.stream_input:
        cpu.send(steps, episode.lengths, episode.flags)
        cpu.add(Kind.IDLE, clocks=0 if episode.cut else min(episode.hold, MOST_IDLE_CLOCKS))
    for index in np.flatnonzero(expected.ends < count - bool(episode.cut)).tolist():
        end, flagged, last = int(expected.ends[index]), bool(expected.flagged[index]), bool(expected.lasts[index])
        written = write_steps(end + 1)
        if cpu.chance(0.3):  # There is room for one more step while a result waits.
            cpu.await_result()
            written = write_steps(end + 2)
        name = plan.name(episode, end, flagged)
        if flagged:
            cpu.read_result(name, None, None, last=last)
        else:
            integers, scores = plan.integers(episode, end), expected.scores[index]
            cpu.read_result(name, integers, scores, decisions[index], expected.values[index], last)
        cpu.control(ControlBit.NEXT)
    write_steps(count)
    if not episode.cut:
        cpu.script.begin("after the last result")
        cpu.add(Kind.IDLE, clocks=cpu.core.manifest.latency)
        cpu.expect_no_result()
