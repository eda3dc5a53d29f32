# amaranth: UnusedElaboratable=no
"""A bench that plays recordings to a stream core through its bus, in Amaranth's simulator."""

import random
import re
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from amaranth import Cat, ClockDomain, Const, Module

from ramnet import Encoder, Input, Network, Node, Schema, Windowing, pack_samples
from ramnet_hdl import StreamCore
from ramnet_hdl.edges import edge_type
from ramnet_hdl.stream.unit import unpacked
from tests.hdl.benches import run


class Result(NamedTuple):
    """`values`, `scores` and `decision` are None if it is flagged."""

    values: list | None
    scores: list | None
    decision: int | None
    last: bool = False


@dataclass
class Played:
    results: list = field(default_factory=list)
    result_clocks: list = field(default_factory=list)
    step_clocks: list = field(default_factory=list)
    """When each step's last beat was taken."""


def network_of(front_end, bits=8, hop=None, rate=None):
    """One signed channel, and a node for each value that tests it against the middle of its range."""
    windowing = Windowing(front_end.window, hop or front_end.window, rate)
    schema = Schema([Input("x", bits=bits, signed=True)], "ab", named=False, windowing=windowing)
    ranges = front_end.output_ranges(schema.ranges)
    encoder = Encoder.thermometer([[(lowest + highest) // 2] for lowest, highest in ranges])
    nodes = [Node([bit], [0, 1], vote=bit % 2) for bit in range(len(ranges))]
    return Network(Schema.of_ranges(ranges, "ab"), encoder, nodes).behind(front_end, schema)


def expected(network, steps, *, ends=False, early=(), cut=False):
    """What a recording must give. It `ends` with TLAST, perhaps `cut` inside its last step."""
    window, results = network.schema.windowing.window, []
    starts = network.schema.windowing.starts(len(steps) - cut).tolist()
    if starts:
        windows = np.array([steps[start : start + window] for start in starts])
        values, scores = network.front_end.apply(windows), network.reference_scores(windows)
        for index, start in enumerate(starts):
            is_spoiled = any(start <= step < start + window for step in early)
            answer = values[index].tolist(), scores[index].tolist(), int(network.output.apply(scores)[index])
            results.append(Result(None, None, None) if is_spoiled else Result(*answer))
    if ends and starts and starts[-1] + window == len(steps):
        results[-1] = results[-1]._replace(last=True)
    elif ends:
        results.append(Result(None, None, None, last=True))
    return results


def edge_for(network, **fields):
    core = StreamCore(network, **fields)
    return edge_type(core.options)(core)


def least_interval(refusal):
    return int(re.search(r"Use --interval (\d+) or more", str(refusal))[1])


class Bench:
    """`await bench.play(...)` sends steps, and `await bench.drain()` waits for what is still to come."""

    def __init__(self, ctx, edge, domain, seed):
        self.ctx, self.edge, self.domain, self.rng = ctx, edge, domain, random.Random(seed)
        self.bus, self.core, self.wires = edge.streams, edge.core, edge.core.bench_wires()
        self.value_schema = self.core.design.unit.value_schema
        self.stalling, self.clock = 0.0, 0
        self._forget()

    def _forget(self):
        self.played, self._value_beats, self._result_beats, self._scores = Played(), [], [], []

    async def reset(self):
        self.ctx.set(self.bus["in_valid"], 0)
        self.ctx.set(self.domain.rst, 1)
        await self.ctx.tick()
        self.ctx.set(self.domain.rst, 0)
        self._forget()

    async def play(self, steps, gaps, *, ends=False, cut=False):
        """Offer each step so many clocks after the one before was first offered, or as soon as that has been taken."""
        core, bus, ctx = self.core, self.bus, self.ctx
        mask, offered = (1 << core.sample_beat_bits) - 1, self.clock - 10**9
        for index, (step, gap) in enumerate(zip(pack_samples(core.schema, steps), gaps, strict=False)):
            while self.clock < offered + gap:
                await self.tick()
            offered, is_last = self.clock, ends and index == len(steps) - 1
            n_beats = core.sample_beats - (is_last and cut)
            for beat in range(n_beats):
                ctx.set(bus["in_data"], int.from_bytes(step.tobytes(), "little") >> beat * core.sample_beat_bits & mask)
                ctx.set(bus["in_valid"], 1)
                if "in_last" in bus:
                    ctx.set(bus["in_last"], is_last and beat == n_beats - 1)
                while not await self.tick():
                    assert self.clock < offered + 100 * (self.edge.latency + self.edge.interval + 50), "it hangs"
            self.played.step_clocks.append(self.clock - 1)
            ctx.set(bus["in_valid"], 0)
            ctx.set(bus["in_data"], self.rng.getrandbits(core.sample_beat_bits))

    async def drain(self):
        self.stalling, start, design = 0, self.clock, self.core.design
        patience = design.latency + 2 * design.window_clocks + self.core.result_beats
        while self.clock < max([start, *self.played.result_clocks[-1:]]) + patience:
            await self.tick()
        assert not self._value_beats and not self._result_beats and not self._scores
        return self.played

    async def tick(self):
        """Returns whether a beat that is offered is taken."""
        ctx, bus, core = self.ctx, self.bus, self.core
        accepts = "out_ready" not in bus or self.rng.random() >= self.stalling
        if "out_ready" in bus:
            ctx.set(bus["out_ready"], accepts)
        if ctx.get(self.wires["values_valid"]):
            self._value_beats.append(ctx.get(self.wires["values"]))
        if ctx.get(core.scores_valid):
            self._scores.append(list(ctx.get(core.scores)))
        if accepts and ctx.get(bus["out_valid"]):
            self._take_result_beat()
        is_ready = "in_ready" not in bus or ctx.get(bus["in_ready"])
        await ctx.tick()
        self.clock += 1
        return is_ready

    def _take_result_beat(self):
        ctx, bus, core = self.ctx, self.bus, self.core
        if not self._result_beats:
            self.played.result_clocks.append(self.clock)
        self._result_beats.append(ctx.get(bus["out_data"]).to_bytes(core.result_beat_bits // 8, "little"))
        last = "out_last" in bus and bool(ctx.get(bus["out_last"]))
        if len(self._result_beats) < core.result_beats:
            assert not last
            return
        result = core.result_layout.unpack(np.frombuffer(b"".join(self._result_beats), np.uint8)[None])
        self._result_beats, scores = [], self._scores.pop(0)
        if result.errors[0]:
            self.played.results.append(Result(None, None, None, last))
            return
        assert result.scores is None or result.scores[0].tolist() == scores
        self.played.results.append(Result(self._pop_values(), scores, int(result.decisions[0]), last))

    def _pop_values(self):
        unit = self.core.design.unit
        beats = [Const(self._value_beats.pop(0), unit.beat_bits) for _ in range(unit.n_beats)]
        return [self.ctx.get(value) for value in unpacked(self.value_schema, Cat(beats))]


def simulate(edge, script, seed=0):
    """Run `async def script(bench)` on an edge."""
    top = Module()
    top.domains.sync = domain = ClockDomain()
    top.submodules.edge = edge

    async def bench(ctx):
        await script(Bench(ctx, edge, domain, seed))

    run(top, bench)
