# amaranth: UnusedElaboratable=no
"""Values, alarms, "unknown" and sets of categories in the folded core, in Amaranth's simulator."""

import re
from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ramnet import Encoder, Input, InputError, LimitError, Network, Node, NTupleDetector, Schema, Test
from ramnet.stages import Alarm, ClearLead, HighestScore, Value
from ramnet.stages.encoder import set_operand
from ramnet_hdl import Options, StreamCore, estimate, tools
from ramnet_hdl.folded import Capacity, Device, FoldedCore, Status, load_writes, register_map, room_for
from ramnet_sim.folded import Counters
from ramnet_sim.folded.check import scrambled
from tests.hdl.folded_bench import FLAGGED, ErrorResponse, FoldedBench
from tests.hdl.test_tasks import leads
from tests.networks import random_integers, random_network, random_signal_network, with_output, with_sets

OUTPUTS = [HighestScore, Value, Alarm, ClearLead]


def model(seed, kind, *, sets=False, **features):
    small = {"n_nodes": 4, "n_inputs": 3, "n_classes": 2 + seed % 3, "max_wires": 3, "projection": False, "n_hidden": 0}
    network = random_network(seed, **small | features)
    network = with_sets(network, seed) if sets else network
    return network if kind is HighestScore else with_output(network, kind, seed)


def assert_runs(bench, network, count=6):
    """The bench holds each decision to what the output stage takes from the scores."""
    integers = random_integers(network, count)
    assert bench.run(integers) == network.reference_scores(integers).tolist()


def connected(network, **options):
    bench = FoldedBench(network, **{"reloadable": True, "pause": 0} | options)
    return bench, Device(bench, network.schema)


@settings(max_examples=20)
@given(st.integers(0, 10**6), st.sampled_from(OUTPUTS), st.booleans(), st.integers(1, 3))
def test_a_fixed_core_equals_the_reference(seed, kind, sets, lanes):
    network = model(seed, kind, sets=sets or kind is HighestScore)
    assert_runs(FoldedBench(network, lanes=lanes, seed=seed), network, 10)


@pytest.mark.parametrize(("seed", "kind"), list(enumerate(OUTPUTS * 2)))
def test_a_reloadable_core_runs_one_model_and_then_another(seed, kind):
    first = model(seed, kind, sets=seed < 4 or kind is HighestScore, widths=[3, 6], hashed=False, shared=seed % 3 == 0)
    bench, device = connected(first, lanes=1 + seed % 2)
    assert device.capacity == bench.core.capacity
    assert_runs(bench, first)
    device.load(second := scrambled(first), check=True)
    assert device.status() == Status(True, False, second.hash)
    assert_runs(bench, second)


def test_sets_add_no_latency_and_the_timing_is_as_stated():
    network = model(1, ClearLead, sets=True, n_nodes=9)
    bench = FoldedBench(network, pause=0)
    assert_runs(bench, network)
    assert bench.given_at[0] - bench.taken_at[0] == bench.core.latency
    assert {later - earlier for earlier, later in pairwise(bench.given_at)} == {bench.core.interval}
    assert FoldedCore(model(1, HighestScore, sets=True)).latency == FoldedCore(model(1, HighestScore)).latency


def member_network(rules, sets):
    """Node i adds 2**i if an input is in a set."""
    sources, members = zip(*sets, strict=True)
    encoder = Encoder(sources, [Test.MEMBER] * len(sets), [set_operand(each) for each in members])
    nodes = [Node([bit], [0, 1 << bit], vote=0) for bit in range(len(sets))]
    return Network(Schema(rules, targets=["y"]), encoder, nodes, [0], output=Value([0]))


def test_membership_is_right_for_every_value_of_signed_and_unsigned_inputs():
    rules = [Input("narrow", bits=3, signed=True), Input("wide", bits=7, signed=True), Input("plain", bits=7)]
    network = member_network(rules, [(0, [0, 3, 4, 9]), (1, [0, 2, 17, 31]), (2, [0, 2, 17, 31]), (2, [200]), (2, [])])
    values = np.arange(128)
    integers = np.stack([values % 8 - 4, values - 64, values], axis=1)
    assert FoldedBench(network, lanes=5, pause=0).run(integers) == network.reference_scores(integers).tolist()


