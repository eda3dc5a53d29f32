"""Pictures: a folder with a subfolder for each class or, to predict on, any folder or one file."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from ramnet import limits
from ramnet.data.parsing import parsing
from ramnet.data.sheet import Matrix
from ramnet.data.source import check_size
from ramnet.errors import InputError
from ramnet.network import Array, Schema

_SUFFIXES = {".bmp", ".gif", ".jpeg", ".jpg", ".pbm", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
SENSOR_LEVELS = 1 << 12
"""A 16-bit picture that stays below this may hold a sensor's 10 or 12 bits, and so have no known white."""
FOR_8_BITS, FOR_16_BITS = {8, 9}, {16, 17}
"""The widths of a model's inputs that show which pictures it learned. A detector's may have a bit to spare."""


def is_picture(file: Path) -> bool:
    return file.suffix.lower() in _SUFFIXES


def read_pictures(path: Path, files: list[Path], schema: Schema | None, *, convolve: bool) -> Matrix:
    """Pixels row by row: grey levels, or red, green and blue if any picture has colour and the model takes it.

    `files` are relative to the folder `path`, or are the name of the one picture `path`.
    """
    folder = path if path.is_dir() else path.parent
    X: Array = np.empty(0)
    is_16_bit = np.zeros(len(files), dtype=bool)
    for index, file in enumerate(files):
        picture = _pixels(folder / file, schema, convolve=convolve)
        if not index:
            X = np.empty((0, *picture.shape), picture.dtype)
        _check_sides(folder / file, picture, files[0], X.shape[1:3], schema)
        dtype, n_channels = np.promote_types(X.dtype, picture.dtype), max(X.shape[3], picture.shape[2])
        if not index or (dtype, n_channels) != (X.dtype, X.shape[3]):
            check_size(len(files) * picture[:, :, 0].size * n_channels * dtype.itemsize, path)
            earlier, X = X[:index], np.empty((len(files), *picture.shape[:2], n_channels), dtype)
            X[:index] = earlier
        X[index], is_16_bit[index] = picture, picture.dtype == np.uint16
    X = _of_one_depth(X, is_16_bit, folder, files, schema)
    if X.dtype == np.uint16 and not convolve:
        X = X.astype(np.int32)  # The array's type sets a flat model's ports.
    labelled = any(len(file.parts) > 1 for file in files)
    labels = pa.array([file.parts[0] if len(file.parts) > 1 else "" for file in files]) if labelled else None
    shape = X.shape[1:3] if X.shape[3] == 1 else X.shape[1:]
    return Matrix(str(path), X.reshape(len(files), -1), labels, shape, tuple(file.as_posix() for file in files))


def _check_sides(path: Path, picture: Array, first: Path, sides: tuple[int, ...], schema: Schema | None) -> None:
    other, remedy = f"{first} is", "Scale all the pictures to one size"
    if schema and schema.image_shape:
        other, sides, remedy = "the model takes", schema.image_shape[:2], "Scale the pictures to that size"
    if picture.shape[:2] != sides:
        height, width, _ = picture.shape
        raise InputError(f"{path} is {width} × {height} pixels, but {other} {sides[1]} × {sides[0]}. {remedy}.")


def _of_one_depth(X: Array, is_16_bit: Array, folder: Path, files: list[Path], schema: Schema | None) -> Array:
    """16-bit pictures become 8-bit ones among such, and for a model of 8 bits. White stays white."""
    bits = {rule.bits if rule.kind == "integer" else None for rule in schema.inputs} if schema else set()
    needs_16_bits = schema and schema.image_shape and bits <= FOR_16_BITS
    if needs_16_bits and X.dtype.kind == "u" and not is_16_bit.all():
        raise InputError(
            f"{folder / files[is_16_bit.argmin()]} has 8 bits a pixel, but the model takes {bits.pop()}. Give 16-bit "
            "grey pictures, as in training, or an array."
        )
    if X.dtype != np.uint16 or (is_16_bit.all() and not (bits and bits <= FOR_8_BITS)):
        return X
    deep = np.flatnonzero(is_16_bit)
    if 0 < (brightest := max(int(X[index].max()) for index in deep)) < SENSOR_LEVELS:
        if brightest <= 255 and len(deep) == len(X):
            return X  # They are the levels that the model takes, in a wider file.
        raise InputError(
            f"{folder / files[deep[0]]} has 16 bits a pixel where 8 are needed, and no such picture is brighter than "
            f"{brightest:,} of 65,535, so it is not clear what white is. Save them all with 8 bits."
        )
    for index in deep:
        X[index] >>= 8
    return X.astype(np.uint8)


def _pixels(path: Path, schema: Schema | None, *, convolve: bool) -> Array:
    """(height, width, 1 or 3). What is transparent lies on white."""
    from PIL import Image, ImageOps

    with parsing(f"the picture {path}", "Replace or remove it"), Image.open(path) as file:
        area, limit = file.width * file.height, limits.MAX_WINDOW if convolve else limits.MAX_COLUMNS
        if area > limit:
            raise InputError(
                f"{path} is {file.width} × {file.height} pixels; the limit is {limit:,} values "
                "a sample. Scale the pictures down."
            )
        picture = ImageOps.exif_transpose(file)
    in_colour = schema.sample_size == 3 * area if schema else None
    if picture.mode.startswith(("I", "F")):
        grey = np.asarray(picture, dtype=np.float32 if picture.mode == "F" else np.int32)[:, :, None]
        if picture.mode != "F" and 0 <= grey.min() <= grey.max() < 1 << 16:
            grey = grey.astype(np.uint16)
        return grey.repeat(3 if in_colour else 1, axis=2)
    if picture.mode != "RGB" or "transparency" in picture.info:
        picture = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture.convert("RGBA"))
    colours = np.asarray(picture)[:, :, :3]
    if in_colour is None:
        in_colour = bool((colours != colours[:, :, :1]).any())
    return colours if in_colour else np.asarray(picture.convert("L"))[:, :, None]
