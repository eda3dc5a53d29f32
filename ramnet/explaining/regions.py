"""Where in an image the values of its convolutions come from."""

from typing import NamedTuple

import numpy as np

from ramnet.network import Array
from ramnet.stages import Convolutions
from ramnet.stages.convolutions import POOL


class Region(NamedTuple):
    """A square of pixels. Rows and columns count from 0."""

    top: int
    left: int
    side: int

    @property
    def pixels(self) -> tuple[slice, slice]:
        return slice(self.top, self.top + self.side), slice(self.left, self.left + self.side)

    def __str__(self) -> str:
        return f"rows {self.top} to {self.top + self.side - 1}, columns {self.left} to {self.left + self.side - 1}"


def regions(stage: Convolutions, number: int | None = None) -> list[Region]:
    """What each place of a map depends on, row by row. By default it is the last map."""
    number = len(stage.layers) if number is None else number
    stride, side = stage.field(number)
    return [Region(y * stride, x * stride, side) for y, x in np.ndindex(stage.shapes[number][:2])]


def passed_back(stage: Convolutions, amounts: Array) -> list[Array]:
    """An amount for each value, as it is shared out in every map from the pixels' on.

    A place hands its amount to its 2 × 2 responses equally, and each of those to what it reads, by its taps' size.
    """
    maps = [np.asarray(amounts, dtype=np.float64).reshape(stage.shapes[-1])]
    for layer, shape in zip(stage.layers[::-1], stage.shapes[-2::-1], strict=True):
        weights = np.abs(layer.taps.astype(np.float64))
        weights /= POOL**2 * weights.sum(axis=(1, 2, 3), keepdims=True).clip(min=1)
        responses, source = maps[0].repeat(POOL, axis=0).repeat(POOL, axis=1), np.zeros(shape)
        height, width, _ = responses.shape
        for i, j in np.ndindex(layer.size, layer.size):
            source[i : i + height, j : j + width] += responses @ weights[:, i, j]
        maps.insert(0, source)
    return maps
