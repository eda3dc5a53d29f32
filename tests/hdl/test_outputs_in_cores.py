# amaranth: UnusedElaboratable=no
"""Cores for an output that is not the highest score, and has more scores than classes."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from ramnet import BayesClassifier, InputError, Node
from ramnet.stages import HighestScore, Tanimoto
from ramnet_hdl import Options, ParallelCore, estimate, generate
from ramnet_hdl.folded import Capacity, Device, FoldedCore, can_fold, load_writes, register_map
from tests.hdl.benches import transfer
from tests.hdl.folded_bench import FoldedBench
from tests.networks import random_integers, tanimoto_network

NETWORK = tanimoto_network(6, n_classes=3, n_bits=9)
REWIRED = NETWORK.replace(nodes=[node.rewired([8 - node.wires[0]]) for node in NETWORK.nodes])
OTHER_SIZES = NETWORK.replace(output=Tanimoto([(size or 0) + 1 for size in NETWORK.output.template_sizes]))
HIGHEST = NETWORK.replace(nodes=[Node([0], [[0, 1, 0], [1, 0, 0]])], bias=[0, 0, 0], output=HighestScore())


def assert_runs(bench, network):
    """The bench holds each decision to what the output stage takes from the scores."""
    integers = random_integers(network, 8)
    assert bench.run(integers) == network.reference_scores(integers).tolist()


@pytest.mark.parametrize("seed", range(10))
def test_the_folded_core_equals_the_reference(seed):
    network = tanimoto_network(seed)
    assert_runs(FoldedBench(network, lanes=1 + seed % 3, levels=seed % 4, scores=seed % 2 == 0), network)


def test_slots_that_each_name_their_score():
    nodes = [Node(node.wires, node.table.matrix[:, i], vote=i) for node in NETWORK.nodes for i in range(4)]
    assert_runs(FoldedBench(NETWORK.replace(nodes=nodes), lanes=4, reloadable=True), NETWORK)


@pytest.mark.parametrize("arch", ["parallel", "folded"])
def test_the_manifest_and_the_bus_carry_every_score(arch, tmp_path):
    options, integers = Options(arch=arch, bus_width=24, scores=True), random_integers(NETWORK, 12)
    manifest = generate(NETWORK, tmp_path, options)
    results = manifest.unpack(transfer(NETWORK, options, manifest.pack(integers), 12 * manifest.result_stride))
    trace = NETWORK.trace_integers(integers)
    assert [field.name for field in manifest.result.fields[2:]] == NETWORK.score_names
    assert (trace.decisions != trace.scores[:, :3].argmax(axis=1)).any()
    assert_array_equal(results.scores, trace.scores)
    assert_array_equal(results.decisions, trace.decisions)


def test_a_reloadable_core_takes_a_model_with_the_same_output():
    bench = FoldedBench(NETWORK, reloadable=True, lanes=2, pause=0)
    device = Device(bench, NETWORK.schema)
    assert device.capacity == bench.core.capacity
    device.load(REWIRED, check=True)
    assert device.status().model_hash == REWIRED.hash != NETWORK.hash
    assert_runs(bench, REWIRED)


@pytest.mark.parametrize(("first", "second"), [(NETWORK, OTHER_SIZES), (NETWORK, HIGHEST), (HIGHEST, NETWORK)])
def test_a_model_with_another_output_is_refused_before_the_first_write(first, second):
    bench = FoldedBench(first, reloadable=True, max_nodes=9, pause=0)
    device, message = Device(bench, first.schema), f"{second.output.kind} output differs"
    clock = bench.clock
    with pytest.raises(InputError, match=message):
        device.load(second)
    with pytest.raises(InputError, match=message):
        load_writes(second, Capacity.of(first, bench.core.options))
    assert bench.clock == clock


def test_firmware_can_tell_the_output_from_the_header_and_the_registers():
    bench = FoldedBench(NETWORK, reloadable=True, name="net", pause=0)
    header, blocks = bench.core.files()["net_registers.h"], register_map(bench.core.capacity)
    words = ", ".join(f"0x{word:08X}u" for word in bench.read(blocks["output_hash"].addresses()))
    assert f"#define NET_OUTPUT_HASH {{{words}}}" in header and "#define NET_SCORES 4" in header
    assert bench.read([0]) == [int.from_bytes(b"RAM2")] and "#define NET_MAGIC 0x52414D32u" in header
    assert FoldedBench(HIGHEST, reloadable=True, pause=0).read([0]) == [int.from_bytes(b"RAM1")]


def test_a_core_cannot_learn_what_its_output_depends_on():
    with pytest.raises(InputError, match="Tanimoto output"):
        FoldedCore(NETWORK, trainable=True)


def test_a_fitted_estimator_serves_as_its_network(tmp_path):
    fit = BayesClassifier().fit(np.arange(20)[:, None], np.arange(20) // 10)
    assert generate(fit, tmp_path).hash == ParallelCore(fit).network.hash == fit.network_.hash
    assert can_fold(fit) and estimate(fit, arch="folded") == estimate(fit.network_, arch="folded")
    capacity = FoldedCore(fit, reloadable=True).capacity
    assert load_writes(fit, capacity) == load_writes(fit.network_, capacity)
