"""`verify`, the scoreboard and the driver on cores that convolve: sound ones pass, and edited ones fail."""

import re
from dataclasses import replace

import numpy as np
import pytest

from ramnet import InputError, downscale
from ramnet.stages import Alarm
from ramnet_hdl import Options, generate, render
from ramnet_hdl.stream.frame_checker import FrameChecker
from ramnet_sim import Mismatch, Scoreboard, VerificationFailed, verify
from ramnet_sim.cosim import image_plan, plan
from ramnet_sim.cosim.benches import Cocotb, design_of
from ramnet_sim.cosim.judge import judge
from ramnet_sim.frames import Marks, as_frame, tracker_for
from ramnet_sim.shipped import Shipped
from ramnet_sim.signoff.faults import write_impostor
from ramnet_sim.simulators import Design, run_cocotb
from ramnet_sim.vectors import directed
from tests.hdl.test_image_unit import sparse_network
from tests.networks import with_output

MODEL = sparse_network(4, 1, [(4, 3)], n_nodes=4)
IMAGES = np.random.default_rng(0).integers(256, size=(3, 4, 4, 1))
CAMERA = {"framing": "video", "frame_width": 14, "frame_height": 13}


@pytest.fixture(autouse=True)
def brief(monkeypatch):
    monkeypatch.setattr(plan, "LONG_STRESS_CLOCKS", 2000)
    monkeypatch.setattr(plan, "SHORT_STRESS_CLOCKS", 200)


def manifest_for(**fields):
    return render(MODEL, Options(**fields))[0]


def test_both_benches_pass_a_core_for_a_camera(ramnet, tmp_path):
    MODEL.save(tmp_path / "model.ramnet")
    np.save(tmp_path / "data.npy", IMAGES)
    camera = "--framing", "video", "--frame-width", 14, "--frame-height", 13
    printed = ramnet("verify", tmp_path / "model.ramnet", tmp_path / "data.npy", *camera, "--max-directed", 30).out
    assert re.search(r"data vectors +3\n", printed) and re.search(r"mismatches +0\n", printed)
    assert "scaled down by 3" in printed


def test_a_memory_mapped_core_takes_video():
    options = Options(interface="wishbone", stream_input=True, framing="video")
    assert verify(MODEL, IMAGES, options=options, simulator="icarus", max_directed=0).data_vectors == 3


def test_a_failure_names_the_image_and_the_value_and_can_be_replayed(tmp_path):
    [layer] = MODEL.front_end.layers
    offsets = layer.levels.offsets + (np.arange(4) == 2) * (1 << layer.levels.shifts)
    stage = replace(MODEL.front_end, layers=[replace(layer, levels=replace(layer.levels, offsets=offsets))])
    faulty = MODEL.after_front_end().behind(stage, MODEL.schema)
    write_impostor(MODEL, faulty, tmp_path, Options(downscale=2))
    right, wrong = (each.front_end.apply(IMAGES.reshape(3, 16, 1))[:, 2] for each in (MODEL, faulty))
    first = np.flatnonzero(right != wrong)[0]
    with pytest.raises(VerificationFailed, match=f"^image {first} differs") as failure:
        verify(MODEL, IMAGES, rtl=tmp_path, simulator="icarus", output=tmp_path)
    value = f"value 2 (filter 2 of layer 1, at row 0, column 0): model {right[first]}, core {wrong[first]}"
    assert value in str(failure.value)
    frame = np.load(tmp_path / "mismatch.npy")
    assert downscale(frame.reshape(1, 8, 8, 1), (4, 4)).tolist() == IMAGES[first : first + 1].tolist()
    with pytest.raises(VerificationFailed, match=re.escape(value)):
        verify(MODEL, integers=frame, rtl=tmp_path, simulator="icarus")


@pytest.mark.parametrize(("framing", "method"), [("tlast", "_follow_tlast"), ("video", "_follow_video")])
def test_a_core_that_overlooks_faulty_frames_fails(framing, method, tmp_path, monkeypatch):
    monkeypatch.setattr(plan, "SHORT_STRESS_CLOCKS", 500)
    follow = getattr(FrameChecker, method)
    monkeypatch.setattr(FrameChecker, method, lambda self, *given: follow(self, *given) & self.row.is_last)
    core = Shipped.of(MODEL, options=Options(framing=framing))
    *_, stress = image_plan.stresses(core, IMAGES.reshape(3, 16, 1), seed=0, with_long=False)
    assert "stress frame" in judge(stress, Cocotb(core, design_of(core), tmp_path, "icarus").play(stress)).fault.text


