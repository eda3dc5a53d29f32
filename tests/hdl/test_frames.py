# amaranth: UnusedElaboratable=no
"""Frames on an image core's bus: their marks, their faults, and their scaling."""

import random

import numpy as np
import pytest

from ramnet import InputError, LimitError, downscale
from ramnet_hdl import Manifest, Options, estimate, generate, tools
from ramnet_hdl.stream import stream_design
from tests.hdl.stream_bench import Result, edge_for, expected, least_interval, simulate
from tests.hdl.test_image_unit import sparse_network
from tests.hdl.test_integration import NETWORK as TABLE_NETWORK
from tests.hdl.test_integration import SIGNAL, run_selftest
from tests.networks import random_image_network, random_signal

NETWORK = sparse_network(4, 1, [(4, 2)], n_nodes=4)
FLAGGED = Result(None, None, None, last=True)


async def play_line(bench, pixels, *, starts=False, ends=True, gap=1):
    """With TUSER on the first pixel if it `starts` a frame, and TLAST on the last if it `ends`."""
    for index, pixel in enumerate(pixels):
        if "in_first" in bench.bus:
            bench.ctx.set(bench.bus["in_first"], starts and index == 0)
        await bench.play(pixel[None], [1], ends=ends and index == len(pixels) - 1)
        for _ in range(gap - 1):
            await bench.tick()


@pytest.mark.parametrize("length", [1, 15, 17, 32, 40])
def test_a_short_or_long_frame_has_one_flagged_result_and_the_next_is_right(length):
    image, faulty = random_signal(NETWORK.schema, 16), random_signal(NETWORK.schema, length, seed=1)

    async def script(bench):
        for pixels in faulty, image, faulty, faulty, image:
            await play_line(bench, pixels)
        [right] = expected(NETWORK, image, ends=True)
        assert (await bench.drain()).results == [FLAGGED, right, FLAGGED, FLAGGED, right]

    simulate(edge_for(NETWORK), script)


@pytest.mark.parametrize("framing", ["tlast", "count"])
def test_tlast_that_is_tied_low_is_flagged_unless_the_core_counts(framing):
    pixels = random_signal(NETWORK.schema, 48)

    async def script(bench):
        await play_line(bench, pixels, ends=False)
        assert (await bench.drain()).results == (expected(NETWORK, pixels) if framing == "count" else [FLAGGED])

    simulate(edge_for(NETWORK, framing=framing), script)


@pytest.mark.parametrize(
    ("lines", "is_flagged"),
    [([4, 3, 4, 4], 1), ([4, 5, 3, 4], 1), ([4, 4, 4, 5], 1), ([4, 4, 4], 1), ([1], 1), ([4] * 9, 0)],
)
def test_video_locks_on_to_the_next_start_of_frame(lines, is_flagged):
    pixels = random_signal(NETWORK.schema, 40)

    async def script(bench):
        await play_line(bench, pixels[:4])  # The rest of a frame that began before the reset.
        for lengths in lines, [4] * 4:
            for index, line in enumerate(np.split(pixels, np.cumsum(lengths))[:-1]):
                await play_line(bench, line, starts=index == 0)
        [right] = expected(NETWORK, pixels[:16], ends=True)
        assert (await bench.drain()).results == [FLAGGED if is_flagged else right, right]

    simulate(edge_for(NETWORK, framing="video"), script)


