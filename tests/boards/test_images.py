"""Models of images on virtual boards: over the link, and behind a source of pixels."""

import json
import re
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from amaranth import Module, unsigned
from amaranth.lib import data

from ramnet.errors import InputError
from ramnet.files import write_files
from ramnet_boards import BOARDS, Connection, DoesNotFit, choose, fullness, virtual_board
from ramnet_boards.blocks import blocks
from ramnet_boards.checking import check_answers, check_learning
from ramnet_boards.choice import USABLE
from ramnet_boards.protocol import FIRST_BLOCK, Kind
from ramnet_hdl import Resources
from tests.boards.images import telltale_detector, telltale_network
from tests.boards.links import FilteredPort, Noise
from tests.boards.test_listening import report, source_of
from tests.cli.test_images import write_pictures
from tests.hdl.test_image_unit import sparse_network


class Camera(source_of(data.ArrayLayout(unsigned(8), 3))):
    def elaborate(self, platform):
        m = Module()
        m.d.comb += self.steps.valid.eq(1)
        return m


CAMERA = f"{__name__}:Camera"


NETWORK = telltale_network()


def images(count, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (count, 13, 15, 3), dtype=np.uint8)


@cache
def gateware():
    return choose(NETWORK, "icebreaker", reloadable=True).gateware()


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    NETWORK.save("model.ramnet")
    write_pictures("pictures", images(6), list("aabbcc"))


def test_an_image_is_cut_into_even_blocks():
    grey = telltale_network(28, 28, 1).schema
    sent = blocks(grey, grey.convert(np.zeros((2, 28, 28), dtype=np.uint8)).integers)
    assert [(len(block.request[1]), block.ends_window) for block in sent] == [(392, False), (392, True)] * 2


def test_images_cross_a_faulty_link_after_one_was_broken_off():
    sending, receiving = Noise(1, 1500), Noise(2, 200)
    with virtual_board(gateware()) as board:
        with board.connect(NETWORK) as host:
            list(host.link.exchange(Kind.FEED, 1, lambda _: (FIRST_BLOCK | 50, bytes(3 * 98))))
        with Connection(NETWORK, FilteredPort(board, sending, receiving), timeout=120, retry=0.01) as host:
            checked = check_answers(host, images(20))
            assert (checked.mismatches, board.leds()) == (0, checked.decisions[-1])
            assert (host.predict(images(3, 1)) == NETWORK.predict(images(3, 1))).all()
    assert len(np.unique(checked.scores, axis=0)) == 20
    assert min(sending.faults.total(), receiving.faults.total()) > 3


def test_a_model_is_loaded_only_if_it_has_the_same_filters():
    with virtual_board(gateware()) as board:
        with board.connect(telltale_network(order=-1)) as host:
            assert host.loaded and check_answers(host, images(3)).mismatches == 0
        with pytest.raises(InputError, match="front end"):
            board.connect(telltale_network(seed=1))


def test_a_detector_learns_normal_images_on_the_chip():
    detector, normal = telltale_detector(5, 5, 3), images(3)[:, :5, :5]
    with (
        virtual_board(choose(detector, "icebreaker", trainable=True).gateware()) as board,
        board.connect(detector) as host,
    ):
        learned = check_learning(host, normal)
        assert learned.mismatches == 0 and set(host.predict(normal)) == {"normal"} != set(detector.predict(normal))


def test_run_gives_the_figures_of_evaluate(ramnet, here):
    write_files("built", gateware().files())
    figures = json.loads(ramnet("run", "model.ramnet", "pictures", "--virtual", "built", "--json").out)
    accuracy = json.loads(ramnet("evaluate", "model.ramnet", "pictures", "--json").out)["accuracy"]
    assert (figures["vectors"], figures["mismatches"], figures["accuracy"]) == (6, 0, accuracy)
    assert figures["images_per_second"] > 0


def test_a_source_of_pixels_gets_a_line_for_each_image(ramnet, here):
    printed = ramnet("run", "model.ramnet", "pictures", "--virtual", "icebreaker", "--source", CAMERA, "--rows", 4)
    header, *lines = (line.split() for line in printed.out.splitlines())
    assert header == ["image", "peak", "label"]
    assert [(int(line[0]), line[2]) for line in lines[:4]] == list(enumerate(NETWORK.predict(images(6))[:4]))
    assert lines[-2:] == [["vectors", "4"], ["mismatches", "0"]]


def test_a_real_boards_reports_are_numbered_as_images(ramnet, here, saying):
    port = saying(report(7, 2, network=NETWORK))
    fields = json.loads(ramnet("run", "model.ramnet", "--port", port, "--rows", 1, "--json").out)
    assert (list(fields), fields["image"], fields["label"]) == (["image", "peak", "label", "scores"], 7, "c")


def test_the_link_gets_the_smallest_core_and_a_source_one_that_keeps_up():
    linked, listening = choose(NETWORK, "ulx3s"), choose(NETWORK, "ulx3s", source=CAMERA)
    assert str(linked) == "stream core with folded voting in 1 lane"
    assert linked.stream_figures()["clocks_for_a_pixel"] > listening.stream_figures()["clocks_for_a_pixel"] == 1
    assert fullness(NETWORK, "ulx3s") == linked.fullness < 1


def test_refusals_name_the_way_out():
    with pytest.raises(InputError, match=r"microphone, and this model takes images.*module:Component"):
        choose(NETWORK, "icebreaker", source="i2s")
    with pytest.raises(InputError, match="Drop --downscale"):
        choose(NETWORK, "icebreaker", downscale=2)
    tiny = replace(BOARDS["ulx3s"], size=Resources(luts=900, flip_flops=900, block_rams=32))
    with pytest.raises(DoesNotFit, match=r"(?s)LUTs where there is room.*12 taps.*--max-taps"):
        choose(NETWORK, tiny)


def test_a_source_that_is_too_quick_for_the_board_is_told_an_interval_that_fits():
    network = sparse_network(12, 3, [(3, 3)])  # With enough taps that a pixel a clock takes more LUTs.
    room = round(choose(network, "ulx3s", source=CAMERA, interval=1000).resources.luts / USABLE) + 2
    small = replace(BOARDS["ulx3s"], size=Resources(luts=room, flip_flops=9000, block_rams=32))
    with pytest.raises(DoesNotFit, match="would fit with --interval") as refusal:
        choose(network, small, source=CAMERA, arch="folded")
    interval = int(re.search(r"--interval (\d+)", str(refusal.value))[1])
    assert choose(network, small, source=CAMERA, interval=interval).fullness <= 1


def test_build_writes_the_project_around_a_source_of_pixels(ramnet, here, install):
    arguments = "--board", "arty-a7", "--source", CAMERA, "--interval", 4, "--json"
    figures = json.loads(ramnet("build", "model.ramnet", *arguments).out)
    assert figures["source"] == CAMERA and 1 <= figures["clocks_for_a_pixel"] <= 4
    assert ".step_valid(" in Path("bitstream/ramnet.v").read_text()
