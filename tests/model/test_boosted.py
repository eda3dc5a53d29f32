"""Nodes with signed entries: the kernels, the choice among models, and both estimators."""

import threading

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits, make_friedman1
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.metrics import roc_auc_score
from sklearn.utils.estimator_checks import check_estimator

from ramnet import InputError, LearnedNTupleClassifier, Test
from ramnet.learn.boosted import kernels
from ramnet.learn.boosted.booster import BoostSettings
from ramnet.learn.boosted.growing import grow, histogram_places
from ramnet.learn.boosted.trials import Boosting
from ramnet.learn.choice import Candidate, Verdict, folds_after, preferred
from ramnet.learn.learned import LearnedNTupleRegressor
from ramnet.learn.split import Split

seeds = st.integers(0, 2**32)
X, Y = make_friedman1(1500, noise=0.5, random_state=0)
TRAIN, TEST = (X[:1000], Y[:1000]), (X[1000:], Y[1000:])


def words(n_rows, n_words, seed=0):
    rng = np.random.default_rng(seed)
    codes = rng.integers(n_words, size=n_rows)
    return pd.DataFrame({"word": [f"w{code}" for code in codes], "noise": rng.normal(size=n_rows)}), codes, rng


def n_sets(learner):
    return int((learner.network_.encoder.tests == Test.MEMBER).sum())


@given(seeds, st.integers(1, 8), st.integers(1, 3))
def test_each_wire_is_the_best_of_all_cuts_given_those_before(seed, size, n_offered):
    rng, n_cuts = np.random.default_rng(seed), np.array([1, 4, 7])
    bins, rows = rng.integers(n_cuts + 1, size=(90, 3)).T.astype(np.uint16, order="C"), np.arange(1, 90, dtype="u4")
    slopes = np.column_stack([rng.normal(size=90), rng.uniform(0.1, 1, 90)]).astype(np.float32)
    columns, offered = np.arange(3), np.array([rng.permutation(3)[:n_offered] for _ in range(size)])
    wires, counted_anew = (
        grow(bins, n_cuts, np.ones((3, 7), np.float32), columns, places, offered, rows, slopes, 2.0)
        for places in (histogram_places(bins, n_cuts, columns), np.empty((0, 0), np.uint16))
    )
    assert_array_equal(wires, counted_anew)

    def merit(chosen):
        cells = sum(((bins[c, rows] > cut) << place for place, (c, cut) in enumerate(chosen)), np.zeros(89, int))
        return (np.bincount(cells, slopes[rows, 0]) ** 2 / (np.bincount(cells, slopes[rows, 1]) + 2)).sum()

    for count in range(min(len(wires) + 1, size)):
        best = max(merit([*wires[:count], (c, cut)]) for c in offered[count] for cut in range(n_cuts[c]))
        assert merit(wires[: count + 1]) >= best - 1e-3
    assert_array_equal(
        kernels.addresses_of(bins, wires), (wires[:, 1] < bins[wires[:, 0]].T) @ 2 ** np.arange(len(wires))
    )


def test_an_address_with_no_rows_takes_the_step_of_its_parent():
    slopes = np.array([[-6, 2], [4, 1], [2, 1]], dtype=np.float32)
    steps, curvatures = kernels.newton_steps(np.array([0b00, 0b01, 0b11], dtype=np.uint8), slopes, 2, 1.0)
    assert_allclose(steps, [(2 + 6) / 3, (-2 - 4) / 2, 2, (-2 - 2) / 2])
    assert curvatures.tolist() == [2, 1, 0, 1]


@given(seeds, st.integers(2, 4), st.integers(4, 12))
def test_a_rounded_table_keeps_to_its_widths(seed, precision, entry_bits):
    rng = np.random.default_rng(seed)
    table = kernels.rounded(rng.normal(size=16) * 2.0 ** rng.integers(14), np.ones(16), precision, entry_bits)
    assert -(2 ** (entry_bits - 1)) <= table.min() <= table.max() < 2 ** (entry_bits - 1)
    assert np.ptp(table) // max(np.gcd.reduce(table), 1) < 2**precision


