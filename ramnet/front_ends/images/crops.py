"""Altered copies of images: moved by a few pixels, and perhaps mirrored."""

from typing import NamedTuple

import numpy as np

from ramnet.engine.simd import kernel
from ramnet.integers import Array
from ramnet.windows import Windows

MOVED_SHARE = 0.35
"""The other copies stay in place, since many sets of pictures are centred, and a place then says something."""


class Crops(NamedTuple):
    """How copies may differ. The edge pixels go on outside an image."""

    height: int
    width: int
    most_pixels: int = 0
    """That a copy moves by, in each direction."""
    mirrored: bool = False
    """Whether half the copies have left and right exchanged."""

    def __call__(self, images: Windows, rng: np.random.Generator) -> Array:
        """(images, pixels, channels): a random copy of each."""
        moves = rng.integers(-self.most_pixels, self.most_pixels + 1, (len(images), 2))
        moves *= rng.random((len(images), 1)) < MOVED_SHARE
        return self.moved(images, moves, rng.integers(1 + self.mirrored, size=len(images)))

    def moved(self, images: Windows, moves: Array, is_mirrored: Array) -> Array:
        result = np.empty((len(images), self.height, self.width, images.shape[2]), dtype=images.signal.dtype)
        _copy_moved(images.signal, images.starts, moves, is_mirrored, result)
        return result.reshape(images.shape)


@kernel
def _copy_moved(pixels: Array, starts: Array, moves: Array, is_mirrored: Array, result: Array) -> None:
    _, height, width, n_channels = result.shape
    columns = np.empty(width, dtype=np.uint64)
    for image, start in enumerate(starts):
        for x in range(width):
            columns[x] = min(max((width - 1 - x if is_mirrored[image] else x) + moves[image, 1], 0), width - 1)
        for y in range(height):
            first = np.uint64(start + min(max(y + moves[image, 0], 0), height - 1) * width)
            for channel in range(n_channels):
                for x in range(width):
                    result[image, y, x, channel] = pixels[first + columns[x], channel]
