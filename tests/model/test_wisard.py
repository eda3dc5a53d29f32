"""Sparse tables, bleaching for each sample, forgetting, new classes and mental images, against their definitions."""

import pickle
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import load_digits

from ramnet import BayesClassifier, InputError, LimitError, Network, NTupleClassifier, Schema, TemplateClassifier
from ramnet.learn.base import Rows
from ramnet.learn.forgetting import NeverLearned, fingerprints

PIXELS, DIGITS = load_digits(return_X_y=True)
BITS = (PIXELS > 7).astype(np.uint8)
SEEDS, SIZES = st.integers(0, 2**32), st.sampled_from([1, 5, 31, 32, 33, 63, 64])
BLEACHES = st.sampled_from([None, 1, 2, "sample"])
few = settings(max_examples=20)


def noisy(seed, n_rows=90):
    """Rows of 70 bits that lie so near a few patterns that even the longest addresses repeat, and their classes."""
    rng = np.random.default_rng(seed)
    patterns = rng.integers(2, size=(4, 70), dtype=np.uint8)
    patterns[0], patterns[1] = 0, 1
    X = patterns[rng.integers(4, size=n_rows)] ^ (rng.random((n_rows, 70)) < 0.01)
    return X, rng.permutation(n_rows) % 3


def counters(learner, X, y, queries):
    """(queries, tuples, classes), by a dictionary."""
    tuples = [list(each) for each in learner.mapping_]
    seen = Counter((c, i, *x[wires]) for x, c in zip(X, y, strict=True) for i, wires in enumerate(tuples))
    return np.array([[[seen[c, i, *x[w]] for c in range(3)] for i, w in enumerate(tuples)] for x in queries])


def assert_same_counts(one, other):
    for mine, theirs in (one.counts_, other.counts_), (one.keys_ or [], other.keys_ or []):
        assert [each.tolist() for each in mine] == [each.tolist() for each in theirs]
    assert_array_equal(one.class_count_, other.class_count_)


@few
@given(SEEDS, SIZES, st.integers(1, 3))
def test_sparse_scores_count_the_addresses_seen_often_enough(seed, size, bleach):
    X, y = noisy(seed)
    learner = NTupleClassifier(size, tables="sparse", bleach=bleach).fit(X[:70], y[:70])
    assert_array_equal(learner.network_.scores(X), (counters(learner, X[:70], y[:70], X) >= bleach).sum(axis=1))
    addresses = learner.network_.trace(X[:70]).addresses[:, 0]
    keys, times = np.unique(addresses, return_counts=True)
    assert (learner.keys_[0].tolist(), learner.counts_[0].sum(axis=1).tolist()) == (keys.tolist(), times.tolist())


@few
@given(SEEDS, st.integers(1, 12), BLEACHES, st.booleans())
def test_sparse_tables_score_as_dense_ones(seed, size, bleach, weighted):
    X, y = noisy(seed)
    weights = np.random.default_rng(seed).random(70) + 0.1 if weighted else None
    dense, sparse = (
        NTupleClassifier(size, tables=tables, bleach=bleach).fit(X[:70], y[:70], weights)
        for tables in ("dense", "sparse")
    )
    assert [each.network_.nodes[0].table.kind for each in (dense, sparse)] == ["dense", "sparse"]
    assert_array_equal(sparse.network_.scores(X), dense.network_.scores(X))
    assert_array_equal(sparse.predict_proba(X), dense.predict_proba(X))


