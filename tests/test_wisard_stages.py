# amaranth: UnusedElaboratable=no
"""Sparse and bleached tables, and the outputs of WiSARD and ClusWiSARD, from the rules to every back end."""

import json

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from safetensors import safe_open

from ramnet import Encoder, InputError, LimitError, Network, Node, Schema
from ramnet.stages import BestCluster, Bleaching, DenseTable, SparseTable
from ramnet_hdl import Options, ParallelCore, estimate
from ramnet_sim import prove, verify
from ramnet_sim.export.description import describe
from ramnet_sim.vectors import directed
from tests.fuzz.models import parts_of, sealed
from tests.networks import random_integers, wisard_network
from tests.sim.test_export_c import assert_c_equals_the_reference

OUTPUTS = [None, Bleaching, BestCluster]
SEEDS = st.integers(0, 2**32)


def on_bits(n_bits, classes, nodes, output=None):
    return Network(Schema.uniform(n_bits, classes, bits=1), Encoder.thermometer([[0]] * n_bits), nodes, output=output)


def counted(n_wires, n_keys, levels, n_nodes=3, seed=0):
    """A WiSARD of three classes, and samples that its first node has keys for."""
    rng = np.random.default_rng(seed)
    X, nodes = rng.integers(2, size=(n_keys, n_wires * n_nodes), dtype=np.uint8), []
    for wires in np.arange(X.shape[1]).reshape(n_nodes, -1):
        keys = np.unique(Node(wires, SparseTable([], [0])).addresses(X))
        counts = np.vstack([rng.integers(levels + 1, size=(len(keys), 3)), [0, 0, 0]])
        nodes.append(Node(wires, SparseTable(keys, counts).bleached(levels)))
    return on_bits(X.shape[1], "abc", nodes, Bleaching(levels)), X


def answer_by_the_rules(network, bits):
    """R3 and R7 for one sample, in plain Python."""
    scores = network.bias.tolist()
    for node in network.nodes:
        address, kept = sum(int(bits[wire]) << place for place, wire in enumerate(node.wires)), node.table.kept
        rows = kept.matrix.tolist()
        is_sparse = isinstance(kept, SparseTable)
        row = dict(zip(kept.keys.tolist(), rows, strict=False)).get(address, rows[-1]) if is_sparse else rows[address]
        if node.table.levels:
            row = [count >= level for level in range(1, node.table.levels + 1) for count in row]
        for index, entry in zip(node.classes, row, strict=True):
            scores[index] += entry
    if isinstance(network.output, BestCluster):
        return scores, min(c for c, score in zip(network.output.owners, scores, strict=True) if score == max(scores))
    levels = np.reshape(scores, (-1, len(network.classes))).tolist()
    deciding = next((level for level in levels if level.count(max(level)) == 1), levels[0])
    return scores, deciding.index(max(deciding))


@given(SEEDS, st.sampled_from(OUTPUTS))
def test_the_reference_follows_the_rules(seed, output):
    network = wisard_network(seed, output, n_hidden=0)
    trace = network.trace_integers(random_integers(network, 40, seed)[:10])
    for bits, scores, decision in zip(trace.bits, trace.scores.tolist(), trace.decisions, strict=True):
        assert (scores, decision) == answer_by_the_rules(network, bits)


@given(SEEDS, st.sampled_from(OUTPUTS), st.sampled_from([0, 1, 65, 600]))
def test_the_engine_equals_the_reference(seed, output, count):
    network = wisard_network(seed, output)
    integers = np.resize(known := random_integers(network, 40, seed), (count, known.shape[1]))
    trace = network.trace_integers(integers)
    assert_array_equal(network.engine.scores(integers), trace.scores)
    assert_array_equal(network.engine.decide(integers), trace.decisions)
    assert_array_equal(network.engine.merits(integers), network.output.merits(trace.scores))


@pytest.mark.parametrize(("n_wires", "levels"), [(64, 300), (28, 2), (11, 40)])
def test_the_engine_with_many_keys_and_levels(n_wires, levels, monkeypatch):
    monkeypatch.setattr("ramnet.network.network.CHUNK_VALUES", 1)
    network, X = counted(n_wires, 1100, levels)
    X[::2, n_wires - 1] ^= 1
    scores, network = network.reference_scores(X), network.with_notes(temperature=1.0)
    assert len(set(network.output.deciding_levels(scores))) > 2
    assert_array_equal(network.scores(X), scores)
    assert_array_equal(network.decide(X), network.output.apply(scores))
    assert_array_equal(network.predict_proba(X), network.probabilities(scores))


