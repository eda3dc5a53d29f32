# amaranth: UnusedElaboratable=no
"""The fixed folded core, in Amaranth's simulator."""

import random
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ramnet import Encoder, Input, InputError, LimitError, Network, Node, Schema, Test
from ramnet_hdl import Options
from ramnet_hdl.folded import Capacity, FoldedCore
from ramnet_hdl.folded.comparisons import Compare, comparison
from tests.hdl.folded_bench import FLAGGED, FoldedBench
from tests.networks import random_integers, random_network


def flat(seed, **features):
    return random_network(seed, projection=False, n_hidden=0, **features)


def assert_matches(network, integers, **options):
    assert FoldedBench(network, **options).run(integers) == network.reference_scores(integers).tolist()


@pytest.mark.parametrize("seed", range(24))
def test_every_score_equals_the_reference(seed):
    network = flat(seed, max_wires=4)
    options = {"lanes": [1, 2, 3, 8][seed % 4], "bus_width": [None, 8, 24, 32, 64, 512][seed // 4]}
    assert_matches(network, random_integers(network, 8, seed), scores=seed % 3 == 0, seed=seed, **options)


@pytest.mark.parametrize(
    ("widths", "bus_width"), [([1], None), ([1], 8), ([8], 64), ([3, 5, 8], 32), ([12, 16], None), ([24], 48)]
)
def test_samples_load_several_inputs_a_clock(widths, bus_width):
    network = flat(1, n_inputs=77, widths=widths, n_nodes=9, n_classes=3, hashed=False, max_wires=4)
    assert_matches(network, random_integers(network, 5), lanes=3, bus_width=bus_width)


@pytest.mark.parametrize(
    ("seed", "features", "options"),
    [
        (0, {"n_nodes": 1, "max_wires": 1}, {}),
        (1, {"n_nodes": 40, "max_wires": 1, "hashed": False}, {}),
        (2, {"n_nodes": 20, "max_wires": 3, "hashed": True}, {"lanes": 2}),
        (3, {"n_nodes": 20, "max_wires": 3, "hashed": False}, {"lanes": 8, "levels": 0}),
        (4, {"n_nodes": 3, "n_inputs": 40, "widths": [8]}, {"bus_width": 8}),
        (5, {"n_nodes": 3, "n_inputs": 20, "widths": [8, 16]}, {"lanes": 5, "family": "ice40"}),
    ],
)
def test_latency_and_interval_are_as_stated(seed, features, options):
    network = flat(seed, n_classes=3, **features)
    bench, integers = FoldedBench(network, pause=0, **options), random_integers(network, 7)
    assert bench.run(integers) == network.reference_scores(integers).tolist()
    assert bench.given_at[0] - bench.taken_at[0] == bench.core.latency
    assert {later - earlier for earlier, later in pairwise(bench.given_at)} == {bench.core.interval}


def test_speed_is_in_proportion_to_the_lanes():
    rng = np.random.default_rng(0)
    network = Network.from_arrays(
        Schema.uniform(784, range(10)), rng.integers(784, size=(400, 6)), np.ones((400, 64), int), votes=[0] * 400
    )
    assert [FoldedCore(network, lanes=lanes, bus_width=32).interval for lanes in (1, 2, 4, 8)] == [2400, 1200, 600, 300]


def test_results_wait_for_a_sink_that_is_closed_for_long():
    network = flat(3, n_nodes=5, max_wires=2)
    bench, integers = FoldedBench(network), random_integers(network, 6)
    bench.sink_open = False
    bench.send(integers)
    bench.wait(8 * bench.core.latency)
    bench.sink_open = True
    assert bench.receive(6) == network.reference_scores(integers).tolist()


@pytest.mark.parametrize("widths", [[8], [8, 32]])
def test_a_short_frame_is_flagged_and_tlast_passes_through(widths):
    network = flat(4, n_inputs=9, widths=widths, n_nodes=5, max_wires=3)
    bench, integers = FoldedBench(network, bus_width=16), random_integers(network, 4)
    bench.send(integers[:2], last=False)
    bench.send(integers[2:3])
    for beats in 1, 4:
        bench.send(integers[:1], beats=beats)
    bench.send(integers[3:])
    scores = network.reference_scores(integers).tolist()
    assert bench.receive(6) == [*scores[:3], FLAGGED, FLAGGED, scores[3]]
    assert bench.lasts == [0, 0, 1, 1, 1, 1]


def test_a_reset_at_any_clock_leaves_no_stale_result():
    network = flat(5, n_inputs=3, widths=[8], n_nodes=3, n_classes=2, hashed=False, max_wires=2)
    bench, integers = FoldedBench(network, bus_width=8, pause=0.1), random_integers(network, 4)
    for clocks in range(bench.core.latency + bench.core.interval):
        bench.send(integers[:3])
        bench.wait(clocks)
        bench.reset()
        assert bench.run(integers[3:]) == network.reference_scores(integers[3:]).tolist()
    bench.wait(2 * bench.core.latency)
    assert not bench.results


@given(st.integers(2, 64), st.booleans(), st.sampled_from([Test.ABOVE, Test.EQUAL, Test.BIT]), st.integers(0, 2**32))
def test_a_lanes_comparison_equals_the_encoders(bits, signed, test, seed):
    rng, rule = random.Random(seed), Input("x", bits=bits, signed=signed)
    ends = [rule.lowest, rule.highest, 0, rng.randint(rule.lowest, rule.highest)]
    operands = range(64) if test == Test.BIT else [end + step for end in ends for step in (-45, -1, 0, 1, 45)]
    values = [x for end in ends for x in (end - 1, end, end + 1) if rule.lowest <= x <= rule.highest]
    encoder = Encoder([0] * len(operands), [test] * len(operands), list(operands))
    expected = encoder.apply(np.array(values, dtype=object)[:, None])
    for column, operand in enumerate(operands):
        kind, held = comparison(rule, test, operand)
        assert -1 <= held < 2**bits
        held %= 2**bits
        for x, bit in zip(values, expected[:, column], strict=True):
            v = x - rule.lowest
            lane = {Compare.ABOVE: v > held, Compare.AT_MOST: v <= held, Compare.EQUAL: v == held}
            assert lane.get(kind, v & held != 0) == bit


def test_thresholds_at_and_past_the_ends_of_a_type():
    thresholds = [5, -1, 255, 300]
    nodes = [Node([bit], [0, 1], vote=bit) for bit in range(4)]
    network = Network(Schema.uniform(1, range(4)), Encoder.thermometer([thresholds]), nodes)
    results = FoldedBench(network).run(np.array([[0], [4], [5], [6], [255]]))
    assert results == [[0, 1, 0, 0]] * 3 + [[1, 1, 0, 0]] * 2


@pytest.mark.parametrize(
    ("test", "operand", "unread"), [(Test.ABOVE, -1, 5), (Test.ABOVE, 7, 3), (Test.BIT, 2, 2), (Test.EQUAL, 15, 0)]
)
def test_low_bits_that_no_test_reads_are_not_stored(test, operand, unread):
    schema = Schema([Input("a"), Input("b", bits=6, signed=True), Input("c", bits=1)], range(2))
    encoder = Encoder([0, 0, 1, 2], [Test.ABOVE, Test.ABOVE, test, Test.ABOVE], [63, 191, operand, 0])
    network = Network(schema, encoder, [Node([0, 1, 2], range(8), vote=0)])
    assert Capacity.of(network, Options(arch="folded")).unread_bits == unread
    assert_matches(network, random_integers(network, 30), pause=0)


@pytest.mark.parametrize(("count", "entry", "lanes"), [(64, 1, 8), (64, 1, 64), (3, -4, 2), (7, 1, 3), (5, -1, 5)])
def test_sums_reach_their_ends(count, entry, lanes):
    nodes = [Node([0], [0, entry], vote=1)] * count
    network = Network(Schema.uniform(1, range(2), bits=1), Encoder.thermometer([[0]]), nodes)
    assert FoldedBench(network, lanes=lanes).run(np.array([[1], [0]])) == [[0, count * entry], [0, 0]]


@pytest.mark.parametrize("bias", [[3, 7, 7], [0, 0, 0], [-5, -2, -9], [-(2**31), 2**31 - 1, 0]])
def test_the_lowest_class_wins_a_tie(bias):
    network = Network(Schema.uniform(1, range(3)), Encoder.thermometer([[0]]), [Node([0], [0, 0], vote=0)], bias)
    assert FoldedBench(network).run(np.array([[1]])) == [bias]  # The bench holds each decision to its scores.


def test_without_the_encoder_a_projection_can_stay_outside():
    network = random_network(2, projection=True, n_hidden=0, max_wires=3)
    integers = random_integers(network, 5)
    bits = network.trace_integers(integers).bits[:, network.used_bits]
    assert FoldedBench(network, encoder=False).run(bits) == network.reference_scores(integers).tolist()


@pytest.mark.parametrize(
    ("features", "options", "message"),
    [
        ({"projection": True}, {}, "projection.*--arch parallel"),
        ({}, {"lanes": 65}, "--lanes is 65; the limit is 64"),
        ({}, {"max_nodes": 9}, "Add --reloadable"),
        ({}, {"reloadable": True, "counter_bits": 2}, "Add --trainable"),
        ({}, {"reloadable": True, "max_nodes": 4}, "needs 5 nodes, but the core holds 4"),
        ({}, {"reloadable": True, "max_entry_bits": 33}, "the limit is 32"),
        ({}, {"trainable": True}, "--method ntuple"),
    ],
)
def test_what_cannot_be_folded_is_refused(features, options, message):
    network = random_network(0, **{"projection": False, "n_hidden": 0, "n_nodes": 5, "shared": False, **features})
    with pytest.raises(InputError, match=message):
        FoldedCore(network, **options)


@pytest.mark.parametrize("size", [{"max_tuple_size": 40}, {"max_nodes": 10**12}])
def test_too_much_memory_is_refused_before_any_is_taken(size):
    with pytest.raises(LimitError, match="the limit is 64 Mibit"):
        FoldedCore(flat(0, hashed=False), reloadable=True, **size)
