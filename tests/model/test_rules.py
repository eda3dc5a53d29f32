"""A test for each rule of the integer model, and for the faults that users of similar tools meet."""

import math
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from ramnet import Encoder, Input, InputError, LimitError, Network, Node, Projection, Schema, Test
from ramnet.schema_fitting import fit_schema
from tests.networks import random_integers, random_network


def both(network, X):
    """The scores, which the engine and the reference must agree on."""
    scores = network.scores(X)
    assert_array_equal(scores, network.trace(X).scores)
    return scores.tolist()


def bits_of(encoder, X, **rule):
    """The encoder's bits, each shown as a class's score."""
    nodes = [Node([bit], [0, 1], vote=bit) for bit in range(len(encoder))]
    schema = Schema.uniform(len(X[0]), range(len(encoder) + 1), **rule)
    return [row[:-1] for row in both(Network(schema, encoder, nodes), X)]


@pytest.mark.parametrize(
    ("values", "bits", "signed"),
    [
        ([0, 1], 1, False),
        ([0, 255], 8, False),
        ([0, 256], 16, False),
        ([-128, 127], 8, True),
        ([-1, 128], 16, True),
        ([0, 2**32], 64, False),
        ([2**53 + 1, 2**64 - 1], 64, False),
        ([-(2**63), 2**53 + 1], 64, True),
    ],
)
def test_r1_integers_pass_unchanged_in_the_smallest_width(values, bits, signed):
    for X in [[v] for v in values], pd.DataFrame({"a": values}), pd.DataFrame({"a": values}).to_numpy():
        schema = fit_schema(X, [0, 1])
        assert (schema.inputs[0].bits, schema.inputs[0].signed) == (bits, signed)
        assert schema.convert(X).integers.ravel().tolist() == values


def test_r1_one_bit_only_when_every_column_is_binary():
    assert [rule.bits for rule in fit_schema([[0, 1], [1, 2]], [0, 1]).inputs] == [8, 8]
    assert [rule.bits for rule in fit_schema(np.array([[0.0, 1], [1, 0]]), [0, 1]).inputs] == [1, 1]


def test_r1_large_integers_keep_their_last_digit_beside_reals_and_signed_columns():
    X = pd.DataFrame({"u": np.array([2**64 - 1, 2**64 - 2], np.uint64), "s": [-1, 2], "r": [0.5, 0.25]})
    assert fit_schema(X, [0, 1]).convert(X).integers[:, :2].tolist() == [[2**64 - 1, -1], [2**64 - 2, 2]]


@given(st.floats(), st.integers(-70, 70), st.sampled_from([2, 8, 12, 53, 54, 64]), st.booleans(), st.booleans())
def test_r1_reals_round_down_and_saturate(x, fraction_bits, bits, signed, own_code):
    rule = Input(
        "x", kind="real", bits=bits, signed=signed, fraction_bits=fraction_bits, missing=None if own_code else 1
    )
    if math.isnan(x):
        expected = rule.fill, 0, 1
    else:
        unbounded = x if math.isinf(x) else math.floor(Fraction(x) * Fraction(2) ** fraction_bits)
        kept = min(max(unbounded, rule.lowest), rule.ceiling)
        expected = kept, kept != unbounded, 0
    for dtype in float, object:
        converted = rule.convert(np.array([x], dtype=dtype))
        assert (int(converted.integers[0]), converted.saturated, converted.filled) == expected


def test_r1_integers_saturate_and_are_counted():
    converted = Schema.uniform(2, [0, 1], bits=12).convert(np.array([[-1, 4095], [4096, 7]]))
    assert (converted.integers.tolist(), converted.saturated) == ([[0, 4095], [4095, 7]], 2)


def test_r1_categories_keep_a_code_for_the_unseen_and_for_gaps():
    schema = fit_schema(pd.DataFrame({"c": ["b", "a", None], "d": ["x", "x", "y"]}), [0, 1, 0])
    converted = schema.convert(pd.DataFrame({"d": ["y", None, "z"], "c": [" A", "new", None]}))
    assert converted.integers.tolist() == [[0, 1], [2, 2], [255, 2]]
    assert (converted.filled, converted.unseen) == (2, 2)


