"""`NTupleDetector`: what it finds, what its threshold promises, and what lies out of range."""

import inspect
import pickle
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn.metrics import roc_auc_score
from sklearn.utils.estimator_checks import check_estimator

from ramnet import Input, InputError, Network, NTupleDetector, Schema
from ramnet.learn.anomaly.ranges import FENCE_REACHES, Seen, Step
from ramnet.learn.anomaly.threshold import calibrate
from tests.pages import blocks

pytestmark = pytest.mark.filterwarnings("ignore:a false-alarm rate of")
both_kinds = pytest.mark.parametrize("entry_bits", [None, 1])


def ring(n_rows, seed=0, radius=1.0):
    rng = np.random.default_rng(seed)
    angles = rng.uniform(0, 2 * np.pi, n_rows)
    return radius * np.column_stack([np.cos(angles), np.sin(angles)]) + rng.normal(0, 0.03, (n_rows, 2))


def machine(n_rows=400):
    """A column of each kind that could hide a value out of range."""
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "real": rng.normal(20, 2, n_rows),
            "positive": rng.uniform(0, 1, n_rows),
            "byte": np.resize(np.arange(256), n_rows)[rng.permutation(n_rows)].astype(np.uint8),
            "flag": rng.integers(2, size=n_rows).astype(bool),
            "constant": 7,
            "zero": 0.0,
            "gaps": np.where(rng.random(n_rows) < 0.2, np.nan, rng.normal(size=n_rows)),
            "state": rng.choice(["idle", "run"], n_rows),
            "kind": rng.choice(np.array(["a", "b", None]), n_rows),
        }
    )


@pytest.fixture(scope="module", params=[{}, {"n_nodes": 7}, {"entry_bits": 1}], ids=str)
def watching(request):
    return NTupleDetector(**request.param).fit(machine())


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learn_conventions():
    check_estimator(NTupleDetector())


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_the_classical_detector_keeps_them_but_for_alarms_on_its_own_rows():
    reason = "it has seen every address of its training rows"
    expected = {"check_outliers_train": reason, "check_outliers_fit_predict": reason}
    check_estimator(NTupleDetector(24, entry_bits=1), expected_failed_checks=expected)


def test_the_help_explains_every_parameter():
    section = inspect.getdoc(NTupleDetector).partition("\nParameters\n")[2].partition("\nAttributes\n")[0]
    assert re.findall(r"^(\w+) : ", section, re.M) == list(inspect.signature(NTupleDetector).parameters)


@both_kinds
def test_it_finds_rows_whose_values_are_normal_one_by_one(entry_bits):
    model = NTupleDetector(48, entry_bits=entry_bits).fit(ring(500))
    rows = np.vstack([ring(200, 1), ring(200, 2, radius=0.6)])
    assert roc_auc_score(np.arange(400) < 200, model.decision_function(rows)) > 0.98
    assert_array_equal(model.predict(rows) < 0, model.network_.predict(rows) == "anomaly")
    assert_array_equal(model.network_.scores(rows), model.network_.reference_scores(model.network_.integers(rows)))
    assert model.network_.n_nodes <= 48


@pytest.mark.parametrize(("n_rows", "entry_bits"), [(1500, None), (6000, None), (1500, 1)])
def test_new_rows_raise_about_the_false_alarms_asked_for(n_rows, entry_bits):
    rows = np.random.default_rng(0).standard_t(5, (n_rows + 5000, 6))
    model = NTupleDetector(40, entry_bits=entry_bits, max_false_alarm=0.05).fit(rows[:n_rows])
    assert model.false_alarm_rate_ <= 0.05
    # Scores of one bit a node are coarse, so the rate may fall well short.
    assert (0.01 if entry_bits else 0.03) < np.mean(model.predict(rows[n_rows:]) < 0) < 0.065


@both_kinds
def test_the_threshold_holds_for_new_groups(entry_bits):
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(300), 10)
    rows = rng.normal(size=(300, 5))[groups] + rng.normal(0, 0.02, (3000, 5))
    order = rng.permutation(600)
    model = NTupleDetector(40, entry_bits=entry_bits, max_false_alarm=0.1)
    assert np.mean(model.fit(rows[order]).predict(rows[600:]) < 0) > 0.4
    assert np.mean(model.fit(rows[order], groups=groups[order]).predict(rows[600:]) < 0) < 0.2
    assert model.held_back_by_ == "groups"
    assert np.mean(model.fit(rows[:600]).predict(rows[600:]) < 0) < 0.2
    assert model.held_back_by_ == "stretches"


@both_kinds
def test_validation_rows_set_the_threshold(entry_bits):
    others = ring(199, 1, radius=0.95)
    model = NTupleDetector(24, entry_bits=entry_bits, max_false_alarm=0.1).fit(ring(200), X_val=others)
    assert (model.held_back_by_, model.n_held_back_) == ("validation", 199)
    assert model.offset_ == np.sort(model.score_samples(others))[19]


