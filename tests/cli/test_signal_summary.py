"""What `ramnet info` and `ramnet report` say about a front end."""

import json
import re
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ramnet import Encoder, Input, Network, Node, Schema, Windowing
from ramnet.front_ends.responses import impulse_responses
from ramnet.stages import Activation, FilterBank, FrontEnd, Pool, Statistic
from ramnet_cli.front_end_summary import FrontEndSummary
from ramnet_cli.report import model
from ramnet_cli.report.front_end import FilterPlots
from ramnet_hdl import Options, estimate, render
from tests.cli.test_report import SCRIPT, Page
from tests.networks import random_signal, random_signal_network
from tests.pages import blocks


def worked_example(rate=1000.0):
    """Of three channels, the first is summed in pairs and then differenced, and the second is only pooled."""
    banks = [
        FilterBank([[[1, 0, 0], [1, 0, 0]]], stride=2),
        FilterBank([[[1], [-1]], [[0], [0]]], source=1, activation=Activation.ABSOLUTE),
        FilterBank([[[1, 0], [1, 0]]], source=2, dilation=2, activation=Activation.LOG),
    ]
    pools = [Pool(3, 0, Statistic.MAXIMUM, 1, 3), Pool(0, 1, Statistic.SUM, 0, 16), Pool(2, 0, Statistic.SUM, 0, 7)]
    front_end = FrontEnd(16, banks, pools)
    inputs = [Input(name, signed=True) for name in (SCRIPT, "y", "z")]
    schema = Schema(inputs, ["calm", "rough"], label="label", windowing=Windowing(16, 8, rate))
    values = Schema.of_ranges(front_end.output_ranges(schema.ranges), schema.classes)
    nodes = [Node([bit], [-1, 1], vote=1) for bit in range(3)]
    return Network(values, Encoder.thermometer([[50], [0], [400]]), nodes).behind(front_end, schema)


