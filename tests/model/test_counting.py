"""The counting methods, against their definitions and against outside code."""

from collections import Counter
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits
from sklearn.naive_bayes import BernoulliNB, CategoricalNB

from ramnet import (
    BayesClassifier,
    BloomClassifier,
    InputError,
    LimitError,
    Network,
    NTupleClassifier,
    Schema,
    TemplateClassifier,
)
from ramnet.learn.false_alarms import limit_false_alarms

PIXELS, DIGITS = load_digits(return_X_y=True)
BITS = (PIXELS > 7).astype(np.uint8)


def patterns(text):
    return [[int(bit) for bit in word] for word in text.split()]


@given(st.integers(0, 2**32), st.integers(1, 3), st.sampled_from([2, 3, 5]))
def test_ntuple_scores_count_the_addresses_seen_often_enough(seed, bleach, alphabet):
    rng = np.random.default_rng(seed)
    X, y, queries = rng.integers(alphabet, size=(70, 9)), np.arange(70) % 3, rng.integers(alphabet, size=(20, 9))
    mapping = [rng.choice(9, rng.integers(1, 5), replace=False).tolist() for _ in range(4)]
    seen = Counter((c, i, *x[wires]) for x, c in zip(X, y, strict=True) for i, wires in enumerate(mapping))
    expected = [[sum(seen[c, i, *x[w]] >= bleach for i, w in enumerate(mapping)) for c in range(3)] for x in queries]
    learner = NTupleClassifier(mapping=mapping, bleach=bleach, alphabet=alphabet if alphabet > 2 else None).fit(X, y)
    assert learner.network_.scores(queries).tolist() == expected
    assert sum(counts.sum() for counts in learner.counts_) == 70 * 4


def test_a_mapping_indexes_the_columns_of_a_frame():
    X = pd.DataFrame({"z": [0, 1], "constant": [1, 1], "a": [0, 0]})
    assert NTupleClassifier(mapping=[[0]]).fit(X, [0, 1]).network_.scores(X).tolist() == [[1, 0], [0, 1]]


def test_tuples_partition_the_bits_or_are_drawn_each_on_its_own():
    tuples = NTupleClassifier(10).fit(BITS, DIGITS).mapping_
    assert [len(each) for each in tuples] == [10] * 6 + [4]
    assert sorted(bit for each in tuples for bit in each) == list(range(64))
    assert [len(set(each)) for each in NTupleClassifier(10, n_tuples=30).fit(BITS, DIGITS).mapping_] == [10] * 30