@pytest.mark.parametrize("name", ["real", "positive", "byte", "flag", "constant", "zero", "gaps"])
@pytest.mark.parametrize("side", [-1, 1])
def test_a_value_out_of_range_raises_the_score_and_in_the_end_the_alarm(watching, name, side):
    rows, values = machine(40), machine()[name].astype(float)
    end, span = values.max() if side > 0 else values.min(), max(values.max() - values.min(), 1)
    steps = [0, 1 if name in ("byte", "flag", "constant", "zero") else 0.01, span, 3 * span, 1e9, np.inf]
    scores = np.array([-watching.score_samples(rows.assign(**{name: end + side * step})) for step in steps])
    assert (scores[1] > scores[0]).all()
    assert (np.diff(scores, axis=0) >= 0).all()
    assert (scores[3] > -watching.offset_).all()


@pytest.mark.parametrize(
    "change", [{"state": "fire"}, {"kind": "c"}, {"state": None}, {"real": np.nan}, {"byte": None}, {"zero": np.nan}]
)
def test_an_unseen_category_or_a_first_missing_value_raises_the_alarm(watching, change):
    assert (watching.predict(machine(40).assign(**change)) == -1).all()


def test_it_finds_categories_that_do_not_go_together():
    rng = np.random.default_rng(0)
    codes = rng.integers(8, size=1000)
    rows = pd.DataFrame({"recipe": codes, "tool": codes, "line": rng.integers(30, size=1000)}).map("c{}".format)
    model = NTupleDetector(48).fit(rows[:600], X_val=rows[600:800])
    wrong = rows[800:].assign(tool=[f"c{(code + 3) % 8}" for code in codes[800:]])
    assert roc_auc_score(np.arange(400) < 200, model.score_samples(pd.concat([rows[800:], wrong]))) > 0.95


def test_missing_values_that_are_usual_raise_no_alarm(watching):
    rows = machine()
    assert np.mean(watching.predict(rows[rows.gaps.isna() | rows.kind.isna()]) < 0) < 0.03


def test_a_category_that_the_schema_lists_but_no_row_held_raises_the_alarm():
    schema = Schema([Input("state", kind="category", categories=("a", "b", "c"), missing=3)])
    model = NTupleDetector(4, schema=schema).fit(pd.DataFrame({"state": ["a", "c", "c"] * 50}))
    assert model.predict(pd.DataFrame({"state": list("abcd")})).tolist() == [1, -1, 1, -1]


@both_kinds
def test_ever_new_categories_and_wild_values_do_not_flood_the_alarm(entry_bits):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(np.where(rng.random((2000, 30)) < 0.002, 10.0 ** rng.uniform(2, 6, (2000, 30)), 0))
    rows = rows.add_prefix("x").assign(order=[f"no. {i}" for i in range(2000)], level=rng.normal(size=2000))
    model = NTupleDetector(64, entry_bits=entry_bits, max_false_alarm=0.02).fit(rows[:300])
    assert np.mean(model.predict(rows[300:]) < 0) < 0.04


def test_a_given_width_stays_and_its_end_is_out_of_range():
    rows = np.random.default_rng(0).integers(1000, 3000, (200, 2))
    schema = NTupleDetector().fit_schema(rows, input_bits=12)
    assert schema.ranges == [(0, 4095)] * 2
    model = NTupleDetector(8, schema=schema).fit(rows)
    assert (model.predict([[2000, 4095], [0, 2000], [2000, np.nan]]) == -1).all()


@pytest.mark.parametrize("dtype", [np.int64, np.uint64])
@both_kinds
def test_the_widest_numbers(dtype, entry_bits):
    rows = np.iinfo(dtype).max - np.random.default_rng(0).integers(100, size=(200, 2)).astype(dtype)
    model = NTupleDetector(16, entry_bits=entry_bits).fit(rows)
    assert np.mean(model.predict(rows) < 0) < 0.05
    assert (model.predict(rows - dtype(1000)) == -1).all()


@given(st.data())
@settings(max_examples=60)
def test_a_columns_node_gives_the_steps_that_set_the_threshold(data):
    kind = data.draw(st.sampled_from([{"signed": True}, {}, {"kind": "category", "categories": tuple("abcde")}]))
    rule = Input("x", bits=6, missing=data.draw(st.sampled_from([None, 5])), **kind)
    codes = [0, 1, 2, 3, 4, 5, rule.fill] if rule.categories else range(rule.lowest, rule.highest + 1)
    trained = data.draw(st.lists(st.sampled_from(codes), min_size=1, max_size=5))
    seen, everything = Seen.of(Schema([rule]), 0, np.array(trained)[:, None]), np.array(codes)[:, None]
    reach, weights = data.draw(st.sampled_from([*FENCE_REACHES, None])), {Step.EDGE: 1, Step.NEAR: 4, Step.FENCE: 64}
    expected = sum(weight * seen.is_past(step, reach, everything) for step, weight in weights.items())
    assert_array_equal(seen.table(weights, reach).read(everything), expected)
    assert not expected[np.isin(codes, trained)].any()


