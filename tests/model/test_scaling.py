"""The reference for a core's cropping and down-scaling."""

from fractions import Fraction
from math import floor

import numpy as np
import pytest

from ramnet import InputError, downscale


@pytest.mark.parametrize(("factor", "top", "left"), [(1, 4, 4), (2, 3, 3), (3, 2, 1), (None, 1, 0)])
@pytest.mark.parametrize("kind", [np.uint8, np.int8])
def test_a_pixel_is_the_rounded_mean_of_a_block_from_the_centre(factor, top, left, kind):
    frames = np.random.default_rng(0).integers(256, size=(2, 11, 12, 3)).astype(kind)
    images, n = downscale(frames, (2, 3), factor), factor or 4
    assert images.shape == (2, 2, 3, 3) and images.dtype == kind
    for (index, y, x, channel), pixel in np.ndenumerate(images):
        block = frames[index, top + n * y :, left + n * x :, channel][:n, :n]
        assert pixel == floor(Fraction(sum(block.ravel().tolist()), n * n) + Fraction(1, 2))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.zeros((1, 8, 8)), (2, 2)), "float64"),
        ((np.zeros((8, 8), int), (2, 2)), r"\(frames, height, width\)"),
        ((np.zeros((1, 8, 8), int), (2, 2, 3)), "the height and the width"),
        ((np.zeros((1, 8, 8), int), (2, 9)), "has height 2 and width 9. Use a larger frame"),
        ((np.zeros((1, 8, 8), int), (2, 2), 5), "or a smaller factor"),
        ((np.zeros((1, 8, 8), int), (2, 2), 0), "factor"),
    ],
)
def test_what_cannot_be_scaled_is_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        downscale(*arguments)