def test_directed_images_saturate_every_level_at_both_ends():
    network = sparse_network(12, 2, [(4, 3), (6, 3)])
    made = directed(network, limit=200)
    assert made.coverage["saturations"] == (20, 20)
    assert made.scores.tolist() == network.scores(made.integers).tolist()
    assert "alarm threshold sides" in directed(with_output(MODEL, Alarm), limit=20).coverage


def test_a_made_up_frame_has_uneven_blocks_and_scales_down_to_its_image():
    manifest, image = manifest_for(**CAMERA), np.append(IMAGES[0].ravel()[:-2], [0, 255])[:, None]
    frame = as_frame(manifest, image, np.random.default_rng(0)).reshape(1, 13, 14)
    assert downscale(frame, (4, 4)).ravel().tolist() == image.ravel().tolist()
    assert (np.ptp(frame[0, :12, 1:13].reshape(4, 3, 4, 3), axis=(1, 3)).ravel()[:-2] > 0).all()
    with pytest.raises(InputError, match="has 15 pixels, but the core takes 13 × 14"):
        as_frame(manifest, image[1:], np.random.default_rng(0))


@pytest.mark.parametrize(
    ("framing", "pixels", "results"),
    [
        ("tlast", "...............L..L................L...............L", {15: 0, 18: 1, 34: 1, 51: 0}),
        ("video", "..LF..L...L...L...L...LF...LF..L.F..LB", {18: 0, 26: 1, 33: 1, 37: 2}),
    ],
)
@pytest.mark.parametrize("size", [1, 5, 99])
def test_the_results_that_are_due_by_hand(framing, pixels, results, size):
    """L is TLAST, F is TUSER, and B both. `results` has how many flagged ones a pixel makes due, or 0 for an answer."""
    tracker, found = tracker_for(manifest_for(framing=framing)), []
    for start in range(0, len(pixels), size):
        part = list(pixels[start : start + size])
        due = tracker.feed(Marks(np.isin(part, ["L", "B"]), np.isin(part, ["F", "B"])))
        found += zip((start + due.ends).tolist(), due.flagged.tolist(), strict=True)
    assert found == [(end, count > 0) for end, count in results.items() for _ in range(max(count, 1))]


def test_the_scoreboard_follows_single_pixels_of_video():
    board = Scoreboard(MODEL, manifest_for(framing="video"))
    for pixels in IMAGES[0].ravel()[:6], IMAGES[1].ravel(), IMAGES[2].ravel():
        for index, pixel in enumerate(pixels.tolist()):
            board.expect_packed(pixel, first=index == 0, last=index % 4 == 3)
    board.check(error=True)
    board.check(scores=MODEL.scores(IMAGES)[1])
    with pytest.raises(Mismatch, match="image 2 differs"):
        board.check(scores=[-1, -1, -1])


BENCH = """
import cocotb
import numpy as np
from cocotbext.axi import AxiStreamBus, AxiStreamMonitor
from ramnet import Network, downscale
from ramnet_sim import CoreDriver, Scoreboard

@cocotb.test()
async def frames(dut):
    network = Network.load("model.ramnet")
    board, driver = Scoreboard(network, "ramnet_core.json"), CoreDriver(dut, "ramnet_core.json", idle=0.2, stall=0.3)
    await driver.start()
    monitor = AxiStreamMonitor(AxiStreamBus.from_prefix(dut, "s_axis"), dut.aclk)
    frames = np.random.default_rng(0).integers(256, size=(2, 13, 14, 1))
    images = downscale(frames, (4, 4))
    sent = board.expect_integers(frames[:1, :5]) + board.expect(frames[:1]) + board.expect(images[1:])
    results, watching = await driver.run(sent), Scoreboard(network, "ramnet_core.json")
    while not monitor.empty():
        watching.expect_packed(monitor.recv_nowait())
    for each in board, watching:
        each.check_packed(b"".join(results))
        each.finish()
        assert each.checked == 3
    assert (await driver.classify(frames)).scores.tolist() == network.scores(images).tolist()
"""


def test_the_driver_carries_a_cameras_frames_through_a_core(tmp_path, monkeypatch):
    (tmp_path / "frame_bench.py").write_text(BENCH)
    monkeypatch.syspath_prepend(tmp_path)
    MODEL.save(tmp_path / "model.ramnet")
    generate(MODEL, tmp_path, scores=True, **CAMERA)
    design = Design("ramnet_core", {"core.v": (tmp_path / "ramnet_core.v").read_text()})
    run_cocotb(design, "frame_bench", folder=tmp_path, simulator="icarus")
