# amaranth: UnusedElaboratable=no
"""Hidden layers and sparse tables in the folded core, in Amaranth's simulator."""

import random
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from ramnet import Encoder, InputError, LimitError, Network, Node, Schema
from ramnet.stages import BloomTable, SparseTable, Value
from ramnet_hdl import Options, StreamCore, render
from ramnet_hdl.driver import Update
from ramnet_hdl.folded import Capacity, Device, FoldedCore, Status, cuckoo, load_writes, room_for
from ramnet_sim.folded.check import scrambled
from ramnet_sim.shipped import Shipped
from tests.hdl.folded_bench import FoldedBench
from tests.networks import random_integers, random_network, random_signal_network, with_sets

SCHEMA = Schema.uniform(9, "abc", bits=1)
BITS = Encoder.thermometer([[0]] * 9)
SAMPLES = np.random.default_rng(0).integers(2, size=(6, 9))


def layered(sizes, n_wires, seed=0):
    """Each node is the parity of its wires, or its inverse, so that a wrong bit goes on to the scores.

    A layer's first wire reads the last node of the layer before, which is the least time that a bit is given.
    """
    rng, n_bits, layers = np.random.default_rng(seed), len(BITS), []
    parity = np.bitwise_count(np.arange(1 << n_wires)) % 2
    for size in sizes:
        wiring = np.resize(np.arange(n_bits)[::-1], (size, n_wires))
        layers.append([Node(wires, parity ^ rng.integers(2)) for wires in wiring])
        n_bits = size
    *hidden, last = layers
    nodes = [Node(node.wires, node.table.entries * (1 + i % 7), vote=i % 3) for i, node in enumerate(last)]
    return Network(SCHEMA, BITS, nodes, [1, 0, -1], hidden)


def with_sparse_tables(network, integers, seed, max_wires=64):
    """Most nodes get other wires, and a table whose keys are some of the samples' addresses and near misses of all."""
    rng, draw, layers = random.Random(seed), np.random.default_rng(seed), []
    bits = network.after_front_end().encoder.apply(network.front_end.apply(integers) if network.front_end else integers)
    for layer in network.layers:
        nodes = []
        for node in layer:
            if not nodes or rng.random() < 0.7:
                n_wires = min(rng.choice([1, 2, 3, 5, 31, 33, 64]), max_wires)
                wires = [rng.randrange(bits.shape[1]) for _ in range(n_wires)]
                seen = Node(wires, SparseTable([], [0])).addresses(bits).tolist()
                keys = {each for each in seen if rng.random() < 0.6}
                keys |= {each ^ 1 << rng.choice([0, n_wires - 1, rng.randrange(n_wires)]) for each in seen}
                shape = len(keys) + 1, *node.table.shape[1:]
                entries = draw.integers(node.table.lowest.min(), node.table.highest.max() + 1, shape)
                node = Node(wires, SparseTable(sorted(keys), entries), vote=node.vote)
            nodes.append(node)
        layers.append(nodes)
        bits = np.column_stack([node.table.read(node.addresses(bits))[:, 0] for node in nodes])
    return network.replace(hidden=layers[:-1], nodes=layers[-1])


def assert_runs(bench, network, integers=SAMPLES):
    assert bench.run(integers) == network.reference_scores(integers).tolist()


@settings(max_examples=8)
@given(st.lists(st.sampled_from([1, 2, 3, 5, 8, 9]), min_size=2, max_size=4), st.integers(1, 7), st.integers(1, 5))
@example([33, 32, 3], 1, 3)
@example([4, 4, 4], 7, 1)
@example([4, 4, 4], 6, 4)
def test_hidden_layers_of_any_size_equal_the_reference_at_the_stated_pace(sizes, n_wires, lanes):
    network = layered(sizes, n_wires)
    bench = FoldedBench(network, lanes=lanes, pause=0)
    assert_runs(bench, network, SAMPLES[:4])
    assert bench.given_at[0] - bench.taken_at[0] == bench.core.latency
    assert {later - earlier for earlier, later in pairwise(bench.given_at)} == {bench.core.interval}


@settings(max_examples=8)
@given(st.integers(0, 10**6), st.integers(0, 2), st.booleans(), st.integers(1, 3))
def test_any_mix_of_layers_and_tables_equals_the_reference(seed, n_hidden, sparse, lanes):
    network = random_network(seed, projection=False, n_hidden=n_hidden, n_nodes=3, n_classes=3, max_wires=3)
    network = with_sets(network, seed) if seed % 3 == 0 else network
    integers = random_integers(network, 5, seed)
    if sparse or not n_hidden:
        network = with_sparse_tables(network, integers, seed, 5 if n_hidden else 64)
    assert_runs(FoldedBench(network, lanes=lanes, seed=seed), network, integers)


