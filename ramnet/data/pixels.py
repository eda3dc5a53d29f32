"""From the rows of an array or a table to images that are convolved: (images, height, width, channels)."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ramnet import limits
from ramnet.data.dataset import Dataset, Placement
from ramnet.data.formats.arrays import MOST_COLOURS
from ramnet.data.sheet import Matrix
from ramnet.errors import InputError, LimitError
from ramnet.integers import smallest_dtype
from ramnet.network import Array, Schema
from ramnet.network.columns import Table
from ramnet.network.schema import PixelColumns
from ramnet.windows import Windowing

Shape = tuple[int, ...]


def wanted_shape(given: Sequence[int] | None, schema: Schema | None) -> Shape | None:
    """The shape that the user or a fixed schema asks for."""
    if given is not None and len(given) not in (2, 3):
        raise InputError(f"the images' shape is {given}. Give (height, width) or (height, width, channels).")
    shape = tuple(limits.check_whole("a side of the image", side, 1) for side in given or ())
    if schema is None:
        if len(shape) == 3 and shape[0] < MOST_COLOURS < shape[2]:
            raise InputError(
                f"--image-shape is {_flag(shape)}, but the channels come last: {_flag((*shape[1:], shape[0]))}. "
                f"If a row holds one channel after another, save the images as X.reshape{(-1, *shape)} instead."
            )
        return shape or None
    if (own := schema.image_shape) is None:
        raise InputError("the fixed schema is not for images that are convolved. Leave out it or --convolve.")
    if shape and shape not in (own, own[:2]):
        raise InputError(f"--image-shape is {_flag(shape)}, but the fixed schema has {_flag(own)}. Leave it out.")
    return own


def images_for(matrix: Matrix, schema: Schema) -> Array:
    """An array's samples, for a model that convolves."""
    X, own, wanted, table = matrix.X, matrix.image_shape, schema.image_shape, schema.pixel_columns
    assert wanted is not None
    if table and own is None and X.shape[1] == table.n_columns != schema.sample_size:
        X = X[:, table.positions]
    if X.shape[1] != schema.sample_size or (own and not _agree(own, wanted)):
        found = f"images of {_words(own)}" if own else f"{X.shape[1]:,} values a sample"
        raise InputError(
            f"{matrix.name} has {found}, but the model takes images of {_words(wanted)} (height × width × channels). "
            "Scale them to that size."
        )
    return X.reshape(-1, *wanted)


def pixels_of(name: str, frame: Table, schema: Schema | None) -> Array:
    """A frame's pixels, by the schema if there is one. Whole numbers get the narrowest type that holds them."""
    if schema:
        frame = frame.iloc[:, list(schema.flat.locate(frame))]
    for key, dtype in frame.dtypes.items():
        if dtype.kind == "O":
            title = f"column {key!r}" if isinstance(key, str) else "a column"
            raise InputError(f"{name}: {title} holds text or huge numbers, not pixels. Give it to --drop.")
    if any(dtype.kind == "f" or not isinstance(dtype, np.dtype) for dtype in frame.dtypes):
        return np.ascontiguousarray(frame.to_numpy(np.float64, na_value=np.nan))
    array = frame.to_numpy()
    return np.ascontiguousarray(array, smallest_dtype(int(array.min()), int(array.max())))


def as_images(name: str, data: Dataset, wanted: Shape | None, schema: Schema | None) -> Dataset:
    """Training data that was read as rows."""
    X = data.X if isinstance(data.X, np.ndarray) else pixels_of(name, data.X, schema)
    shape = _settle_shape(name, math.prod(X.shape[1:]), data.image_shape, wanted)
    (height, width, n_channels), placement = shape, None
    if n_channels > limits.MAX_CHANNELS or math.prod(shape) > limits.MAX_WINDOW:
        raise LimitError(
            f"{name} has images of {_words(shape)}; the limit is {limits.MAX_WINDOW:,} values, in at most "
            f"{limits.MAX_CHANNELS} channels. Scale them down."
        )
    if schema is None and X.dtype.kind == "f" and (missing := np.isnan(X).any(axis=1)).any():
        raise InputError(
            f"{name}: sample {missing.argmax() + 1:,} has a pixel with no value. Fill it in, or remove it."
        )
    if place := data.placement:
        table = PixelColumns(place.positions, place.n_columns, tuple(data.X.columns) if place.named else ())
        placement = Placement(False, tuple(range(n_channels)), n_channels, place.label, pixel_columns=table)
    windowing = Windowing.of_image(height, width)
    return replace(data, X=X.reshape(-1, *shape), image_shape=shape, placement=placement, windowing=windowing)


def _settle_shape(name: str, size: int, own: Shape | None, wanted: Shape | None) -> tuple[int, int, int]:
    """From the file's `own` shape and the one that was asked for. A sample has `size` values."""
    if own and (wanted is None or wanted == own[:2]):
        return _with_channels(own)
    if wanted is None:
        raise InputError(
            f"--convolve needs the images' shape, but {name} has only rows of {size:,} values. Give --image-shape HxW, "
            f"or HxWx3 for colour{_guess(size)}."
        )
    if own and not _agree(own, _with_channels(wanted)):
        raise InputError(
            f"--image-shape is {_flag(wanted)}, but the images in {name} are {_flag(own)}, height first. "
            "Leave out --image-shape, which does not scale them."
        )
    if size != math.prod(wanted):
        in_colour = f" For colour, give {_flag(wanted)}x3." if size == 3 * math.prod(wanted) else ""
        raise InputError(
            f"images of {_flag(wanted)} have {math.prod(wanted):,} values, but {name} has {size:,} a sample. Correct "
            f"--image-shape, or say which columns are pixels with --drop and --keep.{in_colour}"
        )
    return _with_channels(wanted)


def _agree(own: Shape, wanted: Shape) -> bool:
    """An array of (images, pixels, channels) agrees too."""
    height, width, n_channels = wanted
    return _with_channels(own) == wanted or own == (height * width, n_channels)


def _with_channels(shape: Shape) -> tuple[int, int, int]:
    return shape[0], shape[1], shape[2] if len(shape) > 2 else 1


def _guess(size: int) -> str:
    for channels in (), (3,):
        side = math.isqrt(size // math.prod(channels))
        if math.prod(shape := (side, side, *channels)) == size:
            return f"; if they are square, it is {_flag(shape)}"
    return ""


def _flag(shape: Shape) -> str:
    return "x".join(map(str, shape))


def _words(shape: Shape) -> str:
    return " × ".join(map(str, shape))
