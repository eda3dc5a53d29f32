"""Every command and snippet of the pages on verification, proof and export, and the names in the test plan."""

import os
import re
import runpy
import shlex
import tomllib
from pathlib import Path

import pytest

from ramnet import Input, Network, Node, Schema
from ramnet.stages import Value
from ramnet_hdl import Manifest, tools
from ramnet_sim.cosim import plan
from ramnet_sim.foreign import port_map
from ramnet_sim.simulators import Design, build_harness, run_cocotb
from tests.networks import random_signal, random_signal_network
from tests.pages import ROOT, blocks
from tests.sim.test_verify_signals import MODEL as PUMP
from tests.sim.test_verify_signals import SIGNAL

INPUTS = [Input(name, kind="real", fraction_bits=2) for name in ("width", "weight")]
PARTS = Network.from_arrays(Schema(INPUTS, ["bolt", "nut"]), [[0, 1]], [[1, 1, 1, 0]], votes=[1], thresholds=[[6], [9]])


@pytest.fixture
def follow(ramnet, tmp_path, monkeypatch, capsys):
    """Does what a page says, and returns all that was printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(plan, "SHORT_STRESS_CLOCKS", 400)
    monkeypatch.setattr(plan, "LONG_STRESS_CLOCKS", 5000)
    PARTS.save("parts.ramnet")
    PUMP.save("pump.ramnet")
    Path("pump.csv").write_text("x0\n" + "".join(f"{step}\n" for step in SIGNAL[:, 0]))
    Path("test.csv").write_text("width,weight\n8.5,21\n4,3.5\n")

    def shell(program, *arguments):
        if program == "cd":
            return os.chdir(*arguments) or ""
        if arguments[:3] == ("tools", "run", "--"):  # What the tool prints there, capsys cannot see.
            return shell(*arguments[3:])
        if program == "ramnet":
            return ramnet(*arguments).out
        return tools.run(Path(program) if "/" in program else program, arguments, cwd=Path.cwd()).output

    def steps(page):
        for language, text in blocks(page, "sh|python|c|systemverilog"):
            if language == "sh":
                yield from (shell(*shlex.split(line)) for line in text.splitlines())
            elif language == "c":
                Path("main.c").write_text(text)
            elif language == "systemverilog":
                files = {path.name: path.read_text() for path in Path("out").iterdir()}
                design = Design("bench", {"parts_pkg.sv": files.pop("parts_pkg.sv"), "bench.sv": text})
                files["main.cpp"] = '#include "Vtop.h"\nint main() { Vtop top; top.eval(); }\n'
                yield shell(str(build_harness(design, files)))
            elif "cocotb" in text:
                Path("page_bench.py").write_text(text)
                design = Design("parts", {"parts.v": Path("out/parts.v").read_text()})
                run_cocotb(design, "page_bench", folder=tmp_path, simulator="icarus")
            else:
                exec(text, {})
                yield capsys.readouterr().out

    return lambda page: list(steps(page))


def test_the_page_on_verification(follow):
    printed = "".join(follow("verification.md"))
    assert len(re.findall(r"mismatches +0\n", printed)) == 4 and " 0 4 of 4\n" in printed


def test_the_page_on_your_own_rtl(ramnet, tmp_path, monkeypatch):
    """The command itself is run by the tests of `verify`."""
    example, (_, bench) = ROOT / "examples/plain_verilog", blocks("your-rtl.md", "python")[0]
    maps = [text for _, text in blocks("your-rtl.md", "toml") + blocks("port-map.md", "toml")]
    assert maps[0] in (example / "stripes.toml").read_text()
    for keys in map(tomllib.loads, maps):
        port_map.check_keys(keys)
        port_map.parse(keys, port_map.PortMap)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    runpy.run_path(str(example / "stripes_model.py"), run_name="__main__")
    ramnet("generate", "stripes.ramnet", "-o", "rtl")
    own = [port for port in Manifest.find("rtl").ports if port.name != "aclk"]
    ports = "".join(f", {port.direction} [{port.width - 1}:0] fan_{port.name}" for port in own)
    joints = "".join(f", .{port.name}(fan_{port.name})" for port in own)
    system = f"module system(input system_clock{ports}); ramnet_core fan(.aclk(system_clock){joints}); endmodule"
    Path("system_page.py").write_text(bench)
    design = Design("system", {"core.v": Path("rtl/ramnet_core.v").read_text(), "system.v": system})
    run_cocotb(design, "system_page", folder=tmp_path, simulator="icarus")


def test_the_page_on_proof(follow):
    _, command, function, trace = follow("proof.md")
    assert "proved" in command and function.startswith("proved") and [("text", trace)] == blocks("proof.md", "text")


def test_the_page_on_export(follow):
    motor = random_signal_network(2, window=8, hop=4, n_channels=1, widths=[12], n_banks=1, n_pools=3)
    motor.save("motor.ramnet")
    readings = random_signal(motor.schema, 60)
    for name in "readings.txt", "recording.csv":
        Path(name).write_text("".join(f"{reading}\n" for reading in readings[:, 0]))
    price = Schema(INPUTS, (), targets=["price"])
    Network(price, PARTS.encoder, [Node([0, 1], [3, 5, 8, 11], vote=0)], output=Value([2])).save("price.ramnet")
    printed = follow("export.md") + follow("export-formats.md")
    assert "price = 2.75\n" in printed
    assert printed.count("bolt\n") == 2 and sum(text.startswith("PASS") for text in printed) == 2
    assert "".join(f"{label}\n" for label in motor.predict(readings)) in printed


def test_each_test_of_the_plan_exists():
    named = re.findall(r"`(\S+)::(\w+)`", (ROOT / "docs/reference/testplan.md").read_text())
    assert named
    assert [name for path, name in named if f"\ndef {name}(" not in (ROOT / "tests" / path).read_text()] == []