@pytest.fixture(autouse=True)
def work(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(("rate", "unit"), [(1000.0, "Hz"), (None, "cycles a step")])
def test_info_gives_every_filter_and_value_as_json(ramnet, rate, unit):
    worked_example(rate).save("m.ramnet")
    found = json.loads(ramnet("info", "m.ramnet", "--json").out)["front_end"]
    assert (found["frequency_unit"], found["channels_read"]) == (unit, [SCRIPT, "y"])
    assert found["windowing"] == {"window": 16, "hop": 8, "rate": rate, "clips": False}
    assert found["operations_a_step"] == (8 * 2 + 7 * (2 + 1) + 5 * 2 + 2 + 16 + 7) / 8
    sizes = [[bank[key] for key in ("source", "length", "stride", "reach", "channels")] for bank in found["banks"]]
    assert sizes == [[0, 2, 2, 2, [[SCRIPT]]], [1, 2, 2, 4, [[SCRIPT], []]], [2, 2, 2, 8, [[SCRIPT]]]]
    assert [(value["start"], value["stop"]) for value in found["values"]] == [(2, 12), (0, 16), (0, 16)]
    [low_pass], [band_pass, zeros], [rectified] = (bank["pass_bands"] for bank in found["banks"])
    assert zeros is rectified is None
    # The gain of (1, 1) is 2 cos(πf). That of (1, 1, -1, -1) is 4 cos(πf) sin(2πf), which peaks where tan²(πf) = 1/2.
    assert [edge / (rate or 1) for edge in low_pass.values()] == pytest.approx([0, 0, 0.25], abs=3e-4)
    assert band_pass["peak"] / (rate or 1) == pytest.approx(np.arctan(0.5**0.5) / np.pi, abs=3e-4)


def test_info_is_short_and_in_seconds_and_hertz(ramnet):
    worked_example().save("m.ramnet")
    text = " ".join(ramnet("info", "m.ramnet").out.split())
    assert "window, in steps 16 (16 ms) hop, in steps 8 (8 ms)" in text
    assert "1 window 1 2 2 (2 ms) 2 (2 ms) 0–250 none 0" in text and "3 bank 2 1 2 2 (2 ms) 8 (8 ms) - log 1" in text
    random_signal_network(1, n_banks=40).save("many.ramnet")
    lines = ramnet("info", "many.ramnet").out.splitlines()
    assert len(lines) < 50 and any("of 40 banks" in line for line in lines)


def test_info_estimates_the_stream_core_for_an_interval(ramnet):
    (network := worked_example()).save("m.ramnet")
    found = json.loads(ramnet("info", "m.ramnet", "--arch", "stream", "--interval", 1, "--json").out)["estimate"]
    assert found == {"family": "xilinx", "arch": "stream", **asdict(estimate(network, interval=1))}


@pytest.mark.parametrize("seed", range(20))
def test_an_impulse_response_gives_its_banks_sums(seed):
    network = random_signal_network(seed, window=24, widths=[4], n_banks=3)
    exact = [replace(bank, offsets=None, shift=0, bits=32, activation=0) for bank in network.front_end.banks]
    front_end = replace(network.front_end, banks=[replace(bank, taps=bank.taps.clip(-7, 7)) for bank in exact])
    window = random_signal(network.schema, 24, seed)
    responses, maps = impulse_responses(front_end, window.shape[1]), front_end.maps(window[None])
    assert list(responses) == [1, 2, 3]
    for number, response in responses.items():
        length, stride, reach = front_end.timings[number]
        sums = np.array([np.tensordot(response, window[p * stride :][:reach]) for p in range(length)])
        assert np.array_equal(sums * np.abs(maps[number]).max(), maps[number][0] * np.abs(sums).max())
        assert sums.any() == maps[number].any()


def test_use_is_passed_back_to_the_channels():
    usage = model.Usage.of(worked_example(), None)
    assert (usage.ranked, usage.unread) == ([(SCRIPT, 2, 2 / 3), ("y", 1, 1 / 3)], ["z"])


def test_the_plots_show_the_taps_as_they_act_on_the_window():
    network = worked_example()
    plots = FilterPlots.of(network.front_end, FrontEndSummary.of(network))
    assert [each.taps for each in plots.linear] == [[100, 100], [100, 100, -100, -100]]
    assert (plots.linear[0].gains[0], plots.linear[0].gains[-1]) == (100, 1)
    assert (list(plots.later), plots.n_left_out) == ([3], 1)


def recording(network, n_steps):
    steps = pd.DataFrame(random_signal(network.schema, n_steps), columns=network.schema.titles)
    steps.assign(label=network.classes[1]).to_csv("steps.csv", index=False)
    return network.decide(steps.to_numpy())


def test_the_page_measures_recordings_and_shows_their_verification(ramnet):
    (network := worked_example()).save("motor.ramnet")
    decisions = recording(network, 96)
    info, verify, report = (line.split()[1:] for line in blocks("report.md")[-1][1].splitlines())
    assert "(stream, xilinx)" in ramnet(*info).out
    ramnet(*verify, "--simulator", "icarus", "--max-directed", 4)
    ramnet(*report)
    page = Page(Path("motor.html").read_text(encoding="utf-8"))
    manifest, counts = render(network, Options(interval=2))[0], estimate(network, interval=2, family="ecp5")
    assert "script" not in page.tags
    for expected in (
        "Measured on 11 windows",
        f"{decisions.sum()} of 11",
        "Co-simulation Passed",
        "Proof Not run",
        f"Latency, at most {manifest.latency} clocks",
        "Large RAMs Multipliers",
        f"ecp5, estimated {counts.luts:,} {counts.flip_flops:,} {counts.block_rams} 0 {counts.multipliers} ",
        f"1.0, {SCRIPT} 0–250 Hz",
        "maximum of bank 3, filter 0, steps 2 to 11",
        "Not read: z.",
    ):
        assert expected in page.text


@pytest.mark.parametrize(("seed", "options"), [(0, []), (1, ["--no-encoder"]), (2, ["--arch", "folded"]), (3, [])])
def test_every_shape_of_front_end_has_a_page(ramnet, seed, options):
    network = random_signal_network(seed, window=13, n_channels=1 + seed % 3, n_banks=2 * seed, widths=[8])
    network.save("m.ramnet")
    X = random_signal(network.schema, 13 * 9).reshape(9, 13, -1)
    np.savez("data.npz", X=X, y=network.predict(X))
    ramnet("report", "m.ramnet", "data.npz", "-o", "page.html", *options)
    source = Path("page.html").read_text(encoding="utf-8")
    assert "Accuracy 100.00%" in Page(source).text
    assert len(re.findall("<rect ", source)) == len(network.front_end.pools)