def test_an_address_that_differs_from_a_key_in_any_one_of_64_bits_is_not_found():
    """With one key there are four rows, so most of these addresses meet its row."""
    key = 0x8000_0001_F0F0_1234
    node = Node(range(64), SparseTable([key], [5, -2]), vote=0)
    schema = Schema.uniform(64, targets=["y"], bits=1)
    network = Network(schema, Encoder.thermometer([[0]] * 64), [node], output=Value([0]))
    bits = np.array([key >> place & 1 for place in range(64)])
    assert FoldedBench(network, pause=0).run(np.vstack([bits, bits ^ np.eye(64, dtype=int)])) == [[5]] + [[-2]] * 64


@pytest.mark.parametrize("keys", [[], [0], [3], [0, 1, 2], [0, 1, 2, 3]])
def test_a_sparse_table_may_have_no_address_or_all(keys):
    network = Network(SCHEMA, BITS, [Node([0, 1], SparseTable(keys, np.arange(len(keys) + 1) + 3), vote=1)])
    assert_runs(FoldedBench(network, pause=0), network, np.pad([[0, 0], [1, 0], [0, 1], [1, 1]], [(0, 0), (0, 7)]))


@given(st.integers(0, 2**32), st.sampled_from([2, 3, 4, 5, 9, 12]), st.sampled_from(["random", "run", "few ones"]))
def test_a_table_that_is_as_full_as_allowed_gives_each_key_a_row_that_a_lane_reads(seed, address_bits, kind):
    rng, count = np.random.default_rng(seed), cuckoo.most_keys(address_bits)
    keys = {
        "random": lambda: rng.integers(2**64, size=count, dtype=np.uint64),
        "run": lambda: np.arange(count, dtype=np.uint64) << int(rng.integers(50)),
        "few ones": lambda: np.bitwise_or.reduce(1 << rng.integers(64, size=(3, count), dtype=np.uint64)),
    }[kind]()
    keys = np.unique(keys)
    rows = cuckoo.place(SparseTable(keys, np.arange(len(keys) + 1)), 64, cuckoo.READS)
    assert len(rows.keys) <= 1 << address_bits and not rows.hashes[0].any() and rows.entries[0] == len(keys)
    ones = (keys[:, None] >> np.arange(64, dtype=np.uint64) & 1).astype(int)
    read = np.bitwise_xor.reduce(ones[:, None] * rows.hashes[1:], axis=2) ^ cuckoo.FIRST_ROW
    found = np.where(rows.keys[read] == keys[:, None], rows.entries[read, 0], -1).max(axis=1, initial=-1)
    assert found.tolist() == list(range(len(keys)))


FLAT, DEEP, WIDE = layered([4], 2), layered([3, 1, 2, 3], 2), layered([7, 2], 3, seed=1)
SPARSE = with_sparse_tables(layered([2, 3], 2), SAMPLES[:3], seed=3, max_wires=5)
BLOOM = FLAT.replace(nodes=[Node([0, 4, 8], BloomTable([1, 0, 1, 1], [[1, 2, 3], [2, 2, 1]]), vote=2)])


@pytest.mark.parametrize(("models", "lanes"), [([FLAT, DEEP, WIDE], 3), ([FLAT, SPARSE, BLOOM], 2), ([SPARSE], 1)])
def test_a_reloadable_core_runs_models_of_other_depths_and_tables(models, lanes):
    first = models[0]
    bench = FoldedBench(first, reloadable=True, lanes=lanes, pause=0, **room_for(*models))
    device = Device(bench, SCHEMA)
    assert device.capacity == bench.core.capacity and bench.read([0]) == [int.from_bytes(b"RAM4")]
    assert_runs(bench, first)
    for network in *models[1:], scrambled(first):
        if network is models[-1]:
            device.load_update(Update.from_bytes(Update.of(network, device.capacity).to_bytes()))
        else:
            device.load(network)
        assert device.status() == Status(True, False, network.hash)
        assert_runs(bench, network)


