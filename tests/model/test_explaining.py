"""Explanations add up, and what they say is true."""

import json
import math
import pickle
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from ramnet import (
    BayesClassifier,
    Encoder,
    Input,
    InputError,
    Network,
    Node,
    NTupleClassifier,
    NTupleDetector,
    Schema,
    SignalFrontEnd,
    Test,
    Windowing,
)
from ramnet.explaining import shapley
from ramnet.explaining.subjects import column_names
from ramnet.learn.methods import METHODS_BY_TASK
from ramnet.stages import Alarm, ClearLead, FilterBank, FrontEnd, Pool, Statistic, Value
from ramnet.stages.encoder import set_operand
from tests.networks import (
    random_integers,
    random_network,
    random_signal_network,
    tanimoto_network,
    with_output,
    with_sets,
)

seeds = st.integers(0, 10**6)
ESTIMATORS = [kind() for methods in METHODS_BY_TASK.values() for kind in methods.values()]
ESTIMATORS = [each.set_params(n_nodes=12) if each.method == "learned" else each for each in ESTIMATORS]


def check_sums(explanation):
    parts = list(explanation.contributions.values())
    slack = 1e-9 * max(abs(explanation.total), abs(explanation.baseline), *map(abs, parts))
    for each in parts, [reason.contribution for reason in explanation.reasons]:
        assert math.fsum(each) == pytest.approx(explanation.total - explanation.baseline, abs=slack, rel=0)
    assert json.loads(json.dumps(explanation.to_json(), allow_nan=False))["summary"] in str(explanation)


def lead(network, explanation, X):
    first, second = map(network.classes.index, explanation.classes)
    scores = network.trace(X).scores.astype(np.int64)
    return scores[:, first] - scores[:, second]


@given(seeds, st.sampled_from([None, ClearLead, Value, Alarm]), st.sampled_from([1, 20]))
@settings(max_examples=40)
def test_contributions_add_up_and_a_column_that_is_not_read_has_none(seed, output, n_rows):
    network = with_sets(random_network(seed, widths=[8], max_wires=11), seed)
    network = with_output(network, output, seed) if output else network
    X = random_integers(network, n_rows, seed)
    explanation = network.explain(X, n_rows - 1)
    check_sums(explanation)
    assert explanation.answer == np.ravel(network.predict(X[-1:]))[0]
    read = network.encoder.sources[network.used_bits]
    if network.encoder.projection is not None:
        read = np.flatnonzero(network.encoder.projection.matrix[read].any(axis=0))
    assert not np.delete(list(explanation.contributions.values()), read).any()


@given(seeds, st.sampled_from([random_network, tanimoto_network, random_signal_network]))
@settings(max_examples=20)
def test_wide_inputs_tanimoto_and_signals_add_up(seed, make):
    network = make(seed)
    X = random_integers(network, 20, seed)
    explanation = network.explain(X, 3)
    check_sums(explanation)
    assert explanation.answer == network.labels(network.trace(X).decisions)[3]


@given(seeds)
@settings(max_examples=15)
def test_contributions_are_the_shapley_values(seed):
    network = random_network(seed, n_inputs=4, widths=[8], n_nodes=5)
    X = random_integers(network, 4, seed)
    explanation, expected = network.explain(X, 0, background=X[1:]), np.zeros(4)
    orders = np.array(list(permutations(range(4))))
    walks = np.where(orders.argsort()[:, None, None] < np.arange(5)[:, None, None], X[0], X[1:])
    steps = np.diff(lead(network, explanation, walks.reshape(-1, 4)).reshape(24, 5, 3).mean(axis=2))
    np.add.at(expected, orders, steps / 24)
    assert_allclose(list(explanation.contributions.values()), expected, atol=1e-9 * max(np.abs(expected).max(), 1))
    assert explanation.total == lead(network, explanation, X[:1])[0]
    assert explanation.baseline == pytest.approx(lead(network, explanation, X[1:]).mean())


def test_very_many_columns_share_their_steps(monkeypatch):
    monkeypatch.setattr(shapley, "MOST_STEPS", 4)
    network = tanimoto_network(0, n_bits=11)
    check_sums(network.explain(random_integers(network, 20)))


