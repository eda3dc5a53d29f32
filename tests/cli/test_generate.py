"""The commands generate, info and synth, and the snippets and the example that go with them."""

import json
import re
import runpy
import shlex
from pathlib import Path

import pytest

from ramnet import Input, Network, Schema
from ramnet.stages import Value
from ramnet_hdl import Manifest, Options, estimate
from tests.hdl.benches import lut_network
from tests.networks import with_output
from tests.pages import blocks

ROOT = Path(__file__).parents[2]
NETWORK = lut_network(8, 2, n_inputs=12, wires=4)


@pytest.fixture
def model(tmp_path):
    NETWORK.save(tmp_path / "digits.ramnet")
    return tmp_path / "digits.ramnet"


def test_generate_writes_the_files_and_leaves_the_users_alone(ramnet, model, tmp_path):
    options = "--name", "top", "--no-encoder", "--scores", "--bus-width", 32, "--family", "ecp5", "--levels", 1
    figures = json.loads(ramnet("generate", model, "-o", tmp_path, *options, "--json").out)
    manifest = Manifest.read(figures["manifest"])
    assert manifest.options == Options(name="top", encoder=False, scores=True, bus_width=32, family="ecp5", levels=1)
    assert (figures["latency"], figures["interval"], figures["hash"]) == (manifest.latency, 3, NETWORK.hash)
    assert len(manifest.sample.fields) == len(NETWORK.used_bits)
    names = {"digits.ramnet", "top.v", "top.json", "top.veo", "top_pkg.vhd", "top.core", "top_ooc.tcl"}
    names |= {"top_constants.sv", "top_selftest.v"}
    assert {file.name for file in tmp_path.iterdir()} == names


def test_generate_gives_the_scale_of_each_value(ramnet, tmp_path):
    (network := with_output(NETWORK, Value)).save(model := tmp_path / "values.ramnet")
    figures = json.loads(ramnet("generate", model, "-o", tmp_path, "--json").out)
    assert tuple(figures["fraction_bits"]) == network.output.fraction_bits


@pytest.mark.parametrize(
    ("options", "cause"),
    [(["--name", "my core"], "no name for a Verilog module"), (["--bus-width", 9], "multiple of 8")],
)
def test_generate_refuses_and_writes_nothing(ramnet, model, tmp_path, options, cause):
    assert cause in ramnet("generate", model, "-o", tmp_path / "rtl", *options, status=2).err
    assert not (tmp_path / "rtl").exists()


def test_generate_does_not_overwrite_its_model(ramnet, model, tmp_path):
    model = model.rename(tmp_path / "top.core")
    ramnet("generate", model, "-o", tmp_path, "--name", "top", status=2)
    assert Network.load(model) == NETWORK
    assert list(tmp_path.iterdir()) == [model]


def test_info_gives_sizes_rules_and_an_estimate(ramnet, model):
    figures = json.loads(ramnet("info", model, "--family", "ice40", "--json").out)
    assert (figures["nodes"], figures["table_bits"], figures["wiring_bits"]) == (8, 8 * 16, 8 * 4 * 6)
    assert [rule["bits"] for rule in figures["input_rules"]] == [8] * 12
    assert figures["estimate"]["luts"] == estimate(NETWORK, family="ice40").luts > 0


def test_info_shows_names_as_text(ramnet, tmp_path):
    inputs = [Input("[red]\x1b[2J", kind="real", signed=True, fraction_bits=3), Input("b", missing=None)]
    Network.from_arrays(Schema(inputs, ["a", "b"]), [[0]], [[0, 1]], votes=[1]).save(tmp_path / "model")
    printed = ramnet("info", tmp_path / "model").out
    assert re.search(r"\[red\]\\x1b\[2J +1 +int8 +floor\(x \* 2\^3\) +0\n", printed)
    assert "255 (own code)" in printed


def test_info_has_one_row_for_the_inputs_that_share_a_rule(ramnet, tmp_path):
    pixels = [Input(f"p{index}", missing=index + 3) for index in range(100)]
    mixed = [Input(f"m{index}", bits=12, missing=None if index % 2 else 7) for index in range(9)]
    words = [Input(f"w{index}", kind="category", categories=[str(index)]) for index in range(40)]
    schema = Schema(pixels + mixed + words, ["a", "b"])
    Network.from_arrays(schema, [[0]], [[0, 1]], votes=[1]).save(tmp_path / "model")
    rows = [" ".join(line.split()) for line in ramnet("info", tmp_path / "model").out.split("\n\n")[-1].splitlines()]
    assert rows[1:4] == [
        "p0 to p99 100 uint8 unchanged 3 to 102, by input",
        "m0, m2 and 3 more 5 uint12 unchanged 7",
        "m1, m3 and 2 more 4 uint12 unchanged 4095 (own code)",
    ]
    assert (len(rows), rows[-1]) == (32, "… of 43 rules. --json gives every input's.")
    rules = json.loads(ramnet("info", tmp_path / "model", "--json").out)["input_rules"]
    assert [rule["missing"] for rule in rules] == [rule.missing for rule in schema.inputs]


def test_info_still_describes_a_model_that_no_parallel_core_holds(ramnet, tmp_path):
    Network.from_arrays(Schema.uniform(9000, range(2)), [[0]], [[0, 1]], votes=[0]).save(tmp_path / "model")
    printed = ramnet("info", tmp_path / "model", "--json")
    assert json.loads(printed.out)["estimate"] is None
    assert "the limit is 65,000" in printed.err


def test_the_resources_page_estimates_counts_and_places(ramnet, model, monkeypatch):
    monkeypatch.chdir(model.parent)
    commands = re.findall(r"(?m)^\$ ramnet (.*)", (ROOT / "docs/explanations/resources.md").read_text())
    guess, figures = (json.loads(ramnet(*shlex.split(command), "--json").out) for command in commands)
    assert guess["estimate"]["block_rams"] == 0 < guess["estimate"]["luts"]
    assert figures["luts"] == figures["cells"]["SB_LUT4"] > 20
    assert figures["block_rams"] == 0
    assert (figures["recipe"], figures["part"]) == ("synth_ice40", "iCE40UP5K")
    assert 20 < figures["fmax_mhz"] < 250
    assert figures["tool"].startswith("yosys")


def test_the_snippets_of_the_page_on_integration_run(ramnet, model, monkeypatch):
    monkeypatch.chdir(model.parent)
    [(_, command), (_, program)] = blocks("integrate.md")
    assert "latency" in ramnet(*shlex.split(command)[1:]).out
    exec(program, {})


def test_the_submodule_example_rings_at_the_third_hot_sample(capsys):
    runpy.run_path(str(ROOT / "examples/submodule.py"), run_name="__main__")
    states = [line.split()[-1] for line in capsys.readouterr().out.splitlines()]
    assert states == ["quiet", "quiet", "quiet", "ringing", "quiet"]
