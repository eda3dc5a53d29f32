"""`ramnet report`."""

import base64
import hashlib
import io
import json
import re
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import ramnet_sim
from ramnet import Input, Network, Node, Schema
from ramnet_cli.report import charts, model
from ramnet_hdl import Options, estimate, render
from ramnet_sim import records
from ramnet_sim.cosim import plan
from ramnet_sim.cosim.report import Report
from tests.networks import random_integers, random_network, tanimoto_network

SCRIPT = "<script>alert(1)</script>"
CHECKS = (
    ["verify", "m.ramnet", "--rtl", "rtl", "--simulator", "icarus", "--max-directed", 4],
    ["prove", "m.ramnet", "--rtl", "rtl"],
)
NOT_RUN = "Not run", "Not run"


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.addresses, self._texts = set(), [], []
        self.feed(source)
        self.text = " ".join(" ".join(self._texts).split())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self._texts.append(data)


@pytest.fixture
def report(ramnet, tmp_path):
    def run(network, X, y, *options):
        network.save(tmp_path / "m.ramnet")
        np.savez(tmp_path / "data.npz", X=X, y=y)
        ramnet("report", tmp_path / "m.ramnet", tmp_path / "data.npz", "-o", tmp_path / "page.html", *options)
        return Page((tmp_path / "page.html").read_text(encoding="utf-8"))

    return run


def small(name="a"):
    """Only its first input is read. Above 5 that votes 3 for the second class, and else 1 for the first."""
    schema = Schema([Input(name), Input("b")], [SCRIPT, "plain"])
    return Network.from_arrays(schema, [[0]], [[[1, 0], [0, 3]]], thresholds=[[5], [5]])


ROWS = [[0, 0], [9, 0], [9, 0], [9, 0]], [SCRIPT, "plain", "plain", SCRIPT]


def test_the_page_gives_the_figures_and_keeps_names_as_text(report):
    page = report(network := small('"><img src=x>'), *ROWS, "--bus-width", 8)
    assert "script" not in page.tags
    assert page.addresses == []
    manifest, _ = render(network, Options(bus_width=8))
    for expected in (
        "Accuracy 75.00% 3 of 4",
        f"{SCRIPT} 2 50.0% 100.0% plain 2 100.0% 66.7%",
        "Nodes read 1 of the 2 inputs.",
        '"><img src=x> 1 100.0%',
        "Not read: b.",
        "Inputs 2 × 8 bits AXI4-Stream 16 Encoder 2 bits: 2 thresholds 1 Votes",
        f"Latency {manifest.latency}, interval {manifest.interval},",
        f"ice40, estimated {estimate(network, bus_width=8, family='ice40').luts} ",
        "Co-simulation Not run",
        "Proof Not run",
        network.hash,
    ):
        assert expected in page.text


def test_the_docs_commands_show_what_verify_prove_and_synthesis_found(ramnet, tmp_path, monkeypatch):
    docs = Path(__file__).parents[2].joinpath("docs/how-to/report.md").read_text()
    verify, prove, report = (line.split()[1:] for line in re.findall(r"^ramnet \w+ digits.*", docs, re.MULTILINE))
    monkeypatch.chdir(tmp_path)
    small("checked").save("digits.ramnet")
    Path("test.csv").write_text("checked,b,label\n9,0,plain\n")
    found = json.loads(ramnet(*verify, "--family", "ice40", "--simulator", "icarus", "--json").out)
    ramnet(*prove, "--family", "ice40")
    ramnet(*report, "--synth", "--family", "ice40")
    page = Page(Path("report.html").read_text(encoding="utf-8"))
    assert f"Co-simulation Passed {found['vectors']:,} vectors" in page.text
    assert "Proof Proved" in page.text
    assert re.search(r"ice40, synthesized \d+ \d+ 0", page.text)


def test_a_failed_check_is_shown_as_failed(report, monkeypatch):
    failures = {
        "verify": Report(core="c", simulator="s", latency=1, interval=1, seed=0, vectors=9, mismatches=2).figures(),
        "prove": {
            "passed": False,
            "core": "c",
            "verilog_hash": "0",
            "status": "refuted",
            "seconds": 1,
            "reason": SCRIPT,
        },
    }
    monkeypatch.setattr(records, "load", lambda *core: failures)
    monkeypatch.setattr(records, "exist", lambda *core: True)
    page = report(small(), *ROWS)
    assert all(text in page.text for text in ("Co-simulation Failed", "Mismatches 2", "Proof Refuted"))
    assert "script" not in page.tags