def one_column(rule, *tests):
    """Each of the tests adds 1 to class "b"."""
    encoder = Encoder([0] * len(tests), *zip(*tests, strict=True))
    return Network(Schema([rule], "ab"), encoder, [Node([i], [0, 1], vote=1) for i in range(len(tests))])


AGE, JOB = Input("age", missing=30), Input("job", kind="category", categories=tuple("pqrstu"), missing=None)
TILT = Input("tilt", kind="real", bits=12, signed=True, fraction_bits=6, missing=None)
ABOVE_37, CLERKS = (Test.ABOVE, 37), (Test.MEMBER, set_operand([1, 3]))


@pytest.mark.parametrize(
    ("rule", "tests", "value", "others", "words"),
    [
        (AGE, [ABOVE_37, (Test.ABOVE, 5)], 52, [20, 60], "age > 37"),
        (AGE, [ABOVE_37], 37, [20, 60], "age <= 37"),
        (AGE, [ABOVE_37], 37.5, [20, 60], "age < 38"),
        (AGE, [ABOVE_37], None, [20, 60], "age is missing, and counts as 30"),
        (AGE, [(Test.EQUAL, 4)], 5, [4], "age is not 4"),
        (AGE, [(Test.BIT, 0)], 5, [4], "age is 5"),
        (Input("on", bits=1), [(Test.ABOVE, 0)], 1, [0], "on is 1"),
        (TILT, [(Test.ABOVE, 95)], 1.5, [1.499], "tilt >= 1.5"),
        (TILT, [(Test.ABOVE, -18)], -0.27, [0], "tilt < -0.2656"),
        (TILT, [(Test.EQUAL, 2047)], None, [0], "tilt is missing"),
        (TILT, [(Test.EQUAL, 2047)], 1, [None], "tilt is not missing"),
        (JOB, [CLERKS], "s", ["p"], "job in {s, q}"),
        (JOB, [CLERKS], "p", ["s"], "job not in {q, s}"),
        (JOB, [CLERKS], "new", ["s"], "job not in {q, s}"),
        (JOB, [(Test.EQUAL, 2)], "r", ["s"], "job is r"),
        (JOB, [(Test.EQUAL, 2)], None, ["r"], "job is missing"),
    ],
)
def test_conditions_in_words(rule, tests, value, others, words):
    [reason] = one_column(rule, *tests).explain([[value]], background=[[each] for each in others]).reasons
    assert (reason.condition, reason.value) == (words, "missing" if value is None else str(value))


def test_a_value_between_two_thresholds_gets_both():
    network = Network.from_arrays(Schema([AGE], "ab"), [[0, 1]], [[0, 9, 0, 0]], votes=[1], thresholds=[[20, 40]])
    assert network.explain([[30]], background=[[10], [50]]).reasons[0].condition == "20 < age <= 40"


@given(st.integers(-12, 30), st.integers(-30_000, 30_000), st.floats(-2, 3))
def test_a_condition_on_a_real_is_true_and_close(fraction_bits, threshold, offset):
    rule = Input("x", kind="real", bits=16, signed=True, fraction_bits=fraction_bits)
    x, low, high = (math.ldexp(threshold + each, -fraction_bits) for each in (offset, -9, 9))
    [reason] = one_column(rule, (Test.ABOVE, threshold)).explain([[x]], background=[[low], [high]]).reasons
    _, relation, bound = reason.condition.split()
    assert relation == (">=" if x >= float(bound) else "<")
    assert abs(math.ldexp(float(bound), fraction_bits) - (threshold + 1)) < 1


