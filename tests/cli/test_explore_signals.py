"""`ramnet explore` on recordings of simulated tones."""

import json
import shlex
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from ramnet import Network, Schema, SignalFrontEnd, Windowing
from ramnet.learn.base import NetworkClassifier, Rows
from ramnet.windows import Windows
from ramnet_boards import find_board
from ramnet_boards.explore import Target
from ramnet_hdl import estimate
from ramnet_hdl.explore import Budget, Search, Task, Trial
from ramnet_hdl.explore.space import SearchSpace
from tests.cli.test_explore import in_a_thread
from tests.cli.tones import tone, write_recordings
from tests.networks import random_signal_network

WINDOWS = "--window", 16, "--hop", 8
TRIALS = "--method", "learned,template", "--trials", 2


@pytest.fixture(autouse=True)
def work(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("ramnet_hdl.explore.processes", lambda count=None: in_a_thread)
    monkeypatch.setattr("ramnet_hdl.explore.task._front_ends", {})
    monkeypatch.setattr("ramnet_hdl.explore.task.FEW_WINDOWS", 60)
    write_recordings("tones", 8, 100)


def test_the_front_holds_stream_cores_whose_trials_share_a_front_end(ramnet, monkeypatch):
    choices, choose = [], SignalFrontEnd.choose
    monkeypatch.setattr(SignalFrontEnd, "choose", lambda *given: choices.append(given) or choose(*given))
    write_recordings("other", 2, 100, seed=1)
    printed = ramnet("explore", "tones", *WINDOWS, "--interval", 5, *TRIALS, "--test", "other", "--json")
    found = json.loads(printed.out)
    assert "held-back windows, holding back whole groups" in printed.err and len(choices) == 1
    assert found["best"]["score"] > 0.9 and found["test_accuracy"] > 0.9
    for row in found["front"]:
        network = Network.load(row["model"])
        assert network.schema.windowing == Windowing(16, 8, 8000) and row["arch"] == "stream" and row["interval"] <= 5
        assert row["luts"] == estimate(network, interval=5, voting=row["voting"], lanes=row["lanes"] or 1).luts
        assert set(network.encoder.sources) == set(range(len(network.front_end.pools)))
    ramnet(*shlex.split(found["next"])[1:])
    manifest = json.loads(Path("rtl/ramnet_core.json").read_text())
    assert (manifest["latency"], manifest["interval"]) == (found["best"]["latency"], found["best"]["interval"])
    monkeypatch.setattr(NetworkClassifier, "fit_rows", None)  # Another budget takes the same models.
    again = ramnet("explore", "tones", *WINDOWS, "--board", "ulx3s", *TRIALS)
    assert "multipliers" in again.out and "ramnet build" in again.out


def test_on_a_board_a_core_keeps_up_with_the_sensor():
    network = random_signal_network(1, window=24, hop=12, n_channels=1, widths=[8], n_banks=2, n_pools=3)
    target = Target(board=find_board("ulx3s"))  # 25 MHz

    def intervals(rate):
        schema = replace(network.schema, windowing=Windowing(24, 12, rate))
        return [core.interval for core in target.cores(network.replace(schema=schema))]

    assert max(intervals(6e6)) <= 4 < max(intervals(100))
    assert intervals(30e6) == []


def test_the_link_is_added_to_yosyss_count_as_to_the_estimate(monkeypatch):
    network = random_signal_network(1, window=8, hop=8, n_channels=1, widths=[8], n_banks=1, n_pools=3)
    target = Target(board=find_board("icebreaker"), arch="folded")
    monkeypatch.setattr(
        "ramnet_hdl.explore.budget.synthesize", lambda *core: SimpleNamespace(resources=estimate(*core))
    )
    [core] = target.cores(network)
    assert target.synthesized(network, core) == (core.resources, True)


@pytest.mark.parametrize(("n_steps", "n_fits"), [(160, 5), (400, 1)])
def test_no_trial_is_scored_on_steps_that_it_or_its_front_end_learned(monkeypatch, n_steps, n_fits):
    learned, scored, fit_rows = [], [], NetworkClassifier.fit_rows

    def noted(self, schema, rows, **settings):
        learned.append(rows.integers.starts)
        return fit_rows(self, schema, rows, **settings)

    monkeypatch.setattr(NetworkClassifier, "fit_rows", noted)
    monkeypatch.setattr("ramnet_hdl.explore.task._decide", lambda _, rows: scored.append(rows) or rows.targets)
    rng, windowing = np.random.default_rng(0), Windowing(8, 6)
    windows = Windows.cut(np.array([tone(index, n_steps, rng) for index in (0, 1)])[:, :, None], windowing)
    schema = replace(Schema.uniform(1, [0, 1], bits=16, signed=True), windowing=windowing)
    Task(schema, Rows(windows, windows.starts // n_steps)).train(Trial("bayes", max_values=4))
    assert len(scored) == n_fits
    for held, front_end, nodes in zip(scored, learned[::2], learned[1::2], strict=False):
        assert np.abs(held.integers.starts[:, None] - np.r_[front_end, nodes]).min() >= 8


def test_the_front_ends_size_is_varied_where_that_can_change_it():
    space = SearchSpace(np.zeros((9, 8, 1)), Schema.uniform(1, [0, 1]), ["template"])
    [first] = space.first()

    def limits(trial, operations):
        near = [each for each in space.neighbours(trial, operations) if each.thresholds is None]
        return {(each.max_values / first.max_values, each.max_operations) for each in near}

    assert limits(first, 100) == {(2, None), (0.5, None), (1, 64)}
    assert limits(first.but(max_operations=64), 10) == {(2, 64), (0.5, 64), (1, 256), (1, 4)}
    assert Trial.is_name(first.but(max_operations=64).name)


def test_while_nothing_fits_the_front_end_shrinks(tmp_path, monkeypatch):
    def train(self, trial):
        return random_signal_network(0, window=8, hop=8, n_banks=0, n_pools=trial.max_values), 0.5

    monkeypatch.setattr(Task, "train", train)
    network = train(None, Trial("template", max_values=30))[0]
    task = Task(network.schema, Rows(Windows.of(np.zeros((4, 8, 1), int)), np.arange(4) % 2))
    search = Search(task, Budget(arch="parallel", max_luts=estimate(network).luts), tmp_path, ["template"])
    search.run(in_a_thread, n_trials=12)
    first, *_ = search.outcomes.values()
    assert not first.cores and search.front[0].trial.max_values <= 30


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["table.csv", "--interval", 4], "are for a signal"),
        (["table.csv", "--arch", "stream"], "are for a signal"),
        (["tones", "--board", "icebreaker", "--interval", 4], "Give --rate"),
        (["tones", "--window", 16, "--hop", 0], "hop"),
    ],
)
def test_bad_input(ramnet, arguments, cause):
    Path("table.csv").write_text("a,label\n" + "1,x\n2,y\n" * 5)
    assert cause in ramnet("explore", *arguments, status=2).err.splitlines()[-1]
    assert not Path("explore").exists()