def test_r1_a_gap_has_its_own_code_only_where_training_had_one():
    schema = fit_schema(np.array([[255, 3], [np.nan, 5], [0, 200]]), [0, 1, 0])
    assert schema.convert([[None, None], [1e9, 0]]).integers.tolist() == [[65535, 5], [65534, 0]]


@pytest.mark.parametrize("outlier", [1e6, 1e30, -1e300, np.inf])
@pytest.mark.parametrize("offset", [0, 1e7])
def test_r1_one_outlier_costs_no_resolution(outlier, offset):
    X = np.append(offset + np.linspace(0.001, 0.1, 100), outlier)[:, None]
    assert len(np.unique(fit_schema(X, [0, 1]).convert(X).integers)) == 101


def test_r2_above_is_strict():
    assert bits_of(Encoder.thermometer([[5]]), [[4], [5], [6]]) == [[0], [0], [1]]


def test_r2_a_negative_threshold_rounds_down():
    schema = Schema.uniform(1, [0, 1], signed=True)
    network = Network.from_arrays(schema, [[0]], [[0, 1]], votes=[1], thresholds=[[-0.5]])
    assert both(network, [[-1], [0]]) == [[0, 0], [0, 1]]


def test_r2_thresholds_may_lie_outside_the_type():
    assert bits_of(Encoder.thermometer([[-1, 255, 300]]), np.arange(256)[:, None]) == [[1, 0, 0]] * 256


def test_r2_equality_and_bits_of_twos_complement():
    encoder = Encoder([0] * 4, [Test.EQUAL, Test.BIT, Test.BIT, Test.BIT], [-2, 0, 1, 40])
    assert bits_of(encoder, [[-2], [1]], signed=True) == [[1, 0, 1, 1], [0, 1, 0, 0]]


def test_r2_the_projection_rounds_down():
    encoder = Encoder([0, 0], [Test.EQUAL] * 2, [-2, 1], Projection([[1, -2]], [1], shift=1))
    assert bits_of(encoder, [[0, 2], [2, 0]]) == [[1, 0], [0, 1]]


def test_r3_the_first_wire_is_the_lowest_address_bit():
    network = Network.from_arrays(
        Schema.uniform(3, [0, 1], bits=1), [[2, 0], [1]], [[0, 1, 2, 3], [0, 7]], votes=[0, 1]
    )
    assert both(network, [[0, 0, 1], [1, 1, 0]]) == [[1, 0], [2, 7]]


def test_r3_a_hashed_node_ands_its_hashes():
    node = Node([0, 1], [0, 1, 0, 1], vote=0, hashes=[[1, 2], [3, 1]])
    network = Network(Schema.uniform(2, [0, 1], bits=1), Encoder.thermometer([[0], [0]]), [node])
    # The hashes of 00, 10, 01 and 11 are (0, 0), (1, 3), (2, 1) and (3, 2).
    assert [row[0] for row in both(network, [[0, 0], [1, 0], [0, 1], [1, 1]])] == [0, 1, 0, 0]


def test_r4_a_hidden_layer_reads_the_one_before():
    hidden = [([[0, 1], [0, 1]], [[0, 1, 1, 1], [1, 1, 1, 0]])]
    xor = Network.from_arrays(Schema.uniform(2, [0, 1], bits=1), [[0, 1]], [[0, 0, 0, 1]], votes=[1], hidden=hidden)
    assert xor.predict([[0, 0], [1, 0], [0, 1], [1, 1]]).tolist() == [0, 1, 1, 0]


def test_r5_a_node_votes_for_one_class_or_for_all():
    tables = [[[1, -2, 3], [4, 5, -6]], [0, 1]]
    network = Network.from_arrays(Schema.uniform(1, "abc", bits=1), [[0], [0]], tables, votes=[None, 2])
    assert both(network, [[0], [1]]) == [[1, -2, 3], [4, 5, -5]]
    assert network.trace([[1]]).votes.tolist() == [[[4, 5, -6], [0, 0, 1]]]


