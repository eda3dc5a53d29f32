"""The files for other people's flows: FuseSoC's `sim` target, the packages, and Vivado's attributes."""

import json
import re
import sys
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from ramnet import Input, Network, Schema
from ramnet.stages import Value
from ramnet_hdl import generate, tools
from ramnet_hdl.names import identifiers
from tests.hdl.benches import lut_network
from tests.networks import random_signal_network, with_output

NETWORK = lut_network(7, 3, n_inputs=9, wires=3)
SIGNAL = random_signal_network(1, window=6, hop=2, n_channels=3, widths=[12], n_banks=1, n_pools=3)


def run_selftest(folder):
    tools.run("iverilog", ["-g2005", "-o", "selftest", "c.v", "c_selftest.v"], cwd=folder)
    return tools.run("vvp", ["selftest"], cwd=folder, check=False)


@pytest.mark.parametrize(
    ("network", "fields"),
    [
        (NETWORK, {"interface": "plain", "encoder": False}),
        (NETWORK, {"arch": "folded", "reloadable": True, "bus_width": 24, "scores": True}),
        (with_output(NETWORK, Value), {"interface": "axi-lite", "arch": "folded"}),
        (SIGNAL, {"interface": "plain"}),
        (SIGNAL, {"interface": "wishbone", "reloadable": True}),
        (SIGNAL, {"interface": "axi-lite", "stream_input": True, "bus_width": 16}),
    ],
)
def test_the_selftest_passes_and_the_core_is_clean(tmp_path, network, fields):
    generate(network, tmp_path, name="c", **fields)
    finished = run_selftest(tmp_path)
    assert finished.status == 0
    assert f"PASS: {4 if network.front_end else 16} results" in finished.output
    lint = ["--lint-only", "-Wall", "--quiet-stats", "c_constants.sv", "c.v"]
    assert tools.run("verilator", lint, cwd=tmp_path).output == ""


def test_fusesoc_runs_the_selftest_which_fails_for_a_wrong_core(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    Path("fusesoc.conf").write_text("[main]\ncache_root = cache\n")
    arguments = "--config fusesoc.conf --cores-root rtl run --clean --target sim ramnet:cores:c"
    command = [str(Path(sys.executable).with_name("fusesoc")), *arguments.split()]
    generate(NETWORK, "rtl", name="c", interface="wishbone")
    assert tools.run_command(command) == 0
    assert "PASS: 16 results" in capfd.readouterr().out
    generate(lut_network(7, 3, n_inputs=9, wires=3, seed=1), "other", name="c", interface="wishbone")
    Path("other/c.v").replace("rtl/c.v")
    assert tools.run_command(command) != 0
    assert "FAIL" in "".join(capfd.readouterr())


@given(st.lists(st.text(max_size=5) | st.sampled_from(["a", "A", "", "index 0", "a index 1", "a_index_0"]), max_size=8))
@example(["a", "A", "a_index_0", "", "index_3", "x" * 63 + " y", "x" * 63 + " z"])
def test_labels_become_distinct_identifiers(labels):
    names = identifiers(labels)
    assert len(set(names)) == len(labels)
    assert all(re.fullmatch(r"[a-z0-9]+(_[a-z0-9]+)*", name) for name in names)


def test_both_packages_have_the_classes_and_the_fields(tmp_path):
    schema = Schema([Input("Größe (mm)", bits=12), Input("end", bits=3)], ["-1", "1", "A", "a", "猫"])
    network = Network.from_arrays(schema, [[0]], [[0, 1]], votes=[1])
    generate(network, tmp_path, name="c", interface="wishbone", scores=True)
    expected = {"class_minus_1": 0, "class_1": 1, "class_a_index_2": 2, "class_a_index_3": 3, "class_index_4": 4}
    expected |= {"sample_grosse_mm_bits": 12, "sample_end_offset": 16, "sample_end_bits": 3, "sample_bytes": 3}
    expected |= {"result_error_offset": 16, "result_class_bits": 16, "result_beats": 6, "reg_result": 16}
    shown = "".join(f'$display("%0d", c_constants::C_{name.upper()});' for name in expected)
    (tmp_path / "user.sv").write_text(f"module user; initial begin {shown} end endmodule\n")
    tools.run("iverilog", ["-g2012", "-o", "user", "c_constants.sv", "user.sv"], cwd=tmp_path)
    assert list(map(int, tools.run("vvp", ["user"], cwd=tmp_path).output.split())) == list(expected.values())
    vhdl = dict(re.findall(r"constant c_(\w+) : integer := (\d+);", (tmp_path / "c_pkg.vhd").read_text()))
    assert {name: int(vhdl[name]) for name in expected} == expected


@pytest.mark.parametrize(
    ("fields", "clock", "reset", "buses"),
    [
        ({"arch": "folded", "reloadable": True}, "aclk", "aresetn", "ASSOCIATED_BUSIF s_axis:m_axis:s_axil, "),
        ({"interface": "axi-lite"}, "aclk", "aresetn", "ASSOCIATED_BUSIF s_axil, "),
        ({"interface": "wishbone"}, "clk", "rst", ""),
    ],
)
def test_a_verilog_reader_finds_vivados_attributes_on_the_ports(tmp_path, fields, clock, reset, buses):
    manifest = generate(lut_network(2, 2, n_inputs=2, wires=2), tmp_path, name="c", **fields)
    tools.run("yosys", ["-q", "-p", "read_verilog -lib c.v; write_json ports.json"], cwd=tmp_path)
    nets = json.loads((tmp_path / "ports.json").read_text())["modules"]["c"]["netnames"]
    info, parameters = (
        {name: net["attributes"].get(f"X_INTERFACE_{key}") for name, net in nets.items()}
        for key in ("INFO", "PARAMETER")
    )
    assert info[clock] == f"xilinx.com:signal:clock:1.0 {clock} CLK"
    assert parameters[clock] == f"XIL_INTERFACENAME {clock}, {buses}ASSOCIATED_RESET {reset}"
    assert parameters[reset].endswith("POLARITY ACTIVE_LOW" if reset == "aresetn" else "POLARITY ACTIVE_HIGH")
    assert all(info[port.name] for port in manifest.ports if not port.name.startswith("wb_"))
    if "s_axil" in buses:
        assert info["s_axil_wstrb"] == "xilinx.com:interface:aximm:1.0 s_axil WSTRB"
        assert parameters["s_axil_awaddr"] == "XIL_INTERFACENAME s_axil, PROTOCOL AXI4LITE"
    if manifest.pins.interrupt:
        assert parameters["irq"] == "XIL_INTERFACENAME irq, SENSITIVITY LEVEL_HIGH"
    else:
        assert info["m_axis_tlast"] == "xilinx.com:interface:axis:1.0 m_axis TLAST"
