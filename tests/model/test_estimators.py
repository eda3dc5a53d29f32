"""What holds for every learner."""

import inspect
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_iris, make_blobs
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from ramnet import (
    BayesClassifier,
    BloomClassifier,
    ClusWisardClassifier,
    InputError,
    LearnedNTupleClassifier,
    NTupleClassifier,
    Schema,
    TemplateClassifier,
)
from ramnet.learn.false_alarms import limit_false_alarms

COUNTING = [NTupleClassifier(), BayesClassifier(), BayesClassifier(tuple_size=3), TemplateClassifier()]
LEARNERS = [*COUNTING, BloomClassifier(), LearnedNTupleClassifier(30), ClusWisardClassifier(5, min_score=0.3)]
every_learner = pytest.mark.parametrize("learner", LEARNERS, ids=repr)
IRIS = load_iris(return_X_y=True)


def least_accuracy(learner):
    """A template weighs a noisy bit like a telling one, and a class of one row like the rest."""
    return 0.85 if isinstance(learner, TemplateClassifier) else 0.9


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("learner", [*LEARNERS, TemplateClassifier(distance="tanimoto")], ids=repr)
def test_scikit_learn_conventions(learner):
    check_estimator(learner)


@every_learner
def test_the_help_explains_every_parameter_and_no_other(learner):
    section = inspect.getdoc(learner).partition("\nParameters\n")[2].partition("\nAttributes\n")[0]
    assert re.findall(r"^(\w+) : .*\n    \S", section, re.M) == list(inspect.signature(type(learner)).parameters)


@every_learner
def test_pipelines_and_grid_search(learner):
    name = type(learner).__name__.lower()
    search = GridSearchCV(make_pipeline(StandardScaler(), learner), {f"{name}__thresholds": [1, 7]}, cv=2)
    assert search.fit(*IRIS).best_score_ > 0.8


@pytest.mark.parametrize("learner", [*LEARNERS, TemplateClassifier(distance="tanimoto")], ids=repr)
@pytest.mark.parametrize("names", [["+1", "-1"], ["1", "2", "10"]], ids=" ".join)
def test_scikit_learns_tools_find_each_class_in_its_column(learner, names):
    X, index = make_blobs(240, centers=[[0, 5, 0], [5, 0, 0], [0, 0, 5]][: len(names)], random_state=0)
    y = np.array(names)[index]
    fitted = clone(learner).fit(X, y)
    assert_array_equal(fitted.classes_, np.unique(y))
    assert fitted.network_.classes == tuple(sorted(names, key=int))
    assert_array_equal(fitted.predict(X), fitted.network_.predict(X))
    assert cross_val_score(learner, X, y, cv=2, scoring="roc_auc" if len(names) == 2 else "roc_auc_ovr").min() > 0.9
    for method in "sigmoid", "isotonic":
        assert CalibratedClassifierCV(learner, method=method, cv=2).fit(X, y).score(X, y) > 0.9


def test_attributes_are_in_the_order_of_the_classes():
    X, y = np.repeat(np.eye(3, dtype=int), [1, 2, 4], axis=0), np.repeat(["1", "2", "10"], [1, 2, 4])
    expected, weights = [[1, 0, 0], [0, 0, 1], [0, 1, 0]], {"1": 6, "2": 3, "10": 2}
    template, bayes = TemplateClassifier().fit(X, y), BayesClassifier().fit(X, y)
    assert (template.templates_.tolist(), template.class_count_.tolist()) == (expected, [1, 4, 2])
    assert template.distances([[0, 0, 1]]).tolist() == [[2, 0, 2]]
    assert (bayes.coef_ > 0).tolist() == expected
    posterior = softmax(bayes.decision_function(X) / bayes.scale_, axis=1)
    assert_allclose(posterior, softmax(X @ bayes.coef_.T + bayes.intercept_, axis=1), atol=0.01)
    ntuple = NTupleClassifier(mapping=[[2]], bleach=1, class_weight=weights).fit(X, y)
    # These go with the network's tables into a core, so they keep its order.
    assert (ntuple.counts_[0].tolist(), ntuple.bleach_.tolist()) == ([[1, 2, 0], [0, 0, 4]], [1, 2, 3])
    assert BloomClassifier(2, bleach=1, class_weight=weights).fit(X, y).bleach_.tolist() == [1, 2, 3]
    assert LearnedNTupleClassifier(4).fit(X, y).settings_.nodes == (1, 2, 1)
    assert BayesClassifier().fit([[1], [0]], ["-1", "+1"]).coef_[0, 0] > 0


@pytest.mark.parametrize("learner", COUNTING, ids=repr)
def test_a_first_part_that_cannot_fix_rules_and_thresholds_is_refused(learner):
    (X, y), schema = IRIS, learner.fit_schema(*IRIS)
    for options, rows, message in [
        ({}, slice(1), "input rules and the thresholds, but has only 1 row.*schema=.*thresholds="),
        ({}, slice(0, 150, 15), "only 10 rows"),
        ({}, slice(100), "no row of class 2"),
        ({"schema": schema}, slice(1), "fixes the thresholds.*estimator thresholds="),
        ({"thresholds": [1, 3, 5]}, slice(1), "fixes the input rules, but.*estimator schema="),
        ({"thresholds": [1, 3, 5]}, slice(20), "fixes the input rules, but has no row of class 1"),
        ({"schema": schema, "thresholds": [0], "project": 1}, slice(3), "projection"),
    ]:
        refused = clone(learner).set_params(**options)
        with pytest.raises(InputError, match=message):
            refused.partial_fit(X[rows], y[rows], classes=[0, 1, 2])
        assert refused.partial_fit(X, y, classes=[0, 1, 2]).network_ == clone(refused).fit(X, y).network_
    one_by_one = clone(learner).set_params(schema=schema, thresholds=[1, 2, 3, 4, 5, 6])
    for row in range(0, 150, 10):
        one_by_one.partial_fit(X[[row]], y[[row]])
    assert one_by_one.network_ == clone(one_by_one).fit(X[::10], y[::10]).network_