def test_symbols_address_as_in_the_worked_example():
    """With σ = 3, (2, 0, 1, 1) has the addresses 5 and 3; with two wires a symbol, they are relabelled 6 and 4."""
    learner = NTupleClassifier(mapping=[[0, 2], [1, 3]], alphabet=3).fit([[2, 0, 1, 1], [0, 0, 0, 0]], [0, 1])
    addresses = learner.network_.trace([[2, 0, 1, 1]]).addresses[0].tolist()
    assert [address % 4 + 3 * (address // 4) for address in addresses] == [5, 3]


def test_symbols_outside_the_alphabet_are_refused():
    with pytest.raises(InputError, match="holds 3, outside the alphabet"):
        NTupleClassifier(alphabet=3).fit([[0], [3]], [0, 1])
    learner = NTupleClassifier(alphabet=3).fit(pd.DataFrame({"n": [0, 2], "c": ["a", "b"]}), [0, 1])
    with pytest.raises(InputError, match="holds 4, outside the alphabet"):
        learner.predict(pd.DataFrame({"n": [4], "c": ["a"]}))
    assert learner.schema_.convert([[4, "a"]]).saturated == 1


@pytest.mark.parametrize("shares", [[1] * 10, [1, 0.15] * 5])
def test_the_default_bleach_rescues_full_tables(shares):
    rng = np.random.default_rng(0)
    y = rng.choice(10, 12_000, p=np.array(shares) / sum(shares))
    X = BITS[np.unique(DIGITS, return_index=True)[1]][y] ^ (rng.random((len(y), 64)) < 0.2)
    standard, bleached = (NTupleClassifier(6, bleach=b).fit(X[2000:], y[2000:]) for b in (1, None))
    assert standard.score(X[:2000], y[:2000]) < 0.6 < 0.8 < bleached.score(X[:2000], y[:2000])
    assert len(set(bleached.predict(X[:2000]))) == 10


def test_the_default_bleach_is_sound_for_a_hundred_rows():
    standard, bleached = (NTupleClassifier(bleach=b).fit(PIXELS[:100], DIGITS[:100]) for b in (1, None))
    assert bleached.score(PIXELS[100:], DIGITS[100:]) >= standard.score(PIXELS[100:], DIGITS[100:]) - 0.02


@pytest.mark.parametrize("learner", [NTupleClassifier(2, n_tuples=40), BloomClassifier(2, n_tuples=40)], ids=repr)
def test_validation_rows_choose_the_bleach_but_are_not_learned(learner):
    network = learner.fit(BITS[:900], DIGITS[:900], X_val=BITS[900:], y_val=DIGITS[900:]).network_
    assert learner.bleach_.min() > 1
    assert learner.fit(BITS[:900], DIGITS[:900], X_val=1 - BITS[900:], y_val=DIGITS[900:]).network_ != network


def test_tuples_chosen_by_information_beat_random_ones():
    random, chosen = (
        NTupleClassifier(4, n_tuples=8, mapping=mapping, beam_width=2, siblings=1).fit(BITS[::2], DIGITS[::2])
        for mapping in ("random", "information")
    )
    assert chosen.score(BITS[1::2], DIGITS[1::2]) > random.score(BITS[1::2], DIGITS[1::2]) + 0.05


def test_tables_past_the_limit_are_refused_before_they_are_made():
    with pytest.raises(LimitError, match=r"tuple size 32 needs 125 GiB.*--method bloom"):
        NTupleClassifier(32, n_tuples=25, tables="dense").fit(BITS, DIGITS)


def test_the_two_class_discriminant_of_the_worked_example():
    learner = BayesClassifier(weight_bits=16).fit(patterns("010 011 000 101 110 100 111 101"), [0] * 4 + [1] * 4)
    assert_allclose(learner.coef_, [[np.log(10), 0, 0]], atol=1e-12)
    assert_allclose(learner.intercept_, [-np.log(4)])
    assert_allclose(learner.decision_function(patterns("000 100")) / learner.scale_, np.log([1 / 4, 10 / 4]), atol=1e-3)


def test_three_classes_are_treated_like_two():
    learner = BayesClassifier().fit(patterns("1 1 0 0 1 0"), [0, 0, 1, 1, 2, 2])
    assert_allclose(1 / (1 + np.exp(-learner.coef_.ravel())), [0.75, 0.25, 0.5])
    assert learner.network_.nodes[0].table.entries.tolist() == [[0, 0, 0], [127, -127, 0]]
    assert BayesClassifier().fit([[0], [1]], [0, 1]).network_.scores([[1]]).shape == (1, 2)


@pytest.mark.parametrize("fit_prior", [True, False])
def test_bayes_agrees_with_scikit_learn(fit_prior):
    unequal = np.arange(len(DIGITS)) > DIGITS * 100
    X, y = BITS[unequal], DIGITS[unequal]
    ours, theirs = (
        BayesClassifier(0.5, weight_bits=16, fit_prior=fit_prior),
        BernoulliNB(alpha=0.5, fit_prior=fit_prior),
    )
    scores = ours.fit(X, y).network_.scores(BITS)
    # Each weight and the bias is rounded by at most a half.
    errors = np.abs(scores - ours.scale_ * theirs.fit(X, y).predict_joint_log_proba(BITS))
    assert (errors.max(axis=1) <= (BITS.sum(axis=1) + 1) / 2).all()


def test_bayes_tuples_agree_with_scikit_learn():
    ours = BayesClassifier(tuple_size=4, weight_bits=16).fit(BITS, DIGITS)
    addresses = ours.network_.trace(BITS).addresses.astype(int)
    logs = CategoricalNB(min_categories=16).fit(addresses, DIGITS).predict_joint_log_proba(addresses)
    assert np.abs(ours.network_.scores(BITS) - ours.scale_ * logs).max() <= 17 / 2
    assert max(node.table.entry_bits for node in ours.network_.nodes) == 16


def test_alpha_zero_gives_finite_tables():
    learner = BayesClassifier(0, schema=Schema.uniform(2, [0, 1, 2], bits=1)).partial_fit(
        patterns("10 10 01"), [1, 1, 2]
    )
    assert learner.predict(patterns("10 01 00 11")).tolist()[:2] == [1, 2]
    assert 0 not in learner.predict(patterns("00 11"))


def test_bloom_raises_only_the_smallest_counters():
    learner = BloomClassifier(20, n_entries=16, n_hashes=3, bleach=3)
    X, y = BITS[[0, 0, 0, 1, 1]], [0, 0, 0, 1, 1]
    assert learner.fit(X, y).network_.scores(X[[0, 3]]).tolist()[0] == [4, 0]
    assert not any(node.table.entries[:, 1].any() for node in learner.network_.nodes)
    # Raising all three counters would put 3 x 180 writes in 64 entries, and fill them.
    crowded = BloomClassifier(64, n_entries=64, n_hashes=3, bleach=7).fit(BITS, DIGITS)
    assert crowded.network_.nodes[0].table.entries.mean() < 0.3


def test_bloom_forgets_no_training_row():
    network = BloomClassifier(40, bleach=1).fit(PIXELS, DIGITS).network_
    assert (network.scores(PIXELS)[np.arange(len(DIGITS)), DIGITS] == network.n_nodes).all()


@pytest.mark.parametrize(("template", "expected"), [("and", "1000"), ("or", "1110"), ("majority", "1100")])
def test_templates(template, expected):
    learner = TemplateClassifier(template).fit(patterns("1110 1110 1100 1000 0001"), [0, 0, 0, 0, 1])
    assert learner.templates_.tolist() == patterns(f"{expected} 0001")


@pytest.mark.parametrize(
    ("distance", "metric"), [("hamming", "cityblock"), ("normalised", "hamming"), ("tanimoto", "jaccard")]
)
def test_the_nearest_template_wins(distance, metric):
    learner = TemplateClassifier(distance=distance).fit(BITS, DIGITS)
    expected = cdist(BITS, learner.templates_, metric)
    assert_array_equal(learner.distances(BITS), expected)
    assert_array_equal(learner.predict(BITS), expected.argmin(axis=1))


@given(st.integers(0, 2**32), st.sampled_from(["and", "or", "majority"]))
def test_a_tanimoto_network_picks_the_nearest_template_and_the_first_of_equals(seed, template):
    """Some templates are empty or equal, and two of the five classes have no rows."""
    rng = np.random.default_rng(seed)
    schema, present = Schema.uniform(4, ["1", "2", "3", "10", "20"], bits=1), np.sort(rng.permutation(5)[:3])
    y, queries = schema.labels(np.repeat(present, 2)), np.array(list(product([0, 1], repeat=4)))
    learner = TemplateClassifier(template, distance="tanimoto", schema=schema).fit(rng.random((6, 4)) < 0.4, y)
    templates = learner.templates_[np.searchsorted(learner.classes_, schema.labels(present))]
    expected = present[cdist(queries, templates, "jaccard").argmin(axis=1)]
    assert_array_equal(learner.network_.decide(queries), expected)
    assert_array_equal(learner.network_.scores(queries)[:, present], queries @ templates.T)


def test_tanimoto_templates_have_a_model_file_but_no_alarm_bias(tmp_path):
    learner = TemplateClassifier(distance="tanimoto").fit(BITS, DIGITS)
    learner.network_.save(tmp_path / "model.ramnet")
    assert_array_equal(Network.load(tmp_path / "model.ramnet").predict(BITS), learner.distances(BITS).argmin(axis=1))
    with pytest.raises(InputError, match="Tanimoto output"):
        limit_false_alarms(learner.network_, BITS, DIGITS, 0, 0.1)


def test_one_tuples_hold_the_and_and_the_or_template():
    X, y, queries = patterns("1100 1010 0001"), [0, 0, 1], np.array(list(product([0, 1], repeat=4)))
    every, some = (TemplateClassifier(kind).fit(X, y).templates_ for kind in ("and", "or"))
    expected = ((queries[:, None] >= every) & (queries[:, None] <= some)).sum(axis=2)
    assert_array_equal(NTupleClassifier(1, bleach=1).fit(X, y).network_.scores(queries), expected)
