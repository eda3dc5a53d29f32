"""`prove` passes right cores of every shape, and no wrong one, however rare its fault."""

import json
import re
from itertools import product

import numpy as np
import pytest

from ramnet import CheckFailed, Encoder, Input, InputError, Network, Node, Projection, Schema, Test
from ramnet.files import write_files
from ramnet.stages import Alarm, ClearLead, Unsupported, Value
from ramnet.stages.encoder import set_operand
from ramnet_hdl import Options, generate, render, tools
from ramnet_sim import ProofFailed, prove, records
from ramnet_sim.export.vectors import vector_files
from ramnet_sim.proof import patterns
from ramnet_sim.samples import Vectors, load_integers
from ramnet_sim.shipped import Shipped
from ramnet_sim.signoff import faults
from ramnet_sim.signoff.cores import CORES, small_network
from tests.networks import random_image_network, random_network, tanimoto_network, with_output, with_sets

SMALL, PLAIN = small_network(), Options(interface="plain")
SHAPES = [
    ({"projection": True, "n_hidden": 0}, {"interface": "plain", "scores": True}),
    ({"n_hidden": 2, "hashed": True}, {"bus_width": 8, "family": "ice40", "levels": 1}),
    ({"widths": [8, 33, 64], "projection": False}, {"bus_width": 72, "scores": True, "levels": 0}),
    ({"widths": [1], "n_inputs": 13, "max_wires": 11, "hashed": False, "n_hidden": 0}, {}),
    ({"signed": True, "shared": True}, {"encoder": False, "family": "ecp5"}),
    ({"n_nodes": 65, "n_classes": 2, "signed": False, "n_hidden": 0}, {"family": "gowin"}),
]


@pytest.mark.parametrize(("seed", "shape", "options"), [(seed, *each) for seed, each in enumerate(SHAPES)])
def test_cores_of_every_shape_are_proved(seed, shape, options):
    network = random_network(seed, **{"n_nodes": 7, "n_classes": 3, "n_inputs": 5, "max_wires": 5, **shape})
    assert prove(network, options=Options(**options)).status == "proved"
    assert records.load(network, Options(**options), render(network, Options(**options))[1]["ramnet_core.v"])["prove"][
        "passed"
    ]


@pytest.fixture
def blind(monkeypatch):
    """Simulation sees only zeros, so that the solver and the algebra must find the fault."""
    samples = patterns.samples
    monkeypatch.setattr(patterns, "SAMPLES", 8)
    monkeypatch.setattr(patterns, "samples", lambda network: samples(network) * np.uint8(0))


def failure(network, rtl):
    with pytest.raises(ProofFailed) as failed:
        prove(network, rtl=rtl, output=rtl)
    return failed.value.proof


def assert_refuted(network, faulty, folder):
    faults.write_impostor(network, faulty, folder, PLAIN)
    proof = failure(network, folder)
    assert proof.status == "refuted", proof.reason
    sample = load_integers(proof.counterexample)
    assert (network.reference_scores(sample) != faulty.reference_scores(sample)).any()
    assert str(faulty.reference_scores(sample)[0].tolist()) in proof.reason


@pytest.mark.parametrize(
    "faulty", [faults.flipped_entry(SMALL, 5, 7), faults.swapped_wires(SMALL, 2), faults.raised_threshold(SMALL, 7)]
)
def test_a_wrong_table_wire_or_threshold_is_refuted(faulty, tmp_path, blind):
    assert_refuted(SMALL, faulty, tmp_path)


def test_a_reversed_tie_rule_is_refuted(tmp_path, blind):
    faults.write_reversed_ties(SMALL, tmp_path)
    [scores] = SMALL.reference_scores(load_integers(failure(SMALL, tmp_path).counterexample))
    assert (scores == scores.max()).sum() > 1


@pytest.mark.parametrize(
    ("output", "n_classes", "options"),
    [(Value, 3, {"bus_width": 16}), (Alarm, 2, {"family": "ice40"}), (ClearLead, 2, {}), (ClearLead, 5, {"levels": 0})],
)
def test_every_output_is_proved_behind_sets(output, n_classes, options):
    network = random_network(n_classes, n_nodes=7, n_classes=n_classes, n_inputs=5, max_wires=5, signed=True)
    assert prove(with_output(with_sets(network), output), options=Options(**options)).status == "proved"


def two_scores(output, limit):
    """Between them, the scores and their difference take every value around `limit`."""
    nodes = [Node([0, 1, 2], np.arange(-3, 5), vote=0)]
    schema = Schema.uniform(5, "ab" if output is ClearLead else (), targets=["y"] if output is Value else (), bits=1)
    if output is ClearLead:
        nodes.append(Node([3, 4], np.arange(4), vote=1))
    bias = {Value: [limit], Alarm: [0, limit], ClearLead: [0, 0, limit]}[output]
    return Network(
        schema, Encoder.thermometer([[0]] * 5), nodes, bias, output=Value([2]) if output is Value else output()
    )


