"""`evaluate`'s bounds and `tools run`, which scripts and CI call."""

import json
import os
import shutil
import sys

import pytest

from ramnet import Encoder, Network, Node, Schema
from ramnet.stages import Alarm, Value
from ramnet_hdl import tools

ABOVE_ZERO = Encoder.thermometer([[0]])
MODELS = {
    "classes": (Network.from_arrays(Schema.uniform(1, "ab"), [[0]], [[0, 1]], votes=[1]), "0,a\n1,b\n1,b\n1,a\n"),
    "values": (
        Network(Schema.uniform(1, targets=["y"]), ABOVE_ZERO, [Node([0], [0, 10], vote=0)], output=Value([0])),
        "0,2\n0,-2\n1,12\n1,8\n",
    ),
    "alarms": (
        Network(Schema.uniform(1), ABOVE_ZERO, [Node([0], [0, 1], vote=0)], output=Alarm()),
        "0,normal\n0,normal\n0,normal\n1,normal\n0,fault\n1,fault\n",
    ),
}


@pytest.fixture
def evaluate(ramnet, tmp_path):
    def run(kind, *arguments, status, rows=None):
        MODELS[kind][0].save(tmp_path / "model.ramnet")
        (tmp_path / "test.csv").write_text(rows or MODELS[kind][1])
        return ramnet("evaluate", tmp_path / "model.ramnet", tmp_path / "test.csv", *arguments, status=status)

    return run


@pytest.mark.parametrize(
    "kind, flag, met, missed",
    [
        ("classes", "--min-accuracy", 0.75, 0.751),
        ("values", "--max-rmse", 2, 1.99),
        ("values", "--min-r2", 0.86, 0.87),
        ("alarms", "--min-detection", 0.5, 0.51),
        ("alarms", "--max-false-alarm", 0.25, 0),
    ],
)
def test_a_missed_bound_fails_after_the_figures(evaluate, kind, flag, met, missed):
    passed = evaluate(kind, flag, met, "--json", status=0)
    failed = evaluate(kind, flag, missed, "--json", status=1)
    assert json.loads(failed.out) == json.loads(passed.out) and f"but {flag} is {missed}" in failed.err


def test_a_bound_that_cannot_be_checked_is_bad_input(evaluate):
    assert "such as 0.95" in evaluate("classes", "--min-accuracy", 95, status=2).err
    assert "from 0 to 1" in evaluate("classes", "--min-accuracy", "nan", status=2).err
    assert "task is regression" in evaluate("values", "--min-accuracy", 0.5, status=2).err
    assert "no detection_rate" in evaluate("alarms", "--min-detection", 0.5, status=2, rows="0\n1\n").err


def test_a_command_gets_the_tools_but_keeps_the_users_python(ramnet, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("RAMNET_VVP", str(tools.find("vvp").path))
    (tmp_path / "python").symlink_to(sys.executable)
    (tmp_path / "vvp").symlink_to(shutil.which("false"))  # An older installation, which ramnet does not use.
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    (tmp_path / "top.v").write_text('module top; initial $display("hello"); endmodule')
    ramnet("tools", "run", "--", "iverilog", "-o", "my bench", "top.v")
    script = "vvp 'my bench' > out; command -v python >> out; verilator --version >> out; exit 7"
    ramnet("tools", "run", "--", "sh", "-c", script, status=7)
    hello, python, verilator = (tmp_path / "out").read_text().splitlines()
    assert (hello, python, verilator.split()[1]) == ("hello", str(tmp_path / "python"), tools.find("verilator").version)


def test_a_command_that_is_missing_or_killed(ramnet):
    assert "no command iverlog" in ramnet("tools", "run", "--", "iverlog", status=2).err
    assert "takes a command" in ramnet("tools", "run", status=2).err
    ramnet("tools", "run", "--", "sh", "-c", "kill -TERM $$", status=143)
