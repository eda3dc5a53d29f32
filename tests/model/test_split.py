"""Holding rows back: by groups, by stretches where neighbouring rows are alike, and else singly."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn.base import clone

from ramnet import BayesClassifier, BloomClassifier, InputError, LearnedNTupleClassifier, NTupleClassifier
from ramnet.learn.base import Rows
from ramnet.learn.histograms import AddressHistogram
from ramnet.learn.leave_out import FoldHistograms, RowSample
from ramnet.learn.serial import serially_correlated
from ramnet.learn.split import Split, hold_back

TUNED = [LearnedNTupleClassifier(40), NTupleClassifier(), BloomClassifier()]
every_tuned_learner = pytest.mark.parametrize("learner", TUNED, ids=repr)


def recordings(seed, count=60, length=30):
    """Recordings of one class each, which lie further from their class's centre than their rows do from them."""
    rng = np.random.default_rng(seed)
    groups = np.repeat(np.arange(count), length)
    y = groups % 2
    X = 0.5 * y[:, None] + rng.normal(size=(count, 6))[groups] + rng.normal(0, 0.15, (len(y), 6))
    return np.round(X * 100).astype(np.int64), y, groups


def independent(n_rows, seed=0):
    """Columns that go closely together, a column of three values, and one of noise."""
    rng = np.random.default_rng(seed)
    y, size = rng.integers(3, size=n_rows), rng.normal(size=n_rows)
    kind = rng.integers(3, size=n_rows)
    measured = [size + y + rng.normal(0, noise, n_rows) for noise in (0, 0.05, 0.3)] + [3 * kind + size / 9]
    return np.column_stack([np.round(np.array(measured).T * 1000), kind, rng.integers(99, size=n_rows)]).astype(int), y


@pytest.mark.parametrize("n_rows", [4, 30, 300, 20_000])
def test_sorting_a_table_does_not_make_its_rows_serial(n_rows):
    X, y = independent(n_rows)
    keys = [[np.zeros(n_rows)], [y], [X[:, 0]], [-X[:, 1]], [X[:, 4]], [X[:, 0], y], [-X[:, 2], X[:, 4]], X.T[::-1]]
    assert not any(serially_correlated(X[order], y[order]) for order in map(np.lexsort, keys))


def test_recordings_are_serial_also_when_sorted_by_class_or_beside_a_clock():
    X, y, _ = recordings(0, count=200, length=10)
    by_class, shuffled = np.argsort(y, kind="stable"), np.random.default_rng(0).permutation(len(y))
    assert serially_correlated(X, y)
    assert serially_correlated(X[by_class], y[by_class])
    assert serially_correlated(np.column_stack([np.arange(len(y)), X]), y)
    assert not serially_correlated(X[shuffled], y[shuffled])


def test_columns_that_are_nearly_constant_are_not_taken_for_sort_keys():
    X, y, _ = recordings(0, count=10, length=10)
    assert serially_correlated(np.hstack([X, np.eye(len(y), 24, dtype=int)]), y)


