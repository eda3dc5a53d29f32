import json
import re
import runpy
import shlex
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from ramnet import Network
from ramnet_hdl import Manifest, Options, generate
from ramnet_sim import records
from ramnet_sim.cosim import plan
from ramnet_sim.signoff import faults
from ramnet_sim.signoff.cores import small_network
from tests.networks import random_integers
from tests.pages import ROOT

SMALL, PLAIN = small_network(), Options(interface="plain")


@pytest.fixture(autouse=True)
def work(tmp_path, monkeypatch):
    """A working folder with a space in its name, holding a model and data."""
    (tmp_path / "my work").mkdir()
    monkeypatch.chdir(tmp_path / "my work")
    monkeypatch.setattr(plan, "SHORT_STRESS_CLOCKS", 400)
    SMALL.save("my model.ramnet")
    np.savetxt("my data.csv", random_integers(SMALL, 40), "%d", ",", header="a,b,c,d", comments="")


def test_verify_judges_the_generated_files_and_keeps_waves(ramnet):
    ramnet("generate", "my model.ramnet", "-o", "my rtl", "--name", "parallel", "--bus-width", 16, "--scores")
    printed = ramnet("verify", "my model.ramnet", "my data.csv", "--rtl", "my rtl", "--waves", "-o", "my out", "--json")
    figures = json.loads(printed.out)
    assert figures["mismatches"] == 0 and figures["vectors"] > figures["data_vectors"] == 40
    assert figures["coverage"]["table entries"] == [288, 288]
    assert "s_axis_tvalid" in Path("my out/waves.vcd").read_text()


def test_a_flipped_bit_names_the_sample_and_can_be_replayed(ramnet):
    integers = random_integers(SMALL, 40)
    addresses = SMALL.trace_integers(integers).addresses[:, 5]
    faults.write_impostor(SMALL, faults.flipped_entry(SMALL, 5, addresses[30]), Path("my rtl"), PLAIN)
    wrong = np.flatnonzero(addresses == addresses[30])
    printed = ramnet("verify", "my model.ramnet", "my data.csv", "--rtl", "my rtl", status=1)
    assert re.search(rf"mismatches +{len(wrong)}\n", printed.out) and f"sample {wrong[0]} differs" in printed.err
    model, core = (json.loads(each) for each in re.findall(r"scores (\[.*\])", printed.err))
    assert model == SMALL.reference_scores(integers)[wrong[0]].tolist() and abs(model[0] - core[0]) == 1
    waves, time = re.search(r"waveform: (.*), at (.*) ns", printed.err).groups()
    assert f"\n#{time.replace(',', '')}000\n" in Path(waves).read_text()

    replay = shlex.split(re.search("replay: ramnet (.*)", printed.err)[1])
    assert ramnet(*replay, status=1).err.splitlines()[:3] == printed.err.splitlines()[:3]
    alone = re.search("its port integers: (.*)", printed.err)[1]
    again = ramnet("verify", "my model.ramnet", alone, "--integers", "--rtl", "my rtl", status=1).err
    assert "sample 0 differs" in again and str(core) in again
    assert re.search(r"vector \d+ differs", ramnet("verify", "my model.ramnet", "--rtl", "my rtl", status=1).err)


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        (["--rtl", "nowhere"], "Run `ramnet generate` first"),
        (["--integers"], "there is no DATA"),
        (["my data.csv", "--integers"], "not an .npy file"),
        (["--name", "2x"], "2x"),
        (["--waves", "-o", "my data.csv"], "my data.csv"),
    ],
)
def test_bad_input(ramnet, arguments, text):
    assert text in ramnet("verify", "my model.ramnet", *arguments, status=2).err


def test_verify_takes_the_options_for_reading_tables_and_repeats_them_in_the_replay(ramnet):
    faults.write_impostor(SMALL, SMALL.replace(bias=[9, 0, 0]), Path("rtl"), PLAIN)
    Path("odd.csv").write_bytes("Straße\na|b|c|d\n1|2|3|4\n".encode("cp1252"))
    options = "--encoding cp1252 --separator '|' --header --skip 1"
    arguments = "odd.csv", "--rtl", "rtl", "--simulator", "icarus", *shlex.split(options)
    printed = ramnet("verify", "my model.ramnet", *arguments, status=1).err
    assert "sample 0 differs" in printed and options in printed


@pytest.mark.parametrize(
    ("command", "name"), [("verify", "waves.vcd"), ("verify", "mismatch.npy"), ("prove", "counterexample.npy")]
)
def test_no_file_of_the_users_is_replaced_without_force(ramnet, command, name):
    faults.write_impostor(SMALL, SMALL.replace(bias=[9, 0, 0]), Path("rtl"), PLAIN)
    Path(name).write_text("mine")
    arguments = [command, "my model.ramnet", "--rtl", "rtl", "-o", "."]
    if command == "verify":
        arguments += ["--simulator", "icarus", "--max-directed", 4]
    assert "--force" in ramnet(*arguments, status=2).err and Path(name).read_text() == "mine"
    ramnet(*arguments, "--force", status=1)
    assert Path(name).read_bytes() != b"mine"
    ramnet(*arguments, status=1)  # What it wrote itself, it may replace.


