"""A folded core in Amaranth's simulator, stepped by plain calls, so that a `Device` can use it as its bus."""

import random
from collections import deque

import numpy as np
from amaranth import ClockDomain, Module
from amaranth.sim import Simulator

from ramnet import CheckFailed
from ramnet.network.packing import input_offsets, pack_samples
from ramnet_hdl.edges import AxiLiteAdapter
from ramnet_hdl.folded import FoldedCore, learn_user

FLAGGED = "flagged"
PATIENCE = 20_000


class ErrorResponse(CheckFailed):
    """An error response."""


class FoldedBench:
    """`results` has the scores of each result, or FLAGGED. The source idles and the sink stalls by `pause`."""

    def __init__(self, network, *, pause=0.3, seed=0, core=FoldedCore, **options):
        self.core = core(network, **options)
        self._source = self.core.beats if self.core.takes_beats else self.core.samples
        self.schema, self.pause, self.sink_open = self.core.schema, pause, True
        self.results, self.lasts, self.taken_at, self.given_at, self.clock = [], [], [], [], 0
        self._beats, self._accesses, self._answers, self._scores = deque(), deque(), [], deque()
        self._random, self._resetting = random.Random(seed), False
        m = Module()
        m.domains.sync = self._domain = ClockDomain()
        m.submodules.core = self.core
        if self.core.options.writable:
            m.submodules.axi_lite = adapter = AxiLiteAdapter(self.core.registers)
            self.axi_lite = adapter.bus
        self._simulator = Simulator(m)
        self._simulator.add_clock(1e-6)
        self._simulator.add_testbench(self._streams)
        if self.core.options.writable:
            self._simulator.add_testbench(self._registers)

    def send(self, integers, labels=None, *, last=True, beats=None):
        """Queue samples, with junk in their padding. With `beats`, each frame ends after so many."""
        width, count = len(self._source.payload.data), self.core.sample_beats
        fields = zip(self.schema.inputs, input_offsets(self.schema), strict=True)
        padding = ~sum((1 << rule.bits) - 1 << offset for rule, offset in fields)
        for row, packed in enumerate(pack_samples(self.schema, integers)):
            bits = int.from_bytes(packed.tobytes(), "little") | padding & self._random.getrandbits(width * count)
            for index in range(beats or count):
                end = index == (beats or count) - 1
                beat = {"data": bits >> index * width & (1 << width) - 1, "index": index, "end": end}
                beat |= {"last": end and last, "error": end and bool(beats)}
                if labels is not None and labels[row] >= 0 and end:
                    beat["user"] = learn_user(int(labels[row]))
                self._beats.append(beat)

    def receive(self, count):
        self.until(lambda: len(self.results) >= count)
        received, self.results = self.results[:count], self.results[count:]
        return received

    def run(self, integers, labels=None):
        self.send(integers, labels)
        return self.receive(len(integers))

    def until(self, condition):
        start = self.clock
        while not condition():
            self._simulator.advance()
            assert self.clock < start + PATIENCE, "the core hangs"

    def wait(self, clocks):
        end = self.clock + clocks
        self.until(lambda: self.clock >= end)

    def reset(self):
        """One clock of reset, which also empties the bench's queues."""
        self._resetting = True
        self.until(lambda: not self._resetting)

    def start_write(self, address, value, strobes=15):
        self._accesses.append((address, value, strobes))

    def access(self, address, value=None, strobes=15):
        self._answers.clear()
        self.start_write(address, value, strobes)
        self.until(lambda: self._answers)
        response, data = self._answers.pop()
        if response:
            raise ErrorResponse(f"response {response} at {address:#x}")
        return data

    def read(self, addresses):
        return [self.access(address) for address in addresses]

    def write(self, writes):
        for address, value in writes:
            self.access(address, value)

    def _goes(self):
        return self._random.random() >= self.pause

    async def _streams(self, ctx):
        beats, results, offered = self._source, self.core.results, False
        while True:
            resetting = self._resetting
            if not offered:
                offered = bool(self._beats) and self._goes()
                junk = beats.payload.shape().from_bits(self._random.getrandbits(beats.payload.shape().size))
                fields = beats.payload.shape().members
                ctx.set(beats.payload, {k: v for k, v in self._beats[0].items() if k in fields} if offered else junk)
            ready = self.sink_open and self._goes()
            for signal, value in (beats.valid, offered), (results.ready, ready), (self._domain.rst, resetting):
                ctx.set(signal, value)
            watched = beats.ready, results.valid, results.payload, self.core.scores_valid, self.core.scores
            taken, valid, result, scored, scores = map(ctx.get, watched)
            await ctx.tick()
            self.clock += 1
            if scored:
                self._scores.append(list(scores))
            if offered and taken:
                offered = False
                if self._beats.popleft()["end"]:
                    self.taken_at.append(self.clock)
            if valid and ready:
                scores = self._scores.popleft()
                assert result.error or result.decision == self.core.network.output.apply(np.array([scores]))[0]
                assert result.error or list(result.scores) == (scores if self.core.options.scores else [])
                self.results.append(FLAGGED if result.error else scores)
                self.lasts.append(result.last)
                self.given_at.append(self.clock)
            if resetting:
                for queue in self._beats, self._scores, self._accesses, self.results:
                    queue.clear()
                offered = self._resetting = False

    async def _registers(self, ctx):
        bus = self.axi_lite
        while True:
            if not self._accesses:
                await ctx.tick()
                continue
            address, value, strobes = self._accesses.popleft()
            for signal, held in (bus.awaddr, address), (bus.araddr, address), (bus.wdata, value), (bus.wstrb, strobes):
                ctx.set(signal, held or 0)
            requests, answer = (["ar"], "r") if value is None else (["aw", "w"], "b")
            waiting, was_reset = [*requests, answer], False
            while waiting and not was_reset:
                ours = {name: getattr(bus, name + ("ready" if name == answer else "valid")) for name in waiting}
                theirs = {name: getattr(bus, name + ("valid" if name == answer else "ready")) for name in waiting}
                for signal in ours.values():
                    ctx.set(signal, ctx.get(signal) or self._goes())
                done = [name for name in waiting if ctx.get(ours[name]) and ctx.get(theirs[name])]
                reply = ctx.get(getattr(bus, answer + "resp")), ctx.get(bus.rdata)
                _, was_reset = await ctx.tick()
                for name in list(waiting) if was_reset else done:
                    ctx.set(ours[name], 0)
                    waiting.remove(name)
            if not was_reset:
                self._answers.append(reply)
