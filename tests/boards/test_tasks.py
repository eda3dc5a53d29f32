"""Values, alarms and "unknown" on virtual boards, from rows and from signals."""

import json
from functools import cache

import numpy as np
import pytest

from ramnet import InputError, Network, Node, Schema
from ramnet.files import write_files
from ramnet.metrics import evaluate
from ramnet.stages import Alarm, ClearLead, Value
from ramnet_boards import choose, virtual_board
from ramnet_boards.checking import check_answers
from tests.boards.links import samples, small_network
from tests.boards.signals import telltale_network
from tests.boards.test_listening import MONO, noise, report
from tests.networks import with_output, with_sets

X = samples(40)


@pytest.fixture
def run(ramnet, tmp_path, monkeypatch):
    """`run(network, data, options…)` gives the figures, or with a `status` the message."""
    monkeypatch.chdir(tmp_path)

    def run(network, data, *options, status=0):
        network.save("model.ramnet")
        np.savez("data.npz", **data)
        printed = ramnet("run", "model.ramnet", "data.npz", "--json", *options, status=status)
        return printed.err if status else json.loads(printed.out)

    return run


def never_seen(network, threshold=1):
    """A detector on a network's wiring that a chip can train. It has seen nothing."""
    detector = with_output(network, Alarm)
    nodes = [Node(node.wires, np.ones(node.table.n_rows, dtype=int), vote=0) for node in network.nodes]
    return detector.replace(nodes=nodes, bias=[0, threshold])


@cache
def detector_gateware():
    return choose(never_seen(small_network()), "icebreaker", trainable=True).gateware()


def test_a_regression_gives_its_values_and_shows_their_level(run):
    nodes = [Node([0, 3], [[-300, 1], [-7, 2], [90, 3], [211, -4]])]
    network = Network(Schema.uniform(6, (), targets="uv"), small_network().encoder, nodes, output=Value([2, -1]))
    truth = network.predict(X) + np.arange(40)[:, None] % 2
    with virtual_board(choose(network, "icebreaker").gateware()) as board:
        figures = run(network, {"X": X, "y": truth}, "--port", board.port, "--no-scores")
        assert (figures["mismatches"], figures["mae"], figures["r2"]) == (0, 0.5, evaluate(network, X, truth).r2)
        assert "rmse" not in run(network, {"X": X}, "--port", board.port)
        with board.connect(network) as host:
            assert host.predict(X).tolist() == network.predict(X).tolist()
            for sample, level in ([0] * 6, "000000000"), ([0, 255, *[0] * 4], "110000110"), ([255] * 6, "111111111"):
                host.predict([sample])
                assert f"{board.leds():09b}"[::-1] == level


def test_unknown_is_answered_and_a_new_margin_is_loaded(run):
    network = with_output(with_sets(small_network(n_nodes=7)), ClearLead).replace(bias=[0, 0, 0, 1])
    data, labels = {"X": X, "y": np.arange(40) % 3}, network.predict(X)
    with virtual_board(choose(network, "icebreaker", reloadable=True).gateware()) as board:
        figures = run(network, data, "--port", board.port, "--no-scores")
        assert 0 < figures["unknown_rate"] == np.mean(labels == "unknown") < 1
        assert figures["accuracy"] == evaluate(network, X, data["y"]).accuracy
        with board.connect(network) as host:
            assert host.predict(X).tolist() == labels.tolist()
        figures = run(network, data, "--port", board.port, "--margin", 0)
        assert (figures["loaded"], figures["unknown_rate"], figures["mismatches"]) == (True, 0, 0)


def test_a_detector_learns_the_normal_rows_and_takes_a_new_threshold(run):
    network, labels = never_seen(small_network(), threshold=0), np.where(np.arange(40) < 4, "idle", "worn")
    with virtual_board(detector_gateware()) as board:
        port = "--port", board.port
        assert "--normal" in run(network, {"X": X, "y": labels}, *port, "--learn", status=2)
        assert run(network, {"X": X, "y": labels}, *port)["alarm_rate"] == 1
        figures = run(network, {"X": X, "y": labels}, *port, "--learn", "--normal", "idle", "-o", "learned.ramnet")
        assert (figures["learned"], figures["false_alarm_rate"], figures["mismatches"]) == (4, 0, 0)
        learned, addresses = Network.load("learned.ramnet"), network.trace(X).addresses
        n_unseen = (addresses[:, None] != addresses[:4]).all(axis=1).sum(axis=1)
        assert learned.scores(X)[:, 0].tolist() == n_unseen.tolist()
        assert figures["detection_rate"] == np.mean(n_unseen[4:] > 0) > 0

        figures = run(learned, {"X": X}, *port, "--replace", "--threshold", 2, "-o", "calmer.ramnet")
        assert 0 < figures["alarm_rate"] == np.mean(n_unseen > 2) < np.mean(n_unseen > 0)
        assert board.leds() == (n_unseen[-1] > 2)
        assert Network.load("calmer.ramnet") == learned.replace(bias=[0, 2])

        figures = run(learned, {"X": X[4:9]}, *port, "--learn", "--clear", "-o", "anew.ramnet")
        assert (figures["learned"], figures["alarm_rate"]) == (5, 0)
        assert Network.load("anew.ramnet").scores(X[:4])[:, 0].any()


