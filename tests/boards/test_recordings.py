"""Recordings over the link, against the board design under Verilator."""

import json
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from ramnet.errors import InputError
from ramnet.files import write_files
from ramnet.windows import Windows
from ramnet_boards import BOARDS, Connection, DoesNotFit, choose, virtual_board
from ramnet_boards.blocks import blocks
from ramnet_boards.checking import check_answers
from ramnet_boards.link import Refused
from ramnet_boards.project import Project
from ramnet_boards.protocol import FIRST_BLOCK, Kind
from ramnet_hdl.stream import StreamDesign
from tests.boards.links import FilteredPort, Noise
from tests.boards.signals import telltale_network
from tests.networks import random_signal, random_signal_network

NETWORK = telltale_network(channels=2, bits=12)


@cache
def gateware():
    return choose(NETWORK, "icebreaker", reloadable=True).gateware()


@pytest.fixture
def board():
    with virtual_board(gateware()) as board:
        yield board


def steps(count, seed=0):
    return np.random.default_rng(seed).integers(-2048, 2048, (count, 2))


def test_recordings_of_any_length_and_single_windows_are_answered(board):
    with board.connect(NETWORK) as host:
        for X in steps(203), steps(12), steps(5 * 31).reshape(5, 31, 2), Windows(steps(99), [3, 11, 19, 20, 60, 0], 12):
            checked = check_answers(host, X)
            assert (checked.mismatches, board.leds()) == (0, checked.decisions[-1])
        assert (host.predict(steps(99)) == NETWORK.predict(steps(99))).all()
        assert host.link.retries == 0


def test_overlapping_windows_send_each_step_once():
    sent = blocks(NETWORK.schema, NETWORK.schema.cut(steps(12 + 8 * 5)))
    assert [len(block.steps) for block in sent] == [8, 4, 8, 8, 8, 8, 8]
    assert [block.is_first for block in sent] == [True] + [False] * 6


def test_faults_in_both_directions_never_lose_or_repeat_a_step(board):
    sending, receiving = Noise(1, 150), Noise(2, 100)
    with Connection(NETWORK, FilteredPort(board, sending, receiving), timeout=120, retry=0.01) as host:
        assert check_answers(host, steps(1500)).mismatches == 0
    assert min(len(sending.faults), len(receiving.faults)) == 4
    assert min(sending.faults.total(), receiving.faults.total()) > 30


def test_blocks_that_make_no_sense_are_refused_and_a_broken_off_recording_is_forgotten(board):
    with board.connect(NETWORK) as host:

        def feed(argument):
            return list(host.link.exchange(Kind.FEED, 1, lambda _: (argument, bytes(range(32)))))

        for before, argument in (None, 1), (None, FIRST_BLOCK), (None, FIRST_BLOCK | 9), (FIRST_BLOCK | 8, 5):
            if before:
                (reply,) = feed(before)
                assert reply[2] == 1  # No window is complete, so it is flagged.
            with pytest.raises(Refused):
                feed(argument)
        assert check_answers(host, steps(50)).mismatches == 0


def test_another_model_of_the_same_front_end_is_loaded(board):
    other = telltale_network(channels=2, bits=12, order=-1)
    for network in NETWORK, other, NETWORK:
        with board.connect(network) as host:
            assert check_answers(host, steps(60)).mismatches == 0
    with pytest.raises(InputError, match="front end"):
        board.connect(
            other.after_front_end().behind(replace(other.front_end, pools=other.front_end.pools[::-1]), other.schema)
        )


def test_gaps_between_windows_steps_of_one_byte_and_parallel_voting():
    network = random_signal_network(3, window=5, hop=700, n_channels=1, widths=[8], n_banks=2)
    with virtual_board(choose(network, "ulx3s", arch="parallel").gateware()) as board, board.connect(network) as host:
        for seed in range(2):
            assert check_answers(host, random_signal(network.schema, 4300, seed)).mismatches == 0


def test_run_checks_windows_of_mixed_labels_too_and_scores_the_others(ramnet, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    NETWORK.save("model.ramnet")
    write_files("built", gateware().files())
    signal, labels = steps(100), np.repeat(["a", "c"], 50)
    Path("log.csv").write_text(
        "x0,x1,label\n" + "".join(f"{a},{b},{c}\n" for (a, b), c in zip(signal, labels, strict=True))
    )
    figures = json.loads(ramnet("run", "model.ramnet", "log.csv", "--virtual", "built", "--json").out)
    right = NETWORK.predict(signal) == labels[:96:8]
    assert (figures["vectors"], figures["mismatches"], figures["accuracy"]) == (12, 0, np.delete(right, [5, 6]).mean())
    figures = json.loads(ramnet("run", "model.ramnet", "log.csv", "--virtual", "built", "--json", "--rows", 6).out)
    assert (figures["vectors"], figures["accuracy"]) == (6, right[:5].mean())


@pytest.mark.parametrize("name", ["icebreaker", "tang-nano-9k", "arty-a7"])
@pytest.mark.parametrize("rate", [50, 48_000, 2_000_000])
def test_the_chosen_core_keeps_up_with_the_rate_at_the_boards_clock(name, rate):
    network = telltale_network(window=64, hop=32, rate=rate)
    choice = choose(network, name)
    assert choice.options.arch == "stream"
    assert StreamDesign(network, choice.options).interval < BOARDS[name].clock_hz / rate


def test_only_a_stream_core_on_an_ultraplus_asks_yosys_for_multipliers():
    assert "synth_ice40 -dsp" in Project.of(gateware(), BOARDS["icebreaker"]).files["ramnet.ys"]
    assert "-dsp" not in Project.of_verilog("", BOARDS["icebreaker"]).files["ramnet.ys"]
    assert not choose(NETWORK, "amaranth_boards.ice40_hx8k_b_evn:ICE40HX8KBEVNPlatform").resources.multipliers


def test_what_does_not_fit_comes_with_remedies():
    with pytest.raises(DoesNotFit, match=r"(?s)--hop \d+.*--max-values or --max-operations"):
        choose(telltale_network(window=2000, hop=1, rate=48_000), "icebreaker")
    with pytest.raises(DoesNotFit, match="more than the board has clocks"):
        choose(telltale_network(rate=20e6), "icebreaker")
    with pytest.raises(DoesNotFit, match=r"block RAMs(?s:.*)with --max-nodes"):
        choose(NETWORK, "icebreaker", reloadable=True, max_nodes=9000)
