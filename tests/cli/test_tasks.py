"""Values, anomalies and "unknown" through `train`, `predict`, `evaluate`, `info` and `report`."""

import io
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from ramnet import Encoder, Input, Network, Node, Schema, Test
from ramnet.data import survey, training
from ramnet.data.formats import delimited
from ramnet.stages.encoder import set_operand
from ramnet_boards import fullness
from ramnet_hdl import Options
from ramnet_hdl.folded import Capacity

VALUES = "--task", "regression", "--label", "power", "--drop", "state"
ALARMS = "--task", "anomaly", "--normal", "idle"


def machine(seed, n_rows=400, scale=1):
    """`power` follows `rpm`, which is far higher in the states that are not `idle`."""
    rng = np.random.default_rng(seed)
    state = rng.choice(["idle", "<b>jam", "slip"], n_rows, p=[0.7, 0.15, 0.15])
    rpm = rng.integers(800, 1200, n_rows) + 900 * (state != "idle")
    power = (scale * (rpm / 50 - 20 + rng.normal(size=n_rows))).round(2)
    return pd.DataFrame({"rpm": rpm, "heat": rng.normal(40, 5, n_rows).round(1), "power": power, "state": state})


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate(["train.csv", "test.csv"]):
        machine(seed).to_csv(name, index=False)


@pytest.fixture
def figures(ramnet):
    return lambda *arguments: json.loads(ramnet(*arguments, "--json").out)


@pytest.fixture
def predicted(ramnet):
    return lambda *options: pd.read_csv(io.StringIO(ramnet("predict", "m", "test.csv", *options).out))


@pytest.fixture
def page(ramnet):
    def read(data="test.csv"):
        ramnet("report", "m", data, "-o", "page.html")
        text = Path("page.html").read_text()
        assert "<b>jam" not in text
        return text

    return read


@pytest.mark.parametrize(("targets", "columns"), [("power", ["value"]), ("power,heat", ["value_power", "value_heat"])])
def test_values_are_predicted_and_measured_in_their_own_units(figures, predicted, page, targets, columns):
    trained = figures(
        "train", "train.csv", "-o", "m", *VALUES, "--label", targets, "--method", "ntuple", "--test", "test.csv"
    )
    true, table, result = machine(1)[targets.split(",")], predicted("--scores"), figures("evaluate", "m", "test.csv")
    scales = [each["scale"] for each in figures("info", "m")["targets"]]
    assert list(table)[: len(columns)] == columns
    assert (table[columns].to_numpy() == table.iloc[:, len(columns) :].to_numpy() * scales).all()
    for key, measure in ("rmse", metrics.root_mean_squared_error), ("r2", metrics.r2_score):
        assert trained[key] == result[key] == pytest.approx(measure(true, table[columns]))
    assert result["targets"][0]["r2"] > 0.8 and trained["validation_rmse"] > 0
    assert page().count("<h2>Predicted against true") == len(columns)


def test_a_detector_learns_the_normal_label_and_remembers_it(ramnet, figures, predicted, page):
    trained = figures("train", "train.csv", "-o", "m", *ALARMS, "--max-false-alarm", 0.05, "--test", "test.csv")
    assert trained["rows"] == (machine(0).state == "idle").sum() and trained["inputs"] == 3
    table, result, faulty = predicted(), figures("evaluate", "m", "test.csv"), machine(1).state != "idle"
    assert list(table) == ["label", "score"]
    assert ((table.label == "anomaly") == (table.score > figures("info", "m")["threshold"])).all()
    assert trained["auc"] == result["auc"] == pytest.approx(metrics.roc_auc_score(faulty, table.score))
    assert result["auc"] > 0.9 and result["detection_rate"] == (table.label[faulty] == "anomaly").mean()
    assert result["false_alarm_rate"] == (table.label[~faulty] == "anomaly").mean() < 0.12
    assert re.search(r"slip +anomaly", ramnet("evaluate", "m", "test.csv").out) and 'class="curve" d="M0 500' in page()

    machine(1).assign(state=faulty * 1).to_csv("flags.csv", index=False)
    machine(1).drop(columns="state").to_csv("plain.csv", index=False)
    assert figures("evaluate", "m", "flags.csv")["auc"] == result["auc"]
    assert figures("evaluate", "m", "flags.csv", "--normal", 1)["auc"] == pytest.approx(1 - result["auc"])
    unlabelled = figures("evaluate", "m", "plain.csv")
    assert "auc" not in unlabelled and unlabelled["alarm_rate"] == (table.label == "anomaly").mean()
    assert "no labels" in page("plain.csv")


