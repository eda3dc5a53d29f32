"""The parallel core equals the reference, in Amaranth's simulator."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ramnet import Encoder, Input, LimitError, Network, Node, Projection, Schema, Test
from ramnet_hdl import Options
from ramnet_hdl.parallel.datapath import NetworkCircuit
from tests.hdl.benches import assert_exact, core_results, lut_network
from tests.networks import random_integers, random_network

families = st.sampled_from(["xilinx", "ice40", "ecp5"])


def encoder_bits(rule, tests, operands, values, **fields):
    """What the hardware's encoder makes of each value: class i scores bit i."""
    count = max(len(operands), 2)
    nodes = [Node([i], [0, 1], vote=i) for i in range(len(operands))]
    network = Network(Schema([rule], range(count)), Encoder([0] * len(operands), tests, operands), nodes)
    integers = np.array(values, dtype=network.schema.dtype)[:, None]
    return core_results(network, integers, **fields)[0][:, : len(operands)]


def voters(tables, bias=None):
    """Node i reads input bit i, and votes for class 1."""
    schema = Schema.uniform(len(tables), range(2), bits=1)
    return Network.from_arrays(schema, [[i] for i in range(len(tables))], tables, votes=[1] * len(tables), bias=bias)


@given(seed=st.integers(0, 10**6), family=families, levels=st.integers(0, 3))
def test_random_networks_are_exact(seed, family, levels):
    network = random_network(seed)
    assert_exact(network, random_integers(network, 20, seed), family=family, levels=levels)


@pytest.mark.parametrize(("wires", "family"), [(9, "xilinx"), (12, "ice40"), (13, "ecp5"), (15, "xilinx")])
def test_large_tables_are_exact(wires, family):
    rng = np.random.default_rng(wires)
    nodes = [
        Node(range(wires), rng.integers(0, 2, (1 << wires, 3)) * [1, 0, 1]),
        Node(range(wires, 0, -1), rng.integers(-3, 3, 1 << wires), vote=1),
        Node(range(16), rng.integers(0, 2, (1 << wires, 3)), hashes=rng.integers(0, 1 << wires, (2, 16))),
    ]
    network = Network(Schema.uniform(16, range(3), bits=1), Encoder.thermometer([[0]] * 16), nodes)
    assert NetworkCircuit(network, Options(family=family)).resources(scores=True).block_rams >= 3
    assert_exact(network, random_integers(network, 40), family=family)


def test_r2_a_threshold_is_strict():
    assert encoder_bits(Input("x"), [Test.ABOVE], [5], [4, 5, 6]).ravel().tolist() == [0, 0, 1]


def test_r2_a_threshold_between_negative_integers():
    rule = Input("x", signed=True)
    assert encoder_bits(rule, [Test.ABOVE], rule.thresholds([-0.5]), [-1, 0]).ravel().tolist() == [0, 1]


def test_r2_thresholds_outside_the_type():
    assert (encoder_bits(Input("x"), [Test.ABOVE] * 3, [-1, 255, 300], range(256)) == [1, 0, 0]).all()


@pytest.mark.parametrize("family", ["xilinx", "ice40"])
@pytest.mark.parametrize("signed", [False, True])
def test_r2_every_operand_meets_every_value(family, signed):
    rule = Input("x", bits=7, signed=signed)
    values = np.arange(rule.lowest, rule.highest + 1)
    found = encoder_bits(rule, [Test.ABOVE] * 128 + [Test.EQUAL] * 19, [*values, *values[::7]], values, family=family)
    assert (found == np.hstack([values[:, None] > values, values[:, None] == values[::7]])).all()


@pytest.mark.parametrize("signed", [False, True])
def test_r2_wide_inputs_at_their_thresholds(signed):
    rule = Input("x", bits=64, signed=signed)
    operands = [rule.lowest, rule.highest - 1, rule.lowest + 0x1234_5678_9ABC_DEF0, 2**40]
    values = [operand + step for operand in operands for step in (0, 1)]
    found = encoder_bits(rule, [Test.ABOVE] * 4, operands, values)
    assert found.tolist() == [[int(value > operand) for operand in operands] for value in values]


@pytest.mark.parametrize("shift", [0, 3, 20])
def test_r2_every_bit_of_a_projection(shift):
    schema = Schema([Input("a", bits=4, signed=True), Input("b", bits=3)], range(12))
    encoder = Encoder([0] * 12, [Test.BIT] * 12, range(12), Projection([[-23, 59]], [-7], shift))
    network = Network(schema, encoder, [Node([i], [0, 1], vote=i) for i in range(12)])
    assert_exact(network, np.array([(a, b) for a in range(-8, 8) for b in range(8)]))