@given(st.lists(st.integers(1, 20), min_size=1, max_size=4), st.integers(1, 9))
def test_room_for_hidden_nodes_holds_them_however_they_are_shared_among_layers(sizes, lanes):
    room = {"max_hidden_nodes": sum(sizes), "max_hidden_layers": len(sizes)}
    Capacity.of(FLAT, Options(arch="folded", reloadable=True, lanes=lanes, **room)).check(layered([*sizes, 4], 2))


def test_a_reset_at_any_clock_leaves_no_stale_hidden_bit():
    bench = FoldedBench(DEEP, lanes=3, pause=0)
    for clocks in range(0, bench.core.latency, 3):
        bench.send(SAMPLES[:2])
        bench.wait(clocks)
        bench.reset()
        assert_runs(bench, DEEP, SAMPLES[2:3])


def test_the_manifest_and_the_documents_give_the_capacity():
    manifest, files = render(SPARSE, options := Options(name="net", arch="folded", reloadable=True))
    capacity = Capacity.of(SPARSE, options)
    assert Shipped(SPARSE, manifest, "").capacity == capacity
    assert f"#define NET_KEY_BITS {capacity.tuple_size}" in files["net_registers.h"]
    assert f"#define NET_HIDDEN_ROUNDS {capacity.hidden_rounds}" in files["net_registers.h"]
    assert "## Hidden layers" in files["net_registers.md"] and "## Sparse tables" in files["net_registers.md"]


ONE_BIT = Network(SCHEMA, BITS, [Node([0], [[0, 1, 0], [1, 0, 0]])])
ONE_KEY = ONE_BIT.replace(nodes=[Node([0], SparseTable([1], [[0, 1, 0], [1, 0, 0]]))])
ONE_HIDDEN = ONE_BIT.replace(hidden=[[Node([0], [1, 0])]])


@pytest.mark.parametrize(
    ("network", "options", "message"),
    [
        (ONE_HIDDEN, {"trainable": True}, "has hidden layers. Use --reloadable"),
        (ONE_KEY, {"trainable": True}, "sparse tables.*--reloadable"),
        (ONE_BIT, {"trainable": True, "max_keys": 5}, "Drop --max-hidden-nodes and --max-keys"),
        (ONE_KEY, {"max_keys": 5}, "--max-keys sizes a reloadable core"),
        (ONE_BIT, {"reloadable": True, "max_hidden_layers": 2}, "Add --max-hidden-nodes"),
        (DEEP, {"reloadable": True, "max_hidden_layers": 2}, "--max-hidden-nodes 6 --max-hidden-layers 3"),
        (ONE_BIT, {"reloadable": True, "max_keys": 10**30}, "the limit is 64 Mibit"),
        (ONE_BIT, {"reloadable": True, "max_hidden_nodes": 10**12}, "the limit is 64 Mibit"),
    ],
)
def test_a_core_that_cannot_be_built_is_refused(network, options, message):
    with pytest.raises(InputError, match=message):
        FoldedCore(network, **options)


@pytest.mark.parametrize(
    ("network", "kind", "message"),
    [
        (ONE_KEY, "reloadable", "--max-keys 1"),
        (ONE_HIDDEN, "reloadable", "--max-hidden-nodes 1 --max-hidden-layers 1"),
        (ONE_KEY, "trainable", "cannot add keys"),
        (ONE_HIDDEN, "trainable", "has hidden layers"),
    ],
)
def test_a_core_without_room_for_them_refuses_the_load(network, kind, message):
    with pytest.raises(InputError, match=message):
        load_writes(network, Capacity.of(ONE_BIT, Options(arch="folded", **{kind: True})))


def test_many_keys_are_folded_by_default_and_refuse_any_other_core(monkeypatch):
    assert Options().for_network(ONE_KEY).arch == "parallel"
    monkeypatch.setattr("ramnet_hdl.options.MAX_KEY_BITS", 0)
    assert Options().for_network(ONE_KEY, lanes=2) == Options(arch="folded", lanes=2)
    assert Options().for_network(ONE_HIDDEN).arch == "parallel"
    signal = random_signal_network(1, window=5, n_banks=1, n_pools=2)
    signal = with_sparse_tables(signal, random_integers(signal, 3), seed=0, max_wires=5)
    assert StreamCore(signal).options.voting == "folded"
    for network, fields in (ONE_KEY, {"arch": "parallel"}), (signal, {"voting": "parallel"}):
        with pytest.raises(LimitError, match=r"compares them all at once.*Use --arch folded"):
            Options().for_network(network, **fields)
    with pytest.raises(LimitError, match="so many keys need the folded core"):
        Options(interface="plain").for_network(ONE_KEY)
