import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from ramnet import Encoder, InputError, Network, Node, Schema
from ramnet.network import Test as Comparison
from ramnet.stages import DenseTable
from tests.networks import random_integers, random_network


def check(network, n_samples, seed=0):
    integers = random_integers(network, n_samples, seed)
    assert_array_equal(network.scores(integers), network.reference_scores(integers), strict=True)


@settings(max_examples=250)
@given(st.integers(0, 2**32), st.sampled_from([0, 1, 63, 64, 65, 200, 513]))
def test_engine_equals_reference(seed, n_samples):
    check(random_network(seed), n_samples, seed)


@pytest.mark.parametrize("n_inputs", [1, 15, 16, 17, 50])
def test_byte_inputs_of_every_tile_width(n_inputs):
    check(random_network(n_inputs, n_inputs=n_inputs, widths=[8], projection=False, n_hidden=0, n_nodes=40), 700)


@pytest.mark.parametrize("n_classes", [16, 17, 40, 300])
@pytest.mark.parametrize("signed", [False, True])
def test_many_classes(n_classes, signed):
    check(
        random_network(3, n_classes=n_classes, n_nodes=30, shared=True, hashed=True, signed=signed, max_wires=10), 130
    )


@pytest.mark.parametrize("n_nodes", [255, 256, 5000])
def test_counts_pass_a_byte(n_nodes):
    nodes = [Node([0], [0, 1], vote=1), Node([0, 0], [0, 0, 0, 1], vote=0)] * n_nodes
    network = Network(Schema.uniform(1, [0, 1]), Encoder.thermometer([[5]]), nodes)
    assert network.scores([[5], [6]]).tolist() == [[0, 0], [n_nodes, n_nodes]]


@given(st.integers(0, 2**32), st.sampled_from([1, 2, 8, 31, 32]))
def test_single_wires_of_any_weight(seed, bits):
    rng = np.random.default_rng(seed)
    tables = rng.integers(-(2 ** (bits - 1)), 2 ** (bits - 1), (min(2 ** (32 - bits), 70), 2, 3))
    nodes = list(map(Node, rng.integers(4, size=(len(tables), 1)), tables))
    check(Network(Schema.uniform(2, "abc"), Encoder.thermometer([[63, 127]] * 2), nodes), 70, seed)


@given(st.integers(0, 2**32), st.integers(1, 8), st.sampled_from([0, None]), st.sampled_from(list(Comparison)))
def test_bytes_that_r1_saturates(seed, bits, missing, test):
    rng = np.random.default_rng(seed)
    schema = Schema.uniform(1, [0, 1], bits=bits, missing=0 if bits == 1 else missing)
    operands = np.arange(bits) if test in (Comparison.BIT, Comparison.MEMBER) else np.arange(-3, 2) + 2**bits
    encoder = Encoder([0] * len(operands), [test] * len(operands), operands)
    network = Network(schema, encoder, [Node([bit], rng.integers(99, size=(2, 2))) for bit in range(len(encoder))])
    table = np.arange(256, dtype=np.uint8)[:, None]
    assert_array_equal(network.scores(table), network.trace(table).scores)
    assert_array_equal(network.decide(table), network.trace(table).scores.argmax(axis=1))


@given(st.integers(0, 2**32), st.integers(1, 9), st.sampled_from([2, 3, 17]))
def test_a_table_made_from_packed_bits_equals_a_plain_one(seed, n_wires, n_classes):
    rng = np.random.default_rng(seed)
    table = rng.random((1 << n_wires, n_classes)) < rng.choice([0, 0.002, 0.5, 0.998, 1], n_classes)
    packed = DenseTable.from_packed(np.packbits(table, bitorder="little"), len(table), n_classes)
    np.testing.assert_equal(vars(packed), vars(DenseTable(table)))


def test_partial_sums_may_pass_32_bits():
    nodes = [Node([0], [2**31 - 2, 2**31 - 1], vote=0)] * 2
    network = Network(Schema.uniform(1, [0, 1]), Encoder.thermometer([[5]]), nodes, [-(2**31), 0])
    assert network.scores([[5], [6]]).tolist() == [[2**31 - 4, 0], [2**31 - 2, 0]]


def test_chunks_threads_and_layouts_agree(monkeypatch):
    monkeypatch.setattr("ramnet.network.network.CHUNK_VALUES", 1)
    network = random_network(5, widths=[8], n_inputs=20)
    integers = random_integers(network, 1500)
    expected = network.reference_scores(integers)
    for n_jobs in (1, 3):
        assert_array_equal(network.scores(np.asfortranarray(integers), n_jobs=n_jobs), expected)
    with ThreadPoolExecutor(2) as pool:
        for scores in pool.map(network.scores, [integers] * 4):
            assert_array_equal(scores, expected)
    assert integers.flags.writeable


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_engine_works_in_a_forked_child():
    network = random_network(1)
    integers = random_integers(network, 9)
    expected = network.scores(integers)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(network.scores, [integers]).get(300), expected)


def test_engine_is_right_on_a_processor_without_wide_vectors():
    program = (
        "from tests.model.test_engine import check, random_network\n"
        "for seed in range(12): check(random_network(seed, widths=[1, 3, 7], n_inputs=20, projection=False), 600)"
    )
    environment = os.environ | {"NUMBA_CPU_NAME": "generic"}
    subprocess.run([sys.executable, "-c", program], env=environment, cwd=Path(__file__).parents[2], check=True)


def test_engine_refuses_rows_of_another_length():
    with pytest.raises(InputError, match="samples, 5"):
        random_network(0, n_inputs=5).engine.scores(np.zeros((2, 4), dtype=np.uint8))