def test_room_for_sets_holds_any_of_the_schemas_categories():
    town = Input("town", kind="category", bits=9, categories=[f"t{index}" for index in range(40)])
    second = member_network([town, Input("x", bits=16)], [(0, [1, 40]), (0, [2, 3])])
    first = second.replace(encoder=Encoder.thermometer([[1], [2]]))
    bench, device = connected(first, **room_for(first, second))
    assert (device.capacity.sets, device.capacity.code_bits) == (2, 6)
    device.load(second)
    assert bench.run(np.array([[40, 0], [3, 0], [4, 0], [64 + 3, 0]])) == [[1], [2], [0], [0]]

    with pytest.raises(LimitError, match=r"needs 2 sets of categories, but the core holds 0.*--max-sets 2"):
        load_writes(second, Capacity.of(first, Options(arch="folded", reloadable=True)))
    with pytest.raises(LimitError, match="needs 7 bits a category's code, but the core holds 6"):
        device.load(member_network(second.schema.inputs, [(1, [64])]))
    with pytest.raises(InputError, match=r"--max-sets sizes.*Add --reloadable"):
        FoldedCore(second, max_sets=0)
    with pytest.raises(LimitError, match="the limit is 64 Mibit"):
        FoldedCore(second, reloadable=True, max_sets=10**12)


def test_a_boosted_regression_loads_after_its_mean_has_moved():
    rng, schema = np.random.default_rng(0), Schema.uniform(3, targets=["price"])
    encoder = Encoder.thermometer([[40, 128, 200]] * 3)

    def boosted(mean):
        tables = [rng.integers(-2048, 2048, 1 << size) for size in (1, 4, 2)] + [[0, 2047]]
        nodes = [Node(rng.choice(9, len(table).bit_length() - 1), table, vote=0) for table in tables]
        return Network(schema, encoder, nodes, [mean], output=Value([4]))

    bench, device = connected(boosted(2**24 - 9000))
    assert "votes" not in register_map(device.capacity)
    for network in boosted(3 * 2**24), boosted(-(2**25)):
        device.load(network)
        assert_runs(bench, network)
    with pytest.raises(InputError, match="value output differs"):
        device.load(network.replace(output=Value([5])))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_margin_in_a_register_is_right_for_all_scores(n_classes):
    network = leads(n_classes, [0] * 4)
    bench, device = connected(network, lanes=4)
    half, integers = 1 << device.capacity.score_bits - 1, np.array(list(product(*[[0, 1, 3]] * n_classes, [0])))
    for margin in -half, 0, 1, 3, half - 1:
        device.set_margin(margin)
        moved = network.replace(bias=[0] * n_classes + [margin])
        assert bench.run(integers) == moved.reference_scores(integers).tolist()
        assert device.read_back(network) == moved


def test_a_threshold_is_set_among_samples_and_flags_none():
    network = model(1, Alarm, signed=True, hashed=False)
    bench, device = connected(network, pause=0.3)
    integers, old = random_integers(network, 12), int(network.bias[-1])
    bench.send(integers)
    bench.wait(4 * bench.core.interval)
    device.set_threshold(old - 3)
    scores, thresholds = zip(*bench.receive(12), strict=True)
    assert list(scores) == network.reference_scores(integers)[:, 0].tolist()
    assert re.fullmatch("0+3+", "".join(str(old - each) for each in thresholds))
    bench.reset()
    assert device.status() == Status(True, True, network.hash)
    assert device.read_back(network).bias.tolist() == [network.bias[0], old - 3]
    device.load(network)
    assert device.status() == Status(True, False, network.hash)
    assert device.read_back(network) == network


def test_a_result_that_waits_keeps_the_threshold_of_its_own_model():
    network = model(1, Alarm)
    (bench, device), integers = connected(network), random_integers(network, 2)
    bench.sink_open = False
    bench.send(integers)
    bench.wait(3 * bench.core.latency)
    device.load(scrambled(network))
    bench.sink_open = True
    assert bench.receive(2) == network.reference_scores(integers).tolist()


