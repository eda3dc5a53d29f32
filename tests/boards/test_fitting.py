"""The catalogue, and the choice of a core from estimates."""

import json
import pickle
import re

import numpy as np
import pytest
from amaranth_boards.ulx3s import ULX3S_12F_Platform

from ramnet import Encoder, Network, Node, Schema
from ramnet.errors import InputError, LimitError
from ramnet_boards import BOARDS, Board, choose, find_board, fullness
from ramnet_boards.fitting import DoesNotFit, best_fit
from ramnet_hdl import Resources
from tests.boards.links import small_network


def image_network(n_nodes, n_wires=6, n_inputs=784):
    rng = np.random.default_rng(0)
    nodes = [
        Node(rng.integers(3 * n_inputs, size=n_wires), rng.integers(0, 2, 1 << n_wires), vote=index % 10)
        for index in range(n_nodes)
    ]
    return Network(Schema.uniform(n_inputs, range(10), bits=8), Encoder.thermometer([[63, 127, 191]] * n_inputs), nodes)


def test_boards_are_listed_with_the_fastest_rate_that_bridge_and_clock_allow(ramnet):
    listed = {row["board"]: row for row in json.loads(ramnet("boards", "--json").out)["boards"]}
    rates = {"icebreaker": 3_000_000, "ulx3s": 3_000_000, "tang-nano-9k": 3_000_000, "arty-a7": 3_000_000}
    assert {name: listed[name]["baud"] for name in rates} == rates
    assert (listed["icebreaker"]["device"], listed["icebreaker"]["block_rams"]) == ("iCE40UP5K", 30)
    assert [line.split()[0] for line in ramnet("boards").out.splitlines()[1:]] == list(BOARDS)


@pytest.mark.parametrize(
    ("typed", "name"), [("iCEBreaker", "icebreaker"), ("Tang Nano 9K", "tang-nano-9k"), ("ULX3S_12F", "ulx3s")]
)
def test_a_name_may_be_typed_as_its_maker_prints_it(typed, name):
    assert find_board(typed) is BOARDS[name] == pickle.loads(pickle.dumps(BOARDS[name]))


def test_any_platform_with_a_uart_is_a_board():
    board = find_board("amaranth_boards.icestick:ICEStickPlatform")
    assert (board.family, board.size.block_rams, board.baud()) == ("ice40", 16, 115_200)


class Nexus(ULX3S_12F_Platform):
    device = "LIFCL-40"


def test_a_lattice_part_of_another_family_is_not_held_to_an_ecp5s_block_rams():
    size = Resources(luts=30_000, flip_flops=30_000, block_rams=1)
    other, ecp5 = Board(Nexus, size=size), Board(ULX3S_12F_Platform, size=size)
    assert (other.family, ecp5.family) == (None, "ecp5")
    assert best_fit(small_network(), other, arch="folded") and not best_fit(small_network(), ecp5, arch="folded")


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("icebraker", "Use icebreaker"),
        ("nowhere:Platform", "cannot import"),
        ("json:dumps", "neither"),
        ("amaranth.vendor:GowinPlatform", "cannot be used"),
    ],
)
def test_what_is_no_board_is_refused(name, cause):
    with pytest.raises(InputError, match=cause):
        find_board(name)


def test_a_board_without_a_uart_cannot_take_data():
    with pytest.raises(InputError, match=r"UARTResource.*--source"):
        choose(small_network(), "amaranth_boards.tinyfpga_bx:TinyFPGABXPlatform")


def test_a_rate_that_the_clock_cannot_follow_is_refused():
    with pytest.raises(InputError, match="--baud"):
        choose(small_network(), "icebreaker", baud=6_000_000)


def test_lanes_are_added_until_the_core_keeps_up_with_the_link():
    network = image_network(200, n_inputs=16)
    choice = choose(network, "icebreaker")
    assert choice.options.lanes > 1
    assert choice.keeps_up
    assert not choose(network, "icebreaker", lanes=choice.options.lanes - 1).keeps_up
    assert choose(network, "icebreaker", baud=115_200).options.lanes == 1


def test_a_refusal_names_what_overflows_and_each_remedy_works(ramnet, tmp_path):
    (network := image_network(1000)).save(model := tmp_path / "large.ramnet")
    said = ramnet("build", model, "--board", "icebreaker", "-o", tmp_path / "out", status=1).err
    assert re.search(r"\d+ block RAMs where there is room for 30", said)
    assert len(said.splitlines()) == 2
    assert not (tmp_path / "out").exists()
    nodes, wires, larger = re.search(r"--nodes (\d+).*--tuple-size (\d+).*--board ([\w-]+)", said).groups()
    assert best_fit(image_network(int(nodes)), BOARDS["icebreaker"])
    assert not best_fit(image_network(int(nodes) + 1), BOARDS["icebreaker"], arch="folded")
    assert best_fit(image_network(1000, int(wires)), BOARDS["icebreaker"])
    assert best_fit(network, BOARDS[larger])


def test_an_option_that_does_not_fit_is_named():
    with pytest.raises(DoesNotFit, match="without --lanes 16"):
        choose(image_network(300), "icebreaker", lanes=16)
    with pytest.raises(DoesNotFit, match=r"with --max-nodes (\d+)") as refusal:
        choose(image_network(100), "icebreaker", reloadable=True, max_nodes=2000)
    most = int(re.search(r"with --max-nodes (\d+)", str(refusal.value))[1])
    assert choose(image_network(100), "icebreaker", reloadable=True, max_nodes=most)


def test_a_model_past_every_limit_does_not_fit_and_an_option_past_its_own_is_bad_input():
    huge = small_network().replace(nodes=[Node(np.arange(24) % 12, np.zeros(1 << 24, dtype=bool), vote=0)] * 5)
    assert best_fit(huge, BOARDS["ulx3s-85f"]) is None
    with pytest.raises(DoesNotFit, match="Mibit"):
        choose(huge, "ulx3s-85f")
    with pytest.raises(LimitError, match="--lanes"):
        choose(small_network(), "ulx3s", lanes=100)


def test_fullness_passes_1_where_the_model_stops_fitting():
    with pytest.raises(DoesNotFit) as refusal:
        choose(image_network(1000), "icebreaker")
    most = int(re.search(r"--nodes (\d+)", str(refusal.value))[1])
    blocks = int(re.search(r"(\d+) block RAMs", str(refusal.value))[1])
    assert fullness(image_network(most), "icebreaker") <= 1 < fullness(image_network(1000), "icebreaker") <= blocks / 30
    assert 0 < fullness(small_network(), "ulx3s") < fullness(small_network(), "icebreaker")
