"""`SignalFrontEnd`: what to offer for a window, and the choice among it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from numbers import Real
from typing import NamedTuple

import numpy as np
from sklearn.base import BaseEstimator
from threadpoolctl import threadpool_limits

from ramnet import limits
from ramnet.errors import InputError
from ramnet.front_ends import bands
from ramnet.front_ends.candidates import Candidates
from ramnet.front_ends.draft import Draft
from ramnet.front_ends.examples import Examples
from ramnet.front_ends.linear import FitLinear, fit_logistic
from ramnet.front_ends.lobes import add_lobes
from ramnet.front_ends.trained import SecondStage
from ramnet.integers import Array
from ramnet.progress import Progress
from ramnet.stages import FrontEnd, Statistic

DEFAULT_VALUES, MOST_VALUES = 128, 1024
NORMAL_VALUES = 32
"""A detector gets this many by default, and two for each channel. More would blur the distance between windows."""
SAMPLED_READINGS = 1 << 18
"""Shifts and thresholds are sized on windows that have about this many readings."""
LONG_WINDOW = 2048
"""From this many steps on, a window has room for bands that change in time, as those of speech do."""
FEWEST_TO_TRAIN = 100
BANDS_MAY_LAG = 0.005
"""Where bands alone do about as well as all candidates, they carry over better to speeds and loads that are new."""


class Choice(NamedTuple):
    """A front end, and the kind of linear classifier that suits its values."""

    stage: FrontEnd
    fit_linear: FitLinear = fit_logistic


class SignalFrontEnd(BaseEstimator):
    """Makes a learner take windows of a signal, through filters that are part of the model and of its core.

    Given to an estimator as `front_end`, it reduces each window to a few values, which the estimator then learns as
    the columns of a table. A value is a statistic, such as the sum or the maximum, of one filter's output. Thousands
    are tried: differences of moving sums for slow signals, frequency bands for vibration and sound, and filters trained
    on those bands. Those that do most for the hardware that they take are kept. See docs/explanations/front-ends.md.

    The estimator's `X` is then (recordings, steps, channels), with a label for each recording; or (steps, channels),
    with a label for each step; or `Windows`. With one channel it may be (windows, steps). If a regression has a target
    for each step, a window's is that of its last step.

    Parameters
    ----------
    window : int, optional
        The time steps of a sample. By default each recording is one window.
    hop : int, optional
        The steps from one window to the next. By default windows lie side by side.
    rate : float, optional
        The sampling rate, in hertz. It is stored with the model, for reports and boards.
    augment : bool, default False
        Also learn copies of the windows that are shifted, stretched, scaled and noisy.
    max_values : int, optional
        The most values that it keeps; 128 by default, or for a detector 32 and two for each channel.
    max_operations : float, optional
        The most multiply-adds and pooling steps for each time step of a window. Give it for a fast sensor, whose core
        has few clocks for a step.

    Examples
    --------
    >>> from ramnet import LearnedNTupleClassifier, SignalFrontEnd
    >>> rng, hertz = np.random.default_rng(0), np.tile([50, 120], 20)
    >>> tones = np.sin(2 * np.pi * (hertz[:, None] * np.arange(64) / 1000 + rng.random((40, 1))))
    >>> X = np.round(900 * tones + rng.normal(0, 200, tones.shape)).astype(np.int16)[:, :, None]
    >>> model = LearnedNTupleClassifier(8, front_end=SignalFrontEnd(window=64, rate=1000)).fit(X[:30], hertz[:30])
    >>> model.score(X[30:], hertz[30:]), model.network_.stages[0].kind
    (1.0, 'front end')
    """

    def __init__(
        self,
        window: int | None = None,
        hop: int | None = None,
        *,
        rate: float | None = None,
        augment: bool = False,
        max_values: int | None = None,
        max_operations: float | None = None,
    ) -> None:
        self.window = window
        self.hop = hop
        self.rate = rate
        self.augment = augment
        self.max_values = max_values
        self.max_operations = max_operations

    def choose(self, examples: Examples, progress: Progress) -> Choice:
        """The stage for these windows of several classes."""
        with self._offering(examples, DEFAULT_VALUES, progress) as candidates_of:
            return _choose(examples, candidates_of, progress)

    def choose_for_targets(self, examples: Examples, targets: Array, progress: Progress) -> Choice:
        """The stage for windows that have these (windows, targets) values."""
        with self._offering(examples, DEFAULT_VALUES, progress) as candidates_of:
            draft = _with_lobes(_bands(examples)[0], examples)
            return Choice(candidates_of(draft).choose_for_targets(targets, progress))

    def choose_for_normal(self, examples: Examples, progress: Progress) -> Choice:
        """The stage for windows that are all normal. It offers only sums over the whole window, which vary least."""
        with self._offering(examples, NORMAL_VALUES + 2 * len(examples.ranges), progress) as candidates_of:
            draft = _with_lobes(_bands(examples)[0], examples)
            draft.pools = [
                pool
                for pool in draft.pools
                if len(pool) == draft.length(pool.source) and pool.statistic in (Statistic.SUM, Statistic.ABSOLUTE_SUM)
            ]
            draft.add_pools(0, [Statistic.MAXIMUM, Statistic.MINIMUM], finest=1)
            return Choice(candidates_of(draft).choose_for_normal())

    @contextmanager
    def _offering(
        self, examples: Examples, default_values: int, progress: Progress
    ) -> Iterator[Callable[[Draft], Candidates]]:
        """Check the limits, and give the way from a draft to its candidates under them."""
        max_values = default_values if self.max_values is None else self.max_values
        limits.check_whole("--max-values", max_values, 1, MOST_VALUES)
        if self.max_operations is not None and not (isinstance(self.max_operations, Real) and self.max_operations >= 1):
            raise InputError(f"--max-operations is {self.max_operations!r}. Give a number of at least 1.")
        progress("Offering filters", 0, None)
        # One thread for each product of matrices, so that the model does not depend on the number of cores.
        with threadpool_limits(1):
            yield partial(Candidates, examples, max_values, self.max_operations)


def _bands(examples: Examples) -> tuple[Draft, int | None]:
    """A draft of bands, and its map of the loudness in the ear's bands if the window is long enough for those."""
    _, window, n_channels = examples.windows.shape
    draft = Draft(np.asarray(examples.windows[examples.sample(max(SAMPLED_READINGS // (window * n_channels), 4))]))
    bands.add_even_bands(draft)
    return draft, bands.add_warped_bands(draft) if window >= LONG_WINDOW else None


def _with_lobes(of_bands: Draft, examples: Examples) -> Draft:
    draft = of_bands.copy()
    add_lobes(draft, np.random.default_rng(examples.seed))
    return draft


def _choose(examples: Examples, candidates_of: Callable[[Draft], Candidates], progress: Progress) -> Choice:
    """Held-back windows decide what is offered: lobes and bands, bands alone, or filters trained on bands."""
    of_bands, loudness = _bands(examples)
    draft = _with_lobes(of_bands, examples)
    trial = candidates_of(draft).cross_validate(progress)
    if of_bands.pools:
        alone = candidates_of(of_bands).cross_validate(progress)
        if alone.accuracy + BANDS_MAY_LAG > trial.accuracy + trial.standard_error:
            draft, trial = of_bands, alone
    if loudness is not None and len(examples.targets) >= FEWEST_TO_TRAIN and trial.by_fold:
        # Trained filters fit the training windows so well that, beside the others, they would always be chosen.
        # So they replace those, and only if they come within a standard error of them on windows that are new.
        second_stage = SecondStage(of_bands, loudness, examples, progress)
        gains = [second_stage.trial(fold) - accuracy for fold, accuracy in trial.by_fold.items()]
        if np.mean(gains) + np.std(gains) / np.sqrt(len(gains)) > 0:
            trained = candidates_of(second_stage.trained_draft())
            if trained.are_all_affordable:
                return Choice(trained.choose())
    progress("Choosing values", 0, None)
    return Choice(candidates_of(draft).choose(), trial.fit_linear)
