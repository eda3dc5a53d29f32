"""The files that ship, read by the tools that users have."""

import os
import re
import subprocess
import sys
from itertools import permutations

import numpy as np
import pytest

from ramnet import Input, Network, Schema
from ramnet_hdl import Options, generate, render, tools
from ramnet_sim import export_model
from tests.hdl.benches import assert_verilog_exact, icarus, lut_network
from tests.networks import random_integers, random_network

ALL_ZERO = Network.from_arrays(Schema.uniform(3, range(3)), [[0, 1]], [np.zeros((4, 3), dtype=int)])


def rom_network(wires):
    table = np.random.default_rng(wires).integers(0, 4, (1 << wires, 2))
    table[1000:] = 0  # A long table is mostly zero.
    table[-1] = 5, 7
    return Network.from_arrays(Schema.uniform(wires, range(2), bits=1), [range(wires)], [table])


def test_random_cores_share_a_design_and_each_is_exact(tmp_path):
    networks = {
        "a": random_network(1, projection=True, signed=True, shared=True, n_nodes=7, n_inputs=5),
        "a_bus": random_network(2, n_hidden=2, hashed=True, n_nodes=7, n_inputs=13),
        "a_bus_core": random_network(3, widths=[8, 33, 64], projection=False, n_hidden=0, n_nodes=20, n_inputs=5),
        "bus": lut_network(65, 2),
    }
    assert_verilog_exact(tmp_path, {name: (each, random_integers(each, 100)) for name, each in networks.items()})


@pytest.mark.parametrize("wires", [9, 13])
def test_every_word_of_a_rom_reads_back_from_a_path_with_a_space(tmp_path, wires):
    addresses = np.arange(1 << wires)[:, None] >> np.arange(wires) & 1
    assert_verilog_exact(tmp_path / "my rtl", {"rom": (rom_network(wires), addresses)}, family="ice40")


def test_2048_nodes_and_100_classes(tmp_path):
    network = lut_network(2048, 100, wires=2)
    assert_verilog_exact(tmp_path, {"many": (network, random_integers(network, 3))})


@pytest.mark.parametrize(("network", "bus_width"), [(ALL_ZERO, None), (rom_network(9), 8)])
def test_no_x_at_time_0_through_the_instantiation_example(tmp_path, network, bus_width):
    manifest = generate(network, tmp_path, name="c", scores=True, bus_width=bus_width)
    inputs = [port.name for port in manifest.ports[1:] if port.direction == "input"]
    outputs = ", ".join(f"c_{port.name}" for port in manifest.ports if port.direction == "output")
    bench = f"""
        module bench;
          `include "c.veo"
          reg clk, go = 0;
          assign c_aclk = clk;
          {" ".join(f"assign c_{name} = {'0' if 'tdata' in name or 'tlast' in name else 'go'};" for name in inputs)}
          initial #1 repeat (40) begin $display("%b", {{{outputs}, c_instance.scores}}); clk = 0; #1 clk = 1; #1; end
          initial #10 go = 1;
        endmodule"""
    lines = icarus(tmp_path, bench, "c.v")
    assert len(lines) == 40
    assert set("".join(lines)) == {"0", "1"}
    assert len(set(lines)) > 1


@pytest.mark.parametrize(
    ("network", "fields"),
    [
        (ALL_ZERO, {}),
        (ALL_ZERO, {"interface": "plain"}),
        (rom_network(13), {"bus_width": 8, "scores": True, "family": "ice40"}),
        (random_network(4, projection=True, n_hidden=1, hashed=True, signed=True), {"bus_width": 24, "levels": 0}),
        (random_network(3, widths=[33], projection=False, n_hidden=0), {"interface": "plain", "scores": True}),
    ],
)
def test_the_file_is_clean(tmp_path, network, fields):
    manifest = generate(network, tmp_path, name="clean", **fields)
    assert tools.run("verilator", ["--lint-only", "-Wall", "--quiet-stats", "clean.v"], cwd=tmp_path).output == ""
    script = "read_verilog clean.v; hierarchy -check -top clean; proc; check -assert"
    assert tools.run("yosys", ["-q", "-p", script], cwd=tmp_path).output == ""
    text = (tmp_path / "clean.v").read_text()
    assert manifest.hash == network.hash
    assert network.hash in text
    assert not re.search(r"/\w+/|\$readmem|`", text)
    for name, body in re.findall(r"(?ms)^module (\S+?)\((.*?)^endmodule", text):
        assert re.fullmatch(r"clean(__\w+)?", name)
        assert re.search(r"\b(assign|always)\b", body), f"{name} is empty"


@pytest.mark.parametrize("timescale", ["`timescale 1ns/1ps", ""])
def test_the_core_and_the_dpi_package_build_beside_any_timescale_in_any_order(tmp_path, timescale):
    generate(ALL_ZERO, tmp_path, name="c", interface="plain")
    export_model(ALL_ZERO, tmp_path, "dpi", options=Options(name="c"))
    (tmp_path / "mine.v").write_text(f"""{timescale}
        module mine(input wire clk, input wire [23:0] d, output wire [31:0] q, output wire v);
          c u(.clk(clk), .rst(1'b0), .in_data(d), .in_valid(1'b1), .out_data(q), .out_valid(v));
        endmodule
        """)
    for files in permutations(["mine.v", "c.v", "c_pkg.sv"]):
        assert tools.run("verilator", ["--lint-only", "--quiet-stats", *files], cwd=tmp_path).output == ""
    for files in permutations(["mine.v", "c.v"]):
        assert tools.run("iverilog", files, cwd=tmp_path).output == ""


def test_r8_another_process_with_another_yosys_writes_the_same_bytes(tmp_path):
    network = random_network(7, n_nodes=20, projection=True, hashed=True, shared=True, signed=True, n_hidden=1)
    network.save(tmp_path / "model")
    program = "import ramnet, ramnet_hdl; ramnet_hdl.generate(ramnet.Network.load('model'), 'rtl', bus_width=16)"
    path = f"{tools.find('yosys').path.parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PYTHONHASHSEED": "99", "PATH": path}
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, env=environment, check=True)
    written = {file.name: file.read_text() for file in (tmp_path / "rtl").iterdir()}
    assert written == render(network, Options(bus_width=16))[1]


def test_users_text_reaches_only_the_manifest_except_as_identifiers(tmp_path):
    text = 'oops */ \n`include "é" [exec x] \\'
    schema = Schema([Input(text, kind="category", categories=(text,))], ["a", text])
    network = Network.from_arrays(schema, [[0]], [[0, 1]], votes=[1]).replace(notes={"method": text})
    manifest = generate(network, tmp_path, scores=True)
    assert manifest == manifest.find(tmp_path)
    assert manifest.classes[1] == manifest.sample.fields[0].name == text
    for file in set(tmp_path.iterdir()) - {tmp_path / "ramnet_core.json"}:
        assert "oops" not in re.sub(r"\w+_oops_include_e_exec_x\w*", "", file.read_text().lower())


def test_no_wire_is_named_like_a_bit_of_another():
    network = Network.from_arrays(Schema.uniform(2, ["no", "yes"]), [[0, 1]], [[0, 1, 1, 0]], votes=[1])
    names = re.findall(r"\\(\S+) ", render(network, Options(scores=True))[1]["ramnet_core.v"])
    assert "scores.0" in names and not [name for name in names if "[" in name]