def test_wiring_is_not_searched_on_one_row():
    with pytest.raises(InputError, match=r"wiring.*mapping="):
        NTupleClassifier(mapping="information", schema=Schema.uniform(2, [0, 1], bits=1)).partial_fit([[0, 1]], [0])


@every_learner
def test_text_gaps_and_column_order(learner):
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=300)
    X = pd.DataFrame(
        {"colour": np.array(["red", "green", "green"])[y], "size": np.where(y == 2, np.nan, rng.random(300))}
    )
    X["noise 10"], X["noise 2"] = rng.integers(2, size=(2, 300))
    network = clone(learner).fit(X, y).network_
    assert (network.predict(X) == y).mean() > least_accuracy(learner)
    assert_array_equal(clone(learner).fit(X[X.columns[::-1]], y).network_.scores(X), network.scores(X))


@every_learner
def test_a_schema_keeps_the_ports_and_a_class_with_no_rows_never_wins(learner):
    X, y = IRIS
    schema = clone(learner).fit(X, y).schema_
    again = clone(learner).set_params(schema=schema).fit(X[y > 0] / 4, y[y > 0]).network_
    assert (again.schema.hash, again.classes) == (schema.hash, (0, 1, 2))
    assert 0 not in again.predict(np.random.default_rng(0).uniform(-1, 9, (2000, 4)))
    assert again.score_ranges[0][1] < max(low for low, _ in again.score_ranges)


@every_learner
@pytest.mark.parametrize(
    "X",
    [
        np.zeros((40, 3)),
        np.arange(40)[:, None] // 20,
        np.tile(np.arange(40.0)[:, None] / 7, 3),
        np.full((40, 1), np.nan),
    ],
    ids=["constant", "one bit", "duplicates", "all missing"],
)
def test_degenerate_tables_train(learner, X):
    y = np.append(np.arange(39) // 20, 2)
    fitted = clone(learner).fit(X, y)
    assert fitted.score(X, y) >= (least_accuracy(learner) if np.nanstd(np.nan_to_num(X)) else 0.475)
    assert_array_equal(fitted.network_.scores(X), fitted.network_.trace(X).scores)


@every_learner
@pytest.mark.parametrize(
    ("y", "message"),
    [([1, 1, 1], "1 class"), ([0, None, 1], "no label"), ([0, 1], "2 labels"), ([0.5, 1.5, 2], "contin")],
)
def test_bad_labels_are_refused(learner, y, message):
    with pytest.raises(ValueError, match=message):
        clone(learner).fit([[0], [1], [2]], y)


@every_learner
def test_r8_threads_change_nothing(learner, monkeypatch):
    monkeypatch.setattr("ramnet.learn.learned.backfit.THREADED_ROWS", 0)
    X, y = make_blobs(5000, 5, centers=3, cluster_std=5, random_state=0)
    one, three = (clone(learner).set_params(n_jobs=n).fit(X, y).network_ for n in (1, 3))
    assert (one, one.notes) == (three, three.notes)


@pytest.mark.parametrize("learner", COUNTING, ids=repr)
def test_counting_in_parts_is_exact(learner):
    X, y = make_blobs(9000, 6, centers=3, cluster_std=6, random_state=0)
    whole = clone(learner).fit(X, y)
    parts = clone(learner).set_params(schema=whole.schema_, thresholds=whole.encoder_)
    for rows in np.split(np.arange(9000), [1, 700, 701, 6000]):
        parts.partial_fit(X[rows], y[rows])
    assert parts.network_ == whole.network_


@pytest.mark.parametrize("learner", [each for each in LEARNERS if "class_weight" in each.get_params()], ids=repr)
def test_balanced_weights_find_a_class_of_one_in_a_thousand(learner):
    centres = [[0, 0, 0, 0], [3, 3, 3, 3]]
    X, y = make_blobs([20_000, 20], centers=centres, random_state=0)
    fresh, truth = make_blobs([500, 500], centers=centres, random_state=1)
    fitted = clone(learner).set_params(class_weight="balanced").fit(X, y)
    assert balanced_accuracy_score(truth, fitted.predict(fresh)) > 0.85


def test_labels_outside_the_schema_are_refused():
    schema = replace(Schema.uniform(1, [0, 1]), classes=("a", "b"))
    with pytest.raises(InputError, match="'c' is not one of the classes"):
        BayesClassifier(schema=schema).fit([[0], [1]], ["a", "c"])


@pytest.mark.parametrize("positive", [0, 1, 2])
@pytest.mark.parametrize("rate", [0, 0.01, 0.2])
def test_the_alarm_bias_is_the_highest_that_keeps_the_rate(positive, rate):
    X, y = make_blobs(3000, 3, centers=3, cluster_std=5, random_state=0)
    network = NTupleClassifier(4).fit(X[:1000], y[:1000]).network_
    X, y = X[1000:], y[1000:]
    alarms = limit_false_alarms(network, network.integers(X), y, positive, rate)
    assert (alarms.network.predict(X[y != positive]) == positive).mean() == alarms.false_alarm_rate <= rate
    assert (alarms.network.predict(X[y == positive]) == positive).mean() == alarms.detection_rate
    bolder = alarms.network.replace(bias=alarms.network.bias + (np.arange(3) == positive))
    assert (bolder.predict(X[y != positive]) == positive).sum() > max(rate * (alarms.n_negatives + 1) - 1, 0)
