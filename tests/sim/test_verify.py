import json
import random
import re
from dataclasses import replace

import numpy as np
import pytest

from ramnet import CheckFailed, Encoder, InputError, Network, Node, Schema
from ramnet.stages import Alarm, ClearLead, Value
from ramnet_hdl import Options, generate, render
from ramnet_sim import VerificationFailed, records, samples, verify
from ramnet_sim.cosim import plan, session
from ramnet_sim.cosim.benches import Harness, design_of
from ramnet_sim.cosim.judge import judge
from ramnet_sim.shipped import Shipped
from ramnet_sim.signoff import faults
from ramnet_sim.signoff.cores import CORES, small_network
from ramnet_sim.vectors import directed
from tests.networks import random_integers, random_network, tanimoto_network, with_output

SMALL = small_network()


@pytest.fixture(autouse=True)
def brief(monkeypatch):
    monkeypatch.setattr(plan, "LONG_STRESS_CLOCKS", 5000)
    monkeypatch.setattr(plan, "SHORT_STRESS_CLOCKS", 400)


def edit(path, pattern, replacement):
    text, count = re.subn(pattern, replacement, path.read_text(), count=1)
    assert count == 1
    path.write_text(text)


FLAT = {"n_hidden": 0, "projection": False}
SHAPES = [
    ({"projection": True, "n_hidden": 0}, {"interface": "plain", "scores": True}),
    ({"n_hidden": 2, "hashed": True}, {"bus_width": 8, "family": "ice40", "levels": 1}),
    ({"widths": [8, 33, 64], "projection": False}, {"bus_width": 72, "scores": True, "levels": 0}),
    ({"widths": [1], "n_inputs": 13, "max_wires": 10, "hashed": False}, {}),
    ({"signed": True, "shared": True}, {"encoder": False, "bus_width": 512}),
    ({**FLAT, "signed": True, "hashed": False}, {"arch": "folded", "bus_width": 24, "lanes": 3}),
    ({**FLAT, "widths": [1, 3, 12], "hashed": False}, {"arch": "folded", "scores": True}),
]


@pytest.mark.parametrize(("seed", "shape", "options"), [(seed, *each) for seed, each in enumerate(SHAPES)])
def test_reference_equals_engine_equals_hardware(seed, shape, options, tmp_path):
    network = random_network(seed, **{"n_nodes": 7, "n_classes": 3, "n_inputs": 5, "max_wires": 5, **shape})
    core = Shipped.of(network, options=Options(**options))
    made, bench = directed(core.network, seed), Harness(core, design_of(core), tmp_path)
    assert np.array_equal(core.network.scores(made.integers), made.scores)
    for each in plan.own_plans(core, made, seed):
        verdict = judge(each, bench.play(each))
        assert verdict.fault is None and verdict.checked > 0


@pytest.mark.parametrize("arch", CORES)
def test_both_benches_pass_a_sound_core(arch, monkeypatch):
    monkeypatch.setattr(samples, "BATCH_VALUES", 2000)
    steps = []
    report = verify(SMALL, random_integers(SMALL, 150), options=CORES[arch], progress=lambda *step: steps.append(step))
    assert report.passed and report.data_vectors == 150 < report.vectors and report.waves is None
    assert len([step for step in steps if step[2] == 150]) > 1


@pytest.mark.parametrize(
    "options",
    [
        {"interface": "plain", "encoder": False},
        {"bus_width": 16, "scores": True},
        {"arch": "folded", "bus_width": 8, "reloadable": True},
    ],
)
def test_icarus_agrees_and_finds_no_x(options):
    report = verify(SMALL, random_integers(SMALL, 9), options=Options(**options), simulator="icarus", max_directed=12)
    assert report.passed and report.data_vectors == 9 and report.simulator.startswith("iverilog")


@pytest.mark.parametrize("options", [{"bus_width": 16, "scores": True}, {"arch": "folded", "reloadable": True}])
def test_an_output_with_more_scores_than_classes_and_no_arg_max_passes(options):
    network = tanimoto_network(8, n_classes=3, n_bits=9)
    scores = network.reference_scores(X := random_integers(network, 30))
    assert scores.shape[1] == 4 and (network.output.apply(scores) != scores[:, :3].argmax(axis=1)).any()
    assert verify(network, X, options=Options(**options), simulator="icarus", max_directed=12).passed


