# amaranth: UnusedElaboratable=no
"""Values, alarms and "unknown" in the parallel core, the stream core and the manifest."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from ramnet import Encoder, InputError, Network, Node, Schema
from ramnet.stages import Alarm, ClearLead, Value
from ramnet_hdl import Manifest, Options, ParallelCore, estimate, generate
from ramnet_hdl.folded import FoldedCore
from tests.hdl.benches import assert_exact, assert_verilog_exact, transfer
from tests.hdl.stream_bench import edge_for, expected, simulate
from tests.networks import random_integers, random_network, random_signal, random_signal_network, with_output, with_sets

OUTPUTS = [Value, Alarm, ClearLead]
SMALL = {"n_nodes": 5, "n_inputs": 3, "widths": [4, 8], "max_wires": 3, "projection": False, "n_hidden": 0}


@settings(max_examples=20)
@given(st.integers(0, 10**6), st.sampled_from(OUTPUTS), st.sampled_from(["xilinx", "ice40"]), st.integers(0, 3))
def test_the_parallel_core_equals_the_reference(seed, kind, family, levels):
    network = with_output(with_sets(random_network(seed, n_classes=2 + seed % 7, **SMALL), seed), kind, seed)
    assert_exact(network, random_integers(network, 20, seed), family=family, levels=levels)


def leads(n_classes, margins):
    """Input i is the score of class i, from -1 to 2. The last input picks one of four margins."""
    schema = Schema.uniform(n_classes + 1, range(n_classes), bits=2)
    encoder = Encoder(np.repeat(range(n_classes + 1), 2), [2] * (2 * n_classes + 2), [0, 1] * (n_classes + 1))
    tables = [[-1, 0, 1, 2]] * n_classes + [margins]
    nodes = [Node([2 * index, 2 * index + 1], table, vote=index) for index, table in enumerate(tables)]
    return Network(schema, encoder, nodes, [0] * (n_classes + 1), output=ClearLead())


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("margins", [*([each] * 4 for each in (-9, 0, 1, 3, 4, 64)), [0, 1, 2, 3], [-40, -1, 3, 17]])
def test_a_lead_is_judged_right_for_all_scores_and_any_margin(n_classes, margins):
    picks = range(len(set(margins)))
    assert_exact(leads(n_classes, margins), np.array(list(product(*[range(4)] * n_classes, picks))))


def test_the_verilog_equals_the_reference(tmp_path):
    networks = {f"core{i}": with_output(random_network(i, **SMALL), kind) for i, kind in enumerate(OUTPUTS)}
    assert_verilog_exact(tmp_path, {name: (each, random_integers(each, 30)) for name, each in networks.items()})


@pytest.mark.parametrize(("kind", "arch"), list(zip(OUTPUTS * 2, ["parallel"] * 3 + ["folded"] * 3, strict=True)))
def test_the_manifest_alone_reads_a_result(kind, arch, tmp_path):
    network = with_output(random_network(3, n_classes=3, **SMALL), kind)
    integers = random_integers(network, 20)
    generate(network, tmp_path, arch=arch, bus_width=32)
    manifest, trace = Manifest.find(tmp_path), network.trace_integers(integers)
    results = manifest.unpack(transfer(network, manifest.options, manifest.pack(integers), 20 * manifest.result_stride))
    assert (manifest.task, manifest.answers, manifest.targets) == (
        network.task,
        network.answers,
        network.schema.targets,
    )
    if kind is Value:
        assert_array_equal(manifest.predictions(results), trace.scores / 2.0 ** np.array(network.output.fraction_bits))
        assert (
            f"_fraction_bits_2 : integer := {manifest.fraction_bits[2]};"
            in (tmp_path / "ramnet_core_pkg.vhd").read_text()
        )
    else:
        assert network.answers[-1] in manifest.predictions(results)
        assert_array_equal(manifest.predictions(results), network.labels(trace.decisions))
    if kind is not ClearLead:
        assert_array_equal(results.scores, trace.scores)

    padding = bytes(manifest.result_stride - 4)
    with pytest.raises(InputError, match="is not below"):
        manifest.unpack(max(len(network.answers), 1).to_bytes(4, "little") + padding)
    with pytest.raises(InputError, match="result 0 is flagged"):
        manifest.predictions(manifest.unpack((1 << 16).to_bytes(4, "little") + padding))


@pytest.mark.parametrize(("core", "kind"), list(product([ParallelCore, FoldedCore], OUTPUTS)))
def test_scores_that_are_part_of_the_answer_are_always_on_the_port(core, kind):
    network = with_output(random_network(1, **SMALL), kind)
    assert len(core(network).results.payload.scores) == (0 if kind is ClearLead else network.n_scores)


@pytest.mark.parametrize(("kind", "voting"), list(product(OUTPUTS, ["parallel", "folded"])))
def test_the_stream_core_equals_the_reference(kind, voting):
    network = with_output(random_signal_network(2, window=4, hop=3, n_banks=0, n_pools=2), kind)
    edge, steps = edge_for(network, voting=voting, bus_width=32), random_signal(network.schema, 17)

    async def script(bench):
        bench.stalling = 0.5
        await bench.play(steps, [1] * len(steps), ends=True)
        assert (await bench.drain()).results == expected(network, steps, ends=True)

    simulate(edge, script)


def test_low_bits_that_are_always_zero_cost_nothing():
    rng, schema = np.random.default_rng(0), Schema.uniform(60, targets=["y"], bits=1)
    encoder, tables = Encoder.thermometer([[0]] * 60), rng.integers(-8, 8, (10, 64))

    def luts(shift):
        nodes = [Node(range(6 * i, 6 * i + 6), table << shift, vote=0) for i, table in enumerate(tables)]
        return estimate(Network(schema, encoder, nodes, [0], output=Value([0])), Options(interface="plain")).luts

    assert luts(7) == luts(0)
