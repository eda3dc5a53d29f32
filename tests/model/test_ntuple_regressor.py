"""`NTupleRegressor`: the regression WiSARD's counting, in fixed point."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_friedman1
from sklearn.utils.estimator_checks import check_estimator

from ramnet import InputError, LimitError, NTupleRegressor

X, Y = make_friedman1(1500, 5, random_state=0)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learn_conventions():
    check_estimator(NTupleRegressor())


def test_a_case_worked_by_hand():
    model = NTupleRegressor(mapping=[[0, 1], [2]]).fit([[0, 0, 0], [0, 0, 1], [1, 0, 1], [0, 1, 0]], [2, 4, 10, 0])
    # The first tuple has the means 3, 10 and 0, and the overall 4 where both bits are set. The second has 1 and 7.
    assert model.predict([[0, 0, 0], [1, 0, 1], [0, 1, 1], [1, 1, 0]]).tolist() == [2, 8.5, 3.5, 2.5]


@given(st.integers(0, 99), st.integers(1, 3), st.integers(2, 16), st.sampled_from([1e-9, 1, 1e30]))
@settings(max_examples=25)
def test_a_value_is_the_mean_of_the_weighted_ratios_but_for_rounding(seed, n_targets, entry_bits, scale):
    rng = np.random.default_rng(seed)
    bits, y, weights = rng.integers(2, size=(90, 9)), scale * rng.normal(3, 1, (70, n_targets)), rng.uniform(1, 2, 70)
    model = NTupleRegressor(5, entry_bits=entry_bits).fit(bits[:70], y, weights)

    def ratio(row, wires):
        same = (bits[:70, wires] == row[list(wires)]).all(axis=1)
        return np.average(y, axis=0, weights=weights * same if same.any() else weights)

    expected = np.array([np.mean([ratio(row, wires) for wires in model.mapping_], axis=0) for row in bits])
    steps = 2.0 ** -np.array(model.network_.output.fraction_bits)
    assert (np.abs(model.predict(bits).reshape(90, -1) - expected) <= 1.5 * steps).all()
    assert entry_bits - 1 <= max(node.table.entry_bits for node in model.network_.nodes) <= entry_bits


def test_held_back_rows_choose_the_tuple_size_and_foretell_the_error():
    model = NTupleRegressor().fit(X[:1000], Y[:1000])
    score = model.score(X[1000:], Y[1000:])
    assert score > max(NTupleRegressor(2).fit(X[:1000], Y[:1000]).score(X[1000:], Y[1000:]), 0.7)
    assert model.validation_score_ == pytest.approx(score, abs=0.06)
    model.fit(X[:1000], Y[:1000], X_val=X[1000:], y_val=Y[1000:])
    assert_allclose(model.validation_rmse_, np.sqrt(np.mean((model.predict(X[1000:]) - Y[1000:]) ** 2)), rtol=1e-3)


def test_each_target_has_its_name_and_its_fixed_point():
    y = pd.DataFrame({"small": Y / 1000, "large": Y * 1000})
    model = NTupleRegressor(fraction_bits=[20, -2]).fit(X, y)
    assert (model.schema_.targets, model.network_.output.fraction_bits) == (("small", "large"), (20, -2))
    assert_array_equal(model.predict(X), model.network_.scores(X) * [2.0**-20, 4])
    assert model.score(X, y) > 0.7


def test_bad_settings_are_named():
    with pytest.raises(InputError, match="entry bits is 1"):
        NTupleRegressor(entry_bits=1).fit(X, Y)
    with pytest.raises(LimitError, match="Use sparse tables"):
        NTupleRegressor(24, n_tuples=100, tables="dense").fit(X, Y)


def test_sparse_tables_give_the_values_of_dense_ones_and_take_long_tuples():
    dense, sparse = (NTupleRegressor(tables=tables).fit(X[::2], Y[::2]) for tables in ("dense", "sparse"))
    assert {node.table.kind for node in sparse.network_.nodes} == {"sparse"}
    assert_array_equal(sparse.predict(X), dense.predict(X))
    rows = np.eye(3, 64, 61, dtype=np.uint8)
    assert NTupleRegressor(mapping=[range(64)]).fit(rows[[0, 2, 2]], [1, 6, 8]).predict(rows).tolist() == [1, 5, 7]