def test_a_wrong_answer_is_told_in_the_tasks_terms():
    with virtual_board(detector_gateware()) as board, board.connect(never_seen(small_network())) as host:
        with pytest.raises(InputError, match="with no labels"):
            host.learn(X, np.zeros(40))
        host.network = never_seen(small_network(), threshold=3)
        said = check_answers(host, X).first_mismatch
    assert said == "sample 0 differs.\nmodel: no alarm, score 3, threshold 3\nboard: alarm, score 3, threshold 1"


def test_a_detector_learns_a_signals_windows_and_nothing_between_recordings(run):
    """With a byte for a step and a hop of 1, the beat that ends a recording completes a window."""
    network = never_seen(telltale_network(window=4, hop=1, bits=8), threshold=0)
    recordings = noise(18, 1, 128).reshape(3, 6, 1)
    figures = run(network, {"X": recordings}, "--virtual", "icebreaker", "--learn", "-o", "learned.ramnet")
    assert (figures["learned"], figures["alarm_rate"], figures["mismatches"]) == (9, 0, 0)
    addresses = network.trace(recordings).addresses
    for node, seen in zip(Network.load("learned.ramnet").nodes, addresses.T, strict=True):
        assert set(np.flatnonzero(node.table.entries == 0)) == set(seen)


def test_a_listening_regression_prints_each_windows_values(ramnet, run):
    network = with_output(MONO, Value)
    network.save("model.ramnet")
    write_files("built", choose(network, "icebreaker", source="examples.adc_source:Converter").gateware().files())
    np.save("steps.npy", steps := noise(72, 1, 512))
    header, *lines = ramnet("run", "model.ramnet", "steps.npy", "--virtual", "built").out.splitlines()
    assert header.split()[3:] == ["value_y0", "value_y1", "value_y2"]
    assert [line.split()[3:] for line in lines[:4]] == [[f"{x:.7g}" for x in row] for row in network.predict(steps)]
    assert lines[-1].split() == ["mismatches", "0"]
    assert "is fixed" in run(network, {"X": steps[None], "y": [[0, 1, 2]]}, "--virtual", "built", "--learn", status=2)


@pytest.mark.parametrize(
    ("output", "decision", "answer"),
    [(Alarm, 1, {"label": "anomaly", "score": 5}), (ClearLead, 3, {"label": "unknown"})],
)
def test_a_listening_boards_reports_have_the_columns_of_predict(ramnet, run, saying, output, decision, answer):
    (network := with_output(MONO, output)).save("model.ramnet")
    said = report(0, decision, network=network) + report(1, flagged=True, network=network)
    printed = ramnet("run", "model.ramnet", "--port", saying(said), "--rows", 2, "--json")
    first, flagged = map(json.loads, printed.out.splitlines())
    assert answer.items() <= first.items() and dict.fromkeys(answer).items() <= flagged.items()
    header, line = ramnet("run", "model.ramnet", "--port", saying(said), "--rows", 1).out.splitlines()
    assert dict(zip(header.split()[3:], line.split()[3:], strict=True)) == {key: str(answer[key]) for key in answer}


@pytest.mark.parametrize(
    ("output", "options", "cause"),
    [
        (Value, ["--threshold", 3], "only a detector"),
        (Alarm, ["--margin", 3], "trained with --unknown"),
        (Alarm, ["--threshold", 2**40], "32"),
        (Alarm, ["--threshold", 3, "--source", "i2s"], "is fixed"),
        (Alarm, ["-o", "other.ramnet"], "Add --learn, --threshold"),
        (Value, ["--normal", "ok"], "Drop --normal"),
    ],
)
def test_an_option_of_another_task_is_refused(run, output, options, cause):
    assert cause in run(with_output(small_network(), output), {"X": X}, "--virtual", "icebreaker", *options, status=2)