@pytest.mark.parametrize(
    ("output", "decision", "said"),
    [
        (Value, "1", r"model: values \[.*\] \(scores .*\)\ncore:  1 in the decision's field, values"),
        (Alarm, "s0 >= s1", r"model: no alarm, score (-?\d+), threshold \1\ncore:  alarm, score"),
        (ClearLead, "3", r"model: class index \d, scores \[.*\], margin \d+\ncore:  unknown, scores"),
    ],
)
def test_a_wrong_decision_is_found_and_told_in_the_tasks_terms(output, decision, said, tmp_path):
    faults.write_with_decision(network := with_output(SMALL, output), tmp_path, decision)
    with pytest.raises(VerificationFailed, match=said):
        verify(network, rtl=tmp_path, simulator="icarus", max_directed=60)


@pytest.mark.parametrize(
    ("output", "changes", "part"),
    [(Value, {"fraction_bits": [11] * 3}, "fraction bits"), (Alarm, {"answers": ["anomaly", "normal"]}, "answers")],
)
def test_a_manifest_that_would_misread_results_fails(output, changes, part, tmp_path):
    generate(network := with_output(SMALL, output), tmp_path)
    path = tmp_path / "ramnet_core.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))
    with pytest.raises(CheckFailed, match=f"in its {part}"):
        verify(network, rtl=tmp_path)


def test_data_alone_is_also_played_under_stalls():
    report = verify(SMALL, random_integers(SMALL, 9), options=CORES["parallel"], max_directed=0)
    assert report.passed and report.data_vectors == 9 < report.vectors and not report.coverage


def test_an_all_zero_model_has_no_x():
    network = Network.from_arrays(Schema.uniform(2, "ab", bits=1), [[0, 1]], [[0] * 4], votes=[0])
    assert verify(network, np.zeros((3, 2), dtype=int), simulator="icarus", max_directed=4).passed
    assert (
        records.load(network, Options(), render(network, Options())[1]["ramnet_core.v"])["verify"]["data_vectors"] == 3
    )


def test_thresholds_at_and_beyond_the_ends_for_every_input():
    encoder = Encoder.thermometer([[5, -1, 255, 300]])
    network = Network(Schema.uniform(1, "abcd", bits=8), encoder, [Node([i], [0, 1], vote=i) for i in range(4)])
    X = np.arange(256)[:, None]
    assert network.reference_scores(X).tolist() == [[x > 5, 1, 0, 0] for x in range(256)]
    assert verify(network, X, options=Options(interface="plain"), simulator="icarus", max_directed=4).passed


@pytest.mark.parametrize(("family", "options"), [("ice40", {"interface": "plain"}), ("xilinx", {"arch": "folded"})])
def test_the_netlist_agrees(family, options):
    network = random_network(2, **FLAT, n_nodes=3, n_classes=2, n_inputs=2, widths=[8], max_wires=3, hashed=False)
    report = verify(network, options=Options(**options), netlist=family, max_directed=100)
    assert report.passed and f"scores), {family} netlist" in report.core


def test_icarus_finds_an_x_that_verilator_cannot(tmp_path, monkeypatch):
    monkeypatch.setattr(session, "lint", lambda core: None)  # It would find this X first.
    generate(SMALL, tmp_path, CORES["parallel"])
    edit(tmp_path / "parallel.v", r"assign m_axis_tkeep = .*;", "assign m_axis_tkeep = 2'b1x;")
    with pytest.raises(VerificationFailed, match="m_axis_tkeep has X or Z at 10 ns") as failure:
        verify(SMALL, rtl=tmp_path, simulator="icarus", max_directed=4, output=tmp_path)
    assert failure.value.report.waves == tmp_path / "waves.vcd" and not failure.value.report.passed


def test_a_core_that_ignores_its_reset_fails(tmp_path):
    generate(SMALL, tmp_path, interface="plain")
    edit(tmp_path / "ramnet_core.v", r"\.rst\(rst\)", ".rst(1'b0)")
    with pytest.raises(VerificationFailed, match="no sample"):
        verify(SMALL, rtl=tmp_path, simulator="icarus", max_directed=4)


def test_another_models_files_never_pass(tmp_path):
    other = SMALL.replace(bias=[0, 0, 0])
    generate(other, tmp_path, CORES["parallel"])
    with pytest.raises(CheckFailed, match=f"parallel.json belongs to model {other.hash[:12]}"):
        verify(SMALL, rtl=tmp_path)
    edit(tmp_path / "parallel.json", other.hash, SMALL.hash)
    with pytest.raises(CheckFailed, match=r"parallel\.v does not carry the hash"):
        verify(SMALL, rtl=tmp_path)
    edit(tmp_path / "parallel.v", other.hash, SMALL.hash)
    with pytest.raises(VerificationFailed, match="vector 0 differs"):
        verify(SMALL, rtl=tmp_path, simulator="icarus", max_directed=4)


