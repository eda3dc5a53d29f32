"""What a row's weight does, in every estimator."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.naive_bayes import BernoulliNB

from ramnet import (
    BayesClassifier,
    BloomClassifier,
    InputError,
    NTupleClassifier,
    SignalFrontEnd,
    TemplateClassifier,
    Windowing,
    Windows,
)
from ramnet.learn.methods import METHODS_BY_TASK
from ramnet.learn.row_weights import repeated_windows, weigh_windows

ESTIMATORS = [kind() for methods in METHODS_BY_TASK.values() for kind in methods.values()]
ESTIMATORS = [each.set_params(n_nodes=12) if each.method == "learned" else each for each in ESTIMATORS]
every_estimator = pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
RNG = np.random.default_rng(0)
BITS, WEIGHTS = RNG.integers(2, size=(600, 8)), RNG.integers(0, 5, 600)
Y = (BITS[:, :3].sum(axis=1) + RNG.integers(2, size=600)) % 3


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, 1], r"shape \(2,\), not \(4,\)"),
        (np.ones((4, 1)), "shape"),
        ([1, -2, 1, 1], r"sample_weight\[1\] is -2"),
        ([1, 1, np.nan, 1], r"sample_weight\[2\] is nan"),
        ([1, 1, np.inf, 1], "finite"),
        (list("abcd"), "numbers"),
        ([0, 0, 0, 0], "every weight is zero"),
        ([1, 0, 1, 0], "1 class"),
    ],
)
def test_bad_weights_are_refused(weights, message):
    with pytest.raises(InputError, match=message):
        BayesClassifier().fit([[0], [1], [2], [3]], [0, 1, 0, 1], weights)


@every_estimator
def test_a_row_of_weight_0_leaves_no_trace(estimator):
    X = pd.DataFrame({"size": np.random.default_rng(0).normal(Y, 1), "colour": np.array(["red", "blue"])[BITS[:, 0]]})
    y, kept = pd.Series(Y, name="grade"), WEIGHTS > 0
    X.loc[~kept], y.loc[~kept] = (1e9, "pink"), 7
    weighted, dropped = clone(estimator).fit(X, y, sample_weight=kept), clone(estimator).fit(X[kept], y[kept])
    assert (weighted.network_, weighted.network_.notes) == (dropped.network_, dropped.network_.notes)


# ClusWiSARD's entries say only whether an address was seen, however lightly.
@pytest.mark.parametrize(
    "estimator", [each for each in ESTIMATORS if each.task != "anomaly" and each.method != "cluswisard"], ids=repr
)
@pytest.mark.parametrize("scale", [1, 1e-9, 1e300])
def test_heavy_rows_outvote_many_light_ones(estimator, scale):
    X, is_heavy = BITS[:, :3], np.arange(600) % 3 == 0
    y = np.where(is_heavy, X[:, 0], 1 - X[:, 0])
    # Bloom's folds count 4/5 of the rows, and so would take a bleach that all the light rows together just reach.
    tuning = {"X_val": X, "y_val": X[:, 0]} if estimator.method == "bloom" else {}
    fitted = clone(estimator).fit(X, y, sample_weight=np.where(is_heavy, 30, 1) * scale, **tuning)
    assert np.mean(np.round(fitted.predict(X)) == X[:, 0]) > 0.7


@pytest.mark.parametrize(
    "learner",
    [NTupleClassifier(4, bleach=30), BayesClassifier(), BayesClassifier(tuple_size=3), TemplateClassifier()],
    ids=repr,
)
def test_whole_weights_count_as_repeated_rows_also_in_parts(learner):
    learner = clone(learner).set_params(schema=learner.fit_schema(BITS, Y))
    repeated = clone(learner).fit(BITS.repeat(WEIGHTS, axis=0), Y.repeat(WEIGHTS))
    parts, once = clone(learner), WEIGHTS == 1
    parts.partial_fit(BITS[once], Y[once], [0, 1, 2])
    parts.partial_fit(BITS[~once], Y[~once], sample_weight=WEIGHTS[~once])
    assert clone(learner).fit(BITS, Y, WEIGHTS).network_ == parts.network_ == repeated.network_
    parts.partial_fit(BITS, Y)
    assert_array_equal(parts.class_count_, np.bincount(Y, WEIGHTS + 1))


def test_weights_place_the_thresholds():
    X, y, weights = np.arange(400)[:, None], np.arange(400) % 2, np.repeat([1, 7], [300, 100])
    learner = BayesClassifier(thresholds=1, spacing="quantile")
    assert learner.fit(X, y, weights).encoder_.operands.tolist() == [328]


def test_fractions_count_as_in_scikit_learn():
    weights = np.random.default_rng(0).random(600)
    peer = BernoulliNB().fit(BITS, Y, weights / weights.mean())
    odds = peer.feature_log_prob_ - np.log1p(-np.exp(peer.feature_log_prob_))
    assert_allclose(BayesClassifier().fit(BITS, Y, weights).coef_, odds, atol=1e-5)


@pytest.mark.parametrize("learner", [NTupleClassifier(1, bleach=2), BloomClassifier(1, bleach=2)], ids=repr)
def test_a_count_is_rounded_up_before_it_meets_the_bleach(learner):
    fitted = clone(learner).fit([[0], [1], [0], [1]], [0, 0, 1, 1], [1.25, 1, 0.25, 1.5])
    assert fitted.network_.scores([[0], [1]]).tolist() == [[1, 0], [0, 1]]


def test_a_window_has_the_mean_weight_of_its_steps_and_none_of_0():
    signal, weights = np.arange(10)[:, None], [1, 3, 1, 1, 0, 0, 2, 2, 2, 4]
    windows, used, means = weigh_windows(signal, Windows(signal, Windowing(3, 1).starts(10), 3), weights)
    assert (used.tolist(), windows.signal.ravel().tolist()) == ([0, 1, 6, 7], [0, 1, 2, 3, 6, 7, 8, 9])
    assert np.asarray(windows)[:, 0, 0].tolist() == [0, 1, 6, 7]
    assert_allclose(means, [5 / 3, 5 / 3, 2, 8 / 3])
    assert repeated_windows(np.array([2.0, 0, 1])).tolist() == [0, 0, 2]
    assert np.bincount(repeated_windows(np.array([0.1, 0.3]))).tolist() == [2, 6]


def test_recordings_have_weights():
    rng, y = np.random.default_rng(0), np.arange(120) % 2
    X, is_heavy = rng.normal(size=(120, 16, 1)) * (1 + 9 * y[:, None, None]), np.arange(120) % 3 == 0
    learner = BayesClassifier(front_end=SignalFrontEnd(max_values=4))
    assert learner.fit(X, np.where(is_heavy, y, 1 - y), np.where(is_heavy, 9, 0.5)).score(X, y) > 0.9
    X[~is_heavy] = 1e9
    dropped = clone(learner).fit(X[is_heavy], y[is_heavy]).network_
    assert learner.fit(X, y, is_heavy).network_ == learner.fit(Windows.of(X), y, is_heavy).network_ == dropped