@given(seeds, st.sampled_from([None, 3, 12]), st.sampled_from([50, 4000]))
def test_folds_hold_each_row_back_at_most_once_and_keep_groups_and_classes(seed, n_groups, most_held):
    rng = np.random.default_rng(seed)
    targets, groups = np.append(rng.integers(3, size=199), 3), n_groups and rng.integers(n_groups, size=200)
    split = Split.of(rng.integers(99, size=(200, 2)), targets, groups)
    folds = folds_after(split.hold_back(0.1, rng)[1], split, most_held, rng)
    held = np.concatenate([fold.held for fold in folds])
    assert len(set(held)) == len(held) > 0
    for learned, held in folds:
        assert sorted([*learned, *held]) == list(range(200)) and set(targets[learned]) == {0, 1, 2, 3}
        assert groups is None or not set(groups[learned]) & set(groups[held])


@pytest.mark.parametrize(("more", "noise", "wanted"), [(0.001, 0, 50), (0.01, 0, 100), (0.01, 1, 50), (0.05, 9, 100)])
def test_half_the_core_is_preferred_if_it_loses_only_a_trifle_or_a_little_that_may_be_noise(more, noise, wanted):
    errors = {100: np.ones(400), 50: 1 + more + noise * np.tile([-1, 1], 200)}
    assert preferred([Candidate(Verdict(e, 0, 3), luts, None, None, None) for luts, e in errors.items()]).luts == wanted


def test_noisy_labels_get_a_few_signed_nodes_that_rank_nearly_as_the_truth_does():
    rng = np.random.default_rng(1)
    table = rng.normal(size=(9000, 7))
    truth = table[:, 0] - table[:, 1] * (table[:, 2] > 0) / 2 - 1
    labels = truth + rng.logistic(size=9000) > 0
    learner = LearnedNTupleClassifier().fit(table[:3000], labels[:3000])
    chances = learner.predict_proba(table[3000:])[:, 1]
    assert isinstance(learner.settings_, BoostSettings) and learner.network_.n_nodes < 100
    assert roc_auc_score(labels[3000:], chances) > roc_auc_score(labels[3000:], truth[3000:]) - 0.02
    assert np.abs(chances - 1 / (1 + np.exp(-truth[3000:]))).mean() < 0.06
    assert abs(learner.validation_score_ - learner.score(table[3000:], labels[3000:])) < 0.03


@pytest.mark.parametrize(("n_rows", "sharpness", "searches"), [(20_000, 2, False), (20_000, 40, True), (5000, 2, True)])
def test_only_many_noisy_rows_go_without_a_trial_of_one_bit_nodes(n_rows, sharpness, searches):
    rng, tasks = np.random.default_rng(0), set()
    table = rng.integers(-20, 20, size=(n_rows, 2))
    labels = sharpness * table.sum(axis=1) / 16 + rng.logistic(size=n_rows) > 0
    LearnedNTupleClassifier(32).fit(table, labels, progress=lambda task, *_: tasks.add(task))
    assert ("Searching" in tasks) == searches


@pytest.mark.parametrize(("signed_nodes_win", "n_folds"), [(False, [6]), (True, [6, 10])])
def test_many_classes_are_boosted_on_all_folds_only_if_signed_nodes_win(signed_nodes_win, n_folds, monkeypatch):
    table, labels = load_digits(return_X_y=True)
    if signed_nodes_win:
        table, codes, rng = words(1800, 100)
        labels = rng.integers(3, size=100)[codes]
    race, raced = Boosting.try_first_settings, []
    monkeypatch.setattr(Boosting, "try_first_settings", lambda *each: (raced.append(len(each[0].folds)), race(*each)))
    shuffled = np.random.default_rng(0).permutation(len(labels))
    learner = LearnedNTupleClassifier(60).fit(table.take(shuffled, axis=0), labels[shuffled])
    assert (isinstance(learner.settings_, BoostSettings), raced) == (signed_nodes_win, n_folds)


