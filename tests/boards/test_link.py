"""The real host code against the board design under Verilator."""

import errno
import os
import termios
import time
from pathlib import Path

import numpy as np
import pytest
import serial

from ramnet import Schema
from ramnet.errors import InputError, LimitError
from ramnet_boards import Connection, choose, virtual_board
from ramnet_boards.checking import check_answers, check_learning
from ramnet_boards.link import Link, LinkError, Refused
from ramnet_boards.protocol import NUMBERS, Identity, Kind, Reply, frame
from ramnet_boards.simulation.virtual import PATIENCE
from ramnet_sim.folded import Counters
from tests.boards.links import FilteredPort, Noise, samples, small_gateware, small_network
from tests.networks import random_integers, random_network, tanimoto_network

NETWORK = small_network()


@pytest.fixture
def board():
    with virtual_board(small_gateware()) as board:
        yield board


def counts_after(X, y):
    golden = Counters(NETWORK, 14)
    golden.run(X, y)
    return np.array(golden.counts)


def test_a_thousand_faults_give_no_wrong_answer_and_no_sample_is_learned_twice(board):
    sending, receiving = Noise(1, 250), Noise(2, 150)
    host = Connection(NETWORK, FilteredPort(board, sending, receiving), timeout=120, retry=0.02)
    rounds = 0
    while (sending.faults + receiving.faults).total() < 1000:
        rounds += 1
        X, y = samples(300, rounds), np.random.default_rng(rounds).integers(0, 3, 300)
        host.load(other := small_network(rounds))
        assert (host.results(X[:100]).scores == other.reference_scores(X[:100])).all()
        host.load(NETWORK)
        host.learn(X, y)
        assert (np.array(host.device.counts(NETWORK)) == counts_after(X, y)).all()
    assert min(*sending.faults.values(), *receiving.faults.values()) > 50
    assert host.link.retries > 200

    sending.spacing = receiving.spacing = 0
    host.close()
    with board.connect(NETWORK, replace=True) as host:
        assert check_answers(host, samples(200)).mismatches == 0
        assert host.link.retries == 0


def test_every_cut_and_every_flipped_byte_of_a_learn_request_changes_nothing(board):
    with board.connect(NETWORK) as host, serial.Serial(board.port, board.baud) as raw:
        whole = frame(Kind.LEARN, 0, 1, bytes([0xC0, 1, 0xDB, 250, 100, 7]))
        spoiled = [whole[:cut] + b"\xc0" for cut in range(1, len(whole) - 1)] + [whole[:-1] + b"\0\xc0"]
        spoiled += [whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :] for at in range(1, len(whole) - 1)]
        raw.write(b"".join(each + b"\xc0" * 40 for each in spoiled))
        assert not host.device.status().modified
        raw.write((whole + b"\xc0" * 40) * 3)
        expected = counts_after(np.array([[0xC0, 1, 0xDB, 250, 100, 7]]), [1])
        assert (np.array(host.device.counts(NETWORK)) == expected).all()


def test_requests_without_padding_overrun_the_board_and_are_sent_again(board):
    squeezed = FilteredPort(board, lambda data: b"\xc0".join(filter(None, data.split(b"\xc0"))) + b"\xc0" * bool(data))
    with Connection(NETWORK, squeezed, timeout=120, retry=0.05) as host:
        assert check_answers(host, samples(60)).mismatches == 0
        assert host.link.retries > 0


def test_a_reply_that_comes_twice_or_late_is_not_taken_for_another(board):
    heard = []

    def echo(data):
        heard.append(data)
        return data + b"".join(heard[-40:-20]) * data.endswith(b"\xc0")

    with Connection(NETWORK, FilteredPort(board, receiving=echo), timeout=120, retry=0.05) as host:
        for seed in range(8):
            assert check_answers(host, samples(30, seed)).mismatches == 0


def test_numbers_wrap_round(board):
    with board.connect(NETWORK) as host:
        host.link._number = NUMBERS - 7
        assert check_answers(host, samples(40)).mismatches == 0


@pytest.mark.parametrize("rate_error", [-0.02, 0.02])
def test_the_bridge_may_be_two_percent_off_at_four_clocks_a_bit(rate_error):
    with virtual_board(small_gateware(), rate_error=rate_error) as board, board.connect(NETWORK) as host:
        assert check_answers(host, samples(100)).mismatches == 0
        assert host.link.retries == 0


