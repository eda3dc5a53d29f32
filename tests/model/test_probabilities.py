"""Probabilities are calibrated for every method, and agree with the answers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.metrics import log_loss

from ramnet import (
    BayesClassifier,
    BloomClassifier,
    InputError,
    Network,
    NTupleClassifier,
    Schema,
    SignalFrontEnd,
    TemplateClassifier,
)
from ramnet.learn.base import Rows
from ramnet.learn.false_alarms import limit_false_alarms
from ramnet.network.probabilities import best_temperature, calibration
from ramnet.stages import Alarm, ClearLead, Value
from tests.networks import random_network, with_output

COUNTING = [
    NTupleClassifier(),
    NTupleClassifier(16, bleach=1),
    BayesClassifier(),
    BayesClassifier(tuple_size=8),
    TemplateClassifier(),
    TemplateClassifier(distance="tanimoto"),
]
LEARNERS = [*COUNTING, BloomClassifier(20), BloomClassifier(20, bleach=1)]
every_learner = pytest.mark.parametrize("learner", LEARNERS, ids=repr)
X, Y = make_blobs(4000, 12, centers=3, cluster_std=11, random_state=0)
TRAIN, TEST = (X[:1000], Y[:1000]), (X[1000:], Y[1000:])


def excess_loss(network, X, y):
    """Over the log loss of the calibration that suits these very samples best."""
    return log_loss(y, network.predict_proba(X)) - log_loss(y, network.calibrated(X, y).predict_proba(X))


def test_a_known_temperature_is_found_whichever_class_wins():
    rng = np.random.default_rng(0)
    scores = rng.normal(0, 40, (20_000, 4)).round()
    targets = (scores / 25 + rng.gumbel(size=scores.shape)).argmax(axis=1)
    assert best_temperature(scores, targets) == pytest.approx(25, rel=0.03)
    network = random_network(0, n_classes=4).with_notes(**calibration(scores, targets))
    assert np.abs(network.probabilities(scores) - softmax(scores / 25, axis=1)).max() < 0.03


def test_a_common_class_wins_with_more_certainty_than_a_rare_one():
    network = Network.from_arrays(Schema.uniform(1, "ab"), [[0]], [[[1, 0], [0, 1]]])
    assert not network.is_calibrated
    with pytest.raises(InputError, match=r"no calibration.*calibrated\(X, y\)"):
        network.predict_proba([[0]])
    y = np.repeat(["a", "b", "a", "b"], [9500, 500, 400, 600])
    calibrated = network.calibrated(np.repeat([[0], [1]], [10_000, 1000], axis=0), y)
    assert calibrated == network
    assert_allclose(calibrated.predict_proba([[0], [1]]), [[0.95, 0.05], [0.4, 0.6]], atol=0.01)


def test_a_temperature_alone_gives_the_softmax_also_with_unknown():
    plain = random_network(1, n_classes=3, widths=[8]).with_notes(temperature=7.0)
    X = np.random.default_rng(0).integers(0, 99, (50, len(plain.schema.inputs)))
    doubting = with_output(plain, ClearLead).with_notes(temperature=7.0)
    for network in plain, doubting:
        assert_allclose(network.predict_proba(X), softmax(network.scores(X)[:, :3] / 7, axis=1))


@pytest.mark.parametrize("kind", [Value, Alarm])
def test_only_a_classifier_has_probabilities(kind):
    network = with_output(random_network(0), kind).with_notes(temperature=1)
    assert not network.is_calibrated
    for refused in network.predict_proba, lambda X: network.calibrated(X, [0]):
        with pytest.raises(InputError, match="only a classifier"):
            refused([[0]])


@every_learner
def test_probabilities_suit_new_rows(learner, tmp_path):
    for options in {}, {"X_val": X[3000:], "y_val": Y[3000:]}:
        fitted = clone(learner).fit(*TRAIN, **options)
        assert excess_loss(fitted.network_, X[1000:3000], Y[1000:3000]) < 0.02
    fitted.network_.save(tmp_path / "model")
    assert_array_equal(Network.load(tmp_path / "model").predict_proba(X), fitted.predict_proba(X))


@pytest.mark.parametrize("learner", COUNTING, ids=repr)
def test_learning_in_parts_calibrates_as_learning_at_once(learner):
    whole = clone(learner).fit(X, Y)
    parts = clone(learner).set_params(schema=whole.schema_, thresholds=whole.encoder_)
    rows, cuts = Rows.of(whole.schema_, X, Y), np.split(np.arange(len(Y)), [600, 601, 2500])
    for each in cuts:
        parts.partial_fit(X[each], Y[each])
    chunked = clone(learner).fit_chunks(whole.schema_, rows, map(rows.take, cuts))
    assert parts.network_.notes == chunked.network_.notes == whole.network_.notes


@every_learner
@pytest.mark.parametrize("named", [True, False], ids=["groups", "stretches"])
def test_remembering_recordings_makes_no_method_sure(learner, named):
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(60), 15)
    X, y = rng.normal(size=(60, 40))[groups] + rng.normal(0, 0.1, (900, 40)), groups % 2
    fitted = clone(learner).fit(X, y, groups=groups if named else None)
    assert fitted.predict_proba(rng.normal(size=(200, 40))).max(axis=1).mean() < 0.7


@pytest.mark.parametrize("learner", [NTupleClassifier(), BayesClassifier()], ids=repr)
def test_probabilities_behind_a_front_end(learner):
    rng, y = np.random.default_rng(0), np.arange(2400) % 2
    X = rng.normal(size=(2400, 16, 1)) * (1 + 0.3 * y[:, None, None])
    fitted = clone(learner).set_params(front_end=SignalFrontEnd(max_values=8)).fit(X[:800], y[:800])
    assert excess_loss(fitted.network_, X[800:], y[800:]) < 0.02


@every_learner
def test_the_answer_is_the_most_probable_also_in_ties(learner):
    X, y = np.repeat([[0], [0], [1]], 30, axis=0), np.repeat(["2", "10", "3"], 30)
    fitted = clone(learner).fit(X, y)
    assert_array_equal(fitted.classes_[fitted.predict_proba(X).argmax(axis=1)], fitted.predict(X))


@every_learner
def test_a_class_with_no_rows_has_no_probability(learner):
    fitted = clone(learner).set_params(schema=learner.fit_schema(X, Y)).fit(X[Y != 1], Y[Y != 1])
    probabilities = fitted.predict_proba(X)
    assert not probabilities[:, 1].any()
    assert_allclose(probabilities.sum(axis=1), 1)


def test_class_weights_move_the_probabilities_and_a_false_alarm_rate_does_not():
    X, y = make_blobs([3600, 400], 2, centers=[[0, 0], [2, 2]], random_state=0)
    plain, balanced = (NTupleClassifier(4, class_weight=weight).fit(X, y).network_ for weight in (None, "balanced"))
    assert plain.predict_proba(X)[:, 1].mean() == pytest.approx(0.1, abs=0.03)
    evenly = np.average(balanced.predict_proba(X)[:, 1], weights=np.where(y, 9, 1))
    assert evenly == pytest.approx(0.5, abs=0.03)
    moved = limit_false_alarms(plain, plain.integers(X), y, 1, 0.3).network
    assert (moved.predict(X) != plain.predict(X)).mean() > 0.1
    assert_array_equal(moved.predict_proba(X), plain.predict_proba(X))