def test_one_drifting_column_among_noise_is_serial():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.integers(-9, 10, 3000).cumsum(), rng.integers(99, size=(3000, 5))])
    assert serially_correlated(X, np.arange(3000) // 100 % 3)


@given(st.integers(0, 2**32), st.integers(1, 12), st.integers(2, 5), st.booleans(), st.sampled_from([0.01, 0.2, 0.9]))
def test_groups_are_held_back_whole_and_every_class_keeps_rows(seed, n_groups, n_classes, one_class_each, share):
    rng = np.random.default_rng(seed)
    groups = rng.integers(n_groups, size=40)
    y = groups % n_classes if one_class_each else rng.geometric(0.6, 40) % n_classes
    split = Split.of(np.zeros((40, 1), int), y, groups)
    assert (split.by == "groups") == any(set(y[groups != group]) == set(y) for group in groups)
    if split.by == "groups":
        kept, held = split.hold_back(share, rng)
        assert len(held) and not set(groups[kept]) & set(groups[held]) and set(y[kept]) == set(y)
        folds = split.folds(5, rng)
        assert len(set(zip(groups, folds, strict=True))) == len(set(groups)) and folds.max() >= 0
        assert all(set(y[folds != fold]) == set(y) for fold in range(5))


def test_each_class_gives_its_share_of_groups_and_of_a_stretch():
    X, y, groups = recordings(0)
    _, held = Split.of(X, y, groups).hold_back(0.2, np.random.default_rng(0))
    assert np.bincount(y[held]).tolist() == [180, 180]
    assert_array_equal(Split.of(X, y).hold_back(0.2, np.random.default_rng(0))[1], np.arange(1440, 1800))
    assert_array_equal(Split.of(X, y).folds(5, np.random.default_rng(0)), np.arange(1800) // 360)


def test_independent_rows_are_held_back_singly():
    X, y = independent(500)
    held = Split.of(X, y).hold_back(0.1, np.random.default_rng(1))[1]
    assert_array_equal(held, hold_back(y, 0.1, np.random.default_rng(1))[1])


def test_validation_does_not_flatter_recordings():
    (X, y, groups), fresh = recordings(0, count=200, length=10), recordings(1, count=1000, length=2)[:2]
    order = np.random.default_rng(0).permutation(len(y))
    learner = LearnedNTupleClassifier(200)

    def flattery(*rows, **options):
        return learner.fit(*rows, **options).validation_score_ - learner.score(*fresh)

    assert flattery(X[order], y[order]) > 0.2
    assert flattery(X[order], y[order], groups=groups[order]) < 0.1
    assert flattery(X, y) < 0.1


@pytest.mark.parametrize("learner", [NTupleClassifier(), BloomClassifier(10)], ids=repr)
def test_the_bleach_is_not_chosen_on_a_rows_own_recording(learner):
    X, y, groups = recordings(0, count=400, length=20)
    order = np.random.default_rng(0).permutation(len(y))
    by_rows = learner.fit(X[order], y[order]).bleach_.max()
    assert learner.fit(X[order], y[order], groups=groups[order]).bleach_.min() > 1.5 * by_rows
    assert learner.fit(X, y).bleach_.min() > 1.5 * by_rows


def test_leaving_a_fold_out_gives_the_counts_of_the_other_folds():
    rng = np.random.default_rng(0)
    addresses, y, folds = rng.integers(8, size=90, dtype=np.uint32), np.arange(90) % 3, rng.integers(5, size=90)
    folds[y == 2] = 4
    sample, by_fold = RowSample(90, 1, 0), FoldHistograms([AddressHistogram(8, 3)], 3)
    sample.store(addresses[None, sample.admit(y, folds)])
    by_fold.add_addresses(0, addresses, by_fold.add_rows(y, folds))
    assert_array_equal(rows := by_fold.testable(sample), np.flatnonzero(y < 2))
    expected = [np.bincount(y[(addresses == addresses[row]) & (folds != folds[row])], minlength=3) for row in rows]
    assert_array_equal(next(by_fold.without_own_fold(sample, rows)), expected)


@every_tuned_learner
def test_the_learner_says_how_it_held_rows_back(learner):
    (X, y, groups), learner = recordings(0, count=12), clone(learner)
    assert learner.fit(X, y, groups=[f"day {group}" for group in groups]).held_back_by_ == "groups"
    assert learner.fit(X, y, groups=groups, X_val=X, y_val=y).held_back_by_ == "validation"
    assert {learner.fit(X, y, groups=each).held_back_by_ for each in (None, y, 0 * y)} == {"stretches"}
    assert learner.fit(*independent(200)).held_back_by_ == "rows"


def test_a_method_that_tunes_nothing_holds_nothing_back():
    X, y, groups = recordings(0, count=12)
    assert BayesClassifier().fit(X, y, groups=groups).held_back_by_ is None
    assert NTupleClassifier(bleach=2).fit(X, y, groups=groups).held_back_by_ is None


def test_groups_give_the_same_model_in_chunks():
    X, y, groups = recordings(0)
    whole = NTupleClassifier().fit(X, y, groups=groups)
    rows, parts = Rows.of(whole.schema_, X, y), np.split(np.arange(len(y)), [1, 700, 1000])
    chunked = NTupleClassifier().fit_chunks(whole.schema_, rows, map(rows.take, parts), groups=map(groups.take, parts))
    assert (chunked.network_, chunked.held_back_by_) == (whole.network_, "groups")
    with pytest.raises(InputError, match="groups with every part"):
        chunked.partial_fit(X, y)
    assert chunked.fit_chunks(whole.schema_, rows, [rows]).held_back_by_ == "stretches"


@pytest.mark.parametrize(("groups", "message"), [([1, 2], "4 rows"), ([1, None, 2, 2], "no group")])
def test_bad_groups_are_refused(groups, message):
    with pytest.raises(InputError, match=message):
        BayesClassifier().fit([[0], [1], [2], [3]], [0, 1, 0, 1], groups=groups)