def test_a_refused_request_stops_those_behind_it(board):
    X = samples(6)
    with board.connect(NETWORK) as host:
        for label in 3, 1 << 15, (1 << 16) + 1:
            labels = [0, 1, label, 2, 2, 2]
            with pytest.raises(Refused) as refusal:
                list(host.link.exchange(Kind.LEARN, 6, lambda i, labels=labels: (labels[i], X[i].tobytes())))
            assert refusal.value.index == 2
        assert (np.array(host.device.counts(NETWORK)) == counts_after(np.tile(X[:2], (3, 1)), [0, 1] * 3)).all()
        for kind, address, payload in (Kind.READ, 1 << 30, b""), (Kind.WRITE, 0, bytes(4)), (99, 0, b""):
            with pytest.raises(Refused):
                list(host.link.exchange(kind, 1, lambda _, request=(address, payload): request))


def test_a_half_loaded_board_refuses_samples_until_a_host_loads_it(board):
    with board.connect(NETWORK) as host:
        list(host.link.exchange(Kind.WRITE, 1, lambda _: (host.device._blocks["command"].base, b"\1\0\0\0")))
        with pytest.raises(Refused):
            host.predict(samples(1))
    with board.connect(NETWORK) as host:
        assert host.loaded
        assert check_answers(host, samples(5)).mismatches == 0


def test_what_a_board_has_learned_is_overwritten_only_on_request(board):
    with board.connect(NETWORK) as host:
        learned = check_learning(host, samples(30), np.arange(30) % 3, clear=True)
    assert (learned.counters, learned.mismatches) == (72, 0)
    with pytest.raises(InputError, match="--replace"):
        board.connect(NETWORK)
    with board.connect(NETWORK, replace=True) as host:
        assert host.read_back() == NETWORK != learned.network


def test_a_model_that_the_board_cannot_hold_is_refused(board):
    with pytest.raises(LimitError, match="4 nodes"):
        board.connect(small_network(n_nodes=4))
    with pytest.raises(InputError, match="--like"):
        board.connect(NETWORK.replace(schema=Schema.uniform(6, range(3), bits=9)))


def test_the_leds_show_the_last_class(board):
    X = samples(100)
    decisions = NETWORK.decide(X)
    with board.connect(NETWORK) as host:
        for decision in 2, 0, 1:
            assert host.predict(X[decisions == decision][:1]).tolist() == [decision]
            assert board.leds() == decision


def test_a_wrong_answer_is_a_mismatch(board):
    with board.connect(NETWORK) as host:
        host.network = NETWORK.replace(bias=[1, 1, 1])
        assert check_answers(host, samples(9), scores=False).mismatches == 0
        checked = check_answers(host, samples(9))
    assert checked.mismatches == 9
    assert "sample 0" in checked.first_mismatch


@pytest.mark.parametrize(
    ("shape", "arch", "board_name"),
    [
        ({"n_inputs": 1, "widths": [8], "n_hidden": 1, "n_classes": 2}, "folded", "icebreaker"),
        ({"n_inputs": 13, "widths": [1], "n_hidden": 0, "n_classes": 11, "signed": True}, "folded", "arty-a7"),
        ({"n_inputs": 5, "widths": [3, 12, 16], "n_hidden": 0, "projection": True}, "parallel", "tang-nano-9k"),
    ],
)
def test_any_kind_of_fixed_core_answers_and_refuses_to_change(shape, arch, board_name):
    network = random_network(3, **{"projection": False, "n_nodes": 5, "max_wires": 4, **shape})
    choice = choose(network, board_name)
    assert choice.options.arch == arch
    with virtual_board(choice.gateware()) as board:
        with board.connect(network) as host:
            for scores in True, False:
                assert check_answers(host, random_integers(network, 60), scores=scores).mismatches == 0
            assert host.link.retries == 0
            with pytest.raises(InputError, match="--trainable"):
                host.learn(random_integers(network, 1), [0])
            with pytest.raises(Refused):
                list(host.link.exchange(Kind.READ, 1, lambda _: (0, b"")))
        with pytest.raises(InputError, match=f"holds model {network.hash[:12]}"):
            board.connect(network.replace(bias=network.bias + 1))


@pytest.mark.parametrize("arch", [None, "parallel"])
def test_a_model_with_more_scores_than_classes_answers(arch):
    network = tanimoto_network(1)
    X = random_integers(network, 60)
    with virtual_board(choose(network, "icebreaker", arch=arch).gateware()) as board, board.connect(network) as host:
        assert host.results(X).scores.shape == (60, len(network.classes) + 1)
        assert len(set(check_answers(host, X).decisions)) > 1
        assert check_answers(host, X).mismatches == check_answers(host, X, scores=False).mismatches == 0
        assert host.link.retries == 0


