"""The image unit's arithmetic and timing, and the stream cores around it, on random convolutions."""

import random

import numpy as np
import pytest
from amaranth import Cat, Const

from ramnet import Encoder, Input, Network, Node, Schema, Windowing, pack_samples
from ramnet.errors import LimitError
from ramnet.stages.convolutions import Convolution, Convolutions, Levels
from ramnet_hdl import Options, estimate, generate
from ramnet_hdl.stream import StreamDesign
from ramnet_hdl.stream.image import ImageDesign
from ramnet_hdl.stream.image.layer import LayerDesign
from ramnet_hdl.stream.image.schedule import LayerShape, Schedule
from ramnet_hdl.stream.image.values import Words
from ramnet_hdl.stream.unit import unpacked
from tests.hdl.benches import as_numbers, icarus, run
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
        bench.stalling, bench.idling = bench.rng.choice([0.5, 0.95]), bench.rng.choice([0, 0.3])
        await bench.send_some(design.n_slots + 1)
        await bench.drain()

    run(unit, script)


def check_core(seed):
    rng = random.Random(seed)
    network = random_image_network(seed, n_layers=rng.choice([1, 1, 2]))
    fields = {"interface": rng.choice(["axis", "axis", "plain"]), "voting": ["parallel", "folded"][seed % 2]}
    fields["framing"] = "count"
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


@pytest.mark.parametrize("seed", [0, 1, 2, 4, 6, 7, 8])
def test_a_unit_is_exact_and_on_time_with_any_schedule(seed):
    check_unit(random_design(random_image_network(seed, n_layers=1 + seed % 2), seed), seed)


@pytest.mark.parametrize("seed", range(4))
def test_a_core_keeps_its_interval_and_is_exact_under_stalls_short_images_and_resets(seed):
    check_core(seed)


def sparse_network(side, n_channels, layers, n_nodes=20, seed=0):
    """Shaped like a learned one. `layers` has each one's number of filters and their size."""
    rng = np.random.default_rng(seed)
    inputs = [Input(f"x{index}", bits=8) for index in range(n_channels)]
    schema = Schema(inputs, "abc", named=False, windowing=Windowing.of_image(side, side))
    pixels = Levels([0] * n_channels, [3] * n_channels, 5)
    maps, convolutions = pixels.apply(rng.integers(0, 256, (9, side, side, n_channels))), []
    for n_filters, size in layers:
        taps = rng.choice([0, 0, 0, -8, -2, -1, 1, 2, 8], (n_filters, size, size, maps.shape[3]))
        patches = np.lib.stride_tricks.sliding_window_view(maps, (size, size), axis=(1, 2))
        low, high = np.quantile(np.einsum("nyxcij,fijc->nyxf", patches, taps), [0.4, 0.95], (0, 1, 2)).astype(int)
        convolutions.append(Convolution(taps, Levels(-low, [max(int(n).bit_length() - 4, 0) for n in high - low], 4)))
        maps = convolutions[-1].apply(maps)
    stage, values = Convolutions(side, side, pixels, convolutions), maps.reshape(len(maps), -1)
    encoder = Encoder.thermometer([[min(int(np.median(each)), 14)] for each in values.T])
    nodes = [Node(rng.choice(len(encoder), 3, False), rng.integers(0, 8, 8), vote=i % 3) for i in range(n_nodes)]
    return Network(Schema.of_ranges(stage.output_ranges(schema.ranges), "abc"), encoder, nodes).behind(stage, schema)


