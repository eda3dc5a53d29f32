"""`verify` of a new model on a reloadable core that was made from another."""

import pytest

from ramnet import CheckFailed, InputError
from ramnet.stages import ClearLead
from ramnet_hdl import Options, generate
from ramnet_sim import verify
from ramnet_sim.cosim import plan
from ramnet_sim.folded.check import scrambled
from ramnet_sim.shipped import Shipped
from tests.networks import random_integers, random_network, with_output
from tests.sim.test_verify_signals import MODEL as PUMP

FLAT = {"n_classes": 3, "n_inputs": 3, "max_wires": 3, "n_hidden": 0, "projection": False, "hashed": False}
OLD = random_network(3, n_nodes=4, **FLAT)
NEW = scrambled(OLD.replace(nodes=OLD.nodes[:3]))
RELOADABLE = Options(arch="folded", reloadable=True)


@pytest.fixture(autouse=True)
def brief(monkeypatch):
    monkeypatch.setattr(plan, "LONG_STRESS_CLOCKS", 2000)
    monkeypatch.setattr(plan, "SHORT_STRESS_CLOCKS", 200)


@pytest.mark.parametrize(("interface", "simulator"), [("axis", "icarus"), ("wishbone", "verilator")])
def test_a_model_that_fits_is_loaded_and_verified(tmp_path, interface, simulator):
    generate(OLD, tmp_path, RELOADABLE, interface=interface)
    integers = random_integers(NEW, 20)
    assert (NEW.reference_scores(integers) != OLD.reference_scores(integers)).any()
    report = verify(NEW, integers=integers, rtl=tmp_path, simulator=simulator, max_directed=8)
    assert report.passed and report.data_vectors == 20 and f"loaded with model {NEW.hash[:12]}" in report.core


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (OLD.replace(nodes=OLD.nodes * 2), r"needs \d+ nodes, but the core holds 4"),
        (random_network(4, n_nodes=2, **FLAT), "their inputs or classes differ"),
        (with_output(OLD, ClearLead), "output differs"),
    ],
)
def test_a_model_that_does_not_fit_is_refused_with_the_cause(tmp_path, model, cause):
    generate(OLD, tmp_path, RELOADABLE)
    with pytest.raises(InputError, match=f"cannot be loaded into ramnet_core: .*{cause}"):
        verify(model, rtl=tmp_path)


def test_only_a_reloadable_core_takes_another_model(tmp_path):
    generate(OLD, tmp_path, arch="folded")
    with pytest.raises(CheckFailed, match="belongs to model"):
        verify(NEW, rtl=tmp_path)


def test_a_stream_core_takes_another_voting_part(tmp_path):
    generate(PUMP, tmp_path, reloadable=True, interval=4)
    new = scrambled(PUMP)
    assert Shipped.of(new, tmp_path, may_load=True).load and not Shipped.of(PUMP, tmp_path, may_load=True).load
    assert verify(new, rtl=tmp_path, max_directed=4).passed
