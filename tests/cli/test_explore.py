"""`ramnet explore`. Most tests run their trials in a thread, since each new process takes seconds to start."""

import csv
import json
import os
import re
import shlex
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import distributed
import numpy as np
import pandas as pd
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from ramnet import Network, Schema
from ramnet.learn.base import NetworkClassifier, Rows
from ramnet_boards import choose
from ramnet_boards.explore import Target
from ramnet_hdl import Options, Resources, estimate, render, synthesize
from ramnet_hdl.explore import Candidate, CoreEstimate, Search, Task, Trial
from ramnet_hdl.explore.front import pareto_front
from ramnet_hdl.explore.journal import run_trial
from tests.cli.tones import write_recordings
from tests.pages import blocks

QUICK = "--validation", "other.csv"
"""One fit for each trial, where so few rows would be cross-validated."""


def table(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, 16, (n_rows, 4))
    y = np.where(X[:, 0] + X[:, 1] > 17, "=1+1", np.where(X[:, 2] > X[:, 3], "<script>", "plain"))
    return pd.DataFrame(X, columns=list("abcd")).assign(label=y)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table(300).to_csv("data.csv", index=False)
    table(200, seed=1).to_csv("other.csv", index=False)


@contextmanager
def in_a_thread(task, target):
    with ThreadPoolExecutor(1) as pool:
        yield lambda trial, trained: pool.submit(run_trial, task, target, trial, trained)


@pytest.fixture
def threaded(monkeypatch):
    monkeypatch.setattr("ramnet_hdl.explore.processes", lambda count=None: in_a_thread)


@pytest.fixture
def explore(ramnet, threaded, monkeypatch):
    monkeypatch.setattr("ramnet_hdl.explore.results.plot", lambda search: b"")
    return lambda *options: json.loads(ramnet("explore", "data.csv", "--json", *QUICK, *options).out)


@pytest.fixture
def fits(monkeypatch):
    """The learner and the training integers of every fit."""
    calls, fit_rows = [], NetworkClassifier.fit_rows

    def noted(self, schema, rows, **settings):
        calls.append((self, rows.integers))
        return fit_rows(self, schema, rows, **settings)

    monkeypatch.setattr(NetworkClassifier, "fit_rows", noted)
    return calls


def on_progress(monkeypatch, act):
    """Calls `act` with the number of trials that are done."""

    @contextmanager
    def bar():
        yield lambda task, done, total: act(done)

    monkeypatch.setattr("ramnet_cli.exploring.progress_bar", bar)


def test_the_front_is_true_to_its_saved_models_and_keeps_to_the_limit(ramnet, explore):
    found = explore("--max-luts", 260, "--family", "ice40", "--trials", 13, "--test", "other.csv")
    front, best = found["front"], found["best"]
    assert (found["trials"], found["complete"], best) == (13, False, front[0])
    assert best["score"] == found["test_accuracy"] == max(row["score"] for row in front) > 0.7
    assert Network.load("explore/best.ramnet").hash == best["hash"]
    for row in front:
        network, options = Network.load(row["model"]), Options(family="ice40", arch=row["arch"])
        assert json.loads(ramnet("evaluate", row["model"], "other.csv", "--json").out)["accuracy"] == row["score"]
        assert estimate(network, options).luts == row["luts"] <= 260
    manifest, _ = render(network, options)
    assert (manifest.latency, manifest.interval) == (row["latency"], row["interval"])
    with Path("explore/front.csv").open() as file:
        assert [row["hash"] for row in csv.DictReader(file)] == [row["hash"] for row in front]
    ramnet(*shlex.split(found["next"])[1:])
    assert json.loads(Path("rtl/ramnet_core.json").read_text())["latency"] == best["latency"]


def test_on_a_board_the_folded_core_is_the_one_that_build_chooses(explore):
    found = explore("--board", "iCEBreaker", "--arch", "folded", "--trials", 7)
    assert found["next"].startswith("ramnet build explore/best.ramnet --board icebreaker --arch folded")
    for row in found["front"]:
        choice = choose(Network.load(row["model"]), "icebreaker")
        assert (choice.options.lanes, choice.resources.luts) == (row["lanes"], row["luts"])


@pytest.mark.parametrize("place", [["--family", "ecp5"], ["--board", "ulx3s"]])
def test_a_limit_on_latency_adds_lanes(explore, place):
    options = *place, "--arch", "folded", "--method", "ntuple", "--trials", 1
    slow = explore(*options)["best"]
    fast = explore(*options, "--max-latency", slow["latency"] - 1)["best"]
    assert fast["latency"] < slow["latency"]
    assert fast["lanes"] > slow["lanes"]


