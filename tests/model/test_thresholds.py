"""Placing thresholds, and what they cost."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ramnet import BayesClassifier, Encoder
from ramnet.features.cost import comparator_luts
from ramnet.features.thresholds import SPACINGS, fit_encoder, roundest
from ramnet.schema_fitting import fit_schema


def thresholds_of(values, count, spacing):
    X = np.array(values, dtype=object)[:, None]
    schema = fit_schema(X, [0, 1])
    return fit_encoder(schema, schema.convert(X).integers, count, spacing).operands.tolist()


@pytest.mark.parametrize(
    ("spacing", "expected"),
    [("quantile", [49, 99, 149]), ("even", [49, 99, 149]), ("gaussian", [60, 99, 138]), ("round", [63, 95, 127])],
)
def test_spacings(spacing, expected):
    assert thresholds_of(range(200), 3, spacing) == expected


@pytest.mark.parametrize("spacing", SPACINGS)
def test_thresholds_survive_skew_and_outliers(spacing):
    assert 0 <= min(thresholds_of([0] * 10_000 + list(range(1, 100)), 7, spacing)) < 15
    assert sum(t < 100 for t in thresholds_of([*range(100), 10**12], 7, spacing)) >= 5


@pytest.mark.parametrize("spacing", ["quantile", "round"])
def test_a_column_of_mostly_one_value_sets_that_value_apart(spacing):
    found = thresholds_of([*range(100), *[50] * 10_000], 7, spacing)
    assert {49, 50} <= set(found)
    assert len(found) >= 6


@given(
    st.lists(st.integers(-(2**63), 2**63 - 1), min_size=2, unique=True),
    st.integers(1, 9),
    st.sampled_from(list(SPACINGS)),
)
def test_every_threshold_splits_the_column(values, count, spacing):
    found = thresholds_of(values, count, spacing)
    assert 1 <= len(found) <= count
    assert all(a < b for a, b in pairwise([min(values) - 1, *found, max(values)]))


@given(st.integers(-300, 300), st.integers(0, 300))
def test_the_roundest_threshold(lowest, length):
    assert roundest(lowest, lowest + length) == max(
        range(lowest, lowest + length + 1), key=lambda t: (t + 1) & ~t or 1e9
    )


def test_given_thresholds_are_in_the_columns_units():
    X = [[0.25, 3], [0.75, 9]]
    for given_ in [[0.5], [5]], [0.5, 5]:
        bits = BayesClassifier(thresholds=given_).fit(X, [0, 1]).network_.trace([[0.5, 5], [0.51, 6]]).bits
        assert bits[:, [0, -1]].tolist() == [[0, 0], [1, 1]]


def test_comparator_costs():
    assert comparator_luts(Encoder.thermometer([[127, 63, 3, 0]]), [(0, 255)], 6).tolist() == [0, 1, 1, 2]