@settings(max_examples=20)
@given(SEEDS, st.sampled_from(OUTPUTS))
def test_the_file_keeps_the_model(tmp_path_factory, seed, output):
    network, path = wisard_network(seed, output), tmp_path_factory.mktemp("file") / "m"
    network.save(path)
    loaded, integers = Network.load(path), random_integers(network, 40, seed)
    assert loaded == network and loaded.table_bits == network.table_bits
    assert_array_equal(loaded.reference_scores(integers), network.reference_scores(integers))


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("keys", lambda keys: keys[:-1], "'keys' is too short"),
        ("keys", lambda keys: keys[::-1], "keys must rise"),
        ("keys", lambda keys: keys + 1, "do not match its hash"),
        ("keys", lambda keys: keys.astype(np.uint64) << 20, "has no address"),
        ("sparse", lambda sparse: sparse[:-1], "truncated, altered"),
        ("sparse", lambda sparse: sparse * 0, "needs 4096 entries"),
        ("levels", lambda levels: levels + 1, "must vote for one of"),
        ("levels", lambda levels: levels.astype(np.int64) << 40, "do not match its hash"),
    ],
)
def test_a_damaged_file_is_refused(tmp_path, name, damage, message):
    counted(12, 5, 3)[0].save(path := tmp_path / "m")
    with safe_open(path, framework="numpy") as stored:
        metadata, tensors = stored.metadata(), safetensors.numpy.load(path.read_bytes())
    tensors[f"stage1.{name}"] = damage(tensors[f"stage1.{name}"]).copy()
    safetensors.numpy.save_file(tensors, tmp_path / "damaged", metadata=metadata)
    with pytest.raises(InputError, match=message):
        Network.load(tmp_path / "damaged")


def test_a_whole_file_with_too_many_levels_is_refused(tmp_path):
    parts = parts_of(counted(12, 5, 3)[0])
    parts["tensors"]["stage1.levels"] = parts["tensors"]["stage1.levels"].astype(np.int64) << 40
    (tmp_path / "m").write_bytes(sealed(parts))
    with pytest.raises(InputError, match="bleaching at so many levels"):
        Network.load(tmp_path / "m")


def test_the_json_export_has_keys_as_text_and_counts_with_their_levels():
    table = SparseTable([5, 2**64 - 1], [[0, 2], [7, 1], [0, 0]]).bleached(3)
    exported = json.loads(json.dumps(describe(on_bits(64, "ab", [Node(range(64), table)], Bleaching(3)))))
    [node] = exported["nodes"]
    assert (node["keys"], node["tables"], node["levels"]) == (["5", "f" * 16], [[0, 3, 0], [2, 1, 0]], 3)
    assert exported["output"] == {"kind": "bleaching", "levels": 3}


def test_the_c_export_equals_the_reference(tmp_path):
    assert_c_equals_the_reference(tmp_path, [wisard_network(seed, OUTPUTS[seed % 3]) for seed in range(9)])


@pytest.mark.parametrize("seed", range(6))
def test_the_parallel_core_is_proved(seed):
    network = wisard_network(seed, OUTPUTS[seed % 3], n_classes=2 + seed % 2, max_keys=6)
    options = Options(family=["ice40", "xilinx"][seed % 2], levels=seed % 4)
    assert prove(network, options=options).status == "proved"


def test_a_parallel_core_of_sparse_counts_passes_verify():
    report = verify(counted(12, 6, 3)[0], options=Options(scores=True), simulator="icarus", max_directed=200)
    assert report.vectors > 0 and report.mismatches == 0


def test_too_many_keys_for_a_parallel_core_are_refused_with_the_way_out():
    with pytest.raises(LimitError, match=r"keys have 115,200 bits.*--arch folded"):
        ParallelCore(counted(64, 600, 1)[0])
    assert estimate(counted(28, 40, 1)[0]).luts > 3 * estimate(counted(28, 8, 1)[0]).luts


def test_directed_vectors_hit_every_key_and_miss_one_by_each_bit():
    network, _ = counted(40, 30, 1)
    made = directed(network)
    for node in network.nodes:
        keys, addresses = set(node.table.keys.tolist()), set(node.addresses(made.integers).tolist())
        assert keys < addresses
        assert all(any(key ^ 1 << place in addresses - keys for key in keys) for place in range(40))
    assert made.coverage["near misses of keys"] == (120, 120)
    assert made.coverage["table entries"] == (3 * 31 * 3,) * 2
    assert directed(network, limit=5).coverage["near misses of keys"].hit < 120


def test_a_key_that_the_encoder_cannot_make_is_not_counted():
    keys = [0b01 << 20, 0b10 << 20, 0b11 << 20]  # The second is above 9 but not above 3.
    encoder, node = Encoder.thermometer([[0]] * 20 + [[3, 9]]), Node(range(22), SparseTable(keys, [1, 2, 3, 0]), vote=1)
    assert directed(Network(Schema.uniform(21, "ab"), encoder, [node])).coverage["table entries"] == (3, 3)


def test_directed_vectors_make_each_level_and_each_cluster_decide():
    counts = np.random.default_rng(0).integers(6, size=(12, 4, 3))
    nodes = [Node([2 * i, 2 * i + 1], DenseTable(each).bleached(4)) for i, each in enumerate(counts)]
    made = directed(on_bits(24, "abc", nodes, Bleaching(4)))
    assert set(Bleaching(4).deciding_levels(made.scores)) == {0, 1, 2, 3, 4}
    assert made.coverage["deciding levels"] == (5, 5)
    nodes = [Node([2 * i, 2 * i + 1], np.pad(each, [(0, 0), (0, 1)])) for i, each in enumerate(counts)]
    assert directed(on_bits(24, "ab", nodes, BestCluster([1, 0, 1, 0]))).coverage["winning clusters"] == (3, 4)
