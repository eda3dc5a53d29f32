"""The trainable folded core, in Amaranth's simulator, against the n-tuple learner."""

import numpy as np
import pytest

from ramnet import InputError, LimitError, Network, NTupleClassifier, Schema
from ramnet_hdl.folded import Device, Status, register_map
from ramnet_hdl.folded.registers import Command
from ramnet_sim.folded import Counters
from tests.hdl.folded_bench import FLAGGED, ErrorResponse, FoldedBench

rng = np.random.default_rng(0)
X, y = rng.integers(2, size=(40, 7)), np.arange(40) % 3


def fitted(rows=slice(None), **parameters):
    defaults = {"tuple_size": 2, "bleach": 1, "schema": Schema.uniform(7, range(3), bits=1)}
    return NTupleClassifier(**defaults | parameters).fit(X[rows], y[rows])


def connected(network, **options):
    bench = FoldedBench(network, trainable=True, **options)
    return bench, Device(bench, network.schema)


def same(found, right):
    return all(np.array_equal(a, b) for a, b in zip(found, right, strict=True))


@pytest.mark.parametrize(("counter_bits", "lanes", "bleach"), [(1, 1, 1), (2, 3, 3), (12, 8, 4)])
def test_the_core_learns_what_the_learner_does(counter_bits, lanes, bleach, tmp_path):
    start, right = fitted(slice(9)).network_, fitted(bleach=bleach)
    bench, device = connected(start, counter_bits=counter_bits, lanes=lanes, max_nodes=6)
    counters = Counters(start, counter_bits)
    device.clear()
    counters.clear()
    assert device.status() == Status(True, True, start.hash)
    rows, labels = np.repeat(np.arange(40), 2), np.stack([y, -np.ones(40, int)], axis=1).ravel()
    assert bench.run(X[rows], labels) == counters.run(X[rows], labels).tolist()
    assert same(device.counts(start), [counts.clip(max=2**counter_bits - 1) for counts in right.counts_])

    device.set_bleach(bleach)
    device.read_back(start).save(tmp_path / "learned.ramnet")
    assert Network.load(tmp_path / "learned.ramnet") == right.network_
    assert bench.run(X[:6]) == right.network_.reference_scores(X[:6]).tolist()


def test_a_class_that_had_no_rows_can_be_learned():
    learner = NTupleClassifier(tuple_size=7, bleach=1).partial_fit(X[y == 1], y[y == 1], classes=range(3))
    start = learner.network_
    (bench, device), rows = connected(start, pause=0), y == 2
    assert start.bias.tolist() == [-1, 0, -1]
    assert bench.run(X[rows], y[rows]) == Counters(start, 8).run(X[rows], y[rows]).tolist()
    assert device.read_back(start) == learner.partial_fit(X[rows], y[rows]).network_


def test_back_to_back_writes_to_one_address_all_count():
    network = Network.from_arrays(Schema.uniform(1, range(2), bits=1), [[0]], [np.zeros((2, 2), int)])
    bench, device = connected(network, counter_bits=4, pause=0, levels=0)
    labels = [1] * 11 + [0] * 17
    bench.run(np.ones((28, 1), int), labels)
    assert set(np.diff(bench.given_at)) == {bench.core.interval}
    assert device.counts(network)[0].tolist() == [[0, 0], [15, 11]]


def test_training_goes_on_from_loaded_counts():
    half, bleach = fitted(slice(20), bleach=2), 2
    network = half.network_
    bench, device = connected(fitted(slice(9)).network_, counter_bits=2, lanes=2)
    device.load(network, counts=half.counts_, bleach=half.bleach_, check=True)
    assert bench.run(X[:4]) == network.reference_scores(X[:4]).tolist()
    assert device.status() == Status(True, False, network.hash)
    bench.run(X[20:], y[20:])
    assert device.status() == Status(True, True, network.hash)
    half.partial_fit(X[20:], y[20:])
    assert same(device.counts(network), [counts.clip(max=3) for counts in half.counts_])
    assert device.read_back(network) == half.network_
    with pytest.raises(InputError, match="do not make the network's tables"):
        device.load(network, counts=half.counts_, bleach=bleach)
    device.load(network)
    assert device.status() == Status(True, False, network.hash)


