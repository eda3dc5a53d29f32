"""Generated folded cores under cocotb, with cocotbext-axi's models stalling at random."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import load_digits

from ramnet import CheckFailed, NTupleClassifier
from ramnet.stages import Alarm, ClearLead, Value
from ramnet_hdl import Options
from ramnet_hdl.generator import render
from ramnet_sim import verify
from ramnet_sim.folded import check_registers
from ramnet_sim.simulators import Design
from tests.hdl.test_folded_tasks import detector
from tests.networks import random_integers, random_network, random_signal_network, with_output, with_sets


def rendered(network, edit=str, **fields):
    manifest, files = render(network, Options(arch="folded", name="core", **fields))
    return Design("core", {"core.v": edit(files["core.v"])}, public=("scores", "scores_valid")), manifest


def model(seed, n_nodes, max_wires):
    kinds = {"n_classes": 3, "n_inputs": 4, "widths": [5, 8, 16], "projection": False, "n_hidden": 0}
    drawn = random_network(seed, n_nodes=n_nodes, max_wires=max_wires, hashed=True, signed=True, shared=True, **kinds)
    return drawn.replace(schema=random_network(2, **kinds).schema)


def test_model_a_and_then_model_b_match_in_one_core(tmp_path):
    first, second = model(1, 9, 3), model(2, 4, 2)
    core = rendered(first, lanes=3, reloadable=True, bus_width=16, scores=True, max_entry_bits=12)
    assert check_registers(first, random_integers(first, 16), *core, tmp_path, other=second) == []


def test_the_digits_are_learned_on_the_chip_as_by_partial_fit(tmp_path):
    X, y = load_digits(return_X_y=True)
    learner = NTupleClassifier(tuple_size=4, thresholds=[[7]] * 64, bleach=1).partial_fit(
        X[:9], y[:9], classes=range(10)
    )
    start = learner.network_
    right = learner.partial_fit(X[9:], y[9:]).counts_
    core = rendered(start, lanes=4, trainable=True, counter_bits=6)
    counts = check_registers(
        start, start.integers(X), *core, tmp_path, other=start, labels=start.schema.class_indices(y)
    )
    assert np.array_equal(counts, np.minimum(right, 63))
    assert np.max(right) > 63


@pytest.mark.parametrize("kind", [Value, ClearLead])
def test_other_outputs_and_their_sets_are_reloaded(kind, tmp_path):
    network = with_output(with_sets(model(1, 4, 2)), kind)
    core = rendered(network, reloadable=True)
    assert core[1].details["capacity"]["sets"] > 0
    assert check_registers(network, random_integers(network, 6), *core, tmp_path, simulator="icarus") == []


@pytest.mark.parametrize("is_signal", [False, True])
def test_a_detector_learns_every_sample_once(is_signal, tmp_path):
    drawn = random_signal_network(2, window=4, hop=4, n_banks=0, n_pools=2) if is_signal else model(1, 4, 2)
    network = detector(with_output(drawn, Alarm))
    design, manifest = rendered(network, trainable=True)
    assert ("in_user" in manifest.pins.streams) != is_signal
    counts = check_registers(network, random_integers(network, 6), design, manifest, tmp_path, simulator="icarus")
    assert [table.sum() for table in counts] == [6] * len(network.nodes)


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("= write & at_threshold;", "= write & at_threshold & loading;", "with a threshold of"),
        ("learning0 <= ", "learning0 <= learning0 | ", "after a reset has ended learning"),
    ],
)
def test_the_bench_fails_on_a_broken_detector(right, wrong, message, tmp_path):
    network = detector(with_output(model(1, 4, 2), Alarm))
    core = rendered(network, lambda text: text.replace(right, wrong), trainable=True)
    assert wrong in core[0].sources["core.v"]
    with pytest.raises(CheckFailed, match=message):
        check_registers(network, random_integers(network, 6), *core, tmp_path, simulator="icarus")


def small_learner():
    X, y = np.random.default_rng(0).integers(256, size=(30, 3)), np.arange(30) % 3
    network = NTupleClassifier(tuple_size=2, thresholds=2, bleach=2).fit(X, y).network_
    return network, network.integers(X)


def test_no_x_leaves_a_trainable_core(tmp_path):
    network, integers = small_learner()
    core = rendered(network, lanes=2, trainable=True, counter_bits=1, bus_width=8)
    counts = check_registers(network, integers, *core, tmp_path, simulator="icarus")
    assert np.max(counts) == 1


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("initial loaded = 1'h1;", "initial loaded = 1'h0;", "the status"),
        ("assign update = ", "assign update = 0 & ", "learning"),
    ],
)
def test_the_bench_fails_on_a_broken_core(right, wrong, message, tmp_path):
    network, integers = small_learner()
    core = rendered(network, lambda text: text.replace(right, wrong), trainable=True)
    assert wrong in core[0].sources["core.v"]
    with pytest.raises(CheckFailed, match=message):
        check_registers(network, integers, *core, tmp_path, simulator="icarus")


@pytest.fixture(scope="module")
def trainable():
    network, integers = small_learner()
    return network, integers[:4], *rendered(network, trainable=True, bus_width=16)


@pytest.mark.parametrize(
    ("port", "wrong", "message"),
    [
        ("s_axil_wstrb", "4'hf", "WSTRB 0000 gets BRESP 0"),
        ("s_axil_wstrb", "s_axil_wstrb | 4'b0010", "WSTRB 1101 gets BRESP 0"),
        ("s_axil_awaddr", "s_axil_awaddr & ~9'h1", "a partial write"),
        ("s_axis_tuser", "s_axis_tuser & 16'h8007", "each bit of TUSER"),
        ("s_axis_tuser", "s_axis_tuser & 16'hfdff", "each bit of TUSER"),
        ("s_axis_tuser", "{s_axis_tuser[15:1], |s_axis_tuser}", "each bit of TUSER"),
        ("s_axil_bready", "1'b1", "BVALID falls"),
        ("s_axil_rready", "1'b1", "RVALID falls"),
        ("s_axil_wvalid", "s_axil_awvalid", "with pauses on W|BVALID is high|answered only"),
        ("s_axil_awvalid", "s_axil_wvalid", "with pauses on AW|BVALID is high|answered only"),
    ],
)
def test_the_bench_fails_on_a_miswired_port(trainable, port, wrong, message, tmp_path):
    network, integers, design, manifest = trainable
    text = design.sources["core.v"].replace(f"({port})", f"({wrong})", 1)
    with pytest.raises(CheckFailed, match=message):
        check_registers(
            network, integers, replace(design, sources={"core.v": text}), manifest, tmp_path, simulator="icarus"
        )


@pytest.mark.parametrize(("lanes", "bus_width"), [(1, None), (2, 8), (3, 24), (8, 64)])
def test_every_score_and_the_timing_match_under_stalls(lanes, bus_width):
    network = model(lanes, 20, 3)
    options = Options(arch="folded", lanes=lanes, bus_width=bus_width, scores=lanes > 2)
    report = verify(network, integers=random_integers(network, 100), options=options, max_directed=200)
    assert report.vectors > 100
    assert report.mismatches == 0
