"""Fitting a front end: what it finds, what it is held to, and that validation does not flatter."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone

from ramnet import InputError, LearnedNTupleClassifier, LimitError, Network, SignalFrontEnd, Windowing, Windows
from ramnet.front_ends import bands, copies, signal
from ramnet.front_ends.draft import Draft
from ramnet.front_ends.examples import Examples
from ramnet.front_ends.selection import Bill, select
from ramnet.learn.learned import teacher
from ramnet.learn.methods import METHODS
from ramnet.learn.signals import cut_labelled
from ramnet.learn.split import Split
from ramnet.progress import silent
from ramnet.stages import Activation, FilterBank, FrontEnd, Pool, Statistic


@pytest.fixture(autouse=True)
def few_made_up_rows(monkeypatch):
    monkeypatch.setattr(teacher, "FEWEST_ROWS", 1500)


def tones(count, length=48, seed=0, cycles=(0.06, 0.2, 0.33)):
    """A tone for each class at any phase, on a random offset. No single reading tells the class."""
    rng, y = np.random.default_rng(seed), np.arange(count) % len(cycles)
    waves = np.sin(2 * np.pi * (np.take(cycles, y)[:, None] * np.arange(length) + rng.random((count, 1))))
    return (600 * waves + rng.normal(0, 150, waves.shape) + rng.normal(0, 900, (count, 1))).astype(np.int16)[
        ..., None
    ], y


def learner(**settings):
    return LearnedNTupleClassifier(12, front_end=SignalFrontEnd(**{"max_values": 8} | settings))


@pytest.mark.parametrize("method", METHODS)
def test_every_method_learns_through_a_front_end(method, tmp_path):
    model = METHODS[method](front_end=SignalFrontEnd(48, 24, rate=100, max_values=12)).fit(*tones(90))
    X, y = tones(60, seed=1)
    assert model.score(X, y) > 0.9
    network = model.network_
    assert network.schema.windowing == Windowing(48, 24, 100) and len(network.schema.inputs) == 1
    assert sorted(set(network.encoder.sources.tolist())) == list(range(len(network.front_end.pools)))
    assert network.reference_scores(network.integers(X)).tolist() == network.scores(X).tolist()
    assert model.decision_function(X).shape == (60, 3)
    network.save(tmp_path / "model.ramnet")
    assert Network.load(tmp_path / "model.ramnet") == network == pickle.loads(pickle.dumps(model)).network_
    assert clone(model).get_params()["front_end__hop"] == 24


def test_tanimoto_templates_and_projections_work_on_the_values():
    (X, y), front_end = tones(60), SignalFrontEnd(max_values=6)
    assert METHODS["template"](distance="tanimoto", front_end=front_end).fit(X, y).distances(X).shape == (60, 3)
    projected = METHODS["bayes"](project=2, front_end=front_end).fit(X, y)
    assert [stage.kind for stage in projected.network_.stages[:2]] == ["front end", "projection"]
    assert projected.score(*tones(60, seed=1)) > 0.9


def test_the_model_depends_on_the_seed_and_not_on_the_threads():
    X, y = tones(45)
    one, two, other = (
        learner(augment=True).set_params(n_jobs=n_jobs, random_state=seed).fit(X, y).network_
        for n_jobs, seed in [(1, 0), (2, 0), (1, 1)]
    )
    assert one == two != other


@pytest.mark.parametrize("cap", [1, 6])
def test_the_caps_hold(cap):
    stage = (
        METHODS["bayes"](front_end=SignalFrontEnd(max_values=5, max_operations=cap)).fit(*tones(60)).network_.front_end
    )
    assert len(stage.pools) <= 5 and stage.operations <= cap * stage.window + 1e-6


def test_of_two_equal_values_the_cheaper_is_chosen_and_a_paid_filter_is_free():
    banks = [FilterBank(np.ones((2, 40, 1), dtype=int))]
    pools = [Pool(1, 0, Statistic.SUM, 0, 9), Pool(0, 0, Statistic.SUM, 0, 9), Pool(1, 0, Statistic.MAXIMUM, 0, 9)]
    bill, y = Bill(FrontEnd(48, banks, pools), 1, None), np.arange(40) % 2
    assert select(np.outer(y, [1, 1, 1]).astype(np.float32), y, np.ones(40), bill) == [1]
    before = bill.prices()
    bill.pay(0)
    assert before[2] > before[1] == bill.prices()[2]


def test_an_earlier_front_end_is_kept_whole():
    stage = learner().fit(*tones(45)).network_.front_end
    again = LearnedNTupleClassifier(3, tuple_size=2, front_end=stage).fit(*tones(45, seed=2))
    assert again.network_.front_end is stage


def test_validation_does_not_flatter_labels_that_are_noise():
    rng = np.random.default_rng(0)
    model = learner(max_values=64).fit(
        rng.integers(-99, 99, (200, 16, 2)), np.arange(200) % 2, groups=np.arange(200) // 4
    )
    assert model.held_back_by_ == "groups" and model.validation_score_ < 0.7
    assert model.predict_proba(rng.integers(-99, 99, (50, 16, 2))).max(axis=1).mean() < 0.8


def test_a_validation_set_is_measured_and_not_learned():
    X_val, y_val = tones(30, seed=3)
    model = learner().fit(*tones(45), X_val=X_val, y_val=(y_val + 1) % 3)
    assert model.held_back_by_ == "validation" and model.validation_score_ < 0.1


@given(st.integers(1, 12), st.integers(2, 3), st.integers(1, 4), st.integers(0, 99))
def test_no_window_that_is_held_back_overlaps_one_that_is_trained_on(hop, n_classes, n_runs, seed):
    rng = np.random.default_rng(seed)
    labels = np.repeat(np.tile(np.arange(n_classes), n_runs), rng.integers(8, 90, n_classes * n_runs) + hop)
    windows, y, _ = cut_labelled(rng.integers(99, size=(len(labels), 1)), labels, None, Windowing(8, hop))
    split = Split.of(windows, y)
    kept, held = split.hold_back(0.2, rng)
    assert set(y[kept]) == set(y)
    assert (np.abs(windows.starts[kept, None] - windows.starts[held]) >= 8).all()
    used, groups = split.apart()
    if hop < 8 and len(windows) > n_classes * n_runs:
        assert split.by == "stretches"
        near = np.abs(windows.starts[used, None] - windows.starts[used]) < 8
        assert (groups[:, None] == groups)[near].all()


def test_steps_are_cut_within_groups_and_mixed_windows_are_dropped():
    table = pd.DataFrame({"x": np.arange(14), "z": 0})
    labels, groups = list("aaaaaaaaabbbbb"), [1] * 5 + [2] * 9
    windows, y, numbers = cut_labelled(table, labels, groups, Windowing(3, 2))
    assert (windows.starts.tolist(), y.tolist(), numbers.tolist()) == ([0, 2, 5, 9, 11], list("aaabb"), [0, 0, 1, 1, 1])


def test_long_recordings_are_cut_and_held_back_whole():
    X, y = tones(15, length=200)
    model = learner(window=48, hop=24).fit(X, y)
    assert model.held_back_by_ == "groups" and len(model.predict(X)) == 15 * 7
    assert model.score(*tones(9, length=100, seed=1)) > 0.9


@pytest.mark.parametrize("task", ["Offering", "Trying", "Searching"])
def test_an_interrupt_leaves_a_model_for_the_signal(task):
    def progress(name, *_):
        if name.startswith(task):
            raise KeyboardInterrupt

    model, (X, y) = learner(), tones(45)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y, progress=progress)
    assert model.network_.front_end and (model.network_.predict(X) == y).mean() > 0.6


@pytest.mark.parametrize("shape", [(6, 1, 1), (6, 2, 3), (2, 9, 1), (8, 100, 40)])
def test_tiny_and_constant_data_give_a_model(shape):
    X, y = np.zeros(shape, dtype=np.uint8), np.arange(shape[0]) % 2
    assert len(learner().fit(X, y).predict(X)) == len(y)
    X[y == 1, :, 0] = 200
    assert learner().fit(X, y).score(X, y) == 1


def test_band_filters_ignore_an_offset_and_peak_at_their_own_frequency():
    draft = Draft(np.zeros((1, 256, 1), dtype=np.int16))
    bands.add_even_bands(draft)
    taps = draft.banks[0].taps[:, :, 0]
    assert np.abs(taps).max() == 7 and not taps.sum(axis=1).any()
    peaks = np.abs(np.fft.rfft(taps, 1024)).argmax(axis=1) / 1024
    assert np.abs(peaks - np.repeat((np.arange(32) + 0.5) / 64, 2)).max() <= 1 / 128  # Half a band's width.


def test_the_cepstrum_does_not_depend_on_the_gain():
    quiet = np.random.default_rng(0).integers(-999, 999, (1, 256, 2))
    draft = Draft(np.vstack([quiet, 8 * quiet]))
    bands.add_even_bands(draft)
    loudness, cepstrum = (np.abs(each[1] - each[0]).mean() / each[0].std() for each in draft.maps[2:4])
    assert cepstrum < 0.2 and loudness > 2


def test_bands_are_kept_alone_where_they_suffice_and_lobes_join_where_they_do_not():
    def has_only_bands(X, y):
        banks = METHODS["bayes"](front_end=SignalFrontEnd(max_values=16)).fit(X, y).network_.front_end.banks
        return {bank.activation for bank in banks if bank.source == 0} == {Activation.ABSOLUTE}

    X, y = tones(900)
    assert has_only_bands(X, y)
    tilted = np.arange(900) % 2  # Bands do not see an offset.
    assert not has_only_bands(X + 5000 * tilted[:, None, None], 2 * y + tilted)


def test_copies_are_shifted_stretched_scaled_and_noisy_within_the_port():
    bump = 20_000 * np.exp(-(((np.arange(400) - 200) / 20) ** 2))
    made = copies.altered(
        Windows.of(np.tile(bump.astype(np.int16)[None, :, None], (200, 1, 1))),
        [(-99, 24_000)],
        np.random.default_rng(0),
    )
    made = made[:, :, 0].astype(float)
    heights, is_high = made.max(axis=1), made > made.max(axis=1, keepdims=True) / 2
    places, widths = (is_high * np.arange(400)).sum(axis=1) / is_high.sum(axis=1), is_high.sum(axis=1)
    assert places.min() < 170 and places.max() > 230 and widths.min() < 31 and widths.max() > 36
    assert heights.min() < 16_500 and (made.min(), made.max()) == (-99, 24_000)
    assert np.diff(made[:, :40]).std() > 20


def chirps(count, seed):
    """A short sweep up or down, anywhere in the window: only the order of its bands tells which."""
    rng, y = np.random.default_rng(seed), np.arange(count) % 2
    X, cycles = rng.normal(0, 300, (count, 2048)), np.cumsum(np.linspace(0.1, 0.4, 400))
    for x, start, label in zip(X, rng.integers(100, 1500, count), y, strict=True):
        x[start : start + 400] += 2000 * np.sin(2 * np.pi * (cycles + rng.random()))[:: 1 - 2 * label]
    return X.astype(np.int16)[:, :, None], y


def test_trained_filters_find_what_no_fixed_one_can_and_keep_their_meaning_as_integers():
    model = METHODS["bayes"](front_end=SignalFrontEnd(max_values=8)).fit(*chirps(100, 0))
    assert [bank.activation for bank in model.network_.front_end.banks].count(Activation.POSITIVE) == 2
    assert model.score(*chirps(100, 1)) > 0.95


def test_trained_filters_give_way_to_a_cap_on_operations():
    stage = METHODS["bayes"](front_end=SignalFrontEnd(max_operations=20)).fit(*chirps(100, 0)).network_.front_end
    assert stage.operations <= 20 * stage.window and Activation.POSITIVE not in [b.activation for b in stage.banks]


def test_trained_filters_are_not_offered_where_the_fixed_ones_do_as_well():
    X, y = tones(signal.FEWEST_TO_TRAIN, length=2048)
    examples = Examples(
        windows=Windows.of(X), ranges=[(-32768, 32767)], targets=y, class_weights=np.ones(3),
        folds=np.arange(len(y)) % 2, augment=False, seed=0, n_jobs=1,
    )  # fmt: skip
    stage, _ = SignalFrontEnd(max_values=8).choose(examples, silent)
    assert Activation.POSITIVE not in [bank.activation for bank in stage.banks]


@pytest.mark.parametrize(
    ("settings", "X", "error", "message"),
    [
        ({"window": 8, "hop": 0}, np.zeros((4, 8, 1)), InputError, "the hop is 0"),
        ({"window": 9}, np.zeros((4, 8, 1)), InputError, "shorter than the window"),
        ({"window": 3}, np.zeros((4, 2)), InputError, "no 3 steps in a row have one label"),
        ({"window": 2}, np.zeros((4, 2, 300)), LimitError, "300 channels"),
        ({"window": 2**21}, np.zeros((4, 2, 1)), LimitError, "shorter window"),
        ({"max_values": 0}, np.zeros((4, 8, 1)), InputError, "--max-values"),
        ({"max_operations": 0}, np.zeros((4, 8, 1)), InputError, "--max-operations"),
        ({}, np.zeros((5, 8, 1)), InputError, "5 recordings or steps, but 4 labels"),
        ({}, np.full((4, 8, 1), np.nan), InputError, "missing"),
    ],
)
def test_bad_input_is_refused(settings, X, error, message):
    with pytest.raises(error, match=message):
        learner(**settings).fit(X, [0, 1, 0, 1])


def test_a_front_end_cannot_learn_in_parts():
    with pytest.raises(InputError, match="Use `fit`"):
        METHODS["ntuple"](front_end=SignalFrontEnd()).partial_fit(*tones(30), classes=[0, 1, 2])
