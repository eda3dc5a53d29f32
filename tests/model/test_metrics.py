import csv
import io

import numpy as np
import pytest
from sklearn import metrics

from ramnet import BayesClassifier, InputError
from ramnet.data.writing import csv_text
from ramnet.metrics import AlarmEvaluation, Evaluation, ValueEvaluation, evaluate
from ramnet.metrics.classes import Confidence
from ramnet.metrics.ranking import Ranking
from ramnet.network.normal import normal_labels


@pytest.mark.parametrize("n_classes", [2, 3, 11])
def test_figures_equal_scikit_learns(n_classes):
    truth, decisions = np.random.default_rng(n_classes).integers(0, n_classes, (2, 300))
    result = Evaluation.of_indices(range(n_classes), truth, decisions)
    assert result.confusion.tolist() == metrics.confusion_matrix(truth, decisions).tolist()
    assert result.accuracy == pytest.approx(metrics.accuracy_score(truth, decisions))
    assert result.balanced_accuracy == pytest.approx(metrics.balanced_accuracy_score(truth, decisions))
    ours = [[each[key] for each in result.per_class()] for key in ("precision", "recall", "f1", "rows")]
    assert np.allclose(ours, metrics.precision_recall_fscore_support(truth, decisions))


def test_an_unknown_label_counts_as_wrong_and_an_absent_class_does_not_count():
    result = Evaluation.of_labels([1, 2, 3], ["1", "1.0", "2", "9"], [0, 0, 0, 0])
    assert (result.accuracy, result.balanced_accuracy) == (1 / 2, 1 / 3)
    assert (result.unknown, result.never_predicted) == (("9",), (2, 3))
    assert result.confusions(5) == [(2, 1, 1), ("9", 1, 1)]


def test_labels_of_another_model_are_refused():
    with pytest.raises(InputError, match="not the model's classes"):
        Evaluation.of_labels(["cat", "dog"], [0, 1], [0, 1])


@pytest.mark.parametrize(
    ("cell", "written"),
    [
        *((text, text) for text in ["+1", "-1", "007", "-1.5e3", "NA", "-", "a=b", 'say "x", twice', "two\nlines"]),
        *((text, "'" + text) for text in ["=1+1", "+1+1", "-2+3", "@SUM(A1)", " =1", "-cmd|x"]),
        ("a;=1+1", "a;'=1+1"),
        (-7, "-7"),
    ],
)
def test_formulas_are_written_as_text_and_all_else_as_typed(cell, written):
    assert list(csv.reader(io.StringIO(csv_text([cell], [[cell]])))) == [[written], [written]]


@pytest.mark.parametrize("n_classes", [2, 5])
def test_auc_and_log_loss_are_scikit_learns_however_the_rows_are_cut(n_classes):
    rng = np.random.default_rng(n_classes)
    y = rng.integers(n_classes, size=600)
    X = rng.integers(6, size=(600, 3)) + y[:, None]
    network = BayesClassifier().fit(X[:300], y[:300]).network_.calibrated(X[300:], y[300:])
    scores, probabilities, confidence = network.scores(X), network.predict_proba(X), Confidence(network)
    for rows in np.array_split(np.arange(600), 7):
        confidence.add(scores[rows], y[rows])
    auc = metrics.roc_auc_score(y, scores[:, 1] - scores[:, 0] if n_classes == 2 else probabilities, multi_class="ovr")
    for result in evaluate(network, X, y), confidence.evaluation(y, network.decide(X)):
        assert (result.auc, result.log_loss) == pytest.approx((auc, metrics.log_loss(y, probabilities)))


def test_a_ranking_keeps_few_values_and_stays_near_the_exact_area():
    rng, ranking = np.random.default_rng(0), Ranking(most_values=500)
    positive = rng.random(50_000) < 0.1
    merits = rng.normal(size=50_000) + positive
    for rows in np.array_split(np.arange(50_000), 90):
        ranking.add(merits[rows], positive[rows])
    assert len(ranking.curve()[0]) <= 501
    assert ranking.auc == pytest.approx(metrics.roc_auc_score(positive, merits), abs=5e-4)


def test_rows_answered_unknown_are_counted_apart_even_if_their_label_is_no_class():
    result = Evaluation.of_labels(["a", "b"], ["a", "a", "b", "c"], [0, 2, 0, 2])
    assert (result.accuracy, result.unknown_rate, result.answered_accuracy) == (0.25, 0.5, 0.5)
    assert [each["recall"] for each in result.per_class()] == [0.5, 0, 0]


@pytest.mark.parametrize("scale", [1, 2.0**900, 2.0**-900])
def test_errors_of_values_are_scikit_learns_at_any_scale(scale):
    true, predicted = np.random.default_rng(0).normal(size=(2, 50, 3))
    result = ValueEvaluation.of_values("abc", true * scale, predicted * scale)
    theirs = metrics.root_mean_squared_error, metrics.mean_absolute_error, metrics.r2_score
    assert [result.rmse / scale, result.mae / scale, result.r2] == pytest.approx([f(true, predicted) for f in theirs])


def test_a_constant_target_has_no_r2():
    assert ValueEvaluation.of_values(["a"], [0.1] * 3, [0.1, 0.2, 0.3]).r2 is None


@pytest.mark.parametrize(
    ("labels", "stated", "normal"),
    [
        ([0, 1], [], [0]),
        (["True", "False"], [], ["False"]),
        (["Normal.", "smurf."], [], ["Normal."]),
        (["No Failure", "Power Failure", "not OK"], [], ["No Failure"]),
        (["abnormal"], [], []),
        ([0, 1], ["1"], [1]),
        ([0, 1], ["3"], []),
        ([0, 1], ["walk"], [0]),
        (["normal", "anomaly"], ["walk"], ["normal"]),
        (["ok", "bad"], ["good"], []),
        (["walk", "sit", "run"], ["Walk,sit"], ["walk", "sit"]),
    ],
)
def test_which_labels_are_normal(labels, stated, normal):
    assert normal_labels(labels, stated) == normal


@pytest.mark.parametrize("labels", [[-1, 1], [0, 1, 2], ["walk", "fault"]])
def test_labels_that_do_not_say_which_is_normal_are_refused(labels):
    with pytest.raises(InputError, match="--normal"):
        AlarmEvaluation.of_scores(range(len(labels)), 1, labels)