def test_a_search_ends_by_itself_when_the_front_has_no_new_neighbour(explore):
    first, whole = explore("--method", "bayes", "--trials", 1), explore("--method", "bayes")
    assert (whole["complete"], whole["resumed"]) == (True, 1)
    assert whole["best"]["score"] > first["best"]["score"]
    assert min(row["luts"] for row in whole["front"]) < min(row["luts"] for row in first["front"])


def test_nodes_double_while_they_pay_and_then_the_best_is_refined(tmp_path, monkeypatch):
    network = Network.from_arrays(Schema.uniform(1, [0, 1]), [[0]], [[0, 1]], votes=[1])
    peak = Trial("learned", 192, 5, entry_bits=4)

    def train(self, trial):
        steps = abs(trial.tuple_size - 5) + abs(trial.entry_bits - 4)
        return network, 1 - abs(np.log(trial.n_nodes / peak.n_nodes)) / 9 - steps / 99

    monkeypatch.setattr(Task, "train", train)
    task = Task(network.schema, Rows(np.zeros((4, 1), int), np.arange(4) % 2))
    search = Search(task, Target(arch="parallel"), tmp_path, ["learned"])
    assert search.run(in_a_thread)
    assert search.front[0].trial == peak
    assert max(trial.n_nodes for trial in search.outcomes) == 512
    assert len(search.outcomes) < 45


def test_an_interrupted_search_resumes_to_the_same_result(ramnet, explore, monkeypatch, fits):
    whole = explore("--trials", 9, "-o", "whole")

    def interrupt(done):
        if done == 4:
            raise KeyboardInterrupt

    on_progress(monkeypatch, interrupt)
    assert "interrupted after 4 trials" in ramnet("explore", "data.csv", *QUICK, "--trials", 9, status=130).err
    assert Network.load("explore/best.ramnet")
    on_progress(monkeypatch, int)
    fits.clear()
    assert (explore("--trials", 9)["resumed"], len(fits)) == (4, 5)
    assert Path("explore/front.csv").read_text() == Path("whole/front.csv").read_text()
    assert Network.load("explore/best.ramnet").hash == whole["best"]["hash"]


def test_only_what_has_changed_or_is_damaged_is_trained_again(explore, fits):
    def trained(*options):
        fits.clear()
        explore("--trials", 2, *options)
        return len(fits)

    assert [trained(), trained(), trained("--board", "ulx3s")] == [2, 0, 0]
    next(Path().glob("explore/trials/*/template.ramnet")).write_text("cut")
    for path in Path().glob("explore/trials/*/bayes*.json"):
        path.write_text("{")
    assert [trained(), trained("--seed", 1), trained("--metric", "balanced-accuracy")] == [1, 2, 2]
    table(300, seed=2).to_csv("data.csv", index=False)
    assert trained() == 2


@pytest.mark.parametrize(("n_rows", "sizes"), [(101, [81] * 5 + [101]), (2001, [1701])])
def test_no_trial_is_scored_on_rows_that_it_learned(fits, monkeypatch, n_rows, sizes):
    scored = []
    monkeypatch.setattr("ramnet_hdl.explore.task._decide", lambda _, rows: scored.append(rows) or rows.targets)
    targets = np.r_[2, np.arange(n_rows - 1) % 2]
    Task(Schema.uniform(1, [0, 1, 2], bits=16), Rows(np.arange(n_rows)[:, None], targets)).train(Trial("bayes"))
    assert [len(integers) for _, integers in fits] == sizes
    for (_, learned), held in zip(fits, scored, strict=False):
        assert sorted([*learned.ravel(), *held.integers.ravel()]) == list(range(n_rows))
        assert 0 in learned  # The only row of its class.


def recordings(n_rows):
    """Fifty people, each with a level of their own for each class. Nothing carries over from one to the next."""
    rng = np.random.default_rng(0)
    person, label = np.arange(n_rows) * 50 // n_rows, rng.integers(0, 2, n_rows)
    X = rng.integers(0, 240, (50, 2, 6))[person, label] + rng.integers(0, 4, (n_rows, 6))
    return pd.DataFrame(X, columns=list("abcdef")).assign(who=person, label=label)


