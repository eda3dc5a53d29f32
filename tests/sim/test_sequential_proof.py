"""`prove` on folded, stream and memory-mapped cores: what it claims, and a planted fault for each step of the proof."""

import re
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.prover_agreement import Core, compare, cores
from ramnet.files import write_files
from ramnet_hdl import Options
from ramnet_sim import ProofFailed, prove
from ramnet_sim.proof import patterns
from ramnet_sim.proof.gate_graph import GateGraph
from ramnet_sim.proof.symbolic.terms import UNKNOWN, Terms, gate
from ramnet_sim.samples import load_integers
from ramnet_sim.signoff import faults
from ramnet_sim.signoff.cores import tiny_network

TINY = tiny_network()
CORES = {
    "folded": Core(TINY, Options(arch="folded")),
    "reloadable": Core(TINY, Options(arch="folded", reloadable=True, max_nodes=3, max_entry_bits=2, lanes=2)),
    "mapped": Core(TINY, Options(interface="wishbone", scores=True)),
    "parallel unit": cores()["signal, parallel unit"],
    "serial unit": cores()["signal, serial unit"],
    "image": Core(cores()["image"].network, Options(interval=4)),
}


@pytest.fixture(scope="module")
def rendered():
    files = {name: core.render()[1] for name, core in CORES.items()}
    assert all(f'"unit": "{kind}"' in files[f"{kind} unit"]["ramnet_core.json"] for kind in ("parallel", "serial"))
    return files


@pytest.fixture
def outcome(rendered, tmp_path):
    """The proof of a core, after at most one edit of its Verilog."""

    def run(name, pattern=None, replacement=None, *, network=None, **arguments):
        files = dict(rendered[name])
        if pattern:
            files["ramnet_core.v"], count = re.subn(pattern, replacement, files["ramnet_core.v"], count=1)
            assert count == 1
        write_files(tmp_path, files)
        try:
            return prove(
                network or CORES[name].network, rtl=tmp_path, output=tmp_path, **{"max_states": 0, **arguments}
            )
        except ProofFailed as failure:
            return failure.proof

    return run


def says(claims, text):
    return any(text in claim for claim in claims)


def test_a_small_folded_core_is_proved_under_every_timing(outcome):
    proof = outcome("folded", max_states=10_000)
    assert proof.status == "proved" and says(proof.shown, "in any pattern") and says(proof.shown, "reset at any time")
    assert proof.not_shown == ("the manifest's latency and interval",)


@pytest.mark.parametrize("name", ["mapped", "parallel unit", "serial unit", "image"])
def test_other_cores_are_partly_proved(name, outcome):
    proof = outcome(name)
    assert proof.status == "partly proved" and says(proof.shown, "gets the model's result when")
    assert says(proof.not_shown, "irq" if name == "mapped" else "other timings")
    assert says(proof.shown, "at full width") == (name != "mapped")
    assert says(proof.not_shown, "frames of the wrong size") == (name == "image")


def test_a_reloadable_core_is_proved_for_another_model_and_for_any_load(outcome):
    proof = outcome("reloadable", network=faults.flipped_entry(TINY, 0, 1))
    assert proof.status == "partly proved" and says(proof.not_shown, "registers for loading")
    assert says(proof.shown, "register writes load it") and says(proof.shown, "any tables, biases and wiring")


def test_a_fault_that_only_another_model_would_meet_is_found(outcome):
    """The model tests only thresholds, and the fault is in the test for equality."""
    proof = outcome("reloadable", r"value == (operand\w*)", r"value >= \1")
    assert proof.status == "unfinished" and "after some load" in proof.reason


def test_a_wrong_entry_in_a_folded_core_is_refuted_by_the_solver(tmp_path, monkeypatch):
    monkeypatch.setattr(patterns, "samples", lambda network: np.zeros((8, 16), dtype=np.uint8))
    faults.write_impostor(TINY, faulty := faults.flipped_entry(TINY, 0, 3), tmp_path, CORES["folded"].options)
    with pytest.raises(ProofFailed, match="the core is wrong") as failure:
        prove(TINY, rtl=tmp_path, output=tmp_path)
    sample = load_integers(failure.value.proof.counterexample)
    assert (TINY.reference_scores(sample) != faulty.reference_scores(sample)).any()


