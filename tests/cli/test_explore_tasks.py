"""`ramnet explore` for regression and for anomalies."""

import json

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from ramnet import Network, NTupleDetector, NTupleRegressor, Windowing, Windows
from ramnet.learn.base import Rows
from ramnet_hdl.explore import Task, Trial
from ramnet_hdl.explore.made_up import with_made_up_anomalies
from tests.cli.test_explore import in_a_thread


def pump(n_rows, seed, leak=0.0):
    rng = np.random.default_rng(seed)
    speed, valve = rng.uniform(10, 50, n_rows), rng.choice(["half", "open"], n_rows)
    flow = speed * np.where(valve == "open", 2, 1) * (1 - leak) + rng.normal(0, 1, n_rows)
    return pd.DataFrame({"speed": speed, "valve": valve, "flow": flow}).round(2)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("ramnet_hdl.explore.processes", lambda count=None: in_a_thread)
    monkeypatch.setattr("ramnet.learn.anomaly.trees.MOST_PROBES", 2000)
    pump(300, 0).to_csv("pump.csv", index=False)
    pump(100, 1).to_csv("more.csv", index=False)
    mixed = pd.concat([pump(100, 1).assign(label="healthy"), pump(50, 2, leak=0.2).assign(label="faulty")])
    mixed.to_csv("mixed.csv", index=False)
    mixed[100:].to_csv("leaky.csv", index=False)


def test_regression_is_ranked_by_r2(ramnet):
    options = "--task", "regression", "--label", "flow", "--validation", "more.csv", "--test", "more.csv", "--trials", 6
    found = json.loads(ramnet("explore", "pump.csv", *options, "--json").out)
    measured = json.loads(ramnet("evaluate", "explore/best.ramnet", "more.csv", "--json").out)
    assert found["metric"] == "r2" and found["best"]["score"] == found["test_r2"] == measured["r2"] > 0.95
    assert found["test_rmse"] == measured["rmse"] and len(found["front"]) > 1
    assert f"{measured['r2']:.4f} R² on 100 validation rows" in ramnet("explore", "pump.csv", *options).out
    assert Image.open("explore/pareto.png").size == (900, 400)


def test_detectors_are_ranked_by_auc_on_a_labelled_file(ramnet):
    options = "--task", "anomaly", "--validation", "mixed.csv", "--test", "mixed.csv"
    printed = ramnet("explore", "pump.csv", *options, "--max-false-alarm", 0.1, "--trials", 7, "--json")
    found = json.loads(printed.out)
    measured = json.loads(ramnet("evaluate", "explore/best.ramnet", "mixed.csv", "--json").out)
    assert found["best"]["score"] == found["test_auc"] == measured["auc"] > 0.85 and "made-up" not in printed.err
    assert Network.load("explore/best.ramnet").notes["max_false_alarm"] == 0.1


@pytest.mark.parametrize("validation", [[], ["--validation", "more.csv"]])
def test_without_anomalies_some_are_made_up_and_it_says_so(ramnet, validation):
    options = "--task", "anomaly", "--max-false-alarm", 0.001, "--trials", 1, "--test", "more.csv"
    printed = ramnet("explore", "pump.csv", *options, *validation)
    assert "AUC for made-up anomalies" in printed.out
    assert printed.err.count("takes 999 held-back rows") == 1


def test_made_up_anomalies_are_values_that_the_port_can_carry_and_rank_a_larger_detector_higher():
    table = pump(400, 0).assign(gaps=lambda rows: rows.speed.where(rows.speed > 20))
    schema = NTupleDetector().fit_schema(table, input_bits=12)
    rows = Rows(schema.convert(table).integers, np.zeros(400, dtype=int))
    both = with_made_up_anomalies(schema, rows, 0)
    assert np.array_equal(both.integers[both.targets == 0], rows.integers) and both.targets.sum() == 400
    assert both.integers.max() < 4096 and set(both.integers[:, 1]) == {0, 1}
    task = Task(schema, rows.take(slice(250)), rows.take(slice(250, None)))
    assert 0.5 < task.train(Trial("ntuple", 4, 3))[1] < task.train(Trial("ntuple", 48))[1]


@pytest.mark.parametrize("task", ["regression", "anomaly"])
def test_a_signal(task):
    rng = np.random.default_rng(0)
    sizes = rng.uniform(100, 900 if task == "regression" else 110, (160, 1))
    waves = sizes * np.sin(0.9 * np.arange(32) + rng.uniform(0, 7, (160, 1)))
    windows, learner = Windows.of(waves.round()[..., None]), NTupleRegressor if task == "regression" else NTupleDetector
    schema = learner().fit_schema(windows, sizes)
    schema = type(schema)(schema.inputs, targets=schema.targets, named=False, windowing=Windowing(32, 32))
    rows = Rows(schema.convert(windows).integers, sizes if task == "regression" else np.zeros(160, dtype=int))
    network, score = Task(schema, rows.take(slice(110)), rows.take(slice(110, None))).train(
        Trial("ntuple", max_values=8)
    )
    assert score > 0.85 and network.task == task and len(network.front_end.pools) <= 8


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--task", "anomaly", "--metric", "accuracy"], "For anomaly, use auc"),
        (["--task", "anomaly", "--method", "bayes"], "'bayes' is unknown for anomaly"),
        (["--task", "anomaly", "--max-false-alarm", 2], "from 0 to below 1"),
        (["--task", "anomaly", "--validation", "leaky.csv"], "all anomalies"),
        (["--task", "regression", "--label", "flow", "--max-false-alarm", 0.1], "is for --task anomaly"),
    ],
)
def test_bad_input(ramnet, options, cause):
    assert cause in ramnet("explore", "pump.csv", *options, status=2).err.splitlines()[-1]
