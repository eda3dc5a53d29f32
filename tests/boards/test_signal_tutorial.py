"""Every command and snippet of docs/tutorials/sensor.md, and `ramnet demo signal`."""

import json
import shlex
from contextlib import ExitStack
from pathlib import Path

from ramnet import Network
from ramnet.data import read_samples
from ramnet_boards import Playback, monitor, virtual_board
from ramnet_boards.gateware.top import Gateware
from ramnet_boards.samples import Samples
from tests.pages import blocks

PORT = "/dev/ttyUSB1"


def test_the_tutorial_runs(ramnet, install, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    install("iceprog", f'cp "$1" "{tmp_path}/flash"')
    printed, open_port = [], monitor.open_port

    def plugged_in(name):
        """The board that was built, in simulation, hearing the test files from when its port is opened."""
        assert name == PORT
        network, gateware = Network.load("sounds.ramnet"), Gateware.read(Path("bitstream"))
        sounds = Samples.of(network.schema, read_samples("sounds/test", network.schema)).recordings()
        board = stack.enter_context(virtual_board(gateware, playing=Playback.of(network, gateware, sounds)))
        port = open_port(board.port)
        board.leds()
        return port

    with ExitStack() as stack:
        for language, text in blocks("sensor.md"):
            if language == "python":
                exec(text, {})
                continue
            if PORT in text:
                monkeypatch.setattr(monitor, "open_port", plugged_in)
                monkeypatch.setattr(monitor, "SPARE_SECONDS", 120)
            printed += [ramnet(*shlex.split(line)[1:], "--json").out for line in text.splitlines()]

    *figures, reports = printed
    _, evaluated, _, _, verified, heard, sent, built = map(json.loads, figures)
    assert verified["mismatches"] == heard["mismatches"] == sent["mismatches"] == 0
    assert heard["vectors"] == sent["vectors"] == 27
    assert sent["accuracy"] == evaluated["accuracy"] > 0.9 < heard["accuracy"]
    assert built["fmax_mhz"] > built["clock_mhz"] == 12
    assert built["clocks_for_a_step"] < built["clocks_between_steps"] == 1500
    assert built["multipliers"]["used"] >= 1
    assert Path("flash").read_bytes() == Path(built["bitstream"]).read_bytes()
    labels = [json.loads(line)["label"] for line in reports.splitlines()]
    assert (len(labels), labels[4], labels[13]) == (20, "fan", "pump")


def test_the_signal_demo_and_what_it_leaves(ramnet, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    printed = ramnet("demo", "signal", "-o", "demo", "--json")
    figures = json.loads(printed.out)
    assert "simulated" in figures["data"] and "simulated" in printed.err
    assert figures["mismatches"] == 0 < figures["test_windows"] <= figures["vectors"]
    evaluated = json.loads(ramnet("evaluate", "demo/vibration.ramnet", "demo/test", "--json").out)
    assert evaluated["accuracy"] == figures["accuracy"] > 0.85