def test_tables_are_sparse_only_where_dense_ones_would_be_refused(monkeypatch, tmp_path):
    assert NTupleClassifier(17).fit(BITS, DIGITS).keys_ is None
    network = NTupleClassifier(32).fit(BITS, DIGITS).network_
    network.save(tmp_path / "long.ramnet")
    assert network.table_bits < 200_000 and Network.load(tmp_path / "long.ramnet") == network
    monkeypatch.setenv("RAMNET_MAX_TABLE_GIB", str(2**-14))
    assert NTupleClassifier(17).fit(BITS, DIGITS).network_.nodes[0].table.kind == "sparse"
    with pytest.raises(LimitError, match="keeping every address seen"):
        NTupleClassifier(64, n_tuples=9, bleach=1).fit(BITS, DIGITS)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"tuple_size": 65}, "65 bits; the limit is 64"),
        ({"tables": "hashed"}, '"dense" or "sparse"'),
        ({"bleach": "samples"}, 'at least 1, or "sample"'),
        ({"bleach_levels": 4}, 'for the bleach "sample"'),
        ({"bleach": "sample", "bleach_levels": 0}, "bleaching levels is 0"),
    ],
)
def test_bad_settings_are_named(options, words):
    with pytest.raises(InputError, match=words):
        NTupleClassifier(**options).fit(*noisy(0))


@few
@given(SEEDS, SIZES, BLEACHES, st.booleans())
def test_parts_and_chunks_learn_as_one_fit(seed, size, bleach, grouped):
    (X, y), groups = noisy(seed), np.arange(90) // 5 if grouped else None
    whole = NTupleClassifier(size, tables="sparse", bleach=bleach, schema=Schema.uniform(70, range(3), bits=1))
    parts, chunked, cuts = clone(whole), clone(whole), [slice(40), slice(40, 41), slice(41, 90)]
    whole.fit(X, y, groups=groups)
    for rows in cuts:
        parts.partial_fit(X[rows], y[rows], groups=groups[rows] if grouped else None)
    rows = Rows.of(whole.schema, X, y)
    chunked.fit_chunks(whole.schema, rows, map(rows.take, cuts), groups=[groups[c] for c in cuts] if grouped else None)
    assert whole.network_ == parts.network_ == chunked.network_
    assert_same_counts(whole, parts)


@few
@given(SEEDS, SIZES, st.sampled_from([1, 3, "all"]))
def test_the_bleach_rises_until_one_class_leads(seed, size, levels):
    X, y = noisy(seed)
    learner = NTupleClassifier(size, bleach="sample", bleach_levels=levels).fit(X[:70], y[:70])
    expected = []
    for counts in counters(learner, X[:70], y[:70], X):
        tried = [(counts >= level).sum(axis=0) for level in range(1, (70 if levels == "all" else levels) + 1)]
        expected.append(next((scores for scores in tried if (scores == scores.max()).sum() == 1), tried[0]))
    assert_array_equal(learner.decision_function(X), expected)
    assert_array_equal(learner.predict(X), np.argmax(expected, axis=1))
    assert_array_equal(learner.predict_proba(X).argmax(axis=1), learner.predict(X))


def test_the_default_levels_are_few_but_enough():
    usual, every = (
        NTupleClassifier(4, bleach="sample", bleach_levels=levels).fit(BITS[::2], DIGITS[::2])
        for levels in (None, "all")
    )
    assert 1 < usual.bleach_levels_ < every.bleach_levels_ / 2
    assert np.mean(usual.predict(BITS[1::2]) == every.predict(BITS[1::2])) > 0.99


def test_each_level_scores_as_that_bleach_does_whatever_the_classes_weigh():
    (X, y), weights = noisy(1), {0: 1, 1: 2.5, 2: 1.5}
    by_level = NTupleClassifier(6, bleach="sample", bleach_levels=5, class_weight=weights).fit(X, y).network_.scores(X)
    fixed = [NTupleClassifier(6, bleach=b, class_weight=weights).fit(X, y).network_.scores(X) for b in range(1, 6)]
    assert_array_equal(by_level, np.hstack(fixed))


@pytest.mark.parametrize("bleach", [1, "sample"])
def test_a_class_with_no_rows_is_never_the_answer(bleach):
    learner = NTupleClassifier(64, bleach=bleach).fit(BITS[:99], DIGITS[:99])
    learner.forget(BITS[:99][DIGITS[:99] == 0], [0] * (DIGITS[:99] == 0).sum())
    assert 0 not in learner.predict(BITS) and not learner.predict_proba(BITS)[:, 0].any()