@pytest.mark.parametrize("n_rows", [1000, 2400])
def test_groups_and_stretches_are_held_back_whole(ramnet, threaded, n_rows):
    def score(frame, *options):
        frame.to_csv("people.csv", index=False)
        printed = ramnet("explore", "people.csv", "--method", "ntuple", "--trials", 2, "--json", *options)
        return json.loads(printed.out)["best"]["score"], re.findall(r"holding back whole (\w+)", printed.err)

    rows = recordings(n_rows)
    shuffled = rows.sample(frac=1, random_state=0)
    flattered, units = score(shuffled.drop(columns="who"))
    assert flattered > 0.95 and not units
    by_groups, units = score(shuffled, "--group", "who")
    assert by_groups < 0.8 and units == ["groups"]
    by_stretches, units = score(rows.drop(columns="who"))
    assert by_stretches < 0.85 and units == ["stretches"]


def test_every_table_is_read_with_the_reading_options(ramnet, explore):
    clean = explore("--trials", 1, "--test", "other.csv")
    for name in "data.csv", "other.csv":
        Path(name).write_bytes(b"Pr\xfcfstand\n" + Path(name).read_bytes())
    saved = explore("--trials", 1, "--test", "other.csv", "--encoding", "cp1252", "--skip", 1)
    assert (saved["best"], saved["test_accuracy"]) == (clean["best"], clean["test_accuracy"])


def test_balanced_accuracy_weighs_the_classes_in_training_and_in_the_score(ramnet, explore, fits):
    best = explore("--metric", "balanced-accuracy", "--trials", 1)["best"]
    measured = json.loads(ramnet("evaluate", best["model"], "other.csv", "--json").out)
    assert best["score"] == measured["balanced_accuracy"] != measured["accuracy"]
    assert [learner.class_weight for learner, _ in fits] == ["balanced"]


def test_yosys_confirms_the_front_and_removes_what_does_not_fit(ramnet, explore, monkeypatch):
    options = "--family", "ice40", "--arch", "parallel", "--method", "learned", "--trials", 2, "--max-luts", 5000
    found = explore(*options, "--synth", "--time", "1h")
    assert len(found["front"]) == 2
    for row in found["front"]:
        assert row["yosys_luts"] == synthesize(Network.load(row["model"]), family="ice40").resources.luts

    def swollen(network, options):
        result = synthesize(network, options)
        vars(result)["resources"] += Resources(luts=5000 * (network.hash == found["best"]["hash"]))
        return result

    monkeypatch.setattr("ramnet_hdl.explore.budget.synthesize", swollen)
    printed = ramnet("explore", "data.csv", *QUICK, *options, "--synth", "--time", "1h")
    assert "does not fit after all" in printed.err
    assert "Yosys's LUTs" in printed.out
    assert Network.load("explore/best.ramnet").hash == found["front"][1]["hash"]


def test_time_ends_a_search_whose_trials_do_not_end(ramnet, explore, monkeypatch):
    @contextmanager
    def stuck(task, target):
        yield lambda trial, trained: Future()

    explore("--trials", 2)
    monkeypatch.setattr("ramnet_hdl.explore.processes", lambda count: stuck)
    assert "stopped after 2 trials" in ramnet("explore", "data.csv", *QUICK, "--time", "0.1s").err
    assert "no trial ended in time" in ramnet("explore", "data.csv", "--time", 0.1, status=1).err


def test_nothing_fits(ramnet, threaded):
    printed = ramnet("explore", "data.csv", *QUICK, "--max-luts", 1, "--method", "bayes,template", status=1)
    assert re.search(r"none of the \d+ models fits \(xilinx, at most 1 LUTs\)", printed.err)
    assert [path.name for path in Path("explore").iterdir()] == ["trials"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--time", "soon"], "such as 90s"),
        (["--time", "0"], "such as 90s"),
        (["--board", "pico"], "no board 'pico'"),
        (["--board", "icebreaker", "--family", "ecp5"], "Leave out --family"),
        (["--method", "forest"], "'forest' is unknown"),
        (["--augment"], "--image-shape"),
        (["--label", "e"], "no column 'e'"),
        (["--jobs", 1, "--scheduler", "127.0.0.1:1"], "Give one of them"),
        (["-o", "data.csv"], "cannot write"),
        (["-o", ".", "--test", "front.csv"], "would replace the input"),
    ],
)
def test_bad_input(ramnet, threaded, options, cause):
    Path("front.csv").write_text("precious")
    assert cause in ramnet("explore", "data.csv", *options, status=2).err.splitlines()[-1]
    assert not Path("explore").exists()


@given(st.lists(st.tuples(*[st.integers(0, 3)] * 4), max_size=30))
def test_the_front_is_every_point_that_nothing_beats(points):
    designs = [Candidate(Trial("m"), -a, CoreEstimate(Options(), Resources(b, 0, c), d, 1)) for a, b, c, d in points]
    unbeaten = {p for p in points if not any(q != p and (np.array(q) <= p).all() for q in points)}
    assert [design.costs for design in pareto_front(designs)] == sorted(unbeaten)


