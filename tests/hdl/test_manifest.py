# amaranth: UnusedElaboratable=no
"""Options, the manifest, and the files that follow from it."""

import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from ramnet import Input, InputError, Network, Schema, pack_results, pack_samples
from ramnet_hdl import Manifest, Options, generate
from ramnet_hdl.integration import integration_files

SCHEMA = Schema([Input("a", bits=12, signed=True), Input("b", bits=3), Input("c", bits=16)], ["no", "yes"])
NETWORK = Network.from_arrays(SCHEMA, [[0, 1]], [[0, 1, 1, 0]], votes=[1])


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    return generate(NETWORK, tmp_path_factory.mktemp("rtl"), name="tiny", bus_width=16, scores=True)


def fields(layout, packed):
    number, found = int.from_bytes(packed.tobytes(), "little"), {}
    for field in layout.fields:
        value = number >> field.offset & (1 << field.bits) - 1
        found[field.name] = value - (field.signed * (value >> field.bits - 1) << field.bits)
    return found


def test_the_layouts_describe_the_packing(manifest):
    assert fields(manifest.sample, pack_samples(SCHEMA, np.array([[-5, 6, 999]]))) == {"a": -5, "b": 6, "c": 999}
    result = fields(manifest.result, pack_results(np.array([[-3, 8]]), with_scores=True))
    assert result == {"class": 1, "error": 0, "score_no": -3, "score_yes": 8}
    assert (manifest.sample.bytes, manifest.sample.beats, manifest.result.bytes, manifest.result.beats) == (5, 3, 12, 6)
    assert manifest.interval == 6


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[:200], "truncated"),
        (lambda text: "[]", "Expected `object`"),
        (lambda text: text.replace('"latency"', '"delay"'), "missing required field `latency`"),
        (lambda text: text.replace('"width": 16', '"width": "16"'), r"\$.ports\[\d+\].width"),
        (lambda text: text.replace("core 1", "core 2"), "not in the format"),
        (lambda text: text.replace('"tiny"', '"a; b"'), "no name for a Verilog module"),
        (lambda text: text.replace('"axis"', '"apb"'), "apb"),
    ],
)
def test_a_damaged_manifest_is_refused(manifest, tmp_path, damage, cause):
    (tmp_path / "tiny.json").write_text(damage(manifest.to_json()))
    with pytest.raises(InputError, match=f"tiny.json is not a core's manifest: .*{cause}.*ramnet generate"):
        Manifest.find(tmp_path, "tiny")


def test_finding_the_manifest_in_a_folder(manifest, tmp_path):
    with pytest.raises(InputError, match=r"no NAME\.v"):
        Manifest.find(tmp_path)
    for name in "tiny.json", "tiny.v", "unrelated.json":
        (tmp_path / name).write_text(manifest.to_json())
    assert Manifest.find(tmp_path) == manifest
    (tmp_path / "unrelated.v").touch()
    with pytest.raises(InputError, match="several cores: tiny, unrelated"):
        Manifest.find(tmp_path)
    with pytest.raises(InputError, match="describes a core named tiny"):
        Manifest.find(tmp_path, "unrelated")
    with pytest.raises(InputError, match="cannot read"):
        Manifest.find(tmp_path, "absent")


@pytest.mark.parametrize(
    ("fields", "clock", "reset", "level"),
    [({"interface": "plain"}, "clk", "rst", 1), ({"arch": "folded", "trainable": True}, "aclk", "aresetn", 0)],
)
def test_the_pins_of_the_bus_are_the_verilogs_ports(tmp_path, fields, clock, reset, level):
    network = Network.from_arrays(SCHEMA, [[0]], [[[0, 1], [1, 0]]])
    manifest = generate(network, tmp_path, **fields)
    top = (tmp_path / "ramnet_core.v").read_text().partition("module ramnet_core(")[2].partition("endmodule")[0]
    declared = {name: direction for direction, name in re.findall(r"(?m)^  (input|output) (?:\[.*\] )?(\w+);", top)}
    assert declared == manifest.pins.directions == {port.name: port.direction for port in manifest.ports}
    assert (manifest.pins.clock, manifest.pins.reset, manifest.pins.reset_level) == (clock, reset, level)


def test_a_manifest_from_the_first_release_is_read():
    manifest = Manifest.read(Path(__file__).with_name("stored") / "first_release.json")
    assert manifest.pack([[-5, 6, 999]]) == bytes.fromhex("fb0f 06 e703 000000")
    assert manifest.unpack(np.array([1, -3, 8, 0], dtype="<i4")).scores.tolist() == [[-3, 8]]
    assert manifest.pins.registers["wdata"] == manifest.port("s_axil_wdata").name


def test_the_json_has_the_documented_keys(manifest):
    assert {"ports", "sample", "result", "latency", "interval", "hash"} <= set(json.loads(manifest.to_json()))


@pytest.mark.parametrize(
    "name", ["", "1st", "my core", "a-b", "é", "../up", "a__b", "a_", "a\n", "wire", "logic", "x" * 65]
)
def test_a_name_that_cannot_be_a_module_is_refused(name):
    with pytest.raises(InputError, match="name"):
        Options(name=name)


@pytest.mark.parametrize("name", ["clk", "aresetn", "s_axis_tdata", "scores"])
def test_a_core_cannot_be_named_like_one_of_its_signals(name, tmp_path):
    with pytest.raises(InputError, match=f"--name my_{name}"):
        generate(NETWORK, tmp_path, name=name)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"bus_width": 12}, "multiple of 8"),
        ({"bus_width": 0}, "1 or more"),
        ({"bus_width": 1 << 20}, "up to 65,000"),
        ({"levels": -1}, "0 or more"),
        ({"family": "altera"}, "xilinx or ice40"),
        ({"interface": "plain", "bus_width": 8}, "Drop --bus-width"),
        ({"lanes": 2}, "Add --arch folded"),
        ({"reloadable": True}, "Add --arch folded"),
    ],
)
def test_options_that_cannot_work_are_refused(given, message):
    with pytest.raises(InputError, match=message):
        Options(**given)


def test_the_vhdl_component_has_the_ports(manifest):
    text = integration_files(manifest)["tiny_pkg.vhd"]
    assert "component tiny is" in text
    assert "aresetn : in std_logic;" in text
    assert "m_axis_tkeep : out std_logic_vector(1 downto 0)\n    );" in text
    assert text.count(" : in ") + text.count(" : out ") == len(manifest.ports)


def test_a_vhdl_keyword_becomes_an_extended_identifier(manifest):
    assert "component \\Signal\\ is" in integration_files(replace(manifest, name="Signal"))["Signal_pkg.vhd"]


def test_the_build_scripts_name_the_top_and_its_file(manifest):
    files = integration_files(manifest)
    assert 'files: ["tiny.v"]' in files["tiny.core"]
    assert 'toplevel: "tiny"' in files["tiny.core"]
    assert "-mode out_of_context -top tiny" in files["tiny_ooc.tcl"]
    assert "[get_ports aclk]" in files["tiny_ooc.tcl"]