def test_a_signal_is_explained_by_its_front_ends_values():
    channels = [Input(name, kind="real", bits=12, signed=True, fraction_bits=4) for name in ("force", "speed")]
    pools = [Pool(0, 1, Statistic.MAXIMUM, 2, 8, shift=1), Pool(1, 0, Statistic.ABSOLUTE_SUM, 0, 7)]
    front_end = FrontEnd(8, [FilterBank([[[-1, 0], [1, 0]]])], pools)
    voting = Network.from_arrays(Schema.uniform(2, "ab", bits=16, signed=True), [[0], [1]], [[0, 5], [0, 2]],
                                 votes=[1, 1], thresholds=[[19], [99]])  # fmt: skip
    network = voting.behind(front_end, Schema(channels, "ab", windowing=Windowing(8, 8, 1000)))
    shaking = np.column_stack([np.arange(8) % 2, np.full(8, 3)])
    explanation = network.explain(shaking, background=0 * shaking)
    assert [reason.condition for reason in explanation.reasons] == [
        "maximum of speed in steps 2 to 7 >= 2.5",
        "sum of magnitudes of force through filter 1.1 (250 to 500 Hz) in steps 0 to 7 > 99",
    ]
    assert (explanation.contributions, explanation.reasons[0].value) == ({"force": 2, "speed": 5}, "3")


def test_what_is_asked_must_exist():
    network, X = one_column(AGE, ABOVE_37), [[52]]
    for options, message in [
        ({"row": 1}, "row"),
        ({"against": "b"}, "leading class itself"),
        ({"against": "c"}, "not one of the classes"),
        ({"target": "y"}, "no target 'y'"),
        ({"background": np.zeros((0, 1))}, "no samples"),
    ]:
        with pytest.raises(InputError, match=message):
            network.explain(X, **options)


def test_an_anomaly_is_compared_with_normal_samples_whatever_else_is_given():
    X = np.random.default_rng(0).normal(size=(1000, 3))
    odd, detector = X[:40] * [0.3, 0, 0.3] + [0, 30, 0], NTupleDetector().fit(X)
    for explanation in detector.explain(odd), detector.network_.explain(odd), detector.network_.explain(odd[:1]):
        assert (explanation.answer, explanation.reasons[0].column) == ("anomaly", "column 2")
        assert explanation.baseline <= explanation.threshold < explanation.total


@pytest.mark.parametrize("estimator", [*ESTIMATORS, NTupleClassifier(bleach="sample", bleach_levels=9)], ids=repr)
def test_importances_and_reasons_find_the_column_that_matters(estimator):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"noise": rng.random(600), "constant": 1, "level": rng.random(600)})
    with pytest.raises(NotFittedError):
        _ = estimator.feature_importances_
    fitted = pickle.loads(pickle.dumps(clone(estimator).fit(X, (X["level"] > 0.5).astype(int))))
    importances, explanation = fitted.feature_importances_, fitted.explain(X, int(X["level"].argmax()))
    assert importances.sum() == pytest.approx(1) and importances[1] == 0
    check_sums(explanation)
    if estimator.task != "anomaly":
        assert importances[2] > 0.6 and explanation.reasons[0].condition.startswith("level >= 0.")


def test_importances_follow_the_tables_columns_and_the_latest_rows():
    X, y = pd.DataFrame({"a": np.arange(90) % 2, "b": 0, "c": 0}), np.arange(90) % 2
    schema = Schema([Input("c", bits=1), Input("a", bits=1)], [0, 1])
    learner = NTupleClassifier(1, schema=schema, bleach=1).partial_fit(X[:1], y[:1])
    assert_array_equal(learner.feature_importances_, [0, 0, 0])
    assert_array_equal(learner.partial_fit(X, y).feature_importances_, [1, 0, 0])


def test_a_signals_importances_are_by_channel():
    X, y = np.random.default_rng(0).normal(size=(200, 16, 3)), np.arange(200) % 2
    X[:, :, 1] *= 1 + 4 * y[:, None]
    assert BayesClassifier(front_end=SignalFrontEnd(max_values=8)).fit(X, y).feature_importances_[1] > 0.8


@pytest.mark.parametrize(
    ("shape", "last"),
    [([2, 3], "pixel [1, 2]"), *((shape, "column 6") for shape in ("23", 6, [-2, -3], [2.0, 3], [[2], [3]], [6]))],
)
def test_columns_are_named_as_pixels_only_if_the_notes_hold_an_images_shape(shape, last):
    network = Network.from_arrays(Schema.uniform(6, ["no", "yes"]), [[0, 1]], [[0, 1, 1, 0]], votes=[1])
    assert column_names(network.with_notes(image_shape=shape))[-1] == last