@pytest.mark.parametrize(
    ("output", "limit", "decision", "said"),
    [
        (Alarm, -1, "s0 > s1", None),
        (Alarm, -1, "s0 >= s1", "gives alarm, score -1, threshold -1, but the model gives no alarm"),
        (Alarm, -1, "s0 > s1 + 1", "gives no alarm, score 0, threshold -1"),
        (Alarm, -1, "s0 == 4 ? 3 : s0 > s1", "gives 3 in the decision's field"),
        (Value, 0, "s0 == 3", r"gives 1 in the decision's field, value 0.75 \(score 3\), but the model gives value"),
        (ClearLead, 2, "s0 >= s1 + s2 ? 0 : s1 >= s0 + s2 ? 1 : 2", None),
        (ClearLead, 2, "s0 > s1 + s2 ? 0 : s1 >= s0 + s2 ? 1 : 2", "gives unknown, .* margin 2, .* class index 0"),
        (ClearLead, 2, "s0 >= s1 + s2 ? 0 : s1 + 1 >= s0 + s2 ? 1 : 2", "gives class index 1, .* gives unknown"),
        (ClearLead, 2, "s0 >= s1 + s2 ? 0 : s1 >= s0 + s2 ? 1 : s0 == 2 ? 3 : 2", "gives class index 3"),
        (ClearLead, 0, "s1 >= s0", "gives class index 1, .* gives class index 0"),
    ],
)
def test_a_decision_written_anew_is_proved_only_if_it_is_right(output, limit, decision, said, tmp_path, blind):
    network = two_scores(output, limit)
    faults.write_with_decision(network, tmp_path, decision)
    if said is None:
        assert prove(network, rtl=tmp_path).status == "proved"
    else:
        proof = failure(network, tmp_path)
        assert proof.status == "refuted" and re.search(said, proof.reason)


@pytest.mark.parametrize("output", [Value, Alarm, ClearLead])
def test_a_wrong_offset_threshold_or_margin_is_refuted(output, tmp_path, blind):
    faults.write_impostor(network := two_scores(output, 2), two_scores(output, 3), tmp_path, PLAIN)
    assert failure(network, tmp_path).status == "refuted"


@pytest.mark.parametrize("code", [77, 78, 256 + 77])
def test_a_code_too_few_or_too_many_in_a_set_is_refuted(code, tmp_path, blind):
    encoder = Encoder([0], [Test.MEMBER], [set_operand([2, 3, 77, 199])])
    network = Network(Schema.uniform(1, "ab", bits=12, signed=True), encoder, [Node([0], [0, 1], vote=0)])
    faults.write_impostor(network, faults.toggled_member(network, 0, code), tmp_path, PLAIN)
    assert load_integers(failure(network, tmp_path).counterexample).tolist() == [[code]]


def test_a_fault_for_one_sample_in_2_to_the_192_is_refuted(tmp_path, blind):
    encoder = Encoder(range(6), [Test.EQUAL] * 6, [2**31 + 7 * i for i in range(6)])
    nodes = [Node(np.roll(range(6), i), np.arange(64) % 3 == i, vote=i % 2) for i in range(3)]
    network = Network(Schema.uniform(6, "ab", bits=32), encoder, nodes)
    assert_refuted(network, faults.flipped_entry(network, 1, 63), tmp_path)


def test_a_wrong_weight_in_the_projection_is_refuted(tmp_path, blind):
    def projecting(weight):
        encoder = Encoder.thermometer([[40], [-9]], Projection([[3, -5, weight], [1, 2, -7]], [4, 0], 2))
        return Network(Schema.uniform(3, "ab", bits=8), encoder, [Node([0, 1], [0, 1, 2, 5], vote=0)])

    assert_refuted(projecting(6), projecting(7), tmp_path)


def test_a_flipped_entry_that_no_sample_reads_is_no_fault(tmp_path):
    network = Network.from_arrays(Schema.uniform(1, "ab"), [[0, 1]], [[0, 1, 0, 1]], votes=[1], thresholds=[[9, 99]])
    faults.write_impostor(network, faults.flipped_entry(network, 0, 0b10), tmp_path, PLAIN)
    assert prove(network, rtl=tmp_path).status == "proved"


def edited(folder, options, pattern, replacement):
    path = folder / f"{generate(SMALL, folder, options).name}.v"
    text, count = re.subn(pattern, replacement, path.read_text(), count=1)
    assert count == 1
    path.write_text(text)
    return folder