def test_clean_digits_get_the_very_model_of_one_bit_tables():
    table, labels = load_digits(return_X_y=True)
    chosen, forced = (LearnedNTupleClassifier(120, entry_bits=b).fit(table[::3], labels[::3]) for b in (None, 1))
    assert chosen.network_ == forced.network_


@pytest.mark.parametrize("n_classes", [2, 5])
def test_a_label_that_is_a_function_of_one_of_200_words_is_learned_in_a_small_core(n_classes):
    table, codes, rng = words(6000, 200)
    labels = rng.integers(n_classes, size=200)[codes]
    learner = LearnedNTupleClassifier().fit(table[:4000], labels[:4000])
    assert learner.score(table[4000:], labels[4000:]) >= 0.995 and learner.network_.n_nodes <= 10 * n_classes


def test_a_category_of_names_gives_nothing_away_and_an_unseen_one_is_ordinary():
    table, codes, rng = words(2000, 900)
    y = table["noise"] + rng.normal(size=2000)
    learner = LearnedNTupleRegressor().fit(table[:1000], y[:1000])
    assert abs(learner.validation_score_ - 0.47) < 0.07 and learner.score(table[1000:], y[1000:]) > 0.4
    table, codes, rng = words(2000, 21)
    unseen = LearnedNTupleRegressor().fit(table, codes - 10.0).predict(table[:50].assign(word="new"))
    assert np.abs(unseen).max() < 2.5


@pytest.mark.parametrize("max_sets", [0, 1, 3])
def test_sets_keep_to_their_cap(max_sets):
    table, codes, _ = words(1000, 30)
    assert n_sets(LearnedNTupleRegressor(20, max_sets=max_sets).fit(table, np.sin(codes))) == max_sets


def test_categories_beyond_what_a_set_holds_and_missing_ones_are_learned():
    table = pd.DataFrame({"word": [*(f"w{i}" for i in range(4200)), *["zebra", None] * 400]})
    y = np.append(np.zeros(4200), [5, -5] * 400)
    assert_allclose(LearnedNTupleRegressor(30).fit(table, y).predict(table[4198:4202]), [0, 0, 5, -5], atol=0.2)


def test_a_threshold_lies_exactly_where_the_label_jumps():
    table = np.random.default_rng(0).integers(50_000, size=(20_000, 2))
    labels = table[:, 0] > 31_416
    learner = LearnedNTupleClassifier().fit(table, labels)
    assert learner.score(table, labels) == 1 and learner.network_.n_nodes < 4


def test_regression_is_level_with_boosted_trees_and_its_validation_is_honest():
    ours, peer = LearnedNTupleRegressor(64).fit(*TRAIN), HistGradientBoostingRegressor().fit(*TRAIN)
    assert ours.score(*TEST) > peer.score(*TEST) and ours.network_.n_nodes <= 64
    assert_allclose(ours.validation_rmse_, np.sqrt(np.mean((ours.predict(TEST[0]) - TEST[1]) ** 2)), rtol=0.25)
    assert_array_equal(
        ours.predict(X), ours.network_.trace(X).scores[:, 0] / 2 ** ours.network_.output.fraction_bits[0]
    )


@pytest.mark.parametrize(("scale", "offset"), [(1e-200, 0), (1e-6, -3e-4), (1e9, 0), (1e200, 0), (100, 1.7e9)])
def test_targets_of_any_size_are_learned_each_on_its_own_scale(scale, offset):
    y = pd.DataFrame({"odd": scale * Y + offset, "plain": X[:, 3]})
    learner = LearnedNTupleRegressor(40).fit(X, y)
    odd, plain = learner.predict(X).T
    assert learner.network_.score_names == ["value_odd", "value_plain"]
    assert np.mean(((odd - offset) / scale - Y) ** 2) < 0.1 * Y.var() and np.abs(plain - X[:, 3]).mean() < 0.02


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (np.full(1500, 7), "7 in every row"),
        (np.append(Y[1:], np.nan), "missing"),
        (np.array(["low", "high"] * 750), "must be a number"),
        (1e15 + Y, "Subtract"),
    ],
)
def test_targets_that_cannot_be_learned_are_refused(y, message):
    with pytest.raises(InputError, match=message):
        LearnedNTupleRegressor().fit(X, y)


