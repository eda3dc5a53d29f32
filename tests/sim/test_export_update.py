"""Exports for a core that was made from another model, the benches of memory-mapped cores, and the PicoRV32 example."""

import re
import shlex

import pytest

from examples.picorv32 import run as picorv32
from ramnet import Network, Schema
from ramnet_hdl import generate, tools
from ramnet_hdl.driver import Update
from ramnet_sim import export_model
from ramnet_sim.signoff import faults
from ramnet_sim.signoff.cores import small_network
from tests.cli.test_spare_classes import write
from tests.hdl.driver_bench import driven
from tests.networks import random_signal_network
from tests.pages import blocks
from tests.sim.test_export_benches import run_bench

SMALL = small_network()
SIGNAL = random_signal_network(2, window=5, hop=2, n_banks=1, n_pools=3)
RELOADABLE = {"arch": "folded", "reloadable": True}


def retrained(network):
    return network.replace(bias=network.bias + 1, nodes=network.nodes[::-1])


@pytest.mark.parametrize(
    "network, interface", [(SMALL, "axis"), (SMALL, "wishbone"), (SIGNAL, "axis"), (SIGNAL, "axi-lite")]
)
def test_the_bench_loads_the_new_model_first(tmp_path, network, interface):
    pace = {"interval": 40} if network.front_end else {}
    generate(network, tmp_path, interface=interface, scores=interface == "wishbone", **RELOADABLE, **pace)
    export_model(retrained(network), tmp_path, "vectors", rtl=tmp_path, max_directed=4)
    assert "PASS" in run_bench(tmp_path).output
    load = tmp_path / "ramnet_core_load.hex"
    comment, begin, *writes, commit = load.read_text().splitlines()
    load.write_text("\n".join([comment, *[begin] * (len(writes) + 1), commit]))  # The old model stays.
    assert "FAIL" in run_bench(tmp_path).output


def test_the_bench_of_a_core_whose_steps_come_from_a_stream(tmp_path):
    generate(SIGNAL, tmp_path, interface="axi-lite", stream_input=True, bus_width=8, interval=8)
    export_model(SIGNAL, tmp_path, "vectors", rtl=tmp_path, max_directed=4)
    assert "PASS" in run_bench(tmp_path).output


def test_the_command_writes_one_image_in_two_forms(ramnet, tmp_path):
    generate(SMALL, tmp_path, name="net", **RELOADABLE)
    for network in SMALL, retrained(SMALL):  # The second replaces the first without --force.
        network.save(tmp_path / "new.ramnet")
        ramnet("export", tmp_path / "new.ramnet", "--format", "update", "--rtl", tmp_path, "-o", tmp_path)
        assert Update.read(tmp_path / "net_update.bin").model_hash == network.hash
    array = (tmp_path / "net_update.h").read_text().partition("= {")[2]
    assert bytes(map(int, re.findall(r"\d+", array))) == (tmp_path / "net_update.bin").read_bytes()


@pytest.mark.parametrize(
    "network, options, said",
    [
        (SMALL.replace(nodes=SMALL.nodes * 2), RELOADABLE, "nodes, but the core holds"),
        (SMALL.replace(schema=Schema(SMALL.schema.inputs, "uvw")), RELOADABLE, "inputs or classes differ"),
        (faults.flipped_entry(SMALL, 5, 7), {}, "cannot load another model"),
        (SMALL, None, "Give its folder with --rtl"),
    ],
)
def test_it_says_what_does_not_fit(ramnet, tmp_path, network, options, said):
    network.save(tmp_path / "new.ramnet")
    generate(SMALL, tmp_path, **options or {})
    rtl = [] if options is None else ["--rtl", tmp_path]
    assert said in ramnet("export", tmp_path / "new.ramnet", "--format", "update", *rtl, "-o", tmp_path, status=2).err
    assert not list(tmp_path.glob("*update*"))


def test_the_page_on_firmware(ramnet, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "first.csv", ["good", "worn", "scrap"])
    write(tmp_path / "second.csv", ["good", "worn", "scrap", "cracked"][::-1])
    for language, text in blocks("firmware.md", "sh|c|python"):
        if language == "sh":
            for line in text.splitlines():
                ramnet(*shlex.split(line)[1:])
        elif language == "c":
            (tmp_path / "page.c").write_text(text)
            tools.run("cc", ["-std=c99", "-Wall", "-Werror", "-Irtl", "-Iupdate", "-c", "page.c"], cwd=tmp_path)
        else:
            with driven(
                Network.load("first.ramnet"), tmp_path, interface="wishbone", max_nodes=24, **RELOADABLE
            ) as bus:
                exec(text, {"bus": bus})
                assert bus.code("open") == bus.load((tmp_path / "update/net_update.bin").read_bytes()) == 0
                assert [bus.text("image_label", index) for index in (0, 3, 4)] == ["good", "cracked", "spare 2"]


@pytest.fixture(scope="module")
def digits():
    return picorv32.train()


@pytest.mark.parametrize("interface", ["wishbone", "axi-lite"])
def test_a_picorv32_classifies_and_updates(tmp_path, digits, interface):
    first, second, X = digits
    assert 9 in second.predict(X).tolist() and 9 not in first.classes
    outcome = picorv32.run(interface, first, second, X, tmp_path)
    assert (outcome.rows, outcome.mismatches) == (200, 0)