@pytest.fixture
def checked(ramnet, tmp_path, monkeypatch, request):
    """A model of this test's own, whose core in `rtl` has passed both checks."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(plan, "SHORT_STRESS_CLOCKS", 100)
    small(request.node.name).save("m.ramnet")
    ramnet("generate", "m.ramnet", "-o", "rtl")
    for command in CHECKS:
        ramnet(*command)
    return Network.load("m.ramnet")


def tiles(report, network, *options):
    return re.search(
        r"Co-simulation (Not run|\w+) .*? Proof (Not run|\w+)", report(network, *ROWS, *options).text
    ).groups()


def test_a_tile_speaks_only_for_the_verilog_of_the_page(ramnet, report, checked):
    assert tiles(report, checked) == ("Passed", "Proved")
    assert hashlib.sha256(Path("rtl/ramnet_core.v").read_bytes()).hexdigest() in report(checked, *ROWS).text
    assert tiles(report, checked, "--arch", "folded") == tiles(report, checked, "--levels", 1) == NOT_RUN

    ramnet("generate", "m.ramnet", "-o", "other", "--scores")
    with Path("other/ramnet_core.v").open("a") as file:
        file.write("// edited\n")
    ramnet("prove", "m.ramnet", "--rtl", "other")
    folded = "--arch", "folded", "--bus-width", 8  # Not the core above: a proof's record outlasts this run.
    ramnet("prove", "m.ramnet", *folded, "--max-states", 0)
    page = report(checked, *ROWS, *folded).text
    assert "Proof Partly proved see Checks" in page and "Not shown other timings" in page
    assert "Shown every sample gets the model's result when the source never idles" in page
    assert tiles(report, checked, "--scores") == NOT_RUN
    assert tiles(report, checked) == ("Passed", "Proved")


@pytest.mark.parametrize(
    ("name", "right", "wrong", "status"),
    [
        ("ramnet_core.v", "assign test_0 =", "// ", 1),
        ("ramnet_core.v", "endmodule", '`include "more.vh"\nendmodule', 2),
        ("ramnet_core.v", "endmodule", "", 2),
        ("ramnet_core.json", '"plain"', '"other"', 1),
        ("ramnet_core.json", "{", "", 2),
    ],
    ids=["undriven", "refused", "tool fails", "other classes", "no manifest"],
)
def test_a_failure_of_any_kind_erases_a_pass(ramnet, report, checked, name, right, wrong, status):
    Path("rtl", name).write_text(Path("rtl", name).read_text().replace(right, wrong, 1))
    for command in CHECKS:
        ramnet(*command, status=status)
    assert tiles(report, checked) == NOT_RUN


def test_a_time_out_or_a_crash_erases_a_pass(ramnet, report, checked, monkeypatch):
    ramnet(*CHECKS[1], "--timeout", 0.001, status=1)
    monkeypatch.setattr("ramnet_sim.cosim.session.judge", None)
    with pytest.raises(TypeError):
        ramnet_sim.verify(checked, rtl="rtl", simulator="icarus", max_directed=4)
    assert tiles(report, checked) == ("Not run", "Unfinished")


def test_an_image_shows_the_pixels_that_are_used(report):
    network = Network.from_arrays(Schema.uniform(6, [0, 1]), [[5], [1]], [[0, 1], [0, 1]], votes=[0, 1])
    page = report(network, np.zeros((2, 2, 3), dtype=np.uint8), [0, 1])
    pictures = [Image.open(io.BytesIO(base64.b64decode(address.split(",")[1]))) for address in page.addresses]
    dark = [np.argwhere(np.asarray(picture.convert("L")) < 128).tolist() for picture in pictures]
    assert dark == [[[0, 1], [1, 2]], [[1, 2]], [[0, 1]]]


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ({"projection": True, "n_hidden": 2, "hashed": True}, ["--interface", "plain"]),
        ({"n_classes": 40, "signed": True, "shared": True, "n_inputs": 30}, ["--no-encoder"]),
        ({"n_classes": 14, "projection": False, "n_hidden": 0, "hashed": False}, ["--arch", "folded"]),
    ],
)
def test_every_shape_of_network_has_a_page(report, shape, options):
    network = random_network(1, widths=[8], n_nodes=5, **shape)
    X = random_integers(network, 50)
    page = report(network, X, network.reference_scores(X).argmax(axis=1), *options)
    assert "Accuracy 100.00%" in page.text
    assert all(address.startswith("data:image/png") for address in page.addresses)


def test_an_output_with_more_scores_than_classes_has_a_page(report):
    network = tanimoto_network(8, n_classes=3, n_bits=9)
    X = random_integers(network, 50)
    page = report(network, X, network.output.apply(network.reference_scores(X)))
    assert "Accuracy 100.00%" in page.text and network.output.describe() in page.text


def test_a_core_that_cannot_hold_the_model_is_said_so(report, monkeypatch):
    monkeypatch.setattr("ramnet_hdl.parallel.datapath.MAX_TABLE_BITS", 1)
    assert "This core cannot hold the model: the tables have" in report(small(), *ROWS).text


def test_the_page_may_not_replace_an_input(ramnet, tmp_path):
    small().save(path := tmp_path / "m.ramnet")
    assert "would replace the input" in ramnet("report", path, "data.csv", "-o", path, status=2).err
    assert Network.load(path) == small()


def test_margins_and_what_a_least_margin_would_keep():
    margins = model.Margins.of(np.array([[4, 4, 0], [0, 1, 2], [9, -1, 6], [0, 0, 3]]), np.array([0, 0, 1, 1], bool))
    assert (margins.ties, margins.histogram.counts) == (1, [[0, 0, 0, 2], [1, 1, 0, 0]])
    assert margins.cuts == [(0, 1, 0.5), (2, 0.5, 1)]


def test_influence_and_fullness():
    node = Node([0, 1, 1], [0, 0, 0, 1] * 2, vote=0)  # The AND of its first two wires.
    assert model.influence(node).tolist() == [[0.5], [0.5], [0]]
    fullness = model.fullness(small().replace(nodes=[node, Node([0], [1, 1], vote=1)]))
    assert (fullness.share, fullness.constant) == (0.4, 1)


def test_a_histogram_loses_no_value():
    values = np.arange(-1234, 777)
    histogram = charts.Histogram.of(values)
    assert (histogram.step, histogram.starts[0], sum(histogram.counts[0])) == (100, -1300, len(values))