@pytest.mark.parametrize(("tuple_size", "entry_bits"), [(2, 2), (4, 5), (8, 16)])
def test_limits_and_a_given_fixed_point_are_kept(tuple_size, entry_bits):
    limits = {"n_nodes": 30, "tuple_size": tuple_size, "entry_bits": entry_bits}
    regressor = LearnedNTupleRegressor(**limits, fraction_bits=entry_bits - 2).fit(*TRAIN)
    classifier = LearnedNTupleClassifier(**limits).fit(TRAIN[0], TRAIN[1] > 14)
    assert regressor.network_.output.fraction_bits == (entry_bits - 2,)
    assert regressor.score(*TEST) > 0.7 and classifier.score(TEST[0], TEST[1] > 14) > 0.8
    for nodes in (regressor.network_.nodes, classifier.network_.nodes):
        assert len(nodes) <= 30 and all(len(n.wires) <= tuple_size and n.table.entry_bits <= entry_bits for n in nodes)


@pytest.mark.parametrize("entry_bits", [1, 8])
def test_weights_decide_between_rows_that_disagree(entry_bits):
    table, labels = np.tile(X[:300], (2, 1)), np.append(X[:300, 0] > 0.5, X[:300, 0] <= 0.5)
    weights = np.repeat([0.1, 1], 300)
    learner = LearnedNTupleClassifier(20, entry_bits=entry_bits).fit(table, labels, sample_weight=weights)
    assert learner.score(X[300:], X[300:, 0] <= 0.5) > 0.9


def test_validation_rows_choose_but_are_never_learned():
    learner = LearnedNTupleRegressor(30).fit(*TRAIN, X_val=TEST[0], y_val=TEST[1] + 100)
    assert learner.held_back_by_ == "validation" and learner.validation_rmse_ > 95
    assert abs(learner.predict(TEST[0]).mean() - TEST[1].mean()) < 1


def test_neither_threads_nor_the_order_of_columns_change_the_model(monkeypatch):
    monkeypatch.setattr("ramnet.learn.boosted.trials.THREADED_ROWS", 0)
    table, codes, rng = words(600, 12)
    table["other"], y = rng.choice(list("abcde"), 600), np.sin(codes) + table["noise"]
    first, second = (
        LearnedNTupleRegressor(40, n_jobs=n).fit(table.iloc[:, ::step], y) for n, step in ((1, 1), (2, -1))
    )
    assert_array_equal(first.predict(table), second.predict(table.iloc[:, ::-1]))


@pytest.mark.parametrize("learner", [LearnedNTupleClassifier(8), LearnedNTupleRegressor(8)], ids=str)
def test_an_interrupt_at_any_step_of_the_choice_leaves_a_model(learner):
    table, y, callers = X[:150], (Y[:150] > 14).astype(int), []
    learner.fit(table, y, progress=lambda *_: callers.append(threading.current_thread()))
    assert set(callers) == {threading.current_thread()}
    for allowed in {0, 1, *np.linspace(2, len(callers) - 1, 5).astype(int)}:
        calls = iter(range(len(callers)))

        def progress(*_, calls=calls, allowed=allowed):
            if next(calls) == allowed:
                raise KeyboardInterrupt

        with pytest.raises(KeyboardInterrupt):
            learner.fit(table, y + allowed, progress=progress)
        assert learner.score(table, y + allowed) > 0.25


@pytest.mark.parametrize("learner", [LearnedNTupleRegressor(8), LearnedNTupleClassifier(12, entry_bits=8)], ids=str)
def test_scikit_learn_conventions(learner):
    check_estimator(learner, on_skip=None)