def check_scaling(seed):
    rng = random.Random(seed)
    network = random_image_network(seed, n_layers=1, height=rng.randint(2, 4), width=rng.randint(2, 5))
    shape, factor = network.schema.windowing.image, 1 + seed % 5
    height, width = (factor * side + rng.choice([0, 1, 2, 5]) for side in shape)
    fields = {"framing": rng.choice(["tlast", "video"]), "voting": rng.choice(["parallel", "folded"])}
    edge = edge_for(network, downscale=factor, frame_height=height, frame_width=width, **fields)
    frames = random_signal(network.schema, 3 * height * width, seed).reshape(3, height, width, -1).astype(np.int64)
    frames[1] = [highest for _, highest in network.schema.ranges]
    right = [
        expected(network, image.reshape(-1, image.shape[2]), ends=True)[0] for image in downscale(frames, shape, factor)
    ]

    async def play_frame(bench, frame, gap, missing=0):
        pixels = frame.reshape(height * width, -1)[: height * width - missing]
        packet = width if fields["framing"] == "video" else len(pixels)
        for start in range(0, len(pixels), packet):
            await play_line(bench, pixels[start : start + packet], starts=start == 0, gap=gap)

    async def script(bench):
        for frame in frames:
            await play_frame(bench, frame, edge.interval)
        played = await bench.drain()
        assert played.results == right
        assert set(np.diff(played.step_clocks)) == {edge.interval}
        ends = played.step_clocks[height * width - 1 :: height * width]
        assert max(np.subtract(played.result_clocks, ends)) <= edge.latency
        await bench.reset()
        bench.stalling = 0.97
        for frame, missing in zip(frames, [1, rng.randrange(1, height * width), 0], strict=True):
            await play_frame(bench, frame, 1, missing)
        assert (await bench.drain()).results == [FLAGGED, FLAGGED, right[2]]

    simulate(edge, script, seed)


@pytest.mark.parametrize("seed", range(4))
def test_a_scaling_core_is_exact_and_on_time_and_flags_a_fault_in_the_margin(seed):
    check_scaling(seed)


def test_the_manifest_gives_the_crop_and_the_selftest_passes(tmp_path):
    generate(NETWORK, tmp_path, name="c", framing="video", frame_width=17, frame_height=13)
    manifest = Manifest.find(tmp_path)
    crop = {"framing": "video", "height": 13, "width": 17, "downscale": 3, "top": 0, "left": 2}
    assert manifest.details["frame"] == crop and manifest.port("s_axis_tuser").width == 1
    assert "PASS: 2 results" in run_selftest(tmp_path).output
    assert tools.run("verilator", ["--lint-only", "-Wall", "--quiet-stats", "c.v"], cwd=tmp_path).output == ""


def test_a_cameras_pixel_a_clock_leaves_the_unit_the_time_of_a_block():
    network = sparse_network(16, 3, [(8, 3), (8, 4)])
    design = stream_design(network, Options(frame_width=640, frame_height=480))
    assert (
        design.interval == 1 and design.unit.details() == stream_design(network, Options(interval=1200)).unit.details()
    )
    assert estimate(network, interval=1200).luts < estimate(network, downscale=30).luts < estimate(network).luts


@pytest.mark.parametrize("fields", [{"downscale": 2, "voting": "folded"}, {"downscale": 3, "bus_width": 8}])
def test_an_interval_that_a_scaling_core_cannot_meet_is_refused_with_the_least(fields):
    network = sparse_network(4, 2, [(3, 3)], n_nodes=50)
    with pytest.raises(LimitError, match="--interval 1 cannot be met") as refusal:
        stream_design(network, Options(interval=1, **fields))
    least = least_interval(refusal.value)
    assert stream_design(network, Options(interval=least, **fields)).interval == least
    assert stream_design(network, Options(**fields)).interval == least


@pytest.mark.parametrize(
    ("network", "fields", "message"),
    [
        (TABLE_NETWORK, {"downscale": 2}, "--downscale is for a model that convolves"),
        (SIGNAL, {"framing": "video"}, "--framing is for a model that convolves"),
        (NETWORK, {"framing": "vga"}, "Use tlast or video or count"),
        (NETWORK, {"framing": "video", "interface": "plain"}, "Use --interface axis"),
        (NETWORK, {"downscale": 2, "interface": "wishbone"}, "Add --stream-input"),
        (NETWORK, {"downscale": 2, "framing": "count"}, "Use --framing tlast or video"),
        (NETWORK, {"downscale": 0}, "1 or more"),
        (NETWORK, {"downscale": 2000}, "the limit is 4,096"),
        (NETWORK, {"frame_width": 64}, "both --frame-width and --frame-height"),
        (NETWORK, {"frame_width": 64, "frame_height": 3}, "too small"),
        (sparse_network(4, 2, [(3, 3)]), {"framing": "video", "bus_width": 8}, "a pixel has 16 bits"),
    ],
)
def test_options_that_cannot_work_are_refused(network, fields, message):
    with pytest.raises(InputError, match=message):
        estimate(network, **fields)
