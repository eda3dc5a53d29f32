import json
import re
import shlex
from pathlib import Path

import pytest

from ramnet_hdl import Options
from ramnet_sim.signoff import faults
from ramnet_sim.signoff.cores import small_network

SMALL = small_network()


@pytest.fixture(autouse=True)
def work(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    SMALL.save("my model.ramnet")


def test_a_counterexample_replays_in_verify(ramnet):
    faults.write_impostor(SMALL, faults.raised_threshold(SMALL, 7), Path("my rtl"), Options(interface="plain"))
    printed = ramnet("prove", "my model.ramnet", "--rtl", "my rtl", "-o", "my out", status=1)
    assert re.search("status +refuted\ncounterexample +my out/counterexample.npy", printed.out)
    replay = shlex.split(re.search("replay: ramnet (.*)", printed.err)[1])
    replayed = ramnet(*replay, "--simulator", "icarus", status=1).err
    core, model = re.findall(r"\[.*?\]", printed.err)
    assert "sample 0 differs" in replayed and re.findall(r"\[.*?\]", replayed) == [model, core]


def test_an_unfinished_proof_says_so_and_fails(ramnet):
    printed = ramnet("prove", "my model.ramnet", "--timeout", 0.001, "--json", status=1)
    assert json.loads(printed.out)["status"] == "unfinished" and "Allow more with --timeout" in printed.err


def test_a_partial_proof_passes_and_says_what_it_left_out(ramnet):
    printed = ramnet("prove", "my model.ramnet", "--arch", "folded", "--max-states", 0, "--junit", "out.xml").out
    shown, not_shown = printed.split("Not shown")
    assert re.search("status +partly proved", shown) and "- every sample gets the model's result when one" in shown
    assert "- other timings" in not_shown and "not checked: other timings" in Path("out.xml").read_text()


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        (["--rtl", "nowhere"], "Run `ramnet generate` first"),
        (["--max-states", "-1"], "0 or more"),
        (["--timeout", "0"], "above 0"),
        (["-o", "my model.ramnet"], "Choose another output path"),
    ],
)
def test_bad_input(ramnet, arguments, text):
    assert text in ramnet("prove", "my model.ramnet", *arguments, status=2).err
