"""`ramnet run`, apart from the commands of docs/how-to/boards.md."""

import json
import os
from pathlib import Path

import numpy as np
import pytest

from ramnet import Network
from ramnet.files import write_files
from ramnet_boards import BOARDS, choose, virtual_board
from ramnet_boards.checking import check_answers, check_learning
from tests.boards.links import samples, small_gateware, small_network


@pytest.fixture
def data(small):
    np.savez("data.npz", X=samples(40), y=np.arange(40) % 3)
    return "data.npz"


def test_a_board_on_a_port_is_loaded_taught_and_kept_from_forgetting(ramnet, small, data):
    small_network(seed=1).save("other.ramnet")
    with virtual_board(small_gateware()) as board:

        def run(model, *options, status=0):
            printed = ramnet("run", model, data, "--port", board.port, "--json", *options, status=status)
            return printed.err if status else json.loads(printed.out)

        figures = run(small, "--rows", 25)
        assert (figures["vectors"], figures["mismatches"], figures["loaded"]) == (25, 0, False)
        assert figures["accuracy"] == (small_network().predict(samples(40)[:25]) == np.arange(25) % 3).mean()
        assert run("other.ramnet", "--no-scores")["loaded"]
        assert run("other.ramnet", "--learn", "-o", "learned.ramnet")["learned"] == 40
        assert Network.load("learned.ramnet") != Network.load("other.ramnet")
        assert "--replace" in run(small, status=2)
        assert run(small, "--replace")["mismatches"] == 0


def test_data_without_labels_is_checked_all_the_same(ramnet, small):
    write_files("built", small_gateware().files())
    np.save("bare.npy", samples(5))
    figures = json.loads(ramnet("run", small, "bare.npy", "--virtual", "built", "--json").out)
    assert (figures["vectors"], figures["mismatches"], "accuracy" in figures) == (5, 0, False)


def test_a_board_that_answers_wrongly_fails(ramnet, small, data, monkeypatch):
    write_files("built", small_gateware().files())
    scores = Network.reference_scores
    monkeypatch.setattr(Network, "reference_scores", lambda *given: scores(*given) + (np.arange(40) == 7)[:, None])
    printed = ramnet("run", small, data, "--virtual", "built", "--json", status=1)
    assert json.loads(printed.out)["mismatches"] == 1
    assert "sample 7" in printed.err


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "either --port"),
        (["--port", "absent", "--virtual", "ulx3s"], "either --port"),
        (["--port", "absent", "--netlist"], "Use --virtual"),
        (["--port", "absent"], "cannot open absent: No such file"),
        (["--port", "data.npz"], "not a serial port"),
        (["--virtual", "ulx3s", "--clear"], "Add --learn"),
        (["--virtual", "ulx3s", "--learn", "-o", "small.ramnet"], "would replace"),
        (["--virtual", "nowhere"], "there is no board"),
        (["--virtual", "arty-a7", "--netlist"], "an iCE40 or an ECP5"),
    ],
)
def test_bad_input_is_one_line(ramnet, small, data, options, cause):
    printed = ramnet("run", small, data, *options, status=2)
    assert printed.err.splitlines()[-1].startswith("error: ")
    assert cause in printed.err.splitlines()[-1]
    assert not printed.out


def test_a_damaged_folder_is_refused(ramnet, small, data):
    write_files("built", small_gateware().files())
    Path("built/board.json").write_text("[]")
    assert "Build it again" in ramnet("run", small, data, "--virtual", "built", status=2).err


def test_a_silent_board_is_given_up_on(ramnet, small, data):
    master, slave = os.openpty()
    said = ramnet("run", small, data, "--port", os.ttyname(slave), "--baud", 115_200, status=2).err
    os.close(master), os.close(slave)
    assert said.startswith("error: no board answers")
    assert said.count("\n") == 1


def test_the_ecp5s_netlist_answers_reloads_and_learns():
    """Its block RAMs are written as well as read. The iCE40's netlist is run by docs/how-to/boards.md."""
    first, second, X = small_network(), small_network(seed=1), samples(12)
    with virtual_board(choose(first, "ulx3s", trainable=True).gateware(), netlist=BOARDS["ulx3s"]) as board:
        with board.connect(first) as host:
            assert check_answers(host, X).mismatches == 0
            host.load(second)
            checked = check_answers(host, X)
            assert (checked.mismatches, board.leds()) == (0, checked.decisions[-1])
            assert check_learning(host, X, np.arange(12) % 3).mismatches == 0