def test_a_fault_that_needs_overlap_and_stalls_is_found_only_by_the_whole_search(outcome):
    """A third walk may start while two results wait."""
    edit = r"~ unfinished\[1\]", "1'h1"
    assert says(outcome("folded", *edit).not_shown, "other timings")
    assert "when the source idles and the sink stalls in any" in outcome("folded", *edit, max_states=10_000).reason


@pytest.mark.parametrize(
    ("name", "pattern", "replacement", "reason"),
    [
        ("folded", r"(\w+) = summed;([\s\S]*?)if \(rst\)", r"\1 = summed;\2if (1'h0)", "is unknown"),
        ("folded", r"assign m_axis_tlast = .*;", "assign m_axis_tlast = 0;", "wrong TLAST"),
        ("folded", r"(\w+) = held;", r"\1 = 1'h1;", "gets no result|before its result"),
        ("parallel unit", r"(results__valid = next__valid .*);", r"\1 & results__ready;", "can hang"),
        ("mapped", r"assign wb_dat_r = (.*);", r"assign wb_dat_r = \1 | wb_adr[5];", "the core gives"),
    ],
    ids=["no reset", "TLAST", "no result", "TVALID follows TREADY", "a score's register"],
)
def test_a_fault_in_the_control_or_the_bus_is_found(name, pattern, replacement, reason, outcome):
    assert re.search(reason, outcome(name, pattern, replacement).reason)


@pytest.mark.parametrize(
    ("name", "pattern", "replacement", "reason"),
    [
        ("parallel unit", r"( magnitude <= )(\w+);", r"\1\2 + (\2 == 7);", "response of filter 0"),
        ("serial unit", r"(= .* \* .*);", r"\1 + (operand == 7 ? 999 : 0);", "sum of filter 0"),
        ("image", r"(filter0_d1 <= )(.*);", r"\1\2 + 4 * (\2 == 2);", "sum of filter 0"),
    ],
)
def test_wrong_arithmetic_is_found_by_the_lemmas_and_by_simulation(
    name, pattern, replacement, reason, outcome, monkeypatch
):
    proof = outcome(name, pattern, replacement)
    assert (
        proof.status == "refuted"
        and load_integers(proof.counterexample).shape[1] == CORES[name].network.front_end.window
    )
    # Now no simulated window shows the fault, which leaves it to the lemmas.
    windows, span = patterns.windows, (-8, 6) if name == "serial unit" else (0, 0)
    monkeypatch.setattr(patterns, "windows", lambda network: windows(network).clip(*span))
    assert reason in outcome(name, pattern, replacement).reason


@given(st.lists(st.integers(0, 9), min_size=1, max_size=6), st.integers(0, 2**64 - 1))
def test_a_term_is_its_table_of_its_inputs_whatever_the_unknown_ones_are(pins, table):
    pins, table = [UNKNOWN if pin >> 1 == 1 else pin for pin in pins], table % 2 ** (2 ** len(pins))
    terms, circuit = Terms(np.zeros(0, dtype=np.int32)), GateGraph()
    known = dict(zip((terms.variables(3) >> 1).tolist(), circuit.variables(3), strict=True))
    literal = gate(
        terms.store, (table + 2**63) % 2**64 - 2**63, np.array(pins + [0] * 12, np.int32), np.int32(len(pins))
    )
    choices = ([0, 1] if pin == UNKNOWN else terms.copy(circuit, [pin], known) for pin in pins)
    possible = {circuit.gate(table, *inputs) for inputs in product(*choices)}
    assert literal == UNKNOWN if len(possible) > 1 else terms.copy(circuit, [literal], known) == list(possible)


def test_the_verdicts_on_seeded_edits_agree_with_abcs(tmp_path):
    verdicts = list(compare("folded", range(6, 9), tmp_path))
    assert {(each.ours == "passed", each.theirs) for each in verdicts} == {(True, "equivalent"), (False, "different")}