def test_the_threshold_by_hand():
    scores = np.arange(19)
    assert calibrate(scores, np.ones(19), 0.2) == (15, 3 / 19, 19)
    assert calibrate(scores, np.ones(19), 0) == (18, 0, 19)
    assert calibrate(scores, np.where(scores == 17, 5.0, 1), 0.2).threshold == 17


def test_too_few_rows_for_the_rate_get_a_warning_with_the_remedy():
    with pytest.warns(UserWarning, match="takes 99 held-back rows, but there are 30.*Give more normal rows"):
        model = NTupleDetector(8).fit(ring(30))
    assert model.false_alarm_rate_ == 0


def test_parts_add_to_the_counts_and_make_new_rows_normal():
    inner = ring(400, 1, radius=0.6)
    model = NTupleDetector(32, entry_bits=1).partial_fit(ring(400))
    mapping, before = model.mapping_, np.mean(model.predict(inner[300:]) < 0)
    model = pickle.loads(pickle.dumps(model)).partial_fit(inner[:300])
    assert before > 0.9 and np.mean(model.predict(inner[300:]) < 0) < 0.1
    bits = model.encoder_.apply(model.network_.integers(np.vstack([ring(400), inner[:300]])))
    assert model.mapping_ == mapping
    for node, counts in zip(model.network_.nodes, model.counts_, strict=True):
        assert_array_equal(counts[:, 0], np.bincount(node.addresses(bits).astype(int), minlength=len(counts)))
        assert_array_equal(node.table.entries, counts[:, 0] < model.bleach_[0])
    assert not hasattr(NTupleDetector(), "partial_fit")


def test_a_part_leaves_out_its_rows_of_weight_zero():
    weighted, plain = NTupleDetector(32, entry_bits=1), NTupleDetector(32, entry_bits=1)
    for seed, n_rows in enumerate([200, 120, 60]):
        rows, groups = pd.DataFrame(ring(n_rows, seed), columns=["x", "y"]), np.arange(n_rows) // 4 + 100 * seed
        weights = np.resize([0, 1, 2.5], n_rows)
        rows[weights == 0] *= 5
        weighted.partial_fit(rows, sample_weight=weights if seed < 2 else weights > 0, groups=groups)
        plain.partial_fit(rows[weights > 0], groups=groups[weights > 0])
    assert_array_equal(np.vstack(weighted.counts_), np.vstack(plain.counts_))
    assert (weighted.offset_, weighted.feature_names_in_.tolist()) == (plain.offset_, ["x", "y"])
    with pytest.raises(InputError, match="Give each row one weight"):
        weighted.partial_fit(rows, sample_weight=[1, 2], groups=groups)


def test_a_part_may_follow_a_fit_with_weights():
    model = NTupleDetector(32, entry_bits=1).fit(ring(200), sample_weight=np.resize([1, 2.5], 200))
    assert model.partial_fit(ring(90, 1)).counts_[0].sum() == 290


@pytest.mark.parametrize(("tuple_size", "entry_bits", "least_auc"), [(3, 2, 0.75), (10, 16, 0.98)])
def test_small_and_large_nodes_learn(tuple_size, entry_bits, least_auc):
    model = NTupleDetector(32, tuple_size=tuple_size, entry_bits=entry_bits).fit(ring(200), X_val=ring(100, 1))
    rows = np.vstack([ring(100, 2), ring(100, 3, radius=0.3)])
    assert roc_auc_score(np.arange(200) < 100, model.decision_function(rows)) > least_auc


@both_kinds
def test_neither_threads_nor_the_order_of_columns_change_a_score(entry_bits):
    rows = machine(100)
    first = NTupleDetector(24, entry_bits=entry_bits, n_jobs=1).fit(rows)
    second = NTupleDetector(24, entry_bits=entry_bits, n_jobs=2).fit(rows[rows.columns[::-1]])
    assert_array_equal(first.network_.scores(machine()), second.network_.scores(machine()))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"max_false_alarm": 1}, "from 0 to below 1"),
        ({"max_false_alarm": "1%"}, "Give a fraction"),
        ({"n_nodes": 3}, "9 columns needs at least 4 nodes.*--window"),
        ({"n_nodes": 6, "entry_bits": 1}, "9 columns needs at least 7 nodes"),
        ({"entry_bits": 0}, "entry bits is 0"),
        ({"tuple_size": 30}, "tuple size is 30"),
    ],
)
def test_bad_settings_are_named(options, words):
    with pytest.raises(InputError, match=words):
        NTupleDetector(**options).fit(machine(100))


def test_the_page_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    machine(300).to_csv("healthy.csv", index=False)
    for _, text in blocks("anomalies.md"):
        exec(text, names := {})
    assert Network.load("watch.ramnet").task == "anomaly" and names["model"].counts_[0].sum() == 300