@few
@given(SEEDS, SIZES, BLEACHES, st.booleans())
def test_forgetting_gives_the_model_that_never_learned_the_rows(seed, size, bleach, weighted):
    (X, y), rng = noisy(seed, 120), np.random.default_rng(seed)
    weights, gone = (rng.random(120) + 0.1 if weighted else np.ones(120)), rng.permutation(np.arange(80, 120))
    never = NTupleClassifier(size, tables="sparse", bleach=bleach, schema=Schema.uniform(70, range(3), bits=1))
    forgetful = clone(never)
    for each in never, forgetful:
        each.partial_fit(X[:80], y[:80], sample_weight=weights[:80] if weighted else None)
    forgetful.partial_fit(X[80:], y[80:], sample_weight=weights[80:] if weighted else None)
    forgetful.forget(X[gone[:9]], y[gone[:9]])
    forgetful = pickle.loads(pickle.dumps(forgetful)).forget(X[gone[9:]], y[gone[9:]])
    assert forgetful.network_ == never.network_
    assert_same_counts(forgetful, never)
    assert_allclose(forgetful.predict_proba(X), never.predict_proba(X), atol=1e-3)


@pytest.mark.parametrize("size", [6, 40])
def test_a_group_is_forgotten_from_the_middle_and_from_its_fold(size):
    X, y, groups = BITS[:600], DIGITS[:600].copy(), np.arange(600) // 50
    y[::50] = 0  # Groups that start alike are dealt to the five folds in turn, so the last two keep theirs.
    learner, gone = NTupleClassifier(size).fit(X, y, groups=groups), np.isin(groups, [5, 6, 7, 8, 9])
    never = NTupleClassifier(size, schema=learner.schema_).fit(X[~gone], y[~gone], groups=groups[~gone])
    assert learner.forget(X[gone], y[gone]).network_ == never.network_
    assert learner.network_.notes == never.network_.notes
    assert sorted(map(bytes, learner._kept_rows.integers)) == sorted(map(bytes, X[~gone]))


def test_a_row_that_was_never_learned_changes_nothing_even_if_all_its_addresses_were():
    learner = NTupleClassifier(mapping=[[0], [1]], bleach=1).fit([[0, 1], [1, 0], [0, 0], [0, 0]], [*"aabb"])
    before = pickle.loads(pickle.dumps(learner))
    for row, label in ([1, 1], "a"), ([0, 1], "b"), ([0, 1], "c"):
        with pytest.warns(NeverLearned, match="row 0 was never learned"):
            assert learner.forget([row], [label]).network_ == before.network_
        assert_same_counts(learner, before)
    with pytest.warns(NeverLearned, match="rows 0, 3 were never learned"):
        learner.forget([[1, 1], [0, 0], [0, 0], [0, 0]], [*"abbb"])
    assert learner.class_count_.tolist() == [2, 0]
    with pytest.raises(InputError, match="all the rows that were learned"):
        learner.forget([[0, 1], [1, 0]], [*"aa"])


def test_forgetting_works_when_no_row_is_left_to_tune_on():
    learner = NTupleClassifier(3).fit(BITS, DIGITS)
    learner._counts._sample.drop(np.arange(len(BITS)))
    for bleach in None, 1, "sample":
        assert (
            learner.set_params(bleach=bleach).forget(BITS[[len(str(bleach))]], [len(str(bleach))]).score(BITS, DIGITS)
            > 0.1
        )


def test_rows_that_came_in_chunks_cannot_be_forgotten():
    schema = Schema.uniform(64, range(10), bits=1)
    rows = Rows.of(schema, BITS, DIGITS)
    with pytest.raises(InputError, match="keeps no record"):
        NTupleClassifier().fit_chunks(schema, rows, [rows]).forget(BITS[:1], DIGITS[:1])


def test_rows_that_differ_in_one_or_two_bits_have_different_fingerprints():
    one = np.eye(67, dtype=np.uint8)
    rows = np.unique((one[:, None] ^ one).reshape(-1, 67), axis=0)
    assert len(set(fingerprints(np.vstack([one, rows]), Schema.uniform(67, "ab", bits=1)))) == 67 + len(rows)


