import csv
import io

import numpy as np
import pytest
from sklearn import metrics

from ramnet import InputError
from ramnet.data.writing import csv_text
from ramnet.metrics import Evaluation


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