def test_a_netlist_needs_scores_on_the_port(ramnet):
    ramnet("generate", "my model.ramnet", "-o", "rtl")
    assert "with --scores" in ramnet("verify", "my model.ramnet", "--rtl", "rtl", "--netlist", "ice40", status=2).err


def test_the_demo_never_overwrites_the_users_data(ramnet):
    Path("test.csv").write_text("mine")
    assert "would overwrite test.csv" in ramnet("demo", "-o", ".", status=2).err
    assert Path("test.csv").read_text() == "mine" and not Path("train.csv").exists()


def test_the_demo_and_what_it_leaves(ramnet):
    figures = json.loads(ramnet("demo", "-o", "my demo", "--json").out)
    assert (
        figures["accuracy"] > 0.9 and figures["mismatches"] == 0 and figures["vectors"] > figures["test_images"] == 450
    )
    evaluated = json.loads(ramnet("evaluate", "my demo/digits.ramnet", "my demo/test.csv", "--json").out)
    assert evaluated["accuracy"] == pytest.approx(figures["accuracy"])
    network, manifest = (
        Network.load("my demo/digits.ramnet"),
        Manifest.find(rtl := next(Path("my demo").rglob("*.v")).parent),
    )
    checks = records.load(network, manifest.options, (rtl / f"{manifest.name}.v").read_text())
    hit, reachable = checks["verify"]["coverage"]["table entries"]
    assert hit == reachable


def test_the_plain_verilog_example_by_its_port_map_with_results_for_ci(ramnet):
    example = ROOT / "examples/plain_verilog"
    runpy.run_path(str(example / "stripes_model.py"), run_name="__main__")
    Path("empty.sv").write_text("// A second file.\n")
    arguments = "--top", "stripes", "--ports", example / "stripes.toml", "--junit", "ci/out.xml"
    printed = ramnet("verify", "stripes.ramnet", "--rtl", "empty.sv", example / "stripes.v", *arguments).out
    assert re.search(r"table entries +16 of 16\n", printed) and "not checked:\n" in printed
    suite = ElementTree.parse("ci/out.xml").find("testsuite")
    assert (
        suite.get("failures") == suite.get("errors") == "0" and int(suite.get("tests")) > int(suite.get("skipped")) > 0
    )

    Path("flipped.v").write_text((example / "stripes.v").read_text().replace("4'b1001", "4'b1011"))
    Path("rows.csv").write_text("x0,x1,x2,x3\n0,0,0,0\n255,0,0,0\n")
    arguments = "rows.csv", "--rtl", "flipped.v", "empty.sv", *arguments, "--simulator", "icarus", "--json"
    printed = ramnet("verify", "stripes.ramnet", *arguments, status=1)
    figures = json.loads(printed.out)
    assert not figures["passed"] and figures["reason"].startswith(
        "sample 1 differs\nmodel: class index 0, scores [1, 1]"
    )
    assert (figures["sample"]["name"], figures["sample"]["integers"]) == ("sample 1", [255, 0, 0, 0])
    assert (
        ElementTree.parse("ci/out.xml").find(".//testcase[@name='data']/failure").get("message") == "sample 1 differs"
    )
    assert "sample 1 differs" in ramnet(*shlex.split(re.search("replay: ramnet (.*)", printed.err)[1]), status=1).err


@pytest.mark.parametrize("command", ["verify", "prove"])
def test_ci_hears_of_a_check_that_could_not_start(ramnet, command):
    ramnet(command, "my model.ramnet", "--rtl", "no\x01<where>", "--junit", "out.xml", status=2)
    assert "no\\x01<where>" in ElementTree.parse("out.xml").find(".//error").text
    generate(SMALL.replace(bias=[9, 0, 0]), "rtl")
    printed = ramnet(command, "my model.ramnet", "--rtl", "rtl", "--junit", "out.xml", "--json", status=1)
    assert (
        "belongs to model" in json.loads(printed.out)["reason"] in ElementTree.parse("out.xml").find(".//failure").text
    )
    Path("mine.xml").write_text("<mine/>")
    assert "--force" in ramnet(command, "my model.ramnet", "--junit", "mine.xml", status=2).err


def test_a_refuted_proof_gives_ci_the_sample(ramnet):
    faults.write_impostor(SMALL, SMALL.replace(bias=[9, 0, 0]), Path("rtl"), PLAIN)
    figures = json.loads(
        ramnet("prove", "my model.ramnet", "--rtl", "rtl", "--junit", "out.xml", "--json", status=1).out
    )
    assert [figures["sample"]["integers"]] == np.load(figures["counterexample"]).tolist()
    assert figures["reason"] in ElementTree.parse("out.xml").find(".//testcase[@name='every input']/failure").text