def test_a_wrong_threshold_is_refused_and_changes_nothing():
    network = model(1, Alarm)
    bench, device = connected(network)
    half, address = 1 << device.capacity.score_bits - 1, register_map(device.capacity)["threshold"].base
    for value in half, -half - 1:
        with pytest.raises(LimitError, match=f"to {half - 1:,}"):
            device.set_threshold(value)
        with pytest.raises(ErrorResponse):
            bench.write([(address, value % 2**32)])
    for value in 0.5, [1, 2], "3":
        with pytest.raises(InputError, match="whole number"):
            device.set_threshold(value)
    with pytest.raises(InputError, match=r"no margin.*--unknown"):
        device.set_margin(1)
    with pytest.raises(InputError, match="--trainable"):
        device.set_learning(True)
    assert device.status() == Status(True, False, network.hash)


def test_nodes_that_add_to_a_margin_are_refused():
    with pytest.raises(InputError, match=r"add to its margin.*--arch parallel"):
        FoldedCore(leads(2, [0, 1, 2, 3]))


def test_a_fixed_threshold_takes_no_flip_flops():
    alarm = model(1, Alarm, shared=False, signed=True)
    alarm = alarm.replace(bias=[alarm.bias[0], alarm.score_ranges[0][0]])
    value = Network(
        Schema(alarm.schema.inputs, targets=["y"]), alarm.encoder, alarm.nodes, alarm.bias[:1], output=Value([0])
    )
    assert 0 < estimate(alarm, arch="folded").flip_flops - estimate(value, arch="folded").flip_flops < 8


def test_the_header_and_the_document_have_the_new_registers(tmp_path):
    value = member_network([Input("x", bits=6)], [(0, [1, 40]), (0, [2])])
    alarm = value.replace(schema=Schema(value.schema.inputs), bias=[0, 1], output=Alarm())
    bench, device = connected(alarm, name="net", lanes=2)
    files, blocks, capacity = bench.core.files(), register_map(device.capacity), device.capacity
    expected = {
        "NET_MAGIC": int.from_bytes(b"RAM3"),
        "NET_REG_THRESHOLD": blocks["threshold"].base,
        "NET_REG_MEMBERS(1, NET_MEMBERS_WORDS - 1, 0)": blocks["members"].addresses(1)[-1],
        "NET_SETS": capacity.sets,
        "NET_CODE_BITS": capacity.code_bits,
        "NET_TEST_MEMBER": 4,
        "NET_WIRE_SET_SHIFT": 1 + 3 + 6,
    }
    checks = " || ".join(f"{macro} != {value}u" for macro, value in expected.items())
    (tmp_path / "main.c").write_text(f"{files['net_registers.h']}\nint main(void) {{ return {checks}; }}\n")
    tools.run("cc", ["-std=c99", "-Wall", "-Wextra", "-Werror", "main.c", "-o", "main"], cwd=tmp_path)
    tools.run(tmp_path / "main", [], cwd=tmp_path)
    assert all(f"| {name.upper()} | `0x{block.base:X}" in files["net_registers.md"] for name, block in blocks.items())


def detector(network):
    """The same wires, with entries of 1 for "never seen"."""
    rng = np.random.default_rng(0)
    nodes = [Node(node.wires, rng.integers(2, size=1 << len(node.wires)), vote=0) for node in network.nodes]
    return network.replace(nodes=nodes, bias=[1, 2])