@pytest.mark.parametrize(
    "learner",
    [
        NTupleClassifier(6),
        NTupleClassifier(40, bleach="sample"),
        BayesClassifier(),
        BayesClassifier(tuple_size=3),
        TemplateClassifier(),
    ],
    ids=repr,
)
@pytest.mark.parametrize("grouped", [False, True])
def test_a_new_class_is_as_if_it_had_been_listed_from_the_start(learner, grouped):
    """With "1x" the labels are no longer numbers, so "2" and "10" change places."""
    shuffled = np.random.default_rng(0).permutation(np.flatnonzero(DIGITS < 4))[:240]
    X, y = BITS[shuffled], np.array(["2", "10", "1x", "0"])[DIGITS[shuffled]]
    grown, listed, late = clone(learner), clone(learner), np.isin(y, ["1x", "0"])
    for rows in np.flatnonzero(~late), np.flatnonzero(late):
        groups = rows // 20 if grouped else None
        grown.partial_fit(X[rows], y[rows], groups=groups)
        listed.set_params(schema=Schema.uniform(64, ["0", "10", "1x", "2"], bits=1))
        listed.partial_fit(X[rows], y[rows], groups=groups)
    assert grown.classes_.tolist() == ["0", "10", "1x", "2"]
    assert_array_equal(grown.network_.scores(BITS), listed.network_.scores(BITS))
    assert_allclose(grown.predict_proba(BITS), listed.predict_proba(BITS), atol=1e-3)
    if hasattr(grown, "forget"):
        assert grown.forget(X[y == "2"], y[y == "2"]).class_count_[3] == 0


def test_a_given_schema_takes_a_new_class_only_as_a_spare_one():
    schema = Schema.uniform(2, ["b", "c"], bits=1)
    with pytest.raises(InputError, match="'a' is not one of the classes"):
        NTupleClassifier(schema=schema).partial_fit([[0, 1]], ["a"])
    learner = NTupleClassifier(schema=schema.with_spare_classes(1)).fit([[0, 0], [1, 1]], ["b", "c"])
    assert learner.partial_fit([[0, 1]], ["a"]).predict([[0, 1], [1, 1]]).tolist() == ["a", "c"]
    assert learner.schema_.hash == schema.with_spare_classes(1).hash and learner.classes_.tolist() == [*"abc"]
    with pytest.raises(LimitError, match="free spare classes are 0"):
        learner.partial_fit([[1, 0]], ["d"])


def test_another_spelling_is_a_new_class_only_if_both_are_listed():
    learner = NTupleClassifier().fit([[0, 0], [1, 1]], ["a", "b"])
    assert learner.partial_fit([[0, 0]], ["A"]).class_count_.tolist() == [2, 1]
    assert learner.partial_fit([[0, 1]], ["A"], classes=[*"Aab"]).class_count_.tolist() == [1, 2, 1]


@few
@given(SEEDS, SIZES, st.sampled_from([None, 4]))
def test_a_mental_image_counts_each_bit_once_for_each_tuple_that_reads_it(seed, size, n_tuples):
    X, y = noisy(seed)
    learner = NTupleClassifier(size, n_tuples=n_tuples, tables="sparse", bleach=3).fit(X, y)
    readers = np.bincount(np.concatenate(learner.mapping_), minlength=70)
    assert_array_equal(learner.mental_images(), [X[y == c].sum(axis=0) * readers for c in range(3)])


def test_mental_images_follow_the_columns_and_the_classes_as_the_user_has_them():
    X = pd.DataFrame({"z": [0, 5, 9, 9], "a": [9, 0, 0, 5]})
    learner = NTupleClassifier(thresholds=[2, 7]).fit(X, ["2", "2", "10", "10"])
    assert learner.mental_images().tolist() == [[4, 1], [1, 2]]
    assert learner.mental_images(by="bit").tolist() == [[1, 0, 2, 2], [1, 1, 1, 0]]
    with pytest.raises(InputError, match='Use by="bit"'):
        NTupleClassifier(project=2).fit(PIXELS[:99], DIGITS[:99]).mental_images()
