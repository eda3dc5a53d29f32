"""`SignalFrontEnd`: what to offer for a window, and the choice among it."""

import numpy as np
from sklearn.base import BaseEstimator
from threadpoolctl import threadpool_limits

from ramnet import limits
from ramnet.engine.front_end import CompiledFrontEnd
from ramnet.front_ends import bands, trained
from ramnet.front_ends.draft import Draft
from ramnet.front_ends.examples import Examples
from ramnet.front_ends.lobes import add_lobes
from ramnet.front_ends.scaling import Scaler
from ramnet.front_ends.selection import Bill, choose
from ramnet.progress import Progress
from ramnet.stages import FrontEnd

DEFAULT_VALUES, MOST_VALUES = 96, 1024
SAMPLED_READINGS = 1 << 18
"""Shifts and thresholds are sized on windows that have about this many readings."""
MOST_CANDIDATES, MOST_NUMBERS = 8000, 1 << 25
"""The choice is made on a table of at most so many columns, and so many numbers."""
LONG_WINDOW = 2048
"""From this many steps on, a window is taken for sound: it has room for bands that change in time."""
LONGEST_TRAINED_MAP = 320
FEWEST_TO_TRAIN = 300
"""With fewer windows, trained filters would learn them by heart, and then crowd out the other candidates."""


class SignalFrontEnd(BaseEstimator):
    """Makes a learner take windows of a signal, through filters that are part of the model and of its core.

    Given to an estimator as `front_end`, it offers thousands of candidate values that suit the window: lobes for slow
    signals, frequency bands for vibration and sound, and filters trained on the readings or on the bands. It keeps
    those that tell the classes apart best for the hardware that they take. See docs/front-ends.md.

    The estimator's `X` is then (recordings, steps, channels), with a label for each recording; or (steps, channels),
    with a label for each step; or `Windows`. With one channel it may be (windows, steps).

    Parameters
    ----------
    window : int, optional
        The time steps of a sample. By default each recording is one window.
    hop : int, optional
        The steps from one window to the next. By default windows lie side by side.
    rate : float, optional
        Steps a second. It is stored with the model, for reports and boards.
    augment : bool, default False
        Also learn copies of the windows that are shifted, stretched, scaled and noisy.
    max_values : int, optional
        The most values that it keeps; 96 by default.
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

    def choose(self, examples: Examples, progress: Progress) -> FrontEnd:
        """The stage for these windows."""
        most = DEFAULT_VALUES if self.max_values is None else self.max_values
        limits.check_whole("--max-values", most, 1, MOST_VALUES)
        rng = np.random.default_rng(examples.seed)
        # One thread for each product of matrices, so that the model does not depend on the number of cores.
        with threadpool_limits(1):
            offered = _offer(examples, rng, progress)
            progress("Choosing values", 0, None)
            compiled = CompiledFrontEnd(offered, examples.ranges)
            values, targets = examples.evaluate(compiled, MOST_NUMBERS // len(offered.pools))
            bill = Bill(offered, most, self.max_operations)
            chosen = choose(Scaler(values).scale(values), targets, examples.class_weights[targets], bill, most)
        return offered.take(sorted(chosen, key=lambda i: (offered.pools[i].source, offered.pools[i].channel, i)))


def _offer(examples: Examples, rng: np.random.Generator, progress: Progress) -> FrontEnd:
    progress("Offering filters", 0, None)
    _, window, n_channels = examples.windows.shape
    n_sampled = min(
        max(SAMPLED_READINGS // (window * n_channels), 64), max(limits.MAX_WINDOW * 4 // (window * n_channels), 1)
    )
    draft = Draft(np.asarray(examples.windows[examples.sample(n_sampled)]), examples.ranges)
    boxes = add_lobes(draft, rng)
    if window >= bands.SHORTEST_WINDOW:
        for length in sorted({min(window * 3 // 8, 96), min(window // 8, 32)} - set(range(12))):
            bands.add_even_bands(draft, length, max(length // 6, window // 512))
    first_trained = len(draft.pools)
    source = bands.add_warped_bands(draft) if window >= LONG_WINDOW else None
    if len(examples.targets) >= FEWEST_TO_TRAIN:
        if source is not None:
            trained.add_trained(draft, source, trained.ON_BANDS, examples, rng, progress)
        else:
            source = next(number for number in boxes if draft.length(number) <= LONGEST_TRAINED_MAP)
            trained.add_trained(draft, trained.equalised(draft, source), trained.ON_READINGS, examples, rng, progress)
    room = max(MOST_CANDIDATES - len(draft.pools) + first_trained, MOST_CANDIDATES // 2)
    drawn = np.sort(rng.permutation(first_trained)[:room])
    return draft.stage().take([*drawn, *range(first_trained, len(draft.pools))])
