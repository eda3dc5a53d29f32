"""Front ends for regression and for anomalies."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.metrics import r2_score

from ramnet import InputError, NTupleDetector, NTupleRegressor, SignalFrontEnd, Windowing
from ramnet.learn.methods import METHODS_BY_TASK
from ramnet.learn.signals import cut_labelled

pytestmark = pytest.mark.filterwarnings("ignore:a false-alarm rate of")


def tones(cycles, seed=0, sizes=600):
    """A window of 48 steps for each frequency, at any phase."""
    rng = np.random.default_rng(seed)
    waves = np.sin(2 * np.pi * (np.outer(cycles, np.arange(48)) + rng.random((len(cycles), 1))))
    return (np.reshape(sizes, (-1, 1)) * waves + rng.normal(0, 60, waves.shape)).astype(np.int16)[..., None]


def is_exact(network, X):
    return np.array_equal(network.scores(X), network.reference_scores(network.integers(X)))


@pytest.mark.parametrize("method", METHODS_BY_TASK["regression"])
def test_a_regressor_finds_the_frequency_and_the_size_of_a_tone(method):
    rng = np.random.default_rng(0)
    y = pd.DataFrame({"cycles": rng.uniform(0.05, 0.4, 500), "size": rng.uniform(300, 900, 500)})
    X = tones(y.cycles, sizes=y["size"].to_numpy())
    model = METHODS_BY_TASK["regression"][method](front_end=SignalFrontEnd(max_values=16)).fit(X[:400], y[:400])
    assert (r2_score(y[400:], model.predict(X[400:]), multioutput="raw_values") > 0.8).all()
    assert model.validation_score_ == pytest.approx(model.score(X[400:], y[400:]), abs=0.08)
    assert model.schema_.targets == ("cycles", "size") and is_exact(model.network_, X)


def test_a_window_has_the_target_of_its_last_step():
    steps = np.arange(20)
    windows, y, groups = cut_labelled(steps, steps / 2, steps // 10, Windowing(4, 3), varying=True)
    assert_array_equal(np.asarray(windows)[:, -1, 0], [3, 6, 9, 13, 16, 19])
    assert y.tolist() == [1.5, 3, 4.5, 6.5, 8, 9.5] and groups.tolist() == [0, 0, 0, 1, 1, 1]
    with pytest.raises(InputError, match="no 30 steps in a row are of one recording"):
        cut_labelled(steps, steps / 2, None, Windowing(30, 30), varying=True)


def test_one_recording_with_a_target_at_each_step():
    cycles = 0.2 + 0.15 * np.sin(np.arange(12_000) / 300)
    signal = np.round(500 * np.sin(2 * np.pi * np.cumsum(cycles)))
    model = NTupleRegressor(front_end=SignalFrontEnd(32, 16, max_values=8))
    model.fit(signal[:8000], cycles[:8000], np.arange(8000) > 99)
    assert model.held_back_by_ == "stretches"
    assert model.score(signal[8000:], cycles[8000:]) == r2_score(cycles[8031::16], model.predict(signal[8000:])) > 0.9
    model.fit(signal[:8000], cycles[:8000], X_val=signal[8000:], y_val=cycles[8000:])
    assert model.validation_score_ == pytest.approx(model.score(signal[8000:], cycles[8000:]), abs=1e-3)


def test_values_that_fit_noise_do_not_flatter_the_validation():
    rng = np.random.default_rng(0)
    model = NTupleRegressor(front_end=SignalFrontEnd()).fit(rng.normal(size=(150, 48, 1)), rng.normal(size=150))
    assert model.validation_score_ < 0.05 and len(model.network_.front_end.pools) <= 16


@pytest.mark.parametrize("entry_bits", [None, 1])
def test_a_detector_finds_what_is_new_in_a_signal(entry_bits):
    rng = np.random.default_rng(0)
    healthy = tones(rng.normal(0.1, 0.003, 500))
    model = NTupleDetector(entry_bits=entry_bits, max_false_alarm=0.05, front_end=SignalFrontEnd(max_values=12))
    model.fit(healthy[:300].reshape(-1, 48))
    others, spiked = healthy[300:], healthy[300:].copy()
    spiked[:, 7] = 5000
    assert np.mean(model.predict(others) < 0) < 0.1
    for faulty in others + tones(np.full(200, 0.37), 1, 300), others * 0, others + 500, spiked:
        assert np.mean(model.predict(faulty) < 0) > 0.95
    assert len(model.network_.front_end.pools) <= 12 and is_exact(model.network_, spiked)


def test_a_detector_takes_one_recording_and_a_limit_on_operations():
    signal = np.random.default_rng(0).normal(0, 50, (6000, 2)).round()
    model = NTupleDetector(16, front_end=SignalFrontEnd(32, 16, max_operations=12)).fit(signal[:4000])
    assert model.held_back_by_ == "stretches" and model.network_.front_end.operations <= 12 * 32
    assert np.mean(model.predict(signal[4000:]) < 0) < 0.05
    assert model.fit(signal[:4000], X_val=signal[4000:]).n_held_back_ == 124