@pytest.mark.parametrize(("counter_bits", "lanes"), [(1, 1), (2, 3)])
def test_the_core_learns_a_normal_state(counter_bits, lanes):
    network = detector(model(2, Alarm, sets=lanes > 1, widths=[6]))
    bench, device = connected(network, trainable=True, counter_bits=counter_bits, lanes=lanes, max_nodes=5)
    counters, integers = Counters(network, counter_bits), random_integers(network, 12)
    assert_runs(bench, network)
    device.clear()
    counters.clear()
    assert bench.run(integers[:1], [1]) == [FLAGGED]
    assert bench.run(integers[:1]) == [[1 + len(network.nodes), 2]]
    assert bench.run(integers[:4], [0, -1, 0, 0]) == counters.run(integers[:4], [0, -1, 0, 0]).tolist()
    for learning, rows in (True, integers[4:8]), (False, integers[8:]):
        device.set_learning(learning)
        assert bench.run(rows) == counters.run(rows, [0 if learning else -1] * 4).tolist()
    assert all(map(np.array_equal, device.counts(network), counters.counts))

    counters.bleach, counters.bias[1] = counter_bits, 3
    device.set_bleach(counter_bits)
    device.set_threshold(3)
    learned, right = device.read_back(network), counters.run(integers, [-1] * 12).tolist()
    assert bench.run(integers) == learned.reference_scores(integers).tolist() == right

    device.set_learning(True)
    device.load(learned, counts=counters.counts, bleach=counter_bits, check=True)
    assert bench.run(integers) == right
    assert device.status() == Status(True, False, learned.hash)


def test_the_core_learns_what_the_detector_does():
    X = np.random.default_rng(0).normal(100, 9, (45, 3)).round()
    X[30:] += [25, 0, -40]
    learner = NTupleDetector(10, tuple_size=3, entry_bits=1, max_false_alarm=0.2).partial_fit(X[:30])
    start = learner.network_
    bench, device = connected(start, trainable=True, counter_bits=3, lanes=2)
    device.load(start, counts=learner.counts_)
    bench.run(start.integers(X[30:]), [0] * 15)
    learner.partial_fit(X[30:])
    assert all(map(np.array_equal, device.counts(start), [counts.clip(max=7) for counts in learner.counts_]))
    device.set_threshold(learner.network_.bias[-1])
    assert device.read_back(start) == learner.network_ != start.replace(bias=learner.network_.bias)

    device.clear()
    bench.run(start.integers(X), [0] * 45)
    assert device.read_back(start) == learner.network_


@pytest.mark.parametrize(
    ("network", "message"),
    [
        (model(1, Value), "a value output"),
        (model(1, ClearLead), "a clear lead output"),
        (model(1, Alarm, signed=True, hashed=False), "--entry-bits 1"),
    ],
)
def test_what_cannot_be_learned_on_the_chip_is_refused(network, message):
    with pytest.raises(InputError, match=message):
        FoldedCore(network, trainable=True)


def test_a_stream_core_that_learns_keeps_its_latency_after_a_reset():
    network = detector(with_output(random_signal_network(2, window=2, hop=9, n_banks=0, n_pools=2), Alarm))
    bench, [window] = FoldedBench(network, core=StreamCore, trainable=True, pause=0), random_integers(network, 1)
    for clocks in range(2, bench.core.latency, 3):
        bench.send(window, last=False)
        bench.wait(clocks)
        bench.reset()
        bench.send(window, last=False)
        assert bench.receive(1) == network.reference_scores(window[None]).tolist()
        assert bench.given_at[-1] - bench.taken_at[-2] <= bench.core.interval + bench.core.latency
        bench.reset()


def test_a_stream_core_learns_a_normal_state_while_it_is_told_to():
    network = detector(with_output(random_signal_network(2, window=4, hop=4, n_banks=0, n_pools=2), Alarm))
    bench = FoldedBench(network, core=StreamCore, trainable=True, pause=0.1)
    device, counters, windows = Device(bench, network), Counters(network, 8), random_integers(network, 8)
    device.clear()
    counters.clear()
    for learning, part in (True, windows[:4]), (False, windows):
        device.set_learning(learning)
        steps = np.concatenate(list(part))
        bench.send(steps, last=False)
        assert bench.receive(len(part)) == counters.run(part, [0 if learning else -1] * len(part)).tolist()
    assert all(map(np.array_equal, device.counts(network), counters.counts))
    assert device.read_back(network).reference_scores(windows[:4]).tolist() == [[1, 2]] * 4