@pytest.mark.parametrize("family", ["xilinx", "ice40", "ecp5"])
@pytest.mark.parametrize("count", [1, 2, 3, 5, 7, 64, 65])
def test_r6_sums_reach_every_count(count, family):
    rng = np.random.default_rng(count)
    integers = rng.permuted(np.tri(count + 1, count, -1, dtype=np.uint8), axis=1)
    scores, _ = core_results(voters([[0, 1]] * count), integers, family=family)
    assert scores[:, 1].tolist() == list(range(count + 1))


def test_r6_signed_sums_reach_both_ends():
    scores, _ = core_results(voters([[-4, 1]] * 3), np.array([[0, 0, 0], [1, 1, 1]]))
    assert scores[:, 1].tolist() == [-12, 3]


def test_r6_scores_fill_32_bits():
    network = voters([[-(2**30), 2**30], [-(2**30), 2**30 - 1]], bias=[2**31 - 1, 0])
    assert_exact(network, np.array([[0, 0], [0, 1], [1, 0], [1, 1]]))


@pytest.mark.parametrize("family", ["xilinx", "ice40"])
def test_r7_the_lowest_index_wins_a_tie(family):
    table = [[3, 7, 7], [0, 0, 0], [-5, -2, -9], [1, 1, 2]]
    network = Network.from_arrays(Schema.uniform(2, range(3), bits=1), [[0, 1]], [table])
    scores, decisions = core_results(network, np.array([[0, 0], [1, 0], [0, 1], [1, 1]]), family=family)
    assert scores.tolist() == table
    assert decisions.tolist() == [1, 0, 1, 2]


@pytest.mark.parametrize("family", ["xilinx", "ice40"])
@pytest.mark.parametrize("n_classes", [2, 4, 5, 10, 17])
def test_r7_among_many_ties(n_classes, family):
    table = np.random.default_rng(n_classes).integers(-1, 2, (64, n_classes))
    network = Network.from_arrays(Schema.uniform(6, range(n_classes), bits=1), [range(6)], [table])
    assert_exact(network, np.arange(64)[:, None] >> np.arange(6) & 1, family=family)


def test_fewer_levels_between_registers_take_more_clocks():
    network = lut_network(60, 5)
    latencies = [NetworkCircuit(network, Options(levels=levels)).latency for levels in (0, 4, 2, 1)]
    assert 1 == latencies[0] < latencies[1] < latencies[2] < latencies[3]


def test_repeated_nodes_and_tests_and_constant_nodes_cost_nothing():
    def luts(thresholds, wiring, tables):
        schema = Schema.uniform(3, range(2))
        network = Network.from_arrays(schema, wiring, tables, votes=[1] * len(wiring), thresholds=thresholds)
        return NetworkCircuit(network, Options()).resources(scores=False).luts

    table = [0, 1, 1, 0, 1, 0, 0, 0]
    once = luts([[100]] * 3, [[0, 1, 2]], [table])
    assert once == luts([[100, 100]] * 3, [[0, 2, 4], [1, 3, 5], [0, 1, 2]], [table, table, [0] * 8]) > 3


def test_no_comparator_feeds_both_a_node_and_a_register():
    """Yosys would build it twice. x > 0 fills a clock, so the node that reads only x > 31 waits too."""
    nodes = [Node([0, 2], [0, 0, 0, 1], vote=0), Node([1, 2], [0, 1, 1, 0], vote=1)]
    network = Network(Schema.uniform(3, range(2)), Encoder.thermometer([[0], [31], [31]]), nodes)
    cells = NetworkCircuit(network, Options()).circuit._cells
    assert [cell.stage for cell in cells if cell.name.startswith("node")] == [1, 1]


@pytest.mark.parametrize(("count", "stage"), [(48, 0), (49, 1)])
def test_long_sums_get_a_register_at_the_port(count, stage):
    network = voters([[1, 0]] * count)
    assert {
        cell.stage for cell in NetworkCircuit(network, Options()).circuit._cells if cell.name.startswith("node")
    } == {stage}
    assert_exact(network, random_integers(network, 20))


def test_a_sample_too_wide_is_refused():
    network = Network.from_arrays(Schema.uniform(9000, range(2)), [[0]], [[0, 1]], votes=[0])
    with pytest.raises(LimitError, match=r"72,000 bits; the limit is 65,000.*--no-encoder"):
        NetworkCircuit(network, Options())
    assert len(NetworkCircuit(network.without_encoder(), Options()).sample) == 8


def test_too_much_to_add_is_refused():
    network = Network.from_arrays(
        Schema.uniform(1, range(1000), bits=1), [[0]] * 51, [[[0] * 1000, [2**18] * 1000]] * 51
    )
    with pytest.raises(LimitError, match="1,020,000 bits every clock; the limit is 1,000,000"):
        NetworkCircuit(network, Options())