def test_counts_load_in_the_networks_class_order_where_the_estimators_differs():
    fit = NTupleClassifier(tuple_size=2, bleach=2, class_weight={"1": 6, "2": 3, "10": 2})
    network = fit.fit(X, np.array(["1", "2", "10"])[y]).network_
    assert fit.classes_.tolist() == ["1", "10", "2"] and network.classes == ("1", "2", "10")
    assert len(set(fit.bleach_)) == 3
    _, device = connected(network, pause=0)
    device.load(network, counts=fit.counts_, bleach=fit.bleach_)
    assert same(device.counts(fit), fit.counts_)
    device.set_bleach(fit.bleach_)
    assert device.read_back(fit) == network


def test_each_class_has_a_bleach_of_its_own():
    learner = fitted()
    bench, device = connected(learner.network_)
    device.load(learner.network_, counts=learner.counts_)
    device.set_bleach([0, 3, 5])
    assert device.status().modified
    counters = Counters(learner.network_, 8)
    counters.counts, counters.bleach = learner.counts_, [0, 3, 5]
    assert bench.run(X[:8]) == counters.run(X[:8], [-1] * 8).tolist()


def test_a_flagged_sample_teaches_nothing():
    schema = Schema.uniform(2, range(4))
    network = Network.from_arrays(schema, [[0, 1]], [np.zeros((4, 4), int)])
    (bench, device), sample = connected(network, bus_width=8), np.array([[1, 1]])
    for label in 4, 5, 256, 2**15 - 1:
        assert bench.run(sample, [label]) == [FLAGGED]
    bench.send(sample, [1], beats=1)
    assert bench.receive(1) == [FLAGGED]
    assert device.status() == Status(True, False, network.hash)
    command = register_map(device.capacity)["command"].base
    bench.write([(command, Command.BEGIN)])
    assert bench.run(sample, [1]) == [FLAGGED]
    with pytest.raises(ErrorResponse):
        device.clear()
    bench.write([(command, Command.COMMIT)])
    assert not device.counts(network)[0].any()


def test_a_reset_never_leaves_a_sample_half_learned():
    schema = Schema.uniform(3, range(2))
    network = Network.from_arrays(schema, [[0], [1], [2]] * 2, np.zeros((6, 2, 2), int))
    bench, device = connected(network, bus_width=8, pause=0)
    ones, zeros, learned = np.ones((1, 3), int), np.zeros((1, 3), int), []
    for clocks in range(bench.core.latency + 4):
        bench.send(ones, [1])
        bench.wait(clocks)
        bench.reset()
        assert bench.run(zeros) == [[0, 0]]
        counts = np.array(device.counts(network))
        learned.append(counts[0, 1, 1])
        assert (counts == [[0, 0], [0, learned[-1]]]).all()
    assert set(np.diff(learned)) == {0, 1}


def test_a_reset_while_clearing_leaves_no_model():
    network = fitted(tuple_size=4).network_
    bench, device = connected(network, pause=0)
    bench.start_write(register_map(device.capacity)["command"].base, Command.CLEAR)
    bench.wait(12)
    bench.reset()
    assert bench.run(X[:1]) == [FLAGGED]
    with pytest.raises(InputError, match="holds no whole model"):
        device.read_back(network)


def test_wrong_requests_are_refused():
    network = fitted().network_
    bench, device = connected(network, counter_bits=3)
    with pytest.raises(LimitError, match=r"stop at 7.*--counter-bits 4"):
        device.set_bleach(8)
    with pytest.raises(ErrorResponse):
        bench.write([(register_map(device.capacity)["bleach"].base, 8)])
    with pytest.raises(InputError, match="one for each of 3 classes"):
        device.set_bleach([1, 2])
    with pytest.raises(InputError, match="Give its counts"):
        device.load(network, bleach=2)
    with pytest.raises(InputError, match="Give the model that was loaded"):
        device.counts(fitted(random_state=1).network_)
    assert device.status() == Status(True, False, network.hash)
    with pytest.raises(InputError, match="--trainable"):
        Device(FoldedBench(network, reloadable=True), network.schema).clear()