@pytest.fixture(scope="module")
def rtl(tmp_path_factory):
    generate(SMALL, folder := tmp_path_factory.mktemp("rtl"), CORES["parallel"])
    return folder


def tampered(rtl, folder, path, value):
    manifest = place = json.loads((rtl / "parallel.json").read_text())
    for key in path[:-1]:
        place = place[key]
    place[path[-1]] = value
    (folder / "parallel.json").write_text(json.dumps(manifest))
    (folder / "parallel.v").write_text((rtl / "parallel.v").read_text())
    return folder


@pytest.mark.parametrize(
    ("path", "value"),
    [
        (["schema_hash"], "0"),
        (["classes", 0], "w"),
        (["inputs", 1, "signed"], False),
        (["sample", "fields", 2, "offset"], 17),
        (["sample", "beats"], 10**12),
        (["result", "fields", 2, "bits"], 16),
        (["options", "bus_width"], 32),
        (["options", "scores"], False),
        (["options", "encoder"], False),
        (["ports", 0, "name"], "s_axil_awaddr"),
        (["ports"], []),
        (["latency"], -1),
        (["latency"], 10**7),
        (["interval"], 0),
    ],
)
def test_a_manifest_that_does_not_match_never_passes(rtl, tmp_path, path, value):
    with pytest.raises((CheckFailed, InputError), match=r"parallel\.json"):
        verify(SMALL, rtl=tampered(rtl, tmp_path, path, value))


@pytest.mark.parametrize("simulator", ["verilator", "icarus"])
def test_ports_that_differ_in_the_verilog_fail(rtl, tmp_path, simulator):
    generate(SMALL, tmp_path, CORES["parallel"], bus_width=32)
    edit(tmp_path / "parallel.v", "// Latency.*", "")
    (tmp_path / "parallel.json").write_text((rtl / "parallel.json").read_text())
    with pytest.raises(VerificationFailed, match=r"should have (16|2) bits, but the Verilog gives it (32|4)"):
        verify(SMALL, rtl=tmp_path, simulator=simulator, max_directed=4)


def test_a_corrupted_manifest_is_refused_or_describes_the_same_ports(rtl, tmp_path):
    text, rng, refused = (rtl / "parallel.json").read_bytes(), random.Random(0), 0
    true = Shipped.of(SMALL, rtl).manifest
    (tmp_path / "parallel.v").write_text((rtl / "parallel.v").read_text())
    values = [found.span(1) for found in re.finditer(rb": ([^,\n\[{]+)", text)]
    odd = rb'0 -1 3 1e99 99999999999999999999999 null true false [] {} 4294967296 "" "\u0000"'.split()
    for case in range(1500):
        at = rng.randrange(len(text))
        (start, stop), new = [
            ((at, at + 1), bytes([text[at] ^ 1 << rng.randrange(8)])),
            ((at, at + rng.choice([1, 30, len(text)])), b""),
            (rng.choice(values), rng.choice(odd)),
        ][case % 3]
        (tmp_path / "parallel.json").write_bytes(text[:start] + new + text[stop:])
        try:
            read = Shipped.of(SMALL, tmp_path).manifest
        except (CheckFailed, InputError) as error:
            assert "parallel.json" in str(error) and "ramnet generate" in str(error)
            refused += 1
        else:  # The details, the levels of logic and the kind of iCE40 only inform the reader.
            assert replace(read, details=true.details, options=replace(read.options, levels=2, ultraplus=True)) == true
    assert refused > 1000


@pytest.mark.parametrize("nothing", [{"X": np.zeros((0, 4))}, {"integers": np.zeros((0, 4))}, {"max_directed": 0}])
def test_zero_vectors_are_no_pass(nothing):
    with pytest.raises(CheckFailed, match="nothing would be verified"):
        verify(SMALL, **nothing)


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        ({"simulator": "xsim"}, "verilator or icarus"),
        ({"netlist": "altera"}, "xilinx or ice40"),
        ({"seed": -1}, "seed"),
        ({"max_directed": 10**9}, "1,000,000"),
        ({"options": Options(bus_width=8)}, "another --bus-width"),
        ({"integers": np.array([[256, 0, 0, 0]])}, "outside 0 to 255"),
        ({"X": np.zeros((1, 3))}, "3 columns"),
    ],
)
def test_bad_arguments(rtl, arguments, text):
    with pytest.raises(InputError, match=text):
        verify(SMALL, rtl=rtl, **arguments)
