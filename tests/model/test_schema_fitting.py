"""The types that fitted inputs get."""

import numpy as np
import pandas as pd
import pytest

from ramnet import BayesClassifier, InputError, NTupleClassifier
from ramnet.schema_fitting import fit_schema

READINGS = np.array([[3, -700, 0], [90, 2000, 1]])


def types(X, **options):
    return [(rule.bits, rule.signed) for rule in fit_schema(X, [0, 1], **options).inputs]


@pytest.mark.parametrize(
    ("X", "expected"),
    [
        (READINGS.astype(np.int16), (16, True)),
        (np.abs(READINGS // 100).astype(np.int16), (16, True)),
        (pd.DataFrame(READINGS.astype(np.int32)), (32, True)),
        (np.abs(READINGS).astype(np.uint16), (16, False)),
        (READINGS, (16, True)),
        (READINGS.tolist(), (16, True)),
        (READINGS.astype(float), (16, True)),
        (np.array([[200, -1, 0], [0, 5, 1]]), (16, True)),
        (np.abs(READINGS // 100), (8, False)),
        ((READINGS > 0).astype(np.int16), (1, False)),
    ],
)
def test_an_arrays_columns_get_one_type(X, expected):
    assert types(X) == [expected] * 3


def test_a_tables_columns_get_their_own():
    assert types(pd.DataFrame(READINGS)) == [(8, False), (16, True), (8, False)]
    assert types(pd.DataFrame(READINGS), signed=True) == [(8, True), (16, True), (8, True)]


def test_input_bits_hold_for_every_kind_of_column():
    X = pd.DataFrame({"n": [-2048, 2047, None], "r": [0.25, 1.5, 1.75], "c": list("abc"), "b": [0, 1, 0]})
    assert types(X, input_bits=12, signed=True) == [(12, True)] * 4
    assert types(X[["r", "c", "b"]], input_bits=3) == [(3, False)] * 3
    converted = fit_schema(X[["r"]], [0, 1], input_bits=3).convert(X)
    assert (converted.integers.ravel().tolist(), converted.saturated) == ([1, 6, 7], 0)
    assert NTupleClassifier(alphabet=4).fit_schema([[0], [3]], [0, 1], input_bits=5).ranges == [(0, 31)]


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        (READINGS, {"input_bits": 12}, "'x1' holds -700.*--signed"),
        ([[-0.5], [1]], {"input_bits": 12}, "holds -0.5.*--signed"),
        (READINGS, {"input_bits": 11, "signed": True}, "-700 to 2000, which takes 12 signed bits"),
        ([[0], [4096]], {"input_bits": 12}, "takes 13 unsigned bits"),
        ([["a"], ["b"]], {"input_bits": 1}, "2 categories"),
        ([[0], [None]], {"input_bits": 1}, "no room for a missing code"),
        (READINGS, {"input_bits": 65}, "1 to 64"),
    ],
)
def test_what_does_not_fit_the_input_bits_is_refused(X, options, message):
    with pytest.raises(InputError, match=message):
        fit_schema(X, [0, 1], **options)


def test_symbols_in_a_signed_array_keep_their_top_bit():
    X = np.array([[0], [3]], dtype=np.int16)
    assert NTupleClassifier(alphabet=4).fit(X, [0, 1]).network_.integers(X).tolist() == [[0], [3]]


@pytest.mark.parametrize("codes", [[7, 30, 100], [7, 30, None], [0.5, 30, 100]])
def test_a_categorical_of_numbers_is_a_category(codes):
    X, y = pd.DataFrame({"port": pd.Categorical(codes * 5)}), [0, 1, 0] * 5
    learner = BayesClassifier().fit(X, y)
    assert learner.schema_.inputs[0].kind == "category"
    assert learner.schema_.convert(pd.DataFrame({"port": [31]})).unseen == 1
    recoded = pd.Categorical(codes, categories=[100, 30, 7, 0.5, 9])
    for column in recoded, codes, np.array(codes, dtype=float):
        assert learner.predict(pd.DataFrame({"port": column})).tolist() == [0, 1, 0]
