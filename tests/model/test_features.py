"""Feature choice and the Karhunen-Loève projection."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits, load_wine
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.metrics import mutual_info_score
from sklearn.preprocessing import scale

from ramnet import BayesClassifier, InputError, KarhunenLoeve
from ramnet.features.choice import SCORES, SELECTORS, choose_columns
from ramnet.features.scores import cost_weighted_variance, fisher_weight, mutual_information, posterior_variance
from ramnet.features.selectors import CorrelationClustering, attribute_groups
from ramnet.schema_fitting import fit_schema

PIXELS, DIGITS = load_digits(return_X_y=True)


@pytest.mark.parametrize(
    ("column", "variance", "information"),
    [([1, 1, 1, 1, 1, 0, 0, 0], 0.09, 0.548795), ([1, 1, 1, 0, 1, 0, 0, 0], 0.0625, 0.188722)],
)
def test_scores_of_the_worked_examples(column, variance, information):
    X, y = np.array(column)[:, None], [0] * 4 + [1] * 4
    assert_allclose(posterior_variance(X, y), variance)
    assert_allclose(cost_weighted_variance(X, y), variance * X.mean())
    assert_allclose(mutual_information(X, y), information, atol=1e-6)


def test_fisher_weights():
    assert_allclose(fisher_weight(np.array([[1, 1, 1, 0, 1, 0, 0, 0]]).T, [0] * 4 + [1] * 4), 2 / 3)
    assert_allclose(fisher_weight(np.array([[0, 2, 1, 3, 4, 6]]).T, [0, 0, 1, 1, 2, 2]), (1 + 16 + 9) / 2 / 3)


def test_a_useless_bit_has_no_posterior_variance_among_unequal_classes():
    X, y = np.ones((10, 1)), [0] * 9 + [1]
    assert_allclose([posterior_variance(X, y), posterior_variance(X, y, priors="observed")], [[0], [0.16]])


def test_mutual_information_agrees_with_scikit_learn():
    expected = [mutual_info_score(DIGITS, column) / np.log(2) for column in (PIXELS > 7).T]
    assert_allclose(mutual_information(PIXELS > 7, DIGITS), expected, atol=1e-12)


@pytest.mark.parametrize("score", SCORES.values())
def test_scores_are_finite_and_fit_select_k_best(score):
    X, y = np.array([[0, 1, 0, 0.1], [0, 1, 0, 0.1], [0, 1, 1, 0.1]]), [0, 0, 1]
    assert np.isfinite(SelectKBest(score, k=1).fit(X, y).scores_).all()
    assert score(X, y)[0] == 0


def test_attribute_inclusion_of_the_worked_example():
    X = [[letter in word for letter in "abcde"] for word in ("abc", "ab", "cd", "abcd", "")]
    assert ["".join(np.array(list("abcde"))[group > 0]) for group in attribute_groups(X)] == ["ab", "c", "cd"]


@given(st.integers(0, 2**32))
def test_every_pattern_is_the_or_of_its_groups(seed):
    X = np.random.default_rng(seed).random((7, 12)) < 0.4
    groups = attribute_groups(X)
    assert_array_equal((groups <= X[:, None]).all(axis=2) @ groups > 0, X)


def test_correlation_clustering_keeps_one_of_each_cluster():
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, 300))
    X = np.array([a + rng.normal(0, 0.3, 300), np.zeros(300), -a, b, 2 * b + a / 2]).T
    assert CorrelationClustering(2).fit(X, a > 0).get_support(indices=True).tolist() == [2, 4]
    assert CorrelationClustering(5).fit(X).transform(X).shape == (300, 5)


@pytest.mark.parametrize("method", SELECTORS)
def test_columns_of_any_kind_can_be_chosen(method):
    y = np.arange(60) % 2
    X = pd.DataFrame({"flat": np.zeros(60), "text": np.array(["u", "v"])[y], "real": y + np.linspace(0, 0.5, 60)})
    schema = fit_schema(X, y)
    assert choose_columns(method, 1, schema, schema.convert(X).integers, y) in ([1], [2])
    with pytest.raises(InputError, match="from 1 to 3"):
        choose_columns(method, 4, schema, schema.convert(X).integers, y)


@pytest.mark.parametrize("scaling", ["none", "standard", "fisher"])
def test_the_projection_agrees_with_scikit_learn(scaling):
    X, y = load_wine(return_X_y=True)
    scaled = {"none": X, "standard": scale(X), "fisher": scale(X) * fisher_weight(X, y)}[scaling]
    ours, theirs = KarhunenLoeve(2, scaling=scaling, weight_bits=12).fit(X, y), PCA(2).fit(scaled)
    assert_allclose(ours.information_kept_, theirs.explained_variance_ratio_.sum(), rtol=1e-3)
    for mine, other in zip(ours.transform(X).T, theirs.transform(scaled).T, strict=True):
        assert abs(np.corrcoef(mine, other)[0, 1]) > 0.999


def test_a_projected_network_classifies():
    network = BayesClassifier(project=20).fit(PIXELS, DIGITS).network_
    assert network.encoder.projection.matrix.shape == (20, 64)
    assert 0.7 < network.notes["information_kept"] < 0.9
    assert (network.predict(PIXELS) == DIGITS).mean() > 0.8
    with pytest.raises(InputError, match="from 1 to 64"):
        BayesClassifier(project=65).fit(PIXELS, DIGITS)


def test_rows_of_one_class_or_none_give_defined_scores():
    X = np.array([[0, 1, 1], [0, 1, 0]])
    for score in posterior_variance, mutual_information, fisher_weight:
        assert score(X, [0, 0]).tolist() == [0, 0, 0]
    with pytest.raises(InputError, match="0 rows"):
        mutual_information(X[:0], [])
