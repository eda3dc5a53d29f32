"""The image unit's arithmetic and timing, and the stream cores around it, on random convolutions."""

import random

import numpy as np
import pytest
from amaranth import Cat, Const

from ramnet import pack_samples
from ramnet.errors import LimitError
from ramnet_hdl import Options
from ramnet_hdl.stream.image import ImageDesign
from ramnet_hdl.stream.image.layer import LayerDesign
from ramnet_hdl.stream.image.schedule import LayerShape, Schedule
from ramnet_hdl.stream.image.values import Words
from ramnet_hdl.stream.unit import unpacked
from tests.hdl.benches import as_numbers, run
from tests.hdl.stream_bench import edge_for, expected, least_interval, simulate
from tests.networks import random_image_network, random_signal


def random_design(network, seed):
    """With any schedules that can follow each other, and not only the smallest."""
    rng, stage, layers, position_clocks = random.Random(seed), network.front_end, [], 8
    options = Options(family=rng.choice(["xilinx", "ecp5"]), levels=rng.choice([0, 1, 2]))
    for number in range(len(stage.layers)):
        shape = LayerShape(stage, number)
        digit_bits = -(-shape.bits // rng.choice([1, 1, 2, 3, position_clocks][: 4 + (position_clocks <= 8)]))
        schedule = Schedule(digit_bits, -(-shape.bits // digit_bits), rng.choice([1, 1, 1, 2, 3]))
        layers.append(LayerDesign(shape, schedule, options))
        position_clocks = 4 * schedule.clocks
    n_filters = len(stage.layers[-1])
    per_word = rng.choice([1, n_filters]) if n_filters <= position_clocks else n_filters
    return ImageDesign(network, options, layers, Words(stage.shapes[-1], stage.levels[-1].bits, per_word), 0)


class UnitBench:
    """Sends images or the starts of them, and notes each whole image's values and latency."""

    def __init__(self, ctx, design, unit, seed):
        self.ctx, self.design, self.unit, self.rng = ctx, design, unit, random.Random(seed)
        self.clock, self.stalling, self.idling = 0, 0.0, 0.0
        self.beats, self.found, self.wanted, self.ends, self.latencies, self.gaps = [], [], [], [], [], []

    async def tick(self):
        ctx, values, design = self.ctx, self.unit.values, self.design
        ctx.set(values.ready, accepts := self.rng.random() >= self.stalling)
        if accepts and ctx.get(values.valid):
            self.beats.append(Const(ctx.get(values.payload), design.beat_bits))
        if len(self.beats) == design.n_beats:
            self.found.append([ctx.get(value) for value in unpacked(design.value_schema, Cat(self.beats))])
            self.latencies.append(self.clock - self.ends.pop(0))
            self.beats = []
        await ctx.tick()
        self.clock += 1

    async def send(self, n_pixels):
        ctx, steps, design = self.ctx, self.unit.steps, self.design
        image = random_signal(design.schema, design.window, self.rng.getrandbits(32))
        for index, pixel in enumerate(as_numbers(pack_samples(design.schema, image[:n_pixels]))):
            start = self.clock
            while not ctx.get(steps.ready) or self.rng.random() < self.idling:
                assert self.clock < start + 10_000, "it hangs"
                await self.tick()
            self.gaps.append(self.clock - start + 1)
            ctx.set(steps.payload, pixel)
            ctx.set(steps.valid, 1)
            if index == design.window - 1:
                self.ends.append(self.clock)
                self.wanted += design.front_end.apply(image[None]).tolist()
            await self.tick()
            ctx.set(steps.valid, 0)
            ctx.set(steps.payload, self.rng.getrandbits(len(steps.payload)))
        if n_pixels < design.window:
            ctx.set(self.unit.abort, 1)
            await self.tick()
            ctx.set(self.unit.abort, 0)

    async def send_some(self, n_images):
        """Whole images, with others between them that break off at awkward places."""
        window, width = self.design.window, self.design.front_end.width
        for _ in range(n_images):
            for _ in range(self.rng.choice([0, 0, 1, 2])):
                whole_rows = width * self.rng.randrange(1, window // width)
                await self.send(self.rng.choice([1, window - 1, whole_rows, self.rng.randrange(1, window)]))
            await self.send(window)

    async def drain(self):
        self.stalling = 0
        for _ in range(self.design.latency + self.design.n_slots * self.design.words.per_image):
            await self.tick()
        assert self.found == self.wanted and self.found and not self.beats


def check_unit(design, seed):
    unit = design.build()

    async def script(ctx):
        bench = UnitBench(ctx, design, unit, seed)
        for _ in range(design.n_slots + 1):
            await bench.send(design.window)
        await bench.send_some(2)
        await bench.drain()
        assert max(bench.gaps) == design.pace and set(bench.latencies) == {design.latency}
        bench.stalling, bench.idling = bench.rng.choice([0.5, 0.99]), bench.rng.choice([0, 0.3])
        await bench.send_some(design.n_slots + 1)
        await bench.drain()

    run(unit, script)


def check_core(seed):
    rng = random.Random(seed)
    network = random_image_network(seed, n_layers=rng.choice([1, 1, 2]))
    fields = {"interface": rng.choice(["axis", "axis", "plain"]), "voting": ["parallel", "folded"][seed % 2]}
    if fields["interface"] == "axis" and rng.random() < 0.3:
        fields["bus_width"] = 8
    try:
        edge = edge_for(network, interval=rng.choice([1, 1, 2, 7]), **fields)
    except LimitError as refusal:
        edge = edge_for(network, interval=least_interval(refusal), **fields)
    window, interval = network.front_end.window, edge.interval

    def pixels(n_pixels):
        return random_signal(network.schema, n_pixels, rng.getrandbits(32))

    async def script(bench):
        await bench.play(steps := pixels(rng.randint(1, 2 * window)), [interval] * len(steps))
        await bench.reset()
        await bench.play(steps := pixels(4 * window), [interval] * len(steps))
        played = await bench.drain()
        assert played.results == expected(network, steps)
        assert set(np.diff(played.step_clocks)) == {interval}
        assert max(np.subtract(played.result_clocks, played.step_clocks[window - 1 :: window])) <= edge.latency

        await bench.reset()
        if fields["interface"] == "plain":
            gaps = [interval] * 3 * window
            early = [rng.randrange(window, 2 * window)] if interval > 1 else []
            await bench.play(steps := pixels(len(gaps)), [1 if at in early else gap for at, gap in enumerate(gaps)])
            assert (await bench.drain()).results == expected(network, steps, early=early)
            return
        wanted = []
        for n_pixels in 2 * window - 1, rng.randint(1, window), 2 * window:
            bench.stalling = rng.choice([0, 0.5, 0.98])
            await bench.play(steps := pixels(n_pixels), [rng.choice([1, 1, 1, 3]) for _ in steps], ends=True)
            wanted += expected(network, steps, ends=True)
        assert (await bench.drain()).results == wanted

    simulate(edge, script, seed)


@pytest.mark.parametrize("seed", range(10))
def test_a_unit_is_exact_and_on_time_with_any_schedule(seed):
    check_unit(random_design(random_image_network(seed, n_layers=1 + seed % 2), seed), seed)


@pytest.mark.parametrize("seed", range(6))
def test_a_core_keeps_its_interval_and_is_exact_under_stalls_short_images_and_resets(seed):
    check_core(seed)