def test_the_rate_is_found_and_a_port_in_use_is_refused(board):
    with Connection(NETWORK, board.port, **PATIENCE) as host:
        assert host.baud == 3_000_000
        with pytest.raises(LinkError, match="other program"):
            Connection(NETWORK, board.port)


def test_a_board_that_falls_silent_or_goes_away_is_reported():
    with virtual_board(small_gateware()) as board:
        port = FilteredPort(board)
        link = Link(port, **PATIENCE)
        port.receiving, link._timeout = lambda data: b"", 0.2
        with pytest.raises(LinkError, match="stopped answering"):
            list(link.exchange(Kind.READ, 1, lambda _: (0, b"")))
    with pytest.raises(LinkError, match="cable"):
        list(link.exchange(Kind.READ, 1, lambda _: (0, b"")))


def test_the_replies_in_flight_fit_the_hosts_buffer_at_the_highest_rate(board):
    """The port counts as a buffer would that is not read while the host writes."""
    unanswered = [0]

    def sending(data):
        unanswered.append(unanswered[-1] + len(list(filter(None, data.split(b"\xc0")))))
        return data

    def receiving(data):
        unanswered.append(unanswered[-1] - data.count(b"\xc0"))
        return data

    with Connection(NETWORK, FilteredPort(board, sending, receiving), baud=12_000_000, **PATIENCE) as host:
        assert check_answers(host, samples(800)).mismatches == 0
    assert 4000 < max(unanswered) * 2 * (9 + 16) < 9000


class FaultyPort(serial.Serial):
    """As pyserial 3.5 is with a recent C library: termios refuses a rate that has no constant of its own."""

    def _set_special_baudrate(self, baudrate):
        raise termios.error(errno.EINVAL, "Invalid argument")


def test_a_rate_that_the_port_refuses_is_named(monkeypatch):
    monkeypatch.setattr(serial, "Serial", FaultyPort)
    master, slave = os.openpty()
    with pytest.raises(LinkError, match=r"^cannot set 12000000 baud on .*: Invalid argument\. .*--baud 3000000"):
        Connection(NETWORK, os.ttyname(slave), baud=12_000_000)
    with pytest.raises(LinkError, match=r"at 3000000 or 115200 baud.*\n.*cannot set 12000000 baud"):
        Connection(NETWORK, os.ttyname(slave), timeout=0.05)
    os.close(master), os.close(slave)


@pytest.mark.parametrize("method", ["open", "_reconfigure_port", "write", "read"])
@pytest.mark.parametrize(
    "error", [termios.error(errno.EIO, "Input/output error"), OSError(errno.EIO, "I/O"), TypeError()]
)
def test_any_error_from_the_port_is_a_message(monkeypatch, method, error):
    def fail(*arguments, **options):
        raise error

    master, slave = os.openpty()
    port = os.ttyname(slave) if method == "open" else serial.Serial(os.ttyname(slave))
    monkeypatch.setattr(serial.Serial, method, fail)
    with pytest.raises(LinkError, match=rf"^cannot .*{os.ttyname(slave)}: "):
        Connection(NETWORK, port)
    os.close(master), os.close(slave)


def test_a_silent_port_is_given_up_on():
    master, slave = os.openpty()
    start = time.monotonic()
    with pytest.raises(LinkError, match=r"no board answers .* 3000000 or 12000000 or 115200 baud"):
        Connection(NETWORK, os.ttyname(slave), timeout=0.2)
    assert time.monotonic() - start < 60
    os.close(master), os.close(slave)


def test_the_packets_in_the_docs_are_those_on_the_wire(board):
    with serial.Serial(board.port, board.baud, timeout=60) as raw:
        raw.write(frame(Kind.READ, 1))
        reply = raw.read_until(b"\xc0")
    page = (Path(__file__).parents[2] / "docs/reference/protocol.md").read_text()
    assert frame(Kind.READ, 1).hex(" ") in page, frame(Kind.READ, 1).hex(" ")
    assert reply.hex(" ") in page, reply.hex(" ")
    assert Reply.unframe(reply[:-1]).payload == b"1MAR"


def test_another_version_is_refused():
    identity = Identity(0, 3, 1, "ab" * 32, "cd" * 32)
    assert Identity.unpack(identity.pack()) == identity
    with pytest.raises(InputError, match="another version"):
        Identity.unpack(b"\2" + identity.pack()[1:])
