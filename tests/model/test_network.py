import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from ramnet import (
    Encoder,
    Input,
    InputError,
    LimitError,
    Network,
    Node,
    Projection,
    Schema,
    pack_results,
    pack_samples,
    unpack_results,
    unpack_samples,
)
from ramnet.files import write_files
from ramnet.network.labels import in_order
from tests.networks import random_integers, random_network

SCHEMA = Schema.uniform(2, [0, 1])
ENCODER = Encoder.thermometer([[5], [5]])
NODE = Node([0], [0, 1], vote=0)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Node([0, 1], [0, 1]), "needs 4 entries"),
        (lambda: Node([], [0]), "1 to 64 wires"),
        (lambda: Node([0], [0.5, 1]), "whole numbers"),
        (lambda: Node([0], [0, 2**31]), "32 bits"),
        (lambda: Node([0], [0, 2], hashes=[[1]]), "0 or 1"),
        (lambda: Node([0], [0, 1], hashes=[[2]]), "from 0 to 1"),
        (lambda: Encoder([0], [4], [0]), "tests must be"),
        (lambda: Network(SCHEMA, ENCODER, []), "no nodes"),
        (lambda: Network(SCHEMA, ENCODER, [NODE.rewired([2])]), "from 0 to 1"),
        (lambda: Network(SCHEMA, ENCODER, [NODE.rewired([-1])]), "from 0 to 1"),
        (lambda: Network(SCHEMA, ENCODER, [Node([0], [0, 1])]), "must vote"),
        (lambda: Network(SCHEMA, ENCODER, [Node([0], [0, 1], vote=2)]), "must vote"),
        (lambda: Network(SCHEMA, ENCODER, [NODE], [0]), "bias"),
        (lambda: Network(SCHEMA, ENCODER, [NODE], hidden=[[Node([0], [0, 2])]]), "hidden layer"),
        (lambda: Network(SCHEMA, Encoder([2], [0], [0]), [NODE]), "sources"),
        (lambda: Network(SCHEMA, Encoder([0], [0], [0], Projection([[2**60, 0]], [0])), [NODE]), "64 bits"),
        (lambda: Schema([Input("a"), Input("a")], [0, 1]), "appears 2 times"),
        (lambda: Schema.uniform(1, [0]), "only 1 class"),
        (lambda: Schema.uniform(1, range(1025)), "limit is 1,024"),
        (lambda: Schema.uniform(65_537, [0, 1]), "limit is 65,536"),
        (lambda: Schema.from_dict({"inputs": [{"name": "a", "width": 3}], "classes": [0, 1]}), "malformed"),
        (lambda: Input("a", bits=65), "1 to 64"),
        (lambda: Input("a", missing=256), "0 to 255"),
    ],
)
def test_what_is_wrong_is_refused_by_name(build, message):
    with pytest.raises(InputError, match=message):
        build()


def test_the_table_limit_can_be_changed(monkeypatch):
    monkeypatch.setenv("RAMNET_MAX_TABLE_GIB", "1e-10")
    with pytest.raises(LimitError, match="RAMNET_MAX_TABLE_GIB"):
        Network(SCHEMA, ENCODER, [NODE])


def test_a_network_does_not_change_with_the_arrays_it_was_built_from():
    table, bias = np.array([3, -1], dtype=np.int8), np.array([0, 0])
    network = Network.from_arrays(SCHEMA, [[0]], [table], votes=[0], bias=bias)
    table[:], bias[:] = 9, 9
    assert network.scores([[0, 0]]).tolist() == [[3, 0]]
    with pytest.raises(ValueError, match="read-only"):
        network.bias[0] = 1


def test_columns_are_found_by_name():
    network = Network(Schema([Input("Größe"), Input("b")], [0, 1]), ENCODER, [NODE])
    assert network.scores(pd.DataFrame({"other": [0], "b": [0], " GRÖSSE": [9]})).tolist() == [[1, 0]]
    with pytest.raises(InputError, match="'b' is missing"):
        network.scores(pd.DataFrame({"Größe": [1], "c": [1]}))
    with pytest.raises(InputError, match="appears 2 times"):
        network.scores(pd.DataFrame([[1, 2, 3]], columns=["Größe", "b", "b"]))
    with pytest.raises(InputError, match="has 3 columns"):
        network.scores(np.zeros((0, 3)))
    with pytest.raises(InputError, match="'b' takes numbers, but holds 'many'"):
        network.scores([[1, "many"]])


def test_numbers_that_label_a_frames_columns_are_matched_by_value():
    schema = Schema([Input("400"), Input("410.5")], [0, 1])
    assert schema.convert(pd.DataFrame({410.5: [2], 400: [1]})).integers.tolist() == [[1, 2]]
    assert schema.convert(pd.DataFrame([[1, 2]])).integers.tolist() == [[1, 2]]
    with pytest.raises(InputError, match="'400' is missing"):
        schema.convert(pd.DataFrame({410.5: [2], 401: [1]}))
    named_by_words = Schema([Input("a"), Input("b")], [0, 1])
    assert named_by_words.convert(pd.DataFrame({7: [1], 3: [2]})).integers.tolist() == [[1, 2]]


def test_a_selection_takes_the_whole_table():
    assert Schema.uniform(4, [0, 1]).select([3, 1]).convert(np.array([[1, 2, 3, 4]])).integers.tolist() == [[4, 2]]


@given(st.lists(st.sampled_from(["1", "01", "+1", "2", "10", "-3", "1e1", "NA", "nan", "b"]), min_size=1))
def test_class_order_does_not_depend_on_row_order(labels):
    assert in_order(labels) == in_order(reversed(labels))
    assert set(in_order(labels)) == set(labels)


@given(st.integers(0, 2**32))
def test_packing_and_pickling_lose_nothing(seed):
    network = random_network(seed)
    integers = random_integers(network, 9, seed)
    assert_array_equal(unpack_samples(network.schema, pack_samples(network.schema, integers)), integers)
    trace = network.trace(integers)
    results = unpack_results(pack_results(trace.scores, with_scores=True))
    assert_array_equal(results.scores, trace.scores)
    assert_array_equal(results.decisions, trace.decisions)
    assert_array_equal(network.without_encoder().scores(trace.bits[:, network.used_bits]), trace.scores)
    assert pickle.loads(pickle.dumps(network)) == network


def test_the_layout_of_a_sample():
    schema = Schema([Input("a", bits=12, signed=True), Input("b", bits=1), Input("c", bits=8)], [0, 1])
    assert pack_samples(schema, np.array([[-2, 1, 7]])).tolist() == [[0xFE, 0x0F, 1, 7]]
    assert unpack_samples(schema, np.array([[0xFE, 0xAF, 0xF1, 7]], np.uint8)).tolist() == [[-2, 1, 7]]
    assert pack_samples(Schema.uniform(9, [0, 1], bits=1), np.eye(9, dtype=int)[[1, 8]]).tolist() == [[2, 0], [0, 1]]
    with pytest.raises(InputError, match="outside"):
        pack_samples(schema, np.array([[2048, 0, 0]]))


def test_files_appear_together_or_not_at_all(tmp_path):
    (tmp_path / "a").write_text("old")
    (tmp_path / "b").mkdir()
    with pytest.raises(InputError, match="not a regular file"):
        write_files(tmp_path, {"a": "new", "b": "new"})
    with pytest.raises(InputError, match="cannot write"):
        write_files(tmp_path, {"a": "new", "c" * 300: "new"})
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a", "b"]
    assert (tmp_path / "a").read_text() == "old"