def test_r6_scores_reach_the_ends_of_their_range():
    schema = Schema.uniform(1, [0, 1], bits=1)
    network = Network.from_arrays(schema, [[0]] * 67, [[0, 1]] * 64 + [[1, -4]] * 3, votes=[0] * 64 + [1] * 3)
    assert both(network, [[1]]) == [[64, -12]]
    assert network.score_ranges == [(0, 64), (-12, 3)]


def test_r6_scores_past_32_bits_are_refused():
    schema = Schema.uniform(1, [0, 1], bits=1)
    assert both(Network.from_arrays(schema, [[0]], [[0, 1]], votes=[0], bias=[2**31 - 2, 0]), [[1]]) == [[2**31 - 1, 0]]
    with pytest.raises(LimitError, match="32 bits"):
        Network.from_arrays(schema, [[0]], [[0, 1]], votes=[0], bias=[2**31 - 1, 0])


@pytest.mark.parametrize(("scores", "winner"), [([3, 7, 7], 1), ([0, 0, 0], 0), ([-5, -2, -9], 1)])
def test_r7_the_lowest_index_wins_a_tie(scores, winner):
    network = Network.from_arrays(Schema.uniform(1, range(3)), [[0]], [[0, 0]], votes=[0], bias=scores)
    assert network.decide([[0]]).tolist() == network.trace([[0]]).decisions.tolist() == [winner]


def test_r7_classes_are_in_order_of_value_or_else_of_text():
    X = [[0], [1], [2]]
    as_text, as_numbers = fit_schema(X, ["10", "2", "1"]), fit_schema(X, [10, 2, 1])
    assert (as_text.classes, as_numbers.classes) == (("1", "2", "10"), (1, 2, 10))
    assert as_text.hash == as_numbers.hash
    assert as_text.class_indices([10.0, 1]).tolist() == [2, 0]
    assert fit_schema(X, ["10", "2", "b"]).classes == ("10", "2", "b")
    with pytest.raises(InputError, match="in order"):
        Schema.uniform(1, [2, 1])


def test_r8_a_saved_model_gives_the_same_scores_and_bytes_in_another_process(tmp_path):
    network = random_network(4, projection=True, n_hidden=1, hashed=True, signed=True, shared=True)
    integers = random_integers(network, 50)
    network.save(tmp_path / "a")
    np.save(tmp_path / "x.npy", integers)
    program = (
        "import sys, numpy, ramnet; n = ramnet.Network.load('a'); n.save('b'); n.predict(numpy.load('x.npy'))\n"
        "print(n.scores(numpy.load('x.npy')).tolist()); assert 'sklearn' not in sys.modules"
    )
    printed = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True, capture_output=True, text=True)
    assert printed.stdout.strip() == str(network.scores(integers).tolist())
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


def test_r8_the_hash_covers_whatever_can_change_an_answer():
    schema, encoder, node = Schema.uniform(2, [0, 1]), Encoder.thermometer([[5], [5]]), Node([0], [0, 1], vote=0)
    network = Network(schema, encoder, [node])
    changed = [
        network.replace(schema=Schema.uniform(2, [0, 2])),
        network.replace(schema=Schema.uniform(2, [0, 1], missing=9)),
        network.replace(encoder=Encoder.thermometer([[6], [5]])),
        network.replace(encoder=Encoder.thermometer([[5], [5]], Projection(np.eye(2), [0, 1]))),
        network.replace(nodes=[node.rewired([1])]),
        network.replace(nodes=[Node([0], [1, 0], vote=0)]),
        network.replace(nodes=[Node([0], [0, 1], vote=1)]),
        network.replace(nodes=[Node([0], [0, 1], vote=0, hashes=[[0]])]),
        network.replace(bias=[0, 1]),
        network.replace(hidden=[[Node([0], [1, 0])]]),
    ]
    assert len({each.hash for each in [network, *changed]}) == len(changed) + 1
    assert network.replace(notes={"method": "by hand"}) == network
