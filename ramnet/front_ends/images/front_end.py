"""`ImageFrontEnd`: from images and their targets to a `Convolutions` stage."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from sklearn.base import BaseEstimator
from threadpoolctl import threadpool_limits

from ramnet import limits
from ramnet.front_ends.images.crops import Crops
from ramnet.front_ends.images.plans import default_taps, plan_layers
from ramnet.front_ends.images.training import BATCH, Pictures, Trainer
from ramnet.integers import Array
from ramnet.progress import Progress
from ramnet.stages import Convolutions, Levels
from ramnet.threads import chunks
from ramnet.windows import Windows

PIXEL_BITS = 5
FEWEST_TAPS, MOST_TAPS = 32, 100_000
EPOCHS, AUGMENTED_EPOCHS, FEWEST_STEPS, MOST_STEPS = 8, 20, 100, 15_000
GREY_PASSES = 1.6
"""Grey images take about half as long, so they get this many times the passes."""
UNTRAINED_TAPS = 400
"""Without targets there is nothing to train on, so the filters are few, and stay random."""
SAMPLED_PIXELS = 1 << 18


class ImageFrontEnd(BaseEstimator):
    """Makes a learner take images through layers of small filters, which are part of the model and of its core.

    Given to an estimator as `front_end`, it trains the filters on the CPU, and keeps a few thousand taps that are
    powers of two, so that each takes less than a LUT. The estimator's nodes read the last layer.
    See docs/explanations/images.md.

    The estimator's `X` is then (images, height, width) or (images, height, width, channels). With `shape`, each row may
    also be a flattened image.

    Parameters
    ----------
    shape : sequence of int, optional
        (height, width) or (height, width, channels). By default it is that of `X`'s images.
    augment : bool, default False
        Also learn copies of the images that are moved by a few pixels; and mirrored ones, if held-back images show that
        a mirror image has the same answer.
    max_taps : int, optional
        The most taps in all layers: 8,000 for grey images and 10,000 for others by default.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from ramnet import ImageFrontEnd, LearnedNTupleClassifier
    >>> X, y = load_digits(return_X_y=True)
    >>> model = LearnedNTupleClassifier(100, front_end=ImageFrontEnd((8, 8), max_taps=200)).fit(X[::2], y[::2])
    >>> model.score(X[1::2], y[1::2]) > 0.9, model.network_.stages[0].kind
    (True, 'convolutions')
    """

    def __init__(
        self, shape: Sequence[int] | None = None, *, augment: bool = False, max_taps: int | None = None
    ) -> None:
        self.shape = shape
        self.augment = augment
        self.max_taps = max_taps


class FilterTraining:
    """One fit of a front end. `stage` may be asked for at any moment, also after an interrupt."""

    def __init__(
        self, setting: ImageFrontEnd, pictures: Pictures, crops: Crops, rng: np.random.Generator, *, has_targets: bool
    ) -> None:
        images, n_channels = pictures.images, pictures.images.shape[2]
        n_taps = default_taps(n_channels) if has_targets else UNTRAINED_TAPS
        if setting.max_taps is not None:
            n_taps = limits.check_whole("--max-taps", setting.max_taps, FEWEST_TAPS, MOST_TAPS)
        plans = plan_layers(crops.height, crops.width, n_channels, n_taps)
        sample = images[rng.integers(len(images), size=max(SAMPLED_PIXELS // images.length, 8))]
        self._pixels = _pixel_levels(np.asarray(sample).reshape(-1, n_channels))
        self._n_images = len(images) * has_targets
        self._trainer = Trainer(plans, self._as_levels(pictures), crops, rng)

    @property
    def crops(self) -> Crops:
        return self._trainer.crops

    def train(self, held: Pictures, n_jobs: int | None, progress: Progress) -> None:
        is_augmented = self.crops.most_pixels > 0
        passes = (AUGMENTED_EPOCHS if is_augmented else EPOCHS) * (GREY_PASSES if len(self._pixels) == 1 else 1)
        n_steps = int(passes * self._n_images / BATCH)
        n_steps = min(max(n_steps, FEWEST_STEPS), MOST_STEPS) if self._n_images else 0
        # One thread for each product of matrices, so that the model does not depend on the number of cores.
        with threadpool_limits(1):
            self._trainer.train(n_steps, self._as_levels(held) if is_augmented else None, n_jobs, progress)

    def stage(self) -> Convolutions:
        return Convolutions(self.crops.height, self.crops.width, self._pixels, self._trainer.finished())

    def _as_levels(self, pictures: Pictures) -> Pictures:
        levels = np.empty(pictures.images.shape, dtype=np.uint8)
        for rows in chunks(len(levels), max(SAMPLED_PIXELS // levels.shape[1], 1)):
            levels[rows] = self._pixels.apply(np.asarray(pictures.images[rows]))
        n_images, n_pixels, n_channels = levels.shape
        return replace(
            pictures, images=Windows(levels.reshape(-1, n_channels), np.arange(n_images) * n_pixels, n_pixels)
        )


def _pixel_levels(pixels: Array) -> Levels:
    """The top bits of the range that these (pixels, channels) use. For bytes that fill theirs, that takes no logic."""
    lowest, highest = np.quantile(pixels, [0.001, 0.999], axis=0, method="nearest").astype(np.int64)
    # Where nearly all pixels are alike, the few others are the picture.
    is_flat = lowest == highest
    lowest, highest = np.where(is_flat, pixels.min(axis=0), lowest), np.where(is_flat, pixels.max(axis=0), highest)
    lowest = np.where((lowest >= 0) & (lowest < highest / 2), 0, lowest).astype(np.int64)
    widths = np.array([max(int(span).bit_length(), 1) for span in highest - lowest])
    bits = min(int(widths.max()), PIXEL_BITS)
    return Levels(-lowest, np.maximum(widths - bits, 0), bits)