def test_only_the_normal_rows_of_a_validation_file_set_the_threshold(figures):
    machine(1).query("state == 'idle'").to_csv("idle.csv", index=False)
    both = [
        figures("train", "train.csv", "-o", "m", *ALARMS, "--validation", name) for name in ("test.csv", "idle.csv")
    ]
    assert both[0]["hash"] == both[1]["hash"]


def test_the_classical_detector_has_one_bit_tables(figures):
    figures("train", "train.csv", "-o", "m", *ALARMS, "--method", "ntuple")
    assert figures("info", "m")["entry_bits"] == 1


def test_unknown_keeps_to_its_rate_and_leaves_the_surer_answers(figures, predicted, page):
    trained = figures(
        "train", "train.csv", "-o", "m", "--method", "bayes", "--unknown", 0.2, "--validation", "test.csv"
    )
    table, result, state = predicted("--probabilities"), figures("evaluate", "m", "test.csv"), machine(1).state
    known = table.label != "unknown"
    assert 0.15 < trained["validation_unknown_rate"] == result["unknown_rate"] == (~known).mean() <= 0.2
    assert result["answered_accuracy"] == (table.label == state)[known].mean() > 0.85
    assert list(table)[1:] == ["probability_<b>jam", "probability_idle", "probability_slip"]
    assert result["log_loss"] == pytest.approx(metrics.log_loss(state, table.iloc[:, 1:]))
    assert figures("info", "m")["margin"] == trained["margin"] > 0 and 'class="mark"' in page()


@pytest.mark.parametrize(
    ("options", "note"),
    [
        (("--method", "bayes", "--unknown", 0.001), "too few to show so low a rate"),
        ((*ALARMS, "--max-false-alarm", 0.001), "expect a rate of about"),
    ],
)
def test_too_few_rows_for_a_rate_get_a_note(ramnet, options, note):
    assert note in ramnet("train", "train.csv", "-o", "m", *options).err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--label", "power"), "--task regression"),
        (("--task", "regression"), "is not a number, but a regression's target must be"),
        (("--task", "anomaly"), "column 'state' may be a label"),
        ((*VALUES, "--method", "bloom"), "'bloom' does not apply to --task regression"),
        ((*VALUES, "--unknown", 0.1), "--unknown does not apply to --task regression"),
        ((*VALUES, "--max-false-alarm", 0.1), "--max-false-alarm does not apply to --task regression"),
        ((*VALUES, "--class-weight", "balanced"), "--class-weight does not apply to --task regression"),
        ((*VALUES, "--normal", "idle"), "--normal is for --task anomaly"),
        ((*ALARMS, "--positive", "slip"), "--positive does not apply to --task anomaly"),
        ((*ALARMS, "--select", "information:1"), "--select does not apply to --task anomaly"),
        ((*ALARMS, "--max-sets", 2), "--max-sets does not apply to --task anomaly"),
        ((*ALARMS, "--max-false-alarm", 5), "Give a fraction"),
        (("--method", "bayes", "--unknown", 1), "Give a fraction"),
        (("--method", "template", "--distance", "tanimoto", "--unknown", 0.1), "Leave out --unknown"),
        (("--board", "icebraker"), "icebreaker"),
    ],
)
def test_what_does_not_apply_is_refused_by_name(ramnet, options, message):
    assert message in ramnet("train", "train.csv", "-o", "m", *options, status=2).err and not Path("m").exists()


@pytest.mark.parametrize(
    "options",
    [
        (*VALUES, "--nodes", 9),
        (*VALUES, "--method", "ntuple"),
        ALARMS,
        (*ALARMS, "--method", "ntuple", "--max-false-alarm", 0.1),
        ("--method", "bayes", "--unknown", 0.1),
    ],
    ids=lambda options: " ".join(map(str, options)),
)
def test_like_gives_a_model_that_the_old_ones_core_takes(ramnet, options):
    machine(2, 900, scale=3).to_csv("more.csv", index=False)
    ramnet("train", "train.csv", "-o", "old", *options)
    ramnet("train", "more.csv", "-o", "new", "--like", "old")
    old, new = Network.load("old"), Network.load("new")
    Capacity.of(old, Options(arch="folded", reloadable=True)).check(new)
    assert new != old and new.schema.normal == old.schema.normal
    assert all(new.notes.get(key) == old.notes.get(key) for key in ("unknown_rate", "max_false_alarm"))


def test_a_schema_file_gives_the_task_but_one_with_no_classes_must_be_meant_for_anomalies(ramnet, figures):
    inputs = [{"name": "rpm", "bits": 12}]
    Path("values.json").write_text(json.dumps({"inputs": inputs, "targets": ["power"]}))
    Path("bare.json").write_text(json.dumps({"inputs": inputs}))
    assert figures("train", "train.csv", "-o", "m", "--schema", "values.json", "--nodes", 4)["validation_r2"] > 0.8
    assert "give --task anomaly" in ramnet("train", "train.csv", "-o", "m", "--schema", "bare.json", status=2).err
    trained = figures("train", "train.csv", "-o", "m", "--schema", "bare.json", *ALARMS)
    assert (trained["inputs"], trained["rows"]) == (1, (machine(0).state == "idle").sum())


