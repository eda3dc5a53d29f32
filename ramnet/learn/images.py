"""From what a user gives an estimator to images as windows, and from those to a front end's training."""

import math
from collections.abc import Sequence

import numpy as np

from ramnet import limits
from ramnet.errors import InputError
from ramnet.front_ends.images.crops import Crops
from ramnet.front_ends.images.front_end import ImageFrontEnd
from ramnet.front_ends.images.training import Pictures
from ramnet.learn.split import HELD_SHARE_OF_GROUPS, Split
from ramnet.network import Array
from ramnet.network.columns import Table
from ramnet.stages import Convolutions
from ramnet.windows import Windowing, Windows

HELD_SHARE, MOST_HELD = 0.1, 2000
CROP_SHARE = 1 / 20
"""With `augment`, a copy moves by up to this share of the shorter side, and at least by a pixel."""


def windowing_for(front_end: ImageFrontEnd | Convolutions, X: Table) -> Windowing:
    shape: Sequence[int] | None = front_end.shapes[0] if isinstance(front_end, Convolutions) else front_end.shape
    given = _shape_of(X)
    if shape is None and (len(shape := given[1:]) < 2 or isinstance(X, Windows)):
        raise InputError(
            "convolving needs the images' shape. Give ImageFrontEnd(shape=(height, width)), or X as "
            "(images, height, width) or (images, height, width, channels)."
        )
    if len(shape) not in (2, 3):
        raise InputError(f"an image's shape is {tuple(shape)}. Give (height, width) or (height, width, channels).")
    height, width, *channels = (limits.check_whole("a side of the image", side, 1) for side in shape)
    if channels and math.prod(given[1:]) != math.prod(shape):
        raise InputError(f"the images must be {height} × {width} × {channels[0]}, but X has the shape {given}.")
    return Windowing.of_image(height, width)


def as_windows(X: Table, windowing: Windowing) -> Windows:
    """The images have as many channels as it takes to make up their size."""
    assert windowing.image is not None
    n_channels = max(math.prod(_shape_of(X)[1:]) // windowing.window, 1)
    return X if isinstance(X, Windows) else Windows.of_images(X, (*windowing.image, n_channels))


def _shape_of(X: Table) -> tuple[int, ...]:
    if isinstance(X, list | tuple) and len(sizes := sorted({np.shape(image) for image in X})) > 1:
        raise InputError(f"the pictures have different sizes, such as {sizes[0]} and {sizes[-1]}. Resize them to one.")
    return tuple(np.shape(X))


def hold_back(split: Split, rng: np.random.Generator) -> tuple[Array, Array]:
    """Filters fit the images that they were trained on too well for those to judge anything, so these are set aside."""
    share = min(HELD_SHARE, MOST_HELD / len(split.targets)) if split.by == "rows" else HELD_SHARE_OF_GROUPS
    return split.hold_back(share, rng)


def crops_for(windowing: Windowing, *, augment: bool) -> Crops:
    assert windowing.image is not None
    return Crops(*windowing.image, max(round(CROP_SHARE * min(windowing.image)), 1) if augment else 0)


def pictures_of(images: Windows, targets: Array, class_weights: Array, like: Array) -> Pictures:
    """Values are scaled as those `like` them would be."""
    if targets.ndim == 1:
        return Pictures(images, targets, class_weights[targets] / class_weights[like].mean())
    unit = np.abs(like).max(axis=0)  # Squares of the values themselves might overflow.
    spreads = np.maximum((like / unit).std(axis=0), 1e-12)
    return Pictures(images, (targets / unit - (like / unit).mean(axis=0)) / spreads, np.ones(len(targets)))