def check_verilog(folder, network, images, **fields):
    """An image that TLAST cuts short, and then the images, in Icarus with stalls on both sides."""
    manifest = generate(network, folder, name="dut", scores=True, framing="count", **fields)
    n_in, n_out = manifest.port("s_axis_tdata").width, manifest.port("m_axis_tdata").width
    pixels = as_numbers(pack_samples(network.schema, np.concatenate([images[-1][:-1], *images])))
    (folder / "pixels.hex").write_text("\n".join(f"{pixel:x}" for pixel in pixels))
    clocks = 2 * len(pixels) * manifest.interval + 2 * manifest.latency
    bench = f"""module bench;
        reg clk = 0, valid = 0, ready = 0; reg [{n_in - 1}:0] pixels [0:{len(pixels) - 1}]; integer at = 0, n = 0;
        wire taken, done; wire [{n_out - 1}:0] result;
        dut dut(.aclk(clk), .aresetn(1'b1), .s_axis_tdata(pixels[at]), .s_axis_tvalid(valid && at < {len(pixels)}),
                .s_axis_tlast(at == {len(images[0]) - 2}), .s_axis_tready(taken),
                .m_axis_tdata(result), .m_axis_tvalid(done), .m_axis_tready(ready));
        initial begin
          $readmemh("pixels.hex", pixels);
          repeat ({clocks}) if (n <= {len(images)}) begin #1 clk = 1; #1 clk = 0; end
        end
        always @(posedge clk) begin
          if (valid && taken) at <= at + 1;
          if (taken || !valid) valid <= $random % 8 != 0;
          ready <= $random;
          if (done && ready) begin $display("%h", result); n <= n + 1; end
        end
    endmodule"""
    _, *found = (int(line, 16) for line in icarus(folder, bench, "dut.v"))
    wanted = as_numbers(network.pack_results(network.reference_scores(images), with_scores=True))
    assert found == wanted and len(set(wanted)) > 1


@pytest.mark.parametrize(
    "side, n_channels, layers, fields",
    [
        (21, 1, [(3, 5), (6, 4)], {}),
        (13, 3, [(4, 3), (8, 2)], {"interval": 10, "voting": "folded", "family": "ecp5"}),
        (40, 1, [(2, 3), (3, 2), (3, 2), (4, 3)], {"family": "ice40"}),
    ],
)
def test_the_verilog_is_exact(tmp_path, side, n_channels, layers, fields):
    images = np.random.default_rng(1).integers(0, 256, (3, side * side, n_channels))
    check_verilog(tmp_path, sparse_network(side, n_channels, layers), images, **fields)


def test_a_pixel_a_clock_is_the_default_even_where_a_result_takes_longer_than_the_next_image():
    design = StreamDesign(sparse_network(4, 1, [(4, 3)]), Options())
    assert design.interval == 1 and design.unit.latency > 16
    assert design.describe() == "an image unit and parallel voting"
    check_unit(design.unit, 0)


def test_spare_clocks_make_a_smaller_core():
    network = sparse_network(16, 3, [(8, 3), (8, 4)])
    fast, slower, slowest = (estimate(network, interval=interval).luts for interval in (1, 5, 40))
    assert fast > slower > slowest and slowest < 0.6 * fast


def test_a_slow_voting_part_sets_the_default_interval_and_a_shorter_one_is_refused():
    network = sparse_network(6, 1, [(2, 3)], n_nodes=50)
    assert StreamDesign(network, Options(voting="folded")).interval == 5  # 150 wires for 36 pixels
    with pytest.raises(LimitError, match=r"an image comes every 144\. Use --interval 5 or more, or more --lanes"):
        StreamDesign(network, Options(voting="folded", interval=4))


def test_more_lanes_are_not_advised_where_the_values_come_too_slowly():
    options = Options(voting="folded", interval=1, lanes=4)
    with pytest.raises(LimitError, match=r"to hand over, .* a multiple of four filters"):
        StreamDesign(sparse_network(12, 1, [(7, 3)], n_nodes=8), options)
    assert StreamDesign(sparse_network(12, 1, [(8, 3)], n_nodes=8), options).interval == 1


@pytest.mark.parametrize("limit, message", [("MAX_TAPS", r"have \d+ taps"), ("MAX_FILTERS", "has 4 filters")])
def test_too_many_taps_or_filters_are_refused(monkeypatch, limit, message):
    monkeypatch.setattr(f"ramnet_hdl.stream.image.unit.{limit}", 3)
    with pytest.raises(LimitError, match=f"{message}; a core's limit is 3"):
        estimate(sparse_network(4, 1, [(4, 3)]))