def test_like_refuses_another_task(ramnet):
    ramnet("train", "train.csv", "-o", "old", *ALARMS)
    printed = ramnet("train", "train.csv", "-o", "new", "--like", "old", "--task", "regression", status=2)
    assert "the fixed schema is for anomaly" in printed.err


@pytest.mark.parametrize(
    "options",
    [(*VALUES, "--method", "ntuple", "--tuple-size", 6, "--nodes", 900), ("--method", "ntuple", "--tuple-size", 16)],
    ids=["nodes", "wires"],
)
def test_a_model_is_made_small_enough_for_its_board_and_no_smaller(ramnet, options):
    printed = ramnet("train", "train.csv", "-o", "m", *options, "--board", "icebreaker")
    assert 1 <= printed.err.count("training again") <= 2 and 0.5 < fullness(Network.load("m"), "icebreaker") <= 1


def test_a_detector_of_many_columns_gets_one_bit_entries_to_fit(ramnet):
    np.save("wide.npy", np.random.default_rng(0).integers(256, size=(30, 120)).astype(np.uint8))
    printed = ramnet("train", "wide.npy", "-o", "m", "--task", "anomaly", "--board", "icebreaker")
    assert "1-bit entries" in printed.err and fullness(Network.load("m"), "icebreaker") <= 1


def test_no_model_is_saved_if_none_fits(ramnet):
    Path("wide.json").write_text(
        json.dumps({"inputs": [{"name": f"x{i}", "bits": 64} for i in range(1100)], "classes": [0, 1], "named": False})
    )
    np.savez("wide.npz", X=np.pad(np.arange(8)[:, None] % 2 * 2**40, [(0, 0), (0, 1099)]), y=np.arange(8) % 2)
    options = "--schema", "wide.json", "--method", "bayes", "--board", "icebreaker"
    assert "does not fit the icebreaker" in ramnet("train", "wide.npz", "-o", "m", *options, status=1).err
    assert not Path("m").exists()


def test_info_names_the_categories_of_a_set(ramnet):
    schema = Schema(
        [Input("finish", kind="category", bits=8, categories=("gloss", "matt", "raw"), missing=3)], ["a", "b"]
    )
    Network(schema, Encoder([0], [Test.MEMBER], [set_operand([0, 2, 3])]), [Node([0], [0, 1], vote=1)]).save("m")
    assert "finish in {gloss, raw, (unseen)}" in ramnet("info", "m").out


def test_columns_are_ranked_and_selected_by_a_target(figures):
    assert figures("features", "train.csv", *VALUES)["features"][0]["name"] == "rpm"
    figures("train", "train.csv", "-o", "m", *VALUES, "--method", "ntuple", "--select", "information:1")
    assert Network.load("m").schema.titles == ["rpm"]


def test_unknown_is_set_on_rows_from_all_chunks_of_a_large_file(figures, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 10_000)
    monkeypatch.setattr(survey, "SAMPLE_VALUES", 1)
    monkeypatch.setattr(training, "WHOLE_VALUES", 1)
    machine(2, 6000).to_csv("large.csv", index=False)
    trained = figures("train", "large.csv", "-o", "m", "--method", "bayes", "--unknown", 0.1)
    assert trained["rows"] == 6000 and 0.05 < trained["validation_unknown_rate"] <= 0.1
    assert figures("evaluate", "m", "large.csv")["unknown_rate"] == pytest.approx(0.1, abs=0.04)


def test_a_signals_windows_get_values_and_alarms(figures, predicted):
    rng, speed = np.random.default_rng(0), np.repeat(np.tile([1, 2, 3, 4], 10), 32)
    table = pd.DataFrame(
        {"x": (200 * speed * np.sin(np.arange(1280)) + rng.normal(0, 9, 1280)).round(), "speed": speed}
    )
    table.to_csv("test.csv", index=False)
    signal = "train", "test.csv", "-o", "m", "--window", 16, "--max-values", 4, "--label", "speed", "--test", "test.csv"
    assert figures(*signal, "--task", "regression", "--method", "ntuple")["r2"] > 0.8
    assert list(predicted()) == ["recording", "start", "value"]
    assert figures(*signal, "--task", "anomaly", "--normal", "1,2")["auc"] > 0.9
    assert list(predicted()) == ["recording", "start", "label", "score"]