def trial_files(folder):
    """Those that are whole. A running search writes each in a hidden folder first."""
    return [path for path in Path(folder).glob("trials/*/*") if not path.name.startswith(".")]


def outcomes(folder):
    return {path.name: path.read_bytes() for path in trial_files(folder)}


def has_worker(pid):
    with suppress(psutil.Error):
        return any("popen_loky" in " ".join(child.cmdline()) for child in psutil.Process(pid).children())


def test_a_cluster_gives_the_local_results_though_a_worker_is_killed(ramnet, monkeypatch):
    options = "data.csv", *QUICK, "--board", "icebreaker", "--trials", 15, "--time", "1h"
    ramnet("explore", *options, "--jobs", 1, "-o", "local")
    loopback = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster:
        with distributed.Client(cluster, set_as_default=False) as client:
            pids = client.run(os.getpid)
        killed = []

        def kill_one(done):
            busy = [address for address, worker in list(cluster.scheduler.workers.items()) if worker.processing]
            if busy and not killed:
                os.kill(pids[busy[0]], signal.SIGKILL)
                killed.append(busy[0])

        on_progress(monkeypatch, kill_one)
        ramnet("explore", *options, "--scheduler", cluster.scheduler_address, "-o", "cluster")
        assert killed
        assert killed[0] not in cluster.scheduler.workers
    assert len(outcomes("local")) == 30
    assert outcomes("cluster") == outcomes("local")
    assert Path("cluster/front.csv").read_text() == Path("local/front.csv").read_text()


def test_an_absent_scheduler_is_named(ramnet, monkeypatch):
    monkeypatch.setattr("ramnet_hdl.explore.workers.CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        printed = ramnet("explore", "data.csv", "--scheduler", address, status=2)
    assert f"no Dask scheduler answers at {address}" in printed.err


@pytest.mark.parametrize("during", ["ramnet_cli.training.data.say", "ramnet_hdl.explore.budget.synthesize"])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_before_the_first_trial_or_in_synthesis_leaves_a_model(ramnet, threaded, monkeypatch, during, number):
    monkeypatch.setattr("ramnet_hdl.explore.results.plot", lambda search: b"")
    monkeypatch.setattr("ramnet_cli.interrupts.ECHO_SECONDS", 3600)
    monkeypatch.setattr(during, lambda *arguments: signal.raise_signal(number))
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job starts with it ignored.
    printed = ramnet("explore", "data.csv", *QUICK, "--method", "template", "--synth", "--time", "1h", status=130)
    signal.signal(signal.SIGINT, before)
    assert "interrupted after" in printed.err
    assert Network.load("explore/best.ramnet")


@pytest.mark.parametrize(("number", "n_files"), [(signal.SIGINT, 4), (signal.SIGTERM, 0)])
def test_a_signal_to_the_whole_group_ends_the_workers_and_keeps_the_front(number, n_files):
    """With no files yet, the signal comes while the worker is starting."""
    start = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler); import ramnet_cli.main as m; m.main()"
    )
    command = [sys.executable, "-c", start, "explore", "data.csv", "--jobs", "1", "--time", "1h"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, process_group=0) as run:
        while run.poll() is None and not (has_worker(run.pid) and len(trial_files("explore")) >= n_files):
            time.sleep(0.02)
        os.killpg(run.pid, number)
        out, err = run.communicate(timeout=120)  # It returns only when no worker holds the pipes.
    assert (run.returncode, "Traceback" in err, "Warning" in err) == (130, False, False), err
    assert "best " in out
    assert Image.open("explore/pareto.png").size == (900, 400)


def test_the_page_runs(ramnet, threaded, monkeypatch):
    """With two trials for each search, and neither a bitstream nor a cluster."""
    run = Search.run
    monkeypatch.setattr(Search, "run", lambda self, workers, *_, **__: run(self, in_a_thread, n_trials=2))
    Path("data.csv").rename("train.csv")
    Path("other.csv").rename("test.csv")
    write_recordings("recordings", 4, 1300)
    pump = table(100).drop(columns="label").rename(columns={"d": "flow"})
    pump.to_csv("pump.csv", index=False)
    pump.assign(label=["normal", "anomaly"] * 50).to_csv("faults.csv", index=False)
    for language, text in blocks("explore.md"):
        if language == "python":
            exec(text, {})
            assert Network.load("small.ramnet")
        for line in text.splitlines() * (language == "sh"):
            assert "ramnet " in ramnet(*shlex.split(line)[1:]).out