@pytest.mark.parametrize(
    ("pattern", "replacement", "reason"),
    [
        (r"assign m_axis_tkeep = .*;", "assign m_axis_tkeep = 1;", "TKEEP"),
        (r"n_given \+ 1'h1", "n_given + 2'h2", "n_given counts"),
        (r"\.rst\(rst\)", ".rst(1'b0)", "reset clears"),
        (r"assign m_axis_tlast = .*;", "assign m_axis_tlast = 0;", "queued as the beats"),
        (r"always @\(posedge clk\)(\s+n_taken)", r"always @(negedge clk)\1", "register on the core's clock"),
        (r"always @\(posedge clk\)(\s+\w+_d1 )<=", r"always @*\1=", "more than its own sample"),
    ],
)
def test_a_fault_around_the_datapath_leaves_the_proof_unfinished(tmp_path, pattern, replacement, reason):
    proof = failure(SMALL, edited(tmp_path, CORES["parallel"], pattern, replacement))
    assert proof.status == "unfinished" and reason in proof.reason and proof.counterexample is None


@pytest.mark.parametrize("options", [PLAIN, Options(), CORES["parallel"]], ids=["plain", "one beat", "beats"])
@pytest.mark.parametrize(("figure", "step"), [("latency", 1), ("latency", -1), ("interval", 1)])
def test_the_manifests_timing_is_part_of_the_proof(tmp_path, options, figure, step):
    path = edited(tmp_path, options, "// Latency.*", "") / f"{options.name}.json"
    manifest = json.loads(path.read_text())
    path.write_text(json.dumps(manifest | {figure: manifest[figure] + step}))
    assert ("interval is" if figure == "interval" else "clocks after each sample") in failure(SMALL, tmp_path).reason


def test_a_core_that_cannot_keep_up_its_interval_is_not_proved(tmp_path):
    rtl = edited(tmp_path, Options(), r"(\[4:0\] < )4'hf;", r"\g<1>4'h7;")
    assert "keeps up an interval of 1" in failure(SMALL, rtl).reason


def test_the_verdict_on_edited_constants_agrees_with_trying_every_input(tmp_path, blind):
    """Flip one bit of a look-up table anywhere in the file: in a node, a counter or the arg-max."""
    rng = np.random.default_rng(0)
    nodes = [Node(rng.permutation(8)[:4], rng.integers(2, size=16), vote=i % 3) for i in range(21)]
    network = Network(Schema.uniform(8, "abc", bits=1), Encoder.thermometer([[0]] * 8), nodes)
    manifest = generate(network, tmp_path, interface="plain", scores=True)
    text, verdicts = (tmp_path / "ramnet_core.v").read_text(), set()
    tables = list(re.finditer(r"(\d+)'h(\w+) >>", text))
    core = Shipped.of(network, tmp_path)
    every = np.array(list(product([0, 1], repeat=8)), dtype=np.uint8)
    write_files(tmp_path, vector_files(core, [Vectors(every, network.reference_scores(every), "vector")]))
    for table in (tables[i] for i in rng.permutation(len(tables))[:12]):
        flipped = int(table[2], 16) ^ 1 << int(rng.integers(int(table[1])))
        (tmp_path / "ramnet_core.v").write_text(f"{text[: table.start(2)]}{flipped:x}{text[table.end(2) :]}")
        tools.run("iverilog", [f"{manifest.name}_bench.v", "ramnet_core.v"], cwd=tmp_path)
        is_right = tools.run("vvp", ["a.out"], cwd=tmp_path, check=False).status == 0
        status = prove(network, rtl=tmp_path).status if is_right else failure(network, tmp_path).status
        assert status == ("proved" if is_right else "refuted")
        verdicts.add(status)
    assert "refuted" in verdicts


def test_a_counterexample_keeps_64_bit_integers_of_both_signs(tmp_path):
    schema = Schema([Input("u", bits=64), Input("s", bits=64, signed=True)], [0, 1])
    encoder = Encoder([0, 1], [Test.EQUAL] * 2, [2**64 - 3, 5 - 2**63])
    network = Network(schema, encoder, [Node([0, 1], [0, 1, 1, 0], vote=1)])
    assert_refuted(network, faults.flipped_entry(network, 0, 3), tmp_path)


def test_a_proof_out_of_time_is_unfinished():
    with pytest.raises(ProofFailed, match=r"unfinished: it took more than 0\.001 s"):
        prove(SMALL, timeout=0.001)


def test_a_stage_that_the_proof_does_not_know_is_refused_by_name():
    network = tanimoto_network(0)
    with pytest.raises(Unsupported, match=f"the proof does not support the model's {network.output.kind} stage"):
        prove(network)


def test_what_cannot_be_proved_is_refused(tmp_path):
    with pytest.raises(InputError, match="cropped and scaled down"):
        prove(random_image_network(4, n_layers=1), options=Options(downscale=2))
    with pytest.raises(InputError, match="above 0"):
        prove(SMALL, timeout=float("nan"))
    generate(SMALL.replace(bias=[0, 0, 0]), tmp_path)
    with pytest.raises(CheckFailed, match="belongs to model"):
        prove(SMALL, rtl=tmp_path)
