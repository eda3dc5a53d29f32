"""The stage that turns an image into the values that the encoder tests. See docs/explanations/images.md."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, final

import numpy as np
from numpy.typing import ArrayLike

from ramnet import limits
from ramnet.errors import InputError, LimitError
from ramnet.integers import Array, Range, exact, magnitude
from ramnet.stages.stage import Saved, Stage
from ramnet.threads import chunks
from ramnet.windows import Windows

POOL = 2
"""Each layer gives the maximum of so many by so many responses."""
MOST_LEVEL_BITS, SUM_BITS = 8, 24
REFERENCE_PIXELS = 1 << 17
"""The reference works on as many images at once as have about this many pixels."""


@dataclass(frozen=True, eq=False)
class Levels:
    """How each channel's number x becomes a small level: (x + offset) >> shift, kept from 0 to 2**bits - 1.

    Parameters
    ----------
    offsets, shifts : array of shape (channels,)
    bits : int, from 1 to 8

    Examples
    --------
    >>> Levels([-8], [2], bits=2).apply(np.array([[0], [13], [99]])).tolist()
    [[0], [1], [3]]
    """

    offsets: Array
    shifts: Array
    bits: int

    def __post_init__(self) -> None:
        offsets, shifts = exact(self.offsets, "the offsets of levels"), exact(self.shifts, "the shifts of levels")
        if offsets.ndim != 1 or offsets.shape != shifts.shape or not len(offsets):
            raise InputError("levels need an offset and a shift for each channel.")
        if magnitude(offsets) > 2**32 or not 0 <= shifts.min() <= shifts.max() <= 32:
            raise InputError("the offsets of levels must be within ±2**32, and their shifts from 0 to 32.")
        bits = limits.check_whole("the bits of a level", self.bits, 1, MOST_LEVEL_BITS)
        vars(self).update(offsets=offsets, shifts=shifts, bits=bits)

    def __len__(self) -> int:
        return len(self.offsets)

    @property
    def top(self) -> int:
        """The highest level."""
        return (1 << self.bits) - 1

    def apply(self, numbers: Array) -> Array:
        """The reference, for any array with the channels last."""
        return np.asarray(np.clip(numbers.astype(np.int64) + self.offsets >> self.shifts, 0, self.top))

    def take(self, channels: Array) -> Self:
        """The levels of only these channels."""
        return replace(self, offsets=self.offsets[channels], shifts=self.shifts[channels])


@dataclass(frozen=True, eq=False)
class Convolution:
    """One layer: filters that slide over a map of levels, then the maximum of each 2 × 2 responses, as a level again.

    At (y, x), filter f sums `taps[f, i, j, c] * map[y + i, x + j, c]` over i, j and c. There is no padding, and a last
    row or column of responses that fills no 2 × 2 block is left out.

    Parameters
    ----------
    taps : array of shape (filters, size, size, channels)
        Signed integers of at most 8 bits. Logic is needed for each signed binary digit, so most should be 0, and the
        others powers of two.
    levels : Levels
        With a channel for each filter.

    Examples
    --------
    >>> brightest = Convolution([[[[1]]]], Levels([0], [0], bits=4))
    >>> brightest.apply(np.array([[[[1], [7], [9]], [[3], [2], [9]]]])).tolist()
    [[[[7]]]]
    """

    taps: Array
    levels: Levels

    def __post_init__(self) -> None:
        taps = exact(self.taps, "a layer's taps")
        if taps.ndim != 4 or not taps.size or taps.shape[1] != taps.shape[2] or magnitude(taps) > limits.MAX_TAP:
            raise InputError(f"a layer needs (filters, size, size, channels) taps of at most ±{limits.MAX_TAP}.")
        if len(self.levels) != len(taps):
            raise InputError(f"a layer has {len(taps)} filters, but levels for {len(self.levels)}.")
        vars(self).update(taps=taps)

    def __len__(self) -> int:
        return len(self.taps)

    @property
    def size(self) -> int:
        """The height and the width of a filter."""
        return int(self.taps.shape[1])

    def output_side(self, side: int) -> int:
        """The height or the width of its output, given that of the map that it reads."""
        return (side - self.size + 1) // POOL

    def sum_ranges(self, top: int) -> list[Range]:
        """Of each filter's sum, before its offset, on a map whose levels go up to `top`."""
        ends = (top * each.sum(axis=(1, 2, 3)) for each in (self.taps.clip(max=0), self.taps.clip(min=0)))
        return list(zip(*(end.tolist() for end in ends), strict=True))

    def apply(self, maps: Array) -> Array:
        """The reference: (samples, height, width, channels) to the same of the next map."""
        return self.levels.apply(self.maxima(maps))

    def maxima(self, maps: Array) -> Array:
        """The greatest sum of each block, before it becomes a level."""
        height, width = (POOL * self.output_side(side) for side in maps.shape[1:3])
        # Floats hold these sums exactly, and NumPy multiplies them far faster than integers.
        sums, maps = np.zeros((len(maps), height, width, len(self))), maps.astype(np.float64)
        for i, j in np.ndindex(self.size, self.size):
            sums += np.tensordot(maps[:, i : i + height, j : j + width], self.taps[:, i, j].astype(np.float64), (3, 1))
        blocks = sums.reshape(len(maps), height // POOL, POOL, width // POOL, POOL, len(self))
        return np.asarray(blocks.max(axis=(2, 4)))


@final
@dataclass(frozen=True, eq=False)
class Convolutions(Stage):
    """The front end for images: each pixel as a level, and then layers. The values are the last layer's map.

    Like a signal's front end it reads a window, whose steps are the pixels, row by row. So it is given a range for
    each channel, and an array of (samples, pixels, channels). The values are in order of row, column and filter.

    Parameters
    ----------
    height, width : int
    pixels : Levels
        With a channel for each of the image's.
    layers : sequence of Convolution
        At least one. Each reads the map before it.

    Examples
    --------
    >>> rising = Convolution([[[[-1], [1]], [[-1], [1]]]], Levels([0], [0], bits=4))
    >>> stage = Convolutions(3, 3, Levels([0], [4], bits=4), [rising])
    >>> stage.apply(np.array([[[0], [32], [80]] * 3])).tolist(), stage.shapes
    ([[6]], ((3, 3, 1), (1, 1, 1)))
    """

    kind = "convolutions"
    reads = ("integers",)
    gives = "pooled"
    height: int
    width: int
    pixels: Levels
    layers: Sequence[Convolution]

    def __post_init__(self) -> None:
        height, width = (limits.check_whole("a side of the image", side, 1) for side in (self.height, self.width))
        vars(self).update(height=height, width=width, layers=tuple(self.layers))
        limits.check_window(self.window, len(self.pixels))
        if not self.layers or min(self.shapes[-1]) < 1:
            raise InputError(f"convolutions need at least one layer, and must fit an image of {height} × {width}.")
        for layer, levels in zip(self.layers, self.levels, strict=False):
            if layer.taps.shape[3] != len(levels):
                raise InputError(f"a layer has taps for {layer.taps.shape[3]} channels, but reads {len(levels)}.")
            reach = np.abs(layer.sum_ranges(levels.top)).max(axis=1) + np.abs(layer.levels.offsets)
            if reach.max() >> SUM_BITS - 1:
                raise LimitError(f"a filter's sum and offset could pass {SUM_BITS} bits. Use fewer or smaller taps.")

    @property
    def window(self) -> int:
        """The pixels of an image."""
        return self.height * self.width

    @property
    def levels(self) -> list[Levels]:
        """Of each map, from the pixels' on."""
        return [self.pixels, *(layer.levels for layer in self.layers)]

    @cached_property
    def shapes(self) -> tuple[tuple[int, int, int], ...]:
        """The height, the width and the channels of each map, from the pixels' on."""
        shapes = [(self.height, self.width, len(self.pixels))]
        for layer in self.layers:
            shapes.append((layer.output_side(shapes[-1][0]), layer.output_side(shapes[-1][1]), len(layer)))
        return tuple(shapes)

    @property
    def n_taps(self) -> int:
        """Those that are not 0."""
        return sum(int(np.count_nonzero(layer.taps)) for layer in self.layers)

    def field(self, number: int) -> tuple[int, int]:
        """The stride and the side, in pixels, of the squares that a map's places depend on. Map 0 is the pixels."""
        stride = side = 1
        for layer in self.layers[:number]:
            stride, side = stride * POOL, side + (layer.size - 1 + POOL - 1) * stride
        return stride, side

    def output_ranges(self, inputs: Sequence[Range]) -> list[Range]:
        if len(inputs) != len(self.pixels):
            raise InputError(f"the convolutions take {len(self.pixels)} channels, but the schema has {len(inputs)}.")
        if any(highest - lowest >> limits.MAX_CHANNEL_BITS for lowest, highest in inputs):
            raise LimitError(f"a pixel's channel may have {limits.MAX_CHANNEL_BITS} bits. Give --input-bits.")
        limits.check_columns(n_values := int(np.prod(self.shapes[-1])))
        return [(0, self.levels[-1].top)] * n_values

    def maps(self, images: ArrayLike | Windows) -> list[Array]:
        """Every map of these (samples, pixels, channels) by the reference, as (samples, height, width, channels)."""
        maps = [self.pixels.apply(np.asarray(images).reshape(-1, *self.shapes[0]))]
        for layer in self.layers:
            maps.append(layer.apply(maps[-1]))
        return maps

    def apply(self, inputs: Array | Windows) -> Array:
        if inputs.shape[1:] != (self.window, len(self.pixels)):
            wanted = f"(images, {self.window}, {len(self.pixels)})"
            raise InputError(f"the convolutions take {wanted} integers, not {inputs.shape}.")
        values = np.empty((len(inputs), *self.shapes[-1]), dtype=np.int64)
        for rows in chunks(len(inputs), max(REFERENCE_PIXELS // self.window, 1)):
            values[rows] = self.maps(inputs[rows])[-1]
        return values.reshape(len(inputs), int(np.prod(self.shapes[-1])))

    def narrowed_to(self, values: Array) -> tuple[Self, Array]:
        """The stage without the filters that these values do not need, and where the values then are.

        The last layer keeps a multiple of four if it can, since a core sends its values in beats that divide them.
        """
        places, filters = np.divmod(values, len(self.layers[-1]))
        needed = np.unique(filters)
        spare = np.setdiff1d(np.arange(len(self.layers[-1])), needed)
        kept = np.union1d(needed, spare[: -len(needed) % 4])
        moved, layers = places * len(kept) + kept.searchsorted(filters), list[Convolution]()
        for layer in reversed(self.layers):
            taps = layer.taps[kept]
            read = np.flatnonzero(taps.any(axis=(0, 1, 2))) if taps.any() else np.arange(1)
            is_first = len(layers) == len(self.layers) - 1
            layers.insert(0, Convolution(taps if is_first else taps[..., read], layer.levels.take(kept)))
            kept = read
        return replace(self, layers=layers), moved

    def describe(self) -> str:
        maps = " to ".join(" × ".join(map(str, shape)) for shape in self.shapes)
        return f"{maps}, by {sum(map(len, self.layers)):,} filters with {self.n_taps:,} taps"

    def save(self) -> Saved:
        tensors = {f"layer{number}.taps": layer.taps for number, layer in enumerate(self.layers, start=1)}
        for number, levels in enumerate(self.levels):
            tensors |= {f"map{number}.offsets": levels.offsets, f"map{number}.shifts": levels.shifts}
        bits = [levels.bits for levels in self.levels]
        return Saved({"height": self.height, "width": self.width, "bits": bits}, tensors)

    @classmethod
    def load(cls, saved: Saved) -> Self:
        settings, tensors = saved
        pixels, *others = (
            Levels(tensors[f"map{number}.offsets"], tensors[f"map{number}.shifts"], bits)
            for number, bits in enumerate(settings["bits"])
        )
        layers = [Convolution(tensors[f"layer{number}.taps"], levels) for number, levels in enumerate(others, start=1)]
        return cls(settings["height"], settings["width"], pixels, layers)

    def to_json(self) -> dict[str, Any]:
        pixels, *others = (
            {"offsets": levels.offsets.tolist(), "shifts": levels.shifts.tolist(), "bits": levels.bits}
            for levels in self.levels
        )
        layers = [{"taps": layer.taps.tolist()} | levels for layer, levels in zip(self.layers, others, strict=True)]
        return {"convolutions": {"height": self.height, "width": self.width, "pixels": pixels, "layers": layers}}
